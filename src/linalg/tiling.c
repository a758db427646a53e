#include "linalg/tiling.h"

#include <stdlib.h>
#include <string.h>

#include "grid/share.h"

enum {
    MOST_LANE_CELLS = 4096,
    LEAST_LANE_CELLS = 32,
    MOST_GROUP_TERMS = 12,
    FEW_LINES = 16,
    CACHED_DOUBLES = 1 << 16,
    CELLS_FOR_A_TERM = 256,
    CELLS_FOR_A_MIRRORED_TERM = 768
};

void sateen_tiling_order(const sateen_space *codomain, const sateen_view *matrix,
                         int order[SATEEN_AXES])
{
    /* Memory runs along the last axis, or along a contiguous one, so another must fill the lanes
     * far better to be chosen. */
    int lane_axis = 0;
    double best = 0;
    for (int axis = SATEEN_AXES - 1; axis >= 0; axis--) {
        int64_t cells = sateen_ceil_div(codomain->axes[axis].points, codomain->shifts[axis]);
        double filled = (double)cells / (double)sateen_round_up(cells, SATEEN_MOST_LANES);
        if (matrix->stride[axis] == matrix->parts && cells >= SATEEN_MOST_LANES) filled = 2;
        if (filled <= 1.8 * best) continue;
        best = filled;
        lane_axis = axis;
    }
    order[0] = lane_axis == 0 ? 1 : 0;
    order[1] = lane_axis == 2 ? 1 : 2;
    if (lane_axis == 0 && matrix->stride[0] == matrix->parts) {
        order[0] = 2;
        order[1] = 1;
    }
    order[SATEEN_LANE_AXIS] = lane_axis;
}

/* Cuts the cells until tiles are small enough and the threads have equal shares. */
static void choose_tile(sateen_tiling *tiling, const int64_t *cells, int64_t most_cells,
                        int64_t most_lane_cells)
{
    int64_t cuts[SATEEN_AXES] = {1, 1, sateen_ceil_div(cells[2], most_lane_cells)};
    for (;;) {
        int *tile = tiling->tile;
        for (int axis = 0; axis < SATEEN_AXES; axis++)
            tile[axis] = (int)sateen_ceil_div(cells[axis], cuts[axis]);
        tile[2] = (int)sateen_round_up(tile[2], SATEEN_MOST_LANES);
        int64_t tiles = 1;
        for (int axis = 0; axis < SATEEN_AXES; axis++)
            tiles *= sateen_ceil_div(cells[axis], tile[axis]);
        bool even = sateen_round_up(tiles, tiling->threads) * 15 <= tiles * 16;
        if (even && (int64_t)tile[0] * tile[1] * tile[2] <= most_cells) return;

        int axis = tile[0] >= tile[1] ? 0 : 1;
        if (tile[axis] == 1) axis = SATEEN_LANE_AXIS;
        if (axis == SATEEN_LANE_AXIS && tile[axis] <= LEAST_LANE_CELLS) return;
        cuts[axis] += 1 + cuts[axis] / 16;
    }
}

/* An odd number of cache lines, which spreads lines of cells over all sets of a cache. */
static int64_t odd_pitch(int64_t doubles)
{
    return (sateen_ceil_div(doubles, SATEEN_MOST_LANES) | 1) * SATEEN_MOST_LANES;
}

static void lay_out_workspace(sateen_tiling *tiling, int64_t extra)
{
    const int *tile = tiling->tile, *low = tiling->low, *high = tiling->high;
    tiling->x_pitch[1] = odd_pitch(tile[2] + high[2] - low[2]);
    tiling->x_pitch[0] = odd_pitch(tiling->x_pitch[1] * (tile[1] + high[1] - low[1]));
    tiling->x_plane = tiling->x_pitch[0] * (tile[0] + high[0] - low[0]);
    tiling->sum_pitch[1] = odd_pitch(tile[2]);
    tiling->sum_pitch[0] = odd_pitch(tiling->sum_pitch[1] * tile[1]);
    tiling->sum_plane = tiling->sum_pitch[0] * tile[0];
    tiling->sums_at =
        tiling->x_plane * tiling->parts * (tiling->column_phases + tiling->dead_plane);
    tiling->extra_at = tiling->sums_at + tiling->sum_plane * tiling->parts * tiling->row_phases;
    tiling->workspace = sateen_round_up(tiling->extra_at + extra, SATEEN_MOST_LANES);
}

sateen_status sateen_tiling_open(const sateen_space *codomain, const sateen_tiling_request *request,
                                 sateen_tiling *tiling)
{
    *tiling = (sateen_tiling){.ctx = codomain->ctx,
                              .parts = codomain->shape.parts,
                              .row_phases = 1,
                              .column_phases = 1,
                              .dead_plane = request->dead_plane,
                              .term_count = request->terms};
    int64_t cells[SATEEN_AXES], all_cells = 1;
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        const sateen_band *band = &request->bands[request->order[axis]];
        tiling->order[axis] = request->order[axis];
        tiling->bands[axis] = *band;
        tiling->row_phases *= band->row_shift;
        tiling->column_phases *= band->column_shift;
        tiling->low[axis] = sateen_floor_div(-band->before, band->column_shift);
        tiling->high[axis] = sateen_floor_div(band->slots - 1 - band->before, band->column_shift);
        cells[axis] = sateen_ceil_div(band->rows, band->row_shift);
        all_cells *= cells[axis];
    }
    tiling->threads = sateen_threads_for(codomain->ctx->threads,
                                         all_cells * (request->terms + 2) * tiling->parts);

    /* The more terms, the less it matters whether x and the sums stay in a near cache. */
    int64_t planes = sateen_max(tiling->row_phases, tiling->column_phases) * tiling->parts;
    int64_t doubles = request->terms / tiling->row_phases *
                      (request->mirrored ? CELLS_FOR_A_MIRRORED_TERM : CELLS_FOR_A_TERM);
    doubles = sateen_max(2 * MOST_LANE_CELLS, sateen_min(doubles, 1 << 18));
    /* Mirrored terms come back to the lines of a short period, which should then be in a cache. */
    int64_t lines = cells[0] * cells[1], lane_cells = MOST_LANE_CELLS;
    if (request->mirrored && lines > 1 && lines <= FEW_LINES)
        lane_cells = sateen_min(
            lane_cells, sateen_max(4 * LEAST_LANE_CELLS,
                                   CACHED_DOUBLES / (lines * request->terms * tiling->parts)));
    choose_tile(tiling, cells, doubles / planes, lane_cells);
    lay_out_workspace(tiling, request->extra);

    tiling->terms = calloc(request->terms * tiling->parts + 1, sizeof *tiling->terms);
    tiling->groups = calloc(request->terms + 1, sizeof *tiling->groups);
    if (!tiling->terms || !tiling->groups)
        return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate the terms of a product");
    void *reserved;
    return sateen_scratch(codomain->ctx, tiling->workspace * tiling->threads * sizeof(double),
                          &reserved);
}

void sateen_tiling_close(sateen_tiling *tiling)
{
    free(tiling->terms);
    free(tiling->groups);
    *tiling = (sateen_tiling){0};
}

static int column_phase(const sateen_tiling *tiling, const sateen_term *term)
{
    int phase = 0;
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        phase = phase * tiling->bands[axis].column_shift + term->column_phase[tiling->order[axis]];
    return phase;
}

int64_t sateen_tiling_x_offset(const sateen_tiling *tiling, const sateen_term *term)
{
    const int *order = tiling->order;
    int64_t phase = column_phase(tiling, term);
    return phase * tiling->parts * tiling->x_plane + term->offset[order[0]] * tiling->x_pitch[0] +
           term->offset[order[1]] * tiling->x_pitch[1] + term->offset[order[2]];
}

/* A group that the term could begin. */
static sateen_term_group empty_group(const sateen_tiling *tiling, const sateen_term *term)
{
    sateen_term_group group = {
        .conjugate = term->conjugate, .first_entry = term->entries, .last_entry = term->entries};
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        group.sums =
            group.sums * tiling->bands[axis].row_shift + term->row_phase[tiling->order[axis]];
    group.sums *= tiling->parts * tiling->sum_plane;
    for (int axis = 0; axis < 2 && term->mirrored; axis++)
        group.line[axis] = term->offset[tiling->order[axis]];
    if (term->mirrored) group.stored_phase = column_phase(tiling, term);
    return group;
}

static bool can_join(const sateen_term_group *group, const sateen_term_group *next)
{
    return group->count < MOST_GROUP_TERMS && group->sums == next->sums &&
           group->stored_phase == next->stored_phase && group->conjugate == next->conjugate &&
           group->line[0] == next->line[0] && group->line[1] == next->line[1];
}

void sateen_tiling_group(sateen_tiling *tiling, const sateen_term *terms, int64_t count)
{
    sateen_term_group *group = NULL;
    tiling->term_count = count;
    for (int64_t t = 0; t < count; t++) {
        const sateen_term *term = &terms[t];
        sateen_term_group next = empty_group(tiling, term);
        if (!group || !can_join(group, &next)) {
            group = &tiling->groups[tiling->group_count++];
            *group = next;
            group->terms = &tiling->terms[t];
            group->done = t;
        }
        int along = term->mirrored ? term->offset[tiling->order[SATEEN_LANE_AXIS]] : 0;
        tiling->terms[t] =
            (sateen_tile_term){term->entries + along, sateen_tiling_x_offset(tiling, term)};
        group->count++;
        group->first_entry = sateen_min(group->first_entry, term->entries);
        group->last_entry = sateen_max(group->last_entry, term->entries);
        for (int axis = 0; axis < 2; axis++) {
            tiling->line_low[axis] = (int)sateen_min(tiling->line_low[axis], group->line[axis]);
            tiling->line_high[axis] = (int)sateen_max(tiling->line_high[axis], group->line[axis]);
        }
    }
}

void sateen_tile_clear(const sateen_tile *tile)
{
    const sateen_tiling *tiling = tile->tiling;
    for (int plane = 0; plane < tiling->row_phases * tiling->parts; plane++)
        for (int i0 = 0; i0 < tile->extent[0]; i0++)
            memset(tile->sums + plane * tiling->sum_plane + i0 * tiling->sum_pitch[0], 0,
                   tile->extent[1] * tiling->sum_pitch[1] * sizeof(double));
}
