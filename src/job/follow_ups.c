/* Runs the retests that the diagnosis asks for. */
#include "counters.h"
#include "ibmatrix/diagnose.h"
#include "runs.h"

/* Follow-ups that compare equal here can share a plan. */
static int compare_series(const struct follow_up *a, const struct follow_up *b)
{
    if (a->test != b->test)
        return COMPARE(a->test, b->test);
    if (a->size_bytes != b->size_bytes)
        return COMPARE(a->size_bytes, b->size_bytes);
    return COMPARE(variant_key(a->variant), variant_key(b->variant));
}

static int compare_follow_ups(const void *left, const void *right)
{
    const struct follow_up *a = left, *b = right;
    int order = compare_series(a, b);
    if (!order)
        order = COMPARE(a->group, b->group);
    if (!order)
        order = COMPARE(a->pair.src, b->pair.src);
    return order ? order : COMPARE(a->pair.dst, b->pair.dst);
}

static void append_plan(struct plan *plan, const struct plan *more)
{
    size_t offset = plan->pairs.count;
    ARRAY_EACH (pair, more->pairs)
        *ARRAY_ADD(plan->pairs) = *pair;
    ARRAY_EACH (end, more->round_ends)
        *ARRAY_ADD(plan->round_ends) = offset + *end;
}

/* plan_alone takes each pair once, so every further listing of a pair gets further rounds. The
 * follow-ups are sorted, and of one series. */
static void plan_series(const struct job *job, const struct follow_up *items, size_t count,
                        struct plan *plan)
{
    struct plan_input input = leader_plan_input(job, items->variant);
    /* Retests must not meet even if they leave the tables' paths. */
    struct settings settings = *input.settings;
    if (job->record->pinning.method != PIN_UNKNOWN && !job->record->pinning.proved)
        settings.routing = ROUTING_ADAPTIVE;
    input.settings = &settings;
    ARRAY(pair_list) repeats = {0};
    for (size_t i = 0, repeat = 0; i < count; i++) {
        repeat = i && !compare_follow_ups(&items[i - 1], &items[i]) ? repeat + 1 : 0;
        if (repeat == repeats.count)
            ARRAY_ADD(repeats);
        *ARRAY_ADD(repeats.items[repeat]) = items[i].pair;
    }
    plan->variant = items->variant;
    ARRAY_EACH (pairs, repeats) {
        struct plan once = {0};
        plan_alone(&input, pairs, &once);
        append_plan(plan, &once);
        plan_free(&once);
        ARRAY_FREE(*pairs);
    }
    ARRAY_FREE(repeats);
}

static void plan_groups(const struct follow_up *items, size_t count, struct plan *plan)
{
    plan->variant = items->variant;
    for (size_t i = 0; i < count; i++) {
        *ARRAY_ADD(plan->pairs) = items[i].pair;
        if (i + 1 == count || items[i + 1].group != items[i].group)
            *ARRAY_ADD(plan->round_ends) = i + 1;
    }
}

static bool run_pass(struct job *job, follow_up_list *follow_ups)
{
    ARRAY_SORT(*follow_ups, compare_follow_ups);
    bool done = true, *marks = memory_new(job->record->fabric.ports.count, sizeof *marks);
    job->pass++;
    for (size_t first = 0, end = 0; done && first < follow_ups->count; first = end) {
        const struct follow_up *series = &follow_ups->items[first];
        while (end < follow_ups->count && !compare_series(series, &follow_ups->items[end]))
            end++;
        struct plan plan = {0};
        if (series->variant.with_siblings)
            plan_groups(series, end - first, &plan);
        else
            plan_series(job, series, end - first, &plan);
        counters_mark_plan(job, &plan, marks);
        done = run_retest(job, &plan, series->test, series->size_bytes);
        plan_free(&plan);
    }
    done = done && counters_read(job, marks, COUNTERS_AFTER);
    free(marks);
    return done;
}

bool run_follow_ups(struct job *job, bool *has_retested)
{
    for (unsigned pass = 0;; pass++) {
        follow_up_list follow_ups = {0};
        results_sort(&job->record->results);
        diagnose_follow_ups(job->record, pass, &follow_ups);
        size_t count = follow_ups.count;
        if (count && !pass) {
            *has_retested = true;
            job->listener->stage(job->listener->context, STAGE_RETESTS, 0);
        }
        bool done = !count || run_pass(job, &follow_ups);
        ARRAY_FREE(follow_ups);
        if (!done || !count)
            return done;
    }
}
