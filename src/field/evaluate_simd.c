/* Lanes run across points. A batch is located first, so its cells arrive from memory together. */
#include "field/evaluate.h"
#include "runtime/integer.h"
#include "runtime/simd.h"

enum { BATCH = 64, MOST_PREFETCHED_VALUES = 64 };

typedef struct {
    const double *cells[BATCH];
    double xi[SATEEN_MAX_DIM][BATCH];
} located_batch;

static bool locate_batch(const sateen_evaluation *job, const sateen_mode_chain *chain,
                         int64_t first, int64_t count, located_batch *restrict batch)
{
    int ndim = chain->ndim;
    int64_t prefetched = sateen_min(job->components * chain->modes, MOST_PREFETCHED_VALUES);
    for (int64_t i = 0; i < sateen_round_up(count, SATEEN_LANES); i++) {
        /* Spare lanes repeat the last point. */
        const double *point = job->points + (first + sateen_min(i, count - 1)) * ndim;
        int64_t offset = job->origin;
        for (int j = 0; j < ndim; j++)
            if (!sateen_locate(&job->axes[j], point[j], &offset, &batch->xi[j][i])) return false;
        const double *cell = batch->cells[i] = job->data + offset;
        for (int64_t k = 0; k < prefetched; k += SATEEN_LINE_DOUBLES)
            __builtin_prefetch(cell + k, 0, 2);
        __builtin_prefetch(cell + prefetched - 1, 0, 2);
    }
    return true;
}

/* sqrt(2e + 1) P_e = rise[e] xi (the same for e - 1) - fall[e] (the same for e - 2). */
typedef struct {
    double rise[SATEEN_MAX_ORDER + 1];
    double fall[SATEEN_MAX_ORDER + 1];
    double constant_mode;
} recurrence;

static recurrence make_recurrence(const sateen_mode_chain *chain)
{
    recurrence rule = {.constant_mode = sqrt(1.0 / (1 << chain->ndim))};
    for (int e = 1; e <= chain->degree; e++) {
        rule.rise[e] = sqrt(4.0 * e * e - 1.0) / e;
        rule.fall[e] = e > 1 ? rule.rise[e] / rule.rise[e - 1] : 0.0;
    }
    return rule;
}

static void tabulate_modes(const sateen_mode_chain *chain, const recurrence *rule,
                           const located_batch *batch, int64_t first, sateen_vec *restrict modes)
{
    sateen_vec factors[SATEEN_MAX_DIM][SATEEN_MAX_ORDER + 1];
    for (int j = 0; j < chain->ndim; j++) {
        sateen_vec xi = sateen_vec_load(&batch->xi[j][first]);
        sateen_vec previous = {0}, current = sateen_vec_splat(1.0);
        for (int e = 1; e <= chain->degree; e++) {
            factors[j][e] = sateen_vec_fma(rule->rise[e] * xi, current, -rule->fall[e] * previous);
            previous = current;
            current = factors[j][e];
        }
    }
    modes[0] = sateen_vec_splat(rule->constant_mode);
    for (int k = 1, count = chain->modes; k < count; k++) {
        sateen_mode_step step = chain->steps[k];
        modes[k] = modes[step.parent] * factors[step.direction][step.degree];
    }
}

/* Each lane's sum over the `count` coefficients that start at `first` in its cell. */
static sateen_vec expand(const double *const *cells, int64_t first, const sateen_vec *modes,
                         int count)
{
    sateen_vec sums[2] = {0};
    int k = 0;
    for (; k + SATEEN_LANES <= count; k += SATEEN_LANES) {
        sateen_vec rows[SATEEN_LANES];
#pragma GCC unroll 8
        for (int i = 0; i < SATEEN_LANES; i++) rows[i] = sateen_vec_load(cells[i] + first + k);
        sateen_vec_transpose(rows);
#pragma GCC unroll 8
        for (int i = 0; i < SATEEN_LANES; i++)
            sums[i % 2] = sateen_vec_fma(rows[i], modes[k + i], sums[i % 2]);
    }
    for (; k < count; k++) {
        sateen_vec coefficients = {0};
#pragma GCC unroll 8
        for (int i = 0; i < SATEEN_LANES; i++) coefficients[i] = cells[i][first + k];
        sums[0] = sateen_vec_fma(coefficients, modes[k], sums[0]);
    }
    return sums[0] + sums[1];
}

bool SATEEN_ISA_NAME(sateen_evaluate_points)(const sateen_evaluation *job,
                                             const sateen_mode_chain *chain, int64_t begin,
                                             int64_t end, void *workspace)
{
    recurrence rule = make_recurrence(chain);
    located_batch batch;
    for (int i = 0; i < BATCH; i++) batch.cells[i] = job->data;
    for (int64_t first = begin; first < end; first += BATCH) {
        int64_t count = sateen_min(BATCH, end - first);
        if (!locate_batch(job, chain, first, count, &batch)) return false;
        for (int64_t i = 0; i < count; i += SATEEN_LANES) {
            tabulate_modes(chain, &rule, &batch, i, workspace);
            double *values = job->values + (first + i) * job->components;
            int64_t lanes = sateen_min(SATEEN_LANES, count - i);
            for (int64_t c = 0; c < job->components; c++) {
                sateen_vec sum = expand(batch.cells + i, c * chain->modes, workspace, chain->modes);
                if (job->components == 1 && lanes == SATEEN_LANES)
                    sateen_vec_store(values, sum);
                else
                    for (int lane = 0; lane < lanes; lane++)
                        values[lane * job->components + c] = sum[lane];
            }
        }
    }
    return true;
}
