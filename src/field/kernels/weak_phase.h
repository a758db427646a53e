/* The job of multiplying a phase field by one or two configuration fields.
 *
 * A product mixes only the modes of a group, which have the same velocity degrees. Groups with the
 * same configuration modes make a family, and share one matrix in each configuration cell. */
#ifndef SATEEN_FIELD_KERNELS_WEAK_PHASE_H
#define SATEEN_FIELD_KERNELS_WEAK_PHASE_H

#include "field/kernels/cells.h"
#include "field/kernels/window.h"

/* A phase array: where each configuration cell starts, and where its expansions lie from there. */
typedef struct {
    sateen_cell_array cells;
    sateen_window expansions;
} sateen_phase_array;

typedef struct {
    int size, groups;
    int first_member; /* Its configuration modes, and then the phase modes of each group. */
    int first_entry;  /* Of its matrix, among those of all families. */
} sateen_mode_family;

enum { SATEEN_MOST_FAMILIES = 16 };

/* Each configuration cell's expansions are cut into `parts` of `part_size`. */
typedef struct {
    sateen_algebra algebra;
    sateen_cells cells;
    int factor_count;
    sateen_cell_array factors[2]; /* They apply one after the other. */
    sateen_phase_array field, out;
    int modes;
    int family_count, entry_count;
    sateen_mode_family families[SATEEN_MOST_FAMILIES];
    const int *members;
    int64_t parts, part_size;
} sateen_phase_product;

/* The families' matrices are followed by the whole matrix of each factor. */
SATEEN_INLINE int sateen_phase_matrix_values(const sateen_phase_product *job)
{
    return job->entry_count + 2 * SATEEN_MODES(&job->algebra) * SATEEN_MODES(&job->algebra);
}

/* An entry of a family's matrix. Each product is projected onto the family's modes. */
SATEEN_INLINE double sateen_family_entry(const sateen_phase_product *job, sateen_mode_family family,
                                         const double *whole, int i, int j)
{
    int64_t modes = SATEEN_MODES(&job->algebra);
    const int *own = job->members + family.first_member;
    int row = own[i], column = own[j];
    if (job->factor_count == 1) return whole[row * modes + column];
    const double *second = whole + (modes + row) * modes;
    double sum = 0.0;
    for (int k = 0; k < family.size; k++) sum += second[own[k]] * whole[own[k] * modes + column];
    return sum;
}

#endif
