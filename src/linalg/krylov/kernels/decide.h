/* The scalar part of each method, for the host and for one GPU thread. Every test is relative, so
 * that scaling A or b changes nothing. */
#ifndef SATEEN_LINALG_KRYLOV_KERNELS_DECIDE_H
#define SATEEN_LINALG_KRYLOV_KERNELS_DECIDE_H

#include "linalg/krylov/kernels/state.h"

#define SATEEN_ROUNDING 0x1p-50

SATEEN_INLINE sateen_entry real_entry(double value)
{
    return sateen_entry_make(value, 0);
}

SATEEN_INLINE sateen_entry times(sateen_entry a, sateen_entry b)
{
    return sateen_entry_scale(a, b, 2);
}

SATEEN_INLINE sateen_entry negated(sateen_entry a)
{
    return sateen_entry_make(-a.re, -a.im);
}

SATEEN_INLINE double modulus(sateen_entry a)
{
    return a.im == 0 ? fabs(a.re) : hypot(a.re, a.im);
}

SATEEN_INLINE sateen_entry divided(sateen_entry a, sateen_entry b)
{
    if (b.im == 0) return sateen_entry_make(a.re / b.re, a.im / b.re);
    double size = modulus(b);
    return times(sateen_entry_make(b.re / size, -b.im / size),
                 sateen_entry_make(a.re / size, a.im / size));
}

SATEEN_INLINE bool is_finite(sateen_entry a)
{
    return isfinite(a.re) && isfinite(a.im);
}

SATEEN_INLINE void set_step(sateen_krylov *s, sateen_entry step)
{
    s->factors[SATEEN_FACTOR_STEP] = step;
    s->factors[SATEEN_FACTOR_MINUS_STEP] = negated(step);
}

/* Only a recomputed residual ends a solve, unless the caller trusts the estimate. */
SATEEN_INLINE void go_to_outcome(sateen_krylov *s)
{
    s->phase = SATEEN_PHASE_RESIDUAL;
    if (!s->trust_estimate || !(s->estimate <= s->goal)) return;
    s->residual = s->estimate;
    s->reason = SATEEN_END_CONVERGED;
    s->phase = SATEEN_PHASE_DONE;
}

/* Ends the cycle. Without a reason, another starts unless the goal is met. */
SATEEN_INLINE void sateen_krylov_halt(sateen_krylov *s, int reason)
{
    if (s->phase == SATEEN_PHASE_DONE) return;
    if (s->reason == SATEEN_END_NONE) s->reason = reason;
    if (s->halted) return;
    s->halted = true;
    for (int k = SATEEN_FACTOR_STEP; k < SATEEN_FACTOR_COUNT; k++) s->factors[k] = real_entry(0);
    if (s->method == SATEEN_KRYLOV_GMRES && s->iterations > s->cycle_start)
        s->phase = SATEEN_PHASE_COMPLETE;
    else
        go_to_outcome(s);
}

/* An estimate far below the rounding of the cycle's first residual means nothing any more. */
SATEEN_INLINE bool claims_success(const sateen_krylov *s)
{
    return s->estimate <= fmax(s->goal, 0x1p-60 * s->residual);
}

/* Counts an iteration, and says whether the cycle goes on. */
SATEEN_INLINE bool count_iteration(sateen_krylov *s, double estimate)
{
    s->iterations++;
    s->estimate = estimate;
    if (!isfinite(estimate))
        sateen_krylov_halt(s, SATEEN_END_NOT_FINITE);
    else if (claims_success(s) || s->iterations >= s->max_iterations)
        sateen_krylov_halt(s, SATEEN_END_NONE);
    return !s->halted;
}

/* Brings |b| near 1 if its square, or those of the method, might overflow or underflow. */
SATEEN_INLINE void decide_scale(sateen_krylov *s, double squares)
{
    const int leap = 500, most_leaps = 2;
    int shift = 0;
    if (squares == 0 || isinf(squares))
        shift = s->rescalings == most_leaps ? 0 : squares == 0 ? leap : -leap;
    else if (squares < 0x1p-200 || squares > 0x1p200)
        shift = -ilogb(squares) / 2;
    if (s->exponent + shift < -1023) shift = -1023 - s->exponent;
    s->rhs_norm = sqrt(squares);
    s->goal = fmax(s->rtol * s->rhs_norm, ldexp(s->atol, s->exponent));
    s->use_guess = s->use_guess && (shift || squares > 0);
    s->exponent += shift;
    s->rescalings++;
    set_step(s, real_entry(ldexp(1.0, shift)));
    s->phase = shift          ? SATEEN_PHASE_RESCALE
               : s->use_guess ? SATEEN_PHASE_RESIDUAL
                              : SATEEN_PHASE_FROM_ZERO;
}

SATEEN_INLINE void decide_cg_direction(sateen_krylov *s, double rho)
{
    double beta = s->iterations == s->cycle_start ? 0 : rho / s->rho.re;
    s->factors[SATEEN_FACTOR_BETA] = real_entry(beta);
    s->rho = real_entry(rho);
    if (!isfinite(rho) || !isfinite(beta)) sateen_krylov_halt(s, SATEEN_END_NOT_FINITE);
    if (rho <= 0) sateen_krylov_halt(s, SATEEN_END_NOT_POSITIVE);
}

SATEEN_INLINE void decide_cg_step(sateen_krylov *s, double curvature)
{
    double alpha = s->rho.re / curvature;
    set_step(s, real_entry(alpha));
    if (curvature <= 0) sateen_krylov_halt(s, SATEEN_END_NOT_POSITIVE);
    if (!isfinite(curvature) || !isfinite(alpha)) sateen_krylov_halt(s, SATEEN_END_NOT_FINITE);
}

SATEEN_INLINE void start_cycle(sateen_krylov *s, double squares, sateen_entry *work)
{
    s->halted = s->lost_rank = false;
    s->phase = SATEEN_PHASE_ITERATE;
    s->cycle_start = s->iterations;
    s->rho = real_entry(squares);
    s->factors[SATEEN_FACTOR_BETA] = s->factors[SATEEN_FACTOR_MINUS_BETA_OMEGA] = real_entry(0);
    if (s->method != SATEEN_KRYLOV_GMRES) return;
    sateen_gmres_arrays(work, s->restart).rhs[0] = real_entry(s->residual);
    s->basis_count = 1;
    set_step(s, real_entry(1 / s->residual));
}

SATEEN_INLINE void decide_outcome(sateen_krylov *s, double squares, double x_squares,
                                  sateen_entry *work)
{
    const int most_stalls = 3;
    bool is_guess = s->phase == SATEEN_PHASE_RESIDUAL && !s->halted;
    double callers_norm = ldexp(sqrt(x_squares), -s->exponent);
    bool overflows = isinf(squares) || isinf(callers_norm);
    bool underflows = x_squares > 0 && callers_norm < 0x1p-1022; /* The caller's x loses digits. */
    if (s->phase == SATEEN_PHASE_RESIDUAL && (overflows || underflows || isnan(x_squares))) {
        /* A guess that is out of all proportion to b is merely useless. */
        if (!is_guess || isnan(x_squares))
            s->reason = underflows ? SATEEN_END_STAGNATED : SATEEN_END_NOT_FINITE;
        s->phase = SATEEN_PHASE_FROM_ZERO;
        return;
    }
    double residual = sqrt(squares);
    if (s->iterations > 0 && claims_success(s) && residual > s->residual / 2) s->stalls++;
    bool is_stuck = s->lost_rank && residual > 0.999 * s->residual;
    s->residual = s->estimate = residual;
    if (!isfinite(residual))
        s->reason = SATEEN_END_NOT_FINITE;
    else if (residual <= s->goal)
        s->reason = SATEEN_END_CONVERGED;
    else if (s->reason == SATEEN_END_NONE && is_stuck)
        s->reason = SATEEN_END_BREAKDOWN;
    else if (s->reason == SATEEN_END_NONE && s->stalls >= most_stalls)
        s->reason = SATEEN_END_STAGNATED;
    else if (s->reason == SATEEN_END_NONE && s->iterations >= s->max_iterations)
        s->reason = SATEEN_END_LIMIT;
    if (s->reason == SATEEN_END_NONE)
        start_cycle(s, squares, work);
    else
        s->phase = SATEEN_PHASE_DONE;
}

/* A new cycle has a new shadow residual or basis: a cure, unless this one has only just begun. */
SATEEN_INLINE void break_down(sateen_krylov *s)
{
    sateen_krylov_halt(s, s->iterations > s->cycle_start ? SATEEN_END_NONE : SATEEN_END_BREAKDOWN);
}

SATEEN_INLINE void decide_bicg_step(sateen_krylov *s, sateen_entry product, double v_squares)
{
    s->alpha = divided(s->rho, product);
    set_step(s, s->alpha);
    if (!isfinite(v_squares))
        sateen_krylov_halt(s, SATEEN_END_NOT_FINITE);
    else if (modulus(product) <= SATEEN_ROUNDING * s->residual * sqrt(v_squares) ||
             !is_finite(s->alpha))
        break_down(s);
}

SATEEN_INLINE void decide_bicg_halfway(sateen_krylov *s, double squares)
{
    s->estimate = sqrt(squares);
    s->phase = SATEEN_PHASE_COMPLETE;
    if (claims_success(s) || !isfinite(squares)) count_iteration(s, s->estimate);
}

SATEEN_INLINE void decide_bicg_omega(sateen_krylov *s, sateen_entry product, double t_squares)
{
    s->omega = t_squares == 0 ? real_entry(0) : divided(product, real_entry(t_squares));
    set_step(s, s->omega);
    if (!isfinite(t_squares) || !is_finite(s->omega)) sateen_krylov_halt(s, SATEEN_END_NOT_FINITE);
}

SATEEN_INLINE void decide_bicg_progress(sateen_krylov *s, double squares, sateen_entry rho)
{
    if (!count_iteration(s, sqrt(squares))) return;
    sateen_entry beta_omega = times(divided(rho, s->rho), s->alpha),
                 beta = divided(beta_omega, s->omega);
    s->factors[SATEEN_FACTOR_BETA] = beta;
    s->factors[SATEEN_FACTOR_MINUS_BETA_OMEGA] = negated(beta_omega);
    s->rho = rho;
    s->phase = SATEEN_PHASE_ITERATE;
    if (modulus(rho) <= SATEEN_ROUNDING * s->residual * s->estimate || !is_finite(beta))
        break_down(s);
}

SATEEN_INLINE sateen_entry *newest_column(const sateen_krylov *s, const sateen_gmres *g)
{
    return g->triangle + s->basis_count * (s->basis_count - 1) / 2;
}

/* Gram-Schmidt runs twice, and the column is the sum of both rounds. */
SATEEN_INLINE void decide_gmres_projection(sateen_krylov *s, const sateen_gmres *g,
                                           const sateen_entry *sums, bool is_second)
{
    sateen_entry *column = newest_column(s, g);
    for (int i = 0; i < s->basis_count; i++) {
        column[i] = is_second ? sateen_entry_add(column[i], sums[i]) : sums[i];
        g->factors[i] = is_finite(sums[i]) ? negated(sums[i]) : real_entry(0);
        if (!is_finite(sums[i])) sateen_krylov_halt(s, SATEEN_END_NOT_FINITE);
    }
}

/* Rotation i maps (a, b) to (conj(cosine) a + sine b, cosine b - sine a), with a real sine. */
SATEEN_INLINE void decide_gmres_rotation(sateen_krylov *s, const sateen_gmres *g, double squares)
{
    int j = s->basis_count - 1;
    sateen_entry *column = newest_column(s, g), upper = column[0];
    double below = sqrt(squares), size = below;
    for (int i = 0; i < j; i++) {
        sateen_entry lower = column[i + 1], cosine = g->cosines[i], sine = g->sines[i];
        sateen_entry rotated = sateen_entry_add(
            times(sateen_entry_conjugate_if(true, cosine), upper), times(sine, lower));
        upper = sateen_entry_add(times(cosine, lower), negated(times(sine, upper)));
        column[i] = rotated;
        size = fmax(size, modulus(rotated));
    }
    double diagonal = hypot(modulus(upper), below);
    if (!isfinite(diagonal)) {
        sateen_krylov_halt(s, SATEEN_END_NOT_FINITE);
        return;
    }
    if (diagonal <= SATEEN_ROUNDING * size) {
        s->lost_rank = true;
        break_down(s);
        return;
    }
    column[j] = real_entry(diagonal);
    g->cosines[j] = divided(upper, column[j]);
    g->sines[j] = real_entry(below / diagonal);
    g->rhs[j + 1] = negated(times(g->sines[j], g->rhs[j]));
    g->rhs[j] = times(sateen_entry_conjugate_if(true, g->cosines[j]), g->rhs[j]);
    if (!count_iteration(s, modulus(g->rhs[j + 1]))) return;
    set_step(s, real_entry(1 / below));
    if (s->basis_count++ == s->restart) sateen_krylov_halt(s, SATEEN_END_NONE);
}

SATEEN_INLINE void decide_gmres_solution(sateen_krylov *s, const sateen_gmres *g)
{
    int count = s->basis_count = (int)(s->iterations - s->cycle_start);
    for (int i = count - 1; i >= 0; i--) {
        sateen_entry sum = g->rhs[i];
        for (int j = count - 1; j > i; j--)
            sum = sateen_entry_add(sum,
                                   negated(times(g->triangle[j * (j + 1) / 2 + i], g->factors[j])));
        g->factors[i] = divided(sum, g->triangle[i * (i + 1) / 2 + i]);
    }
    bool finite = true;
    for (int i = 0; i < count; i++) finite = finite && is_finite(g->factors[i]);
    if (!finite) {
        s->basis_count = 0;
        s->estimate = s->residual;
        s->reason = SATEEN_END_NOT_FINITE;
    }
    go_to_outcome(s);
}

SATEEN_INLINE void sateen_krylov_decide(sateen_krylov *s, int decision, const sateen_entry *sums,
                                        sateen_entry *work)
{
    sateen_gmres g = sateen_gmres_arrays(work, s->restart);
    if (s->halted && decision != SATEEN_DECIDE_OUTCOME && decision != SATEEN_DECIDE_GMRES_SOLVE)
        return;
    switch (decision) {
    case SATEEN_DECIDE_SCALE: decide_scale(s, sums[0].re); break;
    case SATEEN_DECIDE_OUTCOME: decide_outcome(s, sums[0].re, sums[1].re, work); break;
    case SATEEN_DECIDE_CG_DIRECTION: decide_cg_direction(s, sums[0].re); break;
    case SATEEN_DECIDE_CG_STEP: decide_cg_step(s, sums[0].re); break;
    case SATEEN_DECIDE_CG_PROGRESS:
        if (count_iteration(s, sqrt(sums[0].re)) && !s->preconditioned)
            decide_cg_direction(s, sums[0].re);
        break;
    case SATEEN_DECIDE_BICG_STEP: decide_bicg_step(s, sums[0], sums[1].re); break;
    case SATEEN_DECIDE_BICG_HALFWAY: decide_bicg_halfway(s, sums[0].re); break;
    case SATEEN_DECIDE_BICG_OMEGA: decide_bicg_omega(s, sums[0], sums[1].re); break;
    case SATEEN_DECIDE_BICG_PROGRESS: decide_bicg_progress(s, sums[0].re, sums[1]); break;
    case SATEEN_DECIDE_GMRES_PROJECT: decide_gmres_projection(s, &g, sums, false); break;
    case SATEEN_DECIDE_GMRES_CORRECT: decide_gmres_projection(s, &g, sums, true); break;
    case SATEEN_DECIDE_GMRES_ROTATE: decide_gmres_rotation(s, &g, sums[0].re); break;
    case SATEEN_DECIDE_GMRES_SOLVE: decide_gmres_solution(s, &g); break;
    default: break;
    }
}

#endif
