/* A warp solves GROUPS groups of 8 lines with the tensor cores. Four lanes share a line, and each
 * holds two places of every segment: that is how a matrix product both takes and gives them.
 * The source defines GROUPS, THREADS, BLOCKS (on a multiprocessor), IS_COMPLEX, READS_ONCE (x
 * should leave L2 to y), IS_LONG (a line has several chunks, and its tables stay in global memory)
 * and IS_WIDE (registers do not hold all history, and a chunk is a segment). */
#include "linalg/operator/kernels/opaque.cuh"
#include "linalg/operator/kernels/sweep.h"
#include "runtime/cuda/kernels/copy.cuh"
#include "runtime/cuda/kernels/early.cuh"

enum { WARP = 32, MATRIX = SATEEN_SEGMENT * SATEEN_SEGMENT };

/* A lane's share of one segment of the warp's lines. */
struct segment {
    double2 of[GROUPS];
};

template <class T> SATEEN_INLINE T fetch(const T *from_table)
{
    return IS_LONG ? __ldg(from_table) : *from_table;
}

SATEEN_INLINE int2 places_of(const int *table, int index)
{
    return fetch((const int2 *)(table + index * SATEEN_SEGMENT) + threadIdx.x % 4);
}

/* sum += matrix v, for each line. */
SATEEN_INLINE void add_product(const double *matrix, const segment &v, segment *sum)
{
    int lane = threadIdx.x % WARP;
#if __CUDA_ARCH__ >= 800
    double2 m = fetch((const double2 *)matrix + lane);
#if __CUDA_ARCH__ >= 900
    if (GROUPS == 2) {
        const double2 &first = v.of[0], &second = v.of[GROUPS - 1];
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+d"(sum->of[0].x), "+d"(sum->of[0].y), "+d"(sum->of[GROUPS - 1].x),
                       "+d"(sum->of[GROUPS - 1].y)
                     : "d"(first.x), "d"(second.x), "d"(first.y), "d"(second.y), "d"(m.x),
                       "d"(m.y));
        return;
    }
#endif
    SATEEN_UNROLL
    for (int k = 0; k < 2 * GROUPS; k++)
        asm volatile(
            "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(sum->of[k / 2].x), "+d"(sum->of[k / 2].y)
            : "d"(k % 2 ? v.of[k / 2].y : v.of[k / 2].x), "d"(k % 2 ? m.y : m.x));
#else
    const double *rows = matrix + lane % 4 * 2 * SATEEN_SEGMENT;
    SATEEN_UNROLL
    for (int g = 0; g < GROUPS; g++)
        for (int k = 0; k < SATEEN_SEGMENT; k++) {
            double operand = __shfl_sync(0xffffffffU, k % 2 ? v.of[g].y : v.of[g].x, k / 2, 4);
            sum->of[g].x = fma(fetch(rows + k), operand, sum->of[g].x);
            sum->of[g].y = fma(fetch(rows + SATEEN_SEGMENT + k), operand, sum->of[g].y);
        }
#endif
}

/* Starts to copy the tables of `lu` to shared memory, and gives them as they will be there. */
SATEEN_INLINE sateen_segment_lu stage_tables(const sateen_segment_lu &lu, double *shared)
{
    if (IS_LONG) return lu;
    for (int k = 2 * threadIdx.x; k < sateen_segment_doubles(&lu); k += 2 * THREADS)
        sateen_start_pair_copy(shared + k, lu.forward + k);
    sateen_end_batch_of_copies();
    sateen_segment_lu staged = lu;
    staged.forward = shared;
    staged.backward = shared + (int)(lu.backward - lu.forward);
    staged.sources = (const int *)shared + (int)(lu.sources - (const int *)lu.forward);
    staged.targets = staged.sources + (int)(lu.targets - lu.sources);
    return staged;
}

SATEEN_INLINE void await_tables()
{
    sateen_wait_for_copies<0>();
    __syncthreads();
}

/* A warp reads short pieces of x, so L2 fetches whole lines, for that warp or its neighbours. */
SATEEN_INLINE double read_entry(const double *entry)
{
    if (READS_ONCE) return __ldcs(entry);
#if __CUDA_ARCH__ >= 800
    double value;
    asm volatile("ld.global.L2::128B.f64 %0, [%1];" : "=d"(value) : "l"(entry));
    return value;
#else
    return *entry;
#endif
}

/* The lane's line in each group, in global memory. */
template <class T> struct lines {
    T *start[GROUPS];
    uint64_t stride_bytes;
    int64_t part_stride;

    __device__ __forceinline__ T *at(int group, int place) const
    {
        uint32_t point = IS_COMPLEX ? place >> 1 : place;
        T *line = start[group] + (IS_COMPLEX && place & 1 ? part_stride : 0);
        return (T *)((const char *)line + point * stride_bytes);
    }

    __device__ __forceinline__ double read(int group, int place) const
    {
        return read_entry(at(group, place));
    }
};

/* The number of the lane's line, which may be past the last. */
SATEEN_INLINE int64_t line_of(int64_t bundle, int group)
{
    return (bundle * GROUPS + group) * 8 + threadIdx.x % WARP / 4;
}

/* Holds CHUNK segments of the warp's lines, and HISTORY earlier results. */
template <int CHUNK, int HISTORY> struct line_solver {
    segment v[CHUNK], latest[HISTORY];
    segment *saved; /* The lane's first place in the scratch array of long lines. */

    /* Padding and the points left out lie in the outer segments, unless there are several chunks.
     */
    static __device__ __forceinline__ bool exists(int place, int k)
    {
        return (!IS_LONG && k > 0 && k < CHUNK - 1) || place >= 0;
    }

    template <class Lines>
    __device__ __forceinline__ void load(const sateen_segment_lu &lu, const Lines &x, int first)
    {
        SATEEN_UNROLL
        for (int k = 0; k < CHUNK; k++) {
            int2 from = places_of(lu.sources, first + k);
            SATEEN_UNROLL
            for (int g = 0; g < GROUPS; g++) {
                v[k].of[g].x = exists(from.x, k) ? x.read(g, from.x) : 0;
                v[k].of[g].y = exists(from.y, k) ? x.read(g, from.y) : 0;
            }
        }
    }

    /* One segment of the forward recurrence if STEP is 1, and of the backward one if it is -1. */
    template <int STEP>
    __device__ __forceinline__ void recur(const sateen_segment_lu &lu, int index, segment *value)
    {
        int history = IS_WIDE ? lu.history : HISTORY;
        int known = STEP > 0 ? index : (IS_LONG ? lu.chunks : 1) * CHUNK - 1 - index;
        const double *factors = STEP > 0
                                    ? lu.forward + (int64_t)index * history * MATRIX
                                    : lu.backward + ((int64_t)index * (1 + history) + 1) * MATRIX;
        segment sum = STEP > 0 ? *value : segment{};
        if (STEP < 0) add_product(factors - MATRIX, *value, &sum);
        for (int back = min(history, known); IS_WIDE && back > HISTORY; back--)
            add_product(factors + (back - 1) * MATRIX, saved[(int64_t)(index - STEP * back) * WARP],
                        &sum);
        SATEEN_UNROLL
        for (int back = HISTORY; back > 0; back--) {
            if (IS_LONG || back <= known)
                add_product(factors + (back - 1) * MATRIX, latest[back - 1], &sum);
            latest[back - 1] = back > 1 ? latest[back - 2] : sum;
        }
        *value = sum;
        if (IS_WIDE || (IS_LONG && STEP > 0)) saved[(int64_t)index * WARP] = sum;
    }

    __device__ __forceinline__ void forget()
    {
        SATEEN_UNROLL
        for (int back = 0; back < HISTORY; back++) latest[back] = {};
    }

    /* The first chunk has been loaded. */
    template <class Lines>
    __device__ __forceinline__ void forward(const sateen_segment_lu &lu, const Lines &x)
    {
        forget();
        for (int first = 0; first < (IS_LONG ? lu.chunks : 1) * CHUNK; first += CHUNK) {
            if (first > 0) load(lu, x, first);
            SATEEN_UNROLL
            for (int k = 0; k < CHUNK; k++) recur<1>(lu, first + k, &v[k]);
        }
    }

    template <class Lines>
    __device__ __forceinline__ void backward(const sateen_segment_lu &lu, double alpha,
                                             const Lines &y)
    {
        forget();
        for (int first = IS_LONG ? (lu.chunks - 1) * CHUNK : 0; first >= 0; first -= CHUNK) {
            SATEEN_UNROLL
            for (int k = CHUNK - 1; IS_LONG && k >= 0; k--)
                v[k] = saved[(int64_t)(first + k) * WARP];
            SATEEN_UNROLL
            for (int k = CHUNK - 1; k >= 0; k--) {
                recur<-1>(lu, first + k, &v[k]);
                int2 to = places_of(lu.targets, first + k);
                SATEEN_UNROLL
                for (int g = 0; g < GROUPS; g++) {
                    if (exists(to.x, k)) *y.at(g, to.x) = alpha * v[k].of[g].x;
                    if (exists(to.y, k)) *y.at(g, to.y) = alpha * v[k].of[g].y;
                }
            }
        }
    }
};
