/* Solves along one axis. Each warp takes one bundle of lines after another. The source also defines
 * CHUNK and HISTORY. */
#include "linalg/operator/kernels/sweep.cuh"

SATEEN_INLINE void locate(const sateen_sweep &sweep, int64_t bundle, lines<const double> *x,
                          lines<double> *y)
{
    enum { SECTOR = 4 };
    SATEEN_UNROLL
    for (int g = 0; g < GROUPS; g++) {
        /* Lanes past the last line repeat it. */
        int64_t line = min(line_of(bundle, g), sweep.slow.extent * sweep.fast.extent - 1);
        int64_t slow = line;
        int64_t fast = sateen_divide(&slow, sweep.fast_extent);
        double *row = sweep.y + slow * sweep.slow.y_stride;
        /* Ghosts misalign the rows of y. Rotating a row's lines lets groups write whole sectors. */
        if (sweep.fast.y_stride == 1 && sweep.fast.extent >= SECTOR) {
            fast -= ((uint64_t)row / sizeof *row - (line - fast)) % SECTOR;
            fast += fast < 0 ? sweep.fast.extent : 0;
        }
        x->start[g] = opaque(sweep.x + slow * sweep.slow.x_stride + fast * sweep.fast.x_stride);
        y->start[g] = row + fast * sweep.fast.y_stride;
    }
}

SATEEN_KERNEL(sweep, sateen_sweep, THREADS, BLOCKS)
{
    SATEEN_SHARED(double, shared);
    sateen_segment_lu lu = stage_tables(args.lu.segments, shared);
    int64_t bundles = (args.slow.extent * args.fast.extent + 8 * GROUPS - 1) / (8 * GROUPS);
    int64_t warp = (int64_t)blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP, turn = warp;
    lines<const double> x = {{}, opaque(args.line.x_stride * sizeof(double)), args.x_part_stride};
    lines<double> y = {{}, opaque(args.line.y_stride * sizeof(double)), args.y_part_stride};
    line_solver<CHUNK, HISTORY> solver;
    solver.saved =
        IS_LONG ? (segment *)args.scratch + warp * lu.chunks * CHUNK * WARP + threadIdx.x % WARP
                : nullptr;
    /* Loads come at the end of a turn, so that the compiler issues all before it uses the first. */
    auto start_turn = [&] {
        if (turn >= bundles) return false;
        locate(args, args.reversed ? bundles - 1 - turn : turn, &x, &y);
        solver.load(args.lu.segments, x, 0); /* The staged tables may not have come yet. */
        turn += (int64_t)gridDim.x * (THREADS / WARP);
        return true;
    };
    sateen_await_earlier_kernels();
    bool has_work = start_turn();
    await_tables();
    for (; has_work; has_work = start_turn()) {
        /* Only here can the compiler learn that y is in global memory, apart from the tables. */
        SATEEN_UNROLL
        for (int g = 0; g < GROUPS; g++) y.start[g] = opaque(y.start[g]);
        solver.forward(lu, x);
        solver.backward(lu, args.alpha, y);
    }
}
