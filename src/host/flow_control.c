/* Reads the counters of flow control, by mlx5's names. Neither source needs root. */
#include "ibmatrix/flow_control.h"
#include "internal.h"

#include <glob.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/ethtool.h>
#include <linux/sockios.h>

enum {
    /* The kernel writes as many statistics as there are by then, whatever room it was given. */
    SPARE_STATISTICS = 8192
};

void flow_control_take_statistic(struct flow_control *reading, const char *name, uint64_t value)
{
    bool sent = !strncmp(name, "tx_prio", 7);
    if ((!sent && strncmp(name, "rx_prio", 7) != 0) || name[7] < '0' || name[7] >= '0' + PRIORITIES)
        return;
    unsigned priority = (unsigned)(name[7] - '0');
    if (sent && !strcmp(name + 8, "_bytes"))
        reading->sent_bytes[priority] = value;
    if (!strcmp(name + 8, "_pause")) {
        (sent ? reading->pauses_sent : reading->pauses_received)[priority] = value;
        reading->has_pfc |= 1U << priority;
    }
}

static bool ask_ethtool(int socket, const char *interface, void *command)
{
    struct ifreq request = {.ifr_data = command};
    TEXT_COPY(request.ifr_name, interface);
    return !ioctl(socket, SIOCETHTOOL, &request);
}

static void read_statistics(int socket, const char *interface, struct flow_control *reading)
{
    struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};
    if (!ask_ethtool(socket, interface, &driver) || !driver.n_stats)
        return;
    size_t room = driver.n_stats + SPARE_STATISTICS;
    struct ethtool_gstrings *names = memory_new(1, sizeof *names + room * ETH_GSTRING_LEN);
    struct ethtool_stats *values = memory_new(1, sizeof *values + room * sizeof *values->data);
    *names = (struct ethtool_gstrings){.cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS};
    values->cmd = ETHTOOL_GSTATS;
    if (ask_ethtool(socket, interface, names) && ask_ethtool(socket, interface, values) &&
        names->len == values->n_stats) {
        for (size_t i = 0; i < values->n_stats; i++) {
            char name[ETH_GSTRING_LEN + 1] = "";
            memcpy(name, names->data + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
            flow_control_take_statistic(reading, name, values->data[i]);
        }
    }
    free(names);
    free(values);
}

/* A GID may name a VLAN, but the counters are those of the port's own interface. */
static void read_own_interface(const char *folder, unsigned number, struct flow_control *reading)
{
    glob_t interfaces;
    if (glob(sysfs_join(folder, "device/net/*").text, 0, NULL, &interfaces))
        return;
    int any_socket = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    for (size_t i = 0; any_socket >= 0 && i < interfaces.gl_pathc; i++)
        if (sysfs_number(interfaces.gl_pathv[i], "dev_port", 0) == number - 1)
            read_statistics(any_socket, basename(interfaces.gl_pathv[i]), reading);
    if (any_socket >= 0)
        close(any_socket);
    globfree(&interfaces);
}

void flow_control_read(const struct roster_port *port, struct flow_control *reading)
{
    struct sysfs_path device = host_device_folder(port->device);
    struct sysfs_path counters = sysfs_join(device.text, "ports/%u/hw_counters", port->number);
    *reading = (struct flow_control){
        .ecn_marks = (uint64_t)sysfs_number(counters.text, "np_ecn_marked_roce_packets", 0),
        .cnps_handled = (uint64_t)sysfs_number(counters.text, "rp_cnp_handled", 0),
        .cnps_ignored = (uint64_t)sysfs_number(counters.text, "rp_cnp_ignored", 0)};
    read_own_interface(device.text, port->number, reading);
}
