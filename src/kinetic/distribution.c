/* Distribution plans, and all that a user's own function needs of them. */
#include "kinetic/distribution.h"

#include <stdlib.h>

#include "kinetic/integrand.h"

sateen_status sateen_plan_integrand(sateen_context *ctx, const sateen_grid *grid,
                                    const sateen_basis *basis, const int *points,
                                    sateen_function *function, sateen_projection **out)
{
    sateen_projection_options options =
        *SATEEN_PROJECTION_OPTIONS(.grid = grid, .basis = basis, .function = function);
    for (int j = 0; j < grid->ndim; j++) options.points[j] = points[j];
    sateen_status status = sateen_projection_create(ctx, &options, out);
    sateen_function_destroy(function);
    return status;
}

sateen_status sateen_project_cells(sateen_projection *projection, const sateen_run_options *options,
                                   const sateen_field *out, const sateen_box *range)
{
    sateen_box cells = sateen_phase_box(&out->grid, range);
    sateen_run_options placed = *options;
    placed.out = out->data;
    placed.layout = &out->layout;
    placed.range = &cells;
    return sateen_projection_run(projection, &placed);
}

static sateen_status plan_function(sateen_distribution *plan,
                                   const sateen_distribution_options *options)
{
    const sateen_species *species = plan->species;
    if (options->density || options->drift || options->temperature ||
        options->perpendicular_temperature || options->shape)
        return sateen_fail(SATEEN_INVALID,
                           "a distribution is a function or a Maxwellian of profiles, not both");
    if (options->correct)
        return sateen_fail(SATEEN_INVALID, "only a Maxwellian has moments to be corrected");
    SATEEN_TRY(sateen_check_function("the distribution's function", options->function,
                                     species->grid.ndim, 1));
    bool is_gyrokinetic = species->kinetics.is_gyrokinetic;
    sateen_function *integrand;
    SATEEN_TRY(sateen_function_integrand(species, options->function, is_gyrokinetic && plan->folds,
                                         &integrand));
    SATEEN_TRY(sateen_plan_integrand(species->ctx, &species->grid, &species->basis, plan->points,
                                     integrand, &plan->projection));
    if (!is_gyrokinetic || plan->folds) return SATEEN_OK;
    return sateen_weak_create(species->ctx, &species->basis, &plan->product);
}

sateen_status sateen_distribution_create(const sateen_species *species,
                                         const sateen_distribution_options *options,
                                         sateen_distribution **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    if (!species) return sateen_fail(SATEEN_INVALID, "species is NULL");
    sateen_distribution_options opt;
    SATEEN_TRY(sateen_read_options(options, &opt, sizeof opt));
    sateen_distribution *plan = calloc(1, sizeof *plan);
    if (!plan) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a plan");
    plan->species = species;
    plan->folds = species->basis.order == 1;
    for (int j = 0; j < species->grid.ndim; j++) {
        plan->points[j] =
            opt.points[j] ? opt.points[j] : sateen_basis_degree(&species->basis, j) + 1;
        if (j < species->cdim && plan->points[j] != 2) plan->folds = false;
    }
    sateen_status status =
        opt.function ? plan_function(plan, &opt) : sateen_maxwellian_create(plan, &opt);
    if (status == SATEEN_OK)
        *out = plan;
    else
        sateen_distribution_destroy(plan);
    return status;
}

void sateen_distribution_destroy(sateen_distribution *plan)
{
    if (!plan) return;
    sateen_projection_destroy(plan->projection);
    sateen_weak_destroy(plan->product);
    sateen_maxwellian_destroy(plan->maxwellian);
    free(plan);
}

sateen_status sateen_distribution_run(sateen_distribution *plan,
                                      const sateen_distribution_run_options *options)
{
    if (!plan) return sateen_fail(SATEEN_INVALID, "plan is NULL");
    const sateen_species *species = plan->species;
    sateen_distribution_run_options opt;
    SATEEN_TRY(sateen_read_options(options, &opt, sizeof opt));
    sateen_field out;
    sateen_box range;
    bool needs_geometry = plan->maxwellian || species->kinetics.is_gyrokinetic;
    SATEEN_TRY(sateen_species_array(species, "out", opt.out, opt.layout, opt.range, !needs_geometry,
                                    &out, &range));
    if (plan->maxwellian) return sateen_maxwellian_run(plan, &opt, &out, &range);
    if (opt.moments)
        return sateen_fail(SATEEN_INVALID, "moments are given, but the plan has a function");
    SATEEN_TRY(sateen_project_cells(plan->projection,
                                    SATEEN_RUN_OPTIONS(.time = opt.time,
                                                       .parameter_count = opt.parameter_count,
                                                       .parameters = opt.parameters),
                                    &out, &range));
    if (!plan->product) return SATEEN_OK;
    return sateen_weak_scale(plan->product, sateen_species_geometry(species, SATEEN_PART_BMAG),
                             sateen_species_geometry(species, SATEEN_PART_JACOBGEO), &out, &range);
}

sateen_status sateen_distribution_examine(sateen_distribution *plan,
                                          sateen_distribution_report *out)
{
    if (!plan || !out) return sateen_fail(SATEEN_INVALID, "%s is NULL", out ? "plan" : "out");
    *out = (sateen_distribution_report){0};
    SATEEN_TRY(sateen_synchronize(plan->species->ctx));
    return plan->maxwellian ? sateen_maxwellian_examine(plan, out) : SATEEN_OK;
}
