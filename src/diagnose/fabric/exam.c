#include "exam.h"

bool exam_is_switch_port(const struct exam *exam, uint32_t port)
{
    return fabric_node_of(exam->fabric, port)->type == NODE_SWITCH;
}

static bool is_outer_end(const struct exam *exam, uint32_t port)
{
    return fabric_node_of(exam->fabric, port)->type != NODE_ADAPTER ||
           fabric_is_host_port(exam->fabric, port);
}

bool exam_is_cable(const struct exam *exam, uint32_t port)
{
    uint32_t peer = exam->fabric->ports.items[port].peer;
    return peer != NONE && is_outer_end(exam, port) && is_outer_end(exam, peer);
}

bool exam_is_trunk(const struct exam *exam, uint32_t port)
{
    uint32_t peer = exam->fabric->ports.items[port].peer;
    return peer != NONE && exam_is_switch_port(exam, port) && exam_is_switch_port(exam, peer);
}

bool exam_is_first_end(const struct exam *exam, uint32_t port)
{
    const struct fabric_port *ports = exam->fabric->ports.items;
    if (!exam_is_cable(exam, port))
        return false;
    const uint8_t *levels = exam->summary->node_level;
    int order = COMPARE(levels[ports[port].node], levels[ports[ports[port].peer].node]);
    return order ? order < 0 : port < ports[port].peer;
}

bool exam_node_in_scope(const struct exam *exam, uint32_t node)
{
    EACH_PORT_OF (port, exam->fabric, node)
        if (exam->marks[port] & MARK_IN_SCOPE)
            return true;
    return !exam->is_run;
}

void exam_mark_cable(struct exam *exam, uint32_t port, enum port_mark mark)
{
    exam->marks[port] |= mark;
    if (exam->fabric->ports.items[port].peer != NONE)
        exam->marks[exam->fabric->ports.items[port].peer] |= mark;
}

const char *exam_name(const struct exam *exam, uint32_t node)
{
    return exam->fabric->nodes.items[node].name;
}

struct place exam_place(const struct exam *exam, uint32_t port)
{
    if (!exam->fabric->ports.items[port].number)
        return place_of_node(exam->fabric, exam->fabric->ports.items[port].node);
    return place_of_port(exam->fabric, &exam->record->roster, port);
}

struct label exam_label(const struct exam *exam, uint32_t port)
{
    return place_label(exam_place(exam, port));
}

struct finding *exam_report(struct exam *exam, const char *kind, enum severity severity,
                            bool in_scope, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = text_vformat(format, arguments);
    va_end(arguments);
    bool elsewhere = exam->is_run && !in_scope && severity != SEVERITY_NOTE;
    struct finding *finding =
        findings_add(exam->findings, kind, elsewhere ? SEVERITY_NOTE : severity, "%s%s", message,
                     elsewhere ? " (not on this run's paths)" : "");
    free(message);
    return finding;
}

void exam_add_cable(const struct exam *exam, struct finding *finding, uint32_t port)
{
    places_add_link(&finding->where, exam->fabric, &exam->record->roster, port);
}

void exam_append(char **text, const char *separator, const char *format, ...)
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

void exam_detail_places(struct finding *finding, const char *lead, size_t total)
{
    enum {
        SPELLED_OUT = 6
    };
    char *text = NULL;
    size_t shown = LESSER(finding->where.count, SPELLED_OUT);
    for (size_t i = 0; i < shown; i++)
        exam_append(&text, ", ", "%s", place_label(finding->where.items[i]).text);
    if (total > shown)
        exam_append(&text, " ", "and %zu more", total - shown);
    finding_detail(finding, "%s%s.", lead, text ? text : "");
    free(text);
}
