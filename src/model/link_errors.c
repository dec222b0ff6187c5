#include "ibmatrix/link_errors.h"

static const struct counter_reading **pick_readings(const struct record *record, bool last)
{
    const struct counter_reading **picked = memory_new(record->fabric.ports.count, sizeof(void *));
    ARRAY_EACH (reading, record->counters)
        if ((reading->valid | reading->stuck) && (last || !picked[reading->fabric_port]))
            picked[reading->fabric_port] = reading;
    return picked;
}

const struct counter_reading **link_errors_first_readings(const struct record *record)
{
    return pick_readings(record, false);
}

const struct counter_reading **link_errors_last_readings(const struct record *record)
{
    return pick_readings(record, true);
}
