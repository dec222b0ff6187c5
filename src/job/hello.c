/* Most of a hello is room for names and addresses, which packing against zeros leaves out. */
#include "hello.h"
#include "ibmatrix/delta.h"

enum {
    PLAIN_BYTES = offsetof(struct hello, rank),
    REST_BYTES = offsetof(struct hello, ports) - PLAIN_BYTES,
    ID_BYTES = sizeof(struct host_port_id)
};

struct previous {
    uint32_t rest[REST_BYTES / sizeof(uint32_t) + 1], id[ID_BYTES / sizeof(uint32_t) + 1];
};

void *hello_pack(const struct hello *hello, size_t *size)
{
    struct previous previous = {0};
    uint8_t *packed = memory_new(
        PLAIN_BYTES + delta_bound(REST_BYTES) + hello->port_count * delta_bound(ID_BYTES), 1);
    memcpy(packed, hello, PLAIN_BYTES);
    uint8_t *end = delta_pack(packed + PLAIN_BYTES, (const char *)hello + PLAIN_BYTES, REST_BYTES,
                              previous.rest);
    for (uint32_t i = 0; i < hello->port_count; i++)
        end = delta_pack(end, &hello->ports[i], ID_BYTES, previous.id);
    *size = (size_t)(end - packed);
    memcpy(packed + offsetof(struct hello, size), &(uint32_t){(uint32_t)*size}, sizeof hello->size);
    return packed;
}

struct hello *hello_unpack(const void *packed)
{
    struct previous previous = {0};
    struct hello *hello = memory_new(1, sizeof *hello);
    const uint8_t *next =
        delta_unpack((const uint8_t *)packed + PLAIN_BYTES, REST_BYTES, previous.rest);
    memcpy(hello, packed, PLAIN_BYTES);
    memcpy((char *)hello + PLAIN_BYTES, previous.rest, REST_BYTES);
    hello = memory_resize(hello, sizeof *hello + (size_t)hello->port_count * ID_BYTES, 1);
    for (uint32_t i = 0; i < hello->port_count; i++) {
        next = delta_unpack(next, ID_BYTES, previous.id);
        memcpy(&hello->ports[i], previous.id, ID_BYTES);
    }
    return hello;
}
