#include "linalg/krylov/solver.h"

#include <inttypes.h>
#include <stdlib.h>

#include "linalg/krylov/kernels/decide.h"
#include "runtime/float_mode.h"
#include "runtime/integer.h"

_Static_assert(SATEEN_MAX_RESTART == SATEEN_MOST_SUMS, "each basis vector has a sum");
_Static_assert((int)SATEEN_KRYLOV_GMRES == (int)SATEEN_GMRES &&
                   (int)SATEEN_END_STOPPED == (int)SATEEN_SOLVE_STOPPED,
               "the kernels' numbers are the public ones");

const char *sateen_solve_reason_name(sateen_solve_reason reason)
{
    static const char *const names[] = {
        "not run",    "converged", "iteration limit",       "breakdown", "not positive definite",
        "not finite", "stagnated", "stopped by the monitor"};
    return (size_t)reason < SATEEN_LENGTH(names) ? names[reason] : "unknown";
}

sateen_status sateen_run_vector_call(sateen_program *program, const sateen_step *step)
{
    const sateen_vector_call *call = step->call.owner;
    sateen_solver *solver = call->solver;
    if (solver->gpu) return sateen_solver_gpu_vector_step(solver, &call->step);
    sateen_krylov_store *store = &solver->store;
    SATEEN_ISA_SELECT(solver->ctx->isa, sateen_vector_step_cpu)
    (store, &solver->state, &call->step, program->parts, solver->ctx->threads);
    int count = sateen_sum_count(&call->step, &solver->state);
    if (count)
        SATEEN_TRY(sateen_comm_sum(solver->comm, NULL, (double *)store->sums, 2 * (int64_t)count));
    sateen_float_mode host = sateen_float_mode_enter();
    sateen_krylov_decide(&solver->state, call->step.decision, store->sums, store->work);
    sateen_float_mode_leave(host);
    return SATEEN_OK;
}

static sateen_status read_solver_options(const sateen_operator *a,
                                         const sateen_solver_options *given,
                                         sateen_solver_options *options)
{
    SATEEN_TRY(sateen_operator_check_square(a, "the operator"));
    if (given) SATEEN_TRY(sateen_read_options(given, options, sizeof *options));
    if ((unsigned)options->method > SATEEN_GMRES)
        return sateen_fail(SATEEN_INVALID, "method is %d, which is no sateen_method",
                           options->method);
    if (options->restart < 0 || options->restart > SATEEN_MAX_RESTART)
        return sateen_fail(SATEEN_INVALID, "restart is %d, but must be 1 to %d", options->restart,
                           SATEEN_MAX_RESTART);
    options->restart = options->method != SATEEN_GMRES ? 0
                       : options->restart              ? options->restart
                                                       : 30;
    if (!options->preconditioner) return SATEEN_OK;
    SATEEN_TRY(sateen_operator_check_square(options->preconditioner, "the preconditioner"));
    return sateen_spaces_check_same(options->preconditioner->info.domain,
                                    "the preconditioner's domain", a->info.domain,
                                    "the operator's");
}

static sateen_status allocate_host_sums(sateen_solver *solver)
{
    sateen_arena *arena = &solver->program->arena;
    int64_t sums = sateen_max(SATEEN_MOST_DOTS, solver->options.restart);
    SATEEN_TRY(sateen_arena_array(arena, sums * SATEEN_MOST_SHARES, &solver->store.partials));
    SATEEN_TRY(sateen_arena_array(arena, sums, &solver->store.sums));
    return sateen_arena_array(arena, sateen_gmres_entries(solver->options.restart),
                              &solver->store.work);
}

static sateen_status prepare(sateen_solver *solver)
{
    const sateen_operator *preconditioner = solver->options.preconditioner;
    const sateen_space *space = *solver->a->info.domain.spaces;
    sateen_comm *comm = space->options.comm;
    solver->comm = comm && sateen_comm_describe(comm)->size > 1 ? comm : NULL;
    int64_t points =
        sateen_max(solver->a->most_points, preconditioner ? preconditioner->most_points : 0);
    sateen_status status = sateen_program_create(space, points, &solver->program);
    if (status != SATEEN_OK) return sateen_comm_agree(comm, status);
    sateen_solver_add_stages(solver);
    SATEEN_TRY(sateen_program_finish(solver->program, SATEEN_STAGE_COUNT, solver->stage_starts));
    return sateen_comm_agree(comm, space->ctx->cuda ? sateen_solver_gpu_create(solver)
                                                    : allocate_host_sums(solver));
}

sateen_status sateen_solver_create(sateen_operator *a, const sateen_solver_options *options,
                                   sateen_solver **out)
{
    if (out) *out = NULL;
    sateen_comm *comm = sateen_operator_comm(a);
    sateen_solver_options known = {0};
    sateen_status status =
        out ? read_solver_options(a, options, &known) : sateen_fail(SATEEN_INVALID, "out is NULL");
    if (status != SATEEN_OK) return sateen_comm_agree(comm, status);
    sateen_setting settings[] = {{"method", -1, known.method},
                                 {"restart", -1, known.restart},
                                 {"the use of a preconditioner", -1, known.preconditioner != NULL}};
    SATEEN_TRY(sateen_comm_check_same(comm, SATEEN_OK, settings, SATEEN_LENGTH(settings)));
    sateen_solver *solver = calloc(1, sizeof *solver);
    if (!solver) return sateen_comm_fail(comm, SATEEN_NO_MEMORY, "cannot allocate a solver");
    solver->ctx = a->info.domain.spaces[0]->ctx;
    solver->options = known;
    solver->a = sateen_operator_retain(a);
    sateen_operator_retain(known.preconditioner);
    status = prepare(solver);
    if (status == SATEEN_OK)
        *out = solver;
    else
        sateen_solver_destroy(solver);
    return status;
}

void sateen_solver_destroy(sateen_solver *solver)
{
    if (!solver) return;
    if (solver->gpu) sateen_solver_gpu_destroy(solver);
    sateen_program_destroy(solver->program);
    sateen_free(solver->ctx, solver->store.vectors);
    sateen_operator_destroy(solver->options.preconditioner);
    sateen_operator_destroy(solver->a);
    free(solver);
}

static sateen_status read_solve_options(const sateen_solve_options *given,
                                        sateen_solve_options *options)
{
    if (given) SATEEN_TRY(sateen_read_options(given, options, sizeof *options));
    if (!(isfinite(options->rtol) && options->rtol >= 0 && isfinite(options->atol) &&
          options->atol >= 0))
        return sateen_fail(SATEEN_INVALID,
                           "rtol is %g and atol is %g, but both must be finite and not negative",
                           options->rtol, options->atol);
    if (options->max_iterations < 0 || options->monitor_interval < 0)
        return sateen_fail(SATEEN_INVALID, "%s is negative",
                           options->max_iterations < 0 ? "max_iterations" : "monitor_interval");
    if (options->rtol == 0 && options->atol == 0) options->rtol = 1e-10;
    if (options->max_iterations == 0) options->max_iterations = 10000;
    if (options->monitor_interval == 0) options->monitor_interval = 1;
    return SATEEN_OK;
}

/* Ranks that stopped by different rules would wait for each other for ever. */
static sateen_status check_solve(sateen_solver *solver, sateen_blocks b, sateen_blocks x,
                                 const sateen_solve_options *given, sateen_solve_options *options)
{
    sateen_spaces spaces = solver->a->info.domain;
    sateen_status status = solver->is_solving
                               ? sateen_fail(SATEEN_INVALID, "the solver is already at work")
                               : read_solve_options(given, options);
    if (status == SATEEN_OK) status = sateen_blocks_check(b, "b", false, spaces, "the codomain");
    if (status == SATEEN_OK) status = sateen_blocks_check(x, "x", true, spaces, "the domain");
    if (status != SATEEN_OK) return sateen_comm_agree(solver->comm, status);
    sateen_setting settings[] = {
        {"rtol", -1, options->rtol},
        {"atol", -1, options->atol},
        {"max_iterations", -1, (double)options->max_iterations},
        {"monitor_interval", -1, options->monitor ? options->monitor_interval : 0},
        {"use_guess", -1, options->use_guess != 0},
        {"trust_estimate", -1, options->trust_estimate != 0}};
    return sateen_comm_check_same(solver->comm, SATEEN_OK, settings, SATEEN_LENGTH(settings));
}

static sateen_status advance(sateen_solver *solver)
{
    if (solver->gpu) return sateen_solver_gpu_advance(solver);
    do SATEEN_TRY(sateen_solver_run_stage(solver, solver->state.phase));
    while (sateen_krylov_goes_on(&solver->state));
    return SATEEN_OK;
}

static sateen_status iterate(sateen_solver *solver, const sateen_solve_options *options)
{
    sateen_krylov *state = &solver->state;
    *state = (sateen_krylov){.factors = {{1, 0}, {-1, 0}},
                             .rtol = options->rtol,
                             .atol = options->atol,
                             .max_iterations = options->max_iterations,
                             .pause_at = options->monitor ? options->monitor_interval : INT64_MAX,
                             .method = solver->options.method,
                             .restart = solver->options.restart,
                             .preconditioned = solver->options.preconditioner != NULL,
                             .use_guess = options->use_guess,
                             .trust_estimate = options->trust_estimate};
    SATEEN_TRY(sateen_solver_run_stage(solver, options->use_guess ? SATEEN_STAGE_LOAD_WITH_GUESS
                                                                  : SATEEN_STAGE_LOAD));
    while (state->phase != SATEEN_PHASE_DONE) {
        SATEEN_TRY(advance(solver));
        if (!options->monitor || state->iterations < state->pause_at) continue;
        state->pause_at += options->monitor_interval;
        double stops = options->monitor(options->user, state->iterations,
                                        ldexp(state->estimate, -state->exponent)) != 0;
        SATEEN_TRY(sateen_comm_sum(solver->comm, NULL, &stops, 1));
        if (stops > 0) sateen_krylov_halt(state, SATEEN_END_STOPPED);
    }
    for (int k = solver->stage_starts[SATEEN_STAGE_STORE]; k < solver->program->step_count; k++)
        solver->program->steps[k].pass.alpha = ldexp(1, -state->exponent);
    return sateen_solver_run_stage(solver, SATEEN_STAGE_STORE);
}

sateen_status sateen_solve(sateen_solver *solver, sateen_blocks b, sateen_blocks x,
                           const sateen_solve_options *options, sateen_solve_info *info)
{
    if (info) *info = (sateen_solve_info){0};
    if (!solver) return sateen_fail(SATEEN_INVALID, "solver is NULL");
    sateen_solve_options known = {0};
    SATEEN_TRY(check_solve(solver, b, x, options, &known));
    sateen_program_bind(solver->program, 0, b.count, b.vectors);
    sateen_program_bind(solver->program, b.count, x.count, x.vectors);
    solver->is_solving = true;
    sateen_status status = iterate(solver, &known);
    solver->is_solving = false;
    SATEEN_TRY(status);

    static const char *const methods[] = {"CG", "BiCGStab", "GMRES"};
    const sateen_krylov *state = &solver->state;
    sateen_solve_info outcome = {(sateen_solve_reason)state->reason, state->iterations,
                                 ldexp(state->residual, -state->exponent),
                                 ldexp(state->rhs_norm, -state->exponent)};
    if (info) *info = outcome;
    if (outcome.reason == SATEEN_SOLVE_CONVERGED) return SATEEN_OK;
    bool may_be_singular = outcome.iterations > 0 && outcome.reason != SATEEN_SOLVE_STOPPED &&
                           outcome.reason != SATEEN_SOLVE_ITERATION_LIMIT &&
                           outcome.residual >= outcome.rhs_norm / 1000;
    return sateen_fail(
        SATEEN_NOT_CONVERGED,
        "%s ended after %" PRId64 " iterations (%s): the residual is %.3g, and the goal %.3g%s",
        methods[state->method], outcome.iterations, sateen_solve_reason_name(outcome.reason),
        outcome.residual, ldexp(state->goal, -state->exponent),
        may_be_singular ? ". If the operator has a mask or Dirichlet faces, b must be zero there"
                        : "");
}
