/* Weak products of phase fields with configuration fields. */
#ifndef SATEEN_FIELD_WEAK_PHASE_H
#define SATEEN_FIELD_WEAK_PHASE_H

#include "field/kernels/weak_phase.h"
#include "field/weak.h"
#include "runtime/isa.h"

typedef struct {
    sateen_context *ctx;
    sateen_phase_product job;
    sateen_cuda_module *module;
    sateen_cuda_kernel kernel;
    void *workspaces; /* Of the CPU's threads. */
} sateen_weak_phase;

/* `plan` starts zeroed. Release it even on failure. */
sateen_status sateen_weak_phase_init(sateen_weak_phase *plan, sateen_context *ctx,
                                     const sateen_basis *basis);
void sateen_weak_phase_release(sateen_weak_phase *plan);
/* `second` is a factor that applies after the operands' own, or NULL. */
sateen_status sateen_weak_phase_run(const sateen_weak_phase *plan, const sateen_weak_operands *all,
                                    const sateen_region *second);

/* Tasks count the parts of all cells. The workspace holds a vector for each phase mode, and then
 * the values of sateen_phase_matrix_values(). */
typedef void sateen_product_kernel(const sateen_phase_product *job, int64_t task, void *workspace);
SATEEN_ISA_DECLARE(sateen_product_kernel, sateen_multiply_part);

#endif
