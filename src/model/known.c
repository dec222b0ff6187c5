#include "ibmatrix/known.h"

/* A name is a node's, a host's, or host:device. */
static bool has_name(const struct place *place, const char *name)
{
    if (strcmp(name, place->name) == 0)
        return true;
    char host[HOST_NAME_SIZE];
    size_t length = strcspn(name, ":");
    text_copy(host, LESSER(sizeof host, length + 1), name);
    return *place->host && text_same_host(host, place->host) &&
           (!name[length] || strcmp(name + length + 1, place->device) == 0);
}

bool known_names_place(const struct known_oddity *oddity, const struct place *place)
{
    if (oddity->port >= 0 && oddity->port != place->port)
        return false;
    return *oddity->name ? has_name(place, oddity->name)
                         : oddity->guid && oddity->guid == place->guid;
}

bool known_accepts(const struct known_oddity *oddity, const struct finding *finding)
{
    if (strcmp(finding->kind, oddity->kind) != 0)
        return false;
    ARRAY_EACH (place, finding->where)
        if (known_names_place(oddity, place))
            return true;
    return !finding->where.count && !oddity->guid && !*oddity->name;
}
