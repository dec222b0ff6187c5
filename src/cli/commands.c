#include "options.h"

extern const struct command run_command;
extern const struct command node_command;
extern const struct command fabric_command;
extern const struct command plan_command;
extern const struct command analyze_command;
extern const struct command diff_command;

const struct command *const commands[] = {
    &run_command,  &node_command, &fabric_command, &plan_command, &analyze_command,
    &diff_command, NULL,
};
