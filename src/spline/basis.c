/* What a space tells of one direction: knots, points and the values of its functions. */
#include "spline/space.h"

static const sateen_spline_axis *find_axis(const sateen_spline_space *space, int direction)
{
    if (!space || direction < 0 || direction >= space->grid.ndim) return NULL;
    return &space->axes[sateen_first_axis(space) + direction];
}

int64_t sateen_spline_space_knots(const sateen_spline_space *space, int direction, double *knots)
{
    const sateen_spline_axis *axis = find_axis(space, direction);
    int64_t count = axis ? sateen_bspline_knot_count(&axis->basis) : 0;
    for (int64_t i = 0; knots && i < count; i++) knots[i] = sateen_bspline_knot(&axis->basis, i);
    return count;
}

int64_t sateen_spline_space_greville(const sateen_spline_space *space, int direction,
                                     double *points)
{
    const sateen_spline_axis *axis = find_axis(space, direction);
    int64_t count = axis ? axis->size : 0;
    int local;
    for (int64_t i = 0; points && i < count; i++)
        sateen_bspline_greville(&axis->basis, i, &points[i], &local);
    return count;
}

int64_t sateen_spline_space_quadrature(const sateen_spline_space *space, int direction, int count,
                                       double *points, double *weights)
{
    const sateen_spline_axis *axis = find_axis(space, direction);
    if (!axis || count < 0 || count > SATEEN_MAX_SPLINE_POINTS) return 0;
    sateen_gauss gauss = sateen_gauss_rule(count ? count : axis->basis.degree + 1);
    int64_t at = 0;
    for (int64_t cell = axis->locator.begin; cell < axis->locator.end; cell++) {
        for (int q = 0; q < gauss.count; q++, at++) {
            if (points) points[at] = sateen_gauss_point(&gauss, &axis->basis, cell, q);
            if (weights) weights[at] = sateen_gauss_weight(&gauss, &axis->basis, cell, q);
        }
    }
    return at;
}

void sateen_axis_values(const sateen_spline_axis *axis, int64_t cell, double xi, int derivative,
                        double *values)
{
    int size = axis->basis.degree + 1;
    sateen_bspline_values(axis->locator.pieces + cell * size * size, size, xi, derivative, values);
    double stretch = 2 / (axis->basis.breakpoints[cell + 1] - axis->basis.breakpoints[cell]);
    for (int a = 0; a < size; a++) {
        if (derivative == 0 && values[a] < 0) values[a] = 0;
        for (int k = 0; k < derivative && k < size; k++) values[a] *= stretch;
    }
}

void sateen_axis_fold(const sateen_spline_axis *axis, int64_t rows, const double *from, double *to)
{
    int size = axis->basis.degree + 1, terms = sateen_axis_terms(axis);
    for (int64_t row = 0; row < rows; row++, from += size) {
        for (int term = 0; term < terms; term++) {
            double sum = from[term];
            for (int a = term + terms; a < size; a += terms) sum += from[a];
            *to++ = sum;
        }
    }
}

sateen_status sateen_refuse_coordinate(const sateen_locator *locator, int direction, double x,
                                       const char *what)
{
    double lower = locator->breakpoints[locator->begin], upper = locator->breakpoints[locator->end];
    bool owns_all = lower == locator->lower && upper == locator->upper;
    return sateen_fail(SATEEN_INVALID, "%s is outside %s: x%d = %.15g is not in [%.15g, %.15g]",
                       what, owns_all ? "the domain" : "the cells of its rank", direction, x, lower,
                       upper);
}

sateen_status sateen_spline_space_basis(const sateen_spline_space *space, int direction, double x,
                                        int derivative, int64_t *first, double *values)
{
    if (!space || !first || !values)
        return sateen_fail(SATEEN_INVALID, "the space or an output is NULL");
    const sateen_spline_axis *axis = find_axis(space, direction);
    if (!axis) return sateen_fail(SATEEN_INVALID, "the space has no direction %d", direction);
    if (derivative < 0)
        return sateen_fail(SATEEN_INVALID, "the order of the derivative is %d", derivative);
    sateen_locator whole = axis->locator;
    whole.begin = 0;
    whole.end = (int)axis->basis.cells;
    sateen_place place;
    if (!sateen_find_place(&whole, x, &place))
        return sateen_refuse_coordinate(&whole, direction, x, "the point");
    *first = (int64_t)axis->basis.multiplicity * place.cell;
    sateen_axis_values(axis, place.cell, place.xi, derivative, values);
    return SATEEN_OK;
}
