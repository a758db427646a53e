#include "runtime/cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "runtime/integer.h"

sateen_driver_table sateen_driver;

static char load_failure[512]; /* Empty after success. */

static const char *describe(CUresult result)
{
    const char *reason = NULL;
    sateen_driver.cuGetErrorString(result, &reason);
    return reason ? reason : "unknown error";
}

/* The driver stays loaded: it has threads of its own, and the host program may use it too. */
static sateen_status load(void)
{
    static const struct {
        const char *name;
        int version;
        void *slot;
    } functions[] = {
#define ENTRY(name, version) {#name, version, &sateen_driver.name},
        SATEEN_DRIVER_FUNCTIONS(ENTRY)
#undef ENTRY
    };
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) return sateen_fail(SATEEN_UNAVAILABLE, "no CUDA driver: %s", dlerror());
    PFN_cuGetProcAddress_v11030 find = dlsym(library, "cuGetProcAddress");
    for (size_t i = 0; i < SATEEN_LENGTH(functions); i++) {
        if (!find || find(functions[i].name, functions[i].slot, functions[i].version,
                          CU_GET_PROC_ADDRESS_LEGACY_STREAM) != CUDA_SUCCESS)
            return sateen_fail(SATEEN_UNAVAILABLE,
                               "the CUDA driver is a stub or older than 11.8: it lacks %s",
                               functions[i].name);
    }
    CUresult result = sateen_driver.cuInit(0);
    if (result == CUDA_SUCCESS) result = sateen_driver.cuDriverGetVersion(&sateen_driver.version);
    if (result != CUDA_SUCCESS)
        return sateen_fail(SATEEN_UNAVAILABLE, "cannot start CUDA: %s", describe(result));
    return SATEEN_OK;
}

static void load_and_keep_failure(void)
{
    if (load() != SATEEN_OK) snprintf(load_failure, sizeof load_failure, "%s", sateen_last_error());
}

sateen_status sateen_driver_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_and_keep_failure);
    return *load_failure ? sateen_fail(SATEEN_UNAVAILABLE, "%s", load_failure) : SATEEN_OK;
}

sateen_status sateen_driver_status(CUresult result, const char *action)
{
    if (result == CUDA_SUCCESS) return SATEEN_OK;
    return sateen_fail(result == CUDA_ERROR_OUT_OF_MEMORY ? SATEEN_NO_MEMORY : SATEEN_GPU,
                       "cannot %s: %s (CUDA error %d)", action, describe(result), (int)result);
}
