/* Plans for weak products and quotients. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "field/weak_cells.h"
#include "field/weak_phase.h"

struct sateen_weak {
    sateen_context *ctx;
    sateen_basis basis, configuration;
    sateen_weak_cells cells; /* One of these two is in use. */
    sateen_weak_phase phase;
};

static bool is_phase(const sateen_weak *plan)
{
    return plan->configuration.ndim < plan->basis.ndim;
}

sateen_status sateen_weak_create(sateen_context *ctx, const sateen_basis *basis, sateen_weak **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    if (!ctx) return sateen_fail(SATEEN_INVALID, "ctx is NULL");
    SATEEN_TRY(sateen_basis_check(basis));
    sateen_basis configuration = sateen_basis_configuration(basis);
    int modes = sateen_basis_size(&configuration);
    if (configuration.ndim > SATEEN_MAX_CDIM || modes > SATEEN_MAX_CONFIGURATION_MODES)
        return sateen_fail(SATEEN_INVALID,
                           "the configuration basis has %d directions and %d modes: a weak product "
                           "takes at most %d and %d",
                           configuration.ndim, modes, SATEEN_MAX_CDIM,
                           SATEEN_MAX_CONFIGURATION_MODES);
    sateen_weak *plan = calloc(1, sizeof *plan);
    if (!plan) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a plan");
    *plan = (sateen_weak){.ctx = ctx, .basis = *basis, .configuration = configuration};
    sateen_status status = is_phase(plan) ? sateen_weak_phase_init(&plan->phase, ctx, basis)
                                          : sateen_weak_cells_init(&plan->cells, ctx, basis);
    if (status == SATEEN_OK)
        *out = plan;
    else
        sateen_weak_destroy(plan);
    return status;
}

void sateen_weak_destroy(sateen_weak *plan)
{
    if (!plan) return;
    sateen_weak_cells_release(&plan->cells);
    sateen_weak_phase_release(&plan->phase);
    free(plan);
}

static sateen_status check_operand(sateen_context *ctx, const char *what, const sateen_field *field,
                                   const sateen_grid *grid, const sateen_basis *basis,
                                   const sateen_box *range, sateen_region *out)
{
    sateen_status status = sateen_field_region(ctx, field, NULL, out);
    if (status != SATEEN_OK) return sateen_fail(status, "%s: %s", what, sateen_last_error());
    SATEEN_TRY(sateen_check_same_grid(what, &field->grid, grid));
    SATEEN_TRY(sateen_check_same_basis(what, &field->basis, basis));
    out->range = sateen_grid_box(grid, NULL);
    memcpy(out->range.begin, range->begin, (size_t)range->ndim * sizeof *range->begin);
    memcpy(out->range.end, range->end, (size_t)range->ndim * sizeof *range->end);
    return sateen_box_check_inside(&out->range, "the range", &out->layout, what);
}

static size_t region_bytes(const sateen_region *region)
{
    return (size_t)(sateen_box_volume(&region->layout) * region->cell_values) * sizeof(double);
}

static bool clobbers(const sateen_region *out, const sateen_region *in)
{
    size_t index_bytes = (size_t)out->layout.ndim * sizeof(int64_t);
    if (out->data == in->data && out->layout.ndim == in->layout.ndim &&
        out->cell_values == in->cell_values &&
        memcmp(out->layout.begin, in->layout.begin, index_bytes) == 0 &&
        memcmp(out->layout.end, in->layout.end, index_bytes) == 0)
        return false;
    return sateen_memory_overlaps(out->data, region_bytes(out), in->data, region_bytes(in));
}

static sateen_status check_operands(const sateen_weak *plan, const char *factor_name,
                                    const sateen_field *factor, const sateen_field *field,
                                    const sateen_field *out, const sateen_box *range,
                                    sateen_weak_operands *all)
{
    if (!plan) return sateen_fail(SATEEN_INVALID, "plan is NULL");
    sateen_context *ctx = plan->ctx;
    int cdim = plan->configuration.ndim;
    SATEEN_TRY(sateen_field_region(ctx, out, NULL, &all->out));
    all->grid = sateen_grid_directions(&out->grid, 0, cdim);
    all->range = range ? *range : sateen_box_directions(&all->out.range, 0, cdim);
    SATEEN_TRY(sateen_box_check(&all->range, cdim, 1, "the range of configuration cells", NULL));
    SATEEN_TRY(
        check_operand(ctx, "the output", out, &out->grid, &plan->basis, &all->range, &all->out));
    SATEEN_TRY(
        check_operand(ctx, "the field", field, &out->grid, &plan->basis, &all->range, &all->field));
    SATEEN_TRY(check_operand(ctx, factor_name, factor, &all->grid, &plan->configuration,
                             &all->range, &all->factor));
    if (sateen_field_components(factor) != 1)
        return sateen_fail(SATEEN_INVALID, "%s has %" PRId64 " components, not 1", factor_name,
                           factor->components);
    if (all->field.cell_values != all->out.cell_values)
        return sateen_fail(SATEEN_INVALID,
                           "the field has %" PRId64 " components, but the output has %" PRId64,
                           sateen_field_components(field), sateen_field_components(out));
    if (clobbers(&all->out, &all->field) || clobbers(&all->out, &all->factor))
        return sateen_fail(SATEEN_INVALID, "the output overlaps an input that it is not");
    return SATEEN_OK;
}

sateen_status sateen_weak_multiply(sateen_weak *plan, const sateen_field *factor,
                                   const sateen_field *field, const sateen_field *out,
                                   const sateen_box *range)
{
    sateen_weak_operands all;
    SATEEN_TRY(check_operands(plan, "the factor", factor, field, out, range, &all));
    return is_phase(plan) ? sateen_weak_phase_run(&plan->phase, &all, NULL)
                          : sateen_weak_cells_run(&plan->cells, &all, false);
}

sateen_status sateen_weak_scale(sateen_weak *plan, const sateen_field *first,
                                const sateen_field *second, const sateen_field *field,
                                const sateen_box *range)
{
    sateen_weak_operands all, more;
    SATEEN_TRY(check_operands(plan, "the factor", first, field, field, range, &all));
    if (second) SATEEN_TRY(check_operands(plan, "the factor", second, field, field, range, &more));
    return sateen_weak_phase_run(&plan->phase, &all, second ? &more.factor : NULL);
}

sateen_status sateen_weak_divide(sateen_weak *plan, const sateen_field *field,
                                 const sateen_field *divisor, const sateen_field *out,
                                 const sateen_box *range)
{
    sateen_weak_operands all;
    SATEEN_TRY(check_operands(plan, "the divisor", divisor, field, out, range, &all));
    if (is_phase(plan))
        return sateen_fail(SATEEN_INVALID, "only configuration fields have a weak quotient");
    return sateen_weak_cells_run(&plan->cells, &all, true);
}
