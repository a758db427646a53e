/* From a function to coefficients: a right-hand side from samples, and then a solve. */
#include <float.h>
#include <stdlib.h>

#include "function/interpolate.h"
#include "project/integrand.h"
#include "runtime/float_mode.h"
#include "runtime/integer.h"
#include "spline/collective.h"
#include "spline/factor.h"
#include "spline/finite.h"
#include "spline/mass_solve.h"
#include "spline/separable.h"
#include "spline/tiles.h"

enum { MOST = SATEEN_MAX_SPLINE_COMPONENTS, MOST_WEIGHTED_DEGREES = 21, MOST_AVERAGED = 4 };

struct sateen_spline_projection {
    sateen_store store;
    sateen_spline_method method;
    int components;
    sateen_spline_space *spaces[MOST];
    sateen_points points[MOST]; /* Quadratures share the first. */
    sateen_sampler samplers[MOST];
    sateen_separable *separables[MOST];
    sateen_tiles *tiles[MOST];
    double *workspace;
    sateen_vector *right_sides[MOST];
    int refinements;
    sateen_tiles *residuals[MOST];
    sateen_vector *estimates[MOST];
    sateen_finite_check overflow_check;

    sateen_mass_solve *mass_solve;
    sateen_operator *interpolation; /* From values at the Greville points to coefficients. */
};

static sateen_status check_functions(const sateen_spline_projection_options *opt, int ndim)
{
    const sateen_function *function = opt->function, *weight = opt->weight;
    int components = opt->components;
    if (!function) return sateen_fail(SATEEN_INVALID, "the function is NULL");
    if (function->components != components)
        return sateen_fail(SATEEN_INVALID, "the function has %d components, for %d spaces",
                           function->components, components);
    SATEEN_TRY(sateen_check_coordinates(function, opt->map, ndim));
    if (!weight) return SATEEN_OK;
    if (opt->method == SATEEN_SPLINE_GREVILLE)
        return sateen_fail(SATEEN_INVALID, "interpolation takes no weight");
    if (weight->ndim != ndim)
        return sateen_fail(SATEEN_INVALID, "the weight takes %d coordinates, but the grid has %d",
                           weight->ndim, ndim);
    if (weight->components != 1 && weight->components != components * components)
        return sateen_fail(SATEEN_INVALID,
                           "the weight has %d components: it must have 1 or %d x %d",
                           weight->components, components, components);
    return SATEEN_OK;
}

/* Rounding in the integrals comes back from the solve about 2^this times as large. */
static int lost_bits(const sateen_spline_projection_options *opt)
{
    int most = 0;
    for (int c = 0; c < opt->components; c++) {
        int sum = 0;
        for (int a = 0; a < SATEEN_AXES; a++) sum += opt->spaces[c]->axes[a].basis.degree;
        most = (int)sateen_max(most, sum);
    }
    return opt->method == SATEEN_SPLINE_L2 ? most : 0;
}

/* Projecting what is left of the function, point by point, gains the other bits each time. */
static int count_refinements(const sateen_spline_projection_options *opt)
{
    enum { WANTED_BITS = DBL_MANT_DIG - 15 };
    return opt->weight ? 0 : (int)sateen_ceil_div(WANTED_BITS, DBL_MANT_DIG - lost_bits(opt)) - 1;
}

static sateen_status check_options(sateen_context *ctx, sateen_spline_projection_options *opt)
{
    if (opt->components == 0) opt->components = 1;
    if (opt->tolerance == 0) opt->tolerance = 1e-13;
    if (opt->components < 1 || opt->components > MOST)
        return sateen_fail(SATEEN_INVALID, "there are %d components: there must be 1 to %d",
                           opt->components, MOST);
    if ((unsigned)opt->method > SATEEN_SPLINE_LOAD)
        return sateen_fail(SATEEN_INVALID, "there is no method %d", (int)opt->method);
    if (!(opt->tolerance > 0 && opt->tolerance < 1))
        return sateen_fail(SATEEN_INVALID, "the tolerance is %g: it must be between 0 and 1",
                           opt->tolerance);
    if (opt->spaces[0]->ctx != ctx)
        return sateen_fail(SATEEN_INVALID, "the spaces belong to another context");
    int ndim = opt->spaces[0]->grid.ndim;
    for (int c = 0; c < opt->components; c++) {
        SATEEN_TRY(sateen_spline_check_same_cells(opt->spaces[0], opt->spaces[c]));
        for (int j = 0; j < ndim; j++) {
            int least = opt->spaces[c]->options.degree[j] + 1;
            if (opt->points[j] && opt->method == SATEEN_SPLINE_GREVILLE)
                return sateen_fail(SATEEN_INVALID, "interpolation takes no number of points");
            if (opt->points[j] && opt->points[j] < least && opt->method == SATEEN_SPLINE_L2)
                return sateen_fail(SATEEN_INVALID,
                                   "direction %d: degree %d needs at least %d points, not %lld", j,
                                   least - 1, least, (long long)opt->points[j]);
        }
    }
    if (opt->weight && lost_bits(opt) > MOST_WEIGHTED_DEGREES)
        return sateen_fail(SATEEN_INVALID,
                           "the degrees add up to %d: above %d, a weighted L2 projection "
                           "loses too many digits, so drop the weight or interpolate",
                           lost_bits(opt), MOST_WEIGHTED_DEGREES);
    return check_functions(opt, ndim);
}

/* Adds weight * function(map) at the coordinates `x` to the graph. */
static sateen_status add_integrand(sateen_graph *graph, const sateen_spline_projection_options *opt,
                                   const sateen_node *x, sateen_node *integrand)
{
    sateen_node mapped[SATEEN_MAX_DIM], values[MOST], weights[MOST * MOST];
    sateen_node time = sateen_leaf(graph, SATEEN_OP_TIME, 0);
    if (opt->map) SATEEN_TRY(sateen_function_inline(graph, opt->map, time, x, mapped));
    SATEEN_TRY(sateen_function_inline(graph, opt->function, time, opt->map ? mapped : x, values));
    weights[0] = sateen_constant(graph, 1);
    if (opt->weight) SATEEN_TRY(sateen_function_inline(graph, opt->weight, time, x, weights));
    bool is_matrix = opt->weight && opt->weight->components > 1;
    for (int a = 0; a < opt->components; a++) {
        integrand[a] = 0;
        for (int b = 0; b < opt->components; b++) {
            sateen_node weight = is_matrix ? weights[a * opt->components + b]
                                 : a == b  ? weights[0]
                                           : 0;
            if (weight == 0) continue;
            sateen_node term = sateen_binary(graph, SATEEN_OP_MULTIPLY, weight, values[b]);
            integrand[a] =
                integrand[a] ? sateen_binary(graph, SATEEN_OP_ADD, integrand[a], term) : term;
        }
    }
    return graph->status;
}

/* Adds the integrand's mean over the averaged axes from `axis` on, by the quadrature rule. */
static sateen_status add_mean(sateen_graph *graph, const sateen_spline_projection_options *opt,
                              const sateen_points *points, int axis, sateen_node *x,
                              sateen_node *mean)
{
    while (axis < SATEEN_AXES && !sateen_has(points->averaged, axis)) axis++;
    if (axis == SATEEN_AXES) return add_integrand(graph, opt, x, mean);
    int direction = axis - sateen_first_axis(points->space), count = (int)opt->points[direction];
    const sateen_gauss gauss = sateen_gauss_rule(count);
    sateen_node parts[MOST_AVERAGED][MOST];
    for (int q = 0; q < count; q++) {
        x[direction] = sateen_constant(
            graph, sateen_gauss_point(&gauss, &points->space->axes[axis].basis, 0, q));
        SATEEN_TRY(add_mean(graph, opt, points, axis + 1, x, parts[q]));
    }
    for (int c = 0; c < opt->components; c++) {
        mean[c] = parts[0][c];
        bool varies = false;
        for (int q = 1; q < count; q++) varies |= parts[q][c] != mean[c];
        for (int q = 0; q < count && varies; q++) {
            sateen_node share =
                sateen_with_constant(graph, SATEEN_OP_MULTIPLY, parts[q][c], gauss.weights[q] / 2);
            mean[c] = q ? sateen_binary(graph, SATEEN_OP_ADD, mean[c], share) : share;
        }
    }
    return graph->status;
}

/* Whether several copies of the integrand are still quick to plan and compile. */
static bool is_short(const sateen_spline_projection_options *opt)
{
    enum { MOST_NODES = 1000 };
    return opt->function->graph.count + (opt->map ? opt->map->graph.count : 0) +
               (opt->weight ? opt->weight->graph.count : 0) <=
           MOST_NODES;
}

/* Along a direction with one coefficient the basis is constant, so one sample of the integrand's
 * mean stands for all points. Fills in the options' counts of points. */
static sateen_status choose_quadrature(sateen_spline_projection *plan,
                                       sateen_spline_projection_options *opt)
{
    int first = sateen_first_axis(plan->spaces[0]);
    int64_t counts[SATEEN_SPACE_DIM] = {0}, room = is_short(opt) ? MOST_AVERAGED : 1;
    sateen_directions averaged = 0;
    for (int a = first; a < SATEEN_AXES; a++) {
        int64_t most_functions = 1, usual = 1, *count = &opt->points[a - first];
        for (int c = 0; c < plan->components; c++) {
            most_functions = sateen_max(most_functions, plan->spaces[c]->axes[a].size);
            usual = sateen_max(usual, plan->spaces[c]->axes[a].basis.degree + 1);
        }
        counts[a - first] = *count = *count ? *count : usual;
        if (most_functions > 1 || *count < 2 || *count > room) continue;
        room /= *count;
        counts[a - first] = 1;
        averaged |= 1U << a;
    }
    SATEEN_TRY(sateen_points_quadrature(plan->components, plan->spaces, counts, &plan->store.host,
                                        plan->points));
    plan->points->averaged = averaged;
    return SATEEN_OK;
}

/* Each component has three plans: for its samples, their integrals and those of a residual. */
enum { PLANS = 3 };

static sateen_status make_plan(void *argument, int index)
{
    sateen_spline_projection *plan = argument;
    int c = index / PLANS;
    sateen_spline_space *space = plan->spaces[c];
    if (index % PLANS == 0) SATEEN_TRY(sateen_sampler_prepare(&plan->samplers[c]));
    if (plan->method == SATEEN_SPLINE_GREVILLE) return SATEEN_OK;
    if (index % PLANS == 0)
        return plan->separables[c] ? SATEEN_OK
                                   : sateen_sampler_copy_for_threads(&plan->samplers[c]);
    if (index % PLANS == 1)
        return sateen_tiles_create(SATEEN_TILES_LOAD, plan->points, NULL, space, &plan->tiles[c]);
    if (plan->refinements == 0) return SATEEN_OK;
    SATEEN_TRY(sateen_vector_create(space->vectors, &plan->estimates[c]));
    return sateen_tiles_create(SATEEN_TILES_RESIDUAL, plan->points, space, space,
                               &plan->residuals[c]);
}

static sateen_status init_samplers(sateen_spline_projection *plan,
                                   const sateen_spline_projection_options *opt,
                                   sateen_function *integrand)
{
    sateen_node x[SATEEN_MAX_DIM];
    integrand->graph.limit *= 4;
    sateen_coordinates(&integrand->graph, integrand->ndim, x);
    SATEEN_TRY(add_mean(&integrand->graph, opt, plan->points, 0, x, integrand->outputs));
    for (int c = 0; c < plan->components; c++) {
        sateen_sampler *sampler = &plan->samplers[c];
        sateen_points *points = plan->points;
        if (plan->method == SATEEN_SPLINE_GREVILLE) {
            points += c;
            SATEEN_TRY(sateen_points_greville(plan->spaces[c], &plan->store.host, points));
        } else {
            SATEEN_TRY(sateen_separable_create(points, plan->spaces[c], integrand, c,
                                               &plan->separables[c]));
        }
        snprintf(sampler->name, sizeof sampler->name, "component %d of the function%s", c,
                 opt->weight ? " or its weight" : "");
        SATEEN_TRY(sateen_sampler_init(sampler, points, integrand, c));
    }
    return SATEEN_OK;
}

static sateen_status prepare_sampling(sateen_spline_projection *plan,
                                      const sateen_spline_projection_options *opt)
{
    sateen_function *integrand;
    SATEEN_TRY(sateen_function_begin(plan->spaces[0]->grid.ndim, plan->components, &integrand));
    sateen_status status = init_samplers(plan, opt, integrand);
    sateen_function_destroy(integrand);
    SATEEN_TRY(status);
    SATEEN_TRY(sateen_build_all(plan->store.ctx, PLANS * plan->components, make_plan, plan));
    int64_t workspace = 0;
    for (int c = 0; c < plan->components; c++) {
        if (plan->tiles[c])
            workspace = sateen_max(workspace, sateen_tiles_workspace(plan->tiles[c]));
        if (plan->residuals[c])
            workspace = sateen_max(workspace, sateen_tiles_workspace(plan->residuals[c]));
    }
    return workspace ? sateen_store_zeros(&plan->store, workspace, &plan->workspace) : SATEEN_OK;
}

static sateen_status invert_collocation(sateen_spline_space *space, sateen_operator **out)
{
    sateen_operator *collocation;
    SATEEN_TRY(sateen_collocation(space, &collocation));
    sateen_status status = sateen_put_between_masks(space, &collocation);
    if (status == SATEEN_OK) status = sateen_operator_inverse(collocation, out);
    sateen_operator_destroy(collocation);
    return status;
}

static sateen_status prepare_interpolation(sateen_spline_projection *plan)
{
    int count = plan->components;
    sateen_operator *blocks[MOST * MOST] = {0};
    sateen_status status = SATEEN_OK;
    for (int c = 0; c < count && status == SATEEN_OK; c++)
        status = invert_collocation(plan->spaces[c], &blocks[c * count + c]);
    if (status == SATEEN_OK)
        status = sateen_operator_blocks(count, count, blocks, &plan->interpolation);
    for (int c = 0; c < count; c++) sateen_operator_destroy(blocks[c * count + c]);
    return status == SATEEN_OK ? sateen_operator_prepare(plan->interpolation, 0) : status;
}

static sateen_status build(sateen_spline_projection *plan, sateen_spline_projection_options *opt)
{
    SATEEN_TRY(check_options(plan->store.ctx, opt));
    SATEEN_TRY(sateen_finite_check_init(&plan->overflow_check, plan->store.ctx,
                                        "the coefficients overflow: scale the function down"));
    plan->method = opt->method;
    plan->components = opt->components;
    for (int c = 0; c < opt->components; c++)
        plan->spaces[c] = sateen_spline_space_retain(opt->spaces[c]);
    plan->refinements = count_refinements(opt);
    if (opt->method != SATEEN_SPLINE_GREVILLE) SATEEN_TRY(choose_quadrature(plan, opt));
    SATEEN_TRY(prepare_sampling(plan, opt));
    if (opt->method == SATEEN_SPLINE_LOAD) return SATEEN_OK;
    for (int c = 0; c < opt->components; c++)
        SATEEN_TRY(sateen_vector_create(plan->spaces[c]->vectors, &plan->right_sides[c]));
    if (opt->method == SATEEN_SPLINE_GREVILLE) return prepare_interpolation(plan);
    return sateen_mass_solve_create(opt, &plan->mass_solve);
}

sateen_status sateen_spline_projection_create(sateen_context *ctx,
                                              const sateen_spline_projection_options *options,
                                              sateen_spline_projection **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    sateen_spline_projection_options opt;
    SATEEN_TRY(sateen_read_options(options, &opt, sizeof opt));
    if (!ctx) return sateen_fail(SATEEN_INVALID, "the context is NULL");
    if (!opt.spaces || !opt.spaces[0]) return sateen_fail(SATEEN_INVALID, "the space is NULL");
    sateen_collective call = sateen_collective_begin(opt.spaces[0]->options.comm);
    sateen_spline_projection *plan = calloc(1, sizeof *plan);
    if (!plan)
        return sateen_collective_end(
            call, sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a projection plan"));
    plan->store.ctx = ctx;
    sateen_float_mode host = sateen_float_mode_enter();
    sateen_status status = sateen_collective_end(call, build(plan, &opt));
    sateen_float_mode_leave(host);
    if (status == SATEEN_OK)
        *out = plan;
    else
        sateen_spline_projection_destroy(plan);
    return status;
}

void sateen_spline_projection_destroy(sateen_spline_projection *plan)
{
    if (!plan) return;
    sateen_mass_solve_destroy(plan->mass_solve);
    sateen_operator_destroy(plan->interpolation);
    for (int c = 0; c < MOST; c++) sateen_sampler_clear(&plan->samplers[c]);
    sateen_finite_check_clear(&plan->overflow_check); /* After the faults that have a place. */
    for (int c = 0; c < MOST; c++) {
        sateen_separable_destroy(plan->separables[c]);
        sateen_tiles_destroy(plan->tiles[c]);
        sateen_tiles_destroy(plan->residuals[c]);
        sateen_vector_destroy(plan->estimates[c]);
        sateen_vector_destroy(plan->right_sides[c]);
        sateen_spline_space_destroy(plan->spaces[c]);
    }
    sateen_store_clear(&plan->store);
    free(plan);
}

static sateen_status check_outputs(const sateen_spline_projection *plan, sateen_vector *const *out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    for (int c = 0; c < plan->components; c++) {
        SATEEN_TRY(sateen_vector_check_output(out[c], "out", plan->spaces[c]->vectors,
                                              "the spline space"));
        for (int other = 0; other < c; other++)
            if (sateen_views_overlap(&out[c]->owned, &out[other]->owned))
                return sateen_fail(SATEEN_INVALID, "the outputs %d and %d overlap", other, c);
    }
    return SATEEN_OK;
}

static sateen_status sample(sateen_spline_projection *plan, const sateen_mass_inputs *inputs, int c,
                            sateen_vector *right_side)
{
    if (plan->separables[c]) {
        bool is_done;
        SATEEN_TRY(sateen_sampler_check(&plan->samplers[c], inputs));
        SATEEN_TRY(sateen_separable_load(plan->separables[c], inputs, right_side, &is_done));
        if (is_done) return SATEEN_OK;
    }
    if (plan->tiles[c])
        return sateen_tiles_load(plan->tiles[c], &plan->samplers[c], inputs, plan->workspace, NULL,
                                 right_side);
    sateen_box layout = plan->points[c].owned;
    for (int a = 0; a < SATEEN_AXES; a++) {
        layout.begin[a] -= right_side->space->axes[a].ghosts;
        layout.end[a] += right_side->space->axes[a].ghosts;
    }
    return sateen_sampler_fill_owned(&plan->samplers[c], inputs, &layout, right_side->view.data);
}

static sateen_status refine(sateen_spline_projection *plan, const sateen_mass_inputs *inputs,
                            sateen_blocks out)
{
    for (int c = 0; c < out.count; c++) {
        SATEEN_TRY(sateen_add_owned(1, out.vectors[c], 0, plan->estimates[c]));
        SATEEN_TRY(sateen_tiles_load(plan->residuals[c], &plan->samplers[c], inputs,
                                     plan->workspace, plan->estimates[c], plan->right_sides[c]));
    }
    SATEEN_TRY(sateen_mass_solve_run(plan->mass_solve, inputs,
                                     (sateen_blocks){out.count, plan->right_sides}, out));
    for (int c = 0; c < out.count; c++)
        SATEEN_TRY(sateen_add_owned(1, plan->estimates[c], 1, out.vectors[c]));
    return SATEEN_OK;
}

static sateen_status run(sateen_spline_projection *plan, const sateen_spline_run_options *options,
                         sateen_vector *const *out)
{
    sateen_spline_run_options opt = {0};
    if (options) SATEEN_TRY(sateen_read_options(options, &opt, sizeof opt));
    SATEEN_TRY(check_outputs(plan, out));
    const sateen_mass_inputs *inputs =
        SATEEN_MASS_INPUTS(.time = opt.time, .parameter_count = opt.parameter_count,
                           .parameters = opt.parameters);
    bool solves = plan->method != SATEEN_SPLINE_LOAD;
    int count = plan->components;
    for (int c = 0; c < count; c++)
        SATEEN_TRY(sample(plan, inputs, c, solves ? plan->right_sides[c] : out[c]));
    if (!solves) return SATEEN_OK;
    /* Another rank would meet a GPU's NaN before it is reported, and misname the fault. */
    sateen_comm *comm = plan->spaces[0]->options.comm;
    if (comm) SATEEN_TRY(sateen_comm_synchronize(comm, plan->store.ctx));
    sateen_blocks b = {count, plan->right_sides}, x = {count, out};
    if (plan->interpolation) return sateen_operator_apply(plan->interpolation, 0, b, x);
    SATEEN_TRY(sateen_mass_solve_run(plan->mass_solve, inputs, b, x));
    for (int i = 0; i < plan->refinements; i++) SATEEN_TRY(refine(plan, inputs, x));
    return SATEEN_OK;
}

/* Finite samples can overflow in the sums. */
static sateen_status check_overflow(sateen_spline_projection *plan, sateen_vector *const *out)
{
    for (int c = 0; c < plan->components; c++)
        SATEEN_TRY(
            sateen_finite_check_run(&plan->overflow_check, out[c]->space->tools, &out[c]->owned));
    return SATEEN_OK;
}

sateen_status sateen_spline_projection_run(sateen_spline_projection *plan,
                                           const sateen_spline_run_options *options,
                                           sateen_vector *const *out)
{
    if (!plan) return sateen_fail(SATEEN_INVALID, "the plan is NULL");
    sateen_collective call = sateen_collective_begin(plan->spaces[0]->options.comm);
    sateen_status status = run(plan, options, out);
    return sateen_collective_end(call, status == SATEEN_OK ? check_overflow(plan, out) : status);
}
