#include "project/cpu/program.h"

#include "runtime/error.h"
#include "runtime/integer.h"

/* Lists that many instructions share, found by the slots that they were made for. */
typedef struct shared_list {
    sateen_slots from, to;
    void *list;
    struct shared_list *next;
} shared_list;

enum { MOST_FREE_SPANS = 256 };

typedef struct {
    sateen_problem *problem;
    sateen_program *program;
    sateen_value *values; /* By node. */
    int *uses;            /* By node: those still to come. */
    shared_list *contractions, *mode_maps;
    int free_count;
    struct {
        int32_t row, rows;
    } free[MOST_FREE_SPANS];
} builder;

/* Points `*found` at the entry for these slots, whose list is NULL if it is new. */
static sateen_status find_list(sateen_arena *arena, shared_list **first, sateen_slots from,
                               sateen_slots to, shared_list **found)
{
    for (*found = *first; *found; *found = (*found)->next)
        if (sateen_slots_equal((*found)->from, from) && sateen_slots_equal((*found)->to, to))
            return SATEEN_OK;
    SATEEN_TRY(sateen_arena_array(arena, 1, found));
    **found = (shared_list){.from = from, .to = to, .next = *first};
    *first = *found;
    return SATEEN_OK;
}

/* A value has a spare row, because copies of short runs of cells store whole vectors. */
static int rows_held(const builder *b, sateen_slots slots)
{
    return sateen_slot_count(b->problem, slots) + 1;
}

static sateen_value allocate(builder *b, sateen_slots slots)
{
    int rows = rows_held(b, slots);
    for (int i = b->free_count - 1; i >= 0; i--) {
        if (b->free[i].rows != rows) continue;
        int32_t row = b->free[i].row;
        b->free[i] = b->free[--b->free_count];
        return (sateen_value){slots, row};
    }
    b->program->rows += rows;
    return (sateen_value){slots, (int32_t)(b->program->rows - rows)};
}

static void release(builder *b, sateen_value value)
{
    if (b->free_count == MOST_FREE_SPANS) return;
    b->free[b->free_count].row = value.row;
    b->free[b->free_count++].rows = rows_held(b, value.slots);
}

static void use(builder *b, sateen_node node)
{
    if (--b->uses[node] == 0) release(b, b->values[node]);
}

static sateen_instruction *add(builder *b, sateen_action action, sateen_value to)
{
    sateen_instruction *instruction = &b->program->instructions[b->program->count++];
    *instruction = (sateen_instruction){
        .action = action, .to = to, .rows = sateen_slot_count(b->problem, to.slots)};
    return instruction;
}

static int operand_count(const sateen_problem *problem, sateen_step step)
{
    const sateen_expression *node = &problem->graph.nodes[step.node];
    if (step.is_read || sateen_is_uniform(node)) return 0;
    if (node->op < SATEEN_ARITHMETIC_COUNT) return sateen_operations[node->op].operands;
    return node->op == SATEEN_OP_LOAD;
}

static sateen_status add_step(builder *b, sateen_step step)
{
    const sateen_expression *node = &b->problem->graph.nodes[step.node];
    sateen_value to = allocate(b, sateen_node_slots(b->problem, step.node));
    sateen_instruction *instruction = add(b, step.is_read ? SATEEN_DO_READ : SATEEN_DO_NODE, to);
    b->values[step.node] = to;
    instruction->node = step.node;
    instruction->flushes = node->traits & SATEEN_TRAIT_MODAL;
    for (int i = 0; i < operand_count(b->problem, step); i++) {
        instruction->from[i] = b->values[node->operands[i]];
        use(b, node->operands[i]);
    }
    if (!sateen_has_slot_constant(node)) return SATEEN_OK;
    double *constants;
    SATEEN_TRY(sateen_arena_array(&b->problem->arena, instruction->rows, &constants));
    for (int i = 0; i < instruction->rows; i++)
        constants[i] =
            sateen_slot_constant(b->problem, node, sateen_slot_at(b->problem, to.slots, i));
    instruction->constants = constants;
    return SATEEN_OK;
}

static sateen_status add_contraction(builder *b, sateen_value from, sateen_value *to)
{
    sateen_arena *arena = &b->problem->arena;
    int j = sateen_next_contracted(b->problem, from.slots.points & b->program->pass->contracted);
    *to = allocate(b, sateen_slots_contracted(from.slots, 1U << j));
    shared_list *shared;
    SATEEN_TRY(find_list(arena, &b->contractions, from.slots, to->slots, &shared));
    if (!shared->list) {
        SATEEN_TRY(sateen_arena_alloc(arena, 1, sizeof(sateen_contraction), &shared->list));
        SATEEN_TRY(sateen_contraction_init(b->problem, from.slots, j, shared->list));
    }
    sateen_instruction *instruction = add(b, SATEEN_DO_CONTRACT, *to);
    instruction->flushes = true;
    instruction->from[0] = from;
    instruction->contraction = shared->list;
    return SATEEN_OK;
}

static sateen_status find_mode_map(builder *b, sateen_slots slots, const sateen_mode_map **out)
{
    sateen_arena *arena = &b->problem->arena;
    shared_list *shared;
    SATEEN_TRY(find_list(arena, &b->mode_maps, slots, slots, &shared));
    if (!shared->list) {
        SATEEN_TRY(sateen_arena_alloc(arena, 1, sizeof(sateen_mode_map), &shared->list));
        SATEEN_TRY(sateen_mode_map_init(b->problem, slots.modes, shared->list));
    }
    *out = shared->list;
    return SATEEN_OK;
}

/* `value` is the node's own, which may have other uses, or one of its contractions. */
static void finish_with(builder *b, sateen_node node, sateen_value value)
{
    if (sateen_slots_equal(value.slots, b->values[node].slots))
        use(b, node);
    else
        release(b, value);
}

/* Whether the points of one direction are its modes already, as in a plan that only samples. */
static bool holds_modes(const sateen_problem *problem, sateen_slots slots)
{
    if (slots.modes || __builtin_popcount(slots.points) != 1) return false;
    const sateen_transform_axis *axis = &problem->transform.axes[__builtin_ctz(slots.points)];
    bool is_identity = axis->modes == axis->rule.count;
    for (int e = 0; is_identity && e < axis->modes; e++)
        for (int p = 0; p < axis->modes; p++) is_identity &= axis->matrix[e][p] == (e == p);
    return is_identity;
}

static sateen_status add_output(builder *b, int output)
{
    const sateen_pass *pass = b->program->pass;
    sateen_node node = pass->outputs[output];
    sateen_value value = b->values[node];
    while (value.slots.points & pass->contracted && !holds_modes(b->problem, value.slots)) {
        sateen_value next;
        SATEEN_TRY(add_contraction(b, value, &next));
        finish_with(b, node, value);
        value = next;
    }
    finish_with(b, node, value);
    value.slots = sateen_slots_contracted(value.slots, pass->contracted);

    bool is_table = pass->rows > 0;
    sateen_instruction *instruction = add(b, is_table ? SATEEN_DO_STORE : SATEEN_DO_WRITE_MODES,
                                          (sateen_value){.slots = sateen_pass_stored(pass)});
    instruction->flushes = true;
    instruction->output = output;
    instruction->from[0] = value;
    return is_table ? SATEEN_OK : find_mode_map(b, value.slots, &instruction->mode_map);
}

static sateen_status build(builder *b, sateen_arena *scratch)
{
    const sateen_pass *pass = b->program->pass;
    const sateen_graph *graph = &b->problem->graph;
    int *first_output, *next_output; /* For each node, a list of the outputs it is, from 1. */
    SATEEN_TRY(sateen_arena_array(scratch, graph->count, &b->values));
    SATEEN_TRY(sateen_arena_array(scratch, graph->count, &b->uses));
    SATEEN_TRY(sateen_arena_array(scratch, graph->count, &first_output));
    SATEEN_TRY(sateen_arena_array(scratch, pass->output_count + 1, &next_output));
    for (int c = pass->output_count; c > 0; c--) {
        b->uses[pass->outputs[c - 1]]++;
        next_output[c] = first_output[pass->outputs[c - 1]];
        first_output[pass->outputs[c - 1]] = c;
    }
    for (int i = 0; i < pass->step_count; i++)
        for (int k = 0; k < operand_count(b->problem, pass->steps[i]); k++)
            b->uses[graph->nodes[pass->steps[i].node].operands[k]]++;
    for (int i = 0; i < pass->step_count; i++) {
        sateen_step step = pass->steps[i];
        if (b->uses[step.node] == 0) continue;
        SATEEN_TRY(add_step(b, step));
        for (int c = first_output[step.node]; c; c = next_output[c])
            SATEEN_TRY(add_output(b, c - 1));
    }
    return SATEEN_OK;
}

sateen_status sateen_program_init(sateen_problem *problem, const sateen_pass *pass,
                                  sateen_program *program)
{
    *program = (sateen_program){.pass = pass};
    int64_t most = pass->step_count + (int64_t)pass->output_count * (SATEEN_MAX_DIM + 1);
    SATEEN_TRY(sateen_arena_array(&problem->arena, most, &program->instructions));
    builder b = {.problem = problem, .program = program};
    sateen_arena scratch = {0};
    sateen_status status = build(&b, &scratch);
    sateen_arena_free(&scratch);
    if (status == SATEEN_OK && program->rows > INT32_MAX)
        return sateen_fail(SATEEN_NO_MEMORY, "the function holds %lld values in each cell at once",
                           (long long)program->rows);
    return status;
}

static sateen_status make_map(sateen_problem *problem, shared_list *shared, int vectors)
{
    int rows = sateen_slot_count(problem, shared->to);
    int32_t *map;
    SATEEN_TRY(sateen_arena_array(&problem->arena, (int64_t)rows * vectors, &map));
    shared->list = map;
    for (int i = 0; i < rows; i++) {
        sateen_slot slot = sateen_slot_at(problem, shared->to, i);
        int row = sateen_slot_position(problem, shared->from, slot);
        for (int v = 0; v < vectors; v++) *map++ = row * vectors + v;
    }
    return SATEEN_OK;
}

sateen_status sateen_program_set_width(sateen_problem *problem, sateen_program *program, int width,
                                       int lanes)
{
    program->width = width;
    shared_list *maps = NULL, *shared;
    for (int i = 0; i < program->count; i++) {
        sateen_instruction *instruction = &program->instructions[i];
        if (instruction->action != SATEEN_DO_NODE && instruction->action != SATEEN_DO_STORE)
            continue;
        for (int k = 0; k < SATEEN_MAX_OPERANDS; k++) {
            SATEEN_TRY(find_list(&problem->arena, &maps, instruction->from[k].slots,
                                 instruction->to.slots, &shared));
            if (!shared->list) SATEEN_TRY(make_map(problem, shared, width / lanes));
            instruction->maps[k] = shared->list;
        }
    }
    return SATEEN_OK;
}
