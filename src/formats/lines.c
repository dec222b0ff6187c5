#include "lines.h"

#include <errno.h>

enum {
    LINE_BYTES_MAX = 1 << 20,
    READ_BYTES = 1 << 16
};

bool lines_open(struct lines *lines, const char *path, struct error *error)
{
    *lines = (struct lines){.path = path, .error = error, .stream = fopen(path, "r")};
    if (!lines->stream)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    lines->buffer = memory_new(1, 1);
    lines->text = lines->next = lines->end = lines->buffer;
    lines->number = 1;
    lines->after_newline = true;
    return true;
}

/* Keeps what has not been handed out, and appends to it. False when nothing came. */
static bool refill(struct lines *lines)
{
    size_t kept = (size_t)(lines->end - lines->next);
    if (kept > LINE_BYTES_MAX)
        return lines_fail(lines, "the line is longer than %d bytes", LINE_BYTES_MAX);
    memmove(lines->buffer, lines->next, kept);
    lines->next = lines->buffer = memory_resize(lines->buffer, kept + READ_BYTES + 1, 1);
    size_t added = fread(lines->buffer + kept, 1, READ_BYTES, lines->stream);
    lines->end = lines->buffer + kept + added;
    *lines->end = '\0';
    if (ferror(lines->stream)) {
        lines->failed = true;
        return error_set(lines->error, "cannot read %s: %s", lines->path, strerror(errno));
    }
    return added > 0;
}

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static bool skip_to_text(struct lines *lines)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    for (;; lines->next++) {
        if (lines->next == lines->end && !refill(lines))
            return false;
        if (*lines->next == '\n') {
            lines->number++;
            lines->after_newline = true;
        } else if (*lines->next == *byte_order_mark && !strncmp(lines->next, byte_order_mark, 3)) {
            lines->next += 2;
        } else if (*lines->next != '\r' && !is_blank(*lines->next)) {
            /* A carriage return alone ends a line too. */
            lines->number += !lines->after_newline;
            return true;
        }
    }
}

/* Drops the control sequences that a terminal's log holds, and turns the no-break spaces of text
 * copied from a page into spaces. Returns the new end. */
static char *undo_display(char *text, const char *end)
{
    char *kept = text;
    for (const char *at = text; at < end; at++) {
        char character = *at;
        if (at[0] == '\033' && at[1] == '[') {
            at += 2 + strspn(at + 2, "0123456789;?");
            continue;
        }
        if (at[0] == '\xc2' && at[1] == '\xa0') {
            character = ' ';
            at++;
        }
        if (kept > text || !is_blank(character))
            *kept++ = character;
    }
    return kept;
}

bool lines_next(struct lines *lines)
{
    size_t previous = lines->number;
    lines->number += lines->newline_pending;
    lines->after_newline |= lines->newline_pending;
    lines->newline_pending = false;
    if (lines->failed || !skip_to_text(lines)) {
        lines->number = previous;
        return false;
    }
    size_t length = 0;
    bool plain = true;
    for (;;) {
        length += strcspn(lines->next + length, "\r\n\033\xc2");
        if (lines->next[length] == '\033' || lines->next[length] == '\xc2') {
            plain = false;
            length++;
        } else if (lines->next + length < lines->end || !refill(lines)) {
            break;
        }
    }
    char *stop = lines->next + length;
    lines->unterminated = stop == lines->end;
    if (!*stop && !lines->unterminated)
        return lines_fail(lines, "this is not plain text: it holds a zero byte, as compressed "
                                 "and UTF-16 files do. Unpack it, or save it as UTF-8");
    lines->text = lines->next;
    lines->next = stop + !lines->unterminated;
    lines->newline_pending = *stop == '\n';
    lines->after_newline = false;
    if (!plain)
        stop = undo_display(lines->text, stop);
    while (stop > lines->text && is_blank(stop[-1]))
        stop--;
    *stop = '\0';
    return !lines->failed;
}

bool lines_close(struct lines *lines)
{
    fclose(lines->stream);
    free(lines->buffer);
    return !lines->failed;
}

static void fail(struct lines *lines, size_t number, const char *format, va_list arguments)
    PRINTF_LIKE(3, 0);

static void fail(struct lines *lines, size_t number, const char *format, va_list arguments)
{
    char *reason = text_vformat(format, arguments);
    if (!lines->failed)
        error_set(lines->error, "%s:%zu: %s", lines->path, number, reason);
    lines->failed = true;
    free(reason);
}

bool lines_fail(struct lines *lines, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fail(lines, lines->number, format, arguments);
    va_end(arguments);
    return false;
}

bool lines_fail_at(struct lines *lines, size_t number, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fail(lines, number, format, arguments);
    va_end(arguments);
    return false;
}

bool lines_fail_damaged(struct lines *lines)
{
    return lines_fail(lines, "%s: %.60s",
                      lines->unterminated ? "the file is cut off in this line"
                                          : "this line is damaged",
                      lines->text);
}
