/* A spline's values on a tensor grid, by one sweep along each axis. */
#include "spline/sweep.h"

#include <stdio.h>
#include <string.h>

#include "runtime/integer.h"
#include "spline/collective.h"
#include "spline/space.h"

enum { THREADED_VALUES = 1 << 14, KEPT_WORKSPACE = 1 << 23 };

/* One axis of a tensor grid. Only the coefficients that some point needs are carried along. */
typedef struct {
    int64_t count, needed;
    int terms;
    int64_t *positions; /* Of the needed coefficients, from the first owned one. */
    int64_t *picks;     /* [point][term]: which of those. */
    const double *factors;
} grid_axis;

static sateen_status plan_axis(const sateen_spline_space *space, int axis,
                               const sateen_spline_line *line, sateen_arena *arena, grid_axis *plan)
{
    const sateen_spline_axis *functions = &space->axes[axis];
    const sateen_locator *locator = &functions->locator;
    int terms = sateen_axis_terms(functions), direction = axis - sateen_first_axis(space);
    int64_t reach = (int64_t)locator->shift * (locator->end - locator->begin) + terms, *numbers;
    double *factors;
    *plan = (grid_axis){.count = line->count, .terms = terms};
    SATEEN_TRY(sateen_arena_array(arena, reach, &numbers));
    SATEEN_TRY(sateen_arena_array(arena, reach, &plan->positions));
    SATEEN_TRY(sateen_arena_array(arena, line->count * terms, &plan->picks));
    SATEEN_TRY(sateen_arena_array(arena, line->count * terms, &factors));
    for (int64_t i = 0; i < line->count; i++) {
        sateen_place place;
        if (!sateen_find_place(locator, line->points[i], &place)) {
            char what[48];
            snprintf(what, sizeof what, "point %lld of line %d", (long long)i, direction);
            return sateen_refuse_coordinate(locator, direction, line->points[i], what);
        }
        double values[SATEEN_MOST_CELL_FUNCTIONS];
        sateen_axis_values(functions, place.cell, place.xi,
                           (int)sateen_min(line->derivative, SATEEN_MOST_CELL_FUNCTIONS), values);
        sateen_axis_fold(functions, 1, values, factors + i * terms);
        for (int a = 0; a < terms; a++) {
            int position = sateen_coefficient_position(locator, place.cell, a);
            if (numbers[position] == 0) {
                plan->positions[plan->needed] = position;
                numbers[position] = ++plan->needed;
            }
            plan->picks[i * terms + a] = numbers[position] - 1;
        }
    }
    plan->factors = factors;
    return SATEEN_OK;
}

static sateen_status sweep_on_gpu(sateen_spline_space *space, const sateen_sweep *sweep,
                                  int64_t values)
{
    sateen_cuda *cuda = space->ctx->cuda;
    sateen_cuda_kernel *kernel = &space->sweep_kernel;
    if (!kernel->function) {
        sateen_cuda_module *module;
        SATEEN_TRY(sateen_store_module(&space->store, "sweep.cu", NULL, 0, &module));
        SATEEN_TRY(sateen_cuda_kernel_find(cuda, module, "sweep", SATEEN_SWEEP_THREADS, 0, kernel));
    }
    return sateen_cuda_launch(cuda, kernel, sateen_ceil_div(values, SATEEN_SWEEP_THREADS), sweep);
}

static sateen_status run_sweep(sateen_spline_space *space, const sateen_sweep *sweep)
{
    int64_t lines = sweep->counts[0] * sweep->counts[1], values = lines * sweep->counts[2];
    if (space->ctx->cuda) return sweep_on_gpu(space, sweep, values);
    sateen_sweep_function *sweep_line = SATEEN_ISA_SELECT(space->ctx->isa, sateen_sweep_line);
#pragma omp parallel for num_threads(space->ctx->threads) if (values > THREADED_VALUES)
    for (int64_t line = 0; line < lines; line++)
        sweep_line(sweep, line / sweep->counts[1], line % sweep->counts[1]);
    return SATEEN_OK;
}

static int64_t count_offsets(const sateen_sweep *sweep, int axis)
{
    return sweep->counts[axis] * (axis == sweep->axis ? sweep->terms : 1);
}

/* The sweep along `along`, whose input has these strides. The later axes hold points by now. */
static sateen_status plan_sweep(const grid_axis *plans, int along, const int64_t *strides,
                                sateen_arena *arena, sateen_sweep *sweep)
{
    sweep->axis = along;
    sweep->terms = plans[along].terms;
    sweep->factors = plans[along].factors;
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        const grid_axis *plan = &plans[axis];
        sweep->counts[axis] = axis < along ? plan->needed : plan->count;
        int64_t count = count_offsets(sweep, axis), *offsets;
        SATEEN_TRY(sateen_arena_array(arena, count, &offsets));
        for (int64_t i = 0; i < count; i++) {
            int64_t index = axis == along ? plan->picks[i] : i;
            offsets[i] =
                (along == SATEEN_AXES - 1 ? plan->positions[index] : index) * strides[axis];
        }
        sweep->offsets[axis] = offsets;
    }
    return SATEEN_OK;
}

static int64_t count_outputs(const sateen_sweep *sweep)
{
    return sweep->counts[0] * sweep->counts[1] * sweep->counts[2];
}

/* Its offsets and its factors, which all have the size of a double. */
static int64_t count_table_entries(const sateen_sweep *sweep)
{
    int64_t count = count_offsets(sweep, sweep->axis);
    for (int axis = 0; axis < SATEEN_AXES; axis++) count += count_offsets(sweep, axis);
    return count;
}

static sateen_status resize_workspace(sateen_spline_space *space, int64_t size)
{
    sateen_free(space->ctx, space->workspace);
    space->workspace = NULL;
    space->workspace_size = 0;
    if (size == 0) return SATEEN_OK;
    SATEEN_TRY(sateen_alloc(space->ctx, (size_t)size * sizeof(double), (void **)&space->workspace));
    space->workspace_size = size;
    return SATEEN_OK;
}

/* Moves the sweeps' tables to the start of the workspace, with one copy. */
static sateen_status upload_tables(sateen_spline_space *space, int count, sateen_sweep *sweeps,
                                   int64_t entries, sateen_arena *arena)
{
    double *host;
    SATEEN_TRY(sateen_arena_array(arena, entries, &host));
    int64_t at = 0;
    for (sateen_sweep *sweep = sweeps; sweep < sweeps + count; sweep++) {
        for (int axis = 0; axis < SATEEN_AXES; at += count_offsets(sweep, axis++)) {
            memcpy(host + at, sweep->offsets[axis],
                   (size_t)count_offsets(sweep, axis) * sizeof *host);
            sweep->offsets[axis] = (const int64_t *)(space->workspace + at);
        }
        memcpy(host + at, sweep->factors, (size_t)count_offsets(sweep, sweep->axis) * sizeof *host);
        sweep->factors = space->workspace + at;
        at += count_offsets(sweep, sweep->axis);
    }
    return sateen_upload(space->ctx, space->workspace, host, (size_t)entries * sizeof *host);
}

static sateen_status run_sweeps(sateen_spline_space *space, sateen_sweep *sweeps, const double *in,
                                double *values, sateen_arena *arena)
{
    int count = space->grid.ndim;
    int64_t tables = 0, between = 0;
    for (int i = 0; i < count; i++) {
        if (space->ctx->cuda) tables += count_table_entries(&sweeps[i]);
        if (i + 1 < count) between += count_outputs(&sweeps[i]);
    }
    if (tables + between > space->workspace_size)
        SATEEN_TRY(resize_workspace(space, tables + between));
    if (tables > 0) SATEEN_TRY(upload_tables(space, count, sweeps, tables, arena));
    for (int64_t i = 0, at = tables; i < count; at += count_outputs(&sweeps[i++])) {
        sweeps[i].in = in;
        in = sweeps[i].out = i + 1 < count ? space->workspace + at : values;
        SATEEN_TRY(run_sweep(space, &sweeps[i]));
    }
    return sateen_synchronize(space->ctx);
}

static sateen_status count_grid_values(int ndim, const sateen_spline_line *lines, int64_t *count)
{
    if (!lines) return sateen_fail(SATEEN_INVALID, "lines is NULL");
    *count = 1;
    for (int j = 0; j < ndim; j++) {
        if (lines[j].count < 0 || (lines[j].count > 0 && !lines[j].points))
            return sateen_fail(SATEEN_INVALID, "line %d has no list of its %lld points", j,
                               (long long)lines[j].count);
        if (lines[j].derivative < 0)
            return sateen_fail(SATEEN_INVALID, "line %d: the order of the derivative is %lld", j,
                               (long long)lines[j].derivative);
        if (__builtin_mul_overflow(*count, lines[j].count, count) || *count > INT64_MAX / 256)
            return sateen_fail(SATEEN_NO_MEMORY, "the grid has too many points");
    }
    return SATEEN_OK;
}

static sateen_status evaluate_grid(sateen_spline_space *space, sateen_vector *u,
                                   const sateen_spline_line *lines, double *values,
                                   sateen_arena *arena)
{
    int64_t count;
    SATEEN_TRY(count_grid_values(space->grid.ndim, lines, &count));
    SATEEN_TRY(sateen_fetch_coefficients(space, u));
    if (count == 0) return SATEEN_OK;
    SATEEN_TRY(sateen_check_memory(space->ctx, values, (size_t)count * sizeof *values, "values"));
    int first = sateen_first_axis(space);
    const sateen_spline_line unused = {.count = 1, .points = &(double){0}};
    grid_axis plans[SATEEN_AXES];
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        SATEEN_TRY(plan_axis(space, axis, axis < first ? &unused : &lines[axis - first], arena,
                             &plans[axis]));
    sateen_sweep sweeps[SATEEN_AXES] = {0}, *sweep = sweeps;
    sateen_view in = u->owned;
    for (int axis = SATEEN_AXES - 1; axis >= first; axis--, sweep++) {
        SATEEN_TRY(plan_sweep(plans, axis, in.stride, arena, sweep));
        const int64_t *counts = sweep->counts;
        in = sateen_view_dense(NULL, (int64_t[]){counts[0], counts[1], counts[2], 1, 1, 1}, 1);
    }
    return run_sweeps(space, sweeps, u->owned.data, values, arena);
}

sateen_status sateen_spline_evaluate_grid(sateen_spline_space *space, sateen_vector *u,
                                          const sateen_spline_line *lines, double *values)
{
    if (!space) return sateen_fail(SATEEN_INVALID, "the space is NULL");
    sateen_arena arena = {0};
    sateen_collective call = sateen_collective_begin(space->options.comm);
    sateen_status status = evaluate_grid(space, u, lines, values, &arena);
    sateen_arena_free(&arena);
    if (space->workspace_size > KEPT_WORKSPACE) resize_workspace(space, 0);
    return sateen_collective_end(call, status);
}
