// A stand-in for libcuda.so.1. It has the GPUs of the simulated host's PCI tree, and one context
// for each.
#include "driver.h"
#include "common/gpu_memory.h"

#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_GPUS = 32,
    PAGE_BYTES = 4096
};

// The launcher marks each GPU's folder with this file.
#define GPU_MARKS "/sys/bus/pci/devices/*/.gpu"

static struct gpu {
    uint32_t bus, slot;
    _Atomic int users;
} gpus[MAX_GPUS];
static _Atomic int gpu_count;
static _Thread_local struct gpu *current;

static bool parse_address(const char *text, uint32_t *bus, uint32_t *slot)
{
    unsigned domain;
    return sscanf(text, "%x:%x:%x", &domain, bus, slot) == 3
               ? !domain
               : sscanf(text, "%x:%x", bus, slot) == 2;
}

// CUDA's numbers need not follow the PCI addresses, so here they run the other way.
static void find_gpus(void)
{
    glob_t marks;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (glob(GPU_MARKS, 0, NULL, &marks))
        return;
    int count = 0;
    for (size_t i = 0; i < marks.gl_pathc && count < MAX_GPUS; i++) {
        char list[256], wanted[32];
        snprintf(list, sizeof list, ",%s,", visible ? visible : "");
        snprintf(wanted, sizeof wanted, ",%zu,", i);
        const char *address = strstr(marks.gl_pathv[marks.gl_pathc - 1 - i], "/devices/0000:");
        if (address && (!visible || strstr(list, wanted)))
            count +=
                parse_address(address + strlen("/devices/"), &gpus[count].bus, &gpus[count].slot);
    }
    globfree(&marks);
    gpu_count = count;
}

int cuInit(unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    pthread_once(&once, find_gpus);
    return gpu_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

int cuDriverGetVersion(int *version)
{
    *version = 12040;
    return CUDA_SUCCESS;
}

int cuGetErrorName(int error, const char **name)
{
#define NAME(code) [code] = #code
    static const char *const names[] = {
        NAME(CUDA_SUCCESS),
        NAME(CUDA_ERROR_INVALID_VALUE),
        NAME(CUDA_ERROR_OUT_OF_MEMORY),
        NAME(CUDA_ERROR_NOT_INITIALIZED),
        NAME(CUDA_ERROR_NO_DEVICE),
        NAME(CUDA_ERROR_INVALID_DEVICE),
        NAME(CUDA_ERROR_INVALID_CONTEXT),
        NAME(CUDA_ERROR_NOT_FOUND),
        NAME(CUDA_ERROR_NOT_SUPPORTED),
    };
#undef NAME
    *name = (size_t)error < sizeof names / sizeof *names ? names[error] : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

int cuGetErrorString(int error, const char **text)
{
    return cuGetErrorName(error, text);
}

int cuGetProcAddress(const char *name, void **function, int version, uint64_t flags)
{
    (void)version, (void)flags;
    char newer[64];
    snprintf(newer, sizeof newer, "%s_v2", name);
    *function = dlsym(RTLD_DEFAULT, newer);
    if (!*function)
        *function = dlsym(RTLD_DEFAULT, name);
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

static int check_device(int device)
{
    if (!gpu_count)
        return CUDA_ERROR_NOT_INITIALIZED;
    return device >= 0 && device < gpu_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

static int check_context(void)
{
    if (!gpu_count)
        return CUDA_ERROR_NOT_INITIALIZED;
    return current && current->users ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

int cuDeviceGetCount(int *count)
{
    *count = gpu_count;
    return check_device(0);
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return check_device(ordinal);
}

int cuDeviceGetByPCIBusId(int *device, const char *address)
{
    uint32_t bus, slot;
    if (!parse_address(address, &bus, &slot))
        return CUDA_ERROR_INVALID_VALUE;
    int found = 0;
    while (found < gpu_count && (gpus[found].bus != bus || gpus[found].slot != slot))
        found++;
    return cuDeviceGet(device, found);
}

int cuDeviceGetPCIBusId(char *address, int size, int device)
{
    if (!check_device(device))
        snprintf(address, size, "0000:%02X:%02X.0", gpus[device].bus, gpus[device].slot);
    return check_device(device);
}

int cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, size, "Simulated GPU");
    return check_device(device);
}

static bool has_dma_buf(void)
{
    return !access("/sys/module/nvidia/.dma-buf", F_OK);
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    if (check_device(device))
        return check_device(device);
    *value = attribute == ATTRIBUTE_PCI_BUS      ? (int)gpus[device].bus
             : attribute == ATTRIBUTE_PCI_DEVICE ? (int)gpus[device].slot
             : attribute == ATTRIBUTE_DMA_BUF    ? has_dma_buf()
                                                 : attribute == ATTRIBUTE_GPU_DIRECT_RDMA;
    return CUDA_SUCCESS;
}

int cuDevicePrimaryCtxRetain(struct gpu **context, int device)
{
    if (check_device(device))
        return check_device(device);
    *context = &gpus[device];
    gpus[device].users++;
    return CUDA_SUCCESS;
}

int cuDevicePrimaryCtxRelease_v2(int device)
{
    return check_device(device) ? check_device(device) : cuCtxDestroy_v2(&gpus[device]);
}

int cuCtxCreate_v2(struct gpu **context, unsigned flags, int device)
{
    (void)flags;
    int error = cuDevicePrimaryCtxRetain(context, device);
    return error ? error : cuCtxSetCurrent(*context);
}

int cuCtxDestroy_v2(struct gpu *context)
{
    if (!context || !context->users)
        return CUDA_ERROR_INVALID_CONTEXT;
    context->users--;
    return CUDA_SUCCESS;
}

int cuCtxSetCurrent(struct gpu *context)
{
    current = context;
    return check_device(0);
}

int cuCtxGetCurrent(struct gpu **context)
{
    *context = current;
    return check_device(0);
}

int cuCtxSynchronize(void)
{
    return check_context();
}

int cuMemAlloc_v2(uint64_t *address, size_t bytes)
{
    if (check_context() || !bytes)
        return check_context() ? check_context() : CUDA_ERROR_INVALID_VALUE;
    *address = rig_gpu_allocate(bytes, current->bus);
    return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

int cuMemFree_v2(uint64_t address)
{
    if (check_context())
        return check_context();
    return rig_gpu_free(address) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static int find_contents(void **contents, uint64_t address, size_t bytes)
{
    *contents = rig_gpu_contents(address, bytes, &(uint32_t){0});
    if (check_context())
        return check_context();
    return *contents ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

int cuMemcpyHtoD_v2(uint64_t target, const void *source, size_t bytes)
{
    void *contents;
    int error = find_contents(&contents, target, bytes);
    if (!error)
        memcpy(contents, source, bytes);
    return error;
}

int cuMemcpyDtoH_v2(void *target, uint64_t source, size_t bytes)
{
    void *contents;
    int error = find_contents(&contents, source, bytes);
    if (!error)
        memcpy(target, contents, bytes);
    return error;
}

int cuMemsetD8_v2(uint64_t target, unsigned char value, size_t bytes)
{
    void *contents;
    int error = find_contents(&contents, target, bytes);
    if (!error)
        memset(contents, value, bytes);
    return error;
}

int cuPointerSetAttribute(const void *value, int attribute, uint64_t address)
{
    (void)value, (void)attribute;
    return find_contents(&(void *){NULL}, address, 1);
}

int cuMemGetHandleForAddressRange(void *handle, uint64_t address, size_t bytes, int type,
                                  unsigned long long flags)
{
    int error = find_contents(&(void *){NULL}, address, bytes);
    if (error)
        return error;
    // The flag that asks for a PCIe mapping is newer than this driver.
    if (type != HANDLE_DMA_BUF_FD || flags || !bytes || (address | bytes) % PAGE_BYTES)
        return CUDA_ERROR_INVALID_VALUE;
    if (!has_dma_buf())
        return CUDA_ERROR_NOT_SUPPORTED;
    int fd = memfd_create("dma-buf", MFD_CLOEXEC);
    *(int *)handle = fd;
    struct dma_buf range = {address, bytes};
    return write(fd, &range, sizeof range) > 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}
