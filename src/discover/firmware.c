/* Firmware versions, from the GeneralInfo attribute of Mellanox devices. */
#include "registers.h"
#include "survey.h"

#include <endian.h>
#include <stdio.h>

enum {
    /* Major, minor and sub-minor: as bytes, and from ConnectX on also as 32-bit words. */
    SHORT_VERSION_OFFSET = 41,
    LONG_VERSION_OFFSET = 76,
    /* These queries go by LID, so a dead link silences some. A job tests that link by other means,
     * and can do without a switch's version. */
    JOB_TIMEOUT_MS = 200
};

struct reader {
    struct fabric *fabric;
    bool any_answered;
};

static void on_general_info(void *context, const struct request *request, enum answer answer,
                            uint8_t *data)
{
    struct reader *reader = context;
    if (answer != ANSWER_GIVEN)
        return;
    reader->any_answered = true;
    uint32_t parts[3];
    memcpy(parts, data + LONG_VERSION_OFFSET, sizeof parts);
    bool has_long_version = parts[0] || parts[1] || parts[2];
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i] = has_long_version ? be32toh(parts[i]) : data[SHORT_VERSION_OFFSET + i];
    struct fabric_node *node = fabric_node_of(reader->fabric, request->subject);
    snprintf(node->firmware, sizeof node->firmware, "%u.%u.%u", (uint16_t)parts[0],
             (uint16_t)parts[1], (uint16_t)parts[2]);
}

void firmware_read(struct survey *survey, bool for_job)
{
    struct reader reader = {.fabric = &survey->fabric};
    size_t asked = 0;
    for (uint32_t index = 0; index < survey->fabric.ports.count; index++) {
        const struct fabric_port *port = &survey->fabric.ports.items[index];
        const struct fabric_node *node = fabric_node_of(&survey->fabric, index);
        bool wanted =
            node->type == NODE_SWITCH || (!for_job && fabric_is_host_port(&survey->fabric, index));
        /* A port that runs an SM is sent no query but SMInfo, to keep its load down. */
        if (!wanted || !port->lid || port->is_sm || node->vendor_id != VENDOR_MELLANOX)
            continue;
        window_ask(survey->window,
                   &(struct request){.handler = on_general_info,
                                     .subject = index,
                                     .class = CLASS_MELLANOX,
                                     .attribute = ATTRIBUTE_GENERAL_INFO,
                                     .lid = port->lid,
                                     .timeout_ms = for_job ? JOB_TIMEOUT_MS : 0,
                                     .key = survey->vendor_keys
                                                ? key_table_get(survey->vendor_keys, port->guid)
                                                : 0});
        if (++asked != VENDOR_TRIALS)
            continue;
        window_drain(survey->window, &reader);
        if (!reader.any_answered)
            return;
    }
    window_drain(survey->window, &reader);
}
