/* The sums of a Maxwellian that is a product of one factor for each velocity, from those of the
 * factors. They multiply at the Gauss points of the configuration cell, where it was sampled. */
#ifndef SATEEN_KINETIC_KERNELS_FACTORS_H
#define SATEEN_KINETIC_KERNELS_FACTORS_H

#include "kinetic/kernels/primitive.h"

/* A factor's sums are of 1, v and v^2. At order 2 they lie in a cube of degrees, and what the modes
 * that are quadratic in v give to the last is a fourth sum. */
enum { SATEEN_CURVED_SUM = 3 };

typedef struct {
    int count; /* 0 if the Maxwellian is not taken apart. */
    sateen_sums sums[3];
    uint8_t places[SATEEN_MOST_SPECIES_MODES]; /* Of each configuration mode in the cube. */
    uint32_t curved_modes; /* The configuration modes that may go with a quadratic velocity. */
} sateen_factor_sums;

/* At order 1 a weak product is pointwise. */
SATEEN_INLINE void sateen_join_linear_factors(const sateen_algebra *algebra,
                                              const sateen_kinetics *kinetics,
                                              const sateen_factor_sums *factors,
                                              const sateen_cell *cell, const double *ratio,
                                              int count, sateen_expansion *out)
{
    for (int j = 0; j < SATEEN_VDIM(kinetics); j++) {
        sateen_expansion powers[3];
        int power_count = count == 1 ? 1 : 3;
        sateen_sums_read(algebra, &factors->sums[j], cell, power_count, powers);
        for (int p = 0; j == 0 && ratio && p < power_count; p++)
            sateen_cell_multiply(algebra, ratio, powers[p], powers[p]);
        for (int m = 0; m < count; m++) {
            const double *power = powers[sateen_monomial_power(kinetics, m, j)];
            if (j == 0)
                sateen_cell_scale(algebra, 1.0, power, out[m]);
            else
                sateen_cell_multiply(algebra, power, out[m], out[m]);
        }
    }
}

SATEEN_INLINE int sateen_quadratic_cube(int cdim)
{
    return cdim == 1 ? 3 : cdim == 2 ? 9 : 27;
}

/* Between three degrees and three Gauss points in each direction, in place. */
SATEEN_INLINE void sateen_quadratic_transform(int cdim, bool to_points, double *cube)
{
    /* The three modes at the last point, and the last mode at the middle one. */
    const double flat = sqrt(0.5), tilt = sqrt(0.9), bend = sqrt(0.4), dip = -sqrt(0.625);
    int size = sateen_quadratic_cube(cdim);
    SATEEN_UNROLL
    for (int64_t step = 1; step < size; step *= 3) {
        SATEEN_UNROLL
        for (int64_t first = 0; first < size; first += 3 * step) {
            SATEEN_UNROLL
            for (int64_t i = first; i < first + step; i++) {
                double a = cube[i], b = cube[i + step], c = cube[i + 2 * step];
                double even = to_points ? flat * a + bend * c : 5.0 / 9 * (a + c);
                cube[i] = to_points ? even - tilt * b : flat * (even + 8.0 / 9 * b);
                cube[i + step] = to_points ? flat * a + dip * c : 5.0 / 9 * tilt * (c - a);
                cube[i + 2 * step] = to_points ? even + tilt * b : bend * even + 8.0 / 9 * dip * b;
            }
        }
    }
}

/* The product of the sum `chosen[j]` of each factor j, in the configuration basis. */
SATEEN_NOINLINE void sateen_multiply_sums(const sateen_algebra *algebra,
                                          const sateen_factor_sums *factors, int64_t position,
                                          const int *chosen, double *out)
{
    int64_t size = sateen_quadratic_cube(SATEEN_CDIM(algebra));
    double product[SATEEN_MOST_SPECIES_MODES] = {0};
    SATEEN_ROLLED
    for (int j = 0; j < factors->count; j++) {
        const sateen_sums *sums = &factors->sums[j];
        const double *part =
            sums->data + (position * sums->parts * sums->monomials + chosen[j]) * size;
        double cube[SATEEN_MOST_SPECIES_MODES] = {0};
        SATEEN_ROLLED
        for (int64_t left = sums->open_parts; left > 0; left--, part += sums->monomials * size)
            for (int i = 0; i < size; i++) cube[i] += part[i];
        sateen_quadratic_transform(SATEEN_CDIM(algebra), true, cube);
        for (int i = 0; i < size; i++) product[i] = j == 0 ? cube[i] : product[i] * cube[i];
    }
    sateen_quadratic_transform(SATEEN_CDIM(algebra), false, product);
    SATEEN_FOR_MODES (k, algebra) out[k] = product[factors->places[k]];
}

SATEEN_INLINE void sateen_keep_modes(const sateen_algebra *algebra, uint32_t modes, double *a)
{
    SATEEN_FOR_MODES (k, algebra) a[k] = modes >> k & 1 ? a[k] : 0.0;
}

/* A serendipity basis has fewer configuration modes beside a quadratic velocity, so those modes of
 * the array are projected, and multiplied by the ratio, apart from the others. */
SATEEN_INLINE void sateen_join_quadratic_factors(const sateen_algebra *algebra,
                                                 const sateen_kinetics *kinetics,
                                                 const sateen_factor_sums *factors,
                                                 const sateen_cell *cell, const double *ratio,
                                                 int count, sateen_expansion *out)
{
    SATEEN_ROLLED
    for (int m = 0; m < count; m++) {
        int chosen[3] = {0}, squared = -1;
        for (int j = 0; j < SATEEN_VDIM(kinetics); j++) {
            chosen[j] = sateen_monomial_power(kinetics, m, j);
            if (chosen[j] == 2) squared = j;
        }
        sateen_multiply_sums(algebra, factors, cell->position, chosen, out[m]);
        if (ratio) sateen_cell_multiply(algebra, ratio, out[m], out[m]);
        if (squared < 0) continue;
        sateen_expansion curved;
        chosen[squared] = SATEEN_CURVED_SUM;
        sateen_multiply_sums(algebra, factors, cell->position, chosen, curved);
        sateen_keep_modes(algebra, factors->curved_modes, curved);
        if (ratio) sateen_cell_multiply(algebra, ratio, curved, curved);
        sateen_keep_modes(algebra, factors->curved_modes, curved);
        sateen_cell_add(algebra, 1.0, curved, out[m]);
    }
}

/* The sums of the first `count` monomials over the projected Maxwellian, after its weak product
 * with `ratio` unless that is NULL. */
SATEEN_INLINE void sateen_join_factors(const sateen_algebra *algebra,
                                       const sateen_kinetics *kinetics,
                                       const sateen_factor_sums *factors, const sateen_cell *cell,
                                       const double *ratio, int count, sateen_expansion *out)
{
    if (SATEEN_IS_LINEAR(algebra))
        sateen_join_linear_factors(algebra, kinetics, factors, cell, ratio, count, out);
    else
        sateen_join_quadratic_factors(algebra, kinetics, factors, cell, ratio, count, out);
}

#endif
