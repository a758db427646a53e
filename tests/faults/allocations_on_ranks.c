/* Each allocation of the tour's collective stages fails in turn, on one rank. */
#include <string.h>

#include "faults/on_ranks.h"
#include "support/folder.h"

static void fail_in_turn(const test_ranks *ranks, const tour_stage *stage, tour *t, int short_rank)
{
    assert_ok(tour_run(stage, t));
    uint64_t digest = t->digest;
    bool was_refused = true;
    for (int64_t number = 0; was_refused; number++) {
        int64_t refused = ranks->rank == short_rank ? number : INT64_MAX;
        shortage_outcome outcome = shortage_run_on_ranks(stage, t, refused);
        shortage_check(stage, t, outcome, digest);
        if (outcome.status != SATEEN_OK) assert_all_fail(ranks, outcome.status, outcome.status, "");
        /* A failure between messages is also kept for the rank's own next synchronisation. */
        sateen_comm_synchronize(t->comm, t->ctx);
        was_refused = refused < outcome.allocations;
        MPI_Bcast(&was_refused, 1, MPI_C_BOOL, short_rank, ranks->mpi);
        if (!was_refused) assert_ok(outcome.status);
    }
    if (ranks->rank == 0) assert_in_range(folder_file_count(), 0, 1);
}

static void all_ranks_get_the_error_and_none_leaks(void **state)
{
    const test_ranks *ranks = *state;
    int world_size;
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    if (ranks->size < world_size) return;
    shortage_install(ranks->ctx);
    tour t = {.ctx = ranks->ctx, .comm = ranks->comm, .path = test_shared_path(ranks, "tour.gkyl")};
    const tour_stage *stage;
    for (int i = 0; (stage = tour_stage_at(i)); i++) {
        if (!stage->is_collective) continue;
        fail_in_turn(ranks, stage, &t, ranks->size - 1);
        /* The first rank does more of a file's work. */
        if (strcmp(stage->name, "shared-file") == 0) fail_in_turn(ranks, stage, &t, 0);
    }
}

int main(int argc, char **argv)
{
    tour_select(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(all_ranks_get_the_error_and_none_leaks)};
    return test_run_on_ranks(tests, SATEEN_LENGTH(tests));
}
