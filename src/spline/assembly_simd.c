/* One strip of a mass matrix on one core. Axes 1 and 0 are contracted with lanes along the points
 * of axis 2, and then axis 2 with lanes along its slots. */
#include "spline/assembly.h"

#include "spline/lines.h"

enum {
    MOST_TERMS = SATEEN_MAX_SPLINE_POINTS * SATEEN_MOST_CELL_FUNCTIONS,
    MOST_SLOTS = (SATEEN_MAX_DEGREE + 1) * (SATEEN_MAX_DEGREE + 1),
};

/* The sum for one slot of a row, without the cells where its two functions do not meet. */
SATEEN_ALWAYS_INLINE sateen_line_sum slot_sum(const sateen_assembly_axis *axis, int row, int slot,
                                              const double *base, const int64_t *offsets)
{
    const double *factors = axis->products + (int64_t)row * axis->terms * axis->pitch + slot;
    int64_t begin = 0, end = axis->terms;
    while (begin < end && factors[begin * axis->pitch] == 0) begin++;
    while (begin < end && factors[(end - 1) * axis->pitch] == 0) end--;
    return (sateen_line_sum){base, offsets + begin, factors + begin * axis->pitch, axis->pitch,
                             .terms = (int)(end - begin)};
}

/* Stores overlap: each runs over into entries that a later one sets. */
static void finish_row(const sateen_assembly_axis *axis, int row, const double *lines, int pairs,
                       int64_t pitch, double *entries)
{
    const double *products = axis->products + (int64_t)row * axis->terms * axis->pitch;
    int64_t slots = axis->slots, last_vector = (slots - 1) / SATEEN_LANES * SATEEN_LANES;
    for (int64_t pair = 0; pair < pairs; pair += SATEEN_STRIP_GROUP) {
        for (int64_t slot = last_vector; slot >= 0; slot -= SATEEN_LANES) {
            sateen_vec sums[SATEEN_STRIP_GROUP] = {0};
            for (int64_t t = 0; t < axis->terms; t++) {
                sateen_vec product = sateen_vec_load(products + t * axis->pitch + slot);
#pragma GCC unroll 7
                for (int i = 0; i < SATEEN_STRIP_GROUP; i++)
                    sums[i] = sateen_vec_fma(sateen_vec_splat(lines[(pair + i) * pitch + t]),
                                             product, sums[i]);
            }
#pragma GCC unroll 7
            for (int i = 0; i < SATEEN_STRIP_GROUP; i++)
                sateen_vec_store(entries + (pair + i) * slots + slot, sums[i]);
        }
    }
}

static void stream_entries(const double *from, int64_t count, double *to)
{
    int64_t at = 0;
    for (; at < count && (uintptr_t)(to + at) % sizeof(sateen_vec) != 0; at++) to[at] = from[at];
    for (; at + SATEEN_LANES <= count; at += SATEEN_LANES)
        sateen_vec_stream(to + at, sateen_vec_load(from + at));
    for (; at < count; at++) to[at] = from[at];
}

/* Whether the rows of a strip lie in the matrix as they do in the scratch. */
static bool is_dense(const sateen_assembly_axis *axes)
{
    int64_t size = 1;
    for (int a = SATEEN_AXES - 1; a >= 0; size *= axes[a--].slots)
        if (axes[a].slots > 1 && axes[a].slot_stride != size) return false;
    return axes[2].row_stride == size;
}

/* Whether a row's entries lie together, in whatever order. */
static bool is_compact(const sateen_assembly_axis *axes, int64_t row_size)
{
    int64_t last = 0;
    for (int a = 0; a < SATEEN_AXES; a++) last += (axes[a].slots - 1) * axes[a].slot_stride;
    return last == row_size - 1;
}

static void prefetch_row(const double *row, int64_t size)
{
    for (int64_t at = 0; at < size + SATEEN_LINE_DOUBLES - 1; at += SATEEN_LINE_DOUBLES)
        __builtin_prefetch(row + at, 1, 2);
}

static void write_rows(const sateen_assembly_job *job, const double *from, int rows, double *to)
{
    const sateen_assembly_axis *axes = job->axes;
    if (is_dense(axes)) {
        int64_t count = rows * axes[2].row_stride;
        if (job->streams)
            stream_entries(from, count, to);
        else
            memcpy(to, from, (size_t)count * sizeof *to);
        return;
    }
    for (int row = 0; row < rows; row++, to += axes[2].row_stride)
        for (int i = 0; i < axes[0].slots; i++)
            for (int j = 0; j < axes[1].slots; j++)
                for (int k = 0; k < axes[2].slots; k++)
                    to[i * axes[0].slot_stride + j * axes[1].slot_stride +
                       k * axes[2].slot_stride] = *from++;
}

void SATEEN_ISA_NAME(sateen_assemble_strip)(const sateen_assembly_job *job,
                                            const sateen_strip_layout *layout, int row1,
                                            int first_row2, double *scratch)
{
    const sateen_assembly_axis *axis0 = &job->axes[0], *axis1 = &job->axes[1],
                               *axis2 = &job->axes[2];
    int rows =
        axis2->end - first_row2 < SATEEN_STRIP_ROWS ? axis2->end - first_row2 : SATEEN_STRIP_ROWS;
    int64_t first_point2 = sateen_window_point(axis2, first_row2), pitch = layout->pitch;
    int64_t length =
        sateen_window_point(axis2, first_row2 + rows - 1) + axis2->terms - first_point2;
    int64_t weight_offsets[MOST_TERMS], ring_offsets[MOST_TERMS], ring_plane = axis1->slots * pitch;
    for (int t = 0; t < axis1->terms; t++)
        weight_offsets[t] = sateen_weight_offset(axis1, sateen_window_point(axis1, row1) + t);
    sateen_line_sum sums1[MOST_SLOTS];
    for (int slot = 0; slot < axis1->slots; slot++)
        sums1[slot] = slot_sum(axis1, row1, slot, NULL, weight_offsets);
    double *ring = scratch + layout->ring, *pairs = scratch + layout->pairs;
    int pair_count = axis0->slots * axis1->slots;
    int64_t row_size = (int64_t)pair_count * axis2->slots;
    bool prefetches = job->streams && !is_dense(job->axes) && is_compact(job->axes, row_size);

    int64_t next_point = sateen_window_point(axis0, axis0->begin);
    for (int row0 = axis0->begin; row0 < axis0->end; row0++) {
        int64_t first_point = sateen_window_point(axis0, row0);
        for (; next_point < first_point + axis0->terms; next_point++) {
            double *plane = ring + sateen_modulo(next_point, axis0->terms) * ring_plane;
            for (int slot = 0; slot < axis1->slots; slot++) {
                sums1[slot].base =
                    job->weights + sateen_weight_offset(axis0, next_point) + first_point2;
                sateen_sum_lines(&sums1[slot], length, plane + slot * pitch);
            }
        }
        for (int64_t t = 0, turn = sateen_modulo(first_point, axis0->terms); t < axis0->terms;
             t++) {
            ring_offsets[t] = turn * ring_plane;
            turn = turn + 1 < axis0->terms ? turn + 1 : 0;
        }
        for (int slot = 0; slot < axis0->slots; slot++) {
            sateen_line_sum sum = slot_sum(axis0, row0, slot, ring, ring_offsets);
            sateen_sum_lines(&sum, ring_plane, pairs + slot * ring_plane);
        }
        double *out = job->matrix + row0 * axis0->row_stride + row1 * axis1->row_stride +
                      first_row2 * axis2->row_stride;
        for (int i = 0; i < rows; i++) {
            if (prefetches) prefetch_row(out + i * axis2->row_stride, row_size);
            finish_row(axis2, first_row2 + i,
                       pairs + sateen_window_point(axis2, first_row2 + i) - first_point2,
                       pair_count, pitch, scratch + layout->rows + i * row_size);
        }
        write_rows(job, scratch + layout->rows, rows, out);
    }
    sateen_stream_fence();
}
