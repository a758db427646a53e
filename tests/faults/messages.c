/* Each MPI call of the tour's collective stages fails in turn. Usage: faults_messages [STAGE]... */
#include "faults/on_ranks.h"

static int64_t calls, failing_call;
static bool fails_together; /* Whether the collective calls fail, or the others. */

/* The call was made all the same, so that no message is left on its way. */
static const char *spoil(bool is_collective, const char *reason)
{
    return is_collective == fails_together && calls++ == failing_call ? "the network is down"
                                                                      : reason;
}

static const char *sum(sateen_group *group, double *values, int count)
{
    return spoil(true, sateen_mpi_transport()->sum(group, values, count));
}

static const char *broadcast(sateen_group *group, void *data, int bytes, int root)
{
    return spoil(true, sateen_mpi_transport()->broadcast(group, data, bytes, root));
}

static const char *gather(sateen_group *group, const void *mine, int bytes, void *all)
{
    return spoil(true, sateen_mpi_transport()->gather(group, mine, bytes, all));
}

static const char *wait_for(sateen_message *message)
{
    return spoil(false, sateen_mpi_transport()->wait(message));
}

static const char *file_write(int64_t file, int64_t offset, const void *data, int bytes)
{
    return spoil(false, sateen_mpi_transport()->file_write(file, offset, data, bytes));
}

static const char *file_close(int64_t file, bool reach_disk)
{
    return spoil(false, sateen_mpi_transport()->file_close(file, reach_disk));
}

static void fail_in_turn(const test_ranks *ranks, const tour_stage *stage, tour *t)
{
    int last_rank = ranks->size - 1;
    bool is_hit = fails_together || ranks->rank == last_rank, has_failed = true;
    for (int64_t number = 0; has_failed; number++) {
        calls = 0;
        failing_call = is_hit ? number : INT64_MAX;
        shortage_outcome outcome = shortage_run_on_ranks(stage, t, INT64_MAX);
        has_failed = failing_call < calls;
        failing_call = INT64_MAX;
        MPI_Bcast(&has_failed, 1, MPI_C_BOOL, last_rank, ranks->mpi);
        if (outcome.leaks || has_failed == (outcome.status == SATEEN_OK))
            fail_msg("%s, call %lld: %lld leaks, status %d", stage->name, (long long)number,
                     (long long)outcome.leaks, outcome.status);
        if (has_failed)
            assert_all_fail(ranks, outcome.status, outcome.status, "the network is down");
        sateen_comm_synchronize(t->comm, t->ctx);
    }
}

static void all_ranks_get_the_error_and_none_leaks(void **state)
{
    const test_ranks *ranks = *state;
    if (ranks->size == 1) return;
    sateen_transport transport = *sateen_mpi_transport();
    transport.sum = sum;
    transport.broadcast = broadcast;
    transport.gather = gather;
    transport.wait = wait_for;
    transport.file_write = file_write;
    transport.file_close = file_close;
    OWNED(comm, comm);
    failing_call = INT64_MAX;
    assert_ok(sateen_comm_create(
        SATEEN_COMM_OPTIONS(.transport = &transport, .handle = MPI_Comm_c2f(ranks->mpi)), &comm));
    tour t = {.ctx = ranks->ctx, .comm = comm, .path = test_shared_path(ranks, "tour.gkyl")};
    const tour_stage *stage;
    for (int i = 0; (stage = tour_stage_at(i)); i++) {
        for (int together = 0; stage->is_collective && together < 2; together++) {
            fails_together = together;
            fail_in_turn(ranks, stage, &t);
        }
    }
}

int main(int argc, char **argv)
{
    tour_select(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(all_ranks_get_the_error_and_none_leaks)};
    return test_run_on_ranks(tests, SATEEN_LENGTH(tests));
}
