/* For kernels that sateen_cuda_launch_early() may start before the kernels ahead of them end. */
#ifndef SATEEN_KERNEL_EARLY_CUH
#define SATEEN_KERNEL_EARLY_CUH

#include "runtime/cuda/kernels/prelude.h"

/* Every thread calls this before it touches memory that other kernels write, or writes any. From
 * here on the next early kernel may start too. */
SATEEN_INLINE void sateen_await_earlier_kernels()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

#endif
