/* The integrals against the basis of a function that is a sum of products of factors of one
 * coordinate each. The host integrates the factors, so the function is never sampled in 3D. */
#ifndef SATEEN_SPLINE_SEPARABLE_H
#define SATEEN_SPLINE_SEPARABLE_H

#include "spline/sampler.h"

typedef struct sateen_separable sateen_separable;

/* Leaves `*out` NULL unless the component has that form and the grid is large enough to gain by it.
 * The points and the space must outlive it. Destroy it even after a failure. */
sateen_status sateen_separable_create(const sateen_points *points, const sateen_spline_space *space,
                                      const sateen_function *function, int component,
                                      sateen_separable **out);
void sateen_separable_destroy(sateen_separable *separable);

/* Queues the integrals, for inputs that are valid. If a factor is too large or not finite, it
 * clears `*is_done` instead, and the function must be sampled. Collective. */
sateen_status sateen_separable_load(sateen_separable *separable, const sateen_mass_inputs *inputs,
                                    sateen_vector *y, bool *is_done);

#endif
