#include "options.h"

extern const struct command run_command;

const struct command *const commands[] = {
    &run_command,
    NULL,
};
