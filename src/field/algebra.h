/* The tables behind weak products and quotients, from the definition of the modes. */
#ifndef SATEEN_FIELD_ALGEBRA_H
#define SATEEN_FIELD_ALGEBRA_H

#include <stdio.h>

#include "field/field.h"
#include "field/kernels/algebra.h"

/* A copy of host bytes in the context's memory, for sateen_free(). */
sateen_status sateen_alloc_copy(sateen_context *ctx, const void *host, size_t bytes, void **out);

/* Writes values[mode * pitch + point] for a configuration basis, at the points whose coordinates
 * are all among `side` places. The first direction runs fastest. */
void sateen_tabulate_modes(const sateen_basis *basis, int side, const double *places, int pitch,
                           double *values);

/* The tables of a configuration basis, in the context's memory. Release them even on failure. */
sateen_status sateen_algebra_create(sateen_context *ctx, const sateen_basis *basis,
                                    bool probes_inside, sateen_algebra *out);
void sateen_algebra_release(sateen_context *ctx, sateen_algebra *algebra);
/* Prints the definitions that specialise kernels/algebra.h. */
void sateen_algebra_define(FILE *stream, const sateen_algebra *algebra);

enum {
    SATEEN_MOST_PLACES = 125, /* Of 3D serendipity at order 4. */
    SATEEN_MOST_SIDE = SATEEN_MAX_ORDER + 1,
    SATEEN_MOST_PRODUCT_POINTS = (3 * SATEEN_MAX_ORDER + 2) / 2,
    SATEEN_MOST_PAIRS = SATEEN_MOST_SIDE * (SATEEN_MOST_SIDE + 1) / 2
};

/* The same algebra one direction at a time. A basis lies in a cube of `side` degrees in each
 * direction. A product is pointwise on a cube of Gauss points. The entries of its matrix lie in a
 * cube of the unordered pairs of degrees. Cubes are in row-major order, and tables have no gaps. */
typedef struct {
    int side, points, pairs;
    double to_points[SATEEN_MOST_PRODUCT_POINTS * SATEEN_MOST_SIDE]; /* [point][degree] */
    double to_modes[SATEEN_MOST_SIDE * SATEEN_MOST_PRODUCT_POINTS];  /* [degree][point] */
    double to_pairs[SATEEN_MOST_PAIRS * SATEEN_MOST_SIDE];           /* [pair][degree] */
    uint8_t places[SATEEN_CELL_MODES];                               /* In the cube of degrees. */
    uint8_t mode_at[SATEEN_MOST_PLACES]; /* The inverse. It is `modes` where the basis has none. */
    uint16_t entries[SATEEN_CELL_MODES][SATEEN_CELL_MODES]; /* In the cube of pairs. */
} sateen_line_algebra;

sateen_status sateen_line_algebra_init(const sateen_basis *basis, sateen_line_algebra *out);

/* The Gauss points that integrate three polynomials of this order. */
static inline int sateen_product_points(int order)
{
    return (3 * order + 2) / 2;
}

static inline int sateen_cube_size(int side, int ndim)
{
    int size = 1;
    for (int j = 0; j < ndim; j++) size *= side;
    return size;
}

static inline int sateen_cube_place(int side, int ndim, const uint8_t *degrees)
{
    int place = 0;
    for (int j = 0; j < ndim; j++) place = place * side + degrees[j];
    return place;
}

#endif
