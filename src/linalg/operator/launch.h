/* The GPU's kernels for the steps of a program. */
#ifndef SATEEN_LINALG_OPERATOR_LAUNCH_H
#define SATEEN_LINALG_OPERATOR_LAUNCH_H

#include "linalg/operator/program.h"

sateen_status sateen_launch_prepare(sateen_program *program);
void sateen_launch_release(sateen_program *program);

typedef struct {
    int64_t begin, end;
} sateen_thread_range;

/* A pass that shares a launch with the one before it, whose `threads` then become its own. It gets
 * the next threads, or the same if it adds to that one. */
sateen_pass sateen_launch_place_pass(const sateen_program *program, sateen_step *step,
                                     sateen_thread_range *threads);

/* Queues the first of `count` steps, and those after it that can share its launch. */
sateen_status sateen_launch_steps(sateen_program *program, sateen_step *steps, int count,
                                  int *done);

/* Gives a step its own kernel. */
sateen_status sateen_launch_load(sateen_program *program, sateen_step *step, const char *source,
                                 const char *name, int threads, int shared_bytes);

/* The parts of the above for sweeps. */
sateen_status sateen_launch_prepare_sweep(sateen_program *program, sateen_step *step);
sateen_status sateen_launch_sweeps(sateen_program *program, const sateen_step *steps, int count,
                                   int *done);

#endif
