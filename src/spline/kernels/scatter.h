/* A spline's values and gradients at scattered points. */
#ifndef SATEEN_SPLINE_KERNELS_SCATTER_H
#define SATEEN_SPLINE_KERNELS_SCATTER_H

#include "grid/kernels/view.h"
#include "spline/kernels/locate.h"

enum { SATEEN_SCATTER_THREADS = 128 };

/* The locator's pieces are [cell][power][term], with `size` powers. */
typedef struct {
    sateen_locator locator;
    int size, terms;
    int64_t stride;
} sateen_scatter_axis;

typedef struct {
    sateen_scatter_axis axes[SATEEN_AXES];
    const double *coefficients; /* The first owned one. */
    int64_t count;
    const double *points;
    double *values, *gradients;
    int *outside; /* Set if a point has no place. */
} sateen_scatter_job;

#endif
