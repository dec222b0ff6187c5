/* The table from which parsing, --help and the man page's options all come. */
#ifndef IBMATRIX_CLI_OPTION_TABLE_H
#define IBMATRIX_CLI_OPTION_TABLE_H

#include "options.h"

struct option_row {
    const char *name, *value_name; /* a flag has no value_name */
    unsigned commands;             /* a mask of enum command_bit */
    size_t offset;                 /* of the field in struct options */
    bool (*parse)(const struct option_row *row, const char *text, void *field, struct error *error);
    const char *help;
    double least, most;
    const char *const *names;
};

extern const struct option_row option_rows[];
extern const size_t option_row_count;

typedef bool option_parser(const struct option_row *row, const char *text, void *field,
                           struct error *error);
option_parser option_flag, option_text, option_count, option_percent, option_seconds, option_rate,
    option_sizes, option_name, option_name_set, option_rails, option_mtu, option_devices,
    option_links;

#endif
