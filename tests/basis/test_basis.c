#include <float.h>
#include <math.h>

#include "basis/kernels/legendre.h"
#include "support/reference.h"

static uint8_t modes[SATEEN_MAX_MODES + 1][SATEEN_MAX_DIM];

static void mode_tables_match_gkeyll(void **state)
{
    (void)state;
    cJSON *tables = reference_load("modes.json");
    assert_int_equal(cJSON_GetArraySize(tables), 53);
    for (const cJSON *table = tables->child; table; table = table->next) {
        sateen_basis basis = reference_basis(table);
        assert_ok(sateen_basis_check(&basis));
        const cJSON *expected = cJSON_GetObjectItem(table, "modes");
        assert_int_equal(sateen_basis_size(&basis), cJSON_GetArraySize(expected));
        sateen_basis_modes(&basis, modes);
        int k = 0;
        for (const cJSON *mode = expected->child; mode; mode = mode->next, k++)
            for (int j = 0; j < SATEEN_MAX_DIM; j++)
                assert_int_equal(modes[k][j],
                                 j < basis.ndim ? cJSON_GetArrayItem(mode, j)->valueint : 0);
    }
    cJSON_Delete(tables);
}

/* The listed modes are exactly `size` many, and reach each direction's stated degree. */
static void check_size_and_degrees(const sateen_basis *basis)
{
    enum { UNWRITTEN = 99 };
    int size = sateen_basis_size(basis);
    modes[size - 1][0] = modes[size][0] = UNWRITTEN;
    sateen_basis_modes(basis, modes);
    assert_int_equal(modes[size][0], UNWRITTEN);
    for (int j = 0; j < basis->ndim; j++) {
        int64_t highest = 0;
        for (int k = 0; k < size; k++) highest = sateen_max(highest, modes[k][j]);
        assert_int_equal(highest, sateen_basis_degree(basis, j));
    }
}

static void every_basis_within_the_limits_is_consistent(void **state)
{
    (void)state;
    static const int highest_order[] = {0, 15, 15, 15, 7, 4, 3};
    for (int ndim = 1; ndim <= SATEEN_MAX_DIM; ndim++) {
        for (int type = SATEEN_BASIS_SERENDIPITY; type <= SATEEN_BASIS_TENSOR; type++) {
            sateen_basis basis = {.type = type, .ndim = ndim};
            for (; basis.order <= highest_order[ndim]; basis.order++) {
                assert_ok(sateen_basis_check(&basis));
                check_size_and_degrees(&basis);
            }
            assert_fails(sateen_basis_check(&basis), SATEEN_INVALID, "it must be 0 to");
        }
        for (int type = SATEEN_BASIS_HYBRID; type <= SATEEN_BASIS_GKHYBRID; type++) {
            for (sateen_basis basis = {type, ndim, 1, 1}; basis.cdim < ndim; basis.cdim++) {
                assert_ok(sateen_basis_check(&basis));
                check_size_and_degrees(&basis);
            }
        }
    }
}

static void impossible_bases_name_the_cause(void **state)
{
    (void)state;
    static const struct {
        sateen_basis basis;
        const char *words;
    } cases[] = {
        {{SATEEN_BASIS_TENSOR, 7, 1, 0}, "7 directions"},
        {{SATEEN_BASIS_TENSOR, 2, -1, 0}, "order is -1"},
        {{SATEEN_BASIS_TENSOR, 2, 1, 3}, "cdim is 3"},
        {{SATEEN_BASIS_HYBRID, 2, 2, 1}, "only order 1"},
        {{SATEEN_BASIS_HYBRID, 1, 1, 1}, "only one direction"},
        {{SATEEN_BASIS_GKHYBRID, 3, 1, 0}, "needs cdim"},
        {{SATEEN_BASIS_GKHYBRID, 3, 1, 3}, "needs cdim"},
    };
    for (size_t c = 0; c < SATEEN_LENGTH(cases); c++)
        assert_fails(sateen_basis_check(&cases[c].basis), SATEEN_INVALID, cases[c].words);
    sateen_basis_type type;
    assert_fails(sateen_basis_type_from_name("serendipty", &type), SATEEN_INVALID,
                 "mean 'serendipity'");
}

static void check_rule(sateen_quadrature quadrature, int count, int exact_degree)
{
    double points[SATEEN_MAX_POINTS], weights[SATEEN_MAX_POINTS];
    assert_ok(sateen_quadrature_rule(quadrature, count, points, weights));
    for (int i = 0; i < count; i++) {
        assert_true(points[i] == -points[count - 1 - i] && weights[i] == weights[count - 1 - i]);
        assert_true(i == 0 || points[i - 1] < points[i]);
    }
    assert_true((points[0] == -1.0) == (quadrature == SATEEN_QUADRATURE_LOBATTO));
    for (int degree = 0; degree <= exact_degree; degree += 2) {
        long double sum = 0;
        for (int i = 0; i < count; i++) sum += weights[i] * powl(points[i], degree);
        /* Rounding a point alone changes its power by up to degree / 2 epsilons. */
        if (!(fabsl(sum * (degree + 1) / 2 - 1) <= (1 + 0.5 * degree) * DBL_EPSILON))
            fail_msg("%d points integrate x^%d to %.20Lg", count, degree, sum);
    }
}

static void rules_are_exact_to_their_degree(void **state)
{
    (void)state;
    for (int count = 1; count <= SATEEN_MAX_POINTS; count++) {
        check_rule(SATEEN_QUADRATURE_GAUSS, count, 2 * count - 1);
        if (count > 1) check_rule(SATEEN_QUADRATURE_LOBATTO, count, 2 * count - 3);
    }
    double unused[1];
    assert_fails(sateen_quadrature_rule(SATEEN_QUADRATURE_LOBATTO, 1, unused, unused),
                 SATEEN_INVALID, "2 to 64");
    assert_fails(sateen_quadrature_rule(SATEEN_QUADRATURE_GAUSS, 65, unused, unused),
                 SATEEN_INVALID, "1 to 64");
}

static void modes_are_orthonormal_and_positive_at_the_upper_face(void **state)
{
    (void)state;
    enum { COUNT = SATEEN_MAX_ORDER + 1 };
    double points[COUNT], weights[COUNT], values[COUNT][COUNT], face[COUNT];
    assert_ok(sateen_quadrature_rule(SATEEN_QUADRATURE_GAUSS, COUNT, points, weights));
    for (int i = 0; i < COUNT; i++) sateen_legendre(SATEEN_MAX_ORDER, points[i], values[i]);
    sateen_legendre(SATEEN_MAX_ORDER, 1.0, face);
    for (int a = 0; a < COUNT; a++) {
        assert_true(face[a] == sqrt(a + 0.5));
        for (int b = 0; b < COUNT; b++) {
            double product = 0.0;
            for (int i = 0; i < COUNT; i++) product += weights[i] * values[i][a] * values[i][b];
            assert_true(fabs(product - (a == b)) < 5e-15);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mode_tables_match_gkeyll),
        cmocka_unit_test(every_basis_within_the_limits_is_consistent),
        cmocka_unit_test(impossible_bases_name_the_cause),
        cmocka_unit_test(rules_are_exact_to_their_degree),
        cmocka_unit_test(modes_are_orthonormal_and_positive_at_the_upper_face),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
