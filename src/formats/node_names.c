/* A node name map, as the stock diagnostics take it: 0x0002c903007b78b0 "leaf1". */
#include "ibmatrix/formats.h"
#include "lines.h"

struct name {
    char text[sizeof((struct fabric_node *)0)->name];
};

enum {
    NAMES_MAX = 1000000
};

static bool scan_name(char *at, struct name *name)
{
    size_t length;
    if (scan_text(&at, "\"")) {
        length = strcspn(at, "\"");
        if (!at[length])
            return false;
    } else {
        if (!strchr(" \t", *at))
            return false;
        at += strspn(at, " \t");
        for (length = strcspn(at, "#"); length && strchr(" \t", at[length - 1]);)
            length--;
    }
    text_copy(name->text, LESSER(sizeof name->text, length + 1), at);
    text_make_printable(name->text);
    return length;
}

/* A router that was traced has no GUID of its own, and is known by any of its addresses. */
static bool scan_node(char **cursor, uint64_t *key)
{
    struct address_text text;
    uint8_t address[16];
    size_t length = strcspn(*cursor, " \t\"");
    text_copy(text.text, LESSER(sizeof text.text, length + 1), *cursor);
    if (!ip_parse(text.text, address))
        return scan_hex(cursor, key);
    *key = ip_key(address);
    *cursor += length;
    return true;
}

bool formats_apply_node_names(const char *path, struct fabric *fabric, struct error *error)
{
    struct lines lines;
    if (!lines_open(&lines, path, error))
        return false;
    ARRAY(struct name) names = {0};
    struct map by_guid = {0};
    while (lines_next(&lines)) {
        char *at = lines.text;
        uint64_t guid;
        if (!*at || *at == '#')
            continue;
        if (names.count == NAMES_MAX)
            lines_fail(&lines, "there are more than %d names", NAMES_MAX);
        else if (!scan_node(&at, &guid) || !scan_name(at, ARRAY_ADD(names)))
            lines_fail(&lines, "expected a GUID and a name, as in 0x0002c903007b78b0 \"leaf1\"");
        else if (guid && map_get(&by_guid, guid) == NONE)
            map_put(&by_guid, guid, (uint32_t)names.count - 1);
    }
    ARRAY_EACH (node, fabric->nodes) {
        uint32_t index = map_get(&by_guid, node->guid);
        if (index != NONE && names.items)
            TEXT_COPY(node->name, names.items[index].text);
    }
    ARRAY_EACH (port, fabric->ports) {
        uint32_t index =
            ip_is_known(port->address) ? map_get(&by_guid, ip_key(port->address)) : NONE;
        if (index != NONE && names.items && fabric->nodes.items[port->node].type == NODE_SWITCH)
            TEXT_COPY(fabric->nodes.items[port->node].name, names.items[index].text);
    }
    fabric_mark_repeated_names(fabric);
    ARRAY_FREE(names);
    map_free(&by_guid);
    return lines_close(&lines);
}
