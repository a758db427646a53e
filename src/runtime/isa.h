/* Choosing among the versions of a symbol that a *_simd.c file defines with SATEEN_ISA_NAME(). */
#ifndef SATEEN_RUNTIME_ISA_H
#define SATEEN_RUNTIME_ISA_H

#include "sateen/context.h"

/* Doubles in the widest vector of any instruction set, and in a cache line. */
enum { SATEEN_MOST_LANES = 8, SATEEN_LINE_DOUBLES = 8 };

/* `type` is a function type or an object type. */
#define SATEEN_ISA_DECLARE(type, name) extern type name##_baseline, name##_avx2, name##_avx512

/* The address of the version for an instruction set. */
#ifdef __x86_64__
#define SATEEN_ISA_SELECT(isa, name)             \
    ((isa) == SATEEN_ISA_AVX512 ? &name##_avx512 \
     : (isa) == SATEEN_ISA_AVX2 ? &name##_avx2   \
                                : &name##_baseline)
#else
#define SATEEN_ISA_SELECT(isa, name) ((void)(isa), &name##_baseline)
#endif

#endif
