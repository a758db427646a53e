/* B-splines from their definition, with dense tables and global arrays on the host. */
#ifndef TESTS_SPLINE_MODEL_H
#define TESTS_SPLINE_MODEL_H

#include "support/harness.h"

enum { MODEL_DIM = SATEEN_SPACE_DIM };

/* A space on [-1, 2]^ndim. Its unused directions have one cell of degree 0. */
typedef struct {
    int ndim;
    int cells[MODEL_DIM], degree[MODEL_DIM];
    bool periodic[MODEL_DIM];
    int multiplicity[MODEL_DIM]; /* 0 means 1. */
    sateen_spline_basis basis[MODEL_DIM];
    bool dirichlet[MODEL_DIM][2];
    int pads[MODEL_DIM];
    bool is_uniform; /* Otherwise the widths of cells vary threefold. */
} spline_model;

int model_size(const spline_model *model, int direction);
int64_t model_entries(const spline_model *model);
/* Function i, or its slope, with its periodic images. It is zero on a Dirichlet face. */
double model_function(const spline_model *model, int direction, int i, double x, bool slope);

sateen_spline_space *model_space(sateen_context *ctx, sateen_comm *comm, const spline_model *model);

/* Points along each direction. Release them with model_points_free(). */
typedef struct {
    int counts[MODEL_DIM];
    double *x[MODEL_DIM], *weights[MODEL_DIM];
} model_points;

model_points model_quadrature(const spline_model *model, const int *per_cell);
void model_points_free(model_points *points);
int64_t model_point_count(const model_points *points);

/* The arrays that these return are for free(). The first gives a spline on the product of the
 * points, or its slope along one direction. The second integrates such values against the basis. */
double *model_values(const spline_model *model, const double *coefficients,
                     const model_points *points, int slope_direction);
double *model_integrals(const spline_model *model, const double *values,
                        const model_points *points);

/* Seeded values in [-1, 1), for free(). */
double *random_values(uint64_t seed, int64_t count);

/* A vector that holds this rank's part of a global array, with NaN in its ghosts. With NULL it is
 * all NaN. */
sateen_vector *spread_vector(sateen_space *space, const double *global);
/* All ranks' parts as one array, for free(). */
double *collect_vector(const sateen_vector *x);
int64_t space_entries(const sateen_space *space);

/* Formulas with semicolons between the components. */
sateen_function *parse_function(int ndim, const char *formulas);

#endif
