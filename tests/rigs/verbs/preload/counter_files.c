// The files in a port's counters/ and hw_counters/. On disk each holds only "port ROW". Opening one
// gives a descriptor with the present value, which a read from offset 0 renews, as in sysfs.
#undef _FORTIFY_SOURCE
#include "common/counters.h"
#include "host.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    JIFFY_NS = 4000000
};

static const char *const hw_names[HW_COUNTERS] = {
    [HW_DUPLICATE_REQUEST] = "duplicate_request",
    [HW_IMPLIED_NAK] = "implied_nak_seq_err",
    [HW_ACK_TIMEOUT] = "local_ack_timeout_err",
    [HW_OUT_OF_BUFFER] = "out_of_buffer",
    [HW_OUT_OF_SEQUENCE] = "out_of_sequence",
    [HW_SEQUENCE_NAK] = "packet_seq_err",
    [HW_REQUEST_ERROR] = "req_cqe_error",
    [HW_REQUEST_FLUSH] = "req_cqe_flush_error",
    [HW_RNR_NAK] = "rnr_nak_retry_err",
    [HW_ADAPTIVE_RESEND] = "roce_adp_retrans",
    [HW_WRITES_RECEIVED] = "rx_write_requests",
    [HW_ECN_MARKED] = "np_ecn_marked_roce_packets",
    [HW_CNP_SENT] = "np_cnp_sent",
    [HW_CNP_HANDLED] = "rp_cnp_handled",
};

struct counter_file {
    ino_t inode; // fclose closes a descriptor unseen, and its number is then used again
    uint32_t port;
    char name[48];
};

static struct counter_file *_Atomic files[MAX_DESCRIPTORS];

// The kernel keeps a port's values until `lifespan` has passed, counted in whole jiffies.
static uint64_t cached_hw_counter(struct port *port, int which)
{
    uint64_t jiffies = clock_ns() / JIFFY_NS;
    uint64_t lifespan = (port->lifespan_ms * UINT64_C(1000000) + JIFFY_NS - 1) / JIFFY_NS;
    if (!lifespan || jiffies > port->hw_cached_jiffies + lifespan) {
        for (int i = 0; i < HW_COUNTERS; i++)
            port->hw_cached[i] = (uint32_t)port->hw_counters[i];
        port->hw_cached_jiffies = jiffies;
    }
    return port->hw_cached[which];
}

static uint64_t value_of(struct port *port, const char *name)
{
    for (int i = 0; i < HW_COUNTERS; i++)
        if (!strcmp(name, hw_names[i]))
            return cached_hw_counter(port, i);
    if (!strcmp(name, "lifespan"))
        return port->lifespan_ms;
    struct counters counters = counters_read(port);
    for (int i = 0; i < ERROR_COUNTERS; i++)
        if (!strcmp(name, counters.errors[i].file))
            return saturated(counters.errors[i].value, counters.errors[i].bits);
    if (!strcmp(name, "port_xmit_data"))
        return counters.xmit_words;
    if (!strcmp(name, "port_rcv_data"))
        return counters.rcv_words;
    if (!strcmp(name, "port_xmit_packets") || !strcmp(name, "unicast_xmit_packets"))
        return counters.xmit_packets;
    if (!strcmp(name, "port_rcv_packets") || !strcmp(name, "unicast_rcv_packets"))
        return counters.rcv_packets;
    return 0;
}

static void fill(int fd, const struct counter_file *file)
{
    char text[32];
    uint64_t value = value_of(port_at(file->port), file->name);
    int length = snprintf(text, sizeof text, "%" PRIu64 "\n", value);
    if (pwrite(fd, text, length, 0) != length || ftruncate(fd, length))
        abort();
}

void counter_file_adopt(int fd, const char *path)
{
    char text[32] = {0};
    struct stat status;
    if (fd < 0 || fd >= MAX_DESCRIPTORS || (strchr(path, '/') && !strstr(path, "counters/")) ||
        fstat(fd, &status) || !(status.st_mode & S_ISVTX) || !S_ISREG(status.st_mode) ||
        REAL(pread)(fd, text, sizeof text - 1, 0) < 0 || strncmp(text, "port ", 5) != 0)
        return;
    host_process();
    struct counter_file *file = malloc(sizeof *file);
    int memory = memfd_create("counter", 0);
    if (!file || dup2(memory, fd) < 0 || close(memory) || fstat(fd, &status))
        abort();
    *file = (struct counter_file){status.st_ino, strtoul(text + 5, NULL, 10), ""};
    snprintf(file->name, sizeof file->name, "%s", basename(path));
    fill(fd, file);
    free(atomic_exchange(&files[fd], file));
}

void counter_file_renew(int fd, off_t offset)
{
    struct counter_file *file = fd >= 0 && fd < MAX_DESCRIPTORS ? files[fd] : NULL;
    struct stat status;
    if (!file)
        return;
    if (fstat(fd, &status) || status.st_ino != file->inode || status.st_nlink)
        free(atomic_exchange(&files[fd], NULL));
    else if (!(offset < 0 ? lseek(fd, 0, SEEK_CUR) : offset))
        fill(fd, file);
}

OVERRIDE ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
    counter_file_renew(fd, offset);
    return REAL(pread)(fd, buffer, size, offset);
}

OVERRIDE ssize_t pread64(int fd, void *buffer, size_t size, off_t offset)
    __attribute__((alias("pread")));
