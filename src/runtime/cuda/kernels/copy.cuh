/* Copies from global to shared memory that pass no register, so that any number are in flight. */
#ifndef SATEEN_KERNEL_COPY_CUH
#define SATEEN_KERNEL_COPY_CUH

#include "runtime/cuda/kernels/prelude.h"

SATEEN_INLINE void sateen_start_copy(double *shared, const double *global)
{
#if __CUDA_ARCH__ >= 800
    unsigned address = (unsigned)__cvta_generic_to_shared(shared);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(address), "l"(global));
#else
    *shared = *global;
#endif
}

/* Two doubles that are aligned to 16 bytes at both ends. They leave L1 to other data. */
SATEEN_INLINE void sateen_start_pair_copy(double *shared, const double *global)
{
#if __CUDA_ARCH__ >= 800
    unsigned address = (unsigned)__cvta_generic_to_shared(shared);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global));
#else
    *(double2 *)shared = __ldcs((const double2 *)global);
#endif
}

SATEEN_INLINE void sateen_end_batch_of_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* For this thread's batches but the last PENDING. Other threads see them after a barrier. */
template <int PENDING> SATEEN_INLINE void sateen_wait_for_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

#endif
