/* Writes the report.html of made-up results, for fabrics larger than any rig can run.
 *
 *   build/tests/bench_page FABRIC_FOLDER PAGE.html [quick] [faulty] [erratic]
 *
 * The folder is one of make-fabrics'. All three tests are measured for every planned pair, with 3%
 * noise. faulty slows one trunk, cuts another and slows a host; erratic fails a third of the pairs
 * at random, which is the worst case for the page's size. tests/bench/time-page times the page. */
#include "ibmatrix/formats.h"
#include "ibmatrix/plan.h"
#include "report/writers.h"

struct scene {
    struct record record;
    bool faulty, erratic;
    uint32_t slow_link, dead_link;
    uint64_t random;
};

static bool crosses(const struct fabric_path *path, uint32_t link)
{
    for (unsigned i = 0; i < path->count; i++)
        if (path->links[i] == link)
            return true;
    return false;
}

static struct fabric_path path_of(const struct record *record, size_t src, size_t dst)
{
    struct fabric_path path;
    fabric_trace(&record->fabric, record->roster.ports.items[src].fabric_port,
                 record->roster.ports.items[dst].fabric_port, 0, &path);
    return path;
}

static void measure(struct scene *scene, struct pair pair, uint32_t round)
{
    struct record *record = &scene->record;
    struct fabric_path there = path_of(record, pair.src, pair.dst);
    struct fabric_path back = path_of(record, pair.dst, pair.src);
    uint32_t dead_back = record->fabric.ports.items[scene->dead_link].peer;
    bool cut = crosses(&there, scene->dead_link) || crosses(&back, scene->dead_link) ||
               crosses(&there, dead_back) || crosses(&back, dead_back);
    double gbps = diagnose_expected_gbps(record, pair);
    if (scene->faulty && (crosses(&there, scene->slow_link) || pair.src == 5 || pair.dst == 5))
        gbps *= crosses(&there, scene->slow_link) ? 0.25 : 0.6;
    for (enum test test = TEST_PING; test <= TEST_BANDWIDTH; test++) {
        double noise = 0.03 * random_fraction(&scene->random);
        bool fails = (scene->faulty && cut) || (scene->erratic && !random_below(&scene->random, 3));
        float usec = (float)((test == TEST_PING ? 20 : 0.8 + 0.13 * there.count) * (1 + noise));
        struct sample sample = {.round = round,
                                .size_bytes = settings_sizes(&record->settings, test).bytes[0],
                                .src = pair.src,
                                .dst = pair.dst,
                                .test = test,
                                .status = fails ? STATUS_FAILED : STATUS_OK,
                                .failure = fails ? FAILURE_NO_ANSWER : FAILURE_NONE,
                                .sent = 3,
                                .answered = fails ? 0 : 3,
                                .gbps = (float)(gbps * (1 - noise)),
                                .usec = usec,
                                .usec_min = usec};
        results_add(&record->results, &sample);
    }
}

static void measure_all(struct scene *scene)
{
    struct record *record = &scene->record;
    size_t count = record->roster.ports.count;
    scene->slow_link = path_of(record, count / 3, count - 1).links[1];
    scene->dead_link = path_of(record, count * 3 / 4, 0).links[1];
    struct plan plan = {0};
    plan_scan(&(struct plan_input){&record->fabric, &record->roster, &record->settings, {0}},
              &plan);
    for (uint32_t index = 0; index < plan.round_ends.count; index++) {
        struct plan_round round = plan_round(&plan, index);
        for (size_t i = 0; i < round.count; i++)
            measure(scene, round.items[i], index + 1);
    }
    record->pairs_planned = plan.pairs.count;
    record->rounds_planned = plan.round_ends.count;
    record->finished = true;
    plan_free(&plan);
    results_sort(&record->results);
}

static void write_page(const struct record *record, FILE *stream)
{
    struct diagnosis diagnosis;
    diagnose(record, &diagnosis);
    struct report report = {.record = record, .diagnosis = &diagnosis, .folder = "."};
    tally_make(record, &diagnosis, &report.tally);
    char *json = report_json_text(&report);
    int64_t start_ns = clock_now_ns();
    report_write_html(stream, record, &diagnosis, json);
    printf("%zu ports, %zu measurements, %s: %.1f MB written in %.1f s\n",
           record->roster.ports.count, record->results.all.count, verdict_names[diagnosis.verdict],
           (double)ftell(stream) / 1e6, (double)(clock_now_ns() - start_ns) / NS_PER_S);
    free(json);
    tally_free(&report.tally);
    diagnosis_free(&diagnosis);
}

int main(int argc, char **argv)
{
    struct scene scene = {.record.settings = settings_default()};
    struct record *record = &scene.record;
    for (int i = 3; i < argc; i++) {
        record->settings.quick |= strcmp(argv[i], "quick") == 0;
        scene.faulty |= strcmp(argv[i], "faulty") == 0;
        scene.erratic |= strcmp(argv[i], "erratic") == 0;
    }
    struct error error = {"give a fabric's folder and a page that can be written"};
    FILE *stream = argc > 2 ? fopen(argv[2], "w") : NULL;
    char *topology = text_format("%s/topology", stream ? argv[1] : "");
    char *routes = text_format("%s/routes", stream ? argv[1] : "");
    bool read = stream && formats_read_topology(topology, &record->fabric, &error) &&
                formats_read_routes(routes, &record->fabric, &error);
    if (read) {
        roster_from_fabric(&record->roster, &record->fabric);
        measure_all(&scene);
        write_page(record, stream);
    } else {
        fprintf(stderr, "bench_page: %s\n", error.text);
    }
    free(topology);
    free(routes);
    record_free(record);
    return (stream && fclose(stream) != 0) || !read;
}
