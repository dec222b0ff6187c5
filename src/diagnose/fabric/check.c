#include "check.h"

bool check_is_switch_port(const struct fabric_check *check, uint32_t port)
{
    return fabric_node_of(check->fabric, port)->type == NODE_SWITCH;
}

bool check_is_inter_switch(const struct fabric_check *check, uint32_t port)
{
    uint32_t peer = check->fabric->ports.items[port].peer;
    return peer != NONE && check_is_switch_port(check, port) && check_is_switch_port(check, peer);
}

bool check_is_first_end(const struct fabric_check *check, uint32_t port)
{
    const struct fabric_port *ports = check->fabric->ports.items;
    if (!fabric_has_cable(check->fabric, port))
        return false;
    const uint8_t *levels = check->summary->node_level;
    int order = COMPARE(levels[ports[port].node], levels[ports[ports[port].peer].node]);
    return order ? order < 0 : port < ports[port].peer;
}

bool check_node_in_scope(const struct fabric_check *check, uint32_t node)
{
    EACH_PORT_OF (port, check->fabric, node)
        if (check->marks[port] & MARK_IN_SCOPE)
            return true;
    return !check->is_run;
}

void check_mark_cable(struct fabric_check *check, uint32_t port, enum port_mark mark)
{
    check->marks[port] |= mark;
    if (check->fabric->ports.items[port].peer != NONE)
        check->marks[check->fabric->ports.items[port].peer] |= mark;
}

struct label check_name(const struct fabric_check *check, uint32_t node)
{
    return place_label(place_of_node(check->fabric, node));
}

struct place check_place(const struct fabric_check *check, uint32_t port)
{
    if (!check->fabric->ports.items[port].number)
        return place_of_node(check->fabric, check->fabric->ports.items[port].node);
    return place_of_port(check->fabric, &check->record->roster, port);
}

struct label check_label(const struct fabric_check *check, uint32_t port)
{
    return place_label(check_place(check, port));
}

struct finding *check_report(struct fabric_check *check, const char *kind, enum severity severity,
                             bool in_scope, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = text_vformat(format, arguments);
    va_end(arguments);
    bool elsewhere = check->is_run && !in_scope && severity != SEVERITY_NOTE;
    struct finding *finding =
        findings_add(check->findings, kind, elsewhere ? SEVERITY_NOTE : severity, "%s%s", message,
                     elsewhere ? " (not on this run's paths)" : "");
    free(message);
    return finding;
}

void check_add_cable(const struct fabric_check *check, struct finding *finding, uint32_t port)
{
    places_add_link(&finding->where, check->fabric, &check->record->roster, port);
}

void check_append(char **text, const char *separator, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *added = text_vformat(format, arguments);
    va_end(arguments);
    char *joined = text_format("%s%s%s", *text ? *text : "", *text ? separator : "", added);
    free(*text);
    free(added);
    *text = joined;
}

void check_detail_places(struct finding *finding, const char *lead, size_t total)
{
    enum {
        SPELLED_OUT = 6
    };
    char *text = NULL;
    size_t shown = LESSER(finding->where.count, SPELLED_OUT);
    for (size_t i = 0; i < shown; i++)
        check_append(&text, ", ", "%s", place_label(finding->where.items[i]).text);
    if (total > shown)
        check_append(&text, " ", "and %zu more", total - shown);
    finding_detail(finding, "%s%s.", lead, text ? text : "");
    free(text);
}
