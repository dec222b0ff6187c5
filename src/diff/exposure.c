#include "exposure.h"

#include "ibmatrix/standing.h"

bool probe_class_has(struct probe_class class, const struct results *results,
                     const struct measurement *measurement)
{
    uint32_t bytes = results->sizes[measurement->size_index];
    /* An imported rate of unknown size is held to the full link rate, as a large message is. */
    bool counts_as_large = !bytes && test_kinds[measurement->test].is_stream;
    return class.tests >> measurement->test & 1 && (bytes >= class.least_bytes || counts_as_large);
}

void crossings_add(struct crossings *sum, struct crossings more)
{
    sum->planned += more.planned;
    sum->good += more.good;
    sum->best_gbps = GREATER(sum->best_gbps, more.best_gbps);
    sum->bar_gbps = GREATER(sum->bar_gbps, more.bar_gbps);
}

static bool is_inter_switch(const struct fabric *fabric, uint32_t link)
{
    return fabric_node_of(fabric, link)->type == NODE_SWITCH &&
           fabric_switch_of(fabric, link) != NONE;
}

static bool follows_lfts(const struct diff_side *side)
{
    bool pinned = side->record.pinning.method == PIN_IMMEDIATE ||
                  side->record.pinning.method == PIN_SERVICE_LEVEL;
    return pinned || side->diagnosis.routing != ROUTING_ADAPTIVE;
}

/* Adds to `spread` instead where the links between the switches are not known. */
static void cross(const struct diff_side *side, struct pair pair, struct variant variant,
                  struct crossings one, struct exposure *exposure, struct crossings *spread)
{
    const struct fabric *fabric = &side->record.fabric;
    uint32_t from = side->record.roster.ports.items[pair.src].fabric_port;
    uint32_t to = side->record.roster.ports.items[pair.dst].fabric_port;
    crossings_add(&exposure->sent[pair.src], one);
    crossings_add(&exposure->received[pair.dst], one);
    crossings_add(&exposure->all, one);
    uint32_t leaf = fabric_switch_of(fabric, from);
    bool across = leaf == NONE || leaf != fabric_switch_of(fabric, to);
    if (across)
        crossings_add(&exposure->across, one);
    if (from == NONE || to == NONE || fabric->ports.items[to].peer == NONE)
        return;
    crossings_add(&exposure->link[from], one);
    if (fabric->ports.items[to].peer != from)
        crossings_add(&exposure->link[fabric->ports.items[to].peer], one);
    if (!across)
        return;
    struct fabric_path path;
    if (variant.sprayed || !follows_lfts(side) ||
        fabric_trace(fabric, from, to, variant.lid_offset, &path) == PATH_UNKNOWN) {
        crossings_add(spread, one);
        return;
    }
    for (unsigned i = 0; i < path.count; i++)
        if (is_inter_switch(fabric, path.links[i]))
            crossings_add(&exposure->link[path.links[i]], one);
}

/* Traffic of unknown path counts only for the links that the diagnosis found it to have crossed.
 * Each gets an equal share, of at least one uplink and one downlink a measurement. */
static void share_out(const struct diff_side *side, struct crossings spread,
                      struct exposure *exposure)
{
    const struct fabric *fabric = &side->record.fabric;
    const uint8_t *coverage = side->diagnosis.coverage.link;
    double directions = 0;
    for (uint32_t link = 0; link < fabric->ports.count; link++)
        directions += is_inter_switch(fabric, link);
    spread.planned *= 2 / GREATER(directions, 2);
    spread.good *= 2 / GREATER(directions, 2);
    for (uint32_t link = 0; coverage && link < fabric->ports.count; link++)
        if (is_inter_switch(fabric, link) && coverage[link] >= LINK_REACHED)
            crossings_add(&exposure->link[link], spread);
}

void exposure_count(const struct diff_side *side, struct probe_class class,
                    struct exposure *exposure)
{
    const struct record *record = &side->record;
    *exposure = (struct exposure){
        .class = class,
        .link = memory_new(record->fabric.ports.count, sizeof *exposure->link),
        .sent = memory_new(record->roster.ports.count, sizeof *exposure->sent),
        .received = memory_new(record->roster.ports.count, sizeof *exposure->received)};
    struct crossings spread = {0};
    ARRAY_EACH (m, record->results.all) {
        if (!probe_class_has(class, &record->results, m))
            continue;
        enum grade grade = standing_grade(&side->diagnosis, m);
        struct variant variant = results_round(&record->results, m)->variant;
        /* A stream from host memory says nothing of the GPU, in a run that is about the GPUs. */
        if (grade == GRADE_UNJUDGED || variant.host_memory)
            continue;
        struct crossings one = {.planned = !m->retest, .good = grade == GRADE_GOOD};
        bool is_stream = test_kinds[m->test].is_stream;
        if (is_stream && grade == GRADE_GOOD) {
            one.best_gbps = m->value;
            one.bar_gbps =
                diagnosis_expected(&side->diagnosis, m) * record->settings.threshold_percent / 100;
        }
        cross(side, measurement_pair(m), variant, one, exposure, &spread);
        if (!is_stream)
            cross(side, pair_reversed(measurement_pair(m)), variant, one, exposure, &spread);
    }
    share_out(side, spread, exposure);
}

void exposure_free(struct exposure *exposure)
{
    free(exposure->link);
    free(exposure->sent);
    free(exposure->received);
}
