/* The sums of packed and transposed products, which add groups of terms to lines of cells. */
#include "linalg/lanes.h"

enum { SLICE_DOUBLES = 2560, TERM_AHEAD_BYTES = 1024 };

/* Entries for the cells begin <= i < begin + count of a line of the tile. */
typedef struct {
    const double *entries; /* At `begin`. */
    int64_t origin;        /* To be added to a term's offset. */
    int64_t part_stride;
    int line[2]; /* Counted from the tile's first. */
    int begin, count;
    uintptr_t fetch;    /* Where prefetching goes on. */
    int64_t fetch_step; /* Its bytes for each vector of each term. */
    int64_t next_chunk; /* Where rows lie apart instead: the bytes from each to the one to fetch. */
    bool along_terms;   /* Each term is a long stream instead, which fetches for itself. */
} line_entries;

SATEEN_ALWAYS_INLINE void add_vectors(const sateen_tiling *tiling, const sateen_term_group *group,
                                      line_entries *line, const double *entries, const double *x,
                                      double *sums, int vectors, int parts, bool has_gaps)
{
    enum { MOST_VECTORS = 4 };
    const sateen_vec sign = sateen_vec_splat(group->conjugate ? -1 : 1);
    sateen_vec re[MOST_VECTORS], im[MOST_VECTORS];
#pragma GCC unroll 4
    for (int v = 0; v < vectors; v++) {
        re[v] = sateen_vec_load(sums + v * SATEEN_LANES);
        if (parts == 2) im[v] = sateen_vec_load(sums + tiling->sum_plane + v * SATEEN_LANES);
    }
    uintptr_t fetch = line->fetch;
    const bool along_terms = line->along_terms;
    const int64_t fetch_step = line->fetch_step, origin = line->origin;
    for (int t = 0; t < group->count; t++) {
        const double *term_entries = entries + (origin + group->terms[t].entry);
        const double *term_x = x + group->terms[t].x;
#pragma GCC unroll 4
        for (int v = 0; v < vectors; v++, fetch += fetch_step) {
            if (along_terms) {
                for (int part = 0; part < parts && v * SATEEN_VECTOR_BYTES % SATEEN_LINE_BYTES == 0;
                     part++)
                    sateen_fetch(
                        (uintptr_t)(term_entries + part * line->part_stride + v * SATEEN_LANES) +
                        TERM_AHEAD_BYTES);
            } else {
                if (v * SATEEN_VECTOR_BYTES * parts % SATEEN_LINE_BYTES == 0) sateen_fetch(fetch);
                if (SATEEN_VECTOR_BYTES * parts > SATEEN_LINE_BYTES)
                    sateen_fetch(fetch + fetch_step / 2);
            }
            sateen_vec x_re = sateen_vec_load(term_x + v * SATEEN_LANES);
            sateen_vec a_re = sateen_vec_load(term_entries + v * SATEEN_LANES);
            a_re = sateen_without_gaps(a_re, x_re, has_gaps);
            re[v] = sateen_vec_fma(a_re, x_re, re[v]);
            if (parts == 1) continue;
            sateen_vec x_im = sateen_vec_load(term_x + tiling->x_plane + v * SATEEN_LANES);
            sateen_vec a_im = sateen_vec_load(term_entries + line->part_stride + v * SATEEN_LANES);
            a_im = sateen_without_gaps(a_im, x_re, has_gaps) * sign;
            re[v] = sateen_vec_fma(-a_im, x_im, re[v]);
            im[v] = sateen_vec_fma(a_im, x_re, sateen_vec_fma(a_re, x_im, im[v]));
        }
    }
    line->fetch = fetch;
#pragma GCC unroll 4
    for (int v = 0; v < vectors; v++) {
        sateen_vec_store(sums + v * SATEEN_LANES, re[v]);
        if (parts == 2) sateen_vec_store(sums + tiling->sum_plane + v * SATEEN_LANES, im[v]);
    }
}

/* The image of a line along the middle axis that is `least` or follows it most closely. */
SATEEN_ALWAYS_INLINE int image_from(const sateen_tiling *tiling, int line, int least)
{
    const int period = tiling->line_period;
    return period ? line - period * sateen_floor_div(line - least, period) : line;
}

SATEEN_ALWAYS_INLINE bool adds_to_tile(const sateen_tile *tile, const sateen_term_group *group,
                                       const int *line)
{
    return (unsigned)(line[0] - group->line[0]) < (unsigned)tile->extent[0] &&
           (unsigned)image_from(tile->tiling, line[1] - group->line[1], 0) <
               (unsigned)tile->extent[1];
}

SATEEN_ALWAYS_INLINE void add_group(const sateen_tile *tile, const sateen_term_group *group,
                                    line_entries *line, int parts, bool has_gaps)
{
    const sateen_tiling *tiling = tile->tiling;
    int i0 = line->line[0] - group->line[0],
        i1 = image_from(tiling, line->line[1] - group->line[1], 0);
    const double *x = tile->x + i0 * tiling->x_pitch[0] + i1 * tiling->x_pitch[1] + line->begin;
    double *sums = tile->sums + group->sums + i0 * tiling->sum_pitch[0] +
                   i1 * tiling->sum_pitch[1] + line->begin;
    const int count = line->count;
    int i = 0;
    for (; i + 3 * SATEEN_LANES < count; i += 4 * SATEEN_LANES)
        add_vectors(tiling, group, line, line->entries + i, x + i, sums + i, 4, parts, has_gaps);
    if (i + SATEEN_LANES < count) {
        add_vectors(tiling, group, line, line->entries + i, x + i, sums + i, 2, parts, has_gaps);
        i += 2 * SATEEN_LANES;
    }
    if (i < count)
        add_vectors(tiling, group, line, line->entries + i, x + i, sums + i, 1, parts, has_gaps);
}

static int first_line(const sateen_tile *tile)
{
    const sateen_tiling *tiling = tile->tiling;
    return tiling->line_period ? -tiling->first_owned_line - tile->begin[1] : tiling->line_low[1];
}

/* Steps through the lines that hold entries for a tile. */
static bool next_line(const sateen_tile *tile, int *line)
{
    const sateen_tiling *tiling = tile->tiling;
    const int end = tiling->line_period ? first_line(tile) + tiling->line_period
                                        : tile->extent[1] + tiling->line_high[1];
    if (++line[1] < end) return true;
    line[1] = first_line(tile);
    return ++line[0] < tile->extent[0] + tiling->line_high[0];
}

/* Where the entries of a line's cell are held, or false if it lies beyond an open end. */
static bool find_packed_cell(const sateen_band *band, int cell, int *held)
{
    int column = cell * band->column_shift;
    bool owned = cell >= 0 && cell * band->row_shift < band->rows;
    *held = owned ? cell : sateen_floor_div(sateen_band_wrap(band, column), band->column_shift);
    return owned || sateen_band_has_column(band, column);
}

SATEEN_ALWAYS_INLINE void sum_packed(const sateen_tile_lines *a, const sateen_tile *tile, int parts)
{
    const sateen_tiling *tiling = tile->tiling;
    line_entries line = {.part_stride = a->part_stride,
                         .line = {tiling->line_low[0], first_line(tile)},
                         .count = tile->extent[2]};
    /* Only whole lines are read from end to end. The pieces of longer ones are long themselves. */
    line.along_terms = tiling->tile[2] * tiling->bands[2].row_shift < tiling->bands[2].rows;
    const int64_t term_bytes =
        a->stride[1] * (int64_t)sizeof(double) / sateen_max(tiling->term_count, 1);
    line.fetch_step = term_bytes / sateen_ceil_div(line.count, SATEEN_LANES);
    const int64_t ahead = SATEEN_AHEAD_BYTES + 8 * term_bytes;
    sateen_tile_clear(tile);
    do {
        int held0, held1;
        if (!find_packed_cell(&tiling->bands[0], tile->begin[0] + line.line[0], &held0) ||
            !find_packed_cell(&tiling->bands[1], tile->begin[1] + line.line[1], &held1))
            continue;
        line.entries = a->data + held0 * a->stride[0] + held1 * a->stride[1] + tile->begin[2];
        for (int g = 0; g < tiling->group_count; g++) {
            const sateen_term_group *group = &tiling->groups[g];
            if (!adds_to_tile(tile, group, line.line)) continue;
            line.fetch = (uintptr_t)line.entries + ahead + group->done * term_bytes;
            add_group(tile, group, &line, parts, false);
        }
    } while (next_line(tile, line.line));
}

void SATEEN_ISA_NAME(sateen_sum_packed)(const void *matrix, const sateen_tile *tile)
{
    if (tile->tiling->parts == 1)
        sum_packed(matrix, tile, 1);
    else
        sum_packed(matrix, tile, 2);
}

/* Transposed products read the stored rows in their own order. They pack a chunk of a line, which
 * stays in the cache, and add it to the sums of all lines that it reaches. */

/* Finds the stored rows of one phase that a chunk reads, and returns their count in whole vectors.
 * Those that do not exist are stood in for by any other. */
static int find_rows(const sateen_tile_rows *a, const sateen_tile *tile, const double *line_rows,
                     int phase, const line_entries *line, const double **rows)
{
    const sateen_tiling *tiling = tile->tiling;
    const sateen_band *band = &tiling->bands[SATEEN_LANE_AXIS];
    const int count = line->count + tiling->high[2] - tiling->low[2], shift = band->column_shift;
    const int first = (tile->begin[2] + line->begin + tiling->low[2]) * shift + phase;
    const int last = first + (count - 1) * shift,
              padded = (count + SATEEN_LANES - 1) & -SATEEN_LANES;
    const int64_t stride = a->stride[2];
    if (first >= 0 && last < (band->period ? band->period : band->end_column)) {
        const double *row = line_rows + first * stride;
        for (int i = 0; i < count; i++) rows[i] = row + i * (shift * stride);
    } else {
        for (int i = 0, row = first; i < count; i++, row += shift)
            rows[i] =
                line_rows +
                (sateen_band_has_column(band, row) ? sateen_band_wrap(band, row) : 0) * stride;
    }
    for (int i = count; i < padded; i++) rows[i] = rows[count - 1];
    return padded;
}

SATEEN_ALWAYS_INLINE bool are_adjacent(const double *const *rows)
{
    for (int lane = 1; lane < SATEEN_LANES; lane++)
        if (rows[lane] != rows[0] + lane) return false;
    return true;
}

/* Packs the doubles first <= k < end of each row. */
static void pack_slice(const sateen_tile_rows *a, const double *const *all_rows, int count,
                       int first, int end, line_entries *line, int64_t fetch_step, double *to)
{
    const int64_t pitch = a->chunk_pitch, next_chunk = line->next_chunk;
    const int squares_end = a->dense && end - first >= SATEEN_LANES ? end : first;
    uintptr_t fetch = line->fetch;
    for (int i = 0; i < count; i += SATEEN_LANES, to += SATEEN_LANES) {
        const double *rows[SATEEN_LANES];
        memcpy(rows, all_rows + i, sizeof rows);
        int k = first;
        for (; k + SATEEN_LANES / 4 < squares_end; k += SATEEN_LANES) {
            int start = (int)sateen_min(k, end - SATEEN_LANES);
            sateen_vec square[SATEEN_LANES];
            sateen_load_square(rows, start, square);
#pragma GCC unroll 8
            for (int j = 0; j < SATEEN_LANES; j++, fetch += fetch_step) {
                if (next_chunk)
                    sateen_fetch((uintptr_t)(rows[j] + start) + next_chunk);
                else if (j * SATEEN_VECTOR_BYTES % (2 * SATEEN_LINE_BYTES) == 0)
                    sateen_fetch(fetch);
                sateen_vec_store(to + (start - first + j) * pitch, square[j]);
            }
        }
        for (bool adjacent = a->stride[2] == 1 && are_adjacent(rows); adjacent && k < end; k++) {
            const double *entries = rows[0] + a->offsets[k];
            sateen_fetch((uintptr_t)entries + next_chunk);
            sateen_vec_store(to + (k - first) * pitch, sateen_vec_load(entries));
        }
        for (; k < end; k++, fetch += fetch_step) {
            sateen_fetch(fetch);
            sateen_vec_store(to + (k - first) * pitch, sateen_gather_rows(rows, a->offsets[k]));
        }
    }
    line->fetch = fetch;
}

/* The offset of a stored line, or false if it lies beyond an open end. */
static bool find_stored_line(const sateen_tile_rows *a, const sateen_tile *tile, const int *line,
                             const int *phase, int64_t *offset)
{
    const int nearest[] = {line[0], image_from(tile->tiling, line[1], tile->tiling->line_low[1])};
    *offset = 0;
    for (int axis = 0; axis < 2; axis++) {
        const sateen_band *band = &tile->tiling->bands[axis];
        int row = (tile->begin[axis] + nearest[axis]) * band->column_shift + phase[axis];
        if (!sateen_band_has_column(band, row)) return false;
        *offset += sateen_band_wrap(band, row) * a->stride[axis];
    }
    return true;
}

/* Aims the prefetches at the rows that the chunk after this one adds. */
static void aim_at_next_chunk(const sateen_tile_rows *a, const sateen_tile *tile, const int *phase,
                              int64_t line_offset, line_entries *line)
{
    const sateen_tiling *tiling = tile->tiling;
    int next[2] = {line->line[0], line->line[1]}, cell = line->begin + line->count;
    if (cell < tile->extent[2] || !next_line(tile, next)) {
        memcpy(next, line->line, sizeof next);
        cell += tiling->high[2];
    } else {
        cell = 0;
    }
    int64_t offset;
    bool streams = a->dense && a->stride[2] == a->doubles;
    streams = find_stored_line(a, tile, next, phase, &offset) && streams;
    const int64_t cells_ahead = cell == 0 ? -line->begin : line->count;
    const int64_t ahead =
        offset - line_offset + cells_ahead * tiling->bands[2].column_shift * a->stride[2];
    line->next_chunk = streams ? 0 : ahead * (int64_t)sizeof(double);
    offset += ((int64_t)(tile->begin[2] + cell) * tiling->bands[2].column_shift +
               (int64_t)phase[2] * line->count) *
              a->stride[2];
    line->fetch = (uintptr_t)a->data + offset * sizeof(double);
    /* Packing and adding share the prefetches, by the vectors that each handles. */
    int64_t packed_cells =
        sateen_round_up(line->count + tiling->high[2] - tiling->low[2], SATEEN_LANES);
    int64_t added_cells = sateen_round_up(line->count, SATEEN_LANES);
    line->fetch_step =
        streams
            ? (SATEEN_VECTOR_BYTES * line->count / (packed_cells + added_cells) + 1) * tiling->parts
            : 0;
}

/* The groups up to the returned one that add to the tile use the doubles first <= k < end of a row,
 * which are few enough to stay in the nearest cache when they are packed. */
static const sateen_term_group *find_slice(const sateen_tile_rows *a, const sateen_tile *tile,
                                           const int *line, const sateen_term_group *group,
                                           const sateen_term_group *groups_end, int *first,
                                           int *end)
{
    int64_t low = group->first_entry, high = group->last_entry;
    int64_t most = sateen_max(SLICE_DOUBLES, 2 * (high - low));
    for (group++; group < groups_end; group++) {
        if (!adds_to_tile(tile, group, line)) continue;
        if (sateen_max(high, group->last_entry) - sateen_min(low, group->first_entry) > most) break;
        low = sateen_min(low, group->first_entry);
        high = sateen_max(high, group->last_entry);
    }
    *first = (int)low / a->chunk_pitch;
    *end = (int)high / a->chunk_pitch + tile->tiling->parts;
    return group;
}

/* The groups of one stored phase are those from `groups` up to `groups_end`. */
SATEEN_ALWAYS_INLINE void add_stored_line(const sateen_tile_rows *a, const sateen_tile *tile,
                                          const int *phase, const sateen_term_group *groups,
                                          const sateen_term_group *groups_end, line_entries *line,
                                          int parts, bool has_gaps)
{
    int64_t offset;
    if (!find_stored_line(a, tile, line->line, phase, &offset)) return;
    const double *rows[SATEEN_MOST_CHUNK_CELLS + SATEEN_MOST_SLOTS + 2 * SATEEN_MOST_LANES];
    for (line->begin = 0; line->begin < tile->extent[2]; line->begin += a->chunk) {
        line->count = (int)sateen_min(a->chunk, tile->extent[2] - line->begin);
        aim_at_next_chunk(a, tile, phase, offset, line);
        int count = find_rows(a, tile, a->data + offset, phase[2], line, rows);
        for (const sateen_term_group *group = groups; group < groups_end;) {
            if (!adds_to_tile(tile, group, line->line)) {
                group++;
                continue;
            }
            int first, end;
            const sateen_term_group *slice_end =
                find_slice(a, tile, line->line, group, groups_end, &first, &end);
            pack_slice(a, rows, count, first, end, line, line->fetch_step / parts, tile->extra);
            line->origin = -(int64_t)first * a->chunk_pitch;
            for (; group < slice_end; group++)
                if (adds_to_tile(tile, group, line->line))
                    add_group(tile, group, line, parts, has_gaps);
        }
    }
}

SATEEN_ALWAYS_INLINE void sum_columns(const sateen_tile_rows *a, const sateen_tile *tile, int parts,
                                      bool has_gaps)
{
    const sateen_tiling *tiling = tile->tiling;
    const sateen_band *bands = tiling->bands;
    const int shifts[] = {bands[0].column_shift, bands[1].column_shift, bands[2].column_shift};
    const sateen_term_group *all_end = tiling->groups + tiling->group_count;
    line_entries line = {.entries = tile->extra - tiling->low[2],
                         .part_stride = a->chunk_pitch,
                         .line = {tiling->line_low[0], first_line(tile)}};
    sateen_tile_clear(tile);
    do {
        for (const sateen_term_group *groups = tiling->groups, *end; groups < all_end;
             groups = end) {
            for (end = groups; end < all_end && end->stored_phase == groups->stored_phase;) end++;
            int phase[SATEEN_AXES];
            sateen_unravel(groups->stored_phase, shifts, phase);
            add_stored_line(a, tile, phase, groups, end, &line, parts, has_gaps);
        }
    } while (next_line(tile, line.line));
}

void SATEEN_ISA_NAME(sateen_sum_columns)(const void *matrix, const sateen_tile *tile)
{
    if (tile->tiling->parts == 2)
        sum_columns(matrix, tile, 2, true);
    else if (tile->has_gaps)
        sum_columns(matrix, tile, 1, true);
    else
        sum_columns(matrix, tile, 1, false);
}
