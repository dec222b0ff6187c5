/* A host's ports may share a limit that it cannot see, such as a PCIe uplink. They are then slow in
 * the scan and fast in retests, as after a fault that has gone. Streaming from them together once
 * more tells the two apart. */
#ifndef DIAGNOSE_SIBLINGS_H
#define DIAGNOSE_SIBLINGS_H

#include "cause.h"

enum sibling_test {
    SIBLINGS_UNRELATED, /* its results did not run beside other ports of their hosts */
    SIBLINGS_DUE,
    SIBLINGS_UNFAIR, /* the retests that were allowed settled nothing */
    SIBLINGS_SLOW,
    SIBLINGS_FAST
};

enum sibling_test siblings_test(const struct baseline *baseline, const struct cause *cause);
/* Adds, as one group, the streams that began or ended at a slow one's hosts in its round. */
void siblings_add_group(const struct baseline *baseline, const struct cause *cause,
                        follow_up_list *list);

#endif
