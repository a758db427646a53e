/* Evaluating splines. */
#include <math.h>
#include <stdlib.h>

#include "support/spline_checks.h"

static const spline_model cubic = {3, {5, 4, 6}, {3, 3, 3}, .periodic = {false, true, false}};

static void values_and_gradients_match_the_definition(void **state)
{
    check_evaluation(*state, NULL, &cubic);
    uint64_t seed = 1;
    for (int round = 0; round < affordable_rounds(*state, 40); round++) {
        spline_model model = random_model(&seed, 1);
        check_evaluation(*state, NULL, &model);
    }
}

/* Lines of one point change the order of the sums, and long ones are taken in slabs. */
static void grids_of_any_shape_match_the_definition(void **state)
{
    static const int shapes[][MODEL_DIM] = {{5, 6, 1}, {5, 1, 6},      {1, 5, 6},     {5, 1, 1},
                                            {1, 1, 1}, {150, 90, 220}, {3, 1000, 950}};
    sateen_context *ctx = *state;
    sateen_spline_space *space = model_space(ctx, NULL, &cubic);
    double *coefficients = random_values(1, model_entries(&cubic));
    sateen_vector *u = spread_vector(sateen_spline_space_vectors(space), coefficients);
    for (size_t s = 0; s < SATEEN_LENGTH(shapes) - (test_is_emulated(ctx) ? 2 : 0); s++) {
        model_points points = {0};
        sateen_spline_line lines[MODEL_DIM];
        for (int j = 0; j < MODEL_DIM; j++) {
            points.counts[j] = shapes[s][j];
            points.x[j] = random_values(s + j, shapes[s][j]);
            lines[j] = (sateen_spline_line){shapes[s][j], points.x[j], j == 1};
        }
        int64_t count = model_point_count(&points);
        double *expected = model_values(&cubic, coefficients, &points, 1), *values;
        assert_ok(sateen_alloc(ctx, count * sizeof *values, (void **)&values));
        assert_ok(sateen_spline_evaluate_grid(space, u, lines, values));
        double *got = test_download(ctx, values, count);
        assert_close("grid value", got, expected, count, 1e-12);
        free(got);
        free(expected);
        sateen_free(ctx, values);
        model_points_free(&points);
    }
    free(coefficients);
    sateen_vector_destroy(u);
    sateen_spline_space_destroy(space);
}

static void a_point_outside_is_named(void **state)
{
    sateen_context *ctx = *state;
    sateen_spline_space *space = model_space(ctx, NULL, &cubic);
    sateen_vector *u;
    assert_ok(sateen_vector_create(sateen_spline_space_vectors(space), &u));
    double host[] = {0, 9, nextafter(2, 3), 0, 0, 2.5, -7, 0, 0, 0, NAN, 0, 0, INFINITY, 0};
    double *points = test_upload(ctx, host, 15), *values = test_upload(ctx, host, 15);
    assert_ok(sateen_spline_evaluate(space, u, 0, NULL, NULL, NULL));
    assert_ok(sateen_spline_evaluate(space, u, 1, points, values, NULL));
    assert_fails(sateen_spline_evaluate(space, u, 3, points, values, NULL), SATEEN_INVALID,
                 "point 1 is outside the domain: x2 = 2.5 is not in [-1, 2]");
    assert_fails(sateen_spline_evaluate(space, u, 1, points + 9, values, NULL), SATEEN_INVALID,
                 "x1 = nan");
    assert_fails(sateen_spline_evaluate(space, u, 1, points + 12, values, NULL), SATEEN_INVALID,
                 "x1 = inf");
    sateen_spline_line lines[] = {{1, host, 0}, {3, host, 0}, {3, host + 3, 0}};
    assert_fails(sateen_spline_evaluate_grid(space, u, lines, values), SATEEN_INVALID,
                 "point 2 of line 2 is outside the domain: x2 = 2.5");
    sateen_free(ctx, points);
    sateen_free(ctx, values);
    sateen_vector_destroy(u);
    sateen_spline_space_destroy(space);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_and_gradients_match_the_definition),
        cmocka_unit_test(grids_of_any_shape_match_the_definition),
        cmocka_unit_test(a_point_outside_is_named),
    };
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
