/* Lanes run across cells, which transposes bring into vectors and back. */
#include "field/lanes.h"
#include "field/triangle.h"
#include "field/weak_cells.h"

typedef struct {
    int cdim, side, points, modes;
    bool has_constant_cubes; /* Where cubes are small, loops would cost the most. */
    bool is_small;           /* See run_small(). */
} basis_shape;

/* A thread's tables and workspace. */
typedef struct {
    const sateen_algebra *algebra;
    const sateen_line_algebra *lines;
    sateen_vec *factor, *values, *triangle;
    sateen_vec *factor_cube, *value_cube, *spare_cube;
} workbench;

/* Multiplies each line of `from[outer][columns][inner]` by a matrix. */
SATEEN_ALWAYS_INLINE void multiply_lines(int64_t rows, int64_t columns,
                                         const double *restrict matrix, int64_t outer,
                                         int64_t inner, const sateen_vec *restrict from,
                                         sateen_vec *restrict to)
{
    for (; outer > 0; outer--, from += columns * inner, to += rows * inner) {
        for (int64_t i = 0; i < inner; i++) {
#pragma GCC unroll 10
            for (int64_t row = 0; row < rows; row++) {
                sateen_vec sum = matrix[row * columns] * from[i];
#pragma GCC unroll 5
                for (int64_t k = 1; k < columns; k++)
                    sum = sateen_vec_fma(sateen_vec_splat(matrix[row * columns + k]),
                                         from[k * inner + i], sum);
                to[row * inner + i] = sum;
            }
        }
    }
}

/* Applies a matrix in every direction, back and forth between `cube` and `spare`. It ends in the
 * first after an even count of directions. */
SATEEN_ALWAYS_INLINE void transform_by(int rows, int columns, const double *matrix, int cdim,
                                       sateen_vec *cube, sateen_vec *spare)
{
    for (int j = cdim - 1, inner = 1; j >= 0; j--, inner *= rows) {
        sateen_vec *from = cube;
        multiply_lines(rows, columns, matrix, sateen_cube_size(columns, j), inner, from, spare);
        cube = spare;
        spare = from;
    }
}

/* The matrices of orders 2 and 3 have constant sizes, which keeps them in registers. */
SATEEN_OUT_OF_LINE void transform_large(int rows, int columns, const double *matrix, int cdim,
                                        sateen_vec *cube, sateen_vec *spare)
{
    if (rows == 4 && columns == 3)
        transform_by(4, 3, matrix, cdim, cube, spare);
    else if (rows == 3 && columns == 4)
        transform_by(3, 4, matrix, cdim, cube, spare);
    else if (rows == 6 && columns == 3)
        transform_by(6, 3, matrix, cdim, cube, spare);
    else if (rows == 5 && columns == 4)
        transform_by(5, 4, matrix, cdim, cube, spare);
    else if (rows == 4 && columns == 5)
        transform_by(4, 5, matrix, cdim, cube, spare);
    else if (rows == 10 && columns == 4)
        transform_by(10, 4, matrix, cdim, cube, spare);
    else
        transform_by(rows, columns, matrix, cdim, cube, spare);
}

SATEEN_ALWAYS_INLINE void transform(basis_shape shape, int rows, int columns, const double *matrix,
                                    sateen_vec *cube, sateen_vec *spare)
{
    if (!shape.has_constant_cubes) {
        transform_large(rows, columns, matrix, shape.cdim, cube, spare);
        return;
    }
    int cdim = shape.cdim;
    multiply_lines(rows, columns, matrix, sateen_cube_size(columns, cdim - 1), 1, cube, spare);
    if (cdim > 1) multiply_lines(rows, columns, matrix, cdim > 2 ? columns : 1, rows, spare, cube);
    if (cdim > 2) multiply_lines(rows, columns, matrix, 1, (int64_t)rows * rows, cube, spare);
}

/* A small basis has its directions reversed, which is of no account, and so needs no table. */
SATEEN_ALWAYS_INLINE int look_up(basis_shape shape, const uint8_t *places_or_modes, int i)
{
    return shape.is_small ? sateen_linear_bits(shape.cdim, i) : places_or_modes[i];
}

/* From an expansion to a cube of `rows` points or pairs in each direction. */
SATEEN_ALWAYS_INLINE void expand(basis_shape shape, const workbench *bench,
                                 const sateen_vec *expansion, int rows, const double *matrix,
                                 sateen_vec *cube)
{
    sateen_vec *degrees = shape.cdim % 2 ? bench->spare_cube : cube;
    for (int place = 0; place < sateen_cube_size(shape.side, shape.cdim); place++)
        degrees[place] = expansion[look_up(shape, bench->lines->mode_at, place)];
    transform(shape, rows, shape.side, matrix, degrees, shape.cdim % 2 ? cube : bench->spare_cube);
}

/* Multiplies or divides the values by the factor, whose cube holds it at the points. */
SATEEN_ALWAYS_INLINE void combine_at_points(basis_shape shape, const workbench *bench, bool divides)
{
    const sateen_line_algebra *lines = bench->lines;
    sateen_vec *factor = bench->factor_cube, *values = bench->value_cube;
    expand(shape, bench, bench->values, shape.points, lines->to_points, values);
    for (int i = 0; i < sateen_cube_size(shape.points, shape.cdim); i++)
        values[i] = divides ? values[i] / factor[i] : values[i] * factor[i];
    transform(shape, shape.side, shape.points, lines->to_modes, values, bench->spare_cube);
    if (shape.cdim % 2) values = bench->spare_cube;
    for (int k = 0; k < shape.modes; k++)
        bench->values[k] = values[look_up(shape, lines->places, k)];
}

/* Two probes at a time, each with the rounding of sateen_probe_value(). */
SATEEN_OUT_OF_LINE sateen_vec_mask find_dips(const sateen_algebra *algebra,
                                             const sateen_vec *divisor)
{
    sateen_vec_mask dips = {0};
    int64_t count = algebra->probe_count;
    for (int probe = 0; probe < count; probe += 2) {
        const double *modes = algebra->probes + sateen_min(probe, count - 2);
        sateen_vec values[2] = {0};
        for (int k = 0; k < algebra->modes; k++, modes += count) {
            values[0] += modes[0] * divisor[k];
            values[1] += modes[1] * divisor[k];
        }
        dips |= (values[0] < 0.0) | (values[1] < 0.0);
    }
    return dips;
}

/* Makes ready for any number of components. Returns the lanes that need special care. */
SATEEN_ALWAYS_INLINE sateen_vec_mask prepare_factor(basis_shape shape, const workbench *bench,
                                                    bool divides)
{
    const sateen_line_algebra *lines = bench->lines;
    sateen_vec_mask dips =
        divides ? find_dips(bench->algebra, bench->factor) : (sateen_vec_mask){0};
    if (!divides || shape.side == 2) {
        expand(shape, bench, bench->factor, shape.points, lines->to_points, bench->factor_cube);
        return dips;
    }
    expand(shape, bench, bench->factor, shape.side * (shape.side + 1) / 2, lines->to_pairs,
           bench->factor_cube);
    return dips | ~sateen_triangle_factorize(shape.modes, lines->entries, bench->factor_cube,
                                             SATEEN_LEAST_PIVOT(bench->factor[0]), bench->triangle);
}

/* Returns the lanes whose quotient is not finite. */
SATEEN_ALWAYS_INLINE sateen_vec_mask apply_factor(basis_shape shape, const workbench *bench,
                                                  bool divides)
{
    if (!divides || shape.side == 2)
        combine_at_points(shape, bench, divides && shape.side == 2);
    else
        sateen_triangle_solve(shape.modes, bench->triangle, bench->values);
    sateen_vec_mask zeros = {0};
    for (int k = 0; divides && k < shape.modes; k++)
        zeros |= (sateen_vec_mask)(0.0 * bench->values[k]);
    return (sateen_vec)zeros != 0.0;
}

/* The cells of one vector. Spare lanes repeat the last. */
typedef struct {
    sateen_lane_starts factors, fields, outs;
    int64_t position, count;
} cell_batch;

/* Points the lanes from `first` on at a run of neighbouring cells. */
SATEEN_ALWAYS_INLINE void aim_lanes(const sateen_cell_array *array, const sateen_cell *cell,
                                    int inner, int64_t first, int64_t run,
                                    sateen_lane_starts starts)
{
    double *start = sateen_cell_values(array, cell);
    for (int64_t i = 0; first + i < SATEEN_LANES; i++)
        starts[first + i] = start + sateen_min(i, run - 1) * array->stride[inner];
}

/* Takes runs of neighbours along `inner`, the last direction that is more than one cell thick. */
SATEEN_OUT_OF_LINE void take_runs(const sateen_weak_job *job, int inner, sateen_cell *next,
                                  cell_batch *restrict batch)
{
    const sateen_cells *box = &job->common.cells;
    int64_t lane = 0;
    do {
        int64_t left = box->begin[inner] + box->extent[inner] - next->index[inner];
        int64_t run = sateen_min(left, batch->count - lane);
        aim_lanes(&job->factor, next, inner, lane, run, batch->factors);
        aim_lanes(&job->field, next, inner, lane, run, batch->fields);
        aim_lanes(&job->out, next, inner, lane, run, batch->outs);
        lane += run;
        next->position += run;
        next->index[inner] += run;
        if (run == left) *next = sateen_cell_at(box, next->position);
    } while (lane < batch->count);
}

/* Within a run, each batch is the one before, moved on. */
SATEEN_ALWAYS_INLINE void take_cells(const sateen_weak_job *job, int inner, int64_t end,
                                     sateen_cell *next, cell_batch *restrict batch)
{
    int64_t behind = next->index[inner] - job->common.cells.begin[inner];
    bool follows = batch->count > 0 && batch->position + SATEEN_LANES == next->position &&
                   behind >= SATEEN_LANES &&
                   behind + SATEEN_LANES < job->common.cells.extent[inner];
    batch->position = next->position;
    batch->count = sateen_min(end - next->position, SATEEN_LANES);
    if (!follows || batch->count < SATEEN_LANES) {
        take_runs(job, inner, next, batch);
        return;
    }
    for (int i = 0; i < SATEEN_LANES; i++) {
        batch->factors[i] += SATEEN_LANES * job->factor.stride[inner];
        batch->fields[i] += SATEEN_LANES * job->field.stride[inner];
        batch->outs[i] += SATEEN_LANES * job->out.stride[inner];
    }
    next->position += SATEEN_LANES;
    next->index[inner] += SATEEN_LANES;
}

SATEEN_OUT_OF_LINE void store_regular_lanes(const sateen_vec *values, int modes,
                                            const cell_batch *batch, int64_t offset,
                                            sateen_vec_mask is_irregular)
{
    for (int i = 0; i < batch->count; i++)
        for (int k = 0; !is_irregular[i] && k < modes; k++)
            batch->outs[i][offset + k] = values[k][i];
}

/* Redoes the irregular lanes one by one, and keeps the first fault. */
SATEEN_OUT_OF_LINE void finish_quotients(const sateen_weak_job *job, const sateen_vec *divisor,
                                         double *room, const cell_batch *batch,
                                         sateen_vec_mask is_irregular, sateen_vec_mask is_infinite,
                                         sateen_cell_record *first)
{
    for (int i = 0; i < batch->count; i++) {
        if (!is_irregular[i] && !is_infinite[i]) continue;
        sateen_cell cell = sateen_cell_at(&job->common.cells, batch->position + i);
        sateen_cell_fault fault =
            is_irregular[i] ? sateen_divide_with_care(job, &cell, room)
                            : sateen_weak_fault(&job->common.algebra, false, divisor[0][i]);
        if (fault.kind && !first->fault.kind) *first = (sateen_cell_record){fault, cell};
    }
}

/* Multiplies whole vectors of cells that follow one another in memory, up to the last in their run.
 */
SATEEN_ALWAYS_INLINE void multiply_packed(basis_shape shape, const sateen_weak_job *job,
                                          const workbench *bench, int inner, int64_t end,
                                          sateen_cell *next)
{
    const sateen_cells *box = &job->common.cells;
    int64_t left = box->begin[inner] + box->extent[inner] - next->index[inner];
    int64_t count = (sateen_min(left, end - next->position) - 1) / SATEEN_LANES * SATEEN_LANES;
    const double *factor = sateen_cell_values(&job->factor, next);
    const double *field = sateen_cell_values(&job->field, next);
    double *out = sateen_cell_values(&job->out, next);
    for (int64_t at = 0; at < count * shape.modes; at += (int64_t)SATEEN_LANES * shape.modes) {
        sateen_gather_packed(factor + at, shape.modes, bench->factor);
        sateen_gather_packed(field + at, shape.modes, bench->values);
        prepare_factor(shape, bench, false);
        apply_factor(shape, bench, false);
        sateen_scatter_packed(bench->values, shape.modes, out + at);
    }
    next->position += count;
    next->index[inner] += count;
}

SATEEN_ALWAYS_INLINE sateen_cell_record run_cells(basis_shape shape, const sateen_weak_job *job,
                                                  const workbench *bench, int64_t begin,
                                                  int64_t end)
{
    int inner = 2;
    while (inner > 0 && job->common.cells.extent[inner] == 1) inner--;
    bool divides = job->divides;
    bool packs = shape.is_small && shape.modes <= SATEEN_MOST_PACKED_MODES && !divides &&
                 job->factor.stride[inner] == shape.modes &&
                 job->field.stride[inner] == shape.modes && job->out.stride[inner] == shape.modes;
    sateen_cell_record first = {.cell.position = INT64_MAX};
    cell_batch batch = {0};
    for (sateen_cell next = sateen_cell_at(&job->common.cells, begin); next.position < end;) {
        if (packs) multiply_packed(shape, job, bench, inner, end, &next);
        take_cells(job, inner, end, &next, &batch);
        sateen_gather_lanes(batch.factors, 0, shape.modes, bench->factor);
        sateen_vec_mask is_irregular = prepare_factor(shape, bench, divides), is_infinite = {0};
        bool has_irregular = divides && sateen_vec_any(is_irregular);
        for (int64_t at = 0; at < job->components * shape.modes; at += shape.modes) {
            sateen_gather_lanes(batch.fields, at, shape.modes, bench->values);
            is_infinite |= apply_factor(shape, bench, divides);
            if (has_irregular)
                store_regular_lanes(bench->values, shape.modes, &batch, at, is_irregular);
            else
                sateen_scatter_lanes(bench->values, shape.modes, batch.outs, at);
        }
        if (divides && sateen_vec_any(is_irregular | is_infinite))
            finish_quotients(job, bench->factor, (double *)bench->triangle, &batch, is_irregular,
                             is_infinite, &first);
    }
    return first;
}

/* At order 1, and in 1D up to order 3, the cubes are few enough to stay in registers. */
SATEEN_ALWAYS_INLINE sateen_cell_record run_small(int cdim, int order, const sateen_weak_job *job,
                                                  workbench bench, int64_t begin, int64_t end)
{
    enum { MOST_VALUES = 10 };
    sateen_vec factor[MOST_VALUES], values[MOST_VALUES];
    sateen_vec factor_cube[MOST_VALUES], value_cube[MOST_VALUES], spare_cube[MOST_VALUES];
    bench = (workbench){bench.algebra,  bench.lines, factor,     values,
                        bench.triangle, factor_cube, value_cube, spare_cube};
    basis_shape shape = {
        cdim, order + 1, sateen_product_points(order), sateen_cube_size(order + 1, cdim),
        true, true};
    return run_cells(shape, job, &bench, begin, end);
}

static workbench lay_out(const sateen_algebra *algebra, const sateen_line_algebra *lines,
                         sateen_vec *workspace)
{
    sateen_weak_room room = sateen_weak_room_of(algebra, lines);
    workbench bench = {algebra, lines, .factor = workspace, .values = workspace + room.expansion};
    bench.factor_cube = bench.values + room.expansion;
    bench.value_cube = bench.factor_cube + room.cube;
    bench.spare_cube = bench.value_cube + room.cube;
    bench.triangle = bench.spare_cube + room.cube;
    bench.factor[algebra->modes] = bench.values[algebra->modes] = (sateen_vec){0};
    return bench;
}

sateen_cell_record SATEEN_ISA_NAME(sateen_weak_lanes)(const sateen_weak_job *job,
                                                      const sateen_line_algebra *lines,
                                                      int64_t begin, int64_t end, void *workspace)
{
    const workbench bench = lay_out(&job->common.algebra, lines, workspace);
    int cdim = bench.algebra->cdim, order = lines->side - 1;
    if (cdim == 1 && order == 1) return run_small(1, 1, job, bench, begin, end);
    if (cdim == 1 && order == 2) return run_small(1, 2, job, bench, begin, end);
    if (cdim == 1 && order == 3) return run_small(1, 3, job, bench, begin, end);
    if (cdim == 2 && order == 1) return run_small(2, 1, job, bench, begin, end);
    if (cdim == 3 && order == 1) return run_small(3, 1, job, bench, begin, end);
    int modes = bench.algebra->modes;
    if (cdim == 2 && order == 2) {
        basis_shape shape = {2, 3, sateen_product_points(2), modes, true, false};
        return run_cells(shape, job, &bench, begin, end);
    }
    basis_shape shape = {cdim, lines->side, lines->points, modes, false, false};
    return run_cells(shape, job, &bench, begin, end);
}
