/* Plans for a pair's other paths: to further LIDs, or with further flow labels. */
#include "ibmatrix/named_links.h"
#include "ibmatrix/trace.h"
#include "quick.h"
#include "traced_usage.h"

enum {
    SHIFTS_A_LABEL = 4
};

/* Plans for the links that the input's choice of paths adds, and marks them. */
static void cover_new_links(const struct plan_input *input, const struct layout *layout,
                            bool *crossed, plan_list *plans)
{
    struct network network;
    network_build(input, &network);
    struct plan plan = {.variant = input->variant};
    if (input->variant.lid_offset && network.follows_tables)
        quick_plan_links(&network, layout, crossed, &plan);
    if (plan.pairs.count)
        *ARRAY_ADD(*plans) = plan;
    size_t links = input->fabric->ports.count;
    struct link_usage *usage = usage_build(&network, layout);
    usage_take_from_traces(&network, usage);
    for (size_t link = 0; link < links; link++)
        crossed[link] |= usage[link].gbps > 0;
    usage_free(usage, links);
    network_free(&network);
}

/* Takes the longest shifts, whose paths are the likeliest to leave their leaves. */
static void add_label_without_traces(const struct plan_input *input, const struct layout *layout,
                                     const bool *routed, plan_list *plans)
{
    pair_list pairs = {0};
    ARRAY_EACH (rail, layout->rails) {
        uint32_t peers = rail->count - 1, shifts = LESSER(peers, SHIFTS_A_LABEL);
        uint32_t flows =
            (input->settings->quick ? 0 : peers) + shifts * (input->variant.lid_offset - 1U);
        bool wants_more =
            routed[rail->ports[0]] && flows < PLAN_UNTRACED_FLOWS_A_PORT && !rail->is_traced;
        for (uint32_t i = 1; wants_more && i <= shifts; i++)
            layout_add_shift(rail, peers - i, &pairs);
    }
    if (pairs.count)
        plan_pairs(input, &pairs, ARRAY_ADD(*plans));
    ARRAY_FREE(pairs);
}

void plan_further_lids(const struct plan_input *input, plan_list *plans)
{
    if (input->settings->chosen_pairs || input->settings->transport == TRANSPORT_MPI)
        return;
    struct layout layout;
    layout_build(input, &layout);
    bool *crossed = memory_new(input->fabric->ports.count, sizeof *crossed);
    struct plan_input other = *input;
    for (unsigned choice = 0, choices = plan_path_choices(input->fabric, input->roster);
         choices > 1 && choice < choices; choice++) {
        other.variant.lid_offset = (uint8_t)choice;
        cover_new_links(&other, &layout, crossed, plans);
    }
    bool *routed = trace_mark_routed_ports(input->roster);
    for (unsigned choice = 1; choice <= PLAN_UNTRACED_FLOWS_A_PORT; choice++) {
        other.variant.lid_offset = (uint8_t)choice;
        add_label_without_traces(&other, &layout, routed, plans);
    }
    free(routed);
    free(crossed);
    layout_free(&layout);
}
