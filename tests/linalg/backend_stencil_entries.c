/* Entries, exports, diagonals, sums and snapshots of stencil matrices, against dense matrices. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/banded.h"

enum { SHAPES = 40, MOST_POINTS = 100 };

typedef struct {
    banded_fixture a;
    int64_t rows, columns;
    double complex *dense;
} problem;

static problem open_problem(sateen_context *ctx, const banded_shape *shape, uint64_t *seed)
{
    problem p = {.a = banded_open(ctx, shape, seed, true),
                 .rows = banded_point_count(&shape->codomain),
                 .columns = banded_point_count(&shape->domain)};
    p.dense = banded_dense(shape, &p.a.entries);
    return p;
}

static void close_problem(problem *p)
{
    banded_close(&p->a);
    free(p->dense);
}

static double complex value_at(const double *values, int64_t position, int parts)
{
    return values[position * parts] + (parts == 2 ? values[2 * position + 1] * I : 0);
}

static void assert_exports_match(const problem *p)
{
    int parts = p->a.shape.parts;
    double *dense = malloc(p->rows * p->columns * parts * sizeof *dense);
    sateen_csr csr;
    assert_ok(sateen_stencil_to_dense(p->a.matrix, dense));
    assert_ok(sateen_stencil_to_csr(p->a.matrix, &csr));
    assert_true(csr.rows == p->rows && csr.columns == p->columns && csr.row_starts[0] == 0);
    for (int64_t row = 0, next = 0; row < p->rows; row++) {
        for (int64_t column = 0; column < p->columns; column++) {
            double complex got = value_at(dense, row * p->columns + column, parts);
            assert_true(cabs(got - p->dense[row * p->columns + column]) < 1e-13);
            if (got == 0) continue;
            assert_int_equal(csr.column_indices[next], column);
            assert_true(value_at(csr.values, next++, parts) == got);
        }
        assert_int_equal(csr.row_starts[row + 1], next);
    }
    sateen_csr_release(&csr);
    free(dense);
}

static void unravel(const banded_shape *shape, const banded_side *side, int64_t point,
                    int64_t *index)
{
    for (int j = shape->ndim - 1; j >= 0; point /= side->points[j--])
        index[j] = point % side->points[j];
}

static void check_changes(problem *p, bool adding, uint64_t *seed)
{
    enum { CHANGES = 12 };
    int64_t count, rows[3 * CHANGES], columns[3 * CHANGES];
    double values[2 * CHANGES];
    banded_entry *entries = banded_entries(&p->a.shape, &count);
    for (int k = 0, pick = 0; k < CHANGES; k++) {
        if (k % 3 != 2) pick = test_integer(seed, 0, (int)count - 1); /* Some come twice. */
        double complex value = banded_random_value(seed, p->a.shape.parts);
        memcpy(values + k * p->a.shape.parts, &value, p->a.shape.parts * sizeof(double));
        unravel(&p->a.shape, &p->a.shape.codomain, entries[pick].row, rows + k * p->a.shape.ndim);
        unravel(&p->a.shape, &p->a.shape.domain, entries[pick].column,
                columns + k * p->a.shape.ndim);
        double complex *target = &p->dense[entries[pick].row * p->columns + entries[pick].column];
        *target = adding ? *target + value : value;
    }
    free(entries);
    assert_ok((adding ? sateen_stencil_add : sateen_stencil_set)(p->a.matrix, CHANGES, rows,
                                                                 columns, values));
    assert_exports_match(p);
}

/* The other matrix may have fewer diagonals, and NaN in dead slots that are live in the sum. */
static void check_sum(problem *p, uint64_t *seed)
{
    banded_shape narrower = p->a.shape;
    int j = test_integer(seed, 0, 2);
    narrower.pads[j] = test_integer(seed, 0, (int)narrower.pads[j]);
    problem other = open_problem(sateen_space_context(p->a.domain), &narrower, seed);
    double complex a = banded_random_value(seed, p->a.shape.parts),
                   b = banded_random_value(seed, p->a.shape.parts);
    sateen_scalar alpha = {creal(a), cimag(a)}, beta = {creal(b), cimag(b)};
    problem sum = open_problem(sateen_space_context(p->a.domain), &p->a.shape, seed);
    assert_ok(sateen_stencil_sum(alpha, other.a.matrix, beta, p->a.matrix, sum.a.matrix));
    for (int64_t k = 0; k < p->rows * p->columns; k++)
        sum.dense[k] = a * other.dense[k] + b * p->dense[k];
    assert_exports_match(&sum);
    close_problem(&sum);

    assert_ok(sateen_stencil_axpby(alpha, other.a.matrix, beta, p->a.matrix));
    assert_ok(sateen_stencil_conjugate(p->a.matrix));
    assert_ok(sateen_stencil_scale(alpha, p->a.matrix));
    for (int64_t k = 0; k < p->rows * p->columns; k++)
        p->dense[k] = a * conj(a * other.dense[k] + b * p->dense[k]);
    assert_exports_match(p);
    close_problem(&other);
}

static void check_diagonal(const problem *p)
{
    int parts = p->a.shape.parts;
    double plain[2 * MOST_POINTS], root[2 * MOST_POINTS];
    sateen_vector *out;
    assert_ok(sateen_vector_create(p->a.codomain, &out));
    assert_ok(sateen_stencil_diagonal(p->a.matrix, SATEEN_DIAGONAL_WRAPPED, out));
    assert_ok(sateen_vector_download(out, plain));
    assert_ok(sateen_stencil_diagonal(
        p->a.matrix, SATEEN_DIAGONAL_WRAPPED | SATEEN_DIAGONAL_INVERSE | SATEEN_DIAGONAL_SQRT,
        out));
    assert_ok(sateen_vector_download(out, root));
    for (int64_t row = 0; row < p->rows; row++) {
        double complex entry = value_at(plain, row, parts);
        assert_true(cabs(entry - p->dense[row * p->columns + row]) < 1e-13);
        if (entry != 0 && (parts == 2 || creal(entry) > 0))
            assert_true(cabs(value_at(root, row, parts) * csqrt(entry) - 1) < 1e-14);
    }
    sateen_vector_destroy(out);
}

static void random_shapes_match_dense_matrices(void **state)
{
    uint64_t seed = 5;
    for (int number = 0; number < SHAPES;) {
        banded_shape shape = banded_random_shape(&seed, 9, number % 2);
        if (sateen_max(banded_point_count(&shape.domain), banded_point_count(&shape.codomain)) >
            MOST_POINTS)
            continue;
        problem p = open_problem(*state, &shape, &seed);
        assert_exports_match(&p);
        if (number++ % 2) check_diagonal(&p);
        check_changes(&p, true, &seed);
        check_changes(&p, false, &seed);
        check_sum(&p, &seed);
        close_problem(&p);
    }
}

static sateen_stencil *zero_matrix(sateen_context *ctx, const sateen_space_options *options)
{
    sateen_space *space;
    sateen_stencil *matrix;
    assert_ok(sateen_space_create(ctx, options, &space));
    assert_ok(sateen_stencil_create(space, space, NULL, &matrix));
    sateen_space_destroy(space);
    return matrix;
}

static void the_plain_diagonal_leaves_out_wrapped_slots(void **state)
{
    sateen_stencil *a = zero_matrix(
        *state, SATEEN_SPACE_OPTIONS(.ndim = 1, .points = {1}, .pads = {1}, .periodic = {true}));
    const sateen_stencil_info *info = sateen_stencil_describe(a);
    const double row[] = {1, 2, 4};
    assert_ok(sateen_upload(*state, info->data + info->strides[0], row, sizeof row));
    sateen_vector *out;
    double diagonal;
    assert_ok(sateen_vector_create(info->domain, &out));
    assert_ok(sateen_stencil_diagonal(a, SATEEN_DIAGONAL_INVERSE, out));
    assert_ok(sateen_vector_download(out, &diagonal));
    assert_true(diagonal == 0.5);
    sateen_vector_destroy(out);
    sateen_stencil_destroy(a);
}

/* Entry (1, 0) of the product with a vector of ones. */
static double second_row_sum(sateen_packed *packed)
{
    enum { POINTS = 8 };
    double values[POINTS] = {1, 1, 1, 1, 1, 1, 1, 1};
    sateen_vector *x, *y;
    assert_ok(sateen_vector_create(sateen_packed_describe(packed)->domain, &x));
    assert_ok(sateen_vector_create(sateen_packed_describe(packed)->codomain, &y));
    assert_ok(sateen_vector_upload(x, values));
    assert_ok(sateen_packed_dot(packed, x, y));
    assert_ok(sateen_vector_download(y, values));
    sateen_vector_destroy(x);
    sateen_vector_destroy(y);
    return values[1];
}

static void set_entry(sateen_stencil *a, int64_t row, int64_t column, double value)
{
    assert_ok(sateen_stencil_set(a, 1, (int64_t[]){row, 0}, (int64_t[]){column, 0}, &value));
}

static void snapshots_keep_only_what_is_needed(void **state)
{
    sateen_stencil *a =
        zero_matrix(*state, SATEEN_SPACE_OPTIONS(.ndim = 2, .points = {8, 1}, .pads = {3, 1},
                                                 .periodic = {true, true}));
    sateen_packed *packed;
    assert_ok(
        sateen_packed_create(a, SATEEN_PACKED_OPTIONS(.symmetry = SATEEN_SYMMETRIC), &packed));
    const sateen_packed_info *info = sateen_packed_describe(packed);
    assert_true(info->diagonals == 0 && second_row_sum(packed) == 0);

    set_entry(a, 1, 1, 1);
    set_entry(a, 1, 7, 2);
    set_entry(a, 7, 1, 2);
    assert_true(second_row_sum(packed) == 0);
    assert_ok(sateen_packed_refresh(packed, a));
    assert_true(info->diagonals == 3 && info->stored_diagonals == 2 && second_row_sum(packed) == 3);

    int64_t generation = info->generation;
    assert_ok(sateen_stencil_scale(SATEEN_SCALAR(0x1p-90), a));
    assert_ok(sateen_packed_refresh(packed, a));
    assert_true(info->generation == generation && second_row_sum(packed) == 0x3p-90);

    set_entry(a, 7, 1, 0x2p-90 * (1 + 1e-14));
    assert_ok(sateen_packed_refresh(packed, a));
    double before = second_row_sum(packed);
    const double breaks[] = {0x2p-90 * (1 + 1e-10), 0, NAN};
    for (size_t k = 0; k < SATEEN_LENGTH(breaks); k++) {
        set_entry(a, 7, 1, breaks[k]);
        assert_fails(sateen_packed_refresh(packed, a), SATEEN_INVALID, "not symmetric");
        assert_true(strstr(sateen_last_error(), "(7, 0)") && strstr(sateen_last_error(), "(1, 0)"));
        assert_true(second_row_sum(packed) == before);
    }

    assert_ok(sateen_stencil_scale(SATEEN_SCALAR(0), a));
    set_entry(a, 1, 2, 5);
    sateen_packed_destroy(packed);
    assert_ok(sateen_packed_create(a, NULL, &packed));
    sateen_stencil_destroy(a);
    assert_true(sateen_packed_describe(packed)->diagonals == 1 && second_row_sum(packed) == 5);
    sateen_packed_destroy(packed);
}

/* Entry (2, 4) and its mirror are noise, which only some other entry of each row can outweigh. */
static void gaps_are_weighed_against_both_rows(void **state)
{
    sateen_stencil *a =
        zero_matrix(*state, SATEEN_SPACE_OPTIONS(.ndim = 2, .points = {8, 1}, .pads = {2}));
    const sateen_packed_options *symmetric = SATEEN_PACKED_OPTIONS(.symmetry = SATEEN_SYMMETRIC);
    sateen_packed *packed;
    set_entry(a, 2, 4, 1e-14);
    set_entry(a, 4, 2, -1e-14);
    set_entry(a, 2, 2, 1);
    assert_fails(sateen_packed_create(a, symmetric, &packed), SATEEN_INVALID,
                 "row (2, 0) and column (4, 0)");
    set_entry(a, 4, 5, 1);
    set_entry(a, 5, 4, 1);
    assert_ok(sateen_packed_create(a, symmetric, &packed));
    set_entry(a, 2, 2, 1e-3);
    assert_fails(sateen_packed_refresh(packed, a), SATEEN_INVALID, "row (2, 0) and column (4, 0)");
    sateen_packed_destroy(packed);
    sateen_stencil_destroy(a);
}

/* The diagonal that is stored is zero in all owned rows, and row 1 reads it in ghost row 0. */
static void a_symmetric_snapshot_of_some_rows_reads_its_ghosts(void **state)
{
    const double rows[] = {0, 0, 7, /* Owned: */ 7, 0, 0, 0, 0, 0, /* Ghost: */ 0, 0, 0};
    const double ones[] = {1, 1, 1, 1};
    double *entries = test_upload(*state, rows, 12), *values = test_upload(*state, ones, 4), got[2];
    sateen_space *space;
    sateen_stencil *a;
    sateen_packed *packed;
    sateen_vector *x, *y;
    assert_ok(sateen_space_create(
        *state, SATEEN_SPACE_OPTIONS(.ndim = 1, .points = {4}, .pads = {1}, .owned = {1, {1}, {3}}),
        &space));
    assert_ok(sateen_stencil_create(space, space, SATEEN_STENCIL_OPTIONS(.data = entries), &a));
    assert_ok(sateen_packed_create(
        a,
        SATEEN_PACKED_OPTIONS(.symmetry = SATEEN_SYMMETRIC, .flags = SATEEN_MATRIX_GHOSTS_CURRENT),
        &packed));
    assert_ok(sateen_vector_wrap(space, values, NULL, &x));
    assert_ok(sateen_vector_create(space, &y));
    assert_ok(sateen_packed_apply(packed, SATEEN_VECTOR_GHOSTS_CURRENT, SATEEN_SCALAR(1), x,
                                  SATEEN_SCALAR(0), y));
    assert_ok(sateen_vector_download(y, got));
    assert_true(got[0] == 7 && got[1] == 0);
    sateen_vector_destroy(x);
    sateen_vector_destroy(y);
    sateen_packed_destroy(packed);
    sateen_stencil_destroy(a);
    sateen_space_destroy(space);
    sateen_free(*state, entries);
    sateen_free(*state, values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_shapes_match_dense_matrices),
        cmocka_unit_test(the_plain_diagonal_leaves_out_wrapped_slots),
        cmocka_unit_test(snapshots_keep_only_what_is_needed),
        cmocka_unit_test(gaps_are_weighed_against_both_rows),
        cmocka_unit_test(a_symmetric_snapshot_of_some_rows_reads_its_ghosts),
    };
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
