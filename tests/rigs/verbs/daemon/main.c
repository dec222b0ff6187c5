// Serves the daemon's socket. With --layout, describes the world's file to the launcher instead.
#include "daemon.h"

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

struct client *clients[MAX_CLIENTS];
size_t client_count;

static int listen_on_socket(void)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path, sizeof name.sun_path, "%s/socket", getenv("VERBS_FABRIC"));
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);
    if (bind(fd, (struct sockaddr *)&name, sizeof name) || listen(fd, MAX_CLIENTS))
        err(1, "%s", name.sun_path);
    return fd;
}

static void accept_clients(int listener)
{
    static uint32_t last_id;
    int fd;
    while (client_count < MAX_CLIENTS && (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0) {
        struct client *client = malloc(sizeof *client);
        if (!client)
            err(1, "malloc");
        *client = (struct client){.fd = fd, .id = ++last_id};
        TAILQ_INIT(&client->unanswered);
        TAILQ_INIT(&client->unread);
        clients[client_count++] = client;
    }
}

static void drop_client(size_t index)
{
    struct client *client = clients[index];
    clients[index] = clients[--client_count];
    packets_free(&client->unanswered);
    packets_free(&client->unread);
    close(client->fd);
    free(client);
}

static int32_t answer_call(struct client *caller, const struct call *call)
{
    if (call->kind == CALL_REFRESH) {
        sma_refresh(call->subject);
        return 0;
    }
    if (call->kind == CALL_OPEN) {
        caller->port = call->subject & ~SMI_TWIN;
        caller->is_smi_twin = call->subject & SMI_TWIN;
        caller->process = call->process;
        return (int32_t)caller->id;
    }
    for (size_t i = 0; i < client_count; i++)
        if (clients[i]->id == call->subject)
            return call->kind == CALL_REGISTER ? kernel_register(clients[i], &call->agent)
                                               : kernel_unregister(clients[i], call->agent.id);
    return -EBADF;
}

// Returns false once the client has gone.
static bool read_client(struct client *client)
{
    for (;;) {
        static union {
            struct call call;
            uint8_t bytes[1 << 18];
        } message;
        ssize_t size = recv(client->fd, &message, sizeof message, 0);
        if (size <= 0)
            return size < 0 && errno == EAGAIN;
        if (client->port) {
            struct packet *packet = packet_new(size - sizeof packet->address);
            memcpy(&packet->address, message.bytes, sizeof packet->address);
            memcpy(packet->mad, message.bytes + sizeof packet->address,
                   size - sizeof packet->address);
            kernel_send(client, packet);
        } else {
            int32_t answer = answer_call(client, &message.call);
            send(client->fd, &answer, sizeof answer, MSG_NOSIGNAL);
        }
    }
}

static void write_client(struct client *client)
{
    for (struct packet *packet = TAILQ_FIRST(&client->unread), *next; packet; packet = next) {
        next = TAILQ_NEXT(packet, link);
        size_t size = sizeof packet->address + packet->mad_bytes;
        if (send(client->fd, &packet->address, size, MSG_NOSIGNAL) < 0 && errno == EAGAIN)
            return;
        TAILQ_REMOVE(&client->unread, packet, link);
        free(packet);
    }
}

static void serve(int listener)
{
    static struct pollfd polled[MAX_CLIENTS + 1];
    uint64_t now_ns = clock_ns(), wake_ns = now_ns + 1000000000;
    // Answers first, so that a late daemon does not time out a request that was answered in time.
    wire_advance(now_ns);
    uint64_t timers_ns[] = {kernel_expire(now_ns), 0};
    timers_ns[1] = wire_advance(now_ns);
    for (size_t i = 0; i < 2; i++)
        wake_ns = timers_ns[i] < wake_ns ? timers_ns[i] : wake_ns;

    size_t count = client_count;
    for (size_t i = 0; i < count; i++) {
        write_client(clients[i]);
        short events = TAILQ_EMPTY(&clients[i]->unread) ? POLLIN : POLLIN | POLLOUT;
        polled[i] = (struct pollfd){.fd = clients[i]->fd, .events = events};
    }
    polled[count] = (struct pollfd){.fd = listener, .events = POLLIN};
    long wait_ns = wake_ns > now_ns ? (long)(wake_ns - now_ns) : 0;
    ppoll(polled, count + 1, &(struct timespec){wait_ns / 1000000000, wait_ns % 1000000000}, NULL);

    for (size_t i = count; i--;)
        if ((polled[i].revents & ~POLLOUT) && !read_client(clients[i]))
            drop_client(i);
    if (polled[count].revents)
        accept_clients(listener);
}

int main(int argc, char **argv)
{
    if (argc == 2 && !strcmp(argv[1], "--layout")) {
        layout_print();
        return 0;
    }
    world_map();
    wake_promptly();
    ibsim_connect();
    for (uint32_t node = 1; node <= world->node_count; node++)
        for (uint32_t i = !world->nodes[node].table; i <= world->nodes[node].port_count; i++)
            sma_refresh(world->nodes[node].first_port + i);
    int listener = listen_on_socket();
    puts("ready");
    fflush(stdout);
    for (;;)
        serve(listener);
}
