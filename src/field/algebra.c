#include "field/algebra.h"

#include <stdlib.h>
#include <string.h>

#include "basis/kernels/legendre.h"
#include "sateen/weak.h"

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
            triples[count++] = (sateen_triple){(double)value, (uint8_t)column, (uint8_t)factor};
        row_starts[row + 1] = count;
    }
}

void sateen_tabulate_modes(const sateen_basis *basis, int side, const double *places, int pitch,
                           double *values)
{
    mode_table degrees;
    sateen_basis_modes(basis, degrees);
    for (int point = 0; point < sateen_cube_size(side, basis->ndim); point++) {
        double legendre[SATEEN_MAX_CDIM][SATEEN_MOST_SIDE];
        for (int j = 0, rest = point; j < basis->ndim; j++, rest /= side)
            sateen_legendre(basis->order, places[rest % side], legendre[j]);
        for (int k = 0, modes = sateen_basis_size(basis); k < modes; k++) {
            double value = 1.0;
            for (int j = 0; j < basis->ndim; j++) value *= legendre[j][degrees[k][j]];
            values[k * pitch + point] = value;
        }
    }
}

/* Gkeyll tests the corners, and all nine nodes of the 2D tensor basis of order 2. A quadratic that
 * passes may still be negative between them, and its matrix singular. Four Gauss points integrate
 * the matrix exactly, so it is definite if the divisor is positive at those. */
static sateen_status list_probes(sateen_context *ctx, const sateen_basis *basis, bool probes_inside,
                                 sateen_algebra *algebra)
{
    enum { SIDE = 4, MOST_PROBES = 8 + SIDE * SIDE * SIDE };
    double probes[MOST_PROBES * SATEEN_CELL_MODES], gauss[SIDE], weights[SIDE];
    bool has_middles = basis->type == SATEEN_BASIS_TENSOR && basis->ndim == 2 && basis->order == 2;
    bool has_inside = probes_inside && basis->order == 2;
    int nodes = sateen_cube_size(has_middles ? 3 : 2, basis->ndim);
    algebra->probe_count = nodes + (has_inside ? sateen_cube_size(SIDE, basis->ndim) : 0);
    sateen_tabulate_modes(basis, has_middles ? 3 : 2, (const double[]){-1, 1, 0},
                          algebra->probe_count, probes);
    if (has_inside) {
        SATEEN_TRY(sateen_quadrature_rule(SATEEN_QUADRATURE_GAUSS, SIDE, gauss, weights));
        sateen_tabulate_modes(basis, SIDE, gauss, algebra->probe_count, probes + nodes);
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
    SATEEN_TRY(list_probes(ctx, basis, probes_inside, out));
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

void sateen_algebra_define(FILE *stream, const sateen_algebra *algebra)
{
    fprintf(stream, "#define CDIM %d\n#define MODES %d\n#define LINEAR %d\n", algebra->cdim,
            algebra->modes, algebra->is_linear);
}

static int pair_number(int a, int b)
{
    return a >= b ? a * (a + 1) / 2 + b : b * (b + 1) / 2 + a;
}

static void place_modes(const sateen_basis *basis, sateen_line_algebra *lines)
{
    mode_table degrees;
    sateen_basis_modes(basis, degrees);
    int modes = sateen_basis_size(basis);
    memset(lines->mode_at, modes, sizeof lines->mode_at);
    for (int row = 0; row < modes; row++) {
        for (int j = 0; j < basis->ndim; j++) {
            for (int column = 0; column < modes; column++) {
                uint16_t *entry = &lines->entries[row][column];
                *entry = (uint16_t)(*entry * lines->pairs +
                                    pair_number(degrees[row][j], degrees[column][j]));
            }
        }
        lines->places[row] = (uint8_t)sateen_cube_place(lines->side, basis->ndim, degrees[row]);
        lines->mode_at[lines->places[row]] = (uint8_t)row;
    }
}

sateen_status sateen_line_algebra_init(const sateen_basis *basis, sateen_line_algebra *out)
{
    int side = basis->order + 1, count = sateen_product_points(basis->order);
    *out = (sateen_line_algebra){.side = side, .points = count, .pairs = pair_number(side, 0)};
    double points[SATEEN_MOST_PRODUCT_POINTS], weights[SATEEN_MOST_PRODUCT_POINTS];
    SATEEN_TRY(sateen_quadrature_rule(SATEEN_QUADRATURE_GAUSS, count, points, weights));
    for (int64_t point = 0; point < count; point++) {
        double *values = out->to_points + point * side;
        sateen_legendre(basis->order, points[point], values);
        for (int64_t e = 0; e < side; e++)
            out->to_modes[e * count + point] = weights[point] * values[e];
    }
    for (int a = 0; a < side; a++)
        for (int b = 0; b <= a; b++)
            for (int e = 0; e < side; e++)
                out->to_pairs[pair_number(a, b) * side + e] = (double)triple_integral(a, b, e);
    place_modes(basis, out);
    return SATEEN_OK;
}
