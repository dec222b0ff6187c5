/* Faults and warnings that appeared, are gone, or were not looked for again. */
#include "retest.h"

static uint64_t place_key(uint64_t key, const struct place *place)
{
    /* A traced router's GUID is made up. */
    uint64_t seed = key + (*place->address ? text_hash(place->address)
                           : place->guid   ? place->guid
                                           : text_hash(place->name) + text_hash(place->device));
    seed = random_next(&seed) + (uint64_t)place->port;
    return random_next(&seed);
}

static uint64_t places_key(const place_list *places)
{
    uint64_t key = 0;
    ARRAY_EACH (place, *places)
        key = place_key(key, place);
    return key;
}

/* Some kinds stand for several checks. */
static uint64_t trouble_key(const struct finding *finding)
{
    return text_hash(finding->kind) + 3 * text_hash(finding_evidence_text(finding, "check")) +
           5 * text_hash(finding_evidence_text(finding, "rule"));
}

/* The same trouble in the same place, whatever its figures, and whichever of a tie comes first. */
static uint64_t finding_key(const struct finding *finding)
{
    uint64_t key = trouble_key(finding) + places_key(&finding->where);
    ARRAY_EACH (alternative, finding->alternatives)
        key += places_key(alternative);
    return key;
}

static void copy_finding(struct findings *findings, struct finding *finding)
{
    findings_append_copies(findings, &(struct findings){.all = {finding, 1, 1}});
}

void diff_new_findings(struct comparison *comparison)
{
    /* A plan says nothing of firmware, MTU and the other matters of warnings. */
    enum severity mildest = comparison->against_plan ? SEVERITY_FAULT : SEVERITY_WARNING;
    struct map gravest = {0};
    ARRAY_EACH (finding, comparison->before->diagnosis.findings.all)
        map_put(&gravest, finding_key(finding),
                LESSER(map_get(&gravest, finding_key(finding)), finding->severity));
    ARRAY_EACH (finding, comparison->after->diagnosis.findings.all) {
        if (finding->severity <= mildest &&
            finding->severity < map_get(&gravest, finding_key(finding)))
            copy_finding(&comparison->appeared, finding);
        else
            comparison->remaining_faults += finding->severity == SEVERITY_FAULT;
    }
    map_free(&gravest);
}

/* At any of its places and any severity: a finding that --known accepts, or that a run lists as a
 * note because it lies off its paths, is not gone. */
static bool is_still_reported(const struct map *reported, const struct finding *finding)
{
    ARRAY_EACH (place, finding->where)
        if (map_get(reported, place_key(trouble_key(finding), place)) != NONE)
            return true;
    return map_get(reported, finding_key(finding)) != NONE;
}

void diff_old_findings(const struct match *match, struct comparison *comparison)
{
    struct map reported = {0};
    ARRAY_EACH (finding, comparison->after->diagnosis.findings.all) {
        map_put(&reported, finding_key(finding), 0);
        ARRAY_EACH (place, finding->where)
            map_put(&reported, place_key(trouble_key(finding), place), 0);
        ARRAY_EACH (alternative, finding->alternatives)
            ARRAY_EACH (place, *alternative)
                map_put(&reported, place_key(trouble_key(finding), place), 0);
    }
    struct retest_check check;
    retest_check_begin(&check, match, comparison);
    ARRAY_EACH (finding, comparison->before->diagnosis.findings.all)
        if (finding->severity != SEVERITY_NOTE && !is_still_reported(&reported, finding))
            copy_finding(retest_check_finding(&check, finding) ? &comparison->gone
                                                               : &comparison->not_retested,
                         finding);
    retest_check_end(&check);
    map_free(&reported);
}
