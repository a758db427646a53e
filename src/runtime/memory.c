/* Buffers on the context's device. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/context.h"

enum { CACHE_LINE_BYTES = 64, HUGE_PAGE_BYTES = 2 << 20 };

sateen_status sateen_host_alloc(size_t bytes, void **out)
{
    bool large = bytes >= 2 * (size_t)HUGE_PAGE_BYTES;
    *out = NULL;
    if (bytes > PTRDIFF_MAX ||
        posix_memalign(out, large ? HUGE_PAGE_BYTES : CACHE_LINE_BYTES, bytes ? bytes : 1) != 0)
        return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate %zu bytes of host memory", bytes);
    if (large) madvise(*out, bytes, MADV_HUGEPAGE); /* A hint: it cuts page faults 512-fold. */
    return SATEEN_OK;
}

sateen_status sateen_alloc(sateen_context *ctx, size_t bytes, void **out)
{
    if (!ctx || !out) return sateen_fail(SATEEN_INVALID, "%s is NULL", ctx ? "out" : "ctx");
    *out = NULL;
    return ctx->cuda ? sateen_cuda_alloc(ctx->cuda, bytes, out) : sateen_host_alloc(bytes, out);
}

void sateen_free(sateen_context *ctx, void *memory)
{
    if (!memory) return;
    if (ctx->cuda)
        sateen_cuda_free(ctx->cuda, memory);
    else
        free(memory);
}

void sateen_scratch_release(sateen_context *ctx)
{
    if (!ctx->scratch) return;
    if (ctx->cuda)
        sateen_cuda_free_pinned(ctx->cuda, ctx->scratch);
    else
        free(ctx->scratch);
    ctx->scratch = NULL;
}

sateen_status sateen_scratch(sateen_context *ctx, size_t bytes, void **out)
{
    if (!ctx->scratch || bytes > ctx->scratch_bytes) {
        sateen_scratch_release(ctx);
        SATEEN_TRY(ctx->cuda ? sateen_cuda_alloc_pinned(ctx->cuda, bytes, &ctx->scratch)
                             : sateen_host_alloc(bytes, &ctx->scratch));
        ctx->scratch_bytes = bytes;
    }
    *out = ctx->scratch;
    return SATEEN_OK;
}

static sateen_status check_bytes(sateen_context *ctx, const void *memory, size_t bytes,
                                 const char *what)
{
    if (!ctx || !memory) return sateen_fail(SATEEN_INVALID, "%s is NULL", ctx ? what : "ctx");
    return ctx->cuda ? sateen_cuda_check_memory(ctx->cuda, memory, bytes, what) : SATEEN_OK;
}

sateen_status sateen_check_memory(sateen_context *ctx, const void *memory, size_t bytes,
                                  const char *what)
{
    if ((uintptr_t)memory % sizeof(double) != 0)
        return sateen_fail(SATEEN_INVALID, "%s is not aligned to 8 bytes", what);
    return check_bytes(ctx, memory, bytes, what);
}

sateen_status sateen_zero(sateen_context *ctx, void *memory, size_t bytes)
{
    SATEEN_TRY(check_bytes(ctx, memory, bytes, "memory"));
    if (ctx->cuda) return sateen_cuda_zero(ctx->cuda, memory, bytes);
    memset(memory, 0, bytes);
    return SATEEN_OK;
}

sateen_status sateen_copy(sateen_context *ctx, void *to, const void *from, size_t bytes)
{
    SATEEN_TRY(check_bytes(ctx, to, bytes, "the destination"));
    SATEEN_TRY(check_bytes(ctx, from, bytes, "the source"));
    if (ctx->cuda) return sateen_cuda_copy(ctx->cuda, to, from, bytes);
    memcpy(to, from, bytes);
    return SATEEN_OK;
}

/* One of the two ends is `memory`, the other `host`. */
static sateen_status transfer(sateen_context *ctx, void *to, const void *from, const void *memory,
                              size_t bytes)
{
    SATEEN_TRY(check_bytes(ctx, memory, bytes, "memory"));
    if (!to || !from) return sateen_fail(SATEEN_INVALID, "host is NULL");
    if (!ctx->cuda) {
        memmove(to, from, bytes);
        return SATEEN_OK;
    }
    SATEEN_TRY(sateen_cuda_copy(ctx->cuda, to, from, bytes));
    return sateen_cuda_synchronize(ctx->cuda);
}

sateen_status sateen_upload(sateen_context *ctx, void *memory, const void *host, size_t bytes)
{
    return transfer(ctx, memory, host, memory, bytes);
}

sateen_status sateen_download(sateen_context *ctx, void *host, const void *memory, size_t bytes)
{
    SATEEN_TRY(transfer(ctx, host, memory, memory, bytes));
    return sateen_synchronize(ctx);
}

sateen_status sateen_upload_table(sateen_context *ctx, const void *host, size_t bytes, void **out)
{
    SATEEN_TRY(sateen_alloc(ctx, bytes, out));
    sateen_status status = bytes ? sateen_upload(ctx, *out, host, bytes) : SATEEN_OK;
    if (status == SATEEN_OK) return SATEEN_OK;
    sateen_free(ctx, *out);
    *out = NULL;
    return status;
}
