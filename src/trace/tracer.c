/* Sends one port's traces. None of this needs root: the kernel puts the routers' ICMP answers on
 * the socket's error queue. */
#include "ibmatrix/trace.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <poll.h>
#include <time.h>
#include <unistd.h>

#include <linux/errqueue.h>
#include <linux/in6.h>

enum {
    ROCE_UDP_PORT = 4791,
    /* The source port of a flow label below 0x4000 is this plus the label. */
    ROCE_FIRST_SOURCE_PORT = 0xc000,
    ICMP_TIME_EXCEEDED_V4 = 11,
    ICMP_TIME_EXCEEDED_V6 = 3,
    GREETING_TTL = 64,
    /* Each takes a path of its own, so that a dead link does not stop them all. */
    GREETINGS = 4,
    PASSES_MAX = 12,
    FRUITLESS_PASSES = 2,
    SEND_TRIES = 4
};
static const int64_t answer_ns = 150 * NS_PER_MS, greeting_ns = 500 * NS_PER_MS;
/* A router that has reached its limit commonly allows each host one more answer a second. */
static const int64_t pass_ns = 1050 * NS_PER_MS;

struct tracer {
    uint8_t address[16];
    bool is_v4;
    unsigned interface, traffic_class;
    uint64_t job_id;
    int listener;
};

struct payload {
    uint64_t job_id;
    uint32_t src, ttl;
};

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static union socket_address socket_address(const uint8_t address[16], unsigned port, uint32_t label)
{
    union socket_address made = {0};
    if (ip_is_v4(address)) {
        made.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
        memcpy(&made.v4.sin_addr, address + 12, 4);
    } else {
        made.v6 = (struct sockaddr_in6){
            .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_flowinfo = htonl(label)};
        memcpy(&made.v6.sin6_addr, address, 16);
    }
    return made;
}

static void address_of(const struct sockaddr *source, uint8_t address[16])
{
    const union socket_address *either = (const void *)source;
    memset(address, 0, 16);
    if (source->sa_family == AF_INET6) {
        memcpy(address, &either->v6.sin6_addr, 16);
    } else if (source->sa_family == AF_INET) {
        address[10] = address[11] = 0xff;
        memcpy(address + 12, &either->v4.sin_addr, 4);
    }
}

static bool set_option(const struct tracer *tracer, int socket, int v4_name, int v6_name, int value)
{
    return !setsockopt(socket, tracer->is_v4 ? IPPROTO_IP : IPPROTO_IPV6,
                       tracer->is_v4 ? v4_name : v6_name, &value, sizeof value);
}

/* -1 on failure. Unlike SO_BINDTODEVICE, IP_UNICAST_IF needs no privilege on older kernels. */
static int open_socket(const struct tracer *tracer, unsigned port)
{
    union socket_address own = socket_address(tracer->address, port, 0);
    int made = socket(own.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (made < 0)
        return -1;
    if (!bind(made, &own.any, sizeof own) &&
        set_option(tracer, made, IP_UNICAST_IF, IPV6_UNICAST_IF, (int)htonl(tracer->interface)) &&
        set_option(tracer, made, IP_TOS, IPV6_TCLASS, (int)tracer->traffic_class) &&
        set_option(tracer, made, IP_RECVERR, IPV6_RECVERR, 1) &&
        set_option(tracer, made, IP_RECVTTL, IPV6_RECVHOPLIMIT, 1) &&
        (tracer->is_v4 || set_option(tracer, made, 0, IPV6_FLOWINFO_SEND, 1)))
        return made;
    close(made);
    return -1;
}

struct tracer *tracer_open(const struct roster_port *port, unsigned traffic_class, uint64_t job_id)
{
    struct tracer *tracer = memory_new(1, sizeof *tracer);
    *tracer = (struct tracer){.is_v4 = ip_is_v4(port->gid),
                              .interface = if_nametoindex(port->interface),
                              .traffic_class = traffic_class,
                              .job_id = job_id};
    memcpy(tracer->address, port->gid, sizeof tracer->address);
    tracer->listener = tracer->interface && ip_is_known(port->gid) ? open_socket(tracer, 0) : -1;
    if (tracer->listener >= 0)
        return tracer;
    free(tracer);
    return NULL;
}

uint16_t tracer_udp_port(const struct tracer *tracer)
{
    union socket_address own = {0};
    getsockname(tracer->listener, &own.any, &(socklen_t){sizeof own});
    return ntohs(tracer->is_v4 ? own.v4.sin_port : own.v6.sin6_port);
}

void tracer_close(struct tracer *tracer)
{
    if (tracer)
        close(tracer->listener);
    free(tracer);
}

/* An answer to an earlier packet makes the next send fail once, without sending. */
static void send_packet(const struct tracer *tracer, int socket, const struct trace_target *target,
                        unsigned port, unsigned ttl)
{
    union socket_address peer =
        socket_address(target->address, port, flow_label_of(target->trace.choice));
    struct payload payload = {tracer->job_id, target->trace.pair.src, ttl};
    if (!set_option(tracer, socket, IP_TTL, IPV6_UNICAST_HOPS, (int)ttl))
        return;
    for (unsigned try = 0; try < SEND_TRIES; try++)
        if (sendto(socket, &payload, sizeof payload, 0, &peer.any, sizeof peer) >= 0)
            return;
}

struct received {
    struct payload payload;
    bool has_payload; /* a router need not quote it */
    uint8_t peer[16], router[16];
    int ttl;
};

static void read_control(const struct cmsghdr *control, struct received *received)
{
    bool is_v4 = control->cmsg_level == IPPROTO_IP;
    if (control->cmsg_type == (is_v4 ? IP_TTL : IPV6_HOPLIMIT))
        memcpy(&received->ttl, CMSG_DATA(control), sizeof received->ttl);
    if (control->cmsg_type != (is_v4 ? IP_RECVERR : IPV6_RECVERR))
        return;
    const struct sock_extended_err *error = (const void *)CMSG_DATA(control);
    if (error->ee_origin == (is_v4 ? SO_EE_ORIGIN_ICMP : SO_EE_ORIGIN_ICMP6) &&
        error->ee_type == (is_v4 ? ICMP_TIME_EXCEEDED_V4 : ICMP_TIME_EXCEEDED_V6))
        address_of((const struct sockaddr *)(error + 1), received->router);
}

static bool receive(const struct tracer *tracer, int socket, int flags, struct received *received)
{
    *received = (struct received){0};
    union socket_address peer = {0};
    _Alignas(struct cmsghdr) char controls[256];
    struct iovec data = {&received->payload, sizeof received->payload};
    struct msghdr message = {.msg_name = &peer,
                             .msg_namelen = sizeof peer,
                             .msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = controls,
                             .msg_controllen = sizeof controls};
    ssize_t size = recvmsg(socket, &message, flags);
    if (size < 0)
        return false;
    received->has_payload =
        size == sizeof received->payload && received->payload.job_id == tracer->job_id;
    address_of(&peer.any, received->peer);
    for (struct cmsghdr *control = CMSG_FIRSTHDR(&message); control;
         control = CMSG_NXTHDR(&message, control))
        read_control(control, received);
    return true;
}

/* False once the time has passed. */
static bool await(struct pollfd *sockets, size_t count, int64_t until_ns)
{
    int64_t left_ns = until_ns - clock_now_ns();
    if (left_ns > 0)
        poll(sockets, count, (int)(left_ns / NS_PER_MS) + 1);
    return left_ns > 0;
}

void tracer_greet(struct tracer *tracer, const struct trace_target *targets, size_t count)
{
    for (unsigned greeting = 0; greeting < GREETINGS; greeting++) {
        int socket = open_socket(tracer, 0);
        if (socket < 0)
            return;
        for (size_t i = 0; i < count; i++)
            send_packet(tracer, socket, &targets[i], targets[i].udp_port, GREETING_TTL);
        close(socket);
    }
}

/* Greetings that disagree leave a count beyond any that is traced. */
void tracer_count_routers(struct tracer *tracer, struct trace_target *targets, size_t count)
{
    size_t missing = count;
    for (size_t i = 0; i < count; i++)
        targets[i].trace.routers = ROUTERS_UNKNOWN;
    int64_t until_ns = clock_now_ns() + greeting_ns;
    do {
        for (struct received got; receive(tracer, tracer->listener, 0, &got);) {
            for (size_t i = 0; got.has_payload && got.ttl <= GREETING_TTL && i < count; i++) {
                uint8_t *routers = &targets[i].trace.routers, passed = GREETING_TTL - got.ttl;
                if (targets[i].trace.pair.src != got.payload.src)
                    continue;
                missing -= *routers == ROUTERS_UNKNOWN;
                *routers =
                    *routers == ROUTERS_UNKNOWN || *routers == passed ? passed : GREETING_TTL;
            }
        }
    } while (missing && await(&(struct pollfd){tracer->listener, POLLIN, 0}, 1, until_ns));
}

struct tracing {
    const struct tracer *tracer;
    struct trace_target *targets;
    size_t count;
    struct pollfd sockets[UINT8_MAX + 1]; /* by choice */
};

static bool lacks_hop(const struct trace *trace, unsigned hop)
{
    return hop < trace->routers && (hop || trace->asks_gateway) && !ip_is_known(trace->hops[hop]);
}

static size_t count_lacking(const struct tracing *tracing, unsigned first_hop, unsigned last_hop)
{
    size_t lacking = 0;
    for (size_t i = 0; i < tracing->count; i++)
        for (unsigned hop = first_hop; hop <= last_hop; hop++)
            lacking += lacks_hop(&tracing->targets[i].trace, hop);
    return lacking;
}

/* An answer that does not quote its packet's TTL is taken to be for the hop in hand. */
static void take_answers(struct tracing *tracing, unsigned choice, unsigned hop_in_hand)
{
    for (struct received got;
         receive(tracing->tracer, tracing->sockets[choice].fd, MSG_ERRQUEUE, &got);) {
        unsigned hop = got.has_payload ? got.payload.ttl - 1 : hop_in_hand;
        for (size_t i = 0; i < tracing->count; i++) {
            struct trace_target *target = &tracing->targets[i];
            if (target->trace.choice == choice && !memcmp(target->address, got.peer, 16) &&
                lacks_hop(&target->trace, hop))
                memcpy(target->trace.hops[hop], got.router, 16);
        }
    }
}

/* Each pass starts with another target, so that one that is never answered does not use up a
 * router's allowance every time. */
static void ask_hop(struct tracing *tracing, unsigned hop, unsigned pass)
{
    for (size_t i = 0; i < tracing->count; i++) {
        const struct trace_target *target = &tracing->targets[(i + pass) % tracing->count];
        if (lacks_hop(&target->trace, hop))
            send_packet(tracing->tracer, tracing->sockets[target->trace.choice].fd, target,
                        ROCE_UDP_PORT, hop + 1);
    }
    int64_t until_ns = clock_now_ns() + answer_ns;
    while (count_lacking(tracing, hop, hop) &&
           await(tracing->sockets, COUNT_OF(tracing->sockets), until_ns))
        for (unsigned choice = 0; choice < COUNT_OF(tracing->sockets); choice++)
            if (tracing->sockets[choice].revents)
                take_answers(tracing, choice, hop);
}

void tracer_find_hops(struct tracer *tracer, struct trace_target *targets, size_t count)
{
    struct tracing tracing = {.tracer = tracer, .targets = targets, .count = count};
    for (size_t i = 0; i < COUNT_OF(tracing.sockets); i++)
        tracing.sockets[i].fd = -1;
    for (size_t i = 0; i < count; i++) {
        unsigned choice = targets[i].trace.choice;
        if (tracing.sockets[choice].fd < 0)
            tracing.sockets[choice].fd =
                open_socket(tracer, ROCE_FIRST_SOURCE_PORT + flow_label_of(choice));
    }
    size_t lacking = count_lacking(&tracing, 0, TRACED_ROUTERS_MAX - 1);
    int64_t next_pass_ns = clock_now_ns();
    for (unsigned pass = 0, fruitless = 0;
         lacking && pass < PASSES_MAX && fruitless < FRUITLESS_PASSES; pass++) {
        clock_sleep_ns(GREATER(next_pass_ns - clock_now_ns(), 0));
        next_pass_ns = clock_now_ns() + pass_ns;
        for (unsigned hop = 0; hop < TRACED_ROUTERS_MAX; hop++)
            ask_hop(&tracing, hop, pass);
        size_t before = lacking;
        lacking = count_lacking(&tracing, 0, TRACED_ROUTERS_MAX - 1);
        fruitless = lacking < before ? 0 : fruitless + 1;
    }
    for (size_t i = 0; i < COUNT_OF(tracing.sockets); i++)
        if (tracing.sockets[i].fd >= 0)
            close(tracing.sockets[i].fd);
}
