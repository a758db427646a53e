#include "project/cpu/cpu.h"

#include <stdlib.h>

#include "project/calls.h"
#include "runtime/float_mode.h"
#include "runtime/integer.h"

enum {
    BLOCK_DOUBLES = 5 << 10,    /* What a block should touch, to stay in the first-level cache. */
    CACHED_BYTES = 2 << 20,     /* The output that one thread's caches can keep. */
    LEAST_THREAD_COST = 1 << 16 /* Multiplications that pay for waking a thread. */
};

static int lanes_of(sateen_isa isa)
{
    if (isa == SATEEN_ISA_AVX512) return 8;
    return isa == SATEEN_ISA_AVX2 ? 4 : 2;
}

/* The width is a power of two, which usual rows of cells divide or are divided by. */
static sateen_status make_program(sateen_cpu_passes *cpu, sateen_problem *problem,
                                  const sateen_pass *pass, sateen_program *program)
{
    SATEEN_TRY(sateen_program_init(problem, pass, program));
    int64_t rows = sateen_thread_rows(problem, program);
    double cells = sateen_cells_in(problem, pass->cells);
    int width = SATEEN_WIDEST_BLOCK;
    while (width > SATEEN_MOST_LANES && (rows * width > BLOCK_DOUBLES || width >= 2 * cells))
        width /= 2;
    cpu->thread_doubles = sateen_max(cpu->thread_doubles, rows * width);
    return sateen_program_set_width(problem, program, width, lanes_of(cpu->isa));
}

sateen_status sateen_cpu_passes_init(const sateen_context *ctx, sateen_problem *problem,
                                     const sateen_schedule *schedule, sateen_cpu_passes *cpu)
{
    enum { PAGE_DOUBLES = 512 };
    cpu->problem = problem;
    cpu->schedule = schedule;
    cpu->isa = ctx->isa;
    cpu->threads = ctx->threads;
    SATEEN_TRY(sateen_arena_array(&problem->arena, cpu->threads, &cpu->faults));
    SATEEN_TRY(sateen_arena_array(&problem->arena, schedule->table_count + 1, &cpu->programs));
    if (schedule->pair_count)
        SATEEN_TRY(
            sateen_pair_products_init(problem, schedule, &cpu->products, &cpu->thread_doubles));
    for (int i = 0; i <= schedule->table_count; i++)
        if (schedule->passes[i]->on_host)
            SATEEN_TRY(make_program(cpu, problem, schedule->passes[i], &cpu->programs[i]));
    if (schedule->repair && schedule->repair->on_host)
        SATEEN_TRY(make_program(cpu, problem, schedule->repair, &cpu->repair));
    if (cpu->thread_doubles == 0) return SATEEN_OK;
    /* A page apart, threads' prefetchers leave each other's memory alone. */
    cpu->thread_doubles = sateen_round_up(cpu->thread_doubles, PAGE_DOUBLES) + PAGE_DOUBLES;
    return sateen_host_alloc((size_t)(cpu->thread_doubles * cpu->threads) * sizeof(double),
                             (void **)&cpu->memory);
}

void sateen_cpu_passes_clear(sateen_cpu_passes *cpu)
{
    free(cpu->memory);
}

/* Each thread takes the same share of every pass, so it mostly reads tables that it wrote. */
static void run_share(const sateen_cpu_passes *cpu, sateen_job job, int share, int shares)
{
    int64_t width = job.program->width, count = job.slab->tables[job.program->pass->index].cells;
    int64_t blocks = sateen_ceil_div(count, width);
    sateen_cell_range cells = {blocks * share / shares * width,
                               sateen_min(blocks * (share + 1) / shares * width, count)};
    double *memory = cpu->memory + share * cpu->thread_doubles;
    sateen_float_mode host = sateen_float_mode_enter();
    sateen_cell_range suspect =
        job.products ? SATEEN_ISA_SELECT(cpu->isa, sateen_run_pairs)(&job, cells, memory)
                     : SATEEN_ISA_SELECT(cpu->isa, sateen_run_blocks)(&job, cells, memory);
    if (cpu->schedule->repair) job.program = &cpu->repair;
    if (suspect.begin < suspect.end) {
        sateen_fault *fault = &cpu->faults[share];
        SATEEN_ISA_SELECT(cpu->isa, sateen_repair_blocks)(&job, suspect, memory, fault);
    }
    sateen_float_mode_leave(host);
}

sateen_status sateen_cpu_run_pass(const sateen_cpu_passes *cpu, const sateen_pass *pass,
                                  const sateen_slab *slab, double *workspace, sateen_fault *fault)
{
    bool is_result = pass == cpu->schedule->result;
    sateen_job job = {.problem = cpu->problem,
                      .schedule = cpu->schedule,
                      .program = &cpu->programs[pass->index],
                      .products = is_result ? cpu->products : NULL,
                      .slab = slab,
                      .workspace = workspace,
                      .streams =
                          is_result && slab->run_bytes > (double)CACHED_BYTES * cpu->threads};
    double cost = (pass->cell_cost + 4 * (double)sateen_coefficient_rows(cpu->problem, pass)) *
                  (double)slab->tables[pass->index].cells;
    int shares = (int)fmax(1, fmin(cost / LEAST_THREAD_COST, cpu->threads));
    if (shares == 1) {
        run_share(cpu, job, 0, 1);
    } else {
#pragma omp parallel for num_threads(cpu->threads) schedule(static, 1)
        for (int share = 0; share < shares; share++) run_share(cpu, job, share, shares);
    }
    for (int share = 0; share < shares; share++) {
        if (!fault->is_set) *fault = cpu->faults[share];
        cpu->faults[share].is_set = false;
    }
    if (!pass->call) return SATEEN_OK;
    return sateen_call_on_host(cpu->problem, pass, slab, workspace, cpu->threads);
}
