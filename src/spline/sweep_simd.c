#include "spline/sweep.h"

#include "runtime/integer.h"
#include "spline/lines.h"

/* Lanes run across lines, which share their offsets and factors. */
SATEEN_ALWAYS_INLINE void sum_along_lines(const sateen_sweep *sweep, const double *const *in,
                                          double *const *out, int terms)
{
    const int64_t *offsets = sweep->offsets[2], length = sweep->counts[2];
    const double *factors = sweep->factors;
    for (int64_t k = 0; k < length; k++, offsets += terms, factors += terms) {
        double sums[SATEEN_SWEEP_LINES];
        for (int line = 0; line < SATEEN_SWEEP_LINES; line++)
            sums[line] = factors[0] * in[line][offsets[0]];
        for (int t = 1; t < terms; t++)
            for (int line = 0; line < SATEEN_SWEEP_LINES; line++)
                sums[line] = sateen_multiply_add(factors[t], in[line][offsets[t]], sums[line]);
        for (int line = 0; line < SATEEN_SWEEP_LINES; line++) out[line][k] = sums[line];
    }
}

static double *line_of_output(const sateen_sweep *sweep, int64_t i, int64_t j)
{
    return sweep->out + i * sweep->out_stride + j * sweep->counts[2];
}

static void sweep_along_lines(const sateen_sweep *sweep, int64_t i, int64_t first)
{
    const double *in[SATEEN_SWEEP_LINES];
    double *out[SATEEN_SWEEP_LINES];
    for (int line = 0; line < SATEEN_SWEEP_LINES; line++) {
        int64_t j = sateen_min(first + line, sweep->counts[1] - 1);
        in[line] = sweep->in + sweep->offsets[0][i] + sweep->offsets[1][j];
        out[line] = line_of_output(sweep, i, j);
    }
    switch (sweep->terms) {
    case 2: sum_along_lines(sweep, in, out, 2); break;
    case 3: sum_along_lines(sweep, in, out, 3); break;
    case 4: sum_along_lines(sweep, in, out, 4); break;
    default: sum_along_lines(sweep, in, out, sweep->terms);
    }
}

static void sweep_across_lines(const sateen_sweep *sweep, int64_t i, int64_t j)
{
    int64_t first = (sweep->axis == 0 ? i : j) * sweep->terms, length = sweep->counts[2];
    int64_t across = sweep->axis == 0 ? sweep->offsets[1][j] : sweep->offsets[0][i];
    sateen_line_sum sum = {.base = sweep->in + across,
                           .offsets = sweep->offsets[sweep->axis] + first,
                           .factors = sweep->factors + first,
                           .factor_stride = 1,
                           .terms = sweep->terms};
    double *out = line_of_output(sweep, i, j);
    if (sweep->is_dense && length >= SATEEN_LANES) {
        sateen_sum_lines(&sum, length - length % SATEEN_LANES, out);
        sateen_sum_vectors(&sum, length - SATEEN_LANES, 1, out);
        return;
    }
    for (int t = 0; t < sum.terms; t++) {
        const double factor = sum.factors[t], *line = sum.base + sum.offsets[t];
        for (int64_t k = 0; k < length; k++)
            out[k] = (t > 0 ? out[k] : 0) + factor * line[sweep->offsets[2][k]];
    }
}

void SATEEN_ISA_NAME(sateen_sweep_lines)(const sateen_sweep *sweep, int64_t i, int64_t first)
{
    if (sweep->axis == 2) {
        sweep_along_lines(sweep, i, first);
        return;
    }
    for (int64_t j = first; j < sateen_min(first + SATEEN_SWEEP_LINES, sweep->counts[1]); j++)
        sweep_across_lines(sweep, i, j);
}
