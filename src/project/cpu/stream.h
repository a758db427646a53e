/* Copying past the caches, for *_simd.c files. */
#ifndef SATEEN_PROJECT_CPU_STREAM_H
#define SATEEN_PROJECT_CPU_STREAM_H

#include "runtime/simd.h"

/* How far into its cache line a double is. */
static inline int64_t sateen_line_place(const double *address)
{
    return (int64_t)((uintptr_t)address / sizeof *address % SATEEN_LINE_DOUBLES);
}

/* Whole lines go past the caches. End with sateen_stream_fence(). */
SATEEN_ALWAYS_INLINE void sateen_stream_copy(double *restrict to, const double *restrict from,
                                             int64_t count)
{
    int64_t i = 0;
    for (; i < count && sateen_line_place(to + i); i++) to[i] = from[i];
    for (; i + SATEEN_LINE_DOUBLES <= count; i += SATEEN_LINE_DOUBLES)
        for (int k = 0; k < SATEEN_LINE_DOUBLES; k += SATEEN_LANES)
            sateen_vec_stream(to + i + k, sateen_vec_load(from + i + k));
    for (; i < count; i++) to[i] = from[i];
}

#endif
