/* Scattered points in batches: first each axis's places and functions, and then the sums. Lanes run
 * along the functions of a cell, and so along a row of coefficients. */
#include "spline/scatter.h"

#include "runtime/integer.h"
#include "runtime/simd.h"
#include "spline/space.h"

enum { BATCH = 64, MOST_TERMS = SATEEN_MOST_CELL_FUNCTIONS };

/* One axis at the points of a batch. */
typedef struct {
    int cells[BATCH];
    double xi[BATCH], stretch[BATCH];
    /* [point][term], with room for a vector's overrun. */
    double values[BATCH * MOST_TERMS + SATEEN_LANES], slopes[BATCH * MOST_TERMS + SATEEN_LANES];
} axis_batch;

typedef struct {
    const sateen_scatter_job *job;
    int ndim, count;
    int64_t first;
    bool prefetches;
    axis_batch axes[SATEEN_AXES];
} batch;

static bool place_points(batch *points, int a)
{
    const sateen_scatter_axis axis = points->job->axes[a];
    axis_batch *out = &points->axes[a];
    const double *x = points->job->points + (points->first + 1) * points->ndim - SATEEN_AXES + a;
    for (int i = 0; i < points->count; i++, x += points->ndim) {
        sateen_place place;
        if (!sateen_find_place(&axis.locator, *x, &place)) return false;
        out->cells[i] = place.cell;
        out->xi[i] = place.xi;
        out->stretch[i] = place.stretch;
    }
    return true;
}

SATEEN_ALWAYS_INLINE void tabulate_sized(const double *pieces, int count, int64_t size, int terms,
                                         bool wants_slopes, axis_batch *out)
{
    for (int64_t i = 0; i < count; i++) {
        sateen_vec xi = sateen_vec_splat(out->xi[i]);
        for (int a = 0; a < terms; a += SATEEN_LANES) {
            const double *powers = pieces + out->cells[i] * size * terms + a;
            int lanes = (int)sateen_min(terms - a, SATEEN_LANES);
            sateen_vec value = sateen_vec_load_first(powers + (size - 1) * terms, lanes);
            sateen_vec slope = {0};
            for (int64_t power = size - 2; power >= 0; power--) {
                slope = sateen_vec_fma(slope, xi, value);
                value =
                    sateen_vec_fma(value, xi, sateen_vec_load_first(powers + power * terms, lanes));
            }
            sateen_vec_store(out->values + i * terms + a, value);
            if (wants_slopes)
                sateen_vec_store(out->slopes + i * terms + a, slope * out->stretch[i]);
        }
    }
}

SATEEN_ALWAYS_INLINE void tabulate(const sateen_scatter_axis *axis, int count, bool wants_slopes,
                                   axis_batch *out)
{
    const double *pieces = axis->locator.pieces;
    switch (axis->terms == axis->size ? axis->size : 0) {
    case 2: tabulate_sized(pieces, count, 2, 2, wants_slopes, out); break;
    case 3: tabulate_sized(pieces, count, 3, 3, wants_slopes, out); break;
    case 4: tabulate_sized(pieces, count, 4, 4, wants_slopes, out); break;
    default: tabulate_sized(pieces, count, axis->size, axis->terms, wants_slopes, out);
    }
}

SATEEN_ALWAYS_INLINE int64_t offset(const sateen_scatter_axis *axis, int cell, int term)
{
    return sateen_coefficient_position(&axis->locator, cell, term) * axis->stride;
}

SATEEN_ALWAYS_INLINE void prefetch_point(const batch *points, int i, int rows)
{
    const sateen_scatter_axis *axes = points->job->axes;
    const double *corner = points->job->coefficients;
    for (int a = 0; a < SATEEN_AXES; a++) corner += offset(&axes[a], points->axes[a].cells[i], 0);
    int64_t last = (axes[2].terms - 1) * axes[2].stride;
    for (int a = 0; a < axes[0].terms; a++, corner += axes[0].stride) {
        for (int b = 0; b < rows; b++) {
            __builtin_prefetch(corner + b * axes[1].stride, 0, 2);
            __builtin_prefetch(corner + b * axes[1].stride + last, 0, 2);
        }
    }
}

/* A sum's value, and its slopes along the axes that it has taken in. */
typedef struct {
    sateen_vec value, slopes[SATEEN_AXES];
} jet;

/* Sums `lanes` adjacent coefficients of each of a point's rows over axes 0 and 1. */
SATEEN_ALWAYS_INLINE jet sum_rows(const batch *points, int64_t i, const double *run, int lanes,
                                  int rows)
{
    const sateen_scatter_axis *axes = points->job->axes;
    const axis_batch *outer = &points->axes[0], *middle = &points->axes[1];
    int64_t offsets[MOST_TERMS], planes = axes[0].terms;
    for (int b = 0; b < rows; b++) offsets[b] = offset(&axes[1], middle->cells[i], b);
    jet sum = {0};
    for (int a = 0; a < planes; a++) {
        const double *plane = run + offset(&axes[0], outer->cells[i], a);
        sateen_vec value = {0}, slope = {0};
        for (int b = 0; b < rows; b++) {
            sateen_vec row = sateen_vec_load_first(plane + offsets[b], lanes);
            value = sateen_vec_fma(sateen_vec_splat(middle->values[i * rows + b]), row, value);
            slope = sateen_vec_fma(sateen_vec_splat(middle->slopes[i * rows + b]), row, slope);
        }
        sateen_vec factor = sateen_vec_splat(outer->values[i * planes + a]);
        sum.value = sateen_vec_fma(factor, value, sum.value);
        sum.slopes[1] = sateen_vec_fma(factor, slope, sum.slopes[1]);
        sum.slopes[0] =
            sateen_vec_fma(sateen_vec_splat(outer->slopes[i * planes + a]), value, sum.slopes[0]);
    }
    return sum;
}

/* Takes the last axis in runs of adjacent coefficients. */
SATEEN_ALWAYS_INLINE jet sum_point(const batch *points, int64_t i, int rows)
{
    const sateen_scatter_axis *axis = &points->job->axes[2];
    const axis_batch *inner = &points->axes[2];
    int most = axis->stride == 1 ? SATEEN_LANES : 1, period = axis->locator.period;
    jet total = {0};
    for (int c = 0, lanes; c < axis->terms; c += lanes) {
        int64_t at = sateen_coefficient_position(&axis->locator, inner->cells[i], c);
        int64_t term = i * axis->terms + c;
        lanes = (int)sateen_min(sateen_min(axis->terms - c, most), period ? period - at : most);
        jet sum = sum_rows(points, i, points->job->coefficients + at * axis->stride, lanes, rows);
        sateen_vec factors = sateen_vec_load_first(inner->values + term, lanes);
        total.value = sateen_vec_fma(factors, sum.value, total.value);
        for (int a = 0; a < 2; a++)
            total.slopes[a] = sateen_vec_fma(factors, sum.slopes[a], total.slopes[a]);
        total.slopes[2] = sateen_vec_fma(sateen_vec_load_first(inner->slopes + term, lanes),
                                         sum.value, total.slopes[2]);
    }
    return total;
}

/* The compiler drops the slopes where they are not wanted. */
SATEEN_ALWAYS_INLINE void sum_points(const batch *points, int rows, bool wants_slopes)
{
    enum { POINTS_AHEAD = 4 };
    const sateen_scatter_job *job = points->job;
    for (int i = -POINTS_AHEAD; i < points->count; i++) {
        if (points->prefetches && i + POINTS_AHEAD < points->count)
            prefetch_point(points, i + POINTS_AHEAD, rows);
        if (i < 0) continue;
        jet total = sum_point(points, i, rows);
        if (job->values) job->values[points->first + i] = sateen_vec_sum(total.value);
        if (!wants_slopes) continue;
        double *end = job->gradients + (points->first + i + 1) * points->ndim;
        if (points->ndim > 2) end[-3] = sateen_vec_sum(total.slopes[0]);
        if (points->ndim > 1) end[-2] = sateen_vec_sum(total.slopes[1]);
        end[-1] = sateen_vec_sum(total.slopes[2]);
    }
}

SATEEN_ALWAYS_INLINE void evaluate_batch(batch *points, bool wants_slopes)
{
    const sateen_scatter_axis *axes = points->job->axes;
    for (int a = SATEEN_AXES - points->ndim; a < SATEEN_AXES; a++)
        tabulate(&axes[a], points->count, wants_slopes, &points->axes[a]);
    switch (axes[1].terms) {
    case 1: sum_points(points, 1, wants_slopes); break;
    case 2: sum_points(points, 2, wants_slopes); break;
    case 3: sum_points(points, 3, wants_slopes); break;
    case 4: sum_points(points, 4, wants_slopes); break;
    default: sum_points(points, axes[1].terms, wants_slopes);
    }
}

bool SATEEN_ISA_NAME(sateen_scatter_splines)(const sateen_scatter_job *job, int ndim, int64_t begin,
                                             int64_t end)
{
    enum { CACHED_CELLS = 1 << 17 };
    batch points;
    points.job = job;
    points.ndim = ndim;
    int64_t cells = 1;
    for (int a = 0; a < SATEEN_AXES; a++)
        cells *= job->axes[a].locator.end - job->axes[a].locator.begin;
    points.prefetches = cells > CACHED_CELLS;
    for (int a = 0; a < SATEEN_AXES - ndim; a++) {
        for (int i = 0; i < BATCH; i++) {
            points.axes[a].cells[i] = 0;
            points.axes[a].values[i] = 1;
            points.axes[a].slopes[i] = 0;
        }
    }
    for (points.first = begin; points.first < end; points.first += BATCH) {
        points.count = (int)sateen_min(BATCH, end - points.first);
        for (int a = SATEEN_AXES - ndim; a < SATEEN_AXES; a++)
            if (!place_points(&points, a)) return false;
        if (job->gradients)
            evaluate_batch(&points, true);
        else
            evaluate_batch(&points, false);
    }
    return true;
}
