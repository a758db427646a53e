/* Quotients of configuration fields. A block takes QUOTIENT_CELLS cells. Each has a TEAM of
 * threads, ROOM values of shared memory, and a cell_system. That has factorize(), which returns
 * whether the matrix is positive definite, and solve(), which works in place and returns whether
 * all is finite. */
#include "field/kernels/weak_tile.cuh"
#if TEAM == 1
#include "field/kernels/weak_solo.cuh"
#else
#include "field/kernels/weak_team.cuh"
#endif

SATEEN_INLINE bool team_finds_dip(const sateen_algebra *algebra, int member, const double *divisor)
{
    bool dips = false;
    SATEEN_ROLLED
    for (int probe = member; probe < algebra->probe_count; probe += TEAM)
        dips |= sateen_probe_value(algebra, probe, divisor) < 0.0;
    if (TEAM == 1) return dips;
    return __ballot_sync(~0U, dips) >> threadIdx.x % 32 / TEAM * TEAM & ~0U >> (32 - TEAM);
}

struct quotient_memory : weak_tile<QUOTIENT_CELLS, QUOTIENT_CELLS * TEAM> {
    double rooms[QUOTIENT_CELLS * ROOM];
};

/* As many threads as the rooms can hold whole matrices for take the cells that were not stored. */
SATEEN_NOINLINE void finish_irregular_cells(const sateen_weak_job *job, quotient_memory *block)
{
    enum { SHARE = MODES * (MODES + 2) | 1, FITTING = QUOTIENT_CELLS * ROOM / SHARE };
    static_assert(FITTING > 0, "the rooms hold one whole matrix");
    int workers = min(FITTING, QUOTIENT_CELLS);
    if ((int)threadIdx.x >= workers) return;
    for (int item = threadIdx.x; item < QUOTIENT_CELLS; item += workers) {
        int64_t position = (int64_t)blockIdx.x * QUOTIENT_CELLS + item;
        if (block->out_starts[item] || position >= job->common.cells.count) continue;
        sateen_cell cell = sateen_cell_at(&job->common.cells, position);
        sateen_cell_report(&job->common, &cell,
                           sateen_divide_with_care(job, &cell, block->rooms + threadIdx.x * SHARE));
    }
}

SATEEN_KERNEL(divide, sateen_weak_job, QUOTIENT_CELLS *TEAM, 1)
{
    SATEEN_SHARED(quotient_memory, block);
    const sateen_algebra *algebra = &args.common.algebra;
    int item = threadIdx.x / TEAM, member = threadIdx.x % TEAM;
    int64_t position = (int64_t)blockIdx.x * QUOTIENT_CELLS + item;
    if (member == 0) block->locate(&args, item, position, 0);
    __syncthreads();
    block->start_loading_factors();
    block->load_fields(0);

    const double *divisor = block->factors[item];
    cell_system system = {member, block->rooms + item * ROOM};
    bool dips = team_finds_dip(algebra, member, divisor);
    bool is_regular = system.factorize(divisor) && !dips, is_finite = true;
    if (member == 0 && !is_regular) block->out_starts[item] = nullptr;
    __syncwarp();
    SATEEN_ROLLED
    for (int64_t c = 0; c < args.components; c++) {
        if (c > 0) block->load_fields(c);
        is_finite &= system.solve(block->fields[item]);
        block->store_fields(c);
    }
    if (!is_finite && block->out_starts[item]) {
        sateen_cell cell = sateen_cell_at(&args.common.cells, position);
        sateen_cell_report(&args.common, &cell, sateen_weak_fault(algebra, false, divisor[0]));
    }
    if (__syncthreads_or(!is_regular)) finish_irregular_cells(&args, block);
}
