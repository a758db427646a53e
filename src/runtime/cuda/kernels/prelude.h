/* What kernel sources, and the headers that they share with host code, are written against.
 * NVRTC has no C library, so nothing in a kernels/ folder includes a system header itself. */
#ifndef SATEEN_KERNEL_PRELUDE_H
#define SATEEN_KERNEL_PRELUDE_H

#ifdef __CUDACC_RTC__

typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
#undef NULL
#define NULL nullptr
#define NAN __longlong_as_double(0x7ff8000000000000LL)
#define HUGE_VAL __longlong_as_double(0x7ff0000000000000LL)

#define SATEEN_INLINE static __device__ __forceinline__
#define SATEEN_NOINLINE static __device__ __noinline__
#define SATEEN_TABLE static __device__ const /* A constant array at file scope. */
#define SATEEN_UNROLL _Pragma("unroll")
#define SATEEN_ROLLED _Pragma("unroll 1")

/* Begins a kernel, which sees its one struct as `args`. Grids and blocks have one dimension.
 * The compiler keeps to the registers that let `blocks` blocks share a multiprocessor. */
#define SATEEN_KERNEL(name, arguments_type, threads, blocks)      \
    extern "C" __global__ void __launch_bounds__(threads, blocks) \
        name(const __grid_constant__ arguments_type args)

/* Declares the block's shared memory, which is aligned to 16 bytes and sized at launch. */
#define SATEEN_SHARED(type, name)                               \
    extern __shared__ __align__(16) char sateen_shared_bytes[]; \
    type *const name = (type *)sateen_shared_bytes

#else

#include <math.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SATEEN_INLINE static inline
#define SATEEN_NOINLINE static
#define SATEEN_TABLE static const
#define SATEEN_UNROLL
#define SATEEN_ROLLED

#endif

#endif
