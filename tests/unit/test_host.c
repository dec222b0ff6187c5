/* What the rigs' adapters cannot show, with a made-up sysfs and a few verbs calls replaced. */
#include "ibmatrix/host.h"
#include "unit.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ftw.h>
#include <ifaddrs.h>
#include <infiniband/umad.h>
#include <infiniband/verbs.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#undef ibv_query_port

#define BRIDGE "devices/pci0000:00/0000:00:01.0"
#define CARD BRIDGE "/0000:01:00.1"
#define DEVICE "class/infiniband/mlx5_0"

static char root[] = "/tmp/ibmatrix-sysfs-XXXXXX";
static struct ibv_device device = {.name = "mlx5_0", .transport_type = IBV_TRANSPORT_IB};
static struct ibv_port_attr port_attributes;
static struct ibv_gid_entry gids[8];
static struct settings settings;
static int open_errno;

struct ibv_device **(ibv_get_device_list)(int *count __attribute__((unused)))
{
    static struct ibv_device *list[] = {&device, NULL};
    return list;
}

struct ibv_context *ibv_open_device(struct ibv_device *opened)
{
    static struct ibv_context context;
    context.device = opened;
    errno = open_errno;
    return open_errno ? NULL : &context;
}

int ibv_close_device(struct ibv_context *context)
{
    return context->device != &device;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attributes)
{
    *attributes = (struct ibv_device_attr){.fw_ver = "40.44.1036", .vendor_part_id = 4131};
    return context->device != &device;
}

int ibv_query_port(struct ibv_context *context, uint8_t number,
                   struct _compat_ibv_port_attr *attributes)
{
    memcpy(attributes, &port_attributes, sizeof port_attributes);
    return context->device != &device || number != 1;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t number, uint32_t index,
                      struct ibv_gid_entry *entry, uint32_t flags, size_t size)
{
    if (context->device != &device || number != 1 || flags || index >= COUNT_OF(gids))
        return EINVAL;
    memcpy(entry, &gids[index], size);
    return entry->port_num ? 0 : ENODATA;
}

/* Forty partitions, from index 2 on. */
int ibv_query_pkey(struct ibv_context *context, uint8_t number, int index, __be16 *pkey)
{
    *pkey = htobe16(index < 2 ? 0x8000 * index : 0x8000 + index);
    return context->device != &device || number != 1;
}

struct umad_device_node *umad_get_ca_device_list(void)
{
    static struct umad_device_node nodes[] = {
        {&nodes[1], "smi0"}, {&nodes[2], "mlx5_10"}, {NULL, "mlx5_0"}};
    return nodes;
}

void umad_free_ca_device_list(struct umad_device_node *head __attribute__((unused)))
{
}

int getifaddrs(struct ifaddrs **list)
{
    static struct sockaddr_in address = {.sin_family = AF_INET}, mask = {.sin_family = AF_INET};
    static char name[] = "ib0.8005";
    static struct ifaddrs only = {.ifa_name = name,
                                  .ifa_addr = (struct sockaddr *)&address,
                                  .ifa_netmask = (struct sockaddr *)&mask};
    inet_pton(AF_INET, "10.1.0.7", &address.sin_addr);
    inet_pton(AF_INET, "255.255.252.0", &mask.sin_addr);
    *list = &only;
    return 0;
}

void freeifaddrs(struct ifaddrs *list __attribute__((unused)))
{
}

static void write_file(const char *name, const char *text)
{
    char *path = text_format("%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
    fclose(file);
    free(path);
}

static int make_sysfs(void **state __attribute__((unused)))
{
    static const char *const files[][2] = {
        {DEVICE "/node_guid", "0c42:a103:0000:0010"},
        {DEVICE "/ports/1/rate", "800 Gb/sec (4X XDR)"},
        {DEVICE "/ports/1/gids/0", "fe80:0000:0000:0000:0c42:a103:0000:0011"},
        {DEVICE "/ports/2/rate", "10 Gb/sec (4X)"},
        {"class/infiniband/smi0/ports/1/gids/0", "fe80:0000:0000:0000:0c42:a103:0000:0011"},
        {"class/infiniband/mlx5_10/ports/1/state", "4: ACTIVE"},
        {"class/infiniband/mlx5_10/ports/1/lid", "0x2a"},
        {"class/infiniband/mlx5_10/ports/1/rate", "40 Gb/sec (4X FDR10)"},
        {CARD "/current_link_speed", "8.0 GT/s PCIe"},
        {CARD "/current_link_width", "16"},
        {CARD "/max_link_speed", "32.0 GT/s PCIe"},
        {CARD "/numa_node", "0"},
        {CARD "/net/ib0/operstate", "down"},
        {CARD "/net/ib0.8005/operstate", "up"},
        {CARD "/net/ib1/dev_port", "1"},
        {BRIDGE "/current_link_speed", "Unknown"},
        {BRIDGE "/current_link_width", "255"},
        {"bus/pci/devices/0000:02:00.0/class", "0x030200"},
        {"bus/pci/devices/0000:03:00.0/class", "0x030000"},
        {"bus/pci/devices/0000:03:00.0/vendor", "0x1a03"}};
    if (!mkdtemp(root))
        return 1;
    for (size_t i = 0; i < COUNT_OF(files); i++)
        write_file(files[i][0], files[i][1]);
    snprintf(device.ibdev_path, sizeof device.ibdev_path, "%s/" DEVICE, root);
    char *link = text_format("%s/device", device.ibdev_path);
    int failed = symlink("../../../" CARD, link);
    free(link);
    return failed;
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                        int type __attribute__((unused)), struct FTW *at __attribute__((unused)))
{
    return remove(path);
}

static int remove_sysfs(void **state __attribute__((unused)))
{
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void set_gid(unsigned index, const char *address, enum ibv_gid_type type)
{
    gids[index] = (struct ibv_gid_entry){.port_num = 1, .gid_type = type};
    inet_pton(AF_INET6, address, gids[index].gid.raw);
}

static void plug_in(uint8_t link_layer)
{
    port_attributes = (struct ibv_port_attr){.state = IBV_PORT_ACTIVE,
                                             .lid = 7,
                                             .active_mtu = IBV_MTU_4096,
                                             .active_width = 2,
                                             .active_speed = 128,
                                             .gid_tbl_len = COUNT_OF(gids),
                                             .pkey_tbl_len = 42,
                                             .link_layer = link_layer};
    memset(gids, 0, sizeof gids);
    set_gid(0, "fe80::c42:a103:0:11", IBV_GID_TYPE_ROCE_V1);
    settings = settings_default();
    open_errno = 0;
}

static struct roster_port inspect(const char *name)
{
    struct host_port_id id = {.number = 1};
    TEXT_COPY(id.device, name);
    struct roster_port port;
    host_inspect_port(&id, &settings, &port);
    return port;
}

static void assert_listed(const char *selection, const char *expected)
{
    host_port_list ports = {0};
    host_list_ports(selection, &ports);
    char names[200] = "";
    ARRAY_EACH (id, ports)
        snprintf(strchr(names, '\0'), 80, "%s:%u ", id->device, id->number);
    ARRAY_FREE(ports);
    assert_string_equal(names, expected);
}

TEST(ports_are_listed_once_and_can_be_chosen)
{
    assert_listed(NULL, "mlx5_0:1 mlx5_0:2 mlx5_10:1 ");
    assert_listed("mlx5_1", "");
    assert_listed("smi0,mlx5_0:2", "mlx5_0:2 smi0:1 ");
    assert_listed("^mlx5_0:1,mlx5_1", "mlx5_0:2 mlx5_10:1 ");
    struct roster_host host;
    host_describe(&host);
    assert_int_equal(host.gpu_count, 1);
}

TEST(an_xdr_port_is_read_with_its_pcie_path_and_interface)
{
    plug_in(IBV_LINK_LAYER_INFINIBAND);
    struct roster_port port = inspect("mlx5_0");
    assert_int_equal(port.trouble, TROUBLE_NONE);
    assert_true(port.speed == SPEED_XDR && port.link_gbps == 800 && port.mtu_bytes == 4096);
    assert_int_equal(port.guid, 0x0c42a10300000011);
    assert_int_equal(port.pcie_hop_count, 2);
    assert_float_equal(port.pcie_gbps, 113, 0.5);
    assert_string_equal(port.pcie_bottleneck, "0000:01:00");
    assert_string_equal(port.interface, "ib0.8005");
    assert_string_equal(port.interface_address, "10.1.0.7");
    assert_string_equal(port.mad_detail, "the ib_umad module is not loaded");
    port_attributes.state = IBV_PORT_DOWN;
    host_refresh_port(&port);
    assert_int_equal(port.state, PORT_DOWN);
}

TEST(the_wanted_partition_is_kept_from_a_long_table)
{
    plug_in(IBV_LINK_LAYER_INFINIBAND);
    settings.pkey = 40;
    struct roster_port port = inspect("mlx5_0");
    assert_int_equal(port.pkey_indices[0], 2);
    assert_int_equal(port.pkey_indices[PKEYS_MAX - 1], 40);
    settings.pkey = 99;
    assert_int_equal(inspect("mlx5_0").trouble, TROUBLE_NO_PKEY);
}

TEST(roce_picks_a_routable_v2_gid_wherever_it_is)
{
    plug_in(IBV_LINK_LAYER_ETHERNET);
    set_gid(1, "fe80::c42:a103:0:11", IBV_GID_TYPE_ROCE_V2);
    set_gid(2, "::ffff:169.254.0.1", IBV_GID_TYPE_ROCE_V2);
    set_gid(3, "2001:db8::7", IBV_GID_TYPE_ROCE_V2);
    assert_int_equal(inspect("mlx5_0").gid_index, 3);
    set_gid(4, "::ffff:10.1.0.7", IBV_GID_TYPE_ROCE_V1);
    set_gid(5, "::ffff:10.2.0.7", IBV_GID_TYPE_ROCE_V2);
    set_gid(7, "::ffff:10.1.0.7", IBV_GID_TYPE_ROCE_V2);
    struct roster_port port = inspect("mlx5_0");
    assert_true(port.gid_index == 7 && port.needs_grh && !port.has_mad && !port.trouble);
    assert_int_equal(port.gid_network_bits, 96 + 22);
    settings.gid_index = 4;
    assert_int_equal(inspect("mlx5_0").gid_index, 4);
    settings.gid_index = 6;
    assert_int_equal(inspect("mlx5_0").trouble, TROUBLE_NO_GID);
}

TEST(a_device_that_cannot_be_opened_is_read_from_sysfs)
{
    plug_in(IBV_LINK_LAYER_INFINIBAND);
    struct roster_port port = inspect("mlx5_10");
    assert_int_equal(port.trouble, TROUBLE_NO_DEVICE_NODE);
    assert_true(port.lid == 42 && port.speed == SPEED_FDR10 && port.lanes == 4);
    write_file(DEVICE "/ports/1/state", "4: ACTIVE");
    write_file(DEVICE "/ports/1/lid", "0x7");
    open_errno = EACCES;
    assert_int_equal(inspect("mlx5_0").trouble, TROUBLE_PERMISSION);
}

TEST(roce_has_the_speed_of_its_interface)
{
    plug_in(IBV_LINK_LAYER_ETHERNET);
    port_attributes.active_speed = 32;
    write_file(DEVICE "/ports/1/rate", "100 Gb/sec (4X EDR)");
    assert_true(inspect("mlx5_0").link_gbps == 100);
    write_file(CARD "/net/ib0/speed", "400000");
    write_file(CARD "/net/ib1/speed", "25000");
    assert_true(inspect("mlx5_0").link_gbps == 400);
}

TEST(an_emulated_bridge_has_no_readings)
{
    plug_in(IBV_LINK_LAYER_INFINIBAND);
    write_file(BRIDGE "/current_link_width", "1");
    assert_int_equal(inspect("mlx5_0").pcie[1].lanes, 1);
    write_file(BRIDGE "/vendor", "0x1b36");
    assert_int_equal(inspect("mlx5_0").pcie[1].lanes, 0);
    write_file(BRIDGE "/vendor", "0x15ad");
    write_file(BRIDGE "/max_link_speed", "2.5 GT/s PCIe");
    write_file(BRIDGE "/max_link_width", "1");
    assert_int_equal(inspect("mlx5_0").pcie[1].lanes, 0);
}

TEST(a_worker_is_bound_to_the_adapters_processors_if_it_may_be)
{
    plug_in(IBV_LINK_LAYER_INFINIBAND);
    struct roster_port port = inspect("mlx5_0");
    char *own_cpu = text_format("%d", sched_getcpu());
    write_file(CARD "/local_cpulist", own_cpu);
    free(own_cpu);
    assert_true(host_bind_near(&port));
    cpu_set_t bound;
    sched_getaffinity(0, sizeof bound, &bound);
    assert_int_equal(CPU_COUNT(&bound), 1);
    write_file(CARD "/local_cpulist", "9000-9003");
    assert_false(host_bind_near(&port));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ports_are_listed_once_and_can_be_chosen),
        cmocka_unit_test(an_xdr_port_is_read_with_its_pcie_path_and_interface),
        cmocka_unit_test(the_wanted_partition_is_kept_from_a_long_table),
        cmocka_unit_test(roce_picks_a_routable_v2_gid_wherever_it_is),
        cmocka_unit_test(a_device_that_cannot_be_opened_is_read_from_sysfs),
        cmocka_unit_test(roce_has_the_speed_of_its_interface),
        cmocka_unit_test(an_emulated_bridge_has_no_readings),
        cmocka_unit_test(a_worker_is_bound_to_the_adapters_processors_if_it_may_be),
    };
    return cmocka_run_group_tests(tests, make_sysfs, remove_sysfs);
}
