#include "linalg/rowwise.h"

#include <stdlib.h>

#include "grid/share.h"
#include "runtime/isa.h"

sateen_folded sateen_stencil_fold(const sateen_stencil *a, bool transposed, bool merge)
{
    sateen_folded matrix = {.a = sateen_stencil_operand(a, transposed), .parts = a->view.parts};
    const sateen_space *domain = transposed ? a->info.codomain : a->info.domain;
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        const sateen_band *band = &matrix.a.axes[axis].band;
        const sateen_axis *columns = &domain->axes[axis];
        matrix.folds[axis] = (sateen_fold){0, band->slots, band->slots};
        if (!merge || !columns->periodic || columns->points >= band->slots) continue;
        /* The representatives are the slots nearest to the row's own cell. */
        int period = (int)columns->points, cells = period / band->column_shift;
        int first = band->before - (cells - 1) / 2 * band->column_shift;
        first = (int)sateen_max(0, sateen_min(first, band->slots - period));
        matrix.folds[axis] = (sateen_fold){first, period, period};
    }
    return matrix;
}

bool sateen_folded_has_sums(const sateen_folded *matrix)
{
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        if (matrix->folds[axis].count < matrix->a.axes[axis].band.slots) return true;
    return false;
}

sateen_numbering sateen_folded_rows(const sateen_folded *matrix)
{
    const sateen_operand_axis *axes = matrix->a.axes;
    const int begin[] = {0, 0, 0},
              end[] = {axes[0].band.rows, axes[1].band.rows, axes[2].band.rows};
    return sateen_numbering_make(begin, end);
}

static sateen_status launch(const sateen_stencil *a, const char *kernel_name, const void *args,
                            int64_t items)
{
    sateen_cuda *cuda = a->info.domain->ctx->cuda;
    sateen_cuda_module **module = sateen_stencil_gpu_rowwise(a->gpu);
    if (!*module)
        SATEEN_TRY(
            sateen_cuda_module_acquire(cuda, "#include \"linalg/kernels/rowwise.cu\"\n", module));
    sateen_cuda_kernel kernel;
    SATEEN_TRY(
        sateen_cuda_kernel_find(cuda, *module, kernel_name, SATEEN_BAND_THREADS, 0, &kernel));
    return sateen_cuda_launch(cuda, &kernel, sateen_ceil_div(items, SATEEN_BAND_THREADS), args);
}

__attribute__((flatten)) static void diagonal_rows(const void *shared, int thread, int64_t begin,
                                                   int64_t end)
{
    (void)thread;
    const sateen_diagonal_args args = *(const sateen_diagonal_args *)shared;
    while (begin < end) begin += sateen_diagonal_run(&args, begin, end - begin);
}

sateen_status sateen_run_diagonal(const sateen_stencil *a, const sateen_diagonal_args *args)
{
    const int64_t rows = args->rows.count;
    if (a->gpu) return launch(a, "diagonal", args, rows);
    sateen_share(sateen_threads_for(a->info.domain->ctx->threads, rows * SATEEN_LINE_DOUBLES), rows,
                 diagonal_rows, args);
    return SATEEN_OK;
}

/* Leaves one change for each entry, through a hash table of their places. */
static sateen_status merge_changes(sateen_change *changes, int64_t *count)
{
    const uint64_t golden_ratio = 0x9E3779B97F4A7C15U;
    const int bits = 65 - __builtin_clzll(*count);
    int64_t *places = calloc((size_t)1 << bits, sizeof *places), merged = 0; /* Counted from 1. */
    if (!places) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a list of entries");
    for (int64_t k = 0; k < *count; k++) {
        sateen_change change = changes[k];
        uint64_t hash = change.offset * golden_ratio >> (64 - bits);
        while (places[hash] && changes[places[hash] - 1].offset != change.offset)
            hash = (hash + 1) & (((uint64_t)1 << bits) - 1);
        if (!places[hash])
            places[hash] = ++merged;
        else if (change.kept != 0)
            change.value = sateen_entry_add(changes[places[hash] - 1].value, change.value);
        changes[places[hash] - 1] = change;
    }
    free(places);
    *count = merged;
    return SATEEN_OK;
}

sateen_status sateen_run_changes(const sateen_stencil *a, sateen_change *changes, int64_t count)
{
    sateen_change_args args = {count, changes, (double *)sateen_stencil_operand(a, false).data,
                               a->view.parts};
    if (!a->gpu) {
        for (int64_t item = 0; item < count; item++) sateen_change_item(&args, item);
        return SATEEN_OK;
    }
    sateen_context *ctx = a->info.domain->ctx;
    SATEEN_TRY(merge_changes(changes, &args.count));
    SATEEN_TRY(
        sateen_upload_table(ctx, changes, args.count * sizeof *changes, (void **)&args.changes));
    sateen_status status = launch(a, "change", &args, args.count);
    sateen_free(ctx, (void *)args.changes);
    return status;
}
