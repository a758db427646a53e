/* The CPU's kernel for evaluation at points. */
#ifndef SATEEN_FIELD_EVALUATE_H
#define SATEEN_FIELD_EVALUATE_H

#include "field/kernels/locate.h"
#include "runtime/isa.h"
#include "sateen/basis.h"

/* Every mode but the first is an earlier mode, which is constant in one direction, times a
 * polynomial in that direction. So each costs one multiplication. */
typedef struct {
    uint16_t parent;
    uint8_t direction;
    uint8_t degree;
} sateen_mode_step;

typedef struct {
    int ndim;
    int modes;
    int degree; /* The highest in any direction. */
    sateen_mode_step steps[SATEEN_MAX_MODES];
} sateen_mode_chain;

/* Evaluates the points from `begin` to `end`. Returns false if one is outside. The
 * workspace holds a vector for each mode. */
typedef bool sateen_evaluation_kernel(const sateen_evaluation *job, const sateen_mode_chain *chain,
                                      int64_t begin, int64_t end, void *workspace);
SATEEN_ISA_DECLARE(sateen_evaluation_kernel, sateen_evaluate_points);

#endif
