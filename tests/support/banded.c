#include "support/banded.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

banded_shape banded_random_shape(uint64_t *seed, int most_points, bool square)
{
    banded_shape shape = {.ndim = test_integer(seed, 1, 3),
                          .parts = test_integer(seed, 0, 2) == 0 ? 2 : 1,
                          .domain = {{1, 1, 1}, {1, 1, 1}},
                          .codomain = {{1, 1, 1}, {1, 1, 1}}};
    int long_direction = test_integer(seed, 0, shape.ndim - 1);
    for (int j = 0; j < shape.ndim; j++) {
        int most = j == long_direction ? most_points : 6 - shape.ndim;
        shape.periodic[j] = test_integer(seed, 0, 1);
        shape.space_pads[j] = test_integer(seed, 0, shape.ndim == 1 ? 5 : 5 - shape.ndim);
        shape.pads[j] = sateen_min(test_integer(seed, 0, 7), shape.space_pads[j]);
        bool shifted = test_integer(seed, 0, 2 * shape.ndim - 1) == 0;
        int cells = test_integer(seed, 1, test_integer(seed, 0, 3) == 0 ? 2 : most);
        banded_side *sides[] = {&shape.domain, &shape.codomain};
        for (int k = 0; k < 2; k++) {
            sides[k]->shifts[j] = shifted ? test_integer(seed, 1, 3) : 1;
            sides[k]->points[j] = cells * sides[k]->shifts[j];
            if (!shape.periodic[j])
                sides[k]->points[j] =
                    sateen_max(1, sides[k]->points[j] + test_integer(seed, -3, 3));
        }
    }
    if (square) shape.codomain = shape.domain;
    return shape;
}

banded_shape banded_transposed_shape(const banded_shape *shape)
{
    banded_shape transposed = *shape;
    transposed.domain = shape->codomain;
    transposed.codomain = shape->domain;
    return transposed;
}

static int64_t slots_before(const banded_shape *shape, int j)
{
    int64_t q = shape->pads[j];
    return sateen_max(q, shape->domain.shifts[j] * (q / shape->codomain.shifts[j]));
}

int64_t banded_slots(const banded_shape *shape, int direction)
{
    return slots_before(shape, direction) + shape->pads[direction] + 1;
}

int64_t banded_point_count(const banded_side *side)
{
    return side->points[0] * side->points[1] * side->points[2];
}

sateen_space *banded_space(sateen_context *ctx, const banded_shape *shape, const banded_side *side,
                           const sateen_box *owned)
{
    sateen_space_options options = {.struct_size = sizeof options,
                                    .ndim = shape->ndim,
                                    .type = shape->parts == 2 ? SATEEN_COMPLEX : SATEEN_REAL};
    if (owned) options.owned = *owned;
    for (int j = 0; j < shape->ndim; j++) {
        options.points[j] = side->points[j];
        options.shifts[j] = side->shifts[j];
        options.pads[j] = shape->space_pads[j];
        options.periodic[j] = shape->periodic[j];
    }
    sateen_space *space;
    assert_ok(sateen_space_create(ctx, &options, &space));
    return space;
}

static double *not_numbers(int64_t count)
{
    double *values = malloc(count * sizeof *values);
    assert_non_null(values);
    for (int64_t i = 0; i < count; i++) values[i] = NAN;
    return values;
}

static banded_array make_array(const banded_shape *shape, const banded_side *side, int axes)
{
    banded_array array = {.axes = axes, .parts = shape->parts, .count = 1};
    for (int axis = 0; axis < axes; axis++) {
        array.extent[axis] = axis < shape->ndim ? side->points[axis] + 2 * side->shifts[axis] *
                                                                           shape->space_pads[axis]
                                                : banded_slots(shape, axis - shape->ndim);
        array.count *= array.extent[axis];
    }
    array.host = not_numbers(array.count * array.parts);
    return array;
}

banded_array banded_vector(const banded_shape *shape, const banded_side *side)
{
    return make_array(shape, side, shape->ndim);
}

banded_array banded_matrix(const banded_shape *shape)
{
    return make_array(shape, &shape->codomain, 2 * shape->ndim);
}

banded_array banded_copy(const banded_array *array)
{
    banded_array copy = *array;
    copy.memory = copy.data = NULL;
    copy.host = not_numbers(array->count * array->parts);
    memcpy(copy.host, array->host, array->count * array->parts * sizeof(double));
    return copy;
}

void banded_array_free(banded_array *array)
{
    sateen_free(array->ctx, array->memory);
    free(array->host);
}

/* Exchanges the host array with the entries of `strided`, an image of the context's memory. */
static void swap_entries(banded_array *array, double *strided)
{
    int64_t index[6] = {0}, at = (array->data - array->memory) / array->parts;
    for (int64_t i = 0; i < array->count; i++) {
        for (int part = 0; part < array->parts; part++) {
            double held = strided[at * array->parts + part];
            strided[at * array->parts + part] = array->host[i * array->parts + part];
            array->host[i * array->parts + part] = held;
        }
        for (int axis = array->axes - 1; axis >= 0; axis--) {
            at += array->strides[axis];
            if (++index[axis] < array->extent[axis]) break;
            at -= index[axis] * array->strides[axis];
            index[axis] = 0;
        }
    }
}

void banded_place(banded_array *array, sateen_context *ctx, uint64_t *seed)
{
    enum { ROW_MAJOR, COLUMN_MAJOR, GAPPED, BACKWARDS };
    int kind = seed ? (int)sateen_max(ROW_MAJOR, test_integer(seed, -2, BACKWARDS)) : ROW_MAJOR;
    int odd_axis = seed ? test_integer(seed, 0, array->axes - 1) : 0;
    int64_t size = 1, first = 0;
    for (int k = 0; k < array->axes; k++) {
        int axis = kind == COLUMN_MAJOR ? k : array->axes - 1 - k;
        if (kind == GAPPED && axis == odd_axis) size++;
        array->strides[axis] = size;
        if (kind == BACKWARDS && axis == odd_axis) {
            array->strides[axis] = -size;
            first = size * (array->extent[axis] - 1);
        }
        size *= array->extent[axis];
    }
    sateen_free(array->ctx, array->memory);
    array->ctx = ctx;
    array->memory_entries = size;
    size_t bytes = size * array->parts * sizeof(double);
    assert_ok(sateen_alloc(ctx, bytes, (void **)&array->memory));
    array->data = array->memory + first * array->parts;
    double *strided = not_numbers(size * array->parts);
    swap_entries(array, strided);
    assert_ok(sateen_upload(ctx, array->memory, strided, bytes));
    swap_entries(array, strided);
    free(strided);
}

void banded_fetch(banded_array *array)
{
    int64_t doubles = array->memory_entries * array->parts;
    double *strided = test_download(array->ctx, array->memory, doubles);
    for (int64_t i = 0; i < array->count * array->parts; i++) array->host[i] = NAN;
    swap_entries(array, strided);
    for (int64_t i = 0; i < doubles; i++)
        if (!isnan(strided[i])) fail_msg("a gap of a strided array was written");
    free(strided);
}

sateen_vector *banded_wrap_vector(sateen_space *space, const banded_array *array)
{
    sateen_vector *vector;
    assert_ok(sateen_vector_wrap(space, array->data, array->strides, &vector));
    return vector;
}

sateen_stencil *banded_wrap_matrix(sateen_space *domain, sateen_space *codomain,
                                   const banded_array *array)
{
    sateen_stencil_options options = {
        .struct_size = sizeof options, .data = array->data, .strides = array->strides};
    for (int j = 0; j < array->axes / 2; j++)
        options.diagonals[j] = array->extent[array->axes / 2 + j];
    sateen_stencil *matrix;
    assert_ok(sateen_stencil_create(domain, codomain, &options, &matrix));
    return matrix;
}

banded_fixture banded_open(sateen_context *ctx, const banded_shape *shape, uint64_t *seed,
                           bool strided)
{
    banded_fixture fixture = {.shape = *shape,
                              .domain = banded_space(ctx, shape, &shape->domain, NULL),
                              .codomain = banded_space(ctx, shape, &shape->codomain, NULL),
                              .entries = banded_matrix(shape)};
    banded_randomize_matrix(shape, seed, &fixture.entries);
    banded_place(&fixture.entries, ctx, strided ? seed : NULL);
    fixture.matrix = banded_wrap_matrix(fixture.domain, fixture.codomain, &fixture.entries);
    return fixture;
}

void banded_close(banded_fixture *fixture)
{
    sateen_stencil_destroy(fixture->matrix);
    sateen_space_destroy(fixture->domain);
    sateen_space_destroy(fixture->codomain);
    banded_array_free(&fixture->entries);
}

double complex banded_get(const banded_array *array, int64_t position)
{
    const double *entry = array->host + position * array->parts;
    return __builtin_complex(entry[0], array->parts == 2 ? entry[1] : 0.0);
}

void banded_set(banded_array *array, int64_t position, double complex value)
{
    array->host[position * array->parts] = creal(value);
    if (array->parts == 2) array->host[2 * position + 1] = cimag(value);
}

double complex banded_random_value(uint64_t *seed, int parts)
{
    double re = test_uniform(seed, -1, 1);
    return re + (parts == 2 ? test_uniform(seed, -1, 1) * I : 0);
}

int64_t banded_position(const banded_shape *shape, const banded_side *side, int64_t point)
{
    int64_t position = 0, stride = 1;
    for (int j = shape->ndim - 1; j >= 0; j--) {
        int64_t ghosts = side->shifts[j] * shape->space_pads[j];
        position += (point % side->points[j] + ghosts) * stride;
        point /= side->points[j];
        stride *= side->points[j] + 2 * ghosts;
    }
    return position;
}

void banded_randomize_vector(const banded_shape *shape, const banded_side *side, uint64_t *seed,
                             banded_array *vector)
{
    for (int64_t point = 0; point < banded_point_count(side); point++)
        banded_set(vector, banded_position(shape, side, point),
                   banded_random_value(seed, shape->parts));
}

/* The column of slot d of row i in a direction, or -1 if the slot is dead or spurious. */
static int64_t column_of(const banded_shape *shape, int direction, int64_t i, int64_t d)
{
    int64_t from = shape->domain.shifts[direction], to = shape->codomain.shifts[direction];
    int64_t n = shape->domain.points[direction];
    int64_t j = from * (i / to) - slots_before(shape, direction) + d;
    if (i - to * (int64_t)floor((double)j / (double)from) > shape->pads[direction]) return -1;
    if (shape->periodic[direction]) return (j % n + n) % n;
    return j >= 0 && j < n ? j : -1;
}

banded_entry *banded_entries(const banded_shape *shape, int64_t *count)
{
    const int64_t *rows = shape->codomain.points, *columns = shape->domain.points;
    int64_t slots[] = {banded_slots(shape, 0), banded_slots(shape, 1), banded_slots(shape, 2)};
    int64_t all_slots = slots[0] * slots[1] * slots[2];
    banded_entry *entries =
        calloc(banded_point_count(&shape->codomain) * all_slots, sizeof *entries);
    assert_non_null(entries);
    *count = 0;
    for (int64_t row = 0; row < banded_point_count(&shape->codomain); row++) {
        int64_t position = banded_position(shape, &shape->codomain, row) * all_slots;
        for (int64_t d0 = 0; d0 < slots[0]; d0++) {
            int64_t j0 = column_of(shape, 0, row / rows[2] / rows[1], d0);
            for (int64_t d1 = 0; d1 < slots[1]; d1++) {
                int64_t j1 = column_of(shape, 1, row / rows[2] % rows[1], d1);
                for (int64_t d2 = 0; d2 < slots[2]; d2++, position++) {
                    int64_t j2 = column_of(shape, 2, row % rows[2], d2);
                    if (j0 >= 0 && j1 >= 0 && j2 >= 0)
                        entries[(*count)++] =
                            (banded_entry){position, row, (j0 * columns[1] + j1) * columns[2] + j2};
                }
            }
        }
    }
    return entries;
}

void banded_randomize_matrix(const banded_shape *shape, uint64_t *seed, banded_array *matrix)
{
    int64_t count;
    banded_entry *entries = banded_entries(shape, &count);
    for (int64_t k = 0; k < count; k++)
        banded_set(matrix, entries[k].position, banded_random_value(seed, shape->parts));
    free(entries);
}

double complex *banded_dense(const banded_shape *shape, const banded_array *matrix)
{
    int64_t count, columns = banded_point_count(&shape->domain);
    banded_entry *entries = banded_entries(shape, &count);
    double complex *dense = calloc(banded_point_count(&shape->codomain) * columns, sizeof *dense);
    assert_non_null(dense);
    for (int64_t k = 0; k < count; k++)
        dense[entries[k].row * columns + entries[k].column] +=
            banded_get(matrix, entries[k].position);
    free(entries);
    return dense;
}

void banded_apply(const banded_shape *shape, const banded_array *matrix, unsigned flags,
                  double complex alpha, const banded_array *x, double complex beta, banded_array *y)
{
    bool transposed = flags & SATEEN_TRANSPOSE;
    const banded_side *from = transposed ? &shape->codomain : &shape->domain;
    const banded_side *to = transposed ? &shape->domain : &shape->codomain;
    double complex *sums = calloc(banded_point_count(to), sizeof *sums);
    assert_non_null(sums);
    int64_t count;
    banded_entry *entries = banded_entries(shape, &count);
    for (int64_t k = 0; k < count; k++) {
        double complex entry = banded_get(matrix, entries[k].position);
        int64_t source = transposed ? entries[k].row : entries[k].column;
        sums[transposed ? entries[k].column : entries[k].row] +=
            (flags & SATEEN_CONJUGATE ? conj(entry) : entry) *
            banded_get(x, banded_position(shape, from, source));
    }
    for (int64_t point = 0; point < banded_point_count(to); point++) {
        int64_t position = banded_position(shape, to, point);
        banded_set(y, position,
                   alpha * sums[point] + (beta == 0 ? 0 : beta * banded_get(y, position)));
    }
    free(entries);
    free(sums);
}

void banded_assert_same(const char *name, const banded_array *got, const banded_array *expected,
                        double tolerance)
{
    assert_int_equal(got->count, expected->count);
    for (int64_t i = 0; i < got->count * got->parts; i++) {
        double a = got->host[i], b = expected->host[i];
        if (isnan(b) ? !isnan(a) : !(fabs(a - b) <= tolerance))
            fail_msg("%s: double %lld is %.17g, not %.17g", name, (long long)i, a, b);
    }
}
