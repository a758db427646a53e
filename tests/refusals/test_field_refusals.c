/* Bad contexts, grids, bases, fields, weak products and projections. */
#include "support/projection.h"
#include "support/refusal.h"

static const sateen_grid line = {1, {0}, {1}, {2}}, plane = {2, {0, 0}, {1, 1}, {2, 2}};
static const sateen_basis linear = {.ndim = 1, .order = 1};

static void contexts_grids_and_bases(void **state)
{
    void *memory;
    REFUSED("out is NULL", sateen_context_create(NULL, NULL));
    REFUSED("ctx is NULL", sateen_alloc(NULL, 8, &memory));
    REFUSED("ctx is NULL", sateen_synchronize(NULL));
    REFUSED("7 directions", sateen_grid_check(&(sateen_grid){.ndim = 7}));
    REFUSED("type is 9", sateen_basis_check(&(sateen_basis){.type = 9, .ndim = 1}));
    REFUSED("name is NULL", sateen_basis_type_from_name(NULL, &(sateen_basis_type){0}));
    double values[2];
    REFUSED("quadrature is 9", sateen_quadrature_rule(9, 2, values, values));
    REFUSED("weights is NULL", sateen_quadrature_rule(SATEEN_QUADRATURE_GAUSS, 2, values, NULL));
}

static void fields(void **state)
{
    double data[4] = {0}, x = 0.5, value;
    const sateen_field field = {line, linear, .data = data};
    const sateen_field ghost = {line, linear, 1, {1, {-1}, {0}}, data};
    REFUSED("bytes is NULL", sateen_field_bytes(&field, NULL));
    REFUSED("its ndim is 0",
            sateen_field_bytes(&(sateen_field){line, linear, .layout.end = {2}}, &(size_t){0}));
    REFUSED("ctx is NULL", sateen_field_evaluate(NULL, &field, 1, &x, &value));
    REFUSED("is negative", sateen_field_evaluate(*state, &field, -1, &x, &value));
    REFUSED("overflows", sateen_field_evaluate(*state, &field, INT64_MAX, &x, &value));
    REFUSED("no cell of its grid", sateen_field_evaluate(*state, &ghost, 1, &x, &value));
    REFUSED("output is NULL", sateen_field_integrate(*state, &field, NULL, NULL));
    REFUSED("2 directions, but the grid has 1",
            sateen_field_integrate(*state, &field, &(sateen_box){.ndim = 2}, &value));
}

static void weak_products(void **state)
{
    REFUSED("out is NULL", sateen_weak_create(*state, &linear, NULL));
    NOT_MADE("ctx is NULL", weak, sateen_weak_create, NULL, &linear);
    NOT_MADE("4 directions", weak, sateen_weak_create, *state,
             (&(sateen_basis){.ndim = 4, .order = 1}));

    const sateen_basis phase_basis = {.ndim = 2, .order = 1, .cdim = 1};
    OWNED(weak, plan);
    OWNED(weak, phase_plan);
    assert_ok(sateen_weak_create(*state, &linear, &plan));
    assert_ok(sateen_weak_create(*state, &phase_basis, &phase_plan));
    double data[3][16] = {{0}};
    const sateen_field f = {line, linear, .data = data[0]},
                       shifted = {line, linear, .data = data[0] + 1};
    const sateen_field pair = {line, linear, 2, .data = data[1]},
                       absent = {line, linear, .data = NULL};
    const sateen_field phase = {plane, phase_basis, .data = data[2]};
    REFUSED("plan is NULL", sateen_weak_multiply(NULL, &f, &f, &f, NULL));
    REFUSED("the factor: ", sateen_weak_multiply(plan, &absent, &f, &f, NULL));
    REFUSED("factor has 2 components", sateen_weak_multiply(plan, &pair, &f, &f, NULL));
    REFUSED("output has 1", sateen_weak_multiply(plan, &f, &pair, &f, NULL));
    REFUSED("overlaps", sateen_weak_multiply(plan, &f, &f, &shifted, NULL));
    REFUSED("only configuration fields", sateen_weak_divide(phase_plan, &phase, &f, &phase, NULL));

    const sateen_field huge = {line, linear, .data = (double[]){1e300, 0, 1e300, 0}};
    const sateen_field tiny = {line, linear, .data = (double[]){1, 0, 1e-100, 0}};
    assert_fails(sateen_weak_divide(plan, &huge, &tiny, &f, NULL), SATEEN_NOT_FINITE, "cell (1)");
}

static void projections(void **state)
{
#define PLAN(...) SATEEN_PROJECTION_OPTIONS(.grid = &line, .basis = &linear, __VA_ARGS__)
#define RUN(words, ...) REFUSED(words, sateen_projection_run(plan, SATEEN_RUN_OPTIONS(__VA_ARGS__)))
    double data[4] = {0}, out[4];
    OWNED(function, f);
    OWNED(function, in_2d);
    OWNED(projection, plan);
    in_2d = test_parse(2, 1, &(const char *){"x1"});
    assert_ok(
        sateen_function_from_field(*state, &(sateen_field){line, linear, .data = data}, 0, &f));
    REFUSED("out is NULL", sateen_projection_create(*state, PLAN(), NULL));
    NOT_MADE("context is NULL", projection, sateen_projection_create, NULL, PLAN());
    NOT_MADE("map takes 2", projection, sateen_projection_create, *state,
             PLAN(.function = f, .map = in_2d));
    RUN("plan is NULL", .out = out);

    assert_ok(sateen_projection_create(*state, PLAN(.function = f), &plan));
    RUN("overlaps an array that the function reads", .out = data);
    RUN("no such list", .out = out, .parameter_count = 1);
    RUN("parameter 0 has no name", .out = out, .parameter_count = 1,
        .parameters = &(sateen_parameter){0});
    RUN("no parameter 'a'", .out = out, .parameter_count = 1,
        .parameters = &(sateen_parameter){"a", 1});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(contexts_grids_and_bases),
                                       cmocka_unit_test(fields), cmocka_unit_test(weak_products),
                                       cmocka_unit_test(projections)};
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
