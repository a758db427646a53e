/* The stage of input files. */
#include "faults/tour.h"
#include "sateen/lua.h"

DEFINE_OWNED(input, close)

static sateen_status project_key(tour *t, sateen_input *input, int field)
{
    OWNED(function, function);
    OWNED(projection, plan);
    OWNED_ARRAY(out);
    const sateen_input_field *about = sateen_input_describe(input, field);
    SATEEN_TRY(sateen_input_function(input, field, "init", SATEEN_LUA_OPTIONS(.ndim = 1), &function,
                                     NULL));
    SATEEN_TRY(sateen_projection_create(t->ctx,
                                        SATEEN_PROJECTION_OPTIONS(.grid = &about->grid,
                                                                  .basis = &about->basis,
                                                                  .function = function),
                                        &plan));
    SATEEN_TRY(tour_array_create(t->ctx, &out));
    SATEEN_TRY(sateen_projection_run(plan, SATEEN_RUN_OPTIONS(.out = out.data)));
    return tour_record(t, out.data, TOUR_MOST_VALUES);
}

sateen_status tour_lua(tour *t)
{
    OWNED(input, input);
    SATEEN_TRY(
        sateen_input_open("tests/faults/tour.lua", 1, &(sateen_parameter){"width", 0.5}, &input));
    for (int field = 0; sateen_input_describe(input, field); field++)
        SATEEN_TRY(project_key(t, input, field));
    return SATEEN_OK;
}
