#include "function/operation.h"

#include <string.h>

#include "runtime/integer.h"

#define PLAIN_ROW(id, name, operands, cost, value) {#id, name, operands, cost, sateen_op_##id},
#define FUNCTION_ROW(id, function, operands, cost) {#id, #function, operands, cost, sateen_op_##id},

const sateen_operation sateen_operations[SATEEN_ARITHMETIC_COUNT] = {
    SATEEN_PLAIN_OPERATIONS(PLAIN_ROW) SATEEN_LIBRARY_FUNCTIONS(FUNCTION_ROW)};

bool sateen_operation_find(const char *name, sateen_op *out)
{
    static const char *const aliases[][2] = {{"abs", "fabs"},
                                             {"min", "fmin"},
                                             {"max", "fmax"},
                                             {"nearbyint", "rint"},
                                             {"scalbn", "ldexp"}};
    for (size_t i = 0; i < SATEEN_LENGTH(aliases); i++)
        if (strcmp(name, aliases[i][0]) == 0) name = aliases[i][1];
    for (sateen_op op = 0; op < SATEEN_ARITHMETIC_COUNT; op++) {
        if (strcmp(name, sateen_operations[op].name) == 0) {
            *out = op;
            return true;
        }
    }
    return false;
}

bool sateen_is_step(sateen_op op)
{
    switch (op) {
    case SATEEN_OP_LESS:
    case SATEEN_OP_LESS_EQUAL:
    case SATEEN_OP_EQUAL:
    case SATEEN_OP_NOT_EQUAL:
    case SATEEN_OP_AND:
    case SATEEN_OP_OR:
    case SATEEN_OP_NOT:
    case SATEEN_OP_FLOOR:
    case SATEEN_OP_CEIL:
    case SATEEN_OP_TRUNC:
    case SATEEN_OP_ROUND:
    case SATEEN_OP_RINT:
    case SATEEN_OP_ISNAN:
    case SATEEN_OP_ISINF:
    case SATEEN_OP_ISFINITE:
    case SATEEN_OP_SIGNBIT:
    case SATEEN_OP_LOGB: return true;
    default: return false;
    }
}
