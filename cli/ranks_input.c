/* Each rank runs an input file itself. They can share a grid only if they get one function from it,
 * whose value at a point does not depend on the calls before. */
#include <math.h>
#include <stdlib.h>

#include "command.h"
#include "input.h"
#include "ranks.h"

enum { SAMPLES = 256 };

/* Ranks may differ in their processors, and so in the last bits of elementary functions. */
static const double tolerance = 1e-12;

/* One component's samples in brief. */
typedef struct {
    double weighted_sum, size;
} digest;

static bool draw_points(const sateen_lua_options *options, double *points)
{
    const sateen_trace_options *domain =
        SATEEN_TRACE_OPTIONS(.ndim = options->ndim, .lower = options->lower,
                             .upper = options->upper, .map = options->map, .time = options->time);
    for (int64_t i = 0; i < SAMPLES; i++)
        if (!succeeded(sateen_trace_sample(domain, i, points + i * options->ndim))) return false;
    return true;
}

/* A failure counts as NaN here, and is left for the projection to report. */
static void take_digests(const sateen_function *function, double time, const double *points,
                         digest *digests)
{
    int components = sateen_function_components(function);
    double values[SATEEN_MAX_COMPONENTS];
    for (int64_t i = 0; i < SAMPLES; i++) {
        const double *point = points + i * sateen_function_ndim(function);
        if (sateen_function_evaluate(function, time, 1, point, values) != SATEEN_OK) continue;
        for (int c = 0; c < components; c++) {
            if (!isfinite(values[c])) continue;
            digests[c].weighted_sum += values[c] * (double)(i + 1) / SAMPLES;
            digests[c].size += fabs(values[c]);
        }
    }
}

static bool digests_agree(const digest *a, const digest *b, int components)
{
    for (int c = 0; c < components; c++)
        if (fabs(a[c].weighted_sum - b[c].weighted_sum) > tolerance * a[c].size) return false;
    return true;
}

/* `digests` has room for two rounds of samples, and then for the first round of each rank. */
static bool compare_samples(const char *key, const sateen_function *function,
                            const sateen_lua_options *options, bool is_random, digest *digests)
{
    int components = sateen_function_components(function);
    digest *again = digests + components, *all = again + components;
    double points[SAMPLES * SATEEN_MAX_DIM];
    if (!draw_points(options, points)) return false;
    take_digests(function, options->time, points, digests);
    take_digests(function, options->time, points, again);
    if (is_random || !digests_agree(digests, again, components))
        return complain("%s gives another result at each call, and every rank would repeat the "
                        "same sequence of them: use one rank, or restart the random generator in "
                        "each call, with a seed made from the position",
                        key);
    if (!succeeded(sateen_comm_gather(ranks_comm(), digests, components * sizeof *digests, all)))
        return false;
    for (int64_t rank = 1; rank < sateen_comm_describe(ranks_comm())->size; rank++)
        if (!digests_agree(all, all + rank * components, components))
            return complain(
                "%s is another function on rank %d than on rank 0: each rank runs the "
                "input file, so it must not depend on the clock or the order of pairs()",
                key, (int)rank);
    return true;
}

bool ranks_can_share(const char *key, const sateen_function *function,
                     const sateen_lua_options *options, const sateen_lua_report *report)
{
    size_t ranks = (size_t)sateen_comm_describe(ranks_comm())->size;
    if (ranks == 1 || !function) return true;
    digest *digests = calloc((2 + ranks) * sateen_function_components(function), sizeof *digests);
    bool ok = digests ? compare_samples(key, function, options, report->is_random, digests)
                      : complain("out of memory");
    free(digests);
    return ok;
}
