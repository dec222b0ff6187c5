#include "fabric_case.h"

#include "diagnose/checks.h"
#include "tree.h"

#include <stdio.h>

struct record case_record;
struct diagnosis case_diagnosis;

int case_teardown(void **state)
{
    (void)state;
    diagnosis_free(&case_diagnosis);
    record_free(&case_record);
    case_record = (struct record){0};
    return 0;
}

struct fabric *case_tree(unsigned leaves, unsigned spines, unsigned hosts_per_leaf)
{
    case_teardown(NULL);
    tree_build(&case_record.fabric, leaves, spines, hosts_per_leaf);
    return &case_record.fabric;
}

uint32_t case_index(const char *node_name, unsigned number)
{
    uint32_t port = tree_port(&case_record.fabric, node_name, number);
    assert_int_not_equal(port, NONE);
    return port;
}

struct fabric_port *case_port(const char *node_name, unsigned number)
{
    return &case_record.fabric.ports.items[case_index(node_name, number)];
}

struct fabric_node *case_node(const char *node_name)
{
    return fabric_node_of(&case_record.fabric, case_index(node_name, 0));
}

void case_unplug(const char *node_name, unsigned number)
{
    struct fabric_port *near = case_port(node_name, number);
    struct fabric_port *far = &case_record.fabric.ports.items[near->peer];
    near->peer = far->peer = NONE;
    near->state = far->state = PORT_DOWN;
}

void case_run_on(const unsigned *hosts, size_t count)
{
    case_record.settings.tests = 1U << TEST_PING;
    ARRAY_FREE(case_record.roster.ports);
    for (size_t i = 0; i < count; i++)
        ARRAY_ADD(case_record.roster.ports)->fabric_port =
            fabric_port_of(&case_record.fabric, hosts[i], 1);
}

static void print_findings(void)
{
    ARRAY_EACH (finding, case_diagnosis.findings.all)
        print_error("%s: %s | %s\n", finding->kind, finding->message,
                    finding->detail ? finding->detail : "");
}

void case_expect(const char *wanted)
{
    diagnosis_free(&case_diagnosis);
    diagnose_fabric(&case_record, &case_diagnosis);
    if (!wanted)
        return;
    char found[4096] = "";
    ARRAY_EACH (finding, case_diagnosis.findings.all)
        if (finding->severity != SEVERITY_NOTE)
            snprintf(found + strlen(found), sizeof found - strlen(found), "%s%s:%s",
                     *found ? " " : "", severity_names[finding->severity], finding->kind);
    if (strcmp(found, wanted) != 0)
        print_findings();
    assert_string_equal(found, wanted);
}

const struct finding *case_finding(const char *kind, const char *text)
{
    ARRAY_EACH (finding, case_diagnosis.findings.all)
        if (!strcmp(finding->kind, kind) &&
            (strstr(finding->message, text) || (finding->detail && strstr(finding->detail, text))))
            return finding;
    print_findings();
    fail_msg("no %s finding says '%s'", kind, text);
    abort();
}
