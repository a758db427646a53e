/* Stencil matrices by their definition, on the host, with none of the library's code. */
#ifndef TESTS_BANDED_H
#define TESTS_BANDED_H

#include <complex.h>

#include "support/harness.h"

/* One of a matrix's spaces. Directions from `ndim` on have one point. */
typedef struct {
    int64_t points[3], shifts[3];
} banded_side;

typedef struct {
    int ndim, parts;
    banded_side domain, codomain;
    int64_t space_pads[3], pads[3];
    bool periodic[3];
} banded_shape;

/* Shapes have up to `most_points` points in a direction, before shifts. */
banded_shape banded_random_shape(uint64_t *seed, int most_points, bool square);
banded_shape banded_transposed_shape(const banded_shape *shape);
int64_t banded_slots(const banded_shape *shape, int direction);
int64_t banded_point_count(const banded_side *side);
/* NULL `owned` means all points. */
sateen_space *banded_space(sateen_context *ctx, const banded_shape *shape, const banded_side *side,
                           const sateen_box *owned);

/* A row-major host array with ghosts, and its strided twin in a context's memory. */
typedef struct {
    int axes, parts;
    int64_t extent[6], count;
    double *host;
    sateen_context *ctx;
    double *memory, *data;
    int64_t strides[6], memory_entries;
} banded_array;

/* These hold NaN. */
banded_array banded_vector(const banded_shape *shape, const banded_side *side);
banded_array banded_matrix(const banded_shape *shape);
void banded_array_free(banded_array *array);

/* Puts the host array in the context's memory. With a seed, that is at times in another order of
 * axes, with gaps of NaN, or backwards. */
void banded_place(banded_array *array, sateen_context *ctx, uint64_t *seed);
/* Copies it back, and checks that the gaps are untouched. */
void banded_fetch(banded_array *array);
sateen_vector *banded_wrap_vector(sateen_space *space, const banded_array *array);
sateen_stencil *banded_wrap_matrix(sateen_space *domain, sateen_space *codomain,
                                   const banded_array *array);

/* A random matrix with its spaces. */
typedef struct {
    banded_shape shape;
    sateen_space *domain, *codomain;
    banded_array entries;
    sateen_stencil *matrix;
} banded_fixture;

/* The strides are random too if `strided`, and otherwise row-major. */
banded_fixture banded_open(sateen_context *ctx, const banded_shape *shape, uint64_t *seed,
                           bool strided);
void banded_close(banded_fixture *fixture);

double complex banded_get(const banded_array *array, int64_t position);
void banded_set(banded_array *array, int64_t position, double complex value);
double complex banded_random_value(uint64_t *seed, int parts);

/* The position in a vector's array of the owned point with this row-major number. */
int64_t banded_position(const banded_shape *shape, const banded_side *side, int64_t point);
/* Sets the owned entries alone. */
void banded_randomize_vector(const banded_shape *shape, const banded_side *side, uint64_t *seed,
                             banded_array *vector);

/* A slot of an owned row that is neither dead nor spurious. */
typedef struct {
    int64_t position, row, column;
} banded_entry;
/* All of them, for free(). */
banded_entry *banded_entries(const banded_shape *shape, int64_t *count);
/* Sets those slots alone. */
void banded_randomize_matrix(const banded_shape *shape, uint64_t *seed, banded_array *matrix);
/* Rows by columns, for free(). */
double complex *banded_dense(const banded_shape *shape, const banded_array *matrix);

/* Changes the owned entries of y. `flags` are those of sateen_stencil_apply(). */
void banded_apply(const banded_shape *shape, const banded_array *matrix, unsigned flags,
                  double complex alpha, const banded_array *x, double complex beta,
                  banded_array *y);

/* Fails unless both hold NaN in the same places, and agree elsewhere to the absolute tolerance. */
void banded_assert_same(const char *name, const banded_array *got, const banded_array *expected,
                        double tolerance);
banded_array banded_copy(const banded_array *array);

#endif
