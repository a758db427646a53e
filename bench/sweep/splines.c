/* The sweep's operations on splines, and on the operators and solvers of their mass matrices. */
#include <stdlib.h>

#include "sweep/sweep.h"

enum { ITERATIONS = 10 };

typedef struct {
    sateen_context *ctx;
    sateen_spline_space *space;
    sateen_vector *x, *y;
    double vector_bytes, cell_points, row_slots;
    sateen_spline_projection *projection;
    sateen_mass *mass;
    sateen_operator *applied;
    sateen_solver *solver;
    int64_t point_count;
    double *points, *values;
    sateen_spline_line lines[SATEEN_SPACE_DIM];
} subject;

static void project(void *argument)
{
    subject *s = argument;
    bench_check(sateen_spline_projection_run(s->projection, NULL, &s->x));
}

static void evaluate(void *argument)
{
    subject *s = argument;
    bench_check(sateen_spline_evaluate(s->space, s->x, s->point_count, s->points, s->values, NULL));
}

static void differentiate(void *argument)
{
    subject *s = argument;
    bench_check(sateen_spline_evaluate(s->space, s->x, s->point_count, s->points, NULL, s->values));
}

static void evaluate_grid(void *argument)
{
    subject *s = argument;
    bench_check(sateen_spline_evaluate_grid(s->space, s->x, s->lines, s->values));
}

static void assemble(void *argument)
{
    subject *s = argument;
    bench_check(sateen_mass_update(s->mass, NULL));
}

static void apply(void *argument)
{
    subject *s = argument;
    bench_check(sateen_operator_apply(s->applied, 0, SATEEN_BLOCKS(s->x), SATEEN_BLOCKS(s->y)));
}

static void iterate(void *argument)
{
    subject *s = argument;
    sateen_status status =
        sateen_solve(s->solver, SATEEN_BLOCKS(s->x), SATEEN_BLOCKS(s->y),
                     SATEEN_SOLVE_OPTIONS(.rtol = 1e-14, .max_iterations = ITERATIONS), NULL);
    if (status != SATEEN_NOT_CONVERGED) bench_check(status);
}

static void time_projection(const sweep_case *c, const char *name, sateen_spline_method method,
                            subject s)
{
    sateen_function *function =
        sweep_function(sateen_spline_space_describe(s.space)->grid->ndim, 1, true);
    bench_check(sateen_spline_projection_create(
        c->ctx,
        SATEEN_SPLINE_PROJECTION_OPTIONS(.spaces = &s.space, .method = method,
                                         .function = function),
        &s.projection));
    sweep_time(c, name, project, &s, 3 * s.vector_bytes); /* The right-hand side, and a solve. */
    sateen_spline_projection_destroy(s.projection);
    sateen_function_destroy(function);
}

static void time_evaluation(const sweep_case *c, subject s)
{
    int ndim = sateen_spline_space_describe(s.space)->grid->ndim;
    s.point_count = (int64_t)s.vector_bytes / (int64_t)sizeof(double);
    s.points = sweep_array(c->ctx, (size_t)s.vector_bytes * ndim);
    s.values = sweep_array(c->ctx, (size_t)s.vector_bytes * ndim);
    sweep_time(c, "spline values", evaluate, &s, (ndim + 2) * s.vector_bytes);
    sweep_time(c, "spline gradients", differentiate, &s, (2 * ndim + 1) * s.vector_bytes);
    double *greville[SATEEN_SPACE_DIM] = {0};
    for (int j = 0; j < ndim; j++) {
        int64_t count = sateen_spline_space_greville(s.space, j, NULL);
        greville[j] = calloc((size_t)count, sizeof(double));
        s.lines[j] = (sateen_spline_line){sateen_spline_space_greville(s.space, j, greville[j]),
                                          greville[j], 0};
    }
    sweep_time(c, "spline grid", evaluate_grid, &s, 2 * s.vector_bytes);
    for (int j = 0; j < ndim; j++) free(greville[j]);
    sateen_free(c->ctx, s.points);
    sateen_free(c->ctx, s.values);
}

static void time_solvers(const sweep_case *c, sateen_operator *a, subject s)
{
    static const struct {
        const char *name;
        sateen_method method;
        int vector_passes; /* In an iteration, with its products. */
    } solvers[] = {{"10 CG iterations", SATEEN_CG, 13},
                   {"10 of BiCGStab", SATEEN_BICGSTAB, 22},
                   {"10 of GMRES", SATEEN_GMRES, 18}};
    for (size_t i = 0; i < SATEEN_LENGTH(solvers); i++) {
        bench_check(sateen_solver_create(
            a, SATEEN_SOLVER_OPTIONS(.method = solvers[i].method, .restart = ITERATIONS),
            &s.solver));
        sweep_time(c, solvers[i].name, iterate, &s,
                   ITERATIONS * solvers[i].vector_passes * s.vector_bytes);
        sateen_solver_destroy(s.solver);
    }
}

static void time_difference(const sweep_case *c, subject s)
{
    sateen_spline_space *slopes;
    bench_check(sateen_spline_space_derive(s.space, 1, &slopes));
    sateen_space *codomain = sateen_spline_space_vectors(slopes);
    bench_check(sateen_operator_difference(sateen_vector_space(s.x), codomain, 0, &s.applied));
    bench_check(sateen_vector_create(codomain, &s.y));
    sweep_time(c, "difference", apply, &s, 2 * s.vector_bytes);
    sateen_vector_destroy(s.y);
    sateen_operator_destroy(s.applied);
    sateen_spline_space_destroy(slopes);
}

static void time_kronecker(const sweep_case *c, subject s)
{
    sateen_operator *mass, *inverse;
    bench_check(sateen_mass_create(c->ctx, SATEEN_MASS_OPTIONS(.domains = &s.space), &s.mass));
    bench_check(sateen_mass_operator(s.mass, &mass));
    bench_check(sateen_mass_preconditioner(s.mass, &inverse));
    s.applied = mass;
    sweep_time(c, "Kronecker product", apply, &s, 2 * s.vector_bytes);
    s.applied = inverse;
    sweep_time(c, "Kronecker solve", apply, &s, 2 * s.vector_bytes);
    time_solvers(c, mass, s);
    sateen_operator_destroy(mass);
    sateen_operator_destroy(inverse);
    sateen_mass_destroy(s.mass);
}

static void time_weighted(const sweep_case *c, sateen_mass_form form, subject s)
{
    sateen_function *weight =
        sweep_function(sateen_spline_space_describe(s.space)->grid->ndim, 1, false);
    bench_check(sateen_mass_create(
        c->ctx,
        SATEEN_MASS_OPTIONS(.domains = &s.space, .weight = weight, .form = form, .updatable = 1),
        &s.mass));
    bench_check(sateen_mass_operator(s.mass, &s.applied));
    if (form == SATEEN_MASS_STORED)
        sweep_time(c, "assembly", assemble, &s, s.row_slots * s.vector_bytes);
    else
        sweep_time(c, "matrix-free product", apply, &s, (s.cell_points + 2) * s.vector_bytes);
    sateen_operator_destroy(s.applied);
    sateen_mass_destroy(s.mass);
    sateen_function_destroy(weight);
}

/* Draws cells that suit vectors or a matrix, and makes the space and two vectors. */
static subject draw_space(sweep_case *c, sateen_spline_options options, int ndim,
                          bool is_for_matrix)
{
    subject s = {.ctx = c->ctx, .cell_points = 1, .row_slots = 1};
    for (int j = 0; j < ndim; j++) {
        s.cell_points *= options.degree[j] + 1;
        s.row_slots *= 2 * options.degree[j] + 1;
    }
    sateen_grid grid = {.ndim = ndim, .upper = {1, 1, 1}};
    options.grid = &grid;
    /* A solver holds several vectors. */
    sweep_draw_extents(c, ndim, sizeof(double) * (is_for_matrix ? s.row_slots : 8), 1, grid.cells);
    sweep_describe(c, ndim, grid.cells, "degrees %d %d %d, periodic %d %d %d", options.degree[0],
                   options.degree[1], options.degree[2], options.periodic[0], options.periodic[1],
                   options.periodic[2]);
    bench_check(sateen_spline_space_create(c->ctx, &options, &s.space));
    sateen_space *vectors = sateen_spline_space_vectors(s.space);
    bench_check(sateen_vector_create(vectors, &s.x));
    bench_check(sateen_vector_create(vectors, &s.y));
    sateen_box layout = sateen_space_layout(vectors);
    sweep_fill(c->ctx, sateen_vector_data(s.x),
               (size_t)sateen_box_volume(&layout) * sizeof(double));
    s.vector_bytes =
        (double)sateen_box_volume(&sateen_space_describe(vectors)->owned) * sizeof(double);
    return s;
}

static void release(subject s)
{
    sateen_vector_destroy(s.x);
    sateen_vector_destroy(s.y);
    sateen_spline_space_destroy(s.space);
}

void sweep_splines(sweep_case *c)
{
    int ndim = sateen_min(3, sweep_draw(c, 2, 4));
    sateen_spline_options options = {.struct_size = sizeof options};
    for (int j = 0; j < ndim; j++) {
        options.degree[j] = sweep_draw(c, 1, 4);
        options.periodic[j] = sweep_draw(c, 0, 1);
    }
    subject s = draw_space(c, options, ndim, false);
    time_kronecker(c, s);
    time_difference(c, s);
    time_evaluation(c, s);
    time_projection(c, "L2 projection", SATEEN_SPLINE_L2, s);
    time_projection(c, "Greville", SATEEN_SPLINE_GREVILLE, s);
    release(s);
    s = draw_space(c, options, ndim, true);
    time_weighted(c, SATEEN_MASS_STORED, s);
    time_weighted(c, SATEEN_MASS_MATRIX_FREE, s);
    release(s);
}
