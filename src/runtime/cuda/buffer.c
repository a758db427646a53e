/* Device and pinned memory. */
#include "runtime/cuda/driver.h"
#include "runtime/integer.h"

void sateen_cuda_memory(sateen_cuda *cuda, size_t *available, size_t *total)
{
    *available = *total = 0;
    SATEEN_DRIVER_CALL(cuda, cuMemGetInfo, available, total);
}

sateen_status sateen_cuda_alloc(sateen_cuda *cuda, size_t bytes, void **out)
{
    *out = NULL;
    cuda->counts.allocations++;
    CUdeviceptr memory = 0;
    CUresult result = bytes > PTRDIFF_MAX
                          ? CUDA_ERROR_OUT_OF_MEMORY
                          : SATEEN_DRIVER_CALL(cuda, cuMemAlloc, &memory, bytes ? bytes : 1);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
        size_t available, total;
        sateen_cuda_memory(cuda, &available, &total);
        return sateen_fail(SATEEN_NO_MEMORY,
                           "cannot allocate %zu bytes of GPU memory: %zu of %zu are free", bytes,
                           available, total);
    }
    *out = (void *)memory;
    return sateen_driver_status(result, "allocate GPU memory");
}

/* A fault met while waiting stays with the context, so the next call reports it. */
void sateen_cuda_free(sateen_cuda *cuda, void *memory)
{
    if (!memory) return;
    SATEEN_DRIVER_CALL(cuda, cuStreamSynchronize, cuda->stream);
    SATEEN_DRIVER_CALL(cuda, cuMemFree, (CUdeviceptr)memory);
}

sateen_status sateen_cuda_alloc_pinned(sateen_cuda *cuda, size_t bytes, void **out)
{
    *out = NULL;
    cuda->counts.allocations++;
    return SATEEN_DRIVER_DO(cuda, "allocate pinned host memory", cuMemHostAlloc, out,
                            bytes ? bytes : 1, CU_MEMHOSTALLOC_DEVICEMAP);
}

void sateen_cuda_free_pinned(sateen_cuda *cuda, void *memory)
{
    if (!memory) return;
    SATEEN_DRIVER_CALL(cuda, cuStreamSynchronize, cuda->stream);
    SATEEN_DRIVER_CALL(cuda, cuMemFreeHost, memory);
}

sateen_status sateen_cuda_copy(sateen_cuda *cuda, void *to, const void *from, size_t bytes)
{
    if (bytes == 0) return SATEEN_OK;
    cuda->counts.copies++;
    return SATEEN_DRIVER_DO(cuda, "copy GPU memory", cuMemcpyAsync, (CUdeviceptr)to,
                            (CUdeviceptr)from, bytes, cuda->stream);
}

sateen_status sateen_cuda_zero(sateen_cuda *cuda, void *memory, size_t bytes)
{
    if (bytes == 0) return SATEEN_OK;
    return SATEEN_DRIVER_DO(cuda, "zero GPU memory", cuMemsetD8Async, (CUdeviceptr)memory, 0, bytes,
                            cuda->stream);
}

sateen_status sateen_cuda_check_memory(sateen_cuda *cuda, const void *memory, size_t bytes,
                                       const char *what)
{
    if (bytes == 0) return SATEEN_OK;
    unsigned type = 0, is_managed = 0;
    int ordinal = 0;
    CUdeviceptr start = 0;
    size_t size = 0;
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&type, &is_managed, &ordinal, &start, &size};
    SATEEN_TRY(SATEEN_DRIVER_DO(cuda, "look up a pointer", cuPointerGetAttributes,
                                SATEEN_LENGTH(attributes), attributes, values,
                                (CUdeviceptr)memory));
    if (!is_managed && type != CU_MEMORYTYPE_DEVICE)
        return sateen_fail(SATEEN_INVALID, "%s is not device memory, but the context is on a GPU",
                           what);
    if (!is_managed && ordinal != cuda->ordinal)
        return sateen_fail(SATEEN_INVALID, "%s is on GPU %d, but the context is on GPU %d", what,
                           ordinal, cuda->ordinal);
    size_t room = start + size - (CUdeviceptr)memory;
    if (bytes > room)
        return sateen_fail(SATEEN_INVALID, "%s needs %zu bytes, but its allocation has only %zu",
                           what, bytes, room);
    return SATEEN_OK;
}
