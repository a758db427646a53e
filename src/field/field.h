/* Checking the fields that callers pass. */
#ifndef SATEEN_FIELD_FIELD_H
#define SATEEN_FIELD_FIELD_H

#include "field/window.h"
#include "runtime/isa.h"
#include "sateen/field.h"

static inline int64_t sateen_field_components(const sateen_field *field)
{
    return field->components ? field->components : 1;
}

/* Of the widest instruction set, for workspaces that serve any. */
enum { SATEEN_VECTOR_BYTES = SATEEN_MOST_LANES * sizeof(double) };

/* Checks that a grid, a basis and a count of components (0 means 1) belong together, and gives the
 * doubles in a cell. A NULL basis stands for plain values. */
sateen_status sateen_field_check_shape(const sateen_grid *grid, const sateen_basis *basis,
                                       int64_t components, int64_t *cell_values);

/* Checks all of a field, its memory included, and a range of it that may be NULL. */
sateen_status sateen_field_region(sateen_context *ctx, const sateen_field *field,
                                  const sateen_box *range, sateen_region *out);

#endif
