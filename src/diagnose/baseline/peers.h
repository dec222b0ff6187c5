/* Norms for what physics does not predict: latency, small messages, and links of unknown rate. */
#ifndef DIAGNOSE_PEERS_H
#define DIAGNOSE_PEERS_H

#include "rates.h"

/* One series' norms, by class of like pairs. Empty when zeroed. */
struct peers {
    struct map norm_of_class;
    ARRAY(struct norm) norms;
    float least_limit; /* of any class */
};

void peers_learn(const struct rates *rates, const struct series *series, struct peers *peers);
struct norm peers_norm(const struct rates *rates, const struct series *series,
                       const struct peers *peers, const struct path *path);
void peers_free(struct peers *peers);

#endif
