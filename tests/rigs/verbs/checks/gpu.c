// Checks the stand-in CUDA driver and GPUDirect. Runs on a host with two adapters and their GPUs,
// where the second adapter has `slow-gpu` 10.
#include "cuda/driver.h"
#include "pair.h"

#include <dlfcn.h>
#include <hwloc.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(name) static void name(__attribute__((unused)) void **state)
#define CUDA(name) ((__typeof__(&(name)))dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

enum {
    ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE,
    GPU_BYTES = 1 << 20
};

// Makes the context current of the GPU that hwloc finds under the adapter's PCIe switch.
static void use_gpu_of(const char *adapter)
{
    hwloc_topology_t topology;
    hwloc_topology_init(&topology);
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    assert_int_equal(hwloc_topology_load(topology), 0);
    hwloc_obj_t device = NULL;
    do
        assert_non_null(device = hwloc_get_next_osdev(topology, device));
    while (strcmp(device->name, adapter) != 0);
    hwloc_obj_t gpu = device->parent->parent->next_sibling;
    assert_true(gpu && gpu->attr->pcidev.vendor_id == 0x10de);
    char address[32];
    snprintf(address, sizeof address, "0000:%02x:%02x.0", gpu->attr->pcidev.bus,
             gpu->attr->pcidev.dev);
    hwloc_topology_destroy(topology);
    int number;
    struct gpu *context;
    assert_int_equal(CUDA(cuDeviceGetByPCIBusId)(&number, address), 0);
    assert_int_equal(CUDA(cuDevicePrimaryCtxRetain)(&context, number), 0);
    assert_int_equal(CUDA(cuCtxSetCurrent)(context), 0);
}

static uint64_t allocate_beside(const char *adapter)
{
    uint64_t address;
    use_gpu_of(adapter);
    assert_int_equal(CUDA(cuMemAlloc_v2)(&address, GPU_BYTES), 0);
    return address;
}

CHECK(the_driver_refuses_what_cuda_refuses)
{
    uint64_t address;
    int fd, ends[2];
    assert_int_equal(CUDA(cuMemAlloc_v2)(&address, 1), CUDA_ERROR_NOT_INITIALIZED);
    assert_int_equal(CUDA(cuInit)(0), 0);
    assert_int_equal(CUDA(cuMemAlloc_v2)(&address, 1), CUDA_ERROR_INVALID_CONTEXT);
    address = allocate_beside("mlx5_0");
    assert_int_equal(CUDA(cuMemGetHandleForAddressRange)(&fd, address + 8, 4096, 1, 0),
                     CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(pipe(ends), 0);
    assert_true(write(ends[1], (void *)(uintptr_t)address, 1) < 0 && errno == EFAULT);
    assert_true(!ibv_reg_dmabuf_mr(near.pd, 0, 0, 0, -1, 0) && errno == EBADF);
    void *function;
    assert_int_equal(CUDA(cuGetProcAddress)("cuMemAlloc", &function, 12000, 0), 0);
    assert_true(function == (void *)CUDA(cuMemAlloc_v2));
}

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

CHECK(data_goes_from_gpu_to_gpu_at_the_slow_paths_rate)
{
    int fd;
    uint64_t source = allocate_beside("mlx5_0"), target = allocate_beside("mlx5_1");
    assert_int_equal(CUDA(cuMemsetD8_v2)(source, 7, GPU_BYTES), 0);
    assert_int_equal(CUDA(cuMemGetHandleForAddressRange)(&fd, target, GPU_BYTES, 1, 0), 0);
    struct ibv_mr *from = ibv_reg_mr(near.pd, (void *)(uintptr_t)source, GPU_BYTES, ACCESS);
    struct ibv_mr *to = ibv_reg_dmabuf_mr(far.pd, 0, GPU_BYTES, target, fd, ACCESS);
    assert_true(from && to && !close(fd));
    pair_connect();
    struct ibv_sge data = {source, GPU_BYTES, from->lkey};
    struct ibv_send_wr *bad, wr = {.sg_list = &data,
                                   .num_sge = 1,
                                   .opcode = IBV_WR_RDMA_WRITE,
                                   .send_flags = IBV_SEND_SIGNALED,
                                   .wr.rdma = {target, to->rkey}};
    double start_s = now_s();
    assert_int_equal(ibv_post_send(near.qp, &wr, &bad), 0);
    assert_int_equal(await(&near).status, IBV_WC_SUCCESS);
    assert_true(GPU_BYTES / (now_s() - start_s) < 0.101e9);
    assert_int_equal(CUDA(cuMemcpyDtoH_v2)(far.buffer, target + GPU_BYTES - 8, 8), 0);
    assert_int_equal(far.buffer[7], 7);
    assert_int_equal(ibv_dereg_mr(from) || ibv_dereg_mr(to), 0);
}

// With an argument, prints which ways to register GPU memory the host has.
static int list_ways(void)
{
    int fd = -1;
    if (!dlopen("libcuda.so.1", RTLD_NOW) || CUDA(cuInit)(0) || pair_open(NULL))
        return 1;
    uint64_t address = allocate_beside("mlx5_0");
    if (!CUDA(cuMemGetHandleForAddressRange)(&fd, address, GPU_BYTES, 1, 0) &&
        ibv_reg_dmabuf_mr(near.pd, 0, GPU_BYTES, address, fd, ACCESS))
        puts("dma-buf");
    if (ibv_reg_mr(near.pd, (void *)(uintptr_t)address, GPU_BYTES, ACCESS))
        puts("peermem");
    return 0;
}

int main(int argc, __attribute__((unused)) char **argv)
{
#define ON_PAIR(name) cmocka_unit_test_setup_teardown(name, pair_open, pair_close)
    const struct CMUnitTest checks[] = {
        ON_PAIR(the_driver_refuses_what_cuda_refuses),
        ON_PAIR(data_goes_from_gpu_to_gpu_at_the_slow_paths_rate),
    };
    return argc > 1 ? list_ways() : cmocka_run_group_tests(checks, NULL, NULL);
}
