/* The operations on views, for entries of PARTS doubles. A thread loads a batch of entries before
 * it uses any, which keeps enough bytes in flight to fill the memory bus. */
#include "grid/kernels/walk.h"

enum { THREADS = SATEEN_WALK_THREADS, BATCH = SATEEN_WALK_BATCH, WARP = 32 };

SATEEN_KERNEL(combine, sateen_combine_args, THREADS, 4)
{
    const sateen_entry zero = {0, 0};
    int64_t first = (int64_t)blockIdx.x * (THREADS * BATCH) + threadIdx.x;
    double *to[BATCH];
    sateen_entry x[BATCH], z[BATCH];
    SATEEN_UNROLL
    for (int k = 0; k < BATCH; k++) {
        if (first + k * THREADS >= args.walk.entries) continue;
        sateen_place place = sateen_walk_place(&args.walk, first + k * THREADS);
        to[k] = place.y;
        x[k] = sateen_entry_is_zero(args.alpha) ? zero : sateen_entry_load(place.x, PARTS);
        z[k] = sateen_entry_is_zero(args.beta)
                   ? zero
                   : sateen_entry_load(sateen_combine_z(&args, place.y), PARTS);
    }
    SATEEN_UNROLL
    for (int k = 0; k < BATCH; k++) {
        if (first + k * THREADS >= args.walk.entries) continue;
        sateen_entry result =
            sateen_entry_scale(args.alpha, sateen_entry_conjugate_if(args.conjugate, x[k]), PARTS);
        if (!sateen_entry_is_zero(args.beta))
            result = sateen_entry_add(result, sateen_entry_scale(args.beta, z[k], PARTS));
        sateen_entry_store(to[k], result, PARTS);
    }
}

/* Thread 0 gets the sum. */
SATEEN_INLINE sateen_entry sum_over_block(sateen_entry sum, sateen_entry *of_warps)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        sum.re += __shfl_down_sync(~0u, sum.re, distance);
        if (PARTS == 2) sum.im += __shfl_down_sync(~0u, sum.im, distance);
    }
    if (threadIdx.x % WARP == 0) of_warps[threadIdx.x / WARP] = sum;
    __syncthreads();
    if (threadIdx.x == 0)
        for (int warp = 1; warp < THREADS / WARP; warp++)
            sum = sateen_entry_add(sum, of_warps[warp]);
    return sum;
}

/* An entry of a walk with three axes, or the way from one entry to another. */
struct position {
    int index[2];
    int64_t x, y;

    __device__ __forceinline__ position(const sateen_walk &walk, int entry) : x(0), y(0)
    {
        SATEEN_UNROLL
        for (int axis = 0; axis < SATEEN_AXES; axis++) {
            int along =
                axis < 2 ? index[axis] = sateen_divide_int(&entry, walk.extent[axis]) : entry;
            x += along * walk.x_stride[axis];
            y += along * walk.y_stride[axis];
        }
    }
    /* Carries instead of dividing, for which there is no time at full bandwidth. */
    __device__ __forceinline__ void advance(const sateen_walk &walk, const position &step)
    {
        x += step.x;
        y += step.y;
        bool carry = false;
        SATEEN_UNROLL
        for (int axis = 0; axis < 2; axis++) {
            const int extent = (int)walk.extent[axis].value;
            const int64_t x_jump = walk.x_stride[axis + 1] - extent * walk.x_stride[axis];
            const int64_t y_jump = walk.y_stride[axis + 1] - extent * walk.y_stride[axis];
            index[axis] += step.index[axis] + carry;
            carry = index[axis] >= extent;
            index[axis] -= carry ? extent : 0;
            x += carry ? x_jump : 0;
            y += carry ? y_jump : 0;
        }
    }
};

/* A thread's share. If SQUARES, y is x, and batches are twice as long. */
template <bool SQUARES> SATEEN_INLINE sateen_entry sum_products(const sateen_inner_args &args)
{
    const int batch = SQUARES ? 2 * BATCH : BATCH;
    const int threads = gridDim.x * THREADS, thread = blockIdx.x * THREADS + threadIdx.x;
    const sateen_walk &walk = args.walk;
    const sateen_entry zero = {0, 0}, scale = {args.scale, 0};
    const position step(walk, threads);
    position at(walk, thread);
    sateen_entry sum = zero;
    for (int64_t left = walk.entries - thread; left > 0; left -= batch * threads) {
        const int near = (int)min(left, (int64_t)batch * threads);
        sateen_entry x[batch], y[batch];
        SATEEN_UNROLL
        for (int k = 0; k < batch; k++, at.advance(walk, step)) {
            x[k] = k * threads < near ? sateen_entry_load(walk.x + at.x, PARTS) : zero;
            if (!SQUARES)
                y[k] = k * threads < near ? sateen_entry_load(walk.y + at.y, PARTS) : zero;
        }
        SATEEN_UNROLL
        for (int k = 0; k < batch; k++)
            sum = sateen_entry_fma(
                sateen_entry_conjugate_if(true, sateen_entry_scale(scale, x[k], PARTS)),
                sateen_entry_scale(scale, SQUARES ? x[k] : y[k], PARTS), sum, PARTS);
    }
    return sum;
}

/* The block that finishes last adds the sums of all blocks, in their own order. */
SATEEN_KERNEL(inner, sateen_inner_args, THREADS, 4)
{
    SATEEN_SHARED(sateen_entry, of_warps);
    sateen_entry sum = args.squares ? sum_products<true>(args) : sum_products<false>(args);
    sum = sum_over_block(sum, of_warps);

    if (gridDim.x > 1) {
        bool last = false;
        if (threadIdx.x == 0) {
            args.partials[blockIdx.x] = sum;
            __threadfence();
            last = atomicInc(args.finished, gridDim.x - 1) == gridDim.x - 1;
            __threadfence();
        }
        if (!__syncthreads_or(last)) return;
        sum = sateen_entry_make(0, 0);
        for (unsigned block = threadIdx.x; block < gridDim.x; block += THREADS) {
            sum.re += __ldcg(&args.partials[block].re);
            sum.im += __ldcg(&args.partials[block].im);
        }
        sum = sum_over_block(sum, of_warps);
    }
    if (threadIdx.x == 0) *args.result = sum;
}
