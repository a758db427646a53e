/* The stages that make functions and project them. */
#include <math.h>

#include "faults/tour.h"

static const sateen_grid grid = {2, {0, -1}, {1, 1}, {3, 5}};
static const sateen_basis basis = {.type = SATEEN_BASIS_SERENDIPITY, .ndim = 2, .order = 2};

static sateen_status project(tour *t, sateen_projection_options options)
{
    OWNED(projection, plan);
    OWNED_ARRAY(out);
    OWNED_ARRAY(values);
    options.grid = &grid;
    options.basis = &basis;
    SATEEN_TRY(sateen_projection_create(t->ctx, &options, &plan));
    SATEEN_TRY(tour_array_create(t->ctx, &out));
    if (!options.function) SATEEN_TRY(tour_array_create(t->ctx, &values));
    SATEEN_TRY(
        sateen_projection_run(plan, SATEEN_RUN_OPTIONS(.out = out.data, .values = values.data)));
    return tour_record(t, out.data, TOUR_MOST_VALUES);
}

/* A new context has no scratch memory and no kernels yet. */
sateen_status tour_context(tour *t)
{
    OWNED(context, ctx);
    OWNED(space, space);
    OWNED(vector, x);
    const sateen_context_options *options =
        SATEEN_CONTEXT_OPTIONS(.device = sateen_context_device(t->ctx), .threads = 1);
    SATEEN_TRY(sateen_comm_create_context(t->comm, options, &ctx));
    SATEEN_TRY(sateen_space_create(
        ctx, SATEEN_SPACE_OPTIONS(.ndim = 1, .points = {20}, .pads = {1}, .comm = t->comm),
        &space));
    SATEEN_TRY(tour_vector(space, &x));
    double norm;
    SATEEN_TRY(sateen_vector_norm(x, &norm));
    tour_record_host(t, &norm, sizeof norm);
    return SATEEN_OK;
}

static sateen_status record_values(tour *t, const sateen_function *function)
{
    double values[8] = {0};
    SATEEN_TRY(sateen_function_evaluate(function, 0, 2, (double[]){0.25, 0.5, 0.75, -1}, values));
    tour_record_host(t, values, sizeof values);
    return SATEEN_OK;
}

static void host_root(double time, const double *x, double *out, void *context)
{
    *out = cbrt(x[0]);
}

/* table(x0) * host_root(x0) + x1 */
static sateen_status compose(sateen_function **out)
{
    OWNED(function, table);
    OWNED(function, root);
    OWNED(graph, graph);
    const double knots[] = {0, 0.3, 0.5, 1}, values[] = {1, 3, 2, 4};
    SATEEN_TRY(sateen_function_from_table(
        SATEEN_TABLE_OPTIONS(.counts = {4}, .knots = {knots}, .values = values,
                             .interpolation = SATEEN_INTERPOLATION_CUBIC),
        &table));
    SATEEN_TRY(sateen_function_from_callback(
        SATEEN_CALLBACK_OPTIONS(.ndim = 1, .callback = host_root), &root));
    SATEEN_TRY(sateen_graph_create(&graph));
    sateen_node time = sateen_graph_time(graph), x = sateen_graph_coordinate(graph, 0), operands[2];
    SATEEN_TRY(sateen_graph_call(graph, table, time, 1, &x, &operands[0]));
    SATEEN_TRY(sateen_graph_call(graph, root, time, 1, &x, &operands[1]));
    operands[0] = sateen_graph_apply(graph, "*", 2, operands);
    operands[1] = sateen_graph_coordinate(graph, 1);
    sateen_node sum = sateen_graph_apply(graph, "+", 2, operands);
    return sateen_function_from_graph(graph, 2, 1, &sum, out);
}

static bool larger_of_numbers(double time, const double *x, double *out, void *context)
{
    *out = x[0] < x[1] ? x[1] : x[0];
    return true;
}

static bool larger_of_nodes(sateen_trace *trace, sateen_node *out, void *context)
{
    sateen_graph *graph = sateen_trace_graph(trace);
    sateen_node x[] = {sateen_graph_coordinate(graph, 0), sateen_graph_coordinate(graph, 1)};
    bool is_less;
    if (!sateen_trace_decide(trace, sateen_graph_apply(graph, "<", 2, x), &is_less)) return false;
    *out = x[is_less];
    return true;
}

static const char *never_object(void *context)
{
    return NULL;
}

sateen_status tour_functions(tour *t)
{
    OWNED(function, named);
    OWNED(function, formula);
    OWNED(function, jacobian);
    OWNED(function, composed);
    OWNED(function, traced);
    OWNED(function, guarded);
    SATEEN_TRY(sateen_function_from_formulas(
        SATEEN_FORMULA_OPTIONS(.ndim = 1, .formulas = (const char *[]){"k * x0"},
                               .parameter_count = 1, .parameters = (const char *[]){"k"}),
        &named));
    SATEEN_TRY(tour_formula(2, "x0 < 0.5 ? sin(3 * x0 * x1) : exp(-x1^2) / (1.5 + x0)", &formula));
    SATEEN_TRY(sateen_function_jacobian(formula, &jacobian));
    SATEEN_TRY(record_values(t, jacobian));
    SATEEN_TRY(compose(&composed));
    SATEEN_TRY(record_values(t, composed));
    SATEEN_TRY(sateen_function_from_trace(SATEEN_TRACE_OPTIONS(.ndim = 2, .components = 1,
                                                               .run = larger_of_nodes,
                                                               .call = larger_of_numbers),
                                          &traced));
    SATEEN_TRY(sateen_function_guard(traced, never_object, NULL, NULL, &guarded));
    return record_values(t, guarded);
}

SATEEN_SOURCE(
    saddle_source, static void saddle(double time, const double *x, double *out, void *context) {
        *out = x[0] * x[1];
    })

sateen_status tour_projections(tour *t)
{
    OWNED(function, separable);
    OWNED(function, composed);
    OWNED(function, code);
    OWNED(function, map);
    SATEEN_TRY(tour_formula(2, "(1 + x0) * exp(-x0 - x1^2) + cos(x1)", &separable));
    SATEEN_TRY(project(t, *SATEEN_PROJECTION_OPTIONS(.function = separable)));
    SATEEN_TRY(compose(&composed));
    SATEEN_TRY(project(t, *SATEEN_PROJECTION_OPTIONS(.function = composed)));
    SATEEN_TRY(sateen_function_from_callback(SATEEN_CALLBACK_OPTIONS(.ndim = 2, .callback = saddle,
                                                                     .source = saddle_source,
                                                                     .entry = "saddle"),
                                             &code));
    SATEEN_TRY(sateen_function_from_formulas(
        SATEEN_FORMULA_OPTIONS(.ndim = 2, .components = 2,
                               .formulas = (const char *[]){"x0 * cos(x1)", "x0 * sin(x1)"}),
        &map));
    SATEEN_TRY(project(t, *SATEEN_PROJECTION_OPTIONS(.function = code, .map = map, .nodal = 1)));
    return project(t, *SATEEN_PROJECTION_OPTIONS(.components = 2));
}
