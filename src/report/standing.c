#include "ibmatrix/standing.h"

bool standing_is_void(const struct diagnosis *diagnosis, const struct measurement *measurement)
{
    return measurement->unfair && diagnosis_grade(diagnosis, measurement) != GRADE_GOOD;
}

enum grade standing_grade(const struct diagnosis *diagnosis, const struct measurement *measurement)
{
    return standing_is_void(diagnosis, measurement) ? GRADE_UNJUDGED
                                                    : diagnosis_grade(diagnosis, measurement);
}

static unsigned precedence(const struct diagnosis *diagnosis, const struct measurement *measurement)
{
    static const unsigned of_grade[] = {
        [GRADE_UNJUDGED] = 3, [GRADE_GOOD] = 4, [GRADE_POOR] = 5, [GRADE_FAILED] = 6};
    if (measurement->unfair)
        return standing_is_void(diagnosis, measurement) ? 0 : 2;
    return measurement->status == STATUS_SKIPPED
               ? 1
               : of_grade[diagnosis_grade(diagnosis, measurement)];
}

const struct measurement *standing_of(const struct diagnosis *diagnosis,
                                      const struct results *results,
                                      struct measurement_span of_pair)
{
    const struct measurement *standing = of_pair.items;
    unsigned highest = 0;
    /* Nearly every pair has one measurement, and grading it would trace its path. */
    for (size_t i = 0; of_pair.count > 1 && i < of_pair.count; i++) {
        unsigned own = standing_is_sprayed(results, &of_pair.items[i])
                           ? 0
                           : 1 + precedence(diagnosis, &of_pair.items[i]);
        if (own >= highest) {
            highest = own;
            standing = &of_pair.items[i];
        }
    }
    return standing;
}
