/* The CPU's kernels for the steps of a program. */
#ifndef SATEEN_LINALG_OPERATOR_CPU_H
#define SATEEN_LINALG_OPERATOR_CPU_H

#include "linalg/operator/kernels/pass.h"
#include "linalg/operator/kernels/sweep.h"
#include "runtime/isa.h"

typedef void sateen_pass_loop(const sateen_pass *pass, int threads);
SATEEN_ISA_DECLARE(sateen_pass_loop, sateen_pass_cpu);

enum { SATEEN_SWEEP_MOST_LINES = 4 * SATEEN_MOST_LANES };

/* Each thread has `elements * SATEEN_SWEEP_MOST_LINES` doubles of `scratch`,
 * which is aligned to 64 bytes. */
typedef void sateen_sweep_loop(const sateen_sweep *sweep, double *scratch, int threads);
SATEEN_ISA_DECLARE(sateen_sweep_loop, sateen_sweep_cpu);

#endif
