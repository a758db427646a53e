#include "spline/sweep.h"

#include "spline/lines.h"

void SATEEN_ISA_NAME(sateen_sweep_line)(const sateen_sweep *sweep, int64_t i, int64_t j)
{
    int64_t length = sweep->counts[2], done = 0;
    double *out = sweep->out + (i * sweep->counts[1] + j) * length;
    if (sweep->axis != 2) {
        int64_t first = (sweep->axis == 0 ? i : j) * sweep->terms;
        int64_t across = sweep->axis == 0 ? sweep->offsets[1][j] : sweep->offsets[0][i];
        sateen_line_sum sum = {.base = sweep->in + across,
                               .offsets = sweep->offsets[sweep->axis] + first,
                               .factors = sweep->factors + first,
                               .factor_stride = 1,
                               .terms = sweep->terms};
        done = length - length % SATEEN_LANES;
        sateen_sum_lines(&sum, done, out);
    }
    for (int64_t k = done; k < length; k++) out[k] = sateen_sweep_entry(sweep, i, j, k);
}
