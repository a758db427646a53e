/* Straight-line code for a thread's inner slots. Node N at the K-th of its own inner slots is the
 * variable vN_K, so what does not change along a direction is computed once. */
#include "project/gpu/emit.h"
#include "runtime/integer.h"
#include "runtime/text.h"

typedef struct {
    const sateen_emitter *e;
    const sateen_problem *problem;
    const sateen_gpu_shape *shape;
    FILE *stream;
    int outer_count;
    bool is_cut; /* See print_steps_in_parts(). */
} writer;

static sateen_slots variants_of(const writer *w, sateen_node n)
{
    return sateen_slots_within(sateen_node_slots(w->problem, n), w->shape->inner);
}

static bool changes_outside(const writer *w, sateen_node n)
{
    sateen_slots slots = sateen_slots_within(sateen_node_slots(w->problem, n), w->shape->outer);
    return slots.points || slots.modes;
}

static bool is_kept(const writer *w, sateen_node n)
{
    return w->is_cut && w->e->kept_places[n] >= 0;
}

static void print_value(const writer *w, sateen_node n, sateen_slot slot)
{
    const sateen_expression *node = &w->problem->graph.nodes[n];
    int number = w->e->uniform_numbers[n];
    if (node->op == SATEEN_OP_CONSTANT)
        sateen_print_double(w->stream, node->value);
    else if (!sateen_is_uniform(node) && is_kept(w, n))
        fprintf(w->stream, "kept[%d]", w->e->kept_places[n]);
    else if (!sateen_is_uniform(node))
        fprintf(w->stream, "v%d_%d", n, sateen_slot_position(w->problem, variants_of(w, n), slot));
    else if (number < w->e->argument_uniforms)
        fprintf(w->stream, "args.uniforms[%d]", number);
    else
        fprintf(w->stream, "args.slab.more_uniforms[%d]", number - w->e->argument_uniforms);
}

/* Declares outer_N: what the outer slot adds to a position, or else its reference point or unit. */
static void print_outer_part(const writer *w, sateen_step step)
{
    const sateen_expression *node = &w->problem->graph.nodes[step.node];
    bool is_position = step.is_read || node->op == SATEEN_OP_INPUT;
    if (!is_position && !sateen_has_slot_constant(node)) return;
    if (!changes_outside(w, step.node)) {
        if (is_position) fprintf(w->stream, "const int outer_%d = 0;\n", step.node);
        return;
    }
    fprintf(w->stream, "static const %s list_%d[] = {", is_position ? "short" : "double",
            step.node);
    sateen_slots slots = sateen_node_slots(w->problem, step.node);
    for (int i = 0; i < w->outer_count; i++) {
        sateen_slot slot = sateen_slot_at(w->problem, w->shape->outer, i);
        if (is_position)
            fprintf(w->stream, "%d", sateen_slot_position(w->problem, slots, slot));
        else
            sateen_print_double(w->stream, sateen_slot_constant(w->problem, node, slot));
        fputc(',', w->stream);
    }
    fprintf(w->stream, "};\nconst auto outer_%d = list_%d[outer];\n", step.node, step.node);
}

static void print_slot_constant(const writer *w, sateen_node n, sateen_slot slot)
{
    if (changes_outside(w, n))
        fprintf(w->stream, "outer_%d", n);
    else
        sateen_print_double(w->stream,
                            sateen_slot_constant(w->problem, &w->problem->graph.nodes[n], slot));
}

static void print_read(const writer *w, sateen_node n, sateen_slot slot)
{
    sateen_place place = w->e->schedule->places[n];
    sateen_slots slots = sateen_node_slots(w->problem, n);
    fprintf(w->stream, "sateen_read(args, %d, entry_%d, outer_%d, %d)", place.table->index,
            place.table->index, n,
            place.column * sateen_slot_count(w->problem, slots) +
                sateen_slot_position(w->problem, slots, slot));
}

static void print_arithmetic(const writer *w, const sateen_expression *node, sateen_slot slot)
{
    if (node->op == SATEEN_OP_ADD || node->op == SATEEN_OP_SUBTRACT ||
        node->op == SATEEN_OP_MULTIPLY) {
        /* These are most of a long function, and inlining a call for each takes long. */
        print_value(w, node->operands[0], slot);
        fprintf(w->stream, " %s ", sateen_operations[node->op].name);
        print_value(w, node->operands[1], slot);
        return;
    }
    bool is_called = w->shape->calls_costly && sateen_is_costly(node->op);
    fprintf(w->stream, "sateen_%s_%s", is_called ? "called" : "op", sateen_operations[node->op].id);
    for (int i = 0; i < SATEEN_MAX_OPERANDS; i++) {
        fputs(i ? ", " : "(", w->stream);
        print_value(w, node->operands[i], slot);
    }
    fputc(')', w->stream);
}

static void print_expression(const writer *w, sateen_node n, sateen_slot slot)
{
    const sateen_expression *node = &w->problem->graph.nodes[n];
    int index = (int)node->index;
    switch (node->op) {
    case SATEEN_OP_COORDINATE:
        fprintf(w->stream, "sateen_cell_coordinate(args, cell, %d, ", index);
        print_slot_constant(w, n, slot);
        fputc(')', w->stream);
        break;
    case SATEEN_OP_CELL: fprintf(w->stream, "sateen_cell_number(args, cell, %d)", index); break;
    case SATEEN_OP_REFERENCE:
    case SATEEN_OP_UNIT: print_slot_constant(w, n, slot); break;
    case SATEEN_OP_LOAD:
        fprintf(w->stream, "sateen_load((const double *)args.resources[%d], %lld, ", index,
                (long long)w->problem->graph.resources[index]->array.length);
        print_value(w, node->operands[0], slot);
        fputc(')', w->stream);
        break;
    case SATEEN_OP_RESULT:
        print_value(w, node->operands[0], slot);
        fprintf(w->stream, "[%d]", index);
        break;
    case SATEEN_OP_INPUT:
        fprintf(w->stream, "values[(outer_%d + %d) * %d + %d]", n,
                sateen_slot_position(w->problem, sateen_node_slots(w->problem, n), slot),
                w->shape->pass->output_count, index);
        break;
    default: print_arithmetic(w, node, slot);
    }
}

/* A component that the source does not set is NaN, and so is reported. */
static void print_call(const writer *w, sateen_node n, sateen_slot slot)
{
    const sateen_expression *node = &w->problem->graph.nodes[n];
    sateen_node arguments[SATEEN_MAX_DIM];
    const sateen_call *call = sateen_call_arguments(&w->problem->graph, n, arguments);
    fputs("double ", w->stream);
    print_value(w, n, slot);
    fputs("[] = {", w->stream);
    for (int c = 0; c < call->components; c++) fputs("NAN,", w->stream);
    fprintf(w->stream, "};\n{\nconst double x[%d] = {", SATEEN_MAX_DIM);
    for (int j = 0; j < call->arguments; j++) {
        print_value(w, arguments[j], slot);
        fputc(',', w->stream);
    }
    fprintf(w->stream, "};\nsateen_source_%d(", (int)node->index);
    print_value(w, node->operands[1], slot);
    fputs(", x, ", w->stream);
    print_value(w, n, slot);
    fprintf(w->stream, ", context_%d);\n}\n", (int)node->index);
}

static void print_step(const writer *w, sateen_step step, sateen_slot slot)
{
    if (w->problem->graph.nodes[step.node].op == SATEEN_OP_CALL) {
        print_call(w, step.node, slot);
        return;
    }
    if (!is_kept(w, step.node)) fputs("const double ", w->stream);
    print_value(w, step.node, slot);
    fputs(" = ", w->stream);
    if (step.is_read)
        print_read(w, step.node, slot);
    else
        print_expression(w, step.node, slot);
    fputs(";\n", w->stream);
}

static bool is_printed(const writer *w, sateen_step step)
{
    const sateen_expression *node = &w->problem->graph.nodes[step.node];
    return w->e->marks[step.node] && !sateen_is_uniform(node) && node->op != SATEEN_OP_ARGUMENTS;
}

static bool has_step(const writer *w, sateen_op op)
{
    const sateen_pass *pass = w->shape->pass;
    for (int i = 0; i < pass->step_count; i++)
        if (w->problem->graph.nodes[pass->steps[i].node].op == op) return true;
    return false;
}

static bool reads(const writer *w, const sateen_pass *table)
{
    const sateen_pass *pass = w->shape->pass;
    for (const sateen_step *step = pass->steps; step < pass->steps + pass->step_count; step++)
        if (step->is_read && w->e->schedule->places[step->node].table == table) return true;
    return false;
}

/* Declares where the cell is in each table, and among the caller's values. Finding that at each
 * read gives the same code, in nearly twice the time. */
static void print_entries(const writer *w)
{
    for (int i = 0; i < w->e->schedule->table_count; i++) {
        const sateen_pass *table = w->e->schedule->passes[i];
        if (reads(w, table))
            fprintf(w->stream, "const int entry_%d = sateen_find_entry<%u>(args, cell, %d);\n", i,
                    table->cells, i);
    }
    if (has_step(w, SATEEN_OP_INPUT))
        fputs("const double *values = sateen_cell_values(args, cell);\n", w->stream);
}

/* Both orders keep few values alive: a sum of separated terms goes term by term, and any other
 * function point by point. */
static void print_steps(const writer *w)
{
    const sateen_pass *pass = w->shape->pass;
    const sateen_step *end = pass->steps + pass->step_count;
    int count = sateen_slot_count(w->problem, w->shape->inner);
    int together = pass->slots.modes ? count : 1;
    print_entries(w);
    for (int first = 0; first < count; first += together) {
        for (const sateen_step *step = pass->steps; step < end; step++) {
            if (!is_printed(w, *step)) continue;
            if (first == 0) print_outer_part(w, *step);
            sateen_slots own = variants_of(w, step->node);
            for (int i = first; i < first + together; i++) {
                sateen_slot slot = sateen_slot_at(w->problem, w->shape->inner, i);
                int variant = sateen_slot_position(w->problem, own, slot);
                if (sateen_slot_at(w->problem, own, variant) == slot) print_step(w, *step, slot);
            }
        }
    }
}

/* The compiler's time grows with about the cube of a function's length. So a very long one, which
 * has one inner slot, is cut into parts, though they run a tenth slower. The array `kept` has the
 * values that outlive their part. */
enum { MOST_STEPS_IN_ONE = 3000, STEPS_IN_PART = 400 };

static bool is_long(const writer *w)
{
    int count = 0;
    for (int i = 0; i < w->shape->pass->step_count; i++)
        count += is_printed(w, w->shape->pass->steps[i]);
    return count > MOST_STEPS_IN_ONE && sateen_slot_count(w->problem, w->shape->inner) == 1;
}

/* Sets each step's place in `kept`, or -1, and returns how many there are. */
static int choose_kept(const writer *w, int *places)
{
    const sateen_pass *pass = w->shape->pass;
    int *last_part = places, count = 0;
    for (int i = 0; i < pass->step_count; i++) {
        const sateen_expression *node = &w->problem->graph.nodes[pass->steps[i].node];
        last_part[pass->steps[i].node] = i / STEPS_IN_PART;
        if (!is_printed(w, pass->steps[i]) || pass->steps[i].is_read) continue;
        for (int k = 0; k < SATEEN_MAX_OPERANDS; k++)
            last_part[node->operands[k]] = i / STEPS_IN_PART;
    }
    for (int c = 0; c < pass->output_count; c++) last_part[pass->outputs[c]] = -1;
    for (int i = 0; i < pass->step_count; i++) {
        sateen_node n = pass->steps[i].node;
        places[n] =
            is_printed(w, pass->steps[i]) && last_part[n] != i / STEPS_IN_PART ? count++ : -1;
    }
    return count;
}

static void print_steps_in_parts(writer *w)
{
    const sateen_pass *pass = w->shape->pass;
    fprintf(w->stream, "double kept[%d];\n", 1 + choose_kept(w, w->e->kept_places));
    w->is_cut = true;
    for (int first = 0; first < pass->step_count; first += STEPS_IN_PART) {
        fputs("sateen_apart([&] {\n", w->stream);
        print_entries(w);
        for (int i = first; i < sateen_min(first + STEPS_IN_PART, pass->step_count); i++) {
            if (!is_printed(w, pass->steps[i])) continue;
            print_outer_part(w, pass->steps[i]);
            print_step(w, pass->steps[i], sateen_slot_at(w->problem, w->shape->inner, 0));
        }
        fputs("});\n", w->stream);
    }
}

/* Declares cSTAGE_K from the stage before, for one direction. */
static void print_contraction(const writer *w, sateen_slots from, int j, int stage)
{
    const sateen_transform_axis *axis = &w->problem->transform.axes[j];
    sateen_slots to = sateen_slots_contracted(from, 1U << j);
    for (int k = 0; k < sateen_slot_count(w->problem, to); k++) {
        sateen_slot slot = sateen_slot_at(w->problem, to, k);
        const double *weights = axis->matrix[sateen_slot_digit(slot, j)];
        for (int p = 0; p < axis->rule.count; p++) {
            if (p > 0 && weights[p] == 0) continue;
            fprintf(w->stream, p ? "c%d_%d = fma(" : "double c%d_%d = ", stage, k);
            sateen_print_double(w->stream, weights[p]);
            int source = sateen_slot_position(w->problem, from, sateen_slot_with(slot, j, p));
            if (p == 0)
                fprintf(w->stream, " * c%d_%d;\n", stage - 1, source);
            else
                fprintf(w->stream, ", c%d_%d, c%d_%d);\n", stage - 1, source, stage, k);
        }
    }
}

/* Stores an inner slot in the cell's row, unless the basis lacks it beside this outer slot. */
static void print_store(const writer *w, sateen_slot slot, int first, int stage, int k)
{
    const sateen_gpu_shape *shape = w->shape;
    bool is_listed = shape->outer.modes != 0;
    if (!is_listed) {
        fprintf(w->stream, "row[outer_place + %d] = c%d_%d;\n",
                first + sateen_slot_position(w->problem, shape->stored, slot), stage, k);
        return;
    }
    fprintf(w->stream, "if (places[%d] >= 0) row[%d + places[%d]] = c%d_%d;\n", k, first, k, stage,
            k);
}

static void print_output(const writer *w, sateen_node output, int first)
{
    sateen_slots slots = w->shape->inner;
    fputs("{\n", w->stream);
    for (int k = 0; k < sateen_slot_count(w->problem, slots); k++) {
        fprintf(w->stream, "const double c0_%d = ", k);
        print_value(w, output, sateen_slot_at(w->problem, slots, k));
        fputs(";\n", w->stream);
    }
    int stage = 0;
    for (sateen_directions left; (left = slots.points & w->shape->pass->contracted);) {
        int j = sateen_next_contracted(w->problem, left);
        print_contraction(w, slots, j, ++stage);
        slots = sateen_slots_contracted(slots, 1U << j);
    }
    for (int k = 0; k < sateen_slot_count(w->problem, slots); k++)
        print_store(w, sateen_slot_at(w->problem, slots, k), first, stage, k);
    fputs("}\n", w->stream);
}

/* Declares where the outer slot goes in a row: `places` for each inner slot if it holds modes, and
 * else `outer_place`, which adds to the inner slot's position. */
static void print_places(const writer *w)
{
    const sateen_gpu_shape *shape = w->shape;
    sateen_slots inner = sateen_slots_contracted(shape->inner, shape->pass->contracted);
    int count = shape->outer.modes ? sateen_slot_count(w->problem, inner) : 1;
    fputs("static const short all_places[] = {", w->stream);
    for (int i = 0; i < w->outer_count; i++) {
        sateen_slot outer = sateen_slot_at(w->problem, shape->outer, i);
        for (int k = 0; k < count; k++)
            fprintf(w->stream, "%d,",
                    sateen_slot_position(w->problem, shape->stored,
                                         outer | sateen_slot_at(w->problem, inner, k)));
    }
    if (shape->outer.modes)
        fprintf(w->stream, "};\nconst short *places = all_places + outer * %d;\n", count);
    else
        fprintf(w->stream, "};\nconst int outer_place = all_places[%s];\n",
                w->outer_count > 1 ? "outer" : "0");
}

/* Prints an item for each context of users' source, with the resource's number for its %d. */
static void print_contexts(const writer *w, const char *item)
{
    const sateen_graph *graph = &w->problem->graph;
    for (int i = 0, printed = 0; i < graph->resource_count; i++) {
        if (!graph->resources[i]->call.source) continue;
        if (printed++) fputs(", ", w->stream);
        fprintf(w->stream, item, i);
    }
}

void sateen_emit_group(const sateen_emitter *emitter, const sateen_gpu_shape *shape, int group)
{
    const sateen_problem *problem = emitter->problem;
    const sateen_pass *pass = shape->pass;
    writer w = {emitter, problem, shape, emitter->stream, sateen_slot_count(problem, shape->outer),
                false};
    int first = group * shape->group_size;
    int end = (int)sateen_min(first + shape->group_size, pass->output_count);
    for (int c = first; c < end; c++) emitter->marks[pass->outputs[c]] = true;
    for (int i = pass->step_count - 1; i >= 0; i--) {
        const sateen_expression *node = &problem->graph.nodes[pass->steps[i].node];
        if (!emitter->marks[pass->steps[i].node] || pass->steps[i].is_read ||
            sateen_is_uniform(node))
            continue;
        for (int k = 0; k < SATEEN_MAX_OPERANDS; k++) emitter->marks[node->operands[k]] = true;
    }
    /* Only for a restricted parameter does the compiler read a context once for all points, and
     * then compute once what the points share. */
    if (has_step(&w, SATEEN_OP_CALL)) {
        fputs("[&](", w.stream);
        print_contexts(&w, "void *__restrict__ context_%d");
        fputs(") {\n", w.stream);
    }
    if (is_long(&w) && !has_step(&w, SATEEN_OP_CALL))
        print_steps_in_parts(&w);
    else
        print_steps(&w);
    print_places(&w);
    for (int c = first; c < end; c++)
        print_output(&w, pass->outputs[c], (c - first) * sateen_slot_count(problem, shape->stored));
    if (has_step(&w, SATEEN_OP_CALL)) {
        fputs("}(", w.stream);
        print_contexts(&w, "args.resources[%d]");
        fputs(");\n", w.stream);
    }
    for (int i = 0; i < pass->step_count; i++) emitter->marks[pass->steps[i].node] = false;
}
