/* One thread for each item of rowwise.h. */
#include "linalg/kernels/rowwise.h"

SATEEN_INLINE int64_t own_item()
{
    return (int64_t)blockIdx.x * SATEEN_BAND_THREADS + threadIdx.x;
}

SATEEN_KERNEL(diagonal, sateen_diagonal_args, SATEEN_BAND_THREADS, 2)
{
    if (own_item() < args.rows.count) sateen_diagonal_run(&args, own_item(), 1);
}

SATEEN_KERNEL(change, sateen_change_args, SATEEN_BAND_THREADS, 2)
{
    if (own_item() < args.count) sateen_change_item(&args, own_item());
}
