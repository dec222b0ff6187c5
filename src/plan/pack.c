#include "pack.h"

#include "timetable.h"

static void first_fit(struct network *network, const pair_list *pairs, struct timetable *table)
{
    struct flow flow;
    ARRAY_EACH (pair, *pairs) {
        network_flow(network, *pair, &flow);
        timetable_book(table, &flow, timetable_first_fit(table, &flow));
    }
}

void pack_pairs(struct network *network, pair_list *pairs, struct plan *plan)
{
    struct timetable table = {0};
    first_fit(network, pairs, &table);
    timetable_write(&table, NULL, network->input->settings->bidirectional, plan);
    timetable_free(&table);
}
