/* Symmetric positive definite systems, one in each lane, as W D^-1 W^T without pivoting.
 *
 * The lower triangle W is kept in panels of PANEL rows, column by column, with 1 / D on its
 * diagonal. Rows of the identity fill the last panel. A square of two panels fits the registers. */
#ifndef SATEEN_FIELD_TRIANGLE_H
#define SATEEN_FIELD_TRIANGLE_H

#include "field/lanes.h"
#include "field/weak_cells.h"

enum { PANEL = SATEEN_LANES == 8 ? SATEEN_MOST_PANEL_ROWS : 3 };

#define FOR_PANEL(i, first, end) _Pragma("GCC unroll 4") for (int64_t i = first; i < (end); i++)

typedef sateen_vec panel_column[PANEL];
typedef const uint16_t entry_places[SATEEN_CELL_MODES][SATEEN_CELL_MODES];

/* The count of columns in the panels above a row that starts one. */
SATEEN_ALWAYS_INLINE int64_t columns_above(int64_t row)
{
    return row / PANEL * (row + PANEL) / 2;
}

/* A square of the matrix, as [column][row], less what the columns to its left have taken. */
SATEEN_ALWAYS_INLINE void reduce_square(int size, entry_places places, const sateen_vec *entries,
                                        int64_t row, int64_t column, bool is_diagonal,
                                        panel_column *multiples, panel_column *above,
                                        panel_column *square)
{
    FOR_PANEL (j, 0, PANEL)
        FOR_PANEL (i, is_diagonal ? j : 0, PANEL)
            square[j][i] = row + i < size ? entries[places[row + i][column + j]]
                                          : sateen_vec_splat(is_diagonal && i == j);
    for (int64_t k = 0; k < column; k++)
        FOR_PANEL (j, 0, PANEL)
            FOR_PANEL (i, is_diagonal ? j : 0, PANEL)
                square[j][i] = sateen_vec_fma(-multiples[k][i], above[k][j], square[j][i]);
}

/* Entry (i, j) of the matrix is entries[places[i][j]]. Returns the lanes in which no pivot is below
 * `least_pivot`; in the others the result is of no use. */
SATEEN_OUT_OF_LINE sateen_vec_mask sateen_triangle_factorize(int size, entry_places places,
                                                             const sateen_vec *entries,
                                                             sateen_vec least_pivot,
                                                             sateen_vec *triangle)
{
    sateen_vec_mask is_definite = ~(sateen_vec_mask){0};
    panel_column multiples[SATEEN_CELL_MODES]; /* W D^-1, in the present panel. */
    for (int64_t row = 0; row < size; row += PANEL) {
        panel_column *own = (panel_column *)triangle + columns_above(row), square[PANEL];
        for (int64_t column = 0; column < row; column += PANEL) {
            panel_column *above = (panel_column *)triangle + columns_above(column);
            reduce_square(size, places, entries, row, column, false, multiples, above, square);
            FOR_PANEL (j, 0, PANEL) {
                FOR_PANEL (i, 0, PANEL) {
                    sateen_vec multiple = square[j][i] * above[column + j][j];
                    own[column + j][i] = square[j][i];
                    multiples[column + j][i] = multiple;
                    FOR_PANEL (k, j + 1, PANEL)
                        square[k][i] =
                            sateen_vec_fma(-multiple, above[column + j][k], square[k][i]);
                }
            }
        }
        reduce_square(size, places, entries, row, row, true, multiples, own, square);
        FOR_PANEL (j, 0, PANEL) {
            if (row + j < size) is_definite &= square[j][j] >= least_pivot;
            sateen_vec inverse = own[row + j][j] = 1.0 / square[j][j];
            FOR_PANEL (i, j + 1, PANEL) {
                own[row + j][i] = square[j][i];
                FOR_PANEL (k, j + 1, i + 1)
                    square[k][i] =
                        sateen_vec_fma(-inverse * square[j][i], square[j][k], square[k][i]);
            }
        }
    }
    return is_definite;
}

/* In place. `x` has room for whole panels. */
SATEEN_OUT_OF_LINE void sateen_triangle_solve(int size, const sateen_vec *triangle,
                                              sateen_vec *restrict x)
{
    sateen_vec scaled[SATEEN_CELL_MODES + PANEL];
    int64_t row = 0;
    for (; row < size; row += PANEL) {
        const panel_column *own = (const panel_column *)triangle + columns_above(row);
        panel_column sums;
        FOR_PANEL (i, 0, PANEL) sums[i] = row + i < size ? x[row + i] : (sateen_vec){0};
        for (int64_t k = 0; k < row; k++)
            FOR_PANEL (i, 0, PANEL) sums[i] = sateen_vec_fma(-own[k][i], scaled[k], sums[i]);
        FOR_PANEL (j, 0, PANEL) {
            x[row + j] = sums[j];
            scaled[row + j] = sums[j] * own[row + j][j];
            FOR_PANEL (i, j + 1, PANEL)
                sums[i] = sateen_vec_fma(-own[row + j][i], scaled[row + j], sums[i]);
        }
    }
    while ((row -= PANEL) >= 0) {
        const panel_column *own = (const panel_column *)triangle + columns_above(row);
        panel_column known;
        FOR_PANEL (back, 0, PANEL) {
            int64_t j = PANEL - 1 - back;
            sateen_vec sum = x[row + j];
            FOR_PANEL (later, 0, back)
                sum =
                    sateen_vec_fma(-own[row + j][PANEL - 1 - later], known[PANEL - 1 - later], sum);
            x[row + j] = known[j] = sum * own[row + j][j];
        }
        for (int64_t k = row - 1; k >= 0; k--)
            FOR_PANEL (i, 0, PANEL) x[k] = sateen_vec_fma(-own[k][i], known[i], x[k]);
    }
}

#endif
