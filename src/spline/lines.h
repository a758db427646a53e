/* The inner loop of every sum over an axis that is not the last, for *_simd.c files. */
#ifndef SATEEN_SPLINE_LINES_H
#define SATEEN_SPLINE_LINES_H

#include "runtime/simd.h"

/* The sum over t < terms of factors[t * factor_stride] times the line at base + offsets[t]. */
typedef struct {
    const double *base;
    const int64_t *offsets;
    const double *factors;
    int64_t factor_stride;
    int terms;
    const double *start; /* A line that the sum starts from, or NULL. It may be the output. */
    const double *times; /* A line that multiplies the sum, or NULL. */
} sateen_line_sum;

/* As sateen_vec_fma(), for one value. */
SATEEN_ALWAYS_INLINE double sateen_multiply_add(double a, double b, double c)
{
    return SATEEN_LANES > 2 ? __builtin_fma(a, b, c) : a * b + c;
}

enum { SATEEN_LINE_VECTORS = 8 };

SATEEN_ALWAYS_INLINE void sateen_sum_vectors(const sateen_line_sum *sum, int64_t at, int count,
                                             double *out)
{
    sateen_vec totals[SATEEN_LINE_VECTORS];
#pragma GCC unroll 8
    for (int64_t v = 0; v < count; v++)
        totals[v] =
            sum->start ? sateen_vec_load(sum->start + at + v * SATEEN_LANES) : (sateen_vec){0};
    for (int t = 0; t < sum->terms; t++) {
        sateen_vec factor = sateen_vec_splat(sum->factors[t * sum->factor_stride]);
        const double *line = sum->base + sum->offsets[t] + at;
#pragma GCC unroll 8
        for (int64_t v = 0; v < count; v++)
            totals[v] = sateen_vec_fma(factor, sateen_vec_load(line + v * SATEEN_LANES), totals[v]);
    }
#pragma GCC unroll 8
    for (int64_t v = 0; v < count; v++) {
        if (sum->times) totals[v] *= sateen_vec_load(sum->times + at + v * SATEEN_LANES);
        sateen_vec_store(out + at + v * SATEEN_LANES, totals[v]);
    }
}

/* Reads and writes whole vectors, so up to SATEEN_LANES - 1 values past `length`. */
SATEEN_ALWAYS_INLINE void sateen_sum_lines(const sateen_line_sum *sum, int64_t length, double *out)
{
    int64_t at = 0, left = (length + SATEEN_LANES - 1) / SATEEN_LANES;
#pragma GCC unroll 4
    for (int count = SATEEN_LINE_VECTORS; count > 0; count /= 2)
        for (; left >= count; left -= count, at += (int64_t)count * SATEEN_LANES)
            sateen_sum_vectors(sum, at, count, out);
}

#endif
