/* Finding the cell of a point, in the same way on the host and the GPU. */
#ifndef SATEEN_FIELD_KERNELS_LOCATE_H
#define SATEEN_FIELD_KERNELS_LOCATE_H

#include "runtime/cuda/kernels/prelude.h"

/* One direction of the cells that may be read. */
typedef struct {
    double lower; /* Of the whole grid. */
    double cells_per_length;
    double slack;   /* The rounding error of a coordinate, in cells. */
    double begin;   /* The first cell that may be read. */
    double end;     /* One past the last. */
    int64_t stride; /* In doubles. */
} sateen_axis;

/* Adds the cell's place in this direction to `*offset`, and gives the reference coordinate.
 * Returns false, and leaves `*offset` alone, for a point that is outside or NaN. */
SATEEN_INLINE bool sateen_locate(const sateen_axis *axis, double x, int64_t *offset, double *xi)
{
    double place = (x - axis->lower) * axis->cells_per_length, nudged = place + axis->slack;
    *xi = 0.0;
    if (!(nudged >= axis->begin && place <= axis->end + axis->slack)) return false;
    int64_t cell = (int64_t)(nudged < axis->end - 1.0 ? nudged : axis->end - 1.0);
    *offset += cell * axis->stride;
    *xi = 2.0 * (place - (double)cell) - 1.0;
    return true;
}

typedef struct {
    sateen_axis axes[6];
    const double *data;
    int64_t origin; /* Where global cell 0 would lie in `data`. */
    const double *points;
    double *values;
    int64_t count;
    int64_t components;
    int *outside; /* A kernel sets this if it meets a point outside. */
} sateen_evaluation;

enum { SATEEN_EVALUATION_THREADS = 64 };

#endif
