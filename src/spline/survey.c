#include "spline/survey.h"

#include "grid/box.h"
#include "grid/communicator.h"
#include "runtime/integer.h"
#include "spline/kernels/survey.h"

enum { ALL_AXES = (1 << SATEEN_AXES) - 1, THREADED_SAMPLES = 1 << 15 };

/* A pass over a box of samples, slab by slab. */
typedef struct {
    sateen_sampler *sampler;
    const sateen_mass_inputs *inputs;
    sateen_store store;
    sateen_box box, slab;
    int64_t slab_groups, slab_count;
    double *samples;
} pass;

static pass begin_pass(sateen_sampler *sampler, const sateen_mass_inputs *inputs)
{
    return (pass){sampler, inputs, .store.ctx = sateen_sampler_context(sampler),
                  .box = sampler->points->owned};
}

static sateen_status plan_slabs(pass *walk)
{
    const int *per_group = walk->sampler->points->per_group;
    int64_t group = (int64_t)per_group[0] * per_group[1] * per_group[2];
    walk->slab_groups = sateen_max(1, sateen_min(sateen_sample_budget(walk->store.ctx) / group,
                                                 sateen_box_volume(&walk->box)));
    walk->slab_count = sateen_box_slab_count(&walk->box, walk->slab_groups);
    SATEEN_TRY(sateen_sampler_prepare(walk->sampler));
    return sateen_store_doubles(&walk->store, walk->slab_groups * group, &walk->samples);
}

static sateen_status fill_slab(pass *walk, int64_t slab)
{
    walk->slab = sateen_box_slab(&walk->box, walk->slab_groups, slab);
    return sateen_sampler_fill(walk->sampler, walk->inputs, &walk->slab, walk->samples);
}

/* The strides of a table over all points of some axes. Returns its length. */
static int64_t table_strides(const sateen_points *points, sateen_directions axes, int64_t *strides)
{
    int64_t length = 1;
    for (int axis = SATEEN_AXES - 1; axis >= 0; axis--) {
        strides[axis] = sateen_has(axes, axis) ? length : 0;
        if (sateen_has(axes, axis)) length *= sateen_points_along(points, axis);
    }
    return length;
}

static sateen_status survey_on_gpu(pass *walk, sateen_cuda_module *module, sateen_survey *survey,
                                   int shares)
{
    sateen_cuda *cuda = walk->store.ctx->cuda;
    sateen_cuda_kernel kernel;
    SATEEN_TRY(sateen_cuda_kernel_find(cuda, module, "survey", SATEEN_SURVEY_THREADS,
                                       SATEEN_SURVEY_THREADS * sizeof(sateen_extremes), &kernel));
    SATEEN_TRY(sateen_cuda_launch(cuda, &kernel, shares, survey));
    return sateen_synchronize(walk->store.ctx);
}

static void survey_on_cpu(const sateen_context *ctx, const sateen_survey *survey, int shares)
{
    int64_t lines = survey->counts[0] * survey->counts[1];
#pragma omp parallel for num_threads(ctx->threads) if (lines * survey->counts[2] > THREADED_SAMPLES)
    for (int share = 0; share < shares; share++) {
        sateen_extremes found = sateen_no_extremes();
        for (int64_t line = lines * share / shares; line < lines * (share + 1) / shares; line++)
            sateen_survey_line(survey, line, 0, 1, &found);
        survey->shares[share] = found;
    }
}

/* Turns a position in the slab into one among all points. */
static int64_t global_position(const pass *walk, const int64_t *counts, int64_t at)
{
    const sateen_points *points = walk->sampler->points;
    int64_t strides[SATEEN_AXES], position = 0;
    table_strides(points, ALL_AXES, strides);
    for (int place = SATEEN_AXES - 1; place >= 0; at /= counts[place--]) {
        int axis = points->order[place];
        position +=
            (walk->slab.begin[axis] * points->per_group[axis] + at % counts[place]) * strides[axis];
    }
    return position;
}

static sateen_status survey_slab(pass *walk, sateen_cuda_module *module, sateen_survey survey,
                                 sateen_extremes *all)
{
    enum { LINES_IN_SHARE = 8 };
    const sateen_points *points = walk->sampler->points;
    sateen_context *ctx = walk->store.ctx;
    survey.samples = walk->samples;
    for (int place = 0; place < SATEEN_AXES; place++) {
        int axis = points->order[place];
        survey.counts[place] = sateen_box_extent(&walk->slab, axis) * points->per_group[axis];
        for (int f = 0; f < survey.factor_count; f++)
            survey.factors[f].values +=
                walk->slab.begin[axis] * points->per_group[axis] * survey.factors[f].strides[place];
    }
    int shares = (int)sateen_min(
        sateen_ceil_div(survey.counts[0] * survey.counts[1], LINES_IN_SHARE), SATEEN_SURVEY_SHARES);
    SATEEN_TRY(
        sateen_scratch(ctx, (size_t)shares * sizeof *survey.shares, (void **)&survey.shares));
    if (ctx->cuda)
        SATEEN_TRY(survey_on_gpu(walk, module, &survey, shares));
    else
        survey_on_cpu(ctx, &survey, shares);
    sateen_extremes found = sateen_no_extremes();
    for (int share = 0; share < shares; share++)
        sateen_extremes_merge(&found, &survey.shares[share]);
    found.low_at = global_position(walk, survey.counts, found.low_at);
    found.high_at = global_position(walk, survey.counts, found.high_at);
    sateen_extremes_merge(all, &found);
    return SATEEN_OK;
}

/* With factors, it stops at the first slab that strays from their product. */
static sateen_status survey_ranks(pass *walk, const sateen_survey *survey, sateen_extremes *all)
{
    sateen_comm *comm = walk->sampler->points->space->options.comm;
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        if (!sateen_has(walk->sampler->varies, axis))
            walk->box.end[axis] = walk->box.begin[axis] + 1;
    SATEEN_TRY(plan_slabs(walk));
    sateen_cuda_module *module = NULL;
    if (walk->store.ctx->cuda)
        SATEEN_TRY(sateen_store_module(&walk->store, "survey.cu", NULL, 0, &module));
    *all = sateen_no_extremes();
    for (int64_t slab = 0; slab < walk->slab_count; slab++) {
        SATEEN_TRY(fill_slab(walk, slab));
        SATEEN_TRY(survey_slab(walk, module, *survey, all));
        if (survey->factor_count > 0 && all->high > 0) break;
    }
    if (!comm) return SATEEN_OK;
    sateen_extremes *ranks;
    SATEEN_TRY(sateen_arena_array(&walk->store.host, comm->info.size, &ranks));
    SATEEN_TRY(sateen_comm_gather(comm, all, sizeof *all, ranks));
    for (int rank = 0; rank < comm->info.size; rank++) sateen_extremes_merge(all, &ranks[rank]);
    return SATEEN_OK;
}

sateen_status sateen_find_range(sateen_sampler *sampler, const sateen_mass_inputs *inputs,
                                sateen_range *range)
{
    *range = (sateen_range){.low = sampler->constant, .high = sampler->constant};
    if (sampler->is_constant) return SATEEN_OK;
    pass walk = begin_pass(sampler, inputs);
    sateen_extremes all;
    sateen_status status = survey_ranks(&walk, &(sateen_survey){0}, &all);
    sateen_store_clear(&walk.store);
    SATEEN_TRY(status);
    range->low = all.low;
    range->high = all.high;
    for (int axis = SATEEN_AXES - 1; axis >= 0; axis--) {
        int64_t count = sateen_points_along(sampler->points, axis);
        range->low_at[axis] = all.low_at % count;
        range->high_at[axis] = all.high_at % count;
        all.low_at /= count;
        all.high_at /= count;
    }
    if (isfinite(range->high)) return SATEEN_OK;
    return sateen_sampler_refuse(sampler, range->high_at, range->high_at);
}

/* Copies the slab's share of the line or plane through `pivot` to its place in `cut`. */
static void pick_cut(const pass *walk, const double *samples, const int64_t *pivot,
                     sateen_directions axes, double *cut)
{
    const sateen_points *points = walk->sampler->points;
    sateen_view slab = sateen_points_view(points, &walk->slab, NULL);
    int64_t strides[SATEEN_AXES], counts[SATEEN_AXES];
    table_strides(points, axes, strides);
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        int64_t first = walk->slab.begin[axis] * points->per_group[axis];
        counts[axis] = sateen_has(axes, axis) ? slab.extent[axis] : 1;
        if (!sateen_has(axes, axis)) samples += (pivot[axis] - first) * slab.stride[axis];
        cut += first * strides[axis];
    }
    for (int64_t i = 0; i < counts[0]; i++)
        for (int64_t j = 0; j < counts[1]; j++)
            for (int64_t k = 0; k < counts[2]; k++)
                cut[i * strides[0] + j * strides[1] + k * strides[2]] =
                    samples[i * slab.stride[0] + j * slab.stride[1] + k * slab.stride[2]];
}

/* Writes the points of this rank on the cut, and leaves the others alone. */
static sateen_status sample_cut(pass *walk, const int64_t *pivot, sateen_directions axes,
                                double *cut)
{
    const sateen_points *points = walk->sampler->points;
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        if (sateen_has(axes, axis)) continue;
        walk->box.begin[axis] = pivot[axis] / points->per_group[axis];
        walk->box.end[axis] = walk->box.begin[axis] + 1;
    }
    walk->box = sateen_box_intersect(&walk->box, &points->owned);
    SATEEN_TRY(plan_slabs(walk));
    double *host = NULL;
    for (int64_t slab = 0; slab < walk->slab_count; slab++) {
        SATEEN_TRY(fill_slab(walk, slab));
        sateen_view view = sateen_points_view(points, &walk->slab, NULL);
        int64_t count = sateen_view_entries(&view);
        if (!host) SATEEN_TRY(sateen_arena_array(&walk->store.host, count, &host));
        SATEEN_TRY(
            sateen_download(walk->store.ctx, host, walk->samples, (size_t)count * sizeof *host));
        pick_cut(walk, host, pivot, axes, cut);
    }
    return SATEEN_OK;
}

/* The state of a search for factors. Cuts through the weight's peak are its candidates. */
typedef struct {
    sateen_sampler *sampler;
    const sateen_mass_inputs *inputs;
    const int64_t *pivot;
    double peak, floor;
    sateen_arena *arena;
} search;

/* Adds the cut along some axes, divided by `divisor`, to the factors. */
static sateen_status add_cut(const search *state, sateen_directions axes, double divisor,
                             sateen_separation *product)
{
    const sateen_points *points = state->sampler->points;
    int64_t strides[SATEEN_AXES], length = table_strides(points, axes, strides);
    double *cut;
    SATEEN_TRY(sateen_arena_array(state->arena, length, &cut));
    product->factors[product->count].axes = axes;
    product->factors[product->count++].values = cut;
    if (axes & state->sampler->varies) {
        pass walk = begin_pass(state->sampler, state->inputs);
        sateen_status status = sample_cut(&walk, state->pivot, axes, cut);
        sateen_store_clear(&walk.store);
        SATEEN_TRY(status);
        SATEEN_TRY(sateen_comm_sum(points->space->options.comm, NULL, cut, length));
    }
    for (int64_t i = 0; i < length; i++)
        cut[i] = (axes & state->sampler->varies ? cut[i] : state->peak) / divisor;
    return SATEEN_OK;
}

static sateen_status measure_fit(pass *walk, const sateen_separation *product, double floor,
                                 sateen_extremes *excess)
{
    sateen_survey survey = {
        .factor_count = product->count, .tolerance = SATEEN_WEIGHT_ROUNDING, .floor = floor};
    for (int f = 0; f < product->count; f++) {
        sateen_factor_table *table = &survey.factors[f];
        const sateen_points *points = walk->sampler->points;
        int64_t strides[SATEEN_AXES],
            length = table_strides(points, product->factors[f].axes, strides);
        for (int place = 0; place < SATEEN_AXES; place++)
            table->strides[place] = strides[points->order[place]];
        table->values = product->factors[f].values;
        SATEEN_TRY(sateen_store_share(&walk->store, length, &table->values));
    }
    return survey_ranks(walk, &survey, excess);
}

/* Empties the product unless it equals the weight. */
static sateen_status test_product(const search *state, sateen_separation *product)
{
    for (int f = 0; f < product->count; f++)
        if (sateen_is_subset(state->sampler->varies, product->factors[f].axes)) return SATEEN_OK;
    pass walk = begin_pass(state->sampler, state->inputs);
    sateen_extremes excess;
    sateen_status status = measure_fit(&walk, product, state->floor, &excess);
    sateen_store_clear(&walk.store);
    if (status == SATEEN_OK && excess.high > 0) product->count = 0;
    return status;
}

static sateen_status try_lines(const search *state, sateen_separation *product)
{
    int first = sateen_first_axis(state->sampler->points->space);
    for (int axis = first; axis < SATEEN_AXES; axis++)
        SATEEN_TRY(add_cut(state, 1U << axis, axis == first ? 1 : state->peak, product));
    return product->count == 1 ? SATEEN_OK : test_product(state, product);
}

static sateen_status try_plane(const search *state, int line_axis, sateen_separation *product)
{
    SATEEN_TRY(add_cut(state, ALL_AXES & ~(1U << line_axis), 1, product));
    SATEEN_TRY(add_cut(state, 1U << line_axis, state->peak, product));
    return test_product(state, product);
}

sateen_status sateen_separate_weight(sateen_sampler *sampler, const sateen_mass_inputs *inputs,
                                     const sateen_range *range, double floor, sateen_arena *arena,
                                     sateen_separation *out)
{
    const double underflow = 1e-100; /* Tails that far below the peak need not match. */
    bool peak_is_high = fabs(range->high) >= fabs(range->low);
    search state = {sampler,
                    inputs,
                    .pivot = peak_is_high ? range->high_at : range->low_at,
                    .peak = peak_is_high ? range->high : range->low,
                    .floor = floor + underflow * sateen_range_largest(range),
                    .arena = arena};
    *out = (sateen_separation){0};
    SATEEN_TRY(try_lines(&state, out));
    if (sampler->points->space->grid.ndim < SATEEN_AXES) return SATEEN_OK;
    for (int axis = SATEEN_AXES - 1; axis >= 0 && out->count == 0; axis--)
        if (sampler->varies == ALL_AXES || !sateen_has(sampler->varies, axis))
            SATEEN_TRY(try_plane(&state, axis, out));
    return SATEEN_OK;
}

sateen_status sateen_separate_constant(const sateen_points *points, double constant,
                                       sateen_arena *arena, sateen_separation *out)
{
    sateen_sampler sampler = {.points = points};
    *out = (sateen_separation){0};
    return try_lines(&(search){&sampler, .peak = constant, .arena = arena}, out);
}
