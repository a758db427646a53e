/* The system of a large basis. A team of ROWS by COLUMNS threads of one warp holds the lower half
 * of its matrix in registers, dealt out cyclically, and factorises it as W D^-1 W^T.
 *
 * The source defines those two, SIDE, PAIRS, the table to_pairs of sateen_line_algebra, mode_at
 * (see weak_product.cu), and entries, which gives the place in the cube of pairs of [row of a
 * thread][column of a thread][thread]. */
#include "field/kernels/weak_cells.h"

enum { OWN_VALUES = (MODES + TEAM - 1) / TEAM };
enum { OWN_ROWS = (MODES + ROWS - 1) / ROWS, OWN_COLUMNS = (MODES + COLUMNS - 1) / COLUMNS };

static __device__ constexpr int cube_size(int side, int ndim)
{
    return ndim == 0 ? 1 : side * cube_size(side, ndim - 1);
}

/* From a place in a cube of degrees to the same indices in a cube of pairs. */
SATEEN_INLINE int spread(unsigned place)
{
    return (place / (SIDE * SIDE) * PAIRS + place / SIDE % SIDE) * PAIRS + place % SIDE;
}

/* Calls `work` with this member's share of the numbers below COUNT. */
template <int COUNT, class Work> SATEEN_INLINE void share_out(int member, Work work)
{
#pragma unroll 2
    for (int number = member; number < COUNT; number += TEAM) work(number);
    __syncwarp();
}

/* Turns degrees into pairs, in place, in this direction and then in those before it. */
template <int DIRECTION> SATEEN_INLINE void expand(int member, double *cube)
{
    constexpr int stride = cube_size(PAIRS, CDIM - 1 - DIRECTION);
    share_out<cube_size(SIDE, DIRECTION) * stride>(member, [=](unsigned number) {
        double *line = cube + spread(number / stride) * PAIRS * stride + number % stride;
        double values[SIDE];
        SATEEN_UNROLL
        for (int e = 0; e < SIDE; e++) values[e] = line[e * stride];
        SATEEN_UNROLL
        for (int pair = 0; pair < PAIRS; pair++) {
            double sum = 0.0;
            SATEEN_UNROLL
            for (int e = 0; e < SIDE; e++)
                if (to_pairs[pair * SIDE + e] != 0.0)
                    sum = fma(to_pairs[pair * SIDE + e], values[e], sum);
            line[pair * stride] = sum;
        }
    });
    if constexpr (DIRECTION > 0) expand<DIRECTION - 1>(member, cube);
}

/* A cell's room first holds the cube of pairs, and then 1 / D and the packed columns of W. */
template <class Value> SATEEN_INLINE Value *column_of(Value *room, int k)
{
    return room + MODES + k * (2 * MODES - 1 - k) / 2;
}

SATEEN_INLINE bool is_in_lower_half(int own_row, int own_column)
{
    return own_column * COLUMNS < (own_row + 1) * ROWS;
}

/* Rows and columns past the last repeat it. */
SATEEN_INLINE int dealt(int own, int hands, int hand)
{
    return (own + 1) * hands <= MODES ? own * hands + hand : min(own * hands + hand, MODES - 1);
}

typedef double own_entries[OWN_ROWS][OWN_COLUMNS];

SATEEN_INLINE void assemble(int member, const double *divisor, double *room, own_entries own)
{
    share_out<cube_size(SIDE, CDIM)>(member, [=](int place) {
        room[spread(place)] = mode_at[place] >= 0 ? divisor[mode_at[place]] : 0.0;
    });
    expand<CDIM - 1>(member, room);
    SATEEN_UNROLL
    for (int a = 0; a < OWN_ROWS; a++) {
        SATEEN_UNROLL
        for (int b = 0; b < OWN_COLUMNS; b++)
            if (is_in_lower_half(a, b))
                own[a][b] = room[entries[(a * OWN_COLUMNS + b) * TEAM + member]];
    }
    __syncwarp();
}

/* Subtracts a column's outer product from what is left. Entries that are spent get nonsense. */
SATEEN_INLINE void eliminate(int member, int first_column, const double *column, double inverse,
                             own_entries own)
{
    double multiples[OWN_ROWS];
    SATEEN_UNROLL
    for (int a = first_column * COLUMNS / ROWS; a < OWN_ROWS; a++)
        multiples[a] = -inverse * column[dealt(a, ROWS, member % ROWS)];
    SATEEN_UNROLL
    for (int b = first_column; b < OWN_COLUMNS; b++) {
        double value = column[dealt(b, COLUMNS, member / ROWS)];
        SATEEN_UNROLL
        for (int a = b * COLUMNS / ROWS; a < OWN_ROWS; a++)
            own[a][b] = fma(multiples[a], value, own[a][b]);
    }
}

/* Returns whether the matrix is positive definite, without which the result is of no use. */
SATEEN_INLINE bool factorize_in_team(int member, const double *divisor, double *room)
{
    own_entries own;
    assemble(member, divisor, room, own);
    double least_pivot = SATEEN_LEAST_PIVOT(divisor[0]);
    bool is_definite = true;
    SATEEN_UNROLL
    for (int b = 0; b < OWN_COLUMNS; b++) {
        SATEEN_ROLLED
        for (int k = b * COLUMNS; k < min((b + 1) * COLUMNS, MODES); k++) {
            double *column = column_of(room, k);
            SATEEN_UNROLL
            for (int a = b * COLUMNS / ROWS; a < OWN_ROWS; a++) {
                int row = a * ROWS + member % ROWS;
                if (member / ROWS == k % COLUMNS && row >= k && row < MODES)
                    column[row] = own[a][b];
            }
            __syncwarp();
            is_definite &= column[k] >= least_pivot;
            double inverse = 1.0 / column[k];
            if (member == 0) room[k] = inverse;
            eliminate(member, b, column, inverse, own);
        }
    }
    return is_definite;
}

/* The values are dealt out cyclically too. Returns whether this member's results are finite. */
SATEEN_INLINE bool substitute(int member, const double *room, double *values)
{
    double x[OWN_VALUES];
    SATEEN_UNROLL
    for (int a = 0, i = member; a < OWN_VALUES; a++, i += TEAM) x[a] = i < MODES ? values[i] : 0.0;
    SATEEN_UNROLL
    for (int b = 0; b < OWN_VALUES; b++) {
#pragma unroll 4
        for (int k = b * TEAM; k < min((b + 1) * TEAM, MODES); k++) {
            double known = __shfl_sync(~0U, x[b], k % TEAM, TEAM) * room[k];
            SATEEN_UNROLL
            for (int a = b, i = b * TEAM + member; a < OWN_VALUES; a++, i += TEAM)
                if (i > k && i < MODES) x[a] = fma(-column_of(room, k)[i], known, x[a]);
        }
    }
    bool is_finite = true;
    SATEEN_UNROLL
    for (int b = OWN_VALUES - 1; b >= 0; b--) {
#pragma unroll 4
        for (int k = min((b + 1) * TEAM, MODES) - 1; k >= b * TEAM; k--) {
            double known = __shfl_sync(~0U, x[b], k % TEAM, TEAM) * room[k];
            is_finite &= fabs(known) < HUGE_VAL;
            if (member == k % TEAM) values[k] = known;
            SATEEN_UNROLL
            for (int a = 0, i = member; a <= b; a++, i += TEAM)
                if (i < k) x[a] = fma(-column_of(room, i)[k], known, x[a]);
        }
    }
    return is_finite;
}

struct cell_system {
    int member;
    double *room;

    __device__ bool factorize(const double *divisor)
    {
        return factorize_in_team(member, divisor, room);
    }

    __device__ bool solve(double *values) const
    {
        return substitute(member, room, values);
    }
};
