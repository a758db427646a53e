/* Solving with a factorised band matrix along every line of an array. All arithmetic is real:
 * a complex matrix is a real one of twice the size, whose elements are all real parts of a line
 * and then all imaginary parts. */
#ifndef SATEEN_LINALG_OPERATOR_KERNELS_SWEEP_H
#define SATEEN_LINALG_OPERATOR_KERNELS_SWEEP_H

#include "grid/kernels/divisor.h"

/* v[i] = row[0] v[i] + row[1] v[i - width] + ... + row[width] v[i - 1], for rising i. */
typedef struct {
    const double *rows;
    int width;
} sateen_recurrence;

/* The CPU's form. Element e of a line goes to v[entry[e]]. The forward recurrence runs, and then
 * the backward one on v reversed. Element e of the solution is then v[exit[e]]. */
typedef struct {
    const int *entry, *exit;
    sateen_recurrence forward, backward;
} sateen_row_lu;

enum { SATEEN_SEGMENT = 8 };

/* A GPU's form, in which each recurrence takes a segment of v at a time, and adds a square matrix
 * times each of `history` earlier results. The forward one adds them to the segment's values, and
 * the backward one to a further matrix times those. */
typedef struct {
    /* For each place in v: a point of the line, or -1 for none. A complex matrix has twice the
     * point plus the part. */
    const int *sources, *targets;
    const double *forward;  /* [segment][history][result][operand] */
    const double *backward; /* [segment][1 + history][result][operand] */
    int history;
    int chunks, chunk_segments; /* Registers hold a chunk. Together they make up a line. */
} sateen_segment_lu;

/* The size of all four tables, which lie in a row: forward, backward, sources and targets. */
SATEEN_INLINE int64_t sateen_segment_doubles(const sateen_segment_lu *lu)
{
    int64_t places = (int64_t)lu->chunks * lu->chunk_segments * SATEEN_SEGMENT;
    return places * ((1 + 2 * lu->history) * SATEEN_SEGMENT + 1);
}

/* Bits 0 and 1 of `ends` leave out the first and the last point of a line. Their entries of x count
 * as zero, whatever they hold, and those of y become zero. */
SATEEN_INLINE bool sateen_is_left_out(unsigned ends, int points, int point)
{
    return (ends & 1 && point == 0) || (ends & 2 && point == points - 1);
}

typedef struct {
    int points, elements;
    unsigned ends;
    union {
        sateen_row_lu rows;
        sateen_segment_lu segments;
    };
} sateen_lu;

typedef struct {
    int64_t x_stride, y_stride, extent;
} sateen_sweep_axis;

/* y = alpha (x, solved along the line). x may be y. */
typedef struct {
    const double *x;
    double *y;
    int64_t x_part_stride, y_part_stride;
    double alpha;
    sateen_lu lu;
    sateen_sweep_axis slow, fast, line;
    /* For a GPU. */
    sateen_divisor fast_extent;
    double *scratch; /* The forward results of lines that have several chunks. */
    bool reversed;   /* Warps start at the end, which the step before left in the cache. */
} sateen_sweep;

/* Along the last axis of real arrays, and then in place along the middle one. */
typedef struct {
    sateen_sweep first, second;
} sateen_plane_sweep;

#endif
