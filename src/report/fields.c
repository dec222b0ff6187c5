#include "fields.h"

#include "json.h"

#include <arpa/inet.h>
#include <math.h>

static uint64_t get_unsigned(const char *at, size_t size)
{
    return size == 1   ? *(const uint8_t *)at
           : size == 2 ? *(const uint16_t *)at
           : size == 4 ? *(const uint32_t *)at
                       : *(const uint64_t *)at;
}

static void set_unsigned(char *at, size_t size, uint64_t value)
{
    if (size == 1)
        *(uint8_t *)at = (uint8_t)value;
    else if (size == 2)
        *(uint16_t *)at = (uint16_t)value;
    else if (size == 4)
        *(uint32_t *)at = (uint32_t)value;
    else
        *(uint64_t *)at = value;
}

static uint64_t all_ones(size_t size)
{
    return UINT64_MAX >> (64 - 8 * size);
}

static const char *name_of(const struct field *field, uint64_t value)
{
    if (field->name_of)
        return field->name_of((unsigned)value);
    for (uint64_t i = 0; i < value; i++)
        if (!field->names[i])
            return NULL;
    return field->names[value];
}

static cJSON *real_to_json(const char *at, size_t size)
{
    if (size == sizeof(double))
        return cJSON_CreateNumber(*(const double *)at);
    char text[32];
    snprintf(text, sizeof text, "%.9g", *(const float *)at);
    return cJSON_CreateRaw(isfinite(*(const float *)at) ? text : "0");
}

static cJSON *value_to_json(const struct field *field, const char *at, bool sparse)
{
    char address[INET6_ADDRSTRLEN];
    cJSON *set;
    switch (field->kind) {
    case FIELD_BOOL:
        return cJSON_CreateBool(*at);
    case FIELD_UNSIGNED:
        if (field->size >= 4 && get_unsigned(at, field->size) == all_ones(field->size))
            return cJSON_CreateNull();
        return json_integer(get_unsigned(at, field->size));
    case FIELD_SIGNED:
        return cJSON_CreateNumber(field->size == 2 ? *(const int16_t *)at : *(const int32_t *)at);
    case FIELD_REAL:
        return real_to_json(at, field->size);
    case FIELD_TEXT:
        return json_text(at);
    case FIELD_GUID:
        return json_guid(get_unsigned(at, field->size));
    case FIELD_GID:
        return json_text(inet_ntop(AF_INET6, at, address, sizeof address));
    case FIELD_NAME:
        return json_text(name_of(field, get_unsigned(at, field->size)));
    case FIELD_NAME_SET:
        set = cJSON_CreateArray();
        for (unsigned bit = 0; field->names[bit]; bit++)
            if (get_unsigned(at, field->size) >> bit & 1)
                json_append(set, json_text(field->names[bit]));
        return set;
    default:
        return fields_to_json(field->members, at, sparse);
    }
}

static bool is_zero(const char *at, size_t size)
{
    return !*at && memcmp(at, at + 1, size - 1) == 0;
}

cJSON *fields_to_json(const struct field *fields, const void *owner, bool sparse)
{
    cJSON *object = cJSON_CreateObject();
    for (const struct field *field = fields; field->key; field++) {
        const char *at = (const char *)owner + field->offset;
        if (!field->capacity) {
            if (!sparse || !is_zero(at, field->size))
                json_add(object, field->key, value_to_json(field, at, sparse));
            continue;
        }
        size_t count = get_unsigned((const char *)owner + field->count_offset, field->count_size);
        cJSON *list = count || !sparse ? json_add(object, field->key, cJSON_CreateArray()) : NULL;
        for (size_t i = 0; i < count; i++)
            json_append(list, value_to_json(field, at + i * field->size, sparse));
    }
    return object;
}

static bool find_name(const struct field *field, const cJSON *value, uint64_t *index)
{
    for (*index = 0; cJSON_IsString(value) && name_of(field, *index); ++*index)
        if (strcmp(name_of(field, *index), value->valuestring) == 0)
            return true;
    return cJSON_IsNull(value) && !(*index = 0);
}

static bool integer_from_json(const struct field *field, const cJSON *value, uint64_t *integer)
{
    double number = value->valuedouble, span = ldexp(1, 8 * (int)field->size);
    double least = field->kind == FIELD_SIGNED ? -span / 2 : 0;
    if (cJSON_IsNull(value))
        *integer = UINT64_MAX;
    else if (cJSON_IsNumber(value) && number >= least && number < least + span)
        *integer = number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
    else
        return false;
    return true;
}

static bool value_from_json(const struct field *field, const cJSON *value, char *at,
                            struct error *error)
{
    const char *text = cJSON_GetStringValue(value);
    const cJSON *item;
    uint64_t integer = 0, bit;
    bool read = true;
    switch (field->kind) {
    case FIELD_BOOL:
        read = cJSON_IsBool(value);
        integer = cJSON_IsTrue(value);
        break;
    case FIELD_UNSIGNED:
    case FIELD_SIGNED:
        read = integer_from_json(field, value, &integer);
        break;
    case FIELD_GUID:
        read = (text || cJSON_IsNull(value)) && json_parse_guid(text, &integer);
        break;
    case FIELD_NAME:
        read = find_name(field, value, &integer);
        break;
    case FIELD_NAME_SET:
        read = cJSON_IsArray(value);
        cJSON_ArrayForEach (item, value) {
            read = read && find_name(field, item, &bit);
            integer |= read ? UINT64_C(1) << bit : 0;
        }
        break;
    case FIELD_REAL:
        if (field->size == sizeof(double))
            *(double *)at = value->valuedouble;
        else
            *(float *)at = (float)value->valuedouble;
        return cJSON_IsNumber(value) && isfinite((float)value->valuedouble);
    case FIELD_TEXT:
        text_copy(at, field->size, text ? text : "");
        text_make_printable(at);
        return text;
    case FIELD_GID:
        return text && inet_pton(AF_INET6, text, at) == 1;
    default:
        return fields_from_json(field->members, value, at, error);
    }
    set_unsigned(at, field->size, integer);
    return read;
}

static bool list_from_json(const struct field *field, const cJSON *list, char *owner,
                           struct error *error)
{
    size_t count = 0;
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        if (count == field->capacity ||
            !value_from_json(field, item, owner + field->offset + count++ * field->size, error))
            return false;
    }
    set_unsigned(owner + field->count_offset, field->count_size, count);
    return cJSON_IsArray(list);
}

bool fields_from_json(const struct field *fields, const cJSON *object, void *owner,
                      struct error *error)
{
    if (!cJSON_IsObject(object))
        return error_set(error, "an object is missing");
    for (const struct field *field = fields; field->key; field++) {
        const cJSON *value = json_member(object, field->key);
        if (value && !(field->capacity
                           ? list_from_json(field, value, owner, error)
                           : value_from_json(field, value, (char *)owner + field->offset, error)))
            return error_set(error, "\"%s\" has a value that it cannot have", field->key);
    }
    return true;
}
