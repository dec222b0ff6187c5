/* A cabling plan as a spreadsheet, UFM or NetBox saves it: a row for each cable, below a heading
 * that may follow a title and have other tables beside it. */
#include "cabling.h"

#include <ctype.h>
#include <strings.h>

enum {
    TITLE_ROWS_MAX = 200,
    NO_SIDE = 2
};

/* Those before FIELD_LABEL come once for each end. */
enum field {
    FIELD_DEVICE,
    FIELD_PORT,
    FIELD_NAME, /* of the device, or in NetBox's import form of the port */
    FIELD_RACK,
    FIELD_GUID,
    FIELD_LABEL,
    FIELD_ID,
    FIELD_SPEED,
    FIELD_DATA_GBPS,
    FIELD_COUNT
};

/* In lower case, with only their letters, and a blank on either side. */
static const char *const field_names[FIELD_COUNT] = {
    [FIELD_DEVICE] = "  device devicename node nodename host hostname switch switchname system ",
    [FIELD_PORT] = (" port portname portnumber portno portnum termination interface hostport "
                    "switchport deviceport nodeport hca "),
    [FIELD_NAME] = " name ",
    [FIELD_RACK] = " rack rackname location devicelocation ",
    [FIELD_GUID] = " guid nodeguid portguid ",
    [FIELD_LABEL] = " label cablelabel cableid ",
    [FIELD_ID] = " id cable ",
    [FIELD_SPEED] = " speed linkspeed rate speedgbps speedgbs speedmbps ",
    [FIELD_DATA_GBPS] = " datagbps ",
};
static const char *const side_names[2][17] = {
    {"a", "sidea", "enda", "aend", "aside", "start", "src", "source", "from", "local"},
    {"b", "sideb", "endb", "bend", "bside", "z", "sidez", "zend", "zside", "end", "dst", "dest",
     "destination", "to", "remote", "peer", "target"}};

struct layout {
    char separator;
    uint32_t columns[FIELD_COUNT][2];
};

static enum field field_named(const char *name, size_t length)
{
    char *wanted = text_format(" %.*s ", (int)length, name);
    enum field field = FIELD_DEVICE;
    while (field < FIELD_COUNT && !strstr(field_names[field], wanted))
        field++;
    free(wanted);
    return field;
}

/* The field of a heading that begins or ends with the word for a side. */
static enum field field_beside(const char *name, const char *side)
{
    size_t length = strlen(name), part = strlen(side);
    enum field field = FIELD_COUNT;
    if (length >= part && !strncmp(name, side, part))
        field = field_named(name + part, length - part);
    if (field >= FIELD_LABEL && length > part && !strcmp(name + length - part, side))
        field = field_named(name, length - part);
    return field < FIELD_LABEL ? field : FIELD_COUNT;
}

static enum field read_heading(const char *cell, unsigned *side)
{
    char letters[48] = "", *name = letters;
    for (size_t length = 0; *cell && length + 1 < sizeof letters; cell++)
        if (isalpha((unsigned char)*cell))
            letters[length++] = (char)tolower((unsigned char)*cell);
    name += strncmp(name, "fields", 6) ? 0 : 6;
    *side = NO_SIDE;
    enum field field = *name ? field_named(name, strlen(name)) : FIELD_COUNT;
    for (unsigned end = 0; end < 2; end++)
        for (size_t i = 0; field == FIELD_COUNT && i < COUNT_OF(*side_names) && side_names[end][i];
             i++)
            if ((field = field_beside(name, side_names[end][i])) != FIELD_COUNT)
                *side = end;
    return field;
}

/* Headings that name no side take the ends in their order. */
static bool find_columns(const struct csv *csv, struct layout *layout)
{
    memset(layout->columns, 0xff, sizeof layout->columns);
    for (int sided = 1; sided >= 0; sided--) {
        for (uint32_t cell = 0; cell < csv->count; cell++) {
            unsigned side;
            enum field field = read_heading(csv->cells[cell], &side);
            if (field == FIELD_COUNT || sided != (side != NO_SIDE))
                continue;
            uint32_t *columns = layout->columns[field];
            side = sided ? side : columns[0] != NONE;
            columns[side] = columns[side] == NONE ? cell : columns[side];
        }
    }
    bool complete = true;
    for (size_t end = 0; end < 2; end++) {
        uint32_t *device = &layout->columns[FIELD_DEVICE][end],
                 *port = &layout->columns[FIELD_PORT][end];
        if (*device == NONE || *port == NONE)
            *(*device == NONE ? device : port) = layout->columns[FIELD_NAME][end];
        complete &= *device != NONE && *port != NONE;
    }
    if (layout->columns[FIELD_LABEL][0] == NONE)
        layout->columns[FIELD_LABEL][0] = layout->columns[FIELD_ID][0];
    return complete;
}

static bool is_heading(struct csv *csv, struct layout *layout)
{
    char *row = csv->row;
    bool found = false;
    for (const char *separator = ",;\t|"; *separator && !found; separator++) {
        csv->row = text_format("%s", row);
        csv_split(csv, layout->separator = *separator);
        found = find_columns(csv, layout);
        free(csv->row);
    }
    return found;
}

/* Without the blanks around it, of which a web page's no-break space is one. */
static const char *cell_of(const struct csv *csv, const struct layout *layout, enum field field,
                           size_t end)
{
    if (layout->columns[field][end] >= csv->count)
        return "";
    char *cell = csv->cells[layout->columns[field][end]], *kept = cell;
    for (const char *at = cell; *at; at++) {
        bool no_break = at[0] == '\xc2' && at[1] == '\xa0';
        at += no_break;
        if (!no_break && !isspace((unsigned char)*at))
            *kept++ = *at;
        else if (kept > cell && kept[-1] != ' ')
            *kept++ = ' ';
    }
    kept[kept > cell && kept[-1] == ' ' ? -1 : 0] = '\0';
    text_make_printable(cell);
    return !strcmp(cell, "-") || !strcmp(cell, "\xe2\x80\x94") || !strcasecmp(cell, "n/a") ? ""
                                                                                           : cell;
}

static bool read_end(struct csv *csv, const struct layout *layout, size_t side,
                     struct planned_end *end)
{
    TEXT_COPY(end->device, cell_of(csv, layout, FIELD_DEVICE, side));
    TEXT_COPY(end->port, cell_of(csv, layout, FIELD_PORT, side));
    TEXT_COPY(end->rack, cell_of(csv, layout, FIELD_RACK, side));
    end->guid = strtoull(cell_of(csv, layout, FIELD_GUID, side), NULL, 16);
    return *end->device || *end->port || end->guid;
}

static bool read_rate(struct csv *csv, const struct layout *layout, double *gbps)
{
    const char *speed = cell_of(csv, layout, FIELD_SPEED, 0),
               *exact = cell_of(csv, layout, FIELD_DATA_GBPS, 0);
    if (*speed ? (*gbps = cabling_gbps(speed)) > 0 : csv_figure(exact, gbps))
        return true;
    return csv_fail(csv, "'%.40s' is not a speed such as 200G, HDR or 4x EDR",
                    *speed ? speed : exact);
}

static bool read_row(struct csv *csv, const struct layout *layout, cabling_plan *plan)
{
    struct planned_cable cable = {0};
    bool has_near = read_end(csv, layout, 0, &cable.ends[0]),
         has_far = read_end(csv, layout, 1, &cable.ends[1]);
    unsigned side;
    if (*csv->cells[0] == '#' && !isdigit((unsigned char)csv->cells[0][1]))
        return true;
    if (!csv->row_ended && (*cable.ends[0].port || *cable.ends[1].port) &&
        csv->count <= GREATER(layout->columns[FIELD_PORT][0], layout->columns[FIELD_PORT][1]))
        return csv_fail(csv, "the file is cut off in this row");
    /* A row with one end is a subtitle or a spare port. A heading may come again on each page. */
    if (!has_near || !has_far ||
        (read_heading(cable.ends[0].port, &side) <= FIELD_NAME &&
         !strpbrk(cable.ends[0].port, "0123456789")))
        return true;
    for (size_t i = 0; i < 2; i++) {
        struct planned_end *end = &cable.ends[i];
        if (*end->device || end->guid)
            continue;
        /* Of merged cells, only the first is saved. */
        if (!plan->count)
            return csv_fail(csv, "the port '%s' has no device", end->port);
        const struct planned_end *above = &plan->items[plan->count - 1].ends[i];
        TEXT_COPY(end->device, above->device);
        if (!*end->rack)
            TEXT_COPY(end->rack, above->rack);
    }
    if (plan->count == PLANNED_CABLES_MAX)
        return csv_fail(csv, "there are more than %d cables", PLANNED_CABLES_MAX);
    TEXT_COPY(cable.label, cell_of(csv, layout, FIELD_LABEL, 0));
    bool read = read_rate(csv, layout, &cable.gbps);
    *ARRAY_ADD(*plan) = cable;
    return read;
}

bool cabling_csv_read(struct csv *csv, cabling_plan *plan)
{
    struct layout layout;
    do {
        if (csv->line > TITLE_ROWS_MAX || !csv_next_row(csv))
            return false;
    } while (!is_heading(csv, &layout));
    while (!csv->failed && csv_next_row(csv)) {
        csv_split(csv, layout.separator);
        read_row(csv, &layout, plan);
    }
    return true;
}
