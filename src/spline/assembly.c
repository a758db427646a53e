/* Each row gathers from the cells that it touches, so any box of rows can be written alone. Along a
 * split axis a rank sums its own cells, into ghost rows too, and sends those to their owners. */
#include "spline/assembly.h"

#include <omp.h>
#include <stdlib.h>

#include "grid/box.h"
#include "linalg/stencil.h"
#include "runtime/integer.h"
#include "spline/assembly_gpu.h"
#include "spline/tiles.h"

/* Its axes are in the points' order. */
struct sateen_assembly {
    sateen_store store;
    const sateen_points *points;
    sateen_stencil *matrix;
    sateen_band bands[SATEEN_AXES];
    sateen_assembly_job job;
    const int *starts[SATEEN_AXES]; /* On the host. */

    /* Slabs are boxes of bricks, which are boxes of rows. */
    int brick_rows[SATEEN_AXES];
    sateen_box bricks;
    int64_t slab_bricks, slab_count;
    int64_t workspace;

    sateen_strip_layout layout;
    double *scratch; /* For all threads. */

    sateen_assembly_kernel kernel;
};

sateen_status sateen_assembly_check(const sateen_spline_space *trial,
                                    const sateen_spline_space *test, const sateen_stencil *matrix)
{
    SATEEN_TRY(sateen_stencil_check_output(matrix, "the matrix"));
    SATEEN_TRY(sateen_space_check_same(matrix->info.domain, "the matrix's domain", trial->vectors,
                                       "the spline space"));
    SATEEN_TRY(sateen_space_check_same(matrix->info.codomain, "the matrix's codomain",
                                       test->vectors, "the spline space"));
    for (int j = 0; j < test->grid.ndim; j++) {
        int64_t degree = sateen_max(trial->options.degree[j], test->options.degree[j]);
        if (matrix->info.pads[j] < degree)
            return sateen_fail(SATEEN_INVALID,
                               "direction %d: the matrix has the pads %lld, but the degree is %lld",
                               j, (long long)matrix->info.pads[j], (long long)degree);
    }
    return SATEEN_OK;
}

static void multiply_functions(const sateen_assembly_axis *axis, const sateen_band *band, int row,
                               double *products)
{
    int test_size = axis->test_size, trial_size = axis->trial_size;
    for (int t = 0; t < axis->terms; t++) {
        int cell = axis->starts[row] + t / axis->points, a = row - cell * band->row_shift;
        if (a < 0 || a >= test_size) continue;
        int64_t point = (int64_t)(axis->starts[row] - axis->first_cell) * axis->points + t;
        int first_slot = cell * band->column_shift - sateen_band_origin(band, row);
        for (int b = 0; b < trial_size; b++)
            products[t * axis->pitch + first_slot + b] =
                axis->test[point * test_size + a] * axis->trial[point * trial_size + b];
    }
}

static sateen_status plan_axis(sateen_assembly *assembly, int place,
                               const sateen_spline_space *trial, const sateen_spline_space *test)
{
    const sateen_points *points = assembly->points;
    int a = points->order[place];
    const sateen_band *band = &assembly->matrix->bands[a];
    assembly->bands[place] = *band;
    sateen_store *store = &assembly->store;
    int test_size = test->axes[a].basis.degree + 1, trial_size = trial->axes[a].basis.degree + 1;
    int cells = (int)sateen_box_extent(&points->owned, a), period = test->axes[a].locator.period;
    int reach = (test_size - 1) / band->row_shift, first_cell = period ? -reach : 0;
    int window = (int)sateen_min(reach + 1, cells - first_cell);
    sateen_assembly_axis *axis = &assembly->job.axes[place];
    *axis = (sateen_assembly_axis){
        .terms = window * points->per_group[a],
        .slots = band->slots,
        .pitch = place == 2 ? (int)sateen_round_up(band->slots, SATEEN_MOST_LANES) : band->slots,
        .test_size = test_size,
        .trial_size = trial_size,
        .first_cell = first_cell,
        .end_cell = cells,
        .points = points->per_group[a],
        .rows = period ? period : (cells - 1) * band->row_shift + test_size,
        .row_stride = assembly->matrix->view.stride[a],
        .slot_stride = assembly->matrix->view.stride[SATEEN_AXES + a]};

    int64_t begin = points->owned.begin[a] + first_cell, end = points->owned.end[a];
    double *tests, *trials;
    int *starts;
    SATEEN_TRY(
        sateen_points_tabulate(points, test, a, SATEEN_TEST, begin, end, &store->host, &tests));
    SATEEN_TRY(
        sateen_points_tabulate(points, trial, a, SATEEN_TRIAL, begin, end, &store->host, &trials));
    SATEEN_TRY(sateen_arena_array(&store->host, axis->rows, &starts));
    axis->test = tests;
    axis->trial = trials;
    axis->starts = assembly->starts[place] = starts;
    for (int row = 0; row < axis->rows; row++)
        starts[row] =
            (int)sateen_max(first_cell, sateen_min(row / band->row_shift - reach, cells - window));
    SATEEN_TRY(sateen_store_share(store, axis->rows, &axis->starts));
    SATEEN_TRY(sateen_store_share(store, (end - begin) * axis->points * test_size, &axis->test));
    return sateen_store_share(store, (end - begin) * axis->points * trial_size, &axis->trial);
}

/* The job of one slab, but for its arrays, and the global cells whose weights it reads. */
static sateen_assembly_job slab_job(const sateen_assembly *assembly, int64_t slab,
                                    sateen_box *cells)
{
    sateen_assembly_job job = assembly->job;
    const int *order = assembly->points->order;
    sateen_box bricks = *cells = sateen_box_slab(&assembly->bricks, assembly->slab_bricks, slab);
    for (int a = 0; a < SATEEN_AXES; a++) {
        sateen_assembly_axis *axis = &job.axes[a];
        axis->begin = (int)bricks.begin[a] * assembly->brick_rows[a];
        axis->end = (int)sateen_min(bricks.end[a] * assembly->brick_rows[a], axis->rows);
        /* A slab with all rows has all cells, and needs no images, but for a CPU's lines. */
        bool is_whole = axis->begin == 0 && axis->end == axis->rows;
        bool wraps = is_whole && (a < SATEEN_AXES - 1 || assembly->store.ctx->cuda);
        axis->slab_cell = wraps ? 0 : assembly->starts[a][axis->begin];
        int64_t origin = assembly->points->owned.begin[order[a]];
        cells->begin[order[a]] = origin + axis->slab_cell;
        cells->end[order[a]] =
            origin + assembly->starts[a][axis->end - 1] + axis->terms / axis->points;
    }
    sateen_view shape = sateen_points_view(assembly->points, cells, NULL);
    for (int a = 0; a < SATEEN_AXES; a++) {
        job.axes[a].weight_stride = shape.stride[order[a]];
        job.axes[a].slab_points = (int)shape.extent[order[a]];
    }
    return job;
}

/* Cells at a slab's faces are sampled twice, so slabs are thick rather than small. */
static void plan_slabs(sateen_assembly *assembly)
{
    static const int cpu_cells[] = {16, 16, 64}, gpu_cells[] = {128, 32, 128};
    const sateen_context *ctx = assembly->store.ctx;
    int64_t brick_points = 1;
    assembly->bricks.ndim = SATEEN_AXES;
    for (int a = 0; a < SATEEN_AXES; a++) {
        const sateen_assembly_axis *axis = &assembly->job.axes[a];
        int64_t shift = assembly->bands[a].row_shift;
        int64_t cells = sateen_ceil_div(axis->rows, shift);
        int64_t most = (ctx->cuda ? gpu_cells : cpu_cells)[a] * 4 / sateen_max(axis->points, 4);
        assembly->bricks.end[a] = sateen_max(1, cells / most);
        int64_t brick_cells = sateen_ceil_div(cells, assembly->bricks.end[a]);
        assembly->bricks.end[a] = sateen_ceil_div(cells, brick_cells);
        assembly->brick_rows[a] = (int)(brick_cells * shift);
        brick_points *= brick_cells * axis->points;
    }
    assembly->slab_bricks = sateen_max(1, 2 * sateen_sample_budget(ctx) / brick_points);
    assembly->slab_count = sateen_box_slab_count(&assembly->bricks, assembly->slab_bricks);
    for (int64_t slab = 0; slab < assembly->slab_count; slab++) {
        sateen_box cells;
        sateen_assembly_job job = slab_job(assembly, slab, &cells);
        int64_t weights = job.axes[0].slab_points * job.axes[0].weight_stride;
        assembly->workspace = sateen_max(assembly->workspace, weights + SATEEN_WEIGHT_MARGIN);
    }
}

static sateen_status tabulate_products(sateen_assembly *assembly, int a)
{
    sateen_assembly_axis *axis = &assembly->job.axes[a];
    int64_t row_size = (int64_t)axis->terms * axis->pitch;
    double *products;
    SATEEN_TRY(sateen_store_zeros(&assembly->store, axis->rows * row_size, &products));
    for (int row = 0; row < axis->rows; row++)
        multiply_functions(axis, &assembly->bands[a], row, products + row * row_size);
    axis->products = products;
    return SATEEN_OK;
}

static sateen_status prepare_cpu(sateen_assembly *assembly)
{
    enum { CACHED_ENTRIES = 1 << 21 };
    for (int a = 0; a < SATEEN_AXES; a++) SATEEN_TRY(tabulate_products(assembly, a));
    const sateen_assembly_axis *axes = assembly->job.axes;
    sateen_strip_layout *layout = &assembly->layout;
    int64_t rows = sateen_min(SATEEN_STRIP_ROWS, axes[2].rows);
    int64_t pairs = sateen_round_up((int64_t)axes[0].slots * axes[1].slots, SATEEN_STRIP_GROUP);
    layout->pitch = sateen_round_up((rows - 1) * axes[2].points + axes[2].terms, SATEEN_MOST_LANES);
    layout->pairs = (int64_t)axes[0].terms * axes[1].slots * layout->pitch;
    layout->rows = layout->pairs + pairs * layout->pitch;
    layout->size = layout->rows + (rows * pairs + 1) * axes[2].pitch;
    assembly->job.streams = sateen_view_entries(&assembly->matrix->view) > CACHED_ENTRIES;
    return sateen_store_zeros(&assembly->store, layout->size * assembly->store.ctx->threads,
                              &assembly->scratch);
}

static sateen_status build(sateen_assembly *assembly, const sateen_spline_space *trial,
                           const sateen_spline_space *test)
{
    assembly->job.matrix = sateen_view_owned(assembly->matrix->view, test->vectors->axes).data;
    for (int a = 0; a < SATEEN_AXES; a++) SATEEN_TRY(plan_axis(assembly, a, trial, test));
    plan_slabs(assembly);
    if (!test->ctx->cuda) return prepare_cpu(assembly);
    return sateen_assembly_kernel_create(&assembly->store, assembly->job.axes, assembly->bands,
                                         &assembly->kernel);
}

sateen_status sateen_assembly_create(const sateen_points *points, const sateen_spline_space *trial,
                                     const sateen_spline_space *test, sateen_stencil *matrix,
                                     sateen_assembly **out)
{
    *out = NULL;
    sateen_assembly *assembly = calloc(1, sizeof *assembly);
    if (!assembly) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate an assembly plan");
    assembly->store.ctx = test->ctx;
    assembly->points = points;
    assembly->matrix = matrix;
    sateen_status status = build(assembly, trial, test);
    if (status == SATEEN_OK)
        *out = assembly;
    else
        sateen_assembly_destroy(assembly);
    return status;
}

void sateen_assembly_destroy(sateen_assembly *assembly)
{
    if (!assembly) return;
    sateen_store_clear(&assembly->store);
    free(assembly);
}

int64_t sateen_assembly_workspace(const sateen_assembly *assembly)
{
    return assembly->workspace;
}

static void run_on_cpu(const sateen_assembly *assembly, const sateen_assembly_job *job)
{
    const sateen_context *ctx = assembly->store.ctx;
    const sateen_assembly_axis *axes = job->axes;
    sateen_strip_function *assemble = SATEEN_ISA_SELECT(ctx->isa, sateen_assemble_strip);
    int rows1 = axes[1].end - axes[1].begin;
    int64_t strips = rows1 * sateen_ceil_div(axes[2].end - axes[2].begin, SATEEN_STRIP_ROWS);
#pragma omp parallel for num_threads(ctx->threads) if (strips > 1)
    for (int64_t strip = 0; strip < strips; strip++)
        assemble(job, &assembly->layout, axes[1].begin + (int)(strip % rows1),
                 axes[2].begin + (int)(strip / rows1) * SATEEN_STRIP_ROWS,
                 assembly->scratch + omp_get_thread_num() * assembly->layout.size);
}

/* The exchange adds all upper ghost rows, also those that no cell reaches. */
static sateen_status zero_upper_ghosts(const sateen_stencil *matrix)
{
    const sateen_space *space = matrix->info.codomain;
    for (int a = 0; a < SATEEN_AXES; a++) {
        int64_t end = matrix->view.extent[a];
        sateen_view ghosts = sateen_view_slice(matrix->view, a, end - space->axes[a].ghosts, end);
        SATEEN_TRY(sateen_view_zero(space->tools, &ghosts));
    }
    return SATEEN_OK;
}

sateen_status sateen_assembly_run(sateen_assembly *assembly, sateen_sampler *sampler,
                                  const sateen_mass_inputs *inputs, double *workspace)
{
    bool is_split = sateen_halo_is_split(&assembly->matrix->halo);
    if (is_split) SATEEN_TRY(zero_upper_ghosts(assembly->matrix));
    for (int64_t slab = 0; slab < assembly->slab_count; slab++) {
        sateen_box cells;
        sateen_assembly_job job = slab_job(assembly, slab, &cells);
        job.weights = workspace;
        SATEEN_TRY(sateen_sampler_fill(sampler, inputs, &cells, workspace));
        if (assembly->store.ctx->cuda)
            SATEEN_TRY(
                sateen_assembly_kernel_launch(assembly->store.ctx->cuda, &assembly->kernel, job));
        else
            run_on_cpu(assembly, &job);
    }
    return is_split ? sateen_stencil_assemble(assembly->matrix) : SATEEN_OK;
}
