/* Running a function on each configuration cell, on either device, and reporting its faults. */
#ifndef SATEEN_FIELD_CELLS_H
#define SATEEN_FIELD_CELLS_H

#include "field/algebra.h"
#include "field/kernels/cells.h"
#include "sateen/weak.h"

/* The first `count` directions, and those from `first` on. */
sateen_grid sateen_grid_directions(const sateen_grid *grid, int first, int count);
sateen_box sateen_box_directions(const sateen_box *box, int first, int count);

sateen_cells sateen_cells_of(const sateen_box *box);
/* An array over `layout`, addressed by its first `cdim` directions, at index 0 in the others. */
sateen_cell_array sateen_cell_array_of(const double *data, const sateen_box *layout, int cdim,
                                       int64_t cell_values);

/* Fails, naming `what`, unless a field has this grid, to rounding, and these modes. */
sateen_status sateen_check_same_grid(const char *what, const sateen_grid *grid,
                                     const sateen_grid *expected);
sateen_status sateen_check_same_basis(const char *what, const sateen_basis *basis,
                                      const sateen_basis *expected);

/* "cell (2, 5), centred at (0.25, -1.5)". */
typedef struct {
    char text[160];
} sateen_place;
sateen_place sateen_place_of(const sateen_grid *grid, const int64_t *index);

typedef struct {
    /* Under src/, the header with a job type and the function that a kernel calls on it. Without
     * those two, it has kernels of its own, which the runner's owner launches. */
    const char *header, *job_type, *function_name;
    sateen_cell_fault (*function)(const sateen_cell_job *job, const sateen_cell *cell);
    /* Sets the message of a fault. */
    sateen_status (*explain)(sateen_cell_fault fault, const char *place);
    /* Quotients also fall back to averages where the divisor is negative between the corners. */
    bool probes_inside;
} sateen_cell_work;

typedef struct {
    sateen_context *ctx;
    const sateen_cell_work *work;
    sateen_grid grid; /* For messages. */
    sateen_cell_job common;
    sateen_cuda_module *module;
    sateen_cuda_kernel kernel;
    int64_t most_blocks;
    sateen_watch watch;
} sateen_cell_runner;

/* `runner` starts zeroed and must not move. Release it even on failure. A kernel's source begins
 * with `definitions`. */
sateen_status sateen_cell_runner_init(sateen_cell_runner *runner, sateen_context *ctx,
                                      const sateen_basis *basis, const sateen_cell_work *work,
                                      const char *definitions);
void sateen_cell_runner_release(sateen_cell_runner *runner);

/* Fills in the common part of a job, and has the next synchronisation report a kernel's fault. */
void sateen_cell_runner_begin(sateen_cell_runner *runner, const sateen_grid *grid,
                              const sateen_box *range, sateen_cell_job *job);

/* `job` is the first member of the work's job type. The CPU returns a fault at once. */
sateen_status sateen_cell_runner_run(sateen_cell_runner *runner, const sateen_grid *grid,
                                     const sateen_box *range, sateen_cell_job *job);

#endif
