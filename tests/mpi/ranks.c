#include "mpi/ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/error.h"
#include "support/folder.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
    return "leak:libmpi\nleak:libopen-\nleak:libpmix\nleak:libevent\nleak:mca_\n";
}
#else
#define __lsan_disable()
#define __lsan_enable()
#define __lsan_do_leak_check()
#endif

const char *test_shared_path(const test_ranks *ranks, const char *name)
{
    static char path[512];
    if (ranks->rank == 0) snprintf(path, sizeof path, "%s", folder_path(name));
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, ranks->mpi);
    return path;
}

void test_expect_on_all(const test_ranks *ranks, sateen_status got, sateen_status expected,
                        const char *words, const char *file, int line)
{
    test_expect(got, expected, words, file, line);
    char first[SATEEN_MESSAGE_BYTES] = "";
    snprintf(first, sizeof first, "%s", sateen_last_error());
    MPI_Bcast(first, sizeof first, MPI_CHAR, 0, ranks->mpi);
    _assert_string_equal(sateen_last_error(), first, file, line);
}

/* Unlike MPI_Barrier(), this leaves the cores to the ranks that work. */
static void sleep_until_all_arrive(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        usleep(5000);
}

static void run_in_order(test_ranks *ranks, const struct CMUnitTest *tests, size_t count)
{
    assert_ok(sateen_comm_from_mpi(ranks->mpi, &ranks->comm));
    bool is_direct = sateen_comm_describe(ranks->comm)->route == SATEEN_ROUTE_DIRECT;
    for (size_t i = 0; i < count; i++) {
        if (ranks->rank == 0)
            printf("%d ranks%s: %s\n", ranks->size, is_direct ? ", direct" : "", tests[i].name);
        fflush(stdout);
        void *state = ranks;
        tests[i].test_func(&state);
        assert_ok(sateen_comm_synchronize(ranks->comm, ranks->ctx));
    }
    sateen_comm_destroy(ranks->comm);
}

int test_run_on_ranks(const struct CMUnitTest *tests, size_t count)
{
    static const int sizes[] = {1, 2, 3, 4, 8};
    /* cmocka then prints a failure and aborts, instead of leaving the other ranks waiting. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    test_ranks ranks = {.ctx = test_context_create(1)};
    ranks.is_emulated = test_is_emulated(ranks.ctx);
    int world_size;
    __lsan_disable();
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &ranks.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    __lsan_enable();

    for (size_t i = 0; i < SATEEN_LENGTH(sizes) && sizes[i] <= world_size; i++) {
        ranks.size = sizes[i];
        if (ranks.is_emulated && ranks.size != 3 && ranks.size != 4) continue;
        MPI_Comm_split(MPI_COMM_WORLD, ranks.rank < ranks.size ? 0 : MPI_UNDEFINED, 0, &ranks.mpi);
        if (ranks.mpi != MPI_COMM_NULL) {
            run_in_order(&ranks, tests, count);
            MPI_Comm_free(&ranks.mpi);
        }
        sleep_until_all_arrive();
    }
    sateen_context_destroy(ranks.ctx);
    __lsan_do_leak_check();
    MPI_Finalize();
    return EXIT_SUCCESS;
}
