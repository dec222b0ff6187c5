/* The subnet manager's guid2mkey and guid2vskey: a port GUID and its key on each line. GUID 0
 * stands for every port that has no line. No message quotes a line, since it may hold a key. */
#include "ibmatrix/keys.h"
#include "lines.h"

#include <errno.h>
#include <unistd.h>

enum {
    ENTRIES_MAX = 1000000
};

static uint64_t port_key(uint64_t guid, unsigned beyond)
{
    return random_next(&guid) + beyond;
}

void key_table_add(struct key_table *table, struct key_entry entry)
{
    map_put(&table->by_port, port_key(entry.guid, entry.beyond), (uint32_t)table->entries.count);
    *ARRAY_ADD(table->entries) = entry;
}

bool key_table_find(const struct key_table *table, uint64_t guid, unsigned beyond, uint64_t *key)
{
    uint32_t own = map_get(&table->by_port, port_key(guid, beyond));
    uint32_t index = own != NONE ? own : map_get(&table->by_port, port_key(0, 0));
    *key = index < table->entries.count ? table->entries.items[index].key : 0;
    return own != NONE;
}

uint64_t key_table_get(const struct key_table *table, uint64_t guid)
{
    uint64_t key;
    key_table_find(table, guid, 0, &key);
    return key;
}

void key_table_free(struct key_table *table)
{
    ARRAY_FREE(table->entries);
    map_free(&table->by_port);
}

void keys_free(struct management_keys *keys)
{
    key_table_free(&keys->m);
    key_table_free(&keys->vendor);
}

static bool scan_key(char *at, const struct key_table *table __attribute__((unused)),
                     struct key_entry *entry)
{
    return scan_hex(&at, &entry->guid) && scan_hex(&at, &entry->key) && !*at;
}

/* OpenSM's neighbors file: "0x0002c903007b78b0:3 0x0002c903007b7900:1". */
static bool scan_neighbour(char *at, const struct key_table *table, struct key_entry *entry)
{
    unsigned number;
    uint64_t far_guid;
    if (!scan_hex(&at, &entry->guid) || !scan_text(&at, ":") ||
        !scan_decimal(&at, UINT8_MAX, &number) || !number || !scan_hex(&at, &far_guid))
        return false;
    entry->beyond = (uint8_t)number;
    entry->key = key_table_get(table, far_guid);
    return true;
}

static bool read_entries(const char *path,
                         bool (*scan)(char *, const struct key_table *, struct key_entry *),
                         const char *form, struct key_table *table, struct error *error)
{
    struct lines lines;
    if (!lines_open(&lines, path, error))
        return false;
    while (lines_next(&lines)) {
        struct key_entry entry = {0};
        if (!*lines.text || *lines.text == '#')
            continue;
        if (table->entries.count == ENTRIES_MAX)
            lines_fail(&lines, "there are more than %d keys", ENTRIES_MAX);
        else if (scan(lines.text, table, &entry))
            key_table_add(table, entry);
        else
            lines_fail(&lines, "expected %s", form);
    }
    if (!table->entries.count)
        lines_fail(&lines, "the file lists no key");
    return lines_close(&lines);
}

static bool read_table(const char *text, struct key_table *table, struct error *error)
{
    if (!text)
        return true;
    if (*text < '0' || *text > '9' || access(text, F_OK) == 0)
        return read_entries(text, scan_key, "a port GUID and its key, both in hexadecimal", table,
                            error);
    char *end;
    errno = 0;
    uint64_t key = strtoull(text, &end, 0);
    if (*end || errno)
        return error_set(error, "a key is a 64-bit number, as in 0x1234, or a file of keys");
    key_table_add(table, (struct key_entry){.key = key});
    return true;
}

/* A node answers only to its own key, even when asked for its GUID. OpenSM keeps a file beside the
 * keys that says which node lies behind each port. */
static bool read_neighbours(const char *keys_path, struct key_table *table, struct error *error)
{
    const char *slash = strrchr(keys_path, '/');
    char *path = text_format("%.*sneighbors", slash ? (int)(slash - keys_path) + 1 : 0, keys_path);
    bool read = access(path, R_OK) != 0 ||
                read_entries(path, scan_neighbour, "two ports, each as GUID:NUMBER", table, error);
    free(path);
    return read;
}

static bool has_keys_by_port(const struct key_table *table)
{
    ARRAY_EACH (entry, table->entries)
        if (entry->guid)
            return true;
    return false;
}

bool keys_read(const char *m_key, const char *vendor_key, struct management_keys *keys,
               struct error *error)
{
    return read_table(m_key, &keys->m, error) && read_table(vendor_key, &keys->vendor, error) &&
           (!has_keys_by_port(&keys->m) || read_neighbours(m_key, &keys->m, error));
}
