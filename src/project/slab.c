#include "project/slab.h"

#include "grid/box.h"
#include "runtime/integer.h"

/* GPU kernels count a slab's cells in 32 bits. */
#define MOST_SLAB_CELLS 0x1p30

static double cells_of(const sateen_pass *pass, const int64_t *shape)
{
    double cells = 1;
    for (int j = 0; j < SATEEN_MAX_DIM; j++)
        if (sateen_has(pass->cells, j)) cells *= (double)shape[j];
    return cells;
}

/* An odd number of cache lines keeps rows out of each other's cache sets. A batch of calls needs
 * its rows end to end instead. */
static int64_t row_stride(const sateen_pass *table, int64_t cells)
{
    if (cells < SATEEN_LINE_DOUBLES || (table->call && (table->call->batch || !table->on_host)))
        return cells;
    return (sateen_ceil_div(cells, SATEEN_LINE_DOUBLES) | 1) * SATEEN_LINE_DOUBLES;
}

static int64_t table_size(const sateen_pass *table, const int64_t *shape)
{
    int64_t cells = (int64_t)fmin(cells_of(table, shape), MOST_SLAB_CELLS);
    return sateen_round_up(table->rows * row_stride(table, cells), SATEEN_LINE_DOUBLES);
}

/* The doubles in the tables that have all of `directions`. */
static double tables_size(const sateen_schedule *schedule, const int64_t *shape,
                          sateen_directions directions)
{
    double size = 0;
    for (int i = 0; i < schedule->table_count; i++)
        if (sateen_is_subset(directions, schedule->passes[i]->cells))
            size += (double)table_size(schedule->passes[i], shape);
    return size;
}

int64_t sateen_workspace_size(const sateen_problem *problem, const sateen_schedule *schedule,
                              int64_t budget)
{
    int64_t one_cell[SATEEN_MAX_DIM], with_ghosts[SATEEN_MAX_DIM];
    for (int j = 0; j < SATEEN_MAX_DIM; j++) {
        one_cell[j] = 1;
        with_ghosts[j] = problem->grid.cells[j] + 2;
    }
    return (int64_t)fmax(tables_size(schedule, one_cell, 0),
                         fmin(tables_size(schedule, with_ghosts, 0), (double)budget));
}

/* Cutting an early direction keeps the output contiguous, so it wins unless it frees much less. */
static int direction_to_cut(const sateen_slabs *slabs, bool frees_tables)
{
    double sizes[SATEEN_MAX_DIM] = {0}, largest = 0;
    for (int j = 0; j < slabs->range.ndim && frees_tables; j++) {
        if (slabs->shape[j] > 1) sizes[j] = tables_size(slabs->schedule, slabs->shape, 1U << j);
        largest = fmax(largest, sizes[j]);
    }
    int j = 0;
    while (slabs->shape[j] == 1 || sizes[j] < 0.8 * largest) j++;
    return j;
}

static void fit_box(const sateen_slabs *slabs, sateen_slab *slab)
{
    int64_t extents[SATEEN_MAX_DIM] = {0};
    for (int j = 0; j < slabs->range.ndim; j++) {
        slab->box.end[j] = sateen_min(slab->box.begin[j] + slabs->shape[j], slabs->range.end[j]);
        extents[j] = sateen_box_extent(&slab->box, j);
    }
    for (int i = 0; i <= slabs->schedule->table_count; i++) {
        const sateen_pass *pass = slabs->schedule->passes[i];
        slab->tables[i].cells = (int64_t)cells_of(pass, extents);
        slab->tables[i].stride = row_stride(pass, slab->tables[i].cells);
    }
}

void sateen_slabs_begin(sateen_slabs *slabs, const sateen_schedule *schedule, int64_t workspace,
                        const sateen_box *range, sateen_slab *slab)
{
    *slabs = (sateen_slabs){.schedule = schedule, .range = *range};
    for (int j = 0; j < range->ndim; j++) slabs->shape[j] = sateen_box_extent(range, j);
    for (;;) {
        bool overflows = tables_size(schedule, slabs->shape, 0) > (double)workspace;
        if (!overflows && cells_of(schedule->result, slabs->shape) <= MOST_SLAB_CELLS) break;
        int j = direction_to_cut(slabs, overflows);
        slabs->shape[j] = sateen_ceil_div(slabs->shape[j], 2);
    }
    int64_t offset = 0;
    for (int i = 0; i < schedule->table_count; i++) {
        const sateen_pass *table = schedule->passes[i];
        slab->tables[i].offset = offset;
        offset += table_size(table, slabs->shape);
        /* Moving along these last repeats as few of the user's calls as can be. */
        if (table->call && table->cells != schedule->result->cells)
            slabs->outermost |= table->cells;
    }
    slab->box = *range;
    slab->is_first = true;
    fit_box(slabs, slab);
}

bool sateen_slabs_next(const sateen_slabs *slabs, sateen_slab *slab)
{
    const sateen_box *range = &slabs->range;
    slab->is_first = false;
    slab->moved = 0;
    for (int outer = 0; outer < 2; outer++) {
        for (int j = range->ndim - 1; j >= 0; j--) {
            if (sateen_has(slabs->outermost, j) != outer) continue;
            if (slabs->shape[j] < sateen_box_extent(range, j)) slab->moved |= 1U << j;
            bool wraps = slab->box.end[j] == range->end[j];
            slab->box.begin[j] = wraps ? range->begin[j] : slab->box.end[j];
            if (wraps) continue;
            fit_box(slabs, slab);
            return true;
        }
    }
    return false;
}

void sateen_table_strides(const sateen_slab *slab, const sateen_pass *table, int64_t *strides)
{
    int64_t size = 1;
    for (int j = slab->box.ndim - 1; j >= 0; j--) {
        int64_t extent = sateen_has(table->cells, j) ? sateen_box_extent(&slab->box, j) : 1;
        strides[j] = extent > 1 ? size : 0;
        size *= extent;
    }
}
