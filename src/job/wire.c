#include "wire.h"
#include "ibmatrix/delta.h"
#include "orders.h"

/* The first byte holds these flags and the sort. Other messages start with a small number. */
enum {
    IS_PACKED = 0x80,
    IS_REPLY = 0x40,
    SORTS = 0x40
};
_Static_assert(ACTION_COUNT + TEST_COUNT <= SORTS, "a sort fits beside the flags");

/* What is sent of a head. A reply need not be a whole number of items. */
struct head {
    uint32_t item_count, odd_bytes, item_size, role, action;
    int64_t limit_ns;
    struct probe_step step;
};

struct wire_history {
    uint32_t head[sizeof(struct head) / sizeof(uint32_t)];
    ARRAY(uint32_t) item;
};

/* The tests take turns within a round, and each is most like itself a round before. */
static uint8_t first_byte(const struct message *message)
{
    unsigned sort = message->action == ACTION_MEASURE ? ACTION_COUNT + (unsigned)message->step.test
                                                      : message->action;
    return (uint8_t)(IS_PACKED | (message->kind == MESSAGE_REPLY ? IS_REPLY : 0) | sort);
}

/* Orders only go down a branch and replies only up it, so the first byte tells the way too. */
static struct wire_history *history_of(struct wire *wire, uint32_t rank, uint8_t first)
{
    uint64_t key = (uint64_t)rank << 8 | first;
    if (map_get(&wire->by_way_and_sort, key) == NONE) {
        map_put(&wire->by_way_and_sort, key, (uint32_t)wire->histories.count);
        ARRAY_ADD(wire->histories);
    }
    return &wire->histories.items[map_get(&wire->by_way_and_sort, key)];
}

static uint32_t *last_item(struct wire_history *history, size_t item_size)
{
    if (history->item.count < delta_words(item_size))
        ARRAY_EXTEND(history->item, delta_words(item_size) - history->item.count);
    return history->item.items;
}

void *wire_pack(struct wire *wire, uint32_t to, const struct message *message, size_t *size)
{
    struct head head;
    memset(&head, 0, sizeof head);
    head.item_count = (uint32_t)(message->size / message->item_size);
    head.odd_bytes = (uint32_t)(message->size % message->item_size);
    head.item_size = message->item_size;
    head.role = message->role;
    head.action = message->action;
    head.limit_ns = message->limit_ns;
    head.step = message->step;
    uint8_t *packed = memory_resize(
        NULL, 1 + delta_bound(sizeof head) + (head.item_count + 1UL) * delta_bound(head.item_size),
        1);
    *packed = first_byte(message);
    struct wire_history *history = history_of(wire, to, *packed);
    uint8_t *end = delta_pack(packed + 1, &head, sizeof head, history->head);
    uint32_t *item = last_item(history, head.item_size);
    for (size_t at = 0; at < message->size; at += head.item_size)
        end =
            delta_pack(end, message->items + at, LESSER(head.item_size, message->size - at), item);
    *size = (size_t)(end - packed);
    return packed;
}

bool wire_is_packed(const void *bytes)
{
    return *(const uint8_t *)bytes & IS_PACKED;
}

struct message *wire_unpack(struct wire *wire, uint32_t from, const void *bytes)
{
    const uint8_t *packed = bytes;
    uint8_t first = *packed++;
    struct wire_history *history = history_of(wire, from, first);
    struct head head;
    packed = delta_unpack(packed, sizeof head, history->head);
    memcpy(&head, history->head, sizeof head);
    struct message *message =
        message_like(&(struct message){.kind = first & IS_REPLY ? MESSAGE_REPLY : MESSAGE_ORDER,
                                       .item_size = head.item_size,
                                       .role = head.role,
                                       .action = head.action,
                                       .limit_ns = head.limit_ns,
                                       .step = head.step});
    message_grow(&message, (size_t)head.item_count * head.item_size + head.odd_bytes);
    uint32_t *item = last_item(history, head.item_size);
    for (size_t at = 0; at < message->size; at += head.item_size) {
        size_t size = LESSER(head.item_size, message->size - at);
        packed = delta_unpack(packed, size, item);
        memcpy(message->items + at, item, size);
    }
    return message;
}

void wire_free(struct wire *wire)
{
    ARRAY_EACH (history, wire->histories)
        ARRAY_FREE(history->item);
    ARRAY_FREE(wire->histories);
    map_free(&wire->by_way_and_sort);
}
