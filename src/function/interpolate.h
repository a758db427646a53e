/* Nodes that read tables and DG fields. */
#ifndef SATEEN_FUNCTION_INTERPOLATE_H
#define SATEEN_FUNCTION_INTERPOLATE_H

#include "function/function.h"
#include "sateen/data.h"

sateen_status sateen_outside_check(sateen_outside outside);

/* The rounding error of a coordinate between these bounds. */
double sateen_coordinate_slack(double lower, double upper);

/* `x` moved into the bounds, or NaN if it is further out than rounding and `outside` says so. */
sateen_node sateen_confine(sateen_graph *graph, sateen_node x, double lower, double upper,
                           sateen_outside outside);

/* A field that graphs can read. */
typedef struct {
    sateen_field field; /* With its components and layout filled in. */
    sateen_resource *array;
} sateen_field_array;

/* As sateen_function_from_field(), this borrows the context's memory, or with a NULL context copies
 * host memory. Afterwards, even on failure, call sateen_resource_release(out->array). */
sateen_status sateen_field_array_create(sateen_context *ctx, const sateen_field *field,
                                        sateen_field_array *out);

/* One component at the reference point `xi` of the cell whose global indices are `cell`, which must
 * be in the layout. For a field on the plan's own grid, pass SATEEN_OP_CELL and SATEEN_OP_REFERENCE
 * leaves: then a point on a face stays in its own cell. */
sateen_node sateen_field_value(sateen_graph *graph, const sateen_field_array *source,
                               const sateen_node *cell, const sateen_node *xi, int component);

#endif
