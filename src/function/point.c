#include "function/point.h"

#include <stdlib.h>
#include <string.h>

#include "function/function.h"
#include "runtime/error.h"
#include "runtime/float_mode.h"

static const sateen_parameter *find_parameter(sateen_parameters given, const char *name)
{
    for (int64_t i = 0; i < given.count && given.list; i++)
        if (given.list[i].name && strcmp(given.list[i].name, name) == 0) return &given.list[i];
    return NULL;
}

void sateen_point_set_parameters(const sateen_graph *graph, sateen_parameters given, double *values)
{
    for (sateen_node n = 0; n < graph->count; n++) {
        if (graph->nodes[n].op != SATEEN_OP_PARAMETER) continue;
        const sateen_parameter *found =
            find_parameter(given, graph->parameters[graph->nodes[n].index]);
        values[n] = found ? found->value : NAN;
    }
}

/* The results of calls follow the nodes' values, and a call's own value says where. */
sateen_status sateen_point_prepare(const sateen_graph *graph, sateen_parameters given,
                                   double **values)
{
    *values = NULL;
    size_t length = (size_t)graph->count;
    for (sateen_node n = 0; n < graph->count; n++) {
        const sateen_expression *node = &graph->nodes[n];
        if (node->op == SATEEN_OP_PARAMETER &&
            !find_parameter(given, graph->parameters[node->index]))
            return sateen_fail(SATEEN_INVALID, "the parameter '%s' has no value",
                               graph->parameters[node->index]);
        if (node->op != SATEEN_OP_CALL) continue;
        const sateen_call *call = &graph->resources[node->index]->call;
        if (!call->batch && !call->callback)
            return sateen_fail(SATEEN_INVALID, "the function has code for the GPU alone");
        length += (size_t)call->components;
    }
    *values = malloc(length * sizeof **values);
    if (!*values) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a graph's values");
    sateen_point_set_parameters(graph, given, *values);
    return SATEEN_OK;
}

static sateen_status call_host(const sateen_graph *graph, sateen_node node, const double *values,
                               double **results)
{
    sateen_node arguments[SATEEN_MAX_DIM];
    const sateen_call *call = sateen_call_arguments(graph, node, arguments);
    double x[SATEEN_MAX_DIM], time = values[graph->nodes[node].operands[1]], *out = *results;
    for (int j = 0; j < call->arguments; j++) x[j] = values[arguments[j]];
    for (int c = 0; c < call->components; c++) out[c] = NAN;
    *results += call->components;
    int code = 0;
    if (call->batch)
        code = call->batch(time, 1, 1, x, out, call->context, NULL);
    else
        call->callback(time, x, out, call->context);
    return sateen_call_check(call, code);
}

sateen_status sateen_point_evaluate(const sateen_graph *graph, double time, const double *x,
                                    double *values)
{
    double *results = values + graph->count;
    values[0] = 0;
    for (sateen_node n = 1; n < graph->count; n++) {
        const sateen_expression *node = &graph->nodes[n];
        double a = values[node->operands[0]];
        switch (node->op) {
        case SATEEN_OP_CONSTANT: values[n] = node->value; break;
        case SATEEN_OP_PARAMETER: break;
        case SATEEN_OP_TIME: values[n] = time; break;
        case SATEEN_OP_COORDINATE: values[n] = x[node->index]; break;
        case SATEEN_OP_ARGUMENTS: values[n] = 0; break;
        case SATEEN_OP_RESULT: values[n] = values[(int64_t)a + node->index]; break;
        case SATEEN_OP_LOAD: {
            const sateen_array *array = &graph->resources[node->index]->array;
            values[n] = sateen_load(array->data, array->length, a);
            break;
        }
        case SATEEN_OP_CALL:
            values[n] = (double)(results - values);
            SATEEN_TRY(call_host(graph, n, values, &results));
            break;
        default:
            values[n] = sateen_operations[node->op].apply(a, values[node->operands[1]],
                                                          values[node->operands[2]]);
        }
    }
    return SATEEN_OK;
}

sateen_status sateen_function_evaluate_with(const sateen_function *function,
                                            sateen_parameters given, double time, int64_t count,
                                            const double *points, double *values)
{
    if (!function) return sateen_fail(SATEEN_INVALID, "function is NULL");
    if (count < 0 || (count > 0 && (!points || !values)))
        return sateen_fail(SATEEN_INVALID, "points and values do not hold count points");
    SATEEN_TRY(sateen_graph_ready(&function->graph, SATEEN_DEVICE_CPU));
    double *all;
    SATEEN_TRY(sateen_point_prepare(&function->graph, given, &all));
    sateen_float_mode host = sateen_float_mode_enter();
    sateen_status status = SATEEN_OK;
    for (int64_t i = 0; i < count && status == SATEEN_OK; i++) {
        status = sateen_point_evaluate(&function->graph, time, points + i * function->ndim, all);
        for (int c = 0; c < function->components && status == SATEEN_OK; c++)
            *values++ = all[function->outputs[c]];
    }
    sateen_float_mode_leave(host);
    free(all);
    return status;
}

sateen_status sateen_function_evaluate(const sateen_function *function, double time, int64_t count,
                                       const double *points, double *values)
{
    return sateen_function_evaluate_with(function, (sateen_parameters){0}, time, count, points,
                                         values);
}
