/* Lanes run across the expansions of one configuration cell. */
#include "field/lanes.h"
#include "field/weak_phase.h"

/* Spare lanes repeat the last expansion. */
static void locate(const sateen_phase_array *array, const sateen_cell *cell, int64_t first,
                   int64_t end, sateen_lane_starts starts)
{
    double *start = sateen_cell_values(&array->cells, cell);
    if (array->expansions.levels == 1) {
        for (int i = 0; i < SATEEN_LANES; i++)
            starts[i] = start + sateen_min(first + i, end - 1) * array->expansions.stride[0];
        return;
    }
    for (int i = 0; i < SATEEN_LANES; i++)
        starts[i] =
            start + sateen_window_offset(&array->expansions, sateen_min(first + i, end - 1));
}

SATEEN_ALWAYS_INLINE void multiply_groups(int64_t size, int groups, const int *members,
                                          const double *matrix, sateen_vec *restrict expansion)
{
    for (int group = 0; group < groups; group++, members += size) {
        sateen_vec values[SATEEN_CELL_MODES];
#pragma GCC unroll 20
        for (int k = 0; k < size; k++) values[k] = expansion[members[k]];
        for (int row = 0; row < size; row++) {
            sateen_vec sum = {0};
#pragma GCC unroll 20
            for (int k = 0; k < size; k++)
                sum = sateen_vec_fma(sateen_vec_splat(matrix[row * size + k]), values[k], sum);
            expansion[members[row]] = sum;
        }
    }
}

/* The common sizes are constants, which keeps a group in registers. */
static void multiply(const sateen_phase_product *job, const double *matrices, sateen_vec *expansion)
{
    for (int f = 0; f < job->family_count; f++) {
        sateen_mode_family family = job->families[f];
        const int *members = job->members + family.first_member + family.size;
        const double *matrix = matrices + family.first_entry;
        switch (family.size) {
        case 2: multiply_groups(2, family.groups, members, matrix, expansion); break;
        case 3: multiply_groups(3, family.groups, members, matrix, expansion); break;
        case 4: multiply_groups(4, family.groups, members, matrix, expansion); break;
        case 8: multiply_groups(8, family.groups, members, matrix, expansion); break;
        case 20: multiply_groups(20, family.groups, members, matrix, expansion); break;
        default: multiply_groups(family.size, family.groups, members, matrix, expansion);
        }
    }
}

static void build_matrices(const sateen_phase_product *job, const sateen_cell *cell,
                           double *matrices)
{
    int64_t modes = job->algebra.modes;
    double *whole = matrices + job->entry_count;
    for (int f = 0; f < job->factor_count; f++)
        sateen_cell_matrix(&job->algebra, sateen_cell_values(&job->factors[f], cell),
                           whole + f * modes * modes, 1);
    for (int f = 0; f < job->family_count; f++) {
        sateen_mode_family family = job->families[f];
        for (int row = 0; row < family.size; row++)
            for (int column = 0; column < family.size; column++)
                *matrices++ = sateen_family_entry(job, family, whole, row, column);
    }
}

void SATEEN_ISA_NAME(sateen_multiply_part)(const sateen_phase_product *job, int64_t task,
                                           void *workspace)
{
    sateen_cell cell = sateen_cell_at(&job->cells, task / job->parts);
    sateen_vec *expansion = workspace;
    double *matrices = (double *)(expansion + job->modes);
    build_matrices(job, &cell, matrices);
    int64_t first = task % job->parts * job->part_size;
    int64_t end = sateen_min(first + job->part_size, job->out.expansions.cells);
    for (; first < end; first += SATEEN_LANES) {
        sateen_lane_starts starts;
        locate(&job->field, &cell, first, end, starts);
        sateen_gather_lanes(starts, 0, job->modes, expansion);
        multiply(job, matrices, expansion);
        locate(&job->out, &cell, first, end, starts);
        sateen_scatter_lanes(expansion, job->modes, starts, 0);
    }
}
