/* The labels on a switch's front panel, by the rules of mstflint's mlxlink. */
#include "ibmatrix/fabric.h"

#include <stdio.h>

struct panel {
    unsigned cages;
    unsigned sides;  /* ports in a cage: 2 for OSFP */
    unsigned splits; /* 2 in split-ready mode, which numbers both halves of every port */
};

/* Some files have no device IDs, but a managed switch names its model. */
static struct panel panel_of(const struct fabric_node *node)
{
    static const struct {
        uint32_t device_id;
        const char *model;
        unsigned cages, sides;
    } models[] = {{0xd2f0, ":MQM87", 40, 1}, {0xd2f2, ":MQM97", 32, 2}};
    for (size_t i = 0; node->type == NODE_SWITCH && i < COUNT_OF(models); i++)
        if (node->device_id == models[i].device_id || strstr(node->name, models[i].model))
            return (struct panel){models[i].cages, models[i].sides,
                                  node->port_count >= 2 * models[i].cages * models[i].sides ? 2
                                                                                            : 1};
    return (struct panel){0, 1, 1};
}

struct panel_label fabric_panel_label(const struct fabric_node *node, unsigned number)
{
    struct panel panel = panel_of(node);
    struct panel_label label = {""};
    unsigned in_cage = panel.sides * panel.splits, index = number - 1;
    if (in_cage == 1 || index >= panel.cages * in_cage)
        return label;
    if (in_cage == 2)
        snprintf(label.text, sizeof label.text, "1/%u/%u", index / 2 + 1, index % 2 + 1);
    else
        snprintf(label.text, sizeof label.text, "1/%u/%u/%u", index / 4 + 1, index / 2 % 2 + 1,
                 index % 2 + 1);
    return label;
}

unsigned fabric_panel_port(const struct fabric_node *node, const char *label)
{
    unsigned parts[4];
    size_t count = 0;
    for (char *end; count < COUNT_OF(parts) && *label >= '1' && *label <= '9';
         label = end + (*end == '/')) {
        unsigned long part = strtoul(label, &end, 10);
        parts[count++] = (unsigned)LESSER(part, NODE_PORTS_MAX + 1);
    }
    if (*label || count < 2)
        return 0;
    struct panel panel = panel_of(node);
    /* The switch's own prompt and ibdiagnet put the chip's number, 1, first. mlxlink does not. */
    size_t first = parts[0] == 1 && (count > 2 || panel.sides == 1);
    /* On a model that is not known, the label itself shows how its cages are divided. */
    if (!panel.cages)
        panel =
            (struct panel){NODE_PORTS_MAX, count - first > 1 ? 2 : 1, count - first > 2 ? 2 : 1};
    const unsigned *part = parts + first, *end = parts + count;
    unsigned cage = *part++;
    unsigned side = panel.sides > 1 && part < end ? *part++ : 1;
    unsigned split = panel.splits > 1 && part < end ? *part++ : 1;
    unsigned number = ((cage - 1) * panel.sides + side - 1) * panel.splits + split;
    return part == end && cage <= panel.cages && side <= 2 && split <= 2 &&
                   number <= node->port_count
               ? number
               : 0;
}
