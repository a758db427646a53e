/* De Rham sequences, and the systems that time steps build from them. */
#include "support/derham_checks.h"

static const spline_model walled = {3,
                                    {4, 3, 5},
                                    {2, 1, 3},
                                    {false, true, false},
                                    .dirichlet = {{true, true}, [2] = {false, true}}};

static bool is_cuda(const sateen_context *ctx)
{
    return sateen_context_device(ctx) == SATEEN_DEVICE_CUDA;
}

static void derivatives_are_differences(void **state)
{
    check_derivatives(*state, NULL, &walled);
    if (test_is_emulated(*state)) return;
    check_derivatives(*state, NULL, &(spline_model){3, {2, 2, 1}, {1, 1, 1}, .periodic[2] = true});
    check_derivatives(*state, NULL,
                      &(spline_model){3, {3, 1, 4}, {3, 2, 2}, {true}, .multiplicity = {2, 1, 2}});
}

static void masses_follow_the_mapping(void **state)
{
    if (test_is_emulated(*state)) skip();
    for (sateen_derham_kind kind = SATEEN_H1; kind <= SATEEN_H1VEC; kind++)
        if (!is_cuda(*state) || kind == SATEEN_HCURL) /* Each block is a kernel. */
            check_mapped_mass(*state, NULL, &walled, kind, SATEEN_MASS_AUTO);
    check_mapped_mass(*state, NULL, &walled, is_cuda(*state) ? SATEEN_H1 : SATEEN_HCURL,
                      SATEEN_MASS_STORED);
}

/* Only a GPU is quick enough for the largest cases by default. */
static bool runs_in_full(const sateen_context *ctx)
{
    return test_size_is("full") || (is_cuda(ctx) && !test_size_is("small"));
}

static void workloads_pass_their_checks(void **state)
{
    if (test_is_emulated(*state)) skip();
    for (int w = 0; w < WORKLOAD_COUNT; w++) {
        workload_shape shape = workload_shapes[w];
        bool is_small = test_size_is("small");
        bool is_cut = is_small || (!runs_in_full(*state) && shape.kind != WORKLOAD_MAXWELL);
        for (int j = 0; j < 3 && is_cut; j++)
            shape.cells[j] = sateen_min(shape.cells[j], is_small ? 4 : 10);
        check_workload(*state, NULL, &shape);
    }
}

static void thin_grids_keep_their_energy_for_a_thousand_steps(void **state)
{
    if (test_is_emulated(*state)) skip();
    int steps = test_size_is("small") ? 2 : 1000;
    check_time_steps(*state, NULL, &workload_shapes[O3_LINE], steps);
    if (!runs_in_full(*state)) steps = (int)sateen_min(steps, 50);
    check_time_steps(*state, NULL, &workload_shapes[O3_THIN], steps);
}

static void stretch(double t, const double *x, double *out, void *context)
{
    for (int i = 0; i < 3; i++) out[i] = (i + 1) * x[i];
}

static void a_callback_needs_its_jacobian(void **state)
{
    sateen_spline_space *space = model_space(*state, NULL, &walled);
    sateen_function *mapping, *jacobian = parse_function(3, "1; 0; 0; 0; 2; 0; 0; 0; 3");
    assert_ok(sateen_function_from_callback(
        SATEEN_CALLBACK_OPTIONS(.ndim = 3, .components = 3, .callback = stretch), &mapping));
    sateen_derham_options options = *SATEEN_DERHAM_OPTIONS(.space = space, .mapping = mapping);
    sateen_derham *derham;
    assert_fails(sateen_derham_create(&options, &derham), SATEEN_INVALID,
                 "give the mapping's Jacobian");
    options.jacobian = jacobian;
    assert_ok(sateen_derham_create(&options, &derham));
    double volume;
    assert_ok(sateen_function_evaluate(sateen_derham_weight(derham, SATEEN_H1), 0, 1,
                                       (double[3]){0}, &volume));
    assert_true(volume == 6);
    sateen_derham_destroy(derham);
    sateen_function_destroy(mapping);
    sateen_function_destroy(jacobian);
    sateen_spline_space_destroy(space);
}

static void folded_mappings_are_refused_with_the_place(void **state)
{
    static const struct {
        const char *mapping, *words;
    } cases[] = {
        {"x0; x1^2; x2", "changes sign: it is -1.57735 at x0 = -0.788675135, x1 = -0.788675135"},
        {"x0; x0; x2", "Jacobian determinant is zero at x0"},
        {"x0; x1", "has 2 components"},
        {"x0; x1; scale*x2", "has the parameter 'scale'"},
    };
    sateen_spline_space *space =
        model_space(*state, NULL, &(spline_model){3, {3, 3, 3}, {1, 1, 1}, .is_uniform = true});
    for (size_t c = test_is_emulated(*state) ? 1 : 0; c < SATEEN_LENGTH(cases); c++) {
        sateen_function *mapping = parse_function(3, cases[c].mapping);
        sateen_derham *derham;
        assert_fails(sateen_derham_create(SATEEN_DERHAM_OPTIONS(.space = space, .mapping = mapping),
                                          &derham),
                     SATEEN_INVALID, cases[c].words);
        assert_null(derham);
        sateen_function_destroy(mapping);
    }
    sateen_spline_space_destroy(space);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(derivatives_are_differences),
        cmocka_unit_test(masses_follow_the_mapping),
        cmocka_unit_test(workloads_pass_their_checks),
        cmocka_unit_test(thin_grids_keep_their_energy_for_a_thousand_steps),
        cmocka_unit_test(a_callback_needs_its_jacobian),
        cmocka_unit_test(folded_mappings_are_refused_with_the_place),
    };
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
