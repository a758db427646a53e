#include "project/separate.h"

#include "project/cost.h"
#include "project/terms.h"
#include "runtime/error.h"

static sateen_directions find_modal(const sateen_problem *problem, const sateen_sum *sums,
                                    int count)
{
    sateen_directions used = 0, barred = 0;
    for (int c = 0; c < count; c++) {
        for (int t = 0; t < sums[c].count; t++) {
            const sateen_term *term = &sums[c].terms[t];
            sateen_directions seen = 0;
            for (int i = 0; i < term->count; i++) {
                const sateen_expression *factor = &problem->graph.nodes[term->factors[i]];
                bool is_small = sateen_is_far_fewer(problem, factor->cells, problem->all);
                barred |= is_small ? factor->slots & seen : factor->slots;
                seen |= factor->slots;
            }
            used |= seen;
        }
    }
    return used & ~barred & problem->all;
}

/* Adds a term to `sum`, with the factor of most slots last, so that the others multiply cheaply. */
static sateen_node add_term(sateen_problem *problem, sateen_node sum, const sateen_term *term)
{
    sateen_graph *graph = &problem->graph;
    sateen_node factors[SATEEN_MAX_FACTORS + SATEEN_MAX_DIM] = {sateen_constant(graph, 1)};
    sateen_directions lacking = problem->modal;
    int count = 0;
    for (; count < term->count; count++) {
        sateen_node factor = term->factors[count];
        sateen_directions modal = graph->nodes[factor].slots & problem->modal;
        factors[count] = modal ? sateen_indexed(graph, SATEEN_OP_PROJECT, factor, modal) : factor;
        lacking &= ~modal;
    }
    for (int j = 0; j < problem->grid.ndim; j++)
        if (sateen_has(lacking, j)) factors[count++] = sateen_leaf(graph, SATEEN_OP_UNIT, j);

    sateen_node product = sateen_constant(graph, 1);
    for (; count > 1; count--) {
        int best = 0, fewest = INT32_MAX;
        for (int i = 0; i < count; i++) {
            sateen_slots a = sateen_node_slots(problem, product);
            sateen_slots b = sateen_node_slots(problem, factors[i]);
            int slots =
                sateen_slot_count(problem, (sateen_slots){a.points | b.points, a.modes | b.modes});
            if (slots >= fewest) continue;
            best = i;
            fewest = slots;
        }
        product = sateen_binary(graph, SATEEN_OP_MULTIPLY, product, factors[best]);
        factors[best] = factors[count - 1];
    }
    if (sum == 0) return sateen_binary(graph, SATEEN_OP_MULTIPLY, product, factors[0]);
    return sateen_ternary(graph, SATEEN_OP_FMA, product, factors[0], sum);
}

static sateen_status try_modal_sums(sateen_problem *problem, const sateen_sum *sums,
                                    sateen_separation *best, double *least_cost)
{
    sateen_node *outputs;
    SATEEN_TRY(sateen_arena_array(&problem->arena, best->count, &outputs));
    problem->modal = find_modal(problem, sums, best->count);
    for (int c = 0; c < best->count; c++)
        for (int t = 0; t < sums[c].count; t++)
            outputs[c] = add_term(problem, outputs[c], &sums[c].terms[t]);
    SATEEN_TRY(problem->graph.status);
    double cost;
    SATEEN_TRY(sateen_projection_cost(problem, outputs, best->count, &cost));
    if (cost < *least_cost) {
        *least_cost = cost;
        best->outputs = outputs;
    } else {
        problem->modal = 0;
    }
    return SATEEN_OK;
}

static sateen_pair make_pair(sateen_problem *problem, const sateen_term *term, int component)
{
    sateen_graph *graph = &problem->graph;
    int last = problem->grid.ndim - 1;
    sateen_node one = sateen_constant(graph, 1), across = one, along = one;
    for (int i = 0; i < term->count; i++) {
        const sateen_expression *factor = &graph->nodes[term->factors[i]];
        sateen_node *side = sateen_has(factor->cells | factor->slots, last) ? &along : &across;
        *side = sateen_binary(graph, SATEEN_OP_MULTIPLY, *side, term->factors[i]);
    }
    if (!sateen_has(graph->nodes[along].cells, last)) {
        sateen_node cell = sateen_leaf(graph, SATEEN_OP_CELL, last);
        sateen_node ones = sateen_binary(graph, SATEEN_OP_EQUAL, cell, cell);
        along = sateen_binary(graph, SATEEN_OP_MULTIPLY, along, ones);
    }
    sateen_directions across_slots = graph->nodes[across].slots & problem->all;
    sateen_directions along_slots = graph->nodes[along].slots & problem->all;
    across = sateen_indexed(graph, SATEEN_OP_PROJECT, across, across_slots & ~along_slots);
    along = sateen_indexed(graph, SATEEN_OP_PROJECT, along, along_slots & ~across_slots);
    return (sateen_pair){component, across, along};
}

static sateen_status try_pairs(sateen_problem *problem, const sateen_sum *sums,
                               sateen_separation *best, double least_cost)
{
    /* The vector of a component with few modes would spill into the next component. */
    if (problem->on_gpu || (best->count > 1 && problem->transform.mode_count < SATEEN_MOST_LANES))
        return SATEEN_OK;
    int count = 0;
    for (int c = 0; c < best->count; c++) count += sums[c].count;
    sateen_pair *pairs;
    sateen_node *sides;
    SATEEN_TRY(sateen_arena_array(&problem->arena, count + 1, &pairs));
    SATEEN_TRY(sateen_arena_array(&problem->arena, 2 * count + 1, &sides));
    double cell_cost = 0, cost;
    for (int c = 0, i = 0; c < best->count; c++) {
        for (int t = 0; t < sums[c].count; t++, i++) {
            pairs[i] = make_pair(problem, &sums[c].terms[t], c);
            sides[i] = pairs[i].across;
            sides[count + i] = pairs[i].along;
            cell_cost += sateen_pair_cost(problem, pairs[i].along);
        }
    }
    SATEEN_TRY(problem->graph.status);
    SATEEN_TRY(sateen_nodes_cost(problem, sides, 2 * count, &cost));
    if (cost + cell_cost * sateen_cells_in(problem, problem->all) >= least_cost) return SATEEN_OK;
    best->pair_count = count;
    best->pairs = pairs;
    return SATEEN_OK;
}

static sateen_status try_forms(sateen_problem *problem, sateen_arena *scratch,
                               sateen_separation *best, double least_cost)
{
    sateen_sum *sums;
    SATEEN_TRY(sateen_arena_array(scratch, best->count, &sums));
    SATEEN_TRY(sateen_split_into_terms(problem, best->outputs, best->count, scratch, sums));
    SATEEN_TRY(try_modal_sums(problem, sums, best, &least_cost));
    return try_pairs(problem, sums, best, least_cost);
}

sateen_status sateen_separate(sateen_problem *problem, const sateen_node *outputs, int count,
                              sateen_separation *out)
{
    *out = (sateen_separation){.count = count, .outputs = outputs};
    double cost;
    SATEEN_TRY(sateen_projection_cost(problem, outputs, count, &cost));
    if (!sateen_is_long(problem, cost)) return SATEEN_OK;
    sateen_arena scratch = {0};
    sateen_status status = try_forms(problem, &scratch, out, 0.9 * cost);
    sateen_arena_free(&scratch);
    return status;
}
