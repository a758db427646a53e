/* Lanes run across the modes of a cell, so a segment is summed as it lies in memory, under each
 * weight that any mode needs. Each term then picks its modes out of those few sums. */
#include "field/lanes.h"
#include "kinetic/sweep.h"

enum { WEIGHTS = 6, PREFETCH_DISTANCE = 2048 /* In doubles, beyond a segment's start. */ };

/* The weights that are not zero have degree <= power. */
SATEEN_ALWAYS_INLINE int weight_number(int degree, int power)
{
    return power * (power + 1) / 2 + degree;
}

typedef double segment_sums[WEIGHTS][SATEEN_MOST_PHASE_MODES];

/* Fetches the memory ahead in order, though it is read a vector of each cell at a time. The last
 * vector may overlap the one before. A short cell does not fill one. */
SATEEN_ALWAYS_INLINE void sum_vectors(int highest_power, bool is_short, const double *values,
                                      int64_t modes, const sateen_weights *weights, int cells,
                                      segment_sums out)
{
    const double *ahead = values + PREFETCH_DISTANCE;
    for (int64_t next = 0; next < modes; next += SATEEN_LANES) {
        int64_t k = is_short ? 0 : sateen_min(next, modes - SATEEN_LANES);
        sateen_vec sums[WEIGHTS] = {0};
        for (int i = 0; i < cells; i++, ahead += is_short ? modes : SATEEN_LANES) {
            __builtin_prefetch(ahead, 0, 2);
            sateen_vec value = is_short ? sateen_load_few(values + i * modes, (int)modes)
                                        : sateen_vec_load(values + i * modes + k);
#pragma GCC unroll 3
            for (int power = 0; power <= highest_power; power++) {
#pragma GCC unroll 3
                for (int degree = 0; degree <= power; degree++) {
                    sateen_vec *sum = &sums[weight_number(degree, power)];
                    *sum =
                        sateen_vec_fma(sateen_vec_splat(weights[i].of[degree][power]), value, *sum);
                }
            }
        }
#pragma GCC unroll 6
        for (int w = 0; w < weight_number(0, highest_power + 1); w++)
            sateen_vec_store(&out[w][k], sums[w]);
    }
}

void SATEEN_ISA_NAME(sateen_sweep_part)(const sateen_sweep_job *job, int64_t task)
{
    sateen_cell cell = sateen_cell_at(&job->cells, task / job->sums.parts);
    const double *field = sateen_cell_values(&job->field, &cell);
    int64_t size = job->configuration_modes, results = job->sums.monomials * size;
    double *restrict totals = job->sums.data + task * results;
    memset(totals, 0, (size_t)results * sizeof *totals);
    int first = (int)(task % job->sums.parts) * job->part_segments;
    int end = (int)sateen_min(first + job->part_segments, job->segments);
    for (int number = first; number < end; number++) {
        sateen_segment segment = sateen_segment_at(job, number);
        const double *values = field + segment.offset;
        const sateen_weights *along = job->weights[2] + segment.index[2];
        segment_sums sums;
        if (job->modes < SATEEN_LANES)
            sum_vectors(2, true, values, job->modes, along, segment.cells, sums);
        else if (job->highest_power == 1)
            sum_vectors(1, false, values, job->modes, along, segment.cells, sums);
        else
            sum_vectors(2, false, values, job->modes, along, segment.cells, sums);

        const sateen_weights *outer = job->weights[0] + segment.index[0];
        const sateen_weights *middle = job->weights[1] + segment.index[1];
        for (const sateen_sweep_term *term = job->terms; term < job->terms + job->term_count;
             term++) {
            const uint8_t *degrees = term->degrees, *powers = term->powers;
            double weight = outer->of[degrees[0]][powers[0]] * middle->of[degrees[1]][powers[1]];
            const double *sum = sums[weight_number(degrees[2], powers[2])];
            double *total = totals + term->monomial * size;
            for (int own = 0; own < size; own++)
                if (term->modes[own] >= 0) total[own] += weight * sum[term->modes[own]];
        }
    }
}
