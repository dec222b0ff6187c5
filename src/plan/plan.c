#include "pack.h"
#include "quick.h"

/* A day of a round-robin tournament. With an even count, the last port meets the one left over. */
static void add_matching(const struct layout_rail *rail, uint32_t turn, pair_list *pairs)
{
    uint32_t circle = rail->count - (rail->count % 2 == 0);
    for (uint32_t i = 0; i < circle && turn < circle; i++) {
        uint32_t other = (turn + circle - i) % circle;
        other = other == i ? circle : other;
        if (i < other && other < rail->count)
            *ARRAY_ADD(*pairs) = (struct pair){rail->ports[i], rail->ports[other]};
    }
}

static void scan_fully(struct network *network, const struct layout *layout, struct plan *plan)
{
    uint32_t turns = 0;
    ARRAY_EACH (rail, layout->rails)
        turns = GREATER(turns, rail->count);
    pair_list pairs = {0};
    for (uint32_t turn = 0; turn < turns; turn++)
        ARRAY_EACH (rail, layout->rails)
            (network->input->settings->bidirectional ? add_matching : layout_add_shift)(rail, turn,
                                                                                        &pairs);
    pack_pairs(network, &pairs, plan);
    ARRAY_FREE(pairs);
}

void plan_scan(const struct plan_input *input, struct plan *plan)
{
    struct network network;
    struct layout layout;
    network_build(input, &network);
    layout_build(input, &layout);
    (input->settings->quick ? quick_plan : scan_fully)(&network, &layout, plan);
    plan->variant = input->variant;
    layout_free(&layout);
    network_free(&network);
}

static int compare_keys(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* In order of shift, and each once. */
static pair_list arrange(const struct plan_input *input, const pair_list *given)
{
    struct layout layout;
    layout_build(input, &layout);
    ARRAY(uint64_t) keys = {0};
    ARRAY_EACH (item, *given) {
        bool turned = input->settings->bidirectional && item->src > item->dst;
        struct pair pair = turned ? pair_reversed(*item) : *item;
        uint32_t size = GREATER(layout.rail_size[pair.src], 1);
        uint64_t shift = (layout.position[pair.dst] + size - layout.position[pair.src]) % size;
        if (pair.src != pair.dst)
            *ARRAY_ADD(keys) = shift << 32 | pair_key(pair);
    }
    ARRAY_SORT(keys, compare_keys);
    pair_list pairs = {0};
    ARRAY_EACH (key, keys)
        if (key == keys.items || *key != key[-1])
            *ARRAY_ADD(pairs) = (struct pair){(uint16_t)(*key >> 16), (uint16_t)*key};
    ARRAY_FREE(keys);
    layout_free(&layout);
    return pairs;
}

static void plan_given(const struct plan_input *input, const pair_list *given, bool alone,
                       struct plan *plan)
{
    struct network network;
    network_build(input, &network);
    network.alone = alone;
    pair_list pairs = arrange(input, given);
    for (size_t i = 0; alone && i < pairs.count; i++) {
        struct flow flow;
        network_flow(&network, pairs.items[i], &flow);
        network.least_known = GREATER(network.least_known, flow.knowledge);
    }
    pack_pairs(&network, &pairs, plan);
    plan->variant = input->variant;
    ARRAY_FREE(pairs);
    network_free(&network);
}

void plan_pairs(const struct plan_input *input, const pair_list *pairs, struct plan *plan)
{
    plan_given(input, pairs, false, plan);
}

void plan_alone(const struct plan_input *input, const pair_list *pairs, struct plan *plan)
{
    plan_given(input, pairs, true, plan);
}

void plan_free(struct plan *plan)
{
    ARRAY_FREE(plan->pairs);
    ARRAY_FREE(plan->round_ends);
}
