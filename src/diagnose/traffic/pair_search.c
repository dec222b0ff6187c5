#include "pair_search.h"

#include "../tuning.h"

static bool routes_over(const struct paths *paths, uint32_t link, uint32_t dst, unsigned lid_offset)
{
    const struct fabric_port *ports = paths->fabric->ports.items;
    return paths->ports[dst].leaf != NONE &&
           fabric_route(paths->fabric, ports[link].node,
                        (uint16_t)(paths->ports[dst].lid + lid_offset)) == ports[link].number;
}

/* Goes on along the tables to a destination, and back against them to a source. */
static struct pair pair_across(struct pair_search *search, const struct follow_up *like,
                               uint32_t link)
{
    const struct paths *paths = &search->inference->baseline->paths;
    size_t ports = paths->roster->ports.count;
    unsigned offset = like->variant.lid_offset;
    struct pair pair = {like->pair.src, (uint16_t)random_below(&search->random, ports)};
    if (!link_is_trunk(paths, link)) {
        uint16_t owner = (uint16_t)paths->owner[link];
        return paths->ports[owner].send == link ? (struct pair){owner, pair.dst}
                                                : (struct pair){pair.dst, owner};
    }
    size_t tried = 0;
    for (; tried < PAIR_SEARCH_TRIES && !routes_over(paths, link, pair.dst, offset); tried++)
        pair.dst = (uint16_t)((pair.dst + 1) % ports);
    pair.dst = tried < PAIR_SEARCH_TRIES ? pair.dst : like->pair.dst;
    for (unsigned hops = 0; hops < PATH_HOPS_MAX && link_is_trunk(paths, link); hops++) {
        const struct fabric_node *node = fabric_node_of(paths->fabric, link);
        uint32_t chosen = link, ways = 0;
        for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
             port++) {
            uint32_t in = link_opposite(paths, port);
            bool leads_here = link_is_trunk(paths, in) ? routes_over(paths, in, pair.dst, offset)
                                                       : paths->owner[in] != NONE;
            chosen = leads_here && !random_below(&search->random, ++ways) ? in : chosen;
        }
        if (!ways)
            return pair;
        link = chosen;
    }
    pair.src = paths->owner[link] == NONE ? pair.src : (uint16_t)paths->owner[link];
    return pair;
}

/* Changes one end, to a port nearby or anywhere, and now and then turns the pair round. */
static struct pair pair_near(struct pair_search *search, struct pair pair)
{
    size_t ports = search->inference->baseline->record->roster.ports.count;
    uint64_t choice = random_below(&search->random, 24);
    uint16_t *changed = choice % 2 ? &pair.src : &pair.dst;
    size_t near = choice % 3 ? *changed : choice % 2 ? pair.dst : pair.src;
    size_t reach = choice % 3 == 1 ? ports : LESSER(ports, 8);
    *changed =
        (uint16_t)((near + ports - reach / 2 + random_below(&search->random, reach + 1)) % ports);
    return choice < 6 ? pair_reversed(pair) : pair;
}

static bool serves(const struct inference *inference, const struct pair_wish *wish,
                   const struct follow_up *probe)
{
    struct pair pair = probe->pair;
    bool crosses = false, spoiled = false;
    for (unsigned back = 0; back < 2; back++) {
        struct path path;
        uint32_t candidates[PATH_CANDIDATES_MAX];
        paths_trace(&inference->baseline->paths, back ? pair_reversed(pair) : pair,
                    probe->variant.lid_offset, &path);
        if (path_is_broken(&path) || path_lacks_trace(&inference->baseline->paths, &path))
            return false;
        for (unsigned i = 0; !back && wish->cross == NONE && i < path.certain; i++)
            crosses |= path.links[i] == wish->link;
        for (unsigned i = incidence_on_path(&inference->incidence, &path, candidates); i--;) {
            const struct cause *fault = inference_fault_of(inference, candidates[i]);
            if (candidates[i] == wish->avoid && (!back || wish->way_back_counts))
                return false;
            crosses |= !back && candidates[i] == wish->cross;
            /* A fault of many links can be worked around only by chance. */
            spoiled |= fault && candidates[i] != wish->cross && candidates[i] != wish->avoid &&
                       cause_can_spoil(fault, wish->like.test, back) && !cause_has_gone(fault) &&
                       (!(fault->good > 0) || component_kind(&inference->baseline->paths,
                                                             fault->component) <= COMPONENT_HOST);
        }
    }
    return crosses && !spoiled;
}

bool pair_search(struct pair_search *search, const struct pair_wish *wish, struct follow_up *found)
{
    const struct baseline *baseline = search->inference->baseline;
    const struct record *record = baseline->record;
    const struct results *results = &record->results;
    bool aims = wish->link != NONE && (link_is_trunk(&baseline->paths, wish->link) ||
                                       baseline->paths.owner[wish->link] != NONE);
    for (unsigned try = 0; try <= PAIR_SEARCH_TRIES && search->effort; try++, search->effort--) {
        *found = wish->like;
        if (try == PAIR_SEARCH_TRIES)
            found->pair = wish->like.pair;
        else if (settings_limits_retests(&record->settings))
            found->pair = measurement_pair(
                &results->all.items[random_below(&search->random, results->sorted_count)]);
        else if (!paths_draw_traced(&baseline->paths, wish->link, &search->random, &found->pair,
                                    &found->variant.lid_offset))
            found->pair = aims && try % 3 == 0 ? pair_across(search, &wish->like, wish->link)
                                               : pair_near(search, wish->like.pair);
        if (roster_pair_is_tested(&record->roster, found->pair.src, found->pair.dst) &&
            serves(search->inference, wish, found))
            return true;
    }
    return false;
}
