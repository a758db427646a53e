/* The back end of a build without the CUDA toolkit's headers. Opening a GPU fails, so nothing can
 * reach the other entry points. */
#include "runtime/cuda/cuda.h"
#include "runtime/error.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static sateen_status absent(void)
{
    return sateen_fail(SATEEN_UNAVAILABLE,
                       "this build has no CUDA back end: it was configured without the toolkit");
}

int sateen_cuda_device_count(void)
{
    return 0;
}

sateen_status sateen_cuda_open(int ordinal, void *stream, const char *cache_directory,
                               sateen_cuda **out)
{
    return absent();
}

sateen_status sateen_cuda_open_beside(const sateen_cuda *cuda, sateen_cuda **out)
{
    return absent();
}

void sateen_cuda_close(sateen_cuda *cuda)
{
}

void *sateen_cuda_stream(const sateen_cuda *cuda)
{
    return NULL;
}

sateen_status sateen_cuda_bind(sateen_cuda *cuda)
{
    return absent();
}

bool sateen_cuda_enter(sateen_cuda *cuda)
{
    return false;
}

void sateen_cuda_leave(void)
{
}

const sateen_cuda_device *sateen_cuda_describe(const sateen_cuda *cuda)
{
    return NULL;
}

sateen_cuda_counts sateen_cuda_count(const sateen_cuda *cuda)
{
    return (sateen_cuda_counts){0};
}

sateen_status sateen_cuda_synchronize(sateen_cuda *cuda)
{
    return absent();
}

void sateen_cuda_memory(sateen_cuda *cuda, size_t *available, size_t *total)
{
    *available = *total = 0;
}

sateen_status sateen_cuda_alloc(sateen_cuda *cuda, size_t bytes, void **out)
{
    return absent();
}

void sateen_cuda_free(sateen_cuda *cuda, void *memory)
{
}

sateen_status sateen_cuda_alloc_pinned(sateen_cuda *cuda, size_t bytes, void **out)
{
    return absent();
}

void sateen_cuda_free_pinned(sateen_cuda *cuda, void *memory)
{
}

sateen_status sateen_cuda_copy(sateen_cuda *cuda, void *to, const void *from, size_t bytes)
{
    return absent();
}

sateen_status sateen_cuda_zero(sateen_cuda *cuda, void *memory, size_t bytes)
{
    return absent();
}

sateen_status sateen_cuda_check_memory(sateen_cuda *cuda, const void *memory, size_t bytes,
                                       const char *what)
{
    return absent();
}

sateen_status sateen_cuda_module_acquire(sateen_cuda *cuda, const char *source,
                                         sateen_cuda_module **out)
{
    return absent();
}

void sateen_cuda_module_release(sateen_cuda *cuda, sateen_cuda_module *module)
{
}

sateen_status sateen_cuda_build_together(sateen_cuda *cuda, int threads, int count,
                                         sateen_builder *build, void *argument)
{
    return absent();
}

sateen_status sateen_cuda_kernel_find(sateen_cuda *cuda, sateen_cuda_module *module,
                                      const char *name, int threads, int shared_bytes,
                                      sateen_cuda_kernel *out)
{
    return absent();
}

sateen_status sateen_cuda_launch(sateen_cuda *cuda, const sateen_cuda_kernel *kernel,
                                 int64_t blocks, const void *arguments)
{
    return absent();
}

sateen_status sateen_cuda_launch_early(sateen_cuda *cuda, const sateen_cuda_kernel *kernel,
                                       int64_t blocks, const void *arguments)
{
    return absent();
}

sateen_status sateen_cuda_launch_together(sateen_cuda *cuda, const sateen_cuda_kernel *kernel,
                                          int64_t blocks, const void *arguments)
{
    return absent();
}

sateen_status sateen_cuda_graph_record(sateen_cuda *cuda, sateen_status (*queue)(void *user),
                                       void *user, sateen_cuda_graph **out)
{
    return absent();
}

sateen_status sateen_cuda_graph_replay(sateen_cuda *cuda, sateen_cuda_graph *graph)
{
    return absent();
}

void sateen_cuda_graph_destroy(sateen_cuda *cuda, sateen_cuda_graph *graph)
{
}

sateen_status sateen_cuda_event_create(sateen_cuda *cuda, sateen_cuda_event **out)
{
    return absent();
}

void sateen_cuda_event_destroy(sateen_cuda *cuda, sateen_cuda_event *event)
{
}

sateen_status sateen_cuda_event_mark(sateen_cuda *cuda, sateen_cuda_event *event)
{
    return absent();
}

sateen_status sateen_cuda_event_wait(sateen_cuda *cuda, sateen_cuda_event *event)
{
    return absent();
}

sateen_status sateen_cuda_event_follow(sateen_cuda *cuda, sateen_cuda_event *event)
{
    return absent();
}

sateen_status sateen_cuda_timer_start(sateen_cuda *cuda)
{
    return absent();
}

sateen_status sateen_cuda_timer_stop(sateen_cuda *cuda, double *seconds)
{
    return absent();
}
