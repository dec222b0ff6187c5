/* What is known of the host as a whole. */
#include "internal.h"

#include <unistd.h>

void host_name(char name[HOST_NAME_SIZE])
{
    memset(name, 0, HOST_NAME_SIZE);
    gethostname(name, HOST_NAME_SIZE - 1);
    text_make_printable(name);
}

void host_describe(struct roster_host *host)
{
    *host = (struct roster_host){0};
    host_name(host->name);
    host_read_ip_addresses(host);
    host->gpu_count = host_count_gpus();
}
