#include "daemon.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

struct packet *packet_new(size_t mad_bytes)
{
    if (mad_bytes < MAD_BYTES)
        mad_bytes = MAD_BYTES;
    struct packet *packet = calloc(1, sizeof *packet + mad_bytes);
    if (!packet)
        err(1, "calloc");
    packet->mad_bytes = mad_bytes;
    return packet;
}

struct packet *packet_copy(const struct packet *packet)
{
    return memcpy(packet_new(packet->mad_bytes), packet, sizeof *packet + packet->mad_bytes);
}

void packets_free(struct packets *packets)
{
    for (struct packet *packet = TAILQ_FIRST(packets), *next; packet; packet = next) {
        next = TAILQ_NEXT(packet, link);
        free(packet);
    }
    TAILQ_INIT(packets);
}
