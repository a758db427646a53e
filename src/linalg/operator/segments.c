#include "linalg/operator/segments.h"

#include "runtime/integer.h"

enum { SEGMENT = SATEEN_SEGMENT, MATRIX = SEGMENT * SEGMENT };

typedef struct {
    const sateen_lu *lu;
    bool alternates;
    int count, history; /* Of segments. */
} layout;

/* Where the GPU holds place i of v. Four lanes move the even places of a segment at once, and then
 * the odd ones, so each four should be neighbours in memory. */
static int held_place(const layout *shape, int i)
{
    int within = i % SEGMENT, half = SEGMENT / 2;
    return shape->alternates ? i : i - within + within % half * 2 + within / half;
}

typedef struct {
    double at[SEGMENT][SEGMENT];
} square;

/* The factor, in place i of a recurrence, of its own value if j is i, and else of result j. */
static double weight(const sateen_lu *lu, bool is_backward, int i, int j)
{
    const sateen_recurrence *recurrence = is_backward ? &lu->rows.backward : &lu->rows.forward;
    int width = recurrence->width, back = is_backward ? j - i : i - j;
    if (i >= lu->elements || j >= lu->elements || back < 0 || back > width) return 0;
    int64_t row = is_backward ? lu->elements - 1 - i : i;
    return recurrence->rows[row * (width + 1) + (back ? width + 1 - back : 0)];
}

/* Runs a recurrence through one segment, on each column of `values`. The results of the segment
 * `earlier` are the same column of `results`, and those of all others are zero. */
static square recur(const sateen_lu *lu, bool is_backward, int segment, square values, int earlier,
                    const square *results)
{
    for (int step = 0; step < SEGMENT; step++) {
        int k = is_backward ? SEGMENT - 1 - step : step, i = segment * SEGMENT + k;
        double sums[SEGMENT] = {0};
        for (int j = 0; j < SEGMENT; j++) {
            double within = weight(lu, is_backward, i, segment * SEGMENT + j);
            double across = results ? weight(lu, is_backward, i, earlier * SEGMENT + j) : 0;
            for (int column = 0; column < SEGMENT; column++)
                sums[column] +=
                    within * values.at[j][column] + (results ? across * results->at[j][column] : 0);
        }
        for (int column = 0; column < SEGMENT; column++) values.at[k][column] = sums[column];
    }
    return values;
}

/* What the forward results of the segment `earlier` add to the values of `segment`. */
static square carry(const sateen_lu *lu, int segment, int earlier, const square *results)
{
    square added = {0};
    for (int k = 0, i = segment * SEGMENT; k < SEGMENT && i < lu->elements; k++, i++)
        for (int j = 0; j < SEGMENT; j++) {
            double factor = weight(lu, false, i, earlier * SEGMENT + j) / weight(lu, false, i, i);
            for (int column = 0; column < SEGMENT; column++)
                added.at[k][column] += factor * results->at[j][column];
        }
    return added;
}

static void put_matrix(const layout *shape, square matrix, double *table, int64_t index)
{
    for (int i = 0; i < SEGMENT; i++)
        for (int j = 0; j < SEGMENT; j++)
            table[index * MATRIX + held_place(shape, i) * SEGMENT + held_place(shape, j)] =
                matrix.at[i][j];
}

/* The forward recurrence within a segment is left to the backward matrix, which saves a product. */
static void fill_matrices(const layout *shape, double *forward, double *backward)
{
    const sateen_lu *lu = shape->lu;
    int64_t history = shape->history;
    square unit = {0}, zero = {0};
    for (int k = 0; k < SEGMENT; k++) unit.at[k][k] = 1;
    for (int segment = 0; segment < shape->count; segment++) {
        square lower = recur(lu, false, segment, unit, 0, NULL);
        put_matrix(shape, recur(lu, true, segment, lower, 0, NULL), backward,
                   segment * (1 + history));
        for (int back = 1; back <= history && segment + back < shape->count; back++) {
            int later = segment + back;
            put_matrix(shape, carry(lu, later, segment, &lower), forward,
                       later * history + back - 1);
            put_matrix(shape, recur(lu, true, segment, zero, later, &unit), backward,
                       segment * (1 + history) + back);
        }
    }
}

static void fill_places(const layout *shape, const int *places_of_elements, unsigned ends,
                        int *table)
{
    int points = shape->lu->points, parts = shape->lu->elements / points;
    for (int i = 0; i < shape->count * SEGMENT; i++) table[i] = -1;
    for (int e = 0; e < shape->lu->elements; e++)
        if (!sateen_is_left_out(ends, points, e % points))
            table[held_place(shape, places_of_elements[e])] = e % points * parts + e / points;
}

sateen_status sateen_lu_to_segments(sateen_context *ctx, bool alternates, sateen_lu *lu,
                                    void **memory)
{
    enum { LONG_CHUNK = 16 };
    int64_t width = sateen_max(1, sateen_max(lu->rows.forward.width, lu->rows.backward.width));
    int64_t needed = sateen_ceil_div(lu->elements, SEGMENT);
    sateen_segment_lu made = {.history = (int)sateen_ceil_div(width, SEGMENT)};
    made.chunk_segments = made.history > SATEEN_MOST_HELD_HISTORY ? 1 : (int)needed;
    made.chunks = 1;
    if (made.chunk_segments > SATEEN_MOST_HELD_SEGMENTS ||
        (int64_t)sizeof(double) * sateen_segment_doubles(&made) >
            sateen_cuda_describe(ctx->cuda)->shared_bytes)
        made.chunk_segments = (int)sateen_min(made.chunk_segments, LONG_CHUNK);
    made.chunks = (int)sateen_ceil_div(needed, made.chunk_segments);
    layout shape = {lu, alternates, made.chunks * made.chunk_segments, made.history};

    int64_t forward = (int64_t)shape.count * made.history * MATRIX;
    int64_t matrices = 2 * forward + (int64_t)shape.count * MATRIX;
    int64_t places = (int64_t)shape.count * SEGMENT, all = sateen_segment_doubles(&made);
    sateen_arena arena = {0};
    double *host;
    SATEEN_TRY(sateen_arena_array(&arena, all, &host));
    fill_matrices(&shape, host, host + forward);
    fill_places(&shape, lu->rows.entry, lu->ends, (int *)(host + matrices));
    fill_places(&shape, lu->rows.exit, 0, (int *)(host + matrices) + places);
    sateen_status status = sateen_upload_table(ctx, host, all * sizeof *host, memory);
    sateen_arena_free(&arena);
    SATEEN_TRY(status);
    made.forward = *memory;
    made.backward = made.forward + forward;
    made.sources = (const int *)(made.forward + matrices);
    made.targets = made.sources + places;
    lu->segments = made;
    return SATEEN_OK;
}
