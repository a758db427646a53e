/* A block multiplies one part of a configuration cell. It copies a tile at a time to shared memory,
 * so the product may be in place. The source defines THREADS, PHASE_MODES, TILE, in expansions, and
 * FAMILIES, which initialises the job's array of that name. */
#include "field/kernels/weak_phase.h"
#include "runtime/cuda/kernels/copy.cuh"

enum { PITCH = PHASE_MODES | 1 };

static __device__ constexpr sateen_mode_family families[] = {FAMILIES};
enum { FAMILY_COUNT = sizeof families / sizeof *families };

/* Neighbouring threads take one group of neighbouring expansions, and read the same entries. */
template <int NUMBER = 0>
SATEEN_INLINE void multiply_tile(const int *all_members, const double *matrices, int count,
                                 double *tile)
{
    constexpr sateen_mode_family family = families[NUMBER];
    SATEEN_ROLLED
    for (int task = threadIdx.x; task < family.groups * TILE; task += THREADS) {
        if (task % TILE >= count) continue;
        const int *members = all_members + family.first_member + (1 + task / TILE) * family.size;
        double *expansion = tile + task % TILE * PITCH, values[family.size];
        SATEEN_UNROLL
        for (int k = 0; k < family.size; k++) values[k] = expansion[__ldg(members + k)];
#pragma unroll 4
        for (int row = 0; row < family.size; row++) {
            const double *entries = matrices + family.first_entry + row * family.size;
            double sum = 0.0;
            SATEEN_UNROLL
            for (int k = 0; k < family.size; k++) sum = fma(entries[k], values[k], sum);
            expansion[__ldg(members + row)] = sum;
        }
    }
    if constexpr (NUMBER + 1 < FAMILY_COUNT)
        multiply_tile<NUMBER + 1>(all_members, matrices, count, tile);
}

SATEEN_INLINE void build_matrices(const sateen_phase_product *job, const sateen_cell *cell,
                                  double *matrices)
{
    double *whole = matrices + job->entry_count;
    for (int row = threadIdx.x; row < job->factor_count * MODES; row += THREADS)
        sateen_matrix_row(&job->algebra, row % MODES,
                          sateen_cell_values(&job->factors[row / MODES], cell), whole + row * MODES,
                          1);
    __syncthreads();
    SATEEN_UNROLL
    for (int f = 0; f < FAMILY_COUNT; f++) {
        sateen_mode_family family = families[f];
        SATEEN_ROLLED
        for (int entry = threadIdx.x; entry < family.size * family.size; entry += THREADS)
            matrices[family.first_entry + entry] =
                sateen_family_entry(job, family, whole, entry / family.size, entry % family.size);
    }
}

/* Calls `move` with the places, in the tile and in the array, of this thread's values. */
template <class Move>
SATEEN_INLINE void for_values(const sateen_window *window, int64_t first, int count, Move move)
{
    auto padded = [](unsigned i) { return i + i / PHASE_MODES * (PITCH - PHASE_MODES); };
    if (window->levels == 1) {
#pragma unroll 8
        for (int i = threadIdx.x; i < count * PHASE_MODES; i += THREADS)
            move(padded(i), first * PHASE_MODES + i);
        return;
    }
    SATEEN_ROLLED
    for (int i = threadIdx.x; i < count * PHASE_MODES; i += THREADS)
        move(padded(i), sateen_window_offset(window, first + i / PHASE_MODES) + i % PHASE_MODES);
}

SATEEN_KERNEL(phase_product, sateen_phase_product, THREADS, MODES <= 9 ? 1024 / THREADS : 1)
{
    SATEEN_SHARED(double, matrices);
    double *tile = matrices + sateen_phase_matrix_values(&args);
    sateen_cell cell = sateen_cell_at(&args.cells, blockIdx.x / (uint32_t)args.parts);
    const double *field = sateen_cell_values(&args.field.cells, &cell);
    double *out = sateen_cell_values(&args.out.cells, &cell);
    int64_t begin = blockIdx.x % (uint32_t)args.parts * args.part_size;
    int64_t end = min(begin + args.part_size, args.out.expansions.cells);
    for (int64_t first = begin; first < end; first += TILE) {
        int count = (int)min(end - first, (int64_t)TILE);
        for_values(&args.field.expansions, first, count,
                   [=](int near, int64_t far) { sateen_start_copy(tile + near, field + far); });
        sateen_end_batch_of_copies();
        if (first == begin) build_matrices(&args, &cell, matrices);
        sateen_wait_for_copies<0>();
        __syncthreads();
        multiply_tile(args.members, matrices, count, tile);
        __syncthreads();
        /* Each thread stores the very places that it loads next. */
        for_values(&args.out.expansions, first, count,
                   [=](int near, int64_t far) { out[far] = tile[near]; });
    }
}
