#include "link_tests.h"

#include "../baseline/pair_walk.h"

enum {
    PACKET_BYTES_MAX = 4096
};

/* What one measurement proves of the links on one of its ways. */
static void note_way(const struct path *path, const struct measurement *one,
                     const struct link_test *proof, struct link_tests *tests)
{
    for (unsigned i = 0; i < path->certain; i++) {
        struct link_test *link = &tests->links[path->links[i]];
        link->tried |= proof->tried;
        link->fair |= proof->fair;
        link->passed |= proof->passed;
        link->reached |= proof->reached;
        link->rated |= proof->rated;
        link->example = link->example ? link->example : proof->example;
        link->good_results[one->test] += proof->passed != 0;
        link->retests[one->test] += one->retest;
        link->best_gbps = GREATER(link->best_gbps, proof->best_gbps);
        link->packets += proof->packets;
    }
}

/* Returns false for an unfair result that no other pair can stand in for. */
static bool note_measurement(const struct baseline *baseline, const struct measurement *one,
                             const struct path paths[2], struct link_tests *tests)
{
    const struct series *series = baseline_series(baseline, one),
                        *largest = baseline->largest[one->test];
    bool ok = one->status == STATUS_OK, is_stream = test_kinds[one->test].is_stream;
    bool good = ok && (one->test == TEST_PING || baseline_is_plainly_good(baseline, one));
    if (ok && !good) {
        /* An unfair result counts only if it is known to be good all the same. */
        struct norm norm = baseline_norm(baseline, one, &paths[0]);
        good = !measurement_is_poor(one, norm) && (norm.limit > 0 || !one->unfair);
    }
    bool fair = good || (!one->unfair && !(one->retest && one->status == STATUS_SKIPPED));
    bool arrived = one->test == TEST_PING && one->arrivals_known && one->ping.arrived;
    uint8_t test = largest && series->size_bytes >= largest->size_bytes ? 1U << one->test : 0;
    struct link_test proof = {.tried = test,
                              .fair = fair ? test : 0,
                              .passed = good || arrived ? test : 0,
                              .reached = ok || arrived,
                              .rated = ok && fair && one->value > 0 && is_stream &&
                                       (series->link_bound || one->test == TEST_LOAD),
                              .example = one};
    proof.best_gbps = proof.rated ? one->value : 0;
    proof.packets = one->test == TEST_PING ? (float)one->ping.answered
                    : one->resends_known   ? (float)(measurement_bytes(one) / PACKET_BYTES_MAX)
                                           : 0;
    note_way(&paths[0], one, &proof, tests);
    tests->port_fair[one->src] |= proof.fair;
    tests->port_fair[one->dst] |= proof.fair;
    tests->unknown_paths += !paths[0].known;
    tests->unfair += !fair && one->unfair;
    if (!is_stream && ok) {
        proof.example = NULL;
        note_way(&paths[1], one, &proof, tests);
    }
    return fair || paths[0].known;
}

void link_tests_tally(const struct baseline *baseline, struct link_tests *tests)
{
    const struct results *results = &baseline->record->results;
    *tests =
        (struct link_tests){.links = memory_new(baseline->paths.link_count, sizeof *tests->links),
                            .port_fair = memory_new(baseline->record->roster.ports.count, 1)};
    struct pair_walk walk;
    pair_walk_start(baseline, &walk);
    for (struct measurement_span of_pair; (of_pair = pair_walk_next(&walk)).count;) {
        bool settled = false;
        ARRAY_EACH (one, of_pair)
            settled |= measurement_is_sprayed(results, one) ||
                       note_measurement(baseline, one, pair_walk_paths(&walk, one), tests) ||
                       one->retest;
        tests->unfair_on_unknown_paths += !settled && of_pair.items->test != TEST_LOAD;
    }
}

void link_tests_free(struct link_tests *tests)
{
    free(tests->links);
    free(tests->port_fair);
}
