/* Messages of any length between ranks, without ever blocking. Only the main thread may use it. */
#ifndef IBMATRIX_MESSAGING_H
#define IBMATRIX_MESSAGING_H

#include "ibmatrix/base.h"

enum messaging_tag {
    MESSAGING_TAG_JOB,
    MESSAGING_TAG_PROBE,
    MESSAGING_TAG_FIRST_FREE
};

struct rank_message {
    int rank;
    void *bytes;
    size_t size;
};

/* Ready for use when zeroed, but for the tag. */
struct messaging {
    enum messaging_tag tag;
    ARRAY(struct transfer) sends, receives;
};

/* Takes over the bytes, which must come from the heap. A message that cannot be sent is dropped:
 * callers keep deadlines anyway. */
void messaging_send(struct messaging *messaging, int rank, void *bytes, size_t size);
void messaging_send_copy(struct messaging *messaging, int rank, const void *bytes, size_t size);
/* Messages from one rank come in the order sent. The caller frees the bytes. */
bool messaging_receive(struct messaging *messaging, struct rank_message *message);
/* Whether any message is still on its way in or out. */
bool messaging_is_busy(const struct messaging *messaging);
void messaging_free(struct messaging *messaging);

#endif
