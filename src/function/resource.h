/* Arrays and users' code that graphs refer to, shared by counting references. */
#ifndef SATEEN_FUNCTION_RESOURCE_H
#define SATEEN_FUNCTION_RESOURCE_H

#include <stdatomic.h>
#include <stdio.h>

#include "sateen/context.h"
#include "sateen/function.h"

/* What the names in formulas and in C source are made of. */
#define SATEEN_DIGITS "0123456789"
#define SATEEN_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" SATEEN_DIGITS

typedef struct {
    const double *data;
    int64_t length;
    /* False: `data` is constant host memory, which each GPU plan uploads once.
     * True: it is memory of the plan's context, and is read afresh at each run. */
    bool borrowed;
    sateen_device device; /* Where borrowed memory lies. */
} sateen_array;

/* A GPU plan takes the first of source, device_batch, batch and callback that is set. A CPU plan
 * takes one of the last two. */
typedef struct {
    int arguments; /* At most SATEEN_MAX_DIM. */
    int components;
    const char *source; /* CUDA C text that defines `entry`, with sateen_callback's signature. */
    const char *entry;  /* A valid identifier. */
    const char *source_name;
    sateen_batch_callback device_batch;
    sateen_batch_callback batch;
    sateen_callback callback;
    bool thread_safe;
    void *context;        /* For the host's code. */
    void *device_context; /* For `source` and `device_batch`. */
    size_t context_bytes; /* If nonzero, each GPU run copies `context` to use as device_context. */
    /* Optional: asked after each round of host calls, so that a callback's error fails the run. */
    const char *(*failure)(void *context);
} sateen_call;

/* Call after each round of host calls. Fails with the message of `failure`, if there is one, or
 * else if `code`, which a batch returned, is not 0. */
sateen_status sateen_call_check(const sateen_call *call, int code);

/* Prints the call's source, at file scope, so that nothing in it clashes with the text around it.
 * Its entry is then called as sateen_source_NUMBER(t, x, out, context). */
void sateen_print_source(FILE *stream, const sateen_call *call, int number);

typedef struct {
    atomic_int references;
    sateen_array array; /* One of these two is set. */
    sateen_call call;
    /* Optional, and may stand alone: see sateen_graph_ready(). */
    sateen_status (*guard)(void *owned);
    void (*release)(void *owned); /* Optional: runs when the last reference goes. */
    void *owned;
} sateen_resource;

/* Copies `model`, with one reference. On failure it releases what the model owns. */
sateen_status sateen_resource_create(const sateen_resource *model, sateen_resource **out);
void sateen_resource_retain(sateen_resource *resource);
void sateen_resource_release(sateen_resource *resource);

/* Makes an array of zeros, for the caller to fill before any plan reads it. */
sateen_status sateen_array_create(int64_t length, double **data, sateen_resource **out);

#endif
