/* Mass operators in all their forms. */
#include <math.h>
#include <stdlib.h>

#include "support/spline_checks.h"
#include "support/stored_stencils.h"

static const char *const tangled_weights[] = {"2 + sin(x0)", "2 + sin(x0*x1)",
                                              "2 + sin(x0*x1 + x1*x2 + x2)"};
static const spline_model cubic = {3, {5, 6, 9}, {3, 3, 3}, .periodic = {true, false, true}};

static int json_item(const cJSON *entry, const char *key, int j)
{
    return cJSON_GetArrayItem(cJSON_GetObjectItem(entry, key), j)->valueint;
}

static void compare_with_psydac(sateen_context *ctx, const cJSON *entry, const cJSON *form)
{
    sateen_grid grid = {cJSON_GetObjectItem(entry, "ndim")->valueint, .upper = {1, 1}};
    sateen_spline_space *spaces[2];
    for (int side = 0; side < 2; side++) {
        sateen_spline_options options = *SATEEN_SPLINE_OPTIONS(.grid = &grid);
        for (int j = 0; j < grid.ndim; j++) {
            grid.cells[j] = json_item(form, "ncells", j);
            options.degree[j] = json_item(form, "degree", j);
            options.periodic[j] = json_item(entry, "periods", j);
            options.multiplicity[j] =
                json_item(entry, side ? "shifts_codomain" : "shifts_domain", j);
        }
        assert_ok(sateen_spline_space_create(ctx, &options, &spaces[side]));
    }
    sateen_function *weight = parse_function(grid.ndim, "1 + x0^2");
    const int *degree = sateen_spline_space_describe(spaces[0])->degree;
    sateen_mass *mass;
    assert_ok(sateen_mass_create(ctx,
                                 SATEEN_MASS_OPTIONS(.domains = spaces, .codomains = spaces + 1,
                                                     .points = {degree[0] + 2, degree[1] + 1},
                                                     .weight = weight, .form = SATEEN_MASS_STORED),
                                 &mass));
    sateen_stencil *matrix = sateen_mass_block_matrix(mass, 0, 0);
    assert_ok(sateen_stencil_update_ghosts(matrix));
    const sateen_stencil_info *info = sateen_stencil_describe(matrix);
    sateen_box layout = sateen_space_layout(info->codomain);
    int64_t count = sateen_box_volume(&layout) * info->strides[grid.ndim - 1];
    double *got = test_download(ctx, info->data, count),
           *expected = calloc(count, sizeof *expected);
    const char *name = cJSON_GetObjectItem(entry, "name")->valuestring;
    stored_stencil_values(name, "A", expected, count);
    assert_close(name, got, expected, count, 1e-13);
    free(got);
    free(expected);
    sateen_mass_destroy(mass);
    sateen_function_destroy(weight);
    for (int side = 0; side < 2; side++) sateen_spline_space_destroy(spaces[side]);
}

static void stored_arrays_equal_psydac(void **state)
{
    if (test_is_emulated(*state)) skip();
    cJSON *cases = stored_stencils_load();
    int found = 0;
    for (const cJSON *entry = cases->child; entry; entry = entry->next) {
        const cJSON *form = cJSON_GetObjectItem(entry, "mass");
        found += form != NULL;
        if (form) compare_with_psydac(*state, entry, form);
    }
    assert_int_equal(found, 6);
    cJSON_Delete(cases);
}

static void check_general_forms(sateen_context *ctx, mass_case problem)
{
    problem.weight = tangled_weights[problem.trial.ndim - 1];
    problem.form = SATEEN_MASS_STORED;
    check_mass(ctx, NULL, &problem);
    problem.form = SATEEN_MASS_MATRIX_FREE;
    check_mass(ctx, NULL, &problem);
}

static void general_forms_match_the_model(void **state)
{
    uint64_t seed = 5;
    int rounds = affordable_rounds(*state, 16);
    for (int round = 0; round <= rounds; round++) {
        mass_case problem = {.trial = round ? random_model(&seed, 1) : cubic,
                             .as_values = round % 3 == 0,
                             .extra_points = round % 5 == 4};
        if (round % 2 == 1) problem.test = random_partner(&seed, &problem.trial);
        check_general_forms(*state, problem);
    }
}

/* These have several slabs and tiles along each axis in turn. */
static void long_grids_and_high_degrees_match_the_model(void **state)
{
    if (test_is_emulated(*state)) skip();
    static const spline_model models[] = {
        {3, {70, 3, 2}, {2, 1, 2}, .periodic = {true, false, false}},
        {3, {2, 67, 3}, {1, 2, 1}, {false, true, false}, .multiplicity = {1, 2, 1}},
        {3, {2, 3, 270}, {1, 1, 3}, .periodic = {true, true, true}},
        {3, {4, 1, 2}, {0, 14, 15}, .periodic = {false, false, true}},
    };
    for (size_t m = 0; m < SATEEN_LENGTH(models); m++)
        check_general_forms(*state, (mass_case){.trial = models[m]});
}

static void the_form_follows_the_values_of_the_weight(void **state)
{
    static const struct {
        const char *weight;
        sateen_mass_form form;
    } cases[] = {
        {"(2 + x0*cos(x1)) * hypot(sin(x2), cos(x2))", SATEEN_MASS_PLANE_LINE},
        {"1e-27 * exp(x0 - x1^2 + sin(x2)) * (sin(x0*x2)^2 + cos(x0*x2)^2)", SATEEN_MASS_KRONECKER},
        {"7", SATEEN_MASS_KRONECKER},
        {"x0 - 0.3", SATEEN_MASS_KRONECKER},
        {"2 + sin(x0*x2)", SATEEN_MASS_PLANE_LINE},
        {"exp(x0) * (x1 > x2 ? 1 : 2)", SATEEN_MASS_PLANE_LINE},
        {"1 + 1e-11*x0*x1*x2", SATEEN_MASS_MATRIX_FREE},
        /* One corner, which no line through the peak meets, and a tail far below the peak. */
        {"4 - x0 + (x0 > 1.9 && x1 > 1.9 && x2 > 1.9 ? 1e-9 : 0)", SATEEN_MASS_MATRIX_FREE},
        {"exp(-20*x0^2) + (x0 > 1.5 ? 1e-20*(9 + x1*x2*x0) : 0)", SATEEN_MASS_MATRIX_FREE},
    };
    if (test_is_emulated(*state)) skip();
    for (size_t c = 0; c < SATEEN_LENGTH(cases); c++) {
        mass_case problem = {cubic, .weight = cases[c].weight, .expected_form = cases[c].form,
                             .as_values = c % 2};
        problem.trial.dirichlet[1][0] = true;
        check_mass(*state, NULL, &problem);
    }
}

static void separated_forms_match_the_model(void **state)
{
    static const char *const weights[] = {"2 + x0", "(2 + x0)*exp(x1)", "exp(x1)*(5 + x0*x2)"};
    uint64_t seed = 6;
    for (int round = 0; round < affordable_rounds(*state, 20); round++) {
        mass_case problem = {.trial = random_model(&seed, 2),
                             .expected_form = SATEEN_MASS_KRONECKER,
                             .extra_points = 1};
        problem.test = random_partner(&seed, &problem.trial);
        problem.weight = weights[problem.trial.ndim - 1];
        if (problem.trial.ndim == 3) problem.expected_form = SATEEN_MASS_PLANE_LINE;
        check_mass(*state, NULL, &problem);
    }
}

/* The sum of all entries, which is the integral of the weight. */
static double total(sateen_operator *matrix)
{
    sateen_space *space = sateen_operator_describe(matrix)->domain.spaces[0];
    int64_t count = space_entries(space);
    double *ones = calloc(count, sizeof *ones), sum = 0;
    for (int64_t i = 0; i < count; i++) ones[i] = 1;
    sateen_vector *x = spread_vector(space, ones), *y = spread_vector(space, NULL);
    assert_ok(sateen_operator_apply(matrix, 0, SATEEN_BLOCKS(x), SATEEN_BLOCKS(y)));
    assert_ok(sateen_vector_download(y, ones));
    for (int64_t i = 0; i < count; i++) sum += ones[i];
    sateen_vector_destroy(x);
    sateen_vector_destroy(y);
    free(ones);
    return sum;
}

static void updates_reach_the_operator_in_place(void **state)
{
    sateen_context *ctx = *state;
    sateen_spline_space *space = model_space(ctx, NULL, &cubic);
    sateen_space *vectors = sateen_spline_space_vectors(space);
    sateen_function *weight = parse_function(3, "t*(1 + scale*x0*x1*x2)");
    sateen_stencil *own;
    assert_ok(sateen_stencil_create(vectors, vectors, NULL, &own));
    for (int is_stored = 0; is_stored < 2; is_stored++) {
        sateen_parameter scale = {"scale", 8};
        sateen_mass_inputs inputs = *SATEEN_MASS_INPUTS(.parameter_count = 1, .parameters = &scale);
        sateen_mass *mass;
        sateen_operator *matrix;
        assert_ok(sateen_mass_create(
            ctx,
            SATEEN_MASS_OPTIONS(.domains = &space, .weight = weight, .inputs = &inputs,
                                .updatable = true,
                                .form = is_stored ? SATEEN_MASS_STORED : SATEEN_MASS_AUTO,
                                .matrices = is_stored ? &own : NULL),
            &mass));
        assert_ptr_equal(sateen_mass_block_matrix(mass, 0, 0), is_stored ? own : NULL);
        assert_ok(sateen_mass_operator(mass, &matrix));
        assert_true(total(matrix) == 0);
        inputs.time = 2;
        int64_t before = setup_work(ctx);
        assert_ok(sateen_mass_update(mass, &inputs));
        assert_int_equal(setup_work(ctx), before);
        assert_close("integral", &(double){total(matrix)}, &(double){108}, 1, 1e-13);
        assert_fails(sateen_mass_update(mass, NULL), SATEEN_INVALID, "'scale' has no value");
        sateen_operator_destroy(matrix);
        sateen_mass_destroy(mass);
    }
    sateen_stencil_destroy(own);
    sateen_function_destroy(weight);
    sateen_spline_space_destroy(space);
}

static void an_update_reports_values_that_are_not_finite(void **state)
{
    sateen_context *ctx = *state;
    sateen_spline_space *space = model_space(ctx, NULL, &cubic);
    int64_t count = 1;
    for (int j = 0; j < cubic.ndim; j++) count *= cubic.cells[j] * (cubic.degree[j] + 1);
    double *values;
    assert_ok(sateen_alloc(ctx, (size_t)count * sizeof *values, (void **)&values));
    assert_ok(sateen_zero(ctx, values, (size_t)count * sizeof *values));
    const sateen_mass_inputs *inputs = SATEEN_MASS_INPUTS(.values = (const double *[]){values});
    sateen_mass *mass;
    assert_ok(sateen_mass_create(
        ctx, SATEEN_MASS_OPTIONS(.domains = &space, .inputs = inputs, .updatable = true), &mass));
    const double faults[] = {NAN, -INFINITY}, large = 1e300;
    for (size_t i = 0; i < SATEEN_LENGTH(faults); i++) {
        assert_ok(sateen_upload(ctx, values + count - 1, &faults[i], sizeof(double)));
        int64_t before = setup_work(ctx);
        sateen_status status = sateen_mass_update(mass, inputs);
        assert_int_equal(setup_work(ctx), before);
        if (status == SATEEN_OK) { /* A good update that is queued behind it hides nothing. */
            assert_ok(sateen_zero(ctx, values + count - 1, sizeof(double)));
            assert_ok(sateen_mass_update(mass, inputs));
            status = sateen_synchronize(ctx);
        }
        assert_fails(status, SATEEN_NOT_FINITE, "weight is NaN or infinite");
        assert_ok(sateen_upload(ctx, values + count - 1, &large, sizeof(double)));
        assert_ok(sateen_mass_update(mass, inputs));
        assert_ok(sateen_synchronize(ctx));
    }
    sateen_mass_destroy(mass);
    sateen_free(ctx, values);
    sateen_spline_space_destroy(space);
}

static void a_matrix_of_any_strides_is_filled(void **state)
{
    enum { ROWS = 9 + 6, SLOTS = 7, SIZE = 9 };
    if (test_is_emulated(*state)) skip();
    sateen_context *ctx = *state;
    sateen_spline_space *space = model_space(ctx, NULL, &(spline_model){1, {6}, .degree = {3}});
    sateen_space *vectors = sateen_spline_space_vectors(space);
    double *junk = random_values(1, ROWS * SLOTS), *data = test_upload(ctx, junk, ROWS * SLOTS);
    double dense[2][SIZE * SIZE];
    sateen_stencil *matrices[2] = {0};
    assert_ok(sateen_stencil_create(
        vectors, vectors, SATEEN_STENCIL_OPTIONS(.data = data, .strides = (int64_t[]){1, ROWS}),
        &matrices[1]));
    for (int i = 0; i < 2; i++) {
        sateen_mass *mass;
        assert_ok(
            sateen_mass_create(ctx,
                               SATEEN_MASS_OPTIONS(.domains = &space, .form = SATEEN_MASS_STORED,
                                                   .matrices = &matrices[i]),
                               &mass));
        assert_ok(sateen_stencil_to_dense(sateen_mass_block_matrix(mass, 0, 0), dense[i]));
        sateen_mass_destroy(mass);
    }
    assert_close("entries", dense[1], dense[0], SIZE * SIZE, 0);
    sateen_stencil_destroy(matrices[1]);
    sateen_free(ctx, data);
    free(junk);
    sateen_spline_space_destroy(space);
}

static void bad_weights_and_spaces_are_refused(void **state)
{
    if (test_is_emulated(*state)) skip();
    sateen_context *ctx = *state;
    sateen_spline_space *spaces[] = {
        model_space(ctx, NULL, &(spline_model){2, {3, 3}, {0, 0}, .is_uniform = true}),
        model_space(ctx, NULL, &(spline_model){2, {3, 3}, {0, 2}, .is_uniform = true}),
        model_space(ctx, NULL, &(spline_model){2, {3, 3}, {0, 0}, .is_uniform = false})};
    sateen_function *pole = parse_function(2, "log(fabs(x0 - 0.5) + fabs(x1 - 1.5) - 0.1)");
    double *holes = test_upload(ctx, (double[]){1, 1, 1, 1, 1, 1, NAN, 1, 1}, 9);
    sateen_mass *mass;
    assert_fails(
        sateen_mass_create(ctx, SATEEN_MASS_OPTIONS(.domains = spaces, .weight = pole), &mass),
        SATEEN_NOT_FINITE, "the weight is NaN or infinite at x0 = 0.5, x1 = 1.5");
    const sateen_mass_inputs *inputs = SATEEN_MASS_INPUTS(.values = (const double *[]){holes});
    assert_fails(
        sateen_mass_create(ctx, SATEEN_MASS_OPTIONS(.domains = spaces, .inputs = inputs), &mass),
        SATEEN_NOT_FINITE, "the weight is NaN or infinite at x0 = 1.5, x1 = -0.5");
    assert_fails(sateen_mass_create(
                     ctx, SATEEN_MASS_OPTIONS(.domains = spaces, .codomains = spaces + 1), &mass),
                 SATEEN_INVALID, "direction 1: the spaces have the pads 0 and 2");
    assert_fails(sateen_mass_create(
                     ctx, SATEEN_MASS_OPTIONS(.domains = spaces, .codomains = spaces + 2), &mass),
                 SATEEN_INVALID, "direction 0: breakpoint 1 is");
    assert_fails(
        sateen_mass_create(ctx, SATEEN_MASS_OPTIONS(.domains = spaces, .points = {1, 33}), &mass),
        SATEEN_INVALID, "direction 1: there are 33 points");
    assert_null(mass);
    assert_ok(sateen_mass_create(ctx, SATEEN_MASS_OPTIONS(.domains = spaces), &mass));
    assert_fails(sateen_mass_update(mass, NULL), SATEEN_INVALID, "not created as updatable");
    sateen_mass_destroy(mass);
    sateen_free(ctx, holes);
    sateen_function_destroy(pole);
    for (size_t i = 0; i < SATEEN_LENGTH(spaces); i++) sateen_spline_space_destroy(spaces[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stored_arrays_equal_psydac),
        cmocka_unit_test(general_forms_match_the_model),
        cmocka_unit_test(long_grids_and_high_degrees_match_the_model),
        cmocka_unit_test(updates_reach_the_operator_in_place),
        cmocka_unit_test(an_update_reports_values_that_are_not_finite),
        cmocka_unit_test(a_matrix_of_any_strides_is_filled),
        cmocka_unit_test(bad_weights_and_spaces_are_refused),
        cmocka_unit_test(the_form_follows_the_values_of_the_weight),
        cmocka_unit_test(separated_forms_match_the_model),
    };
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
