/* Ports with a link that still cannot take part, each with its remedy. */
#include "host_checks.h"

static const struct {
    const char *check, *text, *advice;
} troubles[] = {
    [TROUBLE_NO_DEVICE_NODE] = {"device-node", "in sysfs, but its verbs device cannot be opened",
                                "Load ib_uverbs and install the adapter's libibverbs provider. "
                                "Give a container the device nodes in /dev/infiniband."},
    [TROUBLE_PERMISSION] = {"permission", "no permission to open the verbs device",
                            "Make /dev/infiniband/uverbs* readable and writable for this user, and "
                            "allow it in the job's device cgroup."},
    [TROUBLE_NOT_CONFIGURED] = {"not-configured",
                                "the link is up, but no subnet manager has configured it",
                                "Check with sminfo that a subnet manager runs on this port's "
                                "subnet, and read its log."},
    [TROUBLE_NO_GID] = {"gid", "no usable GID",
                        "Give the port's network interface an IP address. In a container, that "
                        "interface must be in the container's network namespace."},
    [TROUBLE_NO_PKEY] = {"pkey", "a member of no partition",
                         "Add the port to the partition in the subnet manager's partitions.conf."},
    [TROUBLE_MEMLOCK] = {"memlock", "too little memory may be locked",
                         "Raise the limit for whatever starts the job: LimitMEMLOCK=infinity for "
                         "slurmd or sshd, --ulimit memlock=-1 for a container. limits.conf applies "
                         "only to logins."},
    [TROUBLE_VERBS] = {"verbs", "the adapter could not be set up",
                       "Read the host's kernel log, and try ibv_rc_pingpong there."},
    [TROUBLE_NO_GPU] = {"gpu", "no GPU for --memory gpu",
                        "Look for the GPUs with nvidia-smi and in the kernel log. Test hosts that "
                        "have none without --memory gpu."},
    [TROUBLE_NO_GPU_DRIVER] =
        {"gpu-driver", "no working CUDA driver for --memory gpu",
         "Install NVIDIA's driver, and check it with nvidia-smi. A container needs the host's "
         "libcuda.so.1, and a host with NVSwitches its fabric manager."},
    [TROUBLE_NO_GPUDIRECT] = {"gpudirect",
                              "no GPUDirect RDMA, so the adapter cannot use GPU memory",
                              "For dma-buf, use NVIDIA's open kernel modules, CUDA 11.7 and Linux "
                              "5.12 or later. Otherwise run modprobe nvidia_peermem."},
    [TROUBLE_GPU_TOPOLOGY] = {"gpu-topology", "NCCL_TOPO_FILE cannot be read",
                              "Correct the file, which every host needs, or unset NCCL_TOPO_FILE."},
    [TROUBLE_GPU] = {"gpu-refused", "the GPU could not be set up",
                     "Check with nvidia-smi that no other program holds the GPU or fills its "
                     "memory, and look for Xid errors in the kernel log."},
};

static void describe_partitions(const struct roster_port *port, unsigned wanted,
                                struct problem *problem)
{
    if (!wanted)
        return;
    char *keys = port_pkeys_text(port);
    PROBLEM_WRITE(problem->text, "not a member of partition 0x%04x, which --pkey asks for", wanted);
    PROBLEM_WRITE(problem->detail, "P_Keys: %s.", keys);
    free(keys);
}

static void add_particulars(const struct roster_port *port, const struct settings *settings,
                            struct problem *problem)
{
    if (port->trouble == TROUBLE_MEMLOCK && port->memlock_limit_bytes != UINT64_MAX) {
        PROBLEM_WRITE(problem->text,
                      "memlock is %" PRIu64 " KiB inside the job, and %" PRIu64 " KiB is needed",
                      port->memlock_limit_bytes / 1024, (port->memlock_needed_bytes + 1023) / 1024);
    } else if (port->trouble == TROUBLE_NOT_CONFIGURED) {
        PROBLEM_WRITE(problem->detail, "The state is %s%s.", port_state_name(port->state),
                      port->lid ? "" : ", with LID 0");
    } else if (port->trouble == TROUBLE_NO_GID && settings->gid_index != NONE) {
        PROBLEM_WRITE(problem->text, "no GID at index %u, which --gid-index asks for",
                      settings->gid_index);
        problem->advice = "Leave out --gid-index, so that each port picks its own.";
    } else if (port->trouble == TROUBLE_NO_PKEY) {
        describe_partitions(port, settings->pkey, problem);
    } else if (port->trouble == TROUBLE_NO_GPU && *port->gpu) {
        PROBLEM_WRITE(problem->text, "its GPU, %s, is on the PCI bus, but CUDA does not offer it",
                      port->gpu);
        problem->advice =
            "Let every rank use all of its host's GPUs: check CUDA_VISIBLE_DEVICES and what the "
            "job asked for. If nvidia-smi lacks the GPU too, read the kernel log.";
    } else if (port->trouble == TROUBLE_GPU) {
        PROBLEM_WRITE(problem->text, "its GPU, %s, could not be set up", port->gpu);
    }
}

static bool check_port(const struct roster_port *port, const void *context, struct problem *problem)
{
    if (port->trouble >= COUNT_OF(troubles) || !troubles[port->trouble].text)
        return false;
    problem->kind = "host-setup";
    problem->severity = SEVERITY_FAULT;
    problem->check = troubles[port->trouble].check;
    problem->advice = troubles[port->trouble].advice;
    TEXT_COPY(problem->text, troubles[port->trouble].text);
    if (*port->trouble_detail)
        PROBLEM_WRITE(problem->detail, "Cause: %s.", port->trouble_detail);
    add_particulars(port, context, problem);
    return true;
}

void host_check_setup(const struct record *record, struct findings *findings)
{
    problems_of_ports(record, check_port, &record->settings, findings);
}
