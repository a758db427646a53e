/* Arithmetic on real and complex entries. `parts` is 1 or 2; where it is a constant, the compiler
 * drops the imaginary parts of real entries. */
#ifndef SATEEN_GRID_KERNELS_ENTRY_H
#define SATEEN_GRID_KERNELS_ENTRY_H

#include "runtime/cuda/kernels/prelude.h"

typedef struct {
    double re, im;
} sateen_entry;

SATEEN_INLINE sateen_entry sateen_entry_make(double re, double im)
{
    sateen_entry entry = {re, im};
    return entry;
}

SATEEN_INLINE sateen_entry sateen_entry_load(const double *from, int parts)
{
    if (parts == 1) return sateen_entry_make(*from, 0);
#ifdef __CUDACC_RTC__
    double2 pair = *(const double2 *)from;
    return sateen_entry_make(pair.x, pair.y);
#else
    return sateen_entry_make(from[0], from[1]);
#endif
}

SATEEN_INLINE void sateen_entry_store(double *to, sateen_entry value, int parts)
{
    if (parts == 1) {
        *to = value.re;
        return;
    }
#ifdef __CUDACC_RTC__
    *(double2 *)to = make_double2(value.re, value.im);
#else
    to[0] = value.re;
    to[1] = value.im;
#endif
}

SATEEN_INLINE bool sateen_entry_is_zero(sateen_entry a)
{
    return a.re == 0 && a.im == 0;
}

SATEEN_INLINE sateen_entry sateen_entry_conjugate_if(bool conjugate, sateen_entry a)
{
    return sateen_entry_make(a.re, conjugate ? -a.im : a.im);
}

SATEEN_INLINE sateen_entry sateen_entry_add(sateen_entry a, sateen_entry b)
{
    return sateen_entry_make(a.re + b.re, a.im + b.im);
}

/* A real factor scales each part alone, so a factor of 1 changes no bit. */
SATEEN_INLINE sateen_entry sateen_entry_scale(sateen_entry factor, sateen_entry a, int parts)
{
    if (parts == 1 || factor.im == 0) return sateen_entry_make(factor.re * a.re, factor.re * a.im);
    return sateen_entry_make(factor.re * a.re - factor.im * a.im,
                             factor.re * a.im + factor.im * a.re);
}

/* alpha value + beta *other. If beta is zero, `other` is not read. */
SATEEN_INLINE sateen_entry sateen_entry_combine(sateen_entry alpha, sateen_entry value,
                                                sateen_entry beta, const double *other, int parts)
{
    sateen_entry result = sateen_entry_scale(alpha, value, parts);
    if (!sateen_entry_is_zero(beta))
        result = sateen_entry_add(result,
                                  sateen_entry_scale(beta, sateen_entry_load(other, parts), parts));
    return result;
}

/* *y = alpha value + beta *y. */
SATEEN_INLINE void sateen_entry_update(double *y, sateen_entry alpha, sateen_entry value,
                                       sateen_entry beta, int parts)
{
    sateen_entry_store(y, sateen_entry_combine(alpha, value, beta, y, parts), parts);
}

#ifdef __CUDACC_RTC__
/* sum + a b */
SATEEN_INLINE sateen_entry sateen_entry_fma(sateen_entry a, sateen_entry b, sateen_entry sum,
                                            int parts)
{
    if (parts == 1) return sateen_entry_make(fma(a.re, b.re, sum.re), 0);
    return sateen_entry_make(fma(-a.im, b.im, fma(a.re, b.re, sum.re)),
                             fma(a.im, b.re, fma(a.re, b.im, sum.im)));
}

/* For data that the kernel does not write. */
SATEEN_INLINE sateen_entry sateen_entry_load_constant(const double *from, int parts)
{
    if (parts == 1) return sateen_entry_make(__ldg(from), 0);
    double2 pair = __ldg((const double2 *)from);
    return sateen_entry_make(pair.x, pair.y);
}
#endif

#endif
