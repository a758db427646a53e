/* Tensor grids of points, and the basis functions at quadrature points. */
#ifndef SATEEN_SPLINE_POINTS_H
#define SATEEN_SPLINE_POINTS_H

#include "function/expression.h"
#include "spline/space.h"

/* Along each axis the points come in equal groups: a cell's Gauss points, or one Greville point.
 * Boxes of points count groups, by their global numbers. */
typedef struct {
    sateen_spline_space *space; /* Borrowed. It gives the context and the ranks. */
    int64_t groups[SATEEN_AXES];
    int per_group[SATEEN_AXES];
    double *coordinates[SATEEN_AXES]; /* Of all ranks, on the host. */
    sateen_box owned;
    int order[SATEEN_AXES]; /* The axes of arrays of samples, from the slowest to the fastest. */
    sateen_gauss gauss[SATEEN_AXES]; /* If they are quadrature points. */
    sateen_directions averaged;      /* Axes whose one point stands for the mean over their cell. */
} sateen_points;

/* Checks that the spaces have the same cells. `counts` has an entry for each direction, where 0
 * means the highest degree plus 1. */
sateen_status sateen_points_quadrature(int space_count, sateen_spline_space *const *spaces,
                                       const int64_t *counts, sateen_arena *arena,
                                       sateen_points *points);
sateen_status sateen_points_greville(sateen_spline_space *space, sateen_arena *arena,
                                     sateen_points *points);

static inline int64_t sateen_points_along(const sateen_points *points, int axis)
{
    return points->groups[axis] * points->per_group[axis];
}

/* The shape of an array of samples over the points of a box. */
sateen_view sateen_points_view(const sateen_points *points, const sateen_box *box, double *data);

/* Text such as "x0 = 0.5, x1 = 0.25" for the points from `first` to `last` of each axis. */
typedef struct {
    char text[256];
} sateen_place_name;
sateen_place_name sateen_points_name(const sateen_points *points, const int64_t *first,
                                     const int64_t *last);

/* Test functions carry the quadrature weight, and trial functions do not. */
typedef enum { SATEEN_TRIAL, SATEEN_TEST } sateen_role;

/* Makes `table[cell - begin][point][function of the cell]` for one axis of a space, with zero for
 * functions on Dirichlet faces. Periodic cells may be negative. */
sateen_status sateen_points_tabulate(const sateen_points *points, const sateen_spline_space *space,
                                     int axis, sateen_role role, int64_t begin, int64_t end,
                                     sateen_arena *arena, double **table);

static inline int64_t sateen_modulo(int64_t a, int64_t period)
{
    return (a % period + period) % period;
}

#endif
