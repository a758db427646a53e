/* The B-splines of one direction. On cell c the functions multiplicity * c + a, for a from 0 to the
 * degree, are non-zero. Periodic ones are numbered without wrapping. */
#ifndef SATEEN_BASIS_BSPLINE_H
#define SATEEN_BASIS_BSPLINE_H

#include "sateen/spline.h"

typedef struct {
    int64_t cells;
    const double *breakpoints;
    int degree, multiplicity;
    bool periodic;
    sateen_spline_basis normalisation;
} sateen_bspline;

/* The number of distinct functions. */
int64_t sateen_bspline_size(const sateen_bspline *basis);
int64_t sateen_bspline_knot_count(const sateen_bspline *basis);
/* Function i is non-zero between the knots i and i + degree + 1. */
double sateen_bspline_knot(const sateen_bspline *basis, int64_t i);

/* Writes `piece[power][a]`: the cell's functions as polynomials of its reference coordinate in
 * [-1, 1]. Their coefficients are as small as their values, so nothing cancels. */
void sateen_bspline_piece(const sateen_bspline *basis, int64_t cell, double *piece);

/* Writes a derivative along the reference coordinate of the `size` functions of a piece. */
void sateen_bspline_values(const double *piece, int size, double xi, int derivative,
                           double *values);

/* The cell, in the domain, where function i has its Greville point, and the point in that cell.
 * `*local` is the function's place among that cell's. */
int64_t sateen_bspline_greville(const sateen_bspline *basis, int64_t i, double *x, int *local);

/* A Gauss rule on [-1, 1], and its points and weights in a cell. */
typedef struct {
    int count;
    double points[SATEEN_MAX_SPLINE_POINTS], weights[SATEEN_MAX_SPLINE_POINTS];
} sateen_gauss;

/* For 1 to SATEEN_MAX_SPLINE_POINTS points. */
sateen_gauss sateen_gauss_rule(int count);
double sateen_gauss_point(const sateen_gauss *gauss, const sateen_bspline *basis, int64_t cell,
                          int point);
double sateen_gauss_weight(const sateen_gauss *gauss, const sateen_bspline *basis, int64_t cell,
                           int point);

#endif
