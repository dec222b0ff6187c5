/* Finds the dead paths of a batch before its rounds start. */
#include "steps.h"

/* samples has one for each of the batch's pairs. */
static bool reach(struct batch *batch, size_t first_pair, unsigned ping_count,
                  struct sample *samples)
{
    if (!links_repair(batch, first_pair, batch->pair_count - first_pair))
        return false;
    struct probe_step settings = {.test = TEST_PING, .ping_count = (uint8_t)ping_count};
    struct step step = step_begin(batch->job, ACTION_MEASURE, settings);
    /* The load test repeats pairs from round to round, and a step can hold each only once. */
    bool(*added)[2] = memory_new(batch->links.count, sizeof *added);
    for (size_t i = first_pair; i < batch->pair_count; i++) {
        const struct link *link = links_of(batch, i);
        bool *is_added = &added[batch->link_of_pair[i]][batch->pairs[i].src == link->ends.src];
        if (link->failure)
            sample_fail(&samples[i], link->failure, link->detail);
        else if (!*is_added)
            step_add(&step, (uint32_t)i, batch->pairs[i], batch->slot);
        *is_added = true;
    }
    free(added);
    if (!step_run(&step, samples))
        return false;
    for (size_t i = first_pair; i < batch->pair_count; i++) {
        struct link *link = links_of(batch, i);
        enum failure failure = samples[i].failure;
        if (link->failure || !failure)
            continue;
        link->failure = failure == FAILURE_NO_ANSWER ? FAILURE_UNREACHABLE : failure;
        link->is_spoiled = true;
        TEXT_COPY(link->detail, samples[i].detail);
    }
    return true;
}

bool reach_again(struct batch *batch, size_t first_pair)
{
    struct sample *samples = memory_new(batch->pair_count, sizeof *samples);
    bool done = reach(batch, first_pair, 1, samples);
    free(samples);
    return done;
}

bool reach_batch(const struct course *course, struct batch *batch)
{
    bool stands_in = false;
    for (size_t i = 0; course->pings && i < batch->pair_count; i++)
        stands_in |= !pair_has_mads(course->job, batch->pairs[i]);
    if (!stands_in)
        return reach_again(batch, 0);

    struct sample *samples = memory_new(batch->pair_count, sizeof *samples);
    size_t offset = plan_round_start(course->plan, batch->first_round), kept = 0;
    for (size_t round = batch->first_round, i = 0; round < batch->end_round; round++)
        for (; offset + i < course->plan->round_ends.items[round]; i++)
            samples[i] = course_sample(course, round, batch->pairs[i],
                                       &(struct probe_step){.test = TEST_PING});
    bool done = reach(batch, 0, course->job->record->settings.ping_count, samples);
    for (size_t i = 0; i < batch->pair_count; i++)
        if (!pair_has_mads(course->job, batch->pairs[i]))
            samples[kept++] = samples[i];
    done = done && course_save(course, samples, kept);
    free(samples);
    return done;
}

bool reach_pairs(struct job *job, const pair_list *pairs, bool *reached)
{
    struct batch batch = {.job = job,
                          .pairs = pairs->items,
                          .pair_count = pairs->count,
                          .pass = UINT16_MAX,
                          .slot = PROBE_SLOT_EVEN};
    links_prepare(&batch);
    bool done = links_await(&batch) && reach_again(&batch, 0);
    for (size_t i = 0; i < pairs->count; i++)
        reached[i] = !links_of(&batch, i)->failure;
    links_release(&batch);
    return done;
}
