/* Tells a topology's format from its first line of data. */
#include "draft.h"
#include "ibmatrix/formats.h"

static const struct {
    bool (*recognises)(char *line);
    void (*read)(struct draft *draft);
} cabled_formats[] = {
    {netdiscover_recognises, netdiscover_read},
    {port_list_recognises, port_list_read},
    {subnet_list_recognises, subnet_list_read},
    {link_info_recognises, link_info_read},
};

/* Files that people have at hand, but that are not read. */
static const struct {
    const char *start, *advice;
} other_formats[] = {
    {"START_NODES", "ibdiagnet's ibdiagnet2.db_csv. Give ibdiagnet2.lst from the same folder"},

    {"- topology:", "Slurm's topology.yaml. Give a topology.conf"},
};

bool topology_read_if_recognised(struct lines *lines, struct fabric *fabric)
{
    for (size_t i = 0; i < COUNT_OF(other_formats); i++)
        if (scan_text(&(char *){lines->text}, other_formats[i].start))
            return !lines_fail(lines, "this is %s, or the output of ibnetdiscover",
                               other_formats[i].advice);
    if (slurm_recognises(lines->text)) {
        slurm_read(lines, fabric);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(cabled_formats); i++) {
        if (!cabled_formats[i].recognises(lines->text))
            continue;
        struct draft draft = {.lines = lines};
        cabled_formats[i].read(&draft);
        if (!lines->failed)
            draft_build(&draft, fabric);
        draft_free(&draft);
        return true;
    }
    return false;
}

bool formats_read_topology(const char *path, struct fabric *fabric, struct error *error)
{
    struct lines lines;
    if (!lines_open(&lines, path, error))
        return false;
    bool recognised = false;
    while (!recognised && lines.number < PREAMBLE_LINES_MAX && lines_next(&lines))
        recognised = topology_read_if_recognised(&lines, fabric);
    if (!recognised)
        lines_fail(
            &lines,
            "found no topology up to here. Expected the output of ibnetdiscover or iblinkinfo, "
            "OpenSM's opensm-subnet.lst or Slurm's topology.conf. A cabling plan goes with "
            "--cabling");
    return lines_close(&lines);
}
