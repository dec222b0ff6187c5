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
        else if (!scan_hex(&at, &guid) || !scan_name(at, ARRAY_ADD(names)))
            lines_fail(&lines, "expected a GUID and a name, as in 0x0002c903007b78b0 \"leaf1\"");
        else if (guid && map_get(&by_guid, guid) == NONE)
            map_put(&by_guid, guid, (uint32_t)names.count - 1);
    }
    ARRAY_EACH (node, fabric->nodes) {
        uint32_t index = map_get(&by_guid, node->guid);
        if (index != NONE && names.items)
            TEXT_COPY(node->name, names.items[index].text);
    }
    fabric_mark_repeated_names(fabric);
    ARRAY_FREE(names);
    map_free(&by_guid);
    return lines_close(&lines);
}
