// GPU memory, which the preload library keeps for the stand-in CUDA driver and for verbs. Its
// addresses are mapped without any rights, and its contents lie elsewhere.
#pragma once

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)

// `bus` is the GPU's PCI bus. Returns 0 for want of memory.
uint64_t rig_gpu_allocate(size_t bytes, uint32_t bus);
// Returns whether an allocation started there.
_Bool rig_gpu_free(uint64_t address);
// The contents of a range, and its GPU's bus. NULL unless one allocation's pages hold it all.
void *rig_gpu_contents(uint64_t address, size_t bytes, uint32_t *bus);

#pragma GCC visibility pop

// What a dma-buf descriptor holds.
struct dma_buf {
    uint64_t address, bytes;
};
