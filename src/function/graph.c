/* The public face of the graph, which checks what callers pass. */
#include <stdlib.h>
#include <string.h>

#include "function/function.h"
#include "runtime/error.h"
#include "runtime/integer.h"
#include "runtime/text.h"

#define refuse(graph, ...) ((graph)->status = sateen_fail(SATEEN_INVALID, __VA_ARGS__), 0)

sateen_status sateen_graph_create(sateen_graph **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = malloc(sizeof **out);
    if (!*out) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a graph");
    sateen_status status = sateen_graph_init(*out);
    if (status != SATEEN_OK) {
        sateen_graph_destroy(*out);
        *out = NULL;
    }
    return status;
}

void sateen_graph_destroy(sateen_graph *graph)
{
    if (graph) sateen_graph_clear(graph);
    free(graph);
}

sateen_status sateen_graph_status(const sateen_graph *graph)
{
    return graph ? graph->status : sateen_fail(SATEEN_INVALID, "graph is NULL");
}

static bool failed(const sateen_graph *graph)
{
    return sateen_graph_status(graph) != SATEEN_OK;
}

sateen_status sateen_graph_check_nodes(const sateen_graph *graph, int count,
                                       const sateen_node *nodes)
{
    SATEEN_TRY(sateen_graph_status(graph));
    if (!nodes) return sateen_fail(SATEEN_INVALID, "a list of nodes is NULL");
    for (int i = 0; i < count; i++) {
        bool exists = nodes[i] >= 0 && nodes[i] < graph->count;
        if (!exists || graph->nodes[nodes[i]].op == SATEEN_OP_ARGUMENTS ||
            graph->nodes[nodes[i]].op == SATEEN_OP_CALL)
            return sateen_fail(SATEEN_INVALID, "%d is not a node of this graph", nodes[i]);
    }
    return SATEEN_OK;
}

sateen_node sateen_graph_constant(sateen_graph *graph, double value)
{
    return failed(graph) ? 0 : sateen_constant(graph, value);
}

sateen_node sateen_graph_time(sateen_graph *graph)
{
    return failed(graph) ? 0 : sateen_leaf(graph, SATEEN_OP_TIME, 0);
}

sateen_node sateen_graph_coordinate(sateen_graph *graph, int direction)
{
    if (failed(graph)) return 0;
    if (direction < 0 || direction >= SATEEN_MAX_DIM)
        return refuse(graph, "there is no direction %d: they run from 0 to %d", direction,
                      SATEEN_MAX_DIM - 1);
    return sateen_leaf(graph, SATEEN_OP_COORDINATE, direction);
}

sateen_node sateen_graph_parameter(sateen_graph *graph, const char *name)
{
    if (failed(graph)) return 0;
    if (!name || !*name) return refuse(graph, "a parameter needs a name");
    return sateen_named_parameter(graph, name);
}

const char *sateen_graph_operation(int index, int *operands)
{
    if (index < 0 || index >= SATEEN_ARITHMETIC_COUNT - SATEEN_FIRST_FUNCTION) return NULL;
    if (operands) *operands = sateen_operations[SATEEN_FIRST_FUNCTION + index].operands;
    return sateen_operations[SATEEN_FIRST_FUNCTION + index].name;
}

static sateen_node unknown_operation(sateen_graph *graph, const char *name)
{
    const char *names[SATEEN_ARITHMETIC_COUNT];
    size_t count = 0;
    while ((names[count] = sateen_graph_operation((int)count, NULL))) count++;
    const char *nearest = sateen_nearest_name(name, names, count);
    if (!nearest) return refuse(graph, "unknown operation '%.80s'", name);
    return refuse(graph, "unknown operation '%.80s'; did you mean '%s'?", name, nearest);
}

sateen_node sateen_graph_apply(sateen_graph *graph, const char *operation, int count,
                               const sateen_node *operands)
{
    if (failed(graph)) return 0;
    if (!operation) return refuse(graph, "operation is NULL");
    bool swapped = strcmp(operation, ">") == 0 || strcmp(operation, ">=") == 0;
    sateen_op op;
    if (swapped)
        op = operation[1] ? SATEEN_OP_LESS_EQUAL : SATEEN_OP_LESS;
    else if (!sateen_operation_find(operation, &op))
        return unknown_operation(graph, operation);
    if (op == SATEEN_OP_SUBTRACT && count == 1) op = SATEEN_OP_NEGATE;
    int wanted = sateen_operations[op].operands;
    if (count != wanted)
        return refuse(graph, "'%s' takes %d operand%s, not %d", operation, wanted,
                      wanted == 1 ? "" : "s", count);
    graph->status = sateen_graph_check_nodes(graph, count, operands);
    if (failed(graph)) return 0;
    sateen_node all[SATEEN_MAX_OPERANDS] = {0};
    for (int i = 0; i < count; i++) all[swapped ? 1 - i : i] = operands[i];
    return sateen_ternary(graph, op, all[0], all[1], all[2]);
}

static sateen_status check_call(const sateen_graph *graph, const sateen_function *function,
                                sateen_node time, int count, const sateen_node *arguments)
{
    if (count != function->ndim)
        return sateen_fail(SATEEN_INVALID, "the function takes %d coordinate%s, not %d",
                           function->ndim, function->ndim == 1 ? "" : "s", count);
    SATEEN_TRY(sateen_graph_check_nodes(graph, count, arguments));
    SATEEN_TRY(sateen_graph_check_nodes(graph, 1, &time));
    if (sateen_is_uniform(&graph->nodes[time])) return SATEEN_OK;
    for (sateen_node n = 0; n < function->graph.count; n++)
        if (function->graph.nodes[n].op == SATEEN_OP_CALL)
            return sateen_fail(SATEEN_INVALID,
                               "the time given to a callback must be the same at every point");
    return SATEEN_OK;
}

sateen_status sateen_graph_call(sateen_graph *graph, const sateen_function *function,
                                sateen_node time, int count, const sateen_node *arguments,
                                sateen_node *results)
{
    if (!graph) return sateen_graph_status(graph);
    if (!function || !results) {
        if (!failed(graph))
            graph->status = sateen_fail(SATEEN_INVALID, "function or results is NULL");
        return graph->status;
    }
    if (!failed(graph)) graph->status = check_call(graph, function, time, count, arguments);
    if (!failed(graph)) sateen_function_inline(graph, function, time, arguments, results);
    if (failed(graph)) memset(results, 0, (size_t)function->components * sizeof *results);
    return graph->status;
}

sateen_status sateen_function_from_graph(const sateen_graph *graph, int ndim, int components,
                                         const sateen_node *outputs, sateen_function **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    SATEEN_TRY(sateen_graph_status(graph));
    sateen_function *function;
    SATEEN_TRY(sateen_function_begin(ndim, components, &function));
    sateen_status status = sateen_graph_check_nodes(graph, components, outputs);
    for (int c = 0; c < components && status == SATEEN_OK; c++) {
        unsigned beyond = (unsigned)graph->nodes[outputs[c]].cells >> ndim;
        if (beyond)
            status = sateen_fail(SATEEN_INVALID,
                                 "component %d uses x%d, but the function has %d coordinate%s", c,
                                 ndim + __builtin_ctz(beyond), ndim, ndim == 1 ? "" : "s");
    }
    if (status == SATEEN_OK) {
        sateen_node coordinates[SATEEN_MAX_DIM] = {0};
        sateen_coordinates(&function->graph, ndim, coordinates);
        sateen_node time = sateen_leaf(&function->graph, SATEEN_OP_TIME, 0);
        status = sateen_graph_import(&function->graph, graph, outputs, components, coordinates,
                                     time, function->outputs);
    }
    return sateen_function_finish(function, status, out);
}
