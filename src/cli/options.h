/* The command line: one table of options, and the commands that take them. */
#ifndef IBMATRIX_CLI_OPTIONS_H
#define IBMATRIX_CLI_OPTIONS_H

#include "ibmatrix/report.h"

enum {
    EXIT_USAGE = VERDICT_INCOMPLETE
};

/* Text points into argv, and is NULL when not given. */
struct options {
    struct settings settings;
    struct report_options report;
    const char *out, *topology, *routes, *node_name_map, *sm_log, *known, *hosts, *pairs;
    const char *from, *to, *cabling;
    const char *m_key, *vs_key;
    double time_limit_seconds, rank_timeout_seconds;
    const char *operands[2];
    uint64_t given; /* which rows of the table were used; see options_given */
};

enum command_bit {
    FOR_RUN = 1,
    FOR_FABRIC = 2,
    FOR_PLAN = 4,
    FOR_ANALYZE = 8,
    FOR_DIFF = 16,
    FOR_NODE = 32
};

struct command {
    const char *name, *operands, *summary, *examples;
    enum command_bit bit;
    unsigned operand_count;
    /* Returns the exit status. Fills error for main to print when that is not a verdict. */
    int (*run)(const struct options *options, struct error *error);
};

/* Ended by NULL; the first is the default. */
extern const struct command *const commands[];

/* Exits, as argp does, on --help, --version and mistakes. */
const struct command *options_parse(int argc, char **argv, struct options *options);
/* Whether an option, named without its dashes, was on the command line. */
bool options_given(const struct options *options, const char *name);

#endif
