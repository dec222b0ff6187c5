#include "ibmatrix/hca_counters.h"
#include "internal.h"

#include <time.h>

static const char *const port_counter_files[COUNTER_COUNT] = {
    [COUNTER_XMIT_BYTES] = "port_xmit_data",
    [COUNTER_RCV_BYTES] = "port_rcv_data",
    [COUNTER_XMIT_PACKETS] = "port_xmit_packets",
    [COUNTER_RCV_PACKETS] = "port_rcv_packets",
    [COUNTER_SYMBOL_ERRORS] = "symbol_error",
    [COUNTER_LINK_RECOVERIES] = "link_error_recovery",
    [COUNTER_LINK_DOWNED] = "link_downed",
    [COUNTER_RCV_ERRORS] = "port_rcv_errors",
    [COUNTER_RCV_REMOTE_ERRORS] = "port_rcv_remote_physical_errors",
    [COUNTER_RCV_RELAY_ERRORS] = "port_rcv_switch_relay_errors",
    [COUNTER_XMIT_DISCARDS] = "port_xmit_discards",
    [COUNTER_INTEGRITY_ERRORS] = "local_link_integrity_errors",
    [COUNTER_BUFFER_OVERRUNS] = "excessive_buffer_overrun_errors",
    [COUNTER_XMIT_WAIT] = "port_xmit_wait",
};

/* The sender's counters only, since the receiver's do not say whose packets were lost. */
static const char *const resend_files[] = {
    /* mlx5 */
    "packet_seq_err", "implied_nak_seq_err", "local_ack_timeout_err", "roce_adp_retrans",
    /* rxe's NAKs. Its completer_retry_err also rises on a sound path, since rxe lets the
     * retransmission timer of one transfer run on into the next. */
    "rcvd_seq_err",
    /* bnxt_re */
    "seq_err_naks_rcvd", "to_retransmits"};

/* What the kernel uses until someone writes to `lifespan`. */
enum {
    DEFAULT_LIFESPAN_MS = 10
};

static struct sysfs_path counter_folder(const struct roster_port *port, const char *name)
{
    return sysfs_join(host_device_folder(port->device).text, "ports/%u/%s", port->number, name);
}

/* A counter that the HCA lacks has no file, or reads "N/A (no PMA)". */
static bool read_counter(const struct sysfs_path *folder, const char *name, uint64_t *value)
{
    struct sysfs_value read = sysfs_text(folder->text, name);
    char *end;
    *value = strtoull(read.text, &end, 10);
    return end != read.text;
}

void hca_read_port_counters(const struct roster_port *port, struct counter_reading *reading)
{
    struct sysfs_path folder = counter_folder(port, "counters");
    uint64_t value;
    /* sysfs does not say how wide a counter is. A wide one is seldom at the narrow maximum. */
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        if (read_counter(&folder, port_counter_files[counter], &value))
            counter_reading_set(reading, counter, value, false);
}

struct hca_resends hca_read_resends(const struct roster_port *port)
{
    struct sysfs_path folder = counter_folder(port, "hw_counters");
    struct hca_resends resends = {0};
    uint64_t value;
    for (size_t i = 0; i < COUNT_OF(resend_files); i++) {
        if (read_counter(&folder, resend_files[i], &value)) {
            resends.known = true;
            resends.total += value;
        }
    }
    /* The kernel counts the lifespan in whole ticks, so a value may be kept one tick longer. */
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    resends.lag_ns =
        sysfs_number(folder.text, "lifespan", DEFAULT_LIFESPAN_MS) * NS_PER_MS + tick.tv_nsec;
    return resends;
}
