/* The cables that --link names: reading the list, finding them, and planning their test. */
#ifndef IBMATRIX_NAMED_LINKS_H
#define IBMATRIX_NAMED_LINKS_H

#include "ibmatrix/paths.h"
#include "ibmatrix/plan.h"

struct named_link {
    struct words text; /* as it was typed */
    enum named_outcome {
        NAMED_FOUND,
        NAMED_NO_NODE,
        NAMED_NO_PORT,
        NAMED_AMBIGUOUS,
        NAMED_MISCABLED /* both ends were named, and the first leads elsewhere */
    } outcome;
    /* Of the first end, which has one or both if it was found. The other is NONE. */
    uint32_t fabric_port, roster_port;
};
typedef ARRAY(struct named_link) named_link_list;

/* Whether every item of the list has the form of a port, or of two with an arrow between them. */
bool named_links_check(const char *list, struct error *error);
/* Looks up each item of a checked list. The caller frees the array. */
named_link_list named_links_find(const char *list, const struct fabric *fabric,
                                 const struct roster *roster);
/* The link that the first end sends on, or NONE where it has no cable. */
uint32_t named_link_of(const struct paths *paths, const struct named_link *named);

/* How many paths a pair may have: its LIDs, or the flow labels that were traced. */
unsigned plan_path_choices(const struct fabric *fabric, const struct roster *roster);
/* Adds up to `wanted` pairs whose way out crosses the link, with as few ports in common with each
 * other and with the list's pairs as can be. Returns how many. */
unsigned plan_pairs_across(const struct paths *paths, uint32_t link, unsigned lid_offset,
                           unsigned wanted, pair_list *pairs);
/* The scan of settings.links: both directions of each cable, as far as base LIDs cross them. */
void plan_links(const struct plan_input *input, struct plan *plan);
/* What follows it: plans for the directions that only further LIDs cross, and the load test. */
void plan_links_after_scan(const struct plan_input *input, plan_list *further_lids,
                           struct plan *load);

#endif
