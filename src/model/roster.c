#include "ibmatrix/roster.h"

#include <errno.h>
#include <stdio.h>

bool roster_port_fail(struct roster_port *port, enum port_trouble trouble, const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(port->trouble_detail, sizeof port->trouble_detail, format, arguments);
    va_end(arguments);
    text_make_printable(port->trouble_detail);
    port->trouble = trouble;
    errno = cause;
    return false;
}

bool roster_port_fail_call(struct roster_port *port, const char *call)
{
    return roster_port_fail(port, TROUBLE_VERBS, "%s: %s", call, strerror(errno));
}

static int compare_hosts(const void *left, const void *right)
{
    const struct roster_host *a = left, *b = right;
    return strverscmp(a->name, b->name);
}

static int compare_port_names(const struct roster_port *a, const struct roster_port *b)
{
    int order = strverscmp(a->host, b->host);
    if (!order)
        order = strverscmp(a->device, b->device);
    return order ? order : COMPARE(a->number, b->number);
}

static int compare_ports(const void *left, const void *right)
{
    const struct roster_port *a = left, *b = right;
    int order = compare_port_names(a, b);
    return order ? order : COMPARE(a->guid, b->guid);
}

void roster_sort_and_name(struct roster *roster)
{
    ARRAY_SORT(roster->hosts, compare_hosts);
    ARRAY_SORT(roster->ports, compare_ports);
    for (size_t i = 0; i < roster->ports.count; i++) {
        struct roster_port *port = &roster->ports.items[i];
        char name[sizeof port->name];
        int length = snprintf(name, sizeof name, "%s%s%s", port->host, *port->device ? ":" : "",
                              port->device);
        if (port->number)
            length += snprintf(name + length, sizeof name - length, ":%u", port->number);
        /* Factory descriptions repeat, and so do the host names of containers. */
        if ((i && !compare_port_names(port - 1, port)) ||
            (i + 1 < roster->ports.count && !compare_port_names(port, port + 1)))
            snprintf(name + length, sizeof name - length, "@" GUID_FORMAT, port->guid);
        TEXT_COPY(port->name, name);
    }
}

size_t roster_host_end(const struct roster *roster, size_t port)
{
    const struct roster_port *ports = roster->ports.items;
    size_t end = port;
    while (end < roster->ports.count && strcmp(ports[end].host, ports[port].host) == 0)
        end++;
    return end;
}

uint64_t roster_ip_network(const struct roster_port *port)
{
    static const uint8_t no_gid[sizeof port->gid];
    if (port->layer != LAYER_ETHERNET || port->gid[0] == 0xfe ||
        !memcmp(port->gid, no_gid, sizeof no_gid))
        return 0;
    /* A host route says nothing of the network, so the commonest size is assumed. */
    bool is_known = port->gid_network_bits && port->gid_network_bits < 128;
    unsigned bits = is_known ? port->gid_network_bits : port->gid[0] ? 64 : 120;
    uint64_t key = bits;
    for (unsigned bit = 0; bit < bits; bit++) {
        uint64_t seed = key + ((port->gid[bit / 8] >> (7 - bit % 8)) & 1);
        key = random_next(&seed);
    }
    return key;
}

void roster_find_missing_addresses(struct roster *roster)
{
    struct map counts[2] = {0}; /* of siblings without an address, and with one */
    for (int marking = 0; marking < 2; marking++) {
        ARRAY_EACH (port, roster->ports) {
            if (port->layer != LAYER_ETHERNET || port->trouble)
                continue;
            uint64_t key = text_hash(port->device) + port->number;
            bool has_address = roster_ip_network(port);
            /* NONE, for no entry, becomes 0. */
            uint32_t own = map_get(&counts[has_address], key) + 1;
            if (!marking) {
                map_put(&counts[has_address], key, own);
            } else if (!has_address && map_get(&counts[true], key) + 1 >= own) {
                port->trouble = TROUBLE_NO_GID;
                TEXT_COPY(port->trouble_detail,
                          "its interface has no IP address, unlike on other hosts");
            }
        }
    }
    map_free(&counts[0]);
    map_free(&counts[1]);
}

static int pkey_merit(uint16_t a, uint16_t b, uint16_t wanted)
{
    uint16_t partition = a & ~PKEY_FULL_MEMBER;
    if (partition != (b & ~PKEY_FULL_MEMBER) ||
        (wanted && partition != (wanted & ~PKEY_FULL_MEMBER)))
        return 0;
    /* Two limited members cannot talk to each other. */
    return !!(a & PKEY_FULL_MEMBER) + !!(b & PKEY_FULL_MEMBER);
}

bool roster_common_pkey(const struct roster_port *a, const struct roster_port *b, uint16_t wanted,
                        uint16_t *index_a, uint16_t *index_b)
{
    *index_a = *index_b = 0;
    if (!a->pkey_count || !b->pkey_count)
        return true;
    unsigned best = 0;
    for (unsigned i = 0; i < a->pkey_count; i++) {
        for (unsigned j = 0; j < b->pkey_count; j++) {
            /* Ties go by the key, not by table order, so that both ends choose alike. */
            int merit = pkey_merit(a->pkeys[i], b->pkeys[j], wanted);
            unsigned rank = (unsigned)merit << 16 | (a->pkeys[i] & ~PKEY_FULL_MEMBER);
            if (merit && rank > best) {
                best = rank;
                *index_a = a->pkey_indices[i];
                *index_b = b->pkey_indices[j];
            }
        }
    }
    return best > 0;
}

static bool has_ipv4_gid(const struct roster_port *port)
{
    return !memcmp(port->gid, (const uint8_t[12]){[10] = 0xff, 0xff}, 12);
}

unsigned roster_lids_each(const struct roster *roster)
{
    enum {
        LMC_MAX = 7
    };
    unsigned lmc = roster->ports.count ? LMC_MAX : 0;
    ARRAY_EACH (port, roster->ports)
        if (port->rail != NONE && port->layer == LAYER_INFINIBAND)
            lmc = LESSER(lmc, port->lmc);
        else if (port->rail != NONE)
            lmc = 0;
    return 1U << lmc;
}

double roster_payload_share(const struct roster_port *a, const struct roster_port *b,
                            unsigned mtu_bytes)
{
    /* Bytes a packet: LRH, BTH and CRCs; a GRH; RoCE v2 with Ethernet's framing and gap. */
    enum {
        INFINIBAND = 26,
        GRH = 40,
        ROCE_IPV4 = 82,
        ROCE_IPV6 = 102
    };
    double mtu = mtu_bytes ? mtu_bytes : 4096;
    if (a->mtu_bytes && b->mtu_bytes)
        mtu = LESSER(mtu, LESSER(a->mtu_bytes, b->mtu_bytes));
    int overhead = INFINIBAND + (a->needs_grh || b->needs_grh ? GRH : 0);
    if (a->layer == LAYER_ETHERNET)
        overhead = has_ipv4_gid(a) ? ROCE_IPV4 : ROCE_IPV6;
    return mtu / (mtu + overhead);
}

void roster_free(struct roster *roster)
{
    ARRAY_FREE(roster->hosts);
    ARRAY_FREE(roster->ports);
}
