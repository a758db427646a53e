/* Taking x into tiles, and y out of them. */
#include "grid/share.h"
#include "linalg/tiling.h"
#include "runtime/simd.h"

typedef struct {
    const sateen_tiling *tiling;
    sateen_product product; /* With its axes in the tiling's order. */
    sateen_tile_work *work;
    const void *matrix;
    double *workspaces;
    int first_cell[SATEEN_AXES], cells[SATEEN_AXES], tiles[SATEEN_AXES];
} tiled_product;

static void mark_absent(double *to, int64_t count, int64_t plane, int parts)
{
    for (int part = 0; part < parts; part++)
        for (int64_t i = 0; i < count; i++) to[part * plane + i] = -0.0;
}

/* Adding zero turns -0 into +0. */
SATEEN_ALWAYS_INLINE void take_entries(double *restrict to, int64_t plane,
                                       const double *restrict from, int64_t stride, int64_t count,
                                       double sign, int parts)
{
    for (int64_t i = 0; i < count; i++) {
        to[i] = from[i * stride] + 0.0;
        if (parts == 2) to[plane + i] = sign * from[i * stride + 1];
    }
}

/* Copies the columns of one phase of `count` cells along a line. Says whether any is absent. */
SATEEN_ALWAYS_INLINE bool take_line(const tiled_product *task, double *to, const double *line,
                                    int column, int count, int parts)
{
    const sateen_band *band = &task->tiling->bands[SATEEN_LANE_AXIS];
    const int64_t plane = task->tiling->x_plane, stride = task->product.x_stride[SATEEN_LANE_AXIS];
    const int shift = band->column_shift;
    const double sign = task->product.conjugate ? -1 : 1;
    bool gaps = false;
    for (int done = 0, run; done < count; done += run, column += run * shift) {
        if (!sateen_band_has_column(band, column)) {
            run = column < band->first_column ? 1 : count - done;
            mark_absent(to + done, run, plane, parts);
            gaps = true;
            continue;
        }
        int wrapped = sateen_band_wrap(band, column);
        int left = (band->period ? band->period : band->end_column) - wrapped;
        run = (int)sateen_min(count - done, sateen_floor_div(left + shift - 1, shift));
        if (stride * shift == parts)
            take_entries(to + done, plane, line + wrapped * stride, parts, run, sign, parts);
        else
            take_entries(to + done, plane, line + wrapped * stride, stride * shift, run, sign,
                         parts);
    }
    return gaps;
}

SATEEN_ALWAYS_INLINE bool take_phase(const tiled_product *task, const sateen_tile *tile,
                                     const int *phase, double *planes, int parts)
{
    const sateen_tiling *tiling = task->tiling;
    const sateen_band *bands = tiling->bands;
    int first[SATEEN_AXES], count[SATEEN_AXES];
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        first[axis] =
            (tile->begin[axis] + tiling->low[axis]) * bands[axis].column_shift + phase[axis];
        count[axis] = tile->extent[axis] + tiling->high[axis] - tiling->low[axis];
    }
    int idle_lanes = -tile->extent[2] & (SATEEN_LANES - 1);
    bool gaps = false;
    for (int i0 = 0; i0 < count[0]; i0++) {
        for (int i1 = 0; i1 < count[1]; i1++) {
            int j0 = first[0] + i0 * bands[0].column_shift;
            int j1 = first[1] + i1 * bands[1].column_shift;
            double *to = planes + i0 * tiling->x_pitch[0] + i1 * tiling->x_pitch[1];
            if (sateen_band_has_column(&bands[0], j0) && sateen_band_has_column(&bands[1], j1)) {
                const double *line = task->product.x +
                                     sateen_band_wrap(&bands[0], j0) * task->product.x_stride[0] +
                                     sateen_band_wrap(&bands[1], j1) * task->product.x_stride[1];
                gaps |= take_line(task, to, line, first[2], count[2], parts);
            } else {
                mark_absent(to, count[2], tiling->x_plane, parts);
                gaps = true;
            }
            if (idle_lanes) mark_absent(to + count[2], idle_lanes, tiling->x_plane, parts);
        }
    }
    return gaps;
}

SATEEN_ALWAYS_INLINE void give_entries(double *restrict to, int64_t stride,
                                       const double *restrict sums, int64_t plane, int64_t count,
                                       const sateen_product *product, int parts)
{
    const sateen_entry alpha = product->alpha, beta = product->beta;
    const double sign = product->conjugate ? -1 : 1;
    for (int64_t i = 0; i < count; i++) {
        sateen_entry sum = {sums[i], parts == 2 ? sign * sums[plane + i] : 0};
        sateen_entry_update(to + i * stride, alpha, sum, beta, parts);
    }
}

SATEEN_ALWAYS_INLINE void give_phase(const tiled_product *task, const sateen_tile *tile,
                                     const int *phase, const double *planes, int parts)
{
    const sateen_tiling *tiling = task->tiling;
    const sateen_product *product = &task->product;
    int64_t count[SATEEN_AXES], step[SATEEN_AXES], start = 0;
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        int shift = tiling->bands[axis].row_shift, row = tile->begin[axis] * shift + phase[axis];
        count[axis] = sateen_min(tile->extent[axis],
                                 sateen_floor_div(product->end[axis] - row + shift - 1, shift));
        step[axis] = shift * product->y_stride[axis];
        start += row * product->y_stride[axis];
    }
    for (int64_t i0 = 0; i0 < count[0]; i0++) {
        for (int64_t i1 = 0; i1 < count[1]; i1++) {
            double *to = product->y + start + i0 * step[0] + i1 * step[1];
            const double *sums = planes + i0 * tiling->sum_pitch[0] + i1 * tiling->sum_pitch[1];
            if (step[2] == parts)
                give_entries(to, parts, sums, tiling->sum_plane, count[2], product, parts);
            else
                give_entries(to, step[2], sums, tiling->sum_plane, count[2], product, parts);
        }
    }
}

/* conj(A) x is found as conj(A conj(x)). */
SATEEN_ALWAYS_INLINE void run_tile(const tiled_product *task, sateen_tile *tile, double *x_planes,
                                   int parts)
{
    const sateen_tiling *tiling = task->tiling;
    const sateen_band *bands = tiling->bands;
    const int column_shifts[] = {bands[0].column_shift, bands[1].column_shift,
                                 bands[2].column_shift};
    const int row_shifts[] = {bands[0].row_shift, bands[1].row_shift, bands[2].row_shift};
    int phase[SATEEN_AXES];
    tile->has_gaps = tiling->dead_plane;
    for (int k = 0; k < tiling->column_phases; k++) {
        sateen_unravel(k, column_shifts, phase);
        tile->has_gaps |=
            take_phase(task, tile, phase, x_planes + k * parts * tiling->x_plane, parts);
    }
    task->work(task->matrix, tile);
    for (int k = 0; k < tiling->row_phases; k++) {
        sateen_unravel(k, row_shifts, phase);
        give_phase(task, tile, phase, tile->sums + k * parts * tiling->sum_plane, parts);
    }
}

static void run_tiles(const void *shared, int thread, int64_t first, int64_t last)
{
    const tiled_product *task = shared;
    const sateen_tiling *tiling = task->tiling;
    const int *low = tiling->low;
    double *workspace = task->workspaces + thread * tiling->workspace;
    sateen_tile tile = {.tiling = tiling,
                        .x = workspace - low[0] * tiling->x_pitch[0] - low[1] * tiling->x_pitch[1] -
                             low[2],
                        .sums = workspace + tiling->sums_at,
                        .extra = workspace + tiling->extra_at};
    if (tiling->dead_plane)
        mark_absent(workspace + tiling->column_phases * tiling->parts * tiling->x_plane,
                    tiling->x_plane, tiling->x_plane, tiling->parts);

    for (int64_t number = first; number < last; number++) {
        int index[SATEEN_AXES];
        sateen_unravel(number, task->tiles, index);
        for (int axis = 0; axis < SATEEN_AXES; axis++) {
            /* Tiles are as equal as whole vectors allow. */
            int64_t unit = axis == SATEEN_LANE_AXIS ? SATEEN_MOST_LANES : 1;
            int64_t units = sateen_ceil_div(task->cells[axis], unit);
            int64_t begin = units * index[axis] / task->tiles[axis] * unit;
            int64_t end = units * (index[axis] + 1) / task->tiles[axis] * unit;
            tile.begin[axis] = task->first_cell[axis] + (int)begin;
            tile.extent[axis] = (int)(sateen_min(end, task->cells[axis]) - begin);
        }
        if (tiling->parts == 1)
            run_tile(task, &tile, workspace, 1);
        else
            run_tile(task, &tile, workspace, 2);
    }
}

/* The same rows of a thin box would leave most threads idle, so it gets more, smaller tiles. */
static int64_t count_tiles(tiled_product *task, int threads)
{
    int *tiles = task->tiles;
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        tiles[axis] = (int)sateen_ceil_div(task->cells[axis], task->tiling->tile[axis]);
    int longer = task->cells[0] / tiles[0] >= task->cells[1] / tiles[1] ? 0 : 1;
    int64_t others = (int64_t)tiles[1 - longer] * tiles[SATEEN_LANE_AXIS];
    tiles[longer] =
        (int)sateen_max(tiles[longer], sateen_min(task->cells[longer], threads / others));
    return others * tiles[longer];
}

sateen_status SATEEN_ISA_NAME(sateen_tiling_run)(const sateen_tiling *tiling,
                                                 const sateen_product *product,
                                                 sateen_tile_work *work, const void *matrix)
{
    tiled_product task = {.tiling = tiling, .product = *product, .work = work, .matrix = matrix};
    int64_t doubles = (tiling->term_count + 2) * tiling->parts;
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        int given = tiling->order[axis], shift = tiling->bands[axis].row_shift;
        task.product.x_stride[axis] = product->x_stride[given];
        task.product.y_stride[axis] = product->y_stride[given];
        task.product.end[axis] = product->end[given];
        task.first_cell[axis] = product->begin[given] / shift;
        task.cells[axis] = (int)sateen_ceil_div(product->end[given], shift) - task.first_cell[axis];
        doubles *= task.cells[axis];
    }
    int threads = sateen_threads_for(tiling->threads, doubles);
    SATEEN_TRY(sateen_scratch(tiling->ctx, tiling->workspace * threads * sizeof(double),
                              (void **)&task.workspaces));
    sateen_share(threads, count_tiles(&task, threads), run_tiles, &task);
    return SATEEN_OK;
}
