/* Comparisons of spline spaces with their models, on one rank or several. `comm` may be NULL. */
#ifndef TESTS_SPLINE_CHECKS_H
#define TESTS_SPLINE_CHECKS_H

#include "support/spline_model.h"

/* How many random cases to take. Each costs a GPU several compilations, and the emulator more. */
int affordable_rounds(const sateen_context *ctx, int on_cpu);

/* How often a GPU has allocated memory or loaded a kernel. Zero on the CPU. */
int64_t setup_work(const sateen_context *ctx);

/* A random space with at least `least_cells` cells in its first direction. */
spline_model random_model(uint64_t *seed, int least_cells);
/* Another one on the same cells. Both get the same pads. */
spline_model random_partner(uint64_t *seed, spline_model *model);

/* Values and gradients at scattered points and on a grid. */
void check_evaluation(sateen_context *ctx, sateen_comm *comm, const spline_model *model);

typedef struct {
    spline_model trial, test;
    const char *weight; /* A formula. */
    sateen_mass_form form, expected_form;
    bool as_values;
    int extra_points;
} mass_case;

/* The product and the transposed product, and the diagonal if the two spaces are one. */
void check_mass(sateen_context *ctx, sateen_comm *comm, const mass_case *problem);

/* The projection of a spline of the space is that spline. `weight` is a formula or NULL. */
void check_reproduction(sateen_context *ctx, sateen_comm *comm, const spline_model *model,
                        sateen_spline_method method, const char *weight);

/* The load of a sum of products in 3D, with so many points that its factors are integrated apart.
 * From the time 16 on, a factor is too large for that. */
void check_separable_load(sateen_context *ctx, sateen_comm *comm, const spline_model *model,
                          double time);

#endif
