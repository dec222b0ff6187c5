/* Numbers and units as people read them. */
#ifndef IBMATRIX_WORDS_H
#define IBMATRIX_WORDS_H

#include "ibmatrix/fabric.h"

/* Returned by value so that it can stand in an argument list. */
struct words {
    char text[400];
};
struct words words_format(const char *format, ...) PRINTF_LIKE(1, 2);
/* 11,940,480 */
struct words words_count(uint64_t count);
/* 1 leaf, 2 leaves */
struct words words_counted(uint64_t count, const char *one, const char *several);
/* 99.4 Gb/s, 19.6 Mb/s */
struct words words_rate(double gbps);
/* 1.14 us, 2.5 ms, 3 min */
struct words words_time(double usec);
/* 64 KiB */
struct words words_size(uint32_t bytes);
/* 4x EDR */
struct words words_link(enum link_speed speed, unsigned lanes);

#endif
