#include "project/schedule.h"

#include <stdlib.h>
#include <string.h>

#include "project/cost.h"
#include "runtime/error.h"
#include "runtime/integer.h"

/* A part that costs less than this is quicker to compute again than to read. */
enum { LEAST_TABULATED_COST = 4 };

typedef struct {
    sateen_problem *problem;
    sateen_schedule *schedule;
    const sateen_expression *nodes;
    int node_count;
    bool *is_costly, *needed, *is_read; /* By node. */
} scheduler;

static const sateen_call *call_of(const scheduler *s, sateen_node call)
{
    return &s->problem->graph.resources[s->nodes[call].index]->call;
}

static bool is_inlined(const scheduler *s, sateen_node call)
{
    return s->problem->on_gpu && call_of(s, call)->source;
}

static sateen_status add_table(scheduler *s, sateen_node node, sateen_pass **out)
{
    SATEEN_TRY(sateen_arena_array(&s->problem->arena, 1, out));
    **out = (sateen_pass){.on_host = !s->problem->on_gpu,
                          .cells = s->nodes[node].cells & s->problem->all,
                          .slots = {.points = s->nodes[node].slots & s->problem->all}};
    s->schedule->passes[s->schedule->table_count++] = *out;
    return SATEEN_OK;
}

static sateen_status add_call_table(scheduler *s, sateen_node node)
{
    const sateen_call *call = call_of(s, node);
    bool has_host_code = call->callback || call->batch;
    if (!s->problem->on_gpu && !has_host_code)
        return sateen_fail(SATEEN_INVALID, "the function has only GPU code, so it needs a CUDA "
                                           "context, or a host callback as well");
    sateen_pass *table;
    SATEEN_TRY(add_table(s, node, &table));
    table->on_host = !s->problem->on_gpu || !call->device_batch;
    table->call = call;
    table->call_node = node;
    table->output_count = call->arguments;
    SATEEN_TRY(sateen_arena_array(&s->problem->arena, SATEEN_MAX_DIM, &table->outputs));
    sateen_call_arguments(&s->problem->graph, node, table->outputs);
    s->schedule->places[node].table = table;
    return SATEEN_OK;
}

/* Gives the node a column in a table, unless it has one. */
static sateen_status place(scheduler *s, sateen_node n)
{
    sateen_place *places = s->schedule->places;
    const sateen_expression *node = &s->nodes[n];
    if (places[n].table) return SATEEN_OK;
    if (node->op == SATEEN_OP_RESULT && !is_inlined(s, node->operands[0])) {
        if (!places[node->operands[0]].table) SATEEN_TRY(add_call_table(s, node->operands[0]));
        sateen_pass *table = places[node->operands[0]].table;
        places[n] = (sateen_place){table, table->output_count + (int)node->index};
        return SATEEN_OK;
    }
    sateen_directions contracted = node->op == SATEEN_OP_PROJECT ? (unsigned)node->index : 0;
    sateen_pass *table = NULL;
    for (int i = 0; i < s->schedule->table_count && !table; i++) {
        sateen_pass *other = s->schedule->passes[i];
        if (!other->call && other->cells == (node->cells & s->problem->all) &&
            other->slots.points == (node->slots & s->problem->all) &&
            other->contracted == contracted)
            table = other;
    }
    if (!table) SATEEN_TRY(add_table(s, n, &table));
    table->contracted = contracted;
    places[n] = (sateen_place){table, table->output_count++};
    return SATEEN_OK;
}

static bool should_read(const scheduler *s, const sateen_pass *pass, sateen_node n, bool tabulates)
{
    const sateen_expression *node = &s->nodes[n];
    if (node->op == SATEEN_OP_PROJECT) return true;
    if (node->op == SATEEN_OP_RESULT && !is_inlined(s, node->operands[0])) return true;
    bool is_value = node->op != SATEEN_OP_CALL && node->op != SATEEN_OP_ARGUMENTS;
    return tabulates && is_value && s->is_costly[n] && !(node->traits & SATEEN_TRAIT_MODAL) &&
           sateen_is_far_fewer(s->problem, node->cells, pass->cells);
}

/* Marks the pass's steps, and finds their number and cost. */
static void mark_steps(scheduler *s, sateen_pass *pass, bool tabulates)
{
    memset(s->needed, 0, (size_t)s->node_count);
    for (int i = 0; i < pass->output_count; i++) s->needed[pass->outputs[i]] = true;
    pass->step_count = 0;
    pass->cell_cost =
        pass->output_count * (sateen_slot_count(s->problem, pass->slots) +
                              sateen_contraction_cost(s->problem, pass->slots, pass->contracted));
    for (sateen_node n = s->node_count - 1; n >= 0; n--) {
        if (!s->needed[n]) continue;
        s->is_read[n] = should_read(s, pass, n, tabulates);
        pass->step_count++;
        pass->cell_cost += (s->is_read[n] ? 1.0 : sateen_node_cost(s->problem, n)) *
                           sateen_slot_count(s->problem, sateen_node_slots(s->problem, n));
        if (s->is_read[n] || sateen_is_uniform(&s->nodes[n])) continue;
        for (int i = 0; i < SATEEN_MAX_OPERANDS; i++) s->needed[s->nodes[n].operands[i]] = true;
    }
}

static bool needs_gpu(const scheduler *s, sateen_step step)
{
    const sateen_expression *node = &s->nodes[step.node];
    if (!s->problem->on_gpu) return false;
    if (step.is_read) return !s->schedule->places[step.node].table->on_host;
    return node->op == SATEEN_OP_CALL ||
           (node->op == SATEEN_OP_LOAD && s->problem->graph.resources[node->index]->array.borrowed);
}

static sateen_status find_steps(scheduler *s, sateen_pass *pass, bool may_tabulate)
{
    mark_steps(s, pass, false);
    double work = pass->cell_cost * sateen_cells_in(s->problem, pass->cells);
    if (may_tabulate && sateen_is_long(s->problem, work)) mark_steps(s, pass, true);
    SATEEN_TRY(sateen_arena_array(&s->problem->arena, pass->step_count, &pass->steps));
    sateen_step *step = pass->steps;
    for (sateen_node n = 0; n < s->node_count; n++) {
        if (!s->needed[n]) continue;
        *step = (sateen_step){n, s->is_read[n]};
        if (step->is_read) SATEEN_TRY(place(s, n));
        if (pass->on_host && needs_gpu(s, *step))
            return sateen_fail(SATEEN_INVALID, "a host callback's arguments depend on GPU code or "
                                               "GPU memory: use a CPU context for this function");
        step++;
    }
    return SATEEN_OK;
}

static sateen_status finish_table(scheduler *s, sateen_pass *table)
{
    int columns = table->output_count + (table->call ? table->call->components : 0);
    table->rows = (int64_t)columns * sateen_slot_count(s->problem, sateen_pass_stored(table));
    if (table->call) return find_steps(s, table, false);
    SATEEN_TRY(sateen_arena_array(&s->problem->arena, columns, &table->outputs));
    for (sateen_node n = 0; n < s->node_count; n++) {
        sateen_place at = s->schedule->places[n];
        if (at.table == table)
            table->outputs[at.column] =
                s->nodes[n].op == SATEEN_OP_PROJECT ? s->nodes[n].operands[0] : n;
    }
    return find_steps(s, table, true);
}

/* Only a table with more cells adds columns to another, so the largest is always complete. */
static sateen_pass *largest_unfinished(const scheduler *s)
{
    sateen_pass *largest = NULL;
    for (int i = 0; i < s->schedule->table_count; i++) {
        sateen_pass *table = s->schedule->passes[i];
        if (table->steps) continue;
        if (!largest ||
            sateen_cells_in(s->problem, table->cells) > sateen_cells_in(s->problem, largest->cells))
            largest = table;
    }
    return largest;
}

static int compare_levels(const void *a, const void *b)
{
    const sateen_pass *left = *(sateen_pass *const *)a, *right = *(sateen_pass *const *)b;
    return left->level != right->level ? left->level - right->level : left->index - right->index;
}

/* Calls come first, one at a time, and then each table as soon as its inputs allow. */
static void order_tables(scheduler *s)
{
    sateen_schedule *schedule = s->schedule;
    int calls = 0;
    for (sateen_node n = 0; n < s->node_count; n++)
        if (s->nodes[n].op == SATEEN_OP_CALL && schedule->places[n].table)
            schedule->places[n].table->level = calls++;
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = 0; i < schedule->table_count; i++) {
            sateen_pass *table = schedule->passes[i];
            table->index = i;
            if (table->call) continue;
            int level = calls;
            for (const sateen_step *step = table->steps; step < table->steps + table->step_count;
                 step++)
                if (step->is_read)
                    level = (int)sateen_max(level, schedule->places[step->node].table->level + 1);
            changed |= level != table->level;
            table->level = level;
        }
    }
    qsort((void *)schedule->passes, (size_t)schedule->table_count, sizeof(void *), compare_levels);
    schedule->passes[schedule->table_count] = schedule->result;
    schedule->result->level = INT32_MAX;
    for (int i = 0; i <= schedule->table_count; i++) schedule->passes[i]->index = i;
}

static sateen_status add_final_pass(scheduler *s, const sateen_node *outputs, int count,
                                    bool may_tabulate, sateen_pass **out)
{
    sateen_problem *problem = s->problem;
    SATEEN_TRY(sateen_arena_array(&problem->arena, 1, out));
    sateen_pass *pass = *out;
    *pass = (sateen_pass){.on_host = !problem->on_gpu,
                          .cells = problem->all,
                          .contracted = problem->all,
                          .output_count = count};
    SATEEN_TRY(sateen_arena_array(&problem->arena, count, &pass->outputs));
    for (int c = 0; c < count; c++) {
        pass->outputs[c] = outputs[c];
        pass->slots.points |= sateen_node_slots(problem, outputs[c]).points;
        pass->slots.modes |= sateen_node_slots(problem, outputs[c]).modes;
    }
    return find_steps(s, pass, may_tabulate);
}

static sateen_status find_costly(scheduler *s)
{
    int *costs;
    SATEEN_TRY(sateen_arena_array(&s->problem->arena, s->node_count, &costs));
    for (sateen_node n = 0; n < s->node_count; n++) {
        int cost = sateen_node_cost(s->problem, n);
        for (int i = 0; i < SATEEN_MAX_OPERANDS; i++) cost += costs[s->nodes[n].operands[i]];
        costs[n] = (int)sateen_min(cost, LEAST_TABULATED_COST);
        s->is_costly[n] = costs[n] == LEAST_TABULATED_COST;
    }
    return SATEEN_OK;
}

static sateen_status add_result(scheduler *s, const sateen_separation *separation)
{
    sateen_schedule *schedule = s->schedule;
    const sateen_node *outputs = separation->outputs;
    if (separation->pair_count)
        SATEEN_TRY(sateen_arena_array(&s->problem->arena, separation->count, &outputs));
    SATEEN_TRY(add_final_pass(s, outputs, separation->count, true, &schedule->result));
    schedule->pair_count = separation->pair_count;
    schedule->pairs = separation->pairs;
    for (int i = 0; i < schedule->pair_count; i++) {
        SATEEN_TRY(place(s, schedule->pairs[i].across));
        SATEEN_TRY(place(s, schedule->pairs[i].along));
        schedule->result->cell_cost += sateen_pair_cost(s->problem, schedule->pairs[i].along);
    }
    return SATEEN_OK;
}

sateen_status sateen_schedule_init(sateen_problem *problem, const sateen_separation *separation,
                                   const sateen_node *exact, sateen_schedule *schedule)
{
    scheduler s = {problem, schedule, problem->graph.nodes, .node_count = problem->graph.count};
    sateen_arena *arena = &problem->arena;
    SATEEN_TRY(sateen_arena_array(arena, s.node_count, &s.is_costly));
    SATEEN_TRY(sateen_arena_array(arena, s.node_count, &s.needed));
    SATEEN_TRY(sateen_arena_array(arena, s.node_count, &s.is_read));
    SATEEN_TRY(sateen_arena_array(arena, s.node_count, &schedule->places));
    SATEEN_TRY(sateen_arena_alloc(arena, s.node_count + 1, sizeof(void *), &schedule->passes));
    SATEEN_TRY(find_costly(&s));

    SATEEN_TRY(add_result(&s, separation));
    if (exact != separation->outputs || separation->pair_count)
        SATEEN_TRY(add_final_pass(&s, exact, separation->count, false, &schedule->repair));
    for (sateen_pass *table; (table = largest_unfinished(&s));) SATEEN_TRY(finish_table(&s, table));
    order_tables(&s);
    return SATEEN_OK;
}
