/* The steps of a Maxwellian that work on one configuration cell. Its parameters are n, the drifts
 * and one or two temperatures T / m. */
#ifndef SATEEN_KINETIC_KERNELS_MAXWELLIAN_H
#define SATEEN_KINETIC_KERNELS_MAXWELLIAN_H

#include "kinetic/kernels/factors.h"

/* With factors, the correction does its own rescaling. */
typedef enum { SATEEN_STEP_START, SATEEN_STEP_RESCALE, SATEEN_STEP_CORRECT } sateen_step;

enum {
    SATEEN_FAULT_NOT_FINITE = 1,
    SATEEN_FAULT_DENSITY,
    SATEEN_FAULT_TEMPERATURE,
    SATEEN_FAULT_OFF_GRID,
    SATEEN_FAULT_DIVERGED,
    SATEEN_FAULT_UNCONVERGED,
};

enum { SATEEN_MOST_PARAMETERS = 5 };

typedef struct {
    sateen_cell_job common;
    sateen_kinetics kinetics;
    sateen_step step;
    int temperatures;
    /* Profiles are followed by two more components, which are positive where the density, and where
     * the temperature, is wrong at a quadrature point. */
    bool has_checks;
    sateen_cell_array input, target;
    sateen_cell_array guess;   /* What is projected. Without the correction, it is the target. */
    sateen_cell_array ratio;   /* Rescales the density. */
    sateen_cell_array settled; /* One value, which is 1 once the correction has ended. */
    sateen_factor_sums factors;
    sateen_sums sums; /* Of the whole array, if there are no factors. */
    double tolerance;
    int64_t passes, max_passes;
    int *unsettled; /* Set if some cell needs another pass. */
} sateen_maxwellian_job;

SATEEN_INLINE int sateen_parameter_count(const sateen_maxwellian_job *job)
{
    return 1 + sateen_drifts(&job->kinetics) + job->temperatures;
}

SATEEN_INLINE double sateen_cell_average(const sateen_algebra *algebra, const double *a)
{
    return a[0] / sqrt((double)(1 << SATEEN_CDIM(algebra)));
}

SATEEN_INLINE double sateen_lowest_temperature(const sateen_maxwellian_job *job,
                                               const double *parameters)
{
    const sateen_algebra *algebra = &job->common.algebra;
    int64_t first = 1 + sateen_drifts(&job->kinetics), last = sateen_parameter_count(job) - 1;
    return job->kinetics.mass *
           fmin(sateen_cell_average(algebra, parameters + first * SATEEN_MODES(algebra)),
                sateen_cell_average(algebra, parameters + last * SATEEN_MODES(algebra)));
}

SATEEN_INLINE sateen_cell_fault sateen_maxwellian_start(const sateen_maxwellian_job *job,
                                                        const sateen_cell *cell)
{
    const sateen_algebra *algebra = &job->common.algebra;
    int64_t modes = SATEEN_MODES(algebra), values = sateen_parameter_count(job) * modes;
    const double *input = sateen_cell_values(&job->input, cell);
    double *target = sateen_cell_values(&job->target, cell);
    double *guess = sateen_cell_values(&job->guess, cell);
    double density = sateen_cell_average(algebra, input);
    double temperature = sateen_lowest_temperature(job, input);
    bool is_finite = true;
    for (int64_t first = 0; first < values; first += modes) {
        sateen_expansion copy; /* All its loads are then under way before the first store. */
        sateen_cell_scale(algebra, 1.0, input + first, copy);
        is_finite &= sateen_cell_is_finite(algebra, copy);
        sateen_cell_scale(algebra, 1.0, copy, target + first);
        if (guess != target) sateen_cell_scale(algebra, 1.0, copy, guess + first);
    }
    if (!SATEEN_IS_GYROKINETIC(&job->kinetics) && job->kinetics.jacobgeo.data) {
        sateen_cell_multiply(algebra, sateen_cell_values(&job->kinetics.jacobgeo, cell), target,
                             target);
        sateen_cell_scale(algebra, 1.0, target, guess);
    }
    *sateen_cell_values(&job->settled, cell) = target[0] <= SATEEN_VACUUM;

    if (!is_finite) return sateen_fault_of(SATEEN_FAULT_NOT_FINITE, 0.0);
    if (density < 0.0 || (job->has_checks && input[values] > 0.0))
        return sateen_fault_of(SATEEN_FAULT_DENSITY, density);
    if ((density > 0.0 && temperature <= 0.0) || (job->has_checks && input[values + modes] > 0.0))
        return sateen_fault_of(SATEEN_FAULT_TEMPERATURE, temperature);
    return sateen_fault_of(0, 0.0);
}

/* A sweep of the whole array has `ratio` in it already, unless that is NULL. */
SATEEN_INLINE void sateen_maxwellian_moments(const sateen_maxwellian_job *job,
                                             const sateen_cell *cell, const double *ratio,
                                             int count, sateen_expansion *moments)
{
    const sateen_algebra *algebra = &job->common.algebra;
    if (job->factors.count)
        sateen_join_factors(algebra, &job->kinetics, &job->factors, cell, ratio, count, moments);
    else
        sateen_sums_read(algebra, &job->sums, cell, count, moments);
    sateen_finish_sums(algebra, &job->kinetics, cell, count, moments);
}

SATEEN_INLINE sateen_cell_fault sateen_maxwellian_rescale(const sateen_maxwellian_job *job,
                                                          const sateen_cell *cell)
{
    const sateen_algebra *algebra = &job->common.algebra;
    const double *guess = sateen_cell_values(&job->guess, cell);
    double *ratio = sateen_cell_values(&job->ratio, cell);
    bool has_particles = guess[0] > SATEEN_VACUUM;
    if (has_particles) {
        sateen_expansion density;
        sateen_maxwellian_moments(job, cell, NULL, 1, &density);
        sateen_cell_divide(algebra, guess, density, ratio);
        if (density[0] > 0.0 && sateen_cell_is_finite(algebra, ratio))
            return sateen_fault_of(0, 0.0);
    }
    sateen_cell_zero(algebra, ratio);
    ratio[0] = sqrt((double)(1 << SATEEN_CDIM(algebra)));
    bool was_corrected = job->passes > (job->step == SATEEN_STEP_CORRECT ? 1 : 0);
    int kind = was_corrected ? SATEEN_FAULT_DIVERGED : SATEEN_FAULT_OFF_GRID;
    return sateen_fault_of(has_particles ? kind : 0, 0.0);
}

/* Adds the defect of the first `modes` modes to the guess, and returns its relative size. */
SATEEN_INLINE double sateen_maxwellian_update(const sateen_maxwellian_job *job,
                                              const double *target, const double *found, int modes,
                                              double *guess)
{
    int64_t stride = SATEEN_MODES(&job->common.algebra), drifts = sateen_drifts(&job->kinetics);
    double error = 0.0, speed = sqrt(target[(1 + drifts) * stride]);
    for (int64_t c = 0; c < sateen_parameter_count(job); c++) {
        double scale = target[c * stride];
        if (c >= 1 && c <= drifts) scale = fmax(fabs(scale), speed);
        for (int64_t i = c * stride; i < c * stride + modes; i++) {
            double defect = target[i] - found[i];
            guess[i] += defect;
            if (!(fabs(defect) <= error * scale)) error = fabs(defect) / scale;
        }
    }
    return error;
}

SATEEN_INLINE sateen_cell_fault sateen_maxwellian_correct(const sateen_maxwellian_job *job,
                                                          const sateen_cell *cell)
{
    const sateen_algebra *algebra = &job->common.algebra;
    double *settled = sateen_cell_values(&job->settled, cell);
    int count = sateen_monomial_count(&job->kinetics);
    sateen_expansion moments[SATEEN_MOST_MONOMIALS];
    moments[0][0] = 0.0; /* GCC cannot see that the count is positive. */
    sateen_maxwellian_moments(job, cell, sateen_cell_values(&job->ratio, cell), count, moments);
    sateen_primitives primitives;
    sateen_find_primitives(algebra, &job->kinetics, cell, moments, &primitives);
    double found[SATEEN_MOST_PARAMETERS * SATEEN_CELL_MODES];
    sateen_pack_primitives(algebra, &job->kinetics, moments[0], &primitives, job->temperatures == 2,
                           found);

    /* Where quotients fall back to averages, only averages can be matched. */
    int modes = sateen_cell_dips_below_zero(algebra, moments[0]) ? 1 : SATEEN_MODES(algebra);
    double *guess = sateen_cell_values(&job->guess, cell);
    double error =
        sateen_maxwellian_update(job, sateen_cell_values(&job->target, cell), found, modes, guess);
    *settled = error <= job->tolerance;
    if (*settled != 0.0) return sateen_fault_of(0, 0.0);
    *job->unsettled = 1;
    if (!(error < HUGE_VAL && guess[0] > 0.0 && sateen_lowest_temperature(job, guess) > 0.0))
        return sateen_fault_of(SATEEN_FAULT_DIVERGED, error);
    return sateen_fault_of(job->passes == job->max_passes ? SATEEN_FAULT_UNCONVERGED : 0, error);
}

SATEEN_INLINE sateen_cell_fault sateen_maxwellian_cell(const sateen_maxwellian_job *job,
                                                       const sateen_cell *cell)
{
    if (job->step == SATEEN_STEP_START) return sateen_maxwellian_start(job, cell);
    sateen_cell_fault fault = sateen_fault_of(0, 0.0);
    bool corrects = job->step == SATEEN_STEP_CORRECT;
    if (corrects && *sateen_cell_values(&job->settled, cell) != 0.0) return fault;
    if (!corrects || job->factors.count) fault = sateen_maxwellian_rescale(job, cell);
    return fault.kind || !corrects ? fault : sateen_maxwellian_correct(job, cell);
}

#endif
