#include "options.h"

#include <errno.h>

int main(int argc, char **argv)
{
    struct options options;
    const struct command *command = options_parse(argc, argv, &options);
    struct error error = {""};
    int status = command->run(&options, &error);
    if ((fflush(stdout) || ferror(stdout)) && !*error.text)
        error_set(&error, "cannot write to standard output: %s", strerror(errno));
    if (!*error.text)
        return status;
    fprintf(stderr, "ibmatrix: %s\n", error.text);
    return EXIT_USAGE;
}
