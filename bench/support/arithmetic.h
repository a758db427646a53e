/* The hardware's limit for arithmetic. */
#ifndef BENCH_ARITHMETIC_H
#define BENCH_ARITHMETIC_H

#include "runtime/isa.h"

/* The most multiply-adds of doubles that the context's threads or GPU do in a second. */
double bench_multiply_add_rate(sateen_context *ctx);

typedef double bench_arithmetic_kernel(int64_t count, double factor);
SATEEN_ISA_DECLARE(bench_arithmetic_kernel, bench_multiply_add);

#endif
