#include "options.h"

static int run(const struct options *options, struct error *error)
{
    (void)options;
    error_set(error, "run is not built yet");
    return EXIT_USAGE;
}

const struct command run_command = {
    .name = "run",
    .summary = "Measure every pair of ports and name what to fix.",
    .examples = "  mpiexec -machinefile hosts ibmatrix\n"
                "  mpiexec -machinefile hosts ibmatrix --quick --out tonight\n"
                "  mpiexec -machinefile hosts ibmatrix --tests load --duration 10m",
    .bit = FOR_RUN,
    .run = run,
};
