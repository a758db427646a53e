/* The job of a weak product or quotient of configuration fields. */
#ifndef SATEEN_FIELD_KERNELS_WEAK_CELLS_H
#define SATEEN_FIELD_KERNELS_WEAK_CELLS_H

#include "field/kernels/cells.h"

typedef struct {
    sateen_cell_job common;
    sateen_cell_array factor, field, out;
    int64_t components;
    bool divides;
} sateen_weak_job;

/* The kind of fault of a quotient that is finite, but mostly rounding. */
enum { SATEEN_WEAK_SINGULAR = 2 };

/* A matrix with a smaller pivot is not clearly definite, and gets an elimination with pivoting. */
#define SATEEN_LEAST_PIVOT(first_coefficient) (1e-9 * (first_coefficient) + 2.3e-308)

SATEEN_INLINE double sateen_largest(const double *values, int64_t count)
{
    double most = 0;
    SATEEN_ROLLED
    for (int64_t k = 0; k < count; k++) most = fmax(most, fabs(values[k]));
    return most;
}

/* A divisor that changes sign between the corners can have a singular matrix. The quotient is then
 * mostly magnified rounding, which shows in its size. These are the largest coefficients. */
SATEEN_INLINE bool sateen_quotient_is_singular(double field, double divisor, double quotient)
{
    return quotient / 1e12 > field / divisor;
}

/* A quotient's fault carries the divisor's average, from its first coefficient. */
SATEEN_INLINE sateen_cell_fault sateen_weak_fault(const sateen_algebra *algebra, bool is_finite,
                                                  double first)
{
    return sateen_fault_of(!is_finite, first / sqrt((double)(1 << SATEEN_CDIM(algebra))));
}

SATEEN_INLINE sateen_cell_fault sateen_weak_cell(const sateen_weak_job *job,
                                                 const sateen_cell *cell)
{
    const sateen_algebra *algebra = &job->common.algebra;
    sateen_expansion factor;
    SATEEN_FOR_MODES (k, algebra) factor[k] = sateen_cell_values(&job->factor, cell)[k];
    const double *field = sateen_cell_values(&job->field, cell);
    double *out = sateen_cell_values(&job->out, cell);
    bool is_finite = true;
    for (int64_t c = 0; c < job->components; c++) {
        if (job->divides) {
            sateen_cell_divide(algebra, field, factor, out);
            is_finite &= sateen_cell_is_finite(algebra, out);
        } else {
            sateen_cell_multiply(algebra, factor, field, out);
        }
        field += SATEEN_MODES(algebra);
        out += SATEEN_MODES(algebra);
    }
    return sateen_weak_fault(algebra, is_finite, factor[0]);
}

/* The quotient in a cell whose matrix is not definite, or whose divisor dips below zero. `room`
 * holds modes * (modes + 2) values. */
SATEEN_INLINE sateen_cell_fault sateen_divide_with_care(const sateen_weak_job *job,
                                                        const sateen_cell *cell, double *room)
{
    const sateen_algebra *algebra = &job->common.algebra;
    int64_t modes = SATEEN_MODES(algebra);
    double *divisor = room, *x = divisor + modes, *matrix = x + modes;
    SATEEN_FOR_MODES (k, algebra) divisor[k] = sateen_cell_values(&job->factor, cell)[k];
    bool dips = sateen_cell_dips_below_zero(algebra, divisor);
    bool is_finite = true, is_singular = false;
    for (int64_t first = 0; first < job->components * modes; first += modes) {
        SATEEN_FOR_MODES (k, algebra) x[k] = sateen_cell_values(&job->field, cell)[first + k];
        if (dips) {
            sateen_cell_divide_averages(algebra, x, divisor, x);
        } else {
            double field = sateen_largest(x, modes);
            sateen_cell_matrix(algebra, divisor, matrix, 1);
            sateen_cell_eliminate(modes, matrix, 1, x);
            is_singular |= sateen_quotient_is_singular(field, sateen_largest(divisor, modes),
                                                       sateen_largest(x, modes));
        }
        is_finite &= sateen_cell_is_finite(algebra, x);
        SATEEN_FOR_MODES (k, algebra) sateen_cell_values(&job->out, cell)[first + k] = x[k];
    }
    if (is_finite && is_singular) return sateen_fault_of(SATEEN_WEAK_SINGULAR, 0.0);
    return sateen_weak_fault(algebra, is_finite, divisor[0]);
}

#endif
