/* Integrating weight * spline against all basis functions, tile by tile.
 *
 * A tile is a box of cells. It marches along axis 0, and writes a partial sum for each function
 * that it touches. A second step adds those up in a fixed order. Cells, rows and columns count from
 * the first owned one. */
#ifndef SATEEN_SPLINE_KERNELS_TILES_H
#define SATEEN_SPLINE_KERNELS_TILES_H

#include "grid/kernels/view.h"

enum { SATEEN_GATHER_THREADS = 256 };

typedef struct {
    const double *trial, *test; /* [cell][point][function of the cell] */
    int cells, points;
    int trial_size, test_size, column_shift, row_shift;
    int period; /* Where columns wrap onto owned ones, and 0 if they run into the ghosts. */
    int tile_cells;
    int tile_rows;         /* The partial sums of a whole tile. */
    int first_tile, tiles; /* Of this run. */
    int64_t x_stride, weight_stride, partial_stride;
} sateen_tile_axis;

typedef struct {
    sateen_tile_axis axes[SATEEN_AXES];
    const double *x;       /* NULL stands for the constant 1. */
    const double *weights; /* From the run's first tile on. */
    double *partials;
    bool adds_weights; /* To the spline, instead of multiplying it. */
} sateen_tile_job;

/* One tile along one axis. */
typedef struct {
    int first_cell, cells;
    int64_t weight_offset, partial_offset;
} sateen_tile_span;

SATEEN_INLINE sateen_tile_span sateen_tile_find(const sateen_tile_axis *axis, int tile_of_run)
{
    sateen_tile_span span;
    int tile = axis->first_tile + tile_of_run;
    span.first_cell = tile * axis->tile_cells;
    span.cells = axis->cells - span.first_cell;
    if (span.cells > axis->tile_cells) span.cells = axis->tile_cells;
    span.weight_offset =
        (int64_t)tile_of_run * axis->tile_cells * axis->points * axis->weight_stride;
    span.partial_offset = (int64_t)tile * axis->tile_rows * axis->partial_stride;
    return span;
}

/* Where a tile finds its column number `column` in x. */
SATEEN_INLINE int64_t sateen_tile_column(const sateen_tile_axis *axis, const sateen_tile_span *span,
                                         int column)
{
    column += span->first_cell * axis->column_shift;
    while (axis->period && column >= axis->period) column -= axis->period;
    return column * axis->x_stride;
}

/* y = alpha * sums + beta * y. Along an axis, row i has the partial sums at the offsets from
 * starts[i] to starts[i + 1]. */
typedef struct {
    struct {
        const int *starts;
        const int64_t *offsets;
        int rows;
        int64_t y_stride;
    } axes[SATEEN_AXES];
    double *partials; /* The CPU overwrites them. */
    double *y;
    double alpha, beta;
} sateen_gather_job;

/* The share of row k of axis 2 in a line of partial sums. */
SATEEN_INLINE double sateen_gather_along(const sateen_gather_job *job, const double *line, int k)
{
    double sum = 0;
    for (int c = job->axes[2].starts[k]; c < job->axes[2].starts[k + 1]; c++)
        sum += line[job->axes[2].offsets[c]];
    return sum;
}

SATEEN_INLINE void sateen_gather_store(const sateen_gather_job *job, int i, int j, int k,
                                       double sum)
{
    double *y =
        job->y + i * job->axes[0].y_stride + j * job->axes[1].y_stride + k * job->axes[2].y_stride;
    *y = job->beta == 0 ? job->alpha * sum : job->alpha * sum + job->beta * *y;
}

#endif
