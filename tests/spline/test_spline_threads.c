/* The number of threads sets the slabs of samples, and must change no bit of a result. */
#include <stdlib.h>

#include "support/spline_checks.h"

static const spline_model model = {3, {37, 35, 46}, {2, 1, 2}, .periodic = {true, false, true}};

/* A projection, times a matrix-free mass operator and then a stored one. */
static double *run_with(int threads)
{
    sateen_context *ctx = test_context_create(threads);
    sateen_spline_space *space = model_space(ctx, NULL, &model);
    sateen_function *function = parse_function(3, "2 + sin(x0*x1 + x1*x2)");
    sateen_vector *u[3];
    for (int i = 0; i < 3; i++) u[i] = spread_vector(sateen_spline_space_vectors(space), NULL);
    sateen_spline_projection *plan;
    assert_ok(sateen_spline_projection_create(
        ctx, SATEEN_SPLINE_PROJECTION_OPTIONS(.spaces = &space, .function = function), &plan));
    assert_ok(sateen_spline_projection_run(plan, NULL, u));
    for (int i = 0; i < 2; i++) {
        sateen_mass *mass;
        sateen_operator *matrix;
        assert_ok(sateen_mass_create(
            ctx,
            SATEEN_MASS_OPTIONS(.domains = &space, .weight = function,
                                .form = i ? SATEEN_MASS_STORED : SATEEN_MASS_MATRIX_FREE),
            &mass));
        assert_ok(sateen_mass_operator(mass, &matrix));
        assert_ok(sateen_operator_apply(matrix, 0, SATEEN_BLOCKS(u[i]), SATEEN_BLOCKS(u[i + 1])));
        sateen_operator_destroy(matrix);
        sateen_mass_destroy(mass);
    }
    double *result = collect_vector(u[2]);
    for (int i = 0; i < 3; i++) sateen_vector_destroy(u[i]);
    sateen_spline_projection_destroy(plan);
    sateen_function_destroy(function);
    sateen_spline_space_destroy(space);
    sateen_context_destroy(ctx);
    return result;
}

static void threads_change_no_bits(void **state)
{
    double *alone = run_with(1), *shared = run_with(3);
    assert_close("coefficients", shared, alone, model_entries(&model), 0);
    free(alone);
    free(shared);
}

static void threads_name_the_place_of_a_fault(void **state)
{
    sateen_context *ctx = test_context_create(3);
    sateen_spline_space *space = model_space(ctx, NULL, &model);
    sateen_function *function = parse_function(3, "sqrt(17.5 - (x0 + 1)*(x1 + 1)*x2)");
    sateen_vector *u = spread_vector(sateen_spline_space_vectors(space), NULL);
    sateen_spline_projection *plan;
    assert_ok(sateen_spline_projection_create(
        ctx, SATEEN_SPLINE_PROJECTION_OPTIONS(.spaces = &space, .function = function), &plan));
    assert_fails(sateen_spline_projection_run(plan, NULL, &u), SATEEN_NOT_FINITE,
                 "component 0 of the function is NaN or infinite at x0 = 1.9");
    sateen_vector_destroy(u);
    sateen_spline_projection_destroy(plan);
    sateen_function_destroy(function);
    sateen_spline_space_destroy(space);
    sateen_context_destroy(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_change_no_bits),
                                       cmocka_unit_test(threads_name_the_place_of_a_fault)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
