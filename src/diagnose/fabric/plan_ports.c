#include "plan_ports.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

/* "21", "Port 21", "P21", "IB1/21", "sw19p1" or a spreadsheet's "21.0", and nothing after it. */
static bool parse_number(const char *at, struct port_name *name)
{
    static const char *const prefixes[] = {"port", "swp", "sw", "p"};
    bool is_cage = false;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (!strncasecmp(at, prefixes[i], strlen(prefixes[i]))) {
            is_cage = !strcmp(prefixes[i], "sw");
            at += strlen(prefixes[i]);
            break;
        }
    }
    /* ib0 alone is a host's interface. */
    at += !strncasecmp(at, "ib", 2) && strchr(at, '/') ? 2 : 0;
    char number[sizeof name->number] = "";
    size_t length = 0;
    for (at += strspn(at, " _-#"); isdigit((unsigned char)*at) && length + 12 < sizeof number;) {
        char *end;
        unsigned long value = strtoul(at, &end, 10);
        length += (size_t)snprintf(number + length, sizeof number - length, "%s%u",
                                   length ? "/" : "", (unsigned)LESSER(value, 9999));
        at = end + (*end && strchr(is_cage ? "pPsS" : "/", *end) && isdigit((unsigned char)end[1]));
    }
    if (!length || (*at && strcmp(at, ".0") != 0))
        return false;
    TEXT_COPY(name->number, number);
    return true;
}

/* UFM's "Blade 16_Port 2/20" is port 20 of the second chip on a director's leaf board 16. */
static bool parse_blade(const char *at, struct port_name *name)
{
    char *end;
    if (strncasecmp(at, "blade", 5) != 0)
        return false;
    unsigned long blade = strtoul(at + 5, &end, 10);
    struct port_name rest = {"", ""};
    char *slash = parse_number(end + strspn(end, " _/"), &rest) ? strchr(rest.number, '/') : NULL;
    if (!*rest.number)
        return false;
    snprintf(name->part, sizeof name->part, "L%lu%s%.*s", blade, slash ? "/U" : "",
             slash ? (int)LESSER(slash - rest.number, 8) : 0, rest.number);
    TEXT_COPY(name->number, slash ? slash + 1 : rest.number);
    return true;
}

struct port_name plan_port_parse(const struct planned_end *end)
{
    struct port_name name = {"", ""};
    const char *at = end->port;
    size_t length = strlen(end->device);
    /* UFM repeats the host, as in "node01 ibp11s0f0". */
    if (!strncasecmp(at, end->device, length) && at[length] && strchr(" :/", at[length]))
        at += length + 1;
    if (parse_number(at, &name) || parse_blade(at, &name))
        return name;
    for (length = 1; *at && at[length]; length++)
        if (strchr(" :/", at[length]) && parse_number(at + length + 1, &name))
            break;
    text_copy(name.part, LESSER(length + 1, sizeof name.part), at);
    return name;
}

bool plan_part_matches(const char *planned, const char *actual)
{
    while (*planned) {
        if (isdigit((unsigned char)*planned) && isdigit((unsigned char)*actual)) {
            char *planned_end, *actual_end;
            if (strtoul(planned, &planned_end, 10) != strtoul(actual, &actual_end, 10))
                return false;
            planned = planned_end;
            actual = actual_end;
        } else if (tolower((unsigned char)*planned++) != tolower((unsigned char)*actual++)) {
            return false;
        }
    }
    return !*actual || *actual == '/';
}
