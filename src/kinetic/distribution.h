/* The plan that fills a species' array. */
#ifndef SATEEN_KINETIC_DISTRIBUTION_H
#define SATEEN_KINETIC_DISTRIBUTION_H

#include "field/weak.h"
#include "kinetic/species.h"

typedef struct sateen_maxwellian sateen_maxwellian;

struct sateen_distribution {
    const sateen_species *species;
    int points[SATEEN_MAX_DIM];
    /* Weak products with configuration fields equal pointwise ones, and go into the integrand. */
    bool folds;
    sateen_projection *projection;
    sateen_weak *product;          /* NULL where it folds. */
    sateen_maxwellian *maxwellian; /* NULL for a function. */
};

/* Makes a plan on any grid whose directions have these points, and destroys the function. */
sateen_status sateen_plan_integrand(sateen_context *ctx, const sateen_grid *grid,
                                    const sateen_basis *basis, const int *points,
                                    sateen_function *function, sateen_projection **out);

/* Projects a range of configuration cells, with the time and parameters of `options`. */
sateen_status sateen_project_cells(sateen_projection *projection, const sateen_run_options *options,
                                   const sateen_field *out, const sateen_box *range);

/* Sets the plan's members from `projection` on. Destroy the plan even on failure. */
sateen_status sateen_maxwellian_create(sateen_distribution *plan,
                                       const sateen_distribution_options *options);
void sateen_maxwellian_destroy(sateen_maxwellian *maxwellian);
sateen_status sateen_maxwellian_run(const sateen_distribution *plan,
                                    const sateen_distribution_run_options *options,
                                    const sateen_field *out, const sateen_box *range);
sateen_status sateen_maxwellian_examine(const sateen_distribution *plan,
                                        sateen_distribution_report *out);

/* Compares the velocity grid with the Maxwellians of the report's target, in a range. */
sateen_status sateen_judge_velocity_grid(const sateen_distribution *plan, const sateen_box *range,
                                         sateen_distribution_report *report);

#endif
