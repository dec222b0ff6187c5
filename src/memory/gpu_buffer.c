/* Buffers in an NVIDIA GPU's memory, which the CPU reaches only through the driver's copies. */
#include "cuda_driver.h"
#include "ibmatrix/buffer.h"

#include <errno.h>
#include <unistd.h>

enum {
    /* A multiple of every host page size too. */
    GPU_PAGE_BYTES = 64 * 1024
};

struct gpu_allocation {
    const struct cuda_driver *cuda;
    int device;
    cuda_context context;
    cuda_address allocated; /* at or below the buffer's address */
};

static uint64_t whole_pages(uint64_t bytes)
{
    return (bytes + GPU_PAGE_BYTES - 1) / GPU_PAGE_BYTES * GPU_PAGE_BYTES;
}

/* A context is current for one thread, so each operation starts with this. */
static cuda_result enter_context(const struct gpu_allocation *gpu)
{
    return gpu->cuda->cuCtxSetCurrent(gpu->context);
}

static bool succeeded(cuda_result result, const char *call, struct roster_port *port)
{
    return !result || roster_port_fail(port, TROUBLE_GPU, "%s: %s", call, cuda_result_name(result));
}

static bool open_gpu(struct gpu_allocation *gpu, struct roster_port *port)
{
    struct error error;
    const struct cuda_driver *cuda = gpu->cuda = cuda_driver(&error);
    if (!cuda)
        return roster_port_fail(port, TROUBLE_NO_GPU_DRIVER, "%s", error.text);
    cuda_result result = cuda->cuInit(0);
    if (result)
        return roster_port_fail(port,
                                result == CUDA_NO_DEVICE ? TROUBLE_NO_GPU : TROUBLE_NO_GPU_DRIVER,
                                "cuInit: %s", cuda_result_name(result));
    result = cuda->cuDeviceGetByPCIBusId(&gpu->device, port->gpu);
    if (result)
        return roster_port_fail(port, TROUBLE_NO_GPU, "cuDeviceGetByPCIBusId: %s",
                                cuda_result_name(result));
    cuda_context context;
    if (!succeeded(cuda->cuDevicePrimaryCtxRetain(&context, gpu->device),
                   "cuDevicePrimaryCtxRetain", port))
        return false;
    gpu->context = context;
    return succeeded(enter_context(gpu), "cuCtxSetCurrent", port);
}

static bool allocate(struct buffer *buffer, struct roster_port *port)
{
    struct gpu_allocation *gpu = buffer->gpu = memory_new(1, sizeof *gpu);
    if (!open_gpu(gpu, port))
        return false;
    /* A dma-buf is made of whole pages, but an allocation need not start on one. */
    buffer->bytes = whole_pages(buffer->bytes);
    cuda_address allocated;
    if (!succeeded(gpu->cuda->cuMemAlloc_v2(&allocated, buffer->bytes + GPU_PAGE_BYTES),
                   "cuMemAlloc", port))
        return false;
    gpu->allocated = allocated;
    buffer->address = whole_pages(allocated);
    return true;
}

static bool register_dma_buf(struct buffer *buffer, struct ibv_pd *pd, struct error *error)
{
    const struct gpu_allocation *gpu = buffer->gpu;
    const struct cuda_driver *cuda = gpu->cuda;
    int is_supported = 0, descriptor = -1;
    if (!cuda->cuMemGetHandleForAddressRange ||
        cuda->cuDeviceGetAttribute(&is_supported, CUDA_ATTRIBUTE_DMA_BUF_SUPPORTED, gpu->device) ||
        !is_supported)
        return error_set(error, "the GPU's driver offers no dma-buf");
    cuda_result result = enter_context(gpu);
    if (!result)
        result = cuda->cuMemGetHandleForAddressRange(&descriptor, buffer->address, buffer->bytes,
                                                     CUDA_HANDLE_DMA_BUF, 0);
    if (result)
        return error_set(error, "the GPU's driver gave no dma-buf (%s)", cuda_result_name(result));
    buffer->mr =
        ibv_reg_dmabuf_mr(pd, 0, buffer->bytes, buffer->address, descriptor, BUFFER_ACCESS);
    int cause = errno;
    close(descriptor);
    return buffer->mr || error_set(error, "the adapter takes no dma-buf (%s)", strerror(cause));
}

static bool is_peermem_loaded(void)
{
    static const char *const files[] = {"/sys/module/nvidia_peermem/version",
                                        "/sys/kernel/mm/memory_peers/nv_mem/version",
                                        "/sys/kernel/mm/memory_peers/nv_mem_nc/version"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (access(files[i], F_OK) == 0)
            return true;
    return false;
}

static bool register_peermem(struct buffer *buffer, struct ibv_pd *pd, struct error *error)
{
    if (!is_peermem_loaded())
        return error_set(error, "nvidia_peermem is not loaded");
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    buffer->mr = ibv_reg_mr(pd, (void *)(uintptr_t)buffer->address, buffer->bytes, BUFFER_ACCESS);
    return buffer->mr || error_set(error, "nvidia_peermem failed (%s)", strerror(errno));
}

static bool register_with(struct buffer *buffer, struct ibv_pd *pd, struct roster_port *port)
{
    struct error dma_buf, peermem;
    if (register_dma_buf(buffer, pd, &dma_buf))
        port->gpu_access = GPU_ACCESS_DMA_BUF;
    else if (register_peermem(buffer, pd, &peermem))
        port->gpu_access = GPU_ACCESS_PEERMEM;
    else
        roster_port_fail(port, TROUBLE_NO_GPUDIRECT, "%s, and %s", dma_buf.text, peermem.text);
    return buffer->mr;
}

/* A copy from pageable memory may return while its bytes are still on their way to the GPU. */
static bool fill(struct buffer *buffer, size_t offset, const void *bytes, size_t size)
{
    const struct gpu_allocation *gpu = buffer->gpu;
    return !enter_context(gpu) &&
           !gpu->cuda->cuMemcpyHtoD_v2(buffer->address + offset, bytes, size) &&
           !gpu->cuda->cuCtxSynchronize();
}

static const char *read_back(struct buffer *buffer, size_t offset, size_t size, char *scratch)
{
    const struct gpu_allocation *gpu = buffer->gpu;
    if (enter_context(gpu))
        return NULL;
    /* Writes that are still on their way would look like corruption. A GPU that has no such flush
     * refuses the call, and then only the order of the copy after them is relied on. */
    if (gpu->cuda->cuFlushGPUDirectRDMAWrites)
        gpu->cuda->cuFlushGPUDirectRDMAWrites(CUDA_FLUSH_CURRENT_CONTEXT, CUDA_FLUSH_TO_OWNER);
    return gpu->cuda->cuMemcpyDtoH_v2(scratch, buffer->address + offset, size) ? NULL : scratch;
}

static void free_buffer(struct buffer *buffer)
{
    struct gpu_allocation *gpu = buffer->gpu;
    if (buffer->mr)
        ibv_dereg_mr(buffer->mr);
    if (gpu && gpu->allocated && !enter_context(gpu))
        gpu->cuda->cuMemFree_v2(gpu->allocated);
    if (gpu && gpu->context)
        gpu->cuda->cuDevicePrimaryCtxRelease_v2(gpu->device);
    free(gpu);
}

const struct buffer_ops buffer_in_gpu = {allocate, register_with, fill, read_back, free_buffer};
