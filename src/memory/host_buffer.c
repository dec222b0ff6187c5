/* Buffers in the host's own memory. */
#include "ibmatrix/buffer.h"

#include <sys/mman.h>

static bool allocate(struct buffer *buffer, struct roster_port *port)
{
    void *memory =
        mmap(NULL, buffer->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return roster_port_fail_call(port, "mmap");
    madvise(memory, buffer->bytes, MADV_HUGEPAGE);
    buffer->pointer = memory;
    buffer->address = (uintptr_t)memory;
    return true;
}

static bool register_with(struct buffer *buffer, struct ibv_pd *pd, struct roster_port *port)
{
    buffer->mr = ibv_reg_mr(pd, buffer->pointer, buffer->bytes, BUFFER_ACCESS);
    return buffer->mr || roster_port_fail_call(port, "ibv_reg_mr");
}

static bool fill(struct buffer *buffer, size_t offset, const void *bytes, size_t size)
{
    if (bytes != buffer->pointer + offset)
        memcpy(buffer->pointer + offset, bytes, size);
    return true;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static const char *read_back(struct buffer *buffer, size_t offset, size_t size, char *scratch)
{
    (void)size;
    (void)scratch;
    return buffer->pointer + offset;
}

static void free_buffer(struct buffer *buffer)
{
    if (buffer->mr)
        ibv_dereg_mr(buffer->mr);
    if (buffer->pointer)
        munmap(buffer->pointer, buffer->bytes);
}

const struct buffer_ops buffer_in_host = {allocate, register_with, fill, read_back, free_buffer};
