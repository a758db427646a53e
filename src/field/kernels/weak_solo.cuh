/* The system of a small basis, which one thread factorises as L D L^T, row by row. It keeps the
 * first KEPT_ROWS rows in registers, and the others in shared memory, with 1 / D on the diagonal.
 *
 * The source defines KEPT_ROWS and assemble_row<ROW>(divisor, entries), up to the diagonal. */
#include "field/kernels/weak_cells.h"

struct cell_system {
    int member;
    volatile double *room; /* Else the compiler would try to keep these in registers too. */
    double kept[KEPT_ROWS * (KEPT_ROWS + 1) / 2];

    SATEEN_INLINE int place(int row, int column)
    {
        return row * (row + 1) / 2 + column -
               (row < KEPT_ROWS ? 0 : KEPT_ROWS * (KEPT_ROWS + 1) / 2);
    }

    __device__ __forceinline__ double get(int row, int column) const
    {
        return row < KEPT_ROWS ? kept[place(row, column)] : room[place(row, column)];
    }

    __device__ __forceinline__ void set(int row, int column, double value)
    {
        if (row < KEPT_ROWS)
            kept[place(row, column)] = value;
        else
            room[place(row, column)] = value;
    }

    template <int ROW> __device__ __forceinline__ bool factorize_from(const double *divisor)
    {
        double entries[ROW + 1];
        assemble_row<ROW>(divisor, entries);
        SATEEN_UNROLL
        for (int k = 0; k < ROW; k++) {
            SATEEN_UNROLL
            for (int j = k + 1; j < ROW; j++) entries[j] = fma(-entries[k], get(j, k), entries[j]);
            double multiple = entries[k] * get(k, k);
            entries[ROW] = fma(-multiple, entries[k], entries[ROW]);
            set(ROW, k, multiple);
        }
        set(ROW, ROW, 1.0 / entries[ROW]);
        bool is_definite = entries[ROW] >= SATEEN_LEAST_PIVOT(divisor[0]);
        if constexpr (ROW + 1 < MODES) is_definite &= factorize_from<ROW + 1>(divisor);
        return is_definite;
    }

    __device__ __forceinline__ bool factorize(const double *divisor)
    {
        sateen_expansion copy;
        SATEEN_UNROLL
        for (int k = 0; k < MODES; k++) copy[k] = divisor[k];
        return factorize_from<0>(copy);
    }

    __device__ __forceinline__ bool solve(double *values) const
    {
        sateen_expansion x;
        SATEEN_UNROLL
        for (int k = 0; k < MODES; k++) x[k] = values[k];
        SATEEN_UNROLL
        for (int k = 0; k < MODES; k++) {
            SATEEN_UNROLL
            for (int i = k + 1; i < MODES; i++) x[i] = fma(-get(i, k), x[k], x[i]);
            x[k] *= get(k, k);
        }
        bool is_finite = true;
        SATEEN_UNROLL
        for (int k = MODES - 1; k >= 0; k--) {
            SATEEN_UNROLL
            for (int j = 0; j < k; j++) x[j] = fma(-get(k, j), x[k], x[j]);
            is_finite &= fabs(x[k]) < HUGE_VAL;
            values[k] = x[k];
        }
        return is_finite;
    }
};
