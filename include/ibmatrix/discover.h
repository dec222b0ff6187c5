/* Reading a live subnet through one local port. Only Gets are sent, and few at a time. */
#ifndef IBMATRIX_DISCOVER_H
#define IBMATRIX_DISCOVER_H

#include "ibmatrix/keys.h"
#include "ibmatrix/record.h"

/* One thread uses a survey, and no other thread of the process reads that port's MADs meanwhile.
 * Requests and answers are plain data, because the port may belong to another rank. */
struct survey;

struct survey *survey_open(const char *device, unsigned port, struct error *error);
/* Before survey_subnet. The table of vendor keys must outlive the survey. */
void survey_add_m_key(struct survey *survey, struct key_entry entry);
void survey_use_vendor_keys(struct survey *survey, const struct key_table *keys);
void survey_close(struct survey *survey);
/* From now on, survey_subnet reads the whole subnet however few its targets are. */
void survey_want_whole(struct survey *survey);

/* A port of the job, which may or may not lie on this subnet. */
struct survey_target {
    uint64_t guid;
    uint16_t lid;
    /* Optional. With these, a target is placed even when its own cable lets no SMP through. */
    uint8_t number;
    uint64_t node_guid;
    char name[HOST_NAME_SIZE];
};

/* Fills an empty fabric with this port's subnet and its tables. With no targets that is all of
 * it. When the targets are a small part of it, only their paths are read (EXTENT_PATHS); every
 * target that lies on the subnet is in the result either way. A cable that is up but
 * drops everything has peer_silent at its ends, which are joined where the tables allow only one
 * way; the extent is then EXTENT_PARTIAL. Fails when SMPs are refused. */
bool survey_subnet(struct survey *survey, const struct survey_target *targets, size_t target_count,
                   struct fabric *fabric, struct error *error);

struct survey_counters {
    uint16_t lid;
    uint8_t number;
    struct counter_reading reading; /* out: valid, seconds and values */
    bool has_pkey_index;            /* else it is asked in the default partition */
    uint16_t pkey_index;
    bool is_brief; /* give up soon, since another port can ask instead */
};
/* Needs no survey_subnet and no SMPs. A port that does not answer has nothing valid. */
void survey_read_counters(struct survey *survey, struct survey_counters *items, size_t count);

/* A query of one port's bit errors, or of its module. */
struct survey_physical {
    uint64_t m_key, vendor_key;
    uint16_t lid, pkey_index;
    uint8_t number, lanes;
    bool has_pkey_index, is_switch, is_mellanox, wants_module;
    bool answered; /* out, with one of the next two */
    struct phy_reading reading;
    struct module_reading module;
};
struct survey_physical survey_physical_query(const struct fabric *fabric, uint32_t port,
                                             const struct management_keys *keys, bool wants_module);
/* Needs no survey_subnet. */
void survey_read_physical(struct survey *survey, struct survey_physical *items, size_t count);
/* Keeps the answer, if there was one. */
void survey_physical_store(const struct survey_physical *item, struct physical *physical);

/* Asks a switch that survey_subnet found for its table entry for lid, or, where lid is 0, for the
 * state of its port. Questions that one MAD can answer share it. */
struct survey_question {
    uint64_t node_guid;
    uint16_t lid;
    uint8_t number;
    bool answered;  /* out */
    uint8_t answer; /* out: an out port, or an enum port_state */
};
void survey_ask_again(struct survey *survey, struct survey_question *items, size_t count);

#endif
