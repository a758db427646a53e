/* Krylov solves, judged by dense matrices. */
#include <math.h>
#include <string.h>

#include "runtime/context.h"
#include "support/systems.h"

#define FOR_EACH_METHOD(method) \
    for (sateen_method method = SATEEN_CG; method <= SATEEN_GMRES; method++)

static sateen_solve_info solve_once(scene *s, const twin *a, sateen_method method,
                                    sateen_operator *preconditioner, const double complex *b,
                                    const sateen_solve_options *options)
{
    sateen_solver *solver = system_solver(
        s, a->a, SATEEN_SOLVER_OPTIONS(.method = method, .preconditioner = preconditioner));
    return system_solve(s, solver, a, b, options, scene_numbers(s, scene_size(&a->domain)));
}

static sateen_operator *inverse_of(scene *s, const twin *a)
{
    sateen_operator *inverse;
    assert_ok(sateen_operator_inverse(a->a, &inverse));
    return scene_keep_operator(s, inverse);
}

static void solutions_agree_with_lapack(void **state)
{
    int most_parts = test_is_emulated(*state) ? 1 : 2;
    for (int parts = test_size_is("small") ? most_parts : 1; parts <= most_parts; parts++) {
        scene s = scene_small_plane(*state, NULL);
        s.parts = parts;
        system_check_methods(&s);
        scene_close(&s);
    }
}

/* On a GPU these run as one kernel, as graphs and step by step. */
static void every_storage_takes_one_iteration_with_its_own_inverse(void **state)
{
    scene s = scene_small_box(*state);
    test_product product =
        product_invertible(&s, scene_space(&s, (banded_side){0}), FACTOR_POSITIVE);
    twin k = twin_kronecker(&s, &product),
         forms[] = {k, twin_in_place(&s, k), twin_callback(&s, k)};
    double complex *b = scene_random_numbers(&s, scene_size(&k.domain));
    for (size_t form = 0; form < SATEEN_LENGTH(forms); form++)
        FOR_EACH_METHOD (method) {
            sateen_solve_info info = solve_once(&s, &forms[form], method, inverse_of(&s, &k), b,
                                                SATEEN_SOLVE_OPTIONS(.rtol = 1e-13));
            assert_int_equal(info.reason, SATEEN_SOLVE_CONVERGED);
            assert_int_equal(info.iterations, 1);
            info =
                solve_once(&s, &forms[form], method, NULL, b, SATEEN_SOLVE_OPTIONS(.rtol = 1e-6));
            assert_int_equal(info.reason, SATEEN_SOLVE_CONVERGED);
        }
    scene_close(&s);
}

static sateen_status apply_snapshot(void *user, unsigned flags, sateen_blocks x, sateen_blocks y)
{
    return sateen_packed_dot(user, *x.vectors, *y.vectors);
}

/* A refresh that adds diagonals moves the storage, which a GPU's graphs point to. */
static void a_solver_follows_a_snapshot(void **state)
{
    scene s = scene_small_box(*state);
    scene_spaces space = scene_space(&s, (banded_side){0});
    test_product product = product_invertible(&s, space, FACTOR_POSITIVE);
    twin identity = twin_mask(&s, space, NULL), full = twin_kronecker(&s, &product);
    double complex *b = scene_random_numbers(&s, scene_size(&space)),
                   *x = scene_numbers(&s, scene_size(&space));
    const sateen_solve_options *options = SATEEN_SOLVE_OPTIONS(.rtol = 1e-6);
    sateen_packed *packed;
    assert_ok(sateen_packed_create(twin_stencil(&s, &identity), NULL, &packed));
    assert_ok(sateen_operator_packed(packed, NULL, &full.a));
    sateen_solver *solver = system_solver(&s, scene_keep_operator(&s, full.a), NULL);
    assert_fails(sateen_operator_prepare(full.a, SATEEN_TRANSPOSE), SATEEN_INVALID,
                 "packed without it");
    assert_int_equal(system_solve(&s, solver, &identity, b, options, x).iterations, 1);
    assert_ok(sateen_packed_refresh(packed, twin_stencil(&s, &full)));
    assert_int_equal(system_solve(&s, solver, &full, b, options, x).reason, SATEEN_SOLVE_CONVERGED);

    assert_ok(sateen_operator_callback(
        scene_list(&space), scene_list(&space),
        SATEEN_APPLY_OPTIONS(.apply = apply_snapshot, .user = packed, .recordable = true),
        &full.a));
    scene_keep_operator(&s, full.a);
    assert_int_equal(solve_once(&s, &full, SATEEN_CG, NULL, b, options).reason,
                     SATEEN_SOLVE_CONVERGED);
    sateen_packed_destroy(packed);
    scene_close(&s);
}

/* Sums span many threads and blocks. The larger grid is beyond a GPU's one-kernel solve. */
static void large_systems_converge(void **state)
{
    for (int side = 13; side <= (test_is_emulated(*state) ? 13 : 42); side += 29) {
        scene s = {*state,
                   .ndim = 3,
                   .parts = 1,
                   .cells = {side, side, side},
                   .pads = {1, 1, 1},
                   .periodic = {true, true, true}};
        scene_spaces space = scene_space(&s, (banded_side){0});
        int64_t size = scene_size(&space);
        test_product product = product_invertible(&s, space, FACTOR_POSITIVE);
        test_product other = product_invertible(&s, space, FACTOR_POSITIVE);
        sateen_operator *a = product_operator(&s, &product);
        sateen_operator *inverse = inverse_of(&s, &(twin){.a = product_operator(&s, &other)});
        double complex *expected = scene_random_numbers(&s, size);
        sateen_blocks b = scene_vectors(&s, &space, product_apply(&s, &product, 0, expected));
        FOR_EACH_METHOD (method) {
            sateen_blocks x = scene_vectors(&s, &space, NULL);
            sateen_solver *solver = system_solver(
                &s, a,
                SATEEN_SOLVER_OPTIONS(.method = method,
                                      .preconditioner = test_is_emulated(s.ctx) ? NULL : inverse));
            assert_ok(sateen_solve(solver, b, x, SATEEN_SOLVE_OPTIONS(.rtol = 1e-7), NULL));
            scene_assert_near("x", scene_read(&s, x), expected, size, 1e-4);
        }
        scene_close(&s);
    }
}

static void scaling_changes_nothing(void **state)
{
    static const double scales[][2] = {{1, 1},    {1e-27, 1},    {1e19, 1},   {1, 1e-27},
                                       {1, 1e19}, {1e-27, 1e19}, {1, 1e-250}, {1, 1e250}};
    scene s = scene_small_plane(*state, NULL);
    test_system system = system_curl_curl(&s, true);
    int64_t size = scene_size(&system.a.domain), plain_iterations = 0;
    double complex *b = scene_numbers(&s, size);
    FOR_EACH_METHOD (method)
        for (size_t c = 0; c < (test_size_is("small") ? 2 : SATEEN_LENGTH(scales)); c++) {
            twin a = twin_scale(&s, scales[c][0], system.a),
                 mass = twin_scale(&s, scales[c][0], system.mass);
            for (int64_t i = 0; i < size; i++) b[i] = scales[c][1] * system.b[i];
            sateen_solve_info info =
                solve_once(&s, &a, method, method == SATEEN_BICGSTAB ? NULL : inverse_of(&s, &mass),
                           b, SATEEN_SOLVE_OPTIONS(.rtol = 1e-6));
            if (c == 0) plain_iterations = info.iterations;
            assert_int_equal(info.reason, SATEEN_SOLVE_CONVERGED);
            assert_in_range(info.iterations, plain_iterations - 1, plain_iterations + 1);
        }
    scene_close(&s);
}

static void guesses_and_tolerances_are_honoured(void **state)
{
    scene s = scene_small_plane(*state, NULL);
    test_system system = system_curl_curl(&s, true);
    const twin *a = &system.a;
    int64_t size = scene_size(&a->domain);
    double complex *x = scene_numbers(&s, size), *zero = scene_numbers(&s, size);
    FOR_EACH_METHOD (method) {
        sateen_solver *solver = system_solver(&s, a->a, SATEEN_SOLVER_OPTIONS(.method = method));
        sateen_solve_info rough =
            system_solve(&s, solver, a, system.b, SATEEN_SOLVE_OPTIONS(.atol = 1e-3), x);
        assert_true(rough.reason == SATEEN_SOLVE_CONVERGED && rough.residual > 1e-6);
        sateen_solve_info again = system_solve(
            &s, solver, a, system.b, SATEEN_SOLVE_OPTIONS(.atol = 1e-3, .use_guess = true), x);
        assert_true(again.reason == SATEEN_SOLVE_CONVERGED && again.iterations == 0);
        again = system_solve(&s, solver, a, system.b, SATEEN_SOLVE_OPTIONS(.use_guess = true), x);
        assert_true(again.reason == SATEEN_SOLVE_CONVERGED && again.iterations > 0);

        sateen_blocks both = scene_vectors(&s, &a->domain, system.b);
        assert_ok(
            sateen_solve(solver, both, both, SATEEN_SOLVE_OPTIONS(.trust_estimate = true), NULL));
        scene_assert_near("x in place of b", scene_read(&s, both), x, size, 1e-9);

        again = system_solve(&s, solver, a, zero, SATEEN_SOLVE_OPTIONS(.use_guess = true), x);
        assert_true(again.reason == SATEEN_SOLVE_CONVERGED && again.iterations == 0);
        scene_assert_near("the solution for zero", x, zero, size, 0);
    }
    scene_close(&s);
}

typedef struct {
    int64_t calls, last_iteration, stop_at;
    double last_residual;
} history;

static int record(void *user, int64_t iteration, double residual)
{
    history *seen = user;
    *seen = (history){seen->calls + 1, iteration, seen->stop_at, residual};
    return iteration == seen->stop_at;
}

static void the_monitor_sees_and_stops_iterations(void **state)
{
    scene s = scene_small_plane(*state, NULL);
    test_system system = system_curl_curl(&s, true);
    FOR_EACH_METHOD (method) {
        history seen = {0};
        sateen_solve_info info =
            solve_once(&s, &system.a, method, NULL, system.b,
                       SATEEN_SOLVE_OPTIONS(.rtol = 1e-5, .monitor = record, .user = &seen));
        assert_int_equal(info.reason, SATEEN_SOLVE_CONVERGED);
        assert_true(seen.calls == info.iterations && seen.last_iteration == info.iterations);
        seen = (history){.stop_at = 4};
        info = solve_once(
            &s, &system.a, method, NULL, system.b,
            SATEEN_SOLVE_OPTIONS(.monitor = record, .user = &seen, .monitor_interval = 2));
        assert_int_equal(info.reason, SATEEN_SOLVE_STOPPED);
        assert_true(info.iterations == 4 && seen.calls == 2);
        assert_true(fabs(seen.last_residual - info.residual) < 1e-12);
    }
    scene_close(&s);
}

/* A matrix on two periodic points. */
static twin two_by_two(scene *s, const double entries[4])
{
    scene_spaces space = scene_space(s, (banded_side){0});
    twin t = twin_start(s, space, space);
    for (int k = 0; k < 4; k++) t.dense[k] = entries[k];
    assert_ok(sateen_operator_kronecker(*space.spaces, *space.spaces, 1,
                                        &(sateen_factor){.ndim = 1, .dense = entries}, &t.a));
    scene_keep_operator(s, t.a);
    return t;
}

static void failures_give_their_reason(void **state)
{
    static const struct {
        const char *name;
        double a[4], b[2];
        sateen_solve_reason reasons[3];
    } cases[] = {
#define ALL(reason) {reason, reason, reason}
        {"indefinite",
         {1, 0, 0, -2},
         {1, 1},
         {SATEEN_SOLVE_NOT_POSITIVE, SATEEN_SOLVE_CONVERGED, SATEEN_SOLVE_CONVERGED}},
        {"a rotation",
         {0, 1, -1, 0},
         {1, 0},
         {SATEEN_SOLVE_NOT_POSITIVE, SATEEN_SOLVE_BREAKDOWN, SATEEN_SOLVE_CONVERGED}},
        {"b outside the range",
         {1, 0, 0, 0},
         {0, 1},
         {SATEEN_SOLVE_NOT_POSITIVE, SATEEN_SOLVE_BREAKDOWN, SATEEN_SOLVE_BREAKDOWN}},
        {"singular but consistent", {1, -1, -1, 1}, {1, -1}, ALL(SATEEN_SOLVE_CONVERGED)},
        {"NaN in b", {2, 1, 1, 2}, {NAN, 1}, ALL(SATEEN_SOLVE_NOT_FINITE)},
        {"infinity in b", {2, 1, 1, 2}, {INFINITY, 1}, ALL(SATEEN_SOLVE_NOT_FINITE)},
        {"x overflows", {1e-20, 0, 0, 1e-20}, {1e300, 1e300}, ALL(SATEEN_SOLVE_NOT_FINITE)},
        {"x underflows", {1e20, 0, 0, 1e20}, {1e-300, 1e-300}, ALL(SATEEN_SOLVE_STAGNATED)},
    };
    scene s = {*state, .ndim = 1, .parts = 1, .cells = {2}, .pads = {1}, .periodic = {true}};
    for (size_t c = 0; c < SATEEN_LENGTH(cases); c++) {
        twin a = two_by_two(&s, cases[c].a);
        double complex b[] = {cases[c].b[0], cases[c].b[1]};
        FOR_EACH_METHOD (method) {
            sateen_solve_reason reason =
                solve_once(&s, &a, method, NULL, b, SATEEN_SOLVE_OPTIONS()).reason;
            if (reason != cases[c].reasons[method])
                fail_msg("%s: method %d gave: %s", cases[c].name, method,
                         sateen_solve_reason_name(reason));
        }
    }
    scene_close(&s);
}

/* To rounding, the first cycle sees nothing but the penalty. */
static void gmres_gets_past_a_penalty(void **state)
{
    scene s = {*state, .ndim = 1, .parts = 1, .cells = {2}, .pads = {1}, .periodic = {true}};
    twin a = two_by_two(&s, (double[]){1e20, 1, 1, 3});
    sateen_solve_info info =
        solve_once(&s, &a, SATEEN_GMRES, NULL, (double complex[]){1, 2}, SATEEN_SOLVE_OPTIONS());
    assert_int_equal(info.reason, SATEEN_SOLVE_CONVERGED);
    scene_close(&s);
}

static void goals_out_of_reach_are_not_claimed(void **state)
{
    scene s = scene_small_plane(*state, NULL);
    test_system system = system_curl_curl(&s, true), skew = system_curl_curl(&s, false);
    int64_t size = scene_size(&system.a.domain);
    double complex *entries = scene_random_numbers(&s, size);
    entries[size / 2] = NAN;
    twin spoilt = twin_sum(&s, 1, system.a, 1, twin_diagonal(&s, system.a.domain, entries));
    FOR_EACH_METHOD (method) {
        sateen_solve_info info = solve_once(&s, &system.a, method, NULL, system.b,
                                            SATEEN_SOLVE_OPTIONS(.max_iterations = 3));
        assert_true(info.reason == SATEEN_SOLVE_ITERATION_LIMIT && info.iterations == 3);
        assert_true(info.residual < info.rhs_norm / 2);
        info =
            solve_once(&s, &system.a, method, NULL, system.b, SATEEN_SOLVE_OPTIONS(.rtol = 1e-18));
        assert_int_equal(info.reason, SATEEN_SOLVE_STAGNATED);
        assert_true(info.iterations < 200 && info.residual < 1e-15 * info.rhs_norm);
        info = solve_once(&s, &spoilt, method, NULL, system.b, SATEEN_SOLVE_OPTIONS());
        assert_int_equal(info.reason, SATEEN_SOLVE_NOT_FINITE);
    }
    twin antisymmetric =
        twin_sum(&s, 50, skew.a, -50, twin_transpose(&s, skew.a, SATEEN_TRANSPOSE));
    twin hall = twin_sum(&s, 1, skew.mass, 1, antisymmetric);
    const sateen_solve_options *options = SATEEN_SOLVE_OPTIONS(.max_iterations = 60);
    assert_int_not_equal(solve_once(&s, &hall, SATEEN_CG, NULL, skew.b, options).reason,
                         SATEEN_SOLVE_CONVERGED);
    assert_int_equal(solve_once(&s, &hall, SATEEN_GMRES, NULL, skew.b, options).reason,
                     SATEEN_SOLVE_CONVERGED);
    sateen_operator *negative = twin_scale(&s, -1, system.mass).a;
    assert_int_equal(solve_once(&s, &system.a, SATEEN_CG, negative, system.b, options).reason,
                     SATEEN_SOLVE_NOT_POSITIVE);
    scene_close(&s);
}

/* The linker sends the library's calls here. */
static int64_t host_allocations;
#define COUNTED(type, name, parameters, arguments) \
    type __real_##name parameters;                 \
    type __wrap_##name parameters;                 \
    type __wrap_##name parameters                  \
    {                                              \
        host_allocations++;                        \
        return __real_##name arguments;            \
    }
COUNTED(void *, malloc, (size_t bytes), (bytes))
COUNTED(void *, calloc, (size_t count, size_t bytes), (count, bytes))
COUNTED(void *, realloc, (void *old, size_t bytes), (old, bytes))
COUNTED(int, posix_memalign, (void **out, size_t alignment, size_t bytes), (out, alignment, bytes))

static void a_solve_allocates_and_copies_nothing(void **state)
{
    scene s = scene_small_box(*state);
    scene_spaces space = scene_space(&s, (banded_side){0});
    test_product product = product_invertible(&s, space, FACTOR_POSITIVE);
    test_product other = product_invertible(&s, space, FACTOR_POSITIVE);
    twin k = twin_kronecker(&s, &product), near = twin_kronecker(&s, &other);
    twin forms[] = {k, twin_in_place(&s, k)};
    sateen_blocks b = scene_vectors(&s, &space, scene_random_numbers(&s, scene_size(&space)));
    sateen_blocks x = scene_vectors(&s, &space, NULL);
    const sateen_cuda *cuda = s.ctx->cuda;
    for (size_t form = 0; form < SATEEN_LENGTH(forms); form++)
        FOR_EACH_METHOD (method) {
            int64_t at_first = host_allocations;
            sateen_solver *solver = system_solver(
                &s, forms[form].a,
                SATEEN_SOLVER_OPTIONS(.method = method, .preconditioner = inverse_of(&s, &near)));
            int64_t allocations = host_allocations;
            assert_true(allocations > at_first);
            sateen_cuda_counts before = cuda ? sateen_cuda_count(cuda) : (sateen_cuda_counts){0};
            sateen_solve_info info;
            assert_ok(sateen_solve(solver, b, x, NULL, &info));
            assert_true(info.iterations > 4);
            assert_int_equal(host_allocations, allocations);
            if (!cuda) continue;
            sateen_cuda_counts after = sateen_cuda_count(cuda);
            assert_int_equal(after.allocations, before.allocations);
            assert_int_equal(after.copies, before.copies);
            assert_int_equal(after.compilations + after.disk_hits,
                             before.compilations + before.disk_hits);
            assert_in_range(after.launches - before.launches, 3,
                            form ? 2 * info.iterations + 10 : 3);
        }
    scene_close(&s);
}

static void bad_arguments_leave_x_alone(void **state)
{
    scene s = scene_small_plane(*state, NULL);
    test_system system = system_curl_curl(&s, true);
    scene_spaces first = scene_block(&system.a.domain, 0),
                 second = scene_block(&system.a.domain, 1);
    sateen_operator *a = system.a.a;
    sateen_solver *solver;
    assert_fails(sateen_solver_create(twin_difference(&s, first, second, 0).a, NULL, &solver),
                 SATEEN_INVALID, "not square");
    assert_fails(
        sateen_solver_create(
            a, SATEEN_SOLVER_OPTIONS(.preconditioner = twin_mask(&s, first, NULL).a), &solver),
        SATEEN_INVALID, "preconditioner");
    assert_fails(sateen_solver_create(a, SATEEN_SOLVER_OPTIONS(.restart = 201), &solver),
                 SATEEN_INVALID, "restart");
    assert_fails(sateen_solver_create(a, SATEEN_SOLVER_OPTIONS(.method = 3), &solver),
                 SATEEN_INVALID, "method");
    assert_null(solver);

    solver = system_solver(&s, a, NULL);
    sateen_blocks x = scene_vectors(&s, &system.a.domain, system.b);
    sateen_solve_info info;
    assert_fails(sateen_solve(solver, x, x, SATEEN_SOLVE_OPTIONS(.rtol = NAN), &info),
                 SATEEN_INVALID, "rtol");
    assert_fails(sateen_solve(solver, x, x, SATEEN_SOLVE_OPTIONS(.max_iterations = -1), &info),
                 SATEEN_INVALID, "max_iterations");
    assert_fails(sateen_solve(solver, SATEEN_BLOCKS(x.vectors[1], x.vectors[0]), x, NULL, &info),
                 SATEEN_INVALID, "block 0 of b");
    assert_int_equal(info.reason, SATEEN_SOLVE_NOT_RUN);
    scene_assert_near("x", scene_read(&s, x), system.b, scene_size(&system.a.domain), 0);
    scene_close(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(solutions_agree_with_lapack),
        cmocka_unit_test(every_storage_takes_one_iteration_with_its_own_inverse),
        cmocka_unit_test(a_solver_follows_a_snapshot),
        cmocka_unit_test(large_systems_converge),
        cmocka_unit_test(scaling_changes_nothing),
        cmocka_unit_test(guesses_and_tolerances_are_honoured),
        cmocka_unit_test(the_monitor_sees_and_stops_iterations),
        cmocka_unit_test(failures_give_their_reason),
        cmocka_unit_test(gmres_gets_past_a_penalty),
        cmocka_unit_test(goals_out_of_reach_are_not_claimed),
        cmocka_unit_test(a_solve_allocates_and_copies_nothing),
        cmocka_unit_test(bad_arguments_leave_x_alone),
    };
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
