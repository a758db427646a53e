/* Bad formulas, callbacks, graphs, tables and traces. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/projection.h"
#include "support/refusal.h"

static void formulas(void **state)
{
#define FORMULAS(words, ...) \
    NOT_MADE(words, function, sateen_function_from_formulas, SATEEN_FORMULA_OPTIONS(__VA_ARGS__))
    const char *one[] = {"1", NULL};
    FORMULAS("formulas is NULL", .ndim = 1);
    FORMULAS("formula 2 is NULL", .ndim = 1, .formulas = one, .components = 2);
    FORMULAS("7 coordinates", .ndim = 7, .formulas = one);
    FORMULAS("-1 components", .ndim = 1, .formulas = one, .components = -1);
    FORMULAS("parameter_count", .ndim = 1, .formulas = one, .parameter_count = 1);
    FORMULAS("name is NULL", .ndim = 1, .formulas = one, .parameter_count = 1,
             .parameters = one + 1);
    NOT_MADE("options is NULL", function, sateen_function_from_formulas, NULL);
    REFUSED("out is NULL", sateen_function_from_formulas(NULL, NULL));
}

static int failing_batch(double t, int64_t count, int64_t stride, const double *x, double *out,
                         void *context, void *stream)
{
    return 7;
}

static void count_release(void *count)
{
    ++*(int *)count;
}

static void callbacks(void **state)
{
#define CALLBACK(words, ...)                                 \
    NOT_MADE(words, function, sateen_function_from_callback, \
             SATEEN_CALLBACK_OPTIONS(.ndim = 1, __VA_ARGS__))
    int releases = 0;
    CALLBACK("callback is NULL", .context = &releases, .release = count_release);
    CALLBACK("not both", .source = "f", .context_bytes = 4, .device_context = &releases);
    CALLBACK("context is NULL", .source = "f", .context_bytes = 4);
    CALLBACK("no function 'g'", .source = "void f() {}", .entry = "g");
    char *long_source = calloc(SATEEN_MAX_SOURCE_BYTES + 2, 1);
    CALLBACK("source is longer", .source = memset(long_source, 'f', SATEEN_MAX_SOURCE_BYTES + 1),
             .entry = "f");
    free(long_source);
    REFUSED("out is NULL",
            sateen_function_from_callback(
                SATEEN_CALLBACK_OPTIONS(.context = &releases, .release = count_release), NULL));
    NOT_MADE("function or out is NULL", function, sateen_function_guard, NULL, NULL, count_release,
             &releases);
    assert_int_equal(releases, 3);
}

static sateen_function *make_failing_function(void)
{
    sateen_function *f;
    assert_ok(sateen_function_from_callback(
        SATEEN_CALLBACK_OPTIONS(.ndim = 1, .batch = failing_batch), &f));
    return f;
}

static void values_at_points(void **state)
{
    OWNED(function, failing);
    OWNED(function, for_gpu);
    OWNED(function, with_parameter);
    failing = make_failing_function();
    assert_ok(sateen_function_from_callback(
        SATEEN_CALLBACK_OPTIONS(.ndim = 1, .device_batch = failing_batch), &for_gpu));
    const char *name = "a";
    assert_ok(sateen_function_from_formulas(SATEEN_FORMULA_OPTIONS(.ndim = 1, .formulas = &name,
                                                                   .parameter_count = 1,
                                                                   .parameters = &name),
                                            &with_parameter));
    double x = 0, value;
    REFUSED("function is NULL", sateen_function_evaluate(NULL, 0, 1, &x, &value));
    REFUSED("count points", sateen_function_evaluate(failing, 0, 1, NULL, &value));
    REFUSED("failed with code 7", sateen_function_evaluate(failing, 0, 1, &x, &value));
    REFUSED("GPU alone", sateen_function_evaluate(for_gpu, 0, 1, &x, &value));
    REFUSED("'a' has no value", sateen_function_evaluate(with_parameter, 0, 1, &x, &value));
    NOT_MADE("function is NULL", function, sateen_function_jacobian, NULL);
    REFUSED("out is NULL", sateen_function_jacobian(failing, NULL));
}

static void add_too_many_parameters(sateen_graph *graph)
{
    for (int i = 0; i <= SATEEN_MAX_PARAMETERS; i++) {
        char name[16];
        snprintf(name, sizeof name, "p%d", i);
        sateen_graph_parameter(graph, name);
    }
}

static void graphs(void **state)
{
    /* The step works on a new `graph` that holds the coordinate `x`, and the failure must last. */
#define GRAPH(words, step)                                                      \
    do {                                                                        \
        OWNED(graph, graph);                                                    \
        assert_ok(sateen_graph_create(&graph));                                 \
        sateen_node x = sateen_graph_coordinate(graph, 0);                      \
        step;                                                                   \
        NOT_MADE(words, function, sateen_function_from_graph, graph, 1, 1, &x); \
    } while (0)
    OWNED(function, callback);
    callback = make_failing_function();
    sateen_node result;
    GRAPH("needs a name", sateen_graph_parameter(graph, ""));
    GRAPH("more than 400 parameters", add_too_many_parameters(graph));
    GRAPH("operation is NULL", sateen_graph_apply(graph, NULL, 1, &x));
    GRAPH("unknown operation 'wronskian'", sateen_graph_apply(graph, "wronskian", 1, &x));
    GRAPH("list of nodes is NULL", sateen_graph_apply(graph, "exp", 1, NULL));
    GRAPH("function or results", sateen_graph_call(graph, NULL, x, 1, &x, &result));
    GRAPH("1 coordinate, not 0", sateen_graph_call(graph, callback, x, 0, &x, &result));
    GRAPH("same at every point", sateen_graph_call(graph, callback, x, 1, &x, &result));
    REFUSED("out is NULL", sateen_graph_create(NULL));
    REFUSED("graph is NULL", sateen_graph_status(NULL));
    REFUSED("out is NULL", sateen_function_from_graph(NULL, 1, 1, &result, NULL));
}

static void tables_and_fields(void **state)
{
#define TABLE(words, ...)                                 \
    NOT_MADE(words, function, sateen_function_from_table, \
             SATEEN_TABLE_OPTIONS(.counts = {2}, __VA_ARGS__))
    double rising[] = {0, 1};
    TABLE("no knots in direction 0", .values = rising);
    TABLE("no values", .knots = {rising});
    TABLE("directions, not 3", .ndim = 3);
    TABLE("interpolation is 9", .knots = {rising}, .values = rising, .interpolation = 9);
    TABLE("outside is 9", .knots = {rising}, .values = rising, .outside = 9);
    REFUSED("out is NULL", sateen_function_from_table(NULL, NULL));

    sateen_field ghost = {{1, {0}, {1}, {4}}, {.ndim = 1, .order = 1}, 1, {1, {-1}, {0}}, NULL};
    NOT_MADE("data is NULL", function, sateen_function_from_field, NULL, &ghost, 0);
    ghost.data = rising;
    NOT_MADE("no cell of its grid", function, sateen_function_from_field, NULL, &ghost, 0);
    REFUSED("out is NULL", sateen_function_from_field(NULL, &ghost, 0, NULL));
    REFUSED("out is NULL", sateen_function_from_file("f.gkyl", 0, NULL));
}

typedef enum { CHANGES_A_TEST, DROPS_A_TEST, MANY_PATHS, MANY_OPERATIONS, CALLS_FAILING } habit;

typedef struct {
    habit habit;
    int runs;
} traced;

static sateen_node apply_2(sateen_graph *graph, const char *operation, sateen_node a, sateen_node b)
{
    return sateen_graph_apply(graph, operation, 2, (sateen_node[]){a, b});
}

/* Tests sin(rate x) > 0, which says nothing about the same test at another rate. */
static bool branch_on_wave(sateen_trace *trace, double rate)
{
    sateen_graph *graph = sateen_trace_graph(trace);
    sateen_node phase =
        apply_2(graph, "*", sateen_graph_coordinate(graph, 0), sateen_graph_constant(graph, rate));
    sateen_node wave = sateen_graph_apply(graph, "sin", 1, &phase);
    bool holds;
    sateen_trace_decide(trace, apply_2(graph, ">", wave, sateen_graph_constant(graph, 0)), &holds);
    return holds;
}

static bool run_habit(sateen_trace *trace, sateen_node *result, void *context)
{
    traced *self = context;
    sateen_graph *graph = sateen_trace_graph(trace);
    sateen_node x = *result = sateen_graph_coordinate(graph, 0);
    self->runs++;
    if (self->habit == CHANGES_A_TEST) branch_on_wave(trace, 1 + self->runs);
    if (self->habit == DROPS_A_TEST && self->runs == 1) branch_on_wave(trace, 2);
    for (int rate = 2; self->habit == MANY_PATHS && rate < 14; rate++) branch_on_wave(trace, rate);
    while (self->habit == MANY_OPERATIONS && sateen_graph_status(graph) == SATEEN_OK)
        *result = sateen_graph_apply(graph, "sin", 1, result);
    if (self->habit == CALLS_FAILING) {
        OWNED(function, failing);
        failing = make_failing_function();
        sateen_graph_call(graph, failing, sateen_graph_time(graph), 1, &x, result);
    }
    return true;
}

static bool give_x(double t, const double *x, double *out, void *context)
{
    *out = *x;
    return true;
}

static void traces(void **state)
{
#define TRACE(...) SATEEN_TRACE_OPTIONS(.ndim = 1, .components = 1, __VA_ARGS__)
#define UNTRACEABLE(words, its_habit)                                            \
    NOT_MADE_AS(SATEEN_UNTRACEABLE, words, function, sateen_function_from_trace, \
                TRACE(.run = run_habit, .call = give_x, .context = &(traced){.habit = its_habit}))
    UNTRACEABLE("another path each time", CHANGES_A_TEST);
    UNTRACEABLE("another path each time", DROPS_A_TEST);
    UNTRACEABLE("too many paths", MANY_PATHS);
    UNTRACEABLE("operations", MANY_OPERATIONS);
    UNTRACEABLE("fails at some points: a batch", CALLS_FAILING);
    NOT_MADE("run or call is NULL", function, sateen_function_from_trace, TRACE(.call = give_x));
    REFUSED("out is NULL", sateen_function_from_trace(NULL, NULL));

    OWNED(function, map);
    map = test_parse(1, 2, (const char *[]){"x0", "x0"});
    double x, zero = 0, one = 1;
    REFUSED("x is NULL", sateen_trace_sample(TRACE(), 0, NULL));
    REFUSED("map gives 2", sateen_trace_sample(TRACE(.map = map), 0, &x));
    REFUSED("runs from 1 to 0", sateen_trace_sample(TRACE(.lower = &one, .upper = &zero), 0, &x));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formulas),          cmocka_unit_test(callbacks),
        cmocka_unit_test(values_at_points),  cmocka_unit_test(graphs),
        cmocka_unit_test(tables_and_fields), cmocka_unit_test(traces)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
