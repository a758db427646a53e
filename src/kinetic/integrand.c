#include "kinetic/integrand.h"

static sateen_node times(sateen_graph *graph, sateen_node a, sateen_node b)
{
    return sateen_binary(graph, SATEEN_OP_MULTIPLY, a, b);
}

static sateen_node over(sateen_graph *graph, sateen_node a, sateen_node b)
{
    return sateen_binary(graph, SATEEN_OP_DIVIDE, a, b);
}

static sateen_node is_positive(sateen_graph *graph, sateen_node a)
{
    return sateen_binary(graph, SATEEN_OP_LESS, sateen_constant(graph, 0.0), a);
}

/* A Maxwellian's parameters are known only in the range of a run. So the functions that read them
 * take that range's first cell under these names, one for each configuration direction. */
static const char *const first_cell_names[] = {"first cell 0", "first cell 1", "first cell 2"};

sateen_directions sateen_constant_directions(const sateen_function *function, int component)
{
    const sateen_expression *node = &function->graph.nodes[function->outputs[component]];
    return ~(sateen_directions)(node->cells | node->slots);
}

/* `cell` gives a cell in which the field is known. */
static sateen_node local_value(sateen_graph *graph, const sateen_local_field *field, int component,
                               sateen_node *cell)
{
    sateen_node xi[SATEEN_MAX_DIM] = {0};
    for (int j = 0; j < field->array.field.grid.ndim; j++) {
        if (sateen_has(field->constant[component], j)) continue;
        cell[j] = sateen_leaf(graph, SATEEN_OP_CELL, j);
        xi[j] = sateen_leaf(graph, SATEEN_OP_REFERENCE, j);
    }
    return sateen_field_value(graph, &field->array, cell, xi, component);
}

sateen_node sateen_geometry_value(sateen_graph *graph, const sateen_local_field *field,
                                  int component)
{
    const sateen_box *layout = &field->array.field.layout;
    sateen_node cell[SATEEN_MAX_DIM] = {0};
    for (int j = 0; j < layout->ndim; j++)
        cell[j] = sateen_constant(graph, (double)layout->begin[j]);
    return local_value(graph, field, component, cell);
}

static sateen_node parameter_value(sateen_graph *graph, const sateen_local_field *field,
                                   int component)
{
    sateen_node cell[SATEEN_MAX_DIM] = {0};
    for (int j = 0; j < SATEEN_MAX_CDIM; j++)
        cell[j] = sateen_named_parameter(graph, first_cell_names[j]);
    return local_value(graph, field, component, cell);
}

/* B or J, which is 1 if the species has none. */
static sateen_node geometry_factor(sateen_graph *graph, const sateen_species *species,
                                   sateen_species_part part)
{
    if (!sateen_species_has(species, part)) return sateen_constant(graph, 1.0);
    return sateen_geometry_value(graph, &species->geometry[part].device, 0);
}

static void add_positions(sateen_graph *graph, const sateen_species *species, sateen_node *out)
{
    sateen_coordinates(graph, species->cdim, out);
    for (int j = 0; j < species->cdim && sateen_species_has(species, SATEEN_PART_POSITION_MAP); j++)
        out[j] = sateen_geometry_value(graph, &species->geometry[SATEEN_PART_POSITION_MAP].device,
                                       sateen_position_component(species, j));
}

/* A physical velocity, and its share of the velocity Jacobian. */
typedef struct {
    sateen_node value, jacobian;
} velocity_nodes;

/* `direction` is where the velocity lies in the plan's grid. */
static velocity_nodes add_velocity(sateen_graph *graph, const sateen_species *species, int velocity,
                                   int direction)
{
    if (!species->has_velocity_map)
        return (velocity_nodes){sateen_leaf(graph, SATEEN_OP_COORDINATE, direction),
                                sateen_constant(graph, 1.0)};
    const sateen_velocity_axis *axis = &species->axes[velocity];
    sateen_node cell = sateen_leaf(graph, SATEEN_OP_CELL, direction), columns[3];
    for (int i = 0; i < 3; i++)
        columns[i] = sateen_load_from(
            graph, axis->table,
            sateen_with_constant(graph, SATEEN_OP_ADD, cell, (double)(i * axis->cells)));
    sateen_node xi = sateen_leaf(graph, SATEEN_OP_REFERENCE, direction);
    return (velocity_nodes){sateen_ternary(graph, SATEEN_OP_FMA, xi, columns[1], columns[0]),
                            columns[2]};
}

sateen_status sateen_function_integrand(const sateen_species *species, const sateen_function *f,
                                        bool folds, sateen_function **out)
{
    sateen_function *function;
    SATEEN_TRY(sateen_function_begin(species->grid.ndim, 1, &function));
    sateen_graph *graph = &function->graph;
    sateen_node coordinates[SATEEN_MAX_DIM], jacobians[SATEEN_MAX_DIM], value = 0;
    add_positions(graph, species, coordinates);
    for (int j = 0; j < species->vdim; j++) {
        velocity_nodes velocity = add_velocity(graph, species, j, species->cdim + j);
        coordinates[species->cdim + j] = velocity.value;
        jacobians[j] = velocity.jacobian;
    }
    sateen_status status = sateen_function_inline(graph, f, sateen_leaf(graph, SATEEN_OP_TIME, 0),
                                                  coordinates, &value);
    for (int j = 0; j < species->vdim; j++) value = times(graph, value, jacobians[j]);
    if (folds)
        value = times(graph, value,
                      times(graph, geometry_factor(graph, species, SATEEN_PART_BMAG),
                            geometry_factor(graph, species, SATEEN_PART_JACOBGEO)));
    function->outputs[0] = value;
    return sateen_function_finish(function, status, out);
}

sateen_status sateen_profile_integrand(const sateen_species *species,
                                       const sateen_distribution_options *options,
                                       sateen_function **out)
{
    int first_temperature = 1 + sateen_drifts(&species->kinetics);
    int count = first_temperature + (options->perpendicular_temperature ? 2 : 1);
    sateen_function *function;
    SATEEN_TRY(sateen_function_begin(species->cdim, count + 2, &function));
    sateen_graph *graph = &function->graph;
    sateen_node *outputs = function->outputs, positions[SATEEN_MAX_CDIM];
    sateen_node time = sateen_leaf(graph, SATEEN_OP_TIME, 0);
    add_positions(graph, species, positions);
    const struct {
        const sateen_function *function;
        int place;
    } profiles[] = {{options->density, 0},
                    {options->drift, 1},
                    {options->temperature, first_temperature},
                    {options->perpendicular_temperature, first_temperature + 1}};
    for (size_t i = 0; i < SATEEN_LENGTH(profiles); i++)
        if (profiles[i].function)
            sateen_function_inline(graph, profiles[i].function, time, positions,
                                   outputs + profiles[i].place);

    sateen_node coldest =
        sateen_binary(graph, SATEEN_OP_FMIN, outputs[first_temperature], outputs[count - 1]);
    outputs[count] = sateen_with_constant(graph, SATEEN_OP_LESS, outputs[0], 0.0);
    outputs[count + 1] =
        sateen_binary(graph, SATEEN_OP_AND, is_positive(graph, outputs[0]),
                      sateen_with_constant(graph, SATEEN_OP_LESS_EQUAL, coldest, 0.0));
    for (int c = first_temperature; c < count; c++)
        outputs[c] =
            sateen_with_constant(graph, SATEEN_OP_DIVIDE, outputs[c], species->kinetics.mass);
    return sateen_function_finish(function, SATEEN_OK, out);
}

/* What a Maxwellian has that depends on the position alone. */
typedef struct {
    sateen_node amplitude;
    sateen_node drifts[3];
    sateen_node square_rate; /* -1 / (2 theta) */
    sateen_node mu_rate;     /* -B / (m theta) */
} maxwellian_nodes;

static maxwellian_nodes add_maxwellian(sateen_graph *graph, const sateen_species *species,
                                       const sateen_local_field *parameters)
{
    maxwellian_nodes nodes = {0};
    int drifts = sateen_drifts(&species->kinetics);
    for (int i = 0; i < drifts; i++) nodes.drifts[i] = parameter_value(graph, parameters, 1 + i);
    sateen_node density = parameter_value(graph, parameters, 0);
    sateen_node parallel = parameter_value(graph, parameters, 1 + drifts);
    sateen_node perpendicular =
        parameter_value(graph, parameters, (int)parameters->array.field.components - 1);

    /* An expansion may dip below zero at a point, which then has no particles. */
    sateen_node lowest = sateen_binary(graph, SATEEN_OP_FMIN, parallel, perpendicular);
    sateen_node has_particles =
        is_positive(graph, sateen_binary(graph, SATEEN_OP_FMIN, density, lowest));
    sateen_node one = sateen_constant(graph, 1.0);
    density = sateen_ternary(graph, SATEEN_OP_SELECT, has_particles, density, 0);
    parallel = sateen_ternary(graph, SATEEN_OP_SELECT, is_positive(graph, parallel), parallel, one);
    perpendicular = sateen_ternary(graph, SATEEN_OP_SELECT, is_positive(graph, perpendicular),
                                   perpendicular, one);

    sateen_node spread = sateen_with_constant(graph, SATEEN_OP_MULTIPLY, parallel, 2 * M_PI);
    nodes.amplitude =
        over(graph, density, sateen_with_constant(graph, SATEEN_OP_POW, spread, 0.5 * drifts));
    nodes.square_rate = over(graph, sateen_constant(graph, -0.5), parallel);
    if (!species->kinetics.is_gyrokinetic) {
        nodes.amplitude =
            over(graph, nodes.amplitude, geometry_factor(graph, species, SATEEN_PART_JACOBGEO));
        return nodes;
    }
    sateen_node bmag = geometry_factor(graph, species, SATEEN_PART_BMAG);
    nodes.amplitude = times(graph, nodes.amplitude, bmag);
    if (!sateen_has_mu(&species->kinetics)) return nodes;
    nodes.amplitude =
        over(graph, nodes.amplitude,
             sateen_with_constant(graph, SATEEN_OP_MULTIPLY, perpendicular, 2 * M_PI));
    nodes.mu_rate = over(
        graph, bmag,
        sateen_with_constant(graph, SATEEN_OP_MULTIPLY, perpendicular, -species->kinetics.mass));
    return nodes;
}

static sateen_node add_factor(sateen_graph *graph, const sateen_species *species,
                              const maxwellian_nodes *nodes, int j, int direction)
{
    velocity_nodes velocity = add_velocity(graph, species, j, direction);
    sateen_node exponent;
    if (j < sateen_drifts(&species->kinetics)) {
        sateen_node peculiar =
            sateen_binary(graph, SATEEN_OP_SUBTRACT, velocity.value, nodes->drifts[j]);
        exponent = times(graph, times(graph, peculiar, peculiar), nodes->square_rate);
    } else {
        exponent = times(graph, velocity.value, nodes->mu_rate);
    }
    return times(graph, sateen_unary(graph, SATEEN_OP_EXP, exponent), velocity.jacobian);
}

static sateen_node add_metric_exponential(sateen_graph *graph, const sateen_species *species,
                                          const maxwellian_nodes *nodes)
{
    const sateen_local_field *metric = &species->geometry[SATEEN_PART_INVERSE_METRIC].device;
    sateen_node peculiar[3], exponent = 0;
    for (int j = 0; j < 3; j++)
        peculiar[j] = sateen_binary(graph, SATEEN_OP_SUBTRACT,
                                    add_velocity(graph, species, j, species->cdim + j).value,
                                    nodes->drifts[j]);
    for (int j = 0; j < 3; j++) {
        for (int i = 0; i <= j; i++) {
            sateen_node rate =
                times(graph, sateen_geometry_value(graph, metric, sateen_pair_index(3, i, j)),
                      sateen_with_constant(graph, SATEEN_OP_MULTIPLY, nodes->square_rate,
                                           i == j ? 1 : 2));
            exponent = sateen_ternary(graph, SATEEN_OP_FMA, times(graph, rate, peculiar[i]),
                                      peculiar[j], exponent);
        }
    }
    return sateen_unary(graph, SATEEN_OP_EXP, exponent);
}

sateen_status sateen_maxwellian_integrand(const sateen_species *species,
                                          const sateen_local_field *parameters,
                                          const sateen_local_field *ratio, sateen_function **out)
{
    sateen_function *function;
    SATEEN_TRY(sateen_function_begin(species->grid.ndim, 1, &function));
    sateen_graph *graph = &function->graph;
    maxwellian_nodes nodes = add_maxwellian(graph, species, parameters);
    sateen_node value = nodes.amplitude;
    if (ratio) value = times(graph, value, parameter_value(graph, ratio, 0));
    if (ratio && species->kinetics.is_gyrokinetic)
        value = times(graph, value, geometry_factor(graph, species, SATEEN_PART_JACOBGEO));
    if (sateen_species_has(species, SATEEN_PART_INVERSE_METRIC))
        value = times(graph, value, add_metric_exponential(graph, species, &nodes));
    else
        for (int j = 0; j < species->vdim; j++)
            value = times(graph, value, add_factor(graph, species, &nodes, j, species->cdim + j));
    function->outputs[0] = value;
    return sateen_function_finish(function, SATEEN_OK, out);
}

sateen_status sateen_factor_integrand(const sateen_species *species,
                                      const sateen_local_field *parameters, int velocity,
                                      sateen_function **out)
{
    sateen_function *function;
    SATEEN_TRY(sateen_function_begin(species->cdim + 1, 1, &function));
    sateen_graph *graph = &function->graph;
    maxwellian_nodes nodes = add_maxwellian(graph, species, parameters);
    sateen_node value = add_factor(graph, species, &nodes, velocity, species->cdim);
    function->outputs[0] = velocity == 0 ? times(graph, nodes.amplitude, value) : value;
    return sateen_function_finish(function, SATEEN_OK, out);
}

sateen_run_options sateen_maxwellian_options(const sateen_box *range,
                                             sateen_parameter parameters[SATEEN_MAX_CDIM])
{
    for (int j = 0; j < SATEEN_MAX_CDIM; j++)
        parameters[j] =
            (sateen_parameter){first_cell_names[j], j < range->ndim ? (double)range->begin[j] : 0};
    return *SATEEN_RUN_OPTIONS(.parameter_count = SATEEN_MAX_CDIM, .parameters = parameters);
}
