/* A row of cells from a pair of tables. Mode k of cell i is the sum over the slots q of the side
 * along the row of along[q][i] * matrix[q][k], and the matrix is the side across it, spread out and
 * weighted. Lanes run over the modes, so the sums come out in the order of the output. */
#ifndef SATEEN_PROJECT_CPU_PAIRS_H
#define SATEEN_PROJECT_CPU_PAIRS_H

#include "project/slab.h"
#include "runtime/integer.h"

enum { SATEEN_PAIR_TILE_CELLS = 4 };

/* An element of the matrix that is not always zero. */
typedef struct {
    int32_t place; /* In the matrix. */
    int32_t slot;  /* Of the side across. */
    double weight;
} sateen_pair_entry;

typedef struct {
    int rank;       /* The slots of the side along. */
    int64_t matrix; /* Its offset among the matrices of all pairs. */
    int entry_count, further_count;
    sateen_pair_entry *entries;
    sateen_pair_entry *further; /* These add to those. Only a transform with bubbles has any. */
} sateen_pair_product;

/* Where one side's table has the cells of a row. */
typedef struct {
    const double *first, *row;
    int64_t stride, cell_strides[SATEEN_MAX_DIM];
} sateen_pair_side;

/* The doubles in a row of a matrix. */
static inline int64_t sateen_pair_matrix_width(const sateen_problem *problem)
{
    return sateen_round_up(problem->transform.mode_count, SATEEN_MOST_LANES);
}

/* The doubles for a tile of cells, with room for what the tile before left and for a spill. */
static inline int64_t sateen_pair_buffer_size(const sateen_problem *problem, int components)
{
    return SATEEN_PAIR_TILE_CELLS * sateen_pair_matrix_width(problem) * components +
           2L * SATEEN_MOST_LANES;
}

/* Makes a product for each pair, and one more that marks the end of the matrices. A thread's
 * memory holds the matrices, the buffer, and the two sides of each pair. */
sateen_status sateen_pair_products_init(sateen_problem *problem, const sateen_schedule *schedule,
                                        sateen_pair_product **out, int64_t *thread_doubles);

#endif
