/** Plans that turn a function into the coefficients of a modal basis. */
#ifndef SATEEN_PROJECTION_H
#define SATEEN_PROJECTION_H

#include "sateen/basis.h"
#include "sateen/context.h"
#include "sateen/function.h"

/** The product over all directions of the points, or of the degrees if they are more. */
#define SATEEN_MAX_CELL_POINTS 16384

typedef struct sateen_projection sateen_projection;

/** Zero selects a field's default. */
typedef struct {
    size_t struct_size;
    const sateen_grid *grid;   /**< Required. */
    const sateen_basis *basis; /**< Required. */
    /** NULL makes a plan that projects the caller's `values` instead. */
    const sateen_function *function;
    /** From grid coordinates to the function's, with one component for each of those. It adds no
     *  Jacobian. Default: the identity. */
    const sateen_function *map;
    int64_t components;           /**< Default: the function's, or 1 without a function. */
    sateen_quadrature quadrature; /**< Default: Gauss. */
    int points[SATEEN_MAX_DIM];   /**< Default: the fewest that reproduce the whole basis. */
    /** Interpolate at Gkeyll's nodes instead, which is continuous across faces. Orders 1 and 2. */
    int nodal;
} sateen_projection_options;
#define SATEEN_PROJECTION_OPTIONS(...) SATEEN_OPTIONS(sateen_projection_options, __VA_ARGS__)

/** Builds a plan, compiling its kernels on a GPU. It copies what it needs from `options`, so the
 *  functions may be destroyed at once. On failure `*out` is NULL. */
SATEEN_API sateen_status sateen_projection_create(sateen_context *ctx,
                                                  const sateen_projection_options *options,
                                                  sateen_projection **out);
SATEEN_API void sateen_projection_destroy(sateen_projection *plan);

/** Zero selects a field's default. */
typedef struct {
    size_t struct_size;
    /** Required. Each cell of `layout` holds all modes of component 0, then of 1, and so on. */
    double *out;
    const sateen_box *layout; /**< The cells that `out` holds. Default: the grid's. */
    /** The cells to write, ghosts included. Default: those of `layout` that are in the grid. */
    const sateen_box *range;
    double time; /**< The function's and the map's `t`. */
    int64_t parameter_count;
    const sateen_parameter *parameters; /**< One for each name in the function and the map. */
    /** For a plan without a function: [cell of `range`][point][component], where the points of a
     *  cell are the row-major product of those of sateen_projection_rule(). */
    const double *values;
} sateen_run_options;
#define SATEEN_RUN_OPTIONS(...) SATEEN_OPTIONS(sateen_run_options, __VA_ARGS__)

/** Writes the coefficients of the cells in `range` and leaves all others alone. It allocates and
 *  compiles nothing. A cell's bits depend on neither the range nor the thread count.
 *
 *  A NaN or infinity in the result gives SATEEN_NOT_FINITE, with its cell and coordinates. The CPU
 *  returns that here. A GPU run is only queued, so the next synchronisation or download does. */
SATEEN_API sateen_status sateen_projection_run(sateen_projection *plan,
                                               const sateen_run_options *options);

/** The plan's points in one direction of the reference cell. sateen_grid_coordinate() places them
 *  in a cell. A nodal plan has no weights, and ignores values at points that are not its nodes. */
typedef struct {
    int count;
    double points[SATEEN_MAX_POINTS];
    double weights[SATEEN_MAX_POINTS];
} sateen_rule;

/** Lives as long as the plan. NULL if the grid has no such direction. */
SATEEN_API const sateen_rule *sateen_projection_rule(const sateen_projection *plan, int direction);

#endif
