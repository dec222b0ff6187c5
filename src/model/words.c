#include "ibmatrix/words.h"

#include <stdio.h>

struct words words_format(const char *format, ...)
{
    struct words made;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return made;
}

struct words words_count(uint64_t count)
{
    if (count < 1000)
        return words_format("%u", (unsigned)count);
    return words_format("%s,%03u", words_count(count / 1000).text, (unsigned)(count % 1000));
}

struct words words_counted(uint64_t count, const char *one, const char *several)
{
    return words_format("%s %s", words_count(count).text, count == 1 ? one : several);
}

static struct words three_digits(double value, const char *unit)
{
    if (value >= 999.5)
        return words_format("%s %s", words_count((uint64_t)LESSER(value + 0.5, 1e18)).text, unit);
    return words_format("%.3g %s", value, unit);
}

struct words words_rate(double gbps)
{
    return gbps > 0 && gbps < 0.9995 ? three_digits(gbps * 1e3, "Mb/s")
                                     : three_digits(gbps, "Gb/s");
}

struct words words_time(double usec)
{
    if (usec < 999.5)
        return three_digits(usec, "us");
    if (usec < 999.5e3)
        return three_digits(usec / 1e3, "ms");
    if (usec < 120e6)
        return words_format(usec < 10e6 ? "%.1f s" : "%.0f s", usec / 1e6);
    return usec < 7200e6 ? words_format("%.0f min", usec / 60e6)
                         : words_format("%.1f h", usec / 3600e6);
}

struct words words_size(uint32_t bytes)
{
    if (bytes && bytes % (1 << 20) == 0)
        return words_format("%u MiB", bytes >> 20);
    return bytes && bytes % 1024 == 0 ? words_format("%u KiB", bytes >> 10)
                                      : words_format("%u B", bytes);
}

struct words words_link(enum link_speed speed, unsigned lanes)
{
    return lanes ? words_format("%ux %s", lanes, link_speed_name(speed))
                 : words_format("%s", link_speed_name(speed));
}
