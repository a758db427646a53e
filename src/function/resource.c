#include "function/resource.h"

#include <inttypes.h>
#include <stdlib.h>

#include "runtime/error.h"

sateen_status sateen_resource_create(const sateen_resource *model, sateen_resource **out)
{
    *out = malloc(sizeof **out);
    if (!*out) {
        if (model->release) model->release(model->owned);
        return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a part of a function");
    }
    **out = *model;
    atomic_init(&(*out)->references, 1);
    return SATEEN_OK;
}

void sateen_resource_retain(sateen_resource *resource)
{
    atomic_fetch_add(&resource->references, 1);
}

void sateen_resource_release(sateen_resource *resource)
{
    if (!resource || atomic_fetch_sub(&resource->references, 1) > 1) return;
    if (resource->release) resource->release(resource->owned);
    free(resource);
}

sateen_status sateen_array_create(int64_t length, double **data, sateen_resource **out)
{
    *out = NULL;
    *data = calloc((size_t)length + 1, sizeof **data);
    if (!*data)
        return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate %" PRId64 " values for a function",
                           length);
    sateen_resource model = {
        .array = {.data = *data, .length = length}, .release = free, .owned = *data};
    return sateen_resource_create(&model, out);
}

sateen_status sateen_call_check(const sateen_call *call, int code)
{
    const char *message = call->failure ? call->failure(call->context) : NULL;
    if (message) return sateen_fail(SATEEN_INVALID, "%s", message);
    if (code) return sateen_fail(SATEEN_INVALID, "a batched callback failed with code %d", code);
    return SATEEN_OK;
}
