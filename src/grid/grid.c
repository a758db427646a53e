#include <inttypes.h>

#include "grid/box.h"
#include "grid/kernels/coordinate.h"
#include "runtime/error.h"

static sateen_status check_direction(const sateen_grid *grid, int j)
{
    double lower = grid->lower[j], upper = grid->upper[j];
    if (grid->cells[j] < 1)
        return sateen_fail(SATEEN_INVALID,
                           "direction %d has %" PRId64 " cells: it needs at least one", j,
                           grid->cells[j]);
    if (!isfinite(upper - lower))
        return sateen_fail(SATEEN_INVALID,
                           "direction %d runs from %g to %g: its length must be finite", j, lower,
                           upper);
    if (lower >= upper)
        return sateen_fail(SATEEN_INVALID,
                           "direction %d has %s bounds: lower %.15g must be below upper %.15g", j,
                           lower > upper ? "reversed" : "equal", lower, upper);
    return SATEEN_OK;
}

sateen_status sateen_grid_check(const sateen_grid *grid)
{
    if (!grid) return sateen_fail(SATEEN_INVALID, "grid is NULL");
    if (grid->ndim < 1 || grid->ndim > SATEEN_MAX_DIM)
        return sateen_fail(SATEEN_INVALID, "the grid has %d directions: it needs 1 to %d",
                           grid->ndim, SATEEN_MAX_DIM);
    for (int j = 0; j < grid->ndim; j++) SATEEN_TRY(check_direction(grid, j));
    sateen_box cells = sateen_grid_box(grid, NULL);
    return sateen_box_check(&cells, grid->ndim, sizeof(double), "the grid", NULL);
}

sateen_box sateen_grid_box(const sateen_grid *grid, const int64_t *ghosts)
{
    sateen_box box = {.ndim = grid->ndim};
    for (int j = 0; j < grid->ndim; j++) {
        int64_t layers = ghosts ? ghosts[j] : 0;
        box.begin[j] = -layers;
        box.end[j] = grid->cells[j] + layers;
    }
    return box;
}

double sateen_grid_coordinate(const sateen_grid *grid, int direction, int64_t cell, double xi)
{
    return sateen_coordinate(grid->lower[direction], grid->upper[direction],
                             (double)grid->cells[direction], (double)cell, xi);
}
