/* What weak products of configuration fields and of phase fields have in common. */
#ifndef SATEEN_FIELD_WEAK_H
#define SATEEN_FIELD_WEAK_H

#include "field/cells.h"

/* The checked arrays of one operation. */
typedef struct {
    sateen_grid grid; /* This and the range are of configuration space. */
    sateen_box range;
    sateen_region factor, field, out;
} sateen_weak_operands;

static inline sateen_cell_array sateen_region_cells(const sateen_region *region, int cdim)
{
    return sateen_cell_array_of(region->data, &region->layout, cdim, region->cell_values);
}

/* Multiplies a phase field in place by `first` and then by `second`, unless NULL, in one pass. */
sateen_status sateen_weak_scale(sateen_weak *plan, const sateen_field *first,
                                const sateen_field *second, const sateen_field *field,
                                const sateen_box *range);

#endif
