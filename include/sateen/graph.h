/** Building a function node by node, from arithmetic and from other functions. */
#ifndef SATEEN_GRAPH_H
#define SATEEN_GRAPH_H

#include "sateen/function.h"

/** A graph under construction. One thread at a time may use it.
 *
 *  The first call that fails sets the graph's status and sateen_last_error(), and all later calls
 *  do nothing. So it is enough to check sateen_function_from_graph() at the end. */
typedef struct sateen_graph sateen_graph;

/** A value in one graph. Equal expressions get equal numbers. */
typedef int32_t sateen_node;

/** On failure `*out` is NULL. */
SATEEN_API sateen_status sateen_graph_create(sateen_graph **out);
SATEEN_API void sateen_graph_destroy(sateen_graph *graph);
SATEEN_API sateen_status sateen_graph_status(const sateen_graph *graph);

SATEEN_API sateen_node sateen_graph_constant(sateen_graph *graph, double value);
SATEEN_API sateen_node sateen_graph_time(sateen_graph *graph);
/** The function's argument x0 to x5. */
SATEEN_API sateen_node sateen_graph_coordinate(sateen_graph *graph, int direction);
/** A value that is given by name at each run. The name is copied. */
SATEEN_API sateen_node sateen_graph_parameter(sateen_graph *graph, const char *name);

/** Applies an operation, named as in a formula, to `count` operands: "+", "-" (with one or two),
 *  "*", "/", "<", "<=", ">", ">=", "==", "!=", "&&", "||", "!", "?:", or a function such as "exp"
 *  or "pow". A comparison gives 0 or 1. */
SATEEN_API sateen_node sateen_graph_apply(sateen_graph *graph, const char *operation, int count,
                                          const sateen_node *operands);

/** The name of function number `index` of those that formulas and graphs know, or NULL past the
 *  last. Writes its count of operands. */
SATEEN_API const char *sateen_graph_operation(int index, int *operands);

/** Makes any function part of the graph: writes its components at `time` and at the `count`
 *  coordinates `arguments` to `results`. The function may be destroyed at once.
 *
 *  A host callback becomes a host node. A plan calls it once for each point of the directions that
 *  the arguments depend on, and keeps the rest of the graph on its device. */
SATEEN_API sateen_status sateen_graph_call(sateen_graph *graph, const sateen_function *function,
                                           sateen_node time, int count,
                                           const sateen_node *arguments, sateen_node *results);

/** Makes the function of `ndim` coordinates whose components are `outputs`. It copies what these
 *  need, so the graph may be extended or destroyed. On failure `*out` is NULL. */
SATEEN_API sateen_status sateen_function_from_graph(const sateen_graph *graph, int ndim,
                                                    int components, const sateen_node *outputs,
                                                    sateen_function **out);

/** The function whose component `c * ndim + j` is the derivative of component c along direction j.
 *  A branch has the derivative of the side that is taken. Callbacks and CUDA source that depend on
 *  a coordinate cannot be differentiated. On failure `*out` is NULL. */
SATEEN_API sateen_status sateen_function_jacobian(const sateen_function *function,
                                                  sateen_function **out);

#endif
