/** Where work runs, and memory there.
 *
 *  Every array passed to an operation lies in the memory of that operation's context: host memory
 *  for the CPU, device memory for CUDA. One thread at a time may use a context and its objects. */
#ifndef SATEEN_CONTEXT_H
#define SATEEN_CONTEXT_H

#include "sateen/status.h"

typedef struct sateen_context sateen_context;

typedef enum { SATEEN_DEVICE_CPU = 0, SATEEN_DEVICE_CUDA } sateen_device;

typedef enum {
    SATEEN_ISA_AUTO = 0,
    SATEEN_ISA_BASELINE,
    SATEEN_ISA_AVX2,
    SATEEN_ISA_AVX512,
} sateen_isa;

/** Zero selects a field's default. */
typedef struct {
    size_t struct_size;
    sateen_device device; /**< Default: the CPU. CUDA never falls back to it. */
    int gpu;              /**< The CUDA device's ordinal. */
    int threads;          /**< At most SATEEN_MAX_THREADS. Default: OpenMP's count. */
    sateen_isa isa;       /**< Default: $SATEEN_ISA, or else the best that the processor has. */
    void *stream;         /**< A cudaStream_t, borrowed. Default: CUDA's legacy default stream. */
    /** Where compiled GPU kernels are kept; "" keeps none. Default: $SATEEN_CACHE_DIR, or else
     *  sateen/ in $XDG_CACHE_HOME or ~/.cache. */
    const char *cache_directory;
} sateen_context_options;
#define SATEEN_CONTEXT_OPTIONS(...) SATEEN_OPTIONS(sateen_context_options, __VA_ARGS__)
#define SATEEN_MAX_THREADS 1024

/** The number of CUDA devices: zero if the driver is missing or the build has no CUDA back end. */
SATEEN_API int sateen_gpu_count(void);

/** Creates a context, which must outlive the objects made on it. NULL options mean all defaults.
 *  On failure `*out` is NULL; SATEEN_UNAVAILABLE means that the device is absent. */
SATEEN_API sateen_status sateen_context_create(const sateen_context_options *options,
                                               sateen_context **out);
/** Like every destructor here, this accepts NULL. */
SATEEN_API void sateen_context_destroy(sateen_context *ctx);

SATEEN_API sateen_device sateen_context_device(const sateen_context *ctx);
SATEEN_API int sateen_context_threads(const sateen_context *ctx);
/** "baseline", "avx2" or "avx512". */
SATEEN_API const char *sateen_context_isa_name(const sateen_context *ctx);
/** The GPU's product name, or "CPU". */
SATEEN_API const char *sateen_context_device_name(const sateen_context *ctx);

/** Waits for all queued work, and reports once the first fault that it met, such as a NaN. */
SATEEN_API sateen_status sateen_synchronize(sateen_context *ctx);

/** Allocates uninitialised memory on the context's device, aligned to 64 bytes. */
SATEEN_API sateen_status sateen_alloc(sateen_context *ctx, size_t bytes, void **out);
/** Releases what sateen_alloc() gave, once queued work has ended. Accepts NULL memory. */
SATEEN_API void sateen_free(sateen_context *ctx, void *memory);

/** Queues the zeroing of the context's memory. */
SATEEN_API sateen_status sateen_zero(sateen_context *ctx, void *memory, size_t bytes);
/** Queues a copy between two places in the context's memory that do not overlap. */
SATEEN_API sateen_status sateen_copy(sateen_context *ctx, void *to, const void *from, size_t bytes);
/** Copies host memory to the context's memory. `host` may be reused on return. */
SATEEN_API sateen_status sateen_upload(sateen_context *ctx, void *memory, const void *host,
                                       size_t bytes);
/** Copies the context's memory to the host, and then acts as sateen_synchronize(). */
SATEEN_API sateen_status sateen_download(sateen_context *ctx, void *host, const void *memory,
                                         size_t bytes);

#endif
