#include "host_index.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <netdb.h>
#include <stdio.h>
#include <strings.h>

static const uint8_t ipv4_prefix[16] = {[10] = 0xff, 0xff};

bool host_address_parse(const char *text, uint8_t address[16])
{
    memcpy(address, ipv4_prefix, sizeof ipv4_prefix);
    return inet_pton(AF_INET, text, address + 12) == 1 || inet_pton(AF_INET6, text, address) == 1;
}

static uint64_t address_key(const uint8_t address[16])
{
    uint64_t halves[2];
    memcpy(halves, address, sizeof halves);
    return random_next(&halves[0]) + halves[1];
}

static uint64_t whole_name_key(const char *name)
{
    char lower[HOST_NAME_SIZE] = {0};
    for (size_t i = 0; i + 1 < sizeof lower && name[i]; i++)
        lower[i] = (char)tolower((unsigned char)name[i]);
    return text_hash(lower);
}

void host_index_add(struct host_index *index, const char *name, uint32_t host)
{
    uint8_t address[16];
    if (host_address_parse(name, address)) {
        map_put(&index->addresses, address_key(address), host);
    } else {
        map_put(&index->whole_names, whole_name_key(name), host);
        map_put(&index->first_labels, text_host_hash(name), host);
    }
}

/* Answers as text_same_host would against every name added, without comparing each. */
static uint32_t find_name(const struct host_index *index, const char *name)
{
    uint32_t host = map_get(&index->whole_names, whole_name_key(name));
    const struct map *by_label = strchr(name, '.') ? &index->whole_names : &index->first_labels;
    return host != NONE ? host : map_get(by_label, text_host_hash(name));
}

void host_index_build(struct host_index *index, const struct roster *roster)
{
    *index = (struct host_index){0};
    for (uint32_t i = 0; i < roster->hosts.count; i++) {
        const struct roster_host *host = &roster->hosts.items[i];
        host_index_add(index, host->name, i);
        for (unsigned j = 0; j < host->address_count; j++)
            map_put(&index->addresses, address_key(host->addresses[j]), i);
    }
}

/* The host table is listed once. Looking each name up would wait for DNS on every absent host. */
static void add_aliases(struct host_index *index)
{
    index->has_aliases = true;
    for (const struct hostent *entry; (entry = gethostent());) {
        uint8_t address[16];
        memcpy(address, ipv4_prefix, sizeof address);
        if (entry->h_addrtype != AF_INET || entry->h_addr_list[0][0] == IN_LOOPBACKNET)
            continue;
        memcpy(address + 12, entry->h_addr_list[0], 4);
        uint32_t host = map_get(&index->addresses, address_key(address));
        const char *name = entry->h_name;
        for (char **alias = entry->h_aliases; host != NONE && name; name = *alias++)
            if (find_name(index, name) == NONE)
                host_index_add(index, name, host);
    }
    endhostent();
}

/* Only these words count, since node01-b may well be another host than node01. */
static bool is_interface(const char *word, size_t length)
{
    static const char *const kinds[] = {"ib",   "ipoib", "eth",  "en",  "eno",  "ens",
                                        "bond", "roce",  "rdma", "hsn", "mgmt", "mgt"};
    while (length && isdigit((unsigned char)word[length - 1]))
        length--;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (length == strlen(kinds[i]) && strncasecmp(word, kinds[i], length) == 0)
            return true;
    return false;
}

static uint32_t find_without_interface(const struct host_index *index, const char *name)
{
    char label[HOST_NAME_SIZE];
    text_copy(label, LESSER(sizeof label, strcspn(name, ".") + 1), name);
    char *first = strchr(label, '-'), *last = strrchr(label, '-');
    if (last && is_interface(last + 1, strlen(last + 1))) {
        *last = '\0';
        return find_name(index, label);
    }
    return first && is_interface(label, (size_t)(first - label)) ? find_name(index, first + 1)
                                                                 : NONE;
}

uint32_t host_index_find(struct host_index *index, const char *name)
{
    uint8_t address[16];
    if (host_address_parse(name, address))
        return map_get(&index->addresses, address_key(address));
    if (find_name(index, name) == NONE && !index->has_aliases)
        add_aliases(index);
    uint32_t host = find_name(index, name);
    return host != NONE ? host : find_without_interface(index, name);
}

void host_index_free(struct host_index *index)
{
    map_free(&index->whole_names);
    map_free(&index->first_labels);
    map_free(&index->addresses);
}
