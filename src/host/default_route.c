/* Reads the kernel's main routing table. */
#include "internal.h"

#include <net/route.h>
#include <stdio.h>

/* The columns of a table's lines. Numbers are in hexadecimal, but for IPv4's metric. */
struct route_table {
    const char *path;
    unsigned interface, mask, flags, metric;
    bool is_ipv4;
};

static struct default_route best_default(const struct route_table *table)
{
    struct default_route best = {"", 0};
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
        unsigned long metric = strtoul(columns[table->metric], NULL, table->is_ipv4 ? 10 : 16);
        if (!(strtoul(columns[table->flags], NULL, 16) & RTF_REJECT) && metric < best_metric) {
            best_metric = metric;
            best.gateway = table->is_ipv4 ? (uint32_t)strtoul(columns[2], NULL, 16) : 0;
            TEXT_COPY(best.interface, columns[table->interface]);
        }
    }
    fclose(file);
    return best;
}

struct default_route host_default_route(void)
{
    static const struct route_table ipv4 = {"/proc/net/route", 0, 7, 3, 6, true};
    static const struct route_table ipv6 = {"/proc/net/ipv6_route", 9, 1, 8, 5, false};
    struct default_route route = best_default(&ipv4);
    return *route.interface ? route : best_default(&ipv6);
}
