/* The keys that protect a subnet's management. They are never saved or printed. */
#ifndef IBMATRIX_KEYS_H
#define IBMATRIX_KEYS_H

#include "ibmatrix/base.h"

/* Plain data, since it travels between ranks. */
struct key_entry {
    uint64_t guid; /* of a port; 0 for every port without an entry of its own */
    uint64_t key;
    uint8_t beyond; /* if not 0, the key is that of whatever is cabled to this port number */
};

/* Empty when zeroed. */
struct key_table {
    ARRAY(struct key_entry) entries;
    struct map by_port;
};
void key_table_add(struct key_table *table, struct key_entry entry);
/* False, and the key for every other port, where the table has no such entry. */
bool key_table_find(const struct key_table *table, uint64_t guid, unsigned beyond, uint64_t *key);
uint64_t key_table_get(const struct key_table *table, uint64_t guid);

struct management_keys {
    struct key_table m, vendor;
};
/* Each text is a number, the path of the subnet manager's guid2mkey or guid2vskey, or NULL. */
bool keys_read(const char *m_key, const char *vendor_key, struct management_keys *keys,
               struct error *error);
void key_table_free(struct key_table *table);
void keys_free(struct management_keys *keys);

#endif
