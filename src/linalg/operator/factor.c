#include "linalg/operator/factor.h"

#include <inttypes.h>
#include <stdlib.h>

#include "runtime/integer.h"
#include "runtime/isa.h"

sateen_status sateen_sparse_add(sateen_sparse *matrix, sateen_nonzero entry)
{
    if (entry.value == 0) return SATEEN_OK;
    if (!isfinite(creal(entry.value)) || !isfinite(cimag(entry.value)))
        return sateen_fail(SATEEN_NOT_FINITE, "it holds NaN or infinity");
    if (matrix->count == matrix->capacity) {
        int64_t capacity = 2 * matrix->capacity + 64;
        sateen_nonzero *grown = realloc(matrix->entries, capacity * sizeof *grown);
        if (!grown) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a factor's entries");
        matrix->entries = grown;
        matrix->capacity = capacity;
    }
    matrix->entries[matrix->count++] = entry;
    matrix->is_complex |= cimag(entry.value) != 0;
    return SATEEN_OK;
}

void sateen_sparse_release(sateen_sparse *matrix)
{
    free(matrix->entries);
    *matrix = (sateen_sparse){0};
}

static int64_t points_along(const sateen_sparse *matrix, int k, const sateen_space *space)
{
    return k < matrix->ndim ? space->axes[matrix->axes[k]].points : 1;
}

static int64_t points_covered(const sateen_sparse *matrix, const sateen_space *space)
{
    return points_along(matrix, 0, space) * points_along(matrix, 1, space);
}

typedef struct {
    sateen_sparse *matrix;
    const sateen_space *domain, *codomain;
    int64_t rows, columns;
    int parts;
} reading;

static sateen_status add_flat(const reading *into, int64_t row, int64_t column, const double *value)
{
    int64_t rows = points_along(into->matrix, 1, into->codomain);
    int64_t columns = points_along(into->matrix, 1, into->domain);
    return sateen_sparse_add(into->matrix, (sateen_nonzero){{row / rows, row % rows},
                                                            {column / columns, column % columns},
                                                            sateen_complex_at(value, into->parts)});
}

static sateen_status read_dense(const reading *into, const double *values)
{
    for (int64_t row = 0; row < into->rows; row++)
        for (int64_t column = 0; column < into->columns; column++, values += into->parts)
            SATEEN_TRY(add_flat(into, row, column, values));
    return SATEEN_OK;
}

static sateen_status read_csr(const reading *into, const sateen_csr *csr)
{
    if (csr->rows != into->rows || csr->columns != into->columns)
        return sateen_fail(SATEEN_INVALID,
                           "it is %" PRId64 " by %" PRId64 ", but the spaces need %" PRId64
                           " by %" PRId64,
                           csr->rows, csr->columns, into->rows, into->columns);
    if (!csr->row_starts || (csr->row_starts[csr->rows] && (!csr->column_indices || !csr->values)))
        return sateen_fail(SATEEN_INVALID, "one of its arrays is NULL");
    for (int64_t row = 0; row < csr->rows; row++)
        if (csr->row_starts[row] < 0 || csr->row_starts[row] > csr->row_starts[row + 1])
            return sateen_fail(SATEEN_INVALID, "its row_starts do not rise at row %" PRId64, row);
    for (int64_t row = 0; row < csr->rows; row++)
        for (int64_t k = csr->row_starts[row]; k < csr->row_starts[row + 1]; k++) {
            int64_t column = csr->column_indices[k];
            if (column < 0 || column >= csr->columns)
                return sateen_fail(SATEEN_INVALID,
                                   "row %" PRId64 " names column %" PRId64
                                   ", but there are %" PRId64,
                                   row, column, csr->columns);
            SATEEN_TRY(add_flat(into, row, column, csr->values + k * into->parts));
        }
    return SATEEN_OK;
}

/* A real matrix may be a factor between complex spaces. */
static sateen_status read_stencil(reading *into, const sateen_stencil *stencil)
{
    const sateen_stencil_info *info = sateen_stencil_describe(stencil);
    const sateen_space_options *domain = &info->domain->options,
                               *codomain = &info->codomain->options;
    if (domain->ndim != into->matrix->ndim)
        return sateen_fail(SATEEN_INVALID, "its stencil matrix has %d directions", domain->ndim);
    if (info->domain->shape.parts > into->parts)
        return sateen_fail(SATEEN_INVALID, "it is complex, but the spaces are real");
    for (int k = 0; k < domain->ndim; k++) {
        int64_t rows = points_along(into->matrix, k, into->codomain);
        int64_t columns = points_along(into->matrix, k, into->domain);
        int64_t owned = codomain->owned.end[k] - codomain->owned.begin[k];
        if (codomain->points[k] != rows || owned != rows || domain->points[k] != columns)
            return sateen_fail(SATEEN_INVALID,
                               "its stencil matrix holds %" PRId64 " by %" PRId64
                               " points in its direction %d, but the spaces need %" PRId64
                               " by %" PRId64,
                               owned, domain->points[k], k, rows, columns);
    }
    into->parts = info->domain->shape.parts;
    sateen_csr csr;
    SATEEN_TRY(sateen_stencil_to_csr(stencil, &csr));
    sateen_status status = read_csr(into, &csr);
    sateen_csr_release(&csr);
    return status;
}

sateen_status sateen_sparse_read(const sateen_factor *factor, const sateen_space *domain,
                                 const sateen_space *codomain, sateen_sparse *matrix)
{
    int ndim = domain->options.ndim;
    if (factor->ndim < 1 || factor->ndim > 2)
        return sateen_fail(SATEEN_INVALID, "its ndim is %d, but must be 1 or 2", factor->ndim);
    matrix->ndim = factor->ndim;
    for (int k = 0; k < factor->ndim; k++) {
        int direction = factor->directions[k];
        if (direction < (k ? factor->directions[0] + 1 : 0) || direction >= ndim)
            return sateen_fail(SATEEN_INVALID,
                               "its directions must rise and be below %d, but one is %d", ndim,
                               direction);
        matrix->axes[k] = direction + SATEEN_AXES - ndim;
        if (sateen_max(points_along(matrix, k, domain), points_along(matrix, k, codomain)) >
            SATEEN_MOST_FACTOR_POINTS)
            return sateen_fail(SATEEN_INVALID, "it has more than 2^29 points in a direction");
    }
    if ((factor->dense != NULL) + (factor->csr != NULL) + (factor->stencil != NULL) != 1)
        return sateen_fail(SATEEN_INVALID, "it needs exactly one of dense, csr and stencil");
    reading into = {matrix,
                    domain,
                    codomain,
                    points_covered(matrix, codomain),
                    points_covered(matrix, domain),
                    domain->shape.parts};
    return factor->dense ? read_dense(&into, factor->dense)
           : factor->csr ? read_csr(&into, factor->csr)
                         : read_stencil(&into, factor->stencil);
}

bool sateen_sparse_is_number(const sateen_sparse *matrix, const sateen_space *domain,
                             const sateen_space *codomain)
{
    return points_covered(matrix, domain) == 1 && points_covered(matrix, codomain) == 1;
}

double complex sateen_sparse_sum(const sateen_sparse *matrix)
{
    double complex sum = 0;
    for (int64_t k = 0; k < matrix->count; k++) sum += matrix->entries[k].value;
    return sum;
}

sateen_checksum sateen_sparse_checksum(const sateen_sparse *matrix)
{
    sateen_checksum checksum = {0};
    for (const sateen_nonzero *entry = matrix->entries; entry < matrix->entries + matrix->count;
         entry++) {
        uint64_t place = 0; /* It may wrap. */
        for (int k = 0; k < matrix->ndim; k++)
            place = (place * (SATEEN_MOST_FACTOR_POINTS + 1) + entry->row[k]) *
                        (SATEEN_MOST_FACTOR_POINTS + 1) +
                    entry->column[k];
        sateen_checksum_add(&checksum, place, entry->value);
    }
    return checksum;
}

/* The one of a distance's periodic images that is nearest to zero. */
static int64_t nearest_image(int64_t distance, int64_t period)
{
    return ((distance + period / 2) % period + period) % period - period / 2;
}

int64_t sateen_sparse_reach(const sateen_sparse *matrix, int k, const sateen_space *domain,
                            const sateen_space *codomain)
{
    int axis = matrix->axes[k];
    int64_t reach = 0, cells = domain->axes[axis].points / domain->shifts[axis];
    bool periodic = domain->axes[axis].periodic;
    if (periodic && cells != codomain->axes[axis].points / codomain->shifts[axis])
        return SATEEN_UNKNOWN_REACH;
    for (const sateen_nonzero *entry = matrix->entries; entry < matrix->entries + matrix->count;
         entry++) {
        int64_t distance =
            entry->column[k] / domain->shifts[axis] - entry->row[k] / codomain->shifts[axis];
        reach = sateen_max(reach, llabs(periodic ? nearest_image(distance, cells) : distance));
    }
    return reach;
}

/* The band along one of a factor's axes. It depends on global sizes alone. */
typedef struct {
    const sateen_axis *from, *to;
    int row_shift, column_shift;
    int64_t lowest, highest; /* Of the distances. */
} band;

static int64_t anchor_of(const band *shape, int64_t row)
{
    return row / shape->row_shift * shape->column_shift;
}

static int64_t distance_of(const band *shape, const sateen_nonzero *entry, int k, bool transposed)
{
    int64_t row = transposed ? entry->column[k] : entry->row[k];
    int64_t distance = (transposed ? entry->row[k] : entry->column[k]) - anchor_of(shape, row);
    return shape->from->periodic ? nearest_image(distance, shape->from->points) : distance;
}

static band measure_band(const sateen_sparse *matrix, int k, bool transposed,
                         const sateen_space *from, const sateen_space *to)
{
    int axis = matrix->axes[k];
    bool slides = from->shifts[axis] == to->shifts[axis];
    band shape = {&from->axes[axis],
                  &to->axes[axis],
                  slides ? 1 : to->shifts[axis],
                  slides ? 1 : from->shifts[axis],
                  0,
                  0};
    for (int64_t i = 0; i < matrix->count; i++) {
        int64_t distance = distance_of(&shape, &matrix->entries[i], k, transposed);
        shape.lowest = sateen_min(shape.lowest, distance);
        shape.highest = sateen_max(shape.highest, distance);
    }
    return shape;
}

static sateen_pass_axis localise(const band *shape)
{
    const sateen_axis *from = shape->from, *to = shape->to;
    sateen_pass_axis axis = {.rows = (int)(to->end - to->begin),
                             .slots = (int)(shape->highest - shape->lowest + 1),
                             .row_shift = shape->row_shift,
                             .column_shift = shape->column_shift,
                             .offset =
                                 (int)(anchor_of(shape, to->begin) + shape->lowest - from->begin),
                             .column_end = (int)(from->end - from->begin)};
    if (!sateen_axis_is_split(from)) {
        axis.period = from->periodic ? axis.column_end : 0;
        return axis;
    }
    int64_t begin = sateen_max(axis.offset, -from->ghosts);
    int64_t end = sateen_min(sateen_pass_origin(&axis, axis.rows - 1) + axis.slots,
                             axis.column_end + from->ghosts);
    axis.column_begin = (int)(from->periodic ? begin : sateen_max(begin, -from->begin));
    axis.column_end = (int)(from->periodic ? end : sateen_min(end, from->points - from->begin));
    return axis;
}

/* Adds the entries of this rank's rows to `values`, whose imaginary parts start at `doubles`. */
static sateen_status fill_table(const sateen_sparse *matrix, bool transposed, const band *bands,
                                const sateen_table *table, int first_axis, double *values,
                                int64_t doubles)
{
    for (const sateen_nonzero *entry = matrix->entries; entry < matrix->entries + matrix->count;
         entry++) {
        int64_t place = 0;
        bool owned = true;
        for (int k = 0; k < matrix->ndim && owned; k++) {
            const sateen_pass_axis *axis = &table->axes[matrix->axes[k]];
            int64_t row = (transposed ? entry->column[k] : entry->row[k]) - bands[k].to->begin;
            int slot = (int)(distance_of(&bands[k], entry, k, transposed) - bands[k].lowest);
            owned = row >= 0 && row < axis->rows;
            place += row * axis->value_stride + slot * axis->slot_stride;
            if (owned && !axis->period &&
                !sateen_pass_reads(axis, sateen_pass_origin(axis, (int)row) + slot))
                return sateen_fail(
                    SATEEN_INVALID,
                    "the %sfactor of direction %d reaches past the ghosts of the ranks "
                    "that split it: give the spaces wider pads",
                    transposed ? "transposed " : "", matrix->axes[k] - first_axis);
        }
        if (owned) values[place] += creal(entry->value);
        if (owned && matrix->is_complex) values[doubles + place] += cimag(entry->value);
    }
    return SATEEN_OK;
}

sateen_status sateen_sparse_table(const sateen_sparse *matrix, bool transposed,
                                  const sateen_space *from, const sateen_space *to,
                                  sateen_table *out)
{
    sateen_table table = {0};
    band bands[2];
    int64_t doubles = 1;
    for (int k = matrix->ndim - 1; k >= 0; k--) {
        bands[k] = measure_band(matrix, k, transposed, from, to);
        sateen_pass_axis *axis = &table.axes[matrix->axes[k]];
        *axis = localise(&bands[k]);
        axis->value_stride = doubles;
        doubles *= axis->rows;
    }
    /* An odd number of cache lines between slots keeps a row's values in different sets. */
    if (!from->ctx->cuda)
        doubles = sateen_round_up(doubles, SATEEN_LINE_DOUBLES) | SATEEN_LINE_DOUBLES;
    for (int k = matrix->ndim - 1; k >= 0; k--) {
        sateen_pass_axis *axis = &table.axes[matrix->axes[k]];
        axis->slot_stride = doubles;
        if (__builtin_mul_overflow(doubles, axis->slots, &doubles) || doubles > INT64_MAX / 16)
            return sateen_fail(SATEEN_NO_MEMORY, "a factor's band would have 2^63 bytes or more");
    }
    sateen_arena arena = {0};
    double *host, *values = NULL;
    int64_t count = doubles * (matrix->is_complex ? 2 : 1);
    SATEEN_TRY(sateen_arena_array(&arena, count, &host));
    sateen_status status = fill_table(matrix, transposed, bands, &table,
                                      SATEEN_AXES - from->options.ndim, host, doubles);
    if (status == SATEEN_OK)
        status = sateen_upload_table(from->ctx, host, count * sizeof *host, (void **)&values);
    sateen_arena_free(&arena);
    SATEEN_TRY(status);
    table.re = values;
    table.im = matrix->is_complex ? values + doubles : NULL;
    *out = table;
    return SATEEN_OK;
}
