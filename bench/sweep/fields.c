/* The sweep's operations on DG fields. */
#include <stdlib.h>
#include <unistd.h>

#include "sweep/sweep.h"

typedef struct {
    sateen_context *ctx;
    sateen_field field, factor, result;
    sateen_projection *projection;
    sateen_weak *weak;
    int64_t point_count;
    double *points;
    char path[32];
} subject;

static void project(void *argument)
{
    subject *s = argument;
    bench_check(sateen_projection_run(s->projection, SATEEN_RUN_OPTIONS(.out = s->field.data)));
}

static void integrate(void *argument)
{
    subject *s = argument;
    double integrals[3];
    bench_check(sateen_field_integrate(s->ctx, &s->field, NULL, integrals));
}

static void evaluate(void *argument)
{
    subject *s = argument;
    bench_check(
        sateen_field_evaluate(s->ctx, &s->field, s->point_count, s->points, s->result.data));
}

static void multiply(void *argument)
{
    subject *s = argument;
    bench_check(sateen_weak_multiply(s->weak, &s->factor, &s->field, &s->result, NULL));
}

static void divide(void *argument)
{
    subject *s = argument;
    bench_check(sateen_weak_divide(s->weak, &s->field, &s->factor, &s->result, NULL));
}

static void write_file(void *argument)
{
    subject *s = argument;
    bench_check(sateen_field_write(s->ctx, &s->field, s->path, 0, 0));
}

static void read_file(void *argument)
{
    subject *s = argument;
    sateen_field field;
    bench_check(sateen_field_read(s->ctx, s->path, &field));
    sateen_free(s->ctx, field.data);
}

static void time_files(const sweep_case *c, subject s, size_t bytes)
{
    int file = mkstemp(s.path);
    if (file < 0) exit(EXIT_FAILURE);
    close(file);
    sweep_time(c, "write", write_file, &s, (double)bytes);
    sweep_time(c, "read", read_file, &s, (double)bytes);
    unlink(s.path);
}

static void time_projection(const sweep_case *c, const char *name, subject s, bool splits,
                            bool nodal)
{
    size_t bytes;
    bench_check(sateen_field_bytes(&s.field, &bytes));
    sateen_function *function = sweep_function(s.field.grid.ndim, (int)s.field.components, splits);
    bench_check(sateen_projection_create(
        c->ctx,
        SATEEN_PROJECTION_OPTIONS(.grid = &s.field.grid, .basis = &s.field.basis,
                                  .function = function, .nodal = nodal),
        &s.projection));
    sweep_time(c, name, project, &s, (double)bytes);
    sateen_projection_destroy(s.projection);
    sateen_function_destroy(function);
}

static void time_weak_operations(const sweep_case *c, subject s, size_t bytes)
{
    size_t factor_bytes = bytes / (size_t)s.field.components;
    s.factor = s.field;
    s.factor.components = 1;
    s.factor.data = sweep_array(c->ctx, factor_bytes);
    bench_check(sateen_weak_create(c->ctx, &s.field.basis, &s.weak));
    sateen_function *function = sweep_function(s.field.grid.ndim, 1, true);
    bench_check(sateen_projection_create(c->ctx,
                                         SATEEN_PROJECTION_OPTIONS(.grid = &s.field.grid,
                                                                   .basis = &s.field.basis,
                                                                   .function = function),
                                         &s.projection));
    bench_check(sateen_projection_run(s.projection, SATEEN_RUN_OPTIONS(.out = s.factor.data)));
    sweep_time(c, "weak product", multiply, &s, (double)(2 * bytes + factor_bytes));
    sweep_time(c, "weak quotient", divide, &s, (double)(2 * bytes + factor_bytes));
    sateen_projection_destroy(s.projection);
    sateen_function_destroy(function);
    sateen_weak_destroy(s.weak);
    sateen_free(c->ctx, s.factor.data);
}

void sweep_fields(sweep_case *c)
{
    int ndim = sweep_draw(c, 1, 6), order = sweep_draw(c, 1, ndim <= 3 ? 3 : 2);
    bool is_tensor = sweep_draw(c, 0, 1) && ndim <= 4;
    subject s = {.ctx = c->ctx, .path = "/tmp/sateen-sweep-XXXXXX"};
    s.field.basis =
        (sateen_basis){is_tensor ? SATEEN_BASIS_TENSOR : SATEEN_BASIS_SERENDIPITY, ndim, order, 0};
    s.field.components = sweep_draw(c, 1, 3);
    s.field.grid = (sateen_grid){.ndim = ndim, .upper = {1, 1, 1, 1, 1, 1}};
    int64_t cell_values = s.field.components * sateen_basis_size(&s.field.basis);
    sweep_draw_extents(c, ndim, (double)cell_values * sizeof(double), 1, s.field.grid.cells);
    sweep_describe(c, ndim, s.field.grid.cells, "%s %d, %d components",
                   is_tensor ? "tensor" : "serendipity", order, (int)s.field.components);
    size_t bytes;
    bench_check(sateen_field_bytes(&s.field, &bytes));
    s.result = s.field;
    s.field.data = sweep_array(c->ctx, bytes);
    s.result.data = sweep_array(c->ctx, bytes);

    time_projection(c, "project", s, true, false);
    time_projection(c, "project, no split", s, false, false);
    if (order <= 2) time_projection(c, "interpolate", s, true, true);
    sweep_time(c, "integrate", integrate, &s,
               (double)bytes / (double)sateen_max(1, sateen_basis_size(&s.field.basis) / 8));

    s.point_count = sateen_max(1, (int64_t)(bytes / sizeof(double)) / cell_values / 8);
    s.points = sweep_array(c->ctx, (size_t)(s.point_count * ndim) * sizeof(double));
    sweep_time(c, "evaluate", evaluate, &s,
               (double)(s.point_count * (ndim + cell_values + s.field.components)) *
                   sizeof(double));
    if (c->size < SWEEP_LARGE) time_files(c, s, bytes);
    if (ndim <= SATEEN_MAX_CDIM) time_weak_operations(c, s, bytes);
    sateen_free(c->ctx, s.points);
    sateen_free(c->ctx, s.field.data);
    sateen_free(c->ctx, s.result.data);
}
