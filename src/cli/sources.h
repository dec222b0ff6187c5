/* Where the commands get a fabric, and what the user says about it. */
#ifndef IBMATRIX_CLI_SOURCES_H
#define IBMATRIX_CLI_SOURCES_H

#include "options.h"

/* Reads whichever of --topology, --routes, --node-name-map, --cabling, --known and --sm-log were
 * given.
 * --topology adds to the record's fabric, and --known to its oddities. */
bool sources_read_files(const struct options *options, struct record *record, struct error *error);
/* Applies --node-name-map, if given, to a fabric that was discovered afterwards. */
bool sources_name_nodes(const struct options *options, struct fabric *fabric, struct error *error);
/* Without --topology, discovers and names every subnet that this host's ports lie on. A port of
 * --device that is missing or down becomes a fault in the remarks. Call it after
 * sources_read_files, so that a mistake in a file shows before the wait. */
bool sources_discover(const struct options *options, struct record *record, struct error *error);

/* For the commands that print no findings: fails with the first fault among the remarks. */
bool sources_require_named_ports(const struct record *record, struct error *error);

#endif
