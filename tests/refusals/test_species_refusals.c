/* Bad species, distributions and moments. */
#include "support/folder.h"
#include "support/projection.h"
#include "support/refusal.h"
#include "support/sample_file.h"

static const sateen_grid line = {1, {0}, {1}, {1}};
static const sateen_grid phase_1v = {2, {0, -6}, {1, 6}, {1, 8}};
static const sateen_grid phase_3v = {4, {0, -1, -1, -1}, {1, 1, 1, 1}, {1, 1, 1, 1}};
static const sateen_basis linear = {.ndim = 1, .order = 1};
enum { PHASE_VALUES = 8 * 6 };

#define SPECIES(...) SATEEN_SPECIES_OPTIONS(.cdim = 1, .mass = 1, __VA_ARGS__)
#define NO_SPECIES(words, ...) \
    NOT_MADE(words, species, sateen_species_create, *state, SPECIES(__VA_ARGS__))
#define FIELD(...)                    \
    {                                 \
        .field = &(sateen_field)      \
        {                             \
            line, linear, __VA_ARGS__ \
        }                             \
    }

static sateen_function *formula(const char *text)
{
    return test_parse(1, 1, &text);
}

static sateen_species *make_vlasov(sateen_context *ctx)
{
    sateen_species *species;
    assert_ok(sateen_species_create(ctx, SPECIES(.grid = &phase_1v, .kind = SATEEN_SPECIES_VLASOV),
                                    &species));
    return species;
}

static void phase_spaces(void **state)
{
    sateen_basis basis;
    const sateen_grid vast = {3, {0, 0, 0}, {1, 1, 1}, {1, 1 << 16, 1 << 15}};
    REFUSED("out is NULL", sateen_species_basis(SPECIES(.grid = &phase_1v), NULL));
    REFUSED("cdim is 0", sateen_species_basis(SATEEN_SPECIES_OPTIONS(.grid = &phase_1v), &basis));
    REFUSED("out is NULL", sateen_species_create(*state, SPECIES(), NULL));
    NOT_MADE("ctx is NULL", species, sateen_species_create, NULL, SPECIES());
    NO_SPECIES("no kind of species 9", .grid = &phase_1v, .kind = 9);
    NO_SPECIES("2^30 velocity cells", .grid = &vast, .kind = SATEEN_SPECIES_VLASOV);
    NO_SPECIES("no such list", .grid = &phase_1v, .kind = SATEEN_SPECIES_VLASOV,
               .parameter_count = 1);
}

/* A file of zeros that states no basis. */
static const char *plain_file(sateen_grid grid, int64_t cell_values)
{
    static const double zeros[8 * 3];
    const char *path = folder_path("plain.gkyl");
    OWNED(writer, writer);
    assert_ok(sateen_writer_create(path, &(sateen_file_header){grid, .components = cell_values},
                                   &writer));
    assert_ok(sateen_writer_append(writer, zeros, grid.cells[0]));
    assert_ok(sateen_writer_commit(writer));
    return path;
}

static void geometry(void **state)
{
    double ones[12] = {1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0};
    const sateen_field one = {line, linear, .data = ones};
    NO_SPECIES("bmag has more than one", .grid = &phase_1v, .bmag = {.field = &one, .path = "b"});
    NO_SPECIES("bmag: ", .grid = &phase_1v, .bmag = FIELD(.data = NULL));
    NO_SPECIES("has 2 components", .grid = &phase_1v, .bmag = FIELD(2, .data = ones));
    NO_SPECIES("is not a field", .grid = &phase_1v, .bmag.path = sample_save(sample_series()));
    NO_SPECIES("a cell has 3 values", .grid = &phase_1v, .bmag.path = plain_file(line, 3));
    NO_SPECIES("velocity map has 3 values in a cell, not 2", .grid = &phase_1v, .bmag.field = &one,
               .velocity_map.path = plain_file((sateen_grid){1, {-6}, {6}, {8}}, 3));
    NO_SPECIES("metric is not positive definite in cell (0)", .grid = &phase_3v,
               .kind = SATEEN_SPECIES_NEUTRAL, .inverse_metric = FIELD(6, .data = ones));
    ones[1] = NAN;
    NOT_MADE_AS(SATEEN_NOT_FINITE, "bmag is not finite in cell (0)", species, sateen_species_create,
                *state, SPECIES(.grid = &phase_1v, .bmag.field = &one));
}

/* Each function takes its own parameters from the common list, and needs them all. */
static void parameters_of_geometry(void **state)
{
    OWNED(function, bmag);
    OWNED(species, species);
    const char *name = "b";
    assert_ok(sateen_function_from_formulas(SATEEN_FORMULA_OPTIONS(.ndim = 1, .formulas = &name,
                                                                   .parameter_count = 1,
                                                                   .parameters = &name),
                                            &bmag));
    const sateen_parameter given[] = {{"other", 2}, {"b", 3}};
    NO_SPECIES("'b' has no value", .grid = &phase_1v, .bmag.function = bmag, .parameter_count = 1,
               .parameters = given);
    assert_ok(sateen_species_create(*state,
                                    SPECIES(.grid = &phase_1v, .bmag.function = bmag,
                                            .parameter_count = 2, .parameters = given),
                                    &species));
    double values[2];
    assert_ok(sateen_species_part_read(species, SATEEN_PART_BMAG, NULL, values));
    assert_close("bmag", values, (double[]){3 * M_SQRT2, 0}, 2, 1e-15);
    REFUSED("species is NULL", sateen_species_part_read(NULL, SATEEN_PART_BMAG, NULL, values));
    REFUSED("values is NULL", sateen_species_part_read(species, SATEEN_PART_BMAG, NULL, NULL));
    REFUSED("has no mapc2p_vel",
            sateen_species_part_read(species, SATEEN_PART_VELOCITY_MAP, NULL, values));
}

static void distribution_plans(void **state)
{
#define NO_PLAN(words, species, ...)                                   \
    NOT_MADE(words, distribution, sateen_distribution_create, species, \
             SATEEN_DISTRIBUTION_OPTIONS(__VA_ARGS__))
    OWNED(function, one);
    OWNED(species, vlasov);
    OWNED(species, gyro);
    OWNED(species, negative_mu);
    one = formula("1");
    vlasov = make_vlasov(*state);
    sateen_grid grid = {3, {0, -1, 0}, {1, 1, 1}, {1, 2, 2}};
    assert_ok(sateen_species_create(*state, SPECIES(.grid = &grid, .bmag.function = one), &gyro));
    grid.lower[2] = -1;
    assert_ok(
        sateen_species_create(*state, SPECIES(.grid = &grid, .bmag.function = one), &negative_mu));
    REFUSED("out is NULL", sateen_distribution_create(vlasov, NULL, NULL));
    NO_PLAN("species is NULL", NULL, .function = one);
    NO_PLAN("not both", vlasov, .function = one, .density = one);
    NO_PLAN("only a Maxwellian", vlasov, .function = one, .correct = 1);
    NO_PLAN("no shape 9", vlasov, .shape = 9);
    NO_PLAN("tolerance of 2", vlasov, .tolerance = 2);
    NO_PLAN("needs a gyrokinetic species", vlasov, .shape = SATEEN_SHAPE_BIMAXWELLIAN);
    NO_PLAN("needs a perpendicular", gyro, .shape = SATEEN_SHAPE_BIMAXWELLIAN, .density = one,
            .temperature = one);
    NO_PLAN("mu is negative in its cell 0", negative_mu, .density = one, .temperature = one);
}

static sateen_status run_distribution(sateen_context *ctx,
                                      const sateen_distribution_options *options,
                                      const sateen_field *moments)
{
    OWNED(species, species);
    OWNED(distribution, plan);
    species = make_vlasov(ctx);
    assert_ok(sateen_distribution_create(species, options, &plan));
    double out[PHASE_VALUES];
    return sateen_distribution_run(plan,
                                   SATEEN_DISTRIBUTION_RUN_OPTIONS(.out = out, .moments = moments));
}

static void distribution_runs(void **state)
{
#define RUN(moments, ...) \
    run_distribution(*state, SATEEN_DISTRIBUTION_OPTIONS(__VA_ARGS__), moments)
    OWNED(function, f);
    OWNED(function, one);
    OWNED(function, cold);
    f = test_parse(2, 1, &(const char *){"1"});
    one = formula("1");
    cold = formula("0.01");
    sateen_field moments = {line, linear, 3, .data = NULL};
    REFUSED("plan is NULL", sateen_distribution_run(NULL, NULL));
    REFUSED("plan is NULL", sateen_distribution_examine(NULL, &(sateen_distribution_report){0}));
    REFUSED("the plan has a function", RUN(&moments, .function = f));
    REFUSED("the plan has profiles", RUN(&moments, .density = one, .temperature = one));
    REFUSED("needs moments", RUN(NULL, .correct = 0));
    REFUSED("the field of moments: ", RUN(&moments, .correct = 0));
    assert_fails(RUN(NULL, .density = one, .temperature = cold, .correct = 1), SATEEN_NOT_CONVERGED,
                 "diverges in cell (0)");
    moments.data = (double[]){1, 0, NAN, 0, 1, 0};
    assert_fails(RUN(&moments, .correct = 0), SATEEN_NOT_FINITE, "not finite in cell (0)");
}

static void moments(void **state)
{
    OWNED(species, species);
    OWNED(moments, plan);
    species = make_vlasov(*state);
    REFUSED("name is NULL", sateen_moment_from_name(NULL, &(sateen_moment){0}));
    REFUSED("out is NULL", sateen_moment_field(species, SATEEN_MOMENT_M0, NULL));
    REFUSED("out is NULL", sateen_moments_create(species, NULL));
    NOT_MADE("species is NULL", moments, sateen_moments_create, NULL);
    REFUSED("plan is NULL", sateen_moments_run(NULL, NULL));
    assert_ok(sateen_moments_create(species, &plan));
    double f[PHASE_VALUES] = {NAN}, density[2];
    assert_fails(
        sateen_moments_run(plan, SATEEN_MOMENTS_RUN_OPTIONS(.distribution = f, .out = {density})),
        SATEEN_NOT_FINITE, "a moment is not finite in cell (0)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(phase_spaces),           cmocka_unit_test(geometry),
        cmocka_unit_test(parameters_of_geometry), cmocka_unit_test(distribution_plans),
        cmocka_unit_test(distribution_runs),      cmocka_unit_test(moments)};
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
