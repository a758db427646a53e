/* What a node of an expression graph can be. */
#ifndef SATEEN_FUNCTION_OPERATION_H
#define SATEEN_FUNCTION_OPERATION_H

#include "function/kernels/operations.h"

#define SATEEN_OPERATION_ID(id, ...) SATEEN_OP_##id,

typedef enum {
    /* clang-format off */
    SATEEN_PLAIN_OPERATIONS(SATEEN_OPERATION_ID)
    SATEEN_LIBRARY_FUNCTIONS(SATEEN_OPERATION_ID)
    SATEEN_ARITHMETIC_COUNT,
    /* clang-format on */
    SATEEN_FIRST_FUNCTION = SATEEN_OP_FMA, /* The operations before it are operators. */

    /* The meaning of a node's `index` stands in brackets. */
    SATEEN_OP_CONSTANT = SATEEN_ARITHMETIC_COUNT,
    SATEEN_OP_TIME,
    SATEEN_OP_PARAMETER,  /* [position among the graph's names] */
    SATEEN_OP_COORDINATE, /* [direction] A function's argument or, in a plan, the grid's. */
    SATEEN_OP_CELL,       /* [direction] The global cell index in the plan's grid. */
    SATEEN_OP_REFERENCE,  /* [direction] The point's place in that cell, in [-1, 1]. */
    SATEEN_OP_LOAD,       /* [resource] The array's element at the operand. */
    SATEEN_OP_ARGUMENTS,  /* A list: its first value, and the rest. */
    SATEEN_OP_CALL,       /* [resource] The user's code, on a list and a time. */
    SATEEN_OP_RESULT,     /* [component] One value of a call. */

    /* Only plans make these. */
    SATEEN_OP_INPUT,   /* [component] The caller's value at the point. */
    SATEEN_OP_PROJECT, /* [set of directions] The operand's modes in those directions. */
    SATEEN_OP_UNIT,    /* [direction] The modes of the constant 1. */
} sateen_op;

typedef struct {
    const char *id;   /* As in sateen_op_ADD(). */
    const char *name; /* As in a formula. */
    int operands;
    int cost;
    double (*apply)(double a, double b, double c);
} sateen_operation;

extern const sateen_operation sateen_operations[SATEEN_ARITHMETIC_COUNT];

/* Finds arithmetic by its name in formulas, or by a usual alias such as "abs". */
bool sateen_operation_find(const char *name, sateen_op *out);

/* Whether the operation is piecewise constant, as comparisons and roundings are. */
bool sateen_is_step(sateen_op op);

#endif
