/* Tables, workspaces and kernels that are released together. */
#ifndef SATEEN_SPLINE_STORE_H
#define SATEEN_SPLINE_STORE_H

#include "runtime/arena.h"
#include "runtime/context.h"

/* Starts zeroed, but for its context. */
typedef struct {
    sateen_context *ctx;
    sateen_arena host;
    struct sateen_holding *holdings;
} sateen_store;

/* Memory of the context, uninitialised or zeroed. */
sateen_status sateen_store_doubles(sateen_store *store, int64_t count, double **out);
sateen_status sateen_store_zeros(sateen_store *store, int64_t count, double **out);

/* Lets kernels read `count` elements of a host table. On a GPU this points `*table` at a copy. On
 * the CPU it does nothing, so the table must last. */
#define sateen_store_share(store, count, table) \
    sateen_store_share_bytes(store, (size_t)(count) * sizeof **(table), table)
sateen_status sateen_store_share_bytes(sateen_store *store, size_t bytes, void *table);

/* For sharing a cell's points among threads: the largest that is at most `most`, or else 1. */
static inline int sateen_largest_divisor(int number, int most)
{
    int divisor = number < most ? number : most;
    while (divisor > 1 && number % divisor != 0) divisor--;
    return divisor > 1 ? divisor : 1;
}

/* A constant that a kernel file is specialised to. An axis that is not negative ends its name. */
typedef struct {
    const char *name;
    int axis;
    int value;
} sateen_define;

/* Compiles a file of src/spline/kernels. The module lasts until the store is cleared. */
sateen_status sateen_store_module(sateen_store *store, const char *file,
                                  const sateen_define *defines, int count,
                                  sateen_cuda_module **out);

/* Calls `build` for each index. A GPU's compilations overlap, so no builder may be collective. */
sateen_status sateen_build_all(sateen_context *ctx, int count, sateen_builder *build,
                               void *argument);

/* Waits for the work that is queued. */
void sateen_store_clear(sateen_store *store);

#endif
