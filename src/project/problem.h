/* What the stages of planning share: the grid, the transform and the graph. */
#ifndef SATEEN_PROJECT_PROBLEM_H
#define SATEEN_PROJECT_PROBLEM_H

#include "project/transform.h"
#include "runtime/arena.h"
#include "runtime/isa.h"

enum { SATEEN_DIRECTION_SETS = 1 << SATEEN_MAX_DIM };

/* One of a cell's points or modes: byte j is the point or the degree in direction j. */
typedef uint64_t sateen_slot;

typedef struct {
    sateen_arena arena;
    bool on_gpu;
    sateen_grid grid;
    sateen_directions all;
    sateen_transform transform;
    /* For each set of directions, the modes of degree 0 in all others, in rising order. */
    struct {
        int count;
        sateen_slot *slots;
    } modes_in[SATEEN_DIRECTION_SETS];
    sateen_graph graph;
    sateen_directions modal; /* Where arithmetic on projected nodes holds modes. */
    /* Optional: see sateen_projection_name_faults(). */
    sateen_status (*name_fault)(void *owner, const int64_t *cell);
    void *owner;
} sateen_problem;

/* The grid's cells in these directions. Plans are shaped by this and never by a run's range, so
 * a cell's bits do not depend on the range. */
static inline double sateen_cells_in(const sateen_problem *problem, sateen_directions directions)
{
    double cells = 1;
    for (int j = 0; j < problem->grid.ndim; j++)
        if (sateen_has(directions, j)) cells *= (double)problem->grid.cells[j];
    return cells;
}

/* Whether a table over `part` would save most of the work of evaluating over `whole`. */
static inline bool sateen_is_far_fewer(const sateen_problem *problem, sateen_directions part,
                                       sateen_directions whole)
{
    return 4 * sateen_cells_in(problem, part) <= sateen_cells_in(problem, whole);
}

/* Whether work, in multiplications, is more than the overhead of one more pass. */
static inline bool sateen_is_long(const sateen_problem *problem, double work)
{
    return work >= (problem->on_gpu ? 2e7 : 2e4);
}

#endif
