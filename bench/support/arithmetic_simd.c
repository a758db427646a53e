/* Multiply-adds that wait for nothing. */
#include "runtime/simd.h"
#include "support/arithmetic.h"

enum { CHAINS = 12 };

double SATEEN_ISA_NAME(bench_multiply_add)(int64_t count, double factor)
{
    sateen_vec sums[CHAINS], factors = sateen_vec_splat(factor), total = {0};
    for (int i = 0; i < CHAINS; i++) sums[i] = sateen_vec_splat(i);
    for (; count > 0; count -= (int64_t)CHAINS * SATEEN_LANES) {
#pragma GCC unroll 12
        for (int i = 0; i < CHAINS; i++) sums[i] = sateen_vec_fma(sums[i], factors, factors);
    }
    for (int i = 0; i < CHAINS; i++) total += sums[i];
    return total[0];
}
