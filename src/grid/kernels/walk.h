/* Two views that are visited together, and the operations on them. */
#ifndef SATEEN_GRID_KERNELS_WALK_H
#define SATEEN_GRID_KERNELS_WALK_H

#include "grid/kernels/divisor.h"
#include "grid/kernels/entry.h"
#include "grid/kernels/view.h"

enum { SATEEN_WALK_THREADS = 256, SATEEN_WALK_BATCH = 4, SATEEN_MOST_PARTIALS = 1024 };

/* Axis 0 runs fastest. There is at least one axis, and at most one more than a view has. */
typedef struct {
    const double *x;
    double *y;
    int64_t entries;
    int axes;
    sateen_divisor extent[SATEEN_VIEW_AXES + 1];
    int64_t x_stride[SATEEN_VIEW_AXES + 1], y_stride[SATEEN_VIEW_AXES + 1];
} sateen_walk;

typedef struct {
    const double *x;
    double *y;
} sateen_place;

SATEEN_INLINE sateen_place sateen_walk_place(const sateen_walk *walk, int64_t entry)
{
    sateen_place place = {walk->x, walk->y};
    for (int axis = 0; axis < walk->axes; axis++) {
        int64_t index = axis + 1 < walk->axes ? sateen_divide(&entry, walk->extent[axis]) : entry;
        place.x += index * walk->x_stride[axis];
        place.y += index * walk->y_stride[axis];
    }
    return place;
}

/* y = alpha x + beta z, where z has the strides of y. If alpha is zero, so is beta. */
typedef struct {
    sateen_walk walk;
    sateen_entry alpha, beta;
    bool conjugate;
    int64_t z_bytes; /* From y to z. */
} sateen_combine_args;

SATEEN_INLINE const double *sateen_combine_z(const sateen_combine_args *args, const double *y)
{
    return (const double *)((uint64_t)y + args->z_bytes);
}

typedef struct {
    sateen_walk walk; /* Of three axes. */
    bool squares;     /* y is x. */
    double scale;
    sateen_entry *partials; /* SATEEN_MOST_PARTIALS of them. */
    unsigned *finished;     /* Counts a GPU's blocks, and is zero between launches. */
    sateen_entry *result;
} sateen_inner_args;

#endif
