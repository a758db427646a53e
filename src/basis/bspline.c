#include "basis/bspline.h"

#include <math.h>

#include "runtime/integer.h"
#include "sateen/basis.h"

enum { MOST = SATEEN_MAX_DEGREE + 1 };

static int64_t floor_div(int64_t a, int64_t b)
{
    return (a < 0 ? a - b + 1 : a) / b;
}

int64_t sateen_bspline_size(const sateen_bspline *basis)
{
    if (basis->periodic) return basis->multiplicity * basis->cells;
    return basis->multiplicity * (basis->cells - 1) + basis->degree + 1;
}

int64_t sateen_bspline_knot_count(const sateen_bspline *basis)
{
    return basis->multiplicity * (basis->cells - 1) + 2 * basis->degree + 2;
}

/* Knot i less `origin`. A period is added last, so that small differences keep their digits. */
static double knot_from(const sateen_bspline *basis, int64_t i, double origin)
{
    const double *b = basis->breakpoints;
    int64_t cells = basis->cells, at = 1 + floor_div(i - basis->degree - 1, basis->multiplicity);
    if (!basis->periodic || (at >= 0 && at <= cells))
        return b[sateen_max(0, sateen_min(at, cells))] - origin;
    int64_t turns = floor_div(at, cells);
    double inside = b[at - turns * cells], period = b[cells] - b[0];
    if (turns < 0) return (inside - b[cells]) + (b[0] - origin) + (double)(turns + 1) * period;
    return (inside - b[0]) + (b[cells] - origin) + (double)(turns - 1) * period;
}

double sateen_bspline_knot(const sateen_bspline *basis, int64_t i)
{
    return knot_from(basis, i, 0);
}

void sateen_bspline_piece(const sateen_bspline *basis, int64_t cell, double *piece)
{
    int degree = basis->degree;
    double lower = basis->breakpoints[cell], width = basis->breakpoints[cell + 1] - lower;
    double knots[2 * MOST] = {0}; /* In the reference coordinate. */
    for (int i = 0; i < 2 * degree + 2; i++)
        knots[i] = 2 * (knot_from(basis, basis->multiplicity * cell + i, lower) / width) - 1;

    /* The recurrence of Cox and de Boor: each function feeds two of the next degree. */
    double functions[MOST][MOST] = {{1}};
    for (int k = 1; k <= degree; k++) {
        for (int a = k - 1; a >= 0; a--) {
            double left = knots[degree - k + 1 + a], right = knots[degree + 1 + a];
            double lower_power = 0;
            for (int power = 0; power <= k; power++) {
                double share = functions[a][power] / (right - left);
                functions[a + 1][power] += lower_power - left * share;
                functions[a][power] = right * share - lower_power;
                lower_power = share;
            }
        }
    }
    for (int a = 0; a <= degree; a++) {
        double support = (knots[a + degree + 1] - knots[a]) * width / 2;
        double scale = basis->normalisation == SATEEN_SPLINE_M ? (degree + 1) / support : 1;
        for (int power = 0; power <= degree; power++)
            piece[power * (degree + 1) + a] = scale * functions[a][power];
    }
}

static inline __attribute__((always_inline)) void sum_powers(const double *restrict piece, int size,
                                                             double xi, int derivative,
                                                             double *restrict values)
{
    for (int a = 0; a < size; a++) values[a] = 0;
    for (int power = size - 1; power >= derivative; power--) {
        double factor = 1;
        for (int k = 0; k < derivative; k++) factor *= power - k;
        for (int a = 0; a < size; a++)
            values[a] = values[a] * xi + factor * piece[power * size + a];
    }
}

void sateen_bspline_values(const double *piece, int size, double xi, int derivative, double *values)
{
    switch (size) { /* Constant sizes keep the sums in registers. */
    case 2: sum_powers(piece, 2, xi, derivative, values); break;
    case 3: sum_powers(piece, 3, xi, derivative, values); break;
    case 4: sum_powers(piece, 4, xi, derivative, values); break;
    case 5: sum_powers(piece, 5, xi, derivative, values); break;
    default: sum_powers(piece, size, xi, derivative, values);
    }
}

int64_t sateen_bspline_greville(const sateen_bspline *basis, int64_t i, double *x, int *local)
{
    int degree = basis->degree, shift = basis->multiplicity;
    int64_t cell = -floor_div(degree - i, shift), last = i / shift;
    if (!basis->periodic) {
        cell = sateen_max(cell, 0);
        last = sateen_min(last, basis->cells - 1);
    }
    for (;; cell++) {
        int64_t turns = floor_div(cell, basis->cells), home = cell - turns * basis->cells;
        int64_t function = i - turns * basis->cells * shift;
        double lower = basis->breakpoints[home], upper = basis->breakpoints[home + 1], sum = 0;
        for (int k = 1; k <= degree; k++) sum += knot_from(basis, function + k, lower);
        double offset = degree ? sum / degree : (upper - lower) / 2;
        if (offset >= upper - lower && cell < last) continue;
        bool is_upper = degree && knot_from(basis, function + 1, lower) == upper - lower;
        *x = is_upper ? upper : fmax(lower, fmin(lower + offset, upper));
        *local = (int)(i - shift * cell);
        return home;
    }
}

sateen_gauss sateen_gauss_rule(int count)
{
    sateen_gauss gauss = {.count = count};
    sateen_quadrature_rule(SATEEN_QUADRATURE_GAUSS, count, gauss.points, gauss.weights);
    return gauss;
}

double sateen_gauss_point(const sateen_gauss *gauss, const sateen_bspline *basis, int64_t cell,
                          int point)
{
    const double *ends = basis->breakpoints + cell;
    return ends[0] + (ends[1] - ends[0]) * ((1 + gauss->points[point]) / 2);
}

double sateen_gauss_weight(const sateen_gauss *gauss, const sateen_bspline *basis, int64_t cell,
                           int point)
{
    return gauss->weights[point] * (basis->breakpoints[cell + 1] - basis->breakpoints[cell]) / 2;
}
