/* Reads port counters from the performance agents, never resetting them. */
#include "survey.h"

enum {
    /* ClassPortInfo's CapabilityMask, with CapabilityMask2 above it. */
    HAS_WIDE_DATA = 1 << 9 | 1 << 10,
    HAS_XMIT_WAIT = 1 << 12,
    HAS_WIDE_ERRORS = 1 << (16 + 1),
    /* One silence may be a lossy path, but a second means that the rest would only cost time. */
    SILENCES_MAX = 2,
    BRIEF_TIMEOUT_MS = 60
};

static const struct {
    enum MAD_FIELDS narrow, wide;

} fields[COUNTER_COUNT] = {
    [COUNTER_XMIT_BYTES] = {IB_PC_XMT_BYTES_F, IB_PC_EXT_XMT_BYTES_F},
    [COUNTER_RCV_BYTES] = {IB_PC_RCV_BYTES_F, IB_PC_EXT_RCV_BYTES_F},
    [COUNTER_XMIT_PACKETS] = {IB_PC_XMT_PKTS_F, IB_PC_EXT_XMT_PKTS_F},
    [COUNTER_RCV_PACKETS] = {IB_PC_RCV_PKTS_F, IB_PC_EXT_RCV_PKTS_F},
    [COUNTER_SYMBOL_ERRORS] = {IB_PC_ERR_SYM_F, IB_PC_EXT_ERR_SYM_F},
    [COUNTER_LINK_RECOVERIES] = {IB_PC_LINK_RECOVERS_F, IB_PC_EXT_LINK_RECOVERS_F},
    [COUNTER_LINK_DOWNED] = {IB_PC_LINK_DOWNED_F, IB_PC_EXT_LINK_DOWNED_F},
    [COUNTER_RCV_ERRORS] = {IB_PC_ERR_RCV_F, IB_PC_EXT_ERR_RCV_F},
    [COUNTER_RCV_REMOTE_ERRORS] = {IB_PC_ERR_PHYSRCV_F, IB_PC_EXT_ERR_PHYSRCV_F},
    [COUNTER_RCV_RELAY_ERRORS] = {IB_PC_ERR_SWITCH_REL_F, IB_PC_EXT_ERR_SWITCH_REL_F},
    [COUNTER_XMIT_DISCARDS] = {IB_PC_XMT_DISCARDS_F, IB_PC_EXT_XMT_DISCARDS_F},
    [COUNTER_INTEGRITY_ERRORS] = {IB_PC_ERR_LOCALINTEG_F, IB_PC_EXT_ERR_LOCALINTEG_F},
    [COUNTER_BUFFER_OVERRUNS] = {IB_PC_ERR_EXCESS_OVR_F, IB_PC_EXT_ERR_EXCESS_OVR_F},
    [COUNTER_XMIT_WAIT] = {IB_PC_XMT_WAIT_F, IB_PC_EXT_XMT_WAIT_F},
};

/* The ports of one LID are read one after another, so that a dead switch costs little. */
struct reader {
    struct survey *survey;
    struct survey_counters *items;
    uint32_t *next_of_lid; /* by item, or NONE */
    uint8_t *silences;     /* by item: how many there were on its LID so far */
};

static answer_handler on_counters;

static uint32_t abilities_of(const struct reader *reader, uint32_t item)
{
    return map_get(&reader->survey->counter_abilities, reader->items[item].lid);
}

static void ask(struct reader *reader, uint32_t item, uint16_t attribute, answer_handler *handler)
{
    window_ask(reader->survey->window,
               &(struct request){
                   .handler = handler,
                   .subject = item,
                   .class = IB_PERFORMANCE_CLASS,
                   .attribute = attribute,
                   .lid = reader->items[item].lid,
                   .timeout_ms = reader->items[item].is_brief ? BRIEF_TIMEOUT_MS : 0,
                   .has_pkey_index = reader->items[item].has_pkey_index,
                   .pkey_index = reader->items[item].pkey_index,
                   .port_select = attribute == CLASS_PORT_INFO ? 0 : reader->items[item].number});
}

/* A counter always comes from the same attribute, or two readings could not be compared. */
static bool is_wide(uint32_t abilities, enum counter counter)
{
    return (abilities & HAS_WIDE_DATA) &&
           (counter <= COUNTER_RCV_PACKETS || (abilities & HAS_WIDE_ERRORS));
}

static void start_item(struct reader *reader, uint32_t item)
{
    bool all_wide = is_wide(abilities_of(reader, item), COUNTER_SYMBOL_ERRORS);
    ask(reader, item, all_wide ? IB_GSI_PORT_COUNTERS_EXT : IB_GSI_PORT_COUNTERS, on_counters);
}

static void decode(uint8_t *data, bool wide, uint32_t abilities, struct counter_reading *reading)
{
    for (unsigned counter = 0; counter < COUNTER_COUNT; counter++) {
        if (is_wide(abilities, counter) != wide ||
            (counter == COUNTER_XMIT_WAIT && !(abilities & HAS_XMIT_WAIT)))
            continue;
        uint64_t value = wide ? mad_get_field64(data, 0, fields[counter].wide)
                              : mad_get_field(data, 0, fields[counter].narrow);
        counter_reading_set(reading, counter, value, wide);
    }
    reading->seconds = (double)clock_now_ns() / NS_PER_S;
}

static void on_counters(void *context, const struct request *request, enum answer answer,
                        uint8_t *data)
{
    struct reader *reader = context;
    uint32_t item = request->subject, abilities = abilities_of(reader, item);
    bool wide = request->attribute == IB_GSI_PORT_COUNTERS_EXT;
    if (answer == ANSWER_GIVEN)
        decode(data, wide, abilities, &reader->items[item].reading);
    /* Half a reading would keep the caller from getting a whole one elsewhere. */
    if (answer == ANSWER_NONE && reader->items[item].is_brief) {
        reader->items[item].reading.valid = reader->items[item].reading.stuck = 0;
        return;
    }
    reader->silences[item] += answer == ANSWER_NONE;
    uint32_t next = reader->next_of_lid[item];
    if (answer == ANSWER_GIVEN && !wide && (abilities & HAS_WIDE_DATA)) {
        ask(reader, item, IB_GSI_PORT_COUNTERS_EXT, on_counters);
    } else if (next != NONE && reader->silences[item] < SILENCES_MAX) {
        reader->silences[next] = reader->silences[item];
        start_item(reader, next);
    }
}

static void on_class_info(void *context, const struct request *request, enum answer answer,
                          uint8_t *data)
{
    struct reader *reader = context;
    if (answer == ANSWER_NONE)
        return;
    uint32_t abilities = 0;
    if (answer == ANSWER_GIVEN)
        abilities = mad_get_field(data, 0, IB_CPI_CAPMASK_F) |
                    (mad_get_field(data, 0, IB_CPI_CAPMASK2_F) << 16 & HAS_WIDE_ERRORS);
    map_put(&reader->survey->counter_abilities, request->lid, abilities);
    start_item(reader, request->subject);
}

void survey_read_counters(struct survey *survey, struct survey_counters *items, size_t count)
{
    struct reader reader = {survey, items, memory_new(count, sizeof(uint32_t)),
                            memory_new(count, 1)};
    struct map first_of_lid = {0};
    for (uint32_t item = (uint32_t)count; item--;) {
        items[item].reading.valid = items[item].reading.stuck = 0;
        memset(items[item].reading.values, 0, sizeof items[item].reading.values);
        reader.next_of_lid[item] = map_get(&first_of_lid, items[item].lid);
        map_put(&first_of_lid, items[item].lid, item);
    }
    for (uint32_t item = 0; item < count; item++) {
        uint16_t lid = items[item].lid;
        if (!lid || lid > LID_UNICAST_MAX || map_get(&first_of_lid, lid) != item)
            continue;
        if (abilities_of(&reader, item) == NONE)
            ask(&reader, item, CLASS_PORT_INFO, on_class_info);
        else
            start_item(&reader, item);
    }
    window_drain(survey->window, &reader);
    map_free(&first_of_lid);
    free(reader.next_of_lid);
    free(reader.silences);
}
