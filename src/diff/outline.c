/* Where a side is a Slurm topology, all that can be compared is which hosts share a switch. */
#include "match.h"

struct attachment {
    struct place host;
    const char *leaf;
    uint64_t host_key, leaf_key; /* switches of an outline are told apart by name */
};

/* One for each host port, with those of a host side by side. */
struct attachment_list {
    ARRAY(struct attachment) attachments;
    struct map first_of_host;
};

struct attachment_range {
    const struct attachment *first, *end;
};

static struct attachment_list list_attachments(const struct fabric *fabric)
{
    struct roster roster = {0};
    struct attachment_list list = {0};
    roster_from_fabric(&roster, fabric);
    ARRAY_EACH (port, roster.ports) {
        uint32_t node = fabric_switch_of(fabric, port->fabric_port);
        if (node == NONE)
            continue;
        const struct fabric_node *leaf = &fabric->nodes.items[node];
        uint64_t host_key = text_host_hash(port->host);
        if (map_get(&list.first_of_host, host_key) == NONE)
            map_put(&list.first_of_host, host_key, (uint32_t)list.attachments.count);
        *ARRAY_ADD(list.attachments) =
            (struct attachment){place_of_host(port->host), leaf->name, host_key,
                                leaf->guid ? leaf->guid : text_hash(leaf->name)};
    }
    roster_free(&roster);
    return list;
}

static struct attachment_range attachments_of(const struct attachment_list *list, uint64_t host_key)
{
    uint32_t first = map_get(&list->first_of_host, host_key), end = first;
    while (end < list->attachments.count && list->attachments.items[end].host_key == host_key)
        end++;
    return first < list->attachments.count
               ? (struct attachment_range){&list->attachments.items[first],
                                           &list->attachments.items[end]}
               : (struct attachment_range){0};
}

static void attachment_list_free(struct attachment_list *list)
{
    ARRAY_FREE(list->attachments);
    map_free(&list->first_of_host);
}

/* How well each earlier switch matches each later one: two points for a host, one for the name. */
struct scores {
    struct map of_pair, best_of_earlier;
};

static uint64_t pair_key(const struct attachment *earlier, const struct attachment *later)
{
    uint64_t seed = earlier->leaf_key;
    return random_next(&seed) ^ later->leaf_key;
}

static void add_score(struct scores *scores, const struct attachment *earlier,
                      const struct attachment *later)
{
    uint32_t score = map_get(&scores->of_pair, pair_key(earlier, later));
    uint32_t best = map_get(&scores->best_of_earlier, earlier->leaf_key);
    score = 2 + (score == NONE ? strcmp(earlier->leaf, later->leaf) == 0 : score);
    map_put(&scores->of_pair, pair_key(earlier, later), score);
    map_put(&scores->best_of_earlier, earlier->leaf_key,
            best == NONE ? score : GREATER(best, score));
}

static bool is_in_place(const struct scores *scores, const struct attachment *earlier,
                        struct attachment_range now)
{
    for (const struct attachment *later = now.first; later != now.end; later++)
        if (map_get(&scores->of_pair, pair_key(earlier, later)) ==
            map_get(&scores->best_of_earlier, earlier->leaf_key))
            return true;
    return false;
}

/* The names in a topology.conf need not be the switches' own. So a host is in its place when it is
 * on the switch that has most of the hosts that it shared one with. */
void diff_outline(const struct match *match, struct comparison *comparison)
{
    struct attachment_list before = list_attachments(&match->before->fabric),
                           after = list_attachments(&match->after->fabric);
    struct scores scores = {0};
    ARRAY_EACH (attachment, before.attachments) {
        struct attachment_range now = attachments_of(&after, attachment->host_key);
        for (const struct attachment *later = now.first; later != now.end; later++)
            add_score(&scores, attachment, later);
    }
    ARRAY_EACH (attachment, before.attachments) {
        struct attachment_range now = attachments_of(&after, attachment->host_key);
        struct finding *change = NULL;
        if (attachment != attachments_of(&before, attachment->host_key).first ||
            is_in_place(&scores, attachment, now))
            continue;
        if (now.first)
            change = DIFF_ADD(comparison, "host-moved", comparison->against_plan,
                              "%s is on %s instead of with the other hosts of %s",
                              attachment->host.name, now.first->leaf, attachment->leaf);
        else if (!diff_fabric_is(&match->after->fabric, EXTENT_PATHS))
            change = DIFF_ADD(comparison, "host-lost", true, "%s is missing from %s",
                              attachment->host.name, attachment->leaf);
        if (change)
            places_add(&change->where, attachment->host);
    }
    ARRAY_EACH (attachment, after.attachments) {
        if (attachments_of(&before, attachment->host_key).first ||
            attachment != attachments_of(&after, attachment->host_key).first ||
            diff_fabric_is(&match->before->fabric, EXTENT_PATHS))
            continue;
        struct finding *change = DIFF_ADD(comparison, "host-added", false, "%s is new on %s",
                                          attachment->host.name, attachment->leaf);
        places_add(&change->where, attachment->host);
    }
    attachment_list_free(&before);
    attachment_list_free(&after);
    map_free(&scores.of_pair);
    map_free(&scores.best_of_earlier);
}
