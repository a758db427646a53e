#include "kinetic/factors.h"

#include "kinetic/integrand.h"

enum { CPU_BYTES_A_THREAD = 1 << 19, MOST_BYTES = 24 << 20 };

bool sateen_has_factors(const sateen_distribution *plan)
{
    const sateen_species *species = plan->species;
    for (int j = 0; j < species->cdim; j++)
        if (plan->points[j] != species->basis.order + 1) return false;
    return !sateen_species_has(species, SATEEN_PART_INVERSE_METRIC);
}

static sateen_field factor_field(const sateen_species *species, int direction)
{
    int cdim = species->cdim, order = species->basis.order;
    bool is_hybrid = sateen_basis_degree(&species->basis, direction) > order;
    sateen_field field = {
        .grid = sateen_grid_directions(&species->grid, 0, cdim + 1),
        .basis = {is_hybrid ? SATEEN_BASIS_HYBRID : SATEEN_BASIS_TENSOR, cdim + 1, order, cdim}};
    field.grid.lower[cdim] = species->grid.lower[direction];
    field.grid.upper[cdim] = species->grid.upper[direction];
    field.grid.cells[cdim] = species->grid.cells[direction];
    return field;
}

static int64_t cell_bytes(const sateen_field *field)
{
    return field->grid.cells[field->basis.cdim] * sateen_basis_size(&field->basis) *
           (int64_t)sizeof(double);
}

sateen_status sateen_factor_init(sateen_factor *factor, const sateen_distribution *plan,
                                 const sateen_local_field *parameters, int velocity)
{
    const sateen_species *species = plan->species;
    sateen_context *ctx = species->ctx;
    int cdim = species->cdim, points[SATEEN_MAX_DIM] = {0};
    for (int j = 0; j <= cdim; j++) points[j] = plan->points[j < cdim ? j : cdim + velocity];
    factor->field = factor_field(species, cdim + velocity);
    int64_t budget =
        ctx->cuda ? MOST_BYTES : sateen_min((int64_t)ctx->threads * CPU_BYTES_A_THREAD, MOST_BYTES);
    factor->slab_cells = sateen_max(
        sateen_min(budget / cell_bytes(&factor->field), sateen_box_volume(&species->block)), 1);

    sateen_function *integrand;
    SATEEN_TRY(sateen_factor_integrand(species, parameters, velocity, &integrand));
    SATEEN_TRY(sateen_plan_integrand(ctx, &factor->field.grid, &factor->field.basis, points,
                                     integrand, &factor->projection));
    return sateen_sweep_init_factor(&factor->sweep, species, &factor->field.basis, velocity);
}

void sateen_factor_release(sateen_factor *factor)
{
    sateen_projection_destroy(factor->projection);
    sateen_sweep_release(&factor->sweep);
}

int64_t sateen_factor_bytes(const sateen_factor *factor)
{
    return factor->slab_cells * cell_bytes(&factor->field);
}

sateen_status sateen_factor_sweep(const sateen_factor *factor, const sateen_box *range,
                                  double *memory)
{
    sateen_field field = factor->field;
    field.data = memory;
    sateen_parameter parameters[SATEEN_MAX_CDIM];
    sateen_run_options options = sateen_maxwellian_options(range, parameters);
    for (int64_t i = 0; i < sateen_box_slab_count(range, factor->slab_cells); i++) {
        sateen_box slab = sateen_box_slab(range, factor->slab_cells, i);
        field.layout = sateen_phase_box(&field.grid, &slab);
        SATEEN_TRY(sateen_project_cells(factor->projection, &options, &field, &slab));
        SATEEN_TRY(
            sateen_sweep_run(&factor->sweep, &field, &slab, sateen_box_offset(range, slab.begin)));
    }
    return SATEEN_OK;
}

sateen_factor_sums sateen_factor_sums_of(const sateen_species *species,
                                         const sateen_factor *factors)
{
    sateen_factor_sums all = {.count = species->vdim};
    for (int j = 0; j < species->vdim; j++) all.sums[j] = factors[j].sweep.job.sums;
    const sateen_basis *basis = &species->configuration_basis;
    uint8_t degrees[SATEEN_MOST_SPECIES_MODES][SATEEN_MAX_DIM];
    sateen_basis_modes(basis, degrees);
    for (int k = 0; k < sateen_basis_size(basis); k++) {
        bool is_multilinear = true;
        for (int j = 0; j < basis->ndim; j++) is_multilinear &= degrees[k][j] < 2;
        if (is_multilinear || species->basis.type == SATEEN_BASIS_TENSOR)
            all.curved_modes |= 1U << k;
        all.places[k] = (uint8_t)sateen_cube_place(3, basis->ndim, degrees[k]);
    }
    return all;
}
