/* Reads bit errors and modules. A device's ports are asked one after another, and what it refuses
 * or ignores is remembered, so that it costs one query and not one for each port. */
#include "registers.h"
#include "survey.h"

enum {
    HAS_RS_FEC_COUNTERS = 1 << 14, /* in the performance class's CapabilityMask */
    LOCAL_PORTS_MAX = 258
};

/* What to ask of a device next. It only ever moves down the list. */
enum method {
    METHOD_GENERAL_INFO,
    METHOD_BY_IB_NUMBER,
    METHOD_BY_LOCAL_PORT,
    METHOD_CLASS_INFO,
    METHOD_FEC_COUNTERS,
    METHOD_NONE
};

struct device {
    enum method method;
    bool has_answered; /* by this method, so a refusal is about one port only */
    bool ignored_general_info;
    uint16_t local_ports_read;
    uint16_t local_port[NODE_PORTS_MAX + 1]; /* by InfiniBand number; 0 if not yet found */
};

/* What the first devices of one kind made of the vendor class without a key. */
struct vendor_trial {
    unsigned asked;
    unsigned ignored; /* by devices that answer another class, and so are not just dead */
    bool any_answered;
};

struct physical_devices {
    struct vendor_trial trials[2]; /* by is_switch */
    ARRAY(struct device) all;
    struct map by_lid;
};

struct reader {
    struct survey *survey;
    struct survey_physical *items;
    uint32_t *next_of_lid;  /* by item, or NONE */
    uint16_t *first_answer; /* by item: what its second query needs of its first */
};

static struct vendor_trial *trial_of(const struct reader *reader, uint32_t item)
{
    return &reader->survey->devices->trials[reader->items[item].is_switch];
}

static bool lacks_vendor_key(const struct reader *reader, uint32_t item)
{
    const struct vendor_trial *trial = trial_of(reader, item);
    return !reader->items[item].vendor_key && !trial->any_answered &&
           trial->ignored > VENDOR_TRIALS / 2;
}

static struct device *device_of(struct reader *reader, uint32_t item)
{
    struct physical_devices *devices = reader->survey->devices;
    const struct survey_physical *query = &reader->items[item];
    if (map_get(&devices->by_lid, query->lid) == NONE) {
        map_put(&devices->by_lid, query->lid, (uint32_t)devices->all.count);
        ARRAY_ADD(devices->all)->method = query->is_mellanox && !lacks_vendor_key(reader, item)
                                              ? METHOD_GENERAL_INFO
                                              : METHOD_CLASS_INFO;
    }
    return &devices->all.items[map_get(&devices->by_lid, query->lid)];
}

static answer_handler on_general_info, on_plib, on_register, on_class_info, on_fec_mode,
    on_fec_counters;

static struct request request_for(const struct reader *reader, uint32_t item, uint8_t class,
                                  uint16_t attribute, answer_handler *handler)
{
    const struct survey_physical *query = &reader->items[item];
    return (struct request){.handler = handler,
                            .subject = item,
                            .class = class,
                            .attribute = attribute,
                            .lid = query->lid,
                            .key = class == CLASS_MELLANOX ? query->vendor_key : query->m_key,
                            .has_pkey_index = query->has_pkey_index,
                            .pkey_index = query->pkey_index};
}

static struct request register_request(struct reader *reader, uint32_t item, bool in_microwatts)
{
    const struct survey_physical *query = &reader->items[item];
    const struct device *device = device_of(reader, item);
    struct request request = request_for(reader, item, CLASS_MELLANOX, 0, on_register);
    bool is_local = device->method == METHOD_BY_LOCAL_PORT;
    struct register_port port = {
        is_local && query->is_switch ? device->local_port[query->number] : query->number, is_local};
    if (!port.number) {
        request.handler = on_plib;
        register_ask_plib(&request, device->local_ports_read + 1U);
    } else if (query->wants_module) {
        register_ask_module(&request, port, in_microwatts);
    } else {
        register_ask_ppcnt(&request, port);
    }
    return request;
}

/* Sends the first query for an item, which may be NONE, by its device's present method. */
static void start_item(struct reader *reader, uint32_t item)
{
    if (item == NONE)
        return;
    const struct survey_physical *query = &reader->items[item];
    const struct device *device = device_of(reader, item);
    struct request request;
    if (device->method == METHOD_NONE ||
        (query->wants_module && device->method >= METHOD_CLASS_INFO))
        return;
    if (device->method == METHOD_GENERAL_INFO) {
        request =
            request_for(reader, item, CLASS_MELLANOX, ATTRIBUTE_GENERAL_INFO, on_general_info);
    } else if (device->method < METHOD_CLASS_INFO) {
        request = register_request(reader, item, false);
    } else if (device->method == METHOD_CLASS_INFO) {
        request = request_for(reader, item, IB_PERFORMANCE_CLASS, CLASS_PORT_INFO, on_class_info);
    } else {
        request = request_for(reader, item, IB_SMI_CLASS, IB_ATTR_PORT_INFO_EXT, on_fec_mode);
        request.modifier = query->number;
    }
    window_ask(reader->survey->window, &request);
}

static void change_method(struct reader *reader, uint32_t item, enum method method)
{
    device_of(reader, item)->method = method;
    device_of(reader, item)->has_answered = false;
    start_item(reader, item);
}

/* A device that has answered before and is silent now may be cut off, so it is left for now. */
static void go_on_after(struct reader *reader, uint32_t item, enum answer answer,
                        enum method fallback)
{
    struct device *device = device_of(reader, item);
    device->has_answered |= answer == ANSWER_GIVEN;
    if (!device->has_answered)
        change_method(reader, item, fallback);
    else if (answer != ANSWER_NONE)
        start_item(reader, reader->next_of_lid[item]);
}

static void on_general_info(void *context, const struct request *request, enum answer answer,
                            uint8_t *data)
{
    struct reader *reader = context;
    device_of(reader, request->subject)->ignored_general_info = answer == ANSWER_NONE;
    trial_of(reader, request->subject)->any_answered |= answer != ANSWER_NONE;
    enum method method =
        reader->items[request->subject].is_switch ? METHOD_BY_IB_NUMBER : METHOD_BY_LOCAL_PORT;
    change_method(reader, request->subject,
                  answer == ANSWER_GIVEN && register_access_is_offered(data) ? method
                                                                             : METHOD_CLASS_INFO);
}

static void on_plib(void *context, const struct request *request, enum answer answer, uint8_t *data)
{
    struct reader *reader = context;
    uint32_t item = request->subject;
    struct device *device = device_of(reader, item);
    unsigned number = answer == ANSWER_GIVEN ? register_decode_plib(data) : 0;
    device->local_ports_read += answer != ANSWER_NONE;
    if (number && number <= NODE_PORTS_MAX)
        device->local_port[number] = device->local_ports_read;
    /* A chip's local ports have gaps, but every chip has the first. */
    if (answer == ANSWER_NONE || (answer == ANSWER_REFUSED && device->local_ports_read == 1))
        go_on_after(reader, item, ANSWER_NONE, METHOD_CLASS_INFO);
    else if (device->local_ports_read > LOCAL_PORTS_MAX)
        go_on_after(reader, item, ANSWER_REFUSED, METHOD_CLASS_INFO);
    else
        start_item(reader, item);
}

static void on_register(void *context, const struct request *request, enum answer answer,
                        uint8_t *data)
{
    struct reader *reader = context;
    uint32_t item = request->subject;
    struct survey_physical *query = &reader->items[item];
    if (answer == ANSWER_GIVEN && query->wants_module && !request->register_index[4]) {
        reader->first_answer[item] = register_power_alarm(data);
        struct request again = register_request(reader, item, true);
        window_ask(reader->survey->window, &again);
        return;
    }
    if (answer == ANSWER_GIVEN && query->wants_module)
        register_decode_module(data, reader->first_answer[item], query->lanes, query->is_switch,
                               &query->module);
    else if (answer == ANSWER_GIVEN)
        register_decode_ppcnt(data, &query->reading);
    query->answered = answer == ANSWER_GIVEN;
    query->reading.seconds = (double)clock_now_ns() / NS_PER_S;
    bool may_need_local_port =
        answer == ANSWER_REFUSED && device_of(reader, item)->method == METHOD_BY_IB_NUMBER;
    go_on_after(reader, item, answer,
                may_need_local_port ? METHOD_BY_LOCAL_PORT : METHOD_CLASS_INFO);
}

static void on_class_info(void *context, const struct request *request, enum answer answer,
                          uint8_t *data)
{
    struct reader *reader = context;
    trial_of(reader, request->subject)->ignored +=
        answer != ANSWER_NONE && device_of(reader, request->subject)->ignored_general_info;
    /* Devices from before RS-FEC have no bit that says whether they keep any FEC counters. */
    bool has_counters =
        answer == ANSWER_GIVEN && mad_get_field(data, 0, IB_CPI_CAPMASK_F) & HAS_RS_FEC_COUNTERS;
    change_method(reader, request->subject, has_counters ? METHOD_FEC_COUNTERS : METHOD_NONE);
}

/* The counters' layout depends on the FEC that the link runs. */
static void on_fec_mode(void *context, const struct request *request, enum answer answer,
                        uint8_t *data)
{
    struct reader *reader = context;
    uint32_t item = request->subject;
    if (answer != ANSWER_GIVEN) {
        go_on_after(reader, item, answer, METHOD_NONE);
        return;
    }
    reader->first_answer[item] = register_fec_is_reed_solomon(data);
    struct request next = request_for(reader, item, IB_PERFORMANCE_CLASS,
                                      IB_GSI_PORT_EXT_SPEEDS_COUNTERS, on_fec_counters);
    next.port_select = reader->items[item].number;
    window_ask(reader->survey->window, &next);
}

static void on_fec_counters(void *context, const struct request *request, enum answer answer,
                            uint8_t *data)
{
    struct reader *reader = context;
    struct survey_physical *query = &reader->items[request->subject];
    query->answered = answer == ANSWER_GIVEN;
    query->reading.seconds = (double)clock_now_ns() / NS_PER_S;
    if (query->answered)
        register_decode_fec_counters(data, reader->first_answer[request->subject], &query->reading);
    go_on_after(reader, request->subject, answer, METHOD_NONE);
}

/* Counts the item's device as asked if it does. */
static bool joins_trial(const struct reader *reader, uint32_t item)
{
    const struct survey_physical *query = &reader->items[item];
    struct vendor_trial *trial = trial_of(reader, item);
    bool joins = query->is_mellanox && !query->vendor_key && trial->asked < VENDOR_TRIALS &&
                 map_get(&reader->survey->devices->by_lid, query->lid) == NONE;
    trial->asked += joins;
    return joins;
}

void survey_read_physical(struct survey *survey, struct survey_physical *items, size_t count)
{
    struct reader reader = {survey, items, memory_new(count, sizeof(uint32_t)),
                            memory_new(count, sizeof(uint16_t))};
    struct map first_of_lid = {0};
    if (!survey->devices)
        survey->devices = memory_new(1, sizeof *survey->devices);
    for (uint32_t item = (uint32_t)count; item--;) {
        reader.next_of_lid[item] = map_get(&first_of_lid, items[item].lid);
        map_put(&first_of_lid, items[item].lid, item);
    }
    ARRAY(uint32_t) after_trial = {0};
    for (uint32_t item = 0; item < count; item++) {
        if (!items[item].lid || items[item].lid > LID_UNICAST_MAX ||
            map_get(&first_of_lid, items[item].lid) != item)
            continue;
        if (joins_trial(&reader, item))
            start_item(&reader, item);
        else
            *ARRAY_ADD(after_trial) = item;
    }
    window_drain(survey->window, &reader);
    ARRAY_EACH (item, after_trial)
        start_item(&reader, *item);
    window_drain(survey->window, &reader);
    ARRAY_FREE(after_trial);
    map_free(&first_of_lid);
    free(reader.next_of_lid);
    free(reader.first_answer);
}

void physical_devices_free(struct physical_devices *devices)
{
    if (!devices)
        return;
    ARRAY_FREE(devices->all);
    map_free(&devices->by_lid);
    free(devices);
}

struct survey_physical survey_physical_query(const struct fabric *fabric, uint32_t port,
                                             const struct management_keys *keys, bool wants_module)
{
    const struct fabric_port *facts = &fabric->ports.items[port],
                             *addressed = &fabric->ports.items[fabric_addressed_port(fabric, port)];
    const struct fabric_node *node = fabric_node_of(fabric, port);
    return (struct survey_physical){.m_key = key_table_get(&keys->m, addressed->guid),
                                    .vendor_key = key_table_get(&keys->vendor, addressed->guid),
                                    .lid = addressed->lid,
                                    .number = facts->number,
                                    .lanes = facts->lanes,
                                    .is_switch = node->type == NODE_SWITCH,
                                    .is_mellanox = node->vendor_id == VENDOR_MELLANOX,
                                    .wants_module = wants_module,
                                    .reading.fabric_port = port,
                                    .module.fabric_port = port};
}

void survey_physical_store(const struct survey_physical *item, struct physical *physical)
{
    if (item->answered && item->wants_module)
        *ARRAY_ADD(physical->modules) = item->module;
    else if (item->answered)
        *ARRAY_ADD(physical->readings) = item->reading;
}
