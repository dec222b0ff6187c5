/* A fabric that a test changes and then has checked. The fixtures free it. */
#ifndef TESTS_FABRIC_CASE_H
#define TESTS_FABRIC_CASE_H

#include "ibmatrix/diagnose.h"
#include "unit.h"

extern struct record case_record;
extern struct diagnosis case_diagnosis;

#define FABRIC_TEST(name) cmocka_unit_test_teardown(name, case_teardown)
int case_teardown(void **state);

/* Starts anew with tree_build's tree, as `ibmatrix fabric` would see it. */
struct fabric *case_tree(unsigned leaves, unsigned spines, unsigned hosts_per_leaf);
uint32_t case_index(const char *node_name, unsigned number);
struct fabric_port *case_port(const char *node_name, unsigned number);
struct fabric_node *case_node(const char *node_name);
void case_unplug(const char *node_name, unsigned number);
/* Makes it a run on the hosts with these numbers. */
void case_run_on(const unsigned *hosts, size_t count);

/* Checks the fabric. wanted lists its faults and warnings in order, as in "fault:routing-hole",
 * or is NULL for any. */
void case_expect(const char *wanted);
/* The finding of this kind whose message or detail holds the text. */
const struct finding *case_finding(const char *kind, const char *text);

#endif
