/* Transposes between expansions in memory and vectors whose lanes run across them. */
#ifndef SATEEN_FIELD_LANES_H
#define SATEEN_FIELD_LANES_H

#include "runtime/integer.h"
#include "runtime/simd.h"

/* For what several specialised loops call: they would each get a copy. */
#define SATEEN_OUT_OF_LINE static __attribute__((noinline))

/* Where each lane's expansion starts. */
typedef double *sateen_lane_starts[SATEEN_LANES];

/* Fewer values than a vector has lanes, and no memory beyond them. */
SATEEN_ALWAYS_INLINE sateen_vec sateen_load_few(const double *from, int count)
{
#if SATEEN_LANES == 8
    return _mm512_maskz_loadu_pd((__mmask8)((1 << count) - 1), from);
#else
    sateen_vec value = {0};
    for (int k = 0; k < count; k++) value[k] = from[k];
    return value;
#endif
}

SATEEN_ALWAYS_INLINE void sateen_store_few(double *to, sateen_vec value, int count)
{
#if SATEEN_LANES == 8
    _mm512_mask_storeu_pd(to, (__mmask8)((1 << count) - 1), value);
#else
    for (int k = 0; k < count; k++) to[k] = value[k];
#endif
}

/* Fetches the memory ahead in order, though it is visited a square at a time. This supposes that
 * the lanes' cells are neighbours. */
SATEEN_ALWAYS_INLINE void sateen_fetch_square(const double *first_start, int64_t offset, int width)
{
    enum { DISTANCE = 1024 };
    const double *ahead = first_start + offset * SATEEN_LANES + DISTANCE;
#pragma GCC unroll 8
    for (int i = 0; i < width * SATEEN_LANES; i += SATEEN_LINE_DOUBLES)
        __builtin_prefetch(ahead + i, 0, 2);
}

/* The last square of modes may overlap the one before. */
SATEEN_ALWAYS_INLINE void sateen_gather_lanes(const sateen_lane_starts starts, int64_t offset,
                                              int modes, sateen_vec *restrict out)
{
    int width = (int)sateen_min(modes, SATEEN_LANES);
    for (int next = 0; next < modes; next += SATEEN_LANES) {
        int64_t k = sateen_min(next, modes - width);
        sateen_fetch_square(starts[0], offset + next, width);
        sateen_vec rows[SATEEN_LANES];
#pragma GCC unroll 8
        for (int i = 0; i < SATEEN_LANES; i++) {
            const double *from = starts[i] + offset + k;
            rows[i] = width < SATEEN_LANES ? sateen_load_few(from, width) : sateen_vec_load(from);
        }
        sateen_vec_transpose(rows);
#pragma GCC unroll 8
        for (int i = 0; i < SATEEN_LANES; i++)
            if (i < width) out[k + i] = rows[i];
    }
}

SATEEN_ALWAYS_INLINE void sateen_scatter_lanes(const sateen_vec *restrict values, int modes,
                                               const sateen_lane_starts starts, int64_t offset)
{
    int width = (int)sateen_min(modes, SATEEN_LANES);
    for (int next = 0; next < modes; next += SATEEN_LANES) {
        int64_t k = sateen_min(next, modes - width);
        sateen_fetch_square(starts[0], offset + next, width);
        sateen_vec rows[SATEEN_LANES];
#pragma GCC unroll 8
        for (int i = 0; i < SATEEN_LANES; i++) rows[i] = values[k + (i < width ? i : 0)];
        sateen_vec_transpose(rows);
#pragma GCC unroll 8
        for (int i = 0; i < SATEEN_LANES; i++) {
            double *to = starts[i] + offset + k;
            if (width < SATEEN_LANES)
                sateen_store_few(to, rows[i], width);
            else
                sateen_vec_store(to, rows[i]);
        }
    }
}

/* Up to this many modes, expansions that follow one another move as whole vectors. */
enum { SATEEN_MOST_PACKED_MODES = SATEEN_LANES == 8 ? 4 : 1 };

/* Transposes a matrix of `rows` by `columns` values, which fill `count` vectors. */
SATEEN_ALWAYS_INLINE void sateen_transpose_packed(const sateen_vec *from, int count, int rows,
                                                  int columns, sateen_vec *restrict to)
{
#pragma GCC unroll 4
    for (int v = 0; v < count; v++) {
        sateen_vec_mask places;
#pragma GCC unroll 8
        for (int i = 0; i < SATEEN_LANES; i++)
            places[i] = (v * SATEEN_LANES + i) % rows * columns + (v * SATEEN_LANES + i) / rows;
#if SATEEN_LANES == 8
        to[v] = _mm512_permutex2var_pd(from[0], (__m512i)places, from[count > 1]);
        if (count > 2)
            to[v] = sateen_vec_select(
                places < 16, to[v],
                _mm512_permutex2var_pd(from[2], (__m512i)places, from[count - 1]));
#else
        for (int i = 0; i < SATEEN_LANES; i++) to[v][i] = from[0][places[i]];
#endif
    }
}

SATEEN_ALWAYS_INLINE void sateen_gather_packed(const double *from, int modes, sateen_vec *out)
{
    sateen_fetch_square(from, 0, modes);
    sateen_vec packed[SATEEN_MOST_PACKED_MODES];
    for (int64_t v = 0; v < modes; v++) packed[v] = sateen_vec_load(from + v * SATEEN_LANES);
    sateen_transpose_packed(packed, modes, SATEEN_LANES, modes, out);
}

SATEEN_ALWAYS_INLINE void sateen_scatter_packed(const sateen_vec *values, int modes, double *to)
{
    sateen_fetch_square(to, 0, modes);
    sateen_vec packed[SATEEN_MOST_PACKED_MODES];
    sateen_transpose_packed(values, modes, modes, SATEEN_LANES, packed);
    for (int64_t v = 0; v < modes; v++) sateen_vec_store(to + v * SATEEN_LANES, packed[v]);
}

#endif
