/* Rates that no link could carry are in another unit than their column says. Judged as they are,
 * they would all pass. */
#include "ibmatrix/words.h"
#include "import.h"

/* Allows for a tool that counts headers, or rounds up. */
static const double link_margin = 1.15;
/* --expect may be a floor well below the links' rate. Bytes for bits make a factor of 8. */
static const double expect_margin = 6;
/* Gb/s in a column of Mb/s or MB/s make a factor of 1,000 or 125. */
static const double least_plausible_share = 1.0 / 120;

static double link_limit_gbps(const struct record *record, struct pair pair)
{
    const struct roster_port *src = &record->roster.ports.items[pair.src],
                             *dst = &record->roster.ports.items[pair.dst];
    /* Between two ports of a host, a tool may have used shared memory. */
    return strcmp(src->host, dst->host) == 0 ? 0 : LESSER(src->link_gbps, dst->link_gbps);
}

bool import_check_rate(struct csv *csv, const struct record *record, const struct sample *sample)
{
    static const char advice[] = "Check the unit in the heading (gbps, mbps, GB/s, MB/s or MiB/s), "
                                 "and that the rates are for one direction";
    double link = link_limit_gbps(record, (struct pair){sample->src, sample->dst});
    double expected = record->settings.expect_gbps, fastest = link_gbps(SPEED_COUNT - 1, 8);
    double limit = link > 0       ? link * link_margin
                   : expected > 0 ? expected * expect_margin
                                  : fastest * link_margin;
    if (sample->gbps <= limit)
        return true;
    struct words rate = words_rate(sample->gbps);
    if (link > 0)
        return csv_fail(csv, "%s is more than these ports' links can carry, %s. %s", rate.text,
                        words_rate(link).text, advice);
    if (expected > 0)
        return csv_fail(csv, "%s is many times the %s of --expect. %s", rate.text,
                        words_rate(expected).text, advice);
    return csv_fail(csv, "%s is more than any link can carry. %s", rate.text, advice);
}

bool import_check_best_rate(const char *path, const struct record *record, struct error *error)
{
    double best_share = 0, best_gbps = 0;
    ARRAY_EACH (m, record->results.all) {
        uint32_t bytes = record->results.sizes[m->size_index];
        if (m->test != TEST_BANDWIDTH || (bytes && bytes < test_kinds[m->test].default_bytes))
            continue;
        double link = link_limit_gbps(record, measurement_pair(m));
        if (link > 0 && m->value / link > best_share) {
            best_share = m->value / link;
            best_gbps = m->value;
        }
    }
    return !(best_share > 0) || best_share > least_plausible_share ||
           record->settings.expect_gbps > 0 ||
           error_set(
               error,
               "%s: the best rate, %s, is under 1%% of what its links carry. Check the unit in "
               "the heading, or give --expect if these rates are real",
               path, words_rate(best_gbps).text);
}
