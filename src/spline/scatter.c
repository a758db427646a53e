/* A spline's values at scattered points. */
#include "spline/scatter.h"

#include <stdio.h>

#include "runtime/integer.h"
#include "spline/collective.h"
#include "spline/space.h"

enum { POINT_CHUNK = 1024 };

static sateen_status prepare_axis(sateen_spline_space *space, int a)
{
    const sateen_spline_axis *functions = &space->axes[a];
    int64_t cells = functions->basis.cells;
    int size = functions->basis.degree + 1;
    sateen_scatter_axis axis = {functions->locator, size, .terms = sateen_axis_terms(functions)};
    if (axis.terms < size) {
        double *folded;
        SATEEN_TRY(sateen_arena_array(&space->store.host, cells * size * axis.terms, &folded));
        sateen_axis_fold(functions, cells * size, axis.locator.pieces, folded);
        axis.locator.pieces = folded;
    }
    SATEEN_TRY(sateen_store_share(&space->store, cells + 1, &axis.locator.breakpoints));
    SATEEN_TRY(sateen_store_share(&space->store, cells + 1, &axis.locator.brackets));
    SATEEN_TRY(sateen_store_share(&space->store, cells * size * axis.terms, &axis.locator.pieces));
    space->scatter_axes[a] = axis;
    return SATEEN_OK;
}

static sateen_status scatter_on_gpu(sateen_spline_space *space, const sateen_scatter_job *job)
{
    enum { COMMON = 4, MOST_LANES = 4 };
    int inner = SATEEN_AXES - 1;
    while (inner > sateen_first_axis(space) && job->axes[inner].terms == 1) inner--;
    int lanes = job->axes[inner].terms > 2 ? MOST_LANES : job->axes[inner].terms;
    bool wants_gradients = job->gradients != NULL;
    sateen_cuda *cuda = space->ctx->cuda;
    sateen_cuda_kernel *kernel = &space->scatter_kernels[wants_gradients];
    if (!kernel->function) {
        sateen_define defines[COMMON + 2 * SATEEN_AXES] = {{"NDIM", -1, space->grid.ndim},
                                                           {"GRADIENTS", -1, wants_gradients},
                                                           {"INNER", -1, inner},
                                                           {"LANES", -1, lanes}};
        for (int a = 0; a < SATEEN_AXES; a++) {
            defines[COMMON + 2 * a] = (sateen_define){"SIZE", a, job->axes[a].size};
            defines[COMMON + 2 * a + 1] = (sateen_define){"TERMS", a, job->axes[a].terms};
        }
        sateen_cuda_module *module;
        SATEEN_TRY(sateen_store_module(&space->store, "scatter.cu", defines, SATEEN_LENGTH(defines),
                                       &module));
        SATEEN_TRY(
            sateen_cuda_kernel_find(cuda, module, "scatter", SATEEN_SCATTER_THREADS, 0, kernel));
    }
    return sateen_cuda_launch(cuda, kernel, sateen_ceil_div(job->count, SATEEN_SCATTER_THREADS),
                              job);
}

static void scatter_on_cpu(const sateen_spline_space *space, const sateen_scatter_job *job)
{
    /* A load fetches the cache lines of its unused lanes too, so short rows take short vectors. */
    enum { AVX2_LANES = 4 };
    sateen_isa isa = space->ctx->isa;
    if (isa == SATEEN_ISA_AVX512 && job->axes[SATEEN_AXES - 1].terms <= AVX2_LANES)
        isa = SATEEN_ISA_AVX2;
    sateen_scatter_function *evaluate = SATEEN_ISA_SELECT(isa, sateen_scatter_splines);
    bool inside = true;
#pragma omp parallel for reduction(&& : inside) num_threads(space->ctx->threads) \
    if (job->count > POINT_CHUNK)
    for (int64_t begin = 0; begin < job->count; begin += POINT_CHUNK)
        inside = inside && evaluate(job, space->grid.ndim, begin,
                                    sateen_min(begin + POINT_CHUNK, job->count));
    *job->outside = !inside;
}

static sateen_status check_arrays(const sateen_vector *u, const sateen_scatter_job *job, int ndim)
{
    const int64_t count = job->count, coordinates = count * ndim;
    const size_t value_bytes = count * sizeof(double), point_bytes = coordinates * sizeof(double);
    SATEEN_TRY(sateen_check_memory(u->space->ctx, job->points, point_bytes, "points"));
    if (job->values) SATEEN_TRY(sateen_check_results(u, job->values, count, "values"));
    if (job->gradients)
        SATEEN_TRY(sateen_check_results(u, job->gradients, coordinates, "gradients"));
    if (sateen_memory_overlaps(job->points, point_bytes, job->values, value_bytes))
        return sateen_fail(SATEEN_INVALID, "points and values overlap");
    if (sateen_memory_overlaps(job->points, point_bytes, job->gradients, point_bytes))
        return sateen_fail(SATEEN_INVALID, "points and gradients overlap");
    if (sateen_memory_overlaps(job->values, value_bytes, job->gradients, point_bytes))
        return sateen_fail(SATEEN_INVALID, "values and gradients overlap");
    return SATEEN_OK;
}

static sateen_status name_first_outside(const sateen_spline_space *space, int64_t count,
                                        const double *points)
{
    int ndim = space->grid.ndim;
    double chunk[POINT_CHUNK * SATEEN_AXES];
    for (int64_t begin = 0; begin < count; begin += POINT_CHUNK) {
        int64_t length = sateen_min(POINT_CHUNK, count - begin) * ndim;
        SATEEN_TRY(sateen_download(space->ctx, chunk, points + begin * ndim,
                                   (size_t)length * sizeof(double)));
        for (int64_t at = 0; at < length; at++) {
            int direction = (int)(at % ndim);
            const sateen_locator *locator =
                &space->axes[sateen_first_axis(space) + direction].locator;
            sateen_place place;
            if (sateen_find_place(locator, chunk[at], &place)) continue;
            char what[32];
            snprintf(what, sizeof what, "point %lld", (long long)begin + at / ndim);
            return sateen_refuse_coordinate(locator, direction, chunk[at], what);
        }
    }
    return sateen_fail(SATEEN_INVALID, "the points changed while they were read");
}

static sateen_status scatter(sateen_spline_space *space, sateen_vector *u, sateen_scatter_job *job)
{
    sateen_context *ctx = space->ctx;
    if (job->count < 0 || job->count > INT64_MAX / 32)
        return sateen_fail(SATEEN_INVALID, "count is %lld", (long long)job->count);
    SATEEN_TRY(sateen_fetch_coefficients(space, u));
    if (job->count == 0) return SATEEN_OK;
    SATEEN_TRY(check_arrays(u, job, space->grid.ndim));
    job->coefficients = u->owned.data;
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        if (space->scatter_axes[axis].size == 0) SATEEN_TRY(prepare_axis(space, axis));
        job->axes[axis] = space->scatter_axes[axis];
        job->axes[axis].stride = u->owned.stride[axis];
    }
    SATEEN_TRY(sateen_scratch(ctx, sizeof *job->outside, (void **)&job->outside));
    *job->outside = 0;
    if (ctx->cuda)
        SATEEN_TRY(scatter_on_gpu(space, job));
    else
        scatter_on_cpu(space, job);
    SATEEN_TRY(sateen_synchronize(ctx));
    return *job->outside ? name_first_outside(space, job->count, job->points) : SATEEN_OK;
}

sateen_status sateen_spline_evaluate(sateen_spline_space *space, sateen_vector *u, int64_t count,
                                     const double *points, double *values, double *gradients)
{
    if (!space) return sateen_fail(SATEEN_INVALID, "the space is NULL");
    sateen_scatter_job job = {
        .count = count, .points = points, .values = values, .gradients = gradients};
    sateen_collective call = sateen_collective_begin(space->options.comm);
    return sateen_collective_end(call, scatter(space, u, &job));
}
