#include "inference.h"

struct inference *inference_new(const struct record *record)
{
    struct inference *made = memory_new(1, sizeof *made);
    made->baseline = baseline_new(record);
    direct_evidence_build(made->baseline, &made->evidence);
    link_tests_tally(made->baseline, &made->tests);
    incidence_build(&made->evidence, &made->incidence);
    localize(&made->incidence, &made->localization);
    causes_build(&made->incidence, &made->localization, &made->causes);
    leftovers_find(&made->incidence, &made->localization, &made->causes, &made->tests,
                   &made->leftovers);
    return made;
}

void inference_free(struct inference *inference)
{
    ARRAY_FREE(inference->leftovers);
    causes_free(&inference->causes);
    localization_free(&inference->localization);
    incidence_free(&inference->incidence);
    link_tests_free(&inference->tests);
    direct_evidence_free(&inference->evidence);
    baseline_free(inference->baseline);
    free(inference);
}

const struct cause *inference_fault_of(const struct inference *inference, uint32_t candidate)
{
    uint32_t index = candidate == NONE ? NONE : inference->localization.suspect_of[candidate];
    return index != NONE && cause_is_fault(&inference->causes.items[index])
               ? &inference->causes.items[index]
               : NULL;
}

const struct cause *inference_fault_at(const struct inference *inference, uint32_t link)
{
    uint32_t components[LINK_COMPONENTS_MAX];
    unsigned count = link_components(&inference->baseline->paths, link, components);
    const struct cause *cause = NULL;
    for (unsigned i = 0; i < count && !cause; i++)
        cause = inference_fault_of(inference, inference->incidence.of_component[components[i]]);
    return cause;
}

const struct cause *inference_fault_on(const struct inference *inference, const struct path *path)
{
    uint32_t candidates[PATH_CANDIDATES_MAX];
    const struct cause *cause = NULL;
    for (unsigned i = incidence_on_path(&inference->incidence, path, candidates); i-- && !cause;)
        cause = inference_fault_of(inference, candidates[i]);
    return cause;
}
