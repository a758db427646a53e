/* A thread gathers a batch of the transpose's rows in the nearest cache, and writes them out whole
 * while it gathers the next. Batches advance along the middle axis, so that a piece of a stored
 * row, which holds one slot of the first axis, is fetched once and used up by the batches that
 * follow. Axes are in the order of a tiling, which puts a long one last. */
#include "linalg/transpose.h"

#include "grid/share.h"
#include "linalg/fetch.h"
#include "linalg/tiling.h"

enum {
    LEAST_STREAMED_BYTES = 8 << 20,
    BATCH_DOUBLES = 1024,
    LEAST_BATCH_ROWS = 8,
    LEAST_PIECE_DOUBLES = 16,
    BAND_LINES = 16,
    STRIP_DOUBLES = 200000, /* Of the stored lines that are in use at once. */
};

typedef struct {
    const double *source;
    sateen_operand_axis axes[SATEEN_AXES];
    int64_t slot_step[SATEEN_AXES]; /* In a gathered row, which is row-major. */
    int row_doubles, parts;
    bool conjugate;
    int64_t piece_bytes; /* 0 if the pieces are not contiguous. */

    const sateen_stencil *out;
    double *target;
    int64_t target_stride[SATEEN_AXES];
    bool dense_target, stream;

    int batch_rows, strip_rows, strips; /* A strip is whole batches along the last axis. */
    int band_lines, bands;              /* A band is some lines along the middle axis. */
    char *workspaces;
    int64_t workspace_bytes;
} transposition;

/* One entry's way along the last axis, from the stored matrix to a batch. */
typedef struct {
    int64_t from, to;
} entry_move;

typedef struct {
    int row[SATEEN_AXES]; /* The first. */
    int rows;
    double *entries;
    entry_move *moves;
    int move_count;
    int64_t moved; /* To be added to each `from`. */
    bool opens_strip;
    int plain_row; /* The row whose moves these are, if no end or wrap shaped them. Else -1. */
} batch;

/* What is left to write of the batch before, in whole cache lines that go past the caches. */
typedef struct {
    double *to;
    const double *from;
    int64_t lines;
} outflow;

SATEEN_ALWAYS_INLINE void drain(outflow *flow, int64_t lines)
{
    lines = sateen_min(lines, flow->lines);
    for (int64_t i = 0; i < lines * SATEEN_LINE_DOUBLES; i += SATEEN_LANES)
        sateen_vec_stream(flow->to + i, sateen_vec_load(flow->from + i));
    *flow = (outflow){flow->to + lines * SATEEN_LINE_DOUBLES,
                      flow->from + lines * SATEEN_LINE_DOUBLES, flow->lines - lines};
}

static void plan_moves(const transposition *task, batch *b)
{
    const sateen_operand_axis *axis = &task->axes[2];
    const sateen_band *band = &axis->band;
    int first = sateen_band_origin(band, b->row[2]);
    int end = sateen_band_origin(band, b->row[2] + b->rows - 1) + band->slots;
    bool plain = b->rows == task->batch_rows && first >= (band->period ? 0 : band->first_column) &&
                 end <= (band->period ? band->period : band->end_column);
    if (plain && b->plain_row >= 0) {
        b->moved = (first - sateen_band_origin(band, b->plain_row)) * axis->row_stride;
        return;
    }
    b->plain_row = plain ? b->row[2] : -1;
    b->moved = 0;
    const sateen_operand_axis along = *axis;
    entry_move *restrict next = b->moves;
    for (int i = 0, row = b->row[2]; i < b->rows; i++, row++) {
        sateen_window window = sateen_band_window(&along.band, row);
        for (int slot = window.begin; slot < window.end; slot++)
            *next++ = (entry_move){sateen_operand_offset(&along, true, row, slot),
                                   (int64_t)i * task->row_doubles + slot * task->slot_step[2]};
    }
    b->move_count = (int)(next - b->moves);
}

/* The offset of the stored rows that the next batch along the middle axis is the first to use.
 * Where the first batch of a plane uses them all, they are those of the next plane. */
static int64_t rows_ahead(const transposition *task, const batch *b)
{
    const sateen_operand_axis *axes = task->axes;
    int row1 = sateen_band_origin(&axes[1].band, b->row[1] + 1) + axes[1].band.slots - 1;
    int row2 = sateen_band_origin(&axes[2].band, b->row[2]) + axes[2].band.slots - 1;
    if (axes[1].band.rows == 1) return (row2 + 2 * (int64_t)b->rows) * axes[2].row_stride;
    if (axes[1].band.rows <= axes[1].band.slots)
        return axes[0].row_stride + b->row[1] * axes[1].row_stride + row2 * axes[2].row_stride;
    return sateen_band_wrap(&axes[1].band, row1) * axes[1].row_stride + row2 * axes[2].row_stride;
}

typedef struct {
    uintptr_t piece, next;
} piece_fetch;

SATEEN_ALWAYS_INLINE void fetch_line(const transposition *task, piece_fetch *fetch)
{
    sateen_fetch(fetch->next);
    fetch->next += SATEEN_LINE_BYTES;
    if (fetch->next < fetch->piece + task->piece_bytes) return;
    fetch->piece += task->axes[2].row_stride * sizeof(double);
    fetch->next = fetch->piece & -SATEEN_LINE_BYTES;
}

SATEEN_ALWAYS_INLINE void move_entry(const double *from, int64_t moved, double *to, entry_move move,
                                     bool conjugate, int parts)
{
    sateen_entry entry = sateen_entry_load(from + (moved + move.from), parts);
    sateen_entry_store(to + move.to, sateen_entry_conjugate_if(conjugate, entry), parts);
}

/* For each line's worth that it gathers, it fetches a line and writes one. */
SATEEN_ALWAYS_INLINE void gather_batch(const transposition *restrict task, const batch *b,
                                       outflow *restrict pending, int parts)
{
    const sateen_operand_axis *axes = task->axes;
    const sateen_window window0 = sateen_band_window(&axes[0].band, b->row[0]);
    const sateen_window window1 = sateen_band_window(&axes[1].band, b->row[1]);
    const int count = b->move_count, per_line = SATEEN_LINE_DOUBLES / parts;
    const entry_move *restrict moves = b->moves;
    const int64_t moved = b->moved, ahead = rows_ahead(task, b);
    const bool conjugate = task->conjugate;
    if (window0.end - window0.begin < axes[0].band.slots ||
        window1.end - window1.begin < axes[1].band.slots || count < b->rows * axes[2].band.slots)
        memset(b->entries, 0, (size_t)b->rows * task->row_doubles * sizeof(double));
    int64_t offsets1[SATEEN_MOST_SLOTS];
    for (int d1 = window1.begin; d1 < window1.end; d1++)
        offsets1[d1] = sateen_operand_offset(&axes[1], true, b->row[1], d1);

    outflow flow = *pending;
    for (int d0 = window0.begin; d0 < window0.end; d0++) {
        int64_t offset0 = sateen_operand_offset(&axes[0], true, b->row[0], d0);
        piece_fetch fetch = {.piece = (uintptr_t)task->source + (offset0 + ahead) * sizeof(double)};
        /* The rows before those come with the batch before, if the strip has one. */
        const uintptr_t first_piece = fetch.piece;
        if (b->opens_strip && task->piece_bytes && axes[2].row_stride > 0)
            fetch.piece -= (axes[2].band.slots - 1) * axes[2].row_stride * sizeof(double);
        fetch.next = fetch.piece & -SATEEN_LINE_BYTES;
        while (fetch.piece != first_piece) fetch_line(task, &fetch);
        for (int d1 = window1.begin; d1 < window1.end; d1++) {
            const double *from = task->source + offset0 + offsets1[d1];
            double *to = b->entries + d0 * task->slot_step[0] + d1 * task->slot_step[1];
            int k = 0;
            for (; k + per_line <= count; k += per_line) {
                if (task->piece_bytes)
                    fetch_line(task, &fetch);
                else
                    sateen_fetch((uintptr_t)from +
                                 (moved + moves[k].from + axes[1].row_stride) * sizeof *from);
                if (flow.lines > 0) drain(&flow, 1);
#pragma GCC unroll 8
                for (int i = 0; i < per_line; i++)
                    move_entry(from, moved, to, moves[k + i], conjugate, parts);
            }
            if (task->piece_bytes) fetch_line(task, &fetch);
            for (; k < count; k++) move_entry(from, moved, to, moves[k], conjugate, parts);
        }
    }
    drain(&flow, flow.lines);
    *pending = flow;
}

static void scatter_row(const sateen_stencil *out, double *to, const double *from)
{
    const int64_t *stride = out->view.stride + SATEEN_AXES;
    int parts = out->view.parts;
    for (int d0 = 0; d0 < out->bands[0].slots; d0++)
        for (int d1 = 0; d1 < out->bands[1].slots; d1++)
            for (int d2 = 0; d2 < out->bands[2].slots; d2++, from += parts)
                sateen_entry_store(to + d0 * stride[0] + d1 * stride[1] + d2 * stride[2],
                                   sateen_entry_load(from, parts), parts);
}

/* Writes the partial lines at both ends, and returns the rest. */
static outflow start_stream(double *to, const double *from, int64_t count)
{
    int64_t head =
        sateen_min(count, (int64_t)(-(uintptr_t)to % SATEEN_LINE_BYTES / sizeof(double)));
    int64_t lines = (count - head) / SATEEN_LINE_DOUBLES, tail = head + lines * SATEEN_LINE_DOUBLES;
    for (int64_t i = 0; i < head; i++) to[i] = from[i];
    for (int64_t i = tail; i < count; i++) to[i] = from[i];
    return (outflow){to + head, from + head, lines};
}

static void write_batch(const transposition *task, const batch *b, outflow *flow)
{
    double *to = task->target;
    for (int axis = 0; axis < SATEEN_AXES; axis++) to += b->row[axis] * task->target_stride[axis];
    bool contiguous = task->dense_target && task->target_stride[2] == task->row_doubles;
    int64_t doubles = (int64_t)task->row_doubles * (contiguous ? b->rows : 1);
    for (int i = 0; i < (contiguous ? 1 : b->rows); i++) {
        double *row = to + i * task->target_stride[2];
        const double *from = b->entries + i * doubles;
        if (!task->dense_target) {
            scatter_row(task->out, row, from);
        } else if (task->stream) {
            drain(flow, flow->lines);
            *flow = start_stream(row, from, doubles);
        } else {
            memcpy(row, from, doubles * sizeof(double));
        }
    }
}

/* An item is one strip of one line. The lines of a band follow one another, and then the planes. */
static void transpose_strips(const void *shared, int thread, int64_t first, int64_t last)
{
    const transposition *task = shared;
    const sateen_operand_axis *axes = task->axes;
    const int extent[] = {task->bands * task->strips, axes[0].band.rows, task->band_lines};
    const int64_t batch_doubles = (int64_t)task->batch_rows * task->row_doubles;
    double *buffers = (double *)(task->workspaces + thread * task->workspace_bytes);
    batch b = {
        .entries = buffers, .moves = (entry_move *)(buffers + 2 * batch_doubles), .plain_row = -1};
    outflow flow = {buffers, buffers, 0};
    for (int64_t item = first; item < last; item++) {
        int index[SATEEN_AXES];
        sateen_unravel(item, extent, index);
        b.row[0] = index[1];
        b.row[1] = index[0] / task->strips * task->band_lines + index[2];
        b.row[2] = index[0] % task->strips * task->strip_rows;
        if (b.row[1] >= axes[1].band.rows) continue;
        int end = (int)sateen_min(b.row[2] + task->strip_rows, axes[2].band.rows);
        for (; b.row[2] < end; b.row[2] += b.rows) {
            b.rows = (int)sateen_min(task->batch_rows, end - b.row[2]);
            b.opens_strip = b.row[2] % task->strip_rows == 0;
            plan_moves(task, &b);
            if (task->parts == 1)
                gather_batch(task, &b, &flow, 1);
            else
                gather_batch(task, &b, &flow, 2);
            write_batch(task, &b, &flow);
            if (task->stream) b.entries = b.entries == buffers ? buffers + batch_doubles : buffers;
        }
    }
    drain(&flow, flow.lines);
    sateen_stream_fence();
}

static void order_axes(const sateen_stencil *a, const sateen_stencil *out, transposition *task)
{
    sateen_operand source = sateen_stencil_operand(a, true);
    const sateen_band *bands = out->bands;
    const int64_t steps[] = {(int64_t)bands[1].slots * bands[2].slots, bands[2].slots, 1};
    int order[SATEEN_AXES];
    sateen_tiling_order(out->info.codomain, &a->view, order);
    task->source = source.data;
    for (int k = 0; k < SATEEN_AXES; k++) {
        task->axes[k] = source.axes[order[k]];
        task->slot_step[k] = steps[order[k]] * task->parts;
        task->target_stride[k] = out->view.stride[order[k]];
    }
    if (order[0] == 0 && sateen_stencil_has_dense_rows(a))
        task->piece_bytes =
            (int64_t)a->bands[1].slots * a->bands[2].slots * task->parts * (int64_t)sizeof(double);
}

static void choose_batches(transposition *task)
{
    const sateen_band *along = &task->axes[2].band;
    int64_t rows = sateen_max(LEAST_BATCH_ROWS, BATCH_DOUBLES / task->row_doubles /
                                                    SATEEN_LINE_DOUBLES * SATEEN_LINE_DOUBLES);
    task->batch_rows = (int)sateen_round_up(rows, along->row_shift);
    /* Short pieces share cache lines, so their rows must stay for the planes that follow. */
    const sateen_band *outer = &task->axes[0].band, *middle = &task->axes[1].band;
    bool keeps_planes = outer->slots > 1 && task->row_doubles / outer->slots < LEAST_PIECE_DOUBLES;
    task->bands = keeps_planes ? (int)sateen_ceil_div(middle->rows, BAND_LINES) : 1;
    task->band_lines = (int)sateen_ceil_div(middle->rows, task->bands);
    int64_t lines_in_use =
        keeps_planes ? (int64_t)outer->slots * (task->band_lines + middle->slots) : middle->slots;
    int64_t most = STRIP_DOUBLES / (task->row_doubles * lines_in_use);
    int64_t strips = sateen_ceil_div(along->rows, sateen_max(most, 1));
    task->strip_rows = (int)sateen_round_up(sateen_ceil_div(along->rows, strips), task->batch_rows);
    task->strips = (int)sateen_ceil_div(along->rows, task->strip_rows);
    int64_t row_bytes = 2 * (int64_t)sizeof(double) * task->row_doubles +
                        along->slots * (int64_t)sizeof(entry_move);
    task->workspace_bytes = sateen_round_up(task->batch_rows * row_bytes, SATEEN_LINE_BYTES);
}

sateen_status SATEEN_ISA_NAME(sateen_transpose_rows)(const sateen_stencil *a, bool conjugate,
                                                     const sateen_stencil *out)
{
    const sateen_band *bands = out->bands;
    transposition task = {.row_doubles = sateen_slot_count(bands) * a->view.parts,
                          .parts = a->view.parts,
                          .conjugate = conjugate,
                          .out = out,
                          .target = (double *)sateen_stencil_operand(out, false).data,
                          .dense_target = sateen_stencil_has_dense_rows(out)};
    order_axes(a, out, &task);
    choose_batches(&task);

    int64_t doubles = (int64_t)bands[0].rows * bands[1].rows * bands[2].rows * task.row_doubles;
    task.stream = doubles * sizeof(double) >= LEAST_STREAMED_BYTES;

    sateen_context *ctx = a->info.domain->ctx;
    int threads = sateen_threads_for(ctx->threads, doubles);
    SATEEN_TRY(sateen_scratch(ctx, task.workspace_bytes * threads, (void **)&task.workspaces));
    int64_t items = (int64_t)task.axes[0].band.rows * task.strips * task.bands * task.band_lines;
    sateen_share(threads, items, transpose_strips, &task);
    return SATEEN_OK;
}
