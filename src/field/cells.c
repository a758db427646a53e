#include "field/cells.h"

#include <stdlib.h>

#include "runtime/float_mode.h"
#include "runtime/text.h"

enum { MOST_MATRIX_BYTES = 16 << 20, MOST_BLOCKS = 1 << 16, CELLS_WORTH_THREADS = 256 };

static sateen_status explain(const sateen_cell_runner *runner, const sateen_cell_record *record)
{
    if (record->fault.kind == 0) return SATEEN_OK;
    sateen_place place = sateen_place_of(&runner->grid, record->cell.index);
    return runner->work->explain(record->fault, place.text);
}

static sateen_status check_record(void *owner)
{
    sateen_cell_runner *runner = owner;
    sateen_cell_record record = *runner->common.record;
    if (record.fault.kind == 0) return SATEEN_OK;
    runner->common.record->fault.kind = 0;
    SATEEN_TRY(sateen_zero(runner->ctx, runner->common.claim, sizeof(int)));
    return explain(runner, &record);
}

static sateen_status compile(sateen_cell_runner *runner, const char *definitions)
{
    const sateen_cell_work *work = runner->work;
    sateen_text source;
    SATEEN_TRY(sateen_text_open(&source));
    sateen_algebra_define(source.stream, &runner->common.algebra);
    fprintf(source.stream, "%s#include \"%s\"\n", definitions, work->header);
    if (work->function_name)
        fprintf(source.stream,
                "#define JOB %s\n#define FUNCTION %s\n#include \"field/kernels/cells.cu\"\n",
                work->job_type, work->function_name);
    SATEEN_TRY(sateen_text_close(&source));
    sateen_status status =
        sateen_cuda_module_acquire(runner->ctx->cuda, source.data, &runner->module);
    free(source.data);
    return status;
}

static sateen_status prepare_gpu(sateen_cell_runner *runner, const char *definitions)
{
    sateen_context *ctx = runner->ctx;
    sateen_cell_job *common = &runner->common;
    sateen_algebra *algebra = &common->algebra;
    runner->watch = (sateen_watch){.check = check_record, .owner = runner};
    SATEEN_TRY(sateen_alloc_copy(ctx, &(int){0}, sizeof(int), (void **)&common->claim));
    SATEEN_TRY(
        sateen_cuda_alloc_pinned(ctx->cuda, sizeof *common->record, (void **)&common->record));
    *common->record = (sateen_cell_record){0};
    runner->most_blocks = MOST_BLOCKS;
    const sateen_cell_work *work = runner->work;
    if (work->function_name && algebra->modes > SATEEN_MOST_LOCAL_MODES) {
        size_t block_bytes =
            (size_t)algebra->modes * (size_t)algebra->modes * SATEEN_CELL_THREADS * sizeof(double);
        runner->most_blocks = sateen_min((int64_t)(MOST_MATRIX_BYTES / block_bytes), 1024);
        SATEEN_TRY(sateen_alloc(ctx, (size_t)runner->most_blocks * block_bytes,
                                (void **)&algebra->matrices));
    }
    SATEEN_TRY(compile(runner, definitions));
    if (!work->function_name) return SATEEN_OK;
    return sateen_cuda_kernel_find(ctx->cuda, runner->module, "each_cell", SATEEN_CELL_THREADS, 0,
                                   &runner->kernel);
}

sateen_status sateen_cell_runner_init(sateen_cell_runner *runner, sateen_context *ctx,
                                      const sateen_basis *basis, const sateen_cell_work *work,
                                      const char *definitions)
{
    runner->ctx = ctx;
    runner->work = work;
    SATEEN_TRY(sateen_algebra_create(ctx, basis, work->probes_inside, &runner->common.algebra));
    return ctx->cuda ? prepare_gpu(runner, definitions) : SATEEN_OK;
}

void sateen_cell_runner_release(sateen_cell_runner *runner)
{
    sateen_context *ctx = runner->ctx;
    if (!ctx) return;
    sateen_watch_settle(ctx, &runner->watch);
    sateen_algebra_release(ctx, &runner->common.algebra);
    if (!ctx->cuda) return;
    sateen_cuda_module_release(ctx->cuda, runner->module);
    sateen_free(ctx, runner->common.claim);
    if (runner->common.record) sateen_cuda_free_pinned(ctx->cuda, runner->common.record);
}

static sateen_status run_on_cpu(const sateen_cell_runner *runner, const sateen_cell_job *job)
{
    sateen_cell_record first = {.cell.position = INT64_MAX};
    int64_t count = job->cells.count;
#pragma omp parallel num_threads(count >= CELLS_WORTH_THREADS ? runner->ctx->threads : 1)
    {
        sateen_float_mode host = sateen_float_mode_enter();
#pragma omp for schedule(static) nowait
        for (int64_t position = 0; position < count; position++) {
            sateen_cell cell = sateen_cell_at(&job->cells, position);
            sateen_cell_fault fault = runner->work->function(job, &cell);
            if (fault.kind == 0) continue;
#pragma omp critical(sateen_cell_fault)
            if (position < first.cell.position) first = (sateen_cell_record){fault, cell};
        }
        sateen_float_mode_leave(host);
    }
    return explain(runner, &first);
}

void sateen_cell_runner_begin(sateen_cell_runner *runner, const sateen_grid *grid,
                              const sateen_box *range, sateen_cell_job *job)
{
    runner->grid = *grid;
    *job = runner->common;
    job->cells = sateen_cells_of(range);
    if (runner->ctx->cuda) sateen_watch_add(runner->ctx, &runner->watch);
}

sateen_status sateen_cell_runner_run(sateen_cell_runner *runner, const sateen_grid *grid,
                                     const sateen_box *range, sateen_cell_job *job)
{
    sateen_cell_runner_begin(runner, grid, range, job);
    if (job->cells.count == 0) return SATEEN_OK;
    if (!runner->ctx->cuda) return run_on_cpu(runner, job);
    int64_t blocks = sateen_ceil_div(job->cells.count, SATEEN_CELL_THREADS);
    return sateen_cuda_launch(runner->ctx->cuda, &runner->kernel,
                              sateen_min(blocks, runner->most_blocks), job);
}
