/* The moments of a Maxwellian without its array. Each velocity's factor is projected on a grid of
 * the configuration directions and that velocity, a slab at a time, and swept. */
#ifndef SATEEN_KINETIC_FACTORS_H
#define SATEEN_KINETIC_FACTORS_H

#include "kinetic/distribution.h"
#include "kinetic/kernels/factors.h"
#include "kinetic/sweep.h"

typedef struct {
    sateen_field field; /* Its layout is set for each slab. */
    sateen_projection *projection;
    int64_t slab_cells; /* Of configuration space. */
    sateen_sweep sweep;
} sateen_factor;

/* Whether a plan's Maxwellians are such products, at the points that kernels/factors.h assumes. */
bool sateen_has_factors(const sateen_distribution *plan);

/* `factor` starts zeroed. Release it even on failure. */
sateen_status sateen_factor_init(sateen_factor *factor, const sateen_distribution *plan,
                                 const sateen_local_field *parameters, int velocity);
void sateen_factor_release(sateen_factor *factor);

/* The memory that sateen_factor_sweep() needs. */
int64_t sateen_factor_bytes(const sateen_factor *factor);
sateen_status sateen_factor_sweep(const sateen_factor *factor, const sateen_box *range,
                                  double *memory);

/* Where the sweeps of all a species' factors leave their sums. */
sateen_factor_sums sateen_factor_sums_of(const sateen_species *species,
                                         const sateen_factor *factors);

#endif
