/* How the CPU multiplies by a banded matrix: in tiles of cells, with SIMD lanes along one axis.
 *
 * A thread copies the x that its tile reads into a workspace, with one plane for each phase and
 * part, sums into planes of the same kind, and then writes y. The copy does all wrapping, strides
 * and conjugation. It holds -0 for columns that do not exist and +0 for true zeros, which tells the
 * sums what to ignore. Axes here are in the tiling's order, with the lanes' axis last. */
#ifndef SATEEN_LINALG_TILING_H
#define SATEEN_LINALG_TILING_H

#include "linalg/space.h"
#include "linalg/term.h"
#include "runtime/isa.h"

enum { SATEEN_LANE_AXIS = 2, SATEEN_MOST_CHUNK_CELLS = 256 };

/* Offsets, in doubles, of an entry and of the x that it multiplies. */
typedef struct {
    int64_t entry, x;
} sateen_tile_term;

/* Terms that take their entries from one line of cells and add to one line of sums. */
typedef struct {
    const sateen_tile_term *terms;
    int count;
    int line[2];      /* The entries' line minus the sums' line. */
    int64_t sums;     /* The offset of the row phase's plane. */
    int stored_phase; /* The column phase of mirrored terms, and otherwise 0. */
    bool conjugate;
    int64_t first_entry, last_entry; /* The extremes of `entries` among the terms. */
    int64_t done;                    /* The number of terms in earlier groups. */
} sateen_term_group;

typedef struct {
    sateen_context *ctx;
    int parts, threads;
    int order[SATEEN_AXES]; /* The space's axis for each of the tiling's. */
    sateen_band bands[SATEEN_AXES];
    int row_phases, column_phases;
    int tile[SATEEN_AXES];                   /* The most cells. */
    int low[SATEEN_AXES], high[SATEEN_AXES]; /* The extreme offsets of terms. */
    int64_t x_pitch[2], x_plane, sum_pitch[2], sum_plane;
    bool dead_plane;   /* Planes of -0 follow those of x, for dead slots to read. */
    int64_t sums_at;   /* Where the sums begin in a thread's workspace. */
    int64_t extra_at;  /* And the doubles that the owner asked for. */
    int64_t workspace; /* All of its doubles. */

    sateen_tile_term *terms;
    int64_t term_count;
    sateen_term_group *groups;
    int group_count;
    int line_low[2], line_high[2]; /* The extremes of `line` among the groups. */
    /* If not 0, lines this far apart along the middle axis are one. A sum then adds them in the
     * order of their global numbers. */
    int line_period, first_owned_line;
} sateen_tiling;

/* The order of axes for a product into this space. It depends on the global shape, and on which
 * axis of the matrix's rows is contiguous, if any is. */
void sateen_tiling_order(const sateen_space *codomain, const sateen_view *matrix,
                         int order[SATEEN_AXES]);

typedef struct {
    const sateen_band *bands; /* In the space's order. */
    const int *order;
    int64_t terms; /* Of one cell. */
    bool mirrored; /* Some entries come from other lines, which favours large tiles. */
    bool dead_plane;
    int64_t extra; /* Doubles of workspace for the owner. */
} sateen_tiling_request;

/* Chooses the tiles, makes room for the terms, and reserves the context's scratch memory. */
sateen_status sateen_tiling_open(const sateen_space *codomain, const sateen_tiling_request *request,
                                 sateen_tiling *tiling);
/* Accepts a zeroed tiling. */
void sateen_tiling_close(sateen_tiling *tiling);

/* The offset of a term's x from that of its row's cell in the first plane. */
int64_t sateen_tiling_x_offset(const sateen_tiling *tiling, const sateen_term *term);
/* Fills the terms and groups. A sum adds them by the entries' line, and then in this order. */
void sateen_tiling_group(sateen_tiling *tiling, const sateen_term *terms, int64_t count);

typedef struct {
    const sateen_tiling *tiling;
    int begin[SATEEN_AXES], extent[SATEEN_AXES]; /* In cells. */
    const double *x;                             /* At the first cell, in the first plane. */
    double *sums, *extra;
    bool has_gaps; /* Some x is -0. */
} sateen_tile;

void sateen_tile_clear(const sateen_tile *tile);

/* Sets all sums of a tile. */
typedef void sateen_tile_work(const void *matrix, const sateen_tile *tile);

typedef sateen_status sateen_tiling_runner(const sateen_tiling *tiling,
                                           const sateen_product *product, sateen_tile_work *work,
                                           const void *matrix);
SATEEN_ISA_DECLARE(sateen_tiling_runner, sateen_tiling_run);

/* The rows of a stencil matrix, with axes in the tiling's order. */
typedef struct {
    const double *data; /* The first owned row. */
    int64_t stride[SATEEN_AXES];
    int doubles;            /* In a row. */
    bool dense;             /* Those follow one another. */
    const int64_t *offsets; /* Of each of them in its row. */
    int chunk, chunk_pitch; /* For transposed products: the cells that are unpacked at once. */
} sateen_tile_rows;

/* Packed entries. The diagonals of a line of cells lie together. */
typedef struct {
    const double *data; /* The first owned line. */
    int64_t stride[2];
    int64_t part_stride;
} sateen_tile_lines;

/* A product in place, a transposed one, and a packed one. The first has a term for each double of
 * a row, for each row phase, and no groups. */
SATEEN_ISA_DECLARE(sateen_tile_work, sateen_sum_rows);
SATEEN_ISA_DECLARE(sateen_tile_work, sateen_sum_columns);
SATEEN_ISA_DECLARE(sateen_tile_work, sateen_sum_packed);
/* A faster transposed product for the matrices that scatter_simd.c names. It has no terms, and
 * adds zeros up to a row's slots and a vector before and behind the sums. */
SATEEN_ISA_DECLARE(sateen_tile_work, sateen_scatter_rows);

#endif
