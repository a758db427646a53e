/* Bad operators, inverses and solves. */
#include <math.h>

#include "refusals/algebra.h"

#define NO_OPERATOR(words, kind, ...) NOT_MADE(words, operator, sateen_operator_##kind, __VA_ARGS__)
#define LIST(...) ((sateen_operator *[]){__VA_ARGS__})

static void leaves(void **state)
{
    SPACE(space, *state, LINE);
    SPACE(complex_space, *state, LINE, .type = SATEEN_COMPLEX);
    const sateen_spaces one = SATEEN_SPACES(space);
    REFUSED("out is NULL", sateen_operator_identity(one, NULL));
    NO_OPERATOR("space 1 of the domain is NULL", identity, SATEEN_SPACES(space, NULL));
    NO_OPERATOR("another type", zero, one, SATEEN_SPACES(complex_space));
    NO_OPERATOR("faces is NULL", mask, one, NULL);
    NO_OPERATOR("space has 1 directions", mask, one, &(unsigned){SATEEN_LOWER_FACE(1)});
    NO_OPERATOR("block 0 of the entries is NULL", diagonal, SATEEN_BLOCKS(NULL));
    NO_OPERATOR("apply is NULL", callback, one, one, SATEEN_APPLY_OPTIONS());
}

static void matrices(void **state)
{
    SPACE(space, *state, LINE);
    SPACE(longer, *state, .ndim = 1, .points = {5}, .pads = {1});
    MATRIX(a, space, space);
    MATRIX(tall, space, longer);
    OWNED(packed, packed);
    OWNED(packed, packed_tall);
    assert_ok(sateen_packed_create(a, NULL, &packed));
    assert_ok(sateen_packed_create(tall, NULL, &packed_tall));
    NO_OPERATOR("matrix is NULL", stencil, NULL);
    NO_OPERATOR("packed is NULL", packed, NULL, NULL);
    NO_OPERATOR("transpose's domain", packed, packed_tall, packed);
    NO_OPERATOR("transpose's codomain", packed, packed, packed_tall);
    REFUSED("out is NULL", sateen_operator_pack(a, NULL, NULL));
    NO_OPERATOR("matrix is NULL", pack, NULL, NULL);
    NO_OPERATOR("tolerance is -1", pack, a, SATEEN_PACK_OPTIONS(.tolerance = -1));
    NO_OPERATOR("takes no flag", pack, a, SATEEN_PACK_OPTIONS(.flags = SATEEN_TRANSPOSE));
}

/* A general snapshot has no transpose, unless the operator is given one. */
static void transposes_of_snapshots(void **state)
{
    SPACE(space, *state, LINE);
    MATRIX(a, space, space);
    VECTOR(x, space);
    VECTOR(y, space);
    assert_ok(sateen_stencil_set(a, 1, &(int64_t){0}, &(int64_t){1}, &(double){5}));
    assert_ok(sateen_vector_upload(x, (double[]){1, 2, 3, 4}));
    OWNED(packed, packed);
    OWNED(packed, transposed);
    assert_ok(sateen_packed_create(a, NULL, &packed));
    assert_ok(
        sateen_packed_create(a, SATEEN_PACKED_OPTIONS(.flags = SATEEN_TRANSPOSE), &transposed));
    OPERATOR(alone, packed, packed, NULL);
    OPERATOR(pair, packed, packed, transposed);
    REFUSED("transpose",
            sateen_operator_apply(alone, SATEEN_TRANSPOSE, SATEEN_BLOCKS(x), SATEEN_BLOCKS(y)));
    assert_ok(sateen_operator_apply(pair, SATEEN_TRANSPOSE, SATEEN_BLOCKS(x), SATEEN_BLOCKS(y)));
    double got[4];
    assert_ok(sateen_vector_download(y, got));
    assert_close("A^T x", got, (double[]){0, 5, 0, 0}, 4, 0);
}

static void kronecker_products(void **state)
{
#define NO_FACTOR(words, space, ...) \
    NO_OPERATOR(words, kronecker, space, space, 1, (&(sateen_factor){__VA_ARGS__}))
    SPACE(space, *state, LINE);
    SPACE(half, *state, LINE, .owned = {1, {0}, {2}});
    SPACE(complex_space, *state, LINE, .type = SATEEN_COMPLEX);
    SPACE(longer, *state, .ndim = 1, .points = {5}, .pads = {1});
    SPACE(plane, *state, .ndim = 2, .points = {4, 4}, .pads = {1, 1});
    SPACE(endless, *state, .ndim = 1, .points = {1 << 30});
    MATRIX(a, space, space);
    MATRIX(complex_a, complex_space, complex_space);
    double zeros[16] = {0};
    int64_t falling[] = {0, 1, 0, 0, 0};
    NO_OPERATOR("codomain is NULL", kronecker, space, NULL, 0, NULL);
    NO_OPERATOR("2 factors for 1 directions", kronecker, space, space, 2, NULL);
    NO_OPERATOR("factors is NULL", kronecker, space, space, 1, NULL);
    NO_FACTOR("ndim is 3", space, .ndim = 3, .dense = zeros);
    NO_FACTOR("directions must rise", plane, .ndim = 2, .directions = {1, 0}, .dense = zeros);
    NO_FACTOR("2^29 points", endless, .ndim = 1, .dense = zeros);
    NO_OPERATOR("2^29 points", difference, endless, endless, 0);
    NO_FACTOR("has no communicator", half, .ndim = 1, .dense = zeros);
    NO_FACTOR("arrays is NULL", space, .ndim = 1, .csr = &(sateen_csr){.rows = 4, .columns = 4});
    NO_FACTOR("do not rise at row 1", space, .ndim = 1,
              .csr = &(sateen_csr){4, 4, .row_starts = falling});
    NO_FACTOR("matrix has 1 directions", plane, .ndim = 2, .directions = {0, 1}, .stencil = a);
    NO_FACTOR("it is complex", space, .ndim = 1, .stencil = complex_a);
    NO_FACTOR("the spaces need 5 by 5", longer, .ndim = 1, .stencil = a);
}

static void combinations(void **state)
{
    enum { MANY = 60 };
    SPACE(space, *state, LINE);
    sateen_space *spaces[MANY];
    for (int k = 0; k < MANY; k++) spaces[k] = space;
    OPERATOR(wide, zero, ((sateen_spaces){MANY, spaces}), SATEEN_SPACES(space));
    NO_OPERATOR("count is 0", sum, 0, NULL, &wide);
    NO_OPERATOR("1 is NULL", compose, 2, LIST(wide, NULL));
    NO_OPERATOR("blocks is NULL", blocks, 1, 1, NULL);
    NO_OPERATOR("0 by 1 blocks", blocks, 0, 1, &wide);
    NO_OPERATOR("domain has more than", blocks, 1, 2, LIST(wide, wide));
}

static void inverses(void **state)
{
    SPACE(space, *state, LINE);
    VECTOR(entries, space);
    assert_ok(sateen_vector_upload(entries, (double[]){1, 1, NAN, 1}));
    const double twice[16] = {[0] = 2, [5] = 2, [10] = 2, [15] = 2};
    OPERATOR(k, kronecker, space, space, 1, (&(sateen_factor){.ndim = 1, .dense = twice}));
    OPERATOR(mask, mask, SATEEN_SPACES(space), &(unsigned){SATEEN_LOWER_FACE(0)});
    OPERATOR(sum, sum, 2, NULL, LIST(k, mask));
    OPERATOR(nothing, scale, SATEEN_SCALAR(0), k);
    OPERATOR(triangle, blocks, 2, 2, LIST(k, k, NULL, k));
    OPERATOR(with_sum, blocks, 2, 2, LIST(k, NULL, NULL, sum));
    OPERATOR(product, compose, 3, LIST(k, mask, k));
    OPERATOR(with_nan, diagonal, SATEEN_BLOCKS(entries));
    NO_OPERATOR("is NULL", inverse, NULL);
    NO_OPERATOR("a sum has no direct inverse", inverse, sum);
    NO_OPERATOR("multiple by zero", inverse, nothing);
    NO_OPERATOR("blocks are on the diagonal", inverse, triangle);
    NO_OPERATOR("block (1, 1): a sum", inverse, with_sum);
    NO_OPERATOR("one other factor", inverse, product);
    NO_OPERATOR("K is NULL", scaled_inverse, k, NULL);
    NOT_MADE_AS(SATEEN_NOT_FINITE, "not finite", operator, sateen_operator_jacobi, with_nan);
}

static void products(void **state)
{
    SPACE(space, *state, LINE);
    VECTOR(x, space);
    VECTOR(y, space);
    OPERATOR(a, identity, SATEEN_SPACES(space, space));
    const sateen_blocks xs = SATEEN_BLOCKS(x, x), ys = SATEEN_BLOCKS(y, y);
    REFUSED("operator is NULL", sateen_operator_apply(NULL, 0, xs, ys));
    REFUSED("x is NULL", sateen_operator_apply(a, 0, (sateen_blocks){2, NULL}, ys));
    REFUSED("blocks 0 and 1 of y overlap", sateen_operator_apply(a, 0, xs, ys));
}

typedef struct {
    sateen_solver *solver;
    sateen_blocks x;
    int calls;
} reentry;

static int solve_again(void *user, int64_t iteration, double residual)
{
    reentry *outer = user;
    REFUSED("already at work", sateen_solve(outer->solver, outer->x, outer->x, NULL, NULL));
    outer->calls++;
    return 0;
}

static void solves(void **state)
{
    SPACE(space, *state, LINE);
    VECTOR(x, space);
    assert_ok(sateen_vector_upload(x, (double[]){1, 2, 3, 4}));
    OPERATOR(a, identity, SATEEN_SPACES(space));
    OWNED(solver, solver);
    assert_ok(sateen_solver_create(a, NULL, &solver));
    reentry outer = {solver, SATEEN_BLOCKS(x), 0};
    REFUSED("out is NULL", sateen_solver_create(a, NULL, NULL));
    NOT_MADE("operator is NULL", solver, sateen_solver_create, NULL, NULL);
    REFUSED("solver is NULL", sateen_solve(NULL, outer.x, outer.x, NULL, NULL));
    assert_ok(sateen_solve(solver, outer.x, outer.x,
                           SATEEN_SOLVE_OPTIONS(.monitor = solve_again, .user = &outer), NULL));
    assert_true(outer.calls > 0);

    SPACE(vast, *state, .ndim = 3, .points = {1 << 19, 1 << 19, 1 << 19});
    OPERATOR(on_vast, identity, SATEEN_SPACES(vast));
    NOT_MADE_AS(SATEEN_NO_MEMORY, "2^64 bytes", solver, sateen_solver_create, on_vast,
                SATEEN_SOLVER_OPTIONS(.method = SATEEN_GMRES));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(leaves),
                                       cmocka_unit_test(matrices),
                                       cmocka_unit_test(transposes_of_snapshots),
                                       cmocka_unit_test(kronecker_products),
                                       cmocka_unit_test(combinations),
                                       cmocka_unit_test(inverses),
                                       cmocka_unit_test(products),
                                       cmocka_unit_test(solves)};
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
