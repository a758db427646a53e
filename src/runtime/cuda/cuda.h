/* One GPU and one stream. Every call makes the device's primary context current only while it
 * runs, and all work goes on the stream. */
#ifndef SATEEN_RUNTIME_CUDA_H
#define SATEEN_RUNTIME_CUDA_H

#include "sateen/status.h"

typedef struct sateen_cuda sateen_cuda;

typedef struct {
    char name[256];
    int multiprocessors;
    int shared_bytes; /* The most shared memory that one block can have. */
    int l2_bytes;
} sateen_cuda_device;

/* What has been asked of a sateen_cuda since it was opened. A replay counts as one launch. */
typedef struct {
    int64_t compilations, disk_hits, allocations, copies, launches, synchronizations;
} sateen_cuda_counts;

/* Zero if there is no driver. */
int sateen_cuda_device_count(void);

/* Gives SATEEN_UNAVAILABLE, with the reason, if there is no such GPU to use. A NULL
 * `cache_directory` means the default. */
sateen_status sateen_cuda_open(int ordinal, void *stream, const char *cache_directory,
                               sateen_cuda **out);
/* The same GPU with a new stream, which only events order against others. Memory, kernels and
 * events of `cuda` can be used with it. */
sateen_status sateen_cuda_open_beside(const sateen_cuda *cuda, sateen_cuda **out);
/* Accepts NULL. Waits for the work that is queued. */
void sateen_cuda_close(sateen_cuda *cuda);
const sateen_cuda_device *sateen_cuda_describe(const sateen_cuda *cuda);
void *sateen_cuda_stream(const sateen_cuda *cuda);
sateen_cuda_counts sateen_cuda_count(const sateen_cuda *cuda);
sateen_status sateen_cuda_synchronize(sateen_cuda *cuda);

/* Makes the context current for another library's calls. Leave it if this gave true. */
bool sateen_cuda_enter(sateen_cuda *cuda);
void sateen_cuda_leave(void);
/* If the thread has no current context, makes this one current for good, as cudaSetDevice() does.
 */
sateen_status sateen_cuda_bind(sateen_cuda *cuda);

/* The bytes of the GPU's memory that no process uses, and all of them. Zero on failure. */
void sateen_cuda_memory(sateen_cuda *cuda, size_t *available, size_t *total);
/* Both kinds of release accept NULL, and wait for the work that is queued. */
sateen_status sateen_cuda_alloc(sateen_cuda *cuda, size_t bytes, void **out);
void sateen_cuda_free(sateen_cuda *cuda, void *memory);
/* Page-locked host memory, which kernels can also reach at the same address. */
sateen_status sateen_cuda_alloc_pinned(sateen_cuda *cuda, size_t bytes, void **out);
void sateen_cuda_free_pinned(sateen_cuda *cuda, void *memory);

/* Queued. Either end may be host or device memory; a host end must last until the copy ends. */
sateen_status sateen_cuda_copy(sateen_cuda *cuda, void *to, const void *from, size_t bytes);
sateen_status sateen_cuda_zero(sateen_cuda *cuda, void *memory, size_t bytes);

/* Fails, naming `what`, unless the bytes are device or managed memory of this GPU. */
sateen_status sateen_cuda_check_memory(sateen_cuda *cuda, const void *memory, size_t bytes,
                                       const char *what);

typedef struct sateen_cuda_module sateen_cuda_module;

/* Compiles `source`, or finds it among the loaded modules or in the disk cache. The source may
 * include any file of a kernels/ folder by its path under src/. Multiplications and additions are
 * fused only where it calls fma(). A compile error is SATEEN_GPU, with the file and line that
 * #line gave. SATEEN_UNAVAILABLE means that NVRTC is needed and absent. */
sateen_status sateen_cuda_module_acquire(sateen_cuda *cuda, const char *source,
                                         sateen_cuda_module **out);
/* Accepts NULL. Kernels that are already queued still run. */
void sateen_cuda_module_release(sateen_cuda *cuda, sateen_cuda_module *module);

/* Calls `build` for each index, on up to `threads` threads that take turns. A turn ends only for a
 * compilation, so those overlap and nothing else does. Gives the failure of the lowest index.
 * A builder runs in the default floating-point mode, and may call this too. */
typedef sateen_status sateen_builder(void *argument, int index);
sateen_status sateen_cuda_build_together(sateen_cuda *cuda, int threads, int count,
                                         sateen_builder *build, void *argument);

/* Valid while its module is held. */
typedef struct {
    void *function;
    int threads;         /* In a block. */
    int shared_bytes;    /* Behind SATEEN_SHARED(). */
    int resident_blocks; /* How many the whole GPU runs at once. */
} sateen_cuda_kernel;

sateen_status sateen_cuda_kernel_find(sateen_cuda *cuda, sateen_cuda_module *module,
                                      const char *name, int threads, int shared_bytes,
                                      sateen_cuda_kernel *out);

/* Queues 1 to 2^31 - 1 blocks. `arguments` is the kernel's one struct, which is copied at once. */
sateen_status sateen_cuda_launch(sateen_cuda *cuda, const sateen_cuda_kernel *kernel,
                                 int64_t blocks, const void *arguments);

/* As above, but the blocks may start while the kernel ahead still runs, which hides the gap between
 * the two. The kernel must follow kernels/early.cuh. */
sateen_status sateen_cuda_launch_early(sateen_cuda *cuda, const sateen_cuda_kernel *kernel,
                                       int64_t blocks, const void *arguments);

/* As sateen_cuda_launch(), but all blocks run at once, so they may wait for each other in a loop
 * that calls __nanosleep(). There may be at most `resident_blocks` of them. */
sateen_status sateen_cuda_launch_together(sateen_cuda *cuda, const sateen_cuda_kernel *kernel,
                                          int64_t blocks, const void *arguments);

/* Launches, copies and zeroings that can be queued again with one call. */
typedef struct sateen_cuda_graph sateen_cuda_graph;

/* Keeps the work that `queue` queues, without running it. `queue` must not allocate, wait, or copy
 * host memory that is not pinned. The graph is valid while its memory and modules are held. */
sateen_status sateen_cuda_graph_record(sateen_cuda *cuda, sateen_status (*queue)(void *user),
                                       void *user, sateen_cuda_graph **out);
sateen_status sateen_cuda_graph_replay(sateen_cuda *cuda, sateen_cuda_graph *graph);
/* Accepts NULL. Replays that are already queued still run. */
void sateen_cuda_graph_destroy(sateen_cuda *cuda, sateen_cuda_graph *graph);

/* A place in a stream. One that was never marked counts as reached. */
typedef struct sateen_cuda_event sateen_cuda_event;

sateen_status sateen_cuda_event_create(sateen_cuda *cuda, sateen_cuda_event **out);
/* Accepts NULL. */
void sateen_cuda_event_destroy(sateen_cuda *cuda, sateen_cuda_event *event);
/* Moves the event to the end of what is queued now. */
sateen_status sateen_cuda_event_mark(sateen_cuda *cuda, sateen_cuda_event *event);
/* Blocks the host until the event is reached. */
sateen_status sateen_cuda_event_wait(sateen_cuda *cuda, sateen_cuda_event *event);
/* Holds back the work queued from now on, but not the host, until the event is reached. */
sateen_status sateen_cuda_event_follow(sateen_cuda *cuda, sateen_cuda_event *event);

/* Starts a clock on the stream. Stopping it waits for the work queued in between. */
sateen_status sateen_cuda_timer_start(sateen_cuda *cuda);
sateen_status sateen_cuda_timer_stop(sateen_cuda *cuda, double *seconds);

#endif
