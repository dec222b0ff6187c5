/* Saves a cabling plan as a CSV file that formats_read_cabling reads back the same. */
#include "ibmatrix/formats.h"

/* The apostrophe keeps a spreadsheet from taking a name for a formula. The reader drops it. */
static void write_cell(FILE *stream, const char *text)
{
    fputs(*text && strchr("=+-@'", *text) ? "\"'" : "\"", stream);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    fputs("\",", stream);
}

void formats_write_cabling(FILE *stream, const cabling_plan *plan)
{
    fputs("device_a,port_a,rack_a,guid_a,device_b,port_b,rack_b,guid_b,label,data_gbps\n", stream);
    ARRAY_EACH (cable, *plan) {
        for (const struct planned_end *end = cable->ends; end < cable->ends + 2; end++) {
            write_cell(stream, end->device);
            write_cell(stream, end->port);
            write_cell(stream, end->rack);
            if (end->guid)
                fprintf(stream, GUID_FORMAT, end->guid);
            fputc(',', stream);
        }
        write_cell(stream, cable->label);
        if (cable->gbps > 0)
            fprintf(stream, "%.17g", cable->gbps);
        fputc('\n', stream);
    }
}
