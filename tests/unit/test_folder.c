#include "report/folder/record_fields.h"
#include "report/json.h"
#include "scan.h"
#include "tree.h"
#include "unit.h"
#include "workdir.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static const struct report_options quiet = {.quiet = true};
static struct error error;

#if __has_builtin(__builtin_clear_padding)
static void clear_saved(const struct field *field, char *owner)
{
    for (; field->key; field++) {
        for (size_t i = 0; i < GREATER(field->capacity, 1); i++) {
            char *at = owner + field->offset + i * field->size;
            field->members ? clear_saved(field->members, at) : (void)memset(at, 0, field->size);
        }
        memset(owner + field->count_offset, 0, field->count_size);
    }
}

/* The statements at the end zero what is saved in some other way. */
#define ASSERT_ALL_SAVED(type, fields, ...)                                                        \
    do {                                                                                           \
        type value;                                                                                \
        memset(&value, 0xff, sizeof value);                                                        \
        __builtin_clear_padding(&value);                                                           \
        clear_saved(fields, (char *)&value);                                                       \
        __VA_ARGS__;                                                                               \
        for (size_t at = 0; at < sizeof value; at++)                                               \
            if (((char *)&value)[at])                                                              \
                fail_msg("record_fields.c lacks the member at offset %zu of " #type, at);          \
    } while (0)
#define CLEAR(member) memset(&value.member, 0, sizeof value.member)
#define END_OF(member) (offsetof(__typeof__(value), member) + sizeof value.member)
#define CLEAR_PADDING_AFTER(member, size) memset((char *)&value + END_OF(member), 0, size)

TEST(every_member_is_saved)
{
    /* GCC 12 overlooks some padding in a structure that holds an array of padded ones. */
    ASSERT_ALL_SAVED(
        struct roster_port, port_fields, CLEAR(fabric_port), CLEAR_PADDING_AFTER(pcie_hop_count, 3),
        CLEAR_PADDING_AFTER(named, 3),
        CLEAR_PADDING_AFTER(answers_arp_for_others, (4 - END_OF(answers_arp_for_others) % 4) % 4),
        CLEAR_PADDING_AFTER(name, (sizeof value - END_OF(name)) % 8));
    ASSERT_ALL_SAVED(struct roster_host, host_fields, CLEAR(address_count), CLEAR(addresses));
    ASSERT_ALL_SAVED(struct known_oddity, known_fields, (void)0);
    ASSERT_ALL_SAVED(struct change, change_fields, (void)0);
    ASSERT_ALL_SAVED(struct record, record_fields, CLEAR(roster), CLEAR(fabric), CLEAR(results),
                     CLEAR(counters), CLEAR(physical), CLEAR(changes), CLEAR(known), CLEAR(cabling),
                     CLEAR(remarks), CLEAR(routed_bytes), CLEAR(hops));
}
#else
TEST(every_member_is_saved)
{
    skip(); /* needs GCC 11 or later */
}
#endif

static void add_details(struct record *record)
{
    record->settings.expect_gbps = 0.05;
    record->settings.routing = ROUTING_ADAPTIVE;
    struct roster_port *port = &record->roster.ports.items[1];
    TEXT_COPY(port->name, "=a,\"b\";c");
    port->trouble = TROUBLE_VERBS;
    port->memlock_limit_bytes = UINT64_MAX;
    port->gid[0] = 0xfe;
    port->pkey_count = 2;
    port->pkeys[1] = 0x8001;
    port->pkey_indices[1] = 7;
    port->pcie_hop_count = 1;
    port->pcie[0] = (struct pcie_hop){"0000:03:00.0", 2.5F, 16, 8, 16};
    port->pcie_gbps = 225.847137F;
    *ARRAY_ADD(record->roster.hosts) =
        (struct roster_host){.name = "away", .absent = true, .gpu_count = 8};
    uint32_t link = tree_port(&record->fabric, "leaf1", 3),
             leaf = record->fabric.ports.items[link].node;
    *ARRAY_ADD(record->counters) = (struct counter_reading){.fabric_port = link,
                                                            .phase = COUNTERS_IDLE,
                                                            .valid = 5,
                                                            .seconds = 12.25,
                                                            .values = {UINT64_MAX - 1, 0, 7}};
    for (unsigned i = 0; i < 4; i++)
        *ARRAY_ADD(record->counters) =
            (struct counter_reading){.fabric_port = link,
                                     .phase = i % 2 ? COUNTERS_IDLE : COUNTERS_AFTER,
                                     .valid = 1,
                                     .stuck = 1 << COUNTER_SYMBOL_ERRORS | 1 << COUNTER_LINK_DOWNED,
                                     .seconds = 13 + i,
                                     .values = {[COUNTER_XMIT_BYTES] = i,
                                                [COUNTER_SYMBOL_ERRORS] = 65535,
                                                [COUNTER_LINK_DOWNED] = 255}};
    *ARRAY_ADD(record->changes) = (struct change){CHANGE_ROUTE, 2, leaf, 3, 4};
    *ARRAY_ADD(record->changes) =
        (struct change){CHANGE_LINK_STATE, 0, link, PORT_ACTIVE, PORT_DOWN};
    *ARRAY_ADD(record->changes) = (struct change){CHANGE_HOST_LID, 0, 2, 3, 99};
    *ARRAY_ADD(record->known) = (struct known_oddity){
        .kind = "slow-link", .guid = UINT64_MAX, .port = -1, .reason = "old", .name = "leaf1"};
    *ARRAY_ADD(record->cabling) = (struct planned_cable){
        .ends = {{.device = "leaf1", .port = "3"}, {.device = "spine0", .port = "2"}},
        .label = "=A,7"};
    struct finding *remark = findings_add(&record->remarks, "silent-rank", SEVERITY_FAULT, "gone");
    finding_number(remark, "rank", 3);
    remark->spares_hosts = true;
    places_add(&remark->where, place_of_host("node3"));
}

/* The same as json_findings gives, so that what is compared is what a script sees. */
static char *findings_text(const struct record *record)
{
    struct diagnosis diagnosis;
    diagnose(record, &diagnosis);
    char *text = json_to_text(json_findings(&diagnosis.findings));
    diagnosis_free(&diagnosis);
    return text;
}

static bool save_scan(const char *path, struct record *record, struct scan_faults faults)
{
    struct run_folder *folder = run_folder_create(path, &quiet, &error);
    bool saved =
        folder && run_folder_begin(folder, record, &error) && scan_all(record, faults, folder);
    if (saved) {
        struct diagnosis diagnosis;
        diagnose(record, &diagnosis);
        findings_free(&diagnosis.findings); /* so that nothing is printed */
        diagnosis.verdict = VERDICT_PASS;
        saved = run_folder_finish(folder, record, &diagnosis, &error);
        diagnosis_free(&diagnosis);
    }
    run_folder_close(folder);
    return saved;
}

#define ASSERT_SAME_ITEMS(a, b)                                                                    \
    do {                                                                                           \
        assert_int_equal((a).count, (b).count);                                                    \
        assert_memory_equal((a).items, (b).items, (a).count * sizeof *(a).items);                  \
    } while (0)

static void assert_same_fields(const struct field *fields, const void *a, const void *b)
{
    char *texts[] = {json_to_text(fields_to_json(fields, a, false)),
                     json_to_text(fields_to_json(fields, b, false))};
    assert_string_equal(texts[0], texts[1]);
    free(texts[0]);
    free(texts[1]);
}

TEST(a_folder_reads_back_the_same)
{
    struct record saved, loaded = {0};
    scan_prepare(&saved, 4, 2, 2);
    add_details(&saved);
    assert_true(save_scan(
        "same", &saved,
        (struct scan_faults){.dead_link = tree_port(&saved.fabric, "leaf2", 4), .noise = 0.03}));
    assert_true(run_folder_load("same", &loaded, &error));
    assert_same_fields(record_fields, &saved, &loaded);
    for (size_t i = 0; i < saved.roster.ports.count; i++) {
        assert_same_fields(port_fields, &saved.roster.ports.items[i],
                           &loaded.roster.ports.items[i]);
        assert_int_equal(saved.roster.ports.items[i].fabric_port,
                         loaded.roster.ports.items[i].fabric_port);
    }
    assert_true(loaded.roster.ports.items[1].pcie_gbps == 225.847137F);
    assert_true(loaded.roster.ports.items[1].memlock_limit_bytes == UINT64_MAX);
    assert_same_fields(host_fields, &saved.roster.hosts.items[8], &loaded.roster.hosts.items[8]);
    assert_same_fields(known_fields, saved.known.items, loaded.known.items);
    for (size_t i = 0; i < saved.changes.count; i++)
        assert_same_fields(change_fields, &saved.changes.items[i], &loaded.changes.items[i]);
    ASSERT_SAME_ITEMS(saved.results.all, loaded.results.all);
    assert_memory_equal(saved.routed_bytes, loaded.routed_bytes,
                        saved.fabric.ports.count * sizeof(uint64_t));
    assert_int_equal(saved.counters.count, loaded.counters.count);
    for (size_t i = 0; i < saved.counters.count; i++) {
        const struct counter_reading *was = &saved.counters.items[i],
                                     *is = &loaded.counters.items[i];
        assert_true(is->fabric_port == was->fabric_port && is->phase == was->phase &&
                    is->valid == was->valid && is->stuck == was->stuck &&
                    is->seconds == was->seconds);
        assert_memory_equal(was->values, is->values, sizeof was->values);
    }
    assert_int_equal(loaded.cabling.count, 1);
    assert_string_equal(loaded.cabling.items->label, "=A,7");
    assert_true(loaded.remarks.all.items->spares_hosts);
    char *texts[] = {findings_text(&saved), findings_text(&loaded)};
    assert_string_equal(texts[0], texts[1]);
    assert_non_null(strstr(texts[1], "silent-rank"));
    free(texts[0]);
    free(texts[1]);
    record_free(&saved);
    record_free(&loaded);
}

TEST(how_a_result_was_taken_reads_back)
{
    struct record saved, loaded = {0};
    scan_prepare(&saved, 2, 2, 1);
    saved.roster.ports.items[1].layer = LAYER_ETHERNET;
    struct sample samples[] = {
        {.round = 1, .unfair = UNFAIR_QUEUE_DRY, .seconds = 0.123456F, .resends_known = true},
        {.round = 2,
         .variant = {1, 4, true, true, true},
         .seconds = 4321.5F,
         .resends_known = true,
         .resends = 17},
        {.round = 4, .src = 1, .variant.lid_offset = 255},
        {.round = 3, .checked_bytes = UINT64_C(5) << 32}};
    for (struct sample *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        sample->dst = !sample->src;
        sample->test = TEST_BANDWIDTH;
        sample->gbps = 50;
        sample->bytes = UINT64_C(6) << 32;
        sample_round(sample);
        record_add_sample(&saved, sample);
    }
    struct run_folder *folder = run_folder_create("taken", &quiet, &error);
    assert_true(run_folder_begin(folder, &saved, &error) &&
                run_folder_append(folder, &saved, samples, COUNT_OF(samples), &error));
    run_folder_close(folder);
    assert_true(run_folder_load("taken", &loaded, &error));
    results_sort(&saved.results);
    ASSERT_SAME_ITEMS(saved.results.all, loaded.results.all);
    ASSERT_SAME_ITEMS(saved.results.rounds, loaded.results.rounds);
    assert_int_equal(loaded.results.checked_bytes, UINT64_C(5) << 32);
    char *rows = workdir_read("taken/pairs.csv");
    assert_non_null(strstr(rows, ",queue-dry,0.12346,0,,0,,0,0,,0\n"));
    assert_non_null(strstr(rows, ",0,,,,0,0,256,0\n"));
    free(rows);
    record_free(&saved);
    record_free(&loaded);
}

TEST(a_run_killed_at_any_byte_keeps_its_whole_rows)
{
    struct record record;
    scan_prepare(&record, 1, 0, 3);
    record.finished = false;
    struct run_folder *folder = run_folder_create("killed", &quiet, &error);
    assert_true(run_folder_begin(folder, &record, &error) &&
                scan_all(&record, (struct scan_faults){0}, folder));
    run_folder_close(folder);
    record_free(&record);
    char *rows = workdir_read("killed/pairs.csv"), *report = workdir_read("killed/report.json");
    assert_non_null(strstr(report, "\"incomplete\""));
    size_t whole = 18;
    for (size_t length = strlen(rows); rows + length > strchr(rows, '\n');
         whole -= rows[--length] == '\n') {
        struct record loaded = {0};
        assert_int_equal(truncate("killed/pairs.csv", (off_t)length), 0);
        assert_true(run_folder_load("killed", &loaded, &error));
        assert_int_equal(loaded.results.all.count, whole);
        assert_false(loaded.finished);
        record_free(&loaded);
    }
    free(rows);
    free(report);
}

static void assert_refused(const char *path, const char *cause)
{
    struct record loaded = {0};
    assert_false(run_folder_load(path, &loaded, &error));
    if (!strstr(error.text, cause))
        fail_msg("'%s' does not say '%s'", error.text, cause);
    record_free(&loaded);
}

TEST(a_finished_folder_that_lost_something_is_refused)
{
    struct record record;
    scan_prepare(&record, 2, 1, 2);
    assert_true(save_scan("lost", &record, (struct scan_faults){0}));
    assert_null(run_folder_create("lost", &quiet, &error));
    assert_non_null(strstr(error.text, "never overwritten"));
    assert_int_equal(truncate("lost/pairs.csv", 1000), 0);
    assert_refused("lost", "pairs.csv is cut off");
    assert_int_equal(unlink("lost/fabric.routes"), 0);
    assert_refused("lost", "fabric.routes");
    workdir_write("lost/run.json", "{\"format\": 3}");
    assert_refused("lost", "a later ibmatrix");
    workdir_write("lost/run.json", "{\"format\": 1, \"sett");
    assert_refused("lost", "cut off");
    assert_refused(".", "not a run folder");
    record_free(&record);
}

/* A limit on file size stands in for the disk, and strikes each file in turn as it rises. */
TEST(a_full_disk_never_leaves_a_verdict)
{
    struct rlimit unlimited;
    getrlimit(RLIMIT_FSIZE, &unlimited);
    signal(SIGXFSZ, SIG_IGN);
    bool saved = false;
    for (rlim_t bytes = 100; !saved; bytes += bytes / 4) {
        struct record record;
        scan_prepare(&record, 2, 1, 2);
        char *path = text_format("full%lu", (unsigned long)bytes),
             *report_path = text_format("%s/report.json", path);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, unlimited.rlim_max});
        saved = save_scan(path, &record, (struct scan_faults){0});
        setrlimit(RLIMIT_FSIZE, &unlimited);
        char *report = workdir_read(report_path);
        assert_non_null(strstr(report, saved ? "\"pass\"" : "\"incomplete\""));
        assert_true(bytes > 100 || !saved);
        free(report);
        free(report_path);
        free(path);
        record_free(&record);
    }
}

TEST(a_damaged_folder_loads_or_says_why)
{
    static const char *const files[] = {"bad/run.json", "bad/pairs.csv", "bad/counters.csv"};
    struct record record;
    scan_prepare(&record, 2, 2, 2);
    add_details(&record);
    assert_true(save_scan("bad", &record, (struct scan_faults){0}));
    record_free(&record);
    uint64_t seed = 3;
    for (int trial = 0; trial < 1500; trial++) {
        const char *path = files[trial % COUNT_OF(files)];
        char *text = workdir_read(path), *at = text + random_below(&seed, strlen(text)), was = *at;
        *at = "0179,\"-e\n\xff"[random_below(&seed, 10)];
        workdir_write(path, text);
        struct record loaded = {0};
        *error.text = '\0';
        if (run_folder_load("bad", &loaded, &error))
            free(findings_text(&loaded));
        else
            assert_non_null(strstr(error.text, "bad/"));
        record_free(&loaded);
        *at = was;
        workdir_write(path, text);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_member_is_saved),
        cmocka_unit_test(a_folder_reads_back_the_same),
        cmocka_unit_test(how_a_result_was_taken_reads_back),
        cmocka_unit_test(a_run_killed_at_any_byte_keeps_its_whole_rows),
        cmocka_unit_test(a_finished_folder_that_lost_something_is_refused),
        cmocka_unit_test(a_full_disk_never_leaves_a_verdict),
        cmocka_unit_test(a_damaged_folder_loads_or_says_why),
    };
    return cmocka_run_group_tests(tests, workdir_enter, workdir_leave);
}
