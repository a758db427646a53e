/* The diagonal of a stencil matrix, and its entries by global index. */
#include <inttypes.h>
#include <stdlib.h>

#include "linalg/rowwise.h"
#include "runtime/integer.h"

sateen_status sateen_stencil_diagonal(const sateen_stencil *a, unsigned flags, sateen_vector *out)
{
    if (!a) return sateen_fail(SATEEN_INVALID, "the matrix is NULL");
    SATEEN_TRY(sateen_check_flags(flags, SATEEN_DIAGONAL_WRAPPED | SATEEN_DIAGONAL_INVERSE |
                                             SATEEN_DIAGONAL_SQRT));
    SATEEN_TRY(sateen_stencil_check_square(a));
    SATEEN_TRY(sateen_vector_check_output(out, "out", a->info.codomain, "the matrix's codomain"));
    if (sateen_views_overlap(&a->view, &out->owned))
        return sateen_fail(SATEEN_INVALID, "out overlaps the matrix");
    sateen_diagonal_args args = {
        .matrix = sateen_stencil_fold(a, false, flags & SATEEN_DIAGONAL_WRAPPED),
        .out = out->owned.data,
        .out_stride = {out->view.stride[0], out->view.stride[1], out->view.stride[2]},
        .inverse = flags & SATEEN_DIAGONAL_INVERSE,
        .square_root = flags & SATEEN_DIAGONAL_SQRT};
    args.rows = sateen_folded_rows(&args.matrix);
    return sateen_run_diagonal(a, &args);
}

/* The slots of a row that name one column, along one axis. */
typedef struct {
    int row;
    int first, end, step;
    int nearest; /* The one closest to the row's own cell. */
} slot_class;

static sateen_status find_row(const sateen_stencil *a, int axis, int64_t global, bool adding,
                              int *row)
{
    const sateen_axis *rows = &a->info.codomain->axes[axis];
    int64_t local = global - rows->begin, end = rows->end - rows->begin;
    if (adding && sateen_axis_is_split(rows)) {
        end += rows->ghosts;
        if (local < 0 && rows->periodic) local += rows->points;
    }
    if (local < 0 || local >= end)
        return sateen_fail(SATEEN_INVALID,
                           "direction %d: row %" PRId64 " is not among this rank's, %" PRId64
                           " to %" PRId64,
                           sateen_space_direction(a->info.codomain, axis), global, rows->begin,
                           rows->begin + end - 1);
    *row = (int)local;
    return SATEEN_OK;
}

static sateen_status find_class(const sateen_stencil *a, int axis, int64_t row, int64_t column,
                                bool adding, slot_class *out)
{
    const sateen_axis *columns = &a->info.domain->axes[axis];
    const sateen_band *band = &a->bands[axis];
    int direction = sateen_space_direction(a->info.domain, axis);
    int64_t all_rows = a->info.codomain->axes[axis].points;
    if (row < 0 || row >= all_rows || column < 0 || column >= columns->points)
        return sateen_fail(SATEEN_INVALID,
                           "direction %d: row %" PRId64 " and column %" PRId64
                           " are not within %" PRId64 " rows and %" PRId64 " columns",
                           direction, row, column, all_rows, columns->points);
    SATEEN_TRY(find_row(a, axis, row, adding, &out->row));
    sateen_window window = sateen_band_window(band, out->row);
    int64_t slot = column - columns->begin - window.origin, period = columns->points;
    if (columns->periodic && (slot < window.begin || slot >= window.begin + period))
        slot = window.begin + ((slot - window.begin) % period + period) % period;
    if (slot < window.begin || slot >= window.end)
        return sateen_fail(SATEEN_INVALID,
                           "direction %d: row %" PRId64 " has no slot for column %" PRId64
                           " with pads %d",
                           direction, row, column, band->pads);
    out->first = out->nearest = (int)slot;
    out->end = window.end;
    out->step = columns->periodic ? (int)sateen_min(period, band->slots) : band->slots;
    if (out->first + out->step >= out->end) return SATEEN_OK;
    int own = band->before + out->row % band->row_shift * band->column_shift / band->row_shift;
    for (int other = out->first; other < out->end; other += out->step)
        if (abs(other - own) < abs(out->nearest - own)) out->nearest = other;
    return SATEEN_OK;
}

typedef struct {
    sateen_change *changes;
    int64_t count;
} change_list;

/* Setting an entry also zeroes the other slots of its class. */
static void list_changes(const sateen_stencil *a, const slot_class *classes, sateen_entry value,
                         bool adding, change_list *list)
{
    const int64_t *stride = a->view.stride;
    int64_t row = 0;
    for (int axis = 0; axis < SATEEN_AXES; axis++) row += classes[axis].row * stride[axis];
    for (int d0 = classes[0].first; d0 < classes[0].end; d0 += classes[0].step) {
        for (int d1 = classes[1].first; d1 < classes[1].end; d1 += classes[1].step) {
            for (int d2 = classes[2].first; d2 < classes[2].end; d2 += classes[2].step) {
                bool chosen = d0 == classes[0].nearest && d1 == classes[1].nearest &&
                              d2 == classes[2].nearest;
                if (adding && !chosen) continue;
                list->changes[list->count++] =
                    (sateen_change){row + d0 * stride[3] + d1 * stride[4] + d2 * stride[5],
                                    chosen ? value : sateen_entry_make(0, 0), adding};
            }
        }
    }
}

typedef struct {
    int64_t count;
    const int64_t *rows, *columns;
    const double *values;
    bool adding;
} entry_request;

static sateen_status list_request(const sateen_stencil *a, const entry_request *request,
                                  change_list *list)
{
    int ndim = a->info.domain->options.ndim, parts = a->view.parts;
    for (int64_t k = 0; k < request->count; k++) {
        slot_class classes[SATEEN_AXES];
        for (int axis = 0; axis < SATEEN_AXES; axis++) {
            int j = sateen_space_direction(a->info.domain, axis);
            int64_t row = j < 0 ? 0 : request->rows[k * ndim + j];
            int64_t column = j < 0 ? 0 : request->columns[k * ndim + j];
            if (find_class(a, axis, row, column, request->adding, &classes[axis]) != SATEEN_OK)
                return sateen_fail(SATEEN_INVALID, "entry %" PRId64 ", %s", k, sateen_last_error());
        }
        list_changes(a, classes, sateen_entry_load(request->values + k * parts, parts),
                     request->adding, list);
    }
    return SATEEN_OK;
}

/* The most slots that name one column. */
static int64_t largest_class(const sateen_stencil *a)
{
    const sateen_folded matrix = sateen_stencil_fold(a, false, true);
    int64_t slots = 1;
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        slots *= sateen_ceil_div(a->bands[axis].slots, matrix.folds[axis].period);
    return slots;
}

static sateen_status change_entries(sateen_stencil *a, const entry_request *request)
{
    SATEEN_TRY(sateen_stencil_check_output(a, "the matrix"));
    if (request->count < 0)
        return sateen_fail(SATEEN_INVALID, "count is %" PRId64 ", which is negative",
                           request->count);
    if (request->count > 0 && (!request->rows || !request->columns || !request->values))
        return sateen_fail(SATEEN_INVALID, "rows, columns or values is NULL");
    if (request->count == 0) return SATEEN_OK;
    size_t most = request->adding ? 1 : largest_class(a);
    change_list list = {.changes = calloc(request->count, most * sizeof *list.changes)};
    if (!list.changes) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a list of entries");
    sateen_status status = list_request(a, request, &list);
    if (status == SATEEN_OK) status = sateen_run_changes(a, list.changes, list.count);
    free(list.changes);
    return status;
}

sateen_status sateen_stencil_set(sateen_stencil *a, int64_t count, const int64_t *rows,
                                 const int64_t *columns, const double *values)
{
    return change_entries(a, &(entry_request){count, rows, columns, values, false});
}

sateen_status sateen_stencil_add(sateen_stencil *a, int64_t count, const int64_t *rows,
                                 const int64_t *columns, const double *values)
{
    return change_entries(a, &(entry_request){count, rows, columns, values, true});
}
