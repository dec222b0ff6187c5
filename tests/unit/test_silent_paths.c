/* Which pairs get the brief wait. Host N is on leaf N / 2, and is reached through spine N % 2. */
#include "job/silent_paths.h"
#include "scene.h"
#include "tree.h"
#include "unit.h"

static struct scene *scene;
static struct silent_paths *paths;

#define LEARN(...)                                                                                 \
    silent_paths_learn(paths, (struct pair_outcome[]){__VA_ARGS__},                                \
                       COUNT_OF(((struct pair_outcome[]){__VA_ARGS__})), 0)

static bool is_brief(uint16_t src, uint16_t dst)
{
    return silent_paths_include(paths, (struct pair){src, dst}, 0);
}

static struct pair_outcome silent(uint16_t src, uint16_t dst)
{
    return (struct pair_outcome){{src, dst}, is_brief(src, dst), false};
}

static struct pair_outcome answered(uint16_t src, uint16_t dst)
{
    return (struct pair_outcome){{src, dst}, is_brief(src, dst), true};
}

static int set_up(void **state __attribute__((unused)))
{
    scene = scene_new(4, 2, 2);
    paths = silent_paths_new(&scene->record.fabric, &scene->record.roster);
    return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
    silent_paths_free(paths);
    scene_free(scene);
    return 0;
}

TEST(only_links_that_nothing_has_crossed_stay_silent)
{
    assert_false(is_brief(0, 2));
    /* The cable from leaf1 to spine0 is dead. */
    LEARN(answered(0, 4), silent(0, 2), answered(2, 3));
    assert_true(is_brief(0, 2) && is_brief(6, 2) && is_brief(3, 6) && is_brief(6, 3));
    assert_false(is_brief(0, 6) || is_brief(2, 3) || is_brief(3, 7));
}

TEST(a_brief_wait_casts_no_doubt_on_further_links)
{
    LEARN(silent(0, 2), answered(0, 4), answered(2, 3));
    LEARN(silent(6, 2));
    assert_false(is_brief(6, 4));
}

TEST(one_answer_gives_a_link_its_whole_timeout_back)
{
    LEARN(silent(0, 2), answered(0, 4), answered(2, 3));
    LEARN(silent(0, 2), answered(6, 2));
    assert_false(is_brief(0, 2));
}

TEST(a_link_that_discovery_could_not_cross_starts_silent)
{
    struct fabric *fabric = &scene->record.fabric;
    fabric->ports.items[tree_port(fabric, "leaf1", 3)].peer_silent = true;
    silent_paths_free(paths);
    paths = silent_paths_new(fabric, &scene->record.roster);
    assert_true(is_brief(2, 0));
    assert_false(is_brief(4, 0));
    /* An M_Key silences SMPs too, and lets data pass. */
    LEARN(answered(2, 0));
    assert_false(is_brief(2, 4));
}

TEST(without_paths_a_port_stands_in_after_several_timeouts)
{
    scene_hide_fabric(scene);
    LEARN(silent(0, 1), silent(1, 0));
    assert_true(is_brief(0, 1));
    assert_false(is_brief(0, 2) || is_brief(1, 2));
    LEARN(answered(1, 0));
    assert_false(is_brief(0, 1));
    /* A small memlock limit makes every round a batch of its own. */
    LEARN(silent(5, 0), answered(0, 2));
    assert_false(is_brief(5, 7));
    LEARN(silent(5, 1), silent(2, 5));
    assert_true(is_brief(5, 7) && is_brief(6, 5));
    assert_false(is_brief(0, 2) || is_brief(1, 7));
    LEARN(answered(5, 0), answered(5, 1), answered(5, 2));
    assert_false(is_brief(5, 7));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(only_links_that_nothing_has_crossed_stay_silent, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_brief_wait_casts_no_doubt_on_further_links, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(one_answer_gives_a_link_its_whole_timeout_back, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(without_paths_a_port_stands_in_after_several_timeouts,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_link_that_discovery_could_not_cross_starts_silent, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
