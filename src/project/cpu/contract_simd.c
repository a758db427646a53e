/* From a block's values at points to its coefficients. */
#include "project/cpu/block.h"
#include "runtime/simd.h"

enum { MODES_AT_ONCE = 4 };

/* Writes `count` modes from `first` on. It is a constant, so that their sums stay in registers. */
SATEEN_ALWAYS_INLINE void contract_line(const sateen_transform_axis *restrict axis, int points,
                                        int first, int count, const sateen_vec *restrict from,
                                        int64_t step, sateen_vec *restrict to,
                                        const int32_t *restrict targets, int64_t vectors)
{
    for (int64_t v = 0; v < vectors; v++) {
        sateen_vec sums[MODES_AT_ONCE];
#pragma GCC unroll 4
        for (int e = 0; e < count; e++) sums[e] = axis->matrix[first + e][0] * from[v];
#pragma GCC unroll 3
        for (int p = 1; p < points; p++) {
#pragma GCC unroll 4
            for (int e = 0; e < count; e++)
                sums[e] = sateen_vec_fma(sateen_vec_splat(axis->matrix[first + e][p]),
                                         from[p * step + v], sums[e]);
        }
#pragma GCC unroll 4
        for (int e = 0; e < count; e++) to[targets[first + e] * vectors + v] = sums[e];
    }
}

/* `points` and `modes` are constants for the usual sizes, and `vectors` for the narrowest block. */
SATEEN_ALWAYS_INLINE void contract_lines(const sateen_contraction *restrict contraction, int points,
                                         int modes, const sateen_vec *restrict from,
                                         sateen_vec *restrict to, int64_t vectors)
{
    const sateen_transform_axis *axis = contraction->axis;
    int64_t step = contraction->step * vectors;
    for (int64_t line = 0; line < contraction->lines; line++) {
        const sateen_vec *start = from + contraction->firsts[line] * vectors;
        const int32_t *targets = contraction->targets + line * modes;
        for (int e = 0; e < modes && targets[e] >= 0; e += MODES_AT_ONCE) {
            if (e + 3 < modes && targets[e + 3] >= 0)
                contract_line(axis, points, e, 4, start, step, to, targets, vectors);
            else if (e + 2 < modes && targets[e + 2] >= 0)
                contract_line(axis, points, e, 3, start, step, to, targets, vectors);
            else if (e + 1 < modes && targets[e + 1] >= 0)
                contract_line(axis, points, e, 2, start, step, to, targets, vectors);
            else
                contract_line(axis, points, e, 1, start, step, to, targets, vectors);
        }
    }
}

SATEEN_ALWAYS_INLINE void contract(const sateen_contraction *contraction, const sateen_vec *from,
                                   sateen_vec *to, int vectors)
{
    int points = contraction->axis->rule.count, modes = contraction->axis->modes;
    if (points == 2 && modes == 2)
        contract_lines(contraction, 2, 2, from, to, vectors);
    else if (points == 3 && modes == 2)
        contract_lines(contraction, 3, 2, from, to, vectors);
    else if (points == 3 && modes == 3)
        contract_lines(contraction, 3, 3, from, to, vectors);
    else if (points == 4 && modes == 4)
        contract_lines(contraction, 4, 4, from, to, vectors);
    else
        contract_lines(contraction, points, modes, from, to, vectors);
}

void SATEEN_ISA_NAME(sateen_contract)(const sateen_instruction *instruction, double *values,
                                      int width)
{
    const sateen_vec *from = (sateen_vec *)(values + (int64_t)instruction->from[0].row * width);
    sateen_vec *to = (sateen_vec *)(values + (int64_t)instruction->to.row * width);
    if (width == SATEEN_MOST_LANES)
        contract(instruction->contraction, from, to, SATEEN_MOST_LANES / SATEEN_LANES);
    else
        contract(instruction->contraction, from, to, width / SATEEN_LANES);
}

SATEEN_ALWAYS_INLINE bool write_modes(const sateen_mode_map *restrict map, int terms, int modes,
                                      const sateen_vec *restrict from, sateen_vec *restrict to,
                                      int64_t vectors)
{
    sateen_vec_mask not_finite = {0};
    for (int64_t k = 0; k < modes; k++) {
        const int32_t *positions = map->positions + k * terms;
        const double *weights = map->weights + k * terms;
        for (int64_t v = 0; v < vectors; v++) {
            sateen_vec sum = {0};
            for (int t = 0; t < terms; t++)
                sum = sateen_vec_fma(sateen_vec_splat(weights[t]), from[positions[t] * vectors + v],
                                     sum);
            to[k * vectors + v] = sum;
            not_finite |= (sateen_vec_mask)(sum * 0);
        }
    }
    return !sateen_vec_any(not_finite & INT64_MAX);
}

bool SATEEN_ISA_NAME(sateen_write_modes)(const sateen_mode_map *map, int modes, const double *from,
                                         double *to, int width)
{
    const sateen_vec *source = (const sateen_vec *)from;
    int vectors = width / SATEEN_LANES;
    if (map->terms == 1 && width == SATEEN_MOST_LANES)
        return write_modes(map, 1, modes, source, (sateen_vec *)to,
                           SATEEN_MOST_LANES / SATEEN_LANES);
    if (map->terms == 1) return write_modes(map, 1, modes, source, (sateen_vec *)to, vectors);
    return write_modes(map, map->terms, modes, source, (sateen_vec *)to, vectors);
}
