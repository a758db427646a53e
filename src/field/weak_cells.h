/* Weak products and quotients of configuration fields. */
#ifndef SATEEN_FIELD_WEAK_CELLS_H
#define SATEEN_FIELD_WEAK_CELLS_H

#include "field/kernels/weak_cells.h"
#include "field/weak.h"
#include "runtime/isa.h"

/* One of a GPU's kernels, whose blocks each take `items` expansions or cells. */
typedef struct {
    sateen_cuda_kernel kernel;
    int items;
} sateen_weak_launch;

typedef struct {
    sateen_cell_runner runner;
    sateen_line_algebra lines;
    sateen_weak_launch product, quotient; /* Unused at order 1, where a thread takes a cell. */
    void *workspaces;                     /* Of the CPU's threads. */
} sateen_weak_cells;

/* `plan` starts zeroed and must not move. Release it even on failure. */
sateen_status sateen_weak_cells_init(sateen_weak_cells *plan, sateen_context *ctx,
                                     const sateen_basis *basis);
void sateen_weak_cells_release(sateen_weak_cells *plan);
sateen_status sateen_weak_cells_run(sateen_weak_cells *plan, const sateen_weak_operands *all,
                                    bool divides);

/* Starts the runner with the kernels of `work`, specialised to the plan's lines. */
sateen_status sateen_weak_cells_compile(sateen_weak_cells *plan, sateen_context *ctx,
                                        const sateen_basis *basis, const sateen_cell_work *work);

/* The CPU factorises in squares of at most this many rows. */
enum { SATEEN_MOST_PANEL_ROWS = 4 };

/* The parts of a CPU thread's workspace, in vectors. */
typedef struct {
    int expansion, cube, triangle;
} sateen_weak_room;

static inline sateen_weak_room sateen_weak_room_of(const sateen_algebra *algebra,
                                                   const sateen_line_algebra *lines)
{
    int rows = algebra->modes + SATEEN_MOST_PANEL_ROWS;
    return (sateen_weak_room){rows, sateen_cube_size(lines->pairs, algebra->cdim),
                              rows * (rows + SATEEN_MOST_PANEL_ROWS) / 2};
}

/* Does the cells from `begin` to `end`, and returns the first fault. The workspace holds two
 * expansions, three cubes and a triangle. */
typedef sateen_cell_record sateen_weak_kernel(const sateen_weak_job *job,
                                              const sateen_line_algebra *lines, int64_t begin,
                                              int64_t end, void *workspace);
SATEEN_ISA_DECLARE(sateen_weak_kernel, sateen_weak_lanes);

#endif
