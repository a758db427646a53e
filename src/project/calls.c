#include "project/calls.h"

#include "runtime/integer.h"

typedef struct {
    const sateen_call *call;
    double time;
    int slots;
    int64_t cells, stride;
    int64_t column; /* From one column to the next. */
    double *arguments, *results;
} call_table;

static call_table open_table(const sateen_problem *problem, const sateen_pass *table,
                             const sateen_slab *slab, double *workspace)
{
    const sateen_table_view *view = &slab->tables[table->index];
    call_table t = {.call = table->call,
                    .time = slab->uniforms[problem->graph.nodes[table->call_node].operands[1]],
                    .slots = sateen_slot_count(problem, table->slots),
                    .cells = view->cells,
                    .stride = view->stride,
                    .arguments = workspace + view->offset};
    t.column = t.slots * t.stride;
    t.results = t.arguments + t.call->arguments * t.column;
    return t;
}

static void call_cells(call_table t, int64_t begin, int64_t end)
{
    const sateen_call call = *t.call;
    double x[SATEEN_MAX_DIM] = {0}, out[SATEEN_MAX_COMPONENTS];
    for (int64_t cell = begin; cell < end; cell++) {
        for (int64_t at = cell; at < cell + t.column; at += t.stride) {
            for (int j = 0; j < call.arguments; j++) x[j] = t.arguments[j * t.column + at];
            out[0] = NAN;
            for (int c = 1; c < call.components; c++) out[c] = NAN;
            call.callback(t.time, x, out, call.context);
            for (int c = 0; c < call.components; c++) t.results[c * t.column + at] = out[c];
        }
    }
}

/* Does one of `pieces` equal parts of the table, and gives what a batch returned. A component
 * that the code does not set is NaN, and so is reported. */
static int call_piece(call_table t, int64_t piece, int64_t pieces)
{
    int64_t count = t.call->batch ? t.column : t.cells;
    int64_t begin = count * piece / pieces, end = count * (piece + 1) / pieces;
    if (begin == end) return 0;
    if (!t.call->batch) {
        call_cells(t, begin, end);
        return 0;
    }
    for (int c = 0; c < t.call->components; c++)
        for (int64_t i = begin; i < end; i++) t.results[c * t.column + i] = NAN;
    return t.call->batch(t.time, end - begin, t.column, t.arguments + begin, t.results + begin,
                         t.call->context, NULL);
}

sateen_status sateen_call_on_host(const sateen_problem *problem, const sateen_pass *table,
                                  const sateen_slab *slab, double *workspace, int threads)
{
    enum { PIECES_PER_THREAD = 4 }; /* Some points may cost far more than others. */
    call_table t = open_table(problem, table, slab, workspace);
    if (!t.call->thread_safe || threads == 1) return sateen_call_check(t.call, call_piece(t, 0, 1));
    int64_t pieces = sateen_min((int64_t)threads * PIECES_PER_THREAD, t.cells);
    int failure = 0;
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (int64_t piece = 0; piece < pieces; piece++) {
        int code = call_piece(t, piece, pieces);
        if (!code) continue;
#pragma omp atomic write
        failure = code;
    }
    return sateen_call_check(t.call, failure);
}

sateen_status sateen_call_on_gpu(const sateen_problem *problem, const sateen_pass *table,
                                 const sateen_slab *slab, double *workspace, void *context,
                                 void *stream)
{
    call_table t = open_table(problem, table, slab, workspace);
    int code =
        t.call->device_batch(t.time, t.column, t.column, t.arguments, t.results, context, stream);
    return sateen_call_check(t.call, code);
}
