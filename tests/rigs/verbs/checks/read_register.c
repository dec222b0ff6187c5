// read-register LID ID INDEX [KEY]: asks for a Mellanox register through libibmad, and prints it in
// hex. INDEX is its first eight bytes as a number. Exits with 1 unless it gets status 0.
#include <endian.h>
#include <infiniband/mad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    VENDOR_CLASS = 0x0a,
    ACCESS_REGISTER = 0x51,
    REGISTER_OFFSET = 12,
    TIMEOUT_MS = 200
};

int main(int argc, char **argv)
{
    int classes[] = {VENDOR_CLASS};
    struct ibmad_port *port =
        argc >= 4 ? mad_rpc_open_port((char[]){"mlx5_0"}, 1, classes, 1) : NULL;
    if (!port)
        return 2;
    mad_rpc_set_retries(port, 1);
    uint8_t data[IB_VENDOR_RANGE1_DATA_SIZE] = {0};
    uint64_t index = htobe64(strtoull(argv[3], NULL, 0));
    uint64_t key = htobe64(argc > 4 ? strtoull(argv[4], NULL, 0) : 0);
    memcpy(data, &key, sizeof key);
    memcpy(data + REGISTER_OFFSET, &index, sizeof index);
    ib_portid_t target = {.lid = (int)strtol(argv[1], NULL, 0)};
    ib_vendor_call_t call = {.method = IB_MAD_METHOD_GET,
                             .mgmt_class = VENDOR_CLASS,
                             .attrid = ACCESS_REGISTER,
                             .mod = strtoul(argv[2], NULL, 0),
                             .timeout = TIMEOUT_MS};
    if (!ib_vendor_call_via(data, &target, &call, port))
        return 1;
    for (size_t i = REGISTER_OFFSET; i < sizeof data; i++)
        printf("%02x", data[i]);
    puts("");
    return 0;
}
