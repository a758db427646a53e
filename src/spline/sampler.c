/* A function is sampled by a projection plan whose transform is the identity. The plan's cells are
 * single points, except along the last axis, where one holds a group. Its axes are in the points'
 * order. So its output is an array of samples, and it tabulates what depends on few coordinates by
 * itself. */
#include "spline/sampler.h"

#include <stdlib.h>
#include <string.h>

#include "function/interpolate.h"
#include "grid/box.h"
#include "project/projection.h"

enum { LAST_AXIS = SATEEN_AXES - 1, MOST_BUNDLED = SATEEN_MAX_ORDER + 1 };

/* The points in one cell of the plan. */
static int bundle(const sateen_points *points, int axis)
{
    int count = points->per_group[axis];
    return axis == points->order[LAST_AXIS] && count <= MOST_BUNDLED ? count : 1;
}

/* Point k of a bundle has the reference coordinate k / MOST_BUNDLED. */
static sateen_status add_coordinate(sateen_graph *graph, const sateen_points *points, int place,
                                    sateen_node *out)
{
    int axis = points->order[place];
    int64_t count = sateen_points_along(points, axis);
    double *table;
    sateen_resource *array;
    SATEEN_TRY(sateen_array_create(count, &table, &array));
    memcpy(table, points->coordinates[axis], (size_t)count * sizeof *table);
    sateen_node number = sateen_leaf(graph, SATEEN_OP_CELL, place);
    if (bundle(points, axis) > 1) {
        sateen_node within = sateen_leaf(graph, SATEEN_OP_REFERENCE, place);
        number = sateen_binary(
            graph, SATEEN_OP_ADD,
            sateen_with_constant(graph, SATEEN_OP_MULTIPLY, number, bundle(points, axis)),
            sateen_with_constant(graph, SATEEN_OP_MULTIPLY, within, MOST_BUNDLED));
    }
    *out = sateen_load_from(graph, array, number);
    sateen_resource_release(array);
    return graph->status;
}

static sateen_status add_component(sateen_function *sampled, const sateen_points *points,
                                   const sateen_function *function, int component)
{
    sateen_graph *graph = &sampled->graph;
    sateen_node coordinates[SATEEN_AXES];
    int first = sateen_first_axis(points->space);
    graph->limit *= 2;
    for (int place = 0; place < SATEEN_AXES; place++) {
        int direction = points->order[place] - first;
        if (direction >= 0)
            SATEEN_TRY(add_coordinate(graph, points, place, &coordinates[direction]));
    }
    return sateen_graph_import(graph, &function->graph, &function->outputs[component], 1,
                               coordinates, sateen_leaf(graph, SATEEN_OP_TIME, 0),
                               sampled->outputs);
}

sateen_status sateen_sampler_init(sateen_sampler *sampler, const sateen_points *points,
                                  const sateen_function *function, int component)
{
    sampler->points = points;
    sampler->varies = (1U << SATEEN_AXES) - 1;
    if (!function) return SATEEN_OK;
    sateen_function *sampled;
    SATEEN_TRY(sateen_function_begin(SATEEN_AXES, 1, &sampled));
    SATEEN_TRY(sateen_function_finish(sampled, add_component(sampled, points, function, component),
                                      &sampler->function));
    const sateen_expression *node = &sampled->graph.nodes[sampled->outputs[0]];
    for (int place = 0; place < SATEEN_AXES; place++)
        if (!sateen_has(node->cells, place)) sampler->varies &= ~(1U << points->order[place]);
    sampler->is_constant = node->op == SATEEN_OP_CONSTANT && isfinite(node->value);
    sampler->constant = sampler->is_constant ? node->value : 0;
    return SATEEN_OK;
}

sateen_status sateen_sampler_refuse(const sateen_sampler *sampler, const int64_t *first,
                                    const int64_t *last)
{
    return sateen_fail(SATEEN_NOT_FINITE, "%s is NaN or infinite at %s", sampler->name,
                       sateen_points_name(sampler->points, first, last).text);
}

static sateen_status name_fault(void *owner, const int64_t *cell)
{
    const sateen_sampler *sampler = owner;
    int64_t first[SATEEN_AXES], last[SATEEN_AXES];
    for (int place = 0; place < SATEEN_AXES; place++) {
        int axis = sampler->points->order[place];
        first[axis] = cell[place] * bundle(sampler->points, axis);
        last[axis] = first[axis] + bundle(sampler->points, axis) - 1;
    }
    return sateen_sampler_refuse(sampler, first, last);
}

sateen_status sateen_sampler_prepare(sateen_sampler *sampler)
{
    if (sampler->plan || !sampler->function) return SATEEN_OK;
    const sateen_points *points = sampler->points;
    sateen_transform *identity = calloc(1, sizeof *identity);
    if (!identity) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a sampling plan");
    sateen_grid grid = {.ndim = SATEEN_AXES, .upper = {1, 1, 1}};
    identity->ndim = SATEEN_AXES;
    identity->mode_count = bundle(points, points->order[LAST_AXIS]);
    for (int place = 0; place < SATEEN_AXES; place++) {
        int count = bundle(points, points->order[place]);
        grid.cells[place] = sateen_points_along(points, points->order[place]) / count;
        identity->axes[place].modes = identity->axes[place].rule.count = count;
        for (int k = 0; k < count; k++) {
            identity->axes[place].rule.points[k] = (double)k / MOST_BUNDLED;
            identity->axes[place].matrix[k][k] = 1;
            identity->modes[k][place] = (uint8_t)k;
        }
    }
    sateen_status status = sateen_projection_create_with(
        sateen_sampler_context(sampler),
        SATEEN_PROJECTION_OPTIONS(.grid = &grid, .function = sampler->function), identity,
        &sampler->plan);
    free(identity);
    if (status == SATEEN_OK) sateen_projection_name_faults(sampler->plan, name_fault, sampler);
    return status;
}

bool sateen_is_self_contained(const sateen_graph *graph)
{
    for (int i = 0; i < graph->resource_count; i++)
        if (graph->resources[i]->array.borrowed || graph->resources[i]->call.components)
            return false;
    return true;
}

sateen_status sateen_sampler_visit_host(sateen_sampler *sampler)
{
    enum { FEW_SAMPLES = 1 << 19 };
    const sateen_context *ctx = sampler->points->space->ctx;
    if (!ctx->cuda || !sampler->function || !sateen_is_self_contained(&sampler->function->graph))
        return SATEEN_OK;
    double samples = 1;
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        samples *= sateen_has(sampler->varies, axis)
                       ? (double)sateen_points_along(sampler->points, axis)
                       : sampler->points->per_group[axis];
    if (samples > FEW_SAMPLES) return SATEEN_OK;
    return sateen_context_create(SATEEN_CONTEXT_OPTIONS(.threads = ctx->threads, .isa = ctx->isa),
                                 &sampler->host);
}

void sateen_sampler_leave_host(sateen_sampler *sampler)
{
    if (!sampler->host) return;
    sateen_projection_destroy(sampler->plan);
    sateen_context_destroy(sampler->host);
    sampler->plan = NULL;
    sampler->host = NULL;
}

static sateen_status make_copy(const sateen_sampler *sampler, sateen_sampler *copy)
{
    *copy = (sateen_sampler){.points = sampler->points, .function = sampler->function};
    sateen_isa isa = sateen_sampler_context(sampler)->isa;
    SATEEN_TRY(
        sateen_context_create(SATEEN_CONTEXT_OPTIONS(.threads = 1, .isa = isa), &copy->host));
    SATEEN_TRY(sateen_sampler_prepare(copy));
    sateen_projection_skip_guards(copy->plan);
    return SATEEN_OK;
}

sateen_status sateen_sampler_copy_for_threads(sateen_sampler *sampler)
{
    enum { MANY_SAMPLES = 1 << 20 };
    const sateen_points *points = sampler->points;
    const sateen_context *ctx = points->space->ctx;
    sateen_view shape = sateen_points_view(points, &points->owned, NULL);
    if (ctx->cuda || ctx->threads == 1 || sateen_view_entries(&shape) < MANY_SAMPLES ||
        !sateen_is_self_contained(&sampler->function->graph))
        return SATEEN_OK;
    sampler->copies = calloc((size_t)ctx->threads, sizeof *sampler->copies);
    if (!sampler->copies) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate sampling plans");
    bool is_sound = true;
#pragma omp parallel for reduction(&& : is_sound) num_threads(ctx->threads)
    for (int thread = 0; thread < ctx->threads; thread++)
        is_sound = is_sound && make_copy(sampler, &sampler->copies[thread]) == SATEEN_OK;
    return is_sound ? SATEEN_OK : sateen_fail(SATEEN_NO_MEMORY, "cannot allocate sampling plans");
}

void sateen_sampler_clear(sateen_sampler *sampler)
{
    for (int i = 0; sampler->copies && i < sampler->points->space->ctx->threads; i++)
        sateen_sampler_leave_host(&sampler->copies[i]);
    free(sampler->copies);
    sampler->copies = NULL;
    sateen_sampler_leave_host(sampler);
    sateen_projection_destroy(sampler->plan);
    sateen_function_destroy(sampler->function);
    sampler->plan = NULL;
    sampler->function = NULL;
}

static sateen_box plan_cells(const sateen_points *points, sateen_box groups)
{
    sateen_box box = {.ndim = SATEEN_AXES};
    for (int place = 0; place < SATEEN_AXES; place++) {
        int axis = points->order[place], cells = points->per_group[axis] / bundle(points, axis);
        box.begin[place] = groups.begin[axis] * cells;
        box.end[place] = groups.end[axis] * cells;
    }
    return box;
}

static sateen_view part_of(const sateen_points *points, const sateen_box *layout, sateen_view view,
                           const sateen_box *part)
{
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        view = sateen_view_slice(
            view, axis, (part->begin[axis] - layout->begin[axis]) * points->per_group[axis],
            (part->end[axis] - layout->begin[axis]) * points->per_group[axis]);
    return view;
}

static sateen_status run_plan(sateen_sampler *sampler, const sateen_mass_inputs *inputs,
                              sateen_box layout, sateen_box range, double *out)
{
    return sateen_projection_run(sampler->plan,
                                 SATEEN_RUN_OPTIONS(.out = out, .layout = &layout, .range = &range,
                                                    .time = inputs->time,
                                                    .parameter_count = inputs->parameter_count,
                                                    .parameters = inputs->parameters));
}

sateen_status sateen_sampler_check(sateen_sampler *sampler, const sateen_mass_inputs *inputs)
{
    const sateen_box nowhere = {.ndim = SATEEN_AXES};
    return run_plan(sampler, inputs, nowhere, nowhere, NULL);
}

sateen_status sateen_sampler_fill_owned(sateen_sampler *sampler, const sateen_mass_inputs *inputs,
                                        const sateen_box *layout, double *out)
{
    const sateen_points *points = sampler->points;
    sateen_box part = sateen_box_intersect(layout, &points->owned);
    if (sateen_box_volume(&part) == 0) return SATEEN_OK;
    if (!sampler->function) {
        sateen_view shape = sateen_points_view(points, &points->owned, NULL);
        sateen_view given = sateen_view_dense((double *)sampler->values, shape.extent, 1);
        sateen_view from = part_of(points, &points->owned, given, &part);
        sateen_view to = part_of(points, layout, sateen_points_view(points, layout, out), &part);
        return sateen_view_copy(points->space->vectors->tools, &from, &to);
    }
    return run_plan(sampler, inputs, plan_cells(points, *layout), plan_cells(points, part), out);
}

static sateen_status fill_images(sateen_sampler *sampler, const sateen_mass_inputs *inputs,
                                 sateen_box layout, int axis, double *out)
{
    if (axis == SATEEN_AXES) return sateen_sampler_fill_owned(sampler, inputs, &layout, out);
    for (;;) {
        SATEEN_TRY(fill_images(sampler, inputs, layout, axis + 1, out));
        if (layout.begin[axis] >= 0) return SATEEN_OK;
        layout.begin[axis] += sampler->points->groups[axis];
        layout.end[axis] += sampler->points->groups[axis];
    }
}

sateen_status sateen_sampler_fill(sateen_sampler *sampler, const sateen_mass_inputs *inputs,
                                  const sateen_box *box, double *out)
{
    return fill_images(sampler, inputs, *box, 0, out);
}

/* A CPU's samples should stay in its caches. A GPU needs enough work in each launch. */
int64_t sateen_sample_budget(const sateen_context *ctx)
{
    enum { CORE_SAMPLES = 1 << 17, GPU_SAMPLES = 1 << 25 };
    return ctx->cuda ? GPU_SAMPLES : (int64_t)CORE_SAMPLES * ctx->threads;
}
