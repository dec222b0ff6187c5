#include "page.h"

static void add_run(cJSON *data, const struct record *record, const struct diagnosis *diagnosis)
{
    const struct settings *settings = &record->settings;
    cJSON *run = cJSON_AddObjectToObject(data, "run");
    cJSON_AddStringToObject(run, "version", *record->version ? record->version : ibmatrix_version);
    cJSON_AddStringToObject(run, "started", record->started);
    cJSON_AddNumberToObject(run, "seconds", record->seconds);
    cJSON_AddBoolToObject(run, "sendsTraffic", settings->tests != 0);
    cJSON_AddStringToObject(run, "transport", transport_names[settings->transport]);
    cJSON_AddBoolToObject(run, "gpuMemory", settings->memory == MEMORY_GPU);
    cJSON_AddBoolToObject(run, "quick", settings->quick);
    cJSON_AddBoolToObject(run, "bidirectional", settings->bidirectional);
    cJSON_AddNumberToObject(run, "thresholdPercent", settings->threshold_percent);
    cJSON_AddNumberToObject(run, "pairsPlanned", (double)record->pairs_planned);
    cJSON_AddNumberToObject(run, "roundsPlanned", (double)record->rounds_planned);
    cJSON_AddStringToObject(run, "routing", routing_names[diagnosis->routing]);
    cJSON_AddBoolToObject(run, "judgedByPeers", diagnosis->judged_by_peers);
    cJSON_AddNumberToObject(run, "leastLossRate", diagnosis->coverage.least_loss_rate);
    cJSON_AddNumberToObject(run, "bisectionGbps", diagnosis->load.bisection_gbps);
    cJSON_AddNumberToObject(run, "bisectionExpectedGbps", diagnosis->load.bisection_expected_gbps);
    cJSON_AddBoolToObject(run, "isFatTree", diagnosis->fabric.is_fat_tree);
    cJSON_AddNumberToObject(run, "leaves", (double)diagnosis->fabric.leaves);
    cJSON_AddNumberToObject(run, "roots", (double)diagnosis->fabric.roots);
    cJSON_AddNumberToObject(run, "oversubscription", diagnosis->fabric.worst_oversubscription);
    cJSON_AddBoolToObject(run, "hasRoutes", fabric_has_routes(&record->fabric));
    cJSON_AddNumberToObject(run, "unroutedPairs", (double)diagnosis->fabric.unrouted_pairs);
}

static void add_coverage(cJSON *data, const struct coverage *coverage)
{
    static const char *const meanings[LINK_COVERAGE_COUNT] = {
        [LINK_NOT_A_LINK] = "",
        [LINK_NO_ROUTE] = "On no route between the tested ports",
        [LINK_NOT_MEASURED] = "On a route, but no measurement got across it",
        [LINK_PATH_UNKNOWN] = "Not known to be crossed: routing is adaptive or unknown",
        [LINK_BUSY] = "Inconclusive: busy with others' traffic",
        [LINK_FAILED] = "Tested, and nothing got across",
        [LINK_REACHED] = "Crossed by pings or small messages only",
        [LINK_RATE_TESTED] = "Rate tested",
    };
    cJSON *states = cJSON_AddArrayToObject(data, "coverage");
    for (enum link_coverage state = 0; state < LINK_COVERAGE_COUNT; state++) {
        cJSON *object = json_append(states, cJSON_CreateObject());
        cJSON_AddStringToObject(object, "meaning", meanings[state]);
        cJSON_AddNumberToObject(object, "directions", (double)coverage->directions[state]);
        cJSON_AddBoolToObject(object, "tested",
                              state == LINK_FAILED || state == LINK_REACHED ||
                                  state == LINK_RATE_TESTED);
    }
}

/* In JSON a '<' can only be inside a string, where the escape keeps it from ending the element. */
static void write_json_element(FILE *stream, const char *id, const char *json)
{
    fprintf(stream, "<script type=\"application/json\" id=\"%s\">", id);
    for (const char *bracket; (bracket = strchr(json, '<')); json = bracket + 1) {
        fwrite(json, 1, (size_t)(bracket - json), stream);
        fputs("\\u003c", stream);
    }
    fprintf(stream, "%s</script>\n", json);
}

void report_write_html(FILE *stream, const struct record *record, const struct diagnosis *diagnosis,
                       const char *report_json)
{
    struct roster of_fabric = {0};
    if (!record->settings.tests && !record->roster.ports.count)
        roster_from_fabric(&of_fabric, &record->fabric);
    cJSON *data = cJSON_CreateObject();
    struct html_axis axis;
    add_run(data, record, diagnosis);
    add_coverage(data, &diagnosis->coverage);
    html_add_axis(data, &record->fabric, of_fabric.ports.count ? &of_fabric : &record->roster,
                  &axis);
    html_add_fabric(data, &record->fabric, diagnosis, &axis);
    html_add_results(data, &record->results, diagnosis, &axis);
    char *json = cJSON_PrintUnformatted(data);

    const char *gap = strstr(html_page, "<!-- data -->");
    fwrite(html_page, 1, (size_t)(gap - html_page), stream);
    write_json_element(stream, "report-json", report_json);
    write_json_element(stream, "data-json", json ? json : "null");
    fputs(gap, stream);

    cJSON_free(json);
    cJSON_Delete(data);
    html_axis_free(&axis);
    roster_free(&of_fabric);
}
