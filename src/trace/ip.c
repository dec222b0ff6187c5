#include "ibmatrix/traced_paths.h"

#include <arpa/inet.h>
#include <endian.h>

static const uint8_t mapped_prefix[12] = {[10] = 0xff, [11] = 0xff};

bool ip_is_known(const uint8_t address[16])
{
    return memcmp(address, (uint8_t[16]){0}, 16) != 0;
}

bool ip_is_v4(const uint8_t address[16])
{
    return memcmp(address, mapped_prefix, sizeof mapped_prefix) == 0;
}

/* An IPv4 address stays legible in it. */
uint64_t ip_key(const uint8_t address[16])
{
    uint64_t halves[2];
    memcpy(halves, address, sizeof halves);
    uint64_t high = be64toh(halves[0]), low = be64toh(halves[1]);
    return high ? random_next(&high) ^ low : low;
}

struct address_text ip_text(const uint8_t address[16])
{
    struct address_text words = {""};
    if (ip_is_v4(address))
        inet_ntop(AF_INET, address + sizeof mapped_prefix, words.text, sizeof words.text);
    else if (ip_is_known(address))
        inet_ntop(AF_INET6, address, words.text, sizeof words.text);
    return words;
}

bool ip_parse(const char *text, uint8_t address[16])
{
    memcpy(address, mapped_prefix, sizeof mapped_prefix);
    return inet_pton(AF_INET, text, address + sizeof mapped_prefix) == 1 ||
           inet_pton(AF_INET6, text, address) == 1;
}
