#include "support/spline_checks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/context.h"

#include "grid/box.h"

int64_t setup_work(const sateen_context *ctx)
{
    if (!ctx->cuda) return 0;
    sateen_cuda_counts counts = sateen_cuda_count(ctx->cuda);
    return counts.allocations + counts.compilations + counts.disk_hits;
}

int affordable_rounds(const sateen_context *ctx, int on_cpu)
{
    if (sateen_context_device(ctx) == SATEEN_DEVICE_CPU) return on_cpu;
    return test_is_emulated(ctx) ? 0 : 4;
}

static void randomise_functions(uint64_t *seed, spline_model *model)
{
    for (int j = 0; j < model->ndim; j++) {
        int degree = model->degree[j] = test_integer(seed, 0, model->ndim == 1 ? 8 : 4);
        model->multiplicity[j] = test_integer(seed, 0, 1) ? 1 : test_integer(seed, 1, degree + 1);
        model->basis[j] = (sateen_spline_basis)test_integer(seed, 0, 1);
        for (int side = 0; side < 2; side++)
            model->dirichlet[j][side] =
                !model->periodic[j] && model_size(model, j) > 2 && test_integer(seed, 0, 3) == 0;
    }
}

spline_model random_model(uint64_t *seed, int least_cells)
{
    static const int most_cells[] = {70, 19, 6};
    spline_model model = {.ndim = test_integer(seed, 1, 3),
                          .is_uniform = test_integer(seed, 0, 3) == 0};
    for (int j = 0; j < model.ndim; j++) {
        model.cells[j] = test_integer(seed, 0, 3)
                             ? test_integer(seed, 1, most_cells[model.ndim - 1])
                             : test_integer(seed, 1, 2);
        model.periodic[j] = test_integer(seed, 0, 1);
    }
    model.cells[0] = (int)sateen_max(model.cells[0], least_cells);
    randomise_functions(seed, &model);
    return model;
}

spline_model random_partner(uint64_t *seed, spline_model *model)
{
    spline_model partner = *model;
    randomise_functions(seed, &partner);
    for (int j = 0; j < model->ndim; j++)
        model->pads[j] = partner.pads[j] = (int)sateen_max(model->degree[j], partner.degree[j]);
    return partner;
}

/* Random points of this rank's cells, and the ends of those cells that no other rank owns. */
static model_points owned_points(const spline_model *model, const sateen_spline_space *space)
{
    const sateen_spline_options *options = sateen_spline_space_describe(space);
    uint64_t seed = 7;
    model_points points = {0};
    for (int j = 0; j < MODEL_DIM; j++) {
        points.counts[j] = j < model->ndim ? 11 - 2 * j : 1;
        double *x = points.x[j] = calloc(points.counts[j], sizeof *x);
        if (j >= model->ndim) continue;
        double lower = options->breakpoints[j][options->owned.begin[j]];
        double upper = options->breakpoints[j][options->owned.end[j]];
        for (int i = 0; i < points.counts[j]; i++) x[i] = test_uniform(&seed, lower, upper);
        if (!model->is_uniform || options->owned.begin[j] == 0) x[1] = lower;
        if (options->owned.end[j] == model->cells[j]) x[3] = upper;
    }
    return points;
}

static void assert_memory_close(sateen_context *ctx, const char *name, const double *memory,
                                int64_t stride, const double *expected, int64_t count, double floor)
{
    double *got = test_download(ctx, memory, (count - 1) * stride + 1);
    for (int64_t i = 0; i < count; i++) floor = fmax(floor, fabs(expected[i]));
    for (int64_t i = 0; i < count; i++)
        if (!(fabs(got[i * stride] - expected[i]) <= 1e-12 * floor))
            fail_msg("%s %d is %.17g, not %.17g", name, (int)i, got[i * stride], expected[i]);
    free(got);
}

void check_evaluation(sateen_context *ctx, sateen_comm *comm, const spline_model *with_faces)
{
    spline_model model = *with_faces;
    memset(model.dirichlet, 0, sizeof model.dirichlet);
    int ndim = model.ndim;
    sateen_spline_space *space = model_space(ctx, comm, &model);
    double *coefficients = random_values(1, model_entries(&model));
    sateen_vector *u = spread_vector(sateen_spline_space_vectors(space), coefficients);
    model_points points = owned_points(&model, space);
    sateen_box numbers = {ndim, .end = {points.counts[0], points.counts[1], points.counts[2]}};
    int64_t count = model_point_count(&points);
    double *scattered = calloc(count * ndim, sizeof *scattered), *values, *gradients;
    for (int64_t i = 0; i < count; i++) {
        int64_t index[MODEL_DIM];
        sateen_box_index(&numbers, i, index);
        for (int j = 0; j < ndim; j++) {
            int64_t at = index[j];
            scattered[i * ndim + j] = points.x[j][at] + (model.periodic[j] && at == 2 ? -6 : 0);
        }
    }
    double *device_points = test_upload(ctx, scattered, count * ndim);
    assert_ok(sateen_alloc(ctx, count * sizeof *values, (void **)&values));
    assert_ok(sateen_alloc(ctx, count * ndim * sizeof *values, (void **)&gradients));
    for (int direction = -1; direction < ndim; direction++) {
        double *expected = model_values(&model, coefficients, &points, direction);
        bool is_slope = direction >= 0;
        assert_ok(sateen_spline_evaluate(space, u, count, device_points, is_slope ? NULL : values,
                                         is_slope ? gradients : NULL));
        assert_memory_close(ctx, "scattered value", is_slope ? gradients + direction : values,
                            is_slope ? ndim : 1, expected, count, 1);
        sateen_spline_line lines[MODEL_DIM];
        for (int j = 0; j < ndim; j++)
            lines[j] = (sateen_spline_line){points.counts[j], points.x[j], j == direction};
        assert_ok(sateen_zero(ctx, values, count * sizeof *values));
        assert_ok(sateen_spline_evaluate_grid(space, u, lines, values));
        assert_memory_close(ctx, "grid value", values, 1, expected, count, 1);
        free(expected);
    }
    sateen_free(ctx, values);
    sateen_free(ctx, gradients);
    sateen_free(ctx, device_points);
    free(scattered);
    free(coefficients);
    model_points_free(&points);
    sateen_vector_destroy(u);
    sateen_spline_space_destroy(space);
}

static double *weight_values(const sateen_function *weight, const model_points *points)
{
    int ndim = sateen_function_ndim(weight);
    int64_t count = model_point_count(points);
    double *x = calloc(count * ndim, sizeof *x), *values = calloc(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) {
        int64_t rest = i;
        for (int j = ndim - 1; j >= 0; rest /= points->counts[j--])
            x[i * ndim + j] = points->x[j][rest % points->counts[j]];
    }
    assert_ok(sateen_function_evaluate(weight, 0, count, x, values));
    free(x);
    return values;
}

/* This rank's part of the weights, in the context's memory. */
static double *upload_owned(sateen_context *ctx, const sateen_spline_space *space,
                            const int *per_cell, const model_points *points, const double *weights)
{
    sateen_box owned = sateen_spline_space_describe(space)->owned, all = {.ndim = owned.ndim};
    for (int j = 0; j < owned.ndim; j++) {
        owned.begin[j] *= per_cell[j];
        owned.end[j] *= per_cell[j];
        all.end[j] = points->counts[j];
    }
    int64_t count = sateen_box_volume(&owned), index[MODEL_DIM];
    double *host = calloc(count, sizeof *host);
    for (int64_t i = 0; i < count; i++) {
        sateen_box_index(&owned, i, index);
        host[i] = weights[sateen_box_offset(&all, index)];
    }
    double *memory = test_upload(ctx, host, count);
    free(host);
    return memory;
}

static double *model_product(const spline_model *from, const spline_model *to,
                             const model_points *points, const double *weights, const double *x)
{
    double *values = model_values(from, x, points, -1);
    for (int64_t i = 0; i < model_point_count(points); i++) values[i] *= weights[i];
    double *y = model_integrals(to, values, points);
    free(values);
    return y;
}

static void check_product(sateen_operator *matrix, unsigned flags, const mass_case *problem,
                          const model_points *points, const double *weights)
{
    const sateen_operator_info *info = sateen_operator_describe(matrix);
    const spline_model *from = flags ? &problem->test : &problem->trial;
    const spline_model *to = flags ? &problem->trial : &problem->test;
    double *input = random_values(2, model_entries(from));
    for (int64_t i = 0; i < model_entries(from); i++) input[i] += 0.5;
    double *expected = model_product(from, to, points, weights, input);
    sateen_vector *x = spread_vector((flags ? info->codomain : info->domain).spaces[0], input);
    sateen_vector *y = spread_vector((flags ? info->domain : info->codomain).spaces[0], NULL);
    assert_ok(sateen_operator_apply(matrix, flags, SATEEN_BLOCKS(x), SATEEN_BLOCKS(y)));
    double *got = collect_vector(y);
    assert_close(flags ? "transposed product" : "product", got, expected, model_entries(to), 1e-12);
    sateen_vector_destroy(x);
    sateen_vector_destroy(y);
    free(input);
    free(expected);
    free(got);
}

/* Only a few entries are compared, since each takes a product of the model. */
static void check_diagonal(sateen_operator *matrix, const spline_model *model,
                           const model_points *points, const double *weights)
{
    sateen_vector *diagonal =
        spread_vector(sateen_operator_describe(matrix)->domain.spaces[0], NULL);
    assert_ok(sateen_operator_get_diagonal(matrix, SATEEN_BLOCKS(diagonal)));
    int64_t count = model_entries(model), picks[] = {0, count * 3 / 7};
    double *got = collect_vector(diagonal), *unit = calloc(count, sizeof *unit);
    for (size_t k = 0; k < SATEEN_LENGTH(picks); k++) {
        unit[picks[k]] = 1;
        double *column = model_product(model, model, points, weights, unit);
        assert_close("diagonal", got + picks[k], column + picks[k], 1, 1e-12);
        unit[picks[k]] = 0;
        free(column);
    }
    free(got);
    free(unit);
    sateen_vector_destroy(diagonal);
}

void check_mass(sateen_context *ctx, sateen_comm *comm, const mass_case *problem)
{
    mass_case full = *problem;
    bool is_square = problem->test.ndim == 0;
    if (is_square) full.test = full.trial;
    sateen_spline_space *trial = model_space(ctx, comm, &full.trial);
    sateen_spline_space *test = is_square ? NULL : model_space(ctx, comm, &full.test);
    sateen_function *weight = parse_function(full.trial.ndim, problem->weight);
    sateen_mass_options options =
        *SATEEN_MASS_OPTIONS(.domains = &trial, .codomains = test ? &test : NULL,
                             .form = problem->form);
    int per_cell[MODEL_DIM];
    for (int j = 0; j < MODEL_DIM; j++) {
        per_cell[j] =
            (int)sateen_max(full.trial.degree[j], full.test.degree[j]) + 1 + problem->extra_points;
        options.points[j] = problem->extra_points ? per_cell[j] : 0;
    }
    model_points points = model_quadrature(&full.trial, per_cell);
    double *weights = weight_values(weight, &points);
    double *values =
        problem->as_values ? upload_owned(ctx, trial, per_cell, &points, weights) : NULL;
    sateen_mass_inputs inputs = *SATEEN_MASS_INPUTS(.values = (const double *const *)&values);
    options.inputs = values ? &inputs : NULL;
    options.weight = values ? NULL : weight;

    sateen_mass *mass;
    sateen_operator *matrix;
    assert_ok(sateen_mass_create(ctx, &options, &mass));
    assert_string_equal(
        sateen_mass_form_name(sateen_mass_block_form(mass, 0, 0)),
        sateen_mass_form_name(problem->form ? problem->form : problem->expected_form));
    assert_ok(sateen_mass_operator(mass, &matrix));
    sateen_mass_destroy(mass);
    sateen_free(ctx, values);
    sateen_function_destroy(weight);
    sateen_spline_space_destroy(trial);
    sateen_spline_space_destroy(test);

    check_product(matrix, 0, &full, &points, weights);
    check_product(matrix, SATEEN_TRANSPOSE, &full, &points, weights);
    if (is_square) check_diagonal(matrix, &full.trial, &points, weights);
    sateen_operator_destroy(matrix);
    model_points_free(&points);
    free(weights);
}

/* A spline whose coefficients are a sum of two products, so that it is quick to evaluate. */
typedef struct {
    const spline_model *model;
    double *factors[2][MODEL_DIM];
    double last_x[MODEL_DIM], last_values[2][MODEL_DIM];
} known_spline;

static void evaluate_known(double t, const double *x, double *out, void *context)
{
    known_spline *spline = context;
    double terms[2] = {1, 1};
    for (int j = 0; j < spline->model->ndim; j++) {
        if (x[j] != spline->last_x[j]) {
            spline->last_x[j] = x[j];
            spline->last_values[0][j] = spline->last_values[1][j] = 0;
            for (int i = 0; i < model_size(spline->model, j); i++) {
                double value = model_function(spline->model, j, i, x[j], false);
                for (int k = 0; k < 2; k++)
                    spline->last_values[k][j] += spline->factors[k][j][i] * value;
            }
        }
        for (int k = 0; k < 2; k++) terms[k] *= spline->last_values[k][j];
    }
    *out = terms[0] + terms[1];
}

static double *known_coefficients(known_spline *spline)
{
    const spline_model *model = spline->model;
    double *coefficients = calloc(model_entries(model), sizeof *coefficients);
    for (int k = 0; k < 2; k++) {
        for (int j = 0; j < MODEL_DIM; j++) {
            int size = model_size(model, j);
            double *factor = spline->factors[k][j] = random_values(10 * k + j, size);
            if (model->dirichlet[j][0]) factor[0] = 0;
            if (model->dirichlet[j][1]) factor[size - 1] = 0;
        }
        for (int64_t i = 0; i < model_entries(model); i++) {
            double term = 1;
            int64_t rest = i;
            for (int j = MODEL_DIM - 1; j >= 0; rest /= model_size(model, j--))
                if (j < model->ndim) term *= spline->factors[k][j][rest % model_size(model, j)];
            coefficients[i] += term;
        }
    }
    return coefficients;
}

void check_reproduction(sateen_context *ctx, sateen_comm *comm, const spline_model *model,
                        sateen_spline_method method, const char *weight_formula)
{
    known_spline spline = {model, .last_x = {NAN, NAN, NAN}};
    double *expected = known_coefficients(&spline);
    sateen_spline_space *space = model_space(ctx, comm, model);
    sateen_function *function,
        *weight = weight_formula ? parse_function(model->ndim, weight_formula) : NULL;
    assert_ok(sateen_function_from_callback(SATEEN_CALLBACK_OPTIONS(.ndim = model->ndim,
                                                                    .callback = evaluate_known,
                                                                    .context = &spline),
                                            &function));
    sateen_spline_projection *plan;
    assert_ok(sateen_spline_projection_create(
        ctx,
        SATEEN_SPLINE_PROJECTION_OPTIONS(.spaces = &space, .method = method, .function = function,
                                         .weight = weight),
        &plan));
    sateen_vector *u = spread_vector(sateen_spline_space_vectors(space), NULL);
    sateen_function_destroy(function);
    sateen_function_destroy(weight);
    sateen_spline_space_destroy(space);
    assert_ok(sateen_spline_projection_run(plan, NULL, &u));

    double *got = collect_vector(u), condition = 1; /* That of a mass matrix is about 4^degree. */
    for (int j = 0; j < model->ndim; j++) condition *= pow(4, model->degree[j]);
    assert_close("coefficients", got, expected, model_entries(model),
                 (weight ? 1e-12 : 3e-14) * condition);
    sateen_spline_projection_destroy(plan);
    sateen_vector_destroy(u);
    free(got);
    free(expected);
    for (int k = 0; k < 2; k++)
        for (int j = 0; j < MODEL_DIM; j++) free(spline.factors[k][j]);
}

enum { SEPARABLE_TERMS = 3, SCALE = 3 };
static const char *const SEPARABLE = "scale*x1*exp(t*(x0 - x2)) + cos(x0 + x2)";

static double separable_factor(int term, int direction, double x, double time)
{
    const double factors[SEPARABLE_TERMS][MODEL_DIM] = {
        {exp(time * x), SCALE * x, exp(-time * x)}, {cos(x), 1, cos(x)}, {sin(x), -1, sin(x)}};
    return factors[term][direction];
}

static void add_separable_term(const spline_model *model, const model_points *points, int term,
                               double time, double *load)
{
    double *lines[MODEL_DIM];
    for (int j = 0; j < MODEL_DIM; j++) {
        lines[j] = calloc(model_size(model, j), sizeof(double));
        for (int i = 0; i < model_size(model, j); i++)
            for (int q = 0; q < points->counts[j]; q++)
                lines[j][i] += points->weights[j][q] *
                               model_function(model, j, i, points->x[j][q], false) *
                               separable_factor(term, j, points->x[j][q], time);
    }
    for (int i = 0; i < model_size(model, 0); i++)
        for (int j = 0; j < model_size(model, 1); j++)
            for (int k = 0; k < model_size(model, 2); k++)
                *load++ += lines[0][i] * lines[1][j] * lines[2][k];
    for (int j = 0; j < MODEL_DIM; j++) free(lines[j]);
}

void check_separable_load(sateen_context *ctx, sateen_comm *comm, const spline_model *model,
                          double time)
{
    int count = sateen_context_device(ctx) == SATEEN_DEVICE_CUDA ? SATEEN_MAX_SPLINE_POINTS : 7;
    sateen_spline_space *space = model_space(ctx, comm, model);
    sateen_function *function = parse_function(MODEL_DIM, SEPARABLE);
    sateen_spline_projection *plan;
    assert_ok(sateen_spline_projection_create(
        ctx,
        SATEEN_SPLINE_PROJECTION_OPTIONS(.spaces = &space, .function = function,
                                         .method = SATEEN_SPLINE_LOAD,
                                         .points = {count, count, count}),
        &plan));
    sateen_vector *load = spread_vector(sateen_spline_space_vectors(space), NULL);
    assert_fails(sateen_spline_projection_run(plan, NULL, &load), SATEEN_INVALID,
                 "'scale' has no value");
    assert_ok(sateen_spline_projection_run(
        plan,
        SATEEN_SPLINE_RUN_OPTIONS(.time = time, .parameter_count = 1,
                                  .parameters = &(sateen_parameter){"scale", SCALE}),
        &load));

    model_points points = model_quadrature(model, (int[]){count, count, count});
    double *got = collect_vector(load), *expected = calloc(model_entries(model), sizeof *expected);
    for (int term = 0; term < SEPARABLE_TERMS; term++)
        add_separable_term(model, &points, term, time, expected);
    assert_close("the load", got, expected, model_entries(model), 1e-13);
    free(got);
    free(expected);
    model_points_free(&points);
    sateen_vector_destroy(load);
    sateen_spline_projection_destroy(plan);
    sateen_function_destroy(function);
    sateen_spline_space_destroy(space);
}
