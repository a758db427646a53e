#include "project/gpu/gpu.h"

#include <stdlib.h>
#include <string.h>

#include "grid/box.h"
#include "project/calls.h"
#include "project/gpu/emit.h"
#include "runtime/integer.h"
#include "runtime/text.h"

enum { ALIGNMENT = 256 };

/* What a run copies to the GPU: users' contexts, and uniforms past those of the arguments. */
typedef struct {
    size_t bytes;
    char *pinned, *device;
    size_t *context_offsets; /* By resource. */
} parcel;

/* A level on the host has only its passes. */
typedef struct {
    sateen_level passes;
    sateen_text source; /* Until it is compiled. */
    sateen_cuda_module *module;
    sateen_cuda_kernel kernel;
} gpu_level;

struct sateen_gpu_passes {
    sateen_context *ctx;
    const sateen_problem *problem;
    const sateen_schedule *schedule;
    const sateen_cpu_passes *cpu;
    sateen_gpu_shape *shapes;
    int level_count;
    gpu_level *levels;
    int uniform_count, argument_uniforms;
    sateen_node *uniform_nodes;
    /* These four lie end to end, as the kernels' one argument. */
    sateen_gpu_slab *slab;
    sateen_gpu_table *tables;
    void **resources;
    double *uniforms;
    void *memory; /* Holds all that the plan keeps on the GPU. */
    void *pinned;
    double *host_workspace;
    parcel parcel;
    sateen_cuda_event *copied; /* After it, pinned memory may be written again. */
    sateen_watch watch;
};

static sateen_status number_uniforms(sateen_gpu_passes *gpu, sateen_problem *problem, int **numbers)
{
    const sateen_graph *graph = &problem->graph;
    SATEEN_TRY(sateen_arena_array(&problem->arena, graph->count, numbers));
    SATEEN_TRY(sateen_arena_array(&problem->arena, graph->count, &gpu->uniform_nodes));
    for (int i = 0; i <= gpu->schedule->table_count + 1; i++) {
        const sateen_pass *pass = gpu->shapes[i].pass;
        for (int s = 0; pass && s < pass->step_count; s++) (*numbers)[pass->steps[s].node] = 1;
    }
    for (sateen_node n = 0; n < graph->count; n++) {
        const sateen_expression *node = &graph->nodes[n];
        if (!(*numbers)[n] || !sateen_is_uniform(node) || node->op == SATEEN_OP_CONSTANT) continue;
        (*numbers)[n] = gpu->uniform_count;
        gpu->uniform_nodes[gpu->uniform_count++] = n;
    }
    gpu->argument_uniforms =
        (int)sateen_max(1, sateen_min(gpu->uniform_count, SATEEN_MOST_ARGUMENT_UNIFORMS));
    return SATEEN_OK;
}

static sateen_status find_levels(sateen_gpu_passes *gpu, sateen_problem *problem)
{
    sateen_pass *const *passes = gpu->schedule->passes;
    SATEEN_TRY(sateen_arena_array(&problem->arena, gpu->schedule->table_count + 1, &gpu->levels));
    for (int i = 0; i <= gpu->schedule->table_count; i++) {
        if (i == 0 || passes[i]->level != passes[i - 1]->level)
            gpu->levels[gpu->level_count++].passes.first = i;
        gpu->levels[gpu->level_count - 1].passes.end = i + 1;
    }
    return SATEEN_OK;
}

static sateen_status write_sources(sateen_gpu_passes *gpu, sateen_problem *problem)
{
    int *numbers;
    SATEEN_TRY(number_uniforms(gpu, problem, &numbers));
    sateen_emitter emitter = {.problem = problem,
                              .schedule = gpu->schedule,
                              .uniform_numbers = numbers,
                              .argument_uniforms = gpu->argument_uniforms};
    SATEEN_TRY(sateen_arena_array(&problem->arena, problem->graph.count, &emitter.marks));
    SATEEN_TRY(sateen_arena_array(&problem->arena, problem->graph.count, &emitter.kept_places));
    for (gpu_level *level = gpu->levels; level < gpu->levels + gpu->level_count; level++) {
        if (gpu->schedule->passes[level->passes.first]->on_host) continue;
        SATEEN_TRY(sateen_text_open(&level->source));
        emitter.stream = level->source.stream;
        sateen_status status = sateen_emit_level(&emitter, gpu->shapes, level->passes);
        SATEEN_TRY(sateen_text_close(&level->source));
        SATEEN_TRY(status);
    }
    return SATEEN_OK;
}

/* The result's level, which comes last, mostly takes longest. So it starts first. */
static sateen_status compile_level(void *passes, int index)
{
    sateen_gpu_passes *gpu = passes;
    gpu_level *level = &gpu->levels[gpu->level_count - 1 - index];
    if (!level->source.data) return SATEEN_OK;
    int shared_bytes = 0;
    for (int i = level->passes.first; i < level->passes.end; i++)
        shared_bytes = (int)sateen_max(shared_bytes, gpu->shapes[i].shared_bytes);
    SATEEN_TRY(sateen_cuda_module_acquire(gpu->ctx->cuda, level->source.data, &level->module));
    return sateen_cuda_kernel_find(gpu->ctx->cuda, level->module, SATEEN_LEVEL_KERNEL,
                                   SATEEN_PASS_THREADS, shared_bytes, &level->kernel);
}

static sateen_status compile(sateen_gpu_passes *gpu, sateen_problem *problem)
{
    SATEEN_TRY(find_levels(gpu, problem));
    sateen_status status = write_sources(gpu, problem);
    if (status == SATEEN_OK)
        status = sateen_cuda_build_together(gpu->ctx->cuda, gpu->ctx->threads, gpu->level_count,
                                            compile_level, gpu);
    for (int i = 0; i < gpu->level_count; i++) {
        free(gpu->levels[i].source.data);
        gpu->levels[i].source.data = NULL;
    }
    return status;
}

static sateen_status lay_out_arguments(sateen_gpu_passes *gpu, sateen_problem *problem)
{
    int passes = gpu->schedule->table_count + 1, resources = problem->graph.resource_count + 1;
    size_t bytes = sizeof *gpu->slab + passes * sizeof *gpu->tables + resources * sizeof(void *) +
                   gpu->argument_uniforms * sizeof(double);
    SATEEN_TRY(sateen_arena_alloc(&problem->arena, 1, bytes, &gpu->slab));
    gpu->tables = (sateen_gpu_table *)(gpu->slab + 1);
    gpu->resources = (void **)(gpu->tables + passes);
    gpu->uniforms = (double *)(gpu->resources + resources);
    for (int j = 0; j < problem->grid.ndim; j++) {
        gpu->slab->axes[j].lower = problem->grid.lower[j];
        gpu->slab->axes[j].upper = problem->grid.upper[j];
        gpu->slab->axes[j].cells = (double)problem->grid.cells[j];
    }
    return SATEEN_OK;
}

/* Gives the offset of the next `bytes` of a block that is `*size` long so far. */
static size_t reserve(size_t *size, size_t bytes)
{
    size_t offset = *size;
    *size += (size_t)sateen_round_up((int64_t)bytes, ALIGNMENT);
    return offset;
}

static size_t uploaded_bytes(const sateen_array *array)
{
    return array->borrowed ? 0 : (size_t)array->length * sizeof(double);
}

static bool copies_context(const sateen_call *call)
{
    return call->context_bytes && (call->source || call->device_batch);
}

static sateen_status place_resources(sateen_gpu_passes *gpu, size_t arrays)
{
    const sateen_graph *graph = &gpu->problem->graph;
    for (int i = 0; i < graph->resource_count; i++) {
        const sateen_resource *resource = graph->resources[i];
        size_t bytes = uploaded_bytes(&resource->array);
        if (bytes) {
            gpu->resources[i] = (char *)gpu->memory + reserve(&arrays, bytes);
            SATEEN_TRY(sateen_upload(gpu->ctx, gpu->resources[i], resource->array.data, bytes));
        } else if (resource->array.data) {
            gpu->resources[i] = (void *)resource->array.data;
        } else if (copies_context(&resource->call)) {
            gpu->resources[i] = gpu->parcel.device + gpu->parcel.context_offsets[i];
        } else {
            gpu->resources[i] = resource->call.device_context;
        }
    }
    return SATEEN_OK;
}

static sateen_status allocate(sateen_gpu_passes *gpu, sateen_problem *problem,
                              size_t workspace_bytes)
{
    const sateen_graph *graph = &problem->graph;
    sateen_cuda *cuda = gpu->ctx->cuda;
    parcel *sent = &gpu->parcel;
    SATEEN_TRY(
        sateen_arena_array(&problem->arena, graph->resource_count + 1, &sent->context_offsets));
    reserve(&sent->bytes,
            sateen_max(0, gpu->uniform_count - gpu->argument_uniforms) * sizeof(double));
    for (int i = 0; i < graph->resource_count; i++)
        if (copies_context(&graph->resources[i]->call))
            sent->context_offsets[i] =
                reserve(&sent->bytes, graph->resources[i]->call.context_bytes);

    /* Both blocks hold a record of faults, the parcel and a workspace, in this order. */
    size_t parcel_offset = ALIGNMENT, workspace_offset = parcel_offset + sent->bytes;
    size_t size = workspace_offset;
    reserve(&size, workspace_bytes);
    size_t arrays = size, pinned_size = gpu->cpu->memory ? size : workspace_offset;
    for (int i = 0; i < graph->resource_count; i++)
        reserve(&size, uploaded_bytes(&graph->resources[i]->array));
    SATEEN_TRY(sateen_cuda_alloc(cuda, size, &gpu->memory));
    SATEEN_TRY(sateen_cuda_alloc_pinned(cuda, pinned_size, &gpu->pinned));
    SATEEN_TRY(sateen_cuda_event_create(cuda, &gpu->copied));

    sent->pinned = (char *)gpu->pinned + parcel_offset;
    sent->device = (char *)gpu->memory + parcel_offset;
    gpu->host_workspace = (double *)((char *)gpu->pinned + workspace_offset);
    gpu->slab->workspace = (double *)((char *)gpu->memory + workspace_offset);
    gpu->slab->more_uniforms = (const double *)sent->device;
    gpu->slab->is_faulty = gpu->memory;
    gpu->slab->fault = gpu->pinned;
    *gpu->slab->fault = (sateen_fault){0};
    SATEEN_TRY(sateen_cuda_zero(cuda, gpu->slab->is_faulty, sizeof *gpu->slab->is_faulty));
    return place_resources(gpu, arrays);
}

static sateen_status check_fault(void *owner)
{
    sateen_gpu_passes *gpu = owner;
    sateen_fault fault = *gpu->slab->fault;
    if (!fault.is_set) return SATEEN_OK;
    gpu->slab->fault->is_set = false;
    SATEEN_TRY(
        sateen_cuda_zero(gpu->ctx->cuda, gpu->slab->is_faulty, sizeof *gpu->slab->is_faulty));
    return sateen_report_fault(gpu->problem, &fault);
}

sateen_status sateen_gpu_passes_create(sateen_context *ctx, sateen_problem *problem,
                                       const sateen_cpu_passes *cpu, int64_t workspace_doubles,
                                       sateen_gpu_passes **out)
{
    if (workspace_doubles > INT32_MAX)
        return sateen_fail(SATEEN_NO_MEMORY, "the function's tables need %lld values for one cell",
                           (long long)workspace_doubles);
    SATEEN_TRY(sateen_arena_array(&problem->arena, 1, out));
    sateen_gpu_passes *gpu = *out;
    *gpu = (sateen_gpu_passes){.ctx = ctx,
                               .problem = problem,
                               .schedule = cpu->schedule,
                               .cpu = cpu,
                               .watch = {.check = check_fault, .owner = gpu}};
    SATEEN_TRY(sateen_arena_array(&problem->arena, gpu->schedule->table_count + 2, &gpu->shapes));
    SATEEN_TRY(sateen_gpu_shapes_init(problem, gpu->schedule,
                                      sateen_cuda_describe(ctx->cuda)->shared_bytes, gpu->shapes));
    SATEEN_TRY(compile(gpu, problem));
    SATEEN_TRY(lay_out_arguments(gpu, problem));
    return allocate(gpu, problem, (size_t)workspace_doubles * sizeof(double));
}

void sateen_gpu_passes_destroy(sateen_gpu_passes *gpu)
{
    if (!gpu) return;
    sateen_watch_settle(gpu->ctx, &gpu->watch);
    sateen_cuda_free(gpu->ctx->cuda, gpu->memory);
    sateen_cuda_free_pinned(gpu->ctx->cuda, gpu->pinned);
    sateen_cuda_event_destroy(gpu->ctx->cuda, gpu->copied);
    for (int i = 0; i < gpu->level_count; i++)
        sateen_cuda_module_release(gpu->ctx->cuda, gpu->levels[i].module);
}

static sateen_status send_run_values(sateen_gpu_passes *gpu, const double *uniforms)
{
    sateen_cuda *cuda = gpu->ctx->cuda;
    const sateen_graph *graph = &gpu->problem->graph;
    const parcel *sent = &gpu->parcel;
    for (int i = 0; i < gpu->argument_uniforms; i++)
        gpu->uniforms[i] = uniforms[gpu->uniform_nodes[i]];
    if (sent->bytes == 0) return SATEEN_OK;
    SATEEN_TRY(sateen_cuda_event_wait(cuda, gpu->copied));
    for (int i = gpu->argument_uniforms; i < gpu->uniform_count; i++)
        ((double *)sent->pinned)[i - gpu->argument_uniforms] = uniforms[gpu->uniform_nodes[i]];
    for (int i = 0; i < graph->resource_count; i++) {
        const sateen_call *call = &graph->resources[i]->call;
        if (copies_context(call))
            memcpy(sent->pinned + sent->context_offsets[i], call->context, call->context_bytes);
    }
    SATEEN_TRY(sateen_cuda_copy(cuda, sent->device, sent->pinned, sent->bytes));
    return sateen_cuda_event_mark(cuda, gpu->copied);
}

static void describe_slab(sateen_gpu_passes *gpu, const sateen_slab *slab)
{
    gpu->slab->out = slab->out;
    gpu->slab->values = slab->values;
    for (int j = 0; j < slab->box.ndim; j++) {
        gpu->slab->axes[j].begin = slab->box.begin[j];
        gpu->slab->axes[j].extent = sateen_box_extent(&slab->box, j);
        gpu->slab->axes[j].out_stride = slab->out_strides[j];
        gpu->slab->axes[j].value_stride = slab->value_strides[j];
    }
    for (int i = 0; i <= gpu->schedule->table_count; i++) {
        const sateen_table_view *view = &slab->tables[i];
        const sateen_gpu_shape *shape = &gpu->shapes[i];
        bool runs = shape->pass && !sateen_slab_keeps(slab, shape->pass);
        int64_t blocks = runs ? sateen_ceil_div(view->cells, shape->cells) * shape->groups : 0;
        blocks = sateen_min(blocks, UINT32_MAX); /* Then the launch refuses them. */
        gpu->tables[i] = (sateen_gpu_table){(int32_t)view->offset, (int32_t)view->stride,
                                            (uint32_t)view->cells, (uint32_t)blocks};
    }
}

/* Calls the user's code on the host, and queues the copy of its results. */
static sateen_status run_on_host(sateen_gpu_passes *gpu, const sateen_pass *table,
                                 const sateen_slab *slab)
{
    sateen_cuda *cuda = gpu->ctx->cuda;
    SATEEN_TRY(sateen_cuda_event_wait(cuda, gpu->copied));
    SATEEN_TRY(sateen_cpu_run_pass(gpu->cpu, table, slab, gpu->host_workspace, &(sateen_fault){0}));
    const sateen_table_view *view = &slab->tables[table->index];
    int64_t column = sateen_slot_count(gpu->problem, table->slots) * view->stride;
    int64_t results = view->offset + table->output_count * column;
    SATEEN_TRY(sateen_cuda_copy(cuda, gpu->slab->workspace + results, gpu->host_workspace + results,
                                (size_t)(table->call->components * column) * sizeof(double)));
    return sateen_cuda_event_mark(cuda, gpu->copied);
}

static sateen_status run_level(sateen_gpu_passes *gpu, const gpu_level *level,
                               const sateen_slab *slab)
{
    const sateen_pass *pass = gpu->schedule->passes[level->passes.first];
    if (pass->on_host)
        return sateen_slab_keeps(slab, pass) ? SATEEN_OK : run_on_host(gpu, pass, slab);
    int64_t blocks = 0;
    for (int i = level->passes.first; i < level->passes.end; i++) blocks += gpu->tables[i].blocks;
    if (blocks == 0) return SATEEN_OK;
    SATEEN_TRY(sateen_cuda_launch(gpu->ctx->cuda, &level->kernel, blocks, gpu->slab));
    if (!pass->call) return SATEEN_OK;
    return sateen_call_on_gpu(gpu->problem, pass, slab, gpu->slab->workspace,
                              gpu->resources[gpu->problem->graph.nodes[pass->call_node].index],
                              sateen_cuda_stream(gpu->ctx->cuda));
}

sateen_status sateen_gpu_run_slab(sateen_gpu_passes *gpu, const sateen_slab *slab)
{
    if (slab->is_first) SATEEN_TRY(send_run_values(gpu, slab->uniforms));
    sateen_watch_add(gpu->ctx, &gpu->watch);
    describe_slab(gpu, slab);
    for (int i = 0; i < gpu->level_count; i++) SATEEN_TRY(run_level(gpu, &gpu->levels[i], slab));
    return SATEEN_OK;
}
