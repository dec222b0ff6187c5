/* The checks of hosts, and what they share. */
#ifndef DIAGNOSE_HOST_CHECKS_H
#define DIAGNOSE_HOST_CHECKS_H

#include "../fabric/histogram.h"
#include "ibmatrix/record.h"

#include <stdio.h>

typedef void host_check(const struct record *record, struct findings *findings);
host_check host_check_presence, host_check_missing_ports, host_check_down_ports, host_check_setup,
    host_check_partitions, host_check_split, host_check_swapped_rails, host_check_lone_ports,
    host_check_changes, host_check_pcie, host_check_rates, host_check_mtu, host_check_firmware,
    host_check_numa, host_check_ipoib, host_check_arp, host_check_gpu_paths, host_check_left_out;

/* Ports taken from a topology file, and MPI's endpoints, were never looked at. */
static inline bool port_was_inspected(const struct roster_port *port)
{
    return port->layer != LAYER_MPI && (port->has_verbs || port->has_mad || port->trouble);
}

static inline bool port_is_usable(const struct roster_port *port)
{
    return port_was_inspected(port) && !port->trouble;
}

/* A link to the fabric, that is. */
static inline bool port_has_link(const struct roster_port *port)
{
    return port->trouble != TROUBLE_DOWN && !roster_port_is_left_out(port);
}

static inline uint64_t port_model(const struct roster_port *port)
{
    return (uint64_t)port->vendor_id << 32 | port->device_id;
}

/* Siblings, the ports with the same device name and number on each host, have the same key. */
uint64_t port_sibling_key(const struct roster_port *port);
/* The caller frees the result. */
char *port_pkeys_text(const struct roster_port *port);

/* What is wrong with one place. Places with the same problem become one finding. */
struct problem {
    const char *kind, *check; /* check tells the causes of one kind apart; may be NULL */
    enum severity severity;
    char text[400]; /* follows the places' names */
    char detail[400];
    const char *advice;
};
/* Writes as much as fits. */
void problem_write(char *field, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
#define PROBLEM_WRITE(field, ...) problem_write(field, sizeof(field), __VA_ARGS__)

/* Empty when zeroed, but for the record. */
struct problems {
    const struct record *record;
    struct map by_cause;
    ARRAY(struct problem_group) groups;
};
void problems_add(struct problems *problems, const struct problem *problem, struct place place);
/* Turns the problems into findings, and frees them. */
void problems_report(struct problems *problems, struct findings *findings);

/* Runs the check on each inspected port, and reports those for which it gives true. */
typedef bool port_check(const struct roster_port *port, const void *context,
                        struct problem *problem);
void problems_of_ports(const struct record *record, port_check *check, const void *context,
                       struct findings *findings);

/* "a, b, c and 5 more". The caller frees the result. */
char *places_in_brief(const place_list *places);

/* A tally, by the hash of its name, of each host that a finding of this kind names. */
struct map hosts_in_findings(const struct findings *findings, const char *kind);

/* A count for each key. */
void tally_add(struct map *tally, uint64_t key);
uint32_t tally_of(const struct map *tally, uint64_t key);

/* Among usable ports that are alike, which value most have. Of tied values the greater wins. */
struct majority {
    uint64_t (*group)(const struct roster_port *port);
    uint32_t (*value)(const struct roster_port *port); /* 0: unknown, and not counted */
    const struct roster *roster;
    struct histogram histogram;
    struct map first_with_value;
};
void majority_count(struct majority *majority, const struct roster *roster);
/* A port that has the usual value, or NULL when this one has it too. */
const struct roster_port *majority_unlike(const struct majority *majority,
                                          const struct roster_port *port);
/* The share of the port's group that has its value. */
double majority_share(const struct majority *majority, const struct roster_port *port);
/* Which network most of each port's siblings are on. */
struct majority majority_of_siblings_networks(const struct roster *roster);
void majority_free(struct majority *majority);

#endif
