/* A topology as a file tells it. Every format lists a cable from both ends, so building the
 * fabric from the draft also proves that the file is whole. */
#ifndef IBMATRIX_FORMATS_DRAFT_H
#define IBMATRIX_FORMATS_DRAFT_H

#include "ibmatrix/fabric.h"
#include "lines.h"

enum {
    SUBNETS_MAX = 256
};

struct draft_node {
    struct fabric_node facts;
    size_t line;
};

/* What one line says of a port, or of the ports up to last_number. A later line replaces it. */
struct draft_port {
    struct fabric_port facts; /* node is the draft's index */
    uint8_t last_number, peer_number;
    uint64_t peer_key; /* 0: says nothing of a cable */
    size_t line;
};

/* A key is whatever identifies a node within a subnet in that format, and is never 0. */
struct draft {
    struct lines *lines;
    ARRAY(struct fabric_subnet) subnets;
    ARRAY(struct draft_node) nodes;
    ARRAY(struct draft_port) ports;
    struct map node_by_key;
    uint16_t subnet; /* to which nodes are being added */
    uint32_t nodes_in[SUBNETS_MAX];
    bool saved; /* written by ibmatrix, so an impossible fabric is what it saw */
};

/* Each fails through the draft's lines. */
bool draft_enter_subnet(struct draft *draft, unsigned subnet);
uint32_t draft_find_node(const struct draft *draft, uint64_t key);
uint32_t draft_add_node(struct draft *draft, uint64_t key, const struct fabric_node *facts);
/* Raises the node's port count as needed. */
bool draft_add_port(struct draft *draft, struct draft_port port);
/* Gives a switch's port 0 its address. */
bool draft_address_switch(struct draft *draft, uint32_t node, uint64_t guid, unsigned lid,
                          unsigned lmc);
bool draft_build(struct draft *draft, struct fabric *fabric);
void draft_free(struct draft *draft);

/* Reads "4xEDR" or "4x EDR". What a tool could not name, it prints as question marks. */
bool draft_scan_rate(char **cursor, struct fabric_port *port);

/* Each reader starts at the current line, which its recogniser has accepted. */
bool netdiscover_recognises(char *line);
void netdiscover_read(struct draft *draft);
bool port_list_recognises(char *line);
void port_list_read(struct draft *draft);
bool subnet_list_recognises(char *line);
void subnet_list_read(struct draft *draft);
bool link_info_recognises(char *line);
void link_info_read(struct draft *draft);
bool slurm_recognises(char *line);
void slurm_read(struct lines *lines, struct fabric *fabric);

/* Tries them all on the current line. Returns whether one took the file, even if it then failed. */
bool topology_read_if_recognised(struct lines *lines, struct fabric *fabric);

#endif
