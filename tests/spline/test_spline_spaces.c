/* Spaces against SciPy, and what they refuse. */
#include <math.h>
#include <stdlib.h>

#include "support/reference.h"
#include "support/spline_checks.h"

enum { MOST_VALUES = 1024 };

static int read_list(const cJSON *list, double *values)
{
    int count = cJSON_GetArraySize(list);
    assert_in_range(count, 1, MOST_VALUES);
    for (int i = 0; i < count; i++) values[i] = cJSON_GetArrayItem(list, i)->valuedouble;
    return count;
}

static void compare_values(const sateen_spline_space *space, const cJSON *entry)
{
    int64_t size = space_entries(sateen_spline_space_vectors(space));
    double points[MOST_VALUES], expected[MOST_VALUES];
    int count = read_list(cJSON_GetObjectItem(entry, "points"), points);
    const cJSON *orders = cJSON_GetObjectItem(entry, "values");
    for (int order = 0; order < cJSON_GetArraySize(orders); order++) {
        double got[MOST_VALUES] = {0}, values[SATEEN_MAX_DEGREE + 1];
        for (int i = 0; i < count; i++) {
            int64_t first;
            assert_ok(sateen_spline_space_basis(space, 0, points[i], order, &first, values));
            for (int a = 0; a <= sateen_spline_space_describe(space)->degree[0]; a++)
                got[i * size + (first + a) % size] += values[a];
        }
        read_list(cJSON_GetArrayItem(orders, order), expected);
        got[count * size] = expected[count * size] = 1; /* The scale, where a slope vanishes. */
        assert_close("basis", got, expected, count * size + 1, 1e-13);
    }
}

static void compare_mass(sateen_context *ctx, sateen_spline_space *space, const cJSON *entry)
{
    sateen_function *weight = parse_function(1, "1 + x0^2");
    sateen_mass *mass;
    assert_ok(sateen_mass_create(
        ctx,
        SATEEN_MASS_OPTIONS(.domains = &space, .weight = weight, .form = SATEEN_MASS_STORED,
                            .points = {(int)reference_number(entry, "degree") + 2}),
        &mass));
    double got[MOST_VALUES], expected[MOST_VALUES];
    assert_ok(sateen_stencil_to_dense(sateen_mass_block_matrix(mass, 0, 0), got));
    assert_close("mass", got, expected, read_list(cJSON_GetObjectItem(entry, "mass"), expected),
                 1e-13);
    sateen_mass_destroy(mass);
    sateen_function_destroy(weight);
}

static void bases_and_masses_match_scipy(void **state)
{
    char *text = test_read_text("tests/data/splines/scipy.json");
    cJSON *cases = cJSON_Parse(text);
    assert_int_equal(cJSON_GetArraySize(cases), 11);
    for (const cJSON *entry = cases->child; entry; entry = entry->next) {
        double breakpoints[MOST_VALUES], knots[MOST_VALUES], expected[MOST_VALUES];
        sateen_grid grid = {
            1, .cells = {read_list(cJSON_GetObjectItem(entry, "breakpoints"), breakpoints) - 1}};
        sateen_spline_space *space;
        assert_ok(sateen_spline_space_create(
            *state,
            SATEEN_SPLINE_OPTIONS(.grid = &grid, .breakpoints = {breakpoints},
                                  .degree = {(int)reference_number(entry, "degree")},
                                  .multiplicity = {(int)reference_number(entry, "multiplicity")},
                                  .periodic = {reference_number(entry, "periodic") != 0},
                                  .basis = {(int)reference_number(entry, "unit_integral")}),
            &space));
        int count = read_list(cJSON_GetObjectItem(entry, "knots"), expected);
        assert_int_equal(sateen_spline_space_knots(space, 0, knots), count);
        assert_close("knots", knots, expected, count, 1e-15);
        compare_values(space, entry);
        compare_mass(*state, space, entry);
        sateen_spline_space_destroy(space);
    }
    cJSON_Delete(cases);
    free(text);
}

static void greville_points_are_means_of_knots(void **state)
{
    uint64_t seed = 3;
    for (int round = 0; round < 60; round++) {
        spline_model model = random_model(&seed, 1);
        sateen_spline_space *space = model_space(*state, NULL, &model);
        double knots[MOST_VALUES], points[MOST_VALUES];
        int degree = model.degree[0];
        sateen_spline_space_knots(space, 0, knots);
        assert_int_equal(sateen_spline_space_greville(space, 0, points), model_size(&model, 0));
        for (int i = 0; i < model_size(&model, 0); i++) {
            double mean = degree ? 0 : (knots[i] + knots[i + 1]) / 2;
            for (int k = 1; k <= degree; k++) mean += knots[i + k] / degree;
            assert_true(points[i] >= -1 && points[i] <= 2);
            assert_true(fabs(model.periodic[0] ? remainder(points[i] - mean, 3)
                                               : points[i] - mean) < 1e-13);
        }
        sateen_spline_space_destroy(space);
    }
}

static void bad_spaces_are_refused_with_the_place(void **state)
{
    const sateen_grid grid = {2, {0, 0}, {1, 1}, {2, 3}};
    const struct {
        sateen_spline_options options;
        const char *words;
    } cases[] = {
        {{.breakpoints[1] = (double[]){0, 0.5, 0.4, 1}},
         "direction 1: the breakpoints must rise, but breakpoint 1 is 0.5 and breakpoint 2 is 0.4"},
        {{.breakpoints[0] = (double[]){0, 0, 1}}, "direction 0: the breakpoints must rise"},
        {{.breakpoints[0] = (double[]){0, NAN, 1}}, "direction 0: breakpoint 1 is nan"},
        {{.breakpoints[0] = (double[]){0, 1e-110, 1}}, "direction 0: cell 0 is 1e-110 wide"},
        {{.breakpoints[1] = (double[]){0, 1, 2, 1e110}}, "direction 1: cell 2 is 1e+110 wide"},
        {{.degree = {3, 2}, .multiplicity = {4, 4}},
         "direction 1: the multiplicity is 4: it must be 1 to degree + 1, which is 3"},
        {{.degree = {-1}}, "direction 0: the degree is -1"},
        {{.degree = {1, 16}}, "direction 1: the degree is 16: it must be 0 to 15"},
        {{.degree = {3}, .pads = {2}}, "direction 0: the pads are 2"},
        {{.periodic = {true}, .dirichlet = {{true}}}, "a periodic direction has no Dirichlet face"},
        {{.owned = {2, {0, 0}, {1, 3}}}, "needs a communicator"},
        {{.grid = &(sateen_grid){4, {0}, {1, 1, 1, 1}, {1, 1, 1, 1}}}, "splines have 1 to 3"},
        {{.grid = &(sateen_grid){1, {0}, {1}, {1L << 40}}}, "there must be 1 to"},
    };
    for (size_t c = 0; c < SATEEN_LENGTH(cases); c++) {
        sateen_spline_options options = cases[c].options;
        options.struct_size = sizeof options;
        if (!options.grid) options.grid = &grid;
        sateen_spline_space *space;
        assert_fails(sateen_spline_space_create(*state, &options, &space), SATEEN_INVALID,
                     cases[c].words);
        assert_null(space);
    }
}

static void only_continuous_splines_have_a_derivative(void **state)
{
    sateen_spline_space *derived, *again;
    sateen_spline_space *space =
        model_space(*state, NULL, &(spline_model){2, {3, 3}, {3, 2}, .multiplicity = {2, 3}});
    assert_fails(sateen_spline_space_derive(space, 2, &derived), SATEEN_INVALID,
                 "direction 1: splines of degree 2 and multiplicity 3");
    assert_ok(sateen_spline_space_derive(space, 1, &derived));
    const sateen_space_options *vectors =
        sateen_space_describe(sateen_spline_space_vectors(derived));
    assert_int_equal(vectors->points[0], 7);
    assert_int_equal(vectors->pads[0], 3);
    assert_fails(sateen_spline_space_derive(derived, 1, &again), SATEEN_INVALID,
                 "needs the B basis");
    sateen_spline_space_destroy(derived);
    sateen_spline_space_destroy(space);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bases_and_masses_match_scipy),
        cmocka_unit_test(greville_points_are_means_of_knots),
        cmocka_unit_test(bad_spaces_are_refused_with_the_place),
        cmocka_unit_test(only_continuous_splines_have_a_derivative),
    };
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
