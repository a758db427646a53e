#include "project/cpu/pairs.h"

#include "runtime/error.h"

/* What a mode takes from one of the shared points, whose digits it puts into `*slot`. */
static double weigh(const sateen_problem *problem, sateen_directions shared,
                    sateen_directions projected, sateen_slot point, sateen_slot mode,
                    sateen_slot *slot)
{
    double weight = 1;
    *slot = point;
    for (int j = 0; j < problem->grid.ndim; j++) {
        const sateen_transform_axis *axis = &problem->transform.axes[j];
        int degree = sateen_slot_digit(mode, j);
        if (sateen_has(shared, j))
            weight *= axis->matrix[degree][sateen_slot_digit(point, j)];
        else if (sateen_has(projected, j))
            *slot = sateen_slot_with(*slot, j, degree);
        else
            weight *= sateen_axis_unit(axis, degree);
    }
    return weight;
}

/* Lists each entry among the first ones, or among the further ones if its place is taken. */
static void add_entry(sateen_pair_product *product, bool *is_taken, sateen_pair_entry entry)
{
    if (entry.weight == 0) return;
    if (is_taken[entry.place])
        product->further[product->further_count++] = entry;
    else
        product->entries[product->entry_count++] = entry;
    is_taken[entry.place] = true;
}

static sateen_status init_product(sateen_problem *problem, sateen_pair pair,
                                  const sateen_mode_map *map, sateen_pair_product *product)
{
    sateen_slots across = sateen_node_slots(problem, pair.across);
    sateen_slots along = sateen_node_slots(problem, pair.along), shared = {.points = along.points};
    int points = sateen_slot_count(problem, shared), modes = problem->transform.mode_count;
    int width = (int)sateen_pair_matrix_width(problem);
    product->rank = sateen_slot_count(problem, along);
    sateen_arena *arena = &problem->arena;
    int64_t count = (int64_t)points * modes;
    bool *is_taken;
    SATEEN_TRY(sateen_arena_array(arena, (int64_t)product->rank * width, &is_taken));
    SATEEN_TRY(sateen_arena_array(arena, count * map->terms, &product->entries));
    SATEEN_TRY(sateen_arena_array(arena, count * (map->terms - 1), &product->further));
    for (int p = 0; p < points; p++) {
        sateen_slot slot, point = sateen_slot_at(problem, shared, p);
        for (int term = 0; term < modes * map->terms; term++) {
            sateen_slot mode = problem->modes_in[problem->all].slots[map->positions[term]];
            double weight =
                weigh(problem, shared.points, across.modes | along.modes, point, mode, &slot);
            int place = sateen_slot_position(problem, along, slot) * width + term / map->terms;
            add_entry(product, is_taken,
                      (sateen_pair_entry){place, sateen_slot_position(problem, across, slot),
                                          weight * map->weights[term]});
        }
    }
    return SATEEN_OK;
}

sateen_status sateen_pair_products_init(sateen_problem *problem, const sateen_schedule *schedule,
                                        sateen_pair_product **out, int64_t *thread_doubles)
{
    int count = schedule->pair_count;
    SATEEN_TRY(sateen_arena_array(&problem->arena, count + 1, out));
    sateen_pair_product *products = *out;
    sateen_mode_map map;
    SATEEN_TRY(sateen_mode_map_init(problem, problem->all, &map));
    for (int i = 0; i < count; i++) {
        SATEEN_TRY(init_product(problem, schedule->pairs[i], &map, &products[i]));
        products[i + 1].matrix =
            products[i].matrix + products[i].rank * sateen_pair_matrix_width(problem);
    }
    *thread_doubles = products[count].matrix +
                      sateen_pair_buffer_size(problem, schedule->result->output_count) +
                      (int64_t)(sizeof(sateen_pair_side) / sizeof(double)) * 2 * count;
    return SATEEN_OK;
}
