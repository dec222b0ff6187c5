/* The command that proves a fault's repair: the least test that would find the fault again. */
#include "daily.h"
#include "ibmatrix/words.h"

#include <stdio.h>

static const char launcher[] = "mpiexec -machinefile hosts ibmatrix";

/* Names are others' text, and the command is meant to be pasted into a shell. */
static void put_option(FILE *command, const char *option, const char *value)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,:/";
    bool is_quoted = !*value || value[strspn(value, plain)];
    fprintf(command, " %s %s", option, is_quoted ? "'" : "");
    for (; *value; value++) {
        if (*value == '\'')
            fputs("'\\'", command);
        fputc(*value, command);
    }
    fputs(is_quoted ? "'" : "", command);
}

/* What decides where and how traffic is sent, and how it is judged. */
static void put_conditions(FILE *command, const struct settings *settings)
{
    if (settings->memory == MEMORY_GPU)
        fputs(" --memory gpu", command);
    if (settings->pkey)
        fprintf(command, " --pkey 0x%04x", settings->pkey);
    if (settings->gid_index != NONE)
        fprintf(command, " --gid-index %u", settings->gid_index);
    if (settings->expect_gbps > 0)
        fprintf(command, " --expect %gGb/s", settings->expect_gbps);
    if (settings->threshold_percent != settings_default().threshold_percent)
        fprintf(command, " --threshold %g", settings->threshold_percent);
}

static bool is_among(const char *word, const char *const *words)
{
    return settings_find_name(words, word) != NONE;
}

static const struct place *only_host(const struct finding *finding)
{
    ARRAY_EACH (place, finding->where)
        if (!*place->host || strcmp(place->host, finding->where.items->host) != 0)
            return NULL;
    return finding->where.items;
}

/* Other checks of hosts hold one against the rest, which takes a job. */
static bool node_can_prove(const struct record *record, const struct finding *finding)
{
    static const char *const checks[] = {"device-node", "permission", "not-configured",   "gid",
                                         "pcie",        "verbs",      "virtual-function", NULL};
    bool is_node_check = !record->settings.tests && !record->fabric.nodes.count;
    return is_node_check ||
           (only_host(finding) && (strcmp(finding->kind, "port-down") == 0 ||
                                   is_among(finding_evidence_text(finding, "check"), checks)));
}

static void put_node(FILE *command, const struct record *record, const struct finding *finding)
{
    char *devices = text_format("%s", "");
    ARRAY_EACH (place, finding->where) {
        if (!*place->device)
            continue;
        char *longer = text_format("%s%s%s%s%.0d", devices, *devices ? "," : "", place->device,
                                   place->port > 0 ? ":" : "", GREATER(place->port, 0));
        free(devices);
        devices = longer;
    }
    fputs("ibmatrix node", command);
    if (*devices || *record->settings.devices)
        put_option(command, "--device", *devices ? devices : record->settings.devices);
    put_conditions(command, &record->settings);
    free(devices);
}

/* The cable that the finding is about, as --link takes it, or "". */
static struct words cable_of(const struct record *record, const struct finding *finding,
                             const struct finding_kind *kind)
{
    const struct place *first = finding->where.items;
    /* Of a traced link, only the end at which packets arrived may be known. */
    if (finding->where.count == 2 && first->port <= 0 && !*first->address)
        first++;
    if (*finding_evidence_text(finding, "link") && *record->settings.links)
        return words_format("%s", finding_evidence_text(finding, "link"));
    bool is_one_cable = first && (first->port > 0 || *first->address) &&
                        finding->where.count <= 2 && kind->places == PLACES_ARE_CAUSE &&
                        (kind->source <= FROM_LINK_RATE || strstr(kind->name, "link"));
    if (!is_one_cable || record->settings.transport != TRANSPORT_VERBS)
        return words_format("%s", "");
    return words_format("%s", place_label(*first).text);
}

static void put_fabric(FILE *command, const struct record *record, const struct finding_kind *kind)
{
    fputs("ibmatrix fabric", command);
    if (kind->source == FROM_PLAN && record->cabling.count)
        fputs(" --cabling PLAN", command);
    if (kind->source == FROM_SM_LOG)
        fputs(" --sm-log LOG", command);
    if (record->settings.must_be_fat_tree)
        fputs(" --fat-tree", command);
}

/* What came and went needs time to show again, and what depends on size or load needs those. */
static void put_tests(FILE *command, const struct settings *settings, const struct finding *finding,
                      const struct finding_kind *kind, bool is_cable)
{
    bool was_loaded =
        kind->source == FROM_LOAD || strcmp(finding_evidence_text(finding, "test"), "load") == 0;
    bool came_and_went =
        finding_evidence_number(finding, "intermittent") > 0 || kind->source == FROM_COUNTER_RISE;
    if (settings->watch_seconds > 0 && kind->source <= FROM_COUNTER_RISE) {
        fprintf(command, " --watch %.0f", GREATER(settings->watch_seconds, 600));
        return;
    }
    if (was_loaded && !is_cable)
        fputs(" --tests load", command);
    else if (is_cable && (was_loaded || came_and_went))
        fputs(" --duration 10m", command);
    else if (!is_cable && !came_and_went && kind->places == PLACES_ARE_CAUSE &&
             settings->transport == TRANSPORT_VERBS)
        fputs(" --quick", command);
    /* Another tool's results may give no size, which is then 0. */
    for (unsigned i = 0, listed = 0; i < settings->sizes.count; i++)
        if (settings->sizes.bytes[i])
            fprintf(command, "%s%u", listed++ ? "," : " --size ", settings->sizes.bytes[i]);
    if (settings->bidirectional)
        fputs(" --bidirectional", command);
}

static void put_job(FILE *command, const struct settings *settings, const struct finding *finding,
                    const struct finding_kind *kind, const char *cable)
{
    fputs(launcher, command);
    if (*cable)
        put_option(command, "--link", cable);
    put_tests(command, settings, finding, kind, *cable);
    if (strcmp(kind->name, "absent-host") == 0)
        fputs(" --hosts hosts", command);
    if (settings->transport == TRANSPORT_MPI)
        fputs(" --transport mpi", command);
    if (*settings->devices)
        put_option(command, "--device", settings->devices);
    if (settings->same_rail_only)
        fputs(" --rails same", command);
    if (settings->service_level)
        fprintf(command, " --sl %u", settings->service_level);
    if (settings->traffic_class)
        fprintf(command, " --tclass %u", settings->traffic_class);
    if (settings->mtu_bytes)
        fprintf(command, " --mtu %u", settings->mtu_bytes);
    put_conditions(command, settings);
}

static void add_proof(const struct record *record, const struct settings *settings,
                      struct finding *finding)
{
    const struct finding_kind *kind = finding_kind_named(finding->kind);
    if (!kind)
        return;
    char *text;
    size_t size;
    FILE *command = open_memstream(&text, &size);
    struct words cable = cable_of(record, finding, kind);
    bool on_host = node_can_prove(record, finding) && only_host(finding);
    if (on_host)
        put_node(command, record, finding);
    else if (!*cable.text && (!record->settings.tests ||
                              (kind->source >= FROM_COUNTERS && kind->source <= FROM_SM_LOG)))
        put_fabric(command, record, kind);
    else
        put_job(command, settings, finding, kind, cable.text);
    fclose(command);
    finding_text(finding, "proof", "%s", text);
    finding_advise(finding, "%s%sTo prove the repair%s%s: %s",
                   finding->advice ? finding->advice : "", finding->advice ? " " : "",
                   on_host ? ", on " : "", on_host ? finding->where.items->host : "", text);
    free(text);
}

void diagnose_add_proofs(const struct record *record, struct findings *findings)
{
    struct settings settings = record->settings;
    /* An --expect that the streams far exceeded would make a pass of a link that is still slow. */
    ARRAY_EACH (finding, findings->all)
        if (strcmp(finding->kind, "judged-by-peers") == 0)
            settings.expect_gbps = 0;
    ARRAY_EACH (finding, findings->all)
        if (finding->severity == SEVERITY_FAULT)
            add_proof(record, &settings, finding);
}
