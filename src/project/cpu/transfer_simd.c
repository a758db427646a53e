/* Moves data between a block's rows and the arrays, tables and coordinates of its cells. */
#include "grid/kernels/coordinate.h"
#include "project/cpu/block.h"
#include "project/cpu/stream.h"
#include "runtime/integer.h"

#if SATEEN_LANES == 8
#define LOW_HALVES 0, 8, 1, 9, 2, 10, 3, 11
#define HIGH_HALVES 4, 12, 5, 13, 6, 14, 7, 15
#elif SATEEN_LANES == 4
#define LOW_HALVES 0, 4, 1, 5
#define HIGH_HALVES 2, 6, 3, 7
#else
#define LOW_HALVES 0, 2
#define HIGH_HALVES 1, 3
#endif

/* Lanes whose cells are evenly spaced in an array. */
typedef struct {
    int64_t offset, step;
    int length;
} span;

/* Finds the block's cells in an array with these strides, and counts the spans that they make. */
static int find_spans(const sateen_block *block, const int64_t *strides, span *spans)
{
    int count = 0, ndim = block->job->slab->box.ndim;
    int64_t step = strides[block->along];
    for (const sateen_row *row = block->rows; row < block->rows + block->row_count; row++) {
        int64_t offset = sateen_row_offset(row, strides, ndim);
        if (count > 0 && offset == spans[count - 1].offset + spans[count - 1].length * step)
            spans[count - 1].length += row->length;
        else
            spans[count++] = (span){offset, step, row->length};
    }
    return count;
}

/* As above, for all lanes. */
static int find_padded_spans(const sateen_block *block, const int64_t *strides, span *spans)
{
    int count = find_spans(block, strides, spans);
    if (block->cells == block->width) return count;
    span last = spans[count - 1];
    spans[count] =
        (span){last.offset + (last.length - 1) * last.step, 0, block->width - block->cells};
    return count + 1;
}

static void fill(double *to, int count, double value)
{
    for (int i = 0; i < count; i += SATEEN_LANES) sateen_vec_store(to + i, sateen_vec_splat(value));
}

/* A span's last vector may spill into lanes that a later span writes, or into the spare row. */
static void read_table(const sateen_block *block, const sateen_instruction *instruction, double *to)
{
    const sateen_slab *slab = block->job->slab;
    sateen_place place = block->job->schedule->places[instruction->node];
    const sateen_table_view *view = &slab->tables[place.table->index];
    int64_t strides[SATEEN_MAX_DIM], stride = view->stride;
    sateen_table_strides(slab, place.table, strides);
    span spans[SATEEN_WIDEST_BLOCK];
    int count = find_padded_spans(block, strides, spans), rows = instruction->rows;
    const double *from = block->job->workspace + view->offset + place.column * stride * rows;
    for (int row = 0; row < rows; row++, from += stride) {
        for (int s = 0; s < count; s++) {
            const double *source = from + spans[s].offset;
            int length = spans[s].length;
            if (spans[s].step == 0)
                fill(to, length, *source);
            else
                for (int i = 0; i < length; i += SATEEN_LANES)
                    sateen_vec_store(to + i, sateen_vec_load(source + i));
            to += length;
        }
    }
}

static void find_offsets(const sateen_block *block, const int64_t *strides, int64_t *offsets)
{
    span spans[SATEEN_WIDEST_BLOCK];
    int count = find_padded_spans(block, strides, spans);
    for (int s = 0; s < count; s++)
        for (int i = 0; i < spans[s].length; i++) *offsets++ = spans[s].offset + i * spans[s].step;
}

static void read_cells(const sateen_block *block, int direction, double *to)
{
    int64_t strides[SATEEN_MAX_DIM] = {0}, begin = block->job->slab->box.begin[direction];
    strides[direction] = 1;
    sateen_vec lanes;
    for (int i = 0; i < SATEEN_LANES; i++) lanes[i] = i;
    span spans[SATEEN_WIDEST_BLOCK];
    int count = find_padded_spans(block, strides, spans);
    for (int s = 0; s < count; s++) {
        double first = (double)(begin + spans[s].offset), step = (double)spans[s].step;
        for (int i = 0; i < spans[s].length; i += SATEEN_LANES)
            sateen_vec_store(to + i, first + (lanes + (double)i) * step);
        to += spans[s].length;
    }
}

static void read_coordinates(const sateen_block *block, const sateen_instruction *instruction,
                             int j, double *restrict to)
{
    const sateen_grid *grid = &block->job->problem->grid;
    double lower = grid->lower[j], upper = grid->upper[j], count = (double)grid->cells[j];
    double cells[SATEEN_WIDEST_BLOCK + SATEEN_LANES];
    read_cells(block, j, cells);
    int width = block->width;
    for (int row = 0; row < instruction->rows; row++, to += width) {
        double xi = instruction->constants[row];
#pragma omp simd
        for (int i = 0; i < width; i++)
            to[i] = sateen_coordinate(lower, upper, count, cells[i], xi);
    }
}

static void read_input(const sateen_block *block, int points, int64_t component, double *to)
{
    const sateen_slab *slab = block->job->slab;
    int64_t offsets[SATEEN_WIDEST_BLOCK], width = block->width;
    int64_t components = block->job->schedule->result->output_count;
    find_offsets(block, slab->value_strides, offsets);
    for (int first = 0; first < width; first += SATEEN_LANES) {
        int p = 0;
        for (; components == 1 && p + SATEEN_LANES <= points; p += SATEEN_LANES) {
            sateen_vec tile[SATEEN_LANES];
            for (int i = 0; i < SATEEN_LANES; i++)
                tile[i] = sateen_vec_load(slab->values + offsets[first + i] + p);
            sateen_vec_transpose(tile);
            for (int i = 0; i < SATEEN_LANES; i++)
                sateen_vec_store(to + (p + i) * width + first, tile[i]);
        }
        for (; p < points; p++)
            for (int i = first; i < first + SATEEN_LANES; i++)
                to[p * width + i] = slab->values[offsets[i] + p * components + component];
    }
}

void SATEEN_ISA_NAME(sateen_block_fetch)(const sateen_block *block,
                                         const sateen_instruction *instruction)
{
    const sateen_expression *node = &block->job->problem->graph.nodes[instruction->node];
    double *to = block->values + (int64_t)instruction->to.row * block->width;
    if (instruction->action == SATEEN_DO_READ)
        read_table(block, instruction, to);
    else if (sateen_is_uniform(node))
        fill(to, block->width, block->job->slab->uniforms[instruction->node]);
    else if (node->op == SATEEN_OP_COORDINATE)
        read_coordinates(block, instruction, (int)node->index, to);
    else if (node->op == SATEEN_OP_CELL)
        read_cells(block, (int)node->index, to);
    else if (node->op == SATEEN_OP_INPUT)
        read_input(block, instruction->rows, node->index, to);
    else
        for (int64_t row = 0; row < instruction->rows; row++)
            fill(to + row * block->width, block->width, instruction->constants[row]);
}

/* As stage(), for a power of two of rows. Each round zips the first half with the second. */
SATEEN_ALWAYS_INLINE void interleave(const double *restrict from, int64_t rows, int64_t width,
                                     int cells, double *restrict to)
{
    for (int64_t first = 0; first < cells; first += SATEEN_LANES) {
        sateen_vec tile[4], zipped[4];
        for (int64_t i = 0; i < rows; i++) tile[i] = sateen_vec_load(from + i * width + first);
        for (int64_t round = 1; round < rows; round *= 2) {
            for (int64_t i = 0; i < rows / 2; i++) {
                zipped[2 * i] = sateen_vec_shuffle(tile[i], tile[i + rows / 2], LOW_HALVES);
                zipped[2 * i + 1] = sateen_vec_shuffle(tile[i], tile[i + rows / 2], HIGH_HALVES);
            }
            for (int64_t i = 0; i < rows; i++) tile[i] = zipped[i];
        }
        for (int64_t i = 0; i < rows; i++)
            sateen_vec_store(to + first * rows + i * SATEEN_LANES, tile[i]);
    }
}

/* Transposes rows into cells. A last tile overlaps the one before, or else spills into the next
 * cell, which is written after it. */
static void stage(const double *restrict from, int64_t rows, int width, int cells,
                  double *restrict to)
{
    for (int first = 0; first < cells; first += SATEEN_LANES) {
        for (int64_t next = 0; next < rows; next += SATEEN_LANES) {
            int64_t row = sateen_max(0, sateen_min(next, rows - SATEEN_LANES));
            sateen_vec tile[SATEEN_LANES];
#pragma GCC unroll 8
            for (int i = 0; i < SATEEN_LANES; i++)
                tile[i] = sateen_vec_load(from + sateen_min(row + i, rows - 1) * width + first);
            sateen_vec_transpose(tile);
#pragma GCC unroll 8
            for (int i = 0; i < SATEEN_LANES; i++)
                sateen_vec_store(to + (first + i) * rows + row, tile[i]);
        }
    }
}

void SATEEN_ISA_NAME(sateen_block_deliver)(const sateen_block *block, const double *coefficients,
                                           double *staging)
{
    const sateen_job *job = block->job;
    int64_t rows = sateen_coefficient_rows(job->problem, job->program->pass);
    span spans[SATEEN_WIDEST_BLOCK];
    int count = find_spans(block, job->slab->out_strides, spans);
    bool is_direct = (rows == 2 || rows == 4) && count == 1 && spans[0].step == rows &&
                     block->cells % SATEEN_LANES == 0 && !job->streams;
    if (is_direct) staging = job->slab->out + spans[0].offset;
    if (rows == 2)
        interleave(coefficients, 2, block->width, block->cells, staging);
    else if (rows == 4)
        interleave(coefficients, 4, block->width, block->cells, staging);
    else if (rows > 1)
        stage(coefficients, rows, block->width, block->cells, staging);
    if (is_direct) return;
    const double *from = rows > 1 ? staging : coefficients;
    for (int s = 0; s < count; s++) {
        int together = spans[s].step == rows ? spans[s].length : 1;
        for (int i = 0; i < spans[s].length; i += together, from += together * rows) {
            double *to = job->slab->out + spans[s].offset + i * spans[s].step;
            if (job->streams)
                sateen_stream_copy(to, from, together * rows);
            else
                memcpy(to, from, (size_t)(together * rows) * sizeof *to);
        }
    }
}
