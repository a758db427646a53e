/* Each call of the CUDA driver that the tour makes fails in turn, as after a fault on the device.
 * Usage: faults_driver [STAGE]... */
#include "runtime/cuda/driver.h"

#include <stdio.h>
#include <string.h>

#include "faults/shortage.h"
#include "support/folder.h"

static sateen_driver_table driver;
static const char *failed_name;
static int64_t calls, failing_call = INT64_MAX;

/* The work is still done, so that a failed wait does not leave kernels running on freed memory. */
#define WRAP_CALL(name, parameters, arguments)                                              \
    static CUresult wrap_##name parameters                                                  \
    {                                                                                       \
        CUresult result = driver.name arguments;                                            \
        if (__atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED) != failing_call) return result; \
        failed_name = #name;                                                                \
        return CUDA_ERROR_LAUNCH_FAILED;                                                    \
    }
#define LAUNCH_PARAMETERS                                                               \
    CUfunction kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, \
        unsigned bz, unsigned shared, CUstream stream, void **values
#define LAUNCH_ARGUMENTS kernel, gx, gy, gz, bx, by, bz, shared, stream, values
#define DRIVER_CALLS(X)                                                                      \
    X(cuLaunchKernel, (LAUNCH_PARAMETERS, void **extra), (LAUNCH_ARGUMENTS, extra))          \
    X(cuLaunchCooperativeKernel, (LAUNCH_PARAMETERS), (LAUNCH_ARGUMENTS))                    \
    X(cuGraphLaunch, (CUgraphExec graph, CUstream stream), (graph, stream))                  \
    X(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),      \
      (to, from, bytes, stream))                                                             \
    X(cuMemsetD8Async, (CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream), \
      (to, value, bytes, stream))                                                            \
    X(cuStreamSynchronize, (CUstream stream), (stream))                                      \
    X(cuEventRecord, (CUevent event, CUstream stream), (event, stream))                      \
    X(cuEventSynchronize, (CUevent event), (event))                                          \
    X(cuModuleGetFunction, (CUfunction * out, CUmodule module, const char *name),            \
      (out, module, name))
DRIVER_CALLS(WRAP_CALL)

static void fail_in_turn(const tour_stage *stage, tour *t)
{
    assert_ok(tour_run(stage, t)); /* This loads the kernels, which the context keeps. */
    uint64_t digest = t->digest;
    int64_t errors = 0;
    failing_call = 0;
    do {
        calls = 0;
        shortage_outcome outcome = shortage_run(stage, t, INT64_MAX, INT64_MAX);
        if (outcome.leaks)
            fail_msg("%s leaks after call %lld", stage->name, (long long)failing_call);
        /* Only the wait of a destructor has nobody to report to. */
        bool may_pass = failing_call >= calls || strcmp(failed_name, "cuStreamSynchronize") == 0;
        if (may_pass && outcome.status == SATEEN_OK)
            assert_int_equal(t->digest, digest);
        else
            assert_fails(outcome.status, SATEEN_GPU, "(CUDA error 719)");
        errors += outcome.status != SATEEN_OK;
    } while (failing_call++ < calls);
    printf("%s: %lld calls, %lld errors\n", stage->name, (long long)calls, (long long)errors);
    assert_true(errors > 0);
    failing_call = INT64_MAX;
}

static void the_error_comes_back_and_nothing_leaks(void **state)
{
    shortage_install(*state);
    driver = sateen_driver;
#define INSTALL_CALL(name, ...) sateen_driver.name = wrap_##name;
    DRIVER_CALLS(INSTALL_CALL)
    char path[512];
    snprintf(path, sizeof path, "%s", folder_path("tour.gkyl"));
    tour t = {.ctx = *state, .path = path};
    const tour_stage *stage;
    for (int i = 0; (stage = tour_stage_at(i)); i++) fail_in_turn(stage, &t);
}

int main(int argc, char **argv)
{
    tour_select(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_error_comes_back_and_nothing_leaks)};
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
