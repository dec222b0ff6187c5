#include "../checks.h"
#include "host_checks.h"

void diagnose_hosts(const struct record *record, struct diagnosis *diagnosis)
{
    static host_check *const checks[] = {
        host_check_presence,      host_check_missing_ports, host_check_down_ports,
        host_check_setup,         host_check_partitions,    host_check_split,
        host_check_swapped_rails, host_check_lone_ports,    host_check_changes,
        host_check_pcie,          host_check_rates,         host_check_mtu,
        host_check_firmware,      host_check_numa,          host_check_ipoib,
        host_check_arp,           host_check_gpu_paths,     host_check_left_out};
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        checks[i](record, &diagnosis->findings);
}
