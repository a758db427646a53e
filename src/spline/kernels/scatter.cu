/* Each thread places a point. LANES neighbours then take their points in turn: they divide the
 * functions of each axis among them, and the coefficients along the axis INNER, so that one access
 * fetches a whole row.
 *
 * The source defines NDIM and GRADIENTS too, and SIZE and TERMS for each axis. */
#include "spline/kernels/scatter.h"

enum { OUTER = INNER == 0 ? 1 : 0, MIDDLE = INNER == 2 ? 1 : 2, ALL_LANES = 0xffffffffU };

template <typename T> SATEEN_INLINE T from_lane(T value, int lane)
{
    return LANES == 1 ? value : __shfl_sync(ALL_LANES, value, lane, LANES);
}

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
    sateen_place own;
    /* The cell of the point whose turn it is, and its functions lane, lane + LANES, ... */
    int cell;
    double values[SHARE], slopes[SHARE];

    /* A coordinate that has no place gives false, and stands for one of the first cell. */
    __forceinline__ bool place(const double *point)
    {
        own.cell = axis.locator.begin;
        return DIRECTION < 0 || sateen_find_place(&axis.locator, point[DIRECTION], &own);
    }

    __forceinline__ void take_turn(int turn, int lane)
    {
        if (DIRECTION < 0) {
            values[0] = 1;
            return;
        }
        cell = from_lane(own.cell, turn);
        double xi = from_lane(own.xi, turn);
        const double *piece = axis.locator.pieces + (int64_t)cell * (SIZE * TERMS);
        SATEEN_UNROLL
        for (int s = 0; s < SHARE; s++) {
            const double *powers = piece + min(s * LANES + lane, TERMS - 1);
            slopes[s] = 0;
            values[s] = __ldg(powers + (SIZE - 1) * TERMS);
            SATEEN_UNROLL
            for (int power = SIZE - 2; power >= 0; power--) {
                slopes[s] = fma(slopes[s], xi, values[s]);
                values[s] = fma(values[s], xi, __ldg(powers + power * TERMS));
            }
        }
    }

    __forceinline__ int64_t offset(int term) const
    {
        return sateen_coefficient_position(&axis.locator, cell, term) * axis.stride;
    }

    /* Of any term, from the lane that has it. */
    __forceinline__ double fetch(const double *shares, int term) const
    {
        return TERMS == 1 ? shares[0] : from_lane(shares[term / LANES], term % LANES);
    }

    __forceinline__ void write_slope(double *gradient, double slope) const
    {
        if (DIRECTION >= 0) gradient[DIRECTION] = slope * own.stretch;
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

SATEEN_KERNEL(scatter, sateen_scatter_job, SATEEN_SCATTER_THREADS, 4)
{
    int64_t number = (int64_t)blockIdx.x * SATEEN_SCATTER_THREADS + threadIdx.x;
    int lane = threadIdx.x % LANES;
    const double *point = args.points + min(number, args.count - 1) * NDIM;
    point_basis<OUTER> outer = {args.axes[OUTER]};
    point_basis<MIDDLE> middle = {args.axes[MIDDLE]};
    point_basis<INNER> inner = {args.axes[INNER]};
    bool is_inside = outer.place(point) & middle.place(point) & inner.place(point);
    jet total = {};
    SATEEN_ROLLED
    for (int turn = 0; turn < LANES; turn++) {
        outer.take_turn(turn, lane);
        middle.take_turn(turn, lane);
        inner.take_turn(turn, lane);
        jet sum = contract(args.coefficients, outer, middle, inner, lane);
        if (turn == lane) total = sum;
    }
    if (number >= args.count) return;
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
