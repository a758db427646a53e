/* Bad spaces, vectors, stencil matrices and snapshots. */
#include <math.h>

#include "refusals/algebra.h"

static const sateen_scalar one = {1, 0};

static void spaces_and_splits(void **state)
{
#define NO_SPACE(words, ctx, ...) \
    NOT_MADE(words, space, sateen_space_create, ctx, SATEEN_SPACE_OPTIONS(__VA_ARGS__))
#define NO_SPLIT(words, ...) \
    REFUSED(words, sateen_comm_split(NULL, SATEEN_SPLIT_OPTIONS(__VA_ARGS__), &(sateen_box){0}))
    NO_SPACE("ctx is NULL", NULL, LINE);
    NO_SPACE("type is 9", *state, LINE, .type = 9);
    NO_SPACE("owned box has 2 directions", *state, LINE, .owned.ndim = 2);
    NO_SPLIT("ndim is 7", .ndim = 7);
    NO_SPLIT("direction 1: cells is 0", .ndim = 2, .cells = {4});
    NO_SPLIT("3 points are too few for 4 cells", .ndim = 1, .cells = {4}, .points = {3});
    NO_SPLIT("cuts is -1", .ndim = 1, .cells = {4}, .cuts = {-1});
    REFUSED("count must be 0", sateen_comm_sum(NULL, NULL, &(double){0}, -1));
    REFUSED("array is NULL", sateen_comm_sum(NULL, NULL, NULL, 1));
    NOT_MADE("transport is NULL", comm, sateen_comm_create, SATEEN_COMM_OPTIONS());
    NOT_MADE("different versions", comm, sateen_comm_create,
             SATEEN_COMM_OPTIONS(.transport = &(sateen_transport){0}));
}

static void vectors(void **state)
{
    OWNED(context, other_ctx);
    other_ctx = test_context_create(1);
    SPACE(space, *state, LINE);
    SPACE(other_space, other_ctx, LINE);
    VECTOR(x, space);
    VECTOR(stranger, other_space);
    REFUSED("out is NULL", sateen_vector_create(space, NULL));
    NOT_MADE("space is NULL", vector, sateen_vector_create, NULL);
    NOT_MADE("data is NULL", vector, sateen_vector_wrap, space, NULL, NULL);
    REFUSED("is NULL", sateen_vector_scale(one, NULL));
    REFUSED("host is NULL", sateen_vector_upload(x, NULL));
    REFUSED("host is NULL", sateen_vector_download(x, NULL));
    REFUSED("different contexts", sateen_vector_copy(x, stranger));
    REFUSED("out is NULL", sateen_vector_inner(x, x, NULL));
    const sateen_vector *both[] = {x, stranger};
    sateen_scalar results[2];
    REFUSED("count is 0", sateen_vector_queue_inners(0, both, both, results));
    REFUSED("y is NULL", sateen_vector_queue_inners(1, both, NULL, results));
    REFUSED("x[1] and x[0] differ", sateen_vector_queue_inners(2, both, both, results));
}

static void shapes_of_matrices(void **state)
{
#define NO_MATRIX(words, domain, codomain, ...)                       \
    NOT_MADE(words, stencil, sateen_stencil_create, domain, codomain, \
             SATEEN_STENCIL_OPTIONS(__VA_ARGS__))
    SPACE(space, *state, LINE);
    SPACE(wide, *state, .ndim = 1, .points = {200}, .pads = {127});
    SPACE(dense, *state, .ndim = 1, .points = {400}, .pads = {127}, .shifts = {2});
    SPACE(solid, *state, .ndim = 3, .points = {32, 32, 32}, .pads = {31, 31, 31},
          .shifts = {32, 32, 32});
    NO_MATRIX("codomain is NULL", space, NULL);
    NO_MATRIX("strides are given, but no data", space, space, .strides = (int64_t[]){3, 1});
    NO_MATRIX("the limit is 255", dense, wide);
    NO_MATRIX("the rows of one cell have", solid, solid);
}

static void entries_and_sums(void **state)
{
    SPACE(space, *state, LINE);
    double data[6 * 3 + 1] = {0};
    MATRIX(a, space, space, .data = data);
    MATRIX(shifted, space, space, .data = data + 1);
    OWNED(vector, inside);
    assert_ok(sateen_vector_wrap(space, data + 3, NULL, &inside));
    const int64_t last = 3;
    sateen_csr csr;
    REFUSED("is NULL", sateen_stencil_conjugate(NULL));
    REFUSED("is NULL", sateen_stencil_update_ghosts(NULL));
    REFUSED("matrix is NULL", sateen_stencil_dot(NULL, inside, inside));
    REFUSED("matrix is NULL", sateen_stencil_diagonal(NULL, 0, inside));
    NOT_MADE("matrix is NULL", stencil, sateen_stencil_create_transpose, NULL, 0);
    REFUSED("out overlaps the matrix", sateen_stencil_diagonal(a, 0, inside));
    REFUSED("count is -1", sateen_stencil_set(a, -1, &last, &last, data));
    REFUSED("values is NULL", sateen_stencil_add(a, 1, &last, &last, NULL));
    REFUSED("host is NULL", sateen_stencil_to_dense(a, NULL));
    REFUSED("out is NULL", sateen_stencil_to_csr(a, NULL));
    REFUSED("matrix is NULL", sateen_stencil_to_csr(NULL, &csr));
    REFUSED("A is NULL", sateen_stencil_axpby(one, NULL, one, a));
    REFUSED("B overlaps A", sateen_stencil_axpby(one, a, one, shifted));

    SPACE(half, *state, LINE, .owned = {1, {0}, {2}});
    MATRIX(upper_rows, half, half);
    REFUSED("row 3 is not among this rank's",
            sateen_stencil_set(upper_rows, 1, &last, &last, data));

    const int64_t side = INT64_C(1) << 20;
    SPACE(corner, *state, .ndim = 3, .points = {side, side, side}, .owned = {3, {0}, {2, 2, 2}});
    MATRIX(rows, corner, corner);
    assert_fails(sateen_stencil_to_dense(rows, data), SATEEN_NO_MEMORY, "2^63 bytes");
}

static void a_factor_of_zero_does_not_read_bad_entries(void **state)
{
    SPACE(space, *state, LINE);
    MATRIX(a, space, space);
    VECTOR(x, space);
    VECTOR(y, space);
    double got[4] = {1, 2, 3, 4};
    assert_ok(sateen_vector_upload(x, (double[]){NAN, NAN, NAN, NAN}));
    assert_ok(sateen_vector_upload(y, got));
    assert_ok(sateen_stencil_apply(a, 0, SATEEN_SCALAR(0), x, SATEEN_SCALAR(2), y));
    assert_ok(sateen_vector_download(y, got));
    assert_close("2 y", got, (double[]){2, 4, 6, 8}, 4, 0);
}

static void snapshots(void **state)
{
#define NO_SNAPSHOT(words, matrix, ...) \
    NOT_MADE(words, packed, sateen_packed_create, matrix, SATEEN_PACKED_OPTIONS(__VA_ARGS__))
    SPACE(space, *state, LINE);
    MATRIX(a, space, space);
    NO_SNAPSHOT("matrix is NULL", NULL);
    NO_SNAPSHOT("symmetry is 9", a, .symmetry = 9);
    NO_SNAPSHOT("tolerance is 1", a, .tolerance = 1);
    REFUSED("snapshot is NULL", sateen_packed_refresh(NULL, a));
    OWNED(packed, packed);
    assert_ok(sateen_packed_create(a, NULL, &packed));
    REFUSED("matrix is NULL", sateen_packed_refresh(packed, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(spaces_and_splits),
                                       cmocka_unit_test(vectors),
                                       cmocka_unit_test(shapes_of_matrices),
                                       cmocka_unit_test(entries_and_sums),
                                       cmocka_unit_test(a_factor_of_zero_does_not_read_bad_entries),
                                       cmocka_unit_test(snapshots)};
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
