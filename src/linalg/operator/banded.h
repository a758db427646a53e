/* Factorising a 1D matrix with LAPACK, for sweeps or into a dense inverse. */
#ifndef SATEEN_LINALG_OPERATOR_BANDED_H
#define SATEEN_LINALG_OPERATOR_BANDED_H

#include "linalg/operator/factor.h"

/* From this condition on, a matrix is singular to rounding. */
#define SATEEN_MOST_CONDITION 0x1p49

typedef struct {
    const sateen_sparse *matrix;
    int points;
    unsigned flags; /* SATEEN_TRANSPOSE and SATEEN_CONJUGATE. */
    unsigned ends;  /* As for sateen_is_left_out(). */
} sateen_line_system;

/* Both give tables in the context's memory, which the caller frees at `*memory`. A matrix that is
 * singular to rounding is SATEEN_INVALID. */
sateen_status sateen_factorise(sateen_context *ctx, const sateen_line_system *system,
                               sateen_lu *out, void **memory);
/* The inverse is the table's matrix along `axis`. Its `lane_bits` must be set. */
sateen_status sateen_invert_densely(sateen_context *ctx, const sateen_line_system *system, int axis,
                                    sateen_table *out, void **memory);

#endif
