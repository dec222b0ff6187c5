/* Where the commands get a fabric, and what the user says about it. */
#ifndef IBMATRIX_CLI_SOURCES_H
#define IBMATRIX_CLI_SOURCES_H

#include "ibmatrix/discover.h"
#include "options.h"

/* Reads whichever of --topology, --routes, --node-name-map, --cabling, --known and --sm-log were
 * given.
 * --topology adds to the record's fabric, and --known to its oddities. */
bool sources_read_files(const struct options *options, struct record *record, struct error *error);
/* Applies --node-name-map, if given, to a fabric that was discovered afterwards. */
bool sources_name_nodes(const struct options *options, struct fabric *fabric, struct error *error);
/* The local ports through which the record's subnets were read, in their order. Empty when zeroed.
 */
struct live_subnets {
    struct management_keys keys;
    ARRAY(struct survey *) surveys;
};
void live_subnets_close(struct live_subnets *live);

/* Without --topology, discovers and names every subnet that this host's ports lie on. A port of
 * --device that is missing or down becomes a fault in the remarks. Call it after
 * sources_read_files, so that a mistake in a file shows before the wait. */
bool sources_discover(const struct options *options, struct record *record,
                      struct live_subnets *live, struct error *error);

/* For the commands that print no findings: fails with the first fault among the remarks. */
bool sources_require_named_ports(const struct record *record, struct error *error);

#endif
