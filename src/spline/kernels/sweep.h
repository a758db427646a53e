/* One step of evaluating on a tensor grid: along one axis, each output is a short sum. */
#ifndef SATEEN_SPLINE_KERNELS_SWEEP_H
#define SATEEN_SPLINE_KERNELS_SWEEP_H

#include "grid/kernels/view.h"

enum { SATEEN_SWEEP_THREADS = 256 };

typedef struct {
    const double *in;
    double *out; /* Row-major, but for the stride of axis 0. */
    int64_t out_stride;
    int64_t counts[SATEEN_AXES];
    /* Into `in`. The sum's axis has `terms` of them for each output, as it has factors. */
    const int64_t *offsets[SATEEN_AXES];
    const double *factors;
    int axis, terms;
    bool is_dense; /* The offsets of axis 2 are 0, 1, 2, ... */
} sateen_sweep;

#endif
