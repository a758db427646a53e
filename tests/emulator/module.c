/* A module's image is its source, which is built here into a shared library for the host. */
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "emulator.h"

enum { DEFAULT_SHARED_BYTES = 48 << 10, MOST_ARGUMENT_BYTES = 4096 };

struct CUfunc_st {
    CUfunction next;
    char *name;
    const emulated_kernel *kernel;
    emulated_state *state;
    int allowed_shared_bytes;
};

struct CUmod_st {
    void *library;
    CUfunction functions;
};

/* The libraries that a kernel calls, sanitizers included, are those of the process. */
static const char *const compile_command[] = {EMULATOR_COMPILER,
                                              EMULATOR_FLAGS,
                                              "-std=c++17",
                                              "-w",
                                              "-pipe",
                                              "-fPIC",
                                              "-shared",
                                              "-nostdlib",
                                              "-fvisibility=hidden",
                                              "-fno-exceptions",
                                              "-fno-rtti",
                                              "-fno-asynchronous-unwind-tables",
                                              "-fno-strict-aliasing",
                                              "-ffp-contract=off",
                                              "-mpopcnt",
                                              ("-I" EMULATOR_SOURCES "/../../src"),
                                              ("-include" EMULATOR_SOURCES "/builtins.hpp")};
enum { COMMAND_WORDS = sizeof compile_command / sizeof *compile_command };

static void compile(const char *source, const char *library_path)
{
    char *source_path = cache_path(source, "", ".cpp");
    char *draft = formatted("%s.%d", library_path, getpid());
    write_file(source_path, source, strlen(source));
    const char *words[COMMAND_WORDS + 4] = {[COMMAND_WORDS] = source_path, "-o", draft};
    memcpy(words, compile_command, sizeof compile_command);
    pid_t child;
    int status;
    if (posix_spawn(&child, words[0], NULL, NULL, (char **)words, environ) != 0 ||
        waitpid(child, &status, 0) != child || status != 0 || rename(draft, library_path) != 0)
        die("cannot compile %s for the host; builtins.hpp may lack something", source_path);
    free(draft);
    free(source_path);
}

/* All that decides a library besides its source, which holds the kernel headers. */
static char *describe_build(void)
{
    char *builtins = read_file(EMULATOR_SOURCES "/builtins.hpp");
    char *state = read_file(EMULATOR_SOURCES "/thread_state.h");
    char *build = formatted("%s%s", builtins, state);
    for (int i = 0; i < COMMAND_WORDS; i++) {
        char *longer = formatted("%s %s", build, compile_command[i]);
        free(build);
        build = longer;
    }
    free(state);
    free(builtins);
    return build;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    if (strncmp(image, "#line", strlen("#line")) != 0) return CUDA_ERROR_INVALID_IMAGE;
    char *build = describe_build();
    char *path = cache_path(image, build, ".so");
    if (access(path, R_OK) != 0) compile(image, path);
    dlopen(LIBM_SO, RTLD_NOW | RTLD_GLOBAL);
    *module = allocate(sizeof **module);
    (*module)->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!(*module)->library) die("%s", dlerror());
    free(path);
    free(build);
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module)
{
    run_queue();
    while (module->functions) {
        CUfunction first = module->functions;
        module->functions = first->next;
        free(first->name);
        free(first);
    }
    dlclose(module->library);
    free(module);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    char *symbol = formatted("emulated_kernel_%s", name);
    const emulated_kernel *kernel = dlsym(module->library, symbol);
    free(symbol);
    if (!kernel) return CUDA_ERROR_NOT_FOUND;
    if (kernel->argument_bytes > MOST_ARGUMENT_BYTES)
        die("%s has %d bytes of arguments: drivers before 12.1 allow %d", name,
            kernel->argument_bytes, MOST_ARGUMENT_BYTES);
    for (*function = module->functions; *function; *function = (*function)->next) {
        if ((*function)->kernel == kernel) return CUDA_SUCCESS;
    }
    *function = allocate(sizeof **function);
    **function = (struct CUfunc_st){module->functions, formatted("%s", name), kernel,
                                    dlsym(module->library, "emulated"), DEFAULT_SHARED_BYTES};
    module->functions = *function;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = function->kernel->most_threads; break;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *value = 0; break;
    default: die("function attribute %d is not emulated", attribute);
    }
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return CUDA_SUCCESS;
    if (value > MOST_SHARED_BYTES) return CUDA_ERROR_INVALID_VALUE;
    function->allowed_shared_bytes = value;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t shared_bytes)
{
    bool all_fit = BLOCKS_PER_MULTIPROCESSOR * shared_bytes <= MOST_SHARED_BYTES;
    *blocks = all_fit ? BLOCKS_PER_MULTIPROCESSOR : 1;
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z,
                        unsigned shared_bytes, CUstream stream, void **parameters, void **extra)
{
    if (blocks == 0 || threads == 0 || (int)threads > function->kernel->most_threads ||
        (int)shared_bytes > function->allowed_shared_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    return queue_launch(stream, &(kernel_launch){function->name, function->kernel, function->state,
                                                 blocks, threads, shared_bytes, parameters[0]});
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *shape, CUfunction function, void **parameters,
                          void **extra)
{
    return cuLaunchKernel(function, shape->gridDimX, shape->gridDimY, shape->gridDimZ,
                          shape->blockDimX, shape->blockDimY, shape->blockDimZ,
                          shape->sharedMemBytes, shape->hStream, parameters, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned blocks, unsigned blocks_y,
                                   unsigned blocks_z, unsigned threads, unsigned threads_y,
                                   unsigned threads_z, unsigned shared_bytes, CUstream stream,
                                   void **parameters)
{
    return cuLaunchKernel(function, blocks, blocks_y, blocks_z, threads, threads_y, threads_z,
                          shared_bytes, stream, parameters, NULL);
}
