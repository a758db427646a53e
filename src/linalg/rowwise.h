/* Running the work of kernels/rowwise.h on a matrix's device. */
#ifndef SATEEN_LINALG_ROWWISE_H
#define SATEEN_LINALG_ROWWISE_H

#include "linalg/kernels/rowwise.h"
#include "linalg/stencil.h"

/* The matrix or its transpose. Unless `merge`, every slot is a class of its own. */
sateen_folded sateen_stencil_fold(const sateen_stencil *a, bool transposed, bool merge);
/* Whether any class has several slots. */
bool sateen_folded_has_sums(const sateen_folded *matrix);
/* Its owned rows, row-major. */
sateen_numbering sateen_folded_rows(const sateen_folded *matrix);

/* Queues all rows. */
sateen_status sateen_run_diagonal(const sateen_stencil *a, const sateen_diagonal_args *args);
/* Makes at least one change, as if in order, and waits. Either all set or all add. They are on the
 * host, and may be overwritten. */
sateen_status sateen_run_changes(const sateen_stencil *a, sateen_change *changes, int64_t count);

#endif
