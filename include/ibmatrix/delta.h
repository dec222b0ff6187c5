/* Packs a record as its differences from the one before it, which both ends keep. Records that
 * follow each other differ in few of their 32-bit words, and mostly by little. Nothing is lost. */
#ifndef IBMATRIX_DELTA_H
#define IBMATRIX_DELTA_H

#include "ibmatrix/base.h"

/* The most that a record of this size can take when packed. */
size_t delta_bound(size_t size);
/* Both bring previous up to date, and return the end of the packed bytes. Its size is the record's,
 * rounded up to whole words. After delta_unpack it holds the record. */
uint8_t *delta_pack(uint8_t *packed, const void *record, size_t size, uint32_t *previous);
const uint8_t *delta_unpack(const uint8_t *packed, size_t size, uint32_t *previous);

static inline size_t delta_words(size_t size)
{
    return (size + sizeof(uint32_t) - 1) / sizeof(uint32_t);
}

#endif
