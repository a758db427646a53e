/* The geometry of views. */
#include "grid/view.h"

#include <stdlib.h>

sateen_view sateen_view_dense(double *data, const int64_t extent[SATEEN_VIEW_AXES], int parts)
{
    sateen_view view = {.parts = parts};
    view.data = data;
    int64_t stride = parts;
    for (int axis = SATEEN_VIEW_AXES - 1; axis >= 0; axis--) {
        view.extent[axis] = extent[axis];
        view.stride[axis] = stride;
        stride *= extent[axis];
    }
    return view;
}

sateen_view sateen_view_slice(sateen_view view, int axis, int64_t begin, int64_t end)
{
    if (begin < end) view.data += begin * view.stride[axis];
    view.extent[axis] = begin < end ? end - begin : 0;
    return view;
}

sateen_view sateen_view_owned(sateen_view view, const sateen_axis axes[SATEEN_AXES])
{
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        view =
            sateen_view_slice(view, axis, axes[axis].ghosts, view.extent[axis] - axes[axis].ghosts);
    return view;
}

int64_t sateen_view_entries(const sateen_view *view)
{
    int64_t entries = 1;
    for (int axis = 0; axis < SATEEN_VIEW_AXES; axis++) entries *= view->extent[axis];
    return entries;
}

/* Addresses in doubles. */
typedef struct {
    int64_t first, length;
} span;

/* What a view covers, leaving out axes whose stride is a multiple of `modulus` unless that is 0. */
static span span_of(const sateen_view *view, int64_t modulus)
{
    span covered = {(int64_t)((uintptr_t)view->data / sizeof(double)), view->parts};
    for (int axis = 0; axis < SATEEN_VIEW_AXES; axis++) {
        if (modulus != 0 && view->stride[axis] % modulus == 0) continue;
        int64_t reach = (view->extent[axis] - 1) * view->stride[axis];
        if (reach < 0) covered.first += reach;
        covered.length += llabs(reach);
    }
    return covered;
}

sateen_status sateen_view_check_memory(sateen_context *ctx, const sateen_view *view,
                                       const char *what)
{
    if (ctx->cuda && view->parts == 2 && (uintptr_t)view->data % (2 * sizeof(double)) != 0)
        return sateen_fail(SATEEN_INVALID, "%s is complex and not aligned to 16 bytes", what);
    span covered = span_of(view, 0);
    int64_t below = (int64_t)((uintptr_t)view->data / sizeof(double)) - covered.first;
    return sateen_check_memory(ctx, view->data - below, (size_t)covered.length * sizeof(double),
                               what);
}

bool sateen_view_repeats_entries(const sateen_view *view)
{
    /* Each axis must step over all that the axes of no greater stride cover. */
    for (int axis = 0; axis < SATEEN_VIEW_AXES; axis++) {
        int64_t step = llabs(view->stride[axis]), covered = view->parts;
        for (int other = 0; other < SATEEN_VIEW_AXES; other++)
            if (other != axis && llabs(view->stride[other]) <= step)
                covered += (view->extent[other] - 1) * llabs(view->stride[other]);
        if (view->extent[axis] > 1 && step < covered) return true;
    }
    return false;
}

bool sateen_views_overlap(const sateen_view *a, const sateen_view *b)
{
    span of_a = span_of(a, 0), of_b = span_of(b, 0);
    if (of_a.first + of_a.length <= of_b.first || of_b.first + of_b.length <= of_a.first)
        return false;
    /* Slices of one array interleave, but fall apart modulo one of their strides. */
    for (int axis = 0; axis < SATEEN_VIEW_AXES; axis++) {
        int64_t modulus = llabs(a->stride[axis]);
        if (modulus == 0) continue;
        of_a = span_of(a, modulus);
        of_b = span_of(b, modulus);
        int64_t gap = ((of_b.first - of_a.first) % modulus + modulus) % modulus;
        if (gap >= of_a.length && gap + of_b.length <= modulus) return false;
    }
    return true;
}

bool sateen_views_equal(const sateen_view *a, const sateen_view *b)
{
    for (int axis = 0; axis < SATEEN_VIEW_AXES; axis++)
        if (a->extent[axis] != b->extent[axis] ||
            (a->extent[axis] > 1 && a->stride[axis] != b->stride[axis]))
            return false;
    return a->data == b->data;
}
