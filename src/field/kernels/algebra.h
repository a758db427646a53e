/* Weak products and quotients within one configuration cell. A kernel's source defines CDIM, MODES
 * and LINEAR first, which keeps the arrays in registers. Outputs may be inputs. */
#ifndef SATEEN_FIELD_KERNELS_ALGEBRA_H
#define SATEEN_FIELD_KERNELS_ALGEBRA_H

#include "runtime/cuda/kernels/prelude.h"

/* The integral of the product of three modes. */
typedef struct {
    alignas(16) double value;
    uint8_t column, factor;
} sateen_triple;

typedef struct {
    int cdim;
    int modes;
    bool is_linear;               /* Of order 1. Products are then pointwise at the Gauss points. */
    const sateen_triple *triples; /* In the order of rows, and then of columns. */
    const int *row_starts;        /* The first triple of each row, and their count. */
    int probe_count;
    const double *probes; /* [mode][probe]: the modes where a divisor's sign is tested. */
    double *matrices;     /* On a GPU, room for a large matrix for each thread, interleaved. */
} sateen_algebra;

/* A GPU reserves local memory for every thread that it could run, so only small matrices go there.
 */
#define SATEEN_MOST_LOCAL_MODES 9

#ifdef MODES
enum { SATEEN_CELL_MODES = MODES };
#define SATEEN_CDIM(algebra) CDIM
#define SATEEN_MODES(algebra) MODES
#define SATEEN_IS_LINEAR(algebra) LINEAR
#else
enum { SATEEN_CELL_MODES = 64 };
#define SATEEN_CDIM(algebra) ((algebra)->cdim)
#define SATEEN_MODES(algebra) ((algebra)->modes)
#define SATEEN_IS_LINEAR(algebra) ((algebra)->is_linear)
#endif

#define SATEEN_FOR_MODES(k, algebra) for (int k = 0; k < SATEEN_MODES(algebra); k++)

typedef double sateen_expansion[SATEEN_CELL_MODES];

/* The bits of an order-1 mode's degrees. Gkeyll's order swaps two modes in 3D. */
SATEEN_INLINE int sateen_linear_bits(int cdim, int k)
{
    return cdim == 3 && (k == 3 || k == 4) ? 7 - k : k;
}

/* A Walsh-Hadamard transform, with the odd term of each direction times `reach`. */
SATEEN_INLINE void sateen_linear_butterflies(int cdim, double reach, double *values)
{
    SATEEN_UNROLL
    for (int bit = 1; bit < 1 << cdim; bit *= 2) {
        SATEEN_UNROLL
        for (int i = 0; i < 1 << cdim; i++) {
            if (i & bit) continue;
            double even = values[i], odd = reach * values[i + bit];
            values[i] = even + odd;
            values[i + bit] = even - odd;
        }
    }
}

/* 2^(cdim/2) times the values at the Gauss points or, with a reach of sqrt(3), at the corners. */
SATEEN_INLINE void sateen_linear_values(int cdim, double reach, const double *modes, double *values)
{
    SATEEN_UNROLL
    for (int k = 0; k < 1 << cdim; k++) values[sateen_linear_bits(cdim, k)] = modes[k];
    sateen_linear_butterflies(cdim, reach, values);
}

SATEEN_INLINE void sateen_linear_combine(int cdim, bool divides, const double *a, const double *b,
                                         double *out)
{
    double left[8], right[8], count = 1 << cdim;
    sateen_linear_values(cdim, 1.0, a, left);
    sateen_linear_values(cdim, 1.0, b, right);
    SATEEN_UNROLL
    for (int i = 0; i < 1 << cdim; i++) left[i] = divides ? left[i] / right[i] : left[i] * right[i];
    sateen_linear_butterflies(cdim, 1.0, left);
    double scale = 1.0 / (sqrt(count) * (divides ? 1.0 : count));
    SATEEN_UNROLL
    for (int k = 0; k < 1 << cdim; k++) out[k] = scale * left[sateen_linear_bits(cdim, k)];
}

/* Each branch has a constant size, which the host's compiler unrolls. */
SATEEN_INLINE void sateen_linear_apply(int cdim, bool divides, const double *a, const double *b,
                                       double *out)
{
    if (cdim == 1) sateen_linear_combine(1, divides, a, b, out);
    if (cdim == 2) sateen_linear_combine(2, divides, a, b, out);
    if (cdim == 3) sateen_linear_combine(3, divides, a, b, out);
}

/* One coefficient of a product, at any order. */
SATEEN_INLINE double sateen_product_row(const sateen_algebra *algebra, int row, const double *a,
                                        const double *b)
{
    double sum = 0.0;
    for (int t = algebra->row_starts[row], end = algebra->row_starts[row + 1]; t < end; t++) {
        sateen_triple triple = algebra->triples[t];
        sum += triple.value * a[triple.factor] * b[triple.column];
    }
    return sum;
}

SATEEN_NOINLINE void sateen_product_rows(const sateen_algebra *algebra, const double *a,
                                         const double *b, double *out)
{
    sateen_expansion sums;
    SATEEN_ROLLED
    SATEEN_FOR_MODES (k, algebra) sums[k] = sateen_product_row(algebra, k, a, b);
    SATEEN_FOR_MODES (k, algebra) out[k] = sums[k];
}

SATEEN_INLINE void sateen_cell_multiply(const sateen_algebra *algebra, const double *a,
                                        const double *b, double *out)
{
    if (SATEEN_IS_LINEAR(algebra))
        sateen_linear_apply(SATEEN_CDIM(algebra), false, a, b, out);
    else
        sateen_product_rows(algebra, a, b, out);
}

SATEEN_INLINE double sateen_probe_value(const sateen_algebra *algebra, int probe, const double *a)
{
    double value = 0.0;
    SATEEN_FOR_MODES (k, algebra) value += algebra->probes[k * algebra->probe_count + probe] * a[k];
    return value;
}

/* Whether a quotient by this falls back to the quotient of the averages. */
SATEEN_INLINE bool sateen_cell_dips_below_zero(const sateen_algebra *algebra, const double *divisor)
{
    bool dips = false;
    if (SATEEN_IS_LINEAR(algebra)) {
        double corners[8];
        sateen_linear_values(SATEEN_CDIM(algebra), 1.7320508075688772, divisor, corners);
        SATEEN_FOR_MODES (k, algebra) dips |= corners[k] < 0.0;
        return dips;
    }
    SATEEN_ROLLED
    for (int probe = 0; probe < algebra->probe_count; probe++)
        dips |= sateen_probe_value(algebra, probe, divisor) < 0.0;
    return dips;
}

/* Writes a row of the matrix of the product with `factor`, with `stride` between its entries. */
SATEEN_INLINE void sateen_matrix_row(const sateen_algebra *algebra, int row, const double *factor,
                                     double *entries, int64_t stride)
{
    SATEEN_FOR_MODES (k, algebra) entries[k * stride] = 0.0;
    for (int t = algebra->row_starts[row], end = algebra->row_starts[row + 1]; t < end; t++) {
        sateen_triple triple = algebra->triples[t];
        entries[triple.column * stride] += triple.value * factor[triple.factor];
    }
}

SATEEN_INLINE void sateen_cell_matrix(const sateen_algebra *algebra, const double *factor,
                                      double *matrix, int64_t stride)
{
    SATEEN_ROLLED
    SATEEN_FOR_MODES (row, algebra)
        sateen_matrix_row(algebra, row, factor, matrix + row * stride * SATEEN_MODES(algebra),
                          stride);
}

#if defined(MODES) && MODES <= SATEEN_MOST_LOCAL_MODES
#define SATEEN_UNROLL_IF_LOCAL SATEEN_UNROLL
#else
#define SATEEN_UNROLL_IF_LOCAL SATEEN_ROLLED
#endif

SATEEN_INLINE void sateen_swap(double *a, double *b)
{
    double kept = *a;
    *a = *b;
    *b = kept;
}

/* Gaussian elimination with partial pivoting, in place. No index depends on the values, so a small
 * matrix can stay in a GPU's registers. */
SATEEN_INLINE void sateen_cell_eliminate(int64_t size, double *matrix, int64_t stride, double *x)
{
#define ENTRY(row, column) matrix[((row)*size + (column)) * stride]
    SATEEN_UNROLL_IF_LOCAL
    for (int64_t k = 0; k < size; k++) {
        for (int64_t i = k + 1; i < size; i++) {
            if (!(fabs(ENTRY(i, k)) > fabs(ENTRY(k, k)))) continue;
            for (int64_t j = k; j < size; j++) sateen_swap(&ENTRY(i, j), &ENTRY(k, j));
            sateen_swap(&x[i], &x[k]);
        }
        for (int64_t i = k + 1; i < size; i++) {
            double multiple = ENTRY(i, k) / ENTRY(k, k);
            for (int64_t j = k + 1; j < size; j++) ENTRY(i, j) -= multiple * ENTRY(k, j);
            x[i] -= multiple * x[k];
        }
    }
    SATEEN_UNROLL_IF_LOCAL
    for (int64_t k = size - 1; k >= 0; k--) {
        for (int64_t j = k + 1; j < size; j++) x[k] -= ENTRY(k, j) * x[j];
        x[k] /= ENTRY(k, k);
    }
#undef ENTRY
}

SATEEN_NOINLINE void sateen_cell_solve(const sateen_algebra *algebra, const double *a,
                                       const double *divisor, double *out)
{
#if defined(MODES) && MODES > SATEEN_MOST_LOCAL_MODES
    int64_t stride = (int64_t)gridDim.x * blockDim.x;
    double *matrix = algebra->matrices + (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
#else
    int64_t stride = 1;
    double matrix[SATEEN_CELL_MODES * SATEEN_CELL_MODES];
#endif
    sateen_cell_matrix(algebra, divisor, matrix, stride);
    sateen_expansion x;
    SATEEN_FOR_MODES (k, algebra) x[k] = a[k];
    sateen_cell_eliminate(SATEEN_MODES(algebra), matrix, stride, x);
    SATEEN_FOR_MODES (k, algebra) out[k] = x[k];
}

SATEEN_INLINE void sateen_cell_divide_averages(const sateen_algebra *algebra, const double *a,
                                               const double *divisor, double *out)
{
    double constant = a[0] / divisor[0] * sqrt((double)(1 << SATEEN_CDIM(algebra)));
    SATEEN_FOR_MODES (k, algebra) out[k] = k == 0 ? constant : 0.0;
}

SATEEN_INLINE void sateen_cell_divide(const sateen_algebra *algebra, const double *a,
                                      const double *divisor, double *out)
{
    if (sateen_cell_dips_below_zero(algebra, divisor)) {
        sateen_cell_divide_averages(algebra, a, divisor, out);
    } else if (SATEEN_IS_LINEAR(algebra)) {
        sateen_linear_apply(SATEEN_CDIM(algebra), true, a, divisor, out);
    } else {
        sateen_cell_solve(algebra, a, divisor, out);
    }
}

SATEEN_INLINE bool sateen_cell_is_finite(const sateen_algebra *algebra, const double *a)
{
    bool is_finite = true;
    SATEEN_FOR_MODES (k, algebra) is_finite &= fabs(a[k]) < HUGE_VAL;
    return is_finite;
}

#endif
