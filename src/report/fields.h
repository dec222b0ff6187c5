/* Plain structures to and from JSON, by a table of their members. */
#ifndef IBMATRIX_REPORT_FIELDS_H
#define IBMATRIX_REPORT_FIELDS_H

#include "ibmatrix/base.h"

#include <cjson/cJSON.h>

enum field_kind {
    FIELD_BOOL,
    FIELD_UNSIGNED, /* 32 or 64 bits all set, as in NONE, are null */
    FIELD_SIGNED,
    FIELD_REAL,
    FIELD_TEXT,
    FIELD_GUID,
    FIELD_GID,
    FIELD_NAME,
    FIELD_NAME_SET,
    FIELD_OBJECT
};

/* A table ends with a NULL key. */
struct field {
    const char *key;
    enum field_kind kind;
    size_t offset, size;                    /* the size of one element, for a list */
    size_t capacity;                        /* 0 unless it is a list */
    size_t count_offset, count_size;        /* the member that says how long the list is */
    const char *const *names;               /* FIELD_NAME and FIELD_NAME_SET */
    const char *(*name_of)(unsigned value); /* instead of names; NULL past the last */
    const struct field *members;            /* FIELD_OBJECT */
};

/* These describe a member of FIELD_OWNER, which the user of this header defines. */
#define FIELD_MEMBER(member) (((FIELD_OWNER *)0)->member)
// clang-format off
#define FIELD_KIND_OF(value)                                                                       \
    _Generic((value), bool: FIELD_BOOL, char *: FIELD_TEXT, float: FIELD_REAL, double: FIELD_REAL, \
             int16_t: FIELD_SIGNED, int32_t: FIELD_SIGNED, uint8_t: FIELD_UNSIGNED,                \
             uint16_t: FIELD_UNSIGNED, uint32_t: FIELD_UNSIGNED, uint64_t: FIELD_UNSIGNED)
// clang-format on
#define FIELD_AS(member, field_kind)                                                               \
    .key = #member, .kind = (field_kind), .offset = offsetof(FIELD_OWNER, member),                 \
    .size = sizeof FIELD_MEMBER(member)
#define FIELD(member) FIELD_AS(member, FIELD_KIND_OF(FIELD_MEMBER(member)))
#define FIELD_LIST(list_key, member, field_kind, count_member)                                     \
    .key = (list_key), .kind = (field_kind), .offset = offsetof(FIELD_OWNER, member),              \
    .size = sizeof *FIELD_MEMBER(member), .capacity = COUNT_OF(FIELD_MEMBER(member)),              \
    .count_offset = offsetof(FIELD_OWNER, count_member),                                           \
    .count_size = sizeof FIELD_MEMBER(count_member)

/* With sparse, members that are zero or empty are left out. */
cJSON *fields_to_json(const struct field *fields, const void *owner, bool sparse);
/* Members that the object lacks keep their values. */
bool fields_from_json(const struct field *fields, const cJSON *object, void *owner,
                      struct error *error);

#endif
