/* The transposed product of the usual matrix: real, with shifts 1, dense rows, and the lanes along
 * the last axis. A row's slots along that axis are then one short vector that adds to neighbouring
 * sums as it is, so the matrix is read once, in its own order, with no shuffle. */
#include "linalg/fetch.h"
#include "linalg/tiling.h"
#include "runtime/integer.h"

#if SATEEN_LANES == 8
typedef __mmask8 lane_set;
#else
typedef sateen_vec_mask lane_set;
#endif

enum { MOST_ROWS = 4 };

/* The lanes begin <= k < end. Either may lie outside the vector. */
SATEEN_ALWAYS_INLINE lane_set lanes_between(int begin, int end)
{
    begin = (int)sateen_max(0, sateen_min(begin, SATEEN_LANES));
    end = (int)sateen_max(begin, sateen_min(end, SATEEN_LANES));
#if SATEEN_LANES == 8
    return (lane_set)((1u << end) - (1u << begin));
#else
    lane_set set;
    for (int lane = 0; lane < SATEEN_LANES; lane++) set[lane] = -(lane >= begin && lane < end);
    return set;
#endif
}

/* sum + entries * x in some lanes. The other entries are not read. */
SATEEN_ALWAYS_INLINE sateen_vec add_lanes(sateen_vec sum, const double *entries, sateen_vec x,
                                          lane_set lanes)
{
#if SATEEN_LANES == 8
    return _mm512_mask3_fmadd_pd(_mm512_maskz_loadu_pd(lanes, entries), x, sum, lanes);
#elif SATEEN_LANES == 4
    return sateen_vec_fma(_mm256_maskload_pd(entries, (__m256i)lanes),
                          (sateen_vec)((lane_set)x & lanes), sum);
#else
    for (int lane = 0; lane < SATEEN_LANES; lane++)
        if (lanes[lane]) sum[lane] += entries[lane] * x[lane];
    return sum;
#endif
}

/* A stored line, and the slots of the outer axes by which it reaches the tile. */
typedef struct {
    const double *rows;
    const double *x;
    double *sums; /* Of the line that slot 0 of both axes would reach. */
    int first[2], end[2];
    uintptr_t following; /* The first row of the next line. */
} stored_line;

/* Some rows that follow one another, as they add to one vector of sums. */
typedef struct {
    const double *entries[MOST_ROWS]; /* Moved so that each slot falls into its lane. */
    lane_set lanes[MOST_ROWS];
} row_batch;

/* The vector is `skip` lanes along from the first sum that the first row reaches. */
SATEEN_ALWAYS_INLINE row_batch find_batch(const sateen_tile_rows *a, const sateen_tile *tile,
                                          const double *rows, int first, int skip, int count)
{
    const sateen_band *band = &tile->tiling->bands[SATEEN_LANE_AXIS];
    const int start = first - band->pads + skip;
    row_batch batch;
#pragma GCC unroll 4
    for (int r = 0; r < count; r++) {
        int row = tile->begin[2] + first + r;
        bool exists = sateen_band_has_column(band, row) && first + r < tile->extent[2] + band->pads;
        batch.entries[r] =
            rows + (exists ? sateen_band_wrap(band, row) : 0) * a->stride[2] + skip - r;
        int begin = r - skip, end = exists ? begin + band->slots : 0;
        batch.lanes[r] = lanes_between((int)sateen_max(begin, -start),
                                       (int)sateen_min(end, tile->extent[2] - start));
    }
    return batch;
}

/* Steps in doubles, and counts, for the loops over the slots of the outer axes. */
typedef struct {
    int count0, count1;
    int64_t slot_step0, slot_step1, sum_step0, sum_step1;
} slot_loops;

SATEEN_ALWAYS_INLINE void add_batch(const slot_loops *loops, const row_batch *batch, int64_t slot0,
                                    const double *x_of_rows, double *sums0, uintptr_t fetch,
                                    int count)
{
    sateen_vec x[MOST_ROWS];
#pragma GCC unroll 4
    for (int r = 0; r < count; r++) x[r] = sateen_vec_splat(x_of_rows[r]);
    for (int d0 = 0; d0 < loops->count0;
         d0++, sums0 += loops->sum_step0, slot0 += loops->slot_step0) {
        double *sums = sums0;
        int64_t slot = slot0;
        for (int d1 = 0; d1 < loops->count1;
             d1++, sums += loops->sum_step1, slot += loops->slot_step1) {
            sateen_vec sum = sateen_vec_load(sums);
#pragma GCC unroll 4
            for (int r = 0; r < count; r++) {
                if (r < 3)
                    sateen_fetch(fetch + count * slot * sizeof(double) + r * SATEEN_LINE_BYTES);
                sum = add_lanes(sum, batch->entries[r] + slot, x[r], batch->lanes[r]);
            }
            sateen_vec_store(sums, sum);
        }
    }
}

SATEEN_ALWAYS_INLINE void add_line(const sateen_tile_rows *a, const sateen_tile *tile,
                                   const stored_line *line, int count)
{
    const sateen_tiling *tiling = tile->tiling;
    const sateen_band *band = &tiling->bands[SATEEN_LANE_AXIS];
    const int pads = band->pads, end = tile->extent[2] + pads, width = band->slots + count - 1;
    const slot_loops loops = {line->end[0] - line->first[0],
                              line->end[1] - line->first[1],
                              (int64_t)tiling->bands[1].slots * band->slots,
                              band->slots,
                              tiling->sum_pitch[0],
                              tiling->sum_pitch[1]};
    const int64_t slot = line->first[0] * loops.slot_step0 + line->first[1] * loops.slot_step1,
                  stride = a->stride[2];
    double *sums =
        line->sums + (line->first[0] * loops.sum_step0 + line->first[1] * loops.sum_step1 - pads);
    const int ahead = count + SATEEN_AHEAD_BYTES / (a->doubles * (int)sizeof(double));
    /* Batches between these rows differ only in their addresses. */
    const int plain_end =
        width > SATEEN_LANES
            ? 0
            : (int)sateen_min(tile->extent[2] - pads,
                              (band->period ? band->period : band->end_column) - tile->begin[2]) -
                  count;
    bool plain = false;
    row_batch batch = {0};
    for (int i = -pads; i < end; i += count) {
        int next = tile->begin[2] + i + ahead - (i + ahead < end ? 0 : end + pads);
        uintptr_t fetch = (i + ahead < end ? (uintptr_t)line->rows : line->following) +
                          sateen_band_wrap(band, next) * stride * sizeof(double);
        if (plain && i <= plain_end) {
#pragma GCC unroll 4
            for (int r = 0; r < count; r++) batch.entries[r] += count * stride;
            add_batch(&loops, &batch, slot, line->x + i, sums + i, fetch, count);
            continue;
        }
        for (int skip = 0; skip < width; skip += SATEEN_LANES) {
            batch = find_batch(a, tile, line->rows, i, skip, count);
            add_batch(&loops, &batch, slot, line->x + i, sums + i + skip, fetch, count);
        }
        plain = i >= pads;
    }
}

void SATEEN_ISA_NAME(sateen_scatter_rows)(const void *matrix, const sateen_tile *tile)
{
    const sateen_tile_rows *a = matrix;
    const sateen_tiling *tiling = tile->tiling;
    const sateen_band *bands = tiling->bands;
    const int spare_lanes = (int)sateen_round_up(bands[2].slots, SATEEN_LANES) - bands[2].slots;
    sateen_tile_clear(tile);
    for (int i0 = -bands[0].pads; i0 < tile->extent[0] + bands[0].pads; i0++) {
        for (int i1 = -bands[1].pads; i1 < tile->extent[1] + bands[1].pads; i1++) {
            const int index[] = {i0, i1};
            stored_line line = {.rows = a->data, .x = tile->x, .sums = tile->sums};
            bool exists = true;
            for (int axis = 0; axis < 2 && exists; axis++) {
                int row = tile->begin[axis] + index[axis], reached = index[axis] - bands[axis].pads;
                exists = sateen_band_has_column(&bands[axis], row);
                if (exists) line.rows += sateen_band_wrap(&bands[axis], row) * a->stride[axis];
                line.x += index[axis] * tiling->x_pitch[axis];
                line.sums += reached * tiling->sum_pitch[axis];
                line.first[axis] = (int)sateen_max(0, -reached);
                line.end[axis] = (int)sateen_min(bands[axis].slots, tile->extent[axis] - reached);
            }
            if (!exists) continue;
            line.following = (uintptr_t)line.rows + a->stride[1] * sizeof(double);
            if (spare_lanes >= MOST_ROWS - 1)
                add_line(a, tile, &line, MOST_ROWS);
            else
                add_line(a, tile, &line, 2);
        }
    }
}
