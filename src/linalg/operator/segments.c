#include "linalg/operator/segments.h"

#include "linalg/rowwise.h"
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

/* Runs one segment of a recurrence on a unit vector, which gives a column of one of its matrices.
 * The 1 is at place `operand` of v: a value of this segment, or a result of an earlier one. */
static void fill_column(const layout *shape, bool is_backward, int segment, int operand,
                        double *matrix)
{
    const sateen_recurrence *recurrence =
        is_backward ? &shape->lu->rows.backward : &shape->lu->rows.forward;
    int width = recurrence->width, elements = shape->lu->elements, step = is_backward ? -1 : 1;
    int first = segment * SEGMENT + (is_backward ? SEGMENT - 1 : 0);
    double results[SEGMENT] = {0};
    for (int k = 0; k < SEGMENT; k++) {
        int i = first + step * k, distance = step * (i - operand);
        if (i >= elements) continue;
        const double *row =
            recurrence->rows + (int64_t)(is_backward ? elements - 1 - i : i) * (width + 1);
        if (distance == 0) results[k] = row[0];
        if (distance > k && distance <= width) results[k] = row[width + 1 - distance];
        for (int back = (int)sateen_min(k, width); back > 0; back--)
            results[k] += row[width + 1 - back] * results[k - back];
        matrix[held_place(shape, i) % SEGMENT * SEGMENT + held_place(shape, operand) % SEGMENT] =
            results[k];
    }
}

static void fill_matrices(const layout *shape, bool is_backward, double *matrices)
{
    for (int segment = 0; segment < shape->count; segment++)
        for (int back = 0; back <= shape->history; back++, matrices += MATRIX) {
            int first = (is_backward ? segment + back : segment - back) * SEGMENT;
            for (int i = first; i >= 0 && i < first + SEGMENT && i < shape->lu->elements; i++)
                fill_column(shape, is_backward, segment, i, matrices);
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
    made.chunk_segments = made.history > SATEEN_MOST_HELD_HISTORY ? 1
                          : needed > SATEEN_MOST_HELD_SEGMENTS    ? LONG_CHUNK
                                                                  : (int)needed;
    made.chunks = (int)sateen_ceil_div(needed, made.chunk_segments);
    layout shape = {lu, alternates, made.chunks * made.chunk_segments, made.history};

    int64_t doubles = (int64_t)shape.count * (1 + made.history) * MATRIX;
    int64_t places = (int64_t)shape.count * SEGMENT, all = 2 * doubles + places;
    sateen_arena arena = {0};
    double *host;
    SATEEN_TRY(sateen_arena_array(&arena, all, &host));
    fill_matrices(&shape, false, host);
    fill_matrices(&shape, true, host + doubles);
    fill_places(&shape, lu->rows.entry, lu->ends, (int *)(host + 2 * doubles));
    fill_places(&shape, lu->rows.exit, 0, (int *)(host + 2 * doubles) + places);
    sateen_status status = sateen_upload_table(ctx, host, all * sizeof *host, memory);
    sateen_arena_free(&arena);
    SATEEN_TRY(status);
    made.forward = *memory;
    made.backward = made.forward + doubles;
    made.sources = (const int *)(made.backward + doubles);
    made.targets = made.sources + places;
    lu->segments = made;
    return SATEEN_OK;
}
