/* Solving with the mass operator of an L2 projection, whose weight may change from run to run. */
#ifndef SATEEN_SPLINE_MASS_SOLVE_H
#define SATEEN_SPLINE_MASS_SOLVE_H

#include "sateen/mass.h"

typedef struct sateen_mass_solve sateen_mass_solve;

/* Takes the spaces, the weight, the points and the tolerance of the options. The spaces must
 * outlive it. Collective. Destroy it even after a failure. */
sateen_status sateen_mass_solve_create(const sateen_spline_projection_options *options,
                                       sateen_mass_solve **out);
void sateen_mass_solve_destroy(sateen_mass_solve *solve);

/* Writes x, and may overwrite b. The inputs must be valid for the weight, and may have other
 * parameters too. Collective. */
sateen_status sateen_mass_solve_run(sateen_mass_solve *solve, const sateen_mass_inputs *inputs,
                                    sateen_blocks b, sateen_blocks x);

#endif
