/* The CPU's share of evaluating a spline at scattered points. */
#ifndef SATEEN_SPLINE_SCATTER_H
#define SATEEN_SPLINE_SCATTER_H

#include "runtime/isa.h"
#include "spline/kernels/scatter.h"

/* Evaluates the points from `begin` to `end`. False if one has no place. */
typedef bool sateen_scatter_function(const sateen_scatter_job *job, int ndim, int64_t begin,
                                     int64_t end);
SATEEN_ISA_DECLARE(sateen_scatter_function, sateen_scatter_splines);

#endif
