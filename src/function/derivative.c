/* Differentiating a function's graph, in forward mode. */
#include "function/derivative.h"

#include <stdlib.h>

#include "function/function.h"
#include "runtime/error.h"

static sateen_node over(sateen_graph *graph, sateen_node a, sateen_node b)
{
    return a == 0 ? 0 : sateen_binary(graph, SATEEN_OP_DIVIDE, a, b);
}

static sateen_node choose(sateen_graph *graph, sateen_node condition, sateen_node a, sateen_node b)
{
    return sateen_ternary(graph, SATEEN_OP_SELECT, condition, a, b);
}

static sateen_node inverse_root(sateen_graph *graph, sateen_node a)
{
    return sateen_with_constant(graph, SATEEN_OP_POW, a, -0.5);
}

static sateen_node gaussian(sateen_graph *graph, sateen_node square)
{
    sateen_node bell = sateen_unary(graph, SATEEN_OP_EXP, sateen_negated(graph, square));
    return sateen_with_constant(graph, SATEEN_OP_MULTIPLY, bell, M_2_SQRTPI);
}

/* The slope at `x` of the Bessel function `op`, JN or YN, of this order. */
static sateen_node bessel_slope(sateen_graph *graph, sateen_op op, sateen_node order, sateen_node x)
{
    sateen_node one = sateen_constant(graph, 1);
    sateen_node below = sateen_binary(graph, op, sateen_minus(graph, order, one), x);
    sateen_node above = sateen_binary(graph, op, sateen_plus(graph, order, one), x);
    return sateen_with_constant(graph, SATEEN_OP_MULTIPLY, sateen_minus(graph, below, above), 0.5);
}

/* The slope of a function of one operand whose result is `value`, or -1 if there is no rule. */
static sateen_node slope(sateen_graph *graph, sateen_op op, sateen_node a, sateen_node value)
{
    sateen_node one = sateen_constant(graph, 1), square = sateen_times(graph, a, a);
    sateen_node below_one =
        sateen_times(graph, sateen_minus(graph, one, a), sateen_plus(graph, one, a));
    switch (op) {
    case SATEEN_OP_FABS: return sateen_binary(graph, SATEEN_OP_COPYSIGN, one, a);
    case SATEEN_OP_SQRT: return over(graph, sateen_constant(graph, 0.5), value);
    case SATEEN_OP_CBRT:
        return over(graph, sateen_constant(graph, 1.0 / 3), sateen_times(graph, value, value));
    case SATEEN_OP_EXP: return value;
    case SATEEN_OP_EXP2: return sateen_times(graph, value, sateen_constant(graph, M_LN2));
    case SATEEN_OP_EXPM1: return sateen_unary(graph, SATEEN_OP_EXP, a);
    case SATEEN_OP_LOG: return over(graph, one, a);
    case SATEEN_OP_LOG2: return over(graph, sateen_constant(graph, M_LOG2E), a);
    case SATEEN_OP_LOG10: return over(graph, sateen_constant(graph, M_LOG10E), a);
    case SATEEN_OP_LOG1P: return over(graph, one, sateen_plus(graph, one, a));
    case SATEEN_OP_SIN: return sateen_unary(graph, SATEEN_OP_COS, a);
    case SATEEN_OP_COS: return sateen_negated(graph, sateen_unary(graph, SATEEN_OP_SIN, a));
    case SATEEN_OP_TAN: return sateen_plus(graph, one, sateen_times(graph, value, value));
    case SATEEN_OP_ASIN: return inverse_root(graph, below_one);
    case SATEEN_OP_ACOS: return sateen_negated(graph, inverse_root(graph, below_one));
    case SATEEN_OP_ATAN: return over(graph, one, sateen_plus(graph, one, square));
    case SATEEN_OP_SINH: return sateen_unary(graph, SATEEN_OP_COSH, a);
    case SATEEN_OP_COSH: return sateen_unary(graph, SATEEN_OP_SINH, a);
    case SATEEN_OP_TANH:
        return sateen_with_constant(graph, SATEEN_OP_POW, sateen_unary(graph, SATEEN_OP_COSH, a),
                                    -2);
    case SATEEN_OP_ASINH: return inverse_root(graph, sateen_plus(graph, one, square));
    case SATEEN_OP_ACOSH: return inverse_root(graph, sateen_negated(graph, below_one));
    case SATEEN_OP_ATANH: return over(graph, one, below_one);
    case SATEEN_OP_ERF: return gaussian(graph, square);
    case SATEEN_OP_ERFC: return sateen_negated(graph, gaussian(graph, square));
    case SATEEN_OP_J0: return sateen_negated(graph, sateen_unary(graph, SATEEN_OP_J1, a));
    case SATEEN_OP_Y0: return sateen_negated(graph, sateen_unary(graph, SATEEN_OP_Y1, a));
    case SATEEN_OP_J1: return bessel_slope(graph, SATEEN_OP_JN, one, a);
    case SATEEN_OP_Y1: return bessel_slope(graph, SATEEN_OP_YN, one, a);
    default: return -1;
    }
}

static sateen_node power_derivative(sateen_graph *graph, sateen_node value, sateen_node a,
                                    sateen_node b, sateen_node da, sateen_node db)
{
    sateen_node lower = sateen_binary(graph, SATEEN_OP_POW, a,
                                      sateen_with_constant(graph, SATEEN_OP_SUBTRACT, b, 1));
    sateen_node growth = sateen_times(graph, value, sateen_unary(graph, SATEEN_OP_LOG, a));
    return sateen_plus(graph, sateen_times(graph, sateen_times(graph, b, lower), da),
                       sateen_times(graph, growth, db));
}

/* The derivative of node n from those of the nodes before it, or -1 if there is no rule. */
static sateen_node derive(sateen_graph *graph, sateen_node n, const sateen_node *derivatives)
{
    sateen_expression node = graph->nodes[n];
    sateen_node a = node.operands[0], b = node.operands[1];
    sateen_node da = derivatives[a], db = derivatives[b], dc = derivatives[node.operands[2]];
    if ((da == 0 && db == 0 && dc == 0) || sateen_is_step(node.op)) return 0;
    switch (node.op) {
    case SATEEN_OP_ADD: return sateen_plus(graph, da, db);
    case SATEEN_OP_SUBTRACT: return sateen_minus(graph, da, db);
    case SATEEN_OP_NEGATE: return sateen_negated(graph, da);
    case SATEEN_OP_MULTIPLY:
    case SATEEN_OP_FMA:
        return sateen_plus(
            graph, sateen_plus(graph, sateen_times(graph, da, b), sateen_times(graph, a, db)), dc);
    case SATEEN_OP_DIVIDE:
        return over(graph, sateen_minus(graph, da, sateen_times(graph, n, db)), b);
    case SATEEN_OP_POW: return power_derivative(graph, n, a, b, da, db);
    case SATEEN_OP_HYPOT:
        return over(graph,
                    sateen_plus(graph, sateen_times(graph, a, da), sateen_times(graph, b, db)), n);
    case SATEEN_OP_ATAN2:
        return over(graph,
                    sateen_minus(graph, sateen_times(graph, b, da), sateen_times(graph, a, db)),
                    sateen_plus(graph, sateen_times(graph, a, a), sateen_times(graph, b, b)));
    case SATEEN_OP_SELECT: return choose(graph, a, db, dc);
    case SATEEN_OP_FMIN:
    case SATEEN_OP_FMAX: return choose(graph, sateen_binary(graph, SATEEN_OP_EQUAL, n, a), da, db);
    case SATEEN_OP_FDIM: return choose(graph, n, sateen_minus(graph, da, db), 0);
    case SATEEN_OP_COPYSIGN:
        return choose(graph, sateen_binary(graph, SATEEN_OP_EQUAL, n, a), da,
                      sateen_negated(graph, da));
    case SATEEN_OP_FMOD:
    case SATEEN_OP_REMAINDER:
        return sateen_minus(graph, da,
                            sateen_times(graph, over(graph, sateen_minus(graph, a, n), b), db));
    case SATEEN_OP_LDEXP: return da == 0 ? 0 : sateen_binary(graph, SATEEN_OP_LDEXP, da, b);
    case SATEEN_OP_JN:
    case SATEEN_OP_YN: return sateen_times(graph, bessel_slope(graph, node.op, a, b), db);
    case SATEEN_OP_LIMIT:
    case SATEEN_OP_NEXTAFTER: return da;
    case SATEEN_OP_LOAD: return 0;
    default: {
        sateen_node factor = slope(graph, node.op, a, n);
        return factor < 0 ? -1 : sateen_times(graph, factor, da);
    }
    }
}

static sateen_status refuse(sateen_op op, int direction)
{
    if (op < SATEEN_ARITHMETIC_COUNT)
        return sateen_fail(SATEEN_INVALID, "%s() depends on x%d, and has no derivative here",
                           sateen_operations[op].name, direction);
    return sateen_fail(SATEEN_INVALID,
                       "the function calls compiled code that depends on x%d, which cannot be "
                       "differentiated",
                       direction);
}

/* `derivatives` has room for one node a component, and then for the nodes of `function`. */
static sateen_status differentiate(const sateen_function *function, sateen_graph *graph,
                                   sateen_node *derivatives, sateen_node *jacobian)
{
    sateen_node coordinates[SATEEN_MAX_DIM], time = sateen_leaf(graph, SATEEN_OP_TIME, 0);
    sateen_coordinates(graph, function->ndim, coordinates);
    sateen_node *outputs = derivatives;
    SATEEN_TRY(sateen_function_inline(graph, function, time, coordinates, outputs));
    derivatives += function->components;
    sateen_node count = graph->count;
    for (int j = 0; j < function->ndim; j++) {
        for (sateen_node n = 1; n < count; n++) {
            derivatives[n] =
                n == coordinates[j] ? sateen_constant(graph, 1) : derive(graph, n, derivatives);
            if (derivatives[n] < 0) return refuse(graph->nodes[n].op, j);
        }
        for (int c = 0; c < function->components; c++)
            jacobian[c * function->ndim + j] = derivatives[outputs[c]];
    }
    return graph->status;
}

sateen_status sateen_function_jacobian(const sateen_function *function, sateen_function **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    if (!function) return sateen_fail(SATEEN_INVALID, "the function is NULL");
    int components = function->components * function->ndim;
    int room = function->components + function->graph.count + SATEEN_MAX_DIM + 1;
    sateen_node *jacobian = calloc((size_t)components + (size_t)room, sizeof *jacobian);
    if (!jacobian) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a function's derivatives");
    sateen_graph graph;
    sateen_status status = sateen_graph_init(&graph);
    graph.limit *= 16; /* What the result does not need is dropped. */
    if (status == SATEEN_OK)
        status = differentiate(function, &graph, jacobian + components, jacobian);
    if (status == SATEEN_OK)
        status = sateen_function_from_graph(&graph, function->ndim, components, jacobian, out);
    sateen_graph_clear(&graph);
    free(jacobian);
    return status;
}
