/* The position map, B, J and the metric: loading them, and checking that they can be. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "kinetic/integrand.h"
#include "kinetic/source.h"

static sateen_place place_in(const sateen_field *field, int64_t cell)
{
    int64_t index[SATEEN_MAX_DIM];
    sateen_box_index(&field->layout, cell, index);
    return sateen_place_of(&field->grid, index);
}

/* The modes at the points that cut a cell into `order` equal parts in each direction. */
typedef struct {
    int side, count, modes;
    double values[SATEEN_MOST_SPECIES_MODES * SATEEN_MOST_SPECIES_MODES]; /* [mode][point] */
} lattice;

static void make_lattice(const sateen_basis *basis, lattice *out)
{
    int side = basis->order + 1;
    *out = (lattice){side, sateen_cube_size(side, basis->ndim), sateen_basis_size(basis), {0}};
    sateen_tabulate_modes(basis, side, (const double[]){-1, side == 3 ? 0 : 1, 1}, out->count,
                          out->values);
}

static double value_at(const lattice *points, const sateen_field *field, int64_t cell,
                       int component, int point)
{
    const double *expansion = field->data + (cell * field->components + component) * points->modes;
    double value = 0.0;
    for (int k = 0; k < points->modes; k++)
        value += points->values[k * points->count + point] * expansion[k];
    return value;
}

static sateen_status check_monotonic(const sateen_species *species, const sateen_field *map)
{
    lattice points;
    make_lattice(&map->basis, &points);
    int64_t cells = sateen_box_volume(&map->layout);
    for (int j = 0, stride = 1; j < species->cdim; j++, stride *= points.side) {
        int component = sateen_position_component(species, j);
        double trend = 0.0;
        for (int64_t cell = 0; cell < cells; cell++)
            trend += map->data[(cell * map->components + component) * points.modes + 1 + j];
        for (int64_t i = 0; i < cells * points.count; i++) {
            int64_t cell = i / points.count;
            int point = (int)(i % points.count);
            if (point / stride % points.side == 0) continue;
            double from = value_at(&points, map, cell, component, point - stride);
            double to = value_at(&points, map, cell, component, point);
            if (copysign(1.0, trend) * (to - from) > 1e-14 * fabs(to)) continue;
            return sateen_fail(
                SATEEN_INVALID,
                "the position map is not monotonic: coordinate %d goes from %g to %g "
                "in %s",
                j, from, to, place_in(map, cell).text);
        }
    }
    return SATEEN_OK;
}

/* B or J may vanish on a face, as on an axis, but no further. */
static sateen_status check_positive(const char *what, const sateen_field *field)
{
    lattice points;
    make_lattice(&field->basis, &points);
    for (int64_t cell = 0; cell < sateen_box_volume(&field->layout); cell++) {
        double average = field->data[cell * points.modes] * points.values[0], lowest = average;
        for (int point = 0; point < points.count; point++)
            lowest = fmin(lowest, value_at(&points, field, cell, 0, point));
        if (average > 0 && lowest >= -1e-12 * average) continue;
        return sateen_fail(SATEEN_INVALID, "%s must be positive, but is %g in %s", what, lowest,
                           place_in(field, cell).text);
    }
    return SATEEN_OK;
}

static sateen_status check_definite(const sateen_field *metric)
{
    int64_t modes = sateen_basis_size(&metric->basis);
    for (int64_t cell = 0; cell < sateen_box_volume(&metric->layout); cell++) {
        double minors[3];
        const double *entries = metric->data + cell * 6 * modes;
        double determinant = sateen_metric_minors(entries, modes, minors);
        if (entries[0] > 0 && minors[2] > 0 && determinant > 0) continue;
        return sateen_fail(SATEEN_INVALID, "the inverse metric is not positive definite in %s",
                           place_in(metric, cell).text);
    }
    return SATEEN_OK;
}

static sateen_status check_values(const sateen_species *species, sateen_species_part part,
                                  const char *what, const sateen_field *field)
{
    int64_t values = field->components * sateen_basis_size(&field->basis);
    for (int64_t i = 0; i < sateen_box_volume(&field->layout) * values; i++)
        if (!isfinite(field->data[i]))
            return sateen_fail(SATEEN_NOT_FINITE, "%s is not finite in %s", what,
                               place_in(field, i / values).text);
    if (part == SATEEN_PART_POSITION_MAP) return check_monotonic(species, field);
    return part == SATEEN_PART_INVERSE_METRIC ? check_definite(field) : check_positive(what, field);
}

/* Gives a map with one component for each direction Gkeyll's three. */
static sateen_status widen_map(const sateen_species *species, sateen_field *map)
{
    sateen_field wide = *map;
    wide.components = 3;
    SATEEN_TRY(sateen_host_field_alloc(&wide));
    int64_t modes = sateen_basis_size(&map->basis);
    for (int64_t cell = 0; cell < sateen_box_volume(&map->layout); cell++)
        for (int j = 0; j < species->cdim; j++)
            memcpy(wide.data + (cell * 3 + sateen_position_component(species, j)) * modes,
                   map->data + (cell * species->cdim + j) * modes, (size_t)modes * sizeof(double));
    free(map->data);
    *map = wide;
    return SATEEN_OK;
}

static sateen_status load_part(sateen_species *species, sateen_species_part part,
                               const sateen_geometry *source, const sateen_species_options *options)
{
    static const char *const names[] = {"bmag", "jacobgeo", "the inverse metric",
                                        "the position map"};
    static const int components[] = {1, 1, 6, 3};
    if (!sateen_geometry_is_given(source)) return SATEEN_OK;
    const char *what = names[part];
    bool is_map = part == SATEEN_PART_POSITION_MAP;
    if (source->function)
        SATEEN_TRY(sateen_check_function(what, source->function, species->cdim,
                                         is_map ? species->cdim : components[part]));
    sateen_field field = sateen_configuration_field(species, 0);
    sateen_status status = sateen_source_load(species->ctx, what, source, options, &field);
    if (status == SATEEN_OK && is_map && field.components == species->cdim)
        status = widen_map(species, &field);
    sateen_geometry_field *kept = &species->geometry[part];
    kept->host = field.data;
    SATEEN_TRY(status);
    if (field.components != components[part])
        return sateen_fail(SATEEN_INVALID,
                           "%s%s%s has %" PRId64
                           " components of %d modes, not %d: is it in another "
                           "basis?",
                           what, source->path ? " in " : "", source->path ? source->path : "",
                           field.components, sateen_basis_size(&field.basis), components[part]);
    SATEEN_TRY(check_values(species, part, what, &field));
    for (int c = 0; source->function && c < source->function->components; c++)
        kept->device.constant[is_map ? sateen_position_component(species, c) : c] =
            sateen_constant_directions(source->function, c);
    if (!species->ctx->cuda)
        return sateen_field_array_create(species->ctx, &field, &kept->device.array);
    size_t bytes;
    SATEEN_TRY(sateen_field_bytes(&field, &bytes));
    field.data = NULL;
    status = sateen_alloc_copy(species->ctx, kept->host, bytes, (void **)&field.data);
    if (status == SATEEN_OK)
        status = sateen_field_array_create(species->ctx, &field, &kept->device.array);
    kept->device.array.field.data = field.data;
    return status;
}

/* B as a function of the grid's coordinates, through a copy of the map that any device can read. */
static sateen_status compose_with_map(const sateen_species *species, const sateen_function *bmag,
                                      sateen_function **out)
{
    SATEEN_TRY(sateen_check_function("bmag", bmag, species->cdim, 1));
    sateen_function *function;
    SATEEN_TRY(sateen_function_begin(species->cdim, 1, &function));
    sateen_field map = sateen_configuration_field(species, 3);
    map.data = species->geometry[SATEEN_PART_POSITION_MAP].host;
    sateen_local_field copy = species->geometry[SATEEN_PART_POSITION_MAP].device;
    sateen_status status = sateen_field_array_create(NULL, &map, &copy.array);
    if (status == SATEEN_OK) {
        sateen_graph *graph = &function->graph;
        sateen_node positions[SATEEN_MAX_CDIM];
        for (int j = 0; j < species->cdim; j++)
            positions[j] =
                sateen_geometry_value(graph, &copy, sateen_position_component(species, j));
        status = sateen_function_inline(graph, bmag, sateen_leaf(graph, SATEEN_OP_TIME, 0),
                                        positions, function->outputs);
    }
    sateen_resource_release(copy.array.array);
    return sateen_function_finish(function, status, out);
}

sateen_status sateen_load_geometry(sateen_species *species, const sateen_species_options *options)
{
    SATEEN_TRY(load_part(species, SATEEN_PART_POSITION_MAP, &options->position_map, options));
    SATEEN_TRY(load_part(species, SATEEN_PART_JACOBGEO, &options->jacobgeo, options));
    SATEEN_TRY(load_part(species, SATEEN_PART_INVERSE_METRIC, &options->inverse_metric, options));
    if (!options->bmag.function || !sateen_species_has(species, SATEEN_PART_POSITION_MAP))
        return load_part(species, SATEEN_PART_BMAG, &options->bmag, options);
    sateen_function *mapped;
    SATEEN_TRY(compose_with_map(species, options->bmag.function, &mapped));
    sateen_status status =
        load_part(species, SATEEN_PART_BMAG, &(sateen_geometry){.function = mapped}, options);
    sateen_function_destroy(mapped);
    return status;
}

double sateen_metric_minors(const double *entries, int64_t stride, double minors[3])
{
    double xx = entries[0], xy = entries[stride], xz = entries[2 * stride];
    double yy = entries[3 * stride], yz = entries[4 * stride], zz = entries[5 * stride];
    minors[0] = yy * zz - yz * yz;
    minors[1] = xx * zz - xz * xz;
    minors[2] = xx * yy - xy * xy;
    return xx * minors[0] - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz);
}
