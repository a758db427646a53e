/* What the sums of a tile share. Lanes are rows, so no sum crosses lanes, and where a row falls in
 * a tile does not change its bits. Hardware prefetchers lose track of these access patterns, so
 * each loop asks for the lines ahead at the pace at which it uses them. */
#ifndef SATEEN_LINALG_LANES_H
#define SATEEN_LINALG_LANES_H

#include "linalg/fetch.h"
#include "linalg/tiling.h"
#include "runtime/integer.h"

enum { SATEEN_VECTOR_BYTES = SATEEN_LANES * sizeof(double) };

/* Zero in the lanes whose column is absent, whatever the entry holds. */
SATEEN_ALWAYS_INLINE sateen_vec sateen_without_gaps(sateen_vec entry, sateen_vec x, bool has_gaps)
{
    if (!has_gaps) return entry;
    sateen_vec_mask present = (sateen_vec_mask)x != (sateen_vec_mask)sateen_vec_splat(-0.0);
    return (sateen_vec)((sateen_vec_mask)entry & present);
}

SATEEN_ALWAYS_INLINE sateen_vec sateen_gather_rows(const double *const *rows, int64_t offset)
{
#if SATEEN_LANES == 8
    return (sateen_vec){rows[0][offset], rows[1][offset], rows[2][offset], rows[3][offset],
                        rows[4][offset], rows[5][offset], rows[6][offset], rows[7][offset]};
#elif SATEEN_LANES == 4
    return (sateen_vec){rows[0][offset], rows[1][offset], rows[2][offset], rows[3][offset]};
#else
    return (sateen_vec){rows[0][offset], rows[1][offset]};
#endif
}

/* The next SATEEN_LANES doubles of each row, with the rows in the lanes. */
SATEEN_ALWAYS_INLINE void sateen_load_square(const double *const *rows, int64_t first,
                                             sateen_vec *square)
{
#pragma GCC unroll 8
    for (int lane = 0; lane < SATEEN_LANES; lane++)
        square[lane] = sateen_vec_load(rows[lane] + first);
    sateen_vec_transpose(square);
}

#endif
