/* Kronecker products and inverses at the sizes where each of their kernels runs. */
#include <math.h>
#include <stdlib.h>

#include "linalg/operator/factor.h"
#include "support/factors.h"

/* The emulator compiles slowly, so it takes only some cases. */
typedef struct {
    scene shape;
    bool emulated;
} sized_case;

static bool open_case(void **state, const sized_case *c, scene *s)
{
    *s = c->shape;
    s->ctx = *state;
    s->seed = s->cells[0];
    return c->emulated || !test_is_emulated(*state);
}

#define SHAPE(...)          \
    {                       \
        .ndim = __VA_ARGS__ \
    }

static void large_products_follow_the_definition(void **state)
{
    static const struct {
        sized_case size;
        int plane[2];
    } cases[] = {
        {{SHAPE(3, 1, {37, 43, 45}, {1, 1, 1}, {true, false, true}), true}, {0, 1}},
        {{SHAPE(3, 1, {35, 45, 43}, {3, 2, 1}, {false, true, false}), false}, {-1, -1}},
        {{SHAPE(3, 1, {45, 35, 43}, {1, 2, 1}, {true, true, true}), false}, {0, 2}},
        {{SHAPE(3, 1, {5, 93, 150}, {2, 1, 2}, {true, false, false}), false}, {1, 2}},
        {{SHAPE(3, 1, {150, 147, 3}, {2, 1, 1}, {true, false, true}), false}, {0, 1}},
        {{SHAPE(2, 2, {261, 255}, {1, 1}, {false, true}), false}, {-1, -1}},
    };
    for (size_t c = 0; c < SATEEN_LENGTH(cases); c++) {
        scene s;
        if (!open_case(state, &cases[c].size, &s)) continue;
        const int *plane = cases[c].plane;
        banded_side taller = {0};
        for (int j = 0; j < s.ndim; j++) taller.points[j] = s.cells[j] + !s.periodic[j];
        test_product product = {.domain = scene_space(&s, (banded_side){.points = {0}}),
                                .codomain = scene_space(&s, taller)};
        if (plane[0] >= 0) product_add_factor(&s, &product, plane[0], plane[1]);
        for (int j = 0; j < s.ndim; j++)
            if (j != plane[0] && j != plane[1]) product_add_factor(&s, &product, j, -1);
        product_check(&s, &product);
        scene_close(&s);
    }
}

static scene large_scene(void **state)
{
    return (scene){*state,
                   .ndim = 3,
                   .parts = 1,
                   .cells = {37, 43, 45},
                   .pads = {1, 1, 1},
                   .periodic = {true, false, false}};
}

static void large_products_are_masked_and_added(void **state)
{
    scene s = large_scene(state);
    scene_spaces space = scene_space(&s, (banded_side){.points = {0}});
    int64_t size = scene_size(&space);
    test_product product = product_invertible(&s, space, FACTOR_DOMINANT);
    const unsigned faces[] = {SATEEN_LOWER_FACE(1) | SATEEN_UPPER_FACE(2), SATEEN_UPPER_FACE(1)};
    double complex *entries = scene_random_numbers(&s, size), *x = scene_random_numbers(&s, size);
    sateen_operator *terms[2] = {NULL, product_operator(&s, &product)}, *factors[3], *a;
    assert_ok(sateen_operator_diagonal(scene_vectors(&s, &space, entries), &terms[0]));
    assert_ok(sateen_operator_mask(scene_list(&space), &faces[0], &factors[0]));
    assert_ok(sateen_operator_sum(2, NULL, terms, &factors[1]));
    assert_ok(sateen_operator_mask(scene_list(&space), &faces[1], &factors[2]));
    assert_ok(sateen_operator_compose(3, factors, &a));
    sateen_operator_destroy(terms[0]);
    for (int k = 0; k < 3; k++) sateen_operator_destroy(factors[k]);

    double complex *got = scene_apply(&s, scene_keep_operator(&s, a), 0, &space, x, &space);
    for (int64_t i = 0; i < size; i++) x[i] *= point_is_kept(space.sides, faces[1], i);
    double complex *expected = product_apply(&s, &product, 0, x);
    for (int64_t i = 0; i < size; i++)
        expected[i] = point_is_kept(space.sides, faces[0], i) * (expected[i] + entries[i] * x[i]);
    scene_assert_near("B (D + K) C x", got, expected, size, 1e-13);
    scene_close(&s);
}

static void large_complex_diagonals_follow_the_definition(void **state)
{
    scene s = large_scene(state);
    s.parts = 2;
    scene_spaces space = scene_space(&s, (banded_side){.points = {0}});
    int64_t size = scene_size(&space);
    const unsigned faces = SATEEN_LOWER_FACE(1) | SATEEN_UPPER_FACE(2);
    double complex *entries = scene_random_numbers(&s, size), *x = scene_random_numbers(&s, size);
    sateen_operator *terms[2], *a;
    assert_ok(sateen_operator_diagonal(scene_vectors(&s, &space, entries), &terms[0]));
    assert_ok(sateen_operator_mask(scene_list(&space), &faces, &terms[1]));
    assert_ok(sateen_operator_sum(2, (sateen_scalar[]){{2, 1}, {0, 3}}, terms, &a));
    for (int k = 0; k < 2; k++) sateen_operator_destroy(terms[k]);

    double complex *got =
        scene_apply(&s, scene_keep_operator(&s, a), SATEEN_CONJUGATE, &space, x, &space);
    for (int64_t i = 0; i < size; i++)
        x[i] *= conj((2 + I) * entries[i] + 3 * I * point_is_kept(space.sides, faces, i));
    scene_assert_near("conj(a D + b B) x", got, x, size, 1e-14);
    scene_close(&s);
}

/* The planes of x span more than the 4 GB that a GPU's kernel for large passes reaches. */
static void distant_planes_are_reached(void **state)
{
    enum { PLANE_STRIDE = 1 << 24 };
    if (sateen_context_device(*state) == SATEEN_DEVICE_CPU) skip();
    scene s = large_scene(state);
    double *memory;
    if (sateen_alloc(s.ctx, (s.cells[0] + 2) * PLANE_STRIDE * sizeof *memory, (void **)&memory) !=
        SATEEN_OK)
        skip();
    scene_spaces space = scene_space(&s, (banded_side){.points = {0}});
    test_product product = product_invertible(&s, space, FACTOR_DOMINANT);
    double complex *values = scene_random_numbers(&s, scene_size(&space));
    sateen_vector *x;
    assert_ok(sateen_vector_wrap(*space.spaces, memory,
                                 (int64_t[]){PLANE_STRIDE, s.cells[2] + 2, 1}, &x));
    scene_write(&s, SATEEN_BLOCKS(x), values);
    sateen_blocks y = scene_vectors(&s, &space, NULL);
    assert_ok(sateen_operator_apply(product_operator(&s, &product), 0, SATEEN_BLOCKS(x), y));
    scene_assert_near("y", scene_read(&s, y), product_apply(&s, &product, 0, values),
                      scene_size(&space), 1e-13);
    sateen_vector_destroy(x);
    sateen_free(s.ctx, memory);
    scene_close(&s);
}

static void check_inverse(scene *s, factor_kind kind, unsigned faces, sateen_inverse_method method)
{
    test_product product =
        product_invertible(s, scene_space(s, (banded_side){.points = {0}}), kind);
    sateen_operator *inverse;
    assert_ok(sateen_kronecker_invert(product_operator(s, &product), faces << 2 * (3 - s->ndim),
                                      method, &inverse));
    product_check_inverse(s, &product, faces, scene_keep_operator(s, inverse));
    scene_close(s);
}

static void short_lines_are_solved(void **state)
{
    bool on_cpu = sateen_context_device(*state) == SATEEN_DEVICE_CPU;
    for (int c = 0; c < (on_cpu ? 300 : 40); c++) {
        scene s = {*state, .seed = c, .ndim = 1 + c % 3, .parts = c % 4 ? 1 : 2};
        factor_kind kind = c % 5 < 2 ? FACTOR_PIVOTING : FACTOR_DOMINANT;
        unsigned faces = 0;
        for (int j = 0; j < s.ndim; j++) {
            s.cells[j] = test_integer(&s.seed, 1, test_integer(&s.seed, 0, 1) ? 3 : 40 / s.ndim);
            s.pads[j] = test_integer(&s.seed, 0, 4);
            s.periodic[j] = test_integer(&s.seed, 0, 1);
            if (!s.periodic[j] && kind == FACTOR_DOMINANT)
                faces |= test_integer(&s.seed, 0, 3) << 2 * j;
        }
        check_inverse(&s, kind, faces,
                      on_cpu && c % 7 ? SATEEN_BY_SWEEPS : SATEEN_BY_DENSE_INVERSES);
    }
}

static void sweeps_solve_lines_of_any_length(void **state)
{
    static const struct {
        sized_case size;
        factor_kind kind;
        unsigned faces;
    } cases[] = {
        {{SHAPE(3, 1, {35, 9, 37}, {1, 1, 2}, {false, true, false}), true}, FACTOR_POSITIVE, 0x21},
        {{SHAPE(3, 1, {3, 131, 129}, {1, 5, 1}, {true, true, false}), false}, FACTOR_DOMINANT, 0},
        {{SHAPE(3, 1, {5, 190, 185}, {1, 1, 1}, {false, true, false}), false},
         FACTOR_DOMINANT,
         0x13},
        {{SHAPE(3, 1, {2, 301, 318}, {1, 1, 1}, {false, true, false}), false}, FACTOR_DOMINANT, 0},
        {{SHAPE(3, 1, {1, 2, 70}, {1, 1, 3}, {true, true, true}), false}, FACTOR_PIVOTING, 0},
        {{SHAPE(2, 1, {5, 4001}, {1, 3}, {false, true}), false}, FACTOR_DOMINANT, 0},
        {{SHAPE(2, 1, {3000, 11}, {2, 0}, {false, false}), false}, FACTOR_PIVOTING, 0},
        {{SHAPE(2, 2, {67, 35}, {1, 1}, {true, false}), false}, FACTOR_DOMINANT, 0x4},
        {{SHAPE(2, 1, {3, 100}, {0, 9}, {true, true}), false}, FACTOR_DOMINANT, 0},
        {{SHAPE(2, 1, {259, 10}, {5, 1}, {true, false}), false}, FACTOR_PIVOTING, 0},
        {{SHAPE(1, 1, {40001}, {1}, {true}), false}, FACTOR_DOMINANT, 0},
    };
    for (size_t c = 0; c < SATEEN_LENGTH(cases); c++) {
        scene s;
        if (open_case(state, &cases[c].size, &s))
            check_inverse(&s, cases[c].kind, cases[c].faces, SATEEN_BY_SWEEPS);
    }
}

/* Where y fits in a GPU's cache, but not beside x, the sweeps read x in another way. */
static void sweeps_solve_a_grid_that_fills_the_cache(void **state)
{
    if (sateen_context_device(*state) == SATEEN_DEVICE_CPU || test_is_emulated(*state)) skip();
    scene s = {*state,
               .ndim = 3,
               .parts = 1,
               .cells = {135, 121, 127},
               .pads = {1, 1, 1},
               .periodic = {true}};
    check_inverse(&s, FACTOR_DOMINANT, SATEEN_UPPER_FACE(1), SATEEN_BY_SWEEPS);
}

static void products_and_inverses_have_the_same_bits_on_any_threads(void **state)
{
    if (sateen_context_device(*state) != SATEEN_DEVICE_CPU) skip();
    scene scenes[2];
    double complex *results[2];
    int64_t size = 0;
    for (int k = 0; k < 2; k++) {
        scene *s = &scenes[k];
        *s = (scene){
            test_context_create(1 + 2 * k), .ndim = 3,         .parts = 1,
            .cells = {33, 41, 37},          .pads = {2, 1, 3}, .periodic = {true, false, true}};
        scene_spaces space = scene_space(s, (banded_side){.points = {0}});
        test_product first = product_invertible(s, space, FACTOR_DOMINANT);
        test_product second = product_invertible(s, space, FACTOR_PIVOTING);
        sateen_operator *inverse;
        assert_ok(sateen_operator_inverse(product_operator(s, &second), &inverse));
        size = scene_size(&space);
        results[k] = scene_random_numbers(s, size);
        results[k] = scene_apply(s, product_operator(s, &first), 0, &space, results[k], &space);
        results[k] = scene_apply(s, scene_keep_operator(s, inverse), 0, &space, results[k], &space);
    }
    scene_assert_near("three threads", results[1], results[0], size, 0);
    for (int k = 0; k < 2; k++) {
        scene_close(&scenes[k]);
        sateen_context_destroy(scenes[k].ctx);
    }
}

static sateen_status invert_with_factor(scene *s, const double *dense)
{
    sateen_space *space = *scene_space(s, (banded_side){.points = {0}}).spaces;
    sateen_operator *a, *inverse;
    sateen_status status = sateen_operator_kronecker(
        space, space, 1, &(sateen_factor){.ndim = 1, .directions = {1}, .dense = dense}, &a);
    if (status != SATEEN_OK) return status;
    status = sateen_operator_inverse(scene_keep_operator(s, a), &inverse);
    sateen_operator_destroy(inverse);
    return status;
}

static void bad_factors_are_named(void **state)
{
    scene s = {*state,          .ndim = 2,      .parts = 1,
               .cells = {2, 3}, .pads = {1, 1}, .periodic = {false, true}};
    assert_fails(invert_with_factor(&s, (double[]){1, 0, 0, 0, 0, 0, 0, 0, 1}), SATEEN_INVALID,
                 "the factor of direction 1: it is singular");
    assert_fails(invert_with_factor(&s, (double[]){.3, -.1, -.2, -.2, .3, -.1, -.1, -.2, .3}),
                 SATEEN_INVALID, "the factor of direction 1: it is singular");
    assert_fails(invert_with_factor(&s, (double[]){1, 0, 0, 0, NAN, 0, 0, 0, 1}), SATEEN_NOT_FINITE,
                 "factor 0: it holds NaN");
    assert_fails(invert_with_factor(&s, NULL), SATEEN_INVALID, "exactly one of");
    assert_ok(invert_with_factor(&s, (double[]){1e-150, 0, 0, 1, 1, 0, 0, 1e150, 1e150}));

    scene_spaces space = scene_space(&s, (banded_side){.points = {0}});
    test_product plane = {.domain = space, .codomain = space};
    product_add_factor(&s, &plane, 0, 1);
    sateen_operator *out;
    assert_fails(sateen_operator_inverse(product_operator(&s, &plane), &out), SATEEN_INVALID,
                 "covers two directions");
    sateen_csr csr = {2, 2, (int64_t[]){0, 1, 2}, (int64_t[]){0, 2}, (double[]){1, 1}};
    sateen_factor factors[] = {{.ndim = 1, .csr = &csr}, {.ndim = 1, .csr = &csr}};
    assert_fails(sateen_operator_kronecker(*space.spaces, *space.spaces, 1, factors, &out),
                 SATEEN_INVALID, "row 1 names column 2");
    csr.column_indices[1] = 1;
    assert_fails(sateen_operator_kronecker(*space.spaces, *space.spaces, 2, factors, &out),
                 SATEEN_INVALID, "two factors cover direction 0");
    factors[1].directions[0] = 1;
    assert_fails(sateen_operator_kronecker(*space.spaces, *space.spaces, 2, factors, &out),
                 SATEEN_INVALID, "factor 1: it is 2 by 2, but the spaces need 3 by 3");
    scene_close(&s);
}

/* Probing this one would take a product for each of its 32768 points. */
static void the_diagonal_of_dense_factors_is_found_at_once(void **state)
{
    enum { N = 32 };
    scene s = {*state, .ndim = 3, .parts = 1, .cells = {N, N, N}};
    scene_spaces space = scene_space(&s, (banded_side){.points = {0}});
    double dense[N * N];
    for (int k = 0; k < N * N; k++) dense[k] = k + 1;
    sateen_factor factors[3];
    for (int j = 0; j < 3; j++)
        factors[j] = (sateen_factor){.ndim = 1, .directions = {j}, .dense = dense};
    sateen_operator *k, *a;
    assert_ok(sateen_operator_kronecker(*space.spaces, *space.spaces, 3, factors, &k));
    assert_ok(sateen_operator_scale(SATEEN_SCALAR(2), scene_keep_operator(&s, k), &a));
    sateen_blocks diagonal = scene_vectors(&s, &space, NULL);
    assert_ok(sateen_operator_get_diagonal(scene_keep_operator(&s, a), diagonal));
    double complex *expected = scene_numbers(&s, scene_size(&space));
    for (int i = 0; i < N * N * N; i++)
        expected[i] =
            2 * dense[i / (N * N) * (N + 1)] * dense[i / N % N * (N + 1)] * dense[i % N * (N + 1)];
    scene_assert_near("the diagonal", scene_read(&s, diagonal), expected, scene_size(&space), 0);
    scene_close(&s);
}

static void a_derivative_on_one_point_is_singular(void **state)
{
    scene s = {*state, .ndim = 1, .parts = 1, .cells = {1}, .pads = {1}, .periodic = {true}};
    sateen_space *space = *scene_space(&s, (banded_side){.points = {0}}).spaces;
    double slots[][3] = {{-0.1, 0.3, -0.2}, {0, 1e-310, 0}};
    for (size_t c = 0; c < SATEEN_LENGTH(slots); c++) {
        sateen_csr csr = {1, 1, (int64_t[]){0, 3}, (int64_t[]){0, 0, 0}, slots[c]};
        sateen_operator *a, *inverse;
        assert_ok(sateen_operator_kronecker(space, space, 1,
                                            &(sateen_factor){.ndim = 1, .csr = &csr}, &a));
        assert_fails(sateen_operator_inverse(scene_keep_operator(&s, a), &inverse), SATEEN_INVALID,
                     "direction 0: it is singular to rounding");
    }
    scene_close(&s);
}

/* A boundary row with a large weight is a large column of the transpose. */
static void a_heavy_row_is_inverted_plain_and_transposed(void **state)
{
    scene s = {*state, .ndim = 1, .parts = 1, .cells = {3}, .pads = {1}};
    scene_spaces space = scene_space(&s, (banded_side){.points = {0}});
    const sateen_factor factor = {.ndim = 1,
                                  .dense = (double[]){3e20, 1e20, 1e20, 1, 3, 1, 0, 1, 3}};
    sateen_operator *a, *inverse;
    assert_ok(sateen_operator_kronecker(*space.spaces, *space.spaces, 1, &factor, &a));
    assert_ok(sateen_operator_inverse(scene_keep_operator(&s, a), &inverse));
    scene_keep_operator(&s, inverse);
    double complex *x =
        scene_apply(&s, inverse, 0, &space, (double complex[]){8e20, 10, 11}, &space);
    scene_assert_near("x", x, (double complex[]){1, 2, 3}, 3, 1e-14);
    x = scene_apply(&s, inverse, SATEEN_TRANSPOSE, &space, (double complex[]){5, 10, 12}, &space);
    x[0] *= 1e20;
    scene_assert_near("the transposed x", x, (double complex[]){1, 2, 3}, 3, 1e-14);
    scene_close(&s);
}

/* Pivoting by size passes one row of this Helmholtz matrix on to the end. On the CPU's line, tables
 * as wide as that would take over 100 GB. */
static void an_indefinite_factor_keeps_its_band(void **state)
{
    int64_t points = sateen_context_device(*state) == SATEEN_DEVICE_CPU ? 150000 : 1000;
    int64_t *starts = calloc(points + 1, sizeof *starts);
    int64_t *columns = calloc(3 * points, sizeof *columns);
    double *values = calloc(3 * points, sizeof *values);
    scene s = {*state, .ndim = 1, .parts = 1, .cells = {points}, .pads = {1}};
    scene_spaces space = scene_space(&s, (banded_side){.points = {0}});
    double complex *x = scene_random_numbers(&s, points), *b = scene_numbers(&s, points);
    for (int64_t i = 0, k = 0; i < points; starts[++i] = k)
        for (int64_t j = sateen_max(i - 1, 0); j < sateen_min(i + 2, points); j++, k++) {
            columns[k] = j;
            values[k] = i == j ? 1.3 : -1;
            b[i] += values[k] * x[j];
        }
    const sateen_csr csr = {.rows = points,
                            .columns = points,
                            .row_starts = starts,
                            .column_indices = columns,
                            .values = values};
    sateen_operator *a, *inverse;
    assert_ok(sateen_operator_kronecker(*space.spaces, *space.spaces, 1,
                                        &(sateen_factor){.ndim = 1, .csr = &csr}, &a));
    assert_ok(sateen_operator_inverse(scene_keep_operator(&s, a), &inverse));
    scene_keep_operator(&s, inverse);
    scene_assert_near("x", scene_apply(&s, inverse, 0, &space, b, &space), x, points, 1e-9);
    free(starts);
    free(columns);
    free(values);
    scene_close(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_products_follow_the_definition),
        cmocka_unit_test(large_products_are_masked_and_added),
        cmocka_unit_test(large_complex_diagonals_follow_the_definition),
        cmocka_unit_test(distant_planes_are_reached),
        cmocka_unit_test(short_lines_are_solved),
        cmocka_unit_test(sweeps_solve_lines_of_any_length),
        cmocka_unit_test(sweeps_solve_a_grid_that_fills_the_cache),
        cmocka_unit_test(products_and_inverses_have_the_same_bits_on_any_threads),
        cmocka_unit_test(bad_factors_are_named),
        cmocka_unit_test(the_diagonal_of_dense_factors_is_found_at_once),
        cmocka_unit_test(a_derivative_on_one_point_is_singular),
        cmocka_unit_test(a_heavy_row_is_inverted_plain_and_transposed),
        cmocka_unit_test(an_indefinite_factor_keeps_its_band),
    };
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
