/* Plans with a transform of the caller's choice, for the layers above. */
#ifndef SATEEN_PROJECT_PROJECTION_H
#define SATEEN_PROJECT_PROJECTION_H

#include "project/transform.h"

/* As sateen_projection_create(), but `transform` is copied in place of the options' basis,
 * quadrature and points. Identity matrices, for one, give a function's values at the points. */
sateen_status sateen_projection_create_with(sateen_context *ctx,
                                            const sateen_projection_options *options,
                                            const sateen_transform *transform,
                                            sateen_projection **out);

/* Has `name` give the status and the message for a cell whose result is not finite. */
void sateen_projection_name_faults(sateen_projection *plan,
                                   sateen_status (*name)(void *owner, const int64_t *cell),
                                   void *owner);

/* Lets the plan run on any thread, by leaving sateen_graph_ready() to the caller. */
void sateen_projection_skip_guards(sateen_projection *plan);

#endif
