/* Writes the CUDA source of a plan's kernels. */
#ifndef SATEEN_PROJECT_GPU_EMIT_H
#define SATEEN_PROJECT_GPU_EMIT_H

#include <stdio.h>

#include "project/gpu/shape.h"

enum { SATEEN_MOST_ARGUMENT_UNIFORMS = 256 };

typedef struct {
    FILE *stream;
    sateen_problem *problem;
    const sateen_schedule *schedule;
    const int *uniform_numbers; /* By node, for the uniform ones that are not constants. */
    int argument_uniforms;      /* At least 1. */
    bool *marks;                /* By node: scratch, all false between uses. */
    int *kept_places;           /* By node: scratch. */
} sateen_emitter;

/* Consecutive passes that do not need each other, and so are one kernel. */
typedef struct {
    int first, end;
} sateen_level;

#define SATEEN_LEVEL_KERNEL "level"

/* Each level has a source of its own, so that all can be compiled at once. */
sateen_status sateen_emit_level(const sateen_emitter *emitter, const sateen_gpu_shape *shapes,
                                sateen_level level);

/* The statements of Pass::evaluate() for one group of outputs. */
void sateen_emit_group(const sateen_emitter *emitter, const sateen_gpu_shape *shape, int group);

/* Whether a shape that calls costly operations calls this one. */
static inline bool sateen_is_costly(sateen_op op)
{
    return op < SATEEN_ARITHMETIC_COUNT && sateen_operations[op].cost >= 20;
}

#endif
