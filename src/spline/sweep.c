/* A spline's values on a tensor grid, by one sweep along each axis. */
#include "spline/sweep.h"

#include <stdio.h>
#include <string.h>

#include "function/expression.h"
#include "runtime/integer.h"
#include "spline/collective.h"
#include "spline/space.h"

enum { THREADED_VALUES = 1 << 14, KEPT_WORKSPACE = 1 << 23 };

/* One axis of a tensor grid. */
typedef struct {
    int64_t count, stride;
    int terms;
    bool needs_sweep;
    /* [point][term]: where its coefficient is, from the first owned one, and what multiplies it. */
    int *positions;
    double *factors;
    int *numbers; /* Scratch for each position, which is left zero. */
} grid_axis;

/* Some points of an axis. Only the coefficients that one of them needs are carried along. */
typedef struct {
    int64_t count, needed;
    int terms;
    const double *factors;
    int *positions; /* Of the needed coefficients. */
    int *picks;     /* [point][term]: which of those. */
} axis_part;

static sateen_status place_line(const sateen_spline_space *space, int axis,
                                const sateen_spline_line *line, sateen_arena *arena, grid_axis *out)
{
    const sateen_spline_axis *functions = &space->axes[axis];
    const sateen_locator *locator = &functions->locator;
    int terms = sateen_axis_terms(functions), direction = axis - sateen_first_axis(space);
    int size = functions->basis.degree + 1;
    int64_t reach = (int64_t)locator->shift * (locator->end - locator->begin) + terms;
    *out = (grid_axis){.count = line->count, .terms = terms, .needs_sweep = true};
    SATEEN_TRY(sateen_arena_array(arena, reach, &out->numbers));
    SATEEN_TRY(sateen_arena_array(arena, line->count * terms, &out->positions));
    SATEEN_TRY(sateen_arena_array(arena, line->count * terms + size, &out->factors));
    for (int64_t i = 0; i < line->count; i++) {
        sateen_place place;
        if (!sateen_find_place(locator, line->points[i], &place)) {
            char what[48];
            snprintf(what, sizeof what, "point %lld of line %d", (long long)i, direction);
            return sateen_refuse_coordinate(locator, direction, line->points[i], what);
        }
        double *factors = out->factors + i * terms;
        sateen_axis_values(functions, place.cell, place.xi, (int)sateen_min(line->derivative, size),
                           factors);
        if (terms < size) sateen_axis_fold(functions, 1, factors, factors);
        for (int a = 0; a < terms; a++)
            out->positions[i * terms + a] = sateen_coefficient_position(locator, place.cell, a);
    }
    return SATEEN_OK;
}

static sateen_status take_part(const grid_axis *axis, int64_t first, int64_t count,
                               sateen_arena *arena, axis_part *part)
{
    *part = (axis_part){count, 0, axis->terms, .factors = axis->factors + first * axis->terms};
    SATEEN_TRY(sateen_arena_array(arena, count * axis->terms, &part->positions));
    SATEEN_TRY(sateen_arena_array(arena, count * axis->terms, &part->picks));
    const int *positions = axis->positions + first * axis->terms;
    int *numbers = axis->numbers, needed = 0;
    for (int64_t at = 0, end = count * axis->terms; at < end; at++) {
        if (numbers[positions[at]] == 0) {
            part->positions[needed] = positions[at];
            numbers[positions[at]] = ++needed;
        }
        part->picks[at] = numbers[positions[at]] - 1;
    }
    for (int i = 0; i < needed; i++) numbers[part->positions[i]] = 0;
    part->needed = needed;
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

static int64_t count_outputs(const sateen_sweep *sweep)
{
    return sweep->counts[0] * sweep->counts[1] * sweep->counts[2];
}

static sateen_status run_sweep(sateen_spline_space *space, const sateen_sweep *sweep)
{
    int64_t values = count_outputs(sweep);
    if (space->ctx->cuda) return sweep_on_gpu(space, sweep, values);
    sateen_line_sweep *sweep_lines = SATEEN_ISA_SELECT(space->ctx->isa, sateen_sweep_lines);
#pragma omp parallel for collapse(2) num_threads(space->ctx->threads) if (values > THREADED_VALUES)
    for (int64_t i = 0; i < sweep->counts[0]; i++)
        for (int64_t j = 0; j < sweep->counts[1]; j += SATEEN_SWEEP_LINES) sweep_lines(sweep, i, j);
    return SATEEN_OK;
}

static int64_t count_offsets(const sateen_sweep *sweep, int axis)
{
    return sweep->counts[axis] * (axis == sweep->axis ? sweep->terms : 1);
}

/* The sweep along `along`, whose input has these strides. The axes `swept` hold points by now. */
static sateen_status plan_sweep(const axis_part *parts, int along, sateen_directions swept,
                                const int64_t *strides, sateen_arena *arena, sateen_sweep *sweep)
{
    *sweep = (sateen_sweep){.axis = along,
                            .terms = parts[along].terms,
                            .factors = parts[along].factors,
                            .is_dense = swept != 0};
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        const axis_part *part = &parts[axis];
        sweep->counts[axis] = axis == along || sateen_has(swept, axis) ? part->count : part->needed;
        int64_t count = count_offsets(sweep, axis), *offsets;
        SATEEN_TRY(sateen_arena_array(arena, count, &offsets));
        for (int64_t i = 0; i < count; i++) {
            int64_t index = axis == along ? part->picks[i] : i;
            offsets[i] = (swept ? index : part->positions[index]) * strides[axis];
        }
        sweep->offsets[axis] = offsets;
    }
    sweep->out_stride = sweep->counts[1] * sweep->counts[2];
    return SATEEN_OK;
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

static sateen_status run_sweeps(sateen_spline_space *space, int count, sateen_sweep *sweeps,
                                const double *in, double *values, sateen_arena *arena)
{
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
    return SATEEN_OK;
}

static int count_sweeps(const grid_axis *axes)
{
    return axes[0].needs_sweep + axes[1].needs_sweep + axes[2].needs_sweep;
}

/* An axis of one point and one term only scales the result, which the last axis can do for it. */
static void absorb_scales(grid_axis *axes)
{
    grid_axis *last = &axes[SATEEN_AXES - 1];
    for (grid_axis *axis = axes; axis < last; axis++) {
        if (axis->count > 1 || axis->terms > 1) continue;
        axis->needs_sweep = false;
        for (int64_t i = 0; i < last->count * last->terms; i++) last->factors[i] *= *axis->factors;
    }
}

/* An axis of one point goes first, since that shrinks the rest. The last axis, whose sums gather,
 * goes before the others, which mostly make more lines. */
static int next_axis(const grid_axis *axes, sateen_directions swept)
{
    int next = -1;
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        if (!axes[axis].needs_sweep || sateen_has(swept, axis)) continue;
        if (axes[axis].count == 1) return axis;
        next = axis;
    }
    return next;
}

/* Evaluates the points from `first` to `first + count` of axis `cut`, and all of the others. */
static sateen_status evaluate_slab(sateen_spline_space *space, const double *coefficients,
                                   const grid_axis *axes, int cut, int64_t first, int64_t count,
                                   double *values, sateen_arena *arena)
{
    axis_part parts[SATEEN_AXES];
    int64_t strides[SATEEN_AXES];
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        SATEEN_TRY(take_part(&axes[axis], axis == cut ? first : 0,
                             axis == cut ? count : axes[axis].count, arena, &parts[axis]));
        strides[axis] = axes[axis].stride;
    }
    sateen_sweep sweeps[SATEEN_AXES];
    sateen_directions swept = 0;
    int steps = count_sweeps(axes);
    for (int i = 0; i < steps; i++) {
        int along = next_axis(axes, swept);
        SATEEN_TRY(plan_sweep(parts, along, swept, strides, arena, &sweeps[i]));
        swept |= 1U << along;
        strides[0] = sweeps[i].out_stride;
        strides[1] = sweeps[i].counts[2];
        strides[2] = 1;
    }
    int64_t plane = axes[1].count * axes[2].count;
    sweeps[steps - 1].out_stride = plane;
    values += first * (cut == 0 ? plane : axes[2].count);
    return run_sweeps(space, steps, sweeps, coefficients, values, arena);
}

/* Slabs keep the partial sums in a CPU's caches, and within the workspace that is kept. */
static sateen_status evaluate_slabs(sateen_spline_space *space, const double *coefficients,
                                    const grid_axis *axes, double *values)
{
    enum { CORE_VALUES = 1 << 18, LEAST_POINTS = 24 };
    const sateen_context *ctx = space->ctx;
    int cut = axes[0].count >= axes[1].count ? 0 : 1;
    int64_t most = KEPT_WORKSPACE / 8 * 7 / sateen_max(1, count_sweeps(axes) - 1);
    if (!ctx->cuda) most = sateen_min(most, (int64_t)CORE_VALUES * ctx->threads);
    int64_t total = axes[cut].count;
    int64_t step = sateen_max(LEAST_POINTS, most / (axes[1 - cut].count * axes[2].count));
    step = sateen_ceil_div(total, sateen_ceil_div(total, step));
    for (int64_t first = 0; first < total; first += step) {
        sateen_arena arena = {0};
        sateen_status status = evaluate_slab(space, coefficients, axes, cut, first,
                                             sateen_min(step, total - first), values, &arena);
        sateen_arena_free(&arena);
        SATEEN_TRY(status);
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
    SATEEN_TRY(sateen_check_results(u, values, count, "values"));
    int first = sateen_first_axis(space);
    const sateen_spline_line unused = {.count = 1, .points = &(double){0}};
    grid_axis axes[SATEEN_AXES];
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        SATEEN_TRY(place_line(space, axis, axis < first ? &unused : &lines[axis - first], arena,
                              &axes[axis]));
        axes[axis].stride = u->owned.stride[axis];
        /* An axis of one point can stand anywhere in the output, and lines should be long. */
        grid_axis added = axes[axis];
        if (added.count > 1) continue;
        memmove(axes + 1, axes, (size_t)axis * sizeof *axes);
        axes[0] = added;
    }
    absorb_scales(axes);
    return evaluate_slabs(space, u->owned.data, axes, values);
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
