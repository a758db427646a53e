/* The edges of tables and fields. */
#include "function/interpolate.h"

#include <float.h>

#include "runtime/error.h"

sateen_status sateen_outside_check(sateen_outside outside)
{
    if (outside == SATEEN_OUTSIDE_NAN || outside == SATEEN_OUTSIDE_CLAMP) return SATEEN_OK;
    return sateen_fail(SATEEN_INVALID, "outside is %d, which is no sateen_outside", (int)outside);
}

double sateen_coordinate_slack(double lower, double upper)
{
    return 8 * DBL_EPSILON * fmax(fabs(lower), fabs(upper));
}

sateen_node sateen_confine(sateen_graph *graph, sateen_node x, double lower, double upper,
                           sateen_outside outside)
{
    double slack =
        outside == SATEEN_OUTSIDE_CLAMP ? HUGE_VAL : sateen_coordinate_slack(lower, upper);
    sateen_node above =
        sateen_binary(graph, SATEEN_OP_LESS_EQUAL, sateen_constant(graph, lower - slack), x);
    sateen_node below = sateen_with_constant(graph, SATEEN_OP_LESS_EQUAL, x, upper + slack);
    sateen_node raised = sateen_with_constant(graph, SATEEN_OP_FMAX, x, lower);
    sateen_node moved = sateen_with_constant(graph, SATEEN_OP_FMIN, raised, upper);
    sateen_node inside = sateen_binary(graph, SATEEN_OP_AND, above, below);
    return sateen_ternary(graph, SATEEN_OP_SELECT, inside, moved, sateen_constant(graph, NAN));
}
