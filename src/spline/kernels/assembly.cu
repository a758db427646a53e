/* A block takes ROWS1 x ROWS2 rows and marches along axis 0, PLANES planes of points a step. Four
 * teams of warps work on successive steps at once, with one barrier a step:
 *
 *   FETCHERS copy weights to shared memory, two steps ahead.
 *   TEAM1 and then TEAM2 contract axes 1 and 2. A task is a row, a line and SHARE planes.
 *   The rest contract axis 0. Each has a column, which is a row and slot of both other axes, and
 *   keeps its open rows in registers.
 *
 * For each axis the source defines POINTS, TEST and TRIAL (the functions of a cell), ROW_SHIFT,
 * COLUMN_SHIFT, BEFORE and SLOTS. IS_STAGED is 0 where weights and tables are too large for shared
 * memory. LANES1 and LANES2 are the teams' lines, and CELL_PITCH parts the cells of axis 1 in a
 * plane of fetched weights. All three are padded so that banks do not conflict. */
#include "runtime/cuda/kernels/copy.cuh"
#include "spline/kernels/assembly.h"

/* Axis 1 or 2 of a block. A row sums over WINDOW cells, of which some may not exist. */
template <int POINTS, int TEST, int TRIAL, int ROW_SHIFT, int COLUMN_SHIFT, int BEFORE, int SLOTS,
          int ROWS>
struct tile_axis {
    enum {
        WINDOW = (TEST - 1) / ROW_SHIFT + 1,
        SPAN = ((ROWS + ROW_SHIFT - 2) / ROW_SHIFT + WINDOW) * POINTS, /* The block's points. */
        PRODUCTS = WINDOW * POINTS * TRIAL,
        FIRST_SLOT = BEFORE - (WINDOW - 1) * COLUMN_SHIFT,
    };
    typedef double table[ROWS][IS_STAGED ? PRODUCTS + 2 : 1];

    const sateen_assembly_axis &axis;
    int first_row;

    /* The first of the block's cells in a row's window. */
    int window_start(int row) const
    {
        return (first_row + row) / ROW_SHIFT - first_row / ROW_SHIFT;
    }

    /* Of one of the block's points. One that does not exist gets some other's weight. */
    int64_t weight_offset(int point) const
    {
        point += (first_row / ROW_SHIFT - (WINDOW - 1) - axis.slab_cell) * POINTS;
        return sateen_weight_offset(&axis, min(point, axis.slab_points - 1));
    }

    /* The row's test function times a trial function, for [cell][point][trial function]. */
    double product(int row, int entry) const
    {
        row += first_row;
        int cell = row / ROW_SHIFT - (WINDOW - 1) + entry / (POINTS * TRIAL);
        int a = row - cell * ROW_SHIFT;
        if (a >= TEST || cell < axis.first_cell || cell >= axis.end_cell) return 0;
        int64_t point = (int64_t)(cell - axis.first_cell) * POINTS + entry / TRIAL % POINTS;
        return axis.test[point * TEST + a] * axis.trial[point * TRIAL + entry % TRIAL];
    }

    void tabulate(table &products, int member, int team) const
    {
#pragma unroll 1
        for (int i = member; IS_STAGED && i < ROWS * PRODUCTS; i += team)
            products[i / PRODUCTS][i % PRODUCTS] = product(i / PRODUCTS, i % PRODUCTS);
    }

    /* Turns value(plane, cell of the block, point) into calls of store(plane, slot, sum). */
    template <typename Value, typename Store>
    __forceinline__ void contract(const table &products, int row, Value value, Store store) const
    {
        double sums[SLOTS][SHARE] = {};
        int start = window_start(row);
        SATEEN_UNROLL
        for (int cell = 0; cell < WINDOW; cell++) {
            int slot = FIRST_SLOT + cell * COLUMN_SHIFT;
#pragma unroll(IS_STAGED ? POINTS : 1)
            for (int q = 0; q < POINTS; q++) {
                int point = cell * POINTS + q;
                double values[SHARE];
                SATEEN_UNROLL
                for (int s = 0; s < SHARE; s++) values[s] = value(s, start + cell, q);
                SATEEN_UNROLL
                for (int b = 0; b < TRIAL; b++) {
                    int entry = point * TRIAL + b;
                    double factor = IS_STAGED ? products[row][entry] : product(row, entry);
                    SATEEN_UNROLL
                    for (int s = 0; s < SHARE; s++)
                        sums[slot + b][s] = fma(factor, values[s], sums[slot + b][s]);
                }
            }
            SATEEN_UNROLL
            for (int d = cell ? slot : 0; d < (cell + 1 < WINDOW ? slot + COLUMN_SHIFT : SLOTS);
                 d++) {
                SATEEN_UNROLL
                for (int s = 0; s < SHARE; s++) store(s, d, sums[d][s]);
            }
        }
    }
};

typedef tile_axis<POINTS1, TEST1, TRIAL1, ROW_SHIFT1, COLUMN_SHIFT1, BEFORE1, SLOTS1, ROWS1> axis1;
typedef tile_axis<POINTS2, TEST2, TRIAL2, ROW_SHIFT2, COLUMN_SHIFT2, BEFORE2, SLOTS2, ROWS2> axis2;

enum { LINES = ROWS1 * SLOTS1, COLUMNS = ROWS2 * LINES * SLOTS2 };
enum { GROUPS = PLANES / SHARE, CELL_STEPS = POINTS0 / PLANES, FETCHED = 3 };
/* Weights are fetched in pieces of WIDTH. */
enum { WIDTH = POINTS2 % 2 ? 1 : 2, PIECES = axis2::SPAN / WIDTH, CELL_PIECES = POINTS1 * PIECES };

/* What one step needs from global memory. The functions are those of two steps before. */
struct __align__(16) fetched_memory
{
    double test[PLANES][TEST0], trial[PLANES][TRIAL0];
    __align__(16) double weights[PLANES][IS_STAGED ? axis1::SPAN / POINTS1 * CELL_PITCH : 1];
};

struct block_memory {
    fetched_memory fetched[FETCHED];
    double lines[2][PLANES][LINES][axis2::SPAN | 1];
    double columns[2][PLANES][COLUMNS];
    __align__(16) axis1::table products1;
    __align__(16) axis2::table products2;
    int sources[IS_STAGED ? axis1::SPAN * PIECES : 1]; /* Of the pieces, in a plane of weights. */
};
static_assert(sizeof(block_memory) <= SHARED_BYTES, "the host's bound is too low");

/* A block's share of the slab. */
struct march {
    int row1, row2; /* Its first rows of those axes, */
    int begin, end; /* and all of axis 0. */
    int first_cell, steps;
};

SATEEN_INLINE const double *plane_weights(const sateen_assembly_job &job, const march &path,
                                          int plane)
{
    const sateen_assembly_axis *axis = &job.axes[0];
    return job.weights +
           sateen_weight_offset(axis, (path.first_cell - axis->slab_cell) * POINTS0 + plane);
}

/* Each fetcher writes the sources that it reads. */
SATEEN_INLINE void find_sources(const sateen_assembly_job &job, const march &path, int member,
                                int *sources)
{
    const axis1 along1 = {job.axes[1], path.row1};
    const axis2 along2 = {job.axes[2], path.row2};
#pragma unroll 1
    for (int piece = member; piece < axis1::SPAN * PIECES; piece += FETCHERS)
        sources[piece] = (int)(along1.weight_offset(piece / PIECES) +
                               (along2.weight_offset(piece % PIECES * WIDTH) & -WIDTH));
}

SATEEN_INLINE void fetch_weights(const double *weights, int64_t plane_stride, const int *sources,
                                 int member, fetched_memory &to)
{
#pragma unroll 4
    for (int piece = member; piece < axis1::SPAN * PIECES; piece += FETCHERS) {
        const double *from = weights + sources[piece];
        int place = piece / CELL_PIECES * CELL_PITCH + piece % CELL_PIECES * WIDTH;
        SATEEN_UNROLL
        for (int plane = 0; plane < PLANES; plane++, from += plane_stride) {
            if (WIDTH == 2)
                sateen_start_pair_copy(&to.weights[plane][place], from);
            else
                sateen_start_copy(&to.weights[plane][place], from);
        }
    }
}

SATEEN_INLINE void fetch_table(double *to, const double *from, int count, int member)
{
#pragma unroll 1
    for (int i = member; i < count; i += FETCHERS) sateen_start_copy(to + i, from + i);
}

SATEEN_INLINE void fetch(const sateen_assembly_job &job, const march &path, int member,
                         block_memory &memory)
{
    const sateen_assembly_axis &axis = job.axes[0];
    if (IS_STAGED) find_sources(job, path, member, memory.sources);
#pragma unroll 1
    for (int step = -2; step < path.steps + 2; step++) {
        if (step >= 0) {
            sateen_wait_for_copies<1>();
            __barrier_sync(0);
        }
        fetched_memory &to = memory.fetched[(step + 2) % FETCHED];
        if (IS_STAGED && step + 2 < path.steps)
            fetch_weights(plane_weights(job, path, (step + 2) * PLANES), axis.weight_stride,
                          memory.sources, member, to);
        int64_t point = (path.first_cell - axis.first_cell) * POINTS0 + step * PLANES;
        if (step >= 0 && step < path.steps) {
            fetch_table(to.test[0], axis.test + point * TEST0, PLANES * TEST0, member);
            fetch_table(to.trial[0], axis.trial + point * TRIAL0, PLANES * TRIAL0, member);
        }
        sateen_end_batch_of_copies();
    }
}

SATEEN_INLINE void contract_axis1(const sateen_assembly_job &job, const march &path, int member,
                                  block_memory &memory)
{
    const axis1 along1 = {job.axes[1], path.row1};
    const axis2 along2 = {job.axes[2], path.row2};
    along1.tabulate(memory.products1, member, TEAM1);
#pragma unroll 1
    for (int step = 0; step < path.steps + 2; step++) {
        __barrier_sync(0);
#pragma unroll 1
        for (int task = member; task < GROUPS * ROWS1 * LANES1; task += TEAM1) {
            int k = task % LANES1, row = task / LANES1 % ROWS1;
            int plane = task / (LANES1 * ROWS1) * SHARE;
            if (step >= path.steps || k >= axis2::SPAN) continue;
            auto weight = [&](int s, int cell, int q) {
                const fetched_memory &fetched = memory.fetched[step % FETCHED];
                if (IS_STAGED)
                    return fetched.weights[plane + s][cell * CELL_PITCH + q * axis2::SPAN + k];
                const double *weights = plane_weights(job, path, step * PLANES + plane + s);
                return weights[along1.weight_offset(cell * POINTS1 + q) + along2.weight_offset(k)];
            };
            auto store = [&](int s, int slot, double sum) {
                memory.lines[step % 2][plane + s][row * SLOTS1 + slot][k] = sum;
            };
            along1.contract(memory.products1, row, weight, store);
        }
    }
}

SATEEN_INLINE void contract_axis2(const sateen_assembly_job &job, const march &path, int member,
                                  block_memory &memory)
{
    const axis2 along2 = {job.axes[2], path.row2};
    along2.tabulate(memory.products2, member, TEAM2);
#pragma unroll 1
    for (int step = -1; step <= path.steps; step++) {
        __barrier_sync(0);
#pragma unroll 1
        for (int task = member; task < GROUPS * ROWS2 * LANES2; task += TEAM2) {
            int line = task % LANES2, row = task / LANES2 % ROWS2;
            int plane = task / (LANES2 * ROWS2) * SHARE;
            if (step < 0 || step == path.steps || line >= LINES) continue;
            auto value = [&](int s, int cell, int q) {
                return memory.lines[step % 2][plane + s][line][cell * POINTS2 + q];
            };
            auto store = [&](int s, int slot, double sum) {
                memory.columns[step % 2][plane + s][(row * LINES + line) * SLOTS2 + slot] = sum;
            };
            along2.contract(memory.products2, row, value, store);
        }
    }
}

SATEEN_INLINE void add_planes(const fetched_memory &functions, const double (*values)[COLUMNS],
                              int column, double (*open)[SLOTS0])
{
    /* From degree 5 on, the registers hold only one plane's functions beside the sums. */
#pragma unroll(TEST0 *TRIAL0 <= 25 ? PLANES : 1)
    for (int plane = 0; plane < PLANES; plane++) {
        SATEEN_UNROLL
        for (int a = 0; a < TEST0; a++) {
            double tested = functions.test[plane][a] * values[plane][column];
            SATEEN_UNROLL
            for (int b = 0; b < TRIAL0; b++) {
                double &entry = open[a][BEFORE0 + b - COLUMN_SHIFT0 * (a / ROW_SHIFT0)];
                entry = fma(tested, functions.trial[plane][b], entry);
            }
        }
    }
}

/* Where a column's next row goes. Only the rows 0 to count - 1 are written. */
struct cursor {
    double *entries;
    int row, count;
};

/* Writes the rows that a cell finishes, and moves the others down. */
SATEEN_INLINE void close_rows(const sateen_assembly_axis &axis, double (*open)[SLOTS0], cursor &to)
{
    SATEEN_UNROLL
    for (int a = 0; a < ROW_SHIFT0; a++, to.row++, to.entries += axis.row_stride) {
        if ((unsigned)to.row >= (unsigned)to.count) continue;
        SATEEN_UNROLL
        for (int d = 0; d < SLOTS0; d++) to.entries[d * axis.slot_stride] = open[a][d];
    }
    SATEEN_UNROLL
    for (int a = 0; a < TEST0; a++) {
        SATEEN_UNROLL
        for (int d = 0; d < SLOTS0; d++)
            open[a][d] = a + ROW_SHIFT0 < TEST0 ? open[a + ROW_SHIFT0][d] : 0;
    }
}

SATEEN_INLINE void contract_axis0(const sateen_assembly_job &job, const march &path, int member,
                                  const block_memory &memory)
{
    const sateen_assembly_axis *axes = job.axes;
    int column = min(member, COLUMNS - 1), line = column / SLOTS2 % LINES;
    int row0 = path.first_cell * ROW_SHIFT0, row1 = path.row1 + line / SLOTS1;
    int row2 = path.row2 + column / (SLOTS2 * LINES);
    bool exists = member < COLUMNS && row1 < axes[1].end && row2 < axes[2].end;
    cursor to = {job.matrix + row0 * axes[0].row_stride + row1 * axes[1].row_stride +
                     row2 * axes[2].row_stride + line % SLOTS1 * axes[1].slot_stride +
                     column % SLOTS2 * axes[2].slot_stride,
                 row0 - path.begin, exists ? path.end - path.begin : 0};
    double open[TEST0][SLOTS0] = {};
    __barrier_sync(0);
    __barrier_sync(0);
#pragma unroll 1
    for (unsigned step = 0; step < path.steps; step++) {
        __barrier_sync(0);
        add_planes(memory.fetched[(step + 2) % FETCHED], memory.columns[step % 2], column, open);
        if ((step + 1) % CELL_STEPS == 0) close_rows(axes[0], open, to);
    }
#pragma unroll 1
    while (to.row < to.count) close_rows(axes[0], open, to);
}

/* Each team has a loop of its own, so that their values do not compete for registers. */
SATEEN_KERNEL(assemble, sateen_assembly_job, THREADS, BLOCKS)
{
    SATEEN_SHARED(block_memory, memory);
    const sateen_assembly_axis *axes = args.axes;
    int blocks1 = (axes[1].end - axes[1].begin + ROWS1 - 1) / ROWS1;
    int blocks2 = (axes[2].end - axes[2].begin + ROWS2 - 1) / ROWS2, block = blockIdx.x;
    march path;
    path.row1 = axes[1].begin + block / blocks2 % blocks1 * ROWS1;
    path.row2 = axes[2].begin + block % blocks2 * ROWS2;
    path.begin = axes[0].begin + block / blocks2 / blocks1 * args.march_rows;
    path.end = min(path.begin + args.march_rows, axes[0].end);
    path.first_cell = axes[0].starts[path.begin];
    path.steps =
        (min((path.end - 1) / ROW_SHIFT0 + 1, axes[0].end_cell) - path.first_cell) * CELL_STEPS;
    int thread = threadIdx.x;
    if (thread < TEAM1)
        contract_axis1(args, path, thread, *memory);
    else if (thread < TEAM1 + TEAM2)
        contract_axis2(args, path, thread - TEAM1, *memory);
    else if (thread < TEAM1 + TEAM2 + FETCHERS)
        fetch(args, path, thread - TEAM1 - TEAM2, *memory);
    else
        contract_axis0(args, path, thread - TEAM1 - TEAM2 - FETCHERS, *memory);
}
