/* A pass on the CPU. Lanes run along one axis. Each piece of a line is a sum of terms whose
 * operands lie in a row; those that do not in the arrays are first copied so. */
#include "grid/share.h"
#include "linalg/operator/cpu.h"
#include "runtime/simd.h"

enum { LANES = SATEEN_LANES, PIECE = 256, LINES = 4, MOST_TERMS = 64, STAGE = 16 * PIECE };

typedef struct {
    const double *x, *values;
    double alpha;
    double *y;
    bool accumulate;
    sateen_pass_axis slow, middle, line;
    bool slides;          /* Each row of a line starts one column after the last. */
    bool stages_values;   /* They vary along the line, but do not lie in a row. */
    bool lines_are_alike; /* Neighbours along the middle axis have the same terms. */
    bool line_sums_first; /* The line's slots come before those of the other axes in the sum. */
    int pieces, bundles;  /* Along the line, and of LINES lines along the middle axis. */
} job;

typedef struct {
    const double *x, *values;
    int64_t line_step; /* Of x. */
} term;

/* The sums for the rows first <= i < first + count of one line, or of LINES that are alike. */
typedef struct {
    int first, count, lines;
    bool values_vary; /* Along the line. Otherwise each term has one value. */
    bool started;     /* `sums` holds the earlier terms. */
    int term_count, staged;
    term terms[MOST_TERMS], newest;
    _Alignas(64) double sums[LINES][PIECE];
    _Alignas(64) double stage[STAGE];
} piece;

/* Receives alpha times the sums. */
typedef struct {
    double *data;
    int64_t line_step;
    double alpha;
    bool accumulate;
} target;

/* Stores 1 to LANES doubles. */
SATEEN_ALWAYS_INLINE void store_some(double *to, sateen_vec value, int count)
{
#if SATEEN_LANES == 8
    _mm512_mask_storeu_pd(to, (__mmask8)((1U << count) - 1), value);
#else
    if (count == LANES)
        sateen_vec_store(to, value);
    else
        for (int lane = 0; lane < LANES - 1; lane++)
            if (lane < count) to[lane] = value[lane];
#endif
}

/* Adds the terms for `vectors` vectors of `lanes` lanes in each of `lines` lines. */
SATEEN_ALWAYS_INLINE void add_block(const piece *p, target out, int at, const int lines,
                                    const int vectors, int lanes, const bool vary)
{
    sateen_vec sum[2 * LINES];
#pragma GCC unroll 8
    for (int k = 0; k < lines * vectors; k++)
        sum[k] = p->started ? sateen_vec_load(&p->sums[k / vectors][at + k % vectors * LANES])
                            : sateen_vec_splat(0);
    for (const term *t = p->terms; t < p->terms + p->term_count; t++) {
#pragma GCC unroll 8
        for (int k = 0; k < lines * vectors; k++) {
            int64_t row = (int64_t)at + k % vectors * LANES;
            sateen_vec factor =
                vary ? sateen_vec_load_first(t->values + row, lanes) : sateen_vec_splat(*t->values);
            sum[k] = sateen_vec_fma(
                factor, sateen_vec_load_first(t->x + k / vectors * t->line_step + row, lanes),
                sum[k]);
        }
    }
#pragma GCC unroll 8
    for (int k = 0; k < lines * vectors; k++) {
        double *to = out.data + k / vectors * out.line_step + at + k % vectors * LANES;
        if (lines > 1) {
            /* Of all that the next bundle touches, these two are the least likely to be cached. */
            __builtin_prefetch(p->newest.x + (LINES + k / vectors) * p->newest.line_step + at +
                               k % vectors * LANES);
            __builtin_prefetch(to + LINES * out.line_step, 1);
        }
        sateen_vec old = out.accumulate ? sateen_vec_load_first(to, lanes) : sateen_vec_splat(0);
        store_some(to, sateen_vec_fma(sateen_vec_splat(out.alpha), sum[k], old), lanes);
    }
}

SATEEN_ALWAYS_INLINE void add_blocks(const piece *p, target out, const int lines, const bool vary)
{
    int at = 0, count = p->count;
    for (; lines == 1 && at + 8 * LANES <= count; at += 8 * LANES)
        add_block(p, out, at, 1, 8, LANES, vary);
    for (; lines == 1 && at + 4 * LANES <= count; at += 4 * LANES)
        add_block(p, out, at, 1, 4, LANES, vary);
    for (; at + 2 * LANES <= count; at += 2 * LANES) add_block(p, out, at, lines, 2, LANES, vary);
    for (; at < count; at += LANES)
        add_block(p, out, at, lines, 1, (int)sateen_min(LANES, count - at), vary);
}

static void add_terms(piece *p, const target *out)
{
    p->newest = p->term_count ? p->terms[p->term_count - 1] : (term){.x = p->stage};
    if (p->lines == 1 && p->values_vary)
        add_blocks(p, *out, 1, true);
    else if (p->lines == 1)
        add_blocks(p, *out, 1, false);
    else if (p->values_vary)
        add_blocks(p, *out, LINES, true);
    else
        add_blocks(p, *out, LINES, false);
    p->started = true;
    p->term_count = p->staged = 0;
}

static void add_terms_to_sums(piece *p)
{
    add_terms(p, &(target){p->sums[0], PIECE, 1, false});
}

static double *take_stage(piece *p, int count)
{
    double *stage = p->stage + p->staged;
    p->staged += (int)sateen_round_up(count, LANES);
    return stage;
}

SATEEN_ALWAYS_INLINE void copy_run(double *to, const double *from, int64_t stride, int count)
{
    int at = 0;
    if (stride != 1)
        for (; at < count; at++) to[at] = from[at * stride];
    for (; at + LANES <= count; at += LANES)
        store_some(to + at, sateen_vec_load_first(from + at, LANES), LANES);
    if (at < count) store_some(to + at, sateen_vec_load_first(from + at, count - at), count - at);
}

/* Copies consecutive columns of the piece's lines, from a wrapped one on. */
static term stage_columns(const job *work, piece *p, const double *x, int column, int count)
{
    const sateen_pass_axis *line = &work->line;
    int pitch = (int)sateen_round_up(count, LANES);
    double *stage = take_stage(p, p->lines * pitch);
    for (int done = 0, run; done < count; done += run) {
        bool reads = sateen_pass_reads(line, column);
        run = reads ? (int)sateen_min(count - done, line->column_end - column) : 1;
        for (int k = 0; k < p->lines; k++)
            if (reads)
                copy_run(stage + k * pitch + done,
                         x + k * work->middle.x_stride + column * line->x_stride, line->x_stride,
                         run);
            else
                stage[k * pitch + done] = 0;
        column = sateen_pass_wrap(line, column + run);
    }
    return (term){.x = stage, .line_step = pitch};
}

/* Copies the column of one slot for each row, whatever the shifts. */
static term stage_slot(const job *work, piece *p, const double *x, int slot)
{
    const sateen_pass_axis *line = &work->line;
    double *stage = take_stage(p, p->count);
    for (int i = 0; i < p->count; i++) {
        int column = sateen_pass_wrap(line, sateen_pass_origin(line, p->first + i) + slot);
        stage[i] = sateen_pass_reads(line, column) ? x[column * line->x_stride] : 0;
    }
    return (term){.x = stage};
}

SATEEN_ALWAYS_INLINE bool lie_in_a_row(const job *work, int column, int count)
{
    const sateen_pass_axis *line = &work->line;
    return work->slides && line->x_stride == 1 && column >= line->column_begin &&
           column + count <= line->column_end;
}

/* Lists the terms of the slots begin <= d < end of one line of x. */
static void list_slots(const job *work, piece *p, const double *x, const double *values, int begin,
                       int end)
{
    const sateen_pass_axis *line = &work->line;
    int most = work->slides && !work->stages_values ? MOST_TERMS / 2 : 1;
    for (int first = begin; first < end; first += most) {
        int slots = (int)sateen_min(most, end - first), count = p->count + slots - 1;
        if (p->term_count + slots > MOST_TERMS || p->staged + LINES * (PIECE + MOST_TERMS) > STAGE)
            add_terms_to_sums(p);
        int column = sateen_pass_wrap(line, sateen_pass_origin(line, p->first) + first);
        term next = lie_in_a_row(work, column, count)
                        ? (term){x + column, NULL, work->middle.x_stride}
                    : work->slides ? stage_columns(work, p, x, column, count)
                                   : stage_slot(work, p, x, first);
        next.values = values + first * line->slot_stride;
        if (work->stages_values) {
            double *stage = take_stage(p, p->count);
            copy_run(stage, next.values, line->value_stride, p->count);
            next.values = stage;
        }
        term *listed = p->terms + p->term_count;
        for (int slot = 0; slot < slots; slot++)
            listed[slot] =
                (term){next.x + slot, next.values + slot * line->slot_stride, next.line_step};
        p->term_count += slots;
    }
}

SATEEN_ALWAYS_INLINE void list_terms(const job *work, piece *p, int slow_row, int middle_row,
                                     int begin, int end)
{
    const sateen_pass_axis slow = work->slow, middle = work->middle, *line = &work->line;
    int slow_origin = sateen_pass_origin(&slow, slow_row);
    int middle_origin = sateen_pass_origin(&middle, middle_row);
    int column = sateen_pass_origin(line, p->first);
    bool is_direct = line->slots == 1 && !work->stages_values &&
                     lie_in_a_row(work, column, p->count) &&
                     (int64_t)slow.slots * middle.slots <= MOST_TERMS;
    const double *first_value = work->values + slow_row * slow.value_stride +
                                middle_row * middle.value_stride + p->first * line->value_stride;
    term *direct = p->terms;
    for (int a = 0; a < slow.slots; a++) {
        int slow_column = sateen_pass_wrap(&slow, slow_origin + a);
        if (!sateen_pass_reads(&slow, slow_column)) continue;
        for (int b = 0; b < middle.slots; b++) {
            int middle_column = sateen_pass_wrap(&middle, middle_origin + b);
            if (!sateen_pass_reads(&middle, middle_column)) continue;
            const double *x =
                work->x + slow_column * slow.x_stride + middle_column * middle.x_stride;
            const double *values = first_value + a * slow.slot_stride + b * middle.slot_stride;
            if (is_direct)
                *direct++ = (term){x + column, values, middle.x_stride};
            else
                list_slots(work, p, x, values, begin, end);
        }
    }
    if (is_direct) p->term_count = (int)(direct - p->terms);
}

/* For a line of y that has masked rows or does not lie in a row. */
static void store_sums(const sateen_pass_axis *line, const piece *p, const target *out)
{
    sateen_vec alpha = sateen_vec_splat(out->alpha);
    for (int k = 0; k < p->lines; k++)
        for (int i = 0; i < p->count; i++) {
            double *y = out->data + k * out->line_step + i * line->y_stride;
            double sum = sateen_pass_keeps(line, p->first + i) ? p->sums[k][i] : 0;
            *y = sateen_vec_fma(alpha, sateen_vec_splat(sum),
                                sateen_vec_splat(out->accumulate ? *y : 0))[0];
        }
}

static void run_piece(const job *work, piece *p, int slow_row, int middle_row, bool is_kept)
{
    const sateen_pass_axis *line = &work->line;
    p->started = false;
    int group = work->line_sums_first ? 1 : line->slots;
    for (int slot = 0; is_kept && slot < line->slots; slot += group)
        list_terms(work, p, slow_row, middle_row, slot, slot + group);
    target out = {work->y + slow_row * work->slow.y_stride + middle_row * work->middle.y_stride +
                      p->first * line->y_stride,
                  work->middle.y_stride, work->alpha, work->accumulate};
    if (line->y_stride == 1 &&
        (!is_kept || (p->first >= line->keep_begin && p->first + p->count <= line->keep_end))) {
        add_terms(p, &out);
    } else {
        add_terms_to_sums(p);
        store_sums(line, p, &out);
    }
}

static void run_bundle(const job *work, piece *p, int slow_row, int first, int end)
{
    const sateen_pass_axis *middle = &work->middle;
    bool together = work->lines_are_alike && end - first == LINES && first >= middle->keep_begin &&
                    end <= middle->keep_end && first + middle->offset >= middle->column_begin &&
                    end + middle->offset <= middle->column_end;
    p->lines = together ? LINES : 1;
    for (int row = first; row < end; row += p->lines)
        run_piece(work, p, slow_row, row,
                  sateen_pass_keeps(&work->slow, slow_row) && sateen_pass_keeps(middle, row));
}

static void run_bundles(const void *task, int thread, int64_t begin, int64_t end)
{
    (void)thread;
    const job *work = task;
    const sateen_pass_axis *middle = &work->middle, *line = &work->line;
    piece p;
    p.values_vary = line->value_stride != 0;
    p.term_count = p.staged = 0;
    int part = (int)(begin % work->pieces), j = (int)(begin / work->pieces % work->bundles);
    int i = (int)(begin / work->pieces / work->bundles);
    for (int64_t item = begin; item < end; item++) {
        p.first = line->first_row + part * PIECE;
        p.count = (int)sateen_min(PIECE, line->rows - part * PIECE);
        run_bundle(work, &p, work->slow.first_row + i, middle->first_row + j * LINES,
                   middle->first_row + (int)sateen_min((j + 1) * LINES, middle->rows));
        if (++part < work->pieces) continue;
        part = 0;
        j = j + 1 < work->bundles ? j + 1 : 0;
        i += j == 0;
    }
}

static bool slides(const sateen_pass_axis *axis)
{
    return axis->row_shift == 1 && axis->column_shift == 1;
}

static bool copies_columns(const sateen_pass_axis *axis)
{
    return axis->slots == 1 && axis->offset == 0 && slides(axis) && axis->first_row == 0 &&
           axis->period == 0;
}

/* Makes one axis of two that follow each other in all arrays, if the slower one has no slots. */
static bool merge(sateen_pass_axis *slow, sateen_pass_axis *fast)
{
    int rows = fast->rows;
    if (!copies_columns(slow) || !copies_columns(fast) || (int64_t)slow->rows * rows > 1 << 30 ||
        fast->keep_begin > 0 || fast->keep_end < rows || fast->column_begin > 0 ||
        fast->column_end < rows || slow->x_stride != rows * fast->x_stride ||
        slow->y_stride != rows * fast->y_stride || slow->value_stride != rows * fast->value_stride)
        return false;
    fast->rows *= slow->rows;
    fast->keep_begin = (int)sateen_min(sateen_max(slow->keep_begin, 0), slow->rows) * rows;
    fast->keep_end = (int)sateen_max(sateen_min(slow->keep_end, slow->rows), 0) * rows;
    fast->column_begin = (int)sateen_min(sateen_max(slow->column_begin, 0), slow->rows) * rows;
    fast->column_end = (int)sateen_max(sateen_min(slow->column_end, slow->rows), 0) * rows;
    *slow = (sateen_pass_axis){
        .rows = 1, .keep_end = 1, .slots = 1, .row_shift = 1, .column_shift = 1, .column_end = 1};
    return true;
}

void SATEEN_ISA_NAME(sateen_pass_cpu)(const sateen_pass *pass, int threads)
{
    enum { LEAST_LINE = 8 };
    static const double one = 1;
    sateen_pass_axis axes[SATEEN_AXES] = {pass->axes[0], pass->axes[1], pass->axes[2]};
    merge(&axes[0], &axes[merge(&axes[1], &axes[2]) ? 2 : 1]);
    int along = 2;
    for (int axis = 1; axis >= 0 && axes[along].rows < LEAST_LINE; axis--)
        if (axes[axis].rows > axes[along].rows) along = axis;
    int slow = along == 0 ? 1 : 0, middle = along == 2 ? 1 : 2;
    /* Lines that share their terms follow each other where that saves most: if they are short, or
     * if a 2D factor's values vary along them. */
    bool is_short = along == 2 && axes[along].rows < 8 * LANES;
    if ((is_short || axes[along].slots > 1) && axes[middle].slots > 1 && axes[slow].slots == 1 &&
        axes[slow].rows >= LINES) {
        middle = slow;
        slow = SATEEN_AXES - along - middle;
    }
    job work = {.x = pass->x,
                .values = pass->values ? pass->values : &one,
                .alpha = pass->alpha,
                .y = pass->y,
                .accumulate = pass->accumulate,
                .slow = axes[slow],
                .middle = axes[middle],
                .line = axes[along],
                .slides = slides(&axes[along]),
                .stages_values = axes[along].value_stride != 0 && axes[along].value_stride != 1,
                .line_sums_first = axes[along].slots > 1 && pass->inner != along,
                .bundles = (int)sateen_ceil_div(axes[middle].rows, LINES),
                .pieces = (int)sateen_ceil_div(axes[along].rows, PIECE)};
    work.lines_are_alike = work.slides && !work.stages_values && work.middle.slots == 1 &&
                           slides(&work.middle) && work.middle.value_stride == 0;
    int64_t lines = (int64_t)work.slow.rows * work.middle.rows;
    int64_t slots = (int64_t)axes[0].slots * axes[1].slots * axes[2].slots;
    sateen_share(sateen_threads_for(threads, lines * work.line.rows * (4 + slots) / 4),
                 (int64_t)work.slow.rows * work.bundles * work.pieces, run_bundles, &work);
}
