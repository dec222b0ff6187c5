#include "hostlist.h"

struct expansion {
    struct lines *lines;
    host_name_list *names;
    struct host_name name;
};

static bool add_name(struct expansion *expansion, size_t length)
{
    if (expansion->names->count == ROSTER_PORTS_MAX)
        return lines_fail(expansion->lines, "there are more than %d names", ROSTER_PORTS_MAX);
    struct host_name *name = ARRAY_ADD(*expansion->names);
    text_copy(name->text, length + 1, expansion->name.text);
    text_make_printable(name->text);
    return true;
}

/* Completes the name, of which length bytes stand, from the pattern's rest. Returns its end. */
static char *expand(struct expansion *expansion, char *pattern, size_t length)
{
    char *text = expansion->name.text;
    size_t plain = strcspn(pattern, "[],");
    if (length + plain >= HOST_NAME_SIZE) {
        lines_fail(expansion->lines, "a name is longer than %d bytes", HOST_NAME_SIZE - 1);
        return NULL;
    }
    memcpy(text + length, pattern, plain);
    length += plain;
    char *at = pattern + plain, *close = strchr(at, ']'), *end = NULL;
    if (!*at || *at == ',')
        return !length || add_name(expansion, length) ? at : NULL;
    while (close && at < close && (*at == '[' || *at == ',')) {
        char *digits = ++at;
        unsigned first, last;
        if (!scan_decimal(&at, INT32_MAX, &first))
            break;
        int width = (int)(at - digits);
        last = first;
        if (scan_text(&at, "-") && (!scan_decimal(&at, INT32_MAX, &last) || last < first))
            break;
        for (unsigned number = first; number <= last; number++) {
            int added = snprintf(text + length, HOST_NAME_SIZE - length, "%0*u", width, number);
            if (!(end = expand(expansion, close + 1, length + (size_t)added)))
                return NULL;
        }
        if (at == close)
            return end;
    }
    lines_fail(expansion->lines, "'%.60s' is not a host list such as node[01-16,20]", pattern);
    return NULL;
}

bool hostlist_expand(struct lines *lines, char *text, host_name_list *names)
{
    struct expansion expansion = {.lines = lines, .names = names};
    while ((text = expand(&expansion, text, 0)) && *text)
        text++;
    return text;
}
