/* Checks of de Rham sequences and their workloads, on one rank or several. `comm` may be NULL. */
#ifndef TESTS_DERHAM_CHECKS_H
#define TESTS_DERHAM_CHECKS_H

#include "support/spline_checks.h"
#include "support/workloads.h"

/* Each derivative against differences of coefficients, and that two in a row give zero. */
void check_derivatives(sateen_context *ctx, sateen_comm *comm, const spline_model *h1);

/* A mass operator on a twisted domain against the model, and CG with its preconditioner. */
void check_mapped_mass(sateen_context *ctx, sateen_comm *comm, const spline_model *h1,
                       sateen_derham_kind kind, sateen_mass_form form);

/* The properties that its kind has, and a solve. */
void check_workload(sateen_context *ctx, sateen_comm *comm, const workload_shape *shape);

/* Steps of a wave equation with a Maxwell system that has no walls, each solve starting from the
 * last solution. The model judges the last solve and the energy. */
void check_time_steps(sateen_context *ctx, sateen_comm *comm, const workload_shape *shape,
                      int steps);

#endif
