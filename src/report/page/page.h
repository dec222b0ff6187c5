/* The data behind report.html. analysis/page/types.d.ts describes it as the page sees it. */
#ifndef IBMATRIX_REPORT_PAGE_H
#define IBMATRIX_REPORT_PAGE_H

#include "../json.h"
#include "ibmatrix/report.h"
#include "ibmatrix/standing.h"

/* analysis/page, put together at build time. */
extern const char html_page[];

/* Bulk numbers, as text that needs no escaping. Empty when zeroed. */
typedef ARRAY(char) html_digits;
/* Five bits a character; small numbers take one. */
void html_put_count(html_digits *digits, uint64_t count);
/* Three characters, on a logarithmic scale that keeps four digits. */
void html_put_value(html_digits *digits, double value);
/* Moves the digits into the object. */
void html_add_digits(cJSON *object, const char *key, html_digits *digits);

/* The order of the heatmaps' rows and columns: the tested ports by rail and switch. */
struct html_axis {
    const struct roster *roster;
    uint32_t *port_at;  /* by position; the untested ports follow the others */
    uint32_t *position; /* by roster port */
    uint32_t *group;    /* by position */
    uint32_t count, group_count;
};

/* Also adds "ports" and "groups". */
void html_add_axis(cJSON *data, const struct fabric *fabric, const struct roster *roster,
                   struct html_axis *axis);
void html_axis_free(struct html_axis *axis);
/* "nodes", "cables" and "routes". */
void html_add_fabric(cJSON *data, const struct fabric *fabric, const struct diagnosis *diagnosis,
                     const struct html_axis *axis);
/* "matrices" and "sweeps". */
void html_add_results(cJSON *data, const struct results *results, const struct diagnosis *diagnosis,
                      const struct html_axis *axis);
/* Of one test at one size. */
cJSON *html_matrix(const struct results *results, struct measurement_span span,
                   const struct diagnosis *diagnosis, const struct html_axis *axis);

#endif
