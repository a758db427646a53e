/* One thread for each output. */
#include "spline/kernels/sweep.h"

SATEEN_KERNEL(sweep, sateen_sweep, SATEEN_SWEEP_THREADS, 4)
{
    int64_t at = (int64_t)blockIdx.x * SATEEN_SWEEP_THREADS + threadIdx.x;
    int64_t line = at / args.counts[2], i = line / args.counts[1];
    if (i < args.counts[0])
        args.out[at] =
            sateen_sweep_entry(&args, i, line - i * args.counts[1], at - line * args.counts[2]);
}
