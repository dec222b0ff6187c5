#include "run.h"

static int compare_series(const struct follow_up *a, const struct follow_up *b)
{
    return a->test != b->test ? COMPARE(a->test, b->test) : COMPARE(a->size_bytes, b->size_bytes);
}

static int compare_follow_ups(const void *left, const void *right)
{
    const struct follow_up *a = left, *b = right;
    int order = compare_series(a, b);
    if (!order)
        order = COMPARE(a->pair.src, b->pair.src);
    return order ? order : COMPARE(a->pair.dst, b->pair.dst);
}

static bool run_pass(struct run *run, follow_up_list *follow_ups, unsigned pass,
                     const struct job_listener *listener)
{
    const struct record *record = &run->record;
    struct plan_input input = {&record->fabric, &record->roster, &record->settings, {0}};
    ARRAY_SORT(*follow_ups, compare_follow_ups);
    bool done = true;
    for (size_t first = 0, end = 0; done && first < follow_ups->count; first = end) {
        const struct follow_up *series = &follow_ups->items[first];
        pair_list pairs = {0};
        for (; end < follow_ups->count && !compare_series(series, &follow_ups->items[end]); end++)
            *ARRAY_ADD(pairs) = follow_ups->items[end].pair;
        struct plan plan = {0};
        plan_alone(&input, &pairs, &plan);
        done = job_retest(run->job, &plan, series->test, series->size_bytes, pass, listener);
        plan_free(&plan);
        ARRAY_FREE(pairs);
    }
    return done;
}

bool run_follow_ups(struct run *run, const struct job_listener *listener)
{
    for (unsigned pass = 0;; pass++) {
        follow_up_list follow_ups = {0};
        results_sort(&run->record.results);
        diagnose_follow_ups(&run->record, pass, &follow_ups);
        size_t count = follow_ups.count;
        if (count && !pass && !run->options->report.quiet)
            fputs("Retesting suspects without competing traffic.\n", stderr);
        bool done = run_pass(run, &follow_ups, pass, listener);
        ARRAY_FREE(follow_ups);
        if (!done || !count)
            return done;
    }
}
