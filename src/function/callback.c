/* Functions made of users' own code. */
#include <stdlib.h>
#include <string.h>

#include "function/function.h"
#include "runtime/error.h"

/* What a function keeps of its caller's. */
typedef struct {
    const char *(*guard)(void *context);
    void (*release)(void *context);
    void *context;
    char *source, *entry, *source_name;
} holdings;

static sateen_status ask_guard(void *owned)
{
    const holdings *held = owned;
    const char *message = held->guard(held->context);
    return message ? sateen_fail(SATEEN_INVALID, "%s", message) : SATEEN_OK;
}

static void release_holdings(void *owned)
{
    holdings *held = owned;
    if (held->release) held->release(held->context);
    free(held->source);
    free(held->entry);
    free(held->source_name);
    free(held);
}

/* Makes the model of a resource that owns a copy. On failure it releases the context. */
static sateen_status hold(holdings given, sateen_resource *model)
{
    holdings *held = malloc(sizeof *held);
    if (!held) {
        if (given.release) given.release(given.context);
        return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a part of a function");
    }
    *held = given;
    *model = (sateen_resource){
        .guard = given.guard ? ask_guard : NULL, .release = release_holdings, .owned = held};
    return SATEEN_OK;
}

sateen_status sateen_function_guard(const sateen_function *function,
                                    const char *(*guard)(void *context),
                                    void (*release)(void *context), void *context,
                                    sateen_function **out)
{
    if (out) *out = NULL;
    sateen_resource model, *resource;
    SATEEN_TRY(hold((holdings){.guard = guard, .release = release, .context = context}, &model));
    SATEEN_TRY(sateen_resource_create(&model, &resource));
    sateen_status status =
        function && out ? sateen_function_from_graph(&function->graph, function->ndim,
                                                     function->components, function->outputs, out)
                        : sateen_fail(SATEEN_INVALID, "function or out is NULL");
    if (status == SATEEN_OK && guard) {
        sateen_graph_keep(&(*out)->graph, resource);
        status = sateen_function_finish(*out, status, out);
    }
    sateen_resource_release(resource);
    return status;
}

static sateen_status check_options(const sateen_callback_options *opt)
{
    if (!opt->callback && !opt->batch && !opt->source && !opt->device_batch)
        return sateen_fail(SATEEN_INVALID,
                           "callback is NULL, and so are batch, source and device_batch");
    if (opt->context_bytes && opt->device_context)
        return sateen_fail(SATEEN_INVALID, "give device_context or context_bytes, not both");
    if (opt->context_bytes && !opt->context)
        return sateen_fail(SATEEN_INVALID, "context_bytes is %zu, but context is NULL",
                           opt->context_bytes);
    if ((opt->source || opt->device_batch) && opt->context && !opt->context_bytes &&
        !opt->device_context)
        return sateen_fail(SATEEN_INVALID, "the GPU cannot read context: give context_bytes to "
                                           "have it copied, or give device_context");
    if (!opt->source) return SATEEN_OK;
    if (strnlen(opt->source, SATEEN_MAX_SOURCE_BYTES + 1) > SATEEN_MAX_SOURCE_BYTES)
        return sateen_fail(SATEEN_INVALID, "source is longer than %d bytes",
                           SATEEN_MAX_SOURCE_BYTES);
    const char *entry = opt->entry;
    if (!entry || !*entry || entry[strspn(entry, SATEEN_NAME_CHARACTERS)] ||
        strchr(SATEEN_DIGITS, *entry))
        return sateen_fail(SATEEN_INVALID, "entry must be the name of a function in source");
    if (!strstr(opt->source, entry))
        return sateen_fail(SATEEN_INVALID, "source has no function '%.80s'", entry);
    return SATEEN_OK;
}

static sateen_status copy_source(const sateen_callback_options *opt, holdings *held)
{
    held->source = strdup(opt->source);
    held->entry = strdup(opt->entry);
    held->source_name = strdup(opt->source_name ? opt->source_name : "source");
    if (held->source && held->entry && held->source_name) return SATEEN_OK;
    return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a copy of the source");
}

sateen_status sateen_function_from_callback(const sateen_callback_options *options,
                                            sateen_function **out)
{
    if (out) *out = NULL;
    sateen_callback_options opt;
    SATEEN_TRY(sateen_read_options(options, &opt, sizeof opt));
    sateen_resource model;
    SATEEN_TRY(hold((holdings){.release = opt.release, .context = opt.context}, &model));
    holdings *held = model.owned;
    sateen_status status = out ? check_options(&opt) : sateen_fail(SATEEN_INVALID, "out is NULL");
    if (status == SATEEN_OK && opt.source) status = copy_source(&opt, held);
    if (status != SATEEN_OK) {
        release_holdings(held);
        return status;
    }
    model.call = (sateen_call){.arguments = opt.ndim,
                               .components = opt.components ? opt.components : 1,
                               .source = held->source,
                               .entry = held->entry,
                               .source_name = held->source_name,
                               .device_batch = opt.device_batch,
                               .batch = opt.batch,
                               .callback = opt.callback,
                               .thread_safe = opt.thread_safe != 0,
                               .context = opt.context,
                               .device_context = opt.device_context,
                               .context_bytes = opt.context_bytes,
                               .failure = opt.failure};
    return sateen_function_from_call(&model, out);
}
