/* Running a collective stage of the tour. */
#ifndef TESTS_FAULTS_ON_RANKS_H
#define TESTS_FAULTS_ON_RANKS_H

#include "faults/shortage.h"
#include "mpi/ranks.h"

/* As shortage_run() with one allocation refused, and then as docs/mpi.md asks: a rank whose failure
 * has not reached the others agrees once, and leaves. */
static inline shortage_outcome shortage_run_on_ranks(const tour_stage *stage, tour *t,
                                                     int64_t refused)
{
    const sateen_comm_info *info = sateen_comm_describe(t->comm);
    int64_t failures = info->failures;
    shortage_outcome outcome = shortage_run(stage, t, refused, refused);
    if (info->failures == failures) outcome.status = sateen_comm_agree(t->comm, outcome.status);
    return outcome;
}

#endif
