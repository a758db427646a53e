/* The CUDA driver, loaded at run time, and the state that this folder's files share. */
#ifndef SATEEN_RUNTIME_CUDA_DRIVER_H
#define SATEEN_RUNTIME_CUDA_DRIVER_H

#include <cudaTypedefs.h>
#include <pthread.h>

#include "runtime/cuda/cuda.h"
#include "runtime/error.h"

/* Each function, with the CUDA version whose signature it is called with. */
#define SATEEN_DRIVER_FUNCTIONS(X)                       \
    X(cuInit, 2000)                                      \
    X(cuDriverGetVersion, 2020)                          \
    X(cuGetErrorString, 6000)                            \
    X(cuDeviceGetCount, 2000)                            \
    X(cuDeviceGet, 2000)                                 \
    X(cuDeviceGetName, 2000)                             \
    X(cuDeviceGetAttribute, 2000)                        \
    X(cuDevicePrimaryCtxRetain, 7000)                    \
    X(cuDevicePrimaryCtxRelease, 11000)                  \
    X(cuCtxGetCurrent, 4000)                             \
    X(cuCtxPushCurrent, 4000)                            \
    X(cuCtxPopCurrent, 4000)                             \
    X(cuStreamCreate, 2000)                              \
    X(cuStreamDestroy, 4000)                             \
    X(cuStreamSynchronize, 2000)                         \
    X(cuStreamWaitEvent, 3020)                           \
    X(cuStreamBeginCapture, 10010)                       \
    X(cuStreamEndCapture, 10000)                         \
    X(cuGraphInstantiateWithFlags, 11040)                \
    X(cuGraphLaunch, 10000)                              \
    X(cuGraphDestroy, 10000)                             \
    X(cuGraphExecDestroy, 10000)                         \
    X(cuEventCreate, 2000)                               \
    X(cuEventDestroy, 4000)                              \
    X(cuEventRecord, 2000)                               \
    X(cuEventSynchronize, 2000)                          \
    X(cuEventElapsedTime, 2000)                          \
    X(cuMemAlloc, 3020)                                  \
    X(cuMemFree, 3020)                                   \
    X(cuMemGetInfo, 3020)                                \
    X(cuMemHostAlloc, 2020)                              \
    X(cuMemFreeHost, 2000)                               \
    X(cuMemcpyAsync, 4000)                               \
    X(cuMemsetD8Async, 3020)                             \
    X(cuPointerGetAttributes, 7000)                      \
    X(cuModuleLoadData, 2000)                            \
    X(cuModuleUnload, 2000)                              \
    X(cuModuleGetFunction, 2000)                         \
    X(cuFuncGetAttribute, 2020)                          \
    X(cuFuncSetAttribute, 9000)                          \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
    X(cuLaunchKernel, 4000)                              \
    X(cuLaunchKernelEx, 11060)                           \
    X(cuLaunchCooperativeKernel, 9000)

typedef struct {
#define SATEEN_DRIVER_FIELD(name, version) PFN_##name##_v##version name;
    SATEEN_DRIVER_FUNCTIONS(SATEEN_DRIVER_FIELD)
#undef SATEEN_DRIVER_FIELD
    int version; /* 1000 major + 10 minor. */
} sateen_driver_table;

/* Valid once sateen_driver_load() has succeeded. */
extern sateen_driver_table sateen_driver;

/* Loads and starts the driver on the first call. Gives SATEEN_UNAVAILABLE if that failed. */
sateen_status sateen_driver_load(void);

/* Turns a failure into "cannot `action`: reason". */
sateen_status sateen_driver_status(CUresult result, const char *action);

struct sateen_cuda {
    CUdevice device;
    CUcontext context;
    CUstream stream;
    bool owns_stream;
    int ordinal;
    int architecture; /* 90 for sm_90. */
    sateen_cuda_device description;
    sateen_cuda_counts counts;
    CUevent timer_start, timer_stop;
    char *cache_directory;       /* NULL if there is no disk cache. */
    sateen_cuda_module *modules; /* The most recently acquired first. */
    pthread_mutex_t *turn; /* Set while builders run together. Each holds it unless it compiles. */
};

/* Calls a driver function with the context current, and gives its CUresult. */
#define SATEEN_DRIVER_CALL(cuda, function, ...)                                 \
    __extension__({                                                             \
        CUresult call_result = sateen_driver.cuCtxPushCurrent((cuda)->context); \
        if (call_result == CUDA_SUCCESS) {                                      \
            call_result = sateen_driver.function(__VA_ARGS__);                  \
            sateen_driver.cuCtxPopCurrent(&(CUcontext){NULL});                  \
        }                                                                       \
        call_result;                                                            \
    })

/* The same, giving a sateen_status. */
#define SATEEN_DRIVER_DO(cuda, action, ...) \
    sateen_driver_status(SATEEN_DRIVER_CALL(cuda, __VA_ARGS__), action)

/* Unloads every module. No work may be queued. */
void sateen_cuda_unload_modules(sateen_cuda *cuda);

#endif
