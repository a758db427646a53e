/* Bad spline spaces, evaluations, projections, mass operators and de Rham sequences. */
#include "refusals/algebra.h"
#include "support/projection.h"

static const sateen_grid line = {1, {0}, {1}, {2}}, plane = {2, {0, 0}, {1, 1}, {2, 2}};

#define SPLINES(name, ctx, ...) \
    OWNED(spline_space, name);  \
    assert_ok(sateen_spline_space_create(ctx, SATEEN_SPLINE_OPTIONS(__VA_ARGS__), &name))
#define LINEAR .grid = &line, .degree = {1}
#define LIST(...) ((sateen_spline_space *[]){__VA_ARGS__})

static void spaces(void **state)
{
#define NO_SPACE(words, ctx, ...)                                  \
    NOT_MADE(words, spline_space, sateen_spline_space_create, ctx, \
             SATEEN_SPLINE_OPTIONS(__VA_ARGS__))
    SPLINES(space, *state, LINEAR);
    REFUSED("out is NULL", sateen_spline_space_create(*state, NULL, NULL));
    NO_SPACE("context is NULL", NULL, LINEAR);
    NO_SPACE("grid is NULL", *state, .degree = {1});
    NO_SPACE("neither B nor M", *state, LINEAR, .basis = {9});
    NO_SPACE("owns no cells", *state, LINEAR, .owned = {1, {1}, {1}});
    REFUSED("out is NULL", sateen_spline_space_derive(space, 1, NULL));
    NOT_MADE("space is NULL", spline_space, sateen_spline_space_derive, NULL, 1);
    NOT_MADE("directions 0x2", spline_space, sateen_spline_space_derive, space, 2);
}

static void evaluations(void **state)
{
    SPLINES(space, *state, .grid = &plane);
    VECTOR(u, sateen_spline_space_vectors(space));
    double x[2] = {0}, values[2];
    int64_t first;
    REFUSED("output is NULL", sateen_spline_space_basis(space, 0, 0, 0, &first, NULL));
    REFUSED("no direction 2", sateen_spline_space_basis(space, 2, 0, 0, &first, values));
    REFUSED("space is NULL", sateen_spline_evaluate(NULL, u, 1, x, values, NULL));
    REFUSED("count is -1", sateen_spline_evaluate(space, u, -1, x, values, NULL));
    REFUSED("points and values overlap", sateen_spline_evaluate(space, u, 1, x, x + 1, NULL));
    REFUSED("points and gradients overlap", sateen_spline_evaluate(space, u, 1, x, NULL, x));
    REFUSED("values and gradients overlap",
            sateen_spline_evaluate(space, u, 1, x, values + 1, values));
    double *coefficients = sateen_vector_data(u);
    const sateen_spline_line corner[] = {{1, x, 0}, {1, x, 0}};
    REFUSED("u and values overlap", sateen_spline_evaluate(space, u, 1, x, coefficients, NULL));
    REFUSED("u and gradients overlap", sateen_spline_evaluate(space, u, 1, x, NULL, coefficients));
    REFUSED("u and values overlap", sateen_spline_evaluate_grid(space, u, corner, coefficients));
    const sateen_spline_line one_absent[] = {{1, x, 0}, {1, NULL, 0}};
    const sateen_spline_line endless[] = {{INT64_C(1) << 40, x, 0}, {INT64_C(1) << 40, x, 0}};
    REFUSED("space is NULL", sateen_spline_evaluate_grid(NULL, u, one_absent, values));
    REFUSED("lines is NULL", sateen_spline_evaluate_grid(space, u, NULL, values));
    REFUSED("line 1 has no list", sateen_spline_evaluate_grid(space, u, one_absent, values));
    assert_fails(sateen_spline_evaluate_grid(space, u, endless, values), SATEEN_NO_MEMORY,
                 "too many points");
}

static void projections(void **state)
{
#define NO_PLAN(words, ctx, ...)                                             \
    NOT_MADE(words, spline_projection, sateen_spline_projection_create, ctx, \
             SATEEN_SPLINE_PROJECTION_OPTIONS(__VA_ARGS__))
    OWNED(context, other_ctx);
    OWNED(function, f);
    OWNED(function, pair);
    OWNED(function, in_2d);
    other_ctx = test_context_create(1);
    f = test_parse(1, 1, (const char *[]){"1"});
    pair = test_parse(1, 2, (const char *[]){"1", "2"});
    in_2d = test_parse(2, 1, (const char *[]){"1"});
    SPLINES(space, *state, LINEAR);
    REFUSED("out is NULL", sateen_spline_projection_create(*state, NULL, NULL));
    NO_PLAN("context is NULL", NULL, .spaces = &space, .function = f);
    NO_PLAN("another context", other_ctx, .spaces = &space, .function = f);
    NO_PLAN("space is NULL", *state, .function = f);
    NO_PLAN("function is NULL", *state, .spaces = &space);
    NO_PLAN("17 components", *state, .spaces = &space, .function = f, .components = 17);
    NO_PLAN("no method 9", *state, .spaces = &space, .function = f, .method = 9);
    NO_PLAN("tolerance is 2", *state, .spaces = &space, .function = f, .tolerance = 2);
    NO_PLAN("weight takes 2", *state, .spaces = &space, .function = f, .weight = in_2d);
    NO_PLAN("no number of points", *state, .spaces = &space, .function = f,
            .method = SATEEN_SPLINE_GREVILLE, .points = {3});

    OWNED(spline_projection, plan);
    VECTOR(u, sateen_spline_space_vectors(space));
    assert_ok(sateen_spline_projection_create(
        *state,
        SATEEN_SPLINE_PROJECTION_OPTIONS(.spaces = LIST(space, space), .components = 2,
                                         .function = pair),
        &plan));
    REFUSED("plan is NULL", sateen_spline_projection_run(NULL, NULL, &u));
    REFUSED("out is NULL", sateen_spline_projection_run(plan, NULL, NULL));
    REFUSED("outputs 0 and 1 overlap",
            sateen_spline_projection_run(plan, NULL, (sateen_vector *[]){u, u}));
}

#define NO_MASS(words, ctx, ...) \
    NOT_MADE(words, mass, sateen_mass_create, ctx, SATEEN_MASS_OPTIONS(__VA_ARGS__))

static void spaces_that_do_not_match(void **state)
{
    OWNED(context, other_ctx);
    other_ctx = test_context_create(1);
    SPLINES(space, *state, LINEAR);
    SPLINES(stranger, other_ctx, LINEAR);
    SPLINES(ring, *state, LINEAR, .periodic = {true});
    SPLINES(flat, *state, .grid = &plane, .degree = {1, 1});
    SPLINES(finer, *state, .grid = &(sateen_grid){1, {0}, {1}, {3}}, .degree = {1});
    NO_MASS("another context", other_ctx, .domains = &space);
    NO_MASS("a space is NULL", *state, .domains = &space, .codomains = LIST(NULL));
    NO_MASS("differ in context", *state, .domains = &space, .codomains = &stranger);
    NO_MASS("only some spaces are periodic", *state, .domains = &space, .codomains = &ring);
    NO_MASS("1 and 2 directions", *state, .domains = &space, .codomains = &flat);
    NO_MASS("2 and 3 cells", *state, .domains = &space, .codomains = &finer);
}

static void mass_operators(void **state)
{
    OWNED(function, in_2d);
    in_2d = test_parse(2, 1, (const char *[]){"1"});
    SPLINES(space, *state, LINEAR);
    sateen_space *vectors = sateen_spline_space_vectors(space);
    MATRIX(narrow, vectors, vectors, .diagonals = {1});
    const double ones[4] = {1, 1, 1, 1};
    const sateen_mass_inputs *first = SATEEN_MASS_INPUTS(.values = (const double *[]){ones, NULL});
    const sateen_mass_inputs *both = SATEEN_MASS_INPUTS(.values = (const double *[]){ones, ones});
    REFUSED("out is NULL", sateen_mass_create(*state, NULL, NULL));
    NO_MASS("context is NULL", NULL, .domains = &space);
    NO_MASS("domain is NULL", *state, .codomains = &space);
    NO_MASS("17 x 17 blocks", *state, .domains = &space, .columns = 17);
    NO_MASS("need codomains", *state, .domains = &space, .rows = 2);
    NO_MASS("form must be", *state, .domains = &space, .form = SATEEN_MASS_KRONECKER);
    NO_MASS("form is not stored", *state, .domains = &space, .matrices = &narrow);
    NO_MASS("pads 0, but the degree is 1", *state, .domains = &space, .matrices = &narrow,
            .form = SATEEN_MASS_STORED);
    NO_MASS("weight takes 2", *state, .domains = &space, .weight = in_2d);
    NO_MASS("as a function and as values", *state, .domains = &space, .weight = in_2d,
            .inputs = first);

    OWNED(mass, tall);
    assert_ok(
        sateen_mass_create(*state,
                           SATEEN_MASS_OPTIONS(.domains = &space, .codomains = LIST(space, space),
                                               .rows = 2, .inputs = first, .updatable = 1),
                           &tall));
    REFUSED("mass operator is NULL", sateen_mass_update(NULL, first));
    REFUSED("had none at first", sateen_mass_update(tall, both));
    REFUSED("out is NULL", sateen_mass_operator(tall, NULL));
    NOT_MADE("mass operator is NULL", operator, sateen_mass_operator, NULL);
    NOT_MADE("2 x 1 blocks have no inverse", operator, sateen_mass_preconditioner, tall);
}

static void de_rham_sequences(void **state)
{
    SPLINES(flat, *state, .grid = &plane, .degree = {1, 1});
    SPLINES(cube, *state, .grid = &(sateen_grid){3, {0}, {1, 1, 1}, {1, 1, 1}},
            .degree = {1, 1, 1});
    REFUSED("out is NULL", sateen_derham_create(NULL, NULL));
    NOT_MADE("space is NULL", derham, sateen_derham_create, SATEEN_DERHAM_OPTIONS());
    NOT_MADE("2 directions", derham, sateen_derham_create, SATEEN_DERHAM_OPTIONS(.space = flat));
    OWNED(derham, derham);
    assert_ok(sateen_derham_create(SATEEN_DERHAM_OPTIONS(.space = cube), &derham));
    REFUSED("out is NULL", sateen_derham_derivative(derham, SATEEN_H1, NULL));
    REFUSED("out is NULL", sateen_derham_mask(derham, SATEEN_H1, NULL));
    REFUSED("out is NULL", sateen_derham_mass(derham, SATEEN_H1, SATEEN_MASS_AUTO, NULL));
    NOT_MADE("sequence is NULL", operator, sateen_derham_mask, NULL, SATEEN_H1);
    NOT_MADE("no kind of space 9", mass, sateen_derham_mass, derham, 9, SATEEN_MASS_AUTO);
    NOT_MADE("have a derivative", operator, sateen_derham_derivative, derham, SATEEN_L2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spaces),         cmocka_unit_test(evaluations),
        cmocka_unit_test(projections),    cmocka_unit_test(spaces_that_do_not_match),
        cmocka_unit_test(mass_operators), cmocka_unit_test(de_rham_sequences)};
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
