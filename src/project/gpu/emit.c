/* The Pass types and the kernels that kernels/pass.cuh is instantiated with. */
#include "project/gpu/emit.h"

#include "runtime/error.h"
#include "runtime/integer.h"
#include "runtime/text.h"

static void print_shorts(FILE *stream, const char *name, const int32_t *values, int count)
{
    fprintf(stream, "static const short %s[] = {", name);
    for (int i = 0; i < count; i++) fprintf(stream, "%d,", values[i]);
    fputs("};\n", stream);
}

static void print_doubles(FILE *stream, const double *values, int count)
{
    for (int i = 0; i < count; i++) {
        sateen_print_double(stream, values[i]);
        fputc(',', stream);
    }
}

static void emit_contractions(const sateen_emitter *e, const sateen_gpu_shape *shape, int number)
{
    int parts[2] = {0, shape->group_size * shape->part_slots[0]};
    int slots = sateen_slot_count(e->problem, shape->stored);
    fputs("SATEEN_INLINE double *contract(double *rows) {\n", e->stream);
    for (int i = 0; i < shape->contraction_count; i++) {
        const sateen_contraction *step = &shape->contractions[i];
        int points = step->axis->rule.count, modes = step->axis->modes;
        int next = sateen_slot_count(e->problem, step->result);
        fputs("{\nconst double matrix[] = {", e->stream);
        for (int m = 0; m < modes; m++) print_doubles(e->stream, step->axis->matrix[m], points);
        fputs("};\n", e->stream);
        print_shorts(e->stream, "firsts", step->firsts, step->lines);
        print_shorts(e->stream, "targets", step->targets, step->lines * modes);
        fprintf(e->stream,
                "sateen_contract<pass_%d, %d, %d, %d, %d>(rows + %d, %d, rows + %d, %d, matrix, "
                "firsts, targets);\n}\n",
                number, points, modes, step->lines, step->step, parts[i % 2], slots,
                parts[(i + 1) % 2], next);
        slots = next;
    }
    fprintf(e->stream, "return rows + %d;\n}\n", parts[shape->contraction_count % 2]);
}

static sateen_status emit_mode_map(const sateen_emitter *e, const sateen_pass *pass)
{
    sateen_mode_map map;
    SATEEN_TRY(sateen_mode_map_init(e->problem, sateen_pass_stored(pass).modes, &map));
    int modes = e->problem->transform.mode_count;
    fprintf(e->stream, "static constexpr int modes = %d, terms = %d;\n", modes, map.terms);
    fputs("SATEEN_INLINE int position(int i) {\n", e->stream);
    print_shorts(e->stream, "positions", map.positions, modes * map.terms);
    fputs("return positions[i];\n}\nSATEEN_INLINE double weight(int i) {\n"
          "static const double weights[] = {",
          e->stream);
    print_doubles(e->stream, map.weights, modes * map.terms);
    fputs("};\nreturn weights[i];\n}\n", e->stream);
    return SATEEN_OK;
}

static sateen_status emit_pass(const sateen_emitter *e, const sateen_gpu_shape *shape, int number)
{
    const sateen_pass *pass = shape->pass;
    bool is_result = pass->rows == 0;
    fprintf(e->stream,
            "struct pass_%d {\nstatic constexpr int index = %d, is_result = %d, directions = %u, "
            "cells = %d, row = %d, outer = %d, slots = %d, outputs = %d, group_size = %d, "
            "groups = %d;\n",
            number, number, is_result, pass->cells, shape->cells, shape->row,
            sateen_slot_count(e->problem, shape->outer),
            sateen_slot_count(e->problem, sateen_pass_stored(pass)), pass->output_count,
            shape->group_size, shape->groups);
    fputs("SATEEN_INLINE void evaluate(const sateen_arguments &args, const sateen_cell &cell, "
          "int group, int outer, double *row) {\nswitch (group) {\n",
          e->stream);
    for (int group = 0; group < shape->groups; group++) {
        fprintf(e->stream, "case %d: {\n", group);
        sateen_emit_group(e, shape, group);
        fputs("} break;\n", e->stream);
    }
    fputs("}\n}\n", e->stream);
    emit_contractions(e, shape, number);
    if (is_result) SATEEN_TRY(emit_mode_map(e, pass));
    fputs("};\n", e->stream);
    return SATEEN_OK;
}

static void emit_preamble(const sateen_emitter *e)
{
    const sateen_graph *graph = &e->problem->graph;
    fprintf(e->stream,
            "#include \"project/gpu/kernels/arguments.h\"\n"
            "struct sateen_arguments { sateen_gpu_slab slab; sateen_gpu_table tables[%d]; "
            "void *resources[%d]; double uniforms[%d]; };\n"
            "#include \"project/gpu/kernels/pass.cuh\"\n",
            e->schedule->table_count + 1, graph->resource_count + 1, e->argument_uniforms);
    bool is_defined[SATEEN_ARITHMETIC_COUNT] = {0};
    for (sateen_node n = 0; n < graph->count; n++) {
        sateen_op op = graph->nodes[n].op;
        if (!sateen_is_costly(op) || is_defined[op]) continue;
        is_defined[op] = true;
        fprintf(e->stream, "SATEEN_DEFINE_CALLED(%s, )\n", sateen_operations[op].id);
    }
    for (int i = 0; i < graph->resource_count; i++)
        if (graph->resources[i]->call.source)
            sateen_print_source(e->stream, &graph->resources[i]->call, i);
}

static void emit_kernel(const sateen_emitter *e, sateen_level level)
{
    const sateen_schedule *schedule = e->schedule;
    fputs("SATEEN_KERNEL(" SATEEN_LEVEL_KERNEL ", sateen_arguments, SATEEN_PASS_THREADS, 4) {\n",
          e->stream);
    if (level.first == schedule->table_count) {
        fprintf(e->stream, "sateen_write_result<pass_%d", level.first);
        if (schedule->repair) fprintf(e->stream, ", pass_%d", level.first + 1);
        fputs(">(args);\n}\n", e->stream);
        return;
    }
    fputs("uint32_t block = blockIdx.x;\n", e->stream);
    for (int i = level.first; i < level.end; i++)
        fprintf(e->stream,
                "if (block < args.tables[%d].blocks) return sateen_fill_table<pass_%d>(args, "
                "block);\nblock -= args.tables[%d].blocks;\n",
                i, i, i);
    fputs("}\n", e->stream);
}

sateen_status sateen_emit_level(const sateen_emitter *emitter, const sateen_gpu_shape *shapes,
                                sateen_level level)
{
    const sateen_schedule *schedule = emitter->schedule;
    emit_preamble(emitter);
    int end = level.end + (level.first == schedule->table_count && schedule->repair);
    for (int i = level.first; i < end; i++) SATEEN_TRY(emit_pass(emitter, &shapes[i], i));
    emit_kernel(emitter, level);
    return SATEEN_OK;
}
