#include "project/terms.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/error.h"
#include "runtime/integer.h"

enum { MOST_TERMS = 128, MOST_SPLIT_NODES = 4096, MOST_ANGLE_PARTS = 3 };
/* See terms.h. Exponentials get less room, since one of a large argument has lost digits. */
#define LARGEST_FACTOR 0x1p256
#define LARGEST_EXPONENTIAL 0x1p46

typedef struct {
    sateen_problem *problem;
    sateen_graph *graph;
    sateen_sum *sums; /* By node. Only those that were split have `terms`. */
} splitter;

/* A sum under construction. It has failed once it counts more than MOST_TERMS. */
typedef struct {
    int count;
    sateen_term terms[MOST_TERMS];
} draft;

static sateen_directions directions_of(const splitter *s, sateen_node node)
{
    return (s->graph->nodes[node].cells | s->graph->nodes[node].slots) & s->problem->all;
}

static bool is_small(const splitter *s, sateen_directions directions)
{
    return sateen_is_far_fewer(s->problem, directions, s->problem->all);
}

/* How many times a table over these directions is smaller than the grid. */
static double saving(const splitter *s, sateen_directions directions)
{
    return sateen_cells_in(s->problem, s->problem->all & ~directions);
}

/* Whether a table over `a` is smaller than one over `b`. Ties fall alike whatever the order in
 * which a function was written, so that like terms come out alike. */
static bool is_smaller(const splitter *s, sateen_directions a, sateen_directions b)
{
    return saving(s, a) != saving(s, b) ? saving(s, a) > saving(s, b) : a < b;
}

static sateen_node limited(splitter *s, sateen_node node, double largest)
{
    sateen_op op = s->graph->nodes[node].op;
    if (op == SATEEN_OP_SIN || op == SATEEN_OP_COS) return node;
    return sateen_binary(s->graph, SATEEN_OP_LIMIT, node, sateen_constant(s->graph, largest));
}

static sateen_term single(sateen_node factor)
{
    return (sateen_term){1, {factor}};
}

static void multiply_by(splitter *s, sateen_term *term, sateen_node factor)
{
    int i = 0;
    while (i < term->count && directions_of(s, term->factors[i]) != directions_of(s, factor)) i++;
    if (i == SATEEN_MAX_FACTORS) i--;
    if (i == term->count)
        term->factors[term->count++] = factor;
    else
        term->factors[i] =
            limited(s, sateen_binary(s->graph, SATEEN_OP_MULTIPLY, term->factors[i], factor),
                    LARGEST_FACTOR);
}

static void append(draft *sum, sateen_term term)
{
    if (sum->count < MOST_TERMS) sum->terms[sum->count] = term;
    sum->count++;
}

static void append_products(splitter *s, draft *out, sateen_sum sum, sateen_term by)
{
    for (int t = 0; t < sum.count; t++) {
        sateen_term term = sum.terms[t];
        for (int i = 0; i < by.count; i++) multiply_by(s, &term, by.factors[i]);
        append(out, term);
    }
}

/* The node's terms. If it was not split, its one term goes to `spare`. */
static sateen_sum sum_of(splitter *s, sateen_node node, sateen_term *spare)
{
    if (s->sums[node].terms) return s->sums[node];
    if (node == 0) return (sateen_sum){0, spare};
    *spare = single(limited(s, node, LARGEST_FACTOR));
    return (sateen_sum){1, spare};
}

static sateen_term term_of(splitter *s, sateen_node node)
{
    if (s->sums[node].count == 1) return s->sums[node].terms[0];
    return single(limited(s, node, LARGEST_FACTOR));
}

/* Joins each node, by `op`, to the smallest other one that has all its directions. */
static int absorb_subsets(splitter *s, sateen_node *nodes, int count, sateen_op op)
{
    for (int i = count - 1; i >= 0; i--) {
        int host = -1;
        for (int k = 0; k < count; k++) {
            sateen_directions directions = directions_of(s, nodes[k]);
            if (k == i || !sateen_is_subset(directions_of(s, nodes[i]), directions)) continue;
            if (host < 0 || is_smaller(s, directions, directions_of(s, nodes[host]))) host = k;
        }
        if (host < 0) continue;
        nodes[host] = sateen_binary(s->graph, op, nodes[host], nodes[i]);
        nodes[i] = nodes[--count];
    }
    return count;
}

/* Writes the node as a sum of parts over different directions. Gives 0 unless all are small. */
static int additive_parts(splitter *s, sateen_node node, sateen_node parts[MOST_TERMS])
{
    sateen_sum sum = s->sums[node];
    for (int t = 0; t < sum.count; t++) {
        parts[t] = sateen_constant(s->graph, 1);
        for (int i = 0; i < sum.terms[t].count; i++)
            parts[t] =
                sateen_binary(s->graph, SATEEN_OP_MULTIPLY, parts[t], sum.terms[t].factors[i]);
        if (!is_small(s, directions_of(s, parts[t]))) return 0;
    }
    return absorb_subsets(s, parts, sum.count, SATEEN_OP_ADD);
}

static bool split_exponential(splitter *s, sateen_node exponent, draft *out)
{
    sateen_node parts[MOST_TERMS];
    int count = additive_parts(s, exponent, parts);
    if (count < 2) return false;
    sateen_term term = {0};
    for (int i = 0; i < count; i++)
        multiply_by(
            s, &term,
            limited(s, sateen_unary(s->graph, SATEEN_OP_EXP, parts[i]), LARGEST_EXPONENTIAL));
    append(out, term);
    return true;
}

/* Each part of an angle doubles the terms, so join those that stay cheap together. */
static int join_cheap_parts(splitter *s, sateen_node *parts, int count)
{
    while (count > 2) {
        int first = 0, second = 1;
        sateen_directions best = directions_of(s, parts[0]) | directions_of(s, parts[1]);
        for (int i = 0; i < count; i++) {
            for (int k = i + 1; k < count; k++) {
                sateen_directions both = directions_of(s, parts[i]) | directions_of(s, parts[k]);
                if (!is_smaller(s, both, best)) continue;
                best = both;
                first = i;
                second = k;
            }
        }
        if (!is_small(s, best)) break;
        parts[first] = sateen_binary(s->graph, SATEEN_OP_ADD, parts[first], parts[second]);
        parts[second] = parts[--count];
    }
    return count;
}

/* Expands the product of cos + i sin over the parts, and keeps its real or imaginary terms. */
static bool split_wave(splitter *s, sateen_node angle, bool is_sine, draft *out)
{
    sateen_node parts[MOST_TERMS];
    int count = join_cheap_parts(s, parts, additive_parts(s, angle, parts));
    if (count < 2 || count > MOST_ANGLE_PARTS) return false;
    for (unsigned sines = 0; sines < 1U << count; sines++) {
        int power_of_i = __builtin_popcount(sines);
        if (power_of_i % 2 != is_sine) continue;
        sateen_term term = single(sateen_constant(s->graph, power_of_i / 2 % 2 ? -1 : 1));
        for (int i = 0; i < count; i++) {
            sateen_op op = sines >> i & 1 ? SATEEN_OP_SIN : SATEEN_OP_COS;
            multiply_by(s, &term, sateen_unary(s->graph, op, parts[i]));
        }
        append(out, term);
    }
    return true;
}

static bool split_product(splitter *s, sateen_node a, sateen_node b, draft *out)
{
    bool a_stays_sum = s->sums[a].count > 1 && !is_small(s, directions_of(s, a));
    bool b_stays_sum = s->sums[b].count > 1 && !is_small(s, directions_of(s, b));
    if (a_stays_sum && b_stays_sum) return false;
    sateen_term whole = term_of(s, a);
    if (b_stays_sum)
        append_products(s, out, s->sums[b], whole);
    else
        append_products(s, out, a_stays_sum ? s->sums[a] : (sateen_sum){1, &whole}, term_of(s, b));
    return true;
}

static void split_quotient(splitter *s, sateen_node a, sateen_node b, draft *out)
{
    sateen_term reciprocal = term_of(s, b);
    for (int i = 0; i < reciprocal.count; i++) {
        sateen_node inverse = sateen_binary(s->graph, SATEEN_OP_DIVIDE,
                                            sateen_constant(s->graph, 1), reciprocal.factors[i]);
        reciprocal.factors[i] = limited(s, inverse, LARGEST_FACTOR);
    }
    sateen_term whole = term_of(s, a);
    append_products(s, out, s->sums[a].count > 1 ? s->sums[a] : (sateen_sum){1, &whole},
                    reciprocal);
}

/* Removes and returns the term's factor over exactly these directions, which may be 1. */
static sateen_node take_factor(splitter *s, sateen_term *term, sateen_directions directions)
{
    for (int i = 0; i < term->count; i++) {
        sateen_node factor = term->factors[i];
        if (directions_of(s, factor) != directions) continue;
        term->factors[i] = term->factors[--term->count];
        return factor;
    }
    return sateen_constant(s->graph, 1);
}

/* Chooses factor by factor, so that what both branches share stays outside the choice. */
static void split_choice(splitter *s, const sateen_expression *node, draft *out)
{
    sateen_term spares[2];
    sateen_sum yes = sum_of(s, node->operands[1], &spares[0]);
    sateen_sum no = sum_of(s, node->operands[2], &spares[1]);
    for (int t = 0; t < sateen_max(yes.count, no.count); t++) {
        sateen_term a = t < yes.count ? yes.terms[t] : single(0);
        sateen_term b = t < no.count ? no.terms[t] : single(0), term = {0};
        while (a.count + b.count > 0) {
            sateen_directions directions = directions_of(s, a.count ? a.factors[0] : b.factors[0]);
            sateen_node if_set = take_factor(s, &a, directions);
            sateen_node if_clear = take_factor(s, &b, directions);
            multiply_by(
                s, &term,
                sateen_ternary(s->graph, SATEEN_OP_SELECT, node->operands[0], if_set, if_clear));
        }
        append(out, term);
    }
}

static bool split(splitter *s, sateen_expression node, draft *out)
{
    sateen_node a = node.operands[0], b = node.operands[1];
    sateen_term spare, one = {0}, minus_one = single(sateen_constant(s->graph, -1));
    switch (node.op) {
    case SATEEN_OP_ADD:
    case SATEEN_OP_SUBTRACT:
        append_products(s, out, sum_of(s, a, &spare), one);
        append_products(s, out, sum_of(s, b, &spare), node.op == SATEEN_OP_ADD ? one : minus_one);
        return true;
    case SATEEN_OP_NEGATE: append_products(s, out, sum_of(s, a, &spare), minus_one); return true;
    case SATEEN_OP_MULTIPLY: return split_product(s, a, b, out);
    case SATEEN_OP_DIVIDE: split_quotient(s, a, b, out); return true;
    case SATEEN_OP_SELECT: split_choice(s, &node, out); return true;
    case SATEEN_OP_EXP: return split_exponential(s, a, out);
    default: return split_wave(s, a, node.op == SATEEN_OP_SIN, out);
    }
}

static bool is_worth_splitting(const splitter *s, sateen_node n)
{
    enum { AMPLE_SAVING = 256 };
    const sateen_expression *node = &s->graph->nodes[n];
    sateen_directions directions = directions_of(s, n);
    if (__builtin_popcount(directions) < 2 || saving(s, directions) >= AMPLE_SAVING) return false;
    switch (node->op) {
    case SATEEN_OP_ADD:
    case SATEEN_OP_SUBTRACT:
    case SATEEN_OP_NEGATE:
    case SATEEN_OP_MULTIPLY:
    case SATEEN_OP_DIVIDE:
    case SATEEN_OP_EXP:
    case SATEEN_OP_SIN:
    case SATEEN_OP_COS: return true;
    case SATEEN_OP_SELECT: return is_small(s, directions_of(s, node->operands[0]));
    default: return false;
    }
}

/* Narrows and extends the outputs' marks to the nodes to split, and counts those. */
static int mark_splits(const splitter *s, bool *marks)
{
    int count = 0;
    for (sateen_node n = s->graph->count - 1; n >= 0; n--) {
        marks[n] = marks[n] && is_worth_splitting(s, n);
        if (!marks[n]) continue;
        const sateen_expression *node = &s->graph->nodes[n];
        int first = node->op == SATEEN_OP_SELECT ? 1 : 0; /* A condition stays whole. */
        for (int i = first; i < SATEEN_MAX_OPERANDS; i++) marks[node->operands[i]] = true;
        count++;
    }
    return count;
}

/* Turns a * common + b * common into (a + b) * common, if a + b needs no larger table. */
static bool gather(splitter *s, sateen_term *into, sateen_term other)
{
    sateen_term own = *into, common = {0};
    sateen_node a = take_factor(s, &own, 0), b = take_factor(s, &other, 0);
    for (int i = own.count - 1; i >= 0; i--) {
        int k = 0;
        while (k < other.count && other.factors[k] != own.factors[i]) k++;
        if (k == other.count) continue;
        common.factors[common.count++] = own.factors[i];
        own.factors[i] = own.factors[--own.count];
        other.factors[k] = other.factors[--other.count];
    }
    if (common.count == 0 || common.count == SATEEN_MAX_FACTORS || own.count > 1 || other.count > 1)
        return false;
    if (own.count) a = sateen_binary(s->graph, SATEEN_OP_MULTIPLY, a, own.factors[0]);
    if (other.count) b = sateen_binary(s->graph, SATEEN_OP_MULTIPLY, b, other.factors[0]);
    if (!sateen_is_subset(directions_of(s, a), directions_of(s, b)) &&
        !sateen_is_subset(directions_of(s, b), directions_of(s, a)))
        return false;
    common.factors[common.count++] = sateen_binary(s->graph, SATEEN_OP_ADD, a, b);
    *into = common;
    return true;
}

/* Waves that share a wavenumber in one direction, for one, become one term. */
static void gather_like_terms(splitter *s, sateen_sum *sum)
{
    int count = 0;
    for (int t = 0; t < sum->count; t++) {
        int like = 0;
        while (like < count && !gather(s, &sum->terms[like], sum->terms[t])) like++;
        if (like == count) sum->terms[count++] = sum->terms[t];
    }
    sum->count = count;
}

static sateen_status keep(sateen_arena *arena, const sateen_term *terms, int count, sateen_sum *out)
{
    SATEEN_TRY(sateen_arena_array(arena, count + 1, &out->terms));
    memcpy(out->terms, terms, (size_t)count * sizeof *terms);
    out->count = count;
    return SATEEN_OK;
}

sateen_status sateen_split_into_terms(sateen_problem *problem, const sateen_node *outputs,
                                      int count, sateen_arena *arena, sateen_sum *sums)
{
    splitter s = {.problem = problem, .graph = &problem->graph};
    sateen_node end = s.graph->count;
    bool *marks;
    SATEEN_TRY(sateen_arena_array(arena, end, &marks));
    SATEEN_TRY(sateen_arena_array(arena, end, &s.sums));
    for (int c = 0; c < count; c++) marks[outputs[c]] = true;
    if (mark_splits(&s, marks) > MOST_SPLIT_NODES) end = 0;
    for (sateen_node n = 0; n < end; n++) {
        draft sum;
        sum.count = 0;
        if (marks[n] && split(&s, s.graph->nodes[n], &sum) && sum.count <= MOST_TERMS)
            SATEEN_TRY(keep(arena, sum.terms, sum.count, &s.sums[n]));
    }
    for (int c = 0; c < count; c++) {
        sateen_term whole = single(outputs[c]);
        sateen_sum sum = s.sums[outputs[c]];
        /* One table serves a small output better than one for each of its terms. */
        if (!sum.terms || (sum.count > 1 && saving(&s, directions_of(&s, outputs[c])) >= 16))
            sum = (sateen_sum){outputs[c] != 0, &whole};
        SATEEN_TRY(keep(arena, sum.terms, sum.count, &sums[c]));
        gather_like_terms(&s, &sums[c]);
        for (int t = 0; t < sums[c].count; t++) {
            sateen_term *term = &sums[c].terms[t];
            term->count = absorb_subsets(&s, term->factors, term->count, SATEEN_OP_MULTIPLY);
        }
    }
    return s.graph->status;
}
