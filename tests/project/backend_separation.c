/* Large grids, whose plans use tables and project factors apart. Most runs take a few cells. */
#include <stdlib.h>
#include <string.h>

#include "support/projection.h"

/* clang-format off */
TEST_FORMULA(maxwellian, (1 + 0.5 * exp(-x0 * x0 / 0.1) * cos(x1) * cos(x1))
    * pow(2 * pi * (1 + 0.3 * tanh(4 * x0) * exp(-x1 * x1 / 4)), -1.5)
    * exp(-((x2 - 0.2 * sin(x1)) * (x2 - 0.2 * sin(x1)) / 2 + x3 * (1 / (1 + 0.3 * x0 * cos(x1))))
          / (1 + 0.3 * tanh(4 * x0) * exp(-x1 * x1 / 4))))
TEST_FORMULA(cold, exp(-(x2 * x2 / 2 + x3) / (0.002 + 0.001 * x0)))
TEST_FORMULA(waves, 0.3 * cos(x0 + 2 * x1 - 0.1 * x2 + 0.7) - sin(3 * x1 + x2 + x3) + x0 - 2)
TEST_FORMULA(like_waves, 2 * cos(x0 + x1 + x3) - 3 * cos(2 * x0 - x1 + x3) + sin(x0 + 0.1 * x3)
                         + exp(-x2 * x2) * x3 - 5 * exp(-x2 * x2) * x3 + x0 * exp(-x2 * x2) * x3)
TEST_FORMULA(branches, x1 * x1 < 0.2 ? sqrt(0.2 - x1 * x1) * exp(-x2 * x2 - x3) + x0 * x2
                                     : exp(-x2 * x2 / 3 - x3) / (2 + x0))
TEST_FORMULA(overflowing_exponentials, exp((800 + x0 + x2) - (x1 + x3 + 800)))
TEST_FORMULA(overflowing_factors, (1e200 * (2 + x0)) * (1e-200 * (9 + x1)) * (1e200 * (9 + x2))
                                  * (1e-200 * (2 + x3)))
TEST_FORMULA(underflowing_factors, (1e-200 * (2 + x0)) * (1e200 * (9 + x1)) * (1e-200 * (3 + x0))
                                   * (1e200 * (2 + x3)) * x2)
TEST_FORMULA(cancelling_square, pow((1e4 + x0 * x1 + x3) - (1e4 + x2), 2))
TEST_FORMULA(inseparable, tanh(x0 * x2 + x1 * x3) * exp(-x0 * x0) + cos(x1))
TEST_FORMULA(holed, sqrt(fabs(x0 + 0.125) + fabs(x2 + 0.5625) - 0.01) * exp(-x3 - x1))
TEST_FORMULA(profile, 1 + x0 * sin(x1))
TEST_FORMULA(drifting, (1 + 0.2 * cos(x0) * cos(x1) * cos(x2)) * pow(1 + 0.1 * sin(x2), -1.5)
    * exp(-(pow(x3 + 0.3 * sin(x1), 2) + pow(x4 - 0.3 * sin(x0), 2) + x5 * x5)
          / (2 * (1 + 0.1 * sin(x2)))))
TEST_FORMULA(product, cos(x0) * exp(x1) * (2 + x2) * sin(x3) * exp(-x4 * x4) * (1 + x5 * x5))
TEST_FORMULA(tangled, sin(x0 * x3 + x1 * x4 * x2) / (2 + cos(x5 * x0)))
/* clang-format on */

static const sateen_grid phase = {4, {-1, -M_PI, -6, 0}, {1, M_PI, 6, 18}, {8, 400, 32, 64}};
static const sateen_basis gkhybrid = {SATEEN_BASIS_GKHYBRID, 4, 1, 2};
static const sateen_box window = {4, {3, 168, 14, 0}, {5, 173, 17, 11}};

static void check(sateen_context *ctx, sateen_projection_options options, const char *text,
                  sateen_callback function, const sateen_box *range, double tolerance)
{
    double *got = test_project(ctx, options, text, range);
    double *expected =
        plain_projection(options.grid, options.basis, options.points, range, function, 1, 0);
    assert_close(text, got, expected, sateen_box_volume(range) * sateen_basis_size(options.basis),
                 tolerance);
    free(got);
    free(expected);
}

#define CHECK(name, range, tolerance, ...) \
    check(*state, (sateen_projection_options){__VA_ARGS__}, name##_text, name, range, tolerance)

static void maxwellian_has_its_known_coefficients(void **state)
{
    static const struct {
        int points[4];
        double first;
    } cases[] = {{{2, 2, 2, 2}, 0.24811512268155},
                 {{0}, 0.24811953848141},
                 {{3, 3, 3, 3}, 0.24825962167343}};
    const sateen_box cell = {4, {3, 170, 15, 1}, {4, 171, 16, 2}};
    for (size_t i = 0; i < SATEEN_LENGTH(cases); i++) {
        sateen_projection_options options = {.grid = &phase, .basis = &gkhybrid};
        memcpy(options.points, cases[i].points, sizeof cases[i].points);
        double *got = test_project(*state, options, maxwellian_text, &cell);
        assert_close("first coefficient", got, &cases[i].first, 1, 1e-13);
        free(got);
        check(*state, options, maxwellian_text, maxwellian, &window, 1e-14);
    }
}

static void four_directions_match_the_definition(void **state)
{
    const sateen_basis quadratic = {SATEEN_BASIS_SERENDIPITY, 4, 2, 0};
    CHECK(cold, &window, 1e-13, .grid = &phase, .basis = &gkhybrid);
    CHECK(waves, &window, 1e-14, .grid = &phase, .basis = &quadratic);
    CHECK(like_waves, &window, 1e-14, .grid = &phase, .basis = &gkhybrid);
    CHECK(branches, &window, 1e-14, .grid = &phase, .basis = &gkhybrid);
    CHECK(inseparable, &window, 1e-14, .grid = &phase, .basis = &quadratic);
    CHECK(profile, &window, 1e-14, .grid = &phase, .basis = &gkhybrid);
}

static void regrouping_loses_no_range_and_no_digits(void **state)
{
    CHECK(overflowing_exponentials, &window, 1e-14, .grid = &phase, .basis = &gkhybrid);
    CHECK(overflowing_factors, &window, 1e-14, .grid = &phase, .basis = &gkhybrid);
    CHECK(underflowing_factors, &window, 1e-14, .grid = &phase, .basis = &gkhybrid);
    CHECK(cancelling_square, &window, 1e-14, .grid = &phase, .basis = &gkhybrid);
}

static void six_directions_match_the_definition(void **state)
{
    const sateen_grid grid = {6, {0, 0, 0, -6, -6, -6}, {6, 6, 6, 6, 6, 6}, {8, 8, 8, 12, 12, 12}};
    const sateen_box range = {6, {1, 2, 3, 5, 6, 4}, {2, 3, 5, 6, 7, 7}};
    const sateen_basis hybrid = {SATEEN_BASIS_HYBRID, 6, 1, 3};
    const sateen_basis quadratic = {SATEEN_BASIS_SERENDIPITY, 6, 2, 0};
    CHECK(drifting, &range, 1e-14, .grid = &grid, .basis = &hybrid);
    CHECK(drifting, &range, 1e-14, .grid = &grid, .basis = &quadratic);
    CHECK(product, &range, 1e-14, .grid = &grid, .basis = &quadratic);
    CHECK(tangled, &range, 1e-14, .grid = &grid, .basis = &quadratic);
}

/* A callback cannot be taken apart. The root is NaN in the middle of the window's first cells. */
static void interpolation_in_factors_equals_that_of_the_whole(void **state)
{
    const sateen_basis quadratic = {SATEEN_BASIS_SERENDIPITY, 4, 2, 0};
    const sateen_projection_options options = {.grid = &phase, .basis = &quadratic, .nodal = 1};
    const char *texts[] = {maxwellian_text, waves_text, holed_text};
    const sateen_callback functions[] = {maxwellian, waves, holed};
    for (size_t i = 0; i < SATEEN_LENGTH(texts); i++) {
        sateen_function *whole;
        assert_ok(sateen_function_from_callback(
            SATEEN_CALLBACK_OPTIONS(.ndim = 4, .callback = functions[i]), &whole));
        double *expected = test_project_function(*state, options, whole, &window);
        double *got = test_project(*state, options, texts[i], &window);
        assert_close(texts[i], got, expected,
                     sateen_box_volume(&window) * sateen_basis_size(&quadratic), 1e-14);
        free(got);
        free(expected);
    }
}

static void components_of_different_shapes_share_a_plan(void **state)
{
    const char *texts[] = {"0", maxwellian_text, "2", profile_text, waves_text, maxwellian_text};
    sateen_callback functions[] = {NULL, maxwellian, NULL, profile, waves, maxwellian};
    enum { COMPONENTS = SATEEN_LENGTH(texts), MODES = 24 };
    sateen_function *function = test_parse(4, COMPONENTS, texts);
    sateen_projection *plan;
    assert_ok(sateen_projection_create(
        *state, SATEEN_PROJECTION_OPTIONS(.grid = &phase, .basis = &gkhybrid, .function = function),
        &plan));
    double *got =
        test_run(*state, plan, (sateen_run_options){.range = &window}, (int64_t)COMPONENTS * MODES);
    for (int c = 0; c < COMPONENTS; c++) {
        const double constant[MODES] = {c * 4.0};
        double *expected =
            functions[c] ? plain_projection(&phase, &gkhybrid, NULL, &window, functions[c], 1, 0)
                         : NULL;
        for (int64_t cell = 0; cell < sateen_box_volume(&window); cell++)
            assert_close(texts[c], got + (cell * COMPONENTS + c) * MODES,
                         expected ? expected + cell * MODES : constant, MODES, 1e-13);
        free(expected);
    }
    free(got);
    sateen_projection_destroy(plan);
    sateen_function_destroy(function);
}

/* Its tables are larger than one thread's workspace, and its output streams past the caches. */
static void a_run_of_many_slabs_equals_runs_of_few_cells(void **state)
{
    const sateen_box range = {4, {-1, 100, 15, 0}, {2, 297, 17, 33}};
    sateen_context *ctx = test_context_create(1);
    sateen_projection_options options = {.grid = &phase, .basis = &gkhybrid};
    double *whole = test_project(ctx, options, maxwellian_text, &range);
    const sateen_box last_row = {4, {1, 296, 16, 0}, {2, 297, 17, 33}};
    const sateen_box first_cell = {4, {-1, 100, 15, 0}, {0, 101, 16, 1}};
    double *last = test_project(*state, options, maxwellian_text, &last_row);
    double *first = test_project(*state, options, maxwellian_text, &first_cell);
    assert_memory_equal(whole, first, sizeof(double[24]));
    assert_memory_equal(whole + (sateen_box_volume(&range) - 33) * 24, last,
                        sizeof(double[33][24]));
    free(whole);
    free(first);
    free(last);
    sateen_context_destroy(ctx);
}

static void a_true_overflow_is_still_reported(void **state)
{
    const char *text = "exp(400 + x0 + x2) * exp(400 - x3 * x1)";
    sateen_function *function = test_parse(4, 1, &text);
    sateen_projection *plan;
    assert_ok(sateen_projection_create(
        *state, SATEEN_PROJECTION_OPTIONS(.grid = &phase, .basis = &gkhybrid, .function = function),
        &plan));
    const sateen_box cell = {4, {3, 170, 15, 1}, {4, 171, 16, 2}};
    double *out;
    assert_ok(sateen_alloc(*state, sizeof(double[24]), (void **)&out));
    sateen_status status =
        sateen_projection_run(plan, SATEEN_RUN_OPTIONS(.out = out, .layout = &cell));
    assert_fails(status ? status : sateen_synchronize(*state), SATEEN_NOT_FINITE,
                 "cell (3, 170, 15, 1)");
    sateen_free(*state, out);
    sateen_projection_destroy(plan);
    sateen_function_destroy(function);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maxwellian_has_its_known_coefficients),
        cmocka_unit_test(four_directions_match_the_definition),
        cmocka_unit_test(regrouping_loses_no_range_and_no_digits),
        cmocka_unit_test(six_directions_match_the_definition),
        cmocka_unit_test(interpolation_in_factors_equals_that_of_the_whole),
        cmocka_unit_test(components_of_different_shapes_share_a_plan),
        cmocka_unit_test(a_run_of_many_slabs_equals_runs_of_few_cells),
        cmocka_unit_test(a_true_overflow_is_still_reported),
    };
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
