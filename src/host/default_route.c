/* Reads the kernel's main routing table. */
#include "internal.h"

#include <net/route.h>
#include <stdio.h>

/* The columns of a table's lines. Numbers are in hexadecimal, but for IPv4's metric. */
struct route_table {
    const char *path;
    unsigned interface, mask, flags, metric;
    int metric_base;
};

static struct interface_name best_default(const struct route_table *table)
{
    struct interface_name best = {""};
    FILE *file = fopen(table->path, "re");
    if (!file)
        return best;
    unsigned long best_metric = ULONG_MAX;
    for (char line[256]; fgets(line, sizeof line, file);) {
        char *columns[10], *rest = line;
        size_t count = 0;
        while (count < COUNT_OF(columns) && (columns[count] = strtok_r(NULL, " \t\n", &rest)))
            count++;
        if (count < COUNT_OF(columns) || columns[table->mask][strspn(columns[table->mask], "0")])
            continue;
        unsigned long metric = strtoul(columns[table->metric], NULL, table->metric_base);
        if (!(strtoul(columns[table->flags], NULL, 16) & RTF_REJECT) && metric < best_metric) {
            best_metric = metric;
            TEXT_COPY(best.text, columns[table->interface]);
        }
    }
    fclose(file);
    return best;
}

struct interface_name host_default_route(void)
{
    static const struct route_table ipv4 = {"/proc/net/route", 0, 7, 3, 6, 10};
    static const struct route_table ipv6 = {"/proc/net/ipv6_route", 9, 1, 8, 5, 16};
    struct interface_name name = best_default(&ipv4);
    return *name.text ? name : best_default(&ipv6);
}
