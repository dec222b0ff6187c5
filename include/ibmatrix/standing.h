/* Which of a pair's measurements represents it in matrices, tallies, comparisons and the page. */
#ifndef IBMATRIX_STANDING_H
#define IBMATRIX_STANDING_H

#include "ibmatrix/diagnose.h"

/* An unfair result says nothing of the fabric, unless it was good all the same. */
bool standing_is_void(const struct diagnosis *diagnosis, const struct measurement *measurement);
/* The diagnosis's grade, but such a result is never judged. */
enum grade standing_grade(const struct diagnosis *diagnosis, const struct measurement *measurement);

/* Sprayed flows are saved as rows of the load test, but are reported apart from it. */
static inline bool standing_is_sprayed(const struct results *results,
                                       const struct measurement *measurement)
{
    return measurement->test == TEST_LOAD && results_round(results, measurement)->variant.sprayed;
}

/* Of one pair, test and size, of which there must be some: the latest of those with the worst
 * grade, so that a good retest does not hide an intermittent fault. One that was not judged stands
 * only where none was, an unfair one only where none was fair, and a sprayed flow only alone. */
const struct measurement *standing_of(const struct diagnosis *diagnosis,
                                      const struct results *results,
                                      struct measurement_span of_pair);

#endif
