#include "silent_paths.h"

/* One dead connection does not show which of its ends is at fault. */
enum {
    LEAST_DEAD_PEERS_OF_A_PORT = 2
};

struct silent_paths {
    const struct fabric *fabric;
    const struct roster *roster;
    bool has_timed_out;
    bool *is_silent;       /* by link */
    struct map is_dead;    /* by connection: it timed out, and has not answered since */
    uint32_t *dead_peers;  /* by roster port: how many such connections it has */
    uint32_t *silent_peer; /* by roster port: one that it timed out with, or NONE */
};

struct silent_paths *silent_paths_new(const struct fabric *fabric, const struct roster *roster)
{
    struct silent_paths *paths = memory_new(1, sizeof *paths);
    *paths = (struct silent_paths){fabric, roster,
                                   .is_silent = memory_new(fabric->ports.count, sizeof(bool)),
                                   .dead_peers = memory_new(roster->ports.count, sizeof(uint32_t)),
                                   .silent_peer = indices_new(roster->ports.count)};
    /* Discovery has waited out its own timeout on these. */
    for (size_t link = 0; link < fabric->ports.count; link++) {
        paths->is_silent[link] = fabric->ports.items[link].peer_silent;
        paths->has_timed_out |= paths->is_silent[link];
    }
    return paths;
}

void silent_paths_free(struct silent_paths *paths)
{
    free(paths->is_silent);
    map_free(&paths->is_dead);
    free(paths->dead_peers);
    free(paths->silent_peer);
    free(paths);
}

static bool trace_both_ways(const struct silent_paths *paths, struct pair pair, unsigned lid_offset,
                            struct fabric_path ways[2])
{
    uint32_t src = paths->roster->ports.items[pair.src].fabric_port;
    uint32_t dst = paths->roster->ports.items[pair.dst].fabric_port;
    return fabric_trace(paths->fabric, src, dst, lid_offset, &ways[0]) == PATH_ARRIVES &&
           fabric_trace(paths->fabric, dst, src, lid_offset, &ways[1]) == PATH_ARRIVES;
}

static bool is_dead(const struct silent_paths *paths, struct pair pair)
{
    return map_get(&paths->is_dead, pair_connection_key(pair)) == true;
}

static void set_dead(struct silent_paths *paths, struct pair pair, bool dead)
{
    if (is_dead(paths, pair) == dead)
        return;
    map_put(&paths->is_dead, pair_connection_key(pair), dead);
    paths->dead_peers[pair.src] += dead ? 1 : -1;
    paths->dead_peers[pair.dst] += dead ? 1 : -1;
}

bool silent_paths_include(const struct silent_paths *paths, struct pair pair, unsigned lid_offset)
{
    struct fabric_path ways[2];
    if (!paths->has_timed_out)
        return false;
    if (!trace_both_ways(paths, pair, lid_offset, ways))
        return paths->silent_peer[pair.src] != NONE || paths->silent_peer[pair.dst] != NONE ||
               is_dead(paths, pair);
    for (int way = 0; way < 2; way++)
        for (unsigned i = 0; i < ways[way].count; i++)
            if (paths->is_silent[ways[way].links[i]])
                return true;
    return false;
}

static void mark_links(struct silent_paths *paths, struct pair pair, unsigned lid_offset,
                       bool is_silent)
{
    struct fabric_path ways[2];
    if (!trace_both_ways(paths, pair, lid_offset, ways))
        return;
    for (int way = 0; way < 2; way++)
        for (unsigned i = 0; i < ways[way].count; i++)
            paths->is_silent[ways[way].links[i]] = is_silent;
}

static bool is_timeout(const struct pair_outcome *outcome)
{
    return !outcome->was_answered && !outcome->was_included;
}

/* Of each pair that timed out, marks the end that did so more often. */
static void mark_ports(struct silent_paths *paths, const struct pair_outcome *outcomes,
                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct pair pair = outcomes[i].pair;
        if (paths->dead_peers[pair.dst] > paths->dead_peers[pair.src])
            pair = pair_reversed(pair);
        if (is_timeout(&outcomes[i]) && paths->dead_peers[pair.src] >= LEAST_DEAD_PEERS_OF_A_PORT)
            paths->silent_peer[pair.src] = pair.dst;
    }
}

static void note_answer(struct silent_paths *paths, struct pair pair, unsigned lid_offset)
{
    mark_links(paths, pair, lid_offset, false);
    set_dead(paths, pair, false);
    if (paths->silent_peer[pair.src] == pair.dst)
        paths->silent_peer[pair.src] = NONE;
    if (paths->silent_peer[pair.dst] == pair.src)
        paths->silent_peer[pair.dst] = NONE;
}

void silent_paths_learn(struct silent_paths *paths, const struct pair_outcome *outcomes,
                        size_t count, unsigned lid_offset)
{
    bool has_new_marks = false;
    for (size_t i = 0; i < count; i++) {
        if (is_timeout(&outcomes[i])) {
            mark_links(paths, outcomes[i].pair, lid_offset, true);
            set_dead(paths, outcomes[i].pair, true);
            has_new_marks = paths->has_timed_out = true;
        }
    }
    if (has_new_marks)
        mark_ports(paths, outcomes, count);
    for (size_t i = 0; i < count; i++)
        if (outcomes[i].was_answered && (has_new_marks || outcomes[i].was_included))
            note_answer(paths, outcomes[i].pair, lid_offset);
}
