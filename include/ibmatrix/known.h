/* Which findings a line of the --known file accepts. */
#ifndef IBMATRIX_KNOWN_H
#define IBMATRIX_KNOWN_H

#include "ibmatrix/record.h"

bool known_names_place(const struct known_oddity *oddity, const struct place *place);
/* By its kind and any one of its places. GUID 0 accepts a finding that has no place. */
bool known_accepts(const struct known_oddity *oddity, const struct finding *finding);

#endif
