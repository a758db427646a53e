/* A thread for each entry. */
#include "linalg/operator/kernels/scaling.h"

SATEEN_KERNEL(scale, sateen_scaling, SATEEN_PASS_THREADS, 8)
{
    int64_t item = (int64_t)blockIdx.x * SATEEN_PASS_THREADS + threadIdx.x;
    if (item >= args.pass.threads) return;
    int k = sateen_divide(&item, args.pass.rows[1]);
    int j = sateen_divide(&item, args.pass.rows[0]);
    sateen_scale_entries(&args, item, j, k, k + 1);
}
