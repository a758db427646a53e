/* Finding the cell and the coefficients of a coordinate, on either device. */
#ifndef SATEEN_SPLINE_KERNELS_LOCATE_H
#define SATEEN_SPLINE_KERNELS_LOCATE_H

#include "runtime/cuda/kernels/prelude.h"

/* What places a coordinate among the cells and the coefficients of one axis. */
typedef struct {
    const double *breakpoints, *pieces; /* Of all cells. */
    /* A coordinate with the guess i lies in a cell from brackets[i] to brackets[i + 1]. */
    const int *brackets;
    double lower, upper;
    double density; /* Cells in a unit of length, if all were equal. */
    double slack;   /* How far rounding may put a point outside. */
    int cells;
    int begin, end; /* The owned cells. */
    int shift;
    int period; /* Where coefficients wrap onto owned ones, and 0 if they run into the ghosts. */
    bool periodic;
} sateen_locator;

typedef struct {
    int cell;
    double xi, stretch; /* The reference coordinate, and its derivative. */
} sateen_place;

SATEEN_INLINE int sateen_clamp_cell(int cell, int low, int high)
{
    return cell < low ? low : cell > high ? high : cell;
}

/* The cell of a coordinate in the domain, if all cells were equal. */
SATEEN_INLINE int sateen_guess_cell(const sateen_locator *axis, double x)
{
    return sateen_clamp_cell((int)((x - axis->lower) * axis->density), 0, axis->cells - 1);
}

/* False unless `x` is in an owned cell. */
SATEEN_INLINE bool sateen_find_place(const sateen_locator *axis, double x, sateen_place *place)
{
    const double *breakpoints = axis->breakpoints;
    int low = axis->begin, high = axis->end - 1;
    double first = breakpoints[low] - axis->slack, last = breakpoints[high + 1] + axis->slack;
    if (axis->periodic && (x < first || x > last)) {
        double length = axis->upper - axis->lower;
        x -= length * floor((x - first) / length);
    }
    if (!(x >= first && x <= last)) return false;
    int guess = sateen_guess_cell(axis, x), cell = sateen_clamp_cell(guess, low, high);
    if (x < breakpoints[cell] || x >= breakpoints[cell + 1]) {
        low = sateen_clamp_cell(axis->brackets[guess], low, high);
        high = sateen_clamp_cell(axis->brackets[guess + 1], low, high);
        while (low < high) {
            int middle = low + (high - low + 1) / 2;
            bool is_above = x >= breakpoints[middle];
            low = is_above ? middle : low;
            high = is_above ? high : middle - 1;
        }
        cell = low;
    }
    place->cell = cell;
    place->stretch = 2 / (breakpoints[cell + 1] - breakpoints[cell]);
    place->xi = (x - breakpoints[cell]) * place->stretch - 1;
    return true;
}

/* Where function `a` of a cell has its coefficient, counted from the first owned one. Where
 * coefficients wrap, `a` must be less than the period. */
SATEEN_INLINE int sateen_coefficient_position(const sateen_locator *axis, int cell, int a)
{
    int position = axis->shift * (cell - axis->begin) + a;
    return position >= axis->period ? position - axis->period : position;
}

#endif
