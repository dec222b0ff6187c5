// The part of CUDA's driver interface that the stand-in has. The numbers are those of cuda.h.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_INVALID_VALUE = 1,
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_NOT_INITIALIZED = 3,
    CUDA_ERROR_NO_DEVICE = 100,
    CUDA_ERROR_INVALID_DEVICE = 101,
    CUDA_ERROR_INVALID_CONTEXT = 201,
    CUDA_ERROR_NOT_FOUND = 500,
    CUDA_ERROR_NOT_SUPPORTED = 801,
};

enum {
    ATTRIBUTE_PCI_BUS = 33,
    ATTRIBUTE_PCI_DEVICE = 34,
    ATTRIBUTE_GPU_DIRECT_RDMA = 116,
    ATTRIBUTE_DMA_BUF = 124,
    HANDLE_DMA_BUF_FD = 1,
};

struct gpu;

int cuInit(unsigned flags);
int cuDriverGetVersion(int *version);
int cuGetErrorName(int error, const char **name);
int cuGetErrorString(int error, const char **text);
int cuGetProcAddress(const char *name, void **function, int version, uint64_t flags);

int cuDeviceGetCount(int *count);
int cuDeviceGet(int *device, int ordinal);
int cuDeviceGetByPCIBusId(int *device, const char *address);
int cuDeviceGetPCIBusId(char *address, int size, int device);
int cuDeviceGetName(char *name, int size, int device);
int cuDeviceGetAttribute(int *value, int attribute, int device);

int cuDevicePrimaryCtxRetain(struct gpu **context, int device);
int cuDevicePrimaryCtxRelease_v2(int device);
int cuCtxCreate_v2(struct gpu **context, unsigned flags, int device);
int cuCtxDestroy_v2(struct gpu *context);
int cuCtxSetCurrent(struct gpu *context);
int cuCtxGetCurrent(struct gpu **context);
int cuCtxSynchronize(void);

int cuMemAlloc_v2(uint64_t *address, size_t bytes);
int cuMemFree_v2(uint64_t address);
int cuMemcpyHtoD_v2(uint64_t target, const void *source, size_t bytes);
int cuMemcpyDtoH_v2(void *target, uint64_t source, size_t bytes);
int cuMemsetD8_v2(uint64_t target, unsigned char value, size_t bytes);
int cuPointerSetAttribute(const void *value, int attribute, uint64_t address);
int cuMemGetHandleForAddressRange(void *handle, uint64_t address, size_t bytes, int type,
                                  unsigned long long flags);
