/* One tile on one core. Lanes run along the points of axis 2, which is expanded first and
 * contracted last, when there is least to do. */
#include "spline/tiles.h"

#include "spline/lines.h"

enum { MOST_TERMS = SATEEN_MAX_SPLINE_POINTS, MOST_SPREAD = 4 };

typedef struct {
    const sateen_tile_job *job;
    const sateen_tile_layout *layout;
    double *scratch;
    sateen_tile_span spans[SATEEN_AXES];
    const double *trial[SATEEN_AXES], *test[SATEEN_AXES]; /* From the tile's first cell on. */
    int64_t length;                                       /* Of a line of points. */
    int64_t lines[MOST_TERMS];                            /* The offsets of consecutive lines. */
} tile_state;

SATEEN_ALWAYS_INLINE void expand_cells(const double *restrict x, const double *restrict trial,
                                       int cells, int shift, int points, int size,
                                       double *restrict out)
{
    for (int cell = 0; cell < cells; cell++, x += shift) {
        for (int q = 0; q < points; q++, trial += size) {
            double sum = trial[0] * x[0];
            for (int b = 1; b < size; b++) sum = sateen_multiply_add(trial[b], x[b], sum);
            *out++ = sum;
        }
    }
}

SATEEN_ALWAYS_INLINE void contract_cells(const double *restrict in, const double *restrict test,
                                         int cells, int shift, int points, int size,
                                         double *restrict out)
{
    double sums[SATEEN_MOST_CELL_FUNCTIONS];
    for (int a = 0; a < size; a++) sums[a] = 0;
    for (int cell = 0; cell < cells; cell++, in += points, test += (int64_t)points * size) {
        for (int a = 0; a < size; a++) {
            double sum = test[a] * in[0];
            for (int q = 1; q < points; q++)
                sum = sateen_multiply_add(test[q * size + a], in[q], sum);
            sums[a] += sum;
        }
        for (int a = 0; a < shift; a++) *out++ = sums[a];
        for (int a = 0; a < size; a++) sums[a] = a + shift < size ? sums[a + shift] : 0;
    }
    for (int a = 0; a < size - shift; a++) out[a] = sums[a];
}

/* Calls one of those two, with constants for the usual spaces and their derivatives. */
#define CALL_SHAPED(function, in, table, cells, shift, points, size, out) \
    switch ((shift) == 1 ? 100 * (points) + (size) : 0) {                 \
    case 202: function(in, table, cells, 1, 2, 2, out); break;            \
    case 302: function(in, table, cells, 1, 3, 2, out); break;            \
    case 303: function(in, table, cells, 1, 3, 3, out); break;            \
    case 403: function(in, table, cells, 1, 4, 3, out); break;            \
    case 404: function(in, table, cells, 1, 4, 4, out); break;            \
    case 505: function(in, table, cells, 1, 5, 5, out); break;            \
    default: function(in, table, cells, shift, points, size, out);        \
    }

static void expand_line(const tile_state *tile, const double *x, double *out)
{
    const sateen_tile_axis *axis = &tile->job->axes[2];
    const sateen_tile_span *span = &tile->spans[2];
    int count = (span->cells - 1) * axis->column_shift + axis->trial_size;
    int first = span->first_cell * axis->column_shift;
    const double *columns = x + first;
    if (axis->x_stride != 1 || (axis->period && first + count > axis->period)) {
        double *copy = tile->scratch + tile->layout->columns;
        for (int k = 0; k < count; k++) copy[k] = x[sateen_tile_column(axis, span, k)];
        columns = copy;
    }
    CALL_SHAPED(expand_cells, columns, tile->trial[2], span->cells, axis->column_shift,
                axis->points, axis->trial_size, out)
}

static void contract_line(const tile_state *tile, const double *in, double *out)
{
    const sateen_tile_axis *axis = &tile->job->axes[2];
    CALL_SHAPED(contract_cells, in, tile->test[2], tile->spans[2].cells, axis->row_shift,
                axis->points, axis->test_size, out)
}

/* Planes take turns in rings of as many as a cell touches. */
static double *in_plane(const tile_state *tile, int column)
{
    return tile->scratch + tile->layout->in +
           column % tile->job->axes[0].trial_size * tile->layout->plane;
}

static double *out_plane(const tile_state *tile, int row)
{
    return tile->scratch + tile->layout->out +
           row % tile->job->axes[0].test_size * tile->layout->plane;
}

static void expand_plane(const tile_state *tile, int column)
{
    const sateen_tile_axis *axis = &tile->job->axes[1];
    const sateen_tile_span *span = &tile->spans[1];
    const double *x =
        tile->job->x + sateen_tile_column(&tile->job->axes[0], &tile->spans[0], column);
    int64_t pitch = tile->layout->pitch;
    double *rows = tile->scratch + tile->layout->rows, *plane = in_plane(tile, column);
    for (int j = 0; j < (span->cells - 1) * axis->column_shift + axis->trial_size; j++)
        expand_line(tile, x + sateen_tile_column(axis, span, j), rows + j * pitch);
    sateen_line_sum sum = {rows, tile->lines, tile->trial[1], 1, .terms = axis->trial_size};
    for (int cell = 0; cell < span->cells; cell++, sum.base += axis->column_shift * pitch)
        for (int q = 0; q < axis->points; q++, sum.factors += axis->trial_size, plane += pitch)
            sateen_sum_lines(&sum, tile->length, plane);
}

static void prefetch_line(const double *line, int64_t length)
{
    for (int64_t at = 0; at < length; at += SATEEN_LINE_DOUBLES)
        __builtin_prefetch(line + at, 0, 2);
}

/* Adds a line of each of a cell's planes of points to the planes of its rows, of which the first
 * `begun` hold sums already. */
SATEEN_ALWAYS_INLINE void spread_sized(const sateen_line_sum *in, int size, int begun,
                                       int64_t length, double *const *out, int64_t line)
{
    enum { VECTORS = 2 };
    for (int64_t at = 0; at < length; at += (int64_t)VECTORS * SATEEN_LANES) {
        /* The last vector of an odd count is taken twice. */
        int64_t places[VECTORS] = {at, at + SATEEN_LANES < length ? at + SATEEN_LANES : at};
        sateen_vec sums[MOST_SPREAD][VECTORS];
        for (int a = 0; a < size; a++)
            for (int v = 0; v < VECTORS; v++)
                sums[a][v] =
                    a < begun ? sateen_vec_load(out[a] + line + places[v]) : (sateen_vec){0};
        for (int64_t q = 0; q < in->terms; q++) {
            for (int v = 0; v < VECTORS; v++) {
                sateen_vec value = sateen_vec_load(in->base + in->offsets[q] + places[v]);
                for (int a = 0; a < size; a++)
                    sums[a][v] =
                        sateen_vec_fma(sateen_vec_splat(in->factors[q * in->factor_stride + a]),
                                       value, sums[a][v]);
            }
        }
        for (int a = 0; a < size; a++)
            for (int v = 0; v < VECTORS; v++)
                sateen_vec_store(out[a] + line + places[v], sums[a][v]);
    }
}

/* The same for any number of rows, which is the stride of the factors. */
static void spread(sateen_line_sum in, int begun, int64_t length, double *const *out, int64_t line)
{
    for (int left = (int)in.factor_stride; left > 0; left -= MOST_SPREAD) {
        switch (left) {
        case 1: spread_sized(&in, 1, begun, length, out, line); break;
        case 2: spread_sized(&in, 2, begun, length, out, line); break;
        case 3: spread_sized(&in, 3, begun, length, out, line); break;
        default: spread_sized(&in, MOST_SPREAD, begun, length, out, line);
        }
        in.factors += MOST_SPREAD;
        out += MOST_SPREAD;
        begun -= MOST_SPREAD;
    }
}

static void contract_plane(const tile_state *tile, int row)
{
    const sateen_tile_axis *axis = &tile->job->axes[1];
    int64_t pitch = tile->layout->pitch, cells = tile->spans[1].cells;
    double *rows = tile->scratch + tile->layout->rows, *out[SATEEN_MOST_CELL_FUNCTIONS];
    for (int a = 0; a < axis->test_size; a++) out[a] = rows + a * pitch;
    for (int64_t cell = 0; cell < cells; cell++) {
        sateen_line_sum in = {out_plane(tile, row) + cell * axis->points * pitch, tile->lines,
                              tile->test[1] + cell * axis->points * axis->test_size,
                              axis->test_size, .terms = axis->points};
        spread(in, cell ? axis->test_size - axis->row_shift : 0, tile->length, out,
               cell * axis->row_shift * pitch);
    }
    double *partials = tile->job->partials + row * tile->job->axes[0].partial_stride;
    for (int a = 0; a < SATEEN_AXES; a++) partials += tile->spans[a].partial_offset;
    for (int64_t j = 0; j < (cells - 1) * axis->row_shift + axis->test_size; j++)
        contract_line(tile, rows + j * pitch, partials + j * axis->partial_stride);
}

static void integrate_cell(const tile_state *tile, int cell)
{
    const sateen_tile_job *job = tile->job;
    const sateen_tile_axis *axis = &job->axes[0];
    int64_t pitch = tile->layout->pitch, first_point = (int64_t)cell * axis->points;
    const double *weights = job->weights + first_point * axis->weight_stride;
    for (int a = 0; a < SATEEN_AXES; a++) weights += tile->spans[a].weight_offset;
    int64_t in_offsets[MOST_TERMS], weight_offsets[MOST_TERMS];
    double *products = tile->scratch + tile->layout->products, *out[MOST_TERMS];
    for (int b = 0; b < axis->trial_size; b++)
        in_offsets[b] = in_plane(tile, cell * axis->column_shift + b) - tile->scratch;
    for (int a = 0; a < axis->test_size; a++) out[a] = out_plane(tile, cell * axis->row_shift + a);
    for (int q = 0; q < axis->points; q++) weight_offsets[q] = q * axis->weight_stride;

    int lines = tile->spans[1].cells * job->axes[1].points;
    for (int line = 0; line < lines; line++, weights += job->axes[1].weight_stride) {
        int64_t next = line + 1 < lines
                           ? job->axes[1].weight_stride
                           : axis->points * axis->weight_stride - line * job->axes[1].weight_stride;
        for (int q = 0; q < axis->points && job->x; q++) {
            const double *weight = weights + weight_offsets[q];
            sateen_line_sum sum = {tile->scratch + line * pitch,
                                   in_offsets,
                                   tile->trial[0] + (first_point + q) * axis->trial_size,
                                   1,
                                   axis->trial_size,
                                   .start = job->adds_weights ? weight : NULL,
                                   .times = job->adds_weights ? NULL : weight};
            sateen_sum_lines(&sum, tile->length, products + q * pitch);
            prefetch_line(weight + next, tile->length);
        }
        sateen_line_sum in = {job->x ? products : weights, job->x ? tile->lines : weight_offsets,
                              tile->test[0] + first_point * axis->test_size, axis->test_size,
                              .terms = axis->points};
        spread(in, cell ? axis->test_size - axis->row_shift : 0, tile->length, out, line * pitch);
    }
}

void SATEEN_ISA_NAME(sateen_integrate_tile)(const sateen_tile_job *job,
                                            const sateen_tile_layout *layout, int64_t number,
                                            double *scratch)
{
    tile_state tile = {.job = job, .layout = layout, .scratch = scratch};
    for (int a = SATEEN_AXES - 1; a >= 0; a--) {
        const sateen_tile_axis *axis = &job->axes[a];
        tile.spans[a] = sateen_tile_find(axis, (int)(number % axis->tiles));
        number /= axis->tiles;
        int64_t first_point = (int64_t)tile.spans[a].first_cell * axis->points;
        tile.test[a] = axis->test + first_point * axis->test_size;
        if (job->x) tile.trial[a] = axis->trial + first_point * axis->trial_size;
    }
    tile.length = (int64_t)tile.spans[2].cells * job->axes[2].points;
    for (int t = 0; t < MOST_TERMS; t++) tile.lines[t] = t * layout->pitch;

    const sateen_tile_axis *axis = &job->axes[0];
    int cells = tile.spans[0].cells, expanded = 0, contracted = 0;
    for (int cell = 0; cell < cells; cell++) {
        while (job->x && expanded < cell * axis->column_shift + axis->trial_size)
            expand_plane(&tile, expanded++);
        integrate_cell(&tile, cell);
        int finished =
            cell * axis->row_shift + (cell + 1 < cells ? axis->row_shift : axis->test_size);
        while (contracted < finished) contract_plane(&tile, contracted++);
    }
}
