#include "function/trace/check.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "function/function.h"
#include "function/point.h"
#include "runtime/error.h"
#include "runtime/integer.h"

enum {
    RANDOM_CHECKS = 24,
    MOST_CHECKS = 2048,
    MOST_CANDIDATES = 4096,
    SEARCH_OPERATIONS = 1 << 18, /* What the search for new outcomes may cost. */
    SEEN_BITS = 1 << 18,
};

/* Only powers round differently in a graph, and other languages' libraries by a few last bits. */
static const double relative_tolerance = 1e-9, tolerance_of_largest = 1e-14;

/* A repeatable random number between the bounds. */
static double draw(int64_t sample, int axis, double lower, double upper)
{
    double share = (double)(XXH3_64bits_withSeed(&sample, sizeof sample, axis) >> 11) * 0x1p-53;
    return lower == upper ? lower : (1 - share) * lower + share * upper;
}

static sateen_range box_side(const sateen_trace_options *opt, int j)
{
    return (sateen_range){opt->lower ? opt->lower[j] : -1, opt->upper ? opt->upper[j] : 1, false};
}

static sateen_parameters parameters_of(const sateen_trace_options *opt)
{
    return (sateen_parameters){opt->parameter_count, opt->parameters};
}

static double time_span(double time)
{
    return fmax(1, fabs(time));
}

sateen_status sateen_trace_sample(const sateen_trace_options *options, int64_t number, double *x)
{
    sateen_trace_options opt;
    SATEEN_TRY(sateen_read_options(options, &opt, sizeof opt));
    if (!x) return sateen_fail(SATEEN_INVALID, "x is NULL");
    SATEEN_TRY(sateen_function_check_shape(opt.ndim, 1));
    if (opt.map && opt.map->components != opt.ndim)
        return sateen_fail(SATEEN_INVALID,
                           "the map gives %d coordinates, but the function takes %d",
                           opt.map->components, opt.ndim);
    double in_box[SATEEN_MAX_DIM];
    for (int j = 0; j < (opt.map ? opt.map->ndim : opt.ndim); j++) {
        sateen_range side = box_side(&opt, j);
        if (!isfinite(side.lower) || !isfinite(side.upper) || side.lower > side.upper)
            return sateen_fail(SATEEN_INVALID, "direction %d runs from %g to %g", j, side.lower,
                               side.upper);
        in_box[j] = draw(number, j, side.lower, side.upper);
    }
    if (opt.map)
        return sateen_function_evaluate_with(opt.map, parameters_of(&opt), opt.time, 1, in_box, x);
    memcpy(x, in_box, (size_t)opt.ndim * sizeof *x);
    return SATEEN_OK;
}

bool sateen_find_witness(const sateen_trace_options *opt, const sateen_facts *facts, int number,
                         sateen_sample *out)
{
    if (opt->map) return false;
    sateen_graph *graph = facts->graph;
    for (int j = 0; j < opt->ndim; j++) {
        sateen_range known = sateen_facts_range(facts, sateen_leaf(graph, SATEEN_OP_COORDINATE, j));
        sateen_range side = box_side(opt, j);
        double lower = fmax(known.lower, side.lower), upper = fmin(known.upper, side.upper);
        if (lower > upper) return false;
        out->x[j] = draw(-1 - number, j, lower, upper);
    }
    sateen_range known = sateen_facts_range(facts, sateen_leaf(graph, SATEEN_OP_TIME, 0));
    double nearest = fmin(fmax(opt->time, known.lower), known.upper), span = time_span(nearest);
    out->time = nearest == opt->time
                    ? nearest
                    : draw(-1 - number, SATEEN_MAX_DIM, fmax(known.lower, nearest - span),
                           fmin(known.upper, nearest + span));
    return true;
}

typedef struct {
    const sateen_trace_options *opt;
    const sateen_graph *graph;
    const sateen_node *outputs;
    double *values;
    double *direct, *largest; /* For each component. */
    uint8_t seen[SEEN_BITS / 8];
} checker;

static bool shows_new_outcome(checker *self)
{
    bool is_new = false;
    for (sateen_node n = 0; n < self->graph->count; n++) {
        if (!sateen_is_step(self->graph->nodes[n].op)) continue;
        uint64_t bit = XXH3_64bits_withSeed(&self->values[n], sizeof(double), n) % SEEN_BITS;
        is_new |= !(self->seen[bit / 8] >> bit % 8 & 1);
        self->seen[bit / 8] |= 1U << bit % 8;
    }
    return is_new;
}

static bool agree(double traced, double direct, double largest)
{
    if (!isfinite(traced) || !isfinite(direct))
        return traced == direct || (isnan(traced) && isnan(direct));
    return fabs(traced - direct) <=
           relative_tolerance * fabs(direct) + tolerance_of_largest * largest;
}

static sateen_status compare(checker *self, const sateen_sample *sample)
{
    const sateen_trace_options *opt = self->opt;
    bool succeeded = opt->call(sample->time, sample->x, self->direct, opt->context);
    for (int c = 0; c < opt->components; c++) {
        double traced = self->values[self->outputs[c]], direct = succeeded ? self->direct[c] : NAN;
        if (isfinite(direct)) self->largest[c] = fmax(self->largest[c], fabs(direct));
        if (agree(traced, direct, self->largest[c])) continue;
        char place[SATEEN_MAX_DIM * 16];
        for (int j = 0, length = 0; j < opt->ndim; j++)
            length += snprintf(place + length, sizeof place - (size_t)length, "%s%.6g",
                               j ? ", " : "", sample->x[j]);
        return sateen_fail(SATEEN_UNTRACEABLE,
                           "does something that tracing cannot see: at (%s) it gives %.10g, and "
                           "its trace %.10g",
                           place, direct, traced);
    }
    return SATEEN_OK;
}

static bool is_call(sateen_op op)
{
    return op == SATEEN_OP_CALL;
}

static bool has_any(const sateen_graph *graph, bool (*test)(sateen_op))
{
    for (sateen_node n = 0; n < graph->count; n++)
        if (test(graph->nodes[n].op)) return true;
    return false;
}

/* A search is pointless without steps, and costly with calls of the user's code. */
static int64_t count_candidates(const sateen_graph *graph, const sateen_function *map)
{
    if (!has_any(graph, sateen_is_step) || has_any(graph, is_call) ||
        (map && has_any(&map->graph, is_call)))
        return RANDOM_CHECKS;
    int64_t cost = graph->count + (map ? map->graph.count : 0);
    return sateen_max(RANDOM_CHECKS, sateen_min(MOST_CANDIDATES, SEARCH_OPERATIONS / cost));
}

static sateen_status check_all(checker *self, const sateen_sample *witnesses, int witness_count)
{
    const sateen_trace_options *opt = self->opt;
    int64_t candidates = count_candidates(self->graph, opt->map), checks = 0;
    for (int64_t i = 0; i < candidates + witness_count; i++) {
        sateen_sample sample = {.time = opt->time};
        if (i >= candidates) {
            sample = witnesses[i - candidates];
        } else {
            SATEEN_TRY(sateen_trace_sample(opt, i, sample.x));
            if (i % 4 == 3) sample.time += draw(i, SATEEN_MAX_DIM, 0, time_span(opt->time));
        }
        if (sateen_point_evaluate(self->graph, sample.time, sample.x, self->values) != SATEEN_OK)
            return sateen_fail(SATEEN_UNTRACEABLE, "has a part that fails at some points: %s",
                               sateen_last_error());
        bool is_new = shows_new_outcome(self) && checks++ < MOST_CHECKS;
        if (is_new || i < RANDOM_CHECKS || i >= candidates) SATEEN_TRY(compare(self, &sample));
    }
    return SATEEN_OK;
}

sateen_status sateen_check_trace(const sateen_trace_options *opt, const sateen_graph *graph,
                                 const sateen_node *outputs, const sateen_sample *witnesses,
                                 int witness_count)
{
    SATEEN_TRY(sateen_graph_ready(graph, SATEEN_DEVICE_CPU));
    checker self = {.opt = opt, .graph = graph, .outputs = outputs};
    SATEEN_TRY(sateen_point_prepare(graph, parameters_of(opt), &self.values));
    self.direct = calloc(2 * (size_t)opt->components, sizeof *self.direct);
    sateen_status status;
    if (self.direct) {
        self.largest = self.direct + opt->components;
        status = check_all(&self, witnesses, witness_count);
    } else {
        status = sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a trace");
    }
    free(self.direct);
    free(self.values);
    return status;
}
