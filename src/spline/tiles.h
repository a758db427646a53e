/* Integrals against the basis by sum factorisation: the product with a mass matrix that is not
 * stored, its diagonal, and the right-hand side of a projection. */
#ifndef SATEEN_SPLINE_TILES_H
#define SATEEN_SPLINE_TILES_H

#include "runtime/isa.h"
#include "spline/kernels/tiles.h"
#include "spline/sampler.h"

/* Arrays of weights end with this much room, since the CPU reads whole vectors. */
enum { SATEEN_WEIGHT_MARGIN = SATEEN_MOST_LANES };

typedef enum {
    SATEEN_TILES_PRODUCT,
    SATEEN_TILES_DIAGONAL, /* For two spaces with the same coefficients. */
    SATEEN_TILES_LOAD,     /* It has no trial space. */
    SATEEN_TILES_RESIDUAL, /* The load of the weight less a spline. */
} sateen_tiles_task;

typedef struct sateen_tiles sateen_tiles;

/* The points and the spaces must outlive it. */
sateen_status sateen_tiles_create(sateen_tiles_task task, const sateen_points *points,
                                  const sateen_spline_space *trial, const sateen_spline_space *test,
                                  sateen_tiles **out);
void sateen_tiles_destroy(sateen_tiles *tiles);

/* Queues y = alpha * integrals + beta * y, for weights at all owned points. `x` is NULL unless this
 * is a product. Collective. */
sateen_status sateen_tiles_apply(sateen_tiles *tiles, const double *weights, double alpha,
                                 sateen_vector *x, double beta, sateen_vector *y);

/* Queues the integrals of samples that are taken slab by slab, into a workspace of
 * sateen_tiles_workspace() doubles. `x` is NULL unless this is a residual. Collective. */
sateen_status sateen_tiles_load(sateen_tiles *tiles, sateen_sampler *sampler,
                                const sateen_mass_inputs *inputs, double *workspace,
                                sateen_vector *x, sateen_vector *y);
int64_t sateen_tiles_workspace(const sateen_tiles *tiles);

/* Where a CPU thread keeps the lines of one tile, in doubles from the start of its scratch. */
typedef struct {
    int64_t pitch, plane; /* From line to line, and from plane to plane. */
    int64_t columns, rows, products, in, out, size;
} sateen_tile_layout;

typedef void sateen_tile_function(const sateen_tile_job *job, const sateen_tile_layout *layout,
                                  int64_t tile, double *scratch);
SATEEN_ISA_DECLARE(sateen_tile_function, sateen_integrate_tile);

#endif
