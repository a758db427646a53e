/* Copying a block's rows to shared memory, in runs of rows that follow one another in the array.
 * A run is widened to aligned pairs of doubles. What that adds lies between the ghost rows. */
#include "linalg/kernels/row_sum.cuh"
#include "runtime/cuda/kernels/copy.cuh"

struct staged_run {
    const double *from;
    int to, pairs; /* Only the run's first row has pairs. */
};

#if __CUDA_ARCH__ >= 900

/* The copy engine does the work, which leaves the path through L1 to x. Rows are read once, so L2
 * drops them before it drops x. */
SATEEN_INLINE void start_copies(staged_run run, int rows, double *shared, uint64_t *barrier)
{
    const unsigned signal = (unsigned)__cvta_generic_to_shared(barrier);
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(signal),
                     "r"((rows + WARP - 1) / WARP));
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }
    __syncthreads();
    if (threadIdx.x < rows && run.pairs > 0) {
        const unsigned to = (unsigned)__cvta_generic_to_shared(shared + run.to),
                       bytes = run.pairs * 16;
        asm volatile("mbarrier.expect_tx.shared.b64 [%0], %1;" ::"r"(signal), "r"(bytes));
        uint64_t policy;
        asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                     ".L2::cache_hint [%0], [%1], %2, [%3], %4;" ::"r"(to),
                     "l"(run.from), "r"(bytes), "r"(signal), "l"(policy)
                     : "memory");
    }
    __syncwarp();
    if (threadIdx.x < rows && threadIdx.x % WARP == 0)
        asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(signal) : "memory");
}

SATEEN_INLINE void finish_copies(uint64_t *barrier)
{
    const unsigned signal = (unsigned)__cvta_generic_to_shared(barrier);
    for (int done = 0; !done;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0;"
                     " selp.b32 %0, 1, 0, p; }"
                     : "=r"(done)
                     : "r"(signal)
                     : "memory");
}

#else

/* All warps that know a run share its pairs. */
SATEEN_INLINE void start_copies(staged_run run, int rows, double *shared, uint64_t *)
{
    const int lane = threadIdx.x % WARP, period = max(rows, (int)WARP);
    unsigned leaders = __ballot_sync(~0u, lane < rows && run.pairs > 0);
    for (; leaders; leaders &= leaders - 1) {
        const int leader = __ffs(leaders) - 1, pairs = __shfl_sync(~0u, run.pairs, leader);
        const double *from = (const double *)__shfl_sync(~0u, (uint64_t)run.from, leader);
        double *to = shared + __shfl_sync(~0u, run.to, leader);
#pragma unroll 8
        for (int pair = threadIdx.x / period * WARP + lane; pair < pairs;
             pair += PLAIN_THREADS / period * WARP)
            sateen_start_pair_copy(to + 2 * pair, from + 2 * pair);
    }
}

SATEEN_INLINE void finish_copies(uint64_t *)
{
    sateen_end_batch_of_copies();
    sateen_wait_for_copies<0>();
    __syncthreads();
}

#endif

/* Thread t has row t % rows, at `point`. Returns where that row is after finish_copies(). */
SATEEN_INLINE const double *stage_rows(const sateen_rows_args &args, int rows, int slots,
                                       const int *point, bool exists, double *shared,
                                       uint64_t *barrier)
{
    const int own = threadIdx.x % rows, doubles = slots * PARTS;
    const bool joined = args.a.axes[2].row_stride == doubles && !args.rows.reversed;
    const int before = joined ? min(own, point[2] - args.rows.begin[2]) : 0;
    const int count = joined ? min(rows - own, args.rows.end[2] - point[2]) : 1;
    const double *first = args.a.data - before * doubles;
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        first += point[axis] * args.a.axes[axis].row_stride;
    const int skipped = PARTS == 1 ? (uint64_t)first / sizeof(double) % 2 : 0;
    const int to = (own - before) * sateen_staged_pitch(slots, PARTS) & ~1;
    const int pairs = exists && before == 0 ? (skipped + count * doubles + 1) / 2 : 0;
    start_copies({first - skipped, to, pairs}, rows, shared, barrier);
    return shared + to + skipped + before * doubles;
}
