/* Weak products against quadrature of the pointwise product, and quotients against products. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "grid/box.h"
#include "support/expansion.h"

static const struct {
    const char *name;
    sateen_basis basis;
} cases[] = {
    {"1D order 3", {SATEEN_BASIS_SERENDIPITY, 1, 3, 0}},
    {"2D tensor order 2", {SATEEN_BASIS_TENSOR, 2, 2, 0}},
    {"3D order 1", {SATEEN_BASIS_SERENDIPITY, 3, 1, 0}},
    {"3D order 2", {SATEEN_BASIS_SERENDIPITY, 3, 2, 0}},
    {"hybrid 1x1v", {SATEEN_BASIS_HYBRID, 2, 1, 1}},
    {"gkhybrid 2x2v", {SATEEN_BASIS_GKHYBRID, 4, 1, 2}},
    {"2x1v order 2", {SATEEN_BASIS_SERENDIPITY, 3, 2, 2}},
    {"1x2v order 3", {SATEEN_BASIS_SERENDIPITY, 3, 3, 1}},
    {"2x1v tensor order 2", {SATEEN_BASIS_TENSOR, 3, 2, 2}},
};

static sateen_field make_field(sateen_basis basis, int64_t components, const int64_t *ghosts)
{
    sateen_field field = {.grid.ndim = basis.ndim, .basis = basis, .components = components};
    for (int j = 0; j < basis.ndim; j++) {
        field.grid.upper[j] = 1.0 + j;
        field.grid.cells[j] = 2 + j % 2;
    }
    field.layout = sateen_grid_box(&field.grid, ghosts);
    return field;
}

static void project_product(const sateen_basis *basis, const double *factor, const double *field,
                            double *out)
{
    sateen_basis configuration = sateen_basis_configuration(basis);
    int count = (3 * basis->order + 3) / 2, modes = sateen_basis_size(basis);
    if (count < 3) count = 3;
    double points[SATEEN_MAX_POINTS], weights[SATEEN_MAX_POINTS], unit[64] = {0};
    assert_ok(sateen_quadrature_rule(SATEEN_QUADRATURE_GAUSS, count, points, weights));
    memset(out, 0, (size_t)modes * sizeof *out);
    for (int point = 0; point < (int)pow(count, basis->ndim); point++) {
        double xi[SATEEN_MAX_DIM], value = 1.0;
        for (int j = 0, rest = point; j < basis->ndim; j++, rest /= count) {
            xi[j] = points[rest % count];
            value *= weights[rest % count];
        }
        value *= expansion_value(&configuration, factor, xi) * expansion_value(basis, field, xi);
        for (int k = 0; k < modes; k++) {
            unit[k] = 1.0;
            out[k] += value * expansion_value(basis, unit, xi);
            unit[k] = 0.0;
        }
    }
}

static void products_are_projections(void **state)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < SATEEN_LENGTH(cases); i++) {
        sateen_basis basis = cases[i].basis;
        sateen_field factor = make_field(sateen_basis_configuration(&basis), 1, NULL);
        sateen_field field = make_field(basis, 2, (int64_t[]){1, 0, 1, 1});
        sateen_field out = make_field(basis, 2, NULL);
        double *factors = expansion_randomize(*state, &factor, &seed);
        double *values = expansion_randomize(*state, &field, &seed);
        double *expected = expansion_randomize(*state, &out, &seed);
        sateen_box range = factor.layout;
        range.begin[0] = 1;
        int64_t modes = sateen_basis_size(&basis), length = expansion_length(&out);
        for (int64_t e = 0; e < length / modes; e++) {
            int64_t cell[SATEEN_MAX_DIM];
            sateen_box_index(&out.layout, e / 2, cell);
            if (cell[0] < range.begin[0]) continue;
            int64_t first =
                sateen_box_offset(&factor.layout, cell) * sateen_basis_size(&factor.basis);
            int64_t expansion = 2 * sateen_box_offset(&field.layout, cell) + e % 2;
            project_product(&basis, factors + first, values + expansion * modes,
                            expected + e * modes);
        }
        sateen_weak *plan;
        assert_ok(sateen_weak_create(*state, &basis, &plan));
        assert_ok(sateen_weak_multiply(plan, &factor, &field, &out, &range));
        double *got = test_download(*state, out.data, length);
        assert_close(cases[i].name, got, expected, length, 1e-14);
        sateen_weak_destroy(plan);
        free(got);
        free(expected);
        free(values);
        free(factors);
        sateen_free(*state, out.data);
        sateen_free(*state, field.data);
        sateen_free(*state, factor.data);
    }
}

static void quotients_undo_products_unless_the_divisor_dips(void **state)
{
    uint64_t seed = 2;
    for (size_t i = 0; cases[i].basis.cdim == 0; i++) {
        sateen_field divisor = make_field(cases[i].basis, 1, NULL), field = divisor;
        double *divisors = expansion_randomize(*state, &divisor, &seed);
        double *expected = expansion_randomize(*state, &field, &seed);
        int64_t modes = sateen_basis_size(&field.basis), length = expansion_length(&field);
        for (int64_t k = 0; k < length; k += modes) divisors[k] = 100.0;
        divisors[1] = 150.0;
        assert_ok(sateen_upload(*state, divisor.data, divisors, (size_t)length * sizeof(double)));
        double product[64];
        project_product(&field.basis, divisors, expected, product);
        memset(expected, 0, (size_t)modes * sizeof *expected);
        expected[0] = product[0] / 100.0 * pow(2.0, field.grid.ndim / 2.0);

        sateen_weak *plan;
        assert_ok(sateen_weak_create(*state, &field.basis, &plan));
        assert_ok(sateen_weak_multiply(plan, &divisor, &field, &field, NULL));
        assert_ok(sateen_weak_divide(plan, &field, &divisor, &field, NULL));
        double *got = test_download(*state, field.data, length);
        assert_close(cases[i].name, got, expected, length, 1e-14);

        assert_ok(
            sateen_zero(*state, divisor.data + length - modes, (size_t)modes * sizeof(double)));
        sateen_status status = sateen_weak_divide(plan, &field, &divisor, &field, NULL);
        assert_fails(status ? status : sateen_synchronize(*state), SATEEN_NOT_FINITE, "in cell (1");
        assert_ok(sateen_synchronize(*state));

        divisor.grid.upper[0] = 7.0;
        assert_fails(sateen_weak_divide(plan, &field, &divisor, &field, NULL), SATEEN_INVALID,
                     "the divisor is on another grid");
        divisor.grid = field.grid;
        divisor.basis.order = 0;
        assert_fails(sateen_weak_multiply(plan, &divisor, &field, &field, NULL), SATEEN_INVALID,
                     "the factor is in another basis");
        sateen_weak_destroy(plan);
        free(got);
        free(expected);
        free(divisors);
        sateen_free(*state, field.data);
        sateen_free(*state, divisor.data);
    }
}

/* Every third divisor is positive at the corners but negative inside, so its matrix is indefinite.
 * The ranges end within a vector and within a block. */
static void quotients_solve_their_systems_in_large_bases(void **state)
{
    static const sateen_basis bases[] = {{SATEEN_BASIS_SERENDIPITY, 3, 2, 0},
                                         {SATEEN_BASIS_TENSOR, 3, 3, 0}};
    uint64_t seed = 3;
    for (size_t i = 0; i < SATEEN_LENGTH(bases); i++) {
        sateen_field divisor = make_field(bases[i], 1, (int64_t[]){0, 0, i == 0});
        sateen_field field = divisor;
        field.components = 2;
        double *divisors = expansion_randomize(*state, &divisor, &seed);
        double *expected = expansion_randomize(*state, &field, &seed);
        uint8_t degrees[64][SATEEN_MAX_DIM];
        sateen_basis_modes(&bases[i], degrees);
        int64_t modes = sateen_basis_size(&bases[i]), length = expansion_length(&divisor);
        int64_t square = 0;
        while (degrees[square][0] != 2) square++;
        for (int64_t k = 0; k < length; k += modes)
            divisors[k + (k / modes % 3 == 1 ? square : 0)] = 1000.0;
        assert_ok(sateen_upload(*state, divisor.data, divisors, (size_t)length * sizeof(double)));

        sateen_box range = divisor.layout;
        range.begin[0] = range.begin[1] = 1;
        sateen_weak *plan;
        assert_ok(sateen_weak_create(*state, &bases[i], &plan));
        assert_ok(sateen_weak_divide(plan, &field, &divisor, &field, &range));
        assert_ok(sateen_weak_multiply(plan, &divisor, &field, &field, &range));
        assert_ok(sateen_weak_multiply(plan, &divisor, &field, &field, &field.layout));
        assert_ok(sateen_weak_divide(plan, &field, &divisor, &field, &field.layout));
        double *got = test_download(*state, field.data, 2 * length);
        assert_close("round trip", got, expected, 2 * length, 1e-11);
        sateen_weak_destroy(plan);
        free(got);
        free(expected);
        free(divisors);
        sateen_free(*state, field.data);
        sateen_free(*state, divisor.data);
    }
}

static void check_round_trip(sateen_context *ctx, sateen_basis basis, int64_t components,
                             uint64_t *seed)
{
    sateen_field divisor = make_field(basis, 1, NULL);
    divisor.grid.cells[basis.ndim - 1] = 67;
    divisor.layout = sateen_grid_box(&divisor.grid, NULL);
    sateen_field field = divisor;
    field.components = components;
    double *divisors = expansion_randomize(ctx, &divisor, seed);
    double *expected = expansion_randomize(ctx, &field, seed);
    int64_t modes = sateen_basis_size(&basis), length = expansion_length(&divisor);
    for (int64_t k = 0; k < length; k += modes) divisors[k] = 20.0 * (double)modes;
    assert_ok(sateen_upload(ctx, divisor.data, divisors, (size_t)length * sizeof(double)));
    sateen_weak *plan;
    assert_ok(sateen_weak_create(ctx, &basis, &plan));
    assert_ok(sateen_weak_multiply(plan, &divisor, &field, &field, NULL));
    assert_ok(sateen_weak_divide(plan, &field, &divisor, &field, NULL));
    double *got = test_download(ctx, field.data, components * length);
    assert_close("round trip", got, expected, components * length, 2e-14);
    sateen_weak_destroy(plan);
    free(got);
    free(expected);
    free(divisors);
    sateen_free(ctx, field.data);
    sateen_free(ctx, divisor.data);
}

/* A product goes through Gauss points and a quotient through exact integrals, so each checks the
 * other. A GPU, which compiles for each basis, takes those that need a different team of threads.
 */
static void quotients_undo_products_in_every_basis(void **state)
{
    bool on_gpu = sateen_context_device(*state) == SATEEN_DEVICE_CUDA;
    uint64_t seed = 4;
    for (int number = 0; number < 6 * (SATEEN_MAX_ORDER + 1); number++) {
        sateen_basis basis = {number % 2 ? SATEEN_BASIS_TENSOR : SATEEN_BASIS_SERENDIPITY,
                              1 + number / 2 % 3, number / 6, 0};
        int modes = sateen_basis_size(&basis);
        if (modes > SATEEN_MAX_CONFIGURATION_MODES) continue;
        bool is_sampled = modes == 27 || modes == 32;
        if (!on_gpu || is_sampled)
            for (int components = 1; components <= 3; components += 2)
                check_round_trip(*state, basis, components, &seed);
    }
}

static void a_singular_quotient_is_refused(void **state)
{
    /* The product with x^2 - c is singular where c is the square of one of 4 Gauss points. */
    const double c = (3 - 2 * sqrt(1.2)) / 7;
    const double cells[][3] = {{1, 0, 0}, {sqrt(2) * (1.0 / 3 - c), 0, sqrt(8.0 / 45)}};
    sateen_field divisor = {.grid = {1, {0}, {2}, {2}}, .basis = {SATEEN_BASIS_TENSOR, 1, 2, 0}};
    sateen_field field = divisor;
    divisor.data = test_upload(*state, cells[0], 6);
    field.data = test_upload(*state, (double[]){1, 0, 0, 1, 0, 0}, 6);
    sateen_weak *plan;
    assert_ok(sateen_weak_create(*state, &field.basis, &plan));
    sateen_status status = sateen_weak_divide(plan, &field, &divisor, &field, NULL);
    assert_fails(status ? status : sateen_synchronize(*state), SATEEN_NOT_FINITE, "in cell (1)");
    sateen_weak_destroy(plan);
    sateen_free(*state, divisor.data);
    sateen_free(*state, field.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_singular_quotient_is_refused),
        cmocka_unit_test(products_are_projections),
        cmocka_unit_test(quotients_undo_products_unless_the_divisor_dips),
        cmocka_unit_test(quotients_undo_products_in_every_basis),
        cmocka_unit_test(quotients_solve_their_systems_in_large_bases),
    };
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
