#include "counter_checks.h"

#include "../checks.h"
#include "ibmatrix/work_order.h"

struct label counter_check_label(const struct counter_check *check, uint32_t port)
{
    return place_label(place_of_port(&check->record->fabric, &check->record->roster, port));
}

static void note_named_cables(struct counter_check *check)
{
    work_order order = work_order_make(&check->record->fabric, &check->diagnosis->findings);
    memset(check->finding_at, 0xff, check->record->fabric.ports.count * sizeof *check->finding_at);
    ARRAY_EACH (item, order)
        for (size_t end = 0; end < 2 && item->ends[end] != NONE; end++)
            check->finding_at[item->ends[end]] = (uint32_t)item->finding;
    ARRAY_FREE(order);
}

void diagnose_counters(const struct record *record, struct diagnosis *diagnosis)
{
    struct counter_check check = {record, diagnosis,
                                  memory_new(record->fabric.ports.count, sizeof(uint32_t))};
    note_named_cables(&check);
    check_bit_errors(&check);
    note_named_cables(&check);
    check_error_history(&check);
    check_ports_once_used(&check);
    work_order_describe(&check);
    free(check.finding_at);
}
