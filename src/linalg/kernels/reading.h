/* Reading a matrix diagonal by diagonal, to survey it, to check its symmetry and to pack it. */
#ifndef SATEEN_LINALG_KERNELS_READING_H
#define SATEEN_LINALG_KERNELS_READING_H

#include "linalg/kernels/launch.h"

enum { SATEEN_READING_BATCH = 8 }; /* The cells that a GPU's thread loads at once. */

/* Where the caller's array holds a diagonal, by axis and whatever its strides. The entry of a cell
 * is the sum of `count` slots that wrap onto one column. */
typedef struct {
    int row[SATEEN_AXES]; /* From the cell's first stored row, before wrapping. */
    int slot[SATEEN_AXES], count[SATEEN_AXES];
} sateen_source;

/* One diagonal, as it is read. */
typedef struct {
    int begin[SATEEN_AXES], end[SATEEN_AXES]; /* The cells in which it has an entry. */
    sateen_source own, mirror;                /* Only a square matrix has a mirror. */
    int64_t target;                           /* Its place in `used`, or in the storage. */
} sateen_strand;

typedef struct {
    sateen_operand transpose; /* Of the caller's array, so that `band` wraps the stored rows. */
    int64_t own_step[SATEEN_AXES], mirror_step[SATEEN_AXES]; /* Between the slots of a sum. */
    int parts;

    const sateen_strand *strands;
    int strand_count;
    int order[SATEEN_AXES]; /* Of the axes in `cells`. */
    sateen_numbering cells;
    bool conjugate; /* Of the mirrors in a check, and of the entries that are packed. */

    int64_t *used;  /* A survey sets the word of each strand that has an entry other than zero. */
    int64_t *fault; /* A check sets this to sateen_fault() of some entry that fails it. */
    double tolerance;

    /* For packing: the place of the first owned cell on a CPU, and of the first of `cells` on a
     * GPU. */
    double *storage;
    int64_t cell_stride[SATEEN_AXES], part_stride;

    /* A GPU's block takes a chunk of the strands, with some threads for each. */
    int chunk_strands, chunks, strand_threads;
    bool across_rows; /* Neighbouring threads take cells, rather than strands. */
    int tile_cells;
    int64_t tile_gap,
        tile_step; /* In cells, from a tile to the next block's and to its own next. */
    int64_t period_offset[SATEEN_AXES]; /* What a wrap takes from an offset. */
} sateen_reading_args;

/* Entries from one staged strand to the next, which puts them into different banks, even where
 * each thread is a cell behind its neighbour. */
SATEEN_INLINE int sateen_reading_pitch(int tile_cells)
{
    return tile_cells | 3;
}

SATEEN_INLINE void sateen_reading_cell(const sateen_reading_args *args, int64_t number, int *cell)
{
    int ordered[SATEEN_AXES];
    sateen_numbering_point(&args->cells, number, ordered);
    SATEEN_UNROLL
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        cell[axis] = args->order[0] == axis   ? ordered[0]
                     : args->order[1] == axis ? ordered[1]
                                              : ordered[2];
}

SATEEN_INLINE int sateen_source_row(const sateen_operand *transpose, const sateen_source *source,
                                    const int *cell, int axis)
{
    const sateen_band *rows = &transpose->axes[axis].band;
    return sateen_band_wrap(rows, cell[axis] * rows->column_shift + source->row[axis]);
}

/* The cells from this one on whose stored rows follow one another along an axis. */
SATEEN_INLINE int sateen_cells_before_wrap(const sateen_operand *transpose,
                                           const sateen_source *source, const int *cell, int axis)
{
    const sateen_band *rows = &transpose->axes[axis].band;
    const int left = rows->period - sateen_source_row(transpose, source, cell, axis);
    return rows->period ? -sateen_floor_div(-left, rows->column_shift) : 0x7fffffff;
}

/* Of a cell's first stored row, before wrapping. */
SATEEN_INLINE int64_t sateen_cell_offset(const sateen_operand *transpose, const int *cell)
{
    int64_t offset = 0;
    SATEEN_UNROLL
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        const sateen_operand_axis *along = &transpose->axes[axis];
        offset += (int64_t)cell[axis] * along->stored.row_shift * along->row_stride;
    }
    return offset;
}

SATEEN_INLINE int sateen_source_slots(const sateen_source *source)
{
    return source->count[0] * source->count[1] * source->count[2];
}

/* Dead slots, and those that reach past an open end from every row, make such strands. */
SATEEN_INLINE bool sateen_strand_is_empty(const sateen_strand *strand)
{
    bool empty = false;
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        empty |= strand->begin[axis] >= strand->end[axis];
    return empty;
}

/* From the first slot of a sum to another. */
SATEEN_INLINE int64_t sateen_source_slot_offset(const sateen_source *source, const int64_t *step,
                                                int slot)
{
    const int line = slot / source->count[2];
    return line / source->count[1] * step[0] + line % source->count[1] * step[1] +
           slot % source->count[2] * step[2];
}

/* Of the first slot of a cell's sum. */
SATEEN_INLINE int64_t sateen_source_offset(const sateen_operand *transpose,
                                           const sateen_source *source, const int *cell)
{
    int64_t offset = 0;
    SATEEN_UNROLL
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        const sateen_operand_axis *along = &transpose->axes[axis];
        offset += sateen_source_row(transpose, source, cell, axis) * along->row_stride +
                  source->slot[axis] * along->slot_stride;
    }
    return offset;
}

SATEEN_INLINE double sateen_entry_size(sateen_entry a)
{
    return fabs(a.re) + fabs(a.im);
}

SATEEN_INLINE double sateen_entry_gap(sateen_entry a, sateen_entry b)
{
    return sateen_entry_size(sateen_entry_make(a.re - b.re, a.im - b.im));
}

/* Whether two entries pass a check whatever else their rows hold. */
SATEEN_INLINE bool sateen_entries_agree(sateen_entry a, sateen_entry b, double tolerance)
{
    const double gap = sateen_entry_gap(a, b);
    const double size_a = sateen_entry_size(a), size_b = sateen_entry_size(b);
    return (gap <= tolerance * size_a) & (gap <= tolerance * size_b);
}

SATEEN_INLINE bool sateen_entry_outweighs(sateen_entry entry, double gap, double tolerance)
{
    const double size = sateen_entry_size(entry);
    return gap <= tolerance * size && size < HUGE_VAL;
}

/* Whether a slot in the source's row outweighs the gap. The main diagonal mostly does. */
SATEEN_INLINE bool sateen_row_outweighs(const sateen_reading_args *args,
                                        const sateen_source *source, const int *cell, double gap)
{
    const sateen_operand_axis *axes = args->transpose.axes;
    const double *slots = args->transpose.data;
    sateen_window windows[SATEEN_AXES];
    int64_t main_offset = 0;
    bool has_main = true;
    SATEEN_UNROLL
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        const int row = sateen_source_row(&args->transpose, source, cell, axis);
        slots += row * axes[axis].row_stride;
        windows[axis] = sateen_band_window(&axes[axis].stored, row);
        main_offset += (row - windows[axis].origin) * axes[axis].slot_stride;
        has_main &= sateen_window_holds(windows[axis], row - windows[axis].origin);
    }
    if (has_main && sateen_entry_outweighs(sateen_entry_load(slots + main_offset, args->parts), gap,
                                           args->tolerance))
        return true;
    for (int d0 = windows[0].begin; d0 < windows[0].end; d0++) {
        for (int d1 = windows[1].begin; d1 < windows[1].end; d1++) {
            SATEEN_ROLLED
            for (int d2 = windows[2].begin; d2 < windows[2].end; d2++) {
                const double *slot = slots + d0 * axes[0].slot_stride + d1 * axes[1].slot_stride +
                                     d2 * axes[2].slot_stride;
                if (sateen_entry_outweighs(sateen_entry_load(slot, args->parts), gap,
                                           args->tolerance))
                    return true;
            }
        }
    }
    return false;
}

/* Whether each of the two rows has an entry that outweighs the gap between these two. */
SATEEN_INLINE bool sateen_gap_is_tolerable(const sateen_reading_args *args,
                                           const sateen_strand *strand, int64_t cell_number,
                                           sateen_entry own, sateen_entry mirror)
{
    int cell[SATEEN_AXES];
    sateen_reading_cell(args, cell_number, cell);
    const double gap = sateen_entry_gap(own, mirror);
    return gap < HUGE_VAL &&
           (sateen_entry_outweighs(own, gap, args->tolerance) ||
            sateen_row_outweighs(args, &strand->own, cell, gap)) &&
           (sateen_entry_outweighs(mirror, gap, args->tolerance) ||
            sateen_row_outweighs(args, &strand->mirror, cell, gap));
}

SATEEN_INLINE int64_t sateen_fault(const sateen_reading_args *args, const sateen_strand *strand,
                                   int64_t cell_number)
{
    return 1 + (strand - args->strands) + args->strand_count * cell_number;
}

#endif
