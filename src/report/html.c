/* report.html. */
#include "ibmatrix/report.h"

void report_write_html(FILE *stream, const struct record *record, const struct diagnosis *diagnosis,
                       const char *report_json)
{
    (void)record;
    fprintf(stream, "<!DOCTYPE html>\n<meta charset=\"utf-8\">\n<title>ibmatrix: %s</title>\n<pre>",
            verdict_names[diagnosis->verdict]);
    for (const char *at = report_json; *at; at++)
        fprintf(stream, *at == '<' || *at == '&' ? "&#%d;" : "%c", *at);
    fputs("</pre>\n", stream);
}
