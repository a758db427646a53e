/* A field's values at scattered points. */
#include "field/evaluate.h"

#include <float.h>
#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>

#include "field/field.h"
#include "field/launch.h"
#include "runtime/text.h"

enum { POINTS_IN_A_TASK = 1024, WORK_WORTH_THREADS = 1 << 16 };

static void set_axes(const sateen_grid *grid, const sateen_region *region, sateen_evaluation *job)
{
    int64_t stride = region->cell_values;
    for (int j = grid->ndim - 1; j >= 0; j--) {
        double cells_per_length = (double)grid->cells[j] / (grid->upper[j] - grid->lower[j]);
        double largest = fmax(fabs(grid->lower[j]), fabs(grid->upper[j]));
        job->axes[j] =
            (sateen_axis){.lower = grid->lower[j],
                          .cells_per_length = cells_per_length,
                          .slack = fmin(8 * DBL_EPSILON * largest * cells_per_length, 0.125),
                          .begin = (double)region->range.begin[j],
                          .end = (double)region->range.end[j],
                          .stride = stride};
        job->origin -= region->layout.begin[j] * stride;
        stride *= sateen_box_extent(&region->layout, j);
    }
}

static int highest_degree(const sateen_basis *basis)
{
    int highest = 0;
    for (int j = 0; j < basis->ndim; j++)
        highest = (int)sateen_max(highest, sateen_basis_degree(basis, j));
    return highest;
}

static void make_chain(const sateen_basis *basis, sateen_mode_chain *chain)
{
    chain->ndim = basis->ndim;
    chain->modes = sateen_basis_size(basis);
    chain->degree = highest_degree(basis);
    uint8_t degrees[SATEEN_MAX_MODES][SATEEN_MAX_DIM];
    sateen_basis_modes(basis, degrees);
    uint16_t mode_of_tuple[SATEEN_MAX_MODES]; /* A tuple's digits are its degrees. */
    mode_of_tuple[0] = 0;
    for (int k = 1; k < chain->modes; k++) {
        sateen_mode_step step = {0};
        int tuple = 0, top_term = 0;
        for (int j = 0, weight = 1; j < basis->ndim; j++) {
            tuple += degrees[k][j] * weight;
            if (degrees[k][j] > step.degree) {
                step = (sateen_mode_step){.direction = (uint8_t)j, .degree = degrees[k][j]};
                top_term = degrees[k][j] * weight;
            }
            weight *= sateen_basis_degree(basis, j) + 1;
        }
        step.parent = mode_of_tuple[tuple - top_term];
        mode_of_tuple[tuple] = (uint16_t)k;
        chain->steps[k] = step;
    }
}

static sateen_status evaluate_on_cpu(sateen_context *ctx, const sateen_basis *basis,
                                     const sateen_evaluation *job, bool *inside)
{
    sateen_mode_chain chain;
    make_chain(basis, &chain);
    bool is_large = job->count * job->components >= WORK_WORTH_THREADS / (chain.modes + 16);
    int threads = is_large ? ctx->threads : 1;
    size_t workspace_bytes = (size_t)sateen_round_up(chain.modes, 64) * SATEEN_VECTOR_BYTES;
    void *workspaces;
    SATEEN_TRY(sateen_scratch(ctx, (size_t)threads * workspace_bytes, &workspaces));
    sateen_evaluation_kernel *evaluate = SATEEN_ISA_SELECT(ctx->isa, sateen_evaluate_points);
    int all_inside = 1;
#pragma omp parallel for schedule(static) num_threads(threads) reduction(&& : all_inside)
    for (int64_t begin = 0; begin < job->count; begin += POINTS_IN_A_TASK) {
        void *workspace = (char *)workspaces + (size_t)omp_get_thread_num() * workspace_bytes;
        int64_t end = sateen_min(begin + POINTS_IN_A_TASK, job->count);
        all_inside = all_inside && evaluate(job, &chain, begin, end, workspace);
    }
    *inside = all_inside;
    return sateen_synchronize(ctx);
}

/* See kernels/evaluate.h. */
static int staged_coefficients(const sateen_basis *basis)
{
    enum { MOST_UNSTAGED = 4, MOST_STAGED = 32 };
    int modes = sateen_basis_size(basis);
    return modes <= MOST_UNSTAGED ? 0 : (int)sateen_min(modes, MOST_STAGED);
}

/* This is done at every call, so it formats no numbers for the modes. */
static void print_source(FILE *stream, const sateen_basis *basis)
{
    uint8_t degrees[SATEEN_MAX_MODES][SATEEN_MAX_DIM];
    sateen_basis_modes(basis, degrees);
    int modes = sateen_basis_size(basis);
    fprintf(stream,
            "#include \"runtime/cuda/kernels/prelude.h\"\n"
            "#define NDIM %d\n#define MODES %d\n#define DEGREE %d\n#define STAGED %d\n"
            "SATEEN_TABLE char degrees[MODES][NDIM + 1] = {",
            basis->ndim, modes, highest_degree(basis), staged_coefficients(basis));
    for (int k = 0; k < modes; k++) {
        char row[SATEEN_MAX_DIM + 3] = {'"'};
        for (int j = 0; j < basis->ndim; j++) row[1 + j] = (char)('a' + degrees[k][j]);
        row[basis->ndim + 1] = '"';
        row[basis->ndim + 2] = ',';
        fwrite_unlocked(row, 1, (size_t)basis->ndim + 3, stream);
    }
    fputs("};\n#include \"field/kernels/evaluate.h\"\n", stream);
}

static sateen_status evaluate_on_gpu(sateen_context *ctx, const sateen_basis *basis,
                                     sateen_evaluation *job, bool *inside)
{
    void *flag;
    SATEEN_TRY(sateen_scratch(ctx, sizeof *job->outside, &flag));
    job->outside = flag;
    *job->outside = 0;
    sateen_text source;
    SATEEN_TRY(sateen_text_open(&source));
    print_source(source.stream, basis);
    SATEEN_TRY(sateen_text_close(&source));
    int shared_bytes =
        SATEEN_EVALUATION_THREADS * (staged_coefficients(basis) | 1) * (int)sizeof(double);
    sateen_status status = sateen_field_launch(
        ctx, source.data, "evaluate", SATEEN_EVALUATION_THREADS, shared_bytes,
        sateen_ceil_div(job->count * job->components, SATEEN_EVALUATION_THREADS), job);
    free(source.data);
    *inside = !*job->outside;
    return status;
}

static sateen_status check_point(const sateen_grid *grid, const sateen_evaluation *job,
                                 int64_t index, const double *point)
{
    for (int j = 0; j < grid->ndim; j++) {
        const sateen_axis *axis = &job->axes[j];
        int64_t offset = 0;
        double xi;
        if (sateen_locate(axis, point[j], &offset, &xi)) continue;
        return sateen_fail(
            SATEEN_INVALID, "point %" PRId64 " has x%d = %.17g, outside the field's [%.15g, %.15g]",
            index, j, point[j], sateen_grid_coordinate(grid, j, (int64_t)axis->begin, -1.0),
            sateen_grid_coordinate(grid, j, (int64_t)axis->end - 1, 1.0));
    }
    return SATEEN_OK;
}

static sateen_status report_first_outside(sateen_context *ctx, const sateen_grid *grid,
                                          const sateen_evaluation *job)
{
    double points[POINTS_IN_A_TASK * SATEEN_MAX_DIM];
    for (int64_t first = 0; first < job->count; first += POINTS_IN_A_TASK) {
        int64_t count = sateen_min(POINTS_IN_A_TASK, job->count - first);
        SATEEN_TRY(sateen_download(ctx, points, job->points + first * grid->ndim,
                                   (size_t)(count * grid->ndim) * sizeof *points));
        for (int64_t i = 0; i < count; i++)
            SATEEN_TRY(check_point(grid, job, first + i, points + i * grid->ndim));
    }
    return sateen_fail(SATEEN_INVALID, "the points changed while they were being evaluated");
}

static sateen_status check_arrays(sateen_context *ctx, const sateen_evaluation *job, int ndim)
{
    int64_t widest = sateen_max(ndim, job->components) * (int64_t)sizeof(double);
    if (job->count < 0 || job->count > INT64_MAX / widest)
        return sateen_fail(SATEEN_INVALID, "the count of points is %" PRId64 ", which %s",
                           job->count, job->count < 0 ? "is negative" : "overflows their size");
    size_t point_bytes = (size_t)(job->count * ndim) * sizeof(double);
    size_t value_bytes = (size_t)(job->count * job->components) * sizeof(double);
    SATEEN_TRY(sateen_check_memory(ctx, job->points, point_bytes, "points"));
    SATEEN_TRY(sateen_check_memory(ctx, job->values, value_bytes, "values"));
    if (sateen_memory_overlaps(job->points, point_bytes, job->values, value_bytes))
        return sateen_fail(SATEEN_INVALID, "points and values overlap");
    return SATEEN_OK;
}

sateen_status sateen_field_evaluate(sateen_context *ctx, const sateen_field *field, int64_t count,
                                    const double *points, double *values)
{
    sateen_region region;
    SATEEN_TRY(sateen_field_region(ctx, field, NULL, &region));
    if (count == 0) return SATEEN_OK;
    sateen_evaluation job = {.data = field->data,
                             .points = points,
                             .count = count,
                             .components = sateen_field_components(field)};
    job.values = values;
    SATEEN_TRY(check_arrays(ctx, &job, field->grid.ndim));
    if (sateen_box_volume(&region.range) == 0)
        return sateen_fail(SATEEN_INVALID, "the field's layout holds no cell of its grid");
    set_axes(&field->grid, &region, &job);
    bool inside;
    SATEEN_TRY(ctx->cuda ? evaluate_on_gpu(ctx, &field->basis, &job, &inside)
                         : evaluate_on_cpu(ctx, &field->basis, &job, &inside));
    return inside ? SATEEN_OK : report_first_outside(ctx, &field->grid, &job);
}
