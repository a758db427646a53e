/* Work on a matrix by rows and entries, for host threads and GPU threads. */
#ifndef SATEEN_LINALG_KERNELS_ROWWISE_H
#define SATEEN_LINALG_KERNELS_ROWWISE_H

#include "linalg/kernels/launch.h"

/* In a periodic axis with fewer columns than slots, slots a period apart name one column. Each such
 * class is represented by one of the slots first <= d < first + count. */
typedef struct {
    int first, count;
    int period; /* Between the slots of a class. It is the number of slots if nothing wraps. */
} sateen_fold;

typedef struct {
    sateen_operand a;
    sateen_fold folds[SATEEN_AXES];
    int parts;
} sateen_folded;

/* The representative of any slot's class. Where nothing wraps, that is the slot itself. */
SATEEN_INLINE int sateen_fold_slot(const sateen_fold *fold, const sateen_band *band, int slot)
{
    if (fold->period == band->slots) return slot;
    return slot - fold->period * sateen_floor_div(slot - fold->first, fold->period);
}

/* The slots of a class that count, as one axis's share of their entries' offsets. */
typedef struct {
    int64_t offset, step;
    int count;
} sateen_class;

SATEEN_INLINE sateen_class sateen_find_class(const sateen_folded *matrix, int axis, int row,
                                             int slot)
{
    const sateen_operand_axis *along = &matrix->a.axes[axis];
    const int period = matrix->folds[axis].period;
    const bool transposed = matrix->a.transposed;
    sateen_window window = sateen_band_window(&along->band, row);
    sateen_class found = {0, 0, 0};
    if (period < along->band.slots) slot -= period * sateen_floor_div(slot - window.begin, period);
    if (!sateen_window_holds(window, slot)) return found;
    found.offset = sateen_operand_offset(along, transposed, row, slot);
    found.count = 1;
    if (period == along->band.slots || slot + period >= window.end) return found;
    found.count += (window.end - 1 - slot) / period;
    found.step = sateen_operand_offset(along, transposed, row, slot + period) - found.offset;
    return found;
}

/* The entry of the dense matrix that a class along each axis adds up to. */
SATEEN_INLINE sateen_entry sateen_folded_entry(const sateen_folded *matrix, sateen_class class0,
                                               sateen_class class1, sateen_class class2)
{
    int64_t first = class0.offset + class1.offset + class2.offset;
    if (class0.count * class1.count * class2.count == 1)
        return sateen_entry_load(matrix->a.data + first, matrix->parts);
    sateen_entry sum = {0, 0};
    for (int k0 = 0; k0 < class0.count; k0++) {
        for (int k1 = 0; k1 < class1.count; k1++) {
            for (int k2 = 0; k2 < class2.count; k2++) {
                int64_t offset = first + k0 * class0.step + k1 * class1.step + k2 * class2.step;
                sum = sateen_entry_add(sum,
                                       sateen_entry_load(matrix->a.data + offset, matrix->parts));
            }
        }
    }
    return sum;
}

/* The diagonal. */

typedef struct {
    sateen_numbering rows;
    sateen_folded matrix;
    double *out;
    int64_t out_stride[SATEEN_AXES];
    bool inverse, square_root;
} sateen_diagonal_args;

SATEEN_INLINE sateen_entry sateen_entry_inverse(sateen_entry a)
{
    if (a.im == 0) return sateen_entry_make(1 / a.re, 0);
    double size = hypot(a.re, a.im);
    return sateen_entry_make(a.re / size / size, -a.im / size / size);
}

/* The principal root. That of a negative real entry is NaN. */
SATEEN_INLINE sateen_entry sateen_entry_sqrt(sateen_entry a, int parts)
{
    if (parts == 1 || (a.im == 0 && a.re >= 0)) return sateen_entry_make(sqrt(a.re), a.im);
    double larger = sqrt(0.5 * hypot(a.re, a.im) + 0.5 * fabs(a.re));
    double smaller = 0.5 * fabs(a.im) / larger;
    return a.re >= 0 ? sateen_entry_make(larger, copysign(smaller, a.im))
                     : sateen_entry_make(smaller, copysign(larger, a.im));
}

SATEEN_INLINE sateen_class sateen_diagonal_class(const sateen_folded *matrix, int axis, int row)
{
    return sateen_find_class(matrix, axis, row,
                             row - sateen_band_origin(&matrix->a.axes[axis].band, row));
}

/* Writes the rows from `number` on, up to `most` and to the end of their line. Returns how many. */
SATEEN_INLINE int sateen_diagonal_run(const sateen_diagonal_args *args, int64_t number,
                                      int64_t most)
{
    const sateen_folded *matrix = &args->matrix;
    int row[SATEEN_AXES];
    sateen_numbering_point(&args->rows, number, row);
    sateen_class classes[SATEEN_AXES];
    double *out = args->out;
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        classes[axis] = sateen_diagonal_class(matrix, axis, row[axis]);
        out += row[axis] * args->out_stride[axis];
    }
    const int left = args->rows.end[2] - row[2], count = most < left ? (int)most : left;
    const sateen_operand_axis *along = &matrix->a.axes[2];
    for (int i = 0; i < count; i++) {
        sateen_entry entry = sateen_folded_entry(matrix, classes[0], classes[1], classes[2]);
        if (args->inverse) entry = sateen_entry_inverse(entry);
        if (args->square_root) entry = sateen_entry_sqrt(entry, matrix->parts);
        sateen_entry_store(out + i * args->out_stride[2], entry, matrix->parts);
        if (along->band.row_shift == 1)
            classes[2].offset += along->row_stride;
        else
            classes[2] = sateen_diagonal_class(matrix, 2, row[2] + i + 1);
    }
    return count;
}

/* Setting and adding entries. Changes that are made at once name different entries. */

typedef struct {
    int64_t offset;
    sateen_entry value;
    double kept; /* The factor of the old entry: 0 or 1. */
} sateen_change;

typedef struct {
    int64_t count;
    const sateen_change *changes;
    double *data;
    int parts;
} sateen_change_args;

SATEEN_INLINE void sateen_change_item(const sateen_change_args *args, int64_t item)
{
    const sateen_change *change = &args->changes[item];
    sateen_entry_update(args->data + change->offset, sateen_entry_make(1, 0), change->value,
                        sateen_entry_make(change->kept, 0), args->parts);
}

#endif
