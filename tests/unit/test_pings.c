/* How long pings are waited for, on a clock that is made up. */
#include "probe/method.h"
#include "probe/pings.h"
#include "unit.h"

enum {
    TASKS = 2,
    PINGS = 3,
    NEVER = -1
};

static int64_t now_ns, trips_ms[TASKS * PINGS], due_ns[TASKS * PINGS];

int64_t clock_now_ns(void)
{
    return now_ns;
}

void clock_sleep_ns(int64_t duration_ns)
{
    now_ns += duration_ns;
}

static bool send_ping(struct pings *pings __attribute__((unused)), size_t number)
{
    due_ns[number] = trips_ms[number] == NEVER ? INT64_MAX : now_ns + trips_ms[number] * NS_PER_MS;
    return true;
}

static bool poll_pings(struct pings *pings)
{
    for (size_t number = 0; number < pings->sent; number++) {
        if (due_ns[number] <= now_ns) {
            due_ns[number] = INT64_MAX;
            pings_answered(pings, number);
            return true;
        }
    }
    return false;
}

static void back_off(struct probe *probe __attribute__((unused)),
                     int64_t idle_ns __attribute__((unused)))
{
    now_ns += NS_PER_MS;
}

/* Only the first task expects silence. Returns the milliseconds that the step took. */
static int64_t ping(const int64_t trips[TASKS][PINGS], struct sample samples[TASKS])
{
    for (size_t number = 0; number < COUNT_OF(trips_ms); number++)
        trips_ms[number] = trips[number % TASKS][number / TASKS];
    now_ns = 0;
    struct cpu_watch watch = {0};
    struct probe_ops ops = {.back_off = back_off};
    struct probe probe = {&ops, .setup.watch = &watch};
    struct probe_step step = {.ping_count = PINGS, .brief_wait_ns = 5 * NS_PER_MS};
    struct probe_task tasks[TASKS] = {{.expects_silence = true}};
    memset(samples, 0, TASKS * sizeof *samples);
    pings_run(&(struct pings){&probe, &step, tasks, TASKS, samples, .most_unanswered = 100,
                              .send = send_ping, .poll = poll_pings});
    return now_ns / NS_PER_MS;
}

TEST(an_expected_silence_gets_the_brief_wait)
{
    struct sample samples[TASKS];
    assert_in_range(ping((const int64_t[][PINGS]){{NEVER, NEVER, NEVER}, {1, 1, 1}}, samples), 5,
                    10);
    assert_int_equal(samples[0].failure, FAILURE_NO_ANSWER);
    assert_int_equal(samples[0].sent, PINGS);
    assert_int_equal(samples[1].answered, PINGS);
}

TEST(other_tasks_of_the_step_keep_the_whole_timeout)
{
    struct sample samples[TASKS];
    ping((const int64_t[][PINGS]){{NEVER, NEVER, NEVER}, {1000, 1000, 1000}}, samples);
    assert_int_equal(samples[1].answered, PINGS);
}

TEST(one_answer_gives_a_tasks_other_pings_the_whole_timeout)
{
    struct sample samples[TASKS];
    ping((const int64_t[][PINGS]){{1000, 1000, 2}, {1, 1, 1}}, samples);
    assert_int_equal(samples[0].answered, PINGS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_expected_silence_gets_the_brief_wait),
        cmocka_unit_test(other_tasks_of_the_step_keep_the_whole_timeout),
        cmocka_unit_test(one_answer_gives_a_tasks_other_pings_the_whole_timeout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
