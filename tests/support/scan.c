#include "scan.h"

#include "tree.h"

void scan_prepare(struct record *record, unsigned leaves, unsigned spines, unsigned hosts_per_leaf)
{
    *record = (struct record){.settings = settings_default(),
                              .version = "0.1.0",
                              .started = "2027-01-02T05:15:00Z",
                              .seconds = 2.5,
                              .finished = true};
    tree_build(&record->fabric, leaves, spines, hosts_per_leaf);
    roster_from_fabric(&record->roster, &record->fabric);
    ARRAY_EACH (port, record->roster.ports)
        port->has_verbs = port->has_mad = true;
    record->rounds_planned = record->roster.ports.count - 1;
    record->pairs_planned = record->rounds_planned * record->roster.ports.count;
}

static bool crosses(const struct fabric_path *path, uint32_t link)
{
    for (unsigned i = 0; link && i < path->count; i++)
        if (path->links[i] == link)
            return true;
    return false;
}

static void measure(struct sample *sample, const struct fabric_path *path, bool dead,
                    struct scan_faults *faults)
{
    double luck = 1 - faults->noise * random_fraction(&faults->seed);
    if (dead) {
        sample_fail(sample, FAILURE_NO_ANSWER, "");
    } else if (sample->test == TEST_BANDWIDTH) {
        sample->gbps =
            99 * luck * (1 + faults->rate_scale) / (crosses(path, faults->slow_link) ? 4 : 1);
        sample->spread = 0.004F;
        sample->bytes = 1 << 24;
    } else {
        sample->usec = (sample->test == TEST_PING ? 20 : 0.8 + 0.15 * path->count) / luck;
        sample->usec_min = sample->usec * 0.95F;
        sample->usec_max = sample->usec * 1.5F;
    }
    if (sample->test == TEST_PING) {
        sample->sent = 3;
        sample->arrivals_known = true;
        sample->arrived = sample->answered = dead ? 0 : 3;
    }
    sample_round(sample);
}

size_t scan_round(const struct record *record, unsigned shift, struct scan_faults *faults,
                  struct sample *samples)
{
    const struct roster_port *ports = record->roster.ports.items;
    size_t count = 0, port_count = record->roster.ports.count;
    for (size_t src = 0; src < port_count; src++) {
        size_t dst = (src + shift) % port_count;
        struct fabric_path there, back = {.count = 0};
        fabric_trace(&record->fabric, ports[src].fabric_port, ports[dst].fabric_port, 0, &there);
        if (faults->dead_link)
            fabric_trace(&record->fabric, ports[dst].fabric_port, ports[src].fabric_port, 0, &back);
        for (unsigned test = 0; test < TEST_LOAD; test++) {
            if (!settings_has_test(&record->settings, test))
                continue;
            samples[count] =
                (struct sample){.round = shift,
                                .src = src,
                                .dst = dst,
                                .test = test,
                                .size_bytes = settings_sizes(&record->settings, test).bytes[0]};
            measure(&samples[count++], &there,
                    crosses(&there, faults->dead_link) || crosses(&back, faults->dead_link),
                    faults);
        }
    }
    return count;
}

bool scan_all(struct record *record, struct scan_faults faults, struct run_folder *folder)
{
    struct sample *samples = memory_new(record->roster.ports.count * TEST_COUNT, sizeof *samples);
    struct error error;
    bool saved = true;
    for (unsigned shift = 1; saved && shift < record->roster.ports.count; shift++) {
        size_t count = scan_round(record, shift, &faults, samples);
        for (size_t i = 0; i < count; i++)
            record_add_sample(record, &samples[i]);
        saved = !folder || run_folder_append(folder, record, samples, count, &error);
    }
    free(samples);
    results_sort(&record->results);
    return saved;
}
