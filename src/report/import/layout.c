/* Finds the heading row, the separator and the columns. */
#include "import.h"

#include <ctype.h>
#include <strings.h>

enum {
    TITLE_ROWS_MAX = 200
};

/* In lower case and with only letters and digits. A column's earlier names win. */
static const char *const *const headings[COLUMN_COUNT] = {
    [COLUMN_SRC] = (const char *const[]){"src", "source", "srcname", "srchost", "srcnode",
                                         "sourcehost", "from", "sender", "client", NULL},
    [COLUMN_DST] =
        (const char *const[]){"dst", "destination", "dest", "dstname", "dsthost", "dstnode",
                              "destinationhost", "to", "target", "receiver", "server", NULL},
    [COLUMN_SRC_GUID] = (const char *const[]){"srcguid", "sourceguid", NULL},
    [COLUMN_DST_GUID] = (const char *const[]){"dstguid", "destguid", "destinationguid", NULL},
    [COLUMN_STATUS] = (const char *const[]){"status", "result", NULL},
    [COLUMN_RATE] = (const char *const[]){NULL},
    [COLUMN_USEC] = (const char *const[]){"usec", "latencyusec", "latencyus", NULL},
    [COLUMN_USEC_MIN] = (const char *const[]){"usecmin", NULL},
    [COLUMN_TEST] = (const char *const[]){"test", NULL},
    [COLUMN_SIZE] = (const char *const[]){"size", NULL},
    [COLUMN_ROUND] = (const char *const[]){"round", NULL},
    [COLUMN_RETEST] = (const char *const[]){"retest", NULL},
    [COLUMN_SENT] = (const char *const[]){"sent", NULL},
    [COLUMN_ARRIVED] = (const char *const[]){"arrived", NULL},
    [COLUMN_ANSWERED] = (const char *const[]){"answered", NULL},
    [COLUMN_ERROR] = (const char *const[]){"error", NULL},
    [COLUMN_UNFAIR] = (const char *const[]){"unfair", NULL},
    [COLUMN_LID_OFFSET] = (const char *const[]){"lidoffset", NULL},
    [COLUMN_QUEUE_PAIRS] = (const char *const[]){"queuepairs", NULL},
    [COLUMN_RESENDS] = (const char *const[]){"resends", NULL},
    [COLUMN_SPRAYED] = (const char *const[]){"sprayed", NULL},
    [COLUMN_HOST_MEMORY] = (const char *const[]){"hostmemory", NULL},
    [COLUMN_WITH_SIBLINGS] = (const char *const[]){"withsiblings", NULL},
};
static const char *const rate_words[] = {"bandwidth", "bw", "rate", "throughput", NULL};

struct word {
    char text[48];
};

static struct word letters_of(const char *name, bool keep_case)
{
    struct word word = {""};
    for (size_t length = 0; *name && length + 1 < sizeof word.text; name++)
        if (isalnum((unsigned char)*name))
            word.text[length++] = (char)(keep_case ? *name : tolower((unsigned char)*name));
    return word;
}

bool import_is_heading(const char *name, enum column column)
{
    return settings_find_name(headings[column], letters_of(name, false).text) != NONE;
}

double import_gbps_per_unit(const char *unit)
{
    /* A capital B means bytes only where the rest is not in capitals too. */
    static const struct {
        const char *name;
        bool any_case;
        double gbps;
    } units[] = {
        {"GBs", false, 8},
        {"GBps", false, 8},
        {"GBsec", false, 8},
        {"MBs", false, 8e-3},
        {"MBps", false, 8e-3},
        {"MBsec", false, 8e-3},
        {"gibs", true, 8e-9 * (1 << 30)},
        {"mibs", true, 8e-9 * (1 << 20)},
        {"mibsec", true, 8e-9 * (1 << 20)},
        {"gbps", true, 1},
        {"Gbs", false, 1},
        {"gbs", false, 1},
        {"Gbsec", false, 1},
        {"gbits", true, 1},
        {"mbps", true, 1e-3},
        {"Mbs", false, 1e-3},
        {"Mbsec", false, 1e-3},
        {"mbits", true, 1e-3},
    };
    struct word word = letters_of(unit, true);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if ((units[i].any_case ? strcasecmp : strcmp)(word.text, units[i].name) == 0)
            return units[i].gbps;
    return 0;
}

/* gbps, Gb/s, bandwidth_gbps or "BW (Gb/s)". -1 for a rate without a unit, 0 for anything else. */
static double unit_of_heading(const char *name)
{
    struct word word = letters_of(name, true);
    for (const char *const *start = rate_words; *start; start++) {
        const char *unit = word.text + strlen(*start);
        if (strncasecmp(word.text, *start, strlen(*start)) == 0) {
            unit += strncasecmp(unit, "average", 7) ? 0 : 7;
            return *unit ? import_gbps_per_unit(unit) : -1;
        }
    }
    return import_gbps_per_unit(name);
}

static bool has_both_ends(const struct layout *layout)
{
    return (layout->at[COLUMN_SRC] != NONE || layout->at[COLUMN_SRC_GUID] != NONE) &&
           (layout->at[COLUMN_DST] != NONE || layout->at[COLUMN_DST_GUID] != NONE);
}

/* Returns the index of a cell that repeats an earlier heading, or NONE. */
static uint32_t find_columns(const struct csv *csv, struct layout *layout)
{
    uint32_t repeated = NONE;
    for (unsigned column = 0; column < COLUMN_COUNT; column++) {
        uint32_t best = layout->at[column] = NONE;
        for (uint32_t cell = 0; cell < csv->count; cell++) {
            uint32_t rank =
                settings_find_name(headings[column], letters_of(csv->cells[cell], false).text);
            repeated = rank == best && rank != NONE ? cell : repeated;
            layout->at[column] = rank < best ? cell : layout->at[column];
            best = LESSER(rank, best);
        }
    }
    return repeated;
}

static bool find_rate(struct csv *csv, struct layout *layout)
{
    const char *without_unit = NULL;
    uint32_t *rate = &layout->at[COLUMN_RATE];
    for (uint32_t cell = 0; cell < csv->count; cell++) {
        double unit = unit_of_heading(csv->cells[cell]);
        if (unit > 0 && *rate != NONE)
            return csv_fail(csv, "both '%.40s' and '%.40s' could be the rate: rename one",
                            csv->cells[*rate], csv->cells[cell]);
        if (unit > 0) {
            *rate = cell;
            layout->gbps_per_unit = unit;
        }
        without_unit = unit < 0 ? csv->cells[cell] : without_unit;
    }
    if (*rate == NONE && without_unit)
        return csv_fail(csv, "the column '%.40s' has no unit: name it gbps, mbps, MB/s or MiB/s",
                        without_unit);
    return *rate != NONE || layout->at[COLUMN_STATUS] != NONE || layout->at[COLUMN_USEC] != NONE ||
           csv_fail(csv, "there is neither a gbps nor a status column");
}

bool import_find_layout(struct csv *csv, struct layout *layout)
{
    while (csv_next_row(csv) && csv->line <= TITLE_ROWS_MAX) {
        char *row = text_format("%s", csv->row);
        uint32_t repeated = NONE;
        bool found = false;
        for (const char *separator = ",;\t|"; *separator && !found; separator++) {
            memcpy(csv->row, row, strlen(row) + 1);
            csv_split(csv, *separator);
            *layout = (struct layout){.separator = *separator, .width = csv->count};
            repeated = find_columns(csv, layout);
            found = has_both_ends(layout);
        }
        free(row);
        if (found && repeated != NONE)
            return csv_fail(csv, "there are two columns named '%.40s'", csv->cells[repeated]);
        if (found)
            return find_rate(csv, layout);
    }
    if (!csv->failed)
        error_set(csv->error,
                  "%s has no heading row with src and dst. It should begin like src,dst,gbps "
                  "or src,dst,status",
                  csv->path);
    csv->failed = true;
    return false;
}
