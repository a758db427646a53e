#ifndef SATEEN_SPLINE_KERNELS_SWEEP_H
#define SATEEN_SPLINE_KERNELS_SWEEP_H

#include "grid/kernels/view.h"

enum { SATEEN_SWEEP_THREADS = 256 };

/* One step of evaluating on a tensor grid: along one axis, each output is a short sum. */
typedef struct {
    const double *in;
    double *out; /* Row-major. */
    int64_t counts[SATEEN_AXES];
    /* Into `in`. The sum's axis has `terms` of them for each output, as it has factors. */
    const int64_t *offsets[SATEEN_AXES];
    const double *factors;
    int axis, terms;
} sateen_sweep;

SATEEN_INLINE double sateen_sweep_entry(const sateen_sweep *sweep, int64_t i, int64_t j, int64_t k)
{
    const double *in = sweep->in;
    if (sweep->axis != 0) in += sweep->offsets[0][i];
    if (sweep->axis != 1) in += sweep->offsets[1][j];
    if (sweep->axis != 2) in += sweep->offsets[2][k];
    int64_t first = (sweep->axis == 0 ? i : sweep->axis == 1 ? j : k) * sweep->terms;
    const int64_t *offsets = sweep->offsets[sweep->axis] + first;
    double sum = 0;
    for (int t = 0; t < sweep->terms; t++) sum += sweep->factors[first + t] * in[offsets[t]];
    return sum;
}

#endif
