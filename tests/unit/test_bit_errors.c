#include "scene.h"
#include "tree.h"
#include "unit.h"

/* The findings of a link that counts this much after FEC in one second. */
static unsigned high_bers(enum phy_source source, uint64_t errors, enum severity severity)
{
    struct scene *scene = scene_new(2, 2, 2);
    scene_scan(scene);
    for (uint64_t second = 0; second < 2; second++)
        *ARRAY_ADD(scene->record.physical.readings) = (struct phy_reading){
            .fabric_port = tree_port(&scene->record.fabric, "leaf1", 3),
            .source = source,
            .valid = source == PHY_PPCNT ? (1 << PHY_COUNT) - 1 : 1 << PHY_EFFECTIVE_ERRORS,
            .seconds = (double)second,
            .counts = {[PHY_SYMBOL_ERRORS] = source == PHY_PPCNT ? errors * second : 0,
                       [PHY_EFFECTIVE_ERRORS] = errors * second,
                       [PHY_BITS] = source == PHY_PPCNT ? second << 36 : 0}};
    scene_diagnose(scene);
    unsigned count = 0;
    ARRAY_EACH (finding, scene->diagnosis.findings.all)
        count += !strcmp(finding->kind, "high-ber") && finding->severity <= severity;
    scene_free(scene);
    return count;
}

TEST(it_takes_three_lost_codewords_however_they_are_counted)
{
    assert_int_equal(high_bers(PHY_PPCNT, 32, SEVERITY_NOTE), 0);
    assert_int_equal(high_bers(PHY_PPCNT, 48, SEVERITY_FAULT), 1);
    assert_int_equal(high_bers(PHY_FEC_COUNTERS, 2, SEVERITY_NOTE), 0);
    assert_int_equal(high_bers(PHY_FEC_COUNTERS, 3, SEVERITY_WARNING), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_takes_three_lost_codewords_however_they_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
