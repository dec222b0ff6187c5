#include "ibmatrix/events.h"
#include "unit.h"

struct watch {
    struct findings remarks;
    struct event_log log;
};

static int set_up(void **state)
{
    struct watch *watch = *state = memory_new(1, sizeof *watch);
    watch->log.remarks = &watch->remarks;
    return 0;
}

static int tear_down(void **state)
{
    struct watch *watch = *state;
    events_free(&watch->log);
    findings_free(&watch->remarks);
    free(watch);
    return 0;
}

static void see(struct watch *watch, enum severity severity, const char *from, const char *to,
                struct sighting sighting)
{
    struct findings seen = {0};
    struct finding *finding =
        findings_add(&seen, "dead-link", severity, "%s -> %s fails", from, to);
    places_add(&finding->where, place_of_host(from));
    places_add(&finding->where, place_of_host(to));
    events_advance(&watch->log, sighting.when.first);
    events_note(&watch->log, finding, sighting);
    findings_free(&seen);
}

static struct sighting outage(double first, double last)
{
    return (struct sighting){{first, last}, 5, true};
}

TEST(an_outage_is_printed_when_it_begins_and_when_it_is_over)
{
    struct watch *watch = *state;
    see(watch, SEVERITY_FAULT, "a", "b", outage(10, 10));
    see(watch, SEVERITY_FAULT, "b", "a", outage(11, 12));
    /* Counters that were read around it tell of the same event. */
    see(watch, SEVERITY_FAULT, "a", "b", (struct sighting){{5, 15}, 30, false});
    events_finish(&watch->log, 60);
    assert_string_equal(watch->log.unprinted,
                        "1970-01-01T00:00:10Z  FAULT  a -> b fails\n"
                        "1970-01-01T00:00:13Z  OVER   after about 3 s: a -> b fails");
    assert_int_equal(watch->remarks.all.count, 1);
    assert_string_equal(watch->remarks.all.items->message,
                        "a -> b fails (at 1970-01-01T00:00:10Z, for about 3 s)");
}

TEST(a_cable_that_flaps_all_day_stays_one_short_finding)
{
    struct watch *watch = *state;
    for (unsigned minute = 0; minute < 1440; minute++) {
        see(watch, SEVERITY_FAULT, "a", "b", outage(60.0 * minute, 60.0 * minute + 1));
        free(watch->log.unprinted);
        watch->log.unprinted = NULL;
    }
    events_finish(&watch->log, 86400);
    const struct finding *finding = watch->remarks.all.items;
    assert_int_equal(watch->remarks.all.count, 1);
    assert_string_equal(finding->message,
                        "a -> b fails (1440 times, first at 1970-01-01T00:00:00Z)");
    assert_string_equal(finding_evidence_text(finding, "last_time"), "1970-01-01T23:59:01Z");
    assert_in_range(strlen(finding->detail), 100, 400);
    assert_int_equal(finding->evidence.count, 5);
}

TEST(a_warning_gives_way_to_a_fault_that_outlasts_the_watch)
{
    struct watch *watch = *state;
    see(watch, SEVERITY_WARNING, "a", "b", (struct sighting){{0, 10}, 30, false});
    see(watch, SEVERITY_FAULT, "a", "b", outage(20, 60));
    see(watch, SEVERITY_FAULT, "c", "d", outage(50, 60));
    events_finish(&watch->log, 60);
    assert_int_equal(findings_count(&watch->remarks, SEVERITY_FAULT), 2);
    assert_string_equal(watch->remarks.all.items[1].message,
                        "c -> d fails (from 1970-01-01T00:00:50Z on)");
    assert_null(strstr(watch->log.unprinted, "OVER"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_outage_is_printed_when_it_begins_and_when_it_is_over,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_cable_that_flaps_all_day_stays_one_short_finding, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_warning_gives_way_to_a_fault_that_outlasts_the_watch,
                                        set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
