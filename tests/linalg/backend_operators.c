/* Operators against their dense matrices, and the refusals of their constructors. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/twin.h"

static bool on_cpu(void **state)
{
    return sateen_context_device(*state) == SATEEN_DEVICE_CPU;
}

static void random_trees_match_their_dense_matrices(void **state)
{
    int cases = on_cpu(state) ? 600 : test_is_emulated(*state) ? 60 : 100;
    for (int c = 0; c < cases; c++)
        twin_check_random_tree((scene){.ctx = *state, .seed = c}, on_cpu(state));
}

static void matrices_work_between_masks(void **state)
{
    scene s = scene_small_box(*state);
    scene_spaces space = scene_space(&s, (banded_side){0});
    twin mask = twin_mask(&s, space, (unsigned[]){SATEEN_LOWER_FACE(0)});
    twin stencil = twin_in_place(&s, twin_random_band(&s, space, space));
    twin packed = twin_packed(&s, twin_random_band(&s, space, space));
    twin t =
        twin_sum(&s, 2, twin_compose(&s, 4, (twin[]){mask, stencil, packed, mask}), -3, stencil);
    twin_check(&s, "matrices", &t);
    scene_close(&s);
}

static void borrowed_entries_are_read_afresh(void **state)
{
    scene s = scene_small_box(*state);
    scene_spaces space = scene_space(&s, (banded_side){0});
    int64_t size = scene_size(&space);
    twin band = twin_random_band(&s, space, space);
    sateen_stencil *matrix = twin_stencil(&s, &band);
    sateen_blocks entries = scene_vectors(&s, &space, scene_random_numbers(&s, size));
    sateen_operator *factors[2], *product;
    assert_ok(sateen_operator_diagonal(entries, &factors[0]));
    assert_ok(sateen_operator_stencil(matrix, &factors[1]));
    assert_ok(sateen_operator_compose(2, factors, &product));
    sateen_operator_destroy(factors[0]);
    sateen_operator_destroy(factors[1]);
    scene_keep_operator(&s, product);

    double complex *x = scene_random_numbers(&s, size);
    double complex *before = scene_apply(&s, product, 0, &space, x, &space);
    assert_ok(sateen_stencil_scale(SATEEN_SCALAR(2), matrix));
    assert_ok(sateen_vector_scale(SATEEN_SCALAR(4), *entries.vectors));
    for (int64_t i = 0; i < size; i++) before[i] *= 8;
    scene_assert_near("after the change", scene_apply(&s, product, 0, &space, x, &space), before,
                      size, 0);
    scene_close(&s);
}

static void assert_packs_as(scene *s, twin t, double tolerance, const char *kind)
{
    assert_ok(sateen_operator_pack(twin_stencil(s, &t), SATEEN_PACK_OPTIONS(.tolerance = tolerance),
                                   &t.a));
    const sateen_operator_info *info = sateen_operator_describe(scene_keep_operator(s, t.a));
    assert_string_equal(info->kind, kind);
    assert_true(info->deviation <= fmax(tolerance, 1e-13));
    if (tolerance == 0) twin_check(s, kind, &t);
    if (tolerance > 0 && info->kronecker_factors) assert_true(info->deviation > tolerance / 1e3);
}

static void packing_finds_the_structure(void **state)
{
    static const struct {
        const char *kind;
        int plane[2], line;
    } planes[] = {{"Kronecker (0,1)(2)", {0, 1}, 2},
                  {"Kronecker (0,2)(1)", {0, 2}, 1},
                  {"Kronecker (0)(1,2)", {1, 2}, 0}};
    scene s = scene_small_box(*state);
    scene_spaces space = scene_space(&s, (banded_side){0});
    for (size_t c = 0; c < SATEEN_LENGTH(planes); c++) {
        test_product product = {.domain = space, .codomain = space};
        product_add_factor(&s, &product, planes[c].plane[0], planes[c].plane[1]);
        product_add_factor(&s, &product, planes[c].line, -1);
        assert_packs_as(&s, twin_kronecker(&s, &product), 0, planes[c].kind);
    }
    test_product product = product_invertible(&s, space, FACTOR_DOMINANT);
    twin t = twin_kronecker(&s, &product);
    assert_packs_as(&s, t, 0, "Kronecker (0)(1)(2)");
    t.dense[0] *= 1 + 1e-9;
    assert_packs_as(&s, t, 0, "packed");
    assert_packs_as(&s, t, 1e-8, "Kronecker (0)(1)(2)");
    if (on_cpu(state)) {
        twin band = twin_callback(&s, twin_random_band(&s, space, space));
        assert_packs_as(&s, twin_sum(&s, 1, band, 1, twin_transpose(&s, band, SATEEN_TRANSPOSE)), 0,
                        "packed symmetric");
    }
    scene_close(&s);
}

static void a_long_line_is_packed_as_a_matrix(void **state)
{
    enum { POINTS = 70000 };
    if (!on_cpu(state)) skip();
    scene s = {*state, .ndim = 1, .parts = 1, .cells = {POINTS}};
    sateen_space *space = *scene_space(&s, (banded_side){0}).spaces;
    sateen_stencil *diagonal;
    sateen_operator *packed;
    assert_ok(sateen_stencil_create(space, space, NULL, &diagonal));
    for (int i = 0; i < POINTS; i++) sateen_stencil_describe(diagonal)->data[i] = 1 + i;
    assert_ok(sateen_operator_pack(diagonal, NULL, &packed));
    assert_string_equal(sateen_operator_describe(scene_keep_operator(&s, packed))->kind,
                        "packed symmetric");
    sateen_stencil_destroy(diagonal);
    scene_close(&s);
}

static void inverses_of_products_and_blocks_undo_them(void **state)
{
    scene s = scene_small_box(*state);
    s.parts = 2;
    scene_spaces space = scene_space(&s, (banded_side){0});
    test_product product = product_invertible(&s, space, FACTOR_DOMINANT);
    twin k = twin_kronecker(&s, &product), none = {.domain = space, .codomain = space};
    twin d = twin_diagonal(&s, space, scene_random_numbers(&s, scene_size(&space)));
    twin chain = twin_compose(&s, 3, (twin[]){k, d, twin_transpose(&s, k, SATEEN_TRANSPOSE)});
    twin a = twin_blocks(&s, 2, 2, (twin[]){twin_scale(&s, 2 - I, k), none, none, chain});
    sateen_operator *inverse;
    assert_ok(sateen_operator_inverse(a.a, &inverse));
    scene_keep_operator(&s, inverse);
    int64_t size = scene_size(&a.domain);
    double complex *x = scene_random_numbers(&s, size);
    for (unsigned flags = 0; flags < 4; flags++)
        scene_assert_near(
            "x",
            scene_apply(&s, inverse, flags, &a.domain, twin_apply(&s, &a, flags, x), &a.domain), x,
            size, 1e-11);
    scene_close(&s);
}

static void a_diagonal_is_not_overwritten_or_inverted_at_a_zero(void **state)
{
    scene s = scene_small_box(*state);
    scene_spaces space = scene_space(&s, (banded_side){0});
    double complex *values = scene_random_numbers(&s, scene_size(&space));
    values[1] = 0;
    sateen_blocks entries = scene_vectors(&s, &space, values),
                  x = scene_vectors(&s, &space, values);
    sateen_operator *wall = twin_mask(&s, space, (unsigned[]){SATEEN_LOWER_FACE(0)}).a, *d, *masked,
                    *inverse;
    assert_ok(sateen_operator_diagonal(entries, &d));
    assert_ok(sateen_operator_compose(
        3, (sateen_operator *[]){wall, scene_keep_operator(&s, d), wall}, &masked));
    scene_keep_operator(&s, masked);
    assert_fails(sateen_operator_apply(masked, 0, x, entries), SATEEN_INVALID,
                 "y overlaps the entries");
    assert_fails(sateen_operator_get_diagonal(masked, entries), SATEEN_INVALID,
                 "out overlaps the entries");
    assert_fails(sateen_operator_inverse(d, &inverse), SATEEN_INVALID, "block 0 holds a zero");
    assert_ok(sateen_operator_inverse(masked, &inverse));
    double complex *ones =
        scene_apply(&s, scene_keep_operator(&s, inverse), 0, &space, values, &space);
    for (int64_t i = 0; i < scene_size(&space); i++)
        values[i] = point_is_kept(space.sides, SATEEN_LOWER_FACE(0), i);
    scene_assert_near("the kept points", ones, values, scene_size(&space), 1e-15);
    scene_close(&s);
}

static void mismatched_operands_are_named(void **state)
{
    scene s = scene_small_box(*state);
    scene_spaces v = scene_space(&s, (banded_side){0}),
                 w = scene_space(&s, (banded_side){.points = {5}});
    sateen_operator *on_v = twin_mask(&s, v, NULL).a, *on_w = twin_mask(&s, w, NULL).a, *out;
    sateen_operator *w_to_v = twin_difference(&s, w, v, 0).a;
    assert_fails(sateen_operator_blocks(2, 2, (sateen_operator *[]){on_v, on_w, NULL, on_w}, &out),
                 SATEEN_INVALID, "the codomain of block (0, 1)");
    assert_fails(sateen_operator_blocks(2, 2, (sateen_operator *[]){on_v, NULL, on_w, on_w}, &out),
                 SATEEN_INVALID, "the domain of block (1, 0)");
    assert_fails(sateen_operator_blocks(2, 1, (sateen_operator *[]){on_v, NULL}, &out),
                 SATEEN_INVALID, "row 1 has no block");
    assert_fails(sateen_operator_sum(2, NULL, (sateen_operator *[]){on_v, w_to_v}, &out),
                 SATEEN_INVALID, "term 1");
    assert_fails(sateen_operator_compose(2, (sateen_operator *[]){w_to_v, on_v}, &out),
                 SATEEN_INVALID, "the domain of operator 0");
    assert_fails(sateen_operator_scale(SATEEN_SCALAR(NAN), on_v, &out), SATEEN_INVALID,
                 "not finite");
    assert_fails(sateen_operator_scale(SATEEN_SCALAR(0, 1), on_v, &out), SATEEN_INVALID, "factor");
    assert_fails(sateen_operator_difference(*v.spaces, *w.spaces, 0, &out), SATEEN_INVALID,
                 "differences of 4 points are 3");
    assert_fails(sateen_operator_mask(scene_list(&v), (unsigned[]){SATEEN_UPPER_FACE(1)}, &out),
                 SATEEN_INVALID, "periodic");
    assert_fails(sateen_operator_kronecker(*v.spaces, *w.spaces, 0, NULL, &out), SATEEN_INVALID,
                 "no factor covers direction 0");
    assert_fails(sateen_operator_inverse(w_to_v, &out), SATEEN_INVALID, "not square");
    assert_fails(sateen_operator_inverse(NULL, &out), SATEEN_INVALID, "NULL");
    assert_null(out);

    sateen_blocks x = scene_vectors(&s, &v, NULL), y = scene_vectors(&s, &w, NULL);
    assert_fails(sateen_operator_apply(w_to_v, 0, x, y), SATEEN_INVALID, "the domain");
    assert_fails(sateen_operator_apply(on_v, 0, x, x), SATEEN_INVALID, "overlaps");
    assert_fails(sateen_operator_apply(w_to_v, 4, y, x), SATEEN_INVALID, "flags");
    assert_fails(sateen_operator_apply(on_w, 0, SATEEN_BLOCKS(*y.vectors, *y.vectors), y),
                 SATEEN_INVALID, "x has 2 blocks");
    scene_close(&s);
}

static sateen_status refuse(void *user, unsigned flags, sateen_blocks x, sateen_blocks y)
{
    return sateen_comm_fail(NULL, SATEEN_NOT_FINITE, "no such field");
}

static void count_release(void *user)
{
    ++*(int *)user;
}

static void a_callback_fails_and_is_released_once(void **state)
{
    scene s = scene_small_box(*state);
    scene_spaces v = scene_space(&s, (banded_side){0});
    int releases = 0;
    const sateen_apply_options *options =
        SATEEN_APPLY_OPTIONS(.apply = refuse, .user = &releases, .release = count_release);
    sateen_operator *a, *out;
    assert_fails(sateen_operator_callback(scene_list(&v), (sateen_spaces){0}, options, &a),
                 SATEEN_INVALID, "0 blocks");
    assert_int_equal(releases, 1);
    assert_ok(sateen_operator_callback(scene_list(&v), scene_list(&v), options, &a));
    sateen_blocks x = scene_vectors(&s, &v, NULL), y = scene_vectors(&s, &v, NULL);
    assert_fails(sateen_operator_apply(a, 0, x, y), SATEEN_NOT_FINITE, "no such field");
    assert_fails(sateen_operator_apply(a, SATEEN_TRANSPOSE, x, y), SATEEN_INVALID,
                 "SATEEN_TRANSPOSE");
    assert_fails(sateen_operator_jacobi(a, &out), SATEEN_INVALID, "callback");
    assert_fails(sateen_operator_inverse(a, &out), SATEEN_INVALID, "no direct inverse");
    sateen_operator_destroy(a);
    assert_int_equal(releases, 2);
    scene_close(&s);
}

static void a_tree_that_doubles_is_refused_early(void **state)
{
    scene s = scene_small_box(*state);
    sateen_operator *a = twin_mask(&s, scene_space(&s, (banded_side){0}), NULL).a;
    for (int level = 0; level < 13; level++) {
        assert_ok(sateen_operator_sum(2, NULL, (sateen_operator *[]){a, a}, &a));
        scene_keep_operator(&s, a);
    }
    assert_fails(sateen_operator_sum(2, NULL, (sateen_operator *[]){a, a}, &a), SATEEN_INVALID,
                 "16384 parts");
    scene_close(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_trees_match_their_dense_matrices),
        cmocka_unit_test(matrices_work_between_masks),
        cmocka_unit_test(borrowed_entries_are_read_afresh),
        cmocka_unit_test(packing_finds_the_structure),
        cmocka_unit_test(a_long_line_is_packed_as_a_matrix),
        cmocka_unit_test(inverses_of_products_and_blocks_undo_them),
        cmocka_unit_test(a_diagonal_is_not_overwritten_or_inverted_at_a_zero),
        cmocka_unit_test(mismatched_operands_are_named),
        cmocka_unit_test(a_callback_fails_and_is_released_once),
        cmocka_unit_test(a_tree_that_doubles_is_refused_early),
    };
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
