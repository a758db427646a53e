/* Work on strided views, in the memory of a context. Nothing here checks its arguments, allocates
 * or waits, unless it says so. */
#ifndef SATEEN_GRID_VIEW_H
#define SATEEN_GRID_VIEW_H

#include "grid/kernels/view.h"
#include "runtime/context.h"
#include "sateen/vector.h"

/* A row-major view with no gaps. */
sateen_view sateen_view_dense(double *data, const int64_t extent[SATEEN_VIEW_AXES], int parts);
/* The positions begin <= i < end of one axis. */
sateen_view sateen_view_slice(sateen_view view, int axis, int64_t begin, int64_t end);
/* The owned points of a view that has the ghosts of `axes`. */
sateen_view sateen_view_owned(sateen_view view, const sateen_axis axes[SATEEN_AXES]);
int64_t sateen_view_entries(const sateen_view *view);

/* Fails, naming `what`, unless all of the view is in the context's memory and aligned. */
sateen_status sateen_view_check_memory(sateen_context *ctx, const sateen_view *view,
                                       const char *what);
/* These two may answer true for strides that interleave in ways that slicing never gives. */
bool sateen_view_repeats_entries(const sateen_view *view);
bool sateen_views_overlap(const sateen_view *a, const sateen_view *b);
bool sateen_views_equal(const sateen_view *a, const sateen_view *b);

/* The kernels and the workspace of the operations below, for entries of `parts` doubles. */
typedef struct sateen_view_tools sateen_view_tools;

sateen_status sateen_view_tools_create(sateen_context *ctx, int parts, sateen_view_tools **out);
/* Accepts NULL. */
void sateen_view_tools_destroy(sateen_view_tools *tools);

/* y = alpha x + beta y, or the same with conj(x), for views of equal extents. They are equal or
 * share nothing. One whose factor is zero is not read. */
sateen_status sateen_view_combine(sateen_view_tools *tools, sateen_scalar alpha,
                                  const sateen_view *x, bool conjugate, sateen_scalar beta,
                                  const sateen_view *y);
/* out = alpha x + beta y, for views that are not empty. `out` shares nothing with the others. */
sateen_status sateen_view_sum(sateen_view_tools *tools, sateen_scalar alpha, const sateen_view *x,
                              sateen_scalar beta, const sateen_view *y, const sateen_view *out);
sateen_status sateen_view_copy(sateen_view_tools *tools, const sateen_view *from,
                               const sateen_view *to);
sateen_status sateen_view_zero(sateen_view_tools *tools, const sateen_view *view);
/* Zeroes the first `lower` and the last `upper` positions of an axis. Negative counts mean none. */
sateen_status sateen_view_zero_ends(sateen_view_tools *tools, const sateen_view *view, int axis,
                                    int64_t lower, int64_t upper);

/* Copy a view from and to a row-major host array. They wait, and on a GPU they allocate or use
 * the context's scratch memory. */
sateen_status sateen_view_upload(sateen_view_tools *tools, const sateen_view *view,
                                 const double *host);
sateen_status sateen_view_download(sateen_view_tools *tools, const sateen_view *view, double *host);

/* The sum of conj(scale x) (scale y) over views of points alone, in an order that follows
 * from their extents and from whether both are column-major. `result` is in the context's memory,
 * or pinned. */
sateen_status sateen_view_inner(sateen_view_tools *tools, const sateen_view *x,
                                const sateen_view *y, double scale, sateen_scalar *result);

/* The part of a ghost update that needs no other rank: zeroes the ghosts beyond open ends, and
 * fills those of periodic axes that are not split, within the ghosts of split axes too. */
sateen_status sateen_view_wrap_ghosts(sateen_view_tools *tools, const sateen_view *view,
                                      const sateen_axis axes[SATEEN_AXES]);

#endif
