#include "project/cost.h"

#include <string.h>

#include "runtime/error.h"
#include "runtime/integer.h"

int sateen_node_cost(const sateen_problem *problem, sateen_node node)
{
    enum { SOURCE_BYTES_PER_MULTIPLICATION = 4 };
    const sateen_expression *expression = &problem->graph.nodes[node];
    if (sateen_is_uniform(expression)) return 0;
    if (expression->op < SATEEN_ARITHMETIC_COUNT) return sateen_operations[expression->op].cost;
    switch (expression->op) {
    case SATEEN_OP_COORDINATE: return 16;
    case SATEEN_OP_LOAD: return 8;
    case SATEEN_OP_ARGUMENTS: return 0;
    case SATEEN_OP_CALL: {
        const char *source = problem->graph.resources[expression->index]->call.source;
        return 40 +
               (source ? (int)(strnlen(source, 1 << 20) / SOURCE_BYTES_PER_MULTIPLICATION) : 0);
    }
    default: return 1;
    }
}

double sateen_contraction_cost(const sateen_problem *problem, sateen_slots slots,
                               sateen_directions directions)
{
    double cost = 0;
    while (slots.points & directions) {
        int j = sateen_next_contracted(problem, slots.points & directions);
        slots = sateen_slots_contracted(slots, 1U << j);
        cost += 0.5 * sateen_slot_count(problem, slots) * problem->transform.axes[j].rule.count;
    }
    return cost;
}

static bool is_tabulated(const sateen_problem *problem, const sateen_expression *node)
{
    if (node->traits & SATEEN_TRAIT_MODAL) return node->op == SATEEN_OP_PROJECT;
    return sateen_is_far_fewer(problem, node->cells, problem->all);
}

/* Working out a node in all its cells, and reading those of its operands that are in tables. */
static double grid_cost(const sateen_problem *problem, sateen_node n)
{
    const sateen_expression *node = &problem->graph.nodes[n];
    double cost = (double)sateen_node_cost(problem, n) *
                  sateen_slot_count(problem, sateen_node_slots(problem, n));
    if (node->op == SATEEN_OP_PROJECT)
        cost += sateen_contraction_cost(problem, sateen_node_slots(problem, node->operands[0]),
                                        (unsigned)node->index);
    if (is_tabulated(problem, node)) return cost * sateen_cells_in(problem, node->cells);
    for (int i = 0; i < SATEEN_MAX_OPERANDS; i++)
        if (node->operands[i] && is_tabulated(problem, &problem->graph.nodes[node->operands[i]]))
            cost += sateen_slot_count(problem, sateen_node_slots(problem, node->operands[i]));
    return cost * sateen_cells_in(problem, problem->all);
}

double sateen_pair_cost(const sateen_problem *problem, sateen_node along)
{
    const double in_registers = 0.25, one_by_one = 6;
    sateen_slots slots = sateen_node_slots(problem, along);
    int modes = problem->transform.mode_count;
    int shared_points = sateen_slot_count(problem, (sateen_slots){.points = slots.points});
    double row_cells = (double)problem->grid.cells[problem->grid.ndim - 1];
    return in_registers * sateen_slot_count(problem, slots) *
               (double)sateen_round_up(modes, SATEEN_MOST_LANES) +
           one_by_one * (shared_points * modes + 32) / row_cells;
}

sateen_status sateen_nodes_cost(sateen_problem *problem, const sateen_node *nodes, int count,
                                double *cost)
{
    bool *needed;
    SATEEN_TRY(sateen_arena_array(&problem->arena, problem->graph.count, &needed));
    for (int i = 0; i < count; i++) needed[nodes[i]] = true;
    sateen_graph_mark_operands(&problem->graph, needed);
    *cost = 0;
    for (sateen_node n = 0; n < problem->graph.count; n++)
        if (needed[n]) *cost += grid_cost(problem, n);
    return SATEEN_OK;
}

sateen_status sateen_projection_cost(sateen_problem *problem, const sateen_node *outputs, int count,
                                     double *cost)
{
    SATEEN_TRY(sateen_nodes_cost(problem, outputs, count, cost));
    double transposing = problem->on_gpu ? 0 : 3.0 * problem->transform.mode_count;
    for (int i = 0; i < count; i++) {
        sateen_slots slots = sateen_node_slots(problem, outputs[i]);
        *cost += (sateen_contraction_cost(problem, slots, problem->all) + transposing) *
                 sateen_cells_in(problem, problem->all);
    }
    return SATEEN_OK;
}
