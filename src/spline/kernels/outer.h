/* A sum of outer products: y[i][j][k] adds a[t][i] * b[t][j] * c[t][k] over the terms t. */
#ifndef SATEEN_SPLINE_KERNELS_OUTER_H
#define SATEEN_SPLINE_KERNELS_OUTER_H

#include "grid/kernels/view.h"

enum { SATEEN_OUTER_THREADS = 256 };

typedef struct {
    const double *factors[SATEEN_AXES]; /* [term][row] */
    int64_t rows[SATEEN_AXES], strides[SATEEN_AXES];
    double *y;
    int terms;
} sateen_outer_job;

/* The product of a term's first two factors. */
SATEEN_INLINE double sateen_outer_scale(const sateen_outer_job *job, int term, int64_t i, int64_t j)
{
    return job->factors[0][term * job->rows[0] + i] * job->factors[1][term * job->rows[1] + j];
}

#endif
