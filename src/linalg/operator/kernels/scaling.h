/* A copy, mask or diagonal on complex arrays, in one visit. As real passes it takes up to four. */
#ifndef SATEEN_LINALG_OPERATOR_KERNELS_SCALING_H
#define SATEEN_LINALG_OPERATOR_KERNELS_SCALING_H

#include "grid/kernels/entry.h"
#include "linalg/operator/kernels/pass.h"

/* The pass has one slot along each axis, and takes the arrays' real parts. Its values, if any, are
 * complex. Its alpha multiplies `factor`. It reads the columns of the rows that it keeps. */
typedef struct {
    sateen_pass pass;
    int64_t x_part_stride, y_part_stride;
    sateen_entry factor;
    bool conjugate; /* The values. */
} sateen_scaling;

/* Makes the entries begin <= k < end of the line (i, j). */
SATEEN_INLINE void sateen_scale_entries(const sateen_scaling *scaling, int i, int j, int begin,
                                        int end)
{
    const sateen_pass *pass = &scaling->pass;
    const sateen_pass_axis *a0 = &pass->axes[0], *a1 = &pass->axes[1], *line = &pass->axes[2];
    const double *x = pass->x + i * a0->x_stride + j * a1->x_stride, *values = pass->values;
    double *y = pass->y + i * a0->y_stride + j * a1->y_stride;
    int64_t x_part = scaling->x_part_stride, y_part = scaling->y_part_stride;
    int64_t x_step = line->x_stride, y_step = line->y_stride, value_step = line->value_stride;
    if (values) values += i * a0->value_stride + j * a1->value_stride;
    sateen_entry factor = sateen_entry_scale(sateen_entry_make(pass->alpha, 0), scaling->factor, 2);
    bool conjugate = scaling->conjugate, accumulate = pass->accumulate;
    int first = line->keep_begin;
    unsigned kept = sateen_pass_keeps(a0, i) && sateen_pass_keeps(a1, j) && line->keep_end > first
                        ? line->keep_end - first
                        : 0;
    for (int k = begin; k < end; k++) {
        sateen_entry entry = {0, 0};
        if ((unsigned)(k - first) < kept) {
            entry = sateen_entry_make(x[k * x_step], x[k * x_step + x_part]);
            if (values) {
                sateen_entry value = sateen_entry_load(values + k * value_step, 2);
                entry = sateen_entry_scale(sateen_entry_conjugate_if(conjugate, value), entry, 2);
            }
            entry = sateen_entry_scale(factor, entry, 2);
        }
        double *to = y + k * y_step;
        if (accumulate) entry = sateen_entry_add(entry, sateen_entry_make(*to, to[y_part]));
        *to = entry.re;
        to[y_part] = entry.im;
    }
}

#endif
