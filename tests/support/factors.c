#include "support/factors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

test_factor *product_add_factor(scene *s, test_product *product, int first, int second)
{
    test_factor *factor = &product->factors[product->count++];
    banded_side point = {{1, 1, 1}, {1, 1, 1}};
    *factor = (test_factor){.directions = {first, second},
                            .shape = {second < 0 ? 1 : 2, s->parts, point, point, {0}, {0}, {0}}};
    banded_shape *shape = &factor->shape;
    for (int k = 0; k < shape->ndim; k++) {
        int j = factor->directions[k];
        shape->domain.points[k] = product->domain.sides->points[j];
        shape->domain.shifts[k] = product->domain.sides->shifts[j];
        shape->codomain.points[k] = product->codomain.sides->points[j];
        shape->codomain.shifts[k] = product->codomain.sides->shifts[j];
        shape->space_pads[k] = shape->pads[k] = s->pads[j];
        shape->periodic[k] = s->periodic[j];
    }
    factor->places = scene_keep(s, banded_entries(shape, &factor->count), free);
    factor->values = scene_random_numbers(s, factor->count);
    return factor;
}

static void make_hermitian(test_factor *factor)
{
    int64_t slots = banded_slots(&factor->shape, 0), pads = slots / 2;
    const banded_entry *places = factor->places;
    for (int64_t i = 0; i < factor->count; i++) {
        int64_t slot = places[i].position % slots;
        if (slot == pads) factor->values[i] = creal(factor->values[i]);
        for (int64_t j = 0; slot < pads && j < factor->count; j++)
            if (places[j].position == (places[i].column + pads) * slots + 2 * pads - slot)
                factor->values[i] = conj(factor->values[j]);
    }
}

test_product product_invertible(scene *s, scene_spaces space, factor_kind kind)
{
    test_product product = {.domain = space, .codomain = space};
    for (int j = 0; j < s->ndim; j++) {
        test_factor *factor = product_add_factor(s, &product, j, -1);
        int64_t slots = banded_slots(&factor->shape, 0), points = space.sides->points[j];
        if (kind == FACTOR_POSITIVE) make_hermitian(factor);
        for (int64_t i = 0; i < factor->count; i++) {
            int64_t row = factor->places[i].row, column = factor->places[i].column;
            bool swaps = kind == FACTOR_PIVOTING && slots > 1 && (row ^ 1) < points;
            factor->values[i] /= (double)slots;
            if (column == (swaps ? row ^ 1 : row))
                factor->values[i] += 1.5;
            else if (column == row)
                factor->values[i] = 0;
        }
    }
    return product;
}

static void destroy_stencil(void *item)
{
    sateen_stencil_destroy(item);
}

static void destroy_context(void *item)
{
    sateen_context_destroy(item);
}

static sateen_stencil *as_stencil(scene *s, const test_factor *factor)
{
    const banded_shape *shape = &factor->shape;
    sateen_context *host;
    assert_ok(sateen_context_create(NULL, &host));
    scene_keep(s, host, destroy_context);
    sateen_space *domain = banded_space(host, shape, &shape->domain, NULL);
    sateen_space *codomain = banded_space(host, shape, &shape->codomain, NULL);
    sateen_stencil *matrix;
    assert_ok(sateen_stencil_create(domain, codomain, NULL, &matrix));
    double *data = sateen_stencil_describe(matrix)->data;
    for (int64_t i = 0; i < factor->count; i++)
        memcpy(data + factor->places[i].position * s->parts, &factor->values[i],
               s->parts * sizeof *data);
    sateen_space_destroy(domain);
    sateen_space_destroy(codomain);
    return scene_keep(s, matrix, destroy_stencil);
}

static sateen_factor in_some_form(scene *s, const test_factor *factor, sateen_csr *csr)
{
    enum { STENCIL, DENSE, CSR, MOST_DENSE_ROWS = 100 };
    int64_t rows = banded_point_count(&factor->shape.codomain);
    int64_t columns = banded_point_count(&factor->shape.domain);
    sateen_factor given = {.ndim = factor->shape.ndim,
                           .directions = {factor->directions[0], factor->directions[1]}};
    int form = test_integer(&s->seed, STENCIL, CSR);
    if (form == STENCIL) {
        given.stencil = as_stencil(s, factor);
    } else if (form == DENSE && rows <= MOST_DENSE_ROWS) {
        double complex *dense = scene_numbers(s, rows * columns);
        for (int64_t i = 0; i < factor->count; i++)
            dense[factor->places[i].row * columns + factor->places[i].column] += factor->values[i];
        given.dense = scene_entries(s, dense, rows * columns);
    } else {
        int64_t *starts = scene_keep(s, calloc(rows + 1 + factor->count, sizeof *starts), free);
        *csr = (sateen_csr){rows, columns, starts, starts + rows + 1,
                            scene_entries(s, factor->values, factor->count)};
        for (int64_t i = 0; i < factor->count; i++) {
            starts[factor->places[i].row + 1]++;
            csr->column_indices[i] = factor->places[i].column;
        }
        for (int64_t row = 0; row < rows; row++) starts[row + 1] += starts[row];
        given.csr = csr;
    }
    return given;
}

sateen_operator *product_operator(scene *s, const test_product *product)
{
    sateen_factor given[3];
    sateen_csr csrs[3];
    for (int k = 0; k < product->count; k++)
        given[k] = in_some_form(s, &product->factors[k], &csrs[k]);
    sateen_operator *a;
    assert_ok(sateen_operator_kronecker(*product->domain.spaces, *product->codomain.spaces,
                                        product->count, given, &a));
    return scene_keep_operator(s, a);
}

/* The offset in an array of a point of the factor's own directions. */
static int64_t offset_of(const test_factor *factor, const int64_t *extent, int64_t point)
{
    const int64_t stride[] = {extent[1] * extent[2], extent[2], 1};
    int first = factor->directions[0], second = factor->directions[1];
    if (second < 0) return point * stride[first];
    return point / extent[second] * stride[first] + point % extent[second] * stride[second];
}

/* Changes `extent` from that of x to that of the result. */
static double complex *factor_apply(scene *s, const test_factor *factor, unsigned flags,
                                    int64_t extent[3], const double complex *x)
{
    bool transposed = flags & SATEEN_TRANSPOSE;
    const int64_t from[] = {extent[0], extent[1], extent[2]};
    int64_t others[] = {extent[0], extent[1], extent[2]};
    for (int k = 0; k < factor->shape.ndim; k++) {
        int j = factor->directions[k];
        extent[j] = (transposed ? factor->shape.domain : factor->shape.codomain).points[k];
        others[j] = 1;
    }
    double complex *y = scene_numbers(s, extent[0] * extent[1] * extent[2]);
    for (int64_t i = 0; i < factor->count; i++) {
        const banded_entry *place = &factor->places[i];
        double complex value =
            flags & SATEEN_CONJUGATE ? conj(factor->values[i]) : factor->values[i];
        double complex *row =
            y + offset_of(factor, extent, transposed ? place->column : place->row);
        const double complex *column =
            x + offset_of(factor, from, transposed ? place->row : place->column);
        for (int64_t a = 0; a < others[0]; a++)
            for (int64_t b = 0; b < others[1]; b++)
                for (int64_t c = 0; c < others[2]; c++)
                    row[(a * extent[1] + b) * extent[2] + c] +=
                        value * column[(a * from[1] + b) * from[2] + c];
    }
    return y;
}

double complex *product_apply(scene *s, const test_product *product, unsigned flags,
                              const double complex *x)
{
    banded_side side = *(flags & SATEEN_TRANSPOSE ? product->codomain : product->domain).sides;
    double complex *y = scene_numbers(s, banded_point_count(&side));
    memcpy(y, x, banded_point_count(&side) * sizeof *y);
    for (int k = 0; k < product->count; k++)
        y = factor_apply(s, &product->factors[k], flags, side.points, y);
    return y;
}

static unsigned flag_count(const scene *s)
{
    return s->parts == 2 ? 4 : 2;
}

void product_check(scene *s, const test_product *product)
{
    sateen_operator *a = product_operator(s, product);
    for (unsigned flags = 0; flags < flag_count(s); flags++) {
        const scene_spaces *from = flags & SATEEN_TRANSPOSE ? &product->codomain : &product->domain;
        const scene_spaces *to = flags & SATEEN_TRANSPOSE ? &product->domain : &product->codomain;
        double complex *x = scene_random_numbers(s, scene_size(from));
        scene_assert_near(sateen_operator_describe(a)->kind, scene_apply(s, a, flags, from, x, to),
                          product_apply(s, product, flags, x), scene_size(to), 1e-13);
    }
}

bool point_is_kept(const banded_side *side, unsigned faces, int64_t point)
{
    int64_t index[3];
    scene_index(side, point, index);
    for (int j = 0; j < 3; j++)
        if ((faces & SATEEN_LOWER_FACE(j) && index[j] == 0) ||
            (faces & SATEEN_UPPER_FACE(j) && index[j] == side->points[j] - 1))
            return false;
    return true;
}

void product_check_inverse(scene *s, const test_product *product, unsigned faces,
                           sateen_operator *inverse)
{
    const scene_spaces *space = &product->domain;
    for (unsigned flags = 0; flags < flag_count(s); flags++) {
        double complex *b = scene_random_numbers(s, scene_size(space));
        for (int64_t i = 0; faces && i < scene_size(space); i++)
            if (!point_is_kept(space->sides, faces, i)) b[i] = NAN;
        double complex *x = scene_apply(s, inverse, flags, space, b, space);
        double complex *image = product_apply(s, product, flags, x);
        for (int64_t i = 0; faces && i < scene_size(space); i++) {
            if (point_is_kept(space->sides, faces, i)) continue;
            assert_true(x[i] == 0);
            image[i] = b[i] = 0;
        }
        scene_assert_near("A times the solution", image, b, scene_size(space), 1e-13);
    }
}
