// The rig's one connection to ibsim, which moves to whichever node an SMP is for. The structures
// are those of ibsim 0.10's client protocol, for which no header is installed.
#include "daemon.h"

#include <err.h>
#include <infiniband/mad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
    SIM_CONNECT = 1,
    SIM_DISCONNECT = 2,
    CONNECTION = 1
};

struct sim_control {
    uint32_t magic, slot, type, length;
    uint32_t connection, qp, is_sm;
    char node_id[32];
    char unused[20];
};

struct sim_packet {
    uint32_t dlid, slid, dqp, sqp, status;
    uint64_t length;
    uint8_t mad[MAD_BYTES];
};

static int control_fd, packet_fd;
static uint32_t attached_node;

static socklen_t abstract_name(struct sockaddr_un *name, const char *suffix)
{
    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(name->sun_path + 1, sizeof name->sun_path - 1, "%s:%s",
                          getenv("IBSIM_SOCKNAME"), suffix);
    return offsetof(struct sockaddr_un, sun_path) + length + 2;
}

static int open_socket(const char *own, const char *far)
{
    struct sockaddr_un name;
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (bind(fd, (struct sockaddr *)&name, abstract_name(&name, own)) ||
        connect(fd, (struct sockaddr *)&name, abstract_name(&name, far)))
        err(1, "cannot reach ibsim");
    return fd;
}

void ibsim_connect(void)
{
    control_fd = open_socket("ctl1", "ctl");
    // The only client always gets slot 0.
    packet_fd = open_socket("in1", "out0");
}

static void put(int fd, const void *message, size_t size)
{
    if (send(fd, message, size, 0) < 0)
        err(1, "cannot write to ibsim");
}

static void get(int fd, void *message, size_t size)
{
    if (recv(fd, message, size, 0) < 0)
        err(1, "cannot read from ibsim");
}

static void attach(uint32_t node)
{
    struct sim_control control = {.magic = 0xdeadbeef, .type = SIM_DISCONNECT};
    put(control_fd, &control, sizeof control);
    control.type = SIM_CONNECT;
    control.connection = CONNECTION;
    snprintf(control.node_id, sizeof control.node_id, "n%u", node);
    put(control_fd, &control, sizeof control);
    get(control_fd, &control, sizeof control);
    get(control_fd, &control, sizeof control);
    if (control.type != SIM_CONNECT)
        errx(1, "ibsim has no node n%u", node);
    attached_node = node;
}

int ibsim_ask(uint32_t node, uint32_t exit_port, int method, uint32_t attribute, uint32_t modifier,
              uint8_t *data)
{
    if (node != attached_node)
        attach(node);
    struct sim_packet packet = {.dlid = 0xffff, .slid = 0xffff, .length = htobe64(MAD_BYTES)};
    ib_rpc_t rpc = {.mgtclass = IB_SMI_DIRECT_CLASS,
                    .method = method,
                    .attr = {attribute, modifier},
                    .dataoffs = ATTRIBUTE_OFFSET,
                    .datasz = ATTRIBUTE_BYTES,
                    .trid = 1};
    ib_dr_path_t path = {.cnt = exit_port != 0, .p = {0, exit_port}};
    mad_encode(packet.mad, &rpc, &path, data);
    put(packet_fd, &packet, sizeof packet);
    get(packet_fd, &packet, sizeof packet);
    // ibsim drops what it does not know, where hardware says so.
    if (packet.status)
        return STATUS_UNSUPPORTED;
    memcpy(data, packet.mad + ATTRIBUTE_OFFSET, ATTRIBUTE_BYTES);
    return (int)mad_get_field(packet.mad, 0, IB_DRSMP_STATUS_F);
}
