/* A weight whose inputs have changed gets a new operator. Updating one in place would rule out the
 * direct solve, which takes a tenth of the time of CG even so. */
#include "spline/mass_solve.h"

#include <stdlib.h>
#include <string.h>

#include "sateen/solver.h"
#include "spline/mass.h"

enum { MOST = SATEEN_MAX_SPLINE_COMPONENTS };

struct sateen_mass_solve {
    sateen_context *ctx;
    sateen_comm *comm;
    sateen_arena arena;
    int64_t points[SATEEN_SPACE_DIM];
    sateen_spline_space *spaces[MOST];
    int count;
    double tolerance;

    sateen_function *weight;
    bool uses_time, is_opaque; /* An opaque weight may change though its inputs do not. */
    double time;               /* The inputs of the present operator. */
    sateen_parameter *parameters;

    sateen_operator *inverse; /* The exact one, or else the solver's preconditioner. */
    sateen_operator *matrix;
    sateen_solver *solver;
    double range; /* Of the equations' sizes: the largest over the least. */
    sateen_vector *estimates[MOST];
};

static bool is_block_kronecker(const sateen_mass *mass, int count)
{
    for (int row = 0; row < count; row++)
        for (int column = 0; column < count; column++)
            if (sateen_mass_block_form(mass, row, column) !=
                (row == column ? SATEEN_MASS_KRONECKER : SATEEN_MASS_ZERO))
                return false;
    return true;
}

/* A weight that is negative somewhere defines no norm, though its matrix may have an inverse. Where
 * it is tiny, the solve would leave the coefficients undetermined. */
static sateen_status check_weight(const sateen_mass *mass)
{
    const double widest_range = 1e12;
    for (int c = 0; c < mass->rows; c++) {
        const sateen_mass_block *block = &mass->blocks[c * mass->columns + c];
        const int64_t *at = block->range.low_at;
        if (block->range.low < 0)
            return sateen_fail(SATEEN_INVALID, "%s must be positive, but is %.6g at %s",
                               block->sampler.name, block->range.low,
                               sateen_points_name(&mass->points, at, at).text);
        if (block->range.low * widest_range < block->range.high)
            return sateen_fail(SATEEN_INVALID,
                               "%s is %.6g at %s, and its peak of %.6g is over %g times that: "
                               "the spline would be undetermined there",
                               block->sampler.name, block->range.low,
                               sateen_points_name(&mass->points, at, at).text, block->range.high,
                               widest_range);
    }
    return SATEEN_OK;
}

static double weight_range(const sateen_mass *mass)
{
    double low = HUGE_VAL, high = 0;
    for (int c = 0; c < mass->rows; c++) {
        low = fmin(low, mass->blocks[c * mass->columns + c].range.low);
        high = fmax(high, mass->blocks[c * mass->columns + c].range.high);
    }
    return high / low;
}

/* The equation of a B-spline shrinks with its cells. That of an M-spline does not. */
static double volume_range(const sateen_mass_solve *solve)
{
    double range = 1;
    for (int a = 0; a < SATEEN_AXES; a++) {
        const sateen_bspline *basis = &solve->spaces[0]->axes[a].basis;
        double least = HUGE_VAL, most = 0;
        for (int64_t cell = 0; cell < basis->cells; cell++) {
            double width = basis->breakpoints[cell + 1] - basis->breakpoints[cell];
            least = fmin(least, width);
            most = fmax(most, width);
        }
        bool shrinks = false;
        for (int c = 0; c < solve->count; c++)
            shrinks |= solve->spaces[c]->axes[a].basis.normalisation == SATEEN_SPLINE_B;
        if (shrinks) range *= most / least;
    }
    return range;
}

/* A residual that is small beside the largest equation says little about far smaller ones. */
static bool needs_second_solve(const sateen_mass_solve *solve)
{
    const double narrow_range = 100;
    return solve->range > narrow_range;
}

static sateen_status invert_mass(sateen_mass_solve *solve, sateen_mass *mass)
{
    SATEEN_TRY(check_weight(mass));
    SATEEN_TRY(sateen_mass_preconditioner(mass, &solve->inverse));
    if (is_block_kronecker(mass, solve->count)) return sateen_operator_prepare(solve->inverse, 0);
    const double widest_range = 1e30;
    solve->range = weight_range(mass) * volume_range(solve);
    if (solve->range > widest_range)
        return sateen_fail(SATEEN_INVALID,
                           "the cells' volumes and the weight vary by %.1e together, and a weight "
                           "that does not separate allows %g: use the M basis, or more even cells",
                           solve->range, widest_range);
    for (int c = 0; c < solve->count && needs_second_solve(solve); c++)
        if (!solve->estimates[c])
            SATEEN_TRY(sateen_vector_create(solve->spaces[c]->vectors, &solve->estimates[c]));
    SATEEN_TRY(sateen_mass_operator(mass, &solve->matrix));
    return sateen_solver_create(
        solve->matrix, SATEEN_SOLVER_OPTIONS(.preconditioner = solve->inverse), &solve->solver);
}

static void release_operators(sateen_mass_solve *solve)
{
    sateen_solver_destroy(solve->solver);
    sateen_operator_destroy(solve->matrix);
    sateen_operator_destroy(solve->inverse);
    solve->solver = NULL;
    solve->matrix = solve->inverse = NULL;
}

static sateen_status build_operators(sateen_mass_solve *solve)
{
    release_operators(solve);
    int parameter_count = solve->weight ? solve->weight->graph.parameter_count : 0;
    sateen_mass_options options =
        *SATEEN_MASS_OPTIONS(.domains = solve->spaces, .columns = solve->count,
                             .weight = solve->weight,
                             .inputs = SATEEN_MASS_INPUTS(.time = solve->time,
                                                          .parameter_count = parameter_count,
                                                          .parameters = solve->parameters));
    memcpy(options.points, solve->points, sizeof options.points);
    sateen_mass *mass;
    SATEEN_TRY(sateen_mass_create(solve->ctx, &options, &mass));
    sateen_status status = invert_mass(solve, mass);
    sateen_mass_destroy(mass);
    if (status != SATEEN_OK) release_operators(solve);
    return status;
}

static sateen_status keep_weight(sateen_mass_solve *solve, const sateen_function *weight)
{
    SATEEN_TRY(sateen_function_from_graph(&weight->graph, weight->ndim, weight->components,
                                          weight->outputs, &solve->weight));
    const sateen_graph *graph = &solve->weight->graph;
    bool *needed;
    SATEEN_TRY(sateen_arena_array(&solve->arena, graph->count, &needed));
    for (int c = 0; c < weight->components; c++) needed[solve->weight->outputs[c]] = true;
    sateen_graph_mark_operands(graph, needed);
    for (sateen_node n = 0; n < graph->count; n++)
        solve->uses_time |= needed[n] && graph->nodes[n].op == SATEEN_OP_TIME;
    solve->is_opaque = !sateen_is_self_contained(graph);
    SATEEN_TRY(sateen_arena_array(&solve->arena, graph->parameter_count + 1, &solve->parameters));
    for (int i = 0; i < graph->parameter_count; i++)
        solve->parameters[i].name = graph->parameters[i];
    return SATEEN_OK;
}

static bool may_change(const sateen_mass_solve *solve)
{
    return solve->weight &&
           (solve->uses_time || solve->is_opaque || solve->weight->graph.parameter_count > 0);
}

sateen_status sateen_mass_solve_create(const sateen_spline_projection_options *options,
                                       sateen_mass_solve **out)
{
    sateen_mass_solve *solve = *out = calloc(1, sizeof *solve);
    if (!solve) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a projection's solver");
    memcpy(solve->points, options->points, sizeof solve->points);
    solve->ctx = options->spaces[0]->ctx;
    solve->comm = options->spaces[0]->options.comm;
    solve->count = options->components;
    solve->tolerance = options->tolerance;
    for (int c = 0; c < solve->count; c++) solve->spaces[c] = options->spaces[c];
    if (options->weight) SATEEN_TRY(keep_weight(solve, options->weight));
    return may_change(solve) ? SATEEN_OK : build_operators(solve);
}

void sateen_mass_solve_destroy(sateen_mass_solve *solve)
{
    if (!solve) return;
    release_operators(solve);
    for (int c = 0; c < solve->count; c++) sateen_vector_destroy(solve->estimates[c]);
    sateen_function_destroy(solve->weight);
    sateen_arena_free(&solve->arena);
    free(solve);
}

/* Keeps the weight's own inputs, and gives whether one has changed. */
static bool take_inputs(sateen_mass_solve *solve, const sateen_mass_inputs *inputs)
{
    bool has_changed = solve->uses_time && solve->time != inputs->time;
    solve->time = inputs->time;
    for (int i = 0; i < solve->weight->graph.parameter_count; i++) {
        sateen_parameter *kept = &solve->parameters[i];
        for (int64_t given = 0; given < inputs->parameter_count; given++) {
            if (strcmp(inputs->parameters[given].name, kept->name) != 0) continue;
            has_changed |= kept->value != inputs->parameters[given].value;
            kept->value = inputs->parameters[given].value;
        }
    }
    return has_changed;
}

static sateen_status follow_weight(sateen_mass_solve *solve, const sateen_mass_inputs *inputs)
{
    if (take_inputs(solve, inputs) || solve->is_opaque) release_operators(solve);
    double stale_ranks = !solve->inverse;
    SATEEN_TRY(sateen_comm_sum(solve->comm, NULL, &stale_ranks, 1));
    return stale_ranks > 0 ? build_operators(solve) : SATEEN_OK;
}

/* Solves for the residual, which is rounded relative to the weight at each place. */
static sateen_status solve_again(sateen_mass_solve *solve, sateen_blocks b, sateen_blocks x)
{
    sateen_blocks step = {solve->count, solve->estimates};
    SATEEN_TRY(sateen_operator_apply(solve->matrix, 0, x, step));
    for (int c = 0; c < solve->count; c++)
        SATEEN_TRY(sateen_add_owned(-1, step.vectors[c], 1, b.vectors[c]));
    SATEEN_TRY(sateen_solve(solve->solver, b, step,
                            SATEEN_SOLVE_OPTIONS(.rtol = fmax(solve->tolerance, 1 / solve->range)),
                            NULL));
    for (int c = 0; c < solve->count; c++)
        SATEEN_TRY(sateen_add_owned(1, step.vectors[c], 1, x.vectors[c]));
    return SATEEN_OK;
}

sateen_status sateen_mass_solve_run(sateen_mass_solve *solve, const sateen_mass_inputs *inputs,
                                    sateen_blocks b, sateen_blocks x)
{
    /* CG would meet a GPU's NaN before it is reported, and misname the fault. */
    if (solve->solver || may_change(solve)) SATEEN_TRY(sateen_synchronize(solve->ctx));
    if (may_change(solve)) SATEEN_TRY(follow_weight(solve, inputs));
    if (!solve->solver) return sateen_operator_apply(solve->inverse, 0, b, x);
    SATEEN_TRY(
        sateen_solve(solve->solver, b, x, SATEEN_SOLVE_OPTIONS(.rtol = solve->tolerance), NULL));
    return needs_second_solve(solve) ? solve_again(solve, b, x) : SATEEN_OK;
}
