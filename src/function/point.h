/* A graph's values at one point, on the host. Plans have a far faster evaluator. */
#ifndef SATEEN_FUNCTION_POINT_H
#define SATEEN_FUNCTION_POINT_H

#include "function/expression.h"

typedef struct {
    int64_t count;
    const sateen_parameter *list;
} sateen_parameters;

/* As sateen_function_evaluate(), with values for the parameters. */
sateen_status sateen_function_evaluate_with(const sateen_function *function,
                                            sateen_parameters given, double time, int64_t count,
                                            const double *points, double *values);

/* Allocates the array for sateen_point_evaluate(), or fails if the graph has nodes that cannot be
 * evaluated in this way. Release it with free(). */
sateen_status sateen_point_prepare(const sateen_graph *graph, sateen_parameters given,
                                   double **values);

/* The part of that which gives the parameters' nodes their values. A missing one is NaN. */
void sateen_point_set_parameters(const sateen_graph *graph, sateen_parameters given,
                                 double *values);

/* Writes the value of node n to values[n]. Call it in the library's floating-point mode. */
sateen_status sateen_point_evaluate(const sateen_graph *graph, double time, const double *x,
                                    double *values);

#endif
