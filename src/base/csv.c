#include "ibmatrix/csv.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool csv_open(struct csv *csv, const char *path, struct error *error)
{
    *csv = (struct csv){.path = path, .error = error, .next_line = 1};
    csv->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (csv->descriptor < 0)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    csv->next = csv->end = csv->buffer = memory_new(CSV_ROW_BYTES_MAX + 1, 1);
    return true;
}

bool csv_fail(struct csv *csv, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *cause = text_vformat(format, arguments);
    va_end(arguments);
    error_set(csv->error, "%s:%zu: %s", csv->path, csv->line, cause);
    free(cause);
    csv->failed = true;
    return false;
}

static bool read_more(struct csv *csv)
{
    size_t kept = (size_t)(csv->end - csv->next);
    if (kept == CSV_ROW_BYTES_MAX)
        return csv_fail(csv, "the row is longer than %d bytes, or a quote is never closed",
                        CSV_ROW_BYTES_MAX);
    csv->next = memmove(csv->buffer, csv->next, kept);
    ssize_t got = read(csv->descriptor, csv->buffer + kept, CSV_ROW_BYTES_MAX - kept);
    csv->end = csv->buffer + kept + GREATER(got, 0);
    *csv->end = '\0';
    return got < 0 ? csv_fail(csv, "%s", strerror(errno)) : got > 0;
}

/* The line end that closes the next row, or else a zero byte. A quoted cell may span lines. */
static char *find_row_end(const struct csv *csv, size_t *lines)
{
    *lines = 1;
    char *at = csv->next;
    while (*(at += strcspn(at, "\"\r\n")) == '"') {
        bool opens = at == csv->next || strchr(",;\t \"", at[-1]);
        for (at++; opens && *at && *at != '"'; at++)
            *lines += *at == '\n';
        at += opens && *at;
    }
    return at;
}

bool csv_next_row(struct csv *csv)
{
    csv->line = csv->next_line;
    size_t lines;
    char *end = find_row_end(csv, &lines);
    for (bool more = true; more && end + (*end == '\r') == csv->end;) {
        more = read_more(csv);
        end = find_row_end(csv, &lines);
    }
    if (csv->failed || csv->next == csv->end)
        return false;
    if (!*end && end < csv->end)
        return csv_fail(csv, "it has zero bytes, so it is damaged or not UTF-8 text");
    csv->row = csv->next;
    csv->row_ended = *end;
    csv->next = end + csv->row_ended + (end[0] == '\r' && end[1] == '\n');
    csv->next_line += lines;
    *end = '\0';
    return true;
}

/* Moves the cell's text to its start, and returns what follows the closing quote. */
static char *unquote(char *cell)
{
    char *from = cell + 1;
    while (*from && (*from != '"' || *++from == '"'))
        *cell++ = *from++;
    *cell = '\0';
    return from;
}

void csv_split(struct csv *csv, char separator)
{
    csv->count = 0;
    for (char *at = csv->row; csv->count < CSV_CELLS_MAX; *at++ = '\0') {
        char *cell = at;
        while (*at == ' ' && separator != ' ')
            at++;
        if (*at == '"')
            at = unquote(cell = at);
        while (*at && *at != separator)
            at++;
        csv->cells[csv->count++] = cell + (*cell == '\'');
        if (!*at)
            break;
    }
}

void csv_find_columns(const struct csv *csv, const char *const *names, uint32_t *at)
{
    for (; *names; names++, at++) {
        *at = NONE;
        for (size_t cell = csv->count; cell--;)
            if (strcmp(csv->cells[cell], *names) == 0)
                *at = (uint32_t)cell;
    }
}

bool csv_close(struct csv *csv)
{
    close(csv->descriptor);
    free(csv->buffer);
    return !csv->failed;
}

bool csv_integer(const char *cell, uint64_t most, uint64_t *value)
{
    uint64_t sum = 0;
    for (; *cell >= '0' && *cell <= '9'; cell++)
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, *cell - '0', &sum))
            return false;
    *value = sum;
    return !*cell && sum <= most;
}

bool csv_figure(const char *cell, double *value)
{
    /* With up to 15 digits, one division gives the same as strtod in a tenth of the time. */
    double digits = 0, divisor = 1;
    const char *at = cell;
    for (; *at >= '0' && *at <= '9'; at++)
        digits = digits * 10 + (*at - '0');
    for (at += *at == '.'; *at >= '0' && *at <= '9'; at++, divisor *= 10)
        digits = digits * 10 + (*at - '0');
    *value = digits / divisor;
    if (!*at && at - cell <= 15)
        return at - cell != 1 || *cell != '.';
    char *end;
    *value = strtod(cell, &end);
    return at > cell && !*end && *value < 1e30 && !strpbrk(cell, "xX");
}

uint64_t csv_hash(const char *cell)
{
    uint64_t hash = 0;
    for (size_t left = strlen(cell), length; left; left -= length, cell += length) {
        uint64_t word = 0;
        length = LESSER(left, sizeof word);
        if (length == sizeof word)
            memcpy(&word, cell, sizeof word);
        for (size_t i = 0; length < sizeof word && i < length; i++)
            word = word << 8 | (unsigned char)cell[i];
        word += hash;
        hash = random_next(&word);
    }
    return hash;
}
