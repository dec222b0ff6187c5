/* The outputs that are made from a diagnosis. Each only writes; its caller checks the stream. */
#ifndef IBMATRIX_REPORT_WRITERS_H
#define IBMATRIX_REPORT_WRITERS_H

#include "ibmatrix/report.h"
#include "tally.h"

typedef void report_writer(FILE *stream, const struct report *report);
report_writer write_ports_csv, write_links_csv, write_switch_pairs_csv, write_root_guids,
    write_compute_guids, write_bad_hosts, write_good_hosts, write_ping_csv, write_latency_csv,
    write_bandwidth_csv, write_matrix_json, write_metrics;

/* The text of report.json; for NULL, that of a run that has not ended. The caller frees it. */
char *report_json_text(const struct report *report);
void summary_print(FILE *stream, const struct report *report, const struct report_options *options);
report_writer summary_print_tests, summary_print_fabric;
void comparison_write_json(FILE *stream, const struct comparison *comparison);

enum host_health {
    HOST_UNPROVEN,
    HOST_GOOD,
    HOST_BAD
};
/* By roster host: enum host_health. The caller frees it. */
uint8_t *hosts_judge(const struct report *report);

/* Link directions that the run's pairs could cross, and those that it did. */
size_t coverage_directions(const struct coverage *coverage);
size_t coverage_tested(const struct report *report);
/* A few hosts cannot fill many uplinks, and a link may be slow above what it was given. Counts the
 * link directions that sprayed flows loaded to less than the threshold. */
size_t coverage_partly_loaded(const struct report *report, double *least_percent);
/* What should have been tested and was not. The caller frees the array, but not its texts. */
typedef ARRAY(const char *) missed_list;
missed_list coverage_missed(const struct report *report);
/* What the verdict is limited to, as a sentence without its stop, or NULL. */
const char *coverage_scope(const struct report *report);

#endif
