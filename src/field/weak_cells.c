#include "field/weak_cells.h"

#include <omp.h>
#include <stdlib.h>

#include "runtime/float_mode.h"

enum { WORK_WORTH_THREADS = 1 << 16 };

static sateen_status explain(sateen_cell_fault fault, const char *place)
{
    if (fault.kind == SATEEN_WEAK_SINGULAR)
        return sateen_fail(SATEEN_NOT_FINITE,
                           "the weak quotient is singular in %s, where the divisor changes sign "
                           "between the corners",
                           place);
    return sateen_fail(SATEEN_NOT_FINITE,
                       "the weak quotient is not finite in %s, where the divisor's average is %g",
                       place, fault.value);
}

static const sateen_cell_work linear_work = {"field/kernels/weak_cells.h", "sateen_weak_job",
                                             "sateen_weak_cell", .explain = explain};
static const sateen_cell_work work = {"field/kernels/weak_cells.cu", .explain = explain};

static size_t workspace_bytes(const sateen_weak_cells *plan)
{
    sateen_weak_room room = sateen_weak_room_of(&plan->runner.common.algebra, &plan->lines);
    return (size_t)(2 * room.expansion + 3 * room.cube + room.triangle) * SATEEN_VECTOR_BYTES;
}

sateen_status sateen_weak_cells_init(sateen_weak_cells *plan, sateen_context *ctx,
                                     const sateen_basis *basis)
{
    SATEEN_TRY(sateen_line_algebra_init(basis, &plan->lines));
    if (ctx->cuda && basis->order != 1) return sateen_weak_cells_compile(plan, ctx, basis, &work);
    SATEEN_TRY(sateen_cell_runner_init(&plan->runner, ctx, basis, &linear_work, ""));
    if (ctx->cuda) return SATEEN_OK;
    return sateen_host_alloc((size_t)ctx->threads * workspace_bytes(plan), &plan->workspaces);
}

void sateen_weak_cells_release(sateen_weak_cells *plan)
{
    sateen_cell_runner_release(&plan->runner);
    free(plan->workspaces);
}

static sateen_status run_lanes(const sateen_weak_cells *plan, const sateen_weak_job *job)
{
    sateen_weak_kernel *kernel = SATEEN_ISA_SELECT(plan->runner.ctx->isa, sateen_weak_lanes);
    const sateen_algebra *algebra = &job->common.algebra;
    int64_t count = job->common.cells.count;
    bool is_large =
        count * job->components >= WORK_WORTH_THREADS / algebra->row_starts[algebra->modes];
    size_t bytes = workspace_bytes(plan);
    sateen_cell_record first = {.cell.position = INT64_MAX};
#pragma omp parallel num_threads(is_large ? plan->runner.ctx->threads : 1)
    {
        int64_t thread = omp_get_thread_num(),
                share = sateen_ceil_div(count, omp_get_num_threads());
        sateen_float_mode host = sateen_float_mode_enter();
        sateen_cell_record record =
            kernel(job, &plan->lines, thread * share, sateen_min((thread + 1) * share, count),
                   (char *)plan->workspaces + (size_t)thread * bytes);
        sateen_float_mode_leave(host);
#pragma omp critical(sateen_cell_fault)
        if (record.cell.position < first.cell.position) first = record;
    }
    if (first.fault.kind == 0) return SATEEN_OK;
    return explain(first.fault, sateen_place_of(&plan->runner.grid, first.cell.index).text);
}

sateen_status sateen_weak_cells_run(sateen_weak_cells *plan, const sateen_weak_operands *all,
                                    bool divides)
{
    int cdim = all->grid.ndim;
    sateen_weak_job job = {.factor = sateen_region_cells(&all->factor, cdim),
                           .field = sateen_region_cells(&all->field, cdim),
                           .out = sateen_region_cells(&all->out, cdim),
                           .components = all->out.cell_values / all->factor.cell_values,
                           .divides = divides};
    sateen_cuda *cuda = plan->runner.ctx->cuda;
    if (cuda && plan->runner.common.algebra.is_linear)
        return sateen_cell_runner_run(&plan->runner, &all->grid, &all->range, &job.common);
    sateen_cell_runner_begin(&plan->runner, &all->grid, &all->range, &job.common);
    if (job.common.cells.count == 0) return SATEEN_OK;
    if (!cuda) return run_lanes(plan, &job);
    const sateen_weak_launch *launch = divides ? &plan->quotient : &plan->product;
    int64_t items = job.common.cells.count * (divides ? 1 : job.components);
    return sateen_cuda_launch(cuda, &launch->kernel, sateen_ceil_div(items, launch->items), &job);
}
