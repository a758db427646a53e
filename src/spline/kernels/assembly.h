/* Assembling a mass matrix one axis at a time. Each step turns the points of an axis into its rows
 * and slots. Cells and rows count from the first owned one. */
#ifndef SATEEN_SPLINE_KERNELS_ASSEMBLY_H
#define SATEEN_SPLINE_KERNELS_ASSEMBLY_H

#include "grid/kernels/view.h"

typedef struct {
    /* A row sums over a window of `terms` points, from cell starts[row] on. */
    const int *starts;
    /* On the CPU, [row][term][pitch]: the test function times each slot's trial function. */
    const double *products;
    int terms, slots, pitch;
    const double *test, *trial; /* [cell - first_cell][point][function of the cell] */
    int test_size, trial_size;
    int first_cell, end_cell; /* Below 0 lie the periodic images of the last cells. */
    int points, rows;
    int begin, end;             /* The rows of this slab, */
    int slab_cell, slab_points; /* and the first cell and the extent of its weights. */
    int64_t weight_stride, row_stride, slot_stride;
} sateen_assembly_axis;

typedef struct {
    sateen_assembly_axis axes[SATEEN_AXES];
    const double *weights; /* Row-major over the slab's points. */
    double *matrix;        /* The first owned row. */
    int march_rows;        /* The rows of axis 0 that one GPU block takes. */
    bool streams;          /* The matrix is too large for the caches. */
} sateen_assembly_job;

/* The first of the slab's points in a row's window. */
SATEEN_INLINE int64_t sateen_window_point(const sateen_assembly_axis *axis, int row)
{
    return (int64_t)(axis->starts[row] - axis->slab_cell) * axis->points;
}

/* Of one of the slab's points. Those below 0 are periodic images. */
SATEEN_INLINE int64_t sateen_weight_offset(const sateen_assembly_axis *axis, int64_t point)
{
    while (point < 0) point += axis->slab_points;
    return point * axis->weight_stride;
}

#endif
