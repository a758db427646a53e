#include "field/weak_phase.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/text.h"

enum { CPU_PART_VALUES = 1 << 16, VALUES_WORTH_THREADS = 1 << 15 };
enum { GPU_TILE_VALUES = 3072, GPU_PART_TILES = 4 };

_Static_assert(SATEEN_MOST_FAMILIES > SATEEN_MAX_ORDER, "a family is told by its highest degree");

/* The modes of a phase basis and of its configuration basis. */
typedef struct {
    uint8_t phase[SATEEN_MAX_MODES][SATEEN_MAX_DIM], own[SATEEN_CELL_MODES][SATEEN_MAX_DIM];
    size_t cdim;
    int phase_count;
} mode_lists;

/* Writes the modes of the group that holds `leader`, as each basis counts them. Returns its size.
 */
static int list_group(const mode_lists *modes, int leader, int *own, int *phase)
{
    size_t cdim = modes->cdim;
    int size = 0;
    for (int k = leader; k < modes->phase_count; k++) {
        if (memcmp(modes->phase[k] + cdim, modes->phase[leader] + cdim, SATEEN_MAX_DIM - cdim) != 0)
            continue;
        own[size] = 0;
        while (memcmp(modes->phase[k], modes->own[own[size]], cdim) != 0) own[size]++;
        phase[size++] = k;
    }
    return size;
}

/* Each group is led by its mode that is constant in configuration space. The groups' sets of
 * configuration modes are nested and in one order, so a size tells a family. */
static int list_families(const mode_lists *modes, sateen_phase_product *job, int *members)
{
    uint8_t sizes[SATEEN_MAX_MODES] = {0};
    int own[SATEEN_CELL_MODES], phase[SATEEN_CELL_MODES], count = 0;
    for (int k = 0; k < modes->phase_count; k++)
        if (memcmp(modes->phase[k], modes->own[0], modes->cdim) == 0)
            sizes[k] = (uint8_t)list_group(modes, k, own, phase);
    for (int size = job->algebra.modes; size > 0; size--) {
        sateen_mode_family family = {size, 0, count, job->entry_count};
        int *first = members + count;
        for (int k = 0; k < modes->phase_count; k++)
            if (sizes[k] == size)
                list_group(modes, k, first, first + (int64_t)++family.groups * size);
        if (family.groups == 0) continue;
        job->families[job->family_count++] = family;
        job->entry_count += size * size;
        count += (1 + family.groups) * size;
    }
    return count;
}

static sateen_status upload_members(sateen_weak_phase *plan, const sateen_basis *basis,
                                    const sateen_basis *configuration)
{
    sateen_phase_product *job = &plan->job;
    mode_lists modes = {.cdim = (size_t)configuration->ndim, .phase_count = job->modes};
    sateen_basis_modes(basis, modes.phase);
    sateen_basis_modes(configuration, modes.own);
    int members[SATEEN_MAX_MODES + SATEEN_MOST_FAMILIES * SATEEN_CELL_MODES];
    size_t bytes = (size_t)list_families(&modes, job, members) * sizeof *members;
    return sateen_alloc_copy(plan->ctx, members, bytes, (void **)&job->members);
}

static size_t workspace_bytes(const sateen_phase_product *job)
{
    int64_t matrix_bytes = sateen_phase_matrix_values(job) * (int64_t)sizeof(double);
    return (size_t)(job->modes + sateen_ceil_div(matrix_bytes, SATEEN_VECTOR_BYTES)) *
           SATEEN_VECTOR_BYTES;
}

static sateen_status compile(sateen_weak_phase *plan)
{
    sateen_phase_product *job = &plan->job;
    /* A large group takes many registers, so more, smaller blocks share a multiprocessor. */
    int threads = job->algebra.modes <= SATEEN_MOST_LOCAL_MODES ? 256 : 128, tile = 1;
    while (2 * tile * job->modes <= GPU_TILE_VALUES) tile *= 2;
    job->part_size = (int64_t)GPU_PART_TILES * tile;
    sateen_text source;
    SATEEN_TRY(sateen_text_open(&source));
    sateen_algebra_define(source.stream, &job->algebra);
    fprintf(source.stream,
            "#define THREADS %d\n#define PHASE_MODES %d\n#define TILE %d\n#define FAMILIES ",
            threads, job->modes, tile);
    for (int f = 0; f < job->family_count; f++) {
        sateen_mode_family family = job->families[f];
        fprintf(source.stream, "{%d,%d,%d,%d},", family.size, family.groups, family.first_member,
                family.first_entry);
    }
    fputs("\n#include \"field/kernels/weak_phase.cu\"\n", source.stream);
    SATEEN_TRY(sateen_text_close(&source));
    sateen_status status = sateen_cuda_module_acquire(plan->ctx->cuda, source.data, &plan->module);
    free(source.data);
    SATEEN_TRY(status);
    int shared_values = sateen_phase_matrix_values(job) + tile * (job->modes | 1);
    return sateen_cuda_kernel_find(plan->ctx->cuda, plan->module, "phase_product", threads,
                                   shared_values * (int)sizeof(double), &plan->kernel);
}

sateen_status sateen_weak_phase_init(sateen_weak_phase *plan, sateen_context *ctx,
                                     const sateen_basis *basis)
{
    sateen_phase_product *job = &plan->job;
    sateen_basis configuration = sateen_basis_configuration(basis);
    plan->ctx = ctx;
    job->modes = sateen_basis_size(basis);
    SATEEN_TRY(sateen_algebra_create(ctx, &configuration, false, &job->algebra));
    SATEEN_TRY(upload_members(plan, basis, &configuration));
    if (ctx->cuda) return compile(plan);
    job->part_size = CPU_PART_VALUES / job->modes;
    return sateen_host_alloc((size_t)ctx->threads * workspace_bytes(job), &plan->workspaces);
}

void sateen_weak_phase_release(sateen_weak_phase *plan)
{
    if (!plan->ctx) return;
    sateen_algebra_release(plan->ctx, &plan->job.algebra);
    sateen_free(plan->ctx, (void *)plan->job.members);
    if (plan->module) sateen_cuda_module_release(plan->ctx->cuda, plan->module);
    free(plan->workspaces);
}

/* Components count as one more velocity direction. */
static sateen_phase_array phase_array_of(const sateen_region *region, int cdim, int modes)
{
    int vdim = region->layout.ndim - cdim;
    sateen_box layout = sateen_box_directions(&region->layout, cdim, vdim);
    sateen_box range = sateen_box_directions(&region->range, cdim, vdim);
    layout.ndim = range.ndim = vdim + 1;
    layout.end[vdim] = range.end[vdim] = region->cell_values / modes;
    sateen_phase_array array = {sateen_region_cells(region, cdim),
                                sateen_window_make(&layout, &range, modes)};
    array.expansions.first = 0;
    return array;
}

sateen_status sateen_weak_phase_run(const sateen_weak_phase *plan, const sateen_weak_operands *all,
                                    const sateen_region *second)
{
    sateen_context *ctx = plan->ctx;
    sateen_phase_product job = plan->job;
    int cdim = all->grid.ndim;
    job.cells = sateen_cells_of(&all->range);
    job.factors[job.factor_count++] = sateen_region_cells(&all->factor, cdim);
    if (second) job.factors[job.factor_count++] = sateen_region_cells(second, cdim);
    job.field = phase_array_of(&all->field, cdim, job.modes);
    job.out = phase_array_of(&all->out, cdim, job.modes);
    int64_t expansions = job.out.expansions.cells;
    job.parts = sateen_ceil_div(expansions, job.part_size);
    job.part_size = sateen_ceil_div(expansions, job.parts);
    int64_t tasks = job.cells.count * job.parts;
    if (tasks == 0) return SATEEN_OK;
    if (ctx->cuda) return sateen_cuda_launch(ctx->cuda, &plan->kernel, tasks, &job);
    sateen_product_kernel *multiply = SATEEN_ISA_SELECT(ctx->isa, sateen_multiply_part);
    bool is_large = job.cells.count * expansions * job.modes >= VALUES_WORTH_THREADS;
    size_t bytes = workspace_bytes(&job);
#pragma omp parallel for schedule(static) num_threads(is_large ? ctx->threads : 1)
    for (int64_t task = 0; task < tasks; task++)
        multiply(&job, task, (char *)plan->workspaces + (size_t)omp_get_thread_num() * bytes);
    return SATEEN_OK;
}
