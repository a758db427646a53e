/* Vector operations on random shapes and strides, against loops on the host. */
#include <math.h>
#include <stdlib.h>

#include "support/banded.h"

enum { SHAPES = 30 };

typedef struct {
    banded_array array;
    sateen_vector *vector;
} placed_vector;

/* With NaN in the ghosts, unless `whole`. */
static placed_vector random_vector(sateen_space *space, const banded_shape *shape, bool whole,
                                   uint64_t *seed)
{
    placed_vector placed = {.array = banded_vector(shape, &shape->domain)};
    banded_randomize_vector(shape, &shape->domain, seed, &placed.array);
    for (int64_t i = 0; whole && i < placed.array.count; i++)
        banded_set(&placed.array, i, banded_random_value(seed, shape->parts));
    banded_place(&placed.array, sateen_space_context(space), seed);
    placed.vector = banded_wrap_vector(space, &placed.array);
    return placed;
}

static void release(placed_vector *placed)
{
    sateen_vector_destroy(placed->vector);
    banded_array_free(&placed->array);
}

static void assert_becomes(const char *name, placed_vector *placed, const banded_array *expected,
                           double tolerance)
{
    banded_fetch(&placed->array);
    banded_assert_same(name, &placed->array, expected, tolerance);
}

/* The global index of a position along each direction, ghosts included. */
static void index_of(const banded_shape *shape, const banded_array *array, int64_t position,
                     int64_t *index)
{
    for (int j = shape->ndim - 1; j >= 0; j--) {
        index[j] = position % array->extent[j] - shape->domain.shifts[j] * shape->space_pads[j];
        position /= array->extent[j];
    }
}

/* The position of the point that owns an index, or -1. */
static int64_t owner_of(const banded_shape *shape, const int64_t *index)
{
    int64_t point = 0;
    for (int j = 0; j < shape->ndim; j++) {
        int64_t n = shape->domain.points[j];
        if (!shape->periodic[j] && (index[j] < 0 || index[j] >= n)) return -1;
        point = point * n + (index[j] % n + n) % n;
    }
    return banded_position(shape, &shape->domain, point);
}

static void check_ghost_update(sateen_space *space, const banded_shape *shape, uint64_t *seed)
{
    placed_vector x = random_vector(space, shape, false, seed);
    banded_array expected = banded_copy(&x.array);
    for (int64_t i = 0, index[3]; i < expected.count; i++) {
        index_of(shape, &expected, i, index);
        int64_t owner = owner_of(shape, index);
        banded_set(&expected, i, owner < 0 ? 0 : banded_get(&x.array, owner));
    }
    assert_ok(sateen_vector_update_ghosts(x.vector));
    assert_becomes("ghosts", &x, &expected, 0);
    banded_array_free(&expected);
    release(&x);
}

static void check_assembly(sateen_space *space, const banded_shape *shape, uint64_t *seed)
{
    placed_vector x = random_vector(space, shape, true, seed);
    banded_array expected = banded_copy(&x.array);
    for (int64_t i = 0; i < expected.count; i++) banded_set(&expected, i, 0);
    for (int64_t i = 0; i < expected.count; i++) {
        int64_t index[3] = {0};
        index_of(shape, &expected, i, index);
        int64_t owner = owner_of(shape, index);
        if (owner >= 0 && index[0] >= 0 && index[1] >= 0 && index[2] >= 0)
            banded_set(&expected, owner, banded_get(&expected, owner) + banded_get(&x.array, i));
    }
    assert_ok(sateen_vector_assemble(x.vector));
    assert_becomes("assembly", &x, &expected, 1e-13);
    banded_array_free(&expected);
    release(&x);
}

static void check_sum(sateen_space *space, const banded_shape *shape, const placed_vector *x,
                      uint64_t *seed)
{
    placed_vector y = random_vector(space, shape, true, seed),
                  out = random_vector(space, shape, false, seed);
    const double alpha = test_integer(seed, 0, 2), beta = test_integer(seed, -2, 0);
    assert_ok(sateen_vector_sum(SATEEN_SCALAR(alpha), x->vector, SATEEN_SCALAR(beta), y.vector,
                                out.vector));
    banded_array expected = banded_copy(&x->array);
    for (int64_t i = 0; i < expected.count; i++)
        banded_set(&expected, i, alpha * banded_get(&x->array, i) + beta * banded_get(&y.array, i));
    assert_becomes("sum", &out, &expected, 0);
    banded_array_free(&expected);
    release(&y);
    release(&out);
}

static void check_arithmetic(sateen_space *space, const banded_shape *shape, uint64_t *seed)
{
    placed_vector x = random_vector(space, shape, true, seed),
                  y = random_vector(space, shape, false, seed);
    double complex a = banded_random_value(seed, shape->parts),
                   b = banded_random_value(seed, shape->parts);
    sateen_scalar alpha = {creal(a), cimag(a)}, beta = {creal(b), cimag(b)};
    check_sum(space, shape, &x, seed);
    assert_ok(sateen_vector_copy(x.vector, y.vector));
    assert_becomes("copy", &y, &x.array, 0);

    assert_ok(sateen_vector_conjugate(y.vector, y.vector));
    assert_ok(sateen_vector_scale(beta, y.vector));
    assert_ok(sateen_vector_axpy(alpha, x.vector, y.vector));
    assert_ok(sateen_vector_axpby(beta, x.vector, alpha, y.vector));
    banded_array expected = banded_copy(&x.array);
    for (int64_t i = 0; i < expected.count; i++) {
        double complex given = banded_get(&x.array, i);
        banded_set(&expected, i, b * given + a * (b * conj(given) + a * given));
    }
    assert_becomes("arithmetic", &y, &expected, 1e-14);
    banded_array_free(&expected);
    release(&x);
    release(&y);
}

static void check_reductions(sateen_space *space, const banded_shape *shape, uint64_t *seed)
{
    sateen_context *ctx = sateen_space_context(space);
    placed_vector x = random_vector(space, shape, false, seed),
                  y = random_vector(space, shape, false, seed);
    int64_t points = banded_point_count(&shape->domain);
    double complex inner = 0, squares = 0;
    for (int64_t point = 0; point < points; point++) {
        int64_t at = banded_position(shape, &shape->domain, point);
        inner += conj(banded_get(&x.array, at)) * banded_get(&y.array, at);
        squares += conj(banded_get(&x.array, at)) * banded_get(&x.array, at);
    }
    sateen_scalar got, *queued, both[2];
    double norm;
    assert_ok(sateen_vector_inner(x.vector, y.vector, &got));
    assert_ok(sateen_vector_norm(x.vector, &norm));
    assert_true(cabs(got.re + got.im * I - inner) < 1e-14 * (double)points);
    assert_true(fabs(norm - sqrt(creal(squares))) < 1e-13 * norm);

    /* Passing through the host changes the strides. That changes bits only in Fortran order. */
    sateen_vector *plain;
    double *host = malloc(points * shape->parts * sizeof *host);
    assert_ok(sateen_vector_create(space, &plain));
    assert_ok(sateen_vector_download(x.vector, host));
    assert_ok(sateen_vector_upload(plain, host));
    assert_ok(sateen_alloc(ctx, sizeof both, (void **)&queued));
    const sateen_vector *left[] = {plain, plain}, *right[] = {y.vector, x.vector};
    assert_ok(sateen_vector_queue_inners(2, left, right, queued));
    assert_ok(sateen_download(ctx, both, queued, sizeof both));
    const int64_t *strides = x.array.strides;
    double slack = llabs(strides[0]) < llabs(strides[shape->ndim - 1]) ? 1e-14 * (double)points : 0;
    assert_true(hypot(both[0].re - got.re, both[0].im - got.im) <= slack);
    assert_true(fabs(sqrt(both[1].re) - norm) <= slack);
    sateen_free(ctx, queued);
    free(host);
    sateen_vector_destroy(plain);
    release(&x);
    release(&y);
}

static void check_shape(sateen_context *ctx, const banded_shape *shape, uint64_t *seed)
{
    sateen_space *space = banded_space(ctx, shape, &shape->domain, NULL);
    check_ghost_update(space, shape, seed);
    check_assembly(space, shape, seed);
    check_arithmetic(space, shape, seed);
    check_reductions(space, shape, seed);
    sateen_space_destroy(space);
}

static void random_shapes_match_host_loops(void **state)
{
    uint64_t seed = 2;
    for (int number = 0; number < SHAPES; number++) {
        banded_shape shape = banded_random_shape(&seed, 40, true);
        check_shape(*state, &shape, &seed);
    }
}

static const banded_shape LARGE = {.ndim = 3,
                                   .parts = 2,
                                   .domain = {{19, 23, 61}, {1, 1, 1}},
                                   .space_pads = {1, 0, 2},
                                   .periodic = {true}};

static void threads_share_a_large_vector(void **state)
{
    uint64_t seed = 3;
    sateen_scalar results[2];
    for (int k = 0; k < 2; k++) {
        sateen_context *ctx = test_context_create(k ? 3 : 1);
        if (k == 1) check_shape(ctx, &LARGE, &seed);
        sateen_space *space = banded_space(ctx, &LARGE, &LARGE.domain, NULL);
        placed_vector x = random_vector(space, &LARGE, false, &(uint64_t){4});
        assert_ok(sateen_vector_inner(x.vector, x.vector, &results[k]));
        release(&x);
        sateen_space_destroy(space);
        sateen_context_destroy(ctx);
    }
    assert_memory_equal(&results[0], &results[1], sizeof results[0]);
}

static void norms_survive_extreme_scales(void **state)
{
    static const double scales[] = {0, 1e-320, 1e-200, 1e-160, 1e160, 1e307};
    sateen_space *space;
    sateen_vector *x;
    assert_ok(sateen_space_create(*state, SATEEN_SPACE_OPTIONS(.ndim = 1, .points = {2}), &space));
    assert_ok(sateen_vector_create(space, &x));
    sateen_space_destroy(space); /* The vector keeps it. */
    for (size_t k = 0; k < SATEEN_LENGTH(scales); k++) {
        double norm;
        assert_ok(sateen_vector_upload(x, (double[]){3 * scales[k], -4 * scales[k]}));
        assert_ok(sateen_vector_norm(x, &norm));
        assert_true(fabs(norm - 5 * scales[k]) <= 1e-15 * scales[k]);
    }
    sateen_vector_destroy(x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_shapes_match_host_loops),
        cmocka_unit_test(threads_share_a_large_vector),
        cmocka_unit_test(norms_survive_extreme_scales),
    };
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
