/* Chooses the M_Key for each SMP, where ports have keys of their own. */
#include "survey.h"

/* A wrong key costs a timeout, and the node counts it as a violation. */
enum {
    KEYS_TRIED_MAX = 64
};

void survey_add_m_key(struct survey *survey, struct key_entry entry)
{
    key_table_add(&survey->m_keys, entry);
}

uint64_t m_key_of(const struct survey *survey, uint32_t port)
{
    uint64_t guid =
        port == NONE
            ? window_port_guid(survey->window)
            : survey->fabric.ports.items[fabric_addressed_port(&survey->fabric, port)].guid;
    return key_table_get(&survey->m_keys, guid);
}

static bool find_neighbours_key(const struct survey *survey, uint32_t port, uint64_t *key)
{
    const struct fabric_port *ports = survey->fabric.ports.items;
    return key_table_find(&survey->m_keys, ports[fabric_addressed_port(&survey->fabric, port)].guid,
                          ports[port].number, key);
}

uint64_t m_key_beyond(const struct survey *survey, uint32_t port)
{
    uint64_t key;
    return find_neighbours_key(survey, port, &key) ? key : m_key_of(survey, port);
}

void m_keys_try_others(struct survey *survey, const struct request *request)
{
    /* Silence to the right key is a dead cable or a stranger, which must not get others' keys. */
    if (find_neighbours_key(survey, request->subject, &(uint64_t){0}))
        return;
    ARRAY(uint64_t) keys = {0};
    struct map seen = {0};
    map_put(&seen, request->key, 0);
    ARRAY_EACH (entry, survey->m_keys.entries) {
        uint32_t port = entry->guid ? fabric_find_port(&survey->fabric, entry->guid) : NONE;
        /* An adapter's port that has been found has no second cable. */
        if (keys.count > KEYS_TRIED_MAX || entry->beyond || map_get(&seen, entry->key) != NONE ||
            (port != NONE && survey->fabric.ports.items[port].number))
            continue;
        map_put(&seen, entry->key, 0);
        *ARRAY_ADD(keys) = entry->key;
    }
    bool tries = keys.count && keys.count <= KEYS_TRIED_MAX;
    for (size_t i = 0; tries && i < keys.count; i++) {
        struct request again = *request;
        again.key = keys.items[i];
        again.is_guess = true;
        window_ask(survey->window, &again);
    }
    map_free(&seen);
    ARRAY_FREE(keys);
}
