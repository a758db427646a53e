/* A block solves along both axes of a plane, which it holds in shared memory. It has a warp for
 * each bundle of lines. The source also defines the CHUNK and HISTORY of the FIRST and the SECOND
 * sweep, and PITCH. */
#include "linalg/operator/kernels/sweep.cuh"

enum { BUNDLE = GROUPS * 8 };

/* The lane's line in each group, in the plane. */
template <int STRIDE> struct plane_lines {
    double *start[GROUPS];

    __device__ __forceinline__ double *at(int group, int place) const
    {
        return start[group] + place * STRIDE;
    }

    __device__ __forceinline__ double read(int group, int place) const
    {
        return *at(group, place);
    }
};

/* Copies the warp's bundle of rows to the plane, with lanes along the rows. Meanwhile the tables
 * come. Rows past the last repeat it. */
SATEEN_INLINE void stage_rows(const sateen_sweep &sweep, double *plane)
{
    enum { PIECES = (FIRST_CHUNK * SATEEN_SEGMENT + WARP - 1) / WARP };
    int lane = threadIdx.x % WARP, first = threadIdx.x / WARP * BUNDLE;
    bool has_rows = first < sweep.fast.extent;
    auto exists = [&](int piece) {
        return has_rows && (piece < PIECES - 1 || piece * WARP + lane < sweep.lu.points);
    };
    const double *x = sweep.x + blockIdx.x * sweep.slow.x_stride + lane * sweep.line.x_stride;
    double entries[BUNDLE][PIECES];
    SATEEN_UNROLL
    for (int i = 0; i < BUNDLE; i++) {
        const double *row =
            opaque(x + min(first + i, (int)sweep.fast.extent - 1) * sweep.fast.x_stride);
        SATEEN_UNROLL
        for (int k = 0; k < PIECES; k++)
            entries[i][k] = exists(k) ? read_entry(row + k * WARP * sweep.line.x_stride) : 0;
    }
    await_tables();
    SATEEN_UNROLL
    for (int i = 0; i < BUNDLE; i++) {
        SATEEN_UNROLL
        for (int k = 0; k < PIECES; k++)
            if (exists(k)) plane[(first + i) * PITCH + k * WARP + lane] = entries[i][k];
    }
    __syncwarp();
}

SATEEN_INLINE void solve_rows(const sateen_segment_lu &lu, double alpha, double *plane)
{
    plane_lines<1> rows;
    SATEEN_UNROLL
    for (int g = 0; g < GROUPS; g++)
        rows.start[g] = plane + (int)line_of(threadIdx.x / WARP, g) * PITCH;
    line_solver<FIRST_CHUNK, FIRST_HISTORY> solver;
    solver.load(lu, rows, 0);
    solver.forward(lu, rows);
    __syncwarp();
    solver.backward(lu, alpha, rows);
}

SATEEN_INLINE void solve_columns(const sateen_sweep &sweep, const sateen_segment_lu &lu,
                                 double *plane)
{
    plane_lines<PITCH> columns;
    lines<double> y = {{}, opaque(sweep.line.y_stride * sizeof(double))};
    SATEEN_UNROLL
    for (int g = 0; g < GROUPS; g++) {
        /* Lanes past the last column repeat it. */
        int64_t column = min(line_of(threadIdx.x / WARP, g), sweep.fast.extent - 1);
        columns.start[g] = plane + (int)column;
        y.start[g] =
            opaque(sweep.y + blockIdx.x * sweep.slow.y_stride + column * sweep.fast.y_stride);
    }
    line_solver<SECOND_CHUNK, SECOND_HISTORY> solver;
    solver.load(lu, columns, 0);
    solver.forward(lu, columns);
    solver.backward(lu, sweep.alpha, y);
}

SATEEN_KERNEL(plane_sweep, sateen_plane_sweep, THREADS, BLOCKS)
{
    SATEEN_SHARED(double, shared);
    const sateen_sweep &first = args.first, &second = args.second;
    double *more_tables = shared + sateen_segment_doubles(&first.lu.segments);
    double *plane = more_tables + sateen_segment_doubles(&second.lu.segments);
    sateen_segment_lu first_lu = stage_tables(first.lu.segments, shared);
    sateen_segment_lu second_lu = stage_tables(second.lu.segments, more_tables);
    sateen_await_earlier_kernels();
    stage_rows(first, plane);
    int first_line = threadIdx.x / WARP * BUNDLE;
    if (first_line < first.fast.extent) solve_rows(first_lu, first.alpha, plane);
    __syncthreads();
    if (first_line < second.fast.extent) solve_columns(second, second_lu, plane);
}
