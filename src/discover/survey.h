/* What the files of this module share. */
#ifndef DISCOVER_SURVEY_H
#define DISCOVER_SURVEY_H

#include "ibmatrix/discover.h"
#include "window.h"

enum {
    TABLE_BLOCK_SIZE = 64,
    /* A vendor key silences every node, so a few are tried before all. */
    VENDOR_TRIALS = 8
};

/* What the walk knows of a fabric port beyond the model. */
struct port_notes {
    bool asked, wants_crossing, crossed, read;
    uint32_t capabilities; /* a switch has these on port 0 only */
    uint16_t capabilities2;
};

struct survey {
    struct window *window;
    char port_name[DEVICE_NAME_SIZE + 8];
    bool wants_whole;
    struct key_table m_keys;
    const struct key_table *vendor_keys; /* for firmware versions; may be NULL */
    struct physical_devices *devices;    /* how each LID tells of its physical layer */
    struct map counter_abilities;        /* by LID */

    /* The subnet as found so far. It stays, without its tables, for asking again. */
    struct fabric fabric;
    uint32_t home;                       /* the local port, or NONE */
    ARRAY(struct directed_route) routes; /* by node */
    ARRAY(struct port_notes) notes;      /* by port */
    struct map asked_blocks;
    bool whole;  /* every port of every switch is followed */
    bool missed; /* something that is there did not answer */
};

bool survey_is_partial(const struct survey *survey);

/* The walk. These only ask: the model grows as the window is drained, with the survey as the
 * context. Asking twice costs nothing. */
void walk_start(struct survey *survey);
/* Reads a port and whatever is cabled to it. */
void walk_cross(struct survey *survey, uint32_t port);
/* From now on, follows every port of every switch. */
void walk_everywhere(struct survey *survey);
/* The route to what is cabled to a port. False when that is too far for a directed route. */
bool walk_route_beyond(const struct survey *survey, uint32_t port, struct directed_route *route);
/* A directed Get for the node that owns a port, which enters an adapter by that port. */
struct request walk_request(const struct survey *survey, uint32_t port, uint16_t attribute,
                            uint32_t modifier, answer_handler *handler);

/* The M_Key of a port that has been found, or of the local one for NONE. */
uint64_t m_key_of(const struct survey *survey, uint32_t port);
/* The likeliest M_Key of what is cabled to a port. */
uint64_t m_key_beyond(const struct survey *survey, uint32_t port);
/* Repeats an unanswered request across the port that is its subject with each of the other keys, if
 * they are few and the right one is not known. */
void m_keys_try_others(struct survey *survey, const struct request *request);
void physical_devices_free(struct physical_devices *devices);

/* The fields of PortInfo that only an adapter port or a switch's port 0 has. */
void port_info_decode_address(uint8_t *info, struct port_notes *notes, struct fabric_port *port);
/* The fields about the link. The capabilities are those of the port that speaks for the node. */
void port_info_decode(uint8_t *info, const struct port_notes *capabilities,
                      struct fabric_port *port);
/* Whether the port may be running FDR10, which PortInfo shows as QDR. */
bool port_info_may_hide_fdr10(const struct fabric_node *node, const struct fabric_port *port);
void port_info_decode_fdr10(uint8_t *vendor_info, struct fabric_port *port);

uint8_t tables_entry(const uint8_t *block, uint32_t lid);
/* Asks for the block of a switch's table that holds a LID. False when it was asked for before. */
bool tables_ask_block(struct survey *survey, uint32_t node, uint16_t lid);
/* Whether a switch routes more than this many LIDs. Reads no further than it takes to tell. */
bool tables_route_more_than(struct survey *survey, uint32_t node, size_t lid_count);
void tables_read_all(struct survey *survey);
void tables_forget(struct survey *survey);

/* Reads the paths between the targets. False when that left one unaccounted for, or met
 * something that does not answer. */
bool paths_read(struct survey *survey, uint32_t first_switch, const struct survey_target *targets,
                size_t target_count);

/* Adds the cables that no SMP crossed, where the tables leave no doubt about their ends. */
void silent_cables_join(struct fabric *fabric, const struct survey_target *targets,
                        size_t target_count, unsigned lmc);

/* all: also ask those that no port names as its manager. */
void managers_read(struct survey *survey, bool all);
void firmware_read(struct survey *survey, bool for_job);

#endif
