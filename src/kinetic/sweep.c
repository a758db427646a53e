#include "kinetic/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "kinetic/kernels/factors.h"
#include "runtime/text.h"

enum { MOST_TERMS = 28, CPU_SEGMENT_BYTES = 1 << 14, VALUES_WORTH_THREADS = 1 << 15 };
enum { GPU_THREADS = 256, GPU_SEGMENT = 8, GPU_TASKS = 2048 };
enum { CPU_TASKS = 256, MOST_PARTS = 128, MOST_OPEN_GPU_PARTS = 4 };

/* The velocities are the last of three directions. */
typedef struct {
    const sateen_basis *basis;
    const sateen_velocity_axis *axes[3]; /* NULL for a direction that is not there. */
    int monomials;
    bool is_cube; /* Whether it sweeps a factor at order 2, as kernels/factors.h describes. */
    uint8_t powers[SATEEN_MOST_MONOMIALS][3];
    uint8_t degrees[SATEEN_MOST_PHASE_MODES][4]; /* The last column marks the modes in use. */
    sateen_sweep_term terms[MOST_TERMS];
    int first_terms[SATEEN_MOST_MONOMIALS + 1];
    int used_modes;
} sweep_shape;

static sateen_weights weights_of(const sateen_velocity_axis *axis, int64_t cell)
{
    if (!axis) return (sateen_weights){{{1.0}}};
    double centre = axis->centres[cell], slope = axis->slopes[cell], width = axis->step / 2;
    double flat = width * sqrt(2.0), tilt = width * sqrt(2.0 / 3) * slope;
    return (sateen_weights){{{flat, flat * centre, flat * (centre * centre + slope * slope / 3)},
                             {0.0, tilt, 2 * centre * tilt},
                             {0.0, 0.0, width * sqrt(8.0 / 45) * slope * slope}}};
}

/* Zeros follow the last direction, for the GPU's short segments. */
static sateen_status upload_weights(sateen_sweep *sweep, const sweep_shape *shape)
{
    sateen_sweep_job *job = &sweep->job;
    size_t count = (size_t)(job->extent[0] + job->extent[1] + job->extent[2]) + GPU_SEGMENT;
    sateen_weights *weights = calloc(count, sizeof *weights), *next = weights;
    if (!weights) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate the weights of moments");
    for (int j = 0; j < 3; j++)
        for (int64_t i = 0; i < job->extent[j]; i++) *next++ = weights_of(shape->axes[j], i);
    sateen_status status =
        sateen_alloc_copy(sweep->species->ctx, weights, count * sizeof *weights, &sweep->weights);
    free(weights);
    SATEEN_TRY(status);
    job->weights[0] = sweep->weights;
    for (int j = 1; j < 3; j++) job->weights[j] = job->weights[j - 1] + job->extent[j - 1];
    return SATEEN_OK;
}

/* Finds or starts the monomial's term for the velocity degrees of mode k. */
static sateen_sweep_term *term_for(sweep_shape *shape, int monomial, int k, int *count)
{
    for (int t = shape->first_terms[monomial]; t < *count; t++)
        if (memcmp(shape->terms[t].degrees, shape->degrees[k], 3) == 0) return &shape->terms[t];
    sateen_sweep_term *term = &shape->terms[(*count)++];
    term->monomial = monomial;
    memcpy(term->degrees, shape->degrees[k], 3);
    memcpy(term->powers, shape->powers[monomial], 3);
    for (int own = 0; own < SATEEN_MOST_SPECIES_MODES; own++) term->modes[own] = -1;
    return term;
}

static void list_terms(sateen_sweep *sweep, sweep_shape *shape)
{
    uint8_t phase[SATEEN_MOST_PHASE_MODES][SATEEN_MAX_DIM];
    uint8_t own_modes[SATEEN_MOST_SPECIES_MODES][SATEEN_MAX_DIM];
    sateen_basis_modes(shape->basis, phase);
    sateen_basis_modes(&sweep->species->configuration_basis, own_modes);
    sateen_sweep_job *job = &sweep->job;
    size_t cdim = (size_t)sweep->species->cdim;
    for (int k = 0; k < job->modes; k++)
        memcpy(shape->degrees[k] + 3 - sweep->vdim, phase[k] + cdim, (size_t)sweep->vdim);
    for (int m = 0; m < shape->monomials; m++) {
        const uint8_t *powers = shape->powers[m];
        job->highest_power = (int)sateen_max(job->highest_power, powers[2]);
        for (int k = 0; k < job->modes; k++) {
            uint8_t *degrees = shape->degrees[k];
            if (degrees[0] > powers[0] || degrees[1] > powers[1] || degrees[2] > powers[2])
                continue;
            if (shape->is_cube && (degrees[2] == 2) != (m == SATEEN_CURVED_SUM)) continue;
            shape->used_modes += !degrees[3];
            degrees[3] = 1;
            int own = shape->is_cube ? sateen_cube_place(3, (int)cdim, phase[k]) : 0;
            while (!shape->is_cube && memcmp(phase[k], own_modes[own], cdim) != 0) own++;
            term_for(shape, m, k, &job->term_count)->modes[own] = k;
        }
        shape->first_terms[m + 1] = job->term_count;
    }
}

/* A GPU has threads for the modes in use alone, so its terms count among those. */
static void renumber_modes(sweep_shape *shape, int modes)
{
    int places[SATEEN_MOST_PHASE_MODES];
    for (int k = 0, place = 0; k < modes; place += shape->degrees[k++][3]) places[k] = place;
    for (int t = 0; t < shape->first_terms[shape->monomials]; t++) {
        int *mode = shape->terms[t].modes;
        for (int own = 0; own < SATEEN_MOST_SPECIES_MODES; own++)
            if (mode[own] >= 0) mode[own] = places[mode[own]];
    }
}

/* The cuts depend on the global grid alone, which fixes the order of the sums. Returns how many
 * segments a GPU block reads at once. */
static int cut_into_parts(sateen_sweep *sweep, const sweep_shape *shape)
{
    sateen_sweep_job *job = &sweep->job;
    bool on_gpu = sweep->species->ctx->cuda != NULL;
    int64_t longest = on_gpu
                          ? GPU_SEGMENT
                          : sateen_max(CPU_SEGMENT_BYTES / (job->modes * (int)sizeof(double)), 8);
    job->row_segments = (int)sateen_ceil_div(job->extent[2], longest);
    job->segment_cells = (int)sateen_ceil_div(job->extent[2], job->row_segments);
    job->segments = (int)(job->extent[0] * job->extent[1] * job->row_segments);
    int64_t slots = on_gpu ? sateen_max(GPU_THREADS / shape->used_modes, 1) : 1;
    sateen_box whole = sateen_grid_box(&sweep->species->configuration_grid, NULL);
    int64_t wanted = sateen_ceil_div(on_gpu ? GPU_TASKS : CPU_TASKS, sateen_box_volume(&whole));
    int64_t parts = sateen_min(sateen_min(wanted, MOST_PARTS), job->segments / (4 * slots));
    job->part_segments = (int)sateen_ceil_div(job->segments, sateen_max(parts, 1));
    job->sums.parts = sateen_ceil_div(job->segments, job->part_segments);
    job->sums.open_parts = on_gpu && job->sums.parts > MOST_OPEN_GPU_PARTS ? 1 : job->sums.parts;
    return (int)sateen_ceil_div(job->part_segments, sateen_ceil_div(job->part_segments, slots));
}

static void print_source(FILE *stream, const sateen_sweep_job *job, const sweep_shape *shape,
                         int slots)
{
    fprintf(stream,
            "#include \"runtime/cuda/kernels/prelude.h\"\n#define PHASE_MODES %d\n#define USED %d\n"
            "#define SLOTS %d\n#define SEGMENT %d\n#define MONOMIALS %d\n#define HIGHEST_POWER %d\n"
            "SATEEN_TABLE uint8_t powers[][3] = {",
            job->modes, shape->used_modes, slots, job->segment_cells, shape->monomials,
            job->highest_power);
    for (int m = 0; m < shape->monomials; m++)
        fprintf(stream, "{%d,%d,%d},", shape->powers[m][0], shape->powers[m][1],
                shape->powers[m][2]);
    fputs("};\nSATEEN_TABLE uint8_t first_terms[] = {", stream);
    for (int m = 0; m <= shape->monomials; m++) fprintf(stream, "%d,", shape->first_terms[m]);
    fputs("};\nSATEEN_TABLE uint16_t used[][4] = {", stream);
    for (int k = 0; k < job->modes; k++) {
        const uint8_t *degrees = shape->degrees[k];
        if (degrees[3]) fprintf(stream, "{%d,%d,%d,%d},", degrees[0], degrees[1], degrees[2], k);
    }
    fputs("};\n#include \"kinetic/kernels/sweep.cu\"\n", stream);
}

static sateen_status compile(sateen_sweep *sweep, const sweep_shape *shape, int slots)
{
    sateen_cuda *cuda = sweep->species->ctx->cuda;
    sateen_text source;
    SATEEN_TRY(sateen_text_open(&source));
    print_source(source.stream, &sweep->job, shape, slots);
    SATEEN_TRY(sateen_text_close(&source));
    sateen_status status = sateen_cuda_module_acquire(cuda, source.data, &sweep->module);
    free(source.data);
    SATEEN_TRY(status);
    SATEEN_TRY(sateen_cuda_kernel_find(cuda, sweep->module, "add_parts", SATEEN_CELL_THREADS, 0,
                                       &sweep->adder));
    int threads = slots * shape->used_modes;
    return sateen_cuda_kernel_find(cuda, sweep->module, "sweep", threads,
                                   threads * shape->monomials * (int)sizeof(double),
                                   &sweep->kernel);
}

static sateen_status prepare(sateen_sweep *sweep, const sateen_species *species, sweep_shape *shape)
{
    sateen_context *ctx = species->ctx;
    sateen_sweep_job *job = &sweep->job;
    sweep->species = species;
    sweep->vdim = shape->basis->ndim - species->cdim;
    job->modes = sateen_basis_size(shape->basis);
    job->configuration_modes = shape->is_cube ? sateen_cube_size(3, species->cdim)
                                              : sateen_basis_size(&species->configuration_basis);
    job->sums.monomials = shape->monomials;
    for (int j = 0; j < 3; j++) job->extent[j] = shape->axes[j] ? shape->axes[j]->cells : 1;
    SATEEN_TRY(upload_weights(sweep, shape));
    list_terms(sweep, shape);
    if (ctx->cuda) renumber_modes(shape, job->modes);
    SATEEN_TRY(sateen_alloc_copy(ctx, shape->terms, sizeof shape->terms, &sweep->terms));
    job->terms = sweep->terms;
    int slots = cut_into_parts(sweep, shape);
    int64_t values = sateen_box_volume(&species->block) * job->sums.parts * shape->monomials *
                     job->configuration_modes;
    SATEEN_TRY(sateen_alloc(ctx, (size_t)values * sizeof(double), (void **)&job->sums.data));
    return ctx->cuda ? compile(sweep, shape, slots) : SATEEN_OK;
}

sateen_status sateen_sweep_init(sateen_sweep *sweep, const sateen_species *species)
{
    sweep_shape shape = {.basis = &species->basis,
                         .monomials = sateen_monomial_count(&species->kinetics)};
    for (int j = 0; j < species->vdim; j++) {
        int direction = 3 - species->vdim + j;
        shape.axes[direction] = &species->axes[j];
        for (int m = 0; m < shape.monomials; m++)
            shape.powers[m][direction] = (uint8_t)sateen_monomial_power(&species->kinetics, m, j);
    }
    return prepare(sweep, species, &shape);
}

sateen_status sateen_sweep_init_factor(sateen_sweep *sweep, const sateen_species *species,
                                       const sateen_basis *basis, int velocity)
{
    sweep_shape shape = {.basis = basis,
                         .axes[2] = &species->axes[velocity],
                         .monomials = basis->order == 2 ? SATEEN_CURVED_SUM + 1 : 3,
                         .is_cube = basis->order == 2,
                         .powers = {{0, 0, 0}, {0, 0, 1}, {0, 0, 2}, {0, 0, 2}}};
    return prepare(sweep, species, &shape);
}

void sateen_sweep_release(sateen_sweep *sweep)
{
    if (!sweep->species) return;
    sateen_context *ctx = sweep->species->ctx;
    if (sweep->module) sateen_cuda_module_release(ctx->cuda, sweep->module);
    sateen_free(ctx, sweep->job.sums.data);
    sateen_free(ctx, sweep->terms);
    sateen_free(ctx, sweep->weights);
}

static sateen_status launch(const sateen_sweep *sweep, const sateen_sweep_job *job)
{
    sateen_cuda *cuda = sweep->species->ctx->cuda;
    SATEEN_TRY(sateen_cuda_launch(cuda, &sweep->kernel, job->cells.count * job->sums.parts, job));
    if (job->sums.open_parts == job->sums.parts) return SATEEN_OK;
    int64_t results = job->cells.count * job->sums.monomials * job->configuration_modes;
    return sateen_cuda_launch(cuda, &sweep->adder, sateen_ceil_div(results, SATEEN_CELL_THREADS),
                              job);
}

sateen_status sateen_sweep_run(const sateen_sweep *sweep, const sateen_field *field,
                               const sateen_box *range, int64_t first)
{
    sateen_context *ctx = sweep->species->ctx;
    sateen_sweep_job job = sweep->job;
    job.cells = sateen_cells_of(range);
    job.field = sateen_cell_array_of(field->data, &field->layout, range->ndim, job.modes);
    job.sums.data += first * job.sums.parts * job.sums.monomials * job.configuration_modes;
    int64_t stride = job.modes, tasks = job.cells.count * job.sums.parts;
    for (int j = 1; j <= sweep->vdim; j++) {
        job.stride[3 - j] = stride;
        stride *= sateen_box_extent(&field->layout, field->layout.ndim - j);
    }
    if (tasks == 0) return SATEEN_OK;
    if (ctx->cuda) return launch(sweep, &job);
    sateen_sweep_kernel *sweep_part = SATEEN_ISA_SELECT(ctx->isa, sateen_sweep_part);
    bool is_large = job.cells.count * stride >= VALUES_WORTH_THREADS;
#pragma omp parallel for schedule(static) num_threads(is_large ? ctx->threads : 1)
    for (int64_t task = 0; task < tasks; task++) sweep_part(&job, task);
    return SATEEN_OK;
}
