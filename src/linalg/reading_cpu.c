/* The CPU reads a matrix in pieces, strand by strand. A piece's rows stay in a cache until all
 * strands have used them, and each strand asks for its share of the next piece's. */
#include <string.h>

#include "grid/share.h"
#include "linalg/fetch.h"
#include "linalg/reading.h"
#include "linalg/term.h"

enum {
    LEAST_PIECE_CELLS = 64,
    MOST_PIECE_CELLS = 256,
    PIECE_DOUBLES = 48 << 10,
    CELLS_FOR_A_FETCH = 4,
};

typedef struct {
    const sateen_reading_args *args;
    sateen_reading_kind kind;
    int piece_lines, piece_cells;
    int pieces[SATEEN_AXES]; /* In the storage's order. */
} reading_task;

/* Some cells of some lines that follow one another in the storage. */
typedef struct {
    int cell[SATEEN_AXES]; /* The first. */
    int lines, count;
    int64_t source_ahead, storage_ahead; /* The doubles from here to the next piece. */
} piece;

/* Where the entries of a piece go. The cells of a line follow one another. */
typedef struct {
    double *data;
    int64_t line_stride, part_stride;
} piece_target;

static piece find_piece(const reading_task *task, int64_t item)
{
    const sateen_numbering *cells = &task->args->cells;
    const int *order = task->args->order, extent[] = {1, task->piece_lines, task->piece_cells};
    int index[SATEEN_AXES];
    sateen_unravel(item, task->pieces, index);
    piece found = {0};
    for (int k = 0; k < SATEEN_AXES; k++)
        found.cell[order[k]] = cells->begin[k] + index[k] * extent[k];
    found.lines = (int)sateen_min(extent[1], cells->end[1] - found.cell[order[1]]);
    found.count = (int)sateen_min(extent[2], cells->end[2] - found.cell[order[2]]);
    return found;
}

/* Of a piece's cell, which counts from its first. */
static int64_t cell_number(const sateen_reading_args *args, const piece *p, int place)
{
    const sateen_numbering *cells = &args->cells;
    const int within[] = {0, place / p->count, place % p->count};
    int64_t number = 0;
    for (int k = 0; k < SATEEN_AXES; k++)
        number = number * (cells->end[k] - cells->begin[k]) +
                 (p->cell[args->order[k]] + within[k] - cells->begin[k]);
    return number;
}

static int64_t storage_offset(const sateen_reading_args *args, const int *cell)
{
    const int64_t *stride = args->cell_stride;
    return cell[0] * stride[0] + cell[1] * stride[1] + cell[2] * stride[2];
}

static void aim_at_next(const sateen_reading_args *args, const piece *next, piece *now)
{
    now->source_ahead = sateen_cell_offset(&args->transpose, next->cell) -
                        sateen_cell_offset(&args->transpose, now->cell);
    now->storage_ahead = storage_offset(args, next->cell) - storage_offset(args, now->cell);
}

/* Moves `first` to the strand's cells along an axis, and returns how many of `count` are left. */
static int narrow_axis(const sateen_strand *strand, int axis, int *first, int count)
{
    int end = (int)sateen_min(*first + count, strand->end[axis]);
    *first = (int)sateen_max(*first, strand->begin[axis]);
    return end - *first;
}

/* Keeps the cells in which the strand has an entry, and says whether any is left. */
static bool narrow_piece(const int *order, const sateen_strand *strand, piece *p)
{
    p->lines = narrow_axis(strand, order[1], &p->cell[order[1]], p->lines);
    p->count = narrow_axis(strand, order[2], &p->cell[order[2]], p->count);
    return narrow_axis(strand, order[0], &p->cell[order[0]], 1) > 0 && p->lines > 0 && p->count > 0;
}

/* One slot of rows that do not wrap in between. Neighbouring strands share cache lines, so each
 * fetches for only one of every few cells, and `ahead` says which. */
typedef struct {
    int lines, count;
    int64_t line_stride, cell_stride, ahead;
} slot_block;

SATEEN_ALWAYS_INLINE void take_slot(double *entry, double slot, bool adding)
{
    *entry = adding ? *entry + slot : slot;
}

SATEEN_ALWAYS_INLINE void take_slots(double *restrict to, int64_t to_stride,
                                     const double *restrict from, slot_block block, bool adding)
{
    const int64_t stride = block.cell_stride;
    for (int line = 0; line < block.lines; line++) {
        const double *slots = from + line * block.line_stride;
        double *entries = to + line * to_stride;
        int i = 0;
        for (; i + CELLS_FOR_A_FETCH <= block.count; i += CELLS_FOR_A_FETCH) {
            sateen_fetch((uintptr_t)(slots + i * stride) + block.ahead * sizeof *slots);
#pragma GCC unroll 4
            for (int k = 0; k < CELLS_FOR_A_FETCH; k++)
                take_slot(&entries[i + k], slots[(i + k) * stride], adding);
        }
        for (; i < block.count; i++) take_slot(&entries[i], slots[i * stride], adding);
    }
}

static void take_sums(const sateen_reading_args *args, const sateen_source *source,
                      const int64_t *step, const int *cell, slot_block block, piece_target target)
{
    const double *from =
        args->transpose.data + sateen_source_offset(&args->transpose, source, cell);
    for (int part = 0; part < args->parts; part++) {
        double *to = target.data + part * target.part_stride;
        take_slots(to, target.line_stride, from + part, block, false);
        for (int slot = 1; slot < sateen_source_slots(source); slot++)
            take_slots(to, target.line_stride,
                       from + part + sateen_source_slot_offset(source, step, slot), block, true);
    }
}

/* Writes a strand's entries, or their mirrors, in a narrowed piece. */
static void read_entries(const sateen_reading_args *args, int strand, bool mirrored, const piece *p,
                         piece_target target)
{
    const sateen_source *source =
        mirrored ? &args->strands[strand].mirror : &args->strands[strand].own;
    const sateen_operand *stored = &args->transpose;
    const int middle = args->order[1], last = args->order[2];
    slot_block block = {
        .line_stride = stored->axes[middle].stored.row_shift * stored->axes[middle].row_stride,
        .cell_stride = stored->axes[last].stored.row_shift * stored->axes[last].row_stride};
    block.ahead = p->source_ahead + strand % CELLS_FOR_A_FETCH * block.cell_stride;
    int cell[] = {p->cell[0], p->cell[1], p->cell[2]};
    for (int line = 0; line < p->lines; line += block.lines) {
        cell[middle] = p->cell[middle] + line;
        block.lines = (int)sateen_min(p->lines - line,
                                      sateen_cells_before_wrap(stored, source, cell, middle));
        for (int i = 0; i < p->count; i += block.count) {
            cell[last] = p->cell[last] + i;
            block.count =
                (int)sateen_min(p->count - i, sateen_cells_before_wrap(stored, source, cell, last));
            piece_target moved = target;
            moved.data += line * target.line_stride + i;
            take_sums(args, source, mirrored ? args->mirror_step : args->own_step, cell, block,
                      moved);
        }
    }
}

/* With no gaps, and the real parts first. */
static piece_target dense_target(const piece *p, double *data)
{
    return (piece_target){data, p->count, (int64_t)p->lines * p->count};
}

static void conjugate(const piece *p, piece_target target)
{
    for (int line = 0; line < p->lines; line++) {
        double *imaginary = target.data + target.part_stride + line * target.line_stride;
        for (int i = 0; i < p->count; i++) imaginary[i] = -imaginary[i];
    }
}

/* Threads may write one word at once, where any of their values will do. */
static int64_t peek(const int64_t *word)
{
    return __atomic_load_n(word, __ATOMIC_RELAXED);
}

static void survey_strand(const sateen_reading_args *args, int strand, const piece *p)
{
    double entries[2 * MOST_PIECE_CELLS];
    read_entries(args, strand, false, p, dense_target(p, entries));
    const int count = p->lines * p->count * args->parts;
    double found = 0;
#pragma omp simd reduction(+ : found)
    for (int i = 0; i < count; i++) found += fabs(entries[i]);
    if (found != 0)
        __atomic_store_n(args->used + args->strands[strand].target, 1, __ATOMIC_RELAXED);
}

/* Entries agree if each of their parts does by itself. */
static bool all_parts_agree(const double *own, const double *mirrors, int count, double tolerance)
{
    double doubts = 0;
#pragma omp simd reduction(+ : doubts)
    for (int i = 0; i < count; i++)
        doubts += sateen_entries_agree(sateen_entry_make(own[i], 0),
                                       sateen_entry_make(mirrors[i], 0), tolerance)
                      ? 0.0
                      : 1.0;
    return doubts == 0;
}

static void check_strand(const sateen_reading_args *args, int strand, const piece *p)
{
    double own[2 * MOST_PIECE_CELLS], mirrors[2 * MOST_PIECE_CELLS];
    const int count = p->lines * p->count, parts = args->parts;
    read_entries(args, strand, false, p, dense_target(p, own));
    read_entries(args, strand, true, p, dense_target(p, mirrors));
    if (parts == 2 && args->conjugate) conjugate(p, dense_target(p, mirrors));
    if (all_parts_agree(own, mirrors, count * parts, args->tolerance)) return;
    for (int i = 0; i < count; i++) {
        const sateen_entry entry = {own[i], parts == 2 ? own[count + i] : 0};
        const sateen_entry mirror = {mirrors[i], parts == 2 ? mirrors[count + i] : 0};
        if (sateen_entries_agree(entry, mirror, args->tolerance)) continue;
        const int64_t number = cell_number(args, p, i);
        if (sateen_gap_is_tolerable(args, &args->strands[strand], number, entry, mirror)) continue;
        __atomic_store_n(args->fault, sateen_fault(args, &args->strands[strand], number),
                         __ATOMIC_RELAXED);
        return;
    }
}

static void pack_strand(const sateen_reading_args *args, int strand, const piece *p)
{
    const piece_target target = {args->storage +
                                     (args->strands[strand].target + storage_offset(args, p->cell)),
                                 args->cell_stride[args->order[1]], args->part_stride};
    for (int part = 0; part < args->parts; part++) {
        for (int line = 0; line < p->lines; line++) {
            int64_t ahead =
                p->storage_ahead + part * target.part_stride + line * target.line_stride;
            for (int i = 0; i < p->count; i += SATEEN_LINE_DOUBLES)
                sateen_fetch((uintptr_t)target.data + (ahead + i) * sizeof(double));
        }
    }
    read_entries(args, strand, false, p, target);
    if (args->parts == 2 && args->conjugate) conjugate(p, target);
}

/* Says whether later pieces still need reading. */
static bool read_piece(const reading_task *task, const piece *whole)
{
    const sateen_reading_args *args = task->args;
    bool needed = false;
    for (int strand = 0; strand < args->strand_count; strand++) {
        if (task->kind == SATEEN_SURVEY && peek(args->used + args->strands[strand].target))
            continue;
        if (task->kind == SATEEN_CHECK && peek(args->fault)) return false;
        if (sateen_strand_is_empty(&args->strands[strand])) continue;
        needed = true;
        piece p = *whole;
        if (!narrow_piece(args->order, &args->strands[strand], &p)) continue;
        if (task->kind == SATEEN_SURVEY)
            survey_strand(args, strand, &p);
        else if (task->kind == SATEEN_CHECK)
            check_strand(args, strand, &p);
        else
            pack_strand(args, strand, &p);
    }
    return needed;
}

static void read_pieces(const void *shared, int thread, int64_t first, int64_t last)
{
    (void)thread;
    const reading_task *task = shared;
    for (int64_t item = first; item < last; item++) {
        piece now = find_piece(task, item), next = find_piece(task, sateen_min(item + 1, last - 1));
        aim_at_next(task->args, &next, &now);
        if (!read_piece(task, &now)) return;
    }
}

void sateen_read_on_cpu(const sateen_reading_args *args, sateen_reading_kind kind, int threads)
{
    const int *begin = args->cells.begin, *end = args->cells.end;
    const int64_t lines = end[1] - begin[1], cells = end[2] - begin[2];
    const int64_t doubles = (int64_t)args->strand_count * args->parts;
    const int64_t most =
        sateen_min(sateen_max(PIECE_DOUBLES / doubles, LEAST_PIECE_CELLS), MOST_PIECE_CELLS);
    const int64_t equal_cells = sateen_ceil_div(cells, sateen_ceil_div(cells, most));
    reading_task task = {.args = args,
                         .kind = kind,
                         .piece_lines = (int)sateen_max(most / cells, 1),
                         .piece_cells = (int)sateen_round_up(equal_cells, SATEEN_LINE_DOUBLES)};
    task.pieces[0] = end[0] - begin[0];
    task.pieces[1] = (int)sateen_ceil_div(lines, task.piece_lines);
    task.pieces[2] = (int)sateen_ceil_div(cells, task.piece_cells);
    sateen_share(sateen_threads_for(threads, args->cells.count * doubles),
                 (int64_t)task.pieces[0] * task.pieces[1] * task.pieces[2], read_pieces, &task);
}
