/* The context as the library's own layers see it. */
#ifndef SATEEN_RUNTIME_CONTEXT_H
#define SATEEN_RUNTIME_CONTEXT_H

#include "runtime/cuda/cuda.h"
#include "runtime/error.h"
#include "runtime/notice.h"
#include "sateen/context.h"

/* Looks for a fault in queued work once that work has ended. Embed it in the work's owner. */
typedef struct sateen_watch {
    sateen_status (*check)(void *owner);
    void *owner;
    struct sateen_watch *next;
    bool pending;
} sateen_watch;

struct sateen_context {
    int threads;
    sateen_isa isa;    /* Never SATEEN_ISA_AUTO. */
    sateen_cuda *cuda; /* NULL on the CPU. */
    sateen_watch *watches;
    sateen_notice *notice; /* NULL unless a communicator made the context. */
    void *scratch;
    size_t scratch_bytes;
    sateen_status held_status; /* The first fault since the last synchronisation. */
    char held_message[SATEEN_MESSAGE_BYTES];
};

/* Has the next synchronisation run the check. Adding a pending watch again does nothing. */
void sateen_watch_add(sateen_context *ctx, sateen_watch *watch);
/* Call before freeing a watch's owner. A fault is still reported by the next synchronisation. */
void sateen_watch_settle(sateen_context *ctx, sateen_watch *watch);

/* Keeps a failure, with this thread's message, for the next synchronisation. The first one wins. */
void sateen_hold_failure(sateen_context *ctx, sateen_status status);

/* Fails, naming `what`, if `memory` is NULL, is misaligned for doubles or, on a GPU, is not device
 * memory of at least `bytes` bytes. */
sateen_status sateen_check_memory(sateen_context *ctx, const void *memory, size_t bytes,
                                  const char *what);

/* Whether two runs of bytes share one. NULL overlaps nothing. */
static inline bool sateen_memory_overlaps(const void *a, size_t a_bytes, const void *b,
                                          size_t b_bytes)
{
    return a && b && (uintptr_t)a < (uintptr_t)b + b_bytes && (uintptr_t)b < (uintptr_t)a + a_bytes;
}

/* As sateen_alloc(), on the host whatever the device. Release with free(). */
sateen_status sateen_host_alloc(size_t bytes, void **out);

/* A copy of a host table in the context's memory, for sateen_free(). On failure it is NULL. */
sateen_status sateen_upload_table(sateen_context *ctx, const void *host, size_t bytes, void **out);

/* Lends host memory, which kernels can reach too, until the next call of this function. Wait for
 * the work that uses it before returning to the library's caller. */
sateen_status sateen_scratch(sateen_context *ctx, size_t bytes, void **out);
void sateen_scratch_release(sateen_context *ctx);

#endif
