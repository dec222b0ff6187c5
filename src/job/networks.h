/* Works out which ports share a network where no subnet could be read. Touches nothing. */
#ifndef IBMATRIX_JOB_NETWORKS_H
#define IBMATRIX_JOB_NETWORKS_H

#include "ibmatrix/roster.h"

/* Sets of ports that reach each other. */
struct networks {
    struct roster *roster;
    uint32_t *parent; /* by port; a union-find forest */
    bool *was_tried;  /* by port */
};

typedef ARRAY(uint32_t) port_set;
typedef ARRAY(port_set) port_set_list;

/* Why two sets that cannot reach each other were taken for separate rails. */
enum rail_grounds {
    RAILS_PROVEN,    /* there are no such two, or they cannot be on one network */
    RAILS_PLAUSIBLE, /* their addresses or cabling look like a design */
    RAILS_DOUBTFUL   /* they look like one broken fabric just as much */
};

/* Joins what discovery shows, and lists the pairs whose trial would show more. */
void networks_begin(struct networks *networks, struct roster *roster, pair_list *trials);
void networks_join(struct networks *networks, struct pair pair);
/* After those trials: the pairs of ports that have reached nobody yet. */
void networks_list_last_trials(struct networks *networks, pair_list *trials);
/* Sets the network of each usable port that has none, counting from first_free. */
enum rail_grounds networks_finish(struct networks *networks, uint32_t first_free);

/* Ports of different families cannot be on one network. */
uint64_t networks_family(const struct roster_port *port);
/* Makes a network of each set, or adds it to the one that it has broken off from. A set's first
 * port has a network already if any has. */
enum rail_grounds networks_assign(struct roster *roster, port_set_list *sets, uint32_t first_free);

#endif
