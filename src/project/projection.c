/* Building a plan, and running it slab by slab. */
#include "project/projection.h"

#include <stdlib.h>

#include "grid/box.h"
#include "project/cpu/cpu.h"
#include "project/gpu/gpu.h"
#include "project/integrand.h"
#include "project/separate.h"
#include "project/uniforms.h"
#include "runtime/float_mode.h"
#include "runtime/integer.h"

struct sateen_projection {
    sateen_context *ctx;
    sateen_problem problem;
    bool takes_values, skips_guards;
    sateen_schedule schedule;
    sateen_uniforms uniforms;
    sateen_table_view *tables;
    int64_t workspace_size;
    double *workspace; /* A GPU plan has its own. */
    sateen_cpu_passes cpu;
    sateen_gpu_passes *gpu;
};

/* Tables should stay in the second-level caches, and a plan below 64 MB. */
static int64_t workspace_budget(const sateen_projection *plan)
{
    enum { MEGABYTE_DOUBLES = 1 << 17, MOST_MEGABYTES = 40 };
    if (!plan->ctx->cuda) return sateen_min(plan->ctx->threads, MOST_MEGABYTES) * MEGABYTE_DOUBLES;
    bool is_also_on_host = false;
    for (int i = 0; i < plan->schedule.table_count; i++)
        is_also_on_host |= plan->schedule.passes[i]->on_host;
    return (int64_t)MOST_MEGABYTES * MEGABYTE_DOUBLES / (is_also_on_host ? 2 : 1);
}

static sateen_status plan_passes(sateen_projection *plan, const sateen_projection_options *options)
{
    sateen_problem *problem = &plan->problem;
    SATEEN_TRY(sateen_slots_prepare(problem));
    SATEEN_TRY(sateen_graph_init(&problem->graph));
    /* The function and the map are within their limits, and what planning adds is bounded. */
    problem->graph.limit = INT32_MAX / 4;
    const sateen_node *exact;
    sateen_separation fast;
    int components;
    SATEEN_TRY(sateen_add_integrand(problem, options, &exact, &components));
    SATEEN_TRY(sateen_separate(problem, exact, components, &fast));
    SATEEN_TRY(sateen_keep_nodes_only(problem, &exact, components));
    SATEEN_TRY(sateen_schedule_init(problem, &fast, exact, &plan->schedule));
    return sateen_uniforms_init(problem, &plan->schedule, &plan->uniforms);
}

static sateen_status build(sateen_projection *plan, const sateen_projection_options *options,
                           const sateen_transform *transform)
{
    sateen_problem *problem = &plan->problem;
    SATEEN_TRY(sateen_grid_check(options->grid));
    if (transform)
        problem->transform = *transform;
    else
        SATEEN_TRY(sateen_transform_init(&problem->transform, options));
    if (problem->transform.ndim != options->grid->ndim)
        return sateen_fail(SATEEN_INVALID, "the basis has %d directions, but the grid has %d",
                           problem->transform.ndim, options->grid->ndim);
    problem->on_gpu = plan->ctx->cuda != NULL;
    problem->grid = *options->grid;
    problem->all = (1U << problem->grid.ndim) - 1;
    plan->takes_values = !options->function;
    SATEEN_TRY(plan_passes(plan, options));

    const sateen_schedule *schedule = &plan->schedule;
    SATEEN_TRY(sateen_arena_array(&problem->arena, schedule->table_count + 1, &plan->tables));
    SATEEN_TRY(sateen_cpu_passes_init(plan->ctx, problem, schedule, &plan->cpu));
    plan->workspace_size = sateen_workspace_size(problem, schedule, workspace_budget(plan));
    int64_t doubles = plan->workspace_size + SATEEN_WORKSPACE_MARGIN;
    if (problem->on_gpu)
        return sateen_gpu_passes_create(plan->ctx, problem, &plan->cpu, doubles, &plan->gpu);
    return sateen_host_alloc((size_t)doubles * sizeof(double), (void **)&plan->workspace);
}

sateen_status sateen_projection_create_with(sateen_context *ctx,
                                            const sateen_projection_options *options,
                                            const sateen_transform *transform,
                                            sateen_projection **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    if (!ctx) return sateen_fail(SATEEN_INVALID, "the context is NULL");
    sateen_projection_options opt;
    SATEEN_TRY(sateen_read_options(options, &opt, sizeof opt));
    sateen_projection *plan = calloc(1, sizeof *plan);
    if (!plan) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a projection plan");
    plan->ctx = ctx;
    sateen_float_mode host = sateen_float_mode_enter();
    sateen_status status = build(plan, &opt, transform);
    sateen_float_mode_leave(host);
    if (status == SATEEN_OK)
        *out = plan;
    else
        sateen_projection_destroy(plan);
    return status;
}

sateen_status sateen_projection_create(sateen_context *ctx,
                                       const sateen_projection_options *options,
                                       sateen_projection **out)
{
    return sateen_projection_create_with(ctx, options, NULL, out);
}

void sateen_projection_destroy(sateen_projection *plan)
{
    if (!plan) return;
    sateen_gpu_passes_destroy(plan->gpu);
    sateen_cpu_passes_clear(&plan->cpu);
    free(plan->workspace);
    sateen_graph_clear(&plan->problem.graph);
    sateen_arena_free(&plan->problem.arena);
    free(plan);
}

void sateen_projection_name_faults(sateen_projection *plan,
                                   sateen_status (*name)(void *owner, const int64_t *cell),
                                   void *owner)
{
    plan->problem.name_fault = name;
    plan->problem.owner = owner;
}

void sateen_projection_skip_guards(sateen_projection *plan)
{
    plan->skips_guards = true;
}

const sateen_rule *sateen_projection_rule(const sateen_projection *plan, int direction)
{
    if (!plan || direction < 0 || direction >= plan->problem.grid.ndim) return NULL;
    return &plan->problem.transform.axes[direction].rule;
}

/* One of the caller's arrays. */
typedef struct {
    const char *name, *box_name;
    const double *data;
    const sateen_box *box;
    int64_t cell_doubles, bytes;
} cell_array;

static sateen_status check_array(const sateen_projection *plan, cell_array *array)
{
    SATEEN_TRY(sateen_box_check(array->box, plan->problem.grid.ndim,
                                array->cell_doubles * (int64_t)sizeof(double), array->box_name,
                                &array->bytes));
    if (array->bytes == 0) return SATEEN_OK;
    return sateen_check_memory(plan->ctx, array->data, (size_t)array->bytes, array->name);
}

static void find_strides(const cell_array *array, int64_t *strides)
{
    int64_t size = array->cell_doubles;
    for (int j = array->box->ndim - 1; j >= 0; j--) {
        strides[j] = size;
        size *= sateen_box_extent(array->box, j);
    }
}

static sateen_status check_inputs(const sateen_projection *plan, const cell_array *out,
                                  cell_array *values)
{
    if (plan->takes_values) SATEEN_TRY(check_array(plan, values));
    if (!plan->takes_values && values->data)
        return sateen_fail(SATEEN_INVALID, "values are given, but the plan has a function");
    if (sateen_memory_overlaps(out->data, out->bytes, values->data, values->bytes))
        return sateen_fail(SATEEN_INVALID, "out overlaps values");
    const sateen_graph *graph = &plan->problem.graph;
    if (!plan->skips_guards)
        SATEEN_TRY(sateen_graph_ready(graph, sateen_context_device(plan->ctx)));
    for (int i = 0; i < graph->resource_count; i++) {
        const sateen_array *array = &graph->resources[i]->array;
        if (!array->borrowed) continue;
        int64_t bytes = array->length * (int64_t)sizeof(double);
        SATEEN_TRY(sateen_check_memory(plan->ctx, array->data, (size_t)bytes,
                                       "an array that the function reads"));
        if (sateen_memory_overlaps(out->data, out->bytes, array->data, bytes))
            return sateen_fail(SATEEN_INVALID, "out overlaps an array that the function reads");
    }
    return SATEEN_OK;
}

static sateen_status run_on_cpu(sateen_projection *plan, const sateen_slab *slab,
                                sateen_fault *fault)
{
    for (int i = 0; i <= plan->schedule.table_count; i++) {
        const sateen_pass *pass = plan->schedule.passes[i];
        if (!sateen_slab_keeps(slab, pass))
            SATEEN_TRY(sateen_cpu_run_pass(&plan->cpu, pass, slab, plan->workspace, fault));
    }
    return SATEEN_OK;
}

static sateen_status run_slabs(sateen_projection *plan, const cell_array *out,
                               const cell_array *values)
{
    const sateen_box *range = values->box;
    sateen_slab slab = {.tables = plan->tables,
                        .uniforms = plan->uniforms.values,
                        .run_bytes = (double)(sateen_box_volume(range) * out->cell_doubles) *
                                     sizeof(double)};
    find_strides(out, slab.out_strides);
    if (values->data) find_strides(values, slab.value_strides);
    sateen_slabs slabs;
    sateen_slabs_begin(&slabs, &plan->schedule, plan->workspace_size, range, &slab);
    sateen_fault fault = {0};
    do {
        slab.out =
            (double *)out->data + sateen_box_offset(out->box, slab.box.begin) * out->cell_doubles;
        if (values->data)
            slab.values =
                values->data + sateen_box_offset(range, slab.box.begin) * values->cell_doubles;
        SATEEN_TRY(plan->gpu ? sateen_gpu_run_slab(plan->gpu, &slab)
                             : run_on_cpu(plan, &slab, &fault));
    } while (sateen_slabs_next(&slabs, &slab));
    return sateen_notice_post(plan->ctx->notice, sateen_report_fault(&plan->problem, &fault));
}

sateen_status sateen_projection_run(sateen_projection *plan, const sateen_run_options *options)
{
    if (!plan) return sateen_fail(SATEEN_INVALID, "the plan is NULL");
    sateen_run_options opt;
    SATEEN_TRY(sateen_read_options(options, &opt, sizeof opt));
    const sateen_problem *problem = &plan->problem;
    int64_t components = plan->schedule.result->output_count;
    sateen_box whole = sateen_grid_box(&problem->grid, NULL);
    cell_array out = {"out", "the layout", opt.out, opt.layout ? opt.layout : &whole,
                      .cell_doubles = components * problem->transform.mode_count};
    SATEEN_TRY(check_array(plan, &out));
    sateen_box range = opt.range ? *opt.range : sateen_box_intersect(out.box, &whole);
    SATEEN_TRY(sateen_box_check(&range, problem->grid.ndim, 1, "the range", NULL));
    SATEEN_TRY(sateen_box_check_inside(&range, "the range", out.box, "the layout"));
    int points = sateen_slot_count(problem, (sateen_slots){.points = problem->all});
    cell_array values = {"values", "the range", opt.values, &range,
                         .cell_doubles = components * points};
    SATEEN_TRY(check_inputs(plan, &out, &values));
    SATEEN_TRY(sateen_uniforms_update(&problem->graph, &opt, &plan->uniforms));
    return sateen_box_volume(&range) ? run_slabs(plan, &out, &values) : SATEEN_OK;
}
