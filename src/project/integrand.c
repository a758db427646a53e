#include "project/integrand.h"

#include "function/function.h"
#include "runtime/error.h"

sateen_status sateen_check_coordinates(const sateen_function *function, const sateen_function *map,
                                       int ndim)
{
    if (map && map->ndim != ndim)
        return sateen_fail(SATEEN_INVALID, "the map takes %d coordinates, but the grid has %d",
                           map->ndim, ndim);
    if (function->ndim != (map ? map->components : ndim))
        return sateen_fail(SATEEN_INVALID, "the function takes %d coordinates, but the %s %d",
                           function->ndim, map ? "map gives" : "grid has",
                           map ? map->components : ndim);
    return SATEEN_OK;
}

static sateen_status check_shapes(int ndim, const sateen_projection_options *options)
{
    const sateen_function *function = options->function, *map = options->map;
    if (options->components < 0 || options->components > SATEEN_MAX_COMPONENTS)
        return sateen_fail(SATEEN_INVALID, "components is %lld: it must be 1 to %d",
                           (long long)options->components, SATEEN_MAX_COMPONENTS);
    if (!function) return map ? sateen_fail(SATEEN_INVALID, "a map needs a function") : SATEEN_OK;
    if (options->components && options->components != function->components)
        return sateen_fail(SATEEN_INVALID, "components is %lld, but the function has %d",
                           (long long)options->components, function->components);
    return sateen_check_coordinates(function, map, ndim);
}

/* The coordinates whose NaN is sure to reach the node, given those of the nodes before it. */
static sateen_directions nans_carried(const sateen_expression *node, const sateen_directions *known)
{
    sateen_directions a = known[node->operands[0]], b = known[node->operands[1]];
    switch (node->op) {
    case SATEEN_OP_COORDINATE: return node->cells;
    case SATEEN_OP_SELECT: return b & known[node->operands[2]];
    case SATEEN_OP_ADD:
    case SATEEN_OP_SUBTRACT:
    case SATEEN_OP_MULTIPLY:
    case SATEEN_OP_DIVIDE: return a | b;
    default:
        if (node->op >= SATEEN_ARITHMETIC_COUNT || sateen_operations[node->op].operands > 1)
            return 0;
        return isnan(sateen_operations[node->op].apply(NAN, 0, 0)) ? a : 0;
    }
}

/* A map that fails gives NaN, which a comparison in the function could hide. So each component
 * that might do that gets a factor which is NaN there, and 1 elsewhere. */
static sateen_status pass_on_nans(sateen_problem *problem, const sateen_function *function,
                                  const sateen_node *mapped, sateen_node *outputs)
{
    sateen_graph *graph = &problem->graph;
    const sateen_expression *nodes = function->graph.nodes;
    sateen_directions *carried;
    SATEEN_TRY(sateen_arena_array(&problem->arena, function->graph.count, &carried));
    for (sateen_node n = 0; n < function->graph.count; n++)
        carried[n] = nans_carried(&nodes[n], carried);
    for (int c = 0; c < function->components; c++) {
        sateen_node output = function->outputs[c];
        for (int j = 0; j < function->ndim; j++) {
            if (!sateen_has(nodes[output].cells & ~carried[output], j) ||
                graph->nodes[mapped[j]].op == SATEEN_OP_COORDINATE)
                continue;
            sateen_node is_nan = sateen_unary(graph, SATEEN_OP_ISNAN, mapped[j]);
            sateen_node factor =
                sateen_ternary(graph, SATEEN_OP_SELECT, is_nan, sateen_constant(graph, NAN),
                               sateen_constant(graph, 1));
            outputs[c] = sateen_binary(graph, SATEEN_OP_MULTIPLY, outputs[c], factor);
        }
    }
    return graph->status;
}

sateen_status sateen_add_integrand(sateen_problem *problem,
                                   const sateen_projection_options *options,
                                   const sateen_node **outputs, int *count)
{
    SATEEN_TRY(check_shapes(problem->grid.ndim, options));
    sateen_graph *graph = &problem->graph;
    *count = options->components ? (int)options->components : 1;
    if (options->function) *count = options->function->components;
    sateen_node *nodes;
    SATEEN_TRY(sateen_arena_array(&problem->arena, *count, &nodes));
    *outputs = nodes;
    if (!options->function) {
        for (int c = 0; c < *count; c++) nodes[c] = sateen_leaf(graph, SATEEN_OP_INPUT, c);
        return graph->status;
    }
    sateen_node time = sateen_leaf(graph, SATEEN_OP_TIME, 0);
    sateen_node coordinates[SATEEN_MAX_DIM], mapped[SATEEN_MAX_DIM];
    sateen_coordinates(graph, problem->grid.ndim, coordinates);
    if (options->map)
        SATEEN_TRY(sateen_function_inline(graph, options->map, time, coordinates, mapped));
    SATEEN_TRY(sateen_function_inline(graph, options->function, time,
                                      options->map ? mapped : coordinates, nodes));
    if (options->map) SATEEN_TRY(pass_on_nans(problem, options->function, mapped, nodes));
    return SATEEN_OK;
}

sateen_status sateen_keep_nodes_only(sateen_problem *problem, const sateen_node **outputs,
                                     int count)
{
    if (!problem->transform.bubbles) return SATEEN_OK;
    sateen_graph *graph = &problem->graph;
    sateen_node *gated;
    SATEEN_TRY(sateen_arena_array(&problem->arena, count, &gated));
    sateen_node middles = 0;
    for (int j = 0; j < problem->grid.ndim; j++) {
        if (!sateen_has(problem->transform.bubbles, j)) continue;
        sateen_node xi = sateen_leaf(graph, SATEEN_OP_REFERENCE, j);
        middles =
            sateen_binary(graph, SATEEN_OP_ADD, middles, sateen_unary(graph, SATEEN_OP_NOT, xi));
    }
    sateen_node is_node =
        sateen_binary(graph, SATEEN_OP_LESS_EQUAL, middles, sateen_constant(graph, 1));
    for (int c = 0; c < count; c++)
        gated[c] = sateen_ternary(graph, SATEEN_OP_SELECT, is_node, (*outputs)[c], 0);
    *outputs = gated;
    return graph->status;
}
