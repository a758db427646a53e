/* The CPU's share of evaluating a spline on a tensor grid. */
#ifndef SATEEN_SPLINE_SWEEP_H
#define SATEEN_SPLINE_SWEEP_H

#include "runtime/isa.h"
#include "spline/kernels/sweep.h"

/* Writes line (i, j) of the output. Unless the sum is along it, the input's last axis is dense. */
typedef void sateen_sweep_function(const sateen_sweep *sweep, int64_t i, int64_t j);
SATEEN_ISA_DECLARE(sateen_sweep_function, sateen_sweep_line);

#endif
