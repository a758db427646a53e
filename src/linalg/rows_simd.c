/* The sums of a product in place, which go along each row. */
#include "linalg/lanes.h"

/* The sums of a row's even and odd doubles, times the real and imaginary parts of x. */
typedef struct {
    sateen_vec by_re[2], by_im[2];
} row_sums;

SATEEN_ALWAYS_INLINE void add_double(row_sums *sums, int parity, sateen_vec entry, const double *x,
                                     int64_t x_plane, int parts, bool has_gaps)
{
    sateen_vec re = sateen_vec_load(x);
    entry = sateen_without_gaps(entry, re, has_gaps);
    sums->by_re[parity] = sateen_vec_fma(entry, re, sums->by_re[parity]);
    if (parts == 2)
        sums->by_im[parity] =
            sateen_vec_fma(entry, sateen_vec_load(x + x_plane), sums->by_im[parity]);
}

/* For each square that is used, SATEEN_LANES places `gap` apart are fetched, `step` further on. */
typedef struct {
    uintptr_t next;
    int64_t gap, step;
} row_fetch;

SATEEN_ALWAYS_INLINE void store_sums(const row_sums *sums, double *out, int64_t sum_plane,
                                     int parts)
{
    if (parts == 1) {
        sateen_vec_store(out, sums->by_re[0] + sums->by_re[1]);
    } else {
        sateen_vec_store(out, sums->by_re[0] - sums->by_im[1]);
        sateen_vec_store(out + sum_plane, sums->by_im[0] + sums->by_re[1]);
    }
}

/* Real rows of a column-major array, where each slot of neighbouring rows is a vector. `ahead` is
 * the bytes from these rows to those that are fetched. */
SATEEN_ALWAYS_INLINE void sum_adjacent_rows(const double *first, int slots,
                                            const sateen_tile_term *terms, const double *x,
                                            double *out, int64_t ahead, bool has_gaps)
{
    row_sums sums = {0};
    for (int pair = 0; pair < slots; pair += 2) {
#pragma GCC unroll 2
        for (int k = pair; k < pair + 2; k++) {
            if (k == slots) break;
            const double *entries = first + terms[k].entry;
            sateen_fetch((uintptr_t)entries + ahead);
            add_double(&sums, k - pair, sateen_vec_load(entries), x + terms[k].x, 0, 1, has_gaps);
        }
    }
    store_sums(&sums, out, 0, 1);
}

SATEEN_ALWAYS_INLINE void sum_vector_of_rows(const sateen_tile_rows *a, const sateen_tiling *tiling,
                                             const double *const *rows,
                                             const sateen_tile_term *terms, const double *x,
                                             double *out, row_fetch fetch, int parts, bool has_gaps)
{
    const int64_t x_plane = tiling->x_plane;
    row_sums sums = {0};
    int k = 0;
    for (int end = a->dense ? a->doubles : 0; k + SATEEN_LANES <= end; k += SATEEN_LANES) {
        sateen_vec square[SATEEN_LANES];
        sateen_load_square(rows, k, square);
#pragma GCC unroll 8
        for (int i = 0; i < SATEEN_LANES; i++) {
            if (i * SATEEN_VECTOR_BYTES % SATEEN_LINE_BYTES == 0 ||
                fetch.gap != SATEEN_VECTOR_BYTES)
                sateen_fetch(fetch.next + i * fetch.gap);
            add_double(&sums, i % 2, square[i], x + terms[k + i].x, x_plane, parts, has_gaps);
        }
        fetch.next += fetch.step;
    }
    for (; k < a->doubles; k += 2, fetch.next += 2 * fetch.gap) {
        sateen_fetch(fetch.next);
        add_double(&sums, 0, sateen_gather_rows(rows, terms[k].entry), x + terms[k].x, x_plane,
                   parts, has_gaps);
        if (k + 1 == a->doubles) break;
        sateen_fetch(fetch.next + fetch.gap);
        add_double(&sums, 1, sateen_gather_rows(rows, terms[k + 1].entry), x + terms[k + 1].x,
                   x_plane, parts, has_gaps);
    }
    store_sums(&sums, out, tiling->sum_plane, parts);
}

/* The rows of one phase along a line of the tile. */
typedef struct {
    const double *first;
    uintptr_t following; /* The first row of the line that comes next. */
    int count;
    int64_t step;
} row_line;

SATEEN_ALWAYS_INLINE void sum_line_of_rows(const sateen_tile_rows *a, const sateen_tiling *tiling,
                                           row_line line, const sateen_tile_term *terms,
                                           const double *x, double *out, int parts, bool has_gaps)
{
    const int64_t row_bytes = a->doubles * (int64_t)sizeof(double);
    const int64_t step_bytes = line.step * (int64_t)sizeof(double);
    const int ahead =
        (int)sateen_min(sateen_max(SATEEN_LANES, SATEEN_AHEAD_BYTES / row_bytes), line.count);
    const bool contiguous = step_bytes == row_bytes;
    row_fetch fetch = {.gap = contiguous ? SATEEN_VECTOR_BYTES : step_bytes,
                       .step =
                           contiguous ? SATEEN_LANES * SATEEN_VECTOR_BYTES : SATEEN_VECTOR_BYTES};
    int i = 0;
    for (; parts == 1 && line.step == 1 && i + SATEEN_LANES <= line.count; i += SATEEN_LANES)
        sum_adjacent_rows(line.first + i, a->doubles, terms, x + i, out + i,
                          (int64_t)(line.following - (uintptr_t)line.first), has_gaps);
    for (; i < line.count; i += SATEEN_LANES) {
        const double *rows[SATEEN_LANES];
#pragma GCC unroll 8
        for (int lane = 0; lane < SATEEN_LANES; lane++)
            rows[lane] = line.first + sateen_min(i + lane, line.count - 1) * line.step;
        int64_t beyond = i + ahead - sateen_round_up(line.count, SATEEN_LANES);
        fetch.next = beyond < 0 ? (uintptr_t)line.first + (i + ahead) * step_bytes
                                : line.following + beyond * step_bytes;
        sum_vector_of_rows(a, tiling, rows, terms, x + i, out + i, fetch, parts, has_gaps);
    }
}

SATEEN_ALWAYS_INLINE void sum_rows(const sateen_tile_rows *a, const sateen_tile *tile, int parts,
                                   bool has_gaps)
{
    const sateen_tiling *tiling = tile->tiling;
    const sateen_band *bands = tiling->bands;
    const int shifts[] = {bands[0].row_shift, bands[1].row_shift, bands[2].row_shift};
    const int first0 = tile->begin[0] * shifts[0], first1 = tile->begin[1] * shifts[1];
    const int rows0 = (int)sateen_min(tile->extent[0] * shifts[0], bands[0].rows - first0);
    const int rows1 = (int)sateen_min(tile->extent[1] * shifts[1], bands[1].rows - first1);
    for (int i0 = 0; i0 < rows0; i0++) {
        for (int i1 = 0; i1 < rows1; i1++) {
            int cell0 = sateen_floor_div(i0, shifts[0]), cell1 = sateen_floor_div(i1, shifts[1]);
            int phase = ((i0 - cell0 * shifts[0]) * shifts[1] + i1 - cell1 * shifts[1]) * shifts[2];
            const double *x = tile->x + cell0 * tiling->x_pitch[0] + cell1 * tiling->x_pitch[1];
            double *out = tile->sums + cell0 * tiling->sum_pitch[0] + cell1 * tiling->sum_pitch[1];
            int64_t onward = i1 + 1 < rows1 ? a->stride[1] : a->stride[0] - i1 * a->stride[1];
            for (int i2 = 0; i2 < shifts[2]; i2++, phase++) {
                int row = tile->begin[2] * shifts[2] + i2;
                if (row >= bands[2].rows) break;
                int left = sateen_floor_div(bands[2].rows - row + shifts[2] - 1, shifts[2]);
                row_line line = {.first = a->data + (first0 + i0) * a->stride[0] +
                                          (first1 + i1) * a->stride[1] + row * a->stride[2],
                                 .count = (int)sateen_min(tile->extent[2], left),
                                 .step = shifts[2] * a->stride[2]};
                int64_t next = i2 + 1 < shifts[2]   ? a->stride[2]
                               : rows0 * rows1 == 1 ? line.count * line.step
                                                    : onward - i2 * a->stride[2];
                line.following = (uintptr_t)line.first + next * sizeof(double);
                sum_line_of_rows(a, tiling, line, tiling->terms + (int64_t)phase * a->doubles, x,
                                 out + phase * parts * tiling->sum_plane, parts, has_gaps);
            }
        }
    }
}

void SATEEN_ISA_NAME(sateen_sum_rows)(const void *matrix, const sateen_tile *tile)
{
    if (tile->tiling->parts == 2)
        sum_rows(matrix, tile, 2, true);
    else if (tile->has_gaps)
        sum_rows(matrix, tile, 1, true);
    else
        sum_rows(matrix, tile, 1, false);
}
