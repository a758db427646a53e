/* Products and transposes of random shapes and strides, against their definition. Everything that
 * an operation must ignore holds NaN: ghosts, ghost rows, and dead and spurious slots. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/context.h"
#include "support/banded.h"

static const double TOLERANCE = 2e-13;

typedef struct {
    sateen_context *ctx;
    uint64_t seed;
    char name[32];
    banded_fixture a;
} problem;

static problem open_problem(sateen_context *ctx, const banded_shape *shape, int number)
{
    problem p = {.ctx = ctx, .seed = 1000 + number};
    snprintf(p.name, sizeof p.name, "problem %d", number);
    p.a = banded_open(ctx, shape, &p.seed, number >= 0);
    return p;
}

static sateen_scalar scalar(double complex value)
{
    return (sateen_scalar){creal(value), cimag(value)};
}

/* Applies `packed` with `packed_flags`, or the matrix if that is NULL. Either must act as the
 * matrix with `flags`. */
static void check_product(problem *p, unsigned flags, sateen_packed *packed, unsigned packed_flags)
{
    bool transposed = flags & SATEEN_TRANSPOSE;
    banded_shape shape = transposed ? banded_transposed_shape(&p->a.shape) : p->a.shape;
    double complex alpha = banded_random_value(&p->seed, shape.parts), beta = 0;
    banded_array x_array = banded_vector(&shape, &shape.domain);
    banded_array y_array = banded_vector(&shape, &shape.codomain);
    banded_randomize_vector(&shape, &shape.domain, &p->seed, &x_array);
    banded_set(&x_array, banded_position(&shape, &shape.domain, 0), -0.0);
    if (test_integer(&p->seed, 0, 1)) {
        beta = banded_random_value(&p->seed, shape.parts);
        banded_randomize_vector(&shape, &shape.codomain, &p->seed, &y_array);
    }
    banded_array expected = banded_copy(&y_array);
    banded_apply(&p->a.shape, &p->a.entries, flags, alpha, &x_array, beta, &expected);

    banded_place(&x_array, p->ctx, &p->seed);
    banded_place(&y_array, p->ctx, &p->seed);
    sateen_vector *x = banded_wrap_vector(transposed ? p->a.codomain : p->a.domain, &x_array);
    sateen_vector *y = banded_wrap_vector(transposed ? p->a.domain : p->a.codomain, &y_array);
    if (packed)
        assert_ok(sateen_packed_apply(packed, packed_flags, scalar(alpha), x, scalar(beta), y));
    else
        assert_ok(sateen_stencil_apply(p->a.matrix, flags, scalar(alpha), x, scalar(beta), y));
    banded_fetch(&y_array);
    char label[96];
    snprintf(label, sizeof label, "%s, flags %u, %s", p->name, flags,
             packed ? "packed" : "in place");
    banded_assert_same(label, &y_array, &expected, TOLERANCE);
    sateen_vector_destroy(x);
    sateen_vector_destroy(y);
    banded_array_free(&x_array);
    banded_array_free(&y_array);
    banded_array_free(&expected);
}

static void check_products(problem *p)
{
    for (unsigned side = 0; side <= SATEEN_TRANSPOSE; side++) {
        unsigned conjugate = test_integer(&p->seed, 0, 1) ? SATEEN_CONJUGATE : 0;
        check_product(p, side | conjugate, NULL, 0);
        sateen_packed *packed;
        assert_ok(sateen_packed_create(p->a.matrix, SATEEN_PACKED_OPTIONS(.flags = side), &packed));
        check_product(p, side | conjugate, packed, conjugate);
        sateen_packed_destroy(packed);
    }
}

/* <A x, z> = <x, H z>, where H is the adjoint. */
static void check_adjoint(problem *p, sateen_stencil *adjoint)
{
    const banded_side *sides[] = {&p->a.shape.domain, &p->a.shape.codomain};
    sateen_space *spaces[] = {p->a.domain, p->a.codomain};
    sateen_stencil *matrices[] = {adjoint, p->a.matrix};
    banded_array arrays[2];
    sateen_vector *given[2], *images[2];
    for (int k = 0; k < 2; k++) {
        arrays[k] = banded_vector(&p->a.shape, sides[k]);
        banded_randomize_vector(&p->a.shape, sides[k], &p->seed, &arrays[k]);
        banded_place(&arrays[k], p->ctx, &p->seed);
        given[k] = banded_wrap_vector(spaces[k], &arrays[k]);
        assert_ok(sateen_vector_create(spaces[k], &images[k]));
    }
    for (int k = 0; k < 2; k++) assert_ok(sateen_stencil_dot(matrices[k], given[1 - k], images[k]));
    sateen_scalar left, right;
    assert_ok(sateen_vector_inner(images[1], given[1], &left));
    assert_ok(sateen_vector_inner(given[0], images[0], &right));
    assert_true(hypot(left.re - right.re, left.im - right.im) < 1e-10);
    for (int k = 0; k < 2; k++) {
        sateen_vector_destroy(given[k]);
        sateen_vector_destroy(images[k]);
        banded_array_free(&arrays[k]);
    }
}

/* Two adjoints give the matrix back, with zeros in the ignored slots of owned rows. */
static void check_transposes(problem *p)
{
    banded_shape shape = banded_transposed_shape(&p->a.shape);
    banded_array once = banded_matrix(&shape), twice = banded_matrix(&p->a.shape);
    banded_place(&once, p->ctx, &p->seed);
    banded_place(&twice, p->ctx, &p->seed);
    sateen_stencil *adjoint = banded_wrap_matrix(p->a.codomain, p->a.domain, &once);
    sateen_stencil *back = banded_wrap_matrix(p->a.domain, p->a.codomain, &twice);
    assert_ok(sateen_stencil_transpose(p->a.matrix, SATEEN_CONJUGATE, adjoint));
    assert_ok(sateen_stencil_transpose(adjoint, SATEEN_CONJUGATE, back));
    check_adjoint(p, adjoint);

    banded_array expected = banded_copy(&p->a.entries);
    int64_t slots =
        banded_slots(&p->a.shape, 0) * banded_slots(&p->a.shape, 1) * banded_slots(&p->a.shape, 2);
    for (int64_t row = 0; row < banded_point_count(&p->a.shape.codomain); row++) {
        int64_t first = banded_position(&p->a.shape, &p->a.shape.codomain, row) * slots;
        for (int64_t k = first; k < first + slots; k++)
            if (isnan(creal(banded_get(&expected, k)))) banded_set(&expected, k, 0);
    }
    banded_fetch(&twice);
    banded_assert_same(p->name, &twice, &expected, 0);
    sateen_stencil_destroy(adjoint);
    sateen_stencil_destroy(back);
    banded_array_free(&once);
    banded_array_free(&twice);
    banded_array_free(&expected);
}

/* With its changed host array, and at times with other strides. */
static void place_again(problem *p)
{
    sateen_stencil_destroy(p->a.matrix);
    banded_place(&p->a.entries, p->ctx, &p->seed);
    p->a.matrix = banded_wrap_matrix(p->a.domain, p->a.codomain, &p->a.entries);
}

/* Makes the matrix symmetric or Hermitian, by a value that depends on the two points alone. */
static void make_symmetric(problem *p, bool hermitian)
{
    int64_t count;
    banded_entry *entries = banded_entries(&p->a.shape, &count);
    for (int64_t k = 0; k < count; k++) {
        double row = (double)entries[k].row, column = (double)entries[k].column;
        double im = hermitian ? sin(row - column) : sin(row * column);
        banded_set(&p->a.entries, entries[k].position, cos(row * column + (row + column)) + im * I);
    }
    free(entries);
    place_again(p);
}

/* One changed entry off the diagonal is found, wherever it is. */
static void check_broken_symmetry(problem *p, sateen_packed *packed)
{
    int64_t count;
    banded_entry *entries = banded_entries(&p->a.shape, &count);
    const banded_entry changed = entries[test_integer(&p->seed, 0, (int)count - 1)];
    free(entries);
    if (changed.row == changed.column) return;
    banded_set(&p->a.entries, changed.position, banded_get(&p->a.entries, changed.position) + 1e-9);
    place_again(p);
    assert_fails(sateen_packed_refresh(packed, p->a.matrix), SATEEN_INVALID, "the matrix is not");
}

static void check_symmetric(problem *p)
{
    bool hermitian = test_integer(&p->seed, 0, 1);
    make_symmetric(p, hermitian);
    unsigned taken = test_integer(&p->seed, 0, SATEEN_TRANSPOSE);
    unsigned flags = test_integer(&p->seed, 0, SATEEN_TRANSPOSE | SATEEN_CONJUGATE);
    sateen_packed *packed;
    assert_ok(sateen_packed_create(
        p->a.matrix,
        SATEEN_PACKED_OPTIONS(.symmetry = hermitian ? SATEEN_HERMITIAN : SATEEN_SYMMETRIC,
                              .flags = taken),
        &packed));
    check_product(p, flags ^ taken, packed, flags);
    check_broken_symmetry(p, packed);
    sateen_packed_destroy(packed);
}

static void random_shapes_match_the_definition(void **state)
{
    /* A GPU compiles kernels for each shape of 128 rows or more, so only a longer run has those. */
    bool on_gpu = sateen_context_device(*state) == SATEEN_DEVICE_CUDA;
    const char *wanted = getenv("SATEEN_TEST_SHAPES");
    int shapes = wanted ? atoi(wanted) : on_gpu ? 40 : 200;
    uint64_t seed = 1;
    for (int number = 0; number < shapes;) {
        bool square = number % 3 == 0;
        banded_shape shape = banded_random_shape(&seed, number % 4 ? 9 : 45, square);
        int64_t rows =
            sateen_max(banded_point_count(&shape.domain), banded_point_count(&shape.codomain));
        if (rows >= (on_gpu && !wanted ? 128 : 1500)) continue;
        problem p = open_problem(*state, &shape, number++);
        check_products(&p);
        check_transposes(&p);
        if (square) check_symmetric(&p);
        banded_close(&p.a);
    }
}

/* These have several tiles, chunks and strips on the CPU, and kernels of their own on a GPU. */
static void larger_shapes_match_the_definition(void **state)
{
    sateen_context *ctx = test_context_create(3);
    const int multiprocessors = ctx->cuda ? sateen_cuda_describe(ctx->cuda)->multiprocessors : 2;
    const struct {
        int ndim, parts;
        banded_side side;
        int64_t pads[3];
        bool periodic[3], cpu_only;
    } cases[] = {
        {3, 1, {{5, 7, 9}, {1, 1, 1}}, {3, 3, 3}, {true, false, true}, false},
        {2, 2, {{11, 14, 1}, {1, 2, 1}}, {1, 2, 0}, {false, true}, false},
        {1, 1, {{2500, 1, 1}, {1, 1, 1}}, {2, 0, 0}, {true}, false},
        {3, 1, {{17, 33, multiprocessors + 1}, {1, 1, 1}}, {1, 1, 0}, {true, false, true}, false},
        {3, 1, {{13, 19, 75}, {1, 1, 1}}, {1, 2, 1}, {false, true, true}, true},
        {3, 2, {{40, 70, 1}, {1, 1, 1}}, {1, 2, 1}, {true, false, true}, true},
        {2, 1, {{9, 2100, 1}, {3, 1, 1}}, {2, 1, 0}, {true, false}, true},
        {3, 1, {{8, 8, 50}, {1, 1, 1}}, {3, 3, 3}, {true, true, false}, true},
    };
    for (int c = 0; c < (int)SATEEN_LENGTH(cases); c++) {
        if (cases[c].cpu_only && ctx->cuda) continue;
        banded_shape shape = {
            cases[c].ndim, cases[c].parts, cases[c].side, cases[c].side, {0}, {0}, {0}};
        for (int j = 0; j < 3; j++) {
            shape.space_pads[j] = shape.pads[j] = cases[c].pads[j];
            shape.periodic[j] = cases[c].periodic[j];
        }
        problem p = open_problem(ctx, &shape, -1 - c);
        check_products(&p);
        check_transposes(&p);
        check_symmetric(&p);
        banded_close(&p.a);
    }
    sateen_context_destroy(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_shapes_match_the_definition),
        cmocka_unit_test(larger_shapes_match_the_definition),
    };
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
