#include "output.h"

#include <errno.h>
#include <stdio_ext.h>
#include <unistd.h>

bool output_failed(const char *path, struct error *error)
{
    return error_set(error, "cannot write %s: %s", path, strerror(errno));
}

bool output_open(struct output *output, const char *folder, const char *name, struct error *error)
{
    output->path = text_format("%s%s%s", folder ? folder : "", folder ? "/" : "", name);
    output->temporary_path = text_format("%s.%d.tmp", output->path, (int)getpid());
    output->stream = fopen(output->temporary_path, "we");
    if (!output->stream) {
        output_failed(output->path, error);
        output_discard(output);
        return false;
    }
    __fsetlocking(output->stream, FSETLOCKING_BYCALLER);
    return true;
}

bool output_commit(struct output *output, struct error *error)
{
    bool written = !ferror(output->stream);
    written &= fclose(output->stream) == 0;
    output->stream = NULL;
    written = (written && rename(output->temporary_path, output->path) == 0) ||
              output_failed(output->path, error);
    output_discard(output);
    return written;
}

void output_discard(struct output *output)
{
    if (output->stream)
        fclose(output->stream);
    unlink(output->temporary_path);
    free(output->path);
    free(output->temporary_path);
}

bool output_write_all(int descriptor, const char *bytes, size_t size)
{
    for (const char *end = bytes + size; bytes < end;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, bytes, (size_t)(end - bytes)));
        if (written < 0)
            return false;
        bytes += written;
    }
    return true;
}

char *cell_integer(char *at, uint64_t value)
{
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    while (first < digits + sizeof digits)
        *at++ = *first++;
    return at;
}

char *cell_figure(char *at, double value)
{
    if (!(value > 0))
        return at;
    if (value < 1e-9 || value >= 1e15)
        return at + snprintf(at, CELL_NUMBER_SIZE, "%.5g", value);
    int decimals = 0;
    for (; value < 9999.95; decimals++)
        value *= 10;
    uint64_t zeros = 1;
    for (; value >= 1e5; zeros *= 10)
        value /= 10;
    uint64_t rest = (uint64_t)(value + 0.5) * zeros;
    for (; decimals && rest % 10 == 0; decimals--)
        rest /= 10;
    char fraction[CELL_NUMBER_SIZE];
    for (int i = 0; i < decimals; i++, rest /= 10)
        fraction[i] = (char)('0' + rest % 10);
    at = cell_integer(at, rest);
    if (decimals)
        *at++ = '.';
    while (decimals)
        *at++ = fraction[--decimals];
    return at;
}

/* Needs room for twice the length, and four bytes more. */
static char *cell_text_of(char *at, const char *text, size_t length)
{
    /* Some spreadsheets split at semicolons, and some drop leading spaces. */
    bool quoted = strpbrk(text, ",;\"\r\n\t");
    char first = text[strspn(text, " ")];
    if (quoted)
        *at++ = '"';
    if (first && strchr("=+-@'", first))
        *at++ = '\'';
    for (const char *end = text + length; text < end; text++) {
        *at++ = (char)((unsigned char)*text < ' ' ? '?' : *text);
        if (*text == '"')
            *at++ = '"';
    }
    if (quoted)
        *at++ = '"';
    return at;
}

char *cell_text(char *at, const char *text)
{
    return cell_text_of(at, text, strnlen(text, (CELL_TEXT_SIZE - 4) / 2));
}

static void put_cell(FILE *stream, char *cell, char *end, char after)
{
    *end++ = after;
    fwrite(cell, 1, (size_t)(end - cell), stream);
}

void put_figure(FILE *stream, double value, char after)
{
    char cell[CELL_NUMBER_SIZE];
    put_cell(stream, cell, cell_figure(cell, value), after);
}

void put_text(FILE *stream, const char *text, char after)
{
    size_t length = strlen(text);
    char *cell = memory_new(2 * length + 4, 1);
    put_cell(stream, cell, cell_text_of(cell, text, length), after);
    free(cell);
}

void put_guid(FILE *stream, uint64_t guid, char after)
{
    if (guid)
        fprintf(stream, GUID_FORMAT, guid);
    fputc(after, stream);
}
