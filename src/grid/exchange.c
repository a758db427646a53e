/* On the CPU the messages start at once. On a GPU they start only in sateen_exchange_finish(), so
 * that the caller has queued other work by the time that the host waits for the packing kernel. */
#include "grid/exchange.h"

#include <stdlib.h>

struct sateen_exchange {
    sateen_comm *comm;
    sateen_context *ctx;
    sateen_parcel sent, received;
    sateen_cuda *copier; /* A second stream, for copies to and from pinned memory. */
    sateen_cuda_event *event;
};

static bool needs_copy(const sateen_parcel *parcel)
{
    return parcel->in_context && parcel->pinned;
}

static sateen_status prepare(sateen_exchange *exchange, sateen_view_tools *tools,
                             const sateen_view *shape, const sateen_piece_list *sent,
                             const sateen_piece_list *received)
{
    sateen_context *ctx = exchange->ctx;
    sateen_route route = exchange->comm->info.route;
    /* MPI may call CUDA from within any of its calls, up to MPI_Finalize(). */
    if (ctx->cuda && route == SATEEN_ROUTE_DIRECT) SATEEN_TRY(sateen_cuda_bind(ctx->cuda));
    SATEEN_TRY(sateen_parcel_open(ctx, tools, route, shape, sent, false, &exchange->sent));
    SATEEN_TRY(sateen_parcel_open(ctx, tools, route, shape, received, true, &exchange->received));
    if (needs_copy(&exchange->sent) || needs_copy(&exchange->received))
        SATEEN_TRY(sateen_cuda_open_beside(ctx->cuda, &exchange->copier));
    return ctx->cuda ? sateen_cuda_event_create(ctx->cuda, &exchange->event) : SATEEN_OK;
}

sateen_status sateen_exchange_create(sateen_comm *comm, sateen_context *ctx,
                                     sateen_view_tools *tools, const sateen_view *shape,
                                     const sateen_piece_list *sent,
                                     const sateen_piece_list *received, sateen_exchange **out)
{
    *out = NULL;
    sateen_exchange *exchange = calloc(1, sizeof *exchange);
    if (!exchange) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate an exchange");
    exchange->comm = comm;
    exchange->ctx = ctx;
    sateen_status status = prepare(exchange, tools, shape, sent, received);
    if (status == SATEEN_OK)
        *out = exchange;
    else
        sateen_exchange_destroy(exchange);
    return status;
}

void sateen_exchange_destroy(sateen_exchange *exchange)
{
    if (!exchange) return;
    sateen_cuda_close(exchange->copier);
    if (exchange->event) sateen_cuda_event_destroy(exchange->ctx->cuda, exchange->event);
    sateen_parcel_close(&exchange->received);
    sateen_parcel_close(&exchange->sent);
    free(exchange);
}

static sateen_status start_messages(sateen_comm *comm, sateen_parcel *parcel)
{
    for (int i = 0; i < parcel->message_count; i++)
        SATEEN_TRY(
            sateen_transport_status(comm->transport->start(comm->group, &parcel->messages[i])));
    return SATEEN_OK;
}

/* The peer may not know of a failure, so this rank keeps step until the next collective call. */
static void wait_for_messages(sateen_exchange *exchange, sateen_parcel *parcel)
{
    for (int i = 0; i < parcel->message_count; i++) {
        const char *reason = exchange->comm->transport->wait(&parcel->messages[i]);
        sateen_comm_defer(exchange->comm, exchange->ctx, sateen_transport_status(reason));
    }
}

static sateen_status start_all(sateen_exchange *exchange)
{
    SATEEN_TRY(start_messages(exchange->comm, &exchange->received));
    return start_messages(exchange->comm, &exchange->sent);
}

static void wait_for_all(sateen_exchange *exchange)
{
    wait_for_messages(exchange, &exchange->received);
    wait_for_messages(exchange, &exchange->sent);
}

/* Leaves the event where the outgoing buffer is ready for MPI. The last exchange has emptied the
 * incoming one by then too. */
static sateen_status pack(sateen_exchange *exchange, const sateen_view *from)
{
    sateen_parcel *sent = &exchange->sent;
    SATEEN_TRY(sateen_parcel_move(sent, from, SATEEN_PARCEL_FILL));
    if (!exchange->ctx->cuda) return SATEEN_OK;
    SATEEN_TRY(sateen_cuda_event_mark(exchange->ctx->cuda, exchange->event));
    if (!needs_copy(sent)) return SATEEN_OK;
    SATEEN_TRY(sateen_cuda_event_follow(exchange->copier, exchange->event));
    SATEEN_TRY(sateen_cuda_copy(exchange->copier, sent->pinned, sent->in_context, sent->bytes));
    return sateen_cuda_event_mark(exchange->copier, exchange->event);
}

static sateen_status unpack(sateen_exchange *exchange, const sateen_view *to, bool add)
{
    sateen_parcel *received = &exchange->received;
    if (needs_copy(received)) {
        SATEEN_TRY(sateen_cuda_copy(exchange->copier, received->in_context, received->pinned,
                                    received->bytes));
        SATEEN_TRY(sateen_cuda_event_mark(exchange->copier, exchange->event));
        SATEEN_TRY(sateen_cuda_event_follow(exchange->ctx->cuda, exchange->event));
    }
    return sateen_parcel_move(received, to, add ? SATEEN_PARCEL_ADD : SATEEN_PARCEL_EMPTY);
}

/* A CUDA-aware MPI works in the calling thread's current context. */
static sateen_status communicate_for_gpu(sateen_exchange *exchange)
{
    sateen_context *ctx = exchange->ctx;
    sateen_comm_defer(exchange->comm, ctx, sateen_cuda_event_wait(ctx->cuda, exchange->event));
    bool entered = sateen_cuda_enter(ctx->cuda);
    sateen_status status = start_all(exchange);
    if (status == SATEEN_OK) wait_for_all(exchange);
    if (entered) sateen_cuda_leave();
    return status;
}

sateen_status sateen_exchange_start(sateen_exchange *exchange, const sateen_view *from)
{
    sateen_comm_defer(exchange->comm, exchange->ctx, pack(exchange, from));
    return exchange->ctx->cuda ? SATEEN_OK : start_all(exchange);
}

sateen_status sateen_exchange_finish(sateen_exchange *exchange, const sateen_view *to, bool add)
{
    if (exchange->ctx->cuda)
        SATEEN_TRY(communicate_for_gpu(exchange));
    else
        wait_for_all(exchange);
    return sateen_comm_defer(exchange->comm, exchange->ctx, unpack(exchange, to, add));
}
