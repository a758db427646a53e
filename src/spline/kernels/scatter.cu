/* LANES neighbouring threads share a point. They divide the functions of each axis among them, and
 * the coefficients along the axis INNER, so that one access fetches a whole row.
 *
 * The source defines NDIM and GRADIENTS too, and SIZE and TERMS for each axis. */
#include "spline/kernels/scatter.h"

enum { OUTER = INNER == 0 ? 1 : 0, MIDDLE = INNER == 2 ? 1 : 2, ALL_LANES = 0xffffffffU };

/* The functions lane, lane + LANES, ... of one axis at a point. */
template <int AXIS> struct point_basis {
    enum {
        SIZE = AXIS == 0   ? SIZE0
               : AXIS == 1 ? SIZE1
                           : SIZE2,
        TERMS = AXIS == 0   ? TERMS0
                : AXIS == 1 ? TERMS1
                            : TERMS2,
        SHARE = (TERMS + LANES - 1) / LANES,
        DIRECTION = AXIS - (SATEEN_AXES - NDIM),
    };
    const sateen_scatter_axis &axis;
    double values[SHARE], slopes[SHARE];
    int cell;

    /* A coordinate that has no place gives false, and stands for one of the first cell. */
    __forceinline__ bool find(const double *point, int lane)
    {
        if (DIRECTION < 0) {
            values[0] = 1;
            return true;
        }
        sateen_place place = {axis.locator.begin};
        bool is_inside = sateen_find_place(&axis.locator, __ldg(point + DIRECTION), &place);
        cell = place.cell;
        const double *piece = axis.locator.pieces + (int64_t)place.cell * (SIZE * TERMS);
        SATEEN_UNROLL
        for (int s = 0; s < SHARE; s++) {
            const double *powers = piece + min(s * LANES + lane, TERMS - 1);
            SATEEN_UNROLL
            for (int power = SIZE - 1; power >= 0; power--) {
                slopes[s] = fma(slopes[s], place.xi, values[s]);
                values[s] = fma(values[s], place.xi, __ldg(powers + power * TERMS));
            }
            slopes[s] *= place.stretch;
        }
        return is_inside;
    }

    __forceinline__ int64_t offset(int term) const
    {
        return sateen_coefficient_position(&axis.locator, cell, term) * axis.stride;
    }

    /* Of any term, from the lane that has it. */
    __forceinline__ double fetch(const double *shares, int term) const
    {
        if (LANES == 1 || TERMS == 1) return shares[term];
        return __shfl_sync(ALL_LANES, shares[term / LANES], term % LANES, LANES);
    }

    __forceinline__ void write_slope(double *gradient, double slope) const
    {
        if (DIRECTION >= 0) gradient[DIRECTION] = slope;
    }
};

SATEEN_INLINE double sum_over_lanes(double part)
{
    SATEEN_UNROLL
    for (int step = 1; step < LANES; step *= 2) part += __shfl_xor_sync(ALL_LANES, part, step);
    return part;
}

/* A sum's value, and its slopes along the axes that it has taken in. */
struct jet {
    double value, outer, middle, inner;
};

SATEEN_INLINE jet contract(const double *coefficients, const point_basis<OUTER> &outer,
                           const point_basis<MIDDLE> &middle, const point_basis<INNER> &inner,
                           int lane)
{
    enum { ROWS = point_basis<MIDDLE>::TERMS, PLANES = point_basis<OUTER>::TERMS };
    enum { SHARE = point_basis<INNER>::SHARE, MOST_UNROLLED = 128 };
    double row_values[ROWS], row_slopes[ROWS];
    SATEEN_UNROLL
    for (int b = 0; b < ROWS; b++) {
        row_values[b] = middle.fetch(middle.values, b);
        row_slopes[b] = GRADIENTS ? middle.fetch(middle.slopes, b) : 0;
    }
    jet columns[SHARE] = {}, total = {};
#pragma unroll(PLANES *ROWS *SHARE <= MOST_UNROLLED ? PLANES : 1)
    for (int a = 0; a < PLANES; a++) {
        double value = outer.fetch(outer.values, a);
        double slope = GRADIENTS ? outer.fetch(outer.slopes, a) : 0;
        SATEEN_UNROLL
        for (int s = 0; s < SHARE; s++) {
            const double *column = coefficients + outer.offset(a) +
                                   inner.offset(min(s * LANES + lane, inner.TERMS - 1));
            jet plane = {};
            SATEEN_UNROLL
            for (int b = 0; b < ROWS; b++) {
                double coefficient = __ldg(column + middle.offset(b));
                plane.value = fma(row_values[b], coefficient, plane.value);
                plane.middle = fma(row_slopes[b], coefficient, plane.middle);
            }
            columns[s].value = fma(value, plane.value, columns[s].value);
            columns[s].outer = fma(slope, plane.value, columns[s].outer);
            columns[s].middle = fma(value, plane.middle, columns[s].middle);
        }
    }
    SATEEN_UNROLL
    for (int s = 0; s < SHARE; s++) {
        if (s * LANES + lane >= inner.TERMS) continue;
        total.value = fma(inner.values[s], columns[s].value, total.value);
        total.outer = fma(inner.values[s], columns[s].outer, total.outer);
        total.middle = fma(inner.values[s], columns[s].middle, total.middle);
        total.inner = fma(inner.slopes[s], columns[s].value, total.inner);
    }
    if (!GRADIENTS) return {sum_over_lanes(total.value)};
    return {sum_over_lanes(total.value), sum_over_lanes(total.outer), sum_over_lanes(total.middle),
            sum_over_lanes(total.inner)};
}

SATEEN_KERNEL(scatter, sateen_scatter_job, SATEEN_SCATTER_THREADS, 2)
{
    int64_t number = ((int64_t)blockIdx.x * SATEEN_SCATTER_THREADS + threadIdx.x) / LANES;
    int lane = threadIdx.x % LANES;
    const double *point = args.points + min(number, args.count - 1) * NDIM;
    point_basis<OUTER> outer = {args.axes[OUTER]};
    point_basis<MIDDLE> middle = {args.axes[MIDDLE]};
    point_basis<INNER> inner = {args.axes[INNER]};
    bool is_inside = outer.find(point, lane) & middle.find(point, lane) & inner.find(point, lane);
    jet total = contract(args.coefficients, outer, middle, inner, lane);
    if (lane > 0 || number >= args.count) return;
    if (!is_inside) {
        *args.outside = 1;
        return;
    }
    if (args.values) args.values[number] = total.value;
    if (!GRADIENTS) return;
    outer.write_slope(args.gradients + number * NDIM, total.outer);
    middle.write_slope(args.gradients + number * NDIM, total.middle);
    inner.write_slope(args.gradients + number * NDIM, total.inner);
}
