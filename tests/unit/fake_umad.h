/* Stands in for libibumad's device, the kernel and a subnet, on a clock of its own. It does what
 * ibsim does not: answers take time, a lost one is reported only after the kernel's retries and
 * with the header alone, a late one is discarded, and an M_Key is enforced.
 * It replaces library functions, so one file of a test program includes it. */
#ifndef TESTS_FAKE_UMAD_H
#define TESTS_FAKE_UMAD_H

#include "ibmatrix/fabric.h"
#include "unit.h"

#include <errno.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>

enum {
    FAKE_NODES_MAX = 1024,
    FAKE_PKEY_INDEX = 1
};

struct fake_packet {
    int64_t due_ns;
    int status;
    uint8_t mad[IB_MAD_SIZE];
};

struct fake_node {
    int64_t delay_ns;
    unsigned busy_answers, lost_tries;
    bool dead, is_master, lacks_wide_counters, has_wide_errors;
    uint64_t claimed_guid;
};

/* A cable of the truth drops everything when one of its ends has peer_silent. */
static struct fake {
    struct fabric truth;
    uint32_t home;
    struct fake_node nodes[FAKE_NODES_MAX];
    uint64_t m_key;
    bool has_vendor_key; /* which no request holds */
    bool refuses_smp_agents, swallows_errors, sends_strays;
    int pkey_index;
    int64_t now_ns;
    ARRAY(struct fake_packet) coming;
    size_t sent, vendor_sent, most_on_wire;
} fake;

int64_t clock_now_ns(void)
{
    return fake.now_ns;
}

void clock_sleep_ns(int64_t duration_ns)
{
    fake.now_ns += duration_ns;
}

int umad_open_port(const char *ca_name, int portnum)
{
    errno = EACCES;
    return strcmp(ca_name, "mlx5_0") == 0 && portnum == 1 ? 3 : -EIO;
}

int umad_close_port(int portid)
{
    return portid == 3 ? 0 : -EINVAL;
}

int umad_get_port(const char *ca_name __attribute__((unused)), int portnum, umad_port_t *port)
{
    *port = (umad_port_t){.portnum = portnum, .pkeys_size = 2, .pkeys = calloc(2, 2)};
    port->pkeys[0] = 0x8001;
    port->pkeys[FAKE_PKEY_INDEX] = 0x7fff;
    return 0;
}

/* The real one does nothing until a real port has been opened. */
int umad_set_pkey(void *umad __attribute__((unused)), int pkey_index)
{
    fake.pkey_index = pkey_index;
    return 0;
}

int umad_register(int portid __attribute__((unused)), int mgmt_class, int mgmt_version,
                  uint8_t rmpp_version, long method_mask[16 / sizeof(long)])
{
    assert_true(mgmt_version == 1 && !rmpp_version && !method_mask);
    return fake.refuses_smp_agents && (mgmt_class & 0x7f) == IB_SMI_CLASS ? -EPERM : mgmt_class;
}

int umad_unregister(int portid, int agentid __attribute__((unused)))
{
    return umad_close_port(portid);
}

static uint32_t fake_cross(uint32_t exit)
{
    const struct fabric_port *ports = fake.truth.ports.items;
    uint32_t entry = exit == NONE ? NONE : ports[exit].peer;
    if (entry == NONE || ports[exit].peer_silent || ports[entry].peer_silent ||
        fake.nodes[ports[entry].node].dead)
        return NONE;
    return entry;
}

/* Each gives the port by which the request enters its last node, or NONE. */
static uint32_t fake_route_directly(uint8_t *mad)
{
    uint8_t path[IB_SUBNET_PATH_HOPS_MAX];
    mad_get_array(mad, 0, IB_DRSMP_PATH_F, path);
    uint32_t at = fake.home;
    for (unsigned hop = 1; at != NONE && hop <= mad_get_field(mad, 0, IB_DRSMP_HOPCNT_F); hop++) {
        assert_true(hop == 1 || fabric_node_of(&fake.truth, at)->type == NODE_SWITCH);
        at = fake_cross(fabric_port_of(&fake.truth, fake.truth.ports.items[at].node, path[hop]));
    }
    return at;
}

static uint32_t fake_route_by_lid(uint16_t lid)
{
    uint32_t at = fake.truth.ports.items[fake.home].lid == lid ? fake.home : fake_cross(fake.home);
    while (at != NONE && fabric_node_of(&fake.truth, at)->type == NODE_SWITCH) {
        uint32_t node = fake.truth.ports.items[at].node;
        uint8_t number = fabric_route(&fake.truth, node, lid);
        if (!number)
            break;
        at = fake_cross(fabric_port_of(&fake.truth, node, number));
    }
    return at;
}

static void fake_node_info(uint32_t entry, uint8_t *data)
{
    const struct fabric_node *node = fabric_node_of(&fake.truth, entry);
    const struct fabric_port *port = &fake.truth.ports.items[entry];
    uint64_t guid = fake.nodes[port->node].claimed_guid;
    guid = guid ? guid : node->guid;
    mad_set_field(data, 0, IB_NODE_TYPE_F, node->type);
    mad_set_field(data, 0, IB_NODE_NPORTS_F, node->port_count);
    mad_set_field(data, 0, IB_NODE_LOCAL_PORT_F, port->number);
    mad_set_field(data, 0, IB_NODE_VENDORID_F, node->vendor_id);
    mad_set_field(data, 0, IB_NODE_DEVID_F, node->device_id);
    mad_set_field64(data, 0, IB_NODE_GUID_F, guid);
    mad_set_field64(data, 0, IB_NODE_PORT_GUID_F, guid + (node->type == NODE_ADAPTER));
}

static void fake_port_info(const struct fabric_port *port, bool has_capabilities, uint8_t *data)
{
    static const uint8_t legacy[SPEED_COUNT] = {0, 1, 2, 4, 4, 4, 4, 4, 4, 4};
    static const uint8_t extended[SPEED_COUNT] = {[SPEED_FDR] = 1, 2, 4, 8, 8};
    static const uint8_t widths[] = {[1] = 1, [2] = 16, [4] = 2, [8] = 4, [12] = 8};
    if (has_capabilities) {
        mad_set_field(data, 0, IB_PORT_CAPMASK_F, 0xc000 | port->is_sm << 1);
        mad_set_field(data, 0, IB_PORT_CAPMASK2_F, 0x800);
        mad_set_field(data, 0, IB_PORT_LID_F, port->lid);
        mad_set_field(data, 0, IB_PORT_LMC_F, port->lmc);
        mad_set_field(data, 0, IB_PORT_SMLID_F, port->sm_lid);
    }
    mad_set_field(data, 0, IB_PORT_STATE_F, port->peer == NONE ? PORT_DOWN : port->state);
    mad_set_field(data, 0, IB_PORT_PHYS_STATE_F, port->physical_state);
    mad_set_field(data, 0, IB_PORT_LINK_WIDTH_ACTIVE_F, widths[port->lanes]);
    mad_set_field(data, 0, IB_PORT_LINK_WIDTH_SUPPORTED_F, 1 | 2 | 16);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_ACTIVE_F, legacy[port->speed]);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_SUPPORTED_F, 7);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F, extended[port->speed]);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, 15);
    mad_set_field(data, 0, IB_PORT_NEIGHBOR_MTU_F, 5);
    data[56] = port->speed == SPEED_XDR ? 0x29 : 0;
}

static bool fake_manage(uint32_t entry, unsigned attribute, unsigned modifier, uint8_t *data)
{
    const struct fabric_node *node = fabric_node_of(&fake.truth, entry);
    const struct fabric_port *ports = &fake.truth.ports.items[node->first_port];
    if (attribute == IB_ATTR_NODE_INFO)
        fake_node_info(entry, data);
    else if (attribute == IB_ATTR_NODE_DESC)
        memcpy(data, node->name, IB_SMP_DATA_SIZE);
    else if (attribute == IB_ATTR_PORT_INFO && modifier <= node->port_count)
        fake_port_info(&ports[modifier], node->type != NODE_SWITCH || !modifier, data);
    else if (attribute == IB_ATTR_MLNX_EXT_PORT_INFO)
        mad_set_field(data, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F,
                      ports[modifier].speed == SPEED_FDR10);
    else if (attribute == IB_ATTR_SWITCH_INFO)
        mad_set_field(data, 0, IB_SW_LINEAR_FDB_TOP_F, node->route_count - 1);
    else if (attribute == IB_ATTR_SMINFO)
        mad_set_field(data, 0, IB_SMINFO_STATE_F, fake.nodes[ports->node].is_master ? 3 : 2);
    else if (attribute == IB_ATTR_LINEARFORWTBL)
        for (unsigned i = 0; i < 64; i++)
            data[i] = fabric_route(&fake.truth, ports->node, (uint16_t)(modifier * 64 + i));
    else
        return false;
    return true;
}

/* Every port has sent 2^40 words, and has more symbol errors than 16 bits hold. */
static bool fake_count(const struct fake_node *node, unsigned attribute, uint8_t *data)
{
    unsigned number = mad_get_field(data, 0, IB_PC_PORT_SELECT_F);
    if (attribute == CLASS_PORT_INFO) {
        mad_set_field(data, 0, IB_CPI_CAPMASK_F, node->lacks_wide_counters ? 0 : 1 << 9 | 1 << 12);
        mad_set_field(data, 0, IB_CPI_CAPMASK2_F, node->has_wide_errors << 1);
    } else if (attribute == IB_GSI_PORT_COUNTERS) {
        mad_set_field(data, 0, IB_PC_XMT_BYTES_F, UINT32_MAX);
        mad_set_field(data, 0, IB_PC_RCV_BYTES_F, 1000);
        mad_set_field(data, 0, IB_PC_ERR_SYM_F, UINT16_MAX);
        mad_set_field(data, 0, IB_PC_ERR_RCV_F, number);
    } else if (attribute == IB_GSI_PORT_COUNTERS_EXT && !node->lacks_wide_counters) {
        mad_set_field64(data, 0, IB_PC_EXT_XMT_BYTES_F, UINT64_C(1) << 40);
        mad_set_field64(data, 0, IB_PC_EXT_RCV_BYTES_F, 1000);
        mad_set_field64(data, 0, IB_PC_EXT_ERR_SYM_F, node->has_wide_errors ? 70000 : 0);
        mad_set_field64(data, 0, IB_PC_EXT_ERR_RCV_F, node->has_wide_errors ? number : 0);
    } else {
        return false;
    }
    return true;
}

static void fake_answer(uint32_t entry, uint8_t *mad)
{
    struct fake_node *node = &fake.nodes[fake.truth.ports.items[entry].node];
    unsigned class = mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F);
    unsigned attribute = mad_get_field(mad, 0, IB_MAD_ATTRID_F), status = 0;
    bool known = true;
    if (node->busy_answers) {
        node->busy_answers--;
        status = IB_MAD_STS_BUSY;
    } else if (class == IB_PERFORMANCE_CLASS) {
        known = fake_count(node, attribute, mad + IB_PC_DATA_OFFS);
    } else if (mad_is_vendor_range1((int)class)) {
        memcpy(mad + 100, (uint8_t[]){0, 0, 0, 27, 0, 0, 0x07, 0xda, 0, 0, 0x17, 0xae}, 12);
    } else {
        known = fake_manage(entry, attribute, mad_get_field(mad, 0, IB_MAD_ATTRMOD_F),
                            mad + IB_SMP_DATA_OFFS);
    }
    status = known ? status : IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED;
    mad_set_field(mad, 0, IB_MAD_STATUS_F, status | (class == IB_SMI_DIRECT_CLASS ? 0x8000 : 0));
    mad_set_field(mad, 0, IB_MAD_RESPONSE_F, 1);
}

static void fake_check_request(uint8_t *mad, void *umad, int agent, bool is_smp)
{
    const ib_mad_addr_t *address = umad_get_mad_addr(umad);
    assert_int_equal(mad_get_field(mad, 0, IB_MAD_METHOD_F), IB_MAD_METHOD_GET);
    assert_int_equal(mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F), agent);
    assert_int_equal(be32toh(address->qpn), !is_smp);
    assert_true(is_smp || be32toh(address->qkey) == IB_DEFAULT_QP1_QKEY);
    size_t on_wire = 1;
    ARRAY_EACH (other, fake.coming) {
        assert_int_not_equal((uint32_t)mad_get_field64(other->mad, 0, IB_MAD_TRID_F),
                             (uint32_t)mad_get_field64(mad, 0, IB_MAD_TRID_F));
        on_wire += !other->status && mad_get_field(other->mad, 0, IB_MAD_RESPONSE_F);
    }
    fake.most_on_wire = GREATER(fake.most_on_wire, on_wire);
    fake.sent++;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
    assert_true(portid == 3 && length == IB_MAD_SIZE && timeout_ms > 0);
    struct fake_packet packet = {0};
    uint8_t *mad = memcpy(packet.mad, umad_get_mad(umad), IB_MAD_SIZE);
    bool is_smp = (agentid & 0x7f) == IB_SMI_CLASS;
    fake_check_request(mad, umad, agentid, is_smp);
    memset(mad + 8, 0x5a, 4);
    if (fake.sends_strays) {
        struct fake_packet *stray = ARRAY_ADD(fake.coming);
        memcpy(stray->mad, mad, IB_MAD_SIZE);
        mad_set_field(stray->mad, 0, IB_MAD_MGMTCLASS_F, IB_VENDOR_OPENIB_PING_CLASS);
    }
    uint32_t entry = agentid == IB_SMI_DIRECT_CLASS
                         ? fake_route_directly(mad)
                         : fake_route_by_lid(be16toh(umad_get_mad_addr(umad)->lid));
    if (is_smp ? fake.m_key && mad_get_field64(mad, 0, IB_MAD_MKEY_F) != fake.m_key
               : fake.pkey_index != FAKE_PKEY_INDEX)
        entry = NONE;
    fake.vendor_sent += mad_is_vendor_range1(agentid);
    if (fake.has_vendor_key && mad_is_vendor_range1(agentid))
        entry = NONE;
    int64_t gives_up_ns = timeout_ms * NS_PER_MS * (retries + 1), takes_ns = INT64_MAX;
    if (entry != NONE) {
        struct fake_node *node = &fake.nodes[fake.truth.ports.items[entry].node];
        takes_ns = 50 * NS_PER_US + node->delay_ns + node->lost_tries * timeout_ms * NS_PER_MS;
        node->lost_tries = 0;
    }
    packet.due_ns = fake.now_ns + LESSER(takes_ns, gives_up_ns);
    if (takes_ns < gives_up_ns) {
        fake_answer(entry, mad);
    } else {
        packet.status = ETIMEDOUT;
        memset(mad + 24, 0xee, IB_MAD_SIZE - 24);
    }
    if (!packet.status || !fake.swallows_errors)
        *ARRAY_ADD(fake.coming) = packet;
    return 0;
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
    assert_true(portid == 3 && *length == IB_MAD_SIZE && timeout_ms > 0);
    struct fake_packet *first = NULL;
    ARRAY_EACH (packet, fake.coming)
        if (!first || packet->due_ns < first->due_ns)
            first = packet;
    if (!first || first->due_ns > fake.now_ns + timeout_ms * NS_PER_MS) {
        fake.now_ns += timeout_ms * NS_PER_MS;
        return -ETIMEDOUT;
    }
    fake.now_ns = GREATER(fake.now_ns, first->due_ns);
    ((ib_user_mad_t *)umad)->status = (uint32_t)first->status;
    memcpy(umad_get_mad(umad), first->mad, IB_MAD_SIZE);
    *length = first->status ? 24 : IB_MAD_SIZE;
    *first = fake.coming.items[--fake.coming.count];
    return 0;
}

#endif
