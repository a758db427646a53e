/* The functions that a species hands to projection plans, as graphs over the computational grid. */
#ifndef SATEEN_KINETIC_INTEGRAND_H
#define SATEEN_KINETIC_INTEGRAND_H

#include "kinetic/species.h"

/* The directions along which a function's component does not change. */
sateen_directions sateen_constant_directions(const sateen_function *function, int component);

/* A component of a field of the geometry, at the point that is being projected. */
sateen_node sateen_geometry_value(sateen_graph *graph, const sateen_local_field *field,
                                  int component);

/* J_v f at the mapped coordinates, times B and J if `folds`. */
sateen_status sateen_function_integrand(const sateen_species *species, const sateen_function *f,
                                        bool folds, sateen_function **out);

/* The parameters of a Maxwellian, and the two checks of kernels/maxwellian.h. */
sateen_status sateen_profile_integrand(const sateen_species *species,
                                       const sateen_distribution_options *options,
                                       sateen_function **out);

/* B J_v times the Maxwellian of `parameters`. With a `ratio`, also times that and a gyrokinetic J.
 */
sateen_status sateen_maxwellian_integrand(const sateen_species *species,
                                          const sateen_local_field *parameters,
                                          const sateen_local_field *ratio, sateen_function **out);

/* Without a metric, that Maxwellian is a product of one factor for each velocity. This is one of
 * them, on a grid of the configuration directions and that velocity. */
sateen_status sateen_factor_integrand(const sateen_species *species,
                                      const sateen_local_field *parameters, int velocity,
                                      sateen_function **out);

/* What a plan of either of those two functions needs to run within a range of configuration cells.
 * The result points to `parameters`. */
sateen_run_options sateen_maxwellian_options(const sateen_box *range,
                                             sateen_parameter parameters[SATEEN_MAX_CDIM]);

#endif
