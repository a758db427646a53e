/* Interval arithmetic, forwards from the operands and backwards from a comparison. Rounding is
 * monotonic, so forward bounds are exact. Backward ones are widened by it. */
#include "function/trace/facts.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/error.h"

enum { REACH = 8 }; /* How many operations deep a comparison is understood. */
enum { BELOW = 1, SAME = 2, ABOVE = 4, UNORDERED = 8, ANY_ORDER = 15 };

/* The node's range and, if `other` is not -1, the ways in which it can compare with that node. */
typedef struct sateen_fact {
    sateen_node node;
    int32_t previous; /* What `latest` held before. */
    sateen_range range;
    sateen_node other;
    unsigned orders;
} fact;

static const sateen_range anything = {-HUGE_VAL, HUGE_VAL, true};

void sateen_facts_clear(sateen_facts *facts)
{
    free(facts->list);
    free(facts->latest);
}

void sateen_facts_undo(sateen_facts *facts, int32_t count)
{
    while (facts->count > count) {
        const fact *last = &facts->list[--facts->count];
        facts->latest[last->node] = last->previous;
    }
}

static bool make_room(sateen_facts *facts)
{
    if (facts->nodes < facts->graph->count) {
        int32_t nodes = facts->graph->capacity;
        int32_t *latest = realloc(facts->latest, (size_t)nodes * sizeof *latest);
        if (!latest) return false;
        memset(latest + facts->nodes, 0, (size_t)(nodes - facts->nodes) * sizeof *latest);
        facts->latest = latest;
        facts->nodes = nodes;
    }
    if (facts->count < facts->capacity) return true;
    int32_t capacity = 2 * facts->capacity + 64;
    fact *list = realloc(facts->list, (size_t)capacity * sizeof *list);
    if (!list) return false;
    facts->list = list;
    facts->capacity = capacity;
    return true;
}

static void record(sateen_facts *facts, fact news)
{
    if (!make_room(facts)) {
        facts->graph->status = sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a trace");
        return;
    }
    news.previous = facts->latest[news.node];
    facts->list[facts->count++] = news;
    facts->latest[news.node] = facts->count;
}

static int32_t latest_fact(const sateen_facts *facts, sateen_node node)
{
    return node < facts->nodes ? facts->latest[node] : 0;
}

static sateen_range intersect(sateen_range a, sateen_range b)
{
    return (sateen_range){fmax(a.lower, b.lower), fmin(a.upper, b.upper),
                          a.may_be_nan && b.may_be_nan};
}

static bool holds_zero(sateen_range a)
{
    return a.lower <= 0 && a.upper >= 0;
}

static bool is_bounded(sateen_range a)
{
    return isfinite(a.lower) && isfinite(a.upper);
}

static sateen_range magnitude(sateen_range a)
{
    return (sateen_range){holds_zero(a) ? 0 : fmin(fabs(a.lower), fabs(a.upper)),
                          fmax(fabs(a.lower), fabs(a.upper)), a.may_be_nan};
}

/* For an operation whose extremes lie at the corners. */
static sateen_range over_corners(sateen_op op, sateen_range a, sateen_range b)
{
    sateen_range all = {HUGE_VAL, -HUGE_VAL, a.may_be_nan || b.may_be_nan};
    for (int corner = 0; corner < 4; corner++) {
        double value = sateen_operations[op].apply(corner & 1 ? a.upper : a.lower,
                                                   corner & 2 ? b.upper : b.lower, 0);
        if (isnan(value)) return anything;
        all.lower = fmin(all.lower, value);
        all.upper = fmax(all.upper, value);
    }
    return all;
}

static sateen_range range_of(const sateen_facts *facts, sateen_node n, int reach);

static sateen_range from_operands(const sateen_facts *facts, const sateen_expression *node,
                                  int reach)
{
    if (node->op == SATEEN_OP_CONSTANT)
        return isnan(node->value) ? anything : (sateen_range){node->value, node->value, false};
    if (node->op == SATEEN_OP_COORDINATE || node->op == SATEEN_OP_TIME)
        return (sateen_range){-DBL_MAX, DBL_MAX, false};
    if (reach == 0 || node->op >= SATEEN_ARITHMETIC_COUNT) return anything;
    bool is_square = node->op == SATEEN_OP_MULTIPLY && node->operands[0] == node->operands[1];
    sateen_range a = range_of(facts, node->operands[0], reach - 1);
    if (is_square) return over_corners(SATEEN_OP_MULTIPLY, magnitude(a), magnitude(a));
    sateen_range b = range_of(facts, node->operands[1], reach - 1);
    switch (node->op) {
    case SATEEN_OP_FABS: return magnitude(a);
    case SATEEN_OP_MULTIPLY:
        if ((holds_zero(a) && !is_bounded(b)) || (holds_zero(b) && !is_bounded(a))) return anything;
        break;
    case SATEEN_OP_DIVIDE:
        if (holds_zero(b)) return anything;
        break;
    case SATEEN_OP_FMIN:
    case SATEEN_OP_FMAX:
        if (a.may_be_nan || b.may_be_nan) return anything;
        break;
    case SATEEN_OP_ADD:
    case SATEEN_OP_SUBTRACT:
    case SATEEN_OP_NEGATE:
    case SATEEN_OP_SQRT:
    case SATEEN_OP_FLOOR:
    case SATEEN_OP_CEIL: break;
    default: return anything;
    }
    return over_corners(node->op, a, b);
}

static sateen_range range_of(const sateen_facts *facts, sateen_node n, int reach)
{
    sateen_range range = from_operands(facts, &facts->graph->nodes[n], reach);
    int32_t latest = latest_fact(facts, n);
    return latest ? intersect(range, facts->list[latest - 1].range) : range;
}

sateen_range sateen_facts_range(const sateen_facts *facts, sateen_node node)
{
    return range_of(facts, node, REACH);
}

static sateen_range widen(sateen_range a)
{
    return (sateen_range){nextafter(a.lower, -HUGE_VAL), nextafter(a.upper, HUGE_VAL), false};
}

/* Records that the node is a number in `bounds`, and what follows for its operands. */
static bool narrow(sateen_facts *facts, sateen_node n, sateen_range bounds, int reach)
{
    bounds.may_be_nan = false;
    bounds = intersect(bounds, range_of(facts, n, reach));
    if (bounds.lower > bounds.upper) return false;
    const sateen_expression *node = &facts->graph->nodes[n];
    if (node->op == SATEEN_OP_CONSTANT) return true;
    record(facts, (fact){.node = n, .range = bounds, .other = -1});
    if (reach-- == 0) return true;

    sateen_node a = node->operands[0], b = node->operands[1];
    sateen_range exact = widen(bounds), second = range_of(facts, b, reach);
    bool by_constant = second.lower == second.upper && is_bounded(second) && second.lower != 0;
    switch (node->op) {
    case SATEEN_OP_NEGATE:
        return narrow(facts, a, over_corners(SATEEN_OP_NEGATE, bounds, bounds), reach);
    case SATEEN_OP_FABS:
        return narrow(facts, a, (sateen_range){-bounds.upper, bounds.upper, false}, reach);
    case SATEEN_OP_SQRT: {
        sateen_range root = magnitude(exact);
        return narrow(facts, a, widen(over_corners(SATEEN_OP_MULTIPLY, root, root)), reach);
    }
    case SATEEN_OP_ADD:
        return narrow(facts, a, widen(over_corners(SATEEN_OP_SUBTRACT, exact, second)), reach) &&
               narrow(facts, b,
                      widen(over_corners(SATEEN_OP_SUBTRACT, exact, range_of(facts, a, reach))),
                      reach);
    case SATEEN_OP_SUBTRACT:
        return narrow(facts, a, widen(over_corners(SATEEN_OP_ADD, exact, second)), reach) &&
               narrow(facts, b,
                      widen(over_corners(SATEEN_OP_SUBTRACT, range_of(facts, a, reach), exact)),
                      reach);
    case SATEEN_OP_MULTIPLY:
        if (a == b) {
            double root = sqrt(exact.upper);
            return narrow(facts, a, widen((sateen_range){-root, root, false}), reach);
        }
        return !by_constant ||
               narrow(facts, a, widen(over_corners(SATEEN_OP_DIVIDE, exact, second)), reach);
    case SATEEN_OP_DIVIDE:
        return !by_constant ||
               narrow(facts, a, widen(over_corners(SATEEN_OP_MULTIPLY, exact, second)), reach);
    default: return true;
    }
}

static unsigned mirror(unsigned orders)
{
    return (orders & (SAME | UNORDERED)) | (orders & BELOW ? ABOVE : 0) |
           (orders & ABOVE ? BELOW : 0);
}

static unsigned possible_orders(const sateen_facts *facts, sateen_node a, sateen_node b)
{
    sateen_range first = sateen_facts_range(facts, a), second = sateen_facts_range(facts, b);
    unsigned orders = (first.may_be_nan || second.may_be_nan ? UNORDERED : 0) |
                      (first.lower <= second.upper && second.lower <= first.upper ? SAME : 0);
    if (a != b && first.lower < second.upper) orders |= BELOW;
    if (a != b && first.upper > second.lower) orders |= ABOVE;
    for (int32_t i = latest_fact(facts, a); i > 0; i = facts->list[i - 1].previous)
        if (facts->list[i - 1].other == b) return orders & facts->list[i - 1].orders;
    return orders;
}

/* Records that `a` compares with `b` in one of these ways. */
static bool assume_order(sateen_facts *facts, sateen_node a, sateen_node b, unsigned orders)
{
    sateen_range other = sateen_facts_range(facts, b), bounds = anything;
    if (!(orders & ABOVE))
        bounds.upper = orders & SAME ? other.upper : nextafter(other.upper, -HUGE_VAL);
    if (!(orders & BELOW))
        bounds.lower = orders & SAME ? other.lower : nextafter(other.lower, HUGE_VAL);
    if (!(orders & UNORDERED) && !narrow(facts, a, bounds, REACH)) return false;
    sateen_range range = sateen_facts_range(facts, a);
    /* Only `a` can be NaN, and if it is not, the bounds hold. */
    if (!other.may_be_nan) range = intersect(range, bounds);
    if (range.lower > range.upper) range = sateen_facts_range(facts, a);
    record(facts, (fact){.node = a, .range = range, .other = b, .orders = orders});
    return true;
}

bool sateen_facts_assume(sateen_facts *facts, sateen_node condition, bool outcome)
{
    const sateen_expression *node = &facts->graph->nodes[condition];
    sateen_node a = node->operands[0], b = node->operands[1];
    unsigned if_true = ANY_ORDER & ~SAME;
    switch (node->op) {
    case SATEEN_OP_LESS: if_true = BELOW; break;
    case SATEEN_OP_LESS_EQUAL: if_true = BELOW | SAME; break;
    case SATEEN_OP_NOT:
    case SATEEN_OP_EQUAL: if_true = SAME; break;
    case SATEEN_OP_NOT_EQUAL: break;
    default: /* Any other value is compared with 0. */ a = condition; b = 0;
    }
    unsigned orders = possible_orders(facts, a, b) & (outcome ? if_true : ~if_true);
    return orders != 0 && assume_order(facts, a, b, orders) &&
           assume_order(facts, b, a, mirror(orders));
}
