/* Reads the live subnet as a job or `ibmatrix fabric` would, and says what that took.
 *
 *   bench_survey [PORT_GUID:LID]...   with these targets, or whole without any
 *   bench_survey --libibnetdisc       the topology alone, with libibnetdisc, for comparison */
#include "ibmatrix/discover.h"
#include "ibmatrix/host.h"

#include <dlfcn.h>
#include <infiniband/ibnetdisc.h>
#include <infiniband/umad.h>
#include <stdio.h>

static unsigned long mads_sent;

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
    static __typeof__(umad_send) *real_send;
    if (!real_send)
        real_send = (__typeof__(umad_send) *)dlsym(RTLD_NEXT, "umad_send");
    mads_sent++;
    return real_send(portid, agentid, umad, length, timeout_ms, retries);
}

static bool survey_first_port(char **words, size_t count, struct fabric *fabric,
                              struct error *error)
{
    host_port_list ports = {0};
    host_list_ports(NULL, &ports);
    if (!ports.count)
        return error_set(error, "no port");
    struct survey *survey = survey_open(ports.items->device, ports.items->number, error);
    struct survey_target *targets = memory_new(count, sizeof *targets);
    for (size_t i = 0; i < count; i++) {
        char *end;
        targets[i].guid = strtoull(words[i], &end, 0);
        targets[i].lid = (uint16_t)strtoul(end + (*end == ':'), NULL, 0);
    }
    bool done = survey && survey_subnet(survey, targets, count, fabric, error);
    survey_close(survey);
    free(targets);
    ARRAY_FREE(ports);
    return done;
}

int main(int argc, char **argv)
{
    int64_t start_ns = clock_now_ns();
    struct fabric fabric = {0};
    struct error error;
    if (argc == 2 && strcmp(argv[1], "--libibnetdisc") == 0) {
        struct ibnd_config config = {.max_smps = 4, .flags = IBND_CONFIG_MLX_EPI};
        ibnd_destroy_fabric(ibnd_discover_fabric(NULL, 0, NULL, &config));
    } else if (!survey_first_port(argv + 1, (size_t)argc - 1, &fabric, &error)) {
        fprintf(stderr, "bench_survey: %s\n", error.text);
        return 2;
    }
    static const char *const extents[] = {"whole", "partial", "paths"};
    printf("{\"seconds\": %.3f, \"mads\": %lu, \"nodes\": %zu, \"extent\": \"%s\"}\n",
           (double)(clock_now_ns() - start_ns) / NS_PER_S, mads_sent, fabric.nodes.count,
           fabric.subnets.count ? extents[fabric.subnets.items->extent] : "none");
    fabric_free(&fabric);
    return 0;
}
