/* A run works through its range in slabs, each small enough for its tables to fit the workspace. */
#ifndef SATEEN_PROJECT_SLAB_H
#define SATEEN_PROJECT_SLAB_H

#include "project/schedule.h"

/* Doubles past the last table that a vector load may touch. */
enum { SATEEN_WORKSPACE_MARGIN = SATEEN_MOST_LANES };

/* Where a table is in the workspace, in doubles. */
typedef struct {
    int64_t offset;
    int64_t stride; /* From one row to the next. */
    int64_t cells;
} sateen_table_view;

typedef struct {
    sateen_box box;
    sateen_directions moved; /* In which the box differs from the run's previous one. */
    bool is_first;
    sateen_table_view *tables; /* By pass. */
    const double *uniforms;    /* By node. */
    /* The caller's arrays, at the box's first cell, and their doubles from cell to cell. */
    double *out;
    const double *values;
    int64_t out_strides[SATEEN_MAX_DIM], value_strides[SATEEN_MAX_DIM];
    double run_bytes; /* What the whole run writes. */
} sateen_slab;

typedef struct {
    const sateen_schedule *schedule;
    sateen_box range;
    int64_t shape[SATEEN_MAX_DIM];
    sateen_directions outermost;
} sateen_slabs;

/* The doubles that a plan's workspace should have: `budget`, unless one cell needs more or the
 * whole grid less. */
int64_t sateen_workspace_size(const sateen_problem *problem, const sateen_schedule *schedule,
                              int64_t budget);

/* Cuts a range that is not empty, and sets the slab's box and tables to the first piece. */
void sateen_slabs_begin(sateen_slabs *slabs, const sateen_schedule *schedule, int64_t workspace,
                        const sateen_box *range, sateen_slab *slab);
/* Moves the box and the tables on, or gives false at the end. */
bool sateen_slabs_next(const sateen_slabs *slabs, sateen_slab *slab);

/* The distance between neighbouring cells in a row of a table, or 0 where there are none. */
void sateen_table_strides(const sateen_slab *slab, const sateen_pass *table, int64_t *strides);

/* Whether the table still holds what this slab needs. */
static inline bool sateen_slab_keeps(const sateen_slab *slab, const sateen_pass *table)
{
    return !slab->is_first && !(slab->moved & table->cells);
}

#endif
