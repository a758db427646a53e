/* Adding the steps of a product to a program. Most complex products become several real steps. */
#ifndef SATEEN_LINALG_OPERATOR_STEPS_H
#define SATEEN_LINALG_OPERATOR_STEPS_H

#include "linalg/operator/program.h"

/* The matrix of a pass. An axis with no slots has the identity. Of the others, the fields that say
 * which columns a row has and where its values are must be set. If no axis has slots, complex
 * values are interleaved. */
typedef struct {
    sateen_pass_axis axes[SATEEN_AXES];
    const double *re, *im; /* If both are NULL, the values are ones. */
    int lane_bits;
} sateen_table;

/* Narrows a range of indices to those that lie on no masked face. */
void sateen_leave_out_faces(const sateen_space *space, unsigned faces, int axis, int *begin,
                            int *end);

/* y += factor T x, with the conjugate of T if asked. `x_space` and `y_space` place the faces. */
typedef struct {
    sateen_masked x, y;
    const sateen_space *x_space, *y_space;
    double complex factor;
    bool conjugate;
} sateen_pass_request;
void sateen_add_pass(sateen_program *program, const sateen_table *table,
                     const sateen_pass_request *request);

/* y += factor x, for arrays of a space. */
void sateen_add_copy(sateen_program *program, double complex factor, sateen_masked x,
                     sateen_masked y);
/* Writes zeros to an array unless it was written. */
void sateen_add_zeros(sateen_program *program, int array);

/* Overwrites y with x, solved along an axis. */
void sateen_add_sweep(sateen_program *program, const sateen_lu *lu, int axis, double alpha, int x,
                      int y);

/* Makes a chain of the steps from `first` on, if none but those that read `x` mix the rows of the
 * first long axis. Temporaries that have no space must be used by no other step. */
void sateen_chain_steps(sateen_program *program, int first, int x);

/* An array that holds the operand with its faces zeroed. It is a vector if that is asked. */
int sateen_add_masked(sateen_program *program, sateen_masked x, bool as_vector);
/* A vector that holds an array of a space, with current ghosts along split axes. */
int sateen_add_ghosts(sateen_program *program, int array);

/* A vector for a step to write to: y's own if that is one, has no faces and `direct` is set, and
 * otherwise a new one. sateen_add_delivery() then adds it to y. */
int sateen_output_vector(sateen_program *program, sateen_masked y, bool direct);
void sateen_add_delivery(sateen_program *program, double complex factor, int vector,
                         sateen_masked y);

#endif
