/* Test programs that run on several ranks. */
#ifndef TESTS_RANKS_H
#define TESTS_RANKS_H

#include "sateen/mpi.h"
#include "support/harness.h"

/* What such a test finds in *state. */
typedef struct {
    MPI_Comm mpi;
    sateen_comm *comm;
    sateen_context *ctx; /* On the back end under test, with one thread. */
    int rank, size;
    bool is_emulated;
} test_ranks;

/* The whole of main(). Runs the tests on the first 1, 2, 3, 4 and 8 ranks in turn, while the others
 * sleep. The emulator, which is slow, takes only 3 and 4. A failed assertion ends all ranks, and a
 * sanitized build checks for leaks. */
int test_run_on_ranks(const struct CMUnitTest *tests, size_t count);

/* The path of a name in the first rank's test folder, until the next call. Collective. */
const char *test_shared_path(const test_ranks *ranks, const char *name);

/* The call must give `status` on all ranks, with one message that contains `words`. */
#define assert_all_fail(ranks, call, status, words) \
    test_expect_on_all(ranks, (call), status, words, __FILE__, __LINE__)
void test_expect_on_all(const test_ranks *ranks, sateen_status got, sateen_status expected,
                        const char *words, const char *file, int line);

#endif
