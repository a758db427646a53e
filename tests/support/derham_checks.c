#include "support/derham_checks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DIM = 3 };

/* A block vector as one global array on the host. */
typedef struct {
    int64_t starts[DIM + 1], size;
    double *values;
} flat;

static flat flat_zeros(sateen_spaces spaces)
{
    flat x = {0};
    for (int c = 0; c < spaces.count; c++)
        x.size = x.starts[c + 1] = x.starts[c] + space_entries(spaces.spaces[c]);
    x.values = calloc(x.size + 1, sizeof *x.values);
    return x;
}

static flat flat_random(sateen_spaces spaces)
{
    flat x = flat_zeros(spaces);
    free(x.values);
    x.values = random_values(4, x.size);
    return x;
}

static double flat_dot(flat x, flat y)
{
    double sum = 0;
    for (int64_t i = 0; i < x.size; i++) sum += x.values[i] * y.values[i];
    return sum;
}

static sateen_blocks spread(sateen_spaces spaces, const flat *x, sateen_vector **vectors)
{
    for (int c = 0; c < spaces.count; c++)
        vectors[c] = spread_vector(spaces.spaces[c], x ? x->values + x->starts[c] : NULL);
    return (sateen_blocks){spaces.count, vectors};
}

static void destroy_blocks(sateen_blocks blocks)
{
    for (int c = 0; c < blocks.count; c++) sateen_vector_destroy(blocks.vectors[c]);
}

/* Destroys the vectors. */
static flat collect(sateen_spaces spaces, sateen_blocks blocks)
{
    flat x = flat_zeros(spaces);
    for (int c = 0; c < spaces.count; c++) {
        double *part = collect_vector(blocks.vectors[c]);
        memcpy(x.values + x.starts[c], part, (x.starts[c + 1] - x.starts[c]) * sizeof *part);
        free(part);
    }
    destroy_blocks(blocks);
    return x;
}

static sateen_spaces domain_of(const sateen_operator *a)
{
    return sateen_operator_describe(a)->domain;
}

static flat product(sateen_operator *a, unsigned flags, flat x)
{
    const sateen_operator_info *info = sateen_operator_describe(a);
    sateen_spaces to = flags ? info->domain : info->codomain;
    sateen_vector *vectors[2][DIM];
    sateen_blocks in = spread(flags ? info->codomain : info->domain, &x, vectors[0]);
    sateen_blocks out = spread(to, NULL, vectors[1]);
    assert_ok(sateen_operator_apply(a, flags, in, out));
    destroy_blocks(in);
    return collect(to, out);
}

/* Frees both. */
static void assert_same(const char *name, flat got, flat expected, double tolerance)
{
    assert_close(name, got.values, expected.values, expected.size, tolerance);
    free(got.values);
    free(expected.values);
}

/* Frees it. */
static void assert_small(const char *name, flat x, double bound)
{
    for (int64_t i = 0; i < x.size; i++)
        if (!(fabs(x.values[i]) <= bound))
            fail_msg("%s: entry %d is %g", name, (int)i, x.values[i]);
    free(x.values);
}

typedef struct {
    sateen_status status;
    sateen_solve_info info;
    flat x;
    double residual; /* Relative, from a product of its own. */
} solution;

static solution solve(sateen_operator *a, sateen_operator *preconditioner, sateen_method method,
                      flat b, const flat *guess, int64_t limit)
{
    sateen_solver *solver;
    assert_ok(sateen_solver_create(
        a, SATEEN_SOLVER_OPTIONS(.preconditioner = preconditioner, .method = method), &solver));
    sateen_vector *vectors[2][DIM];
    sateen_blocks right = spread(domain_of(a), &b, vectors[0]);
    sateen_blocks x = spread(domain_of(a), guess, vectors[1]);
    solution found;
    found.status = sateen_solve(
        solver, right, x,
        SATEEN_SOLVE_OPTIONS(.rtol = 1e-11, .max_iterations = limit, .use_guess = guess != NULL),
        &found.info);
    sateen_solver_destroy(solver);
    destroy_blocks(right);
    found.x = collect(domain_of(a), x);
    flat miss = product(a, 0, found.x);
    for (int64_t i = 0; i < b.size; i++) miss.values[i] -= b.values[i];
    found.residual = sqrt(flat_dot(miss, miss) / flat_dot(b, b));
    free(miss.values);
    return found;
}

static spline_model component_model(const spline_model *h1, sateen_derham_kind kind, int c)
{
    spline_model model = *h1;
    for (int j = 0; j < DIM; j++) {
        bool is_derived = kind == SATEEN_L2 || kind == (j == c ? SATEEN_HCURL : SATEEN_HDIV);
        model.degree[j] -= is_derived;
        model.basis[j] = is_derived ? SATEEN_SPLINE_M : SATEEN_SPLINE_B;
        if (is_derived || (kind == SATEEN_H1VEC && j != c))
            model.dirichlet[j][0] = model.dirichlet[j][1] = false;
    }
    return model;
}

static bool is_on_wall(const spline_model *model, int64_t entry)
{
    for (int j = DIM - 1; j >= 0; entry /= model_size(model, j--)) {
        int64_t i = entry % model_size(model, j);
        if ((i == 0 && model->dirichlet[j][0]) ||
            (i == model_size(model, j) - 1 && model->dirichlet[j][1]))
            return true;
    }
    return false;
}

/* Adds sign * D x to y, or sign * D^T y to x, where D takes differences along one direction. */
static void add_differences(const spline_model *from, int direction, double sign, bool transposes,
                            double *x, double *y)
{
    int64_t size = model_size(from, direction), rows = size - !from->periodic[direction], inner = 1;
    for (int j = direction + 1; j < DIM; j++) inner *= model_size(from, j);
    for (int64_t at = 0; at < model_entries(from) / size * rows; at++) {
        for (int step = 0; step < 2; step++) {
            int64_t outer = at / inner / rows, i = (at / inner % rows + step) % size;
            int64_t column = (outer * size + i) * inner + at % inner;
            double entry = is_on_wall(from, column) ? 0 : step ? sign : -sign;
            if (transposes)
                x[column] += entry * y[at];
            else
                y[at] += entry * x[column];
        }
    }
}

static void add_derivative(const spline_model *h1, sateen_derham_kind from, bool transposes, flat x,
                           flat y)
{
    /* Each term has a row, a column, a direction and a sign, which is 0 past the last. */
    static const int terms[DIM][7][4] = {
        {{0, 0, 0, 1}, {1, 0, 1, 1}, {2, 0, 2, 1}},
        {{0, 2, 1, 1}, {0, 1, 2, -1}, {1, 0, 2, 1}, {1, 2, 0, -1}, {2, 1, 0, 1}, {2, 0, 1, -1}},
        {{0, 0, 0, 1}, {0, 1, 1, 1}, {0, 2, 2, 1}}};
    for (int t = 0; terms[from][t][3]; t++) {
        const int *term = terms[from][t];
        spline_model model = component_model(h1, from, term[1]);
        add_differences(&model, term[2], term[3], transposes, x.values + x.starts[term[1]],
                        y.values + y.starts[term[0]]);
    }
}

static sateen_derham *model_sequence(sateen_context *ctx, sateen_comm *comm, const spline_model *h1,
                                     const char *formulas)
{
    sateen_spline_space *space = model_space(ctx, comm, h1);
    sateen_function *mapping = formulas ? parse_function(DIM, formulas) : NULL;
    sateen_derham *derham;
    assert_ok(
        sateen_derham_create(SATEEN_DERHAM_OPTIONS(.space = space, .mapping = mapping), &derham));
    sateen_function_destroy(mapping);
    sateen_spline_space_destroy(space);
    return derham;
}

static void check_twice_is_zero(sateen_derham *derham, sateen_derham_kind from)
{
    sateen_operator *first, *second;
    assert_ok(sateen_derham_derivative(derham, from, &first));
    assert_ok(sateen_derham_derivative(derham, from + 1, &second));
    flat x = flat_random(domain_of(first)), y = product(first, 0, x);
    assert_small("the second derivative", product(second, 0, y), 4e-15);
    free(x.values);
    free(y.values);
    sateen_operator_destroy(first);
    sateen_operator_destroy(second);
}

void check_derivatives(sateen_context *ctx, sateen_comm *comm, const spline_model *h1)
{
    sateen_derham *derham = model_sequence(ctx, comm, h1, NULL);
    for (sateen_derham_kind from = SATEEN_H1; from <= SATEEN_HDIV; from++) {
        sateen_operator *derivative;
        assert_ok(sateen_derham_derivative(derham, from, &derivative));
        flat x = flat_random(domain_of(derivative)), got = product(derivative, 0, x);
        for (int64_t i = 0; i < got.size; i++) got.values[i] *= -1;
        add_derivative(h1, from, false, x, got);
        assert_small("the derivative's error", got, 4e-15);
        if (from < SATEEN_HDIV) check_twice_is_zero(derham, from);
        free(x.values);
        sateen_operator_destroy(derivative);
    }
    sateen_derham_destroy(derham);
}

/* Writes the derivative of component i along direction j to out[i][j]. */
typedef void jacobian_function(const double *x, double out[DIM][DIM]);

static double cofactor(double m[DIM][DIM], int i, int j)
{
    return m[(i + 1) % DIM][(j + 1) % DIM] * m[(i + 2) % DIM][(j + 2) % DIM] -
           m[(i + 1) % DIM][(j + 2) % DIM] * m[(i + 2) % DIM][(j + 1) % DIM];
}

static double metric_weight(jacobian_function *jacobian, const double *x, sateen_derham_kind kind,
                            int row, int column)
{
    double slopes[DIM][DIM], metric[DIM][DIM] = {0}, determinant = 0;
    jacobian(x, slopes);
    for (int i = 0; i < DIM * DIM; i++)
        for (int k = 0; k < DIM; k++)
            metric[i / DIM][i % DIM] += slopes[k][i / DIM] * slopes[k][i % DIM];
    for (int j = 0; j < DIM; j++) determinant += metric[0][j] * cofactor(metric, 0, j);
    double volume = sqrt(determinant);
    switch (kind) {
    case SATEEN_H1: return volume;
    case SATEEN_HCURL: return cofactor(metric, row, column) / volume;
    case SATEEN_HDIV: return metric[row][column] / volume;
    case SATEEN_L2: return 1 / volume;
    default: return metric[row][column] * volume;
    }
}

/* Adds factor * M x to y. */
static void add_mass(const spline_model *h1, jacobian_function *jacobian, sateen_derham_kind kind,
                     double factor, flat x, flat y)
{
    int count = sateen_derham_components(kind);
    model_points points =
        model_quadrature(h1, (int[]){h1->degree[0] + 1, h1->degree[1] + 1, h1->degree[2] + 1});
    for (int b = 0; b < count * count; b++) {
        int row = b / count, column = b % count;
        spline_model to = component_model(h1, kind, row), from = component_model(h1, kind, column);
        double *values = model_values(&from, x.values + x.starts[column], &points, -1);
        for (int64_t i = 0; i < model_point_count(&points); i++) {
            int64_t line = i / points.counts[2];
            double place[] = {points.x[0][line / points.counts[1]],
                              points.x[1][line % points.counts[1]],
                              points.x[2][i % points.counts[2]]};
            values[i] *= metric_weight(jacobian, place, kind, row, column);
        }
        double *sums = model_integrals(&to, values, &points);
        for (int64_t i = 0; i < model_entries(&to); i++)
            y.values[y.starts[row] + i] += factor * sums[i];
        free(values);
        free(sums);
    }
    model_points_free(&points);
}

/* It mirrors the domain too. */
static const char *const TWIST = "x0 + 0.2*sin(x1*x2); -x1*exp(0.1*x0); 2*x2 + 0.1*x0*x1";

static void twist_jacobian(const double *x, double out[DIM][DIM])
{
    double wave = 0.2 * cos(x[1] * x[2]), growth = exp(0.1 * x[0]);
    double slopes[DIM][DIM] = {{1, wave * x[2], wave * x[1]},
                               {-0.1 * x[1] * growth, -growth, 0},
                               {0.1 * x[1], 0.1 * x[0], 2}};
    memcpy(out, slopes, sizeof slopes);
}

void check_mapped_mass(sateen_context *ctx, sateen_comm *comm, const spline_model *h1,
                       sateen_derham_kind kind, sateen_mass_form form)
{
    sateen_derham *derham = model_sequence(ctx, comm, h1, TWIST);
    sateen_mass *mass;
    sateen_operator *matrix, *inverse;
    assert_ok(sateen_derham_mass(derham, kind, form, &mass));
    sateen_derham_destroy(derham);
    assert_ok(sateen_mass_operator(mass, &matrix));
    assert_ok(sateen_mass_preconditioner(mass, &inverse));
    sateen_mass_destroy(mass);

    flat x = flat_random(domain_of(matrix)), b = flat_zeros(domain_of(matrix));
    add_mass(h1, twist_jacobian, kind, 1, x, b);
    solution found = solve(matrix, inverse, SATEEN_CG, b, NULL, 0);
    assert_ok(found.status);
    assert_in_range(found.info.iterations, 2, sateen_derham_components(kind) == 1 ? 9 : 30);
    assert_same("the product", product(matrix, 0, x), b, 1e-12);
    free(found.x.values);
    free(x.values);
    sateen_operator_destroy(matrix);
    sateen_operator_destroy(inverse);
}

/* One letter a block, row by row: the first of its form's name. */
static void assert_forms(const sateen_mass *mass, const char *expected)
{
    char forms[DIM * DIM + 1] = "";
    for (int b = 0; b < DIM * DIM; b++)
        forms[b] = *sateen_mass_form_name(sateen_mass_block_form(mass, b / DIM, b % DIM));
    assert_string_equal(forms, expected);
}

static flat product_with_ones(sateen_operator *a)
{
    flat ones = flat_zeros(domain_of(a));
    for (int64_t i = 0; i < ones.size; i++) ones.values[i] = 1;
    flat sums = product(a, 0, ones);
    free(ones.values);
    return sums;
}

static void check_box_mass(const workload *problem, flat x, const solution *found)
{
    assert_forms(problem->outer_mass, "kzzzzzzzz");
    assert_int_equal(found->info.iterations, 1);
    assert_same("the transposed product", product(problem->system, SATEEN_TRANSPOSE, x),
                product(problem->system, 0, x), 1e-14);
    flat sums = product_with_ones(problem->system);
    long double total = 0;
    for (int64_t i = 0; i < sums.size; i++) total += sums.values[i];
    assert_close("the sum of all entries", &(double){(double)total}, &(double){6}, 1, 1e-13);
    free(sums.values);
}

static spline_model shape_model(const workload_shape *shape)
{
    spline_model model = {DIM, .periodic = {!shape->has_walls, true, true},
                          .dirichlet = {{shape->has_walls, shape->has_walls}}, .is_uniform = true};
    for (int j = 0; j < DIM; j++) {
        model.cells[j] = (int)shape->cells[j];
        model.degree[j] = shape->degree[j];
    }
    return model;
}

/* These two start from the model's cube, on which the sequence has the same matrices. */
static void rod_jacobian(const double *x, double out[DIM][DIM])
{
    double slopes[DIM][DIM] = {{1.0 / 3}, {0, 1.0 / 3}, {0, 0, 20.0 / 3}};
    memcpy(out, slopes, sizeof slopes);
}

/* In a frame that turns with the angle. */
static void annulus_jacobian(const double *x, double out[DIM][DIM])
{
    double radius = 2.3 + 1.4 * (x[0] + 1) / 3;
    double slopes[DIM][DIM] = {{1.4 / 3}, {0, 2 * M_PI * radius / 3}, {0, 0, 2.0 / 3}};
    memcpy(out, slopes, sizeof slopes);
}

/* mass * M1 x + stiffness * (dt^2 / 4) C^T M2 C x, from the model's dense tables. */
static flat model_maxwell(const workload_shape *shape, const workload *problem, double mass,
                          double stiffness, flat x)
{
    spline_model h1 = shape_model(shape);
    jacobian_function *jacobian = shape->has_walls ? annulus_jacobian : rod_jacobian;
    flat curl = flat_zeros(domain_of(problem->inner)), flux = flat_zeros(domain_of(problem->inner));
    flat y = flat_zeros(domain_of(problem->system));
    add_derivative(&h1, SATEEN_HCURL, false, x, curl);
    add_mass(&h1, jacobian, SATEEN_HDIV, stiffness * shape->dt * shape->dt / 4, curl, flux);
    add_derivative(&h1, SATEEN_HCURL, true, y, flux);
    add_mass(&h1, jacobian, SATEEN_HCURL, mass, x, y);
    free(curl.values);
    free(flux.values);
    return y;
}

static void check_maxwell(const workload_shape *shape, const workload *problem, flat b,
                          const solution *found)
{
    assert_forms(problem->outer_mass, "kzzzkzzzk");
    assert_forms(problem->inner_mass, "kzzzkzzzk");
    check_twice_is_zero(problem->derham, SATEEN_H1);
    spline_model h1 = shape_model(shape);
    for (int c = 0; c < DIM; c++) {
        spline_model model = component_model(&h1, SATEEN_HCURL, c);
        for (int64_t i = 0; i < model_entries(&model); i++)
            assert_true(!is_on_wall(&model, i) || found->x.values[b.starts[c] + i] == 0);
    }
    solution again = solve(problem->system, problem->preconditioner, SATEEN_CG, b, &found->x, 0);
    assert_int_equal(again.info.iterations, 0);
    free(again.x.values);

    assert_same("the product", product(problem->system, 0, found->x),
                model_maxwell(shape, problem, 1, 1, found->x), 1e-12);
}

static void check_hall(const workload *problem, flat b)
{
    assert_forms(problem->outer_mass, "ppzppzzzp");
    assert_forms(problem->inner_mass, "zkzkzkzkz");
    flat u = flat_random(domain_of(problem->inner)), turned = product(problem->inner, 0, u);
    assert_true(fabs(flat_dot(u, turned)) <
                1e-14 * sqrt(flat_dot(u, u) * flat_dot(turned, turned)));
    free(u.values);
    free(turned.values);
    solution found = solve(problem->system, problem->preconditioner, SATEEN_CG, b, NULL, 30);
    assert_true(found.status == SATEEN_NOT_CONVERGED ||
                (found.status == SATEEN_OK && found.residual < 2e-11));
    free(found.x.values);
}

/* Every rank count finds the same x, so their solutions agree with each other. */
static void check_poisson(const workload_shape *shape, const workload *problem, flat x,
                          const solution *found)
{
    assert_forms(problem->inner_mass, "ppzppzzzp");
    if (!shape->has_walls)
        assert_small("a constant's image", product_with_ones(problem->system), 0);
    spline_model h1 = shape_model(shape);
    double offset = shape->has_walls ? 0 : x.values[0] - found->x.values[0];
    for (int64_t i = 0; i < x.size; i++)
        x.values[i] = is_on_wall(&h1, i) ? 0 : x.values[i] - offset;
    assert_close("the solution", found->x.values, x.values, x.size, 1e-6);
}

void check_workload(sateen_context *ctx, sateen_comm *comm, const workload_shape *shape)
{
    workload problem;
    assert_ok(workload_build(ctx, comm, shape, SATEEN_MASS_AUTO, &problem));
    flat x = flat_random(domain_of(problem.system)), b = product(problem.system, 0, x);
    solution found = solve(problem.system, problem.preconditioner,
                           shape->kind == WORKLOAD_HALL ? SATEEN_BICGSTAB : SATEEN_CG, b, NULL, 0);
    assert_ok(found.status);
    assert_true(found.residual < 2e-11);
    switch (shape->kind) {
    case WORKLOAD_MASS: check_box_mass(&problem, x, &found); break;
    case WORKLOAD_MAXWELL: check_maxwell(shape, &problem, b, &found); break;
    case WORKLOAD_HALL: check_hall(&problem, b); break;
    case WORKLOAD_POISSON: check_poisson(shape, &problem, x, &found); break;
    }
    free(x.values);
    free(b.values);
    free(found.x.values);
    workload_release(&problem);
}

/* What the steps conserve: |now - before|^2 in M1, plus |now + before|^2 in the rest. */
static double wave_energy(const workload_shape *shape, const workload *problem, flat before,
                          flat now)
{
    double energy = 0;
    for (int is_sum = 0; is_sum < 2; is_sum++) {
        flat x = flat_zeros(domain_of(problem->system));
        for (int64_t i = 0; i < x.size; i++)
            x.values[i] = now.values[i] + (is_sum ? 1 : -1) * before.values[i];
        flat y = model_maxwell(shape, problem, !is_sum, is_sum, x);
        energy += flat_dot(x, y);
        free(x.values);
        free(y.values);
    }
    return energy;
}

/* Two Crank-Nicolson steps give S mean = M1 now, where 4 mean = before + 2 now + after. */
static void take_steps(const workload *problem, int steps, sateen_blocks *before,
                       sateen_blocks *now, sateen_blocks mean)
{
    sateen_solver *solver;
    assert_ok(sateen_solver_create(problem->system,
                                   SATEEN_SOLVER_OPTIONS(.preconditioner = problem->preconditioner),
                                   &solver));
    sateen_vector *vectors[DIM];
    sateen_blocks b = spread(domain_of(problem->system), NULL, vectors);
    for (int step = 0; step < steps; step++) {
        assert_ok(sateen_operator_apply(problem->outer, 0, *now, b));
        assert_ok(sateen_solve(solver, b, mean,
                               SATEEN_SOLVE_OPTIONS(.rtol = 1e-12, .use_guess = step > 0), NULL));
        sateen_blocks after = *before;
        for (int c = 0; c < DIM; c++) {
            assert_ok(sateen_vector_axpby(SATEEN_SCALAR(4), mean.vectors[c], SATEEN_SCALAR(-1),
                                          after.vectors[c]));
            assert_ok(sateen_vector_axpy(SATEEN_SCALAR(-2), now->vectors[c], after.vectors[c]));
        }
        *before = *now;
        *now = after;
    }
    destroy_blocks(b);
    sateen_solver_destroy(solver);
}

void check_time_steps(sateen_context *ctx, sateen_comm *comm, const workload_shape *shape,
                      int steps)
{
    workload problem;
    assert_ok(workload_build(ctx, comm, shape, SATEEN_MASS_AUTO, &problem));
    sateen_spaces spaces = domain_of(problem.system);
    flat start = flat_random(spaces);
    sateen_vector *vectors[3][DIM];
    sateen_blocks before = spread(spaces, &start, vectors[0]);
    sateen_blocks now = spread(spaces, &start, vectors[1]), mean = spread(spaces, NULL, vectors[2]);
    take_steps(&problem, steps, &before, &now, mean);

    flat ends[] = {collect(spaces, before), collect(spaces, now), collect(spaces, mean)};
    assert_same("the last solve", model_maxwell(shape, &problem, 1, 1, ends[2]),
                model_maxwell(shape, &problem, 1, 0, ends[0]), 1e-11);
    assert_close("the energy", &(double){wave_energy(shape, &problem, ends[0], ends[1])},
                 &(double){wave_energy(shape, &problem, start, start)}, 1, 1e-11 * steps);
    for (size_t i = 0; i < SATEEN_LENGTH(ends); i++) free(ends[i].values);
    free(start.values);
    workload_release(&problem);
}
