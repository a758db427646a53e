/* Packed snapshots as the library's own layers see them. */
#ifndef SATEEN_LINALG_PACKED_H
#define SATEEN_LINALG_PACKED_H

#include "linalg/reading.h"
#include "linalg/tiling.h"

/* All that depends on which diagonals are kept. */
typedef struct {
    int64_t *used; /* For each candidate. */
    sateen_diagonal *diagonals;
    int diagonal_count;
    sateen_term *terms; /* By row phase, and then in the order in which sums add them. */
    int term_count;
    int begin[SATEEN_AXES], end[SATEEN_AXES]; /* The cells that some diagonal holds. */
    int64_t cell_stride[SATEEN_AXES], part_stride;
    int64_t origin, doubles; /* Of the first owned cell in the storage, and of all of that. */

    double *storage;
    sateen_reading reading; /* Of the diagonals, into the storage. */

    sateen_tiling tiling; /* The CPU's plan. */
    sateen_tile_lines lines;

    sateen_cuda_module *module; /* The GPU's. */
    sateen_cuda_kernel narrow, wide;
    sateen_packed_args args;
    int64_t strip_lines;
} sateen_packing;

struct sateen_packed {
    sateen_packed_info info;
    sateen_packed_options options;
    bool transposed; /* The source is read as its transpose. A symmetric one never is. */
    int64_t pads[SATEEN_SPACE_DIM];
    sateen_band bands[SATEEN_AXES];
    sateen_fold folds[SATEEN_AXES];
    int order[SATEEN_AXES];    /* Of the axes in the storage, with the fastest last. */
    sateen_diagonal *surveyed; /* The candidates that are stored if they are used. */
    sateen_reading survey;
    sateen_packing packing;
};

/* Candidates are the classes of slots in all row phases. */
int64_t sateen_packed_candidates(const sateen_packed *packed);
/* Lists those that are stored if they are used, with their numbers as `entries`, and returns their
 * count. `begin` and `end` get the cells that some of them holds. */
int sateen_packed_list_candidates(const sateen_packed *packed, sateen_diagonal *diagonals,
                                  int begin[SATEEN_AXES], int end[SATEEN_AXES]);

/* From `used`, chooses the diagonals, their places and the terms. */
sateen_status sateen_packing_lay_out(const sateen_packed *packed, sateen_packing *packing);

void sateen_packed_gpu_order(const sateen_stencil *a, int order[SATEEN_AXES]);
/* For a packing with its storage. Closing accepts a zeroed or half-built plan. */
sateen_status sateen_packing_gpu_open(const sateen_packed *packed, sateen_packing *packing);
void sateen_packing_gpu_close(sateen_context *ctx, sateen_packing *packing);
sateen_status sateen_packing_gpu_multiply(const sateen_packed *packed,
                                          const sateen_product *product);

#endif
