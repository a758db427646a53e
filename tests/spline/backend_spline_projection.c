/* Projecting and interpolating onto splines. */
#include <math.h>
#include <stdlib.h>

#include "support/spline_checks.h"

static const spline_model cubic = {3, {5, 6, 9}, {3, 3, 3}, .periodic = {true, false, true}};

static void splines_of_the_space_are_reproduced(void **state)
{
    static const char *const weights[] = {"2 + x0", "2 + sin(x0*x1)", "2 + sin(x0*x1 + x1*x2)"};
    check_reproduction(*state, NULL, &cubic, SATEEN_SPLINE_L2, NULL);
    uint64_t seed = 8;
    for (int round = 0; round < affordable_rounds(*state, 30); round++) {
        spline_model model = random_model(&seed, 1);
        check_reproduction(*state, NULL, &model, SATEEN_SPLINE_L2,
                           round % 2 ? weights[model.ndim - 1] : NULL);
        /* At a jump, two functions would share their Greville point. */
        for (int j = 0; j < model.ndim; j++)
            model.multiplicity[j] = (int)sateen_min(model.multiplicity[j], model.degree[j]);
        check_reproduction(*state, NULL, &model, SATEEN_SPLINE_GREVILLE, NULL);
    }
}

typedef struct {
    sateen_spline_space *space;
    sateen_spline_projection *plan;
    sateen_vector *u[2];
} projector;

/* Takes over the options' functions. */
static sateen_status begin(sateen_context *ctx, const spline_model *model,
                           sateen_spline_projection_options options, projector *out)
{
    out->space = model_space(ctx, NULL, model);
    for (int c = 0; c < 2; c++)
        out->u[c] = spread_vector(sateen_spline_space_vectors(out->space), NULL);
    options.struct_size = sizeof options;
    options.spaces = (sateen_spline_space *[]){out->space, out->space};
    sateen_status status = sateen_spline_projection_create(ctx, &options, &out->plan);
    sateen_function_destroy((sateen_function *)options.function);
    sateen_function_destroy((sateen_function *)options.weight);
    sateen_function_destroy((sateen_function *)options.map);
    return status;
}

static void end(projector *state)
{
    sateen_spline_projection_destroy(state->plan);
    for (int c = 0; c < 2; c++) sateen_vector_destroy(state->u[c]);
    sateen_spline_space_destroy(state->space);
}

static double wave_error(sateen_context *ctx, int cells, int degree, sateen_spline_method method)
{
    spline_model model = {2, {cells, cells}, {degree, degree}, {true}, .is_uniform = true};
    projector state;
    assert_ok(begin(ctx, &model,
                    (sateen_spline_projection_options){
                        .method = method, .function = parse_function(2, "sin(2*pi*x0/3)*exp(x1)")},
                    &state));
    assert_ok(sateen_spline_projection_run(state.plan, NULL, state.u));
    model_points points = model_quadrature(&model, (int[]){degree + 2, degree + 2, 1});
    double *coefficients = collect_vector(state.u[0]), sum = 0;
    double *values = model_values(&model, coefficients, &points, -1);
    for (int at = 0; at < model_point_count(&points); at++) {
        int i = at / points.counts[1], j = at % points.counts[1];
        double miss = values[at] - sin(2 * M_PI * points.x[0][i] / 3) * exp(points.x[1][j]);
        sum += points.weights[0][i] * points.weights[1][j] * miss * miss;
    }
    free(coefficients);
    free(values);
    model_points_free(&points);
    end(&state);
    return sqrt(sum);
}

static void errors_fall_at_the_order_of_the_degree_plus_one(void **state)
{
    if (test_is_emulated(*state)) skip();
    for (int degree = 0; degree <= 5; degree++) {
        for (sateen_spline_method method = 0; method <= SATEEN_SPLINE_GREVILLE; method++) {
            double order = log2(wave_error(*state, 20, degree, method) /
                                wave_error(*state, 40, degree, method));
            if (!(fabs(order - (degree + 1)) < 0.3))
                fail_msg("degree %d, method %d: order %.2f", degree, (int)method, order);
        }
    }
}

/* One solve alone would be wrong from the seventh digit on. */
static void high_degrees_keep_their_digits(void **state)
{
    if (test_is_emulated(*state)) skip();
    const spline_model model = {3, {2, 2, 3}, {10, 10, 10}, .is_uniform = false};
    projector high;
    sateen_spline_projection_options options = {.function = parse_function(3, "x0*x1*x2")};
    assert_ok(begin(*state, &model, options, &high));
    assert_ok(sateen_spline_projection_run(high.plan, NULL, high.u));
    double *corners = test_upload(*state, (double[]){2, 2, 2, -1, 2, -1, 0, 0}, 8);
    assert_ok(sateen_spline_evaluate(high.space, high.u[0], 2, corners, corners + 6, NULL));
    double *got = test_download(*state, corners + 6, 2);
    assert_close("corners", got, (double[]){8, 2}, 2, 1e-12);
    free(got);
    sateen_free(*state, corners);
    end(&high);
    options.function = parse_function(3, "1");
    options.weight = parse_function(3, "2");
    assert_fails(begin(*state, &model, options, &high), SATEEN_INVALID, "the degrees add up to 30");
    end(&high);
}

static void assert_entries(const sateen_vector *u, const double *expected, int count)
{
    double *got = collect_vector(u);
    assert_close("coefficients", got, expected, count, 1e-12);
    free(got);
}

/* On one cell of degree 0, the answers are integrals of polynomials over [-1, 2]. */
static void weights_maps_and_parameters_take_effect_at_each_run(void **state)
{
    if (test_is_emulated(*state)) skip();
    for (int is_load = 0; is_load < 2; is_load++) {
        projector pair;
        assert_ok(begin(*state, &(spline_model){1, .cells = {1}},
                        (sateen_spline_projection_options){
                            .components = 2,
                            .method = is_load ? SATEEN_SPLINE_LOAD : SATEEN_SPLINE_L2,
                            .function = parse_function(2, "x0; x1"),
                            .map = parse_function(1, "x0; scale"),
                            .weight = parse_function(1, "t + x0; 1; 1; 4"),
                            .points = {2}},
                        &pair));
        for (int t = 2; t <= 3; t++) {
            sateen_parameter scale = {"scale", 7.0 * t};
            assert_ok(sateen_spline_projection_run(
                pair.plan,
                SATEEN_SPLINE_RUN_OPTIONS(.time = t, .parameter_count = 1, .parameters = &scale),
                pair.u));
            double load[] = {1.5 * t + 3 + 3 * scale.value, 1.5 + 12 * scale.value};
            double corner = 3 * t + 1.5, determinant = 12 * corner - 9;
            double solved[] = {(12 * load[0] - 3 * load[1]) / determinant,
                               (corner * load[1] - 3 * load[0]) / determinant};
            for (int c = 0; c < 2; c++) assert_entries(pair.u[c], (is_load ? load : solved) + c, 1);
        }
        end(&pair);
    }
}

static void sums_of_products_are_integrated_factor_by_factor(void **state)
{
    const spline_model model = {3,
                                {14, 12, 11},
                                {2, 1, 1},
                                {true, false, false},
                                .multiplicity = {2},
                                .dirichlet[1] = {true, false}};
    check_separable_load(*state, NULL, &model, 0.5);
    if (!test_is_emulated(*state)) check_separable_load(*state, NULL, &model, 20);
}

/* Over [-1, 2]^2, the mean of x0^2 * x2 with the weight 2 + x2 is 0.8. */
static void directions_of_one_coefficient_take_the_mean(void **state)
{
    if (test_is_emulated(*state)) skip();
    const spline_model model = {3, {1, 3, 1}, {1, 1, 1}, {true, false, true}, .is_uniform = true};
    projector thin;
    assert_ok(begin(*state, &model,
                    (sateen_spline_projection_options){
                        .function = parse_function(3, "x0^2*x2*x1 + (t*x0 > 1 ? log(-x0) : 1)"),
                        .weight = parse_function(3, "2 + x2")},
                    &thin));
    assert_ok(sateen_spline_projection_run(thin.plan, NULL, thin.u));
    assert_entries(thin.u[0], (double[]){0.2, 1, 1.8, 2.6}, 4);
    sateen_status status =
        sateen_spline_projection_run(thin.plan, SATEEN_SPLINE_RUN_OPTIONS(.time = 1), thin.u);
    assert_fails(status ? status : sateen_synchronize(*state), SATEEN_NOT_FINITE,
                 "NaN or infinite at x0 in [-1, 2], x1 ");
    end(&thin);
}

/* One solve alone would be wrong from the sixth digit on. */
static void a_weight_of_wide_range_keeps_the_digits_of_its_tail(void **state)
{
    if (test_is_emulated(*state)) skip();
    const spline_model model = {2, {20, 4}, {3, 3}, .is_uniform = true};
    projector wide;
    assert_ok(begin(*state, &model,
                    (sateen_spline_projection_options){
                        .function = parse_function(2, "1"),
                        .weight = parse_function(2, "exp(-(x0 + 1)^2*(2.4 + 0.2*x1))")},
                    &wide));
    assert_ok(sateen_spline_projection_run(wide.plan, NULL, wide.u));
    double *got = collect_vector(wide.u[0]);
    for (int64_t i = 0; i < model_entries(&model); i++) assert_true(fabs(got[i] - 1) < 1e-11);
    free(got);
    end(&wide);
}

/* The weight separates but in the corner, whose cells are too small to show in a residual. */
static void graded_cells_keep_their_digits(void **state)
{
    enum { CELLS = 8 };
    if (test_is_emulated(*state)) skip();
    double breakpoints[CELLS + 1] = {0};
    sateen_function *one = parse_function(2, "1");
    sateen_function *weight = parse_function(2, "1 + 5*exp(-(x0 + x1)*1e7)");
    for (int is_too_steep = 0; is_too_steep < 2; is_too_steep++) {
        for (int i = 1; i <= CELLS; i++) breakpoints[i] = pow(10, i - CELLS);
        if (is_too_steep) breakpoints[1] = 1e-16;
        sateen_spline_space *space;
        assert_ok(sateen_spline_space_create(
            *state,
            SATEEN_SPLINE_OPTIONS(.grid = &(sateen_grid){2, {0}, {1, 1}, {CELLS, CELLS}},
                                  .degree = {3, 3}, .breakpoints = {breakpoints, breakpoints}),
            &space));
        sateen_spline_projection *plan;
        sateen_status status = sateen_spline_projection_create(
            *state,
            SATEEN_SPLINE_PROJECTION_OPTIONS(.spaces = &space, .function = one, .weight = weight),
            &plan);
        if (is_too_steep) {
            assert_fails(status, SATEEN_INVALID, "volumes and the weight vary by");
        } else {
            assert_ok(status);
            sateen_vector *u = spread_vector(sateen_spline_space_vectors(space), NULL);
            assert_ok(sateen_spline_projection_run(plan, NULL, &u));
            double *got = collect_vector(u);
            for (int i = 0; i < (CELLS + 3) * (CELLS + 3); i++)
                assert_true(fabs(got[i] - 1) < 1e-11);
            free(got);
            sateen_vector_destroy(u);
        }
        sateen_spline_projection_destroy(plan);
        sateen_spline_space_destroy(space);
    }
    sateen_function_destroy(one);
    sateen_function_destroy(weight);
}

/* On one cell of degree 0, the answer is a weighted mean over [-1, 2]. */
static void a_weight_is_integrated_again_only_when_its_inputs_change(void **state)
{
    if (test_is_emulated(*state)) skip();
    projector mean;
    assert_ok(begin(*state, &(spline_model){1, .cells = {1}},
                    (sateen_spline_projection_options){.function = parse_function(1, "t*(x0 + 1)"),
                                                       .weight = parse_function(1, "scale + x0"),
                                                       .points = {2}},
                    &mean));
    const double lifts[] = {2, 2, 5, -9, 5};
    for (size_t run = 0; run < SATEEN_LENGTH(lifts); run++) {
        double time = 1 + (double)run, lift = lifts[run];
        const sateen_parameter scale = {"scale", lift};
        int64_t before = setup_work(*state);
        sateen_status status = sateen_spline_projection_run(
            mean.plan,
            SATEEN_SPLINE_RUN_OPTIONS(.time = time, .parameter_count = 1, .parameters = &scale),
            mean.u);
        if (run > 0 && lift == lifts[run - 1]) assert_int_equal(setup_work(*state), before);
        if (lift < 0) {
            assert_fails(status, SATEEN_INVALID, "must be positive");
            continue;
        }
        assert_ok(status);
        assert_entries(mean.u[0], &(double){time * (0.5 * lift + 1) / (lift + 0.5) + time}, 1);
    }
    end(&mean);
}

static void bad_requests_are_refused(void **state)
{
    static const struct {
        const char *function, *weight;
        sateen_spline_method method;
        int points;
        const char *words;
    } cases[] = {
        {"1; 2", NULL, SATEEN_SPLINE_L2, 0, "2 components, for 1 spaces"},
        {"1", "1; 2", SATEEN_SPLINE_L2, 0, "the weight has 2 components"},
        {"1", "2", SATEEN_SPLINE_GREVILLE, 0, "interpolation takes no weight"},
        {"1", NULL, SATEEN_SPLINE_L2, 2, "direction 0: degree 2 needs at least 3 points"},
        {"1", "x0", SATEEN_SPLINE_L2, 0, "must be positive, but is -0.887298 at x0 = -0.887298335"},
        {"1", "exp(-9*x0^2)", SATEEN_SPLINE_L2, 0, "at x0 = 1.88729833, and its peak"},
        {"1", "0", SATEEN_SPLINE_L2, 0, "is zero"},
    };
    for (size_t c = 0; c < (test_is_emulated(*state) ? 4 : SATEEN_LENGTH(cases)); c++) {
        projector refused;
        sateen_spline_projection_options options = {
            .method = cases[c].method,
            .function = parse_function(1, cases[c].function),
            .weight = cases[c].weight ? parse_function(1, cases[c].weight) : NULL,
            .points = {cases[c].points}};
        assert_fails(
            begin(*state, &(spline_model){1, {3}, {2}, .is_uniform = true}, options, &refused),
            SATEEN_INVALID, cases[c].words);
        assert_null(refused.plan);
        end(&refused);
    }
}

static void a_nan_is_named_and_the_plan_runs_again(void **state)
{
    if (test_is_emulated(*state)) skip();
    projector root;
    assert_ok(begin(*state, &(spline_model){1, {3}, {1}, .is_uniform = true},
                    (sateen_spline_projection_options){
                        .function = parse_function(1, "x0 > 1 && t < 1 ? log(-x0) : x0")},
                    &root));
    sateen_status status = sateen_spline_projection_run(root.plan, NULL, root.u);
    assert_fails(status == SATEEN_OK ? sateen_synchronize(*state) : status, SATEEN_NOT_FINITE,
                 "component 0 of the function is NaN or infinite at x0 in [1.21132487, 1.7886");
    assert_ok(
        sateen_spline_projection_run(root.plan, SATEEN_SPLINE_RUN_OPTIONS(.time = 1), root.u));
    assert_entries(root.u[0], (double[]){-1, 0, 1, 2}, 4);
    end(&root);
}

static void a_nan_is_named_before_an_iterative_solve(void **state)
{
    if (test_is_emulated(*state)) skip();
    projector root;
    assert_ok(
        begin(*state, &(spline_model){2, {3, 3}, {1, 1}, .is_uniform = true},
              (sateen_spline_projection_options){.function = parse_function(2, "sqrt(1 + t - x0)"),
                                                 .weight = parse_function(2, "2 + sin(x0*x1)")},
              &root));
    assert_fails(sateen_spline_projection_run(root.plan, NULL, root.u), SATEEN_NOT_FINITE,
                 "NaN or infinite at x0 = 1.");
    assert_ok(sateen_synchronize(*state));
    end(&root);
}

static void an_overflow_of_the_coefficients_is_refused(void **state)
{
    for (int method = SATEEN_SPLINE_L2; method <= SATEEN_SPLINE_GREVILLE; method++) {
        projector huge;
        sateen_spline_projection_options options = {
            .method = (sateen_spline_method)method,
            .function = parse_function(1, "t * (x0 < 0.6 ? 1 : -1)")};
        assert_ok(begin(*state, &(spline_model){1, {1}, {2}, .is_uniform = true}, options, &huge));
        assert_ok(sateen_spline_projection_run(huge.plan, SATEEN_SPLINE_RUN_OPTIONS(.time = 1e300),
                                               huge.u));
        assert_ok(sateen_synchronize(*state));
        sateen_status status = sateen_spline_projection_run(
            huge.plan, SATEEN_SPLINE_RUN_OPTIONS(.time = 1.7e308), huge.u);
        assert_fails(status ? status : sateen_synchronize(*state), SATEEN_NOT_FINITE,
                     "coefficients overflow");
        end(&huge);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splines_of_the_space_are_reproduced),
        cmocka_unit_test(errors_fall_at_the_order_of_the_degree_plus_one),
        cmocka_unit_test(high_degrees_keep_their_digits),
        cmocka_unit_test(weights_maps_and_parameters_take_effect_at_each_run),
        cmocka_unit_test(sums_of_products_are_integrated_factor_by_factor),
        cmocka_unit_test(directions_of_one_coefficient_take_the_mean),
        cmocka_unit_test(a_weight_of_wide_range_keeps_the_digits_of_its_tail),
        cmocka_unit_test(graded_cells_keep_their_digits),
        cmocka_unit_test(a_weight_is_integrated_again_only_when_its_inputs_change),
        cmocka_unit_test(bad_requests_are_refused),
        cmocka_unit_test(a_nan_is_named_and_the_plan_runs_again),
        cmocka_unit_test(a_nan_is_named_before_an_iterative_solve),
        cmocka_unit_test(an_overflow_of_the_coefficients_is_refused),
    };
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
