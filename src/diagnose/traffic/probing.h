/* The follow-ups of one pass, as they are being chosen. */
#ifndef DIAGNOSE_PROBING_H
#define DIAGNOSE_PROBING_H

#include "inquiry.h"

struct probing {
    follow_up_list *follow_ups;
    unsigned pass;
    size_t room;    /* probes that this pass may still ask for */
    int64_t effort; /* routes that it may still trace in search of them */
    struct map asked;
    uint64_t random;
};

/* What a search for a pair should keep off. */
enum doubt {
    DOUBT_NONE,
    DOUBT_UNCLEARED, /* on a bad path, and nothing good crossed it */
    DOUBT_BLAMED
};

struct search {
    struct hearing *hearing;
    const uint8_t *doubts; /* by link: enum doubt */
    uint32_t link;         /* which the pair must cross on its way out */
    uint32_t suspect;      /* blamed links within this part count as merely uncleared; or NONE */
    unsigned legs;         /* those whose other links matter */
    uint32_t not_to;       /* a roster port that the pair must not end at, or NONE */
    float least_gbps;      /* a slower pair could not clear the link */
};

enum {
    /* A group, such as a switch, is believed from this many pairs on. */
    GROUP_CLUES_ENOUGH = 12,
    SEARCH_UNCLEARED_COST = 1,
    SEARCH_USELESS = 1000
};

/* The doubt on the rest of a pair's path. SEARCH_USELESS or more if it can tell nothing. */
unsigned search_cost(const struct search *search, struct pair pair);
/* Starting from a pair that crosses the link, looks for one that was not measured and costs less
 * than limit. */
bool search_pair(const struct search *search, struct pair start, unsigned limit,
                 struct pair *found);

/* Does nothing for a probe that was already asked for in this pass, or when there is no room. */
void probing_ask(struct probing *probing, struct pair pair, enum test test, uint32_t size_bytes);
bool probing_has_asked(const struct probing *probing, struct pair pair, enum test test,
                       uint32_t size_bytes);

/* Asks for pairs that tell apart the uncleared links on a hearing's bad paths. */
struct targets *targets_clear_links(struct hearing *hearing);
/* Asks for another pair over each link of a clue, cleared or not. */
void targets_cross_again(struct targets *targets, const struct clue *clue);
void targets_free(struct targets *targets);

static inline void hearing_ask(const struct hearing *hearing, struct pair pair)
{
    probing_ask(hearing->inquiry->probing, pair, hearing->series->test,
                hearing->series->size_bytes);
}

#endif
