/* What species must do beyond Gkeyll's reference cases, and what they must refuse. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/kinetic.h"
#include "support/reference.h"

static const sateen_grid plain_grid = {3, {0, -6, 0}, {1, 6, 12}, {4, 12, 8}};

static sateen_species_options plain_options(void)
{
    return *SATEEN_SPECIES_OPTIONS(.grid = &plain_grid, .cdim = 1, .mass = 1,
                                   .bmag.function = FORMULAS(1, "1 + 0.2*x0"));
}

static sateen_species *create(sateen_context *ctx, const sateen_species_options *options,
                              sateen_field *f)
{
    sateen_species *species;
    assert_ok(sateen_species_create(ctx, options, &species));
    *f = kinetic_allocate(ctx, sateen_species_field(species));
    return species;
}

static void assert_fields_close(sateen_context *ctx, const char *name, const sateen_field *got,
                                const sateen_field *expected, double tolerance)
{
    int64_t count, expected_count;
    double *a = kinetic_values(ctx, got, &count),
           *b = kinetic_values(ctx, expected, &expected_count);
    assert_int_equal(count, expected_count);
    assert_components_close(name, got, a, b, count, tolerance);
    free(b);
    free(a);
}

/* Compares with a plain projection, which runs on the host. */
static void assert_is_projection(sateen_context *ctx, const char *name, const sateen_field *got,
                                 const sateen_function *function, double tolerance)
{
    int64_t count;
    double *values = kinetic_values(ctx, got, &count);
    double *expected = malloc((size_t)count * sizeof *expected);
    sateen_context *host;
    sateen_projection *plan;
    assert_ok(sateen_context_create(NULL, &host));
    assert_ok(sateen_projection_create(
        host,
        SATEEN_PROJECTION_OPTIONS(.grid = &got->grid, .basis = &got->basis, .function = function),
        &plan));
    assert_ok(sateen_projection_run(plan, SATEEN_RUN_OPTIONS(.out = expected)));
    assert_components_close(name, got, values, expected, count, tolerance);
    sateen_projection_destroy(plan);
    sateen_context_destroy(host);
    free(expected);
    free(values);
}

static void corrected_maxwellians_return_their_profiles(void **state)
{
    const sateen_grid electrons = {4, {0, -2, -1, 0}, {1, 2, 1, 1}, {2, 4, 12, 8}};
    const sateen_grid atoms = {4, {0, -6, -6, -6}, {1, 6, 6, 6}, {2, 8, 7, 6}};
    const sateen_grid ions = {4, {0, -2, -4, 0}, {1, 2, 4, 6}, {2, 4, 8, 6}};
    const sateen_grid box = {4, {0, 0, 0, -6}, {1, 1, 1, 6}, {2, 1, 2, 10}};
    const sateen_grid beam = {2, {0, -7}, {1, 7}, {2, 150}};
    const sateen_function *density = FORMULAS(1, "1 + x0^2"), *temperature = FORMULAS(1, "2 + x0");
    const sateen_function *drifts = FORMULAS(1, "0.3*x0", "-0.4", "0.2 + 0.1*x0");
    const struct {
        const char *name;
        sateen_species_options species;
        const sateen_function *density, *drift, *temperature;
    } cases[] = {
        {"electrons in SI units",
         *SATEEN_SPECIES_OPTIONS(.grid = &electrons, .cdim = 2, .mass = 9.1093837015e-31,
                                 .bmag.function = FORMULAS(2, "2 + 0.2*x1*x0"),
                                 .jacobgeo.function = FORMULAS(2, "1 + 0.05*x1^2"),
                                 .velocity_map.function =
                                     FORMULAS(2, "1.3e7*x0*(1 + x0^2)/2", "5e-17*x1^2")),
         FORMULAS(2, "1e19*(1 + 0.3*cos(x1 + x0))"), FORMULAS(2, "4e5*sin(x1)"),
         FORMULAS(2, "6.4e-18*(1 + 0.1*x1)")},
        {"Vlasov 1x3v",
         *SATEEN_SPECIES_OPTIONS(.grid = &atoms, .kind = SATEEN_SPECIES_VLASOV, .cdim = 1,
                                 .mass = 2),
         density, drifts, temperature},
        {"Vlasov order 2",
         *SATEEN_SPECIES_OPTIONS(.grid = &beam, .kind = SATEEN_SPECIES_VLASOV, .cdim = 1,
                                 .order = 2),
         density, FORMULAS(1, "x0"), temperature},
        {"neutrals with a metric",
         *SATEEN_SPECIES_OPTIONS(.grid = &atoms, .kind = SATEEN_SPECIES_NEUTRAL, .cdim = 1,
                                 .mass = 2, .jacobgeo.function = FORMULAS(1, "1 + 0.4*x0"),
                                 .inverse_metric.function = FORMULAS(1, "1 + 0.2*x0", "0.1", "0",
                                                                     "0.9", "0.05*x0", "1.1")),
         density, drifts, temperature},
        {"gyrokinetic order 2",
         *SATEEN_SPECIES_OPTIONS(.grid = &ions, .cdim = 2, .order = 2, .mass = 2,
                                 .bmag.function = FORMULAS(2, "2 + 0.2*x1*x0")),
         FORMULAS(2, "1 + 0.3*cos(x1 + x0)"), FORMULAS(2, "0.4*sin(x1)"),
         FORMULAS(2, "1 + 0.1*x1*x0^2")},
        {"Vlasov 1x3v tensor order 2",
         *SATEEN_SPECIES_OPTIONS(.grid = &atoms, .kind = SATEEN_SPECIES_VLASOV, .cdim = 1,
                                 .mass = 2, .order = 2, .basis = SATEEN_BASIS_TENSOR),
         density, drifts, temperature},
        {"Vlasov 3x1v order 2",
         *SATEEN_SPECIES_OPTIONS(.grid = &box, .kind = SATEEN_SPECIES_VLASOV, .cdim = 3,
                                 .order = 2),
         FORMULAS(3, "2 + sin(x0*x1 + x2)"), FORMULAS(3, "0.3*x0*x2^2"),
         FORMULAS(3, "1 + 0.2*x1^2*x2")},
    };
    for (size_t i = 0; i < (test_is_emulated(*state) ? 5 : SATEEN_LENGTH(cases)); i++) {
        sateen_field f;
        sateen_species *species = create(*state, &cases[i].species, &f);
        sateen_distribution_report report;
        assert_ok(kinetic_fill(
            *state, species,
            SATEEN_DISTRIBUTION_OPTIONS(.density = cases[i].density, .drift = cases[i].drift,
                                        .temperature = cases[i].temperature, .correct = 1),
            &f, &report));
        assert_in_range(report.passes, 2, 40);
        sateen_field got = kinetic_moment(*state, species, &f, SATEEN_MOMENT_DENSITY);
        assert_is_projection(*state, cases[i].name, &got, cases[i].density, 1e-11);
        got = kinetic_moment(*state, species, &f, SATEEN_MOMENT_DRIFT);
        assert_is_projection(*state, cases[i].name, &got, cases[i].drift, 1e-11);
        got = kinetic_moment(*state, species, &f, SATEEN_MOMENT_TEMPERATURE);
        assert_is_projection(*state, cases[i].name, &got, cases[i].temperature, 1e-11);
        sateen_species_destroy(species);
    }
}

static void a_maxwellian_is_rebuilt_from_its_moments_at_each_run(void **state)
{
    sateen_species_options options = plain_options();
    sateen_field f;
    sateen_species *species = create(*state, &options, &f);
    sateen_field rebuilt = kinetic_allocate(*state, f);
    sateen_distribution *plan;
    assert_ok(sateen_distribution_create(
        species, SATEEN_DISTRIBUTION_OPTIONS(.shape = SATEEN_SHAPE_BIMAXWELLIAN, .correct = 1),
        &plan));
    for (int step = 0; step < 2; step++) {
        const sateen_function *perpendicular = FORMULAS(1, step ? "0.8 + 0.1*x0" : "1.3 + 0.2*x0");
        assert_ok(kinetic_fill(
            *state, species,
            SATEEN_DISTRIBUTION_OPTIONS(.density = FORMULAS(1, "2 - x0"),
                                        .drift = FORMULAS(1, "x0"),
                                        .temperature = FORMULAS(1, "1.1"),
                                        .perpendicular_temperature = perpendicular, .correct = 1),
            &f, NULL));
        sateen_field moments = kinetic_moment(*state, species, &f, SATEEN_MOMENT_BIMAXWELLIAN);
        assert_ok(sateen_distribution_run(
            plan, SATEEN_DISTRIBUTION_RUN_OPTIONS(.out = rebuilt.data, .moments = &moments)));
        assert_fields_close(*state, "rebuilt", &rebuilt, &f, 1e-11);
        moments = kinetic_moment(*state, species, &f, SATEEN_MOMENT_TPERP);
        assert_is_projection(*state, "Tperp", &moments, perpendicular, 1e-11);
        assert_fails(
            sateen_distribution_run(
                plan, SATEEN_DISTRIBUTION_RUN_OPTIONS(.out = rebuilt.data, .moments = &moments)),
            SATEEN_INVALID, "has 1 components");
    }
    sateen_distribution_destroy(plan);
    sateen_species_destroy(species);
}

static void bits_do_not_depend_on_blocks_or_threads(void **state)
{
    sateen_species_options options = plain_options();
    sateen_distribution_options maxwellian =
        *SATEEN_DISTRIBUTION_OPTIONS(.density = FORMULAS(1, "2 - x0"),
                                     .temperature = FORMULAS(1, "0.5 + x0"), .correct = 1);
    sateen_field whole;
    sateen_species *species = create(*state, &options, &whole);
    assert_ok(kinetic_fill(*state, species, &maxwellian, &whole, NULL));
    sateen_field energy = kinetic_moment(*state, species, &whole, SATEEN_MOMENT_M2);
    sateen_field pieced = kinetic_allocate(*state, whole);
    sateen_species_destroy(species);
    assert_ok(sateen_synchronize(*state));

    sateen_context *ctx = test_context_create(3);
    const sateen_box blocks[] = {{1, {1}, {4}}, {1, {1}, {1}}, {1, {0}, {1}}};
    for (size_t i = 0; i < SATEEN_LENGTH(blocks); i++) {
        options.block = &blocks[i];
        assert_ok(sateen_species_create(ctx, &options, &species));
        assert_ok(kinetic_fill(ctx, species, &maxwellian, &pieced, NULL));
        if (i == 0) {
            sateen_field part = kinetic_moment(*state, species, &pieced, SATEEN_MOMENT_M2),
                         same = energy;
            assert_ok(sateen_synchronize(ctx));
            same.layout = blocks[0];
            same.data += sateen_basis_size(&same.basis);
            assert_fields_close(*state, "moments of a block", &part, &same, 0.0);
        }
        sateen_species_destroy(species);
    }
    sateen_context_destroy(ctx);
    assert_fields_close(*state, "blocks", &pieced, &whole, 0.0);
}

/* B and J are linear and f is constant in x, so the product is exact with or without folding.
 * The last variant has so many velocity cells that products and moments cut them into parts. */
static void a_function_gets_its_factors_at_any_order_and_count(void **state)
{
    for (int variant = 0; variant < 3; variant++) {
        sateen_species_options options = plain_options();
        const sateen_grid fine = {3, {0, -6, 0}, {1, 6, 12}, {2, 101, 59}};
        if (variant == 2) options.grid = &fine;
        options.order = variant == 2 ? 2 : 1;
        options.position_map.function = FORMULAS(1, "3*x0 + 1");
        options.jacobgeo.function = FORMULAS(1, "2 - x0");
        options.velocity_map.function = FORMULAS(2, "-2*x0", "x1/4");
        sateen_field f;
        sateen_species *species = create(*state, &options, &f);
        assert_ok(kinetic_fill(*state, species,
                               SATEEN_DISTRIBUTION_OPTIONS(.function = FORMULAS(3, "x1^2 + x1*x2"),
                                                           .points = {variant == 1 ? 3 : 0}),
                               &f, NULL));
        assert_is_projection(*state, "stored", &f,
                             FORMULAS(3, "(2 - x0) * (1.2 + 0.6*x0) * 0.5 * (4*x1^2 - x1*x2/2)"),
                             1e-13);
        sateen_field m0 = kinetic_moment(*state, species, &f, SATEEN_MOMENT_M0);
        assert_is_projection(*state, "M0", &m0, FORMULAS(1, "(2 - x0) * (1.2 + 0.6*x0) * 6912*pi"),
                             1e-13);
        sateen_species_destroy(species);
    }
}

static void vacuum_is_zero_and_bad_profiles_name_their_cell(void **state)
{
    sateen_species_options options = plain_options();
    sateen_field f;
    sateen_species *species = create(*state, &options, &f);
    static const struct {
        const char *density, *drift, *temperature;
        int max_passes;
        sateen_status status;
        const char *words;
    } cases[] = {
        {"x0 > 0.55 && x0 < 0.6 ? -1e-3 : 1", "0", "1", 0, SATEEN_INVALID,
         "density is negative in cell (2), centred at (0.625)"},
        {"1", "0", "x0 > 0.9 ? 0 : 1", 0, SATEEN_INVALID,
         "not positive among the particles in cell (3)"},
        {"1", "x0 < 0.25 ? 300 : 0", "1", 0, SATEEN_INVALID, "none of the Maxwellian in cell (0)"},
        {"x0 > 0.75", "0", "2", 2, SATEEN_NOT_CONVERGED, "does not converge in cell (3)"},
        {"x0 > 0.75", "0", "30", 100, SATEEN_NOT_CONVERGED, "in cell (3)"},
        {"x0 > 0.6 ? 1 : x0 > 0.25 ? 1e-305 : 0", "0", "x0 > 0.25", 100, SATEEN_OK, ""},
    };
    for (size_t i = 0; i < SATEEN_LENGTH(cases); i++) {
        sateen_distribution_options maxwellian =
            *SATEEN_DISTRIBUTION_OPTIONS(.density = FORMULAS(1, cases[i].density),
                                         .drift = FORMULAS(1, cases[i].drift),
                                         .temperature = FORMULAS(1, cases[i].temperature),
                                         .correct = cases[i].max_passes > 0,
                                         .max_passes = cases[i].max_passes);
        assert_fails(kinetic_fill(*state, species, &maxwellian, &f, NULL), cases[i].status,
                     cases[i].words);
    }
    sateen_field temperature = kinetic_moment(*state, species, &f, SATEEN_MOMENT_TEMPERATURE);
    double *got = test_download(*state, temperature.data, 8);
    assert_close("temperature", got, (double[]){0, 0, 0, 0, M_SQRT2, 0, M_SQRT2, 0}, 8, 1e-11);
    free(got);
    sateen_species_destroy(species);
}

static void unsuitable_velocity_grids_get_a_warning(void **state)
{
    sateen_species_options options = plain_options();
    options.bmag.function = FORMULAS(1, "1");
    sateen_field f;
    sateen_species *species = create(*state, &options, &f);
    static const struct {
        const char *drift, *temperature, *cut_off, *coarseness;
        double lost;
    } cases[] = {
        {"0", "1", NULL, NULL, 6.146e-6},
        {"x0 > 0.75 ? 5 : 0", "1", "in cell (3), centred at (0.875): v_par", NULL, 0.15866},
        {"0", "3", "mu spans [0, 12]", NULL, 0.018838},
        {"0", "x0 < 0.25 ? 0.25 : 1", NULL, "in cell (0), centred at (0.125): a cell of mu",
         6.146e-6},
    };
    for (size_t i = 0; i < SATEEN_LENGTH(cases); i++) {
        sateen_distribution_report report;
        assert_ok(kinetic_fill(
            *state, species,
            SATEEN_DISTRIBUTION_OPTIONS(.density = FORMULAS(1, "1"),
                                        .drift = FORMULAS(1, cases[i].drift),
                                        .temperature = FORMULAS(1, cases[i].temperature)),
            &f, &report));
        assert_close("lost", &report.cut_off, &cases[i].lost, 1, 1e-3);
        const char *expected[] = {cases[i].cut_off, cases[i].coarseness};
        const char *got[] = {report.cut_off_warning, report.coarseness_warning};
        for (int w = 0; w < 2; w++)
            if (expected[w] ? !strstr(got[w], expected[w]) : got[w][0] != '\0')
                fail_msg("case %zu warns \"%s\"", i, got[w]);
    }
    sateen_species_destroy(species);
}

static void geometry_may_be_a_field_with_ghosts(void **state)
{
    sateen_species_options options = plain_options();
    sateen_field bmag = {{1, {0}, {1}, {4}}, {.ndim = 1, .order = 1}, 1, {1, {-1}, {5}}, NULL};
    const double values[] = {NAN, NAN, 1, 0.1, 2, 0.2, 3, 0.3, 4, 0.4, NAN, NAN};
    bmag.data = test_upload(*state, values, 12);
    options.bmag = (sateen_geometry){.field = &bmag};
    sateen_species *species;
    assert_ok(sateen_species_create(*state, &options, &species));
    sateen_free(*state, bmag.data);
    double kept[8];
    assert_ok(sateen_species_part_read(species, SATEEN_PART_BMAG, NULL, kept));
    assert_close("bmag", kept, values + 2, 8, 0.0);
    sateen_species_destroy(species);
}

#define assert_refused(words, ...)                                                              \
    do {                                                                                        \
        sateen_species_options options = plain_options();                                       \
        __VA_ARGS__;                                                                            \
        assert_fails(sateen_species_create(*state, &options, &species), SATEEN_INVALID, words); \
    } while (0)

static void bad_species_are_refused(void **state)
{
    sateen_species *species;
    assert_refused("velocity 1 goes from 11.25 to 9 in its cell 5",
                   options.velocity_map.function = FORMULAS(2, "x0", "x1 == 9 ? 9 : 1.5*x1"));
    assert_refused("depends on the other coordinate",
                   options.velocity_map.function = FORMULAS(2, "x0*(1 + x1)", "x1"));
    assert_refused("not monotonic: coordinate 0 goes from 0.9975 to 0.84 in cell (3)",
                   options.position_map.function =
                       FORMULAS(1, "1 - (x0 - 0.6)^2 + 0.02*(x0 == 0.75)"),
                   options.jacobgeo.function = FORMULAS(1, "1"));
    assert_refused("needs jacobgeo", options.position_map.function = FORMULAS(1, "2*x0"));
    assert_refused("bmag must be positive, but is -0.1 in cell (0)",
                   options.bmag.function = FORMULAS(1, "x0 - 0.1"));
    assert_refused("needs bmag", options.bmag.function = NULL);
    assert_refused("bmag takes 3 coordinates", options.bmag.function = FORMULAS(3, "1"));
    assert_refused("steep-bmag.gkyl' is on another grid: in direction 0 it has 3 cells",
                   options.bmag = (sateen_geometry){.path = REFERENCE_FOLDER
                                                    "gk_maxwellian_1x2v_steep-bmag.gkyl"});
    assert_refused("is in another basis", options.order = 2,
                   options.bmag =
                       (sateen_geometry){.path = REFERENCE_FOLDER "gk_maxwellian_1x1v-bmag.gkyl"});
    assert_refused("the mass is 0", options.mass = 0);
    assert_refused("has the gkhybrid basis", options.basis = SATEEN_BASIS_TENSOR);
    assert_refused("has 3 velocity directions", options.kind = SATEEN_SPECIES_NEUTRAL);
    assert_refused("a Vlasov species has no bmag", options.kind = SATEEN_SPECIES_VLASOV);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(corrected_maxwellians_return_their_profiles, kinetic_teardown),
        cmocka_unit_test_teardown(a_maxwellian_is_rebuilt_from_its_moments_at_each_run,
                                  kinetic_teardown),
        cmocka_unit_test_teardown(bits_do_not_depend_on_blocks_or_threads, kinetic_teardown),
        cmocka_unit_test_teardown(a_function_gets_its_factors_at_any_order_and_count,
                                  kinetic_teardown),
        cmocka_unit_test_teardown(vacuum_is_zero_and_bad_profiles_name_their_cell,
                                  kinetic_teardown),
        cmocka_unit_test_teardown(unsuitable_velocity_grids_get_a_warning, kinetic_teardown),
        cmocka_unit_test_teardown(geometry_may_be_a_field_with_ghosts, kinetic_teardown),
        cmocka_unit_test_teardown(bad_species_are_refused, kinetic_teardown),
    };
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
