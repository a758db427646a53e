/* What stencil operations refuse, and what they promise besides their values. */
#include <stdlib.h>
#include <string.h>

#include "linalg/kernels/launch.h"
#include "runtime/context.h"
#include "support/banded.h"

#define assert_invalid(call, words) assert_fails(call, SATEEN_INVALID, words)
#define SPACE(...) make_space(*state, SATEEN_SPACE_OPTIONS(__VA_ARGS__))

static sateen_space *make_space(sateen_context *ctx, const sateen_space_options *options)
{
    sateen_space *space;
    assert_ok(sateen_space_create(ctx, options, &space));
    return space;
}

static void bad_spaces_are_named(void **state)
{
    static const struct {
        sateen_space_options options;
        const char *words;
    } cases[] = {
        {{.ndim = 4}, "ndim is 4"},
        {{.ndim = 2, .points = {3}}, "direction 1: points is 0"},
        {{.ndim = 1, .points = {3}, .pads = {-1}}, "direction 0: pads is -1"},
        {{.ndim = 1, .points = {3}, .shifts = {33}}, "shifts is 33, but must be 1 to 32"},
        {{.ndim = 1, .points = {1LL << 31}}, "owned points is 2147483648"},
        {{.ndim = 1, .points = {7}, .shifts = {2}, .periodic = {true}},
         "7 points are no multiple of its shift 2"},
        {{.ndim = 1, .points = {7}, .shifts = {2}, .owned = {1, {3}, {7}}},
         "index 3 is no multiple"},
        {{.ndim = 1, .points = {7}, .owned = {1, {2}, {9}}},
         "owned range is 9, but must be 3 to 7"},
        {{.ndim = 1, .points = {7}, .owned = {0, {2}, {5}}}, "its ndim is 0"},
    };
    sateen_space *space;
    for (size_t c = 0; c < SATEEN_LENGTH(cases); c++) {
        sateen_space_options options = cases[c].options;
        options.struct_size = sizeof options;
        assert_invalid(sateen_space_create(*state, &options, &space), cases[c].words);
        assert_null(space);
    }
    assert_fails(
        sateen_space_create(
            *state, SATEEN_SPACE_OPTIONS(.ndim = 3, .points = {1 << 30, 1 << 30, 4}), &space),
        SATEEN_NO_MEMORY, "2^63 bytes");
}

static void mismatched_spaces_make_no_matrix(void **state)
{
    static const struct {
        sateen_space_options codomain;
        int64_t diagonals;
        const char *words;
    } cases[] = {
        {{.points = {4, 6}, .pads = {1, 3}, .periodic = {0, 1}},
         0,
         "direction 1: the domain has pads 2, but the codomain has 3"},
        {{.points = {4, 6}, .pads = {1, 2}},
         0,
         "direction 1: the domain is periodic, but the codomain is open"},
        {{.points = {4, 6}, .pads = {1, 2}, .periodic = {0, 1}, .type = SATEEN_COMPLEX},
         0,
         "is real, but the codomain is complex"},
        {{.points = {4, 7}, .pads = {1, 2}, .periodic = {0, 1}},
         0,
         "direction 1 is periodic, but the domain has 6 cells and the codomain has 7"},
        {{.points = {4, 6}, .pads = {1, 2}, .periodic = {0, 1}},
         7,
         "direction 1: the matrix has 7 diagonals, but pads of 2 allow 1 to 5"},
        {{.points = {4, 6}, .pads = {1, 2}, .periodic = {0, 1}},
         4,
         "direction 1: no pads give 4 diagonals"},
        {{.points = {4, 6}, .pads = {1, 2}, .periodic = {0, 1}, .owned = {2, {1, 0}, {4, 6}}},
         0,
         "direction 0: the domain's first owned cell is 0, but the codomain's is 1"},
        {{.points = {4, 6}, .pads = {1, 2}, .periodic = {0, 1}, .owned = {2, {0, 0}, {1, 6}}},
         0,
         "but the ghosts end at 1"},
    };
    sateen_space *domain = SPACE(.ndim = 2, .points = {4, 6}, .pads = {1, 2}, .periodic = {0, 1});
    for (size_t c = 0; c < SATEEN_LENGTH(cases); c++) {
        sateen_space_options options = cases[c].codomain;
        options.struct_size = sizeof options;
        options.ndim = 2;
        sateen_space *codomain = make_space(*state, &options);
        sateen_stencil *a;
        assert_invalid(
            sateen_stencil_create(domain, codomain,
                                  SATEEN_STENCIL_OPTIONS(.diagonals = {0, cases[c].diagonals}), &a),
            cases[c].words);
        assert_null(a);
        sateen_space_destroy(codomain);
    }
    sateen_space_destroy(domain);
}

static void bad_calls_change_nothing(void **state)
{
    enum { DOUBLES = 128 };
    double before[DOUBLES];
    for (int i = 0; i < DOUBLES; i++) before[i] = i;
    double *memory = test_upload(*state, before, DOUBLES);
    sateen_space *five = SPACE(.ndim = 1, .points = {5}, .pads = {1}),
                 *six = SPACE(.ndim = 1, .points = {6}, .pads = {1});
    sateen_vector *x, *y, *on_x, *on_a, *constant;
    assert_ok(sateen_vector_wrap(five, memory, NULL, &x));
    assert_ok(sateen_vector_wrap(six, memory + 8, NULL, &y));
    assert_ok(sateen_vector_wrap(six, memory + 4, NULL, &on_x));
    assert_ok(sateen_vector_wrap(six, memory + 40, NULL, &on_a));
    assert_ok(sateen_vector_wrap(six, memory + 20, (int64_t[]){0}, &constant));
    sateen_stencil *a, *narrow, *over_a;
    assert_ok(sateen_stencil_create(five, six, SATEEN_STENCIL_OPTIONS(.data = memory + 32), &a));
    assert_ok(sateen_stencil_create(
        six, five, SATEEN_STENCIL_OPTIONS(.diagonals = {1}, .data = memory + 64), &narrow));
    assert_ok(
        sateen_stencil_create(six, five, SATEEN_STENCIL_OPTIONS(.data = memory + 50), &over_a));

    assert_invalid(sateen_stencil_dot(a, y, y),
                   "direction 0: x has points 6, but the product's domain has 5");
    assert_invalid(sateen_stencil_dot(a, x, on_x), "y overlaps x");
    assert_invalid(sateen_stencil_dot(a, x, on_a), "y overlaps the matrix");
    assert_invalid(sateen_stencil_dot(a, x, constant), "strides repeat entries");
    assert_invalid(sateen_stencil_dot(a, NULL, y), "x is NULL");
    assert_invalid(sateen_stencil_apply(a, 0, SATEEN_SCALAR(1, .im = 2), x, SATEEN_SCALAR(0), y),
                   "imaginary part 2");
    assert_invalid(sateen_stencil_apply(a, 64, SATEEN_SCALAR(1), x, SATEEN_SCALAR(0), y),
                   "flags has 0x40");
    assert_invalid(sateen_stencil_transpose(a, 0, narrow),
                   "direction 0: the target has pads 0, but the matrix has 1");
    assert_invalid(sateen_stencil_transpose(a, 0, a),
                   "domain has points 5, but the matrix's codomain has 6");
    assert_invalid(sateen_stencil_transpose(a, 0, over_a), "overlaps");
    assert_invalid(sateen_stencil_axpby(SATEEN_SCALAR(1), over_a, SATEEN_SCALAR(1), narrow),
                   "A has pads 1, but B has only 0");
    const sateen_scalar one = SATEEN_SCALAR(1);
    assert_invalid(sateen_stencil_sum(one, narrow, one, narrow, over_a),
                   "out has pads 1, but B has only 0");
    assert_invalid(sateen_stencil_sum(one, narrow, one, over_a, over_a), "out overlaps A or B");
    assert_invalid(sateen_vector_sum(one, on_a, one, on_x, y), "out overlaps x or y");
    assert_invalid(sateen_stencil_diagonal(a, 0, y), "not square: direction 0");
    assert_invalid(sateen_stencil_set(a, 2, (int64_t[]){1, 1}, (int64_t[]){1, 3}, before),
                   "entry 1, direction 0: row 1 has no slot for column 3");
    assert_invalid(sateen_stencil_add(a, 1, (int64_t[]){5}, (int64_t[]){5}, before),
                   "not within 6 rows and 5 columns");
    assert_invalid(sateen_vector_axpy(SATEEN_SCALAR(1), x, y), "x has points 5, but y has 6");
    assert_invalid(sateen_vector_copy(on_x, y), "y overlaps x");
    sateen_packed *packed;
    assert_invalid(
        sateen_packed_create(a, SATEEN_PACKED_OPTIONS(.symmetry = SATEEN_SYMMETRIC), &packed),
        "not square");
    assert_ok(sateen_packed_create(over_a, NULL, &packed));
    assert_invalid(sateen_packed_refresh(packed, narrow), "pads 0, but the snapshot has 1");
    assert_invalid(
        sateen_packed_apply(packed, SATEEN_TRANSPOSE, SATEEN_SCALAR(1), x, SATEEN_SCALAR(0), y),
        "pack it with SATEEN_TRANSPOSE");
    sateen_vector *refused;
    if (sateen_context_device(*state) == SATEEN_DEVICE_CUDA)
        assert_invalid(sateen_vector_wrap(five, before, NULL, &refused), "not device memory");
    assert_invalid(sateen_vector_wrap(five, memory, (int64_t[]){INT64_MIN}, &refused),
                   "strides[0]");

    double *after = test_download(*state, memory, DOUBLES);
    assert_memory_equal(after, before, sizeof before);
    free(after);
    sateen_packed_destroy(packed);
    sateen_stencil *matrices[] = {a, narrow, over_a};
    sateen_vector *vectors[] = {x, y, on_x, on_a, constant};
    for (size_t k = 0; k < SATEEN_LENGTH(matrices); k++) sateen_stencil_destroy(matrices[k]);
    for (size_t k = 0; k < SATEEN_LENGTH(vectors); k++) sateen_vector_destroy(vectors[k]);
    sateen_space_destroy(five);
    sateen_space_destroy(six);
    sateen_free(*state, memory);
}

/* One row serves for all, and x and y are the columns of one array. */
static void broadcast_and_interleaved_arrays_work(void **state)
{
    const double given[] = {-1, 0, 1, /* Then the array. */ 0, 0, 1, 0, 4, 0, 9, 0, 0, 0};
    double *memory = test_upload(*state, given, SATEEN_LENGTH(given)), result[3];
    sateen_space *space = SPACE(.ndim = 1, .points = {3}, .pads = {1}, .periodic = {true});
    sateen_stencil *a;
    sateen_vector *x, *y;
    assert_ok(sateen_stencil_create(
        space, space, SATEEN_STENCIL_OPTIONS(.data = memory, .strides = (int64_t[]){0, 1}), &a));
    assert_ok(sateen_vector_wrap(space, memory + 3, (int64_t[]){2}, &x));
    assert_ok(sateen_vector_wrap(space, memory + 4, (int64_t[]){2}, &y));
    assert_ok(sateen_stencil_dot(a, x, y));
    assert_ok(sateen_vector_download(y, result));
    assert_close("differences", result, (double[]){-5, 8, -3}, 3, 0);
    assert_invalid(sateen_stencil_scale(SATEEN_SCALAR(2), a), "strides repeat entries");
    sateen_vector_destroy(x);
    sateen_vector_destroy(y);
    sateen_stencil_destroy(a);
    sateen_space_destroy(space);
    sateen_free(*state, memory);
}

/* A symmetric matrix with current ghosts, of which a box of rows is multiplied. */
typedef struct {
    sateen_stencil *a;
    sateen_packed *packed[2];
    sateen_vector *x, *y[4];
} products;

static sateen_status queue_products(void *argument)
{
    const unsigned current = SATEEN_VECTOR_GHOSTS_CURRENT | SATEEN_MATRIX_GHOSTS_CURRENT;
    const sateen_scalar one = SATEEN_SCALAR(1), zero = SATEEN_SCALAR(0);
    products *p = argument;
    SATEEN_TRY(sateen_stencil_apply(p->a, current, one, p->x, zero, p->y[0]));
    SATEEN_TRY(sateen_stencil_apply(p->a, current | SATEEN_TRANSPOSE, one, p->x, zero, p->y[1]));
    SATEEN_TRY(sateen_packed_apply(p->packed[0], current, one, p->x, zero, p->y[2]));
    return sateen_packed_apply(p->packed[1], current, one, p->x, zero, p->y[3]);
}

/* On a GPU the products are recorded, which fails if they allocate or wait. */
static void run_products(sateen_context *ctx, products *p)
{
    if (!ctx->cuda) {
        assert_ok(queue_products(p));
        return;
    }
    sateen_cuda_graph *graph;
    assert_ok(sateen_cuda_graph_record(ctx->cuda, queue_products, p, &graph));
    assert_ok(sateen_cuda_graph_replay(ctx->cuda, graph));
    sateen_cuda_graph_destroy(ctx->cuda, graph);
}

/* The results, one after another, for free(). `a` and `x` are the arrays of all rows. */
static double *multiply_box(int threads, const banded_shape *shape, const sateen_box *box,
                            banded_array a, banded_array x)
{
    sateen_context *ctx = test_context_create(threads);
    sateen_space *space = banded_space(ctx, shape, &shape->domain, box);
    for (int j = 0; j < 3; j++) {
        a.data += box->begin[j] * a.strides[j];
        x.data += box->begin[j] * x.strides[j];
    }
    products p = {.a = banded_wrap_matrix(space, space, &a), .x = banded_wrap_vector(space, &x)};
    for (int k = 0; k < 2; k++)
        assert_ok(sateen_packed_create(
            p.a,
            SATEEN_PACKED_OPTIONS(.symmetry = k ? SATEEN_SYMMETRIC : SATEEN_GENERAL,
                                  .flags = SATEEN_MATRIX_GHOSTS_CURRENT),
            &p.packed[k]));
    for (int k = 0; k < 4; k++) assert_ok(sateen_vector_create(space, &p.y[k]));
    if (box->begin[0] > 0) assert_invalid(sateen_stencil_dot(p.a, p.x, p.y[0]), "no communicator");
    run_products(ctx, &p);
    double *results = calloc(4 * sateen_box_volume(box), sizeof *results);
    for (int k = 0; k < 4; k++) {
        assert_ok(sateen_vector_download(p.y[k], results + k * sateen_box_volume(box)));
        sateen_vector_destroy(p.y[k]);
    }
    for (int k = 0; k < 2; k++) sateen_packed_destroy(p.packed[k]);
    sateen_vector_destroy(p.x);
    sateen_stencil_destroy(p.a);
    sateen_space_destroy(space);
    sateen_context_destroy(ctx);
    return results;
}

static void bits_depend_on_neither_threads_nor_box(void **state)
{
    const banded_side side = {{7, 9, sateen_context_device(*state) == SATEEN_DEVICE_CUDA ? 9 : 45},
                              {1, 1, 1}};
    const banded_shape shape = {3, 1, side, side, {1, 2, 2}, {1, 2, 2}, {true, false, true}};
    const sateen_box all = {3, {0}, {7, 9, side.points[2]}},
                     part = {3, {2, 1, 3}, {7, 5, side.points[2]}};
    uint64_t seed = 6;
    banded_array a = banded_matrix(&shape), x = banded_vector(&shape, &side);
    banded_randomize_matrix(&shape, &seed, &a);
    banded_randomize_vector(&shape, &side, &seed, &x);
    banded_place(&a, *state, NULL);
    banded_place(&x, *state, NULL);
    sateen_space *space = banded_space(*state, &shape, &side, NULL);
    sateen_stencil *matrix = banded_wrap_matrix(space, space, &a), *transpose;
    sateen_vector *vector = banded_wrap_vector(space, &x);
    assert_ok(sateen_stencil_create_transpose(matrix, 0, &transpose));
    assert_ok(sateen_stencil_axpby(SATEEN_SCALAR(1), transpose, SATEEN_SCALAR(1), matrix));
    assert_ok(sateen_stencil_update_ghosts(matrix));
    assert_ok(sateen_vector_update_ghosts(vector));
    assert_ok(sateen_synchronize(*state));

    double *one = multiply_box(1, &shape, &all, a, x), *many = multiply_box(5, &shape, &all, a, x);
    double *some = multiply_box(2, &shape, &part, a, x), *next = some;
    assert_memory_equal(one, many, 4 * sateen_box_volume(&all) * sizeof *one);
    for (int k = 0; k < 4; k++) {
        assert_close("the kinds of product", one + k * sateen_box_volume(&all), one,
                     sateen_box_volume(&all), 1e-14);
        for (int64_t i0 = part.begin[0]; i0 < part.end[0]; i0++)
            for (int64_t i1 = part.begin[1]; i1 < part.end[1]; i1++)
                for (int64_t i2 = part.begin[2]; i2 < part.end[2]; i2++)
                    assert_true(*next++ == one[((k * 7 + i0) * 9 + i1) * side.points[2] + i2]);
    }
    free(one);
    free(many);
    free(some);
    sateen_vector_destroy(vector);
    sateen_stencil_destroy(matrix);
    sateen_stencil_destroy(transpose);
    sateen_space_destroy(space);
    banded_array_free(&a);
    banded_array_free(&x);
}

/* Numbers of 2^31 and more take another way, which no matrix of a test could reach. */
static void rows_are_numbered_past_two_to_the_31(void **state)
{
    (void)state;
    const int64_t side = 1999, numbers[] = {0, side, INT32_MAX, 1LL << 31, side * side * side - 1};
    const sateen_numbering all = sateen_numbering_make((int[]){0, 0, 0}, (int[]){1999, 1999, 1999});
    for (size_t k = 0; k < SATEEN_LENGTH(numbers); k++) {
        int point[SATEEN_AXES];
        assert_true(sateen_numbering_point(&all, numbers[k], point));
        assert_int_equal(point[0], numbers[k] / side / side);
        assert_int_equal(point[1], numbers[k] / side % side);
        assert_int_equal(point[2], numbers[k] % side);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_spaces_are_named),
        cmocka_unit_test(mismatched_spaces_make_no_matrix),
        cmocka_unit_test(bad_calls_change_nothing),
        cmocka_unit_test(broadcast_and_interleaved_arrays_work),
        cmocka_unit_test(bits_depend_on_neither_threads_nor_box),
        cmocka_unit_test(rows_are_numbered_past_two_to_the_31),
    };
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
