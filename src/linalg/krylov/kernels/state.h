/* A solve is a sequence of phases, each a fixed list of steps. Its vector steps take their factors
 * from this state, and end in a decision, which sets new factors and the next phase. */
#ifndef SATEEN_LINALG_KRYLOV_KERNELS_STATE_H
#define SATEEN_LINALG_KRYLOV_KERNELS_STATE_H

#include "grid/kernels/entry.h"

typedef enum {
    SATEEN_PHASE_MEASURE,   /* Finds |b|. */
    SATEEN_PHASE_RESCALE,   /* Multiplies b and x by a power of two, and finds |b| again. */
    SATEEN_PHASE_FROM_ZERO, /* x = 0 and r = b. */
    SATEEN_PHASE_RESIDUAL,  /* r = b - A x. */
    SATEEN_PHASE_ITERATE,
    SATEEN_PHASE_COMPLETE, /* BiCGStab's second half, or the end of a GMRES cycle. */
    SATEEN_PHASE_DONE,
} sateen_phase;

/* These two have the values of sateen_method and sateen_solve_reason. */
enum { SATEEN_KRYLOV_CG, SATEEN_KRYLOV_BICGSTAB, SATEEN_KRYLOV_GMRES };
enum {
    SATEEN_END_NONE,
    SATEEN_END_CONVERGED,
    SATEEN_END_LIMIT,
    SATEEN_END_BREAKDOWN,
    SATEEN_END_NOT_POSITIVE,
    SATEEN_END_NOT_FINITE,
    SATEEN_END_STAGNATED,
    SATEEN_END_STOPPED,
};

typedef enum {
    SATEEN_FACTOR_ONE,
    SATEEN_FACTOR_MINUS_ONE,
    SATEEN_FACTOR_STEP, /* Of x along a direction; or the scale of a vector. */
    SATEEN_FACTOR_MINUS_STEP,
    SATEEN_FACTOR_BETA,
    SATEEN_FACTOR_MINUS_BETA_OMEGA,
    SATEEN_FACTOR_COUNT,
} sateen_factor_name;

typedef enum {
    SATEEN_DECIDE_NOTHING,
    SATEEN_DECIDE_SCALE,         /* From b.b */
    SATEEN_DECIDE_OUTCOME,       /* r.r, x.x */
    SATEEN_DECIDE_CG_DIRECTION,  /* r.z */
    SATEEN_DECIDE_CG_STEP,       /* p.Ap */
    SATEEN_DECIDE_CG_PROGRESS,   /* r.r */
    SATEEN_DECIDE_BICG_STEP,     /* shadow.v, v.v */
    SATEEN_DECIDE_BICG_HALFWAY,  /* r.r */
    SATEEN_DECIDE_BICG_OMEGA,    /* t.r, t.t */
    SATEEN_DECIDE_BICG_PROGRESS, /* r.r, shadow.r */
    SATEEN_DECIDE_GMRES_PROJECT, /* basis.w */
    SATEEN_DECIDE_GMRES_CORRECT, /* basis.w again */
    SATEEN_DECIDE_GMRES_ROTATE,  /* w.w */
    SATEEN_DECIDE_GMRES_SOLVE,
} sateen_decision;

/* Norms are those of the scaled system, whose b is 2^exponent times the caller's. */
typedef struct {
    sateen_entry factors[SATEEN_FACTOR_COUNT];
    sateen_entry rho, alpha, omega;
    double rtol, atol;
    double rhs_norm, goal;
    double residual; /* The true one, from the start of the cycle. */
    double estimate;
    int64_t iterations, max_iterations, cycle_start;
    int64_t pause_at; /* The iteration after which the host wants to look. */
    int method, restart;
    int phase, reason;
    int exponent, rescalings, stalls;
    int basis_count; /* The GMRES vectors that a step uses. */
    bool preconditioned, use_guess, trust_estimate;
    bool halted;    /* The cycle has ended, so the rest of the phase changes nothing. */
    bool lost_rank; /* A is singular to rounding on the basis of this GMRES cycle. */
} sateen_krylov;

/* The small arrays of GMRES, one after another. */
typedef struct {
    sateen_entry *factors; /* Of the basis vectors. This comes first. */
    sateen_entry *cosines, *sines, *rhs;
    sateen_entry *triangle; /* Column j has j + 1 entries. */
} sateen_gmres;

SATEEN_INLINE int64_t sateen_gmres_entries(int restart)
{
    return 4 * (restart + 1) + restart * (restart + 1) / 2;
}

SATEEN_INLINE sateen_gmres sateen_gmres_arrays(sateen_entry *work, int restart)
{
    int length = restart + 1;
    sateen_gmres arrays = {work, work + length, work + 2 * length, work + 3 * length,
                           work + 4 * length};
    return arrays;
}

enum {
    SATEEN_MOST_TERMS = 3,
    SATEEN_MOST_UPDATES = 3,
    SATEEN_MOST_DOTS = 2,
    SATEEN_NEWEST_BASIS_VECTOR = -1, /* As the number of a vector. */
};

/* out = the sum of factors times vectors. A vector whose factor is zero is not read. */
typedef struct {
    int out;
    int terms;
    struct {
        int factor, vector;
    } term[SATEEN_MOST_TERMS];
    bool with_basis; /* The basis vectors are further terms. */
} sateen_update;

/* Makes the updates in order, then the sums of conj(left) right, and then the decision. */
typedef struct {
    int updates;
    sateen_update update[SATEEN_MOST_UPDATES];
    int dots;
    struct {
        int left, right;
    } dot[SATEEN_MOST_DOTS];
    bool with_basis; /* In place of those, each basis vector meets dot[0].right. */
    int decision;
} sateen_vector_step;

/* Vectors lie one after another. Each has all real parts, and then all imaginary ones. */
typedef struct {
    double *vectors;
    int64_t length; /* Of a part. It is a multiple of 32, and what no block uses stays zero. */
    int first_basis_vector;
    sateen_entry *partials; /* Each sum's contributions from the shares of a vector. */
    sateen_entry *sums;
    sateen_entry *work; /* For sateen_gmres_arrays(). */
} sateen_krylov_store;

SATEEN_INLINE double *sateen_krylov_vector(const sateen_krylov_store *store,
                                           const sateen_krylov *state, int vector, int parts)
{
    if (vector == SATEEN_NEWEST_BASIS_VECTOR)
        vector = store->first_basis_vector + state->basis_count - 1;
    return store->vectors + vector * parts * store->length;
}

SATEEN_INLINE int sateen_sum_count(const sateen_vector_step *step, const sateen_krylov *state)
{
    return step->with_basis ? state->basis_count : step->dots;
}

#endif
