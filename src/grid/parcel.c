#include "grid/parcel.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "runtime/integer.h"

/* Below this size a kernel reaches host memory sooner than a copy starts. */
enum { LEAST_BYTES_FOR_A_COPY = 256 << 10 };

static sateen_status no_memory(void)
{
    return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate the plan of an exchange");
}

sateen_status sateen_piece_list_add(sateen_piece_list *list, sateen_piece piece)
{
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        if (piece.extent[axis] <= 0) return SATEEN_OK;
    if (list->count == list->capacity) {
        if (list->capacity > INT_MAX / 4) return no_memory();
        int capacity = 2 * list->capacity + 32;
        sateen_piece *pieces = realloc(list->pieces, (size_t)capacity * sizeof *pieces);
        if (!pieces) return no_memory();
        list->pieces = pieces;
        list->capacity = capacity;
    }
    list->pieces[list->count++] = piece;
    return SATEEN_OK;
}

sateen_view sateen_piece_view(const sateen_piece *piece, sateen_view view)
{
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        view = sateen_view_slice(view, axis, piece->begin[axis],
                                 piece->begin[axis] + piece->extent[axis]);
    return view;
}

typedef struct {
    int peer, index;
} sort_key;

static int compare_keys(const void *a, const void *b)
{
    const sort_key *left = a, *right = b;
    return left->peer != right->peer ? left->peer - right->peer : left->index - right->index;
}

static sateen_status append_box(sateen_parcel *parcel, const sateen_piece *piece,
                                const sateen_view *shape, bool is_incoming)
{
    sateen_parcel_box *box = &parcel->boxes[parcel->box_count++];
    int64_t count = shape->parts;
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        box->begin[axis] = piece->begin[axis];
        box->extent[axis] = sateen_divisor_make(piece->extent[axis]);
        count *= piece->extent[axis] * shape->extent[SATEEN_AXES + axis];
    }
    box[1].offset = box->offset + count;

    if (parcel->message_count == 0 ||
        parcel->messages[parcel->message_count - 1].peer != piece->peer)
        parcel->messages[parcel->message_count++] =
            (sateen_message){.peer = piece->peer, .is_incoming = is_incoming};
    sateen_message *message = &parcel->messages[parcel->message_count - 1];
    if (count > INT_MAX - message->count)
        return sateen_fail(SATEEN_NO_MEMORY,
                           "a message for rank %d would hold 2^31 values or more: use more ranks",
                           piece->peer);
    message->count += (int)count;
    return SATEEN_OK;
}

static sateen_status lay_out(sateen_parcel *parcel, const sateen_view *shape,
                             const sateen_piece_list *list, bool is_incoming)
{
    size_t count = (size_t)list->count;
    parcel->boxes = calloc(count + 1, sizeof *parcel->boxes);
    parcel->messages = calloc(count, sizeof *parcel->messages);
    sort_key *order = calloc(count, sizeof *order);
    sateen_status status = parcel->boxes && parcel->messages && order ? SATEEN_OK : no_memory();
    if (status == SATEEN_OK) {
        for (int i = 0; i < list->count; i++) order[i] = (sort_key){list->pieces[i].peer, i};
        qsort(order, count, sizeof *order, compare_keys);
    }
    for (int i = 0; i < list->count && status == SATEEN_OK; i++)
        status = append_box(parcel, &list->pieces[order[i].index], shape, is_incoming);
    free(order);
    return status;
}

static sateen_status prepare_kernel(sateen_parcel *parcel)
{
    sateen_context *ctx = parcel->ctx;
    size_t bytes = (size_t)parcel->box_count * sizeof *parcel->boxes;
    SATEEN_TRY(sateen_upload_table(ctx, parcel->boxes, bytes, (void **)&parcel->gpu_boxes));
    SATEEN_TRY(sateen_cuda_module_acquire(ctx->cuda, "#include \"grid/kernels/parcel.cu\"\n",
                                          &parcel->module));
    return sateen_cuda_kernel_find(ctx->cuda, parcel->module, "move", SATEEN_PARCEL_THREADS, 0,
                                   &parcel->kernel);
}

sateen_status sateen_parcel_open(sateen_context *ctx, sateen_view_tools *tools, sateen_route route,
                                 const sateen_view *shape, const sateen_piece_list *list,
                                 bool is_incoming, sateen_parcel *out)
{
    out->ctx = ctx;
    out->tools = tools;
    if (list->count == 0) return SATEEN_OK;
    SATEEN_TRY(lay_out(out, shape, list, is_incoming));
    out->bytes = (size_t)out->boxes[out->box_count].offset * sizeof(double);

    bool is_staged = ctx->cuda && route == SATEEN_ROUTE_STAGED;
    if (is_staged)
        SATEEN_TRY(sateen_cuda_alloc_pinned(ctx->cuda, out->bytes, (void **)&out->pinned));
    if (!is_staged || out->bytes >= LEAST_BYTES_FOR_A_COPY)
        SATEEN_TRY(sateen_alloc(ctx, out->bytes, (void **)&out->in_context));
    double *values = is_staged ? out->pinned : out->in_context;
    for (int i = 0; i < out->message_count; values += out->messages[i++].count)
        out->messages[i].values = values;
    return ctx->cuda ? prepare_kernel(out) : SATEEN_OK;
}

void sateen_parcel_close(sateen_parcel *parcel)
{
    sateen_context *ctx = parcel->ctx;
    if (parcel->module) sateen_cuda_module_release(ctx->cuda, parcel->module);
    if (parcel->pinned) sateen_cuda_free_pinned(ctx->cuda, parcel->pinned);
    sateen_free(ctx, parcel->in_context);
    sateen_free(ctx, parcel->gpu_boxes);
    free(parcel->messages);
    free(parcel->boxes);
}

static sateen_status move_box_on_cpu(sateen_parcel *parcel, const sateen_parcel_box *box,
                                     sateen_view view, sateen_parcel_mode mode)
{
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        view = sateen_view_slice(view, axis, box->begin[axis],
                                 box->begin[axis] + box->extent[axis].value);
    sateen_view packed =
        sateen_view_dense(parcel->in_context + box->offset, view.extent, view.parts);
    if (mode == SATEEN_PARCEL_FILL) return sateen_view_copy(parcel->tools, &view, &packed);
    return sateen_view_combine(parcel->tools, SATEEN_SCALAR(1), &packed, false,
                               SATEEN_SCALAR(mode == SATEEN_PARCEL_ADD), &view);
}

static sateen_status move_boxes_on_gpu(sateen_parcel *parcel, int first, int count,
                                       const sateen_view *view, sateen_parcel_mode mode)
{
    sateen_parcel_args args = {.view = *view,
                               .buffer = parcel->in_context ? parcel->in_context : parcel->pinned,
                               .begin = parcel->boxes[first].offset,
                               .end = parcel->boxes[first + count].offset,
                               .boxes = parcel->gpu_boxes + first,
                               .box_count = count,
                               .mode = mode};
    for (int axis = SATEEN_AXES; axis < SATEEN_VIEW_AXES; axis++)
        args.slots[axis - SATEEN_AXES] = sateen_divisor_make(view->extent[axis]);
    return sateen_cuda_launch(parcel->ctx->cuda, &parcel->kernel,
                              sateen_ceil_div(args.end - args.begin, SATEEN_PARCEL_THREADS), &args);
}

sateen_status sateen_parcel_move(sateen_parcel *parcel, const sateen_view *view,
                                 sateen_parcel_mode mode)
{
    bool on_gpu = parcel->ctx->cuda != NULL;
    /* Boxes that are added may overlap. */
    int together = on_gpu && mode != SATEEN_PARCEL_ADD ? parcel->box_count : 1;
    for (int first = 0; first < parcel->box_count; first += together)
        SATEEN_TRY(on_gpu ? move_boxes_on_gpu(parcel, first, together, view, mode)
                          : move_box_on_cpu(parcel, &parcel->boxes[first], *view, mode));
    return SATEEN_OK;
}
