/* The expression graph. Equal nodes are stored once, and each comes after its operands. */
#ifndef SATEEN_FUNCTION_EXPRESSION_H
#define SATEEN_FUNCTION_EXPRESSION_H

#include "function/operation.h"
#include "function/resource.h"
#include "sateen/graph.h"

/* A sateen_node is a position in the graph. Node 0 is the constant 0, which also fills unused
 * operands. */

/* Bit j stands for direction j. */
typedef unsigned sateen_directions;

static inline bool sateen_has(sateen_directions set, int direction)
{
    return (set >> direction & 1) != 0;
}

static inline bool sateen_is_subset(sateen_directions part, sateen_directions whole)
{
    return (part & ~whole) == 0;
}

/* Every node has the traits of its operands too. */
enum {
    SATEEN_TRAIT_EXTERNAL = 1, /* It reads an array or calls the user's code. */
    SATEEN_TRAIT_MODAL = 2,    /* It holds modes, not values at points, in some direction. */
};

enum { SATEEN_MAX_OPERANDS = 3 };

typedef struct {
    uint8_t op;
    uint8_t cells; /* The directions in which it changes from cell to cell, */
    uint8_t slots; /* and those in which it changes among a cell's points or modes. */
    uint8_t traits;
    sateen_node operands[SATEEN_MAX_OPERANDS];
    union {
        double value;
        int64_t index;
    };
} sateen_expression;

/* A failure to add a node sets `status` and the thread's message, and gives node 0 from then on.
 * So a builder checks `status` once, at its end. */
struct sateen_graph {
    sateen_status status;
    sateen_expression *nodes;
    int32_t count, capacity;
    int32_t limit;        /* On `count`. At first SATEEN_MAX_OPERATIONS. */
    sateen_node *buckets; /* A hash table twice as long as `capacity`. Free buckets hold -1. */
    char **parameters;
    int parameter_count;
    sateen_resource **resources;
    int resource_count;
};

/* Call sateen_graph_clear() afterwards, even on failure. */
sateen_status sateen_graph_init(sateen_graph *graph);
void sateen_graph_clear(sateen_graph *graph);

sateen_node sateen_constant(sateen_graph *graph, double value);
sateen_node sateen_named_parameter(sateen_graph *graph, const char *name);
/* A node with no operands, such as the time or a coordinate. */
sateen_node sateen_leaf(sateen_graph *graph, sateen_op op, int64_t index);
/* A node with one operand and an index, such as a result. */
sateen_node sateen_indexed(sateen_graph *graph, sateen_op op, sateen_node operand, int64_t index);

/* Arithmetic. Constants fold, and small constant powers become products. */
sateen_node sateen_ternary(sateen_graph *graph, sateen_op op, sateen_node a, sateen_node b,
                           sateen_node c);
static inline sateen_node sateen_binary(sateen_graph *graph, sateen_op op, sateen_node a,
                                        sateen_node b)
{
    return sateen_ternary(graph, op, a, b, 0);
}
static inline sateen_node sateen_unary(sateen_graph *graph, sateen_op op, sateen_node a)
{
    return sateen_ternary(graph, op, a, 0, 0);
}
/* `a op value`. */
static inline sateen_node sateen_with_constant(sateen_graph *graph, sateen_op op, sateen_node a,
                                               double value)
{
    return sateen_binary(graph, op, a, sateen_constant(graph, value));
}

/* Both take a reference of their own. `time` is the time or a constant. */
sateen_node sateen_load_from(sateen_graph *graph, sateen_resource *array, sateen_node position);
void sateen_call_with(sateen_graph *graph, sateen_resource *call, sateen_node time,
                      const sateen_node *arguments, sateen_node *results);
/* Has the graph, and every graph that imports from it, keep a resource for its guard. */
void sateen_graph_keep(sateen_graph *graph, sateen_resource *resource);
/* Call before each run. Fails if the graph borrows memory of another device, or if one of its
 * guards does: a traced function's guard notices that a captured value has changed. */
sateen_status sateen_graph_ready(const sateen_graph *graph, sateen_device device);
/* Lists the arguments of a SATEEN_OP_CALL node, and returns what it calls. */
const sateen_call *sateen_call_arguments(const sateen_graph *graph, sateen_node call,
                                         sateen_node *arguments);

/* Whether the node has one value for a whole run, which the host can compute beforehand. */
static inline bool sateen_is_uniform(const sateen_expression *node)
{
    return !node->cells && !node->slots && !node->traits;
}

/* Fails unless the graph is sound and a caller's nodes are values in it. */
sateen_status sateen_graph_check_nodes(const sateen_graph *graph, int count,
                                       const sateen_node *nodes);

/* Extends the marks to all that the marked nodes are computed from. */
void sateen_graph_mark_operands(const sateen_graph *graph, bool *marks);

/* Adds what `outputs` need of another graph, and writes where they went to `copies`. Coordinate j
 * becomes coordinates[j] and the time becomes `time`. Parameters of the same name merge. */
sateen_status sateen_graph_import(sateen_graph *graph, const sateen_graph *from,
                                  const sateen_node *outputs, int count,
                                  const sateen_node *coordinates, sateen_node time,
                                  sateen_node *copies);

#endif
