/* A block solves along both axes of a plane, which passes through shared memory in between. It has
 * a warp for each bundle of lines. The source also defines the CHUNK and HISTORY of the FIRST and
 * the SECOND sweep, PITCH and BLOCKS. */
#include "linalg/operator/kernels/sweep.cuh"

SATEEN_KERNEL(plane_sweep, sateen_plane_sweep, THREADS, BLOCKS)
{
    SATEEN_SHARED(double, shared);
    const sateen_sweep &first = args.first, &second = args.second;
    double *more_tables = shared + sateen_segment_doubles(&first.lu.segments);
    double *plane = more_tables + sateen_segment_doubles(&second.lu.segments);
    sateen_segment_lu first_lu = stage_tables(first.lu.segments, shared);
    sateen_segment_lu second_lu = stage_tables(second.lu.segments, more_tables);
    int warp = threadIdx.x / WARP;
    lines<const double> x = {{}, opaque(first.line.x_stride * sizeof(double))};
    lines<const double> columns = {{}, PITCH * sizeof(double)};
    lines<double> rows = {{}, sizeof(double)},
                  y = {{}, opaque(second.line.y_stride * sizeof(double))};
    SATEEN_UNROLL
    for (int g = 0; g < GROUPS; g++) {
        int64_t row = min(line_of(warp, g), first.fast.extent - 1);
        x.start[g] = opaque(first.x + blockIdx.x * first.slow.x_stride + row * first.fast.x_stride);
        rows.start[g] = plane + (int)line_of(warp, g) * PITCH;
    }

    line_solver<FIRST_CHUNK, FIRST_HISTORY> along_rows;
    sateen_await_earlier_kernels();
    along_rows.load(first_lu, x, 0);
    await_tables();
    if (warp * GROUPS * 8 < first.fast.extent) {
        along_rows.forward(first_lu, x);
        along_rows.backward(first_lu, first.alpha, rows);
    }
    __syncthreads();
    if (warp * GROUPS * 8 >= second.fast.extent) return;

    SATEEN_UNROLL
    for (int g = 0; g < GROUPS; g++) {
        int64_t column = min(line_of(warp, g), second.fast.extent - 1);
        columns.start[g] = plane + (int)column;
        y.start[g] =
            opaque(second.y + blockIdx.x * second.slow.y_stride + column * second.fast.y_stride);
    }
    line_solver<SECOND_CHUNK, SECOND_HISTORY> along_columns;
    along_columns.load(second_lu, columns, 0);
    along_columns.forward(second_lu, columns);
    along_columns.backward(second_lu, second.alpha, y);
}
