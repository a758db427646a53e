/* The CPU's share of evaluating a spline on a tensor grid. */
#ifndef SATEEN_SPLINE_SWEEP_H
#define SATEEN_SPLINE_SWEEP_H

#include "runtime/isa.h"
#include "spline/kernels/sweep.h"

enum { SATEEN_SWEEP_LINES = 4 };

/* Writes the lines (i, j) of the output for that many j from `first` on, or as many as there are.
 */
typedef void sateen_line_sweep(const sateen_sweep *sweep, int64_t i, int64_t first);
SATEEN_ISA_DECLARE(sateen_line_sweep, sateen_sweep_lines);

#endif
