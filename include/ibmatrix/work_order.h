/* The cables that someone has to handle, going by the findings. */
#ifndef IBMATRIX_WORK_ORDER_H
#define IBMATRIX_WORK_ORDER_H

#include "ibmatrix/record.h"

struct work_item {
    uint32_t ends[2]; /* fabric ports; the second is NONE where it is not known */
    size_t finding;   /* the index of one that names the cable */
};
typedef ARRAY(struct work_item) work_order;

/* Each cable once, with the first fault that names it, or else the first warning. */
work_order work_order_make(const struct fabric *fabric, const struct findings *findings);
/* Diagnoses the record, whose results must be sorted, and gives the ports whose modules should be
 * read. The caller frees them. */
uint32_t *work_order_ports(const struct record *record, size_t *count);

#endif
