/* What the stock formats cannot say, as comment lines that the stock tools skip:
 *
 *     #ibmatrix ports 1-36 state=4 mtu=4096
 *
 * Values are numbered as in the model, and a field that is left out is zero. */
#ifndef IBMATRIX_FORMATS_REMARKS_H
#define IBMATRIX_FORMATS_REMARKS_H

#include "ibmatrix/fabric.h"

#include <stdio.h>

#define REMARK "#ibmatrix "

struct remark_field {
    const char *name;
    size_t offset, size;
    uint64_t most; /* 0 for a mask or a GUID, which is written in hexadecimal */
};

/* Of struct fabric_subnet and struct fabric_port. */
extern const struct remark_field remark_subnet_fields[], remark_port_fields[];

/* Writes the fields and ends the line. */
void remark_write(FILE *stream, const struct remark_field *fields, const void *object);
bool remark_same(const struct remark_field *fields, const void *a, const void *b);
/* False on an unknown field or a value out of range. */
bool remark_read(char *text, const struct remark_field *fields, void *object);

#endif
