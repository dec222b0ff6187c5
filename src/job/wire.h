/* The packed form in which orders and replies travel between two ranks.
 *
 * Each head and item is sent as its differences from the last one of the same sort that took the
 * same way. So messages must be unpacked in the order in which they were packed. */
#ifndef IBMATRIX_JOB_WIRE_H
#define IBMATRIX_JOB_WIRE_H

#include "mailbox.h"

/* One end of the ways to and from the other ranks. Ready for use when zeroed. */
struct wire {
    ARRAY(struct wire_history) histories;
    struct map by_way_and_sort;
};

/* The caller frees the bytes. */
void *wire_pack(struct wire *wire, uint32_t to, const struct message *message, size_t *size);
/* Tells these bytes from messages of the other kinds. */
bool wire_is_packed(const void *bytes);
struct message *wire_unpack(struct wire *wire, uint32_t from, const void *bytes);
void wire_free(struct wire *wire);

#endif
