#include "spline/separable.h"

#include <stdlib.h>
#include <string.h>

#include "function/point.h"
#include "project/terms.h"
#include "runtime/float_mode.h"
#include "runtime/integer.h"
#include "spline/kernels/outer.h"

typedef struct {
    sateen_function *factors; /* Of this axis's coordinate, with a component for each term. */
    double *values;           /* Of its nodes. */
    double *tests;            /* [cell][point][function of the cell], for all ranks' cells. */
} axis_plan;

struct sateen_separable {
    sateen_store store;
    const sateen_points *points;
    const sateen_spline_space *space;
    axis_plan axes[SATEEN_AXES];
    /* The job's factors, one axis after another, on the host and in the context's memory. */
    double *integrals, *shared;
    int64_t integral_count;
    sateen_outer_job job;
    sateen_cuda_kernel kernel;
};

/* Writes `factors[axis][term]`. False if a factor has several coordinates. */
static bool sort_factors(sateen_graph *graph, sateen_sum sum, sateen_node *factors)
{
    for (int i = 0; i < SATEEN_AXES * sum.count; i++) factors[i] = sateen_constant(graph, 1);
    for (int t = 0; t < sum.count; t++) {
        for (int i = 0; i < sum.terms[t].count; i++) {
            sateen_node factor = sum.terms[t].factors[i];
            sateen_directions axes = graph->nodes[factor].cells;
            if (__builtin_popcount(axes) > 1) return false;
            sateen_node *product = &factors[(axes ? __builtin_ctz(axes) : 0) * sum.count + t];
            *product = sateen_binary(graph, SATEEN_OP_MULTIPLY, *product, factor);
        }
    }
    return true;
}

/* Leaves the job without terms unless the function has the form. */
static sateen_status find_factors(sateen_separable *self, sateen_problem *problem,
                                  const sateen_function *function, int component)
{
    sateen_graph *graph = &problem->graph;
    SATEEN_TRY(sateen_graph_init(graph));
    graph->limit = INT32_MAX / 4;
    sateen_node x[SATEEN_AXES], whole, *factors;
    sateen_coordinates(graph, SATEEN_AXES, x);
    SATEEN_TRY(sateen_graph_import(graph, &function->graph, &function->outputs[component], 1,
                                   x + sateen_first_axis(self->space),
                                   sateen_leaf(graph, SATEEN_OP_TIME, 0), &whole));
    sateen_sum sum;
    SATEEN_TRY(sateen_split_into_terms(problem, &whole, 1, &problem->arena, &sum));
    SATEEN_TRY(sateen_arena_array(&problem->arena, SATEEN_AXES * sum.count + 1, &factors));
    if (!sort_factors(graph, sum, factors) || sum.count == 0) return graph->status;
    SATEEN_TRY(graph->status);
    for (int a = 0; a < SATEEN_AXES; a++, factors += sum.count) {
        SATEEN_TRY(sateen_function_begin(1, sum.count, &self->axes[a].factors));
        sateen_function *line = self->axes[a].factors;
        line->graph.limit = graph->limit;
        sateen_node own = sateen_leaf(&line->graph, SATEEN_OP_COORDINATE, 0);
        SATEEN_TRY(sateen_graph_import(
            &line->graph, graph, factors, sum.count, (sateen_node[]){own, own, own},
            sateen_leaf(&line->graph, SATEEN_OP_TIME, 0), line->outputs));
    }
    self->job.terms = sum.count;
    return SATEEN_OK;
}

/* In the time that one core takes for an operation at a point, a device does about this many whole
 * samples. The choice must not depend on the threads or the ranks. */
static bool is_faster(const sateen_separable *self)
{
    const double samples_an_operation = self->store.ctx->cuda ? 500 : 20;
    double samples = 1, operations = 0, rows = 1;
    for (int a = 0; a < SATEEN_AXES; a++) {
        double along = (double)sateen_points_along(self->points, a);
        samples *= along;
        rows *= (double)self->space->axes[a].size;
        operations += along * (self->axes[a].factors->graph.count + self->job.terms);
    }
    return operations * samples_an_operation + rows * self->job.terms / 4 < samples;
}

static sateen_status prepare(sateen_separable *self)
{
    sateen_store *store = &self->store;
    sateen_outer_job *job = &self->job;
    for (int a = 0; a < SATEEN_AXES; a++) {
        axis_plan *axis = &self->axes[a];
        const sateen_axis *rows = &self->space->vectors->axes[a];
        job->rows[a] = rows->end - rows->begin;
        self->integral_count += job->terms * job->rows[a];
        SATEEN_TRY(sateen_arena_array(&store->host, axis->factors->graph.count, &axis->values));
        SATEEN_TRY(sateen_points_tabulate(self->points, self->space, a, SATEEN_TEST, 0,
                                          self->points->groups[a], &store->host, &axis->tests));
    }
    SATEEN_TRY(sateen_arena_array(&store->host, self->integral_count, &self->integrals));
    self->shared = self->integrals;
    SATEEN_TRY(sateen_store_share(store, self->integral_count, &self->shared));
    job->factors[0] = self->shared;
    for (int a = 1; a < SATEEN_AXES; a++)
        job->factors[a] = job->factors[a - 1] + job->terms * job->rows[a - 1];
    if (!store->ctx->cuda) return SATEEN_OK;
    sateen_cuda_module *module;
    SATEEN_TRY(sateen_store_module(store, "outer.cu", NULL, 0, &module));
    return sateen_cuda_kernel_find(store->ctx->cuda, module, "outer", SATEEN_OUTER_THREADS, 0,
                                   &self->kernel);
}

sateen_status sateen_separable_create(const sateen_points *points, const sateen_spline_space *space,
                                      const sateen_function *function, int component,
                                      sateen_separable **out)
{
    *out = NULL;
    if (!sateen_is_self_contained(&function->graph)) return SATEEN_OK;
    sateen_separable *self = *out = calloc(1, sizeof *self);
    sateen_problem *problem = calloc(1, sizeof *problem);
    if (!self || !problem) {
        free(problem);
        return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a plan for a function's factors");
    }
    *self = (sateen_separable){.store.ctx = space->ctx, .points = points, .space = space};
    /* On this grid, only factors of one coordinate count as small. */
    problem->grid = (sateen_grid){SATEEN_AXES, .cells = {2, 2, 2}};
    problem->all = (1U << SATEEN_AXES) - 1;
    sateen_status status = find_factors(self, problem, function, component);
    sateen_graph_clear(&problem->graph);
    sateen_arena_free(&problem->arena);
    free(problem);
    SATEEN_TRY(status);
    if (self->job.terms > 0 && is_faster(self)) return prepare(self);
    sateen_separable_destroy(self);
    *out = NULL;
    return SATEEN_OK;
}

void sateen_separable_destroy(sateen_separable *self)
{
    if (!self) return;
    for (int a = 0; a < SATEEN_AXES; a++) sateen_function_destroy(self->axes[a].factors);
    sateen_store_clear(&self->store);
    free(self);
}

/* Adds to `integrals[term][owned row]`. Sets `*is_finite` to false if a factor is not. */
static sateen_status integrate_axis(sateen_separable *self, int a, const sateen_mass_inputs *inputs,
                                    double *integrals, bool *is_finite)
{
    const axis_plan *axis = &self->axes[a];
    const sateen_function *factors = axis->factors;
    const sateen_spline_axis *functions = &self->space->axes[a];
    int size = functions->basis.degree + 1;
    int64_t first_row = self->space->vectors->axes[a].begin, rows = self->job.rows[a];
    sateen_point_set_parameters(&factors->graph,
                                (sateen_parameters){inputs->parameter_count, inputs->parameters},
                                axis->values);
    for (int64_t point = 0; point < sateen_points_along(self->points, a); point++) {
        SATEEN_TRY(sateen_point_evaluate(&factors->graph, inputs->time,
                                         &self->points->coordinates[a][point], axis->values));
        for (int t = 0; t < factors->components; t++)
            if (!isfinite(axis->values[factors->outputs[t]])) *is_finite = false;
        int64_t row = point / self->points->per_group[a] * functions->basis.multiplicity;
        for (int f = 0; f < size; f++, row = row + 1 < functions->size ? row + 1 : 0) {
            if (row < first_row || row >= first_row + rows) continue;
            for (int t = 0; t < factors->components; t++)
                integrals[t * rows + row - first_row] +=
                    axis->tests[point * size + f] * axis->values[factors->outputs[t]];
        }
    }
    return SATEEN_OK;
}

static sateen_status integrate(sateen_separable *self, const sateen_mass_inputs *inputs,
                               bool *is_finite)
{
    double *integrals = self->integrals;
    memset(integrals, 0, (size_t)self->integral_count * sizeof *integrals);
    for (int a = 0; a < SATEEN_AXES; integrals += self->job.terms * self->job.rows[a++])
        SATEEN_TRY(integrate_axis(self, a, inputs, integrals, is_finite));
    return SATEEN_OK;
}

static void multiply_line(const sateen_outer_job *job, int64_t i, int64_t j)
{
    double *y = job->y + i * job->strides[0] + j * job->strides[1];
    int64_t length = job->rows[2], stride = job->strides[2];
    for (int t = 0; t < job->terms; t++) {
        const double scale = sateen_outer_scale(job, t, i, j), *line = job->factors[2] + t * length;
        for (int64_t k = 0; k < length; k++)
            y[k * stride] = (t > 0 ? y[k * stride] : 0) + scale * line[k];
    }
}

static void multiply_on_cpu(const sateen_context *ctx, const sateen_outer_job *job)
{
    enum { THREADED_ROWS = 1 << 15 };
    int64_t lines = job->rows[0] * job->rows[1];
#pragma omp parallel for num_threads(ctx->threads) if (lines * job->rows[2] > THREADED_ROWS)
    for (int64_t line = 0; line < lines; line++)
        multiply_line(job, line / job->rows[1], line % job->rows[1]);
}

sateen_status sateen_separable_load(sateen_separable *self, const sateen_mass_inputs *inputs,
                                    sateen_vector *y, bool *is_done)
{
    sateen_context *ctx = self->store.ctx;
    bool is_finite = true;
    sateen_float_mode host = sateen_float_mode_enter();
    sateen_status status = integrate(self, inputs, &is_finite);
    sateen_float_mode_leave(host);
    SATEEN_TRY(status);
    double faults = !is_finite;
    SATEEN_TRY(sateen_comm_sum(self->space->options.comm, NULL, &faults, 1));
    *is_done = faults == 0;
    if (!*is_done) return SATEEN_OK;
    sateen_outer_job job = self->job;
    job.y = y->owned.data;
    memcpy(job.strides, y->owned.stride, sizeof job.strides);
    if (!ctx->cuda) {
        multiply_on_cpu(ctx, &job);
        return SATEEN_OK;
    }
    SATEEN_TRY(sateen_upload(ctx, self->shared, self->integrals,
                             (size_t)self->integral_count * sizeof *self->integrals));
    int64_t blocks = sateen_ceil_div(sateen_view_entries(&y->owned), SATEEN_OUTER_THREADS);
    return sateen_cuda_launch(ctx->cuda, &self->kernel, blocks, &job);
}
