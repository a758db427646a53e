#include "project/transform.h"

#include <float.h>

#include "basis/kernels/legendre.h"
#include "runtime/error.h"
#include "runtime/integer.h"

static sateen_status integrate_axis(sateen_transform_axis *axis, sateen_quadrature quadrature,
                                    int count)
{
    sateen_rule *rule = &axis->rule;
    rule->count = count ? count : axis->modes + (quadrature == SATEEN_QUADRATURE_LOBATTO);
    SATEEN_TRY(sateen_quadrature_rule(quadrature, rule->count, rule->points, rule->weights));
    for (int p = 0; p < rule->count; p++) {
        double values[SATEEN_MAX_ORDER + 1];
        sateen_legendre(axis->modes - 1, rule->points[p], values);
        for (int e = 0; e < axis->modes; e++) axis->matrix[e][p] = rule->weights[p] * values[e];
    }
    return SATEEN_OK;
}

static void interpolate_axis(sateen_transform_axis *axis, bool keeps_bubble)
{
    int last = axis->modes - 1;
    axis->rule.count = axis->modes;
    axis->rule.points[0] = -1;
    axis->rule.points[last] = 1;
    axis->matrix[0][0] = axis->matrix[0][last] = sqrt(1.0 / 2);
    axis->matrix[1][0] = -sqrt(1.0 / 6);
    axis->matrix[1][last] = sqrt(1.0 / 6);
    if (last == 1) return;
    axis->matrix[2][0] = axis->matrix[2][2] = sqrt(2.0 / 45);
    axis->matrix[2][1] = -2 * sqrt(2.0 / 45);
    for (int p = 0; p < 3 && !keeps_bubble; p++)
        axis->matrix[0][p] += SATEEN_BUBBLE_SHARE * axis->matrix[2][p];
}

static sateen_status init_nodal(sateen_transform *transform,
                                const sateen_projection_options *options)
{
    const sateen_basis *basis = options->basis;
    if (basis->order != 1 && basis->order != 2)
        return sateen_fail(SATEEN_INVALID, "nodal interpolation needs order 1 or 2, not %d",
                           basis->order);
    sateen_directions quadratic = 0;
    for (int j = 0; j < basis->ndim; j++) {
        if (options->points[j] || options->quadrature != SATEEN_QUADRATURE_GAUSS)
            return sateen_fail(SATEEN_INVALID, "nodal interpolation has fixed nodes: it takes "
                                               "neither a quadrature nor a number of points");
        if (transform->axes[j].modes == 3) quadratic |= 1U << j;
    }
    if (basis->type != SATEEN_BASIS_TENSOR && __builtin_popcount(quadratic) > 1)
        transform->bubbles = quadratic;
    for (int j = 0; j < basis->ndim; j++)
        interpolate_axis(&transform->axes[j], transform->bubbles != 0);
    return SATEEN_OK;
}

sateen_status sateen_transform_init(sateen_transform *transform,
                                    const sateen_projection_options *options)
{
    const sateen_basis *basis = options->basis;
    SATEEN_TRY(sateen_basis_check(basis));
    transform->ndim = basis->ndim;
    transform->mode_count = sateen_basis_size(basis);
    sateen_basis_modes(basis, transform->modes);
    for (int j = 0; j < basis->ndim; j++)
        transform->axes[j].modes = sateen_basis_degree(basis, j) + 1;
    if (options->nodal) return init_nodal(transform, options);

    int64_t size = 1;
    for (int j = 0; j < basis->ndim; j++) {
        sateen_transform_axis *axis = &transform->axes[j];
        sateen_status status = integrate_axis(axis, options->quadrature, options->points[j]);
        if (status != SATEEN_OK)
            return sateen_fail(status, "direction %d: %s", j, sateen_last_error());
        size *= sateen_max(axis->rule.count, axis->modes);
    }
    if (size > SATEEN_MAX_CELL_POINTS)
        return sateen_fail(SATEEN_INVALID, "a cell would have %lld points: the limit is %d",
                           (long long)size, SATEEN_MAX_CELL_POINTS);
    return SATEEN_OK;
}

double sateen_axis_unit(const sateen_transform_axis *axis, int mode)
{
    double sum = 0;
    for (int p = 0; p < axis->rule.count; p++) sum += axis->matrix[mode][p];
    return fabs(sum) < 64 * DBL_EPSILON ? 0 : sum;
}
