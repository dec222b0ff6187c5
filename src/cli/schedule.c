#include "schedule.h"
#include "ibmatrix/lists.h"
#include "ibmatrix/named_links.h"

bool schedule_scan(const struct options *options, struct record *record, struct plan *plan,
                   struct error *error)
{
    struct settings settings = record_plan_settings(record);
    struct plan_input input = {&record->fabric, &record->roster, &settings, {0}};
    if (!options->pairs) {
        (*record->settings.links ? plan_links : plan_scan)(&input, plan);
        return true;
    }
    pair_list pairs = {0};
    bool read = lists_read_pairs(options->pairs, record, &pairs, error);
    if (read)
        plan_pairs(&input, &pairs, plan);
    ARRAY_FREE(pairs);
    return read;
}
