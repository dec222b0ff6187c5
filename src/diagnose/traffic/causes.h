/* Decides which suspects are findings, by their scores and by how they stand to each other. */
#ifndef DIAGNOSE_CAUSES_H
#define DIAGNOSE_CAUSES_H

#include "effects.h"

/* One for each suspect, in their order. */
void causes_build(const struct incidence *incidence, const struct localization *localization,
                  cause_list *causes);
void causes_free(cause_list *causes);

/* Whether it could spoil a test that crosses it, on the way out or the way back. */
bool cause_can_spoil(const struct cause *cause, enum test test, bool back);
/* The fault with the highest score that could spoil a measurement, of those that score above
 * least_score; or NULL. */
const struct cause *causes_on_paths(const struct incidence *incidence,
                                    const struct localization *localization,
                                    const cause_list *causes, const struct measurement *measurement,
                                    double least_score);

#endif
