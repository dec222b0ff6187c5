/* Which of a pair's measurements represents it in matrices, tallies, comparisons and the page. */
#ifndef IBMATRIX_STANDING_H
#define IBMATRIX_STANDING_H

#include "ibmatrix/diagnose.h"

/* The diagnosis's grade, but an unfair result is never judged. */
enum grade standing_grade(const struct diagnosis *diagnosis, const struct measurement *measurement);
/* Of one pair, test and size, of which there must be some: the latest of those with the worst
 * grade, so that a good retest does not hide an intermittent fault. One that was not judged stands
 * only where none was, and an unfair one only where none was fair. */
const struct measurement *standing_of(const struct diagnosis *diagnosis,
                                      struct measurement_span of_pair);

#endif
