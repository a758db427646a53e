/* Operations on views, on either device. */
#include <stdlib.h>
#include <string.h>

#include "grid/view.h"
#include "grid/walk.h"
#include "runtime/integer.h"

static const sateen_scalar ONE = {1, 0}, ZERO = {0, 0};

/* Up to this size a kernel reaches pinned host memory sooner than device memory is allocated. */
enum { MOST_PINNED_BYTES = 256 << 10 };

struct sateen_view_tools {
    sateen_context *ctx;
    int parts;
    sateen_entry *partials; /* SATEEN_MOST_PARTIALS, and then the count of finished blocks. */
    sateen_cuda_module *module;
    sateen_cuda_kernel combine, inner;
};

static sateen_status prepare_tools(sateen_view_tools *tools)
{
    sateen_context *ctx = tools->ctx;
    SATEEN_TRY(sateen_alloc(ctx, (SATEEN_MOST_PARTIALS + 1) * sizeof(sateen_entry),
                            (void **)&tools->partials));
    if (!ctx->cuda) return SATEEN_OK;
    SATEEN_TRY(sateen_zero(ctx, tools->partials + SATEEN_MOST_PARTIALS, sizeof(sateen_entry)));
    const char *source = tools->parts == 1 ? "#define PARTS 1\n#include \"grid/kernels/walk.cu\"\n"
                                           : "#define PARTS 2\n#include \"grid/kernels/walk.cu\"\n";
    SATEEN_TRY(sateen_cuda_module_acquire(ctx->cuda, source, &tools->module));
    SATEEN_TRY(sateen_cuda_kernel_find(ctx->cuda, tools->module, "combine", SATEEN_WALK_THREADS, 0,
                                       &tools->combine));
    return sateen_cuda_kernel_find(ctx->cuda, tools->module, "inner", SATEEN_WALK_THREADS,
                                   SATEEN_WALK_THREADS / 32 * sizeof(sateen_entry), &tools->inner);
}

sateen_status sateen_view_tools_create(sateen_context *ctx, int parts, sateen_view_tools **out)
{
    *out = NULL;
    sateen_view_tools *tools = calloc(1, sizeof *tools);
    if (!tools) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate the tools for arrays");
    tools->ctx = ctx;
    tools->parts = parts;
    sateen_status status = prepare_tools(tools);
    if (status == SATEEN_OK)
        *out = tools;
    else
        sateen_view_tools_destroy(tools);
    return status;
}

void sateen_view_tools_destroy(sateen_view_tools *tools)
{
    if (!tools) return;
    sateen_free(tools->ctx, tools->partials);
    if (tools->module) sateen_cuda_module_release(tools->ctx->cuda, tools->module);
    free(tools);
}

static void append_axis(sateen_walk *walk, int64_t extent, int64_t x_stride, int64_t y_stride)
{
    walk->extent[walk->axes] = sateen_divisor_make(extent);
    walk->x_stride[walk->axes] = x_stride;
    walk->y_stride[walk->axes++] = y_stride;
    walk->entries *= extent;
}

/* Visits the entries in row-major order, whatever the strides. */
static sateen_walk walk_in_order(const sateen_view *x, const sateen_view *y)
{
    sateen_walk walk = {.x = x->data, .y = y->data, .entries = 1};
    for (int axis = SATEEN_VIEW_AXES - 1; axis >= 0; axis--)
        if (y->extent[axis] > 1)
            append_axis(&walk, y->extent[axis], x->stride[axis], y->stride[axis]);
    if (walk.axes == 0) append_axis(&walk, 1, y->parts, y->parts);
    return walk;
}

static bool is_column_major(const sateen_view *points)
{
    int first = points->extent[0] > 1 ? 0 : 1, last = points->extent[2] > 1 ? 2 : 1;
    return points->extent[first] > 1 && points->extent[last] > 1 &&
           llabs(points->stride[first]) < llabs(points->stride[last]);
}

/* For column-major views of points alone. */
static sateen_walk walk_in_column_order(const sateen_view *x, const sateen_view *y)
{
    sateen_walk walk = {.x = x->data, .y = y->data, .entries = 1};
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        if (y->extent[axis] > 1)
            append_axis(&walk, y->extent[axis], x->stride[axis], y->stride[axis]);
    return walk;
}

/* The same entries in the order of y's memory, with as few axes as possible. */
static sateen_walk walk_along_memory(const sateen_walk *given)
{
    sateen_walk walk = {.x = given->x, .y = given->y, .entries = 1};
    bool taken[SATEEN_VIEW_AXES + 1] = {0};
    for (int round = 0; round < given->axes; round++) {
        int next = -1;
        for (int axis = 0; axis < given->axes; axis++)
            if (!taken[axis] &&
                (next < 0 || llabs(given->y_stride[axis]) < llabs(given->y_stride[next])))
                next = axis;
        taken[next] = true;
        int64_t extent = given->extent[next].value;
        int last = walk.axes - 1;
        if (last >= 0 && given->x_stride[next] == walk.x_stride[last] * walk.extent[last].value &&
            given->y_stride[next] == walk.y_stride[last] * walk.extent[last].value) {
            walk.extent[last] = sateen_divisor_make(walk.extent[last].value * extent);
            walk.entries *= extent;
        } else {
            append_axis(&walk, extent, given->x_stride[next], given->y_stride[next]);
        }
    }
    return walk;
}

static int64_t blocks_for(const sateen_walk *walk)
{
    return sateen_ceil_div(walk->entries, (int64_t)SATEEN_WALK_THREADS * SATEEN_WALK_BATCH);
}

static sateen_status run_combine(sateen_view_tools *tools, const sateen_walk *walk,
                                 sateen_scalar alpha, bool conjugate, sateen_scalar beta,
                                 const double *z)
{
    sateen_combine_args args = {walk_along_memory(walk),
                                {alpha.re, alpha.im},
                                {beta.re, beta.im},
                                conjugate && tools->parts == 2,
                                (int64_t)((uintptr_t)z - (uintptr_t)walk->y)};
    sateen_context *ctx = tools->ctx;
    if (ctx->cuda) return sateen_cuda_launch(ctx->cuda, &tools->combine, blocks_for(walk), &args);
    SATEEN_ISA_SELECT(ctx->isa, sateen_walk_cpu)->combine(&args, tools->parts, ctx->threads);
    return SATEEN_OK;
}

sateen_status sateen_view_combine(sateen_view_tools *tools, sateen_scalar alpha,
                                  const sateen_view *x, bool conjugate, sateen_scalar beta,
                                  const sateen_view *y)
{
    if (sateen_view_entries(y) == 0) return SATEEN_OK;
    bool reads_x = alpha.re != 0 || alpha.im != 0;
    sateen_walk walk = walk_in_order(reads_x ? x : y, y);
    return reads_x ? run_combine(tools, &walk, alpha, conjugate, beta, walk.y)
                   : run_combine(tools, &walk, beta, false, ZERO, walk.y);
}

sateen_status sateen_view_sum(sateen_view_tools *tools, sateen_scalar alpha, const sateen_view *x,
                              sateen_scalar beta, const sateen_view *y, const sateen_view *out)
{
    sateen_view moved = *y;
    moved.data = out->data;
    if ((alpha.re != 0 || alpha.im != 0) && sateen_views_equal(&moved, out)) {
        sateen_walk walk = walk_in_order(x, out);
        return run_combine(tools, &walk, alpha, false, beta, y->data);
    }
    SATEEN_TRY(sateen_view_combine(tools, beta, y, false, ZERO, out));
    return sateen_view_combine(tools, alpha, x, false, ONE, out);
}

sateen_status sateen_view_copy(sateen_view_tools *tools, const sateen_view *from,
                               const sateen_view *to)
{
    return sateen_view_combine(tools, ONE, from, false, ZERO, to);
}

sateen_status sateen_view_zero(sateen_view_tools *tools, const sateen_view *view)
{
    return sateen_view_combine(tools, ZERO, view, false, ZERO, view);
}

sateen_status sateen_view_zero_ends(sateen_view_tools *tools, const sateen_view *view, int axis,
                                    int64_t lower, int64_t upper)
{
    const int64_t end = view->extent[axis];
    const sateen_view below = sateen_view_slice(*view, axis, 0, lower);
    if (lower == upper && lower > 0) {
        sateen_walk walk = walk_in_order(&below, &below);
        append_axis(&walk, 2, (end - upper) * view->stride[axis],
                    (end - upper) * view->stride[axis]);
        return run_combine(tools, &walk, ZERO, false, ZERO, walk.y);
    }
    const sateen_view above = sateen_view_slice(*view, axis, end - upper, end);
    SATEEN_TRY(sateen_view_zero(tools, &below));
    return sateen_view_zero(tools, &above);
}

static size_t view_bytes(const sateen_view *view)
{
    return (size_t)(sateen_view_entries(view) * view->parts) * sizeof(double);
}

/* Between a view and a row-major array that the context's kernels can reach. */
static sateen_status copy_dense(sateen_view_tools *tools, const sateen_view *view,
                                const double *array, bool into_view)
{
    sateen_view dense = sateen_view_dense((double *)array, view->extent, view->parts);
    return sateen_view_copy(tools, into_view ? &dense : view, into_view ? view : &dense);
}

sateen_status sateen_view_upload(sateen_view_tools *tools, const sateen_view *view,
                                 const double *host)
{
    sateen_context *ctx = tools->ctx;
    const size_t bytes = view_bytes(view);
    void *staging;
    if (!ctx->cuda) return copy_dense(tools, view, host, true);
    if (bytes <= MOST_PINNED_BYTES) {
        SATEEN_TRY(sateen_scratch(ctx, bytes, &staging));
        memcpy(staging, host, bytes);
        SATEEN_TRY(copy_dense(tools, view, staging, true));
        return sateen_cuda_synchronize(ctx->cuda);
    }
    SATEEN_TRY(sateen_upload_table(ctx, host, bytes, &staging));
    sateen_status status = copy_dense(tools, view, staging, true);
    sateen_free(ctx, staging);
    return status;
}

sateen_status sateen_view_download(sateen_view_tools *tools, const sateen_view *view, double *host)
{
    sateen_context *ctx = tools->ctx;
    const size_t bytes = view_bytes(view);
    void *staging;
    if (!ctx->cuda) {
        SATEEN_TRY(copy_dense(tools, view, host, false));
        return sateen_synchronize(ctx);
    }
    if (bytes <= MOST_PINNED_BYTES) {
        SATEEN_TRY(sateen_scratch(ctx, bytes, &staging));
        SATEEN_TRY(copy_dense(tools, view, staging, false));
        SATEEN_TRY(sateen_cuda_synchronize(ctx->cuda));
        memcpy(host, staging, bytes);
        return sateen_synchronize(ctx);
    }
    SATEEN_TRY(sateen_alloc(ctx, bytes, &staging));
    sateen_status status = copy_dense(tools, view, staging, false);
    if (status == SATEEN_OK) status = sateen_download(ctx, host, staging, bytes);
    sateen_free(ctx, staging);
    return status;
}

sateen_status sateen_view_inner(sateen_view_tools *tools, const sateen_view *x,
                                const sateen_view *y, double scale, sateen_scalar *result)
{
    sateen_inner_args args = {is_column_major(x) && is_column_major(y) ? walk_in_column_order(x, y)
                                                                       : walk_in_order(x, y),
                              sateen_views_equal(x, y),
                              scale,
                              tools->partials,
                              (unsigned *)(tools->partials + SATEEN_MOST_PARTIALS),
                              (sateen_entry *)result};
    while (args.walk.axes < SATEEN_AXES) append_axis(&args.walk, 1, 0, 0);
    sateen_context *ctx = tools->ctx;
    if (ctx->cuda) {
        int64_t most = sateen_min(tools->inner.resident_blocks, SATEEN_MOST_PARTIALS);
        return sateen_cuda_launch(ctx->cuda, &tools->inner,
                                  sateen_min(blocks_for(&args.walk), most), &args);
    }
    SATEEN_ISA_SELECT(ctx->isa, sateen_walk_cpu)->inner(&args, tools->parts, ctx->threads);
    return SATEEN_OK;
}

/* Each round fills up to one period of ghosts at both ends. */
static sateen_status wrap_axis(sateen_view_tools *tools, const sateen_view *view, int axis,
                               int64_t points, int64_t ghosts)
{
    for (int64_t done = 0; done < ghosts; done += points) {
        int64_t width = sateen_min(points, ghosts - done), end = ghosts + points;
        sateen_view last_owned = sateen_view_slice(*view, axis, end - width, end);
        sateen_view lower = sateen_view_slice(*view, axis, ghosts - done - width, ghosts - done);
        sateen_walk walk = walk_in_order(&last_owned, &lower);
        append_axis(&walk, 2, (width - points) * view->stride[axis],
                    (points + 2 * done + width) * view->stride[axis]);
        SATEEN_TRY(run_combine(tools, &walk, ONE, false, ZERO, walk.y));
    }
    return SATEEN_OK;
}

sateen_status sateen_view_wrap_ghosts(sateen_view_tools *tools, const sateen_view *view,
                                      const sateen_axis axes[SATEEN_AXES])
{
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        const sateen_axis *held = &axes[axis];
        if (!held->periodic) {
            int64_t origin = held->ghosts - held->begin; /* The position of index 0. */
            SATEEN_TRY(sateen_view_zero_ends(tools, view, axis, origin,
                                             view->extent[axis] - origin - held->points));
        } else if (!sateen_axis_is_split(held)) {
            SATEEN_TRY(wrap_axis(tools, view, axis, held->points, held->ghosts));
        }
    }
    return SATEEN_OK;
}
