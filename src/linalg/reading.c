#include "linalg/reading.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/integer.h"

enum { THREADS = SATEEN_BAND_THREADS, WARP = 32 };

/* Sets one axis of the source of the class that holds a slot of the rows of a phase. */
static void find_source(const sateen_folded *matrix, int axis, int phase, int slot,
                        sateen_source *source)
{
    const sateen_operand_axis *along = &matrix->a.axes[axis];
    const sateen_band *band = &along->band;
    const int period = matrix->folds[axis].period, live = sateen_band_first_live(band, phase);
    if (period < band->slots) slot -= period * sateen_floor_div(slot - live, period);
    const int column = slot - band->before;
    source->count[axis] = slot < live ? 0 : (band->slots - 1 - slot + period) / period;
    source->row[axis] = matrix->a.transposed ? column : phase;
    source->slot[axis] =
        matrix->a.transposed ? phase - sateen_band_origin(&along->stored, column) : slot;
}

/* Keeps the cells c with first <= c * shift + offset < end. */
static void narrow_cells(sateen_strand *strand, int axis, int shift, int offset, int first, int end)
{
    strand->begin[axis] =
        (int)sateen_max(strand->begin[axis], -sateen_floor_div(offset - first, shift));
    strand->end[axis] = (int)sateen_min(strand->end[axis], -sateen_floor_div(offset - end, shift));
}

static void list_strands(const sateen_stencil *a, const sateen_reading_request *request,
                         sateen_strand *strands)
{
    const sateen_folded own = sateen_stencil_fold(a, request->transposed, true);
    const sateen_folded other = sateen_stencil_fold(a, !request->transposed, true);
    for (int k = 0; k < request->count; k++) {
        const sateen_diagonal *diagonal = &request->diagonals[k];
        sateen_strand *strand = &strands[k];
        strand->target = diagonal->entries;
        for (int axis = 0; axis < SATEEN_AXES; axis++) {
            const int phase = diagonal->phase[axis], slot = diagonal->slot[axis];
            find_source(&own, axis, phase, slot, &strand->own);
            if (request->mirrored) find_source(&other, axis, phase, slot, &strand->mirror);

            const sateen_band *band = &own.a.axes[axis].band, *rows = &other.a.axes[axis].band;
            int64_t ghosts = request->mirrored ? a->info.codomain->axes[axis].ghosts : 0;
            strand->begin[axis] = diagonal->begin[axis];
            strand->end[axis] = diagonal->end[axis];
            narrow_cells(strand, axis, band->row_shift, phase, rows->first_column,
                         (int)sateen_min(rows->end_column, band->rows + ghosts));
            narrow_cells(strand, axis, band->column_shift, slot - band->before, band->first_column,
                         band->end_column);
            if (strand->own.count[axis] == 0) strand->end[axis] = strand->begin[axis];
        }
    }
}

/* A tile has at least a warp's cells, so that its strands are written in whole cache lines. */
static sateen_status plan_for_gpu(const sateen_stencil *a, sateen_reading *reading)
{
    static const char *const names[] = {
        [SATEEN_SURVEY] = "survey", [SATEEN_CHECK] = "check", [SATEEN_PACK] = "pack"};
    sateen_reading_args *args = &reading->args;
    args->across_rows = a->view.stride[args->order[2]] == args->parts;
    int least_threads = args->across_rows ? WARP : WARP / SATEEN_READING_BATCH;
    args->chunks = (int)sateen_ceil_div(args->strand_count, THREADS / least_threads);
    args->chunk_strands = (int)sateen_ceil_div(args->strand_count, args->chunks);
    args->strand_threads = THREADS / args->chunk_strands;
    args->tile_cells = args->strand_threads * SATEEN_READING_BATCH;
    int staged = args->chunk_strands * sateen_reading_pitch(args->tile_cells) * args->parts;
    int shared_bytes =
        args->tile_cells * (int)(sizeof(int[4]) + sizeof(int64_t)) + staged * (int)sizeof(double);

    const sateen_folded matrix = sateen_stencil_fold(a, reading->transposed, true);
    char source[128];
    snprintf(source, sizeof source,
             "#define PARTS %d\n#define FOLDED %d\n#include \"linalg/kernels/reading.cu\"\n",
             args->parts, sateen_folded_has_sums(&matrix));
    sateen_cuda *cuda = reading->ctx->cuda;
    SATEEN_TRY(sateen_cuda_module_acquire(cuda, source, &reading->module));
    for (int kind = 0; kind < SATEEN_READING_KINDS; kind++)
        SATEEN_TRY(sateen_cuda_kernel_find(cuda, reading->module, names[kind], THREADS,
                                           shared_bytes, &reading->kernels[kind]));
    return SATEEN_OK;
}

sateen_status sateen_reading_open(const sateen_stencil *a, const sateen_reading_request *request,
                                  sateen_reading *reading)
{
    *reading = (sateen_reading){.ctx = a->info.domain->ctx,
                                .transposed = request->transposed,
                                .args = {.parts = a->view.parts, .strand_count = request->count}};
    if (request->count == 0) return SATEEN_OK;
    sateen_reading_args *args = &reading->args;
    int begin[SATEEN_AXES], end[SATEEN_AXES];
    for (int k = 0; k < SATEEN_AXES; k++) {
        args->order[k] = request->order[k];
        begin[k] = request->begin[request->order[k]];
        end[k] = request->end[request->order[k]];
    }
    args->cells = sateen_numbering_make(begin, end);

    sateen_strand *strands = calloc(request->count, sizeof *strands);
    if (!strands) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a list of diagonals");
    list_strands(a, request, strands);
    sateen_status status = sateen_upload_table(
        reading->ctx, strands, request->count * sizeof *strands, (void **)&args->strands);
    free(strands);
    return status == SATEEN_OK && reading->ctx->cuda ? plan_for_gpu(a, reading) : status;
}

void sateen_reading_close(sateen_reading *reading)
{
    sateen_free(reading->ctx, (void *)reading->args.strands);
    if (reading->module) sateen_cuda_module_release(reading->ctx->cuda, reading->module);
}

/* The offsets from one slot of a class to the next. */
static void find_steps(const sateen_stencil *a, bool transposed, int64_t step[SATEEN_AXES])
{
    const sateen_folded matrix = sateen_stencil_fold(a, transposed, true);
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        const sateen_operand_axis *along = &matrix.a.axes[axis];
        step[axis] = sateen_operand_offset(along, transposed, 0, matrix.folds[axis].period) -
                     sateen_operand_offset(along, transposed, 0, 0);
    }
}

/* A survey first tries a few tiles, which mostly settle it. Otherwise all blocks would find the
 * same strands at once, and queue up to write their words. */
static sateen_status launch(const sateen_reading *reading, sateen_reading_kind kind,
                            sateen_reading_args *args)
{
    enum { SAMPLED_TILES = 7, WAVES = 8 };
    sateen_cuda *cuda = reading->ctx->cuda;
    const sateen_cuda_kernel *kernel = &reading->kernels[kind];
    int64_t tiles = sateen_ceil_div(args->cells.count, args->tile_cells);
    if (kind == SATEEN_SURVEY && tiles > 4 * SAMPLED_TILES) {
        args->tile_gap = args->cells.count / SAMPLED_TILES;
        args->tile_step = args->cells.count;
        SATEEN_TRY(sateen_cuda_launch(cuda, kernel, (int64_t)SAMPLED_TILES * args->chunks, args));
    }
    int64_t blocks = (int64_t)kernel->resident_blocks * (kind == SATEEN_SURVEY ? 1 : WAVES);
    tiles = sateen_min(tiles, sateen_max(blocks / args->chunks, 1));
    args->tile_gap = args->tile_cells;
    args->tile_step = tiles * args->tile_cells;
    return sateen_cuda_launch(cuda, kernel, tiles * args->chunks, args);
}

sateen_status sateen_reading_run(const sateen_reading *reading, sateen_reading_kind kind,
                                 const sateen_stencil *a)
{
    sateen_reading_args args = reading->args;
    if (args.strand_count == 0) return SATEEN_OK;
    args.transpose = sateen_stencil_operand(a, true);
    find_steps(a, reading->transposed, args.own_step);
    find_steps(a, !reading->transposed, args.mirror_step);
    if (!reading->ctx->cuda) {
        sateen_read_on_cpu(&args, kind, reading->ctx->threads);
        return SATEEN_OK;
    }
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        args.period_offset[axis] = a->transposed_bands[axis].period * a->view.stride[axis];
    return launch(reading, kind, &args);
}
