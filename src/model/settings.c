#include "ibmatrix/settings.h"

const char *const test_names[] = {"ping", "latency", "bandwidth", "load", NULL};
const char *const transport_names[] = {"verbs", "mpi", NULL};
const char *const memory_names[] = {"host", "gpu", NULL};
const char *const routing_names[] = {"auto", "static", "adaptive", "assumed", "unknown", NULL};

const struct test_kind test_kinds[TEST_COUNT] = {
    [TEST_PING] = {"usec", false, 0},
    [TEST_LATENCY] = {"usec", false, 8},
    [TEST_BANDWIDTH] = {"gbps", true, 64 * 1024},
    [TEST_LOAD] = {"gbps", true, 64 * 1024},
};

uint32_t settings_find_name(const char *const *names, const char *name)
{
    for (uint32_t i = 0; names[i]; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    return NONE;
}

struct settings settings_default(void)
{
    return (struct settings){
        .tests = 1U << TEST_PING | 1U << TEST_LATENCY | 1U << TEST_BANDWIDTH,
        .threshold_percent = 90,
        .load_seconds = 5,
        .ping_count = 3,
        .gid_index = NONE,
    };
}

struct size_list settings_sizes(const struct settings *settings, enum test test)
{
    const struct size_list *asked = &settings->sizes;
    if (!asked->count || !test_kinds[test].default_bytes)
        return (struct size_list){{test_kinds[test].default_bytes}, 1};
    if (test == TEST_LOAD)
        return (struct size_list){{asked->bytes[asked->count - 1]}, 1};
    return *asked;
}

bool devices_next(const char **cursor, struct device_choice *choice)
{
    const char *item = *cursor + strspn(*cursor, "^, ");
    size_t length = strcspn(item, ":, ");
    text_copy(choice->device, LESSER(sizeof choice->device, length + 1), item);
    choice->number = item[length] == ':' ? (unsigned)strtoul(item + length + 1, NULL, 10) : 0;
    *cursor = item + strcspn(item, ", ");
    return *item;
}

static bool is_listed(const char *list, const char *device, unsigned number)
{
    for (struct device_choice choice; devices_next(&list, &choice);)
        if (strcmp(choice.device, device) == 0 && (!choice.number || choice.number == number))
            return true;
    return false;
}

bool devices_name(const char *list, const char *device, unsigned number)
{
    return list && *list != '^' && is_listed(list, device, number);
}

bool devices_allow(const char *list, const char *device, unsigned number)
{
    return !list || !*list || is_listed(list, device, number) != (*list == '^');
}
