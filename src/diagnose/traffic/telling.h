/* Turns an inquiry's outcome into findings. */
#ifndef DIAGNOSE_TELLING_H
#define DIAGNOSE_TELLING_H

#include "ibmatrix/words.h"
#include "inquiry.h"

struct telling {
    struct diagnosis *diagnosis;
    struct findings *findings;
    const struct record *record;
    const struct judge *judge;
    const struct inquiry *inquiry;
    const struct parts *parts;
    size_t earlier_findings; /* those of the job and the other checks */
    bool *link_told;         /* by link: a finding already accounts for its errors */
    bool *switch_told;       /* by node: a finding says that it went down */
    bool any_failure_told;   /* one says why packets might be discarded or switches cut off */
    bool inconclusive;       /* something planned was not measured, or its result says nothing */
};

/* In this order. */
void tell_coverage(struct telling *telling);
void tell_changes(struct telling *telling);
void tell_causes(struct telling *telling);
void tell_busy_links(struct telling *telling);
void tell_leftovers(struct telling *telling);
void tell_load_failures(struct telling *telling);
void tell_unmeasured(struct telling *telling);
void tell_counters(struct telling *telling);
void tell_silent_switches(struct telling *telling);

/* Replaces the message, and adds detail, evidence and alternatives. */
void describe_cause(const struct telling *telling, const struct cause *cause,
                    struct finding *finding);

/* names.c */
struct part_name {
    char text[400];
};
struct part_name part_name(const struct inquiry *inquiry, uint32_t part);
void part_places(const struct inquiry *inquiry, uint32_t part, place_list *places);
struct place port_place(const struct parts *parts, uint32_t roster_port);
struct part_name pair_name(const struct parts *parts, struct pair pair);

/* Adds the error counters that rose on a link to a finding's evidence. Returns them in words, or
 * an empty text. */
struct part_name counters_as_evidence(const struct judge *judge, const uint32_t *links,
                                      unsigned link_count, struct finding *finding);
/* Whether a fault of this kind from the earlier checks names one end of this link. */
bool telling_link_is_named(const struct telling *telling, uint32_t link, const char *kind);

/* Appends a sentence to a finding's detail. */
void detail_append(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);

static inline struct words words_pairs(double count)
{
    return words_counted((uint64_t)count, "pair", "pairs");
}

#endif
