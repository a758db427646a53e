/* Spline spaces as the library's own layers see them. As for vectors there are three axes, of which
 * the first 3 - ndim have one cell and the constant 1 as their only function. */
#ifndef SATEEN_SPLINE_SPACE_H
#define SATEEN_SPLINE_SPACE_H

#include "basis/bspline.h"
#include "linalg/space.h"
#include "spline/kernels/scatter.h"
#include "spline/store.h"

enum { SATEEN_MOST_CELL_FUNCTIONS = SATEEN_MAX_DEGREE + 1 };

typedef struct {
    sateen_bspline basis;
    int64_t size;
    bool dirichlet[2];
    sateen_locator locator; /* Its tables are on the host. */
} sateen_spline_axis;

struct sateen_spline_space {
    sateen_context *ctx;
    sateen_grid grid;
    sateen_spline_options options;
    sateen_spline_axis axes[SATEEN_AXES];
    sateen_space *vectors;
    sateen_store store;
    int64_t references;
    double *workspace; /* Left from an evaluation on a grid, for the next. */
    int64_t workspace_size;

    /* The first evaluation that needs one of these fills it. */
    sateen_scatter_axis scatter_axes[SATEEN_AXES];
    sateen_cuda_kernel scatter_kernels[2], sweep_kernel; /* Without and with gradients. */
};

sateen_spline_space *sateen_spline_space_retain(sateen_spline_space *space);

/* The axis of direction 0. */
static inline int sateen_first_axis(const sateen_spline_space *space)
{
    return SATEEN_AXES - space->grid.ndim;
}

/* Whether function i lies on a Dirichlet face. */
static inline bool sateen_is_masked(const sateen_spline_axis *axis, int64_t i)
{
    return (i == 0 && axis->dirichlet[0]) || (i == axis->size - 1 && axis->dirichlet[1]);
}

/* How many coefficients a cell touches. In a short periodic direction, its functions share some. */
static inline int sateen_axis_terms(const sateen_spline_axis *axis)
{
    int size = axis->basis.degree + 1, period = axis->locator.period;
    return period && period < size ? period : size;
}

/* Turns `from[row][function of a cell]` into `to[row][term]`, by adding. They may be one array. */
void sateen_axis_fold(const sateen_spline_axis *axis, int64_t rows, const double *from, double *to);

/* Writes a derivative of a cell's functions at the reference coordinate `xi`. */
void sateen_axis_values(const sateen_spline_axis *axis, int64_t cell, double xi, int derivative,
                        double *values);

/* The error for a coordinate that `locator` cannot place. `what` names its point. */
sateen_status sateen_refuse_coordinate(const sateen_locator *locator, int direction, double x,
                                       const char *what);

/* y = alpha x + beta y on the owned entries. Not collective. */
static inline sateen_status sateen_add_owned(double alpha, const sateen_vector *x, double beta,
                                             sateen_vector *y)
{
    return sateen_view_combine(y->space->tools, SATEEN_SCALAR(alpha), &x->owned, false,
                               SATEEN_SCALAR(beta), &y->owned);
}

/* Checks that `u` holds coefficients of the space, and refreshes its ghosts. Collective. */
sateen_status sateen_fetch_coefficients(const sateen_spline_space *space, sateen_vector *u);

/* Checks that `count` results fit the context's memory at `results`, apart from the vector `u`. */
sateen_status sateen_check_results(const sateen_vector *u, double *results, int64_t count,
                                   const char *name);

/* Fails, naming the direction, unless both exist and have the same context, cells and ranks. */
sateen_status sateen_spline_check_same_cells(const sateen_spline_space *a,
                                             const sateen_spline_space *b);

#endif
