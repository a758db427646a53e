/* The values that a cell holds on the way from points to modes, and the index lists of that way. */
#ifndef SATEEN_PROJECT_SLOTS_H
#define SATEEN_PROJECT_SLOTS_H

#include "project/problem.h"

/* All points of some directions, in row-major order, and for each the modes of some others. */
typedef struct {
    sateen_directions points, modes;
} sateen_slots;

static inline int sateen_slot_digit(sateen_slot slot, int direction)
{
    return (int)(slot >> 8 * direction & 0xff);
}

static inline sateen_slot sateen_slot_with(sateen_slot slot, int direction, int digit)
{
    return (slot & ~((sateen_slot)0xff << 8 * direction)) | (sateen_slot)digit << 8 * direction;
}

static inline bool sateen_slots_equal(sateen_slots a, sateen_slots b)
{
    return a.points == b.points && a.modes == b.modes;
}

/* The slots once those of `directions` that hold points have been turned into modes. */
static inline sateen_slots sateen_slots_contracted(sateen_slots slots, sateen_directions directions)
{
    return (sateen_slots){slots.points & ~directions, slots.modes | (slots.points & directions)};
}

/* Fills the problem's lists of modes, which the functions below need. */
sateen_status sateen_slots_prepare(sateen_problem *problem);

sateen_slots sateen_node_slots(const sateen_problem *problem, sateen_node node);
int sateen_slot_count(const sateen_problem *problem, sateen_slots slots);
sateen_slot sateen_slot_at(const sateen_problem *problem, sateen_slots slots, int position);
/* Ignores the slot's other directions. Gives -1 if the basis has no such mode. */
int sateen_slot_position(const sateen_problem *problem, sateen_slots slots, sateen_slot slot);

static inline bool sateen_has_slot_constant(const sateen_expression *node)
{
    return node->op == SATEEN_OP_COORDINATE || node->op == SATEEN_OP_REFERENCE ||
           node->op == SATEEN_OP_UNIT;
}

/* The value of a reference or unit node at a slot. For a coordinate, its reference point. */
double sateen_slot_constant(const sateen_problem *problem, const sateen_expression *node,
                            sateen_slot slot);

/* Which of `directions` to contract first: the one that shrinks most. */
int sateen_next_contracted(const sateen_problem *problem, sateen_directions directions);

/* One direction's points become modes, line by line. */
typedef struct {
    const sateen_transform_axis *axis;
    sateen_slots result;
    int lines;
    int step;         /* From one point of a line to the next. */
    int32_t *firsts;  /* [line] The position of its first point. */
    int32_t *targets; /* [line][mode] The position in the result, or -1 from some mode on. */
} sateen_contraction;

sateen_status sateen_contraction_init(sateen_problem *problem, sateen_slots from, int direction,
                                      sateen_contraction *out);

/* The basis's modes, in their order, as short sums over the modes of some directions. The function
 * is constant in the other directions. */
typedef struct {
    int terms;
    int32_t *positions; /* [mode][term] */
    double *weights;    /* [mode][term] */
} sateen_mode_map;

sateen_status sateen_mode_map_init(sateen_problem *problem, sateen_directions directions,
                                   sateen_mode_map *out);

#endif
