/* One thread evaluates one component at one point. The source that includes this file defines
 * NDIM, MODES, DEGREE (the highest in any direction) and `degrees`, which spells each mode's
 * degrees from 'a' on. If STAGED is not 0, a warp brings its expansions through shared memory, that
 * many coefficients of each at a time, so that it reads them in memory order. */
#include "basis/kernels/legendre.h"
#include "field/kernels/locate.h"
#include "runtime/cuda/kernels/copy.cuh"

enum { WARP = 32, PITCH = STAGED | 1 };

SATEEN_INLINE double mode_value(const double (*legendre)[DEGREE + 1], int k)
{
    double value = legendre[0][degrees[k][0] - 'a'];
    SATEEN_UNROLL
    for (int j = 1; j < NDIM; j++) value *= legendre[j][degrees[k][j] - 'a'];
    return value;
}

/* Returns this thread's coefficients from `first` on. */
SATEEN_INLINE const double *stage(const double *data, int64_t offset, int first)
{
#if STAGED == 0
    return data + offset + first;
#else
    SATEEN_SHARED(double, shared);
    double *rows = shared + threadIdx.x / WARP * WARP * PITCH;
    __syncwarp();
#pragma unroll 8
    for (int i = threadIdx.x % WARP; i < WARP * STAGED; i += WARP) {
        const double *expansion = data + __shfl_sync(~0U, offset, i / STAGED);
        if (first + i % STAGED < MODES)
            sateen_start_copy(rows + i / STAGED * PITCH + i % STAGED,
                              expansion + first + i % STAGED);
    }
    sateen_end_batch_of_copies();
    sateen_wait_for_copies<0>();
    __syncwarp();
    return shared + threadIdx.x * PITCH;
#endif
}

SATEEN_KERNEL(evaluate, sateen_evaluation, SATEEN_EVALUATION_THREADS, 8)
{
    int64_t number = (int64_t)blockIdx.x * SATEEN_EVALUATION_THREADS + threadIdx.x;
    int64_t value = min(number, args.count * args.components - 1);
    int64_t point = args.components == 1 ? value : value / args.components;
    int64_t offset = args.origin + (value - point * args.components) * MODES;
    double legendre[NDIM][DEGREE + 1];
    bool inside = true;
    SATEEN_UNROLL
    for (int j = 0; j < NDIM; j++) {
        double xi;
        inside &= sateen_locate(&args.axes[j], args.points[point * NDIM + j], &offset, &xi);
        sateen_legendre(DEGREE, xi, legendre[j]);
    }
    if (!inside) *args.outside = 1;

    enum { STEP = STAGED ? STAGED : MODES };
    double sum = 0.0;
#if MODES <= 256 /* Unrolling turns the table into registers, and shares products among modes. */
    SATEEN_UNROLL
#endif
    for (int first = 0; first < MODES; first += STEP) {
        const double *coefficients = stage(args.data, inside ? offset : 0, first);
#if MODES <= 256
        SATEEN_UNROLL
#endif
        for (int k = first; k < min(first + STEP, MODES); k++)
            sum = fma(coefficients[k - first], mode_value(legendre, k), sum);
    }
    if (inside && number == value) args.values[value] = sum;
}
