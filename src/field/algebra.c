/* The tables behind weak products and quotients, from the definition of the modes. */
#include <stdlib.h>

#include "basis/kernels/legendre.h"
#include "field/cells.h"

_Static_assert(SATEEN_CELL_MODES == SATEEN_MAX_CONFIGURATION_MODES, "kernels hold every basis");

typedef uint8_t mode_table[SATEEN_CELL_MODES][SATEEN_MAX_DIM];

sateen_status sateen_alloc_copy(sateen_context *ctx, const void *host, size_t bytes, void **out)
{
    SATEEN_TRY(sateen_alloc(ctx, bytes, out));
    return sateen_upload(ctx, *out, host, bytes);
}

/* The central binomial coefficient of n, over 4^n. */
static long double central(int n)
{
    long double value = 1.0L;
    for (int i = 1; i <= n; i++) value *= (2.0L * i - 1) / (2.0L * i);
    return value;
}

/* The integral of three orthonormal Legendre polynomials, by Adams' formula. */
static long double triple_integral(int a, int b, int c)
{
    int half = (a + b + c) / 2;
    if ((a + b + c) % 2 != 0 || a > half || b > half || c > half) return 0.0L;
    long double plain =
        central(half - a) * central(half - b) * central(half - c) / (central(half) * (half + 0.5L));
    return plain * sqrtl((a + 0.5L) * (b + 0.5L) * (c + 0.5L));
}

static void list_triples(const sateen_algebra *algebra, mode_table degrees, sateen_triple *triples,
                         int *row_starts)
{
    int count = 0, modes = algebra->modes;
    for (int t = 0; t < modes * modes * modes; t++) {
        int factor = t % modes, column = t / modes % modes, row = t / modes / modes;
        long double value = 1.0L;
        for (int j = 0; j < algebra->cdim && value != 0.0L; j++)
            value *= triple_integral(degrees[row][j], degrees[column][j], degrees[factor][j]);
        if (value != 0.0L)
            triples[count++] =
                (sateen_triple){(double)value, (uint8_t)row, (uint8_t)column, (uint8_t)factor};
        row_starts[row + 1] = count;
    }
}

/* Appends the modes at each point whose coordinates are among the `side` places. */
static void add_probes(const sateen_basis *basis, mode_table degrees, int side,
                       const double *places, sateen_algebra *algebra, double *probes)
{
    int count = 1, modes = algebra->modes;
    for (int j = 0; j < basis->ndim; j++) count *= side;
    for (int probe = 0; probe < count; probe++) {
        double *values = probes + (int64_t)algebra->probe_count++ * modes;
        for (int k = 0; k < modes; k++) values[k] = 1.0;
        for (int j = 0, rest = probe; j < basis->ndim; j++, rest /= side) {
            double legendre[SATEEN_MAX_ORDER + 1];
            sateen_legendre(basis->order, places[rest % side], legendre);
            for (int k = 0; k < modes; k++) values[k] *= legendre[degrees[k][j]];
        }
    }
}

/* Gkeyll tests the corners, and all nine nodes of the 2D tensor basis of order 2. A quadratic that
 * passes may still be negative between them, and its matrix singular. Four Gauss points integrate
 * the matrix exactly, so it is definite if the divisor is positive at those. */
static sateen_status list_probes(sateen_context *ctx, const sateen_basis *basis, mode_table degrees,
                                 bool probes_inside, sateen_algebra *algebra)
{
    enum { SIDE = 4, MOST_PROBES = 8 + SIDE * SIDE * SIDE };
    double probes[MOST_PROBES * SATEEN_CELL_MODES], gauss[SIDE], weights[SIDE];
    bool has_middles = basis->type == SATEEN_BASIS_TENSOR && basis->ndim == 2 && basis->order == 2;
    add_probes(basis, degrees, has_middles ? 3 : 2, (const double[]){-1, 1, 0}, algebra, probes);
    if (probes_inside && basis->order == 2) {
        SATEEN_TRY(sateen_quadrature_rule(SATEEN_QUADRATURE_GAUSS, SIDE, gauss, weights));
        add_probes(basis, degrees, SIDE, gauss, algebra, probes);
    }
    size_t bytes = (size_t)algebra->probe_count * (size_t)algebra->modes * sizeof *probes;
    return sateen_alloc_copy(ctx, probes, bytes, (void **)&algebra->probes);
}

sateen_status sateen_algebra_create(sateen_context *ctx, const sateen_basis *basis,
                                    bool probes_inside, sateen_algebra *out)
{
    *out = (sateen_algebra){
        .cdim = basis->ndim, .modes = sateen_basis_size(basis), .is_linear = basis->order == 1};
    mode_table degrees;
    sateen_basis_modes(basis, degrees);
    SATEEN_TRY(list_probes(ctx, basis, degrees, probes_inside, out));
    size_t modes = (size_t)out->modes;
    sateen_triple *triples = calloc(modes * modes * modes, sizeof *triples);
    if (!triples) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a table of products");
    int row_starts[SATEEN_CELL_MODES + 1] = {0};
    list_triples(out, degrees, triples, row_starts);
    sateen_status status = sateen_alloc_copy(
        ctx, triples, (size_t)row_starts[modes] * sizeof *triples, (void **)&out->triples);
    free(triples);
    SATEEN_TRY(status);
    return sateen_alloc_copy(ctx, row_starts, sizeof row_starts, (void **)&out->row_starts);
}

void sateen_algebra_release(sateen_context *ctx, sateen_algebra *algebra)
{
    sateen_free(ctx, (void *)algebra->probes);
    sateen_free(ctx, (void *)algebra->triples);
    sateen_free(ctx, (void *)algebra->row_starts);
    sateen_free(ctx, algebra->matrices);
}
