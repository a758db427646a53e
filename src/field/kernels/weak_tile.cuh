/* Moves a block's expansions between their arrays and shared memory, in memory order. */
#ifndef SATEEN_FIELD_KERNELS_WEAK_TILE_CUH
#define SATEEN_FIELD_KERNELS_WEAK_TILE_CUH

#include "field/kernels/weak_cells.h"
#include "runtime/cuda/kernels/copy.cuh"

enum { PITCH = MODES | 1 }; /* Of an expansion in shared memory. */

/* The start of a block's shared memory. */
template <int ITEMS, int THREADS> struct weak_tile {
    double *factor_starts[ITEMS], *field_starts[ITEMS];
    double *out_starts[ITEMS]; /* NULL for an item that is not to be stored. */
    double factors[ITEMS][PITCH], fields[ITEMS][PITCH];

    /* An item past the last cell repeats that cell. */
    __device__ void locate(const sateen_weak_job *job, int item, int64_t position,
                           int64_t component)
    {
        int64_t last = job->common.cells.count - 1;
        sateen_cell cell = sateen_cell_at(&job->common.cells, min(position, last));
        factor_starts[item] = sateen_cell_values(&job->factor, &cell);
        field_starts[item] = sateen_cell_values(&job->field, &cell) + component * MODES;
        out_starts[item] =
            position > last ? nullptr : sateen_cell_values(&job->out, &cell) + component * MODES;
    }

    template <class Move> SATEEN_INLINE void for_values(Move move)
    {
        SATEEN_UNROLL
        for (unsigned first = 0; first < ITEMS * MODES; first += THREADS) {
            unsigned i = first + threadIdx.x;
            if (first + THREADS <= ITEMS * MODES || i < ITEMS * MODES) move(i / MODES, i % MODES);
        }
    }

    __device__ void start_loading_factors()
    {
        for_values([&](int i, int k) { sateen_start_copy(&factors[i][k], factor_starts[i] + k); });
    }

    /* Waits for the factors too, and for the whole block. */
    __device__ void load_fields(int64_t component)
    {
        for_values([&](int i, int k) {
            sateen_start_copy(&fields[i][k], field_starts[i] + component * MODES + k);
        });
        sateen_end_batch_of_copies();
        sateen_wait_for_copies<0>();
        __syncthreads();
    }

    /* Each thread stores the very places that it would load next. */
    __device__ void store_fields(int64_t component)
    {
        __syncthreads();
        for_values([&](int i, int k) {
            if (out_starts[i]) out_starts[i][component * MODES + k] = fields[i][k];
        });
    }
};

#endif
