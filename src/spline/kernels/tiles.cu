/* A block takes a tile. Each thread takes one point of axis 2 and SHARE points of one cell of axis
 * 1, and keeps in registers the planes of axis 0 that the current cell touches.
 *
 * For each axis the source defines POINTS, TRIAL and TEST (the functions of a cell), COLUMN_SHIFT,
 * ROW_SHIFT and CELLS (the most in a tile). HAS_X is 0 for the integrals of the weight alone,
 * and ADDS_WEIGHTS is the job's flag. */
#include "spline/kernels/tiles.h"

enum {
    LINE = CELLS2 * POINTS2,
    GROUPS = POINTS1 / SHARE,
    THREADS = CELLS1 * GROUPS * LINE,
    COLUMNS0 = (CELLS0 - 1) * COLUMN_SHIFT0 + TRIAL0,
    COLUMNS1 = (CELLS1 - 1) * COLUMN_SHIFT1 + TRIAL1,
    COLUMNS2 = (CELLS2 - 1) * COLUMN_SHIFT2 + TRIAL2,
    ROWS1 = (CELLS1 - 1) * ROW_SHIFT1 + TEST1,
    ROWS2 = (CELLS2 - 1) * ROW_SHIFT2 + TEST2,
};

/* The host finds its size by the same rule. */
struct __align__(16) tile_memory
{
    double test0[CELLS0][POINTS0][TEST0], test1[CELLS1][POINTS1][TEST1];
    double trial0[CELLS0][POINTS0][TRIAL0], trial1[CELLS1][POINTS1][TRIAL1];
    double test2[POINTS2][TEST2][CELLS2];
    double spread[CELLS1][GROUPS][TEST1][LINE]; /* Each thread's share of the rows of axis 1, */
    double folded[ROWS1][LINE + 1];             /* and their sums. */
    double x[HAS_X ? COLUMNS0 : 1][COLUMNS1][COLUMNS2];
};

/* A thread's place in its tile. */
struct seat {
    int cell1, group, point2, cell2;
    double trial2[TRIAL2];
};

/* Cells past the last one get zeros. */
SATEEN_INLINE void copy_table(double *to, const double *table, const sateen_tile_span &span,
                              int most_cells, int cell_size)
{
    for (int i = threadIdx.x; i < most_cells * cell_size; i += THREADS)
        to[i] = i < span.cells * cell_size ? table[(int64_t)span.first_cell * cell_size + i] : 0;
}

SATEEN_INLINE void load_tile(const sateen_tile_job &job, const sateen_tile_span *spans,
                             tile_memory &memory)
{
    copy_table(&memory.test0[0][0][0], job.axes[0].test, spans[0], CELLS0, POINTS0 * TEST0);
    copy_table(&memory.test1[0][0][0], job.axes[1].test, spans[1], CELLS1, POINTS1 * TEST1);
    const double *test2 = job.axes[2].test + (int64_t)spans[2].first_cell * (POINTS2 * TEST2);
    for (int i = threadIdx.x; i < LINE * TEST2; i += THREADS) {
        int cell = i / (POINTS2 * TEST2);
        memory.test2[i / TEST2 % POINTS2][i % TEST2][cell] = cell < spans[2].cells ? test2[i] : 0;
    }
    if (!HAS_X) return;
    copy_table(&memory.trial0[0][0][0], job.axes[0].trial, spans[0], CELLS0, POINTS0 * TRIAL0);
    copy_table(&memory.trial1[0][0][0], job.axes[1].trial, spans[1], CELLS1, POINTS1 * TRIAL1);
    int planes = (spans[0].cells - 1) * COLUMN_SHIFT0 + TRIAL0;
    for (int at = threadIdx.x; at < COLUMNS1 * COLUMNS2; at += THREADS) {
        int j = at / COLUMNS2, k = at % COLUMNS2;
        bool exists = j < (spans[1].cells - 1) * COLUMN_SHIFT1 + TRIAL1 &&
                      k < (spans[2].cells - 1) * COLUMN_SHIFT2 + TRIAL2;
        const double *x = job.x + sateen_tile_column(&job.axes[1], &spans[1], j) +
                          sateen_tile_column(&job.axes[2], &spans[2], k);
        int first = spans[0].first_cell * COLUMN_SHIFT0, period = job.axes[0].period;
#pragma unroll 8
        for (int i = 0; i < planes; i++) {
            int column = period && first + i >= period ? (first + i) % period : first + i;
            memory.x[i][j][k] = exists ? x[column * job.axes[0].x_stride] : 0;
        }
    }
}

/* The values at the thread's points of one plane of coefficients. */
SATEEN_INLINE void expand(const tile_memory &memory, const seat &me, int plane, double *values)
{
    SATEEN_UNROLL
    for (int s = 0; s < SHARE; s++) values[s] = 0;
    SATEEN_UNROLL
    for (int b = 0; b < TRIAL1; b++) {
        const double *x = &memory.x[plane][me.cell1 * COLUMN_SHIFT1 + b][me.cell2 * COLUMN_SHIFT2];
        double line = 0;
        SATEEN_UNROLL
        for (int c = 0; c < TRIAL2; c++) line = fma(me.trial2[c], x[c], line);
        SATEEN_UNROLL
        for (int s = 0; s < SHARE; s++)
            values[s] = fma(memory.trial1[me.cell1][me.group * SHARE + s][b], line, values[s]);
    }
}

/* Sums a finished plane over the points of axes 1 and 2, with the whole block. */
SATEEN_INLINE void contract(tile_memory &memory, const seat &me, const double *values,
                            double *partials, int64_t row_stride)
{
    SATEEN_UNROLL
    for (int a = 0; a < TEST1; a++) {
        double sum = 0;
        SATEEN_UNROLL
        for (int s = 0; s < SHARE; s++)
            sum = fma(memory.test1[me.cell1][me.group * SHARE + s][a], values[s], sum);
        memory.spread[me.cell1][me.group][a][me.point2] = sum;
    }
    __syncthreads();
    for (int row = threadIdx.x / LINE; row < ROWS1; row += THREADS / LINE) {
        double sum = 0;
        SATEEN_UNROLL
        for (int back = 0; back <= (TEST1 - 1) / ROW_SHIFT1; back++) {
            int cell = row / ROW_SHIFT1 - back, a = row - cell * ROW_SHIFT1;
            if (cell < 0 || cell >= CELLS1 || a >= TEST1) continue;
            for (int g = 0; g < GROUPS; g++) sum += memory.spread[cell][g][a][me.point2];
        }
        memory.folded[row][me.point2] = sum;
    }
    __syncthreads();
    for (int at = threadIdx.x; at < ROWS1 * ROWS2; at += THREADS) {
        int j = at / ROWS2, k = at % ROWS2;
        double total = 0;
        SATEEN_UNROLL
        for (int back = 0; back <= (TEST2 - 1) / ROW_SHIFT2; back++) {
            int cell = k / ROW_SHIFT2 - back, a = k - cell * ROW_SHIFT2;
            if (cell < 0 || cell >= CELLS2 || a >= TEST2) continue;
            double sum = 0;
            SATEEN_UNROLL
            for (int q = 0; q < POINTS2; q++)
                sum = fma(memory.test2[q][a][cell], memory.folded[j][cell * POINTS2 + q], sum);
            total += sum;
        }
        partials[j * row_stride + k] = total;
    }
}

SATEEN_INLINE void load_weights(const sateen_tile_job &job, const double *from, bool exists,
                                double (*weights)[SHARE])
{
    SATEEN_UNROLL
    for (int q = 0; q < POINTS0; q++) {
        SATEEN_UNROLL
        for (int s = 0; s < SHARE; s++)
            weights[q][s] =
                exists
                    ? __ldcs(from + q * job.axes[0].weight_stride + s * job.axes[1].weight_stride)
                    : 0;
    }
}

/* Moves the planes down by one cell, which leaves the last `shift` of them zero. */
SATEEN_INLINE void advance(double (*planes)[SHARE], int count, int shift)
{
    SATEEN_UNROLL
    for (int a = 0; a < count; a++) {
        SATEEN_UNROLL
        for (int s = 0; s < SHARE; s++) planes[a][s] = a + shift < count ? planes[a + shift][s] : 0;
    }
}

SATEEN_INLINE void integrate_cell(const tile_memory &memory, int cell, const double (*in)[SHARE],
                                  const double (*weights)[SHARE], double (*out)[SHARE])
{
    SATEEN_UNROLL
    for (int q = 0; q < POINTS0; q++) {
        SATEEN_UNROLL
        for (int s = 0; s < SHARE; s++) {
            double value = HAS_X ? 0 : 1;
            SATEEN_UNROLL
            for (int b = 0; b < TRIAL0 * HAS_X; b++)
                value = fma(memory.trial0[cell][q][b], in[b][s], value);
            value = ADDS_WEIGHTS ? value + weights[q][s] : value * weights[q][s];
            SATEEN_UNROLL
            for (int a = 0; a < TEST0; a++)
                out[a][s] = fma(memory.test0[cell][q][a], value, out[a][s]);
        }
    }
}

SATEEN_KERNEL(tiles, sateen_tile_job, THREADS, BLOCKS)
{
    SATEEN_SHARED(tile_memory, shared);
    tile_memory &memory = *shared;
    int block = blockIdx.x, line = block / args.axes[2].tiles;
    const sateen_tile_span spans[] = {sateen_tile_find(&args.axes[0], line / args.axes[1].tiles),
                                      sateen_tile_find(&args.axes[1], line % args.axes[1].tiles),
                                      sateen_tile_find(&args.axes[2], block % args.axes[2].tiles)};
    seat me;
    me.point2 = threadIdx.x % LINE;
    me.cell2 = me.point2 / POINTS2;
    me.group = threadIdx.x / LINE % GROUPS;
    me.cell1 = threadIdx.x / LINE / GROUPS;
    bool exists = me.cell1 < spans[1].cells && me.cell2 < spans[2].cells;
    const double *from = args.weights + spans[0].weight_offset + spans[1].weight_offset +
                         spans[2].weight_offset + me.point2 +
                         (me.cell1 * POINTS1 + me.group * SHARE) * args.axes[1].weight_stride;
    double *partials =
        args.partials + spans[0].partial_offset + spans[1].partial_offset + spans[2].partial_offset;

    double weights[POINTS0][SHARE], in[TRIAL0][SHARE] = {}, out[TEST0][SHARE] = {};
    load_weights(args, from, exists, weights);
    int64_t point2 = (int64_t)spans[2].first_cell * POINTS2 + me.point2;
    SATEEN_UNROLL
    for (int c = 0; c < TRIAL2; c++)
        me.trial2[c] = HAS_X && exists ? args.axes[2].trial[point2 * TRIAL2 + c] : 0;
    load_tile(args, spans, memory);
    __syncthreads();

    SATEEN_UNROLL
    for (int b = 0; b < (TRIAL0 - COLUMN_SHIFT0) * HAS_X; b++) expand(memory, me, b, in[b]);
    for (int cell = 0; cell < spans[0].cells; cell++) {
        SATEEN_UNROLL
        for (int b = TRIAL0 - COLUMN_SHIFT0; b < TRIAL0 * HAS_X; b++)
            expand(memory, me, cell * COLUMN_SHIFT0 + b, in[b]);
        integrate_cell(memory, cell, in, weights, out);
        /* The next cell's weights arrive while this one's planes are summed. */
        from += POINTS0 * args.axes[0].weight_stride;
        load_weights(args, from, exists && cell + 1 < spans[0].cells, weights);
        advance(in, TRIAL0, COLUMN_SHIFT0);
        int finished = cell + 1 < spans[0].cells ? ROW_SHIFT0 : TEST0;
        for (int a = 0; a < finished; a++) {
            contract(memory, me, out[0], partials, args.axes[1].partial_stride);
            partials += args.axes[0].partial_stride;
            advance(out, TEST0, 1);
        }
    }
}

SATEEN_KERNEL(gather, sateen_gather_job, SATEEN_GATHER_THREADS, 6)
{
    int64_t at = (int64_t)blockIdx.x * SATEEN_GATHER_THREADS + threadIdx.x;
    int64_t line = at / args.axes[2].rows, i = line / args.axes[1].rows;
    if (i >= args.axes[0].rows) return;
    int j = (int)(line - i * args.axes[1].rows), k = (int)(at - line * args.axes[2].rows);
    double sum = 0;
    for (int a = args.axes[0].starts[i]; a < args.axes[0].starts[i + 1]; a++)
        for (int b = args.axes[1].starts[j]; b < args.axes[1].starts[j + 1]; b++)
            sum += sateen_gather_along(
                &args, args.partials + args.axes[0].offsets[a] + args.axes[1].offsets[b], k);
    sateen_gather_store(&args, (int)i, j, k, sum);
}
