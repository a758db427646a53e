/* Writes the result from pairs of tables, a small tile of cells at a time, so that the stores of
 * one tile drain while the next is computed. */
#include "project/cpu/block.h"
#include "project/cpu/stream.h"
#include "runtime/float_mode.h"

enum { TILE_CELLS = SATEEN_PAIR_TILE_CELLS, TILE_VECTORS = 3 };

typedef struct {
    const sateen_job *job;
    int modes, components;
    int64_t width; /* Of a matrix. */
    double *matrices;
    sateen_pair_side (*sides)[2]; /* By pair: across, and along. */
    /* The buffer holds the output from `to` on that is not written yet. */
    double *buffer, *to;
    int64_t held;
} writer;

static void find_side(const sateen_job *job, sateen_node node, sateen_pair_side *side)
{
    sateen_place place = job->schedule->places[node];
    const sateen_table_view *view = &job->slab->tables[place.table->index];
    int slots = sateen_slot_count(job->problem, sateen_pass_stored(place.table));
    side->first = job->workspace + view->offset + place.column * view->stride * slots;
    side->row = NULL;
    side->stride = view->stride;
    sateen_table_strides(job->slab, place.table, side->cell_strides);
}

static void begin_row(writer *w, const sateen_row *row)
{
    int ndim = w->job->slab->box.ndim;
    for (int i = 0; i < w->job->schedule->pair_count; i++) {
        sateen_pair_side *across = &w->sides[i][0], *along = &w->sides[i][1];
        along->row = along->first + sateen_row_offset(row, along->cell_strides, ndim);
        const double *cell = across->first + sateen_row_offset(row, across->cell_strides, ndim);
        if (cell == across->row) continue;
        across->row = cell;
        const sateen_pair_product *product = &w->job->products[i];
        const sateen_pair_entry *entries = product->entries, *further = product->further;
        double *matrix = w->matrices + product->matrix;
        int64_t stride = across->stride;
        for (int k = 0; k < product->entry_count; k++)
            matrix[entries[k].place] = entries[k].weight * cell[entries[k].slot * stride];
        for (int k = 0; k < product->further_count; k++)
            matrix[further[k].place] += further[k].weight * cell[further[k].slot * stride];
    }
}

/* Sums the pairs from `first` up to `end` for some vectors of modes, from `mode` on. The last
 * vector overlaps the one before, or else spills into the next cell, which is stored after it.
 * Gives nonzero bits in lanes that are not finite. */
SATEEN_ALWAYS_INLINE sateen_vec_mask multiply(const writer *w, int first, int end, int64_t cell,
                                              int mode, int vectors, double *out)
{
    int64_t starts[TILE_VECTORS], width = w->width, cell_size = (int64_t)w->components * w->modes;
    for (int v = 0; v < vectors; v++)
        starts[v] = sateen_max(0, sateen_min(mode + v * SATEEN_LANES, w->modes - SATEEN_LANES));
    sateen_vec sums[TILE_CELLS][TILE_VECTORS] = {0};
    for (int i = first; i < end; i++) {
        const double *matrix = w->matrices + w->job->products[i].matrix;
        const double *along = w->sides[i][1].row + cell;
        int64_t stride = w->sides[i][1].stride;
        for (int q = w->job->products[i].rank; q > 0; q--, matrix += width, along += stride) {
#pragma GCC unroll 4
            for (int c = 0; c < TILE_CELLS; c++) {
#pragma GCC unroll 3
                for (int v = 0; v < vectors; v++)
                    sums[c][v] = sateen_vec_fma(sateen_vec_splat(along[c]),
                                                sateen_vec_load(matrix + starts[v]), sums[c][v]);
            }
        }
    }
    sateen_vec_mask not_finite = {0};
#pragma GCC unroll 4
    for (int c = 0; c < TILE_CELLS; c++) {
        sateen_vec total = sums[c][0];
#pragma GCC unroll 3
        for (int v = 0; v < vectors; v++) {
            sateen_vec_store(out + c * cell_size + starts[v], sums[c][v]);
            if (v > 0) total += sums[c][v];
        }
        not_finite |= (sateen_vec_mask)(total * 0);
    }
    return not_finite;
}

SATEEN_ALWAYS_INLINE sateen_vec_mask compute_tile(const writer *w, int64_t cell, double *out)
{
    const sateen_schedule *schedule = w->job->schedule;
    sateen_vec_mask not_finite = {0};
    for (int c = 0, first = 0, end = 0; c < w->components; c++, first = end, out += w->modes) {
        while (end < schedule->pair_count && schedule->pairs[end].component == c) end++;
        for (int mode = 0; mode < w->modes; mode += TILE_VECTORS * SATEEN_LANES) {
            if (w->modes - mode > 2 * SATEEN_LANES)
                not_finite |= multiply(w, first, end, cell, mode, 3, out);
            else if (w->modes - mode > SATEEN_LANES)
                not_finite |= multiply(w, first, end, cell, mode, 2, out);
            else
                not_finite |= multiply(w, first, end, cell, mode, 1, out);
        }
    }
    return not_finite;
}

/* Writes all that is held but the last `kept` doubles, which are fewer than a line. */
SATEEN_ALWAYS_INLINE void flush(writer *w, int64_t kept)
{
    int64_t count = w->held - kept;
    if (count <= 0) return;
    if (w->job->streams)
        sateen_stream_copy(w->to, w->buffer, count);
    else
        memcpy(w->to, w->buffer, (size_t)count * sizeof(double));
    if (kept) memmove(w->buffer, w->buffer + count, sizeof(double[SATEEN_LINE_DOUBLES]));
    w->to += count;
    w->held = kept;
}

/* Gives whether the row may have a coefficient that is not finite. */
static bool write_row(writer *w, const sateen_row *row)
{
    const sateen_slab *slab = w->job->slab;
    double *out = slab->out + sateen_row_offset(row, slab->out_strides, slab->box.ndim);
    if (out != w->to + w->held) {
        flush(w, 0);
        w->to = out;
    }
    sateen_vec_mask not_finite = {0};
    int64_t cell = 0, cell_size = (int64_t)w->components * w->modes;
    /* Tiles that need no streaming skip the buffer, while the row has room for their spill. */
    for (; !w->job->streams && (row->length - cell - TILE_CELLS) * cell_size >= SATEEN_LANES;
         cell += TILE_CELLS, w->to += TILE_CELLS * cell_size)
        not_finite |= compute_tile(w, cell, w->to);
    for (; cell < row->length; cell += TILE_CELLS) {
        not_finite |= compute_tile(w, cell, w->buffer + w->held);
        w->held += sateen_min(TILE_CELLS, row->length - cell) * cell_size;
        flush(w, w->job->streams ? sateen_line_place(w->to + w->held) : 0);
    }
    return sateen_vec_any(not_finite & INT64_MAX);
}

sateen_cell_range SATEEN_ISA_NAME(sateen_run_pairs)(const sateen_job *job, sateen_cell_range cells,
                                                    double *memory)
{
    const sateen_schedule *schedule = job->schedule;
    int64_t matrices_size = job->products[schedule->pair_count].matrix;
    writer w = {.job = job,
                .modes = job->problem->transform.mode_count,
                .components = schedule->result->output_count,
                .width = sateen_pair_matrix_width(job->problem),
                .matrices = memset(memory, 0, (size_t)matrices_size * sizeof *memory),
                .buffer = memory + matrices_size,
                .to = job->slab->out};
    w.sides = (void *)(w.buffer + sateen_pair_buffer_size(job->problem, w.components));
    for (int i = 0; i < schedule->pair_count; i++) {
        find_side(job, schedule->pairs[i].across, &w.sides[i][0]);
        find_side(job, schedule->pairs[i].along, &w.sides[i][1]);
    }
    sateen_float_mode_flush(true);
    sateen_cell_range suspect = {0};
    sateen_cursor cursor = sateen_cursor_at(&job->slab->box, job->problem->all, cells.begin);
    while (cursor.position < cells.end) {
        sateen_row row;
        sateen_cursor_take(&cursor, cells.end, &row);
        begin_row(&w, &row);
        if (write_row(&w, &row))
            sateen_cell_range_extend(&suspect, cursor.position - row.length, cursor.position);
    }
    flush(&w, 0);
    sateen_stream_fence();
    return suspect;
}
