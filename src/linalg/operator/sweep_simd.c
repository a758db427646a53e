/* A sweep on the CPU. Each lane takes a line, in a tile that holds whole lines side by side. */
#include <stdlib.h>

#include "grid/share.h"
#include "linalg/operator/cpu.h"
#include "runtime/simd.h"

enum { LANES = SATEEN_LANES, VECTORS = 4, LINES = VECTORS * LANES };

typedef struct {
    const sateen_sweep *sweep;
    int64_t lines;
    double *scratch;
} job;

/* Up to LINES lines of one array. */
typedef struct {
    double *start[LINES];
    int count, vectors; /* A row of the tile has as many vectors as the lines need. */
    int64_t stride, part_stride;
    const int *places;
    int64_t next, ahead_step; /* Roughly where the next bundle starts, and its pieces follow. */
} bundle;

static bundle shape_bundle(const sateen_lu *lu, const int *places, int64_t stride,
                           int64_t part_stride, int64_t line_distance)
{
    int64_t next = LINES * line_distance;
    return (bundle){.stride = stride,
                    part_stride,
                    places,
                    next,
                    llabs(stride) < llabs(line_distance) ? next / lu->elements : stride};
}

/* One recurrence through a tile. Meanwhile the memory of the next tile is fetched, LINES doubles
 * for each row, unless `ahead` is NULL. */
typedef struct {
    sateen_recurrence recurrence;
    sateen_vec *first;
    int step; /* From row to row. */
    const double *ahead;
    int64_t ahead_step;
} traversal;

/* Makes the rows begin <= i < end, each of which has `terms` earlier results. */
SATEEN_ALWAYS_INLINE void run_rows(traversal along, int begin, int end, const int vectors,
                                   int terms)
{
    int width = along.recurrence.width;
    for (int64_t i = begin; i < end; i++) {
        const double *row = along.recurrence.rows + i * (width + 1);
        sateen_vec *v = along.first + i * along.step, sum[VECTORS];
        for (int at = 0; vectors == VECTORS && along.ahead && at < LINES; at += SATEEN_LINE_DOUBLES)
            __builtin_prefetch(along.ahead + i * along.ahead_step + at, 0, 2);
        for (int j = 0; j < vectors; j++) sum[j] = row[0] * v[j];
        for (int back = terms; back > 0; back--)
            for (int j = 0; j < vectors; j++)
                sum[j] = sateen_vec_fma(sateen_vec_splat(row[width + 1 - back]),
                                        v[j - back * along.step], sum[j]);
        for (int j = 0; j < vectors; j++) v[j] = sum[j];
    }
}

/* Whole tiles have unrolled loops for the widths of splines up to degree 3. */
SATEEN_ALWAYS_INLINE void run_recurrence(traversal along, int count, const int vectors)
{
    int width = along.recurrence.width;
    for (int i = 0; i < width; i++) run_rows(along, i, i + 1, vectors, i);
    switch (vectors == VECTORS ? width : 0) {
    case 1: run_rows(along, 1, count, vectors, 1); break;
    case 2: run_rows(along, 2, count, vectors, 2); break;
    case 3: run_rows(along, 3, count, vectors, 3); break;
    case 4: run_rows(along, 4, count, vectors, 4); break;
    case 6: run_rows(along, 6, count, vectors, 6); break;
    default: run_rows(along, width, count, vectors, width);
    }
}

SATEEN_ALWAYS_INLINE void solve_tile(const sateen_lu *lu, const bundle *x, const bundle *y,
                                     sateen_vec *tile, const int vectors)
{
    int count = lu->elements;
    sateen_vec *last = tile + (int64_t)(count - 1) * vectors;
    run_recurrence(
        (traversal){lu->rows.forward, tile, vectors, x->start[0] + x->next, x->ahead_step}, count,
        vectors);
    const double *next_y = y->start[0] == x->start[0] ? NULL : y->start[0] + y->next;
    run_recurrence((traversal){lu->rows.backward, last, -vectors, next_y, y->ahead_step}, count,
                   vectors);
}

SATEEN_ALWAYS_INLINE int64_t offset_of(const sateen_lu *lu, const bundle *lines, int element)
{
    return element < lu->points ? element * lines->stride
                                : (element - lu->points) * lines->stride + lines->part_stride;
}

static bool side_by_side(double *const *start, int count)
{
    for (int line = 1; line < count; line++)
        if (start[line] != start[0] + line) return false;
    return true;
}

/* Moves `vectors` vectors of lines that are neighbours in memory, into the tile or `out` of it. */
SATEEN_ALWAYS_INLINE void move_neighbours(const sateen_lu *lu, const bundle *lines, double *start,
                                          sateen_vec *tile, const int vectors, const bool out,
                                          double alpha)
{
    int64_t points = lu->points, stride = lines->stride, pitch = lines->vectors;
    for (int first = 0; first < lu->elements; first += points, start += lines->part_stride) {
        const int *places = lines->places + first;
        for (int64_t point = 0; point < points; point++) {
            double *at = start + point * stride;
            sateen_vec *row = tile + (int64_t)places[point] * pitch;
            for (int j = 0; j < vectors; j++)
                if (out)
                    sateen_vec_store(at + j * LANES, alpha * row[j]);
                else
                    row[j] = sateen_vec_load(at + j * LANES);
        }
    }
}

/* The same for a square of LANES lines that each lie in a row. */
SATEEN_ALWAYS_INLINE void move_square(const int *places, int pitch, double *const *start, int first,
                                      sateen_vec *tile, const bool out, double alpha)
{
    sateen_vec square[LANES];
    for (int k = 0; k < LANES; k++)
        if (out)
            square[k] = alpha * tile[(int64_t)places[first + k] * pitch];
        else
            square[k] = sateen_vec_load(start[k] + first);
    sateen_vec_transpose(square);
    for (int k = 0; k < LANES; k++)
        if (out)
            sateen_vec_store(start[k] + first, square[k]);
        else
            tile[(int64_t)places[first + k] * pitch] = square[k];
}

SATEEN_ALWAYS_INLINE void move_vector(const sateen_lu *lu, const bundle *lines, int first_line,
                                      sateen_vec *tile, const bool out, double alpha)
{
    double *const *start = lines->start + first_line;
    int count = (int)sateen_min(LANES, lines->count - first_line), e = 0;
    if (count == LANES && side_by_side(start, LANES)) {
        move_neighbours(lu, lines, start[0], tile, 1, out, alpha);
        return;
    }
    for (; count == LANES && lines->stride == 1 && e + LANES <= lu->points; e += LANES)
        move_square(lines->places, lines->vectors, start, e, tile, out, alpha);
    for (; e < lu->elements; e++) {
        int64_t offset = offset_of(lu, lines, e);
        double *row = (double *)(tile + (int64_t)lines->places[e] * lines->vectors);
        if (!out) sateen_vec_store(row, sateen_vec_splat(0));
        for (int line = 0; line < count; line++)
            if (out)
                start[line][offset] = alpha * row[line];
            else
                row[line] = start[line][offset];
    }
}

SATEEN_ALWAYS_INLINE void move_tile(const sateen_lu *lu, const bundle *lines, sateen_vec *tile,
                                    const bool out, double alpha)
{
    if (lines->count == LINES && side_by_side(lines->start, LINES))
        move_neighbours(lu, lines, lines->start[0], tile, VECTORS, out, alpha);
    else
        for (int first = 0; first < lines->count; first += LANES)
            move_vector(lu, lines, first, tile + first / LANES, out, alpha);
}

static void clear_ends(const sateen_lu *lu, sateen_vec *tile, int vectors)
{
    for (int first = 0; first < lu->elements; first += lu->points)
        for (int end = 0; end < 2; end++)
            if (lu->ends >> end & 1)
                memset(tile + (int64_t)lu->rows.entry[first + end * (lu->points - 1)] * vectors, 0,
                       vectors * sizeof *tile);
}

static void run_tiles(const void *task, int thread, int64_t begin, int64_t end)
{
    const job *work = task;
    const sateen_sweep *sweep = work->sweep;
    const sateen_sweep_axis *batch = &sweep->fast;
    const sateen_lu *lu = &sweep->lu;
    sateen_vec *tile =
        (sateen_vec *)(work->scratch + (int64_t)thread * lu->elements * SATEEN_SWEEP_MOST_LINES);
    bundle x = shape_bundle(lu, lu->rows.entry, sweep->line.x_stride, sweep->x_part_stride,
                            batch->x_stride);
    bundle y = shape_bundle(lu, lu->rows.exit, sweep->line.y_stride, sweep->y_part_stride,
                            batch->y_stride);
    int64_t plane = begin * LINES / batch->extent, index = begin * LINES % batch->extent;
    for (int64_t first = begin * LINES; first < end * LINES; first += LINES) {
        x.count = y.count = (int)sateen_min(LINES, work->lines - first);
        x.vectors = y.vectors = (int)sateen_ceil_div(x.count, LANES);
        for (int line = 0; line < x.count; line++) {
            x.start[line] =
                (double *)sweep->x + plane * sweep->slow.x_stride + index * batch->x_stride;
            y.start[line] = sweep->y + plane * sweep->slow.y_stride + index * batch->y_stride;
            index = index + 1 < batch->extent ? index + 1 : 0;
            plane += index == 0;
        }
        move_tile(lu, &x, tile, false, 1);
        clear_ends(lu, tile, x.vectors);
        switch (x.vectors) {
        case 1: solve_tile(lu, &x, &y, tile, 1); break;
        case 2: solve_tile(lu, &x, &y, tile, 2); break;
        case 3: solve_tile(lu, &x, &y, tile, 3); break;
        default: solve_tile(lu, &x, &y, tile, VECTORS);
        }
        move_tile(lu, &y, tile, true, sweep->alpha);
    }
}

void SATEEN_ISA_NAME(sateen_sweep_cpu)(const sateen_sweep *sweep, double *scratch, int threads)
{
    job work = {sweep, sweep->slow.extent * sweep->fast.extent, scratch};
    sateen_share(sateen_threads_for(threads, 4 * work.lines * sweep->lu.elements),
                 sateen_ceil_div(work.lines, LINES), run_tiles, &work);
}
