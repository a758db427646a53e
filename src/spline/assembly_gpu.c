#include "spline/assembly_gpu.h"

#include "runtime/integer.h"

enum { WARP = 32, MOST_THREADS = 1024, TEAMS = 3, MOST_COLUMNS = MOST_THREADS - TEAMS * WARP };

/* The constants of kernels/assembly.cu. */
typedef struct {
    const sateen_assembly_axis *axes;
    const sateen_band *bands;
    int rows[SATEEN_AXES];
    int planes;
    bool is_staged;
    int most_threads;

    /* These follow from the above. */
    int share, columns, threads, cell_pitch;
    int lanes[SATEEN_AXES], teams[TEAMS]; /* The first team fetches. */
    int64_t shared_bytes;
} block_shape;

static int window_cells(const block_shape *shape, int a)
{
    return (shape->axes[a].test_size - 1) / shape->bands[a].row_shift + 1;
}

/* The points that a block's rows reach along axis 1 or 2. */
static int span(const block_shape *shape, int a)
{
    int shift = shape->bands[a].row_shift;
    return ((shape->rows[a] + shift - 2) / shift + window_cells(shape, a)) * shape->axes[a].points;
}

/* Up to a multiple of half a warp, where that idles few lanes. */
static int pad_lanes(int lanes)
{
    int padded = (int)sateen_round_up(lanes, WARP / 2);
    return 4 * padded <= 5 * lanes ? padded : lanes;
}

static void size_teams(block_shape *shape)
{
    enum { HELD_SUMS = 16, FETCHED_POINTS = 6, MOST_FETCHERS = 3 * WARP };
    const sateen_assembly_axis *axes = shape->axes;
    int widest = (int)sateen_max(axes[1].trial_size, axes[2].trial_size);
    int held = (int)sateen_max(HELD_SUMS, (int64_t)axes[0].test_size * axes[0].trial_size);
    shape->share = sateen_largest_divisor(shape->planes, held / widest);
    shape->lanes[1] = pad_lanes(span(shape, 2));
    shape->lanes[2] = pad_lanes(shape->rows[1] * axes[1].slots);
    shape->columns = shape->rows[1] * axes[1].slots * shape->rows[2] * axes[2].slots;
    shape->threads = (int)sateen_round_up(shape->columns, WARP);
    for (int team = 0; team < TEAMS; team++) {
        int tasks = team ? shape->planes / shape->share * shape->rows[team] * shape->lanes[team]
                         : span(shape, 1) * span(shape, 2) / FETCHED_POINTS + 1;
        int room = (MOST_THREADS - shape->threads) / WARP / (TEAMS - team) * WARP;
        if (team == 0) room = (int)sateen_min(room, MOST_FETCHERS);
        shape->teams[team] = (int)sateen_max(WARP, sateen_min(sateen_round_up(tasks, WARP), room));
        shape->threads += shape->teams[team];
    }
    if (shape->threads <= shape->most_threads) return;
    shape->threads -= shape->teams[0] - WARP;
    shape->teams[0] = WARP;
}

static block_shape complete(block_shape shape)
{
    enum { FETCHED = 3, PADDING = 12, BANKS = 16 };
    const sateen_assembly_axis *axes = shape.axes;
    size_teams(&shape);
    int cell_weights = axes[1].points * span(&shape, 2), cells = span(&shape, 1) / axes[1].points;
    shape.cell_pitch = cell_weights + ((shape.lanes[1] - cell_weights) & (BANKS - 1));
    int64_t fetched = axes[0].test_size + axes[0].trial_size +
                      (shape.is_staged ? (int64_t)cells * shape.cell_pitch : 1);
    int64_t lines = (int64_t)shape.rows[1] * axes[1].slots * (span(&shape, 2) | 1);
    int64_t doubles = shape.planes * (FETCHED * fetched + 2 * (lines + shape.columns)) + PADDING;
    for (int a = 1; a < SATEEN_AXES; a++) {
        int64_t products = (int64_t)window_cells(&shape, a) * axes[a].points * axes[a].trial_size;
        doubles += shape.rows[a] * (shape.is_staged * products + 2);
    }
    int64_t sources =
        shape.is_staged ? (int64_t)cells * cell_weights / (2 - axes[2].points % 2) : 1;
    shape.shared_bytes = doubles * (int64_t)sizeof(double) + sources * (int64_t)sizeof(int);
    return shape;
}

/* The most threads on a multiprocessor that leave each the registers for its open rows. */
static int resident_threads(const sateen_assembly_axis *axis)
{
    enum { REGISTERS = 1 << 16, OTHER_REGISTERS = 48, GRAIN = 4 * WARP };
    int sums = axis->test_size * axis->trial_size + axis->test_size * (axis->test_size - 1) / 2;
    int threads = REGISTERS / (int)sateen_round_up(2 * sums + OTHER_REGISTERS, 8) / GRAIN * GRAIN;
    return (int)sateen_max(2 * (int64_t)GRAIN, sateen_min(threads, MOST_THREADS));
}

/* The tile grows along both axes in turn, since a square one reads the fewest weights twice. */
static block_shape choose_shape(block_shape shape, int64_t most_bytes)
{
    enum { MOST_PLANES = 6 };
    const sateen_assembly_axis *axes = shape.axes;
    shape.planes = sateen_largest_divisor(axes[0].points, MOST_PLANES);
    shape.is_staged = true;
    while (shape.planes > 1 && complete(shape).shared_bytes > most_bytes)
        shape.planes = sateen_largest_divisor(axes[0].points, shape.planes - 1);
    shape.is_staged = complete(shape).shared_bytes <= most_bytes;
    for (int turn = 0;; turn++) {
        int a = 2 - turn % 2;
        if (shape.rows[a] >= axes[a].rows) a = SATEEN_AXES - a;
        block_shape larger = shape;
        larger.rows[a] *= 2;
        larger = complete(larger);
        if (shape.rows[a] >= axes[a].rows || larger.threads > shape.most_threads ||
            larger.columns > shape.most_threads * 3 / 4 || larger.shared_bytes > most_bytes)
            return complete(shape);
        shape = larger;
    }
}

sateen_status sateen_assembly_kernel_create(sateen_store *store, const sateen_assembly_axis *axes,
                                            const sateen_band *bands, sateen_assembly_kernel *out)
{
    enum { PER_AXIS = 8, COMMON = 12, LEAST_CELLS = 4, TWO_BLOCKS = 768 };
    if (axes[1].slots * axes[2].slots > MOST_COLUMNS)
        return sateen_fail(SATEEN_INVALID,
                           "a row has %d x %d slots in its last two directions: a GPU assembles at "
                           "most %d",
                           axes[1].slots, axes[2].slots, MOST_COLUMNS);
    sateen_cuda *cuda = store->ctx->cuda;
    int64_t most_bytes = sateen_cuda_describe(cuda)->shared_bytes;
    int resident = resident_threads(&axes[0]);
    /* Where registers allow two blocks, they fill each other's waits. */
    block_shape shape = {axes, bands, .rows = {LEAST_CELLS * bands[0].row_shift, 1, 1},
                         .most_threads = resident > TWO_BLOCKS ? resident / 2 : resident};
    shape = choose_shape(shape, most_bytes);
    int64_t blocks = sateen_min(resident / shape.threads, most_bytes / shape.shared_bytes);
    sateen_define defines[COMMON + PER_AXIS * SATEEN_AXES] = {
        {"THREADS", -1, shape.threads},
        {"BLOCKS", -1, (int)sateen_max(blocks, 1)},
        {"SHARED_BYTES", -1, (int)shape.shared_bytes},
        {"PLANES", -1, shape.planes},
        {"SHARE", -1, shape.share},
        {"IS_STAGED", -1, shape.is_staged},
        {"CELL_PITCH", -1, shape.cell_pitch},
        {"FETCHERS", -1, shape.teams[0]},
        {"TEAM", 1, shape.teams[1]},
        {"TEAM", 2, shape.teams[2]},
        {"LANES", 1, shape.lanes[1]},
        {"LANES", 2, shape.lanes[2]}};
    sateen_define *next = defines + COMMON;
    for (int a = 0; a < SATEEN_AXES; a++) {
        *next++ = (sateen_define){"POINTS", a, axes[a].points};
        *next++ = (sateen_define){"TEST", a, axes[a].test_size};
        *next++ = (sateen_define){"TRIAL", a, axes[a].trial_size};
        *next++ = (sateen_define){"ROW_SHIFT", a, bands[a].row_shift};
        *next++ = (sateen_define){"COLUMN_SHIFT", a, bands[a].column_shift};
        *next++ = (sateen_define){"BEFORE", a, bands[a].before};
        *next++ = (sateen_define){"SLOTS", a, axes[a].slots};
        *next++ = (sateen_define){"ROWS", a, out->rows[a] = shape.rows[a]};
    }
    sateen_cuda_module *module;
    SATEEN_TRY(sateen_store_module(store, "assembly.cu", defines, SATEEN_LENGTH(defines), &module));
    return sateen_cuda_kernel_find(cuda, module, "assemble", shape.threads, (int)shape.shared_bytes,
                                   &out->kernel);
}

/* Longer marches repeat fewer cells, and shorter ones leave less of the last wave empty. */
static int choose_march_rows(const sateen_assembly_kernel *kernel, int64_t tiles, int64_t rows)
{
    enum { MOST_WAVES = 8 };
    int64_t resident = sateen_max(kernel->kernel.resident_blocks, 1), best = rows,
            least = INT64_MAX;
    for (int64_t waves = 1; waves <= MOST_WAVES; waves++) {
        int64_t marches = sateen_max(1, waves * resident / tiles);
        int64_t length = sateen_round_up(sateen_ceil_div(rows, marches), kernel->rows[0]);
        int64_t steps = sateen_ceil_div(tiles * sateen_ceil_div(rows, length), resident) *
                        (length + 2 * (int64_t)kernel->rows[0]);
        if (steps >= least) continue;
        least = steps;
        best = length;
    }
    return (int)best;
}

sateen_status sateen_assembly_kernel_launch(sateen_cuda *cuda, const sateen_assembly_kernel *kernel,
                                            sateen_assembly_job job)
{
    int64_t tiles = 1, rows = job.axes[0].end - job.axes[0].begin;
    for (int a = 1; a < SATEEN_AXES; a++)
        tiles *= sateen_ceil_div(job.axes[a].end - job.axes[a].begin, kernel->rows[a]);
    job.march_rows = choose_march_rows(kernel, tiles, rows);
    return sateen_cuda_launch(cuda, &kernel->kernel, tiles * sateen_ceil_div(rows, job.march_rows),
                              &job);
}
