/* One thread for each output. */
#include "spline/kernels/sweep.h"

SATEEN_KERNEL(sweep, sateen_sweep, SATEEN_SWEEP_THREADS, 8)
{
    int64_t at = (int64_t)blockIdx.x * SATEEN_SWEEP_THREADS + threadIdx.x;
    int64_t line = at / args.counts[2], i = line / args.counts[1];
    if (i >= args.counts[0]) return;
    int64_t j = line - i * args.counts[1], k = at - line * args.counts[2];
    const double *in = args.in;
    if (args.axis != 0) in += args.offsets[0][i];
    if (args.axis != 1) in += args.offsets[1][j];
    if (args.axis != 2) in += args.is_dense ? k : args.offsets[2][k];
    int64_t first = (args.axis == 0 ? i : args.axis == 1 ? j : k) * args.terms;
    const int64_t *offsets = args.offsets[args.axis] + first;
    double sum = 0;
#pragma unroll 4
    for (int t = 0; t < args.terms; t++) sum = fma(args.factors[first + t], in[offsets[t]], sum);
    args.out[i * args.out_stride + j * args.counts[2] + k] = sum;
}
