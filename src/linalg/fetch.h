/* Asking for cache lines ahead of their use, where a CPU cannot foresee the pattern. */
#ifndef SATEEN_LINALG_FETCH_H
#define SATEEN_LINALG_FETCH_H

#include "runtime/simd.h"

enum { SATEEN_LINE_BYTES = SATEEN_LINE_DOUBLES * sizeof(double), SATEEN_AHEAD_BYTES = 6144 };

/* Into L2, which has room for more requests than L1. Addresses are integers, since they may lie
 * outside the array. */
SATEEN_ALWAYS_INLINE void sateen_fetch(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 2);
}

#endif
