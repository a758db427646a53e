/* The loops of a pass on the GPU. A block takes Pass::cells consecutive cells and one group of
 * outputs. A thread takes one cell and some outer slots, and Pass::evaluate() does all inner slots
 * of one in registers. Outer directions are then contracted in shared memory, where each cell has
 * a row, and the block writes its rows out together.
 *
 * Loops over a block's items stay rolled: unrolling them only makes compiling slower.
 *
 * The including source defines `sateen_arguments` and the Pass types: see project/gpu/emit.c. */
#include "function/kernels/operations.h"
#include "grid/kernels/coordinate.h"
#include "project/gpu/kernels/arguments.h"

/* A long function calls its costly operations, which keeps it quick to compile. */
#define SATEEN_DEFINE_CALLED(id, ...)                                       \
    SATEEN_NOINLINE double sateen_called_##id(double a, double b, double c) \
    {                                                                       \
        return sateen_op_##id(a, b, c);                                     \
    }

/* Runs a part of a very long function as a function of its own. */
template <class Part> SATEEN_NOINLINE void sateen_apart(const Part &part)
{
    part();
}

/* A cell, counted from the start of the slab. */
struct sateen_cell {
    uint32_t index[SATEEN_PASS_DIRECTIONS];
};

template <unsigned directions>
SATEEN_INLINE sateen_cell sateen_locate(const sateen_arguments &args, uint32_t position)
{
    sateen_cell cell = {};
    SATEEN_UNROLL
    for (int j = SATEEN_PASS_DIRECTIONS - 1; j >= 0; j--) {
        if (!(directions >> j & 1)) continue;
        uint32_t extent = args.slab.axes[j].extent;
        bool is_first = (directions & ((1U << j) - 1)) == 0;
        cell.index[j] = is_first ? position : position % extent;
        position /= extent;
    }
    return cell;
}

SATEEN_INLINE double sateen_cell_number(const sateen_arguments &args, const sateen_cell &cell,
                                        int j)
{
    return (double)(args.slab.axes[j].begin + cell.index[j]);
}

SATEEN_INLINE double sateen_cell_coordinate(const sateen_arguments &args, const sateen_cell &cell,
                                            int j, double xi)
{
    return sateen_coordinate(args.slab.axes[j].lower, args.slab.axes[j].upper,
                             args.slab.axes[j].cells, sateen_cell_number(args, cell, j), xi);
}

/* Where the workspace has the cell's entry in a table's first row. */
template <unsigned directions>
SATEEN_INLINE int sateen_find_entry(const sateen_arguments &args, const sateen_cell &cell,
                                    int table)
{
    uint32_t position = 0;
    SATEEN_UNROLL
    for (int j = 0; j < SATEEN_PASS_DIRECTIONS; j++)
        if (directions >> j & 1)
            position = position * (uint32_t)args.slab.axes[j].extent + cell.index[j];
    return args.tables[table].offset + (int)position;
}

SATEEN_INLINE double sateen_read(const sateen_arguments &args, int table, int entry, int outer_row,
                                 int inner_row)
{
    int stride = args.tables[table].stride;
    return __ldg(args.slab.workspace + (entry + outer_row * stride) + (int64_t)inner_row * stride);
}

SATEEN_INLINE const double *sateen_cell_values(const sateen_arguments &args,
                                               const sateen_cell &cell)
{
    int64_t offset = 0;
    SATEEN_UNROLL
    for (int j = 0; j < SATEEN_PASS_DIRECTIONS; j++)
        offset += cell.index[j] * args.slab.axes[j].value_stride;
    return args.slab.values + offset;
}

/* Contracts one direction, from one part of each row to another. See sateen_contraction. */
template <class Pass, int points, int modes, int lines, int step>
SATEEN_INLINE void sateen_contract(double *from, int from_slots, double *to, int to_slots,
                                   const double (&matrix)[modes * points], const short *firsts,
                                   const short *targets)
{
    SATEEN_ROLLED
    for (int item = threadIdx.x; item < Pass::cells * lines * Pass::group_size;
         item += SATEEN_PASS_THREADS) {
        int row = item % Pass::cells * Pass::row, line = item / Pass::cells % lines;
        int output = item / (Pass::cells * lines);
        const double *first = from + row + output * from_slots + firsts[line];
        double values[points];
        SATEEN_UNROLL
        for (int p = 0; p < points; p++) values[p] = first[p * step];
        SATEEN_UNROLL
        for (int e = 0; e < modes; e++) {
            int target = targets[line * modes + e];
            if (target < 0) break;
            double sum = matrix[e * points] * values[0];
            SATEEN_UNROLL
            for (int p = 1; p < points; p++) sum = fma(matrix[e * points + p], values[p], sum);
            to[row + output * to_slots + target] = sum;
        }
    }
    __syncthreads();
}

/* What a block works on. Shared memory starts with the cells' offsets in the output. */
struct sateen_tile {
    uint32_t first;
    int count, group;
};

template <class Pass> SATEEN_INLINE sateen_tile sateen_find_tile(uint32_t block, uint32_t cells)
{
    uint32_t first = block / Pass::groups * Pass::cells;
    return {first, (int)min(cells - first, (uint32_t)Pass::cells), (int)(block % Pass::groups)};
}

template <class Pass>
SATEEN_INLINE const double *sateen_compute(const sateen_arguments &args, sateen_tile tile)
{
    SATEEN_SHARED(int64_t, offsets);
    double *rows = (double *)(offsets + Pass::cells);
    int lane = threadIdx.x % Pass::cells;
    sateen_cell cell =
        sateen_locate<Pass::directions>(args, tile.first + min(lane, tile.count - 1));
    if (Pass::is_result && threadIdx.x < Pass::cells) {
        int64_t offset = 0;
        SATEEN_UNROLL
        for (int j = 0; j < SATEEN_PASS_DIRECTIONS; j++)
            offset += cell.index[j] * args.slab.axes[j].out_stride;
        offsets[lane] = offset;
    }
    SATEEN_ROLLED
    for (int outer = threadIdx.x / Pass::cells; outer < Pass::outer;
         outer += SATEEN_PASS_THREADS / Pass::cells)
        Pass::evaluate(args, cell, tile.group, outer, rows + lane * Pass::row);
    __syncthreads();
    return Pass::contract(rows);
}

template <class Pass>
SATEEN_INLINE void sateen_fill_table(const sateen_arguments &args, uint32_t block)
{
    const sateen_gpu_table &table = args.tables[Pass::index];
    sateen_tile tile = sateen_find_tile<Pass>(block, table.cells);
    const double *rows = sateen_compute<Pass>(args, tile);
    int lane = threadIdx.x % Pass::cells, first_output = tile.group * Pass::group_size;
    if (lane >= tile.count) return;
    int count = min(Pass::group_size, Pass::outputs - first_output) * Pass::slots;
    double *to = args.slab.workspace + table.offset + tile.first + lane;
    SATEEN_ROLLED
    for (int i = threadIdx.x / Pass::cells; i < count; i += SATEEN_PASS_THREADS / Pass::cells)
        to[(first_output * Pass::slots + i) * table.stride] = rows[lane * Pass::row + i];
}

template <unsigned directions>
SATEEN_NOINLINE void sateen_report(const sateen_arguments &args, uint32_t position, int component)
{
    if (*(volatile uint32_t *)args.slab.is_faulty || atomicExch(args.slab.is_faulty, 1U)) return;
    sateen_cell cell = sateen_locate<directions>(args, position);
    SATEEN_UNROLL
    for (int j = 0; j < SATEEN_PASS_DIRECTIONS; j++)
        args.slab.fault->cell[j] = args.slab.axes[j].begin + cell.index[j];
    args.slab.fault->component = component;
    args.slab.fault->is_set = 1;
}

/* Each thread keeps one coefficient of several cells, and neighbours write neighbouring addresses.
 * Gives whether all that the thread wrote is finite. */
template <class Pass, bool repairs, bool reports>
SATEEN_INLINE bool sateen_write_modes(const sateen_arguments &args, sateen_tile tile)
{
    constexpr int width = Pass::group_size * Pass::modes;
    constexpr int together = width < SATEEN_PASS_THREADS ? SATEEN_PASS_THREADS / width : 1;
    const double *rows = sateen_compute<Pass>(args, tile);
    SATEEN_SHARED(int64_t, offsets);
    bool is_finite = true;
    SATEEN_ROLLED
    for (int item = threadIdx.x; item < width * together; item += SATEEN_PASS_THREADS) {
        int output = item % width / Pass::modes, mode = item % Pass::modes;
        int component = tile.group * Pass::group_size + output, faulty = -1;
        if (component >= Pass::outputs) continue;
        double weights[Pass::terms];
        const double *sources[Pass::terms];
        SATEEN_UNROLL
        for (int t = 0; t < Pass::terms; t++) {
            weights[t] = Pass::weight(mode * Pass::terms + t);
            sources[t] = rows + output * Pass::slots + Pass::position(mode * Pass::terms + t);
        }
        double *out = args.slab.out + (int64_t)component * Pass::modes + mode;
        _Pragma("unroll (repairs ? 1 : 4)") for (int cell = item / width; cell < tile.count;
                                                 cell += together)
        {
            if (repairs && isfinite(out[offsets[cell]])) continue;
            double sum = 0;
            SATEEN_UNROLL
            for (int t = 0; t < Pass::terms; t++)
                sum = fma(weights[t], sources[t][cell * Pass::row], sum);
            __stcs(out + offsets[cell], sum);
            if (!isfinite(sum)) faulty = cell;
        }
        is_finite &= faulty < 0;
        if (reports && faulty >= 0)
            sateen_report<Pass::directions>(args, tile.first + faulty, component);
    }
    return is_finite;
}

template <class Repair>
SATEEN_NOINLINE void sateen_repair(const sateen_arguments &args, sateen_tile tile)
{
    SATEEN_ROLLED
    for (int done = 0; done < tile.count; done += Repair::cells) {
        sateen_tile part = {tile.first + done, min(tile.count - done, Repair::cells), tile.group};
        sateen_write_modes<Repair, true, true>(args, part);
        __syncthreads();
    }
}

template <class Pass> SATEEN_INLINE void sateen_write_result(const sateen_arguments &args)
{
    sateen_tile tile = sateen_find_tile<Pass>(blockIdx.x, args.tables[Pass::index].cells);
    sateen_write_modes<Pass, false, true>(args, tile);
}

template <class Pass, class Repair>
SATEEN_INLINE void sateen_write_result(const sateen_arguments &args)
{
    sateen_tile tile = sateen_find_tile<Pass>(blockIdx.x, args.tables[Pass::index].cells);
    if (__syncthreads_or(!sateen_write_modes<Pass, false, false>(args, tile)))
        sateen_repair<Repair>(args, tile);
}
