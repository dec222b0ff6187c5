/* The part of the CUDA driver's interface that GPU buffers use, as cuda.h declares it. */
#ifndef MEMORY_CUDA_DRIVER_H
#define MEMORY_CUDA_DRIVER_H

#include "ibmatrix/base.h"

typedef unsigned cuda_result; /* 0 is success */
typedef unsigned long long cuda_address;
typedef struct CUctx_st *cuda_context;

enum {
    CUDA_NO_DEVICE = 100,
    CUDA_ATTRIBUTE_DMA_BUF_SUPPORTED = 124,
    CUDA_HANDLE_DMA_BUF = 1,
    CUDA_FLUSH_CURRENT_CONTEXT = 0,
    CUDA_FLUSH_TO_OWNER = 100
};

struct cuda_driver {
    cuda_result (*cuInit)(unsigned flags);
    cuda_result (*cuGetErrorName)(cuda_result result, const char **name);
    cuda_result (*cuDeviceGetByPCIBusId)(int *device, const char *address);
    cuda_result (*cuDeviceGetAttribute)(int *value, unsigned attribute, int device);
    cuda_result (*cuDevicePrimaryCtxRetain)(cuda_context *context, int device);
    cuda_result (*cuDevicePrimaryCtxRelease_v2)(int device);
    cuda_result (*cuCtxSetCurrent)(cuda_context context);
    cuda_result (*cuCtxSynchronize)(void);
    cuda_result (*cuMemAlloc_v2)(cuda_address *address, size_t size);
    cuda_result (*cuMemFree_v2)(cuda_address address);
    cuda_result (*cuMemcpyHtoD_v2)(cuda_address to, const void *from, size_t size);
    cuda_result (*cuMemcpyDtoH_v2)(void *to, cuda_address from, size_t size);
    /* These two are NULL in older drivers. */
    cuda_result (*cuFlushGPUDirectRDMAWrites)(unsigned target, unsigned scope);
    cuda_result (*cuMemGetHandleForAddressRange)(void *handle, cuda_address address, size_t size,
                                                 unsigned type, unsigned long long flags);
};

/* Loads the library on the first call. NULL when it cannot be. Thread-safe. */
const struct cuda_driver *cuda_driver(struct error *error);
/* Such as CUDA_ERROR_OUT_OF_MEMORY. */
const char *cuda_result_name(cuda_result result);

#endif
