// Lists the host's adapters and answers questions about them.
#include "adapter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#undef ibv_query_port

enum {
    MAX_DEVICES = 32
};

struct device {
    struct ibv_device verbs;
    struct node *node;
    char node_path[64];
};

// Contexts point here, so entries outlive the lists.
static struct device devices[MAX_DEVICES];

// As in libibverbs, an adapter whose device node is missing is not listed.
static bool find_device(struct device *device, int number)
{
    struct ibv_device *verbs = &device->verbs;
    char path[PATH_MAX], relative[128];
    snprintf(device->node_path, sizeof device->node_path, "/dev/infiniband/uverbs%d", number);
    long long node = host_number(device->node_path);
    if (node < 0 || device->node)
        return node >= 0;
    verbs->node_type = IBV_NODE_CA;
    verbs->transport_type = IBV_TRANSPORT_IB;
    snprintf(verbs->dev_name, sizeof verbs->dev_name, "uverbs%d", number);
    snprintf(relative, sizeof relative, "/sys/class/infiniband_verbs/%s", verbs->dev_name);
    snprintf(verbs->dev_path, sizeof verbs->dev_path, "%.255s", host_path(path, relative));
    if (!read_line(verbs->dev_path, "ibdev", verbs->name, sizeof verbs->name))
        return false;
    snprintf(relative, sizeof relative, "/sys/class/infiniband/%s", verbs->name);
    snprintf(verbs->ibdev_path, sizeof verbs->ibdev_path, "%.255s", host_path(path, relative));
    device->node = &world->nodes[node];
    return true;
}

OVERRIDE struct ibv_device **ibv_get_device_list(int *count)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    host_process();
    if (count)
        *count = 0;
    if (access("/sys/class/infiniband_verbs", F_OK))
        return refuse(ENOSYS);
    struct ibv_device **list = calloc(MAX_DEVICES + 1, sizeof *list);
    int found = 0;
    pthread_mutex_lock(&lock);
    for (int i = 0; list && i < MAX_DEVICES; i++)
        if (find_device(&devices[i], i))
            list[found++] = &devices[i].verbs;
    pthread_mutex_unlock(&lock);
    if (count)
        *count = found;
    return list;
}

OVERRIDE void ibv_free_device_list(struct ibv_device **list)
{
    free(list);
}

OVERRIDE __be64 ibv_get_device_guid(struct ibv_device *verbs)
{
    return htobe64(((struct device *)verbs)->node->guid);
}

OVERRIDE int ibv_get_device_index(struct ibv_device *verbs)
{
    return (int)((struct device *)verbs - devices);
}

static int refuse_notification(struct ibv_cq *cq, int solicited_only)
{
    (void)cq, (void)solicited_only;
    return EOPNOTSUPP;
}

OVERRIDE struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *verbs)
{
    (void)verbs;
    return refuse(EOPNOTSUPP);
}

OVERRIDE struct ibv_context *ibv_open_device(struct ibv_device *verbs)
{
    struct device *device = (struct device *)verbs;
    int error = host_device_access(device->node_path);
    struct context *context = error ? refuse(error) : calloc(1, sizeof *context);
    if (!context)
        return NULL;
    context->node = device->node;
    context->verbs = (struct ibv_context){
        .device = verbs,
        .ops = {.poll_cq = cq_poll,
                .req_notify_cq = refuse_notification,
                .post_send = queue_post_send,
                .post_recv = queue_post_recv},
        .cmd_fd = -1,
        .async_fd = eventfd(0, EFD_CLOEXEC),
        .num_comp_vectors = 1,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    return &context->verbs;
}

OVERRIDE int ibv_close_device(struct ibv_context *verbs)
{
    while (!LIST_EMPTY(&context_of(verbs)->queue_pairs))
        ibv_destroy_qp(&LIST_FIRST(&context_of(verbs)->queue_pairs)->verbs);
    close(verbs->async_fd);
    free(verbs);
    return 0;
}

OVERRIDE int ibv_query_device(struct ibv_context *verbs, struct ibv_device_attr *attr)
{
    const struct node *node = context_of(verbs)->node;
    *attr = (struct ibv_device_attr){
        .node_guid = htobe64(node->guid),
        .sys_image_guid = htobe64(node->guid),
        .max_mr_size = UINT64_MAX,
        .page_size_cap = 4096,
        .vendor_id = 0x02c9,
        .max_qp = (int)node->max_qp,
        .max_qp_wr = (int)node->max_qp_wr,
        .max_sge = 1,
        .max_cq = MAX_QPS,
        .max_cqe = (int)node->max_cqe,
        .max_mr = MAX_REGIONS,
        .max_pd = MAX_QPS,
        .max_qp_rd_atom = 16,
        .max_qp_init_rd_atom = 16,
        .max_pkeys = PKEY_SLOTS,
        .phys_port_cnt = node->port_count,
    };
    read_line(verbs->device->ibdev_path, "fw_ver", attr->fw_ver, sizeof attr->fw_ver);
    return 0;
}

struct port *context_port(struct ibv_context *verbs, uint32_t number)
{
    const struct node *node = context_of(verbs)->node;
    return number && number <= node->port_count ? port_at(node->first_port + number) : NULL;
}

OVERRIDE int ibv_query_port(struct ibv_context *verbs, uint8_t number,
                            struct _compat_ibv_port_attr *compatible)
{
    const struct port *port = context_port(verbs, number);
    if (!port)
        return errno = EINVAL;
    struct ibv_port_attr attr = {
        .state = port->state,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = mtu_code(port_mtu(port)),
        .gid_tbl_len = GID_SLOTS,
        .max_msg_sz = 1 << 30,
        .pkey_tbl_len = PKEY_SLOTS,
        .lid = port->is_ethernet ? 0 : port->lid,
        .sm_lid = port->is_ethernet ? 0 : port->sm_lid,
        .lmc = port->is_ethernet ? 0 : port->lmc,
        .max_vl_num = 4,
        .active_width = port->shown_width ? port->shown_width : port->width,
        .active_speed = port->shown_speed ? port->shown_speed : port->speed,
        .phys_state = port->phys_state,
        .link_layer = port->is_ethernet ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND,
        .flags = port->is_ethernet || port->is_virtual ? IBV_QPF_GRH_REQUIRED : 0,
    };
    if (port->is_unassigned) {
        attr.state = IBV_PORT_DOWN;
        attr.lid = 0xffff;
        attr.sm_lid = 0;
    }
    // Old programs' structure ends here.
    memcpy(compatible, &attr, offsetof(struct ibv_port_attr, port_cap_flags2));
    return 0;
}
