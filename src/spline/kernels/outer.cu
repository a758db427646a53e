/* One thread for each entry. */
#include "spline/kernels/outer.h"

SATEEN_KERNEL(outer, sateen_outer_job, SATEEN_OUTER_THREADS, 6)
{
    int64_t at = (int64_t)blockIdx.x * SATEEN_OUTER_THREADS + threadIdx.x;
    int64_t line = at / args.rows[2], i = line / args.rows[1];
    if (i >= args.rows[0]) return;
    int64_t j = line - i * args.rows[1], k = at - line * args.rows[2];
    double sum = 0;
    SATEEN_ROLLED
    for (int t = 0; t < args.terms; t++)
        sum = fma(sateen_outer_scale(&args, t, i, j), args.factors[2][t * args.rows[2] + k], sum);
    args.y[i * args.strides[0] + j * args.strides[1] + k * args.strides[2]] = sum;
}
