/* Reads the values of options, with their units. */
#include "ibmatrix/named_links.h"
#include "option_table.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <strings.h>

struct unit {
    const char *name;
    double factor;
};

/* Reads a positive number and one of the units, whose list ends with a NULL name. */
static bool read_quantity(const char *text, const struct unit *units, double *value)
{
    char *end;
    double number = strtod(text, &end);
    if (end == text || !isfinite(number) || number <= 0)
        return false;
    end += strspn(end, " ");
    for (; units->name; units++) {
        if (strcmp(end, units->name) == 0) {
            *value = number * units->factor;
            return true;
        }
    }
    return false;
}

static bool read_integer(const char *text, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

/* Calls the parser on each item of a comma-separated list. */
static bool parse_items(option_parser *parse_item, const struct option_row *row, const char *text,
                        void *field, struct error *error)
{
    char *copy = text_format("%s", text);
    bool parsed = true;
    for (char *rest = copy, *item; parsed && (item = strsep(&rest, ","));)
        parsed = parse_item(row, item + strspn(item, " "), field, error);
    free(copy);
    return parsed;
}

#define OPTION_PARSER(name)                                                                        \
    bool name(const struct option_row *row __attribute__((unused)),                                \
              const char *text __attribute__((unused)), void *field __attribute__((unused)),       \
              struct error *error __attribute__((unused)))

OPTION_PARSER(option_flag)
{
    return *(bool *)field = true;
}

OPTION_PARSER(option_text)
{
    *(const char **)field = text;
    return *text || error_set(error, "it is empty");
}

OPTION_PARSER(option_count)
{
    uint64_t value;
    if (!read_integer(text, &value) || (double)value < row->least || (double)value > row->most)
        return error_set(error, "give a whole number from %.0f to %.0f", row->least, row->most);
    *(unsigned *)field = (unsigned)value;
    return true;
}

OPTION_PARSER(option_mtu)
{
    uint64_t value;
    if (!read_integer(text, &value) || value < 256 || value > 4096 || (value & (value - 1)))
        return error_set(error, "give 256, 512, 1024, 2048 or 4096");
    *(unsigned *)field = (unsigned)value;
    return true;
}

OPTION_PARSER(option_percent)
{
    static const struct unit units[] = {{"", 1}, {"%", 1}, {NULL, 0}};
    double *percent = field;
    /* 0.9 is surely meant as 90%, and taken literally would pass everything. */
    return (read_quantity(text, units, percent) && *percent > 1 && *percent <= 100) ||
           error_set(error, "give a percentage above 1 and up to 100, as in 90");
}

OPTION_PARSER(option_seconds)
{
    static const struct unit units[] = {{"", 1},     {"ms", 1e-3}, {"s", 1}, {"m", 60},
                                        {"min", 60}, {"h", 3600},  {NULL, 0}};
    double *seconds = field;
    return (read_quantity(text, units, seconds) && *seconds <= 30 * 86400) ||
           error_set(error, "give a time of up to 30 days, as in 30, 10m or 2h");
}

OPTION_PARSER(option_rate)
{
    static const struct unit units[] = {{"Mb/s", 1e-3},
                                        {"Mbps", 1e-3},
                                        {"Mbit/s", 1e-3},
                                        {"Gb/s", 1},
                                        {"Gbps", 1},
                                        {"Gbit/s", 1},
                                        {"MB/s", 8e-3},
                                        {"GB/s", 8},
                                        {"MiB/s", 8e-9 * (1 << 20)},
                                        {"GiB/s", 8e-9 * (1 << 30)},
                                        {NULL, 0}};
    return read_quantity(text, units, field) ||
           error_set(error, "give a rate with its unit, as in 50Mb/s or 12.5GB/s (b is bits, B is "
                            "bytes)");
}

static bool read_size(const char *text, uint32_t *bytes)
{
    static const struct unit units[] = {
        {"", 1},          {"B", 1},       {"k", 1 << 10},  {"K", 1 << 10},   {"KB", 1 << 10},
        {"KiB", 1 << 10}, {"m", 1 << 20}, {"M", 1 << 20},  {"MB", 1 << 20},  {"MiB", 1 << 20},
        {"g", 1 << 30},   {"G", 1 << 30}, {"GB", 1 << 30}, {"GiB", 1 << 30}, {NULL, 0}};
    double value;
    if (!read_quantity(text, units, &value) || value > MESSAGE_BYTES_MAX || value != floor(value))
        return false;
    *bytes = (uint32_t)value;
    return true;
}

static bool insert_size(struct size_list *sizes, uint32_t bytes, struct error *error)
{
    /* The rest are kept for pings and for follow-ups that look for a size limit. */
    enum {
        MOST = SIZES_MAX - 6
    };
    unsigned at = 0;
    while (at < sizes->count && sizes->bytes[at] < bytes)
        at++;
    if (at < sizes->count && sizes->bytes[at] == bytes)
        return true;
    if (sizes->count == MOST)
        return error_set(error, "give at most %d sizes", MOST);
    memmove(&sizes->bytes[at + 1], &sizes->bytes[at], (sizes->count++ - at) * sizeof bytes);
    sizes->bytes[at] = bytes;
    return true;
}

static OPTION_PARSER(parse_size_or_sweep)
{
    const char *colon = strchr(text, ':');
    char *first_text = text_format("%.*s", (int)strcspn(text, ":"), text);
    uint32_t first, last;
    bool read = read_size(first_text, &first) && read_size(colon ? colon + 1 : text, &last);
    free(first_text);
    if (!read || first > last)
        return error_set(error, "give sizes from 1 to 1G, as in 64K, 8,1M or 8:4M");
    for (uint32_t bytes = first; bytes < last; bytes *= 2)
        if (!insert_size(field, bytes, error))
            return false;
    return insert_size(field, last, error);
}

OPTION_PARSER(option_sizes)
{
    ((struct size_list *)field)->count = 0;
    return parse_items(parse_size_or_sweep, row, text, field, error);
}

OPTION_PARSER(option_name)
{
    *(unsigned *)field = settings_find_name(row->names, text);
    if (*(unsigned *)field != NONE)
        return true;
    error_set(error, "choose from %s", row->names[0]);
    for (const char *const *name = row->names + 1; *name; name++)
        error_set(error, "%s, %s", error->text, *name);
    return false;
}

static OPTION_PARSER(parse_member)
{
    unsigned member;
    if (!option_name(row, text, &member, error))
        return false;
    *(unsigned *)field |= 1U << member;
    return true;
}

OPTION_PARSER(option_name_set)
{
    *(unsigned *)field = 0;
    return parse_items(parse_member, row, text, field, error);
}

OPTION_PARSER(option_rails)
{
    *(bool *)field = strcmp(text, "same") == 0;
    return *(bool *)field || strcmp(text, "all") == 0 || error_set(error, "choose from all, same");
}

static OPTION_PARSER(check_device)
{
    const char *colon = strchr(text, ':');
    uint64_t number = 1;
    if (!*text || colon == text || strchr(text, '^') ||
        (colon && !read_integer(colon + 1, &number)) || !number || number > NODE_PORTS_MAX)
        return error_set(
            error,
            "give devices or ports, as in mlx5_0,mlx5_1:2, or ^mlx5_4,mlx5_5 for all but those");
    return true;
}

OPTION_PARSER(option_devices)
{
    if (strlen(text) >= DEVICE_LIST_SIZE)
        return error_set(error, "give at most %d characters", DEVICE_LIST_SIZE - 1);
    text_copy(field, DEVICE_LIST_SIZE, text);
    text_make_printable(field);
    return parse_items(check_device, row, text + (*text == '^'), field, error);
}

/* The option may be repeated, since a name with a blank or a bracket is awkward in a list. */
OPTION_PARSER(option_links)
{
    char *list = field;
    size_t length = strlen(list);
    if (length + strlen(text) + 2 > LINK_LIST_SIZE)
        return error_set(error, "give at most %d characters in all", LINK_LIST_SIZE - 2);
    if (length && list[length - 1] != ',')
        list[length++] = ',';
    text_copy(list + length, LINK_LIST_SIZE - length, text);
    text_make_printable(list);
    return named_links_check(list + length, error);
}
