/* Messages of any length between ranks, without ever blocking. Only the main thread may use it. */
#ifndef IBMATRIX_POST_H
#define IBMATRIX_POST_H

#include "ibmatrix/base.h"

enum post_tag {
    POST_TAG_JOB,
    POST_TAG_PROBE,
    POST_TAG_FIRST_FREE
};

struct letter {
    int rank;
    void *bytes;
    size_t size;
};

/* Ready for use when zeroed, but for the tag. */
struct post {
    enum post_tag tag;
    ARRAY(struct transfer) sends, receives;
};

/* Takes over the bytes, which must come from the heap. A letter that cannot be sent is dropped:
 * callers keep deadlines anyway. */
void post_send(struct post *post, int rank, void *bytes, size_t size);
void post_send_copy(struct post *post, int rank, const void *bytes, size_t size);
/* Letters from one rank come in the order sent. The caller frees the bytes. */
bool post_receive(struct post *post, struct letter *letter);
/* Whether any letter is still on its way in or out. */
bool post_is_busy(const struct post *post);
void post_free(struct post *post);

#endif
