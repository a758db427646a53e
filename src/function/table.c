/* Functions that interpolate a table. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "function/interpolate.h"
#include "runtime/error.h"

#define MOST_VALUES ((int64_t)1 << 40)

/* The array holds [knot 0][knot 1][slope in 0][slope in 1][component], and then the knots. Where
 * a "slope in" index is 1, the entry is a derivative. Linear tables have only index 0. */
typedef struct {
    int64_t count;
    const double *knots;
    int64_t knots_start, knot_stride, slope_stride;
    sateen_node interval;
    int terms;
    sateen_node weights[4]; /* Of the two values, and then of the two slopes. */
} table_axis;

static sateen_status check_knots(const sateen_table_options *opt, int j)
{
    const double *knots = opt->knots[j];
    if (!knots) return sateen_fail(SATEEN_INVALID, "the table has no knots in direction %d", j);
    for (int64_t i = 0; i < opt->counts[j]; i++) {
        if (!isfinite(knots[i]) || (i > 0 && !(knots[i] > knots[i - 1])))
            return sateen_fail(SATEEN_INVALID,
                               "the table's knots must be finite and rising, but in direction %d "
                               "knot %" PRId64 " of %" PRId64 " is %g",
                               j, i + 1, opt->counts[j], knots[i]);
    }
    return SATEEN_OK;
}

static sateen_status check_table(const sateen_table_options *opt)
{
    if (opt->ndim > 2)
        return sateen_fail(SATEEN_INVALID, "a table has 1 or 2 directions, not %d", opt->ndim);
    if (opt->interpolation != SATEEN_INTERPOLATION_LINEAR &&
        opt->interpolation != SATEEN_INTERPOLATION_CUBIC)
        return sateen_fail(SATEEN_INVALID, "interpolation is %d, which is no sateen_interpolation",
                           (int)opt->interpolation);
    SATEEN_TRY(sateen_outside_check(opt->outside));
    int64_t length = opt->components;
    for (int j = 0; j < opt->ndim; j++) {
        if (opt->counts[j] < 2 || opt->counts[j] > MOST_VALUES / length)
            return sateen_fail(SATEEN_INVALID,
                               "the table has %" PRId64 " knots in direction %d: it needs at least "
                               "2, and may hold 2^40 values",
                               opt->counts[j], j);
        length *= opt->counts[j];
    }
    for (int j = 0; j < opt->ndim; j++) SATEEN_TRY(check_knots(opt, j));
    if (!opt->values) return sateen_fail(SATEEN_INVALID, "the table has no values");
    for (int64_t i = 0; i < length; i++)
        if (!isfinite(opt->values[i]))
            return sateen_fail(SATEEN_INVALID,
                               "value %" PRId64 " of %" PRId64 " in the table is %g", i + 1, length,
                               opt->values[i]);
    return SATEEN_OK;
}

/* The derivative at knot i of the parabola through the three nearest. `value` is that knot's. */
static double slope_at(const table_axis *axis, int64_t i, const double *value)
{
    int64_t stride = axis->knot_stride, first = i == 0 ? 0 : i - 1;
    if (first + 3 > axis->count && first > 0) first--;
    const double *x = axis->knots + first, *y = value + (first - i) * stride;
    double left = (y[stride] - y[0]) / (x[1] - x[0]);
    if (axis->count == 2) return left;
    double right = (y[2 * stride] - y[stride]) / (x[2] - x[1]), at = axis->knots[i];
    return left + (right - left) / (x[2] - x[0]) * ((at - x[0]) + (at - x[1]));
}

static void fill_slopes(const table_axis *axis, int64_t length, double *data)
{
    for (int64_t at = 0; at < length; at++) {
        if (at / axis->slope_stride % 2 == 1) continue;
        int64_t knot = at / axis->knot_stride % axis->count;
        data[at + axis->slope_stride] = slope_at(axis, knot, data + at);
    }
}

static bool evenly_spaced(const table_axis *axis)
{
    double lower = axis->knots[0], upper = axis->knots[axis->count - 1];
    double width = (upper - lower) / (double)(axis->count - 1);
    for (int64_t i = 1; i < axis->count; i++)
        if (fabs(axis->knots[i] - (lower + (double)i * width)) >
            sateen_coordinate_slack(lower, upper))
            return false;
    return true;
}

static sateen_node load_at(sateen_graph *graph, sateen_resource *array, sateen_node position,
                           int64_t offset)
{
    return sateen_load_from(graph, array,
                            sateen_with_constant(graph, SATEEN_OP_ADD, position, (double)offset));
}

static sateen_node find_interval(sateen_graph *graph, sateen_resource *array,
                                 const table_axis *axis, sateen_node x)
{
    int64_t intervals = axis->count - 1;
    if (evenly_spaced(axis)) {
        double lower = axis->knots[0], scale = (double)intervals / (axis->knots[intervals] - lower);
        sateen_node distance = sateen_with_constant(graph, SATEEN_OP_SUBTRACT, x, lower);
        sateen_node place = sateen_with_constant(graph, SATEEN_OP_MULTIPLY, distance, scale);
        return sateen_with_constant(graph, SATEEN_OP_FMIN,
                                    sateen_unary(graph, SATEEN_OP_FLOOR, place),
                                    (double)(intervals - 1));
    }
    sateen_node first = 0;
    for (int64_t left = intervals; left > 1; left -= left / 2) {
        int64_t half = left / 2;
        sateen_node middle = sateen_with_constant(graph, SATEEN_OP_ADD, first, (double)half);
        sateen_node knot = load_at(graph, array, middle, axis->knots_start);
        sateen_node passed = sateen_binary(graph, SATEEN_OP_LESS_EQUAL, knot, x);
        first = sateen_ternary(graph, SATEEN_OP_SELECT, passed, middle, first);
    }
    return first;
}

static void weigh(sateen_graph *graph, sateen_resource *array, table_axis *axis, sateen_node x)
{
    axis->interval = find_interval(graph, array, axis, x);
    sateen_node left = load_at(graph, array, axis->interval, axis->knots_start);
    sateen_node right = load_at(graph, array, axis->interval, axis->knots_start + 1);
    sateen_node from_left = sateen_binary(graph, SATEEN_OP_SUBTRACT, x, left);
    sateen_node width = sateen_binary(graph, SATEEN_OP_SUBTRACT, right, left);
    sateen_node u = sateen_binary(graph, SATEEN_OP_DIVIDE, from_left, width);
    sateen_node one = sateen_constant(graph, 1.0), two = sateen_constant(graph, 2.0);
    sateen_node shares[] = {sateen_binary(graph, SATEEN_OP_SUBTRACT, one, u), u};
    for (int end = 0; end < 2; end++) {
        axis->weights[end] = shares[end];
        if (axis->terms == 2) continue;
        sateen_node square = sateen_binary(graph, SATEEN_OP_MULTIPLY, shares[end], shares[end]);
        sateen_node rise = sateen_ternary(graph, SATEEN_OP_FMA, two, shares[1 - end], one);
        sateen_node distance = sateen_binary(graph, SATEEN_OP_SUBTRACT, x, end ? right : left);
        axis->weights[end] = sateen_binary(graph, SATEEN_OP_MULTIPLY, square, rise);
        axis->weights[2 + end] = sateen_binary(graph, SATEEN_OP_MULTIPLY, square, distance);
    }
}

static sateen_node weighted_sum(sateen_graph *graph, sateen_resource *array, const table_axis *axes,
                                int ndim, sateen_node corner, int64_t offset)
{
    if (ndim == 0) return load_at(graph, array, corner, offset);
    sateen_node sum = 0;
    for (int term = 0; term < axes->terms; term++) {
        int64_t step = term % 2 * axes->knot_stride + term / 2 * axes->slope_stride;
        sateen_node inner = weighted_sum(graph, array, axes + 1, ndim - 1, corner, offset + step);
        sum = sateen_ternary(graph, SATEEN_OP_FMA, axes->weights[term], inner, sum);
    }
    return sum;
}

static sateen_status store_table(const sateen_table_options *opt, table_axis *axes,
                                 sateen_resource **array)
{
    bool cubic = opt->interpolation == SATEEN_INTERPOLATION_CUBIC;
    int64_t length = opt->components;
    for (int j = opt->ndim - 1; j >= 0; j--) {
        axes[j] = (table_axis){opt->counts[j], opt->knots[j], .slope_stride = length,
                               .terms = cubic ? 4 : 2};
        if (cubic) length *= 2;
    }
    int64_t knot_values = length;
    for (int j = opt->ndim - 1; j >= 0; j--) {
        axes[j].knot_stride = length;
        length *= axes[j].count;
    }
    int64_t end = length;
    for (int j = 0; j < opt->ndim; j++) {
        axes[j].knots_start = end;
        end += axes[j].count;
    }
    double *data;
    SATEEN_TRY(sateen_array_create(end, &data, array));
    for (int64_t knot = 0; knot < length / knot_values; knot++)
        memcpy(data + knot * knot_values, opt->values + knot * opt->components,
               (size_t)opt->components * sizeof *data);
    for (int j = 0; j < opt->ndim; j++) {
        memcpy(data + axes[j].knots_start, axes[j].knots, (size_t)axes[j].count * sizeof *data);
        if (cubic) fill_slopes(&axes[j], length, data);
    }
    return SATEEN_OK;
}

static sateen_status build_table(const sateen_table_options *opt, sateen_function *function)
{
    SATEEN_TRY(check_table(opt));
    table_axis axes[2];
    sateen_resource *array;
    SATEEN_TRY(store_table(opt, axes, &array));
    sateen_graph *graph = &function->graph;
    sateen_node corner = 0;
    for (int j = 0; j < opt->ndim; j++) {
        table_axis *axis = &axes[j];
        sateen_node x = sateen_leaf(graph, SATEEN_OP_COORDINATE, j);
        x = sateen_confine(graph, x, axis->knots[0], axis->knots[axis->count - 1], opt->outside);
        weigh(graph, array, axis, x);
        sateen_node stride = sateen_constant(graph, (double)axis->knot_stride);
        corner = sateen_ternary(graph, SATEEN_OP_FMA, axis->interval, stride, corner);
    }
    for (int c = 0; c < opt->components; c++)
        function->outputs[c] = weighted_sum(graph, array, axes, opt->ndim, corner, c);
    sateen_resource_release(array);
    return SATEEN_OK;
}

sateen_status sateen_function_from_table(const sateen_table_options *options, sateen_function **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    sateen_table_options opt;
    SATEEN_TRY(sateen_read_options(options, &opt, sizeof opt));
    if (opt.ndim == 0) opt.ndim = 1;
    if (opt.components == 0) opt.components = 1;
    sateen_function *function;
    SATEEN_TRY(sateen_function_begin(opt.ndim, opt.components, &function));
    return sateen_function_finish(function, build_table(&opt, function), out);
}
