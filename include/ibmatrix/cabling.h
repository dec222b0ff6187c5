/* A cabling plan as its file gives it. Names are matched to a fabric only by the diagnosis. */
#ifndef IBMATRIX_CABLING_H
#define IBMATRIX_CABLING_H

#include "ibmatrix/base.h"

/* The text is printable. Zero or empty means that the plan does not say. */
struct planned_end {
    char device[80], port[80], rack[64];
    uint64_t guid; /* of the node or the port */
};

struct planned_cable {
    struct planned_end ends[2];
    char label[64];
    double gbps; /* the data rate */
};
typedef ARRAY(struct planned_cable) cabling_plan;

#endif
