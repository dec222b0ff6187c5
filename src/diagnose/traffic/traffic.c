#include "../checks.h"

const char *const link_coverage_names[] = {"not-a-link",   "no-route", "not-measured",
                                           "path-unknown", "busy",     "reached",
                                           "rate-tested",  "failed",   NULL};

struct judge {
    const struct record *record;
};

static double lesser_known(double a, double b)
{
    return a > 0 && (b <= 0 || a < b) ? a : b;
}

double diagnose_expected_gbps(const struct record *record, struct pair pair)
{
    if (record->settings.expect_gbps > 0)
        return record->settings.expect_gbps;
    const struct roster_port *src = &record->roster.ports.items[pair.src];
    const struct roster_port *dst = &record->roster.ports.items[pair.dst];
    struct fabric_path path;
    fabric_trace(&record->fabric, src->fabric_port, dst->fabric_port, 0, &path);
    double gbps = lesser_known(src->link_gbps, dst->link_gbps);
    for (unsigned i = 0; i < path.count; i++)
        gbps = lesser_known(gbps, fabric_link_gbps(&record->fabric, path.links[i]));
    gbps *= roster_payload_share(src, dst, record->settings.mtu_bytes);
    return lesser_known(gbps, lesser_known(src->pcie_gbps, dst->pcie_gbps));
}

double diagnosis_expected(const struct diagnosis *diagnosis, const struct measurement *measurement)
{
    const struct record *record = diagnosis->judge->record;
    if (measurement->test != TEST_BANDWIDTH ||
        record->results.sizes[measurement->size_index] < 65536)
        return 0;
    return diagnose_expected_gbps(record, (struct pair){measurement->src, measurement->dst});
}

enum grade diagnosis_grade(const struct diagnosis *diagnosis, const struct measurement *measurement)
{
    if (measurement->status != STATUS_OK)
        return measurement->status == STATUS_FAILED ? GRADE_FAILED : GRADE_UNJUDGED;
    double share = diagnosis->judge->record->settings.threshold_percent / 100;
    return measurement->value < share * diagnosis_expected(diagnosis, measurement) ? GRADE_POOR
                                                                                   : GRADE_GOOD;
}

bool diagnose_traffic(const struct record *record, struct diagnosis *diagnosis)
{
    diagnosis->judge = memory_new(1, sizeof *diagnosis->judge);
    diagnosis->judge->record = record;
    diagnosis->routing = fabric_has_routes(&record->fabric) ? ROUTING_ASSUMED : ROUTING_UNKNOWN;
    if (record->fabric.ports.count) {
        diagnosis->coverage.link = memory_new(record->fabric.ports.count, 1);
        diagnosis->coverage.link_gbps = memory_new(record->fabric.ports.count, sizeof(float));
    }
    size_t by_grade[GRADE_UNJUDGED + 1] = {0};
    struct measurement_span rest = {record->results.all.items, record->results.sorted_count}, pair;
    while ((pair = results_next_pair(&rest)).count)
        by_grade[diagnosis_grade(diagnosis, &pair.items[pair.count - 1])]++;
    if (by_grade[GRADE_POOR] + by_grade[GRADE_FAILED])
        findings_add(&diagnosis->findings, "unexplained", SEVERITY_FAULT,
                     "%zu measurements failed and %zu were slow", by_grade[GRADE_FAILED],
                     by_grade[GRADE_POOR]);
    return record->finished && by_grade[GRADE_GOOD] && !by_grade[GRADE_UNJUDGED];
}

void diagnose_traffic_free(struct diagnosis *diagnosis)
{
    free(diagnosis->judge);
    free(diagnosis->coverage.link);
    free(diagnosis->coverage.link_gbps);
}

void diagnose_follow_ups(const struct record *record, unsigned pass, follow_up_list *follow_ups)
{
    (void)record, (void)pass, (void)follow_ups;
}

void diagnose_suspect_pairs(const struct record *record, pair_list *pairs)
{
    (void)record, (void)pairs;
}
