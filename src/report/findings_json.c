/* Findings to and from JSON. */
#include "fields.h"
#include "ibmatrix/settings.h"
#include "json.h"

#include <math.h>

#define FIELD_OWNER struct place
static const struct field place_fields[] = {
    {FIELD_AS(guid, FIELD_GUID)},
    {FIELD(name)},
    {FIELD(port)},
    {FIELD(host)},
    {FIELD(device)},
    {FIELD(address)},
    {0},
};

cJSON *json_places(const place_list *places)
{
    cJSON *list = cJSON_CreateArray();
    ARRAY_EACH (place, *places) {
        cJSON *object = json_append(list, cJSON_CreateObject());
        json_add(object, "guid", json_guid(place->guid));
        json_add(object, "name", json_text(place->name));
        json_add(object, "port",
                 place->port < 0 ? cJSON_CreateNull() : json_integer((uint64_t)place->port));
        if (*place->host)
            json_add(object, "host", json_text(place->host));
        if (*place->device)
            json_add(object, "device", json_text(place->device));
        if (*place->address)
            json_add(object, "address", json_text(place->address));
    }
    return list;
}

static cJSON *evidence_value(const struct evidence *evidence)
{
    if (evidence->text)
        return json_text(evidence->text);
    /* Counts stay exact; digits of a ratio beyond those measured are only noise. */
    if (evidence->number > 0 && evidence->number != floor(evidence->number))
        return json_figure(evidence->number);
    return cJSON_CreateNumber(evidence->number);
}

cJSON *json_finding(const struct finding *finding)
{
    cJSON *object = cJSON_CreateObject();
    json_add(object, "kind", json_text(finding->kind));
    json_add(object, "severity", json_text(severity_names[finding->severity]));
    json_add(object, "message", json_text(finding->message));
    json_add(object, "detail", json_text(finding->detail ? finding->detail : ""));
    json_add(object, "advice", json_text(finding->advice ? finding->advice : ""));
    cJSON *evidence = json_add(object, "evidence", cJSON_CreateObject());
    ARRAY_EACH (item, finding->evidence)
        cJSON_AddItemToObject(evidence, item->key, evidence_value(item));
    json_add(object, "where", json_places(&finding->where));
    cJSON *alternatives = json_add(object, "alternatives", cJSON_CreateArray());
    ARRAY_EACH (alternative, finding->alternatives)
        json_append(alternatives, json_places(alternative));
    if (finding->spares_hosts)
        json_add(object, "spares_hosts", cJSON_CreateTrue());
    return object;
}

cJSON *json_findings(const struct findings *findings)
{
    cJSON *list = cJSON_CreateArray();
    ARRAY_EACH (finding, findings->all)
        json_append(list, json_finding(finding));
    return list;
}

static bool read_places(const cJSON *list, place_list *places, struct error *error)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        if (!fields_from_json(place_fields, item, ARRAY_ADD(*places), error))
            return false;
    }
    return true;
}

static const char *printable(const cJSON *value)
{
    if (!cJSON_IsString(value))
        return "";
    text_make_printable(value->valuestring);
    return value->valuestring;
}

static bool read_finding(const cJSON *object, struct findings *findings, struct error *error)
{
    const char *kind = printable(json_member(object, "kind"));
    const char *detail = printable(json_member(object, "detail"));
    const char *advice = printable(json_member(object, "advice"));
    uint32_t severity =
        settings_find_name(severity_names, printable(json_member(object, "severity")));
    if (!*kind || severity == NONE)
        return error_set(error, "a finding lacks its kind or severity");
    struct finding *finding =
        findings_add(findings, kind, severity, "%s", printable(json_member(object, "message")));
    finding->spares_hosts = cJSON_IsTrue(json_member(object, "spares_hosts"));
    if (*detail)
        finding_detail(finding, "%s", detail);
    if (*advice)
        finding_advise(finding, "%s", advice);
    const cJSON *item;
    cJSON_ArrayForEach (item, json_member(object, "evidence")) {
        if (item->string && cJSON_IsString(item))
            finding_text(finding, item->string, "%s", printable(item));
        else if (item->string)
            finding_number(finding, item->string, cJSON_GetNumberValue(item));
    }
    cJSON_ArrayForEach (item, json_member(object, "alternatives")) {
        if (!read_places(item, ARRAY_ADD(finding->alternatives), error))
            return false;
    }
    return read_places(json_member(object, "where"), &finding->where, error);
}

bool json_read_findings(const cJSON *list, struct findings *findings, struct error *error)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        if (!read_finding(item, findings, error))
            return false;
    }
    return true;
}
