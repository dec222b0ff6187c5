#include "cuda_driver.h"
#include "ibmatrix/library.h"

#include <pthread.h>

static struct cuda_driver driver;
static struct error load_error;
static bool is_loaded;

#define FUNCTION(function) .name = #function, .pointer = &driver.function

/* The names without _v2 are those of an older interface, with 32-bit addresses. */
static void load(void)
{
    static const struct library_function functions[] = {
        {FUNCTION(cuInit)},
        {FUNCTION(cuGetErrorName)},
        {FUNCTION(cuDeviceGetByPCIBusId)},
        {FUNCTION(cuDeviceGetAttribute)},
        {FUNCTION(cuDevicePrimaryCtxRetain)},
        {FUNCTION(cuDevicePrimaryCtxRelease_v2)},
        {FUNCTION(cuCtxSetCurrent)},
        {FUNCTION(cuCtxSynchronize)},
        {FUNCTION(cuMemAlloc_v2)},
        {FUNCTION(cuMemFree_v2)},
        {FUNCTION(cuMemcpyHtoD_v2)},
        {FUNCTION(cuMemcpyDtoH_v2)},
        {FUNCTION(cuFlushGPUDirectRDMAWrites), .is_optional = true},
        {FUNCTION(cuMemGetHandleForAddressRange), .is_optional = true},
    };
    /* libcuda.so, without the number, comes only with the development files. */
    is_loaded = library_load("libcuda.so.1", functions, COUNT_OF(functions), &load_error);
}

const struct cuda_driver *cuda_driver(struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    *error = load_error;
    return is_loaded ? &driver : NULL;
}

const char *cuda_result_name(cuda_result result)
{
    const char *name;
    return driver.cuGetErrorName(result, &name) ? "an unknown error" : name;
}
