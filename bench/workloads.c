/* Solves with operators of de Rham sequences. peers/workloads_feectools.py has the same rows. */
#include <stdio.h>
#include <stdlib.h>

#include "support/timing.h"
#include "support/workloads.h"

enum { MOST_BLOCKS = 3 };

typedef struct {
    workload problem;
    int count;
    sateen_vector *x[MOST_BLOCKS], *b[MOST_BLOCKS];
    unsigned flags; /* Of the product. */
    sateen_solver *solver;
    sateen_solve_options options;
    sateen_solve_info info;
} subject;

static void multiply(void *argument)
{
    subject *self = argument;
    bench_check(sateen_operator_apply(self->problem.system, self->flags,
                                      (sateen_blocks){self->count, self->x},
                                      (sateen_blocks){self->count, self->b}));
}

static void precondition(void *argument)
{
    subject *self = argument;
    bench_check(sateen_operator_apply(self->problem.preconditioner, 0,
                                      (sateen_blocks){self->count, self->b},
                                      (sateen_blocks){self->count, self->x}));
}

static void solve(void *argument)
{
    subject *self = argument;
    sateen_status status =
        sateen_solve(self->solver, (sateen_blocks){self->count, self->b},
                     (sateen_blocks){self->count, self->x}, &self->options, &self->info);
    if (self->info.reason != SATEEN_SOLVE_ITERATION_LIMIT || self->options.max_iterations == 0)
        bench_check(status);
}

static void create_vectors(subject *self)
{
    sateen_spaces spaces = sateen_operator_describe(self->problem.system)->domain;
    self->count = spaces.count;
    for (int c = 0; c < spaces.count; c++) {
        int64_t count = sateen_box_volume(&sateen_space_describe(spaces.spaces[c])->owned);
        double *host = calloc((size_t)count, sizeof *host);
        for (int64_t i = 0; host && i < count; i++) host[i] = 2 * drand48() - 1;
        bench_check(sateen_vector_create(spaces.spaces[c], &self->x[c]));
        bench_check(sateen_vector_create(spaces.spaces[c], &self->b[c]));
        bench_check(sateen_vector_upload(self->x[c], host));
        free(host);
    }
}

static void create_solver(subject *self, workload_kind kind, sateen_operator *preconditioner)
{
    sateen_solver_destroy(self->solver);
    bench_check(sateen_solver_create(
        self->problem.system,
        SATEEN_SOLVER_OPTIONS(.preconditioner = preconditioner,
                              .method = kind == WORKLOAD_HALL ? SATEEN_BICGSTAB : SATEEN_CG),
        &self->solver));
}

/* A mass matrix's own inverse leaves nothing to iterate on. That of a stretched box costs the same.
 */
static void use_inexact_preconditioner(sateen_context *ctx, subject *self, workload_shape shape)
{
    workload stretched;
    shape.mapping = (const char *[]){"x0 + 0.15*sin(2*pi*x0)", "x1", "x2"};
    bench_check(workload_build(ctx, NULL, &shape, SATEEN_MASS_AUTO, &stretched));
    create_solver(self, shape.kind, stretched.preconditioner);
    workload_release(&stretched);
}

/* A run of 1 + `extra` iterations less a run of one, so that a solve's fixed cost drops out. */
static double time_iteration(sateen_context *ctx, subject *self, int64_t extra)
{
    double seconds[2];
    for (int i = 0; i < 2; i++) {
        self->options = *SATEEN_SOLVE_OPTIONS(.rtol = 1e-200, .max_iterations = 1 + i * extra);
        seconds[i] = bench_time(ctx, solve, self);
    }
    return (seconds[1] - seconds[0]) / (double)(self->info.iterations - 1);
}

static void time_workload(sateen_context *ctx, const workload_shape *shape, sateen_mass_form form)
{
    subject self = {.options = *SATEEN_SOLVE_OPTIONS(.rtol = 1e-10)};
    if (form == SATEEN_MASS_STORED) self.options.max_iterations = 100; /* Or it takes minutes. */
    double start = bench_now();
    bench_check(workload_build(ctx, NULL, shape, form, &self.problem));
    sateen_operator *preconditioner = self.problem.preconditioner;
    create_solver(&self, shape->kind, preconditioner);
    double setup = bench_now() - start;
    create_vectors(&self);
    self.flags = SATEEN_TRANSPOSE;
    double transposed = bench_time(ctx, multiply, &self);
    self.flags = 0;
    double product = bench_time(ctx, multiply, &self);
    double inverse = preconditioner ? bench_time(ctx, precondition, &self) : 0;
    start = bench_now();
    solve(&self);
    double whole = self.info.iterations < 100 ? bench_time(ctx, solve, &self) : bench_now() - start;
    int64_t iterations = self.info.iterations;
    if (shape->kind == WORKLOAD_MASS) use_inexact_preconditioner(ctx, &self, *shape);
    /* Iterations past the residual's underflow would include restarts. */
    double iteration = time_iteration(ctx, &self, iterations < 8 ? 4 : 20);
    const sateen_mass *mass = preconditioner ? self.problem.outer_mass : self.problem.inner_mass;
    printf("%-12s %10.4f %10.4f %10.4f %10.4f %10.4f %10lld %10.1f  %s\n", shape->name,
           1e3 * product, 1e3 * transposed, 1e3 * inverse, 1e3 * iteration, 1e3 * whole,
           (long long)iterations, 1e3 * setup,
           sateen_mass_form_name(sateen_mass_block_form(mass, 0, 0)));
    sateen_solver_destroy(self.solver);
    for (int c = 0; c < self.count; c++) {
        sateen_vector_destroy(self.x[c]);
        sateen_vector_destroy(self.b[c]);
    }
    workload_release(&self.problem);
}

int main(int argc, char **argv)
{
    bench_setup setup = bench_start(argc, argv);
    printf("%-12s %10s %10s %10s %10s %10s %10s %10s  %s\n", "ms", "product", "transposed",
           "precond.", "iteration", "solve", "iterations", "set-up", "form");
    for (int w = 0; w < WORKLOAD_COUNT; w++) {
        if (!bench_selected(&setup, workload_shapes[w].name)) continue;
        time_workload(setup.ctx, &workload_shapes[w], SATEEN_MASS_AUTO);
        time_workload(setup.ctx, &workload_shapes[w], SATEEN_MASS_STORED);
    }
    sateen_context_destroy(setup.ctx);
    return 0;
}
