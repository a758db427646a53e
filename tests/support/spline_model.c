#include "support/spline_model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "grid/box.h"

static const double LOWER = -1, LENGTH = 3;

static int cells_of(const spline_model *model, int j)
{
    return j < model->ndim ? model->cells[j] : 1;
}

static int multiplicity_of(const spline_model *model, int j)
{
    return model->multiplicity[j] ? model->multiplicity[j] : 1;
}

static double model_breakpoint(const spline_model *model, int direction, int i)
{
    int cells = cells_of(model, direction), turns = (int)floor((double)i / cells);
    i -= turns * cells;
    double nudge = i == 0 || model->is_uniform ? 0 : 0.3 * sin(2.4 * i + direction);
    return LOWER + LENGTH * (turns + (i + nudge) / cells);
}

int model_size(const spline_model *model, int direction)
{
    int size = multiplicity_of(model, direction) * cells_of(model, direction);
    if (model->periodic[direction]) return size;
    return size + model->degree[direction] + 1 - multiplicity_of(model, direction);
}

int64_t model_entries(const spline_model *model)
{
    return (int64_t)model_size(model, 0) * model_size(model, 1) * model_size(model, 2);
}

static double knot(const spline_model *model, int j, int i)
{
    int at = 1 + (int)floor((double)(i - model->degree[j] - 1) / multiplicity_of(model, j));
    if (!model->periodic[j]) at = (int)sateen_max(0, sateen_min(at, cells_of(model, j)));
    return model_breakpoint(model, j, at);
}

static double ratio(double a, double b)
{
    return b == 0 ? 0 : a / b;
}

/* The function of this degree on the knots t, which at the domain's upper end is the limit from
 * below. */
static double bspline(const double *t, int degree, double x, bool slope)
{
    double values[SATEEN_MAX_DEGREE + 1];
    for (int i = 0; i <= degree; i++)
        values[i] = x == LOWER + LENGTH ? t[i] < x && x <= t[i + 1] : t[i] <= x && x < t[i + 1];
    for (int k = 1; k <= degree; k++) {
        bool differentiates = slope && k == degree;
        for (int i = 0; i + k <= degree; i++)
            values[i] = ratio(differentiates ? k : x - t[i], t[i + k] - t[i]) * values[i] +
                        ratio(differentiates ? -k : t[i + k + 1] - x, t[i + k + 1] - t[i + 1]) *
                            values[i + 1];
    }
    return slope && degree == 0 ? 0 : values[0];
}

double model_function(const spline_model *model, int direction, int i, double x, bool slope)
{
    int size = model_size(model, direction), degree = model->degree[direction];
    if ((i == 0 && model->dirichlet[direction][0]) ||
        (i == size - 1 && model->dirichlet[direction][1]))
        return 0;
    double sum = 0, t[SATEEN_MAX_DEGREE + 2];
    for (; i < size + (model->periodic[direction] ? degree + 1 : 0); i += size) {
        for (int k = 0; k <= degree + 1; k++) t[k] = knot(model, direction, i + k);
        double scale =
            model->basis[direction] == SATEEN_SPLINE_M ? (degree + 1) / (t[degree + 1] - t[0]) : 1;
        sum += scale * bspline(t, degree, x, slope);
    }
    return sum;
}

sateen_spline_space *model_space(sateen_context *ctx, sateen_comm *comm, const spline_model *model)
{
    sateen_grid grid = {.ndim = model->ndim};
    sateen_spline_options options = {.struct_size = sizeof options, .grid = &grid, .comm = comm};
    for (int j = 0; j < model->ndim; j++) {
        grid.cells[j] = model->cells[j];
        grid.lower[j] = LOWER;
        grid.upper[j] = LOWER + LENGTH;
        double *breakpoints =
            model->is_uniform ? NULL : calloc(model->cells[j] + 1, sizeof(double));
        for (int i = 0; breakpoints && i <= model->cells[j]; i++)
            breakpoints[i] = model_breakpoint(model, j, i);
        options.breakpoints[j] = breakpoints;
    }
    memcpy(options.degree, model->degree, sizeof options.degree);
    memcpy(options.multiplicity, model->multiplicity, sizeof options.multiplicity);
    memcpy(options.pads, model->pads, sizeof options.pads);
    memcpy(options.basis, model->basis, sizeof options.basis);
    memcpy(options.periodic, model->periodic, sizeof options.periodic);
    memcpy(options.dirichlet, model->dirichlet, sizeof options.dirichlet);
    sateen_spline_space *space;
    assert_ok(sateen_spline_space_create(ctx, &options, &space));
    for (int j = 0; j < model->ndim; j++) free((double *)options.breakpoints[j]);
    return space;
}

model_points model_quadrature(const spline_model *model, const int *per_cell)
{
    model_points points;
    for (int j = 0; j < MODEL_DIM; j++) {
        int count = j < model->ndim ? per_cell[j] : 1;
        double xi[SATEEN_MAX_POINTS], weights[SATEEN_MAX_POINTS];
        assert_ok(sateen_quadrature_rule(SATEEN_QUADRATURE_GAUSS, count, xi, weights));
        points.counts[j] = count * cells_of(model, j);
        points.x[j] = calloc(points.counts[j], sizeof(double));
        points.weights[j] = calloc(points.counts[j], sizeof(double));
        for (int i = 0; i < points.counts[j]; i++) {
            double a = model_breakpoint(model, j, i / count),
                   b = model_breakpoint(model, j, i / count + 1);
            points.x[j][i] = (a + b) / 2 + (b - a) / 2 * xi[i % count];
            points.weights[j][i] = j < model->ndim ? (b - a) / 2 * weights[i % count] : 1;
        }
    }
    return points;
}

void model_points_free(model_points *points)
{
    for (int j = 0; j < MODEL_DIM; j++) {
        free(points->x[j]);
        free(points->weights[j]);
    }
}

int64_t model_point_count(const model_points *points)
{
    return (int64_t)points->counts[0] * points->counts[1] * points->counts[2];
}

/* Changes one direction after the other from functions to points, or back with the weights. */
static double *transform(const spline_model *model, const double *in, const model_points *points,
                         int slope_direction, bool integrates)
{
    int64_t outer = 1, inner = integrates ? model_point_count(points) : model_entries(model);
    double *out = NULL;
    for (int j = 0; j < MODEL_DIM; j++) {
        int size = model_size(model, j), count = points->counts[j];
        int from = integrates ? count : size, to = integrates ? size : count;
        inner /= from;
        double *next = calloc(outer * to * inner, sizeof *next);
        for (int pair = 0; pair < size * count; pair++) {
            int i = pair / count, q = pair % count;
            double factor = model_function(model, j, i, points->x[j][q], j == slope_direction) *
                            (integrates ? points->weights[j][q] : 1);
            for (int64_t o = 0; factor != 0 && o < outer; o++)
                for (int64_t k = 0; k < inner; k++)
                    next[(o * to + (integrates ? i : q)) * inner + k] +=
                        factor * in[(o * from + (integrates ? q : i)) * inner + k];
        }
        free(out);
        in = out = next;
        outer *= to;
    }
    return out;
}

double *model_values(const spline_model *model, const double *coefficients,
                     const model_points *points, int slope_direction)
{
    return transform(model, coefficients, points, slope_direction, false);
}

double *model_integrals(const spline_model *model, const double *values, const model_points *points)
{
    return transform(model, values, points, -1, true);
}

double *random_values(uint64_t seed, int64_t count)
{
    double *values = calloc(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) values[i] = test_uniform(&seed, -1, 1);
    return values;
}

static sateen_box all_points(const sateen_space *space)
{
    const sateen_space_options *options = sateen_space_describe(space);
    sateen_box box = {.ndim = options->ndim};
    memcpy(box.end, options->points, sizeof options->points);
    return box;
}

int64_t space_entries(const sateen_space *space)
{
    sateen_box box = all_points(space);
    return sateen_box_volume(&box);
}

sateen_vector *spread_vector(sateen_space *space, const double *global)
{
    sateen_box all = all_points(space), layout = sateen_space_layout(space);
    const sateen_box *owned = &sateen_space_describe(space)->owned;
    int64_t count = sateen_box_volume(&layout), index[MODEL_DIM];
    double *host = calloc(count, sizeof *host);
    for (int64_t i = 0; i < count; i++) host[i] = NAN;
    for (int64_t i = 0; global && i < sateen_box_volume(owned); i++) {
        sateen_box_index(owned, i, index);
        host[sateen_box_offset(&layout, index)] = global[sateen_box_offset(&all, index)];
    }
    sateen_vector *x;
    assert_ok(sateen_vector_create(space, &x));
    assert_ok(sateen_upload(sateen_space_context(space), sateen_vector_data(x), host,
                            count * sizeof *host));
    free(host);
    return x;
}

double *collect_vector(const sateen_vector *x)
{
    const sateen_space_options *options = sateen_space_describe(sateen_vector_space(x));
    sateen_box all = all_points(sateen_vector_space(x));
    int64_t count = sateen_box_volume(&options->owned), index[MODEL_DIM];
    double *owned = calloc(count, sizeof *owned),
           *global = calloc(sateen_box_volume(&all), sizeof *global);
    assert_ok(sateen_vector_download(x, owned));
    for (int64_t i = 0; i < count; i++) {
        sateen_box_index(&options->owned, i, index);
        global[sateen_box_offset(&all, index)] = owned[i];
    }
    assert_ok(sateen_comm_sum(options->comm, NULL, global, sateen_box_volume(&all)));
    free(owned);
    return global;
}

sateen_function *parse_function(int ndim, const char *formulas)
{
    enum { MOST_COMPONENTS = 16 };
    char *copy = strdup(formulas), *rest = copy;
    const char *parts[MOST_COMPONENTS];
    int count = 0;
    while (rest) parts[count++] = strsep(&rest, ";");
    const char *parameter = "scale";
    sateen_function *function;
    assert_ok(sateen_function_from_formulas(
        SATEEN_FORMULA_OPTIONS(.ndim = ndim, .components = count, .formulas = parts,
                               .parameter_count = strstr(formulas, parameter) != NULL,
                               .parameters = &parameter),
        &function));
    free(copy);
    return function;
}
