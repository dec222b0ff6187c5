/* Turns a row's cells into a sample. Where a cell could mean two things, the reader stops. */
#include "../folder/saved.h"
#include "import.h"

#include <math.h>
#include <strings.h>

enum {
    STATUS_SLOW = STATUS_SKIPPED + 1,
    STATUS_UNSAID
};

static uint32_t find_word(const char *const *words, const char *cell)
{
    for (uint32_t i = 0; words[i]; i++)
        if (strcasecmp(words[i], cell) == 0)
            return i;
    return NONE;
}

/* NONE for a word that says nothing of a pair. */
static uint32_t status_of(const char *cell)
{
    static const char *const ok[] = {"ok", "pass", "passed", "success", "good",
                                     "up", "true", "yes",    NULL};
    static const char *const failed[] = {"failed",  "fail",      "failure", "error", "err",
                                         "timeout", "timed out", "down",    "dead",  "unreachable",
                                         "false",   "no",        NULL};
    static const char *const skipped[] = {"skipped", "skip", "untested", NULL};
    static const char *const slow[] = {"slow", NULL};
    static const char *const unsaid[] = {"",     "-",   "--",   "n/a",  "na",
                                         "#n/a", "nan", "null", "none", NULL};
    static const char *const *const lists[] = {ok, failed, skipped, slow, unsaid};
    if (*cell >= '0' && *cell <= '9')
        return NONE;
    for (uint32_t status = 0; *cell && status < COUNT_OF(lists); status++)
        if (find_word(lists[status], cell) != NONE)
            return status;
    return *cell ? NONE : STATUS_UNSAID;
}

static bool is_set(const char *cell)
{
    return strcmp(cell, "1") == 0 || status_of(cell) == STATUS_OK;
}

/* Takes a decimal comma and marks between thousands. *rest is what follows the number. */
static bool read_number(struct csv *csv, const struct layout *layout, const char *cell,
                        double *value, const char **rest)
{
    *rest = "";
    if (csv_figure(cell, value))
        return true;
    cell += *cell == '+';
    char digits[64], *end = digits;
    size_t length = strspn(cell, "0123456789.,");
    const char *comma = memrchr(cell, ',', length), *point = memrchr(cell, '.', length);
    if (comma && !point && cell + length - comma == 4 && comma - cell <= 3 && *cell != '0' &&
        layout->separator != ';')
        return csv_fail(csv,
                        "the comma in '%.40s' could mark decimals or thousands: write a decimal "
                        "point, and no mark between thousands",
                        cell);
    const char *mark = comma && (!point || comma > point) ? comma : point;
    bool well_formed =
        length && strlen(cell) < sizeof digits && (!mark || strchr(cell, *mark) == mark);
    for (const char *at = cell; well_formed && *at; at++) {
        bool groups = at < cell + length && at != mark && (*at == ',' || *at == '.');
        well_formed = !groups || strspn(at + 1, "0123456789") == 3;
        if (!groups)
            *end++ = (char)(at == mark ? '.' : *at);
    }
    *end = '\0';
    char *after;
    *value = strtod(digits, &after);
    *rest = cell + strlen(cell) - strlen(after);
    return (well_formed && after > digits && *value < 1e30 && !strpbrk(digits, "xX")) ||
           csv_fail(csv, "'%.40s' is not a number of 0 or more", cell);
}

static bool read_figure(struct csv *csv, const struct layout *layout, const char *cell,
                        bool is_rate, float *figure)
{
    double value, scale = is_rate ? layout->gbps_per_unit : 1;
    const char *unit;
    if (status_of(cell) != NONE)
        return true;
    if (!read_number(csv, layout, cell, &value, &unit))
        return false;
    if (*unit && !(is_rate && (scale = import_gbps_per_unit(unit)) > 0))
        return csv_fail(csv, "'%.40s' is not a number in a unit that ibmatrix knows", cell);
    *figure = (float)(value * scale);
    return true;
}

static bool read_count(struct csv *csv, const char *cell, const char *meaning, uint32_t most,
                       uint32_t *count)
{
    double value;
    if (!*cell)
        return true;
    if (!csv_figure(cell, &value) || value != floor(value) || value > most)
        return csv_fail(csv, "the %s '%.40s' is not a whole number up to %u", meaning, cell, most);
    *count = (uint32_t)value;
    return true;
}

static bool read_pings(struct csv *csv, const char *const *cells, struct sample *sample)
{
    uint32_t sent = 1, arrived = 0;
    if (!read_count(csv, cells[COLUMN_SENT], "count", UINT8_MAX, &sent))
        return false;
    uint32_t answered = sample->status == STATUS_OK ? sent : 0;
    if (!read_count(csv, cells[COLUMN_ANSWERED], "count of answers", sent, &answered) ||
        !read_count(csv, cells[COLUMN_ARRIVED], "count", UINT8_MAX, &arrived))
        return false;
    sample->size_bytes = 0;
    sample->sent = sent;
    sample->answered = answered;
    sample->arrived = arrived;
    sample->arrivals_known = *cells[COLUMN_ARRIVED];
    return true;
}

/* The columns by which ibmatrix's own pairs.csv says how a result was taken. */
static bool read_conditions(struct csv *csv, const char *const *cells, struct sample *sample)
{
    static const char *const fair[] = {"", "0", "no", "false", NULL};
    uint32_t lid_offset = 0, queue_pairs = 0;
    bool read =
        read_count(csv, cells[COLUMN_LID_OFFSET], "LID offset", INT8_MAX, &lid_offset) &&
        read_count(csv, cells[COLUMN_QUEUE_PAIRS], "count of QPs", UINT8_MAX, &queue_pairs) &&
        read_count(csv, cells[COLUMN_RESENDS], "count of resends", UINT32_MAX, &sample->resends);
    sample->variant = (struct variant){.lid_offset = lid_offset,
                                       .queue_pairs = queue_pairs,
                                       .sprayed = is_set(cells[COLUMN_SPRAYED]),
                                       .host_memory = is_set(cells[COLUMN_HOST_MEMORY]),
                                       .with_siblings = is_set(cells[COLUMN_WITH_SIBLINGS])};
    sample->resends_known = *cells[COLUMN_RESENDS];
    sample->unfair = find_word(fair, cells[COLUMN_UNFAIR]) == NONE ? UNFAIR_UNSTATED : UNFAIR_NOT;
    return read;
}

static bool read_status(struct csv *csv, const char *const *cells, struct sample *sample)
{
    bool is_rate = test_kinds[sample->test].is_stream;
    const char *figure_cell = cells[is_rate ? COLUMN_RATE : COLUMN_USEC];
    uint32_t status = status_of(cells[COLUMN_STATUS]), in_figure = status_of(figure_cell);
    if (status == NONE)
        return csv_fail(csv, "the status '%.40s' is not ok, failed or skipped",
                        cells[COLUMN_STATUS]);
    if (status == STATUS_SLOW && in_figure != NONE)
        return csv_fail(csv, "a slow pair needs its rate in a gbps column");
    /* Scripts write 0 for a run that gave nothing. */
    bool nothing = in_figure == NONE && !((is_rate ? sample->gbps : sample->usec) > 0);
    if (status == STATUS_SKIPPED || status == STATUS_FAILED)
        sample->status = status;
    else if (in_figure == STATUS_FAILED || nothing)
        sample->status = STATUS_FAILED;
    else if (in_figure == NONE || (status == STATUS_OK && sample->test == TEST_PING))
        sample->status = STATUS_OK;
    else
        sample->status = STATUS_SKIPPED;
    char failure[24];
    text_copy(failure, LESSER(sizeof failure, strcspn(cells[COLUMN_ERROR], ":") + 1),
              cells[COLUMN_ERROR]);
    uint32_t named = *failure ? settings_find_name(failure_names, failure) : NONE;
    if (sample->status != STATUS_OK)
        sample->failure = named != NONE                     ? named
                          : sample->status == STATUS_FAILED ? FAILURE_NO_ANSWER
                                                            : FAILURE_NONE;
    return true;
}

bool import_read_values(struct csv *csv, const struct layout *layout,
                        const char *const cells[COLUMN_COUNT], struct sample *sample)
{
    /* Others' files may use a test column for a label of their own. */
    uint32_t test = *cells[COLUMN_TEST] ? find_word(test_names, cells[COLUMN_TEST]) : NONE;
    sample->test = test != NONE                      ? test
                   : layout->at[COLUMN_RATE] != NONE ? TEST_BANDWIDTH
                   : layout->at[COLUMN_USEC] != NONE ? TEST_LATENCY
                                                     : TEST_PING;
    sample->retest = is_set(cells[COLUMN_RETEST]);
    bool read =
        read_count(csv, cells[COLUMN_SIZE], "size", MESSAGE_BYTES_MAX, &sample->size_bytes) &&
        read_count(csv, cells[COLUMN_ROUND], "round", ROUNDS_MAX, &sample->round) &&
        (test_kinds[sample->test].is_stream
             ? read_figure(csv, layout, cells[COLUMN_RATE], true, &sample->gbps)
             : read_figure(csv, layout, cells[COLUMN_USEC], false, &sample->usec) &&
                   read_figure(csv, layout, cells[COLUMN_USEC_MIN], false, &sample->usec_min)) &&
        read_status(csv, cells, sample) && read_conditions(csv, cells, sample) &&
        (sample->test != TEST_PING || read_pings(csv, cells, sample));
    sample_round(sample);
    return read;
}
