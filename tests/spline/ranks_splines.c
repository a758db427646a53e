/* Splines on several ranks, against the same models as on one. */
#include <stdlib.h>
#include <string.h>

#include "mpi/ranks.h"
#include "support/derham_checks.h"

/* Up to 8 ranks split each direction of the first, and one direction of the others. */
static const spline_model models[] = {
    {3, {9, 8, 7}, {3, 2, 2}, {true, false, true}, .dirichlet[1] = {true, true}},
    {2, {25, 2}, {2, 3}, {false, true}, .multiplicity = {2, 1}, .basis = {SATEEN_SPLINE_M}},
    {1, {33}, {3}, {true}, .multiplicity = {3}},
};
static const char *const weights[] = {"2 + sin(x0*x1 + x1*x2)", "2 + sin(x0*x1)", "2 + x0"};

static void splines_are_evaluated_and_reproduced(void **state)
{
    const test_ranks *ranks = *state;
    for (size_t m = 0; m < SATEEN_LENGTH(models); m++) {
        check_evaluation(ranks->ctx, ranks->comm, &models[m]);
        check_reproduction(ranks->ctx, ranks->comm, &models[m], SATEEN_SPLINE_L2,
                           m ? weights[m] : NULL);
        check_reproduction(ranks->ctx, ranks->comm, &models[m], SATEEN_SPLINE_GREVILLE, NULL);
    }
}

static void sums_of_products_are_integrated_factor_by_factor(void **state)
{
    const test_ranks *ranks = *state;
    spline_model model = {3, {14, 12, 11}, {3, 2, 2}, .periodic = {true, false, true}};
    check_separable_load(ranks->ctx, ranks->comm, &model, 0.5);
}

static void all_forms_of_mass_match_the_model(void **state)
{
    const test_ranks *ranks = *state;
    for (size_t m = 0; m < SATEEN_LENGTH(models); m++) {
        mass_case problem = {models[m], .weight = weights[m], .as_values = m != 1};
        if (m > 0) problem.test = random_partner(&(uint64_t){m}, &problem.trial);
        for (problem.form = SATEEN_MASS_STORED; problem.form <= SATEEN_MASS_MATRIX_FREE;
             problem.form++)
            check_mass(ranks->ctx, ranks->comm, &problem);
    }
    /* Only the last rank sees that the second weight does not separate. */
    static const mass_case found[] = {
        {.weight = "exp(x1)*(5 + x0*x2)", .expected_form = SATEEN_MASS_PLANE_LINE},
        {.weight = "4 - x0 + (x0 > 1.9 && x1 > 1.9 && x2 > 1.9)",
         .expected_form = SATEEN_MASS_MATRIX_FREE},
    };
    for (size_t c = 0; c < SATEEN_LENGTH(found); c++) {
        mass_case problem = found[c];
        problem.trial = models[0];
        problem.as_values = true;
        check_mass(ranks->ctx, ranks->comm, &problem);
    }
}

static void functions_may_wrap_around_a_split_direction(void **state)
{
    const test_ranks *ranks = *state;
    mass_case problem = {
        {1, {ranks->size}, {9}, .periodic = {true}}, .weight = "2 + x0", .as_values = true};
    for (problem.form = SATEEN_MASS_STORED; problem.form <= SATEEN_MASS_MATRIX_FREE; problem.form++)
        check_mass(ranks->ctx, ranks->comm, &problem);
}

static void sequences_and_workloads_pass_their_checks(void **state)
{
    const test_ranks *ranks = *state;
    if (ranks->size == 1) return; /* backend_derham.c has that case. */
    check_derivatives(ranks->ctx, ranks->comm, &models[0]);
    check_mapped_mass(ranks->ctx, ranks->comm, &models[0], SATEEN_L2, SATEEN_MASS_STORED);
    static const struct {
        int workload;
        int64_t cells[3];
    } cases[] = {{O1_SMALL, {8, 7, 6}}, {O2, {7, 12, 1}}, {O3_LINE, {1, 1, 24}},
                 {O3_THIN, {3, 3, 16}}, {O5, {7, 6, 4}},  {O6_PERIODIC, {6, 4, 4}},
                 {O6_WALLS, {6, 4, 4}}};
    for (size_t c = 0; c < SATEEN_LENGTH(cases); c++) {
        workload_shape shape = workload_shapes[cases[c].workload];
        if (!test_size_is("full")) memcpy(shape.cells, cases[c].cells, sizeof shape.cells);
        if (ranks->size > 4 && shape.kind != WORKLOAD_POISSON) continue;
        check_workload(ranks->ctx, ranks->comm, &shape);
        if (cases[c].workload == O3_LINE || cases[c].workload == O3_THIN)
            check_time_steps(ranks->ctx, ranks->comm, &shape, test_size_is("full") ? 1000 : 3);
    }
    if (test_size_is("full")) check_workload(ranks->ctx, ranks->comm, &workload_shapes[O1_LARGE]);
}

static void a_fault_on_one_rank_reaches_all(void **state)
{
    const test_ranks *ranks = *state;
    sateen_spline_space *space = model_space(ranks->ctx, ranks->comm, &models[0]), *other;
    sateen_function *hole = parse_function(3, "x0 > 1.9 && x1 > 1.9 && x2 > 1.9 ? log(-x0) : 1");
    sateen_mass *mass;
    assert_all_fail(ranks,
                    sateen_mass_create(
                        ranks->ctx, SATEEN_MASS_OPTIONS(.domains = &space, .weight = hole), &mass),
                    SATEEN_NOT_FINITE, "the weight is NaN or infinite at x0 = 1.9");

    sateen_spline_projection *plan;
    assert_ok(sateen_spline_projection_create(
        ranks->ctx, SATEEN_SPLINE_PROJECTION_OPTIONS(.spaces = &space, .function = hole), &plan));
    sateen_vector *u = spread_vector(sateen_spline_space_vectors(space), NULL);
    sateen_status status = sateen_spline_projection_run(plan, NULL, &u);
    if (status == SATEEN_OK) status = sateen_comm_synchronize(ranks->comm, ranks->ctx);
    assert_all_fail(ranks, status, SATEEN_NOT_FINITE,
                    "the function is NaN or infinite at x0 = 1.9");

    double *point = test_upload(ranks->ctx, (double[]){0, 7, 0}, 3);
    assert_all_fail(ranks, sateen_spline_evaluate(space, u, ranks->rank == 0, point, NULL, NULL),
                    SATEEN_INVALID, "point 0 is outside");
    if (ranks->size > 1) {
        sateen_spline_options options = *sateen_spline_space_describe(space);
        options.degree[1] -= ranks->rank == 1;
        assert_all_fail(ranks, sateen_spline_space_create(ranks->ctx, &options, &other),
                        SATEEN_INVALID, "the degree");
    }
    sateen_free(ranks->ctx, point);
    sateen_vector_destroy(u);
    sateen_spline_projection_destroy(plan);
    sateen_function_destroy(hole);
    sateen_spline_space_destroy(space);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splines_are_evaluated_and_reproduced),
        cmocka_unit_test(sums_of_products_are_integrated_factor_by_factor),
        cmocka_unit_test(all_forms_of_mass_match_the_model),
        cmocka_unit_test(functions_may_wrap_around_a_split_direction),
        cmocka_unit_test(sequences_and_workloads_pass_their_checks),
        cmocka_unit_test(a_fault_on_one_rank_reaches_all),
    };
    const char *backend = getenv("SATEEN_TEST_BACKEND");
    if (backend && strcmp(backend, "emulated") == 0) return EXIT_SKIPPED; /* Too many kernels. */
    return test_run_on_ranks(tests, SATEEN_LENGTH(tests));
}
