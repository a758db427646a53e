#include "spline/tiles.h"

#include <omp.h>
#include <stdlib.h>

#include "grid/box.h"
#include "runtime/integer.h"
#include "spline/collective.h"

enum { THREADED_ROWS = 4096 };

/* The axes of the jobs and of the grid of tiles are in the points' order. */
struct sateen_tiles {
    sateen_store store;
    const sateen_points *points;
    bool has_x;
    sateen_tile_job job;
    sateen_box grid; /* Of the tiles. */
    sateen_gather_job gather;
    sateen_vector
        *spilled; /* On a split grid: the sums, with those of other ranks in the ghosts. */

    sateen_tile_layout layout;
    double *scratch; /* For all threads. */

    int share; /* The points of axis 1 that one GPU thread takes. */
    sateen_cuda_kernel tile_kernel, gather_kernel;
};

/* The functions that `cells` cells touch. */
static int reach(int cells, int shift, int size)
{
    return (cells - 1) * shift + size;
}

/* Tabulates the owned cells. `size` counts the functions of a cell with distinct coefficients. */
static sateen_status tabulate_role(sateen_tiles *tiles, const sateen_spline_space *space, int a,
                                   sateen_role role, int *size, double **table)
{
    const sateen_box *owned = &tiles->points->owned;
    SATEEN_TRY(sateen_points_tabulate(tiles->points, space, a, role, owned->begin[a], owned->end[a],
                                      &tiles->store.host, table));
    *size = sateen_axis_terms(&space->axes[a]);
    sateen_axis_fold(&space->axes[a], sateen_box_extent(owned, a) * tiles->points->per_group[a],
                     *table, *table);
    return SATEEN_OK;
}

/* A diagonal entry is the integral of a test function times the trial function of its number. In a
 * short periodic direction that ranks split, a cell's functions repeat the `size` numbers. */
static void square_table(const sateen_tile_axis *axis, int64_t size, const double *trial,
                         double *test)
{
    for (int64_t point = 0; point < (int64_t)axis->cells * axis->points; point++) {
        for (int a = 0; a < axis->test_size; a++) {
            double sum = 0;
            for (int64_t b = a % size; b < axis->trial_size; b += size)
                sum += trial[point * axis->trial_size + b];
            test[point * axis->test_size + a] *= sum;
        }
    }
}

static sateen_status tabulate(sateen_tiles *tiles, int place, const sateen_spline_space *trial,
                              const sateen_spline_space *test)
{
    int a = tiles->points->order[place];
    sateen_tile_axis *axis = &tiles->job.axes[place];
    *axis = (sateen_tile_axis){.cells = (int)sateen_box_extent(&tiles->points->owned, a),
                               .points = tiles->points->per_group[a],
                               .row_shift = test->axes[a].basis.multiplicity,
                               .trial_size = 1,
                               .column_shift = 1};
    int64_t count = (int64_t)axis->cells * axis->points;
    double *tests, *trials;
    SATEEN_TRY(tabulate_role(tiles, test, a, SATEEN_TEST, &axis->test_size, &tests));
    if (trial) {
        SATEEN_TRY(tabulate_role(tiles, trial, a, SATEEN_TRIAL, &axis->trial_size, &trials));
        axis->trial = trials;
        axis->column_shift = trial->axes[a].basis.multiplicity;
        axis->period = trial->axes[a].locator.period;
        if (!tiles->has_x) square_table(axis, test->axes[a].size, trials, tests);
        if (tiles->job.adds_weights && place == 0) /* So that the spline is subtracted. */
            for (int64_t i = 0; i < count * axis->trial_size; i++) trials[i] *= -1;
        SATEEN_TRY(sateen_store_share(&tiles->store, count * axis->trial_size, &axis->trial));
    }
    axis->test = tests;
    return sateen_store_share(&tiles->store, count * axis->test_size, &axis->test);
}

static int64_t tile_count(const sateen_tile_axis *axes)
{
    int64_t count = 1;
    for (int a = 0; a < SATEEN_AXES; a++)
        count *= sateen_ceil_div(axes[a].cells, axes[a].tile_cells);
    return count;
}

/* At most `most` cells, and so many that the tiles are of about one size. */
static void fit_tile(sateen_tile_axis *axis, int most)
{
    int64_t tiles = sateen_ceil_div(axis->cells, sateen_max(most, 1));
    axis->tile_cells = (int)sateen_ceil_div(axis->cells, tiles);
}

/* The order of the sums follows the tiles, so their shape ignores the number of threads. */
static void shape_for_cpu(sateen_tiles *tiles)
{
    enum { LINE_POINTS = 256, PLANE_POINTS = 4096, ENOUGH_TILES = 32, LEAST_CELLS = 4 };
    enum { SAMPLED_POINTS = 1 << 16 };
    sateen_tile_axis *axes = tiles->job.axes;
    fit_tile(&axes[2], LINE_POINTS / axes[2].points);
    int line = axes[2].tile_cells * axes[2].points;
    fit_tile(&axes[1], (int)sateen_min(16, PLANE_POINTS / (line * axes[1].points)));
    int cell_points = axes[0].points * axes[1].tile_cells * axes[1].points * line;
    int64_t sampled_cells = sateen_max(8, sateen_min(32, SAMPLED_POINTS / cell_points));
    fit_tile(&axes[0], tiles->has_x ? 32 : (int)sampled_cells);
    for (int a = 0; a < 2; a++)
        while (tile_count(axes) < ENOUGH_TILES && axes[a].tile_cells >= 2 * LEAST_CELLS)
            fit_tile(&axes[a], (axes[a].tile_cells + 1) / 2);
}

static sateen_status prepare_cpu(sateen_tiles *tiles)
{
    shape_for_cpu(tiles);
    const sateen_tile_axis *axes = tiles->job.axes;
    sateen_tile_layout *layout = &tiles->layout;
    /* Odd counts of cache lines keep lines and planes out of each other's cache sets. */
    int64_t line =
        sateen_ceil_div((int64_t)axes[2].tile_cells * axes[2].points, SATEEN_LINE_DOUBLES) | 1;
    layout->pitch = line * SATEEN_LINE_DOUBLES;
    layout->plane = (axes[1].tile_cells * axes[1].points | 1) * layout->pitch;
    int64_t rows = sateen_max(reach(axes[1].tile_cells, axes[1].column_shift, axes[1].trial_size),
                              reach(axes[1].tile_cells, axes[1].row_shift, axes[1].test_size));
    layout->rows = sateen_round_up(
        reach(axes[2].tile_cells, axes[2].column_shift, axes[2].trial_size), SATEEN_LINE_DOUBLES);
    layout->products = layout->rows + rows * layout->pitch;
    layout->in = layout->products + axes[0].points * layout->pitch;
    layout->out = layout->in + axes[0].trial_size * layout->plane;
    layout->size = layout->out + axes[0].test_size * layout->plane;
    return sateen_store_zeros(&tiles->store, layout->size * tiles->store.ctx->threads,
                              &tiles->scratch);
}

static int block_threads(const sateen_tiles *tiles)
{
    const sateen_tile_axis *axes = tiles->job.axes;
    return axes[1].tile_cells * (axes[1].points / tiles->share) * axes[2].tile_cells *
           axes[2].points;
}

/* The size of `tile_memory` in tiles.cu. */
static int shared_bytes(const sateen_tiles *tiles)
{
    const sateen_tile_axis *axes = tiles->job.axes;
    int line = axes[2].tile_cells * axes[2].points, columns = 1;
    int doubles = line * axes[2].test_size + block_threads(tiles) * axes[1].test_size +
                  reach(axes[1].tile_cells, axes[1].row_shift, axes[1].test_size) * (line + 1);
    for (int a = 0; a < SATEEN_AXES; a++) {
        const sateen_tile_axis *axis = &axes[a];
        if (a < 2)
            doubles += axis->tile_cells * axis->points * (axis->test_size + axis->trial_size);
        if (a > 0 || tiles->has_x)
            columns *= reach(axis->tile_cells, axis->column_shift, axis->trial_size);
    }
    return (int)sateen_round_up(doubles + columns, 2) * (int)sizeof(double);
}

/* Powers of two keep the kernels few. */
static void fit_block(sateen_tile_axis *axis, int most)
{
    axis->tile_cells = 1;
    while (2 * axis->tile_cells <= most && axis->tile_cells < axis->cells) axis->tile_cells *= 2;
}

static void shape_for_gpu(sateen_tiles *tiles)
{
    enum { WARP = 32, THREADS = 128, REGISTER_DOUBLES = 48, SHARED_BYTES = 48 << 10 };
    enum { ENOUGH_TILES = 1024 };
    sateen_tile_axis *axes = tiles->job.axes;
    int held = axes[0].points + axes[0].trial_size + axes[0].test_size;
    tiles->share = sateen_largest_divisor(axes[1].points, REGISTER_DOUBLES / held);
    int cell_threads = axes[1].points / tiles->share * axes[2].points;
    fit_block(&axes[2], (int)sateen_min(WARP * 3 / 2 / axes[2].points, THREADS / cell_threads));
    fit_block(&axes[1], THREADS * 3 / 2 / (cell_threads * axes[2].tile_cells));
    fit_block(&axes[2], THREADS * 3 / 2 / (cell_threads * axes[1].tile_cells));
    fit_block(&axes[0], tiles->has_x ? 32 : 8);
    while (axes[0].tile_cells > 2 && tile_count(axes) < ENOUGH_TILES) axes[0].tile_cells /= 2;
    for (int a = 0; a < SATEEN_AXES; a++)
        while (axes[a].tile_cells > 1 && shared_bytes(tiles) > SHARED_BYTES)
            axes[a].tile_cells /= 2;
}

static sateen_status prepare_gpu(sateen_tiles *tiles)
{
    enum { RESIDENT_THREADS = 384, PER_AXIS = 6, COMMON = 4 };
    shape_for_gpu(tiles);
    int threads = block_threads(tiles);
    sateen_define defines[COMMON + PER_AXIS * SATEEN_AXES] = {
        {"HAS_X", -1, tiles->has_x},
        {"ADDS_WEIGHTS", -1, tiles->job.adds_weights},
        {"SHARE", -1, tiles->share},
        {"BLOCKS", -1, (int)sateen_max(1, sateen_min(8, RESIDENT_THREADS / threads))}};
    sateen_define *next = defines + COMMON;
    for (int a = 0; a < SATEEN_AXES; a++) {
        const sateen_tile_axis *axis = &tiles->job.axes[a];
        *next++ = (sateen_define){"POINTS", a, axis->points};
        *next++ = (sateen_define){"TRIAL", a, axis->trial_size};
        *next++ = (sateen_define){"TEST", a, axis->test_size};
        *next++ = (sateen_define){"COLUMN_SHIFT", a, axis->column_shift};
        *next++ = (sateen_define){"ROW_SHIFT", a, axis->row_shift};
        *next++ = (sateen_define){"CELLS", a, axis->tile_cells};
    }
    sateen_cuda *cuda = tiles->store.ctx->cuda;
    sateen_cuda_module *module;
    SATEEN_TRY(
        sateen_store_module(&tiles->store, "tiles.cu", defines, SATEEN_LENGTH(defines), &module));
    SATEEN_TRY(sateen_cuda_kernel_find(cuda, module, "tiles", threads, shared_bytes(tiles),
                                       &tiles->tile_kernel));
    return sateen_cuda_kernel_find(cuda, module, "gather", SATEEN_GATHER_THREADS, 0,
                                   &tiles->gather_kernel);
}

/* Lists the partial sums of each row along one axis. */
static sateen_status plan_gather(sateen_tiles *tiles, int a, int period)
{
    const sateen_tile_axis *axis = &tiles->job.axes[a];
    int rows = period ? period : reach(axis->cells, axis->row_shift, axis->test_size);
    int64_t partials = tiles->grid.end[a] * axis->tile_rows, *offsets;
    int *starts;
    SATEEN_TRY(sateen_arena_array(&tiles->store.host, rows + 2, &starts));
    SATEEN_TRY(sateen_arena_array(&tiles->store.host, partials, &offsets));
    for (int round = 0; round < 2; round++) { /* The first counts, and the second places. */
        for (int tile = 0; tile < tiles->grid.end[a]; tile++) {
            sateen_tile_span span = sateen_tile_find(axis, tile);
            for (int i = 0; i < reach(span.cells, axis->row_shift, axis->test_size); i++) {
                int row = (span.first_cell * axis->row_shift + i) % rows;
                if (round == 0)
                    starts[row + 2]++;
                else
                    offsets[starts[row + 1]++] = span.partial_offset + i * axis->partial_stride;
            }
        }
        for (int row = 2; round == 0 && row < rows + 2; row++) starts[row] += starts[row - 1];
    }
    tiles->gather.axes[a].rows = rows;
    tiles->gather.axes[a].starts = starts;
    tiles->gather.axes[a].offsets = offsets;
    SATEEN_TRY(sateen_store_share(&tiles->store, rows + 1, &tiles->gather.axes[a].starts));
    return sateen_store_share(&tiles->store, partials, &tiles->gather.axes[a].offsets);
}

static sateen_status build(sateen_tiles *tiles, const sateen_spline_space *trial,
                           const sateen_spline_space *test)
{
    for (int a = 0; a < SATEEN_AXES; a++) SATEEN_TRY(tabulate(tiles, a, trial, test));
    SATEEN_TRY(test->ctx->cuda ? prepare_gpu(tiles) : prepare_cpu(tiles));
    int64_t partials = 1;
    tiles->grid.ndim = SATEEN_AXES;
    for (int a = SATEEN_AXES - 1; a >= 0; a--) {
        sateen_tile_axis *axis = &tiles->job.axes[a];
        tiles->grid.end[a] = sateen_ceil_div(axis->cells, axis->tile_cells);
        axis->tile_rows = reach(axis->tile_cells, axis->row_shift, axis->test_size);
        axis->partial_stride = partials;
        partials *= tiles->grid.end[a] * axis->tile_rows;
        SATEEN_TRY(plan_gather(tiles, a, test->axes[tiles->points->order[a]].locator.period));
    }
    SATEEN_TRY(sateen_store_zeros(&tiles->store, partials, &tiles->job.partials));
    tiles->gather.partials = tiles->job.partials;
    if (!sateen_halo_is_split(&test->vectors->halo)) return SATEEN_OK;
    return sateen_vector_create(test->vectors, &tiles->spilled);
}

sateen_status sateen_tiles_create(sateen_tiles_task task, const sateen_points *points,
                                  const sateen_spline_space *trial, const sateen_spline_space *test,
                                  sateen_tiles **out)
{
    *out = NULL;
    sateen_tiles *tiles = calloc(1, sizeof *tiles);
    if (!tiles) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a quadrature plan");
    tiles->store.ctx = test->ctx;
    tiles->points = points;
    tiles->has_x = task == SATEEN_TILES_PRODUCT || task == SATEEN_TILES_RESIDUAL;
    tiles->job.adds_weights = task == SATEEN_TILES_RESIDUAL;
    sateen_status status = build(tiles, task == SATEEN_TILES_LOAD ? NULL : trial, test);
    if (status == SATEEN_OK)
        *out = tiles;
    else
        sateen_tiles_destroy(tiles);
    return status;
}

void sateen_tiles_destroy(sateen_tiles *tiles)
{
    if (!tiles) return;
    sateen_vector_destroy(tiles->spilled);
    sateen_store_clear(&tiles->store);
    free(tiles);
}

/* The global cells of a box of tiles. */
static sateen_box cells_of(const sateen_tiles *tiles, sateen_box box)
{
    const sateen_box *owned = &tiles->points->owned;
    sateen_box cells = {.ndim = SATEEN_AXES};
    for (int a = 0; a < SATEEN_AXES; a++) {
        int axis = tiles->points->order[a];
        cells.begin[axis] = owned->begin[axis] + box.begin[a] * tiles->job.axes[a].tile_cells;
        cells.end[axis] = owned->begin[axis] + box.end[a] * tiles->job.axes[a].tile_cells;
    }
    return sateen_box_intersect(&cells, owned);
}

/* `weights` holds the samples of these tiles. */
static sateen_tile_job make_job(const sateen_tiles *tiles, const sateen_box *box,
                                const double *weights, const sateen_vector *x)
{
    sateen_tile_job job = tiles->job;
    sateen_box cells = cells_of(tiles, *box);
    sateen_view shape = sateen_points_view(tiles->points, &cells, NULL);
    job.weights = weights;
    job.x = x ? x->owned.data : NULL;
    for (int a = 0; a < SATEEN_AXES; a++) {
        job.axes[a].first_tile = (int)box->begin[a];
        job.axes[a].tiles = (int)sateen_box_extent(box, a);
        job.axes[a].weight_stride = shape.stride[tiles->points->order[a]];
        job.axes[a].x_stride = x ? x->owned.stride[tiles->points->order[a]] : 0;
    }
    return job;
}

static void integrate_on_thread(const sateen_tiles *tiles, const sateen_tile_job *job, int64_t tile)
{
    sateen_tile_function *integrate =
        SATEEN_ISA_SELECT(tiles->store.ctx->isa, sateen_integrate_tile);
    integrate(job, &tiles->layout, tile,
              tiles->scratch + omp_get_thread_num() * tiles->layout.size);
}

static sateen_status run_tiles(sateen_tiles *tiles, const sateen_box *box, const double *weights,
                               const sateen_vector *x)
{
    sateen_context *ctx = tiles->store.ctx;
    sateen_tile_job job = make_job(tiles, box, weights, x);
    int64_t count = sateen_box_volume(box);
    if (ctx->cuda) return sateen_cuda_launch(ctx->cuda, &tiles->tile_kernel, count, &job);
#pragma omp parallel for schedule(dynamic) num_threads(ctx->threads) if (count > 1)
    for (int64_t tile = 0; tile < count; tile++) integrate_on_thread(tiles, &job, tile);
    return SATEEN_OK;
}

/* Adds the line's partial sums along axes 0 and 1 onto its first ones, and then along axis 2. */
static void gather_line(sateen_gather_job job, int64_t length, int i, int j)
{
    double *total = NULL;
    for (int a = job.axes[0].starts[i]; a < job.axes[0].starts[i + 1]; a++) {
        for (int b = job.axes[1].starts[j]; b < job.axes[1].starts[j + 1]; b++) {
            double *line = job.partials + job.axes[0].offsets[a] + job.axes[1].offsets[b];
            if (!total) {
                total = line;
                continue;
            }
#pragma omp simd
            for (int64_t at = 0; at < length; at++) total[at] += line[at];
        }
    }
    for (int k = 0; total && k < job.axes[2].rows; k++)
        sateen_gather_store(&job, i, j, k, sateen_gather_along(&job, total, k));
}

static sateen_status gather(sateen_tiles *tiles, double alpha, double beta, sateen_vector *y)
{
    sateen_context *ctx = tiles->store.ctx;
    sateen_gather_job job = tiles->gather;
    job.y = y->owned.data;
    job.alpha = alpha;
    job.beta = beta;
    for (int a = 0; a < SATEEN_AXES; a++)
        job.axes[a].y_stride = y->owned.stride[tiles->points->order[a]];
    int64_t lines = (int64_t)job.axes[0].rows * job.axes[1].rows, rows = lines * job.axes[2].rows;
    if (ctx->cuda)
        return sateen_cuda_launch(ctx->cuda, &tiles->gather_kernel,
                                  sateen_ceil_div(rows, SATEEN_GATHER_THREADS), &job);
#pragma omp parallel for num_threads(ctx->threads) if (rows > THREADED_ROWS)
    for (int64_t line = 0; line < lines; line++)
        gather_line(job, tiles->job.axes[1].partial_stride, (int)(line / job.axes[1].rows),
                    (int)(line % job.axes[1].rows));
    return SATEEN_OK;
}

static sateen_status finish(sateen_tiles *tiles, double alpha, double beta, sateen_vector *y)
{
    sateen_vector *spilled = tiles->spilled;
    if (!spilled) return gather(tiles, alpha, beta, y);
    SATEEN_TRY(gather(tiles, 1, 0, spilled));
    SATEEN_TRY(sateen_vector_assemble(spilled));
    return sateen_add_owned(alpha, spilled, beta, y);
}

sateen_status sateen_tiles_apply(sateen_tiles *tiles, const double *weights, double alpha,
                                 sateen_vector *x, double beta, sateen_vector *y)
{
    if (x && tiles->spilled) SATEEN_TRY(sateen_fetch_ghosts(x));
    SATEEN_TRY(run_tiles(tiles, &tiles->grid, weights, x));
    return finish(tiles, alpha, beta, y);
}

static int64_t tile_points(const sateen_tiles *tiles)
{
    int64_t count = 1;
    for (int a = 0; a < SATEEN_AXES; a++)
        count *= (int64_t)tiles->job.axes[a].tile_cells * tiles->job.axes[a].points;
    return count;
}

static int64_t slab_tiles(const sateen_tiles *tiles)
{
    const sateen_context *ctx = tiles->store.ctx;
    int64_t count = sateen_max(sateen_sample_budget(ctx) / tile_points(tiles), ctx->threads);
    return sateen_min(count, sateen_box_volume(&tiles->grid));
}

/* From one thread's samples to the next's. */
static int64_t tile_room(const sateen_tiles *tiles)
{
    return sateen_round_up(tile_points(tiles) + SATEEN_WEIGHT_MARGIN, SATEEN_LINE_DOUBLES);
}

int64_t sateen_tiles_workspace(const sateen_tiles *tiles)
{
    return slab_tiles(tiles) * tile_room(tiles);
}

static sateen_status load_by_slabs(sateen_tiles *tiles, sateen_sampler *sampler,
                                   const sateen_mass_inputs *inputs, double *workspace,
                                   const sateen_vector *x)
{
    int64_t most = slab_tiles(tiles), count = sateen_box_slab_count(&tiles->grid, most);
    for (int64_t slab = 0; slab < count; slab++) {
        sateen_box box = sateen_box_slab(&tiles->grid, most, slab), cells = cells_of(tiles, box);
        SATEEN_TRY(sateen_sampler_fill(sampler, inputs, &cells, workspace));
        SATEEN_TRY(run_tiles(tiles, &box, workspace, x));
    }
    return SATEEN_OK;
}

/* Each thread samples its own tiles, which so stay in its cache. False if one has failed. */
static bool load_by_threads(sateen_tiles *tiles, sateen_sampler *copies,
                            const sateen_mass_inputs *inputs, double *workspace,
                            const sateen_vector *x)
{
    int64_t count = sateen_box_volume(&tiles->grid);
    bool is_sound = true;
#pragma omp parallel for schedule(dynamic) reduction(&& : is_sound) \
    num_threads((int)sateen_min(tiles->store.ctx->threads, count))
    for (int64_t tile = 0; tile < count; tile++) {
        int thread = omp_get_thread_num();
        double *samples = workspace + thread * tile_room(tiles);
        sateen_box box = sateen_box_slab(&tiles->grid, 1, tile), cells = cells_of(tiles, box);
        is_sound =
            is_sound && sateen_sampler_fill(&copies[thread], inputs, &cells, samples) == SATEEN_OK;
        if (!is_sound) continue;
        sateen_tile_job job = make_job(tiles, &box, samples, x);
        integrate_on_thread(tiles, &job, 0);
    }
    return is_sound;
}

sateen_status sateen_tiles_load(sateen_tiles *tiles, sateen_sampler *sampler,
                                const sateen_mass_inputs *inputs, double *workspace,
                                sateen_vector *x, sateen_vector *y)
{
    if (x && tiles->spilled) SATEEN_TRY(sateen_fetch_ghosts(x));
    if (sampler->copies) SATEEN_TRY(sateen_sampler_check(sampler, inputs));
    /* The slabs name the first fault. */
    if (!sampler->copies || !load_by_threads(tiles, sampler->copies, inputs, workspace, x))
        SATEEN_TRY(load_by_slabs(tiles, sampler, inputs, workspace, x));
    return finish(tiles, 1, 0, y);
}
