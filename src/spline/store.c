#include "spline/store.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/text.h"

typedef struct sateen_holding {
    void *memory;
    sateen_cuda_module *module;
    struct sateen_holding *next;
} holding;

static sateen_status add_holding(sateen_store *store, holding **out)
{
    SATEEN_TRY(sateen_arena_array(&store->host, 1, out));
    (*out)->next = store->holdings;
    store->holdings = *out;
    return SATEEN_OK;
}

sateen_status sateen_store_doubles(sateen_store *store, int64_t count, double **out)
{
    if (count > INT64_MAX / (int64_t)sizeof(double))
        return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate %lld doubles", (long long)count);
    holding *held;
    SATEEN_TRY(add_holding(store, &held));
    SATEEN_TRY(sateen_alloc(store->ctx, (size_t)count * sizeof(double), &held->memory));
    *out = held->memory;
    return SATEEN_OK;
}

sateen_status sateen_store_zeros(sateen_store *store, int64_t count, double **out)
{
    SATEEN_TRY(sateen_store_doubles(store, count, out));
    return sateen_zero(store->ctx, *out, (size_t)count * sizeof(double));
}

sateen_status sateen_store_share_bytes(sateen_store *store, size_t bytes, void *table)
{
    if (!store->ctx->cuda) return SATEEN_OK;
    holding *held;
    const void *host;
    memcpy(&host, table, sizeof host);
    SATEEN_TRY(add_holding(store, &held));
    SATEEN_TRY(sateen_alloc(store->ctx, bytes, &held->memory));
    memcpy(table, &held->memory, sizeof held->memory);
    return sateen_upload(store->ctx, held->memory, host, bytes);
}

sateen_status sateen_store_module(sateen_store *store, const char *file,
                                  const sateen_define *defines, int count, sateen_cuda_module **out)
{
    holding *held;
    SATEEN_TRY(add_holding(store, &held));
    sateen_text source;
    SATEEN_TRY(sateen_text_open(&source));
    for (int i = 0; i < count; i++) {
        fprintf(source.stream, "#define %s", defines[i].name);
        if (defines[i].axis >= 0) fprintf(source.stream, "%d", defines[i].axis);
        fprintf(source.stream, " %d\n", defines[i].value);
    }
    fprintf(source.stream, "#include \"spline/kernels/%s\"\n", file);
    SATEEN_TRY(sateen_text_close(&source));
    sateen_status status = sateen_cuda_module_acquire(store->ctx->cuda, source.data, &held->module);
    free(source.data);
    *out = held->module;
    return status;
}

sateen_status sateen_build_all(sateen_context *ctx, int count, sateen_builder *build,
                               void *argument)
{
    if (ctx->cuda)
        return sateen_cuda_build_together(ctx->cuda, ctx->threads, count, build, argument);
    for (int index = 0; index < count; index++) SATEEN_TRY(build(argument, index));
    return SATEEN_OK;
}

void sateen_store_clear(sateen_store *store)
{
    for (holding *held = store->holdings; held; held = held->next) {
        sateen_free(store->ctx, held->memory);
        if (held->module) sateen_cuda_module_release(store->ctx->cuda, held->module);
    }
    sateen_arena_free(&store->host);
    *store = (sateen_store){.ctx = store->ctx};
}
