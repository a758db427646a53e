/* Stencil matrices as dense and CSR arrays on the host. */
#include <stdlib.h>
#include <string.h>

#include "grid/share.h"
#include "linalg/rowwise.h"
#include "runtime/simd.h"

/* The owned rows, where the host can read them. */
typedef struct {
    const sateen_space *domain;
    sateen_folded matrix;
    sateen_numbering rows;
    double *copy; /* Of a GPU's array. */
} host_matrix;

static sateen_status bring_to_host(const sateen_stencil *a, host_matrix *host)
{
    *host = (host_matrix){.domain = a->info.domain, .matrix = sateen_stencil_fold(a, false, true)};
    host->rows = sateen_folded_rows(&host->matrix);
    if (!host->domain->ctx->cuda) return SATEEN_OK;
    sateen_view owned = sateen_view_owned(a->view, a->info.codomain->axes);
    SATEEN_TRY(sateen_host_alloc(sateen_view_entries(&owned) * owned.parts * sizeof(double),
                                 (void **)&host->copy));
    sateen_view dense = sateen_view_dense(host->copy, owned.extent, owned.parts);
    host->matrix.a.data = host->copy;
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        host->matrix.a.axes[axis].row_stride = dense.stride[axis];
        host->matrix.a.axes[axis].slot_stride = dense.stride[SATEEN_AXES + axis];
    }
    return sateen_view_download(host->domain->tools, &owned, host->copy);
}

/* The global columns of a row along one axis, in rising order, each with the slots that name it. */
typedef struct {
    int row; /* Or -1 at first. */
    int count;
    int64_t columns[SATEEN_MOST_SLOTS];
    sateen_class classes[SATEEN_MOST_SLOTS];
} column_list;

static void list_columns(const host_matrix *host, int axis, int row, column_list *list)
{
    const sateen_axis *columns = &host->domain->axes[axis];
    const sateen_fold *fold = &host->matrix.folds[axis];
    int origin = sateen_band_origin(&host->matrix.a.axes[axis].band, row);
    list->row = row;
    list->count = 0;
    for (int slot = fold->first; slot < fold->first + fold->count; slot++) {
        sateen_class found = sateen_find_class(&host->matrix, axis, row, slot);
        if (found.count == 0) continue;
        int64_t column = (columns->begin + origin + slot) % columns->points;
        if (column < 0) column += columns->points;
        int place = list->count++;
        for (; place > 0 && list->columns[place - 1] > column; place--) {
            list->columns[place] = list->columns[place - 1];
            list->classes[place] = list->classes[place - 1];
        }
        list->columns[place] = column;
        list->classes[place] = found;
    }
}

/* With shifts 1 and away from the ends, a row's list is that of the row before, moved by one. */
static void move_to_row(const host_matrix *host, int axis, int row, column_list *list)
{
    if (row == list->row) return;
    const sateen_operand_axis *along = &host->matrix.a.axes[axis];
    const bool moves = row == list->row + 1 && list->count == along->band.slots &&
                       along->band.row_shift == 1 && along->band.column_shift == 1 &&
                       list->columns[list->count - 1] + 1 < host->domain->axes[axis].points;
    if (!moves) {
        list_columns(host, axis, row, list);
        return;
    }
    list->row = row;
    for (int k = 0; k < list->count; k++) {
        list->columns[k]++;
        list->classes[k].offset += along->row_stride;
    }
}

/* What becomes of the entries that are not zero. */
typedef enum { TO_DENSE, TO_ROW_LENGTHS, TO_CSR } destination;

typedef struct {
    const host_matrix *host;
    destination kind;
    sateen_csr out; /* A dense array is its `values`. */
} export_task;

/* Visits the entries of a row in rising columns. If `single`, each is one slot. */
SATEEN_ALWAYS_INLINE void export_row(const export_task *task, int64_t row, const column_list *lists,
                                     destination kind, int parts, bool single)
{
    const sateen_folded *matrix = &task->host->matrix;
    const sateen_axis *axes = task->host->domain->axes;
    const sateen_csr out = task->out;
    const int count = lists[2].count;
    int64_t place = kind == TO_CSR ? out.row_starts[row] : 0;
    if (kind == TO_DENSE)
        memset(out.values + row * out.columns * parts, 0, out.columns * parts * sizeof(double));
    for (int k0 = 0; k0 < lists[0].count; k0++) {
        for (int k1 = 0; k1 < lists[1].count; k1++) {
            const sateen_class class0 = lists[0].classes[k0], class1 = lists[1].classes[k1];
            const double *slots = matrix->a.data + class0.offset + class1.offset;
            const int64_t line =
                (lists[0].columns[k0] * axes[1].points + lists[1].columns[k1]) * axes[2].points;
            for (int k2 = 0; k2 < count; k2++) {
                const sateen_class *class2 = &lists[2].classes[k2];
                const sateen_entry entry =
                    single ? sateen_entry_load(slots + class2->offset, parts)
                           : sateen_folded_entry(matrix, class0, class1, *class2);
                if (sateen_entry_is_zero(entry)) continue;
                const int64_t column = line + lists[2].columns[k2];
                if (kind == TO_DENSE) place = row * out.columns + column;
                if (kind == TO_CSR) out.column_indices[place] = column;
                if (kind != TO_ROW_LENGTHS)
                    sateen_entry_store(out.values + place * parts, entry, parts);
                place++;
            }
        }
    }
    if (kind == TO_ROW_LENGTHS) out.row_starts[row + 1] = place;
}

static void export_rows(const void *shared, int thread, int64_t begin, int64_t end)
{
    (void)thread;
    const export_task *task = shared;
    const host_matrix *host = task->host;
    const bool usual = host->matrix.parts == 1 && !sateen_folded_has_sums(&host->matrix);
    column_list lists[SATEEN_AXES];
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        lists[axis].row = -1;
        lists[axis].count = 0;
    }
    for (int64_t row = begin; row < end; row++) {
        int point[SATEEN_AXES];
        sateen_numbering_point(&host->rows, row, point);
        for (int axis = 0; axis < SATEEN_AXES; axis++)
            move_to_row(host, axis, point[axis], &lists[axis]);
        if (usual && task->kind == TO_ROW_LENGTHS)
            export_row(task, row, lists, TO_ROW_LENGTHS, 1, true);
        else if (usual && task->kind == TO_CSR)
            export_row(task, row, lists, TO_CSR, 1, true);
        else
            export_row(task, row, lists, task->kind, host->matrix.parts, false);
    }
}

static void export_all(const host_matrix *host, destination kind, const sateen_csr *out)
{
    const sateen_fold *folds = host->matrix.folds;
    int64_t row_entries =
        kind == TO_DENSE ? out->columns : (int64_t)folds[0].count * folds[1].count * folds[2].count;
    sateen_share(sateen_threads_for(host->domain->ctx->threads, out->rows * row_entries), out->rows,
                 export_rows, &(export_task){host, kind, *out});
}

static int64_t column_count(const sateen_stencil *a)
{
    const sateen_axis *axes = a->info.domain->axes;
    return axes[0].points * axes[1].points * axes[2].points;
}

sateen_status sateen_stencil_to_dense(const sateen_stencil *a, double *host)
{
    if (!a || !host) return sateen_fail(SATEEN_INVALID, "%s is NULL", a ? "host" : "the matrix");
    host_matrix matrix;
    sateen_status status = bring_to_host(a, &matrix);
    int64_t bytes = matrix.rows.count * a->view.parts * (int64_t)sizeof(double);
    if (status == SATEEN_OK && __builtin_mul_overflow(bytes, column_count(a), &bytes))
        status = sateen_fail(SATEEN_NO_MEMORY, "the dense matrix would have 2^63 bytes or more");
    if (status == SATEEN_OK)
        export_all(
            &matrix, TO_DENSE,
            &(sateen_csr){.rows = matrix.rows.count, .columns = column_count(a), .values = host});
    free(matrix.copy);
    return status;
}

static sateen_status fill_csr(const host_matrix *matrix, sateen_csr *csr)
{
    int parts = matrix->matrix.parts;
    csr->row_starts = calloc(csr->rows + 1, sizeof *csr->row_starts);
    if (!csr->row_starts) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate the rows of a CSR");
    export_all(matrix, TO_ROW_LENGTHS, csr);
    for (int64_t row = 0; row < csr->rows; row++) csr->row_starts[row + 1] += csr->row_starts[row];
    size_t count = csr->row_starts[csr->rows];
    SATEEN_TRY(sateen_host_alloc(count * sizeof(int64_t), (void **)&csr->column_indices));
    SATEEN_TRY(sateen_host_alloc(count * parts * sizeof(double), (void **)&csr->values));
    export_all(matrix, TO_CSR, csr);
    return SATEEN_OK;
}

sateen_status sateen_stencil_to_csr(const sateen_stencil *a, sateen_csr *out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = (sateen_csr){0};
    if (!a) return sateen_fail(SATEEN_INVALID, "the matrix is NULL");
    host_matrix matrix;
    sateen_status status = bring_to_host(a, &matrix);
    *out = (sateen_csr){.rows = matrix.rows.count, .columns = column_count(a)};
    if (status == SATEEN_OK) status = fill_csr(&matrix, out);
    if (status != SATEEN_OK) sateen_csr_release(out);
    free(matrix.copy);
    return status;
}

void sateen_csr_release(sateen_csr *csr)
{
    if (!csr) return;
    free(csr->row_starts);
    free(csr->column_indices);
    free(csr->values);
    *csr = (sateen_csr){0};
}
