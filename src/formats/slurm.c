/* Slurm's topology.conf: switches, and the switches or hosts below each. A block of
 * topology/block is taken for a switch, and the blocks are joined by one more above them. */
#include "draft.h"
#include "hostlist.h"

#include <strings.h>

enum {
    LEVELS_MAX = PATH_HOPS_MAX / 2,
    SWITCHES_MAX = 8192
};

struct listed_switch {
    struct host_name name;
    size_t line;
    char *hosts, *children; /* host lists, or NULL */
    ARRAY(uint32_t) parents;
    uint32_t node;
    bool is_block;
};

struct reader {
    struct lines *lines;
    struct fabric *fabric;
    uint16_t subnet;
    ARRAY(struct listed_switch) switches;
    struct map by_name;
    uint32_t above_blocks;
};

static bool is_key(const char *word, const char *key)
{
    return strncasecmp(word, key, strlen(key)) == 0 &&
           word[strlen(key) + strspn(word + strlen(key), " \t")] == '=';
}

bool slurm_recognises(char *line)
{
    return is_key(line, "SwitchName") || is_key(line, "BlockName");
}

static bool lists_members(char *line)
{
    line[strcspn(line, "#")] = '\0';
    return strcasestr(line, "Nodes=") || strcasestr(line, "Switches=");
}

/* The line without its comment, joined to those that a backslash continues it with. */
static char *join_line(struct lines *lines)
{
    ARRAY(char) joined = {0};
    for (bool more = true; more;) {
        size_t length = strcspn(lines->text, "#");
        while (length && strchr(" \t", lines->text[length - 1]))
            length--;
        more = length && lines->text[length - 1] == '\\';
        memcpy(ARRAY_EXTEND(joined, length - more + 1), lines->text, length - more);
        joined.count--;
        if (more && !lines_next(lines))
            more = lines_fail(lines, "the file is cut off here");
    }
    return joined.items;
}

static bool read_switch(struct reader *reader, char *at, struct listed_switch *listed)
{
    for (char *key; (key = scan_field(&at, " \t="));) {
        char *value = scan_field(&at, " \t=\"");
        char **list = !strcasecmp(key, "Nodes")      ? &listed->hosts
                      : !strcasecmp(key, "Switches") ? &listed->children
                                                     : NULL;
        if (!value)
            return lines_fail(reader->lines, "'%.60s' has no value", key);
        listed->is_block |= !strcasecmp(key, "BlockName");
        if (!strcasecmp(key, "SwitchName") || !strcasecmp(key, "BlockName"))
            TEXT_COPY(listed->name.text, value);
        else if (list && !*list)
            *list = text_format("%s", value);
        else if (strcasecmp(key, "LinkSpeed") != 0)
            return lines_fail(reader->lines,
                              "expected SwitchName, Nodes, Switches or LinkSpeed, once each, but "
                              "found '%.60s'",
                              key);
    }
    text_make_printable(listed->name.text);
    if (!listed->hosts && !listed->children && !listed->is_block)
        return lines_fail(reader->lines, "switch %s has neither Nodes nor Switches",
                          listed->name.text);
    if (map_get(&reader->by_name, text_hash(listed->name.text)) != NONE)
        return lines_fail(reader->lines, "switch %s is defined twice", listed->name.text);
    map_put(&reader->by_name, text_hash(listed->name.text), (uint32_t)reader->switches.count - 1);
    return reader->switches.count <= SWITCHES_MAX ||
           lines_fail(reader->lines, "there are more than %d switches", SWITCHES_MAX);
}

static void note_parent(struct reader *reader, struct listed_switch *parent)
{
    host_name_list names = {0};
    reader->lines->number = parent->line;
    hostlist_expand(reader->lines, parent->children, &names);
    ARRAY_EACH (name, names) {
        uint32_t index = map_get(&reader->by_name, text_hash(name->text));
        if (index == NONE) {
            lines_fail(reader->lines, "switch %s is not defined", name->text);
            break;
        }
        struct listed_switch *child = &reader->switches.items[index];
        if (child->parents.count == OUTLINE_PARENTS_MAX) {
            lines_fail(reader->lines, "switch %s lies below more than %d switches", name->text,
                       OUTLINE_PARENTS_MAX);
            break;
        }
        *ARRAY_ADD(child->parents) = (uint32_t)(parent - reader->switches.items);
    }
    ARRAY_FREE(names);
}

/* Parents first, because a switch that runs out of ports is doubled below them. */
static bool add_switch(struct reader *reader, struct listed_switch *listed, unsigned depth)
{
    if (listed->node != NONE || (listed->is_block && !listed->hosts))
        return true;
    if (depth == LEVELS_MAX)
        return lines_fail_at(reader->lines, listed->line,
                             "switch %s lies below itself, or the tree has more than %d levels",
                             listed->name.text, LEVELS_MAX);
    ARRAY_EACH (parent, listed->parents)
        if (!add_switch(reader, &reader->switches.items[*parent], depth + 1))
            return false;
    if (reader->fabric->nodes.count > 2 * (size_t)SWITCHES_MAX)
        return lines_fail_at(reader->lines, listed->line, "there are too many switches");
    listed->node = fabric_outline_add_switch(reader->fabric, reader->subnet, listed->name.text);
    ARRAY_EACH (parent, listed->parents)
        fabric_outline_hang_switch(reader->fabric, reader->switches.items[*parent].node,
                                   listed->node);
    if (listed->is_block && !listed->parents.count) {
        if (reader->above_blocks == NONE)
            reader->above_blocks =
                fabric_outline_add_switch(reader->fabric, reader->subnet, "above the blocks");
        fabric_outline_hang_switch(reader->fabric, reader->above_blocks, listed->node);
    }
    return true;
}

static void add_hosts(struct reader *reader)
{
    host_name_list names = {0};
    ARRAY_EACH (listed, reader->switches) {
        size_t first = names.count;
        reader->lines->number = listed->line;
        if (listed->hosts && !hostlist_expand(reader->lines, listed->hosts, &names))
            break;
        for (size_t i = first; i < names.count; i++)
            fabric_outline_add_host(reader->fabric, listed->node, names.items[i].text);
    }
    ARRAY_FREE(names);
}

void slurm_read(struct lines *lines, struct fabric *fabric)
{
    struct reader reader = {
        .lines = lines, .fabric = fabric, .subnet = fabric->subnets.count, .above_blocks = NONE};
    do {
        if (slurm_recognises(lines->text)) {
            struct listed_switch *listed = ARRAY_ADD(reader.switches);
            *listed = (struct listed_switch){.line = lines->number, .node = NONE};
            char *joined = join_line(lines);
            read_switch(&reader, joined, listed);
            free(joined);
        } else if (lists_members(lines->text) || !strncasecmp(lines->text, "Include ", 8)) {
            lines_fail(lines, "expected a line that begins with SwitchName= or BlockName=");
        }
    } while (lines_next(lines));
    ARRAY_ADD(fabric->subnets)->extent = EXTENT_OUTLINE;
    ARRAY_EACH (listed, reader.switches)
        if (!lines->failed && listed->children)
            note_parent(&reader, listed);
    ARRAY_EACH (listed, reader.switches)
        if (!lines->failed)
            add_switch(&reader, listed, 0);
    if (!lines->failed)
        add_hosts(&reader);
    ARRAY_EACH (listed, reader.switches) {
        free(listed->hosts);
        free(listed->children);
        ARRAY_FREE(listed->parents);
    }
    ARRAY_FREE(reader.switches);
    map_free(&reader.by_name);
}
