/* Adapters whose GPU is further away than a PCIe switch, or serves other adapters too. */
#include "host_checks.h"

struct gpu_use {
    struct majority paths;
    struct map users; /* by host and GPU */
};

static const char *const path_words[] = {
    [GPU_PATH_UNKNOWN] = "by a path that is not known",
    [GPU_PATH_SWITCH] = "through a PCIe switch",
    [GPU_PATH_CPU] = "through the CPU",
    [GPU_PATH_SOCKETS] = "through two CPUs",
};

/* Greater is nearer, and so wins a tie. */
static uint32_t nearness(const struct roster_port *port)
{
    return port->gpu_path ? GPU_PATH_SOCKETS + 1 - port->gpu_path : 0;
}

static uint64_t gpu_key(const struct roster_port *port)
{
    return histogram_group(text_hash(port->host), text_hash(port->gpu));
}

static bool uses_gpu(const struct roster_port *port)
{
    return port_is_usable(port) && *port->gpu;
}

static bool check_path(const struct roster_port *port, const void *context, struct problem *problem)
{
    const struct gpu_use *use = context;
    if (!uses_gpu(port) || port->gpu_path == GPU_PATH_SWITCH)
        return false;
    *problem = (struct problem){
        .kind = "host-setup",
        .check = "gpu-path",
        .severity = SEVERITY_NOTE,
        .advice = "In a virtual machine, set NCCL_TOPO_FILE on every rank to the provider's file "
                  "for this type of host. Otherwise compare with nvidia-smi topo -m."};
    PROBLEM_WRITE(problem->text, "the nearest GPU is reached %s", path_words[port->gpu_path]);
    PROBLEM_WRITE(problem->detail, "GPU memory may be slower there than behind a PCIe switch.");
    const struct roster_port *usual = majority_unlike(&use->paths, port);
    if (usual && nearness(usual) > nearness(port)) {
        problem->severity = SEVERITY_WARNING;
        PROBLEM_WRITE(problem->detail, "It is %s. Other hosts reach theirs %s.", port->gpu,
                      path_words[usual->gpu_path]);
        problem->advice = "Check with nvidia-smi topo -m that no GPU is missing, and that the "
                          "adapter is in the same slot as on other hosts.";
    }
    return true;
}

static bool check_sharing(const struct roster_port *port, const void *context,
                          struct problem *problem)
{
    const struct gpu_use *use = context;
    *problem = (struct problem){
        .kind = "host-setup",
        .check = "gpu-shared",
        .severity = SEVERITY_NOTE,
        .text = "the GPU serves more than one port",
        .detail = "Ports that stream at the same time share its PCIe link.",
        .advice = "ports.csv shows each port's GPU. Leave out storage adapters with --device."};
    return uses_gpu(port) && tally_of(&use->users, gpu_key(port)) > 1;
}

void host_check_gpu_paths(const struct record *record, struct findings *findings)
{
    struct gpu_use use = {.paths = {.group = port_sibling_key, .value = nearness}};
    majority_count(&use.paths, &record->roster);
    ARRAY_EACH (port, record->roster.ports)
        if (uses_gpu(port))
            tally_add(&use.users, gpu_key(port));
    problems_of_ports(record, check_path, &use, findings);
    problems_of_ports(record, check_sharing, &use, findings);
    majority_free(&use.paths);
    map_free(&use.users);
}
