#include "remarks.h"
#include "lines.h"

#define FIELD(type, name, member, most)                                                            \
    {                                                                                              \
        name, offsetof(struct type, member), sizeof((struct type *)0)->member, most                \
    }
#define SUBNET(name, member, most) FIELD(fabric_subnet, name, member, most)
#define PORT(name, member, most) FIELD(fabric_port, name, member, most)

const struct remark_field remark_subnet_fields[] = {
    SUBNET("prefix", prefix, 0),
    SUBNET("extent", extent, EXTENT_TRACED),
    SUBNET("sm_asked", sm_asked, 1),
    SUBNET("masters", master_sms, UINT8_MAX),
    SUBNET("master0", master_sm_guids[0], 0),
    SUBNET("master1", master_sm_guids[1], 0),
    SUBNET("master2", master_sm_guids[2], 0),
    SUBNET("master3", master_sm_guids[3], 0),
    SUBNET("duplicates", duplicate_guid_count, 8),
    SUBNET("duplicate0", duplicate_guids[0], 0),
    SUBNET("duplicate1", duplicate_guids[1], 0),
    SUBNET("duplicate2", duplicate_guids[2], 0),
    SUBNET("duplicate3", duplicate_guids[3], 0),
    SUBNET("duplicate4", duplicate_guids[4], 0),
    SUBNET("duplicate5", duplicate_guids[5], 0),
    SUBNET("duplicate6", duplicate_guids[6], 0),
    SUBNET("duplicate7", duplicate_guids[7], 0),
    {0},
};

const struct remark_field remark_port_fields[] = {
    PORT("guid", guid, 0),
    PORT("lid", lid, UINT16_MAX),
    PORT("lid_unknown", lid_unknown, 1),
    PORT("lmc", lmc, 7),
    PORT("sm_lid", sm_lid, UINT16_MAX),
    PORT("is_sm", is_sm, 1),
    PORT("state", state, 15),
    PORT("physical", physical_state, 15),
    PORT("silent", peer_silent, 1),
    PORT("mtu", mtu_bytes, 4096),
    PORT("vls", data_lanes, 15),
    PORT("speed", speed, SPEED_COUNT - 1),
    PORT("speeds", speeds_supported, 0),
    PORT("speeds_on", speeds_enabled, 0),
    PORT("width", lanes, 12),
    PORT("widths", lanes_supported, 0),
    PORT("widths_on", lanes_enabled, 0),
    PORT("address", address, 0),
    {0},
};

static bool is_address(const struct remark_field *field)
{
    return field->size > sizeof(uint64_t);
}

static uint64_t get(const struct remark_field *field, const void *object)
{
    const void *at = (const char *)object + field->offset;
    if (field->size == sizeof(uint8_t))
        return *(const uint8_t *)at;
    return field->size == sizeof(uint16_t) ? *(const uint16_t *)at : *(const uint64_t *)at;
}

static void set(const struct remark_field *field, void *object, uint64_t value)
{
    void *at = (char *)object + field->offset;
    if (field->size == sizeof(uint8_t))
        *(uint8_t *)at = (uint8_t)value;
    else if (field->size == sizeof(uint16_t))
        *(uint16_t *)at = (uint16_t)value;
    else
        *(uint64_t *)at = value;
}

void remark_write(FILE *stream, const struct remark_field *fields, const void *object)
{
    for (const struct remark_field *field = fields; field->name; field++) {
        const uint8_t *at = (const uint8_t *)object + field->offset;
        if (is_address(field) && ip_is_known(at))
            fprintf(stream, " %s=%s", field->name, ip_text(at).text);
        else if (!is_address(field) && get(field, object))
            fprintf(stream, field->most ? " %s=%" PRIu64 : " %s=0x%" PRIx64, field->name,
                    get(field, object));
    }
    fputc('\n', stream);
}

bool remark_same(const struct remark_field *fields, const void *a, const void *b)
{
    for (const struct remark_field *field = fields; field->name; field++)
        if (memcmp((const char *)a + field->offset, (const char *)b + field->offset, field->size) !=
            0)
            return false;
    return true;
}

bool remark_read(char *text, const struct remark_field *fields, void *object)
{
    /* Fields come in the table's order. */
    for (const struct remark_field *field = fields; field->name; field++) {
        char *at = text;
        if (!scan_text(&at, field->name) || !scan_text(&at, "="))
            continue;
        /* An address is the last field. */
        if (is_address(field))
            return ip_parse(at, (uint8_t *)object + field->offset);
        unsigned small = 0;
        uint64_t large = 0;
        if (field->most ? !scan_decimal(&at, field->most, &small) : !scan_hex(&at, &large))
            return false;
        set(field, object, small | large);
        text = at;
    }
    return !*text;
}
