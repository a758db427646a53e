/* Loaded code: from memory, else from disk, else from the compiler. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cuda/compiler.h"
#include "runtime/cuda/driver.h"
#include "runtime/float_mode.h"
#include "runtime/integer.h"

/* Modules that nobody holds stay loaded, since programs tend to make the same plan again. */
enum { MOST_IDLE_MODULES = 64 };

struct sateen_cuda_module {
    sateen_cuda_module *next;
    XXH128_hash_t source_hash;
    int64_t holders;
    CUmodule code;
};

static sateen_status load(sateen_cuda *cuda, const char *source, CUmodule *out)
{
    sateen_compilation request = {source, cuda->architecture, sateen_driver.version};
    sateen_cache_key key;
    SATEEN_TRY(sateen_compilation_key(&request, &key));
    sateen_binary binary;
    if (sateen_cache_read(cuda->cache_directory, key, &binary)) {
        CUresult result = SATEEN_DRIVER_CALL(cuda, cuModuleLoadData, out, binary.data);
        free(binary.data);
        if (result == CUDA_SUCCESS) {
            cuda->counts.disk_hits++;
            return SATEEN_OK;
        }
    }
    cuda->counts.compilations++;
    pthread_mutex_t *turn = cuda->turn;
    if (turn) pthread_mutex_unlock(turn);
    sateen_status status = sateen_compile(&request, &binary);
    if (turn) pthread_mutex_lock(turn);
    SATEEN_TRY(status);
    status = SATEEN_DRIVER_DO(cuda, "load a GPU kernel", cuModuleLoadData, out, binary.data);
    if (status == SATEEN_OK) sateen_cache_write(cuda->cache_directory, key, &binary);
    free(binary.data);
    return status;
}

static void unload(sateen_cuda *cuda, sateen_cuda_module **link)
{
    sateen_cuda_module *module = *link;
    *link = module->next;
    SATEEN_DRIVER_CALL(cuda, cuModuleUnload, module->code);
    free(module);
}

void sateen_cuda_unload_modules(sateen_cuda *cuda)
{
    while (cuda->modules) unload(cuda, &cuda->modules);
}

sateen_status sateen_cuda_module_acquire(sateen_cuda *cuda, const char *source,
                                         sateen_cuda_module **out)
{
    *out = NULL;
    XXH128_hash_t hash = XXH3_128bits(source, strlen(source));
    sateen_cuda_module **link = &cuda->modules;
    while (*link && !XXH128_isEqual((*link)->source_hash, hash)) link = &(*link)->next;
    sateen_cuda_module *module = *link;
    if (module) {
        *link = module->next;
    } else {
        module = calloc(1, sizeof *module);
        if (!module) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a GPU module");
        module->source_hash = hash;
        sateen_status status = load(cuda, source, &module->code);
        if (status != SATEEN_OK) {
            free(module);
            return status;
        }
    }
    module->next = cuda->modules;
    module->holders++;
    *out = cuda->modules = module;
    return SATEEN_OK;
}

void sateen_cuda_module_release(sateen_cuda *cuda, sateen_cuda_module *module)
{
    if (!module || --module->holders > 0) return;
    int idle = 0;
    for (sateen_cuda_module **link = &cuda->modules; *link; link = &(*link)->next) {
        if ((*link)->holders == 0 && ++idle > MOST_IDLE_MODULES) {
            SATEEN_DRIVER_CALL(cuda, cuStreamSynchronize, cuda->stream);
            unload(cuda, link);
            return;
        }
    }
}

typedef struct {
    sateen_builder *build;
    void *argument;
    pthread_mutex_t *turn;
    int failed; /* The lowest index that has. */
    sateen_status failure;
    char message[SATEEN_MESSAGE_BYTES];
} builders;

static void take_turn(builders *all, int index)
{
    pthread_mutex_lock(all->turn);
    sateen_float_mode host = sateen_float_mode_enter();
    sateen_status status = all->build(all->argument, index);
    sateen_float_mode_leave(host);
    if (status != SATEEN_OK && index < all->failed) {
        all->failed = index;
        all->failure = status;
        snprintf(all->message, sizeof all->message, "%s", sateen_last_error());
    }
    pthread_mutex_unlock(all->turn);
}

static void take_turns(builders *all, int count)
{
    for (int index = 0; index < count; index++) {
#pragma omp task
        take_turn(all, index);
    }
#pragma omp taskwait
}

sateen_status sateen_cuda_build_together(sateen_cuda *cuda, int threads, int count,
                                         sateen_builder *build, void *argument)
{
    enum { MOST_THREADS = 16 };
    builders all = {build, argument, cuda->turn, .failed = count};
    if (all.turn) {
        /* A builder has called, so these join the threads that are at work. */
        pthread_mutex_unlock(all.turn);
        take_turns(&all, count);
        pthread_mutex_lock(all.turn);
    } else {
        pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
        all.turn = cuda->turn = &turn;
#pragma omp parallel num_threads(sateen_min(threads, MOST_THREADS)) if (count > 1)
#pragma omp single
        take_turns(&all, count);
        cuda->turn = NULL;
    }
    return all.failure == SATEEN_OK ? SATEEN_OK : sateen_fail(all.failure, "%s", all.message);
}

/* The allowance is set to the most, since plans with different sizes share a function. */
static sateen_status allow_shared_memory(sateen_cuda *cuda, CUfunction function, const char *name,
                                         int shared_bytes)
{
    int declared = 0;
    SATEEN_TRY(SATEEN_DRIVER_DO(cuda, "inspect a GPU kernel", cuFuncGetAttribute, &declared,
                                CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function));
    int most = cuda->description.shared_bytes - declared;
    if (shared_bytes > most)
        return sateen_fail(SATEEN_GPU, "kernel %s needs %d bytes of shared memory, but %s has %d",
                           name, shared_bytes, cuda->description.name, most);
    return SATEEN_DRIVER_DO(cuda, "reserve shared memory", cuFuncSetAttribute, function,
                            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most);
}

sateen_status sateen_cuda_kernel_find(sateen_cuda *cuda, sateen_cuda_module *module,
                                      const char *name, int threads, int shared_bytes,
                                      sateen_cuda_kernel *out)
{
    *out = (sateen_cuda_kernel){0};
    CUfunction function = NULL;
    CUresult result = SATEEN_DRIVER_CALL(cuda, cuModuleGetFunction, &function, module->code, name);
    if (result == CUDA_ERROR_NOT_FOUND)
        return sateen_fail(SATEEN_GPU, "the GPU module has no kernel %s", name);
    SATEEN_TRY(sateen_driver_status(result, "load a GPU kernel"));
    if (shared_bytes > 0) SATEEN_TRY(allow_shared_memory(cuda, function, name, shared_bytes));
    int most_threads = 0, blocks = 0;
    SATEEN_TRY(SATEEN_DRIVER_DO(cuda, "inspect a GPU kernel", cuFuncGetAttribute, &most_threads,
                                CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
    if (threads < 1 || threads > most_threads)
        return sateen_fail(SATEEN_GPU, "kernel %s runs with 1 to %d threads a block, not %d", name,
                           most_threads, threads);
    SATEEN_TRY(SATEEN_DRIVER_DO(cuda, "inspect a GPU kernel",
                                cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function,
                                threads, (size_t)shared_bytes));
    *out = (sateen_cuda_kernel){function, threads, shared_bytes,
                                blocks * cuda->description.multiprocessors};
    return SATEEN_OK;
}

static sateen_status count_launch(sateen_cuda *cuda, int64_t blocks, int64_t most)
{
    if (blocks < 1 || blocks > most)
        return sateen_fail(SATEEN_GPU, "cannot launch %lld blocks: the limits are 1 and %lld",
                           (long long)blocks, (long long)most);
    cuda->counts.launches++;
    return SATEEN_OK;
}

sateen_status sateen_cuda_launch(sateen_cuda *cuda, const sateen_cuda_kernel *kernel,
                                 int64_t blocks, const void *arguments)
{
    SATEEN_TRY(count_launch(cuda, blocks, INT32_MAX));
    void *parameters[] = {(void *)arguments};
    return SATEEN_DRIVER_DO(cuda, "launch a GPU kernel", cuLaunchKernel, kernel->function,
                            (unsigned)blocks, 1, 1, (unsigned)kernel->threads, 1, 1,
                            (unsigned)kernel->shared_bytes, cuda->stream, parameters, NULL);
}

sateen_status sateen_cuda_launch_early(sateen_cuda *cuda, const sateen_cuda_kernel *kernel,
                                       int64_t blocks, const void *arguments)
{
    enum { LEAST_ARCHITECTURE = 90, LEAST_DRIVER_FOR_GRAPHS = 12030 };
    if (cuda->architecture < LEAST_ARCHITECTURE || sateen_driver.version < LEAST_DRIVER_FOR_GRAPHS)
        return sateen_cuda_launch(cuda, kernel, blocks, arguments);
    SATEEN_TRY(count_launch(cuda, blocks, INT32_MAX));
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig shape = {(unsigned)blocks,
                            1,
                            1,
                            (unsigned)kernel->threads,
                            1,
                            1,
                            (unsigned)kernel->shared_bytes,
                            cuda->stream,
                            &early,
                            1};
    void *parameters[] = {(void *)arguments};
    return SATEEN_DRIVER_DO(cuda, "launch a GPU kernel", cuLaunchKernelEx, &shape, kernel->function,
                            parameters, NULL);
}

sateen_status sateen_cuda_launch_together(sateen_cuda *cuda, const sateen_cuda_kernel *kernel,
                                          int64_t blocks, const void *arguments)
{
    SATEEN_TRY(count_launch(cuda, blocks, kernel->resident_blocks));
    void *parameters[] = {(void *)arguments};
    return SATEEN_DRIVER_DO(cuda, "launch a GPU kernel", cuLaunchCooperativeKernel,
                            kernel->function, (unsigned)blocks, 1, 1, (unsigned)kernel->threads, 1,
                            1, (unsigned)kernel->shared_bytes, cuda->stream, parameters);
}
