/* Three ways to run a solve on a GPU. A small one of passes alone is one resident kernel. Otherwise
 * each phase is a CUDA graph, unless it calls the host or other ranks and so runs step by step. */
#include <stdio.h>
#include <stdlib.h>

#include "linalg/krylov/solver.h"
#include "linalg/operator/launch.h"
#include "runtime/integer.h"

enum { WARP = 32, MOST_BLOCKS = 1024, STATIC_SHARED_BYTES = 8192 };

/* The device's small variables. They start as zeros. */
typedef struct {
    sateen_krylov state;
    unsigned long long arrivals;
    unsigned finished;
    _Alignas(16) sateen_entry sums[SATEEN_MOST_SUMS];
} variables;

struct sateen_solver_gpu {
    variables *device;
    sateen_krylov *mirror;
    sateen_cuda_module *module;
    int blocks;
    sateen_cuda_kernel resident, vector_step, decision, set_state;
    sateen_resident_step *steps; /* NULL unless the solve is resident. */
    sateen_cuda_graph *graphs[SATEEN_PHASE_DONE];
    int64_t generation; /* Of the matrices when the graphs were recorded. */
};

static bool is_vector_step(const sateen_step *step)
{
    return step->kind == SATEEN_STEP_CALL && step->call.run == sateen_run_vector_call;
}

static int phase_steps(const sateen_solver *solver)
{
    return solver->stage_starts[SATEEN_PHASE_DONE];
}

static sateen_status load_module(sateen_solver *solver, const char *file)
{
    char source[128];
    snprintf(source, sizeof source, "enum { PARTS = %d };\n#include \"linalg/krylov/kernels/%s\"\n",
             solver->program->parts, file);
    return sateen_cuda_module_acquire(solver->ctx->cuda, source, &solver->gpu->module);
}

static bool can_be_resident(const sateen_solver *solver)
{
    for (int k = 0; k < phase_steps(solver); k++) {
        const sateen_step *step = &solver->program->steps[k];
        if (step->kind != SATEEN_STEP_PASS && !is_vector_step(step)) return false;
    }
    return solver->program->is_small &&
           phase_steps(solver) * sizeof(sateen_resident_step) + STATIC_SHARED_BYTES <=
               (size_t)sateen_cuda_describe(solver->ctx->cuda)->shared_bytes;
}

/* Lists the steps with the passes of each level side by side. Gives the most threads in a level. */
static int64_t list_resident_steps(sateen_solver *solver, sateen_resident_step *list)
{
    sateen_thread_range threads = {0};
    int64_t most = solver->store.length / 2;
    for (int k = 0; k < phase_steps(solver); k++) {
        sateen_step *step = &solver->program->steps[k];
        list[k].ends_level = step[1].level != step->level;
        list[k].is_pass = step->kind == SATEEN_STEP_PASS;
        if (list[k].is_pass) {
            list[k].pass = sateen_launch_place_pass(solver->program, step, &threads);
            most = sateen_max(most, threads.end);
        } else {
            list[k].vectors = ((const sateen_vector_call *)step->call.owner)->step;
        }
        if (list[k].ends_level) threads = (sateen_thread_range){0};
    }
    return most;
}

static sateen_status prepare_resident(sateen_solver *solver)
{
    sateen_solver_gpu *gpu = solver->gpu;
    int count = phase_steps(solver), bytes = count * (int)sizeof(sateen_resident_step);
    SATEEN_TRY(load_module(solver, "resident.cu"));
    SATEEN_TRY(sateen_cuda_kernel_find(solver->ctx->cuda, gpu->module, "resident_solve",
                                       SATEEN_RESIDENT_THREADS, bytes + (int)sizeof(sateen_krylov),
                                       &gpu->resident));
    sateen_resident_step *list;
    SATEEN_TRY(sateen_arena_array(&solver->program->arena, count, &list));
    int64_t threads = list_resident_steps(solver, list);
    gpu->blocks = (int)sateen_min(sateen_ceil_div(threads, SATEEN_RESIDENT_THREADS),
                                  gpu->resident.resident_blocks);
    for (int k = 0; k < count; k++)
        if (list[k].is_pass) list[k].pass.first_thread %= gpu->blocks * SATEEN_RESIDENT_THREADS;
    return sateen_upload_table(solver->ctx, list, bytes, (void **)&gpu->steps);
}

static sateen_status prepare_steps(sateen_solver *solver)
{
    sateen_solver_gpu *gpu = solver->gpu;
    sateen_cuda *cuda = solver->ctx->cuda;
    SATEEN_TRY(load_module(solver, "steps.cu"));
    SATEEN_TRY(sateen_cuda_kernel_find(cuda, gpu->module, "vector_step", SATEEN_KRYLOV_THREADS, 0,
                                       &gpu->vector_step));
    SATEEN_TRY(sateen_cuda_kernel_find(cuda, gpu->module, "decision", WARP, 0, &gpu->decision));
    gpu->blocks = (int)sateen_min(sateen_ceil_div(solver->store.length / 2, SATEEN_KRYLOV_THREADS),
                                  sateen_min(gpu->vector_step.resident_blocks, MOST_BLOCKS));
    return sateen_cuda_kernel_find(cuda, gpu->module, "set_state", WARP, 0, &gpu->set_state);
}

static int64_t current_generation(const sateen_solver *solver)
{
    int64_t generation = 0;
    for (int k = 0; k < phase_steps(solver); k++) {
        const sateen_step *step = &solver->program->steps[k];
        if (step->kind == SATEEN_STEP_CALL && step->call.generation)
            generation += step->call.generation(step->call.owner);
    }
    return generation;
}

typedef struct {
    sateen_solver *solver;
    int phase;
} recording;

static sateen_status queue_phase(void *user)
{
    const recording *what = user;
    return sateen_solver_run_stage(what->solver, what->phase);
}

static bool deserves_graph(const sateen_solver *solver, int phase)
{
    int begin = solver->stage_starts[phase], end = solver->stage_starts[phase + 1];
    for (int k = begin; k < end; k++) {
        const sateen_step *step = &solver->program->steps[k];
        if (step->kind == SATEEN_STEP_CALL && !step->call.recordable) return false;
    }
    return !solver->comm && end - begin > 1;
}

static sateen_status record_graphs(sateen_solver *solver)
{
    sateen_solver_gpu *gpu = solver->gpu;
    for (int phase = 0; phase < SATEEN_PHASE_DONE; phase++) {
        if (!deserves_graph(solver, phase)) continue;
        sateen_cuda_graph_destroy(solver->ctx->cuda, gpu->graphs[phase]);
        SATEEN_TRY(sateen_cuda_graph_record(solver->ctx->cuda, queue_phase,
                                            &(recording){solver, phase}, &gpu->graphs[phase]));
    }
    gpu->generation = current_generation(solver);
    return SATEEN_OK;
}

sateen_status sateen_solver_gpu_create(sateen_solver *solver)
{
    sateen_context *ctx = solver->ctx;
    sateen_solver_gpu *gpu = solver->gpu = calloc(1, sizeof *gpu);
    if (!gpu) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a solver");
    bool is_resident = can_be_resident(solver);
    SATEEN_TRY(is_resident ? prepare_resident(solver) : prepare_steps(solver));

    size_t partials = (size_t)2 * SATEEN_MOST_SUMS * gpu->blocks;
    size_t work = sateen_gmres_entries(solver->options.restart) * (is_resident ? gpu->blocks : 1);
    size_t bytes = sizeof(variables) + (partials + work) * sizeof(sateen_entry);
    SATEEN_TRY(sateen_alloc(ctx, bytes, (void **)&gpu->device));
    SATEEN_TRY(sateen_zero(ctx, gpu->device, bytes));
    SATEEN_TRY(sateen_cuda_alloc_pinned(ctx->cuda, sizeof *gpu->mirror, (void **)&gpu->mirror));
    solver->store.sums = gpu->device->sums;
    solver->store.partials = (sateen_entry *)(gpu->device + 1);
    solver->store.work = solver->store.partials + partials;
    return is_resident ? SATEEN_OK : record_graphs(solver);
}

void sateen_solver_gpu_destroy(sateen_solver *solver)
{
    sateen_solver_gpu *gpu = solver->gpu;
    sateen_cuda *cuda = solver->ctx->cuda;
    for (int phase = 0; phase < SATEEN_PHASE_DONE; phase++)
        sateen_cuda_graph_destroy(cuda, gpu->graphs[phase]);
    sateen_cuda_free(cuda, gpu->steps);
    sateen_cuda_free(cuda, gpu->device);
    sateen_cuda_free_pinned(cuda, gpu->mirror);
    sateen_cuda_module_release(cuda, gpu->module);
    free(gpu);
}

sateen_status sateen_solver_gpu_vector_step(sateen_solver *solver, const sateen_vector_step *step)
{
    sateen_solver_gpu *gpu = solver->gpu;
    sateen_cuda *cuda = solver->ctx->cuda;
    int count = sateen_sum_count(step, &solver->state);
    sateen_vector_step_args args = {
        solver->store,          &gpu->device->state,         gpu->mirror,
        &gpu->device->finished, !solver->comm || count == 0, *step};
    sateen_status status = sateen_cuda_launch(cuda, &gpu->vector_step, gpu->blocks, &args);
    SATEEN_TRY(sateen_comm_defer(solver->comm, solver->ctx, status));
    if (args.decides) return SATEEN_OK;
    SATEEN_TRY(sateen_comm_sum(solver->comm, solver->ctx, (double *)solver->store.sums,
                               2 * (int64_t)count));
    return sateen_comm_defer(solver->comm, solver->ctx,
                             sateen_cuda_launch(cuda, &gpu->decision, 1, &args));
}

/* On several ranks, a failure of this one's GPU meets the next sum of the others. */
static sateen_status await_state(sateen_solver *solver, sateen_status status)
{
    if (status == SATEEN_OK) status = sateen_cuda_synchronize(solver->ctx->cuda);
    if (status != SATEEN_OK) return sateen_comm_agree(solver->comm, status);
    solver->state = *solver->gpu->mirror;
    return SATEEN_OK;
}

sateen_status sateen_solver_gpu_advance(sateen_solver *solver)
{
    sateen_solver_gpu *gpu = solver->gpu;
    sateen_cuda *cuda = solver->ctx->cuda;
    if (gpu->steps) {
        sateen_resident_args args = {solver->store, solver->state, gpu->mirror,
                                     gpu->steps,    {0},           &gpu->device->arrivals};
        for (int phase = 0; phase <= SATEEN_PHASE_DONE; phase++)
            args.phase_starts[phase] = solver->stage_starts[phase];
        return await_state(solver,
                           sateen_cuda_launch_together(cuda, &gpu->resident, gpu->blocks, &args));
    }
    if (gpu->generation != current_generation(solver)) SATEEN_TRY(record_graphs(solver));
    sateen_state_args start = {&gpu->device->state, solver->state};
    SATEEN_TRY(sateen_comm_defer(solver->comm, solver->ctx,
                                 sateen_cuda_launch(cuda, &gpu->set_state, 1, &start)));
    do {
        sateen_cuda_graph *graph = gpu->graphs[solver->state.phase];
        if (!graph) SATEEN_TRY(sateen_solver_run_stage(solver, solver->state.phase));
        SATEEN_TRY(await_state(solver, graph ? sateen_cuda_graph_replay(cuda, graph) : SATEEN_OK));
    } while (sateen_krylov_goes_on(&solver->state));
    return SATEEN_OK;
}
