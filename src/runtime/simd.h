/* Vectors of doubles for *_simd.c files, which the build compiles once for each instruction set. */
#ifndef SATEEN_RUNTIME_SIMD_H
#define SATEEN_RUNTIME_SIMD_H

#include <stdint.h>
#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "runtime/isa.h"

#if defined(SATEEN_BUILD_AVX512)
#define SATEEN_LANES 8
#define SATEEN_ISA_NAME(name) name##_avx512
#elif defined(SATEEN_BUILD_AVX2)
#define SATEEN_LANES 4
#define SATEEN_ISA_NAME(name) name##_avx2
#else
#define SATEEN_LANES 2
#define SATEEN_ISA_NAME(name) name##_baseline
#endif

#define SATEEN_ALWAYS_INLINE static inline __attribute__((always_inline))

typedef double sateen_vec __attribute__((vector_size(SATEEN_LANES * 8), may_alias));
/* What comparing two vectors gives: all bits set in the lanes where it holds. */
typedef int64_t sateen_vec_mask __attribute__((vector_size(SATEEN_LANES * 8), may_alias));

SATEEN_ALWAYS_INLINE sateen_vec sateen_vec_splat(double value)
{
    return value - (sateen_vec){0}; /* Subtracting zero keeps the sign of -0. */
}

/* Loads and stores need no alignment. */
SATEEN_ALWAYS_INLINE sateen_vec sateen_vec_load(const double *from)
{
    sateen_vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

SATEEN_ALWAYS_INLINE void sateen_vec_store(double *to, sateen_vec value)
{
    memcpy(to, &value, sizeof value);
}

/* Reads only the first 1 to SATEEN_LANES doubles. The other lanes are zero. */
SATEEN_ALWAYS_INLINE sateen_vec sateen_vec_load_first(const double *from, int count)
{
    if (__builtin_constant_p(count) && count == SATEEN_LANES) return sateen_vec_load(from);
#if SATEEN_LANES == 8
    return _mm512_maskz_loadu_pd((__mmask8)((1U << count) - 1), from);
#elif SATEEN_LANES == 4
    return _mm256_maskload_pd(from, (__m256i)((sateen_vec_mask){0, 1, 2, 3} < count));
#else
    return (sateen_vec){from[0], count > 1 ? from[1] : 0};
#endif
}

/* Adds the lanes, half onto half. */
SATEEN_ALWAYS_INLINE double sateen_vec_sum(sateen_vec value)
{
#if SATEEN_LANES == 8
    return _mm512_reduce_add_pd(value);
#elif SATEEN_LANES == 4
    __m128d half = _mm256_castpd256_pd128(value) + _mm256_extractf128_pd(value, 1);
    return half[0] + half[1];
#else
    return value[0] + value[1];
#endif
}

/* a * b + c, fused where the instruction set can. The compiler fuses nothing by itself. */
SATEEN_ALWAYS_INLINE sateen_vec sateen_vec_fma(sateen_vec a, sateen_vec b, sateen_vec c)
{
#if SATEEN_LANES == 8
    return _mm512_fmadd_pd(a, b, c);
#elif SATEEN_LANES == 4
    return _mm256_fmadd_pd(a, b, c);
#else
    return a * b + c;
#endif
}

SATEEN_ALWAYS_INLINE sateen_vec sateen_vec_select(sateen_vec_mask mask, sateen_vec if_set,
                                                  sateen_vec if_clear)
{
    return (sateen_vec)((mask & (sateen_vec_mask)if_set) | (~mask & (sateen_vec_mask)if_clear));
}

/* Whether any bit is set. */
SATEEN_ALWAYS_INLINE bool sateen_vec_any(sateen_vec_mask mask)
{
#if SATEEN_LANES == 8
    return _mm512_test_epi64_mask((__m512i)mask, (__m512i)mask) != 0;
#elif SATEEN_LANES == 4
    return !_mm256_testz_si256((__m256i)mask, (__m256i)mask);
#else
    return (mask[0] | mask[1]) != 0;
#endif
}

/* Picks lanes by constant indices, which count through `a` and then `b`. */
#ifdef __clang__
#define sateen_vec_shuffle __builtin_shufflevector
#else
#define sateen_vec_shuffle(a, b, ...) __builtin_shuffle(a, b, (sateen_vec_mask){__VA_ARGS__})
#endif

/* A store past the caches, to an address aligned to the vector. End with sateen_stream_fence(). */
SATEEN_ALWAYS_INLINE void sateen_vec_stream(double *to, sateen_vec value)
{
#if SATEEN_LANES == 8
    _mm512_stream_pd(to, value);
#elif SATEEN_LANES == 4
    _mm256_stream_pd(to, value);
#elif defined(__x86_64__)
    _mm_stream_pd(to, value);
#else
    sateen_vec_store(to, value);
#endif
}

SATEEN_ALWAYS_INLINE void sateen_stream_fence(void)
{
#ifdef __x86_64__
    _mm_sfence();
#endif
}

/* Transposes a square of SATEEN_LANES vectors in registers. */
SATEEN_ALWAYS_INLINE void sateen_vec_transpose(sateen_vec rows[SATEEN_LANES])
{
#if SATEEN_LANES == 8
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15
#elif SATEEN_LANES == 4
    sateen_vec even01 = _mm256_unpacklo_pd(rows[0], rows[1]);
    sateen_vec odd01 = _mm256_unpackhi_pd(rows[0], rows[1]);
    sateen_vec even23 = _mm256_unpacklo_pd(rows[2], rows[3]);
    sateen_vec odd23 = _mm256_unpackhi_pd(rows[2], rows[3]);
    rows[0] = _mm256_permute2f128_pd(even01, even23, 0x20);
    rows[1] = _mm256_permute2f128_pd(odd01, odd23, 0x20);
    rows[2] = _mm256_permute2f128_pd(even01, even23, 0x31);
    rows[3] = _mm256_permute2f128_pd(odd01, odd23, 0x31);
#else
#define EVEN_LANES 0, 2
#define ODD_LANES 1, 3
#endif
#ifdef EVEN_LANES
    /* Each round rotates the bits of an element's position by one. */
#pragma GCC unroll 3
    for (int round = 1; round < SATEEN_LANES; round *= 2) {
        sateen_vec next[SATEEN_LANES];
#pragma GCC unroll 4
        for (int64_t i = 0; i < SATEEN_LANES / 2; i++) {
            sateen_vec a = rows[2 * i], b = rows[2 * i + 1];
            next[i] = sateen_vec_shuffle(a, b, EVEN_LANES);
            next[i + SATEEN_LANES / 2] = sateen_vec_shuffle(a, b, ODD_LANES);
        }
#pragma GCC unroll 8
        for (int i = 0; i < SATEEN_LANES; i++) rows[i] = next[i];
    }
#undef EVEN_LANES
#undef ODD_LANES
#endif
}

#endif
