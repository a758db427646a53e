/* A warp solves GROUPS groups of 8 lines with the tensor cores. Four lanes share a line, and each
 * holds two places of every segment: that is how a matrix product both takes and gives them.
 * The source defines GROUPS, CHUNK (the segments in one), HISTORY (the earlier results that stay in
 * registers), IS_WIDE (there are more, and CHUNK is 1), IS_LONG (there are several chunks),
 * IS_COMPLEX and BLOCKS (on a multiprocessor). */
#include "linalg/operator/kernels/opaque.cuh"
#include "linalg/operator/kernels/sweep.h"

enum { WARP = 32, MATRIX = SATEEN_SEGMENT * SATEEN_SEGMENT };

/* A lane's share of one segment of the warp's lines. */
struct segment {
    double2 of[GROUPS];
};

/* sum += matrix v, for each line. */
SATEEN_INLINE void add_product(const double *matrix, const segment &v, segment *sum)
{
    int lane = threadIdx.x % WARP;
#if __CUDA_ARCH__ >= 800
    double2 m = __ldg((const double2 *)matrix + lane);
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
            sum->of[g].x = fma(__ldg(rows + k), operand, sum->of[g].x);
            sum->of[g].y = fma(__ldg(rows + SATEEN_SEGMENT + k), operand, sum->of[g].y);
        }
#endif
}

/* One of the two recurrences. STEP is 1 or -1. */
template <int STEP> struct recurrence {
    const double *matrices;
    segment latest[HISTORY];

    /* `saved` is the lane's first place in the scratch array. */
    __device__ __forceinline__ void run(const sateen_segment_lu &lu, int index, segment *saved,
                                        segment *v)
    {
        int history = IS_WIDE ? lu.history : HISTORY;
        const double *matrix = matrices + (int64_t)index * (1 + history) * MATRIX;
        segment sum = {};
        add_product(matrix, *v, &sum);
        int known = STEP > 0 ? index : lu.chunks - 1 - index;
        for (int back = min(history, known); IS_WIDE && back > HISTORY; back--)
            add_product(matrix + back * MATRIX, saved[(int64_t)(index - STEP * back) * WARP], &sum);
        SATEEN_UNROLL
        for (int back = HISTORY; back > 0; back--) {
            add_product(matrix + back * MATRIX, latest[back - 1], &sum);
            latest[back - 1] = back > 1 ? latest[back - 2] : sum;
        }
        *v = sum;
        if (IS_WIDE) saved[(int64_t)index * WARP] = sum;
    }
};

SATEEN_INLINE int2 places_of(const int *table, int index)
{
    return __ldg((const int2 *)(table + index * SATEEN_SEGMENT) + threadIdx.x % 4);
}

template <class T>
SATEEN_INLINE T *element(T *line, int place, uint64_t stride_bytes, int64_t part_stride)
{
    uint32_t point = IS_COMPLEX ? place >> 1 : place;
    if (IS_COMPLEX && place & 1) line += part_stride;
    return (T *)((const char *)line + point * stride_bytes);
}

/* Padding lies in the last segment, unless there are several chunks. */
SATEEN_INLINE bool exists(int place, int k)
{
    return (!IS_LONG && k > 0 && k < CHUNK - 1) || place >= 0;
}

SATEEN_KERNEL(sweep, sateen_sweep, SATEEN_SWEEP_THREADS, BLOCKS)
{
    const sateen_segment_lu &lu = args.lu.segments;
    int64_t block = args.reversed ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    int64_t warp = block * (SATEEN_SWEEP_THREADS / WARP) + threadIdx.x / WARP;
    int64_t lines = args.slow.extent * args.fast.extent;
    if (warp * GROUPS * 8 >= lines) return;
    int chunks = IS_LONG ? lu.chunks : 1;
    segment *saved =
        IS_LONG ? (segment *)args.scratch + warp * chunks * CHUNK * WARP + threadIdx.x % WARP
                : nullptr;
    const double *x[GROUPS];
    double *y[GROUPS];

    SATEEN_UNROLL
    for (int g = 0; g < GROUPS; g++) {
        /* Lanes past the last line repeat it. */
        int64_t slow = min((warp * GROUPS + g) * 8 + threadIdx.x % WARP / 4, lines - 1);
        int64_t fast = sateen_divide(&slow, args.fast_extent);
        x[g] = opaque(args.x + slow * args.slow.x_stride + fast * args.fast.x_stride);
        y[g] = opaque(args.y + slow * args.slow.y_stride + fast * args.fast.y_stride);
    }

    uint64_t x_step = opaque(args.line.x_stride * sizeof(double));
    uint64_t y_step = opaque(args.line.y_stride * sizeof(double));
    segment v[CHUNK];
    recurrence<1> forward = {lu.forward};
    for (int first = 0; first < chunks * CHUNK; first += CHUNK) {
        SATEEN_UNROLL
        for (int k = 0; k < CHUNK; k++) {
            int2 from = places_of(lu.sources, first + k);
            SATEEN_UNROLL
            for (int g = 0; g < GROUPS; g++) {
                const double *even = element(x[g], from.x, x_step, args.x_part_stride);
                const double *odd = element(x[g], from.y, x_step, args.x_part_stride);
                v[k].of[g] =
                    make_double2(exists(from.x, k) ? *even : 0, exists(from.y, k) ? *odd : 0);
            }
        }
        SATEEN_UNROLL
        for (int k = 0; k < CHUNK; k++) {
            forward.run(lu, first + k, saved, &v[k]);
            if (IS_LONG && !IS_WIDE) saved[(int64_t)(first + k) * WARP] = v[k];
        }
    }

    recurrence<-1> backward = {lu.backward};
    for (int first = (chunks - 1) * CHUNK; first >= 0; first -= CHUNK) {
        SATEEN_UNROLL
        for (int k = CHUNK - 1; IS_LONG && k >= 0; k--) v[k] = saved[(int64_t)(first + k) * WARP];
        SATEEN_UNROLL
        for (int k = CHUNK - 1; k >= 0; k--) {
            backward.run(lu, first + k, saved, &v[k]);
            int2 to = places_of(lu.targets, first + k);
            SATEEN_UNROLL
            for (int g = 0; g < GROUPS; g++) {
                double *even = element(y[g], to.x, y_step, args.y_part_stride);
                double *odd = element(y[g], to.y, y_step, args.y_part_stride);
                if (exists(to.x, k)) *even = args.alpha * v[k].of[g].x;
                if (exists(to.y, k)) *odd = args.alpha * v[k].of[g].y;
            }
        }
    }
}
