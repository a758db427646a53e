#include "spline/points.h"

#include <stdio.h>

#include "grid/box.h"
#include "runtime/integer.h"

static sateen_status choose_count(int space_count, sateen_spline_space *const *spaces, int axis,
                                  int64_t wanted, int *count)
{
    if (wanted < 0 || wanted > SATEEN_MAX_SPLINE_POINTS)
        return sateen_fail(
            SATEEN_INVALID, "direction %d: there are %lld points in a cell: the limit is %d",
            axis - sateen_first_axis(spaces[0]), (long long)wanted, SATEEN_MAX_SPLINE_POINTS);
    *count = (int)wanted;
    for (int i = 0; i < space_count && wanted == 0; i++)
        *count = (int)sateen_max(*count, spaces[i]->axes[axis].basis.degree + 1);
    return SATEEN_OK;
}

static void swap_places(int *order, int a, int b)
{
    int axis = order[a];
    order[a] = order[b];
    order[b] = axis;
}

/* A CPU's lanes need a long last axis. Sums march along the first, so a thin one goes between. */
static void choose_order(sateen_points *points)
{
    enum { SHORT_LINE = 32, SHORT_MARCH = 4 };
    int *order = points->order;
    for (int a = 1; a >= 0 && !points->space->ctx->cuda; a--) {
        int64_t line = sateen_points_along(points, order[2]);
        if (line < SHORT_LINE && sateen_points_along(points, order[a]) >= 2 * line)
            swap_places(order, a, 2);
    }
    if (points->groups[order[0]] < SHORT_MARCH &&
        sateen_points_along(points, order[1]) > sateen_points_along(points, order[0]))
        swap_places(order, 0, 1);
}

sateen_status sateen_points_quadrature(int space_count, sateen_spline_space *const *spaces,
                                       const int64_t *counts, sateen_arena *arena,
                                       sateen_points *points)
{
    for (int i = 0; i < space_count; i++)
        SATEEN_TRY(sateen_spline_check_same_cells(spaces[0], spaces[i]));
    *points = (sateen_points){.space = spaces[0], .owned.ndim = SATEEN_AXES, .order = {0, 1, 2}};
    int first = sateen_first_axis(spaces[0]);
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        const sateen_spline_axis *cells = &spaces[0]->axes[axis];
        int count;
        SATEEN_TRY(choose_count(space_count, spaces, axis, axis < first ? 1 : counts[axis - first],
                                &count));
        points->gauss[axis] = sateen_gauss_rule(count);
        points->groups[axis] = cells->basis.cells;
        points->per_group[axis] = count;
        points->owned.begin[axis] = cells->locator.begin;
        points->owned.end[axis] = cells->locator.end;
        int64_t total = sateen_points_along(points, axis);
        SATEEN_TRY(sateen_arena_array(arena, total, &points->coordinates[axis]));
        for (int64_t i = 0; i < total; i++)
            points->coordinates[axis][i] = sateen_gauss_point(&points->gauss[axis], &cells->basis,
                                                              i / count, (int)(i % count));
    }
    choose_order(points);
    return SATEEN_OK;
}

sateen_status sateen_points_greville(sateen_spline_space *space, sateen_arena *arena,
                                     sateen_points *points)
{
    *points = (sateen_points){.space = space, .owned.ndim = SATEEN_AXES, .order = {0, 1, 2}};
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        points->groups[axis] = space->axes[axis].size;
        points->per_group[axis] = 1;
        points->owned.begin[axis] = space->vectors->axes[axis].begin;
        points->owned.end[axis] = space->vectors->axes[axis].end;
        SATEEN_TRY(sateen_arena_array(arena, points->groups[axis], &points->coordinates[axis]));
        sateen_spline_space_greville(space, axis - sateen_first_axis(space),
                                     points->coordinates[axis]);
    }
    return SATEEN_OK;
}

sateen_view sateen_points_view(const sateen_points *points, const sateen_box *box, double *data)
{
    int64_t extent[SATEEN_VIEW_AXES] = {1, 1, 1, 1, 1, 1};
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        extent[axis] = sateen_box_extent(box, axis) * points->per_group[axis];
    sateen_view view = sateen_view_dense(data, extent, 1);
    for (int64_t a = SATEEN_AXES - 1, stride = 1; a >= 0; stride *= extent[points->order[a--]])
        view.stride[points->order[a]] = stride;
    return view;
}

sateen_place_name sateen_points_name(const sateen_points *points, const int64_t *first,
                                     const int64_t *last)
{
    sateen_place_name name;
    int length = 0, first_axis = sateen_first_axis(points->space);
    for (int axis = first_axis; axis < SATEEN_AXES; axis++) {
        const double *x = points->coordinates[axis];
        const sateen_locator *cell = &points->space->axes[axis].locator;
        bool is_mean = sateen_has(points->averaged, axis);
        double low = is_mean ? cell->lower : x[first[axis]];
        double high = is_mean ? cell->upper : x[last[axis]];
        const char *format = low == high ? "%sx%d = %.9g" : "%sx%d in [%.9g, %.9g]";
        length += snprintf(name.text + length, sizeof name.text - (size_t)length, format,
                           length ? ", " : "", axis - first_axis, low, high);
    }
    return name;
}

sateen_status sateen_points_tabulate(const sateen_points *points, const sateen_spline_space *space,
                                     int axis, sateen_role role, int64_t begin, int64_t end,
                                     sateen_arena *arena, double **table)
{
    const sateen_spline_axis *functions = &space->axes[axis];
    const sateen_bspline *basis = &functions->basis;
    const sateen_gauss *gauss = &points->gauss[axis];
    int size = basis->degree + 1;
    SATEEN_TRY(sateen_arena_array(arena, (end - begin) * gauss->count * size, table));
    double *values = *table;
    for (int64_t at = begin; at < end; at++) {
        int64_t cell = sateen_modulo(at, basis->cells);
        for (int q = 0; q < gauss->count; q++, values += size) {
            sateen_axis_values(functions, cell, gauss->points[q], 0, values);
            double weight = role == SATEEN_TEST ? sateen_gauss_weight(gauss, basis, cell, q) : 1;
            for (int a = 0; a < size; a++)
                values[a] *=
                    sateen_is_masked(functions, basis->multiplicity * cell + a) ? 0 : weight;
        }
    }
    return SATEEN_OK;
}
