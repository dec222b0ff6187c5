#include "method.h"

#include <fcntl.h>
#include <unistd.h>

void cpu_watch_open(struct cpu_watch *watch)
{
    *watch =
        (struct cpu_watch){.schedstat = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC),
                           .polled_ns = clock_now_ns()};
}

void cpu_watch_close(struct cpu_watch *watch)
{
    close(watch->schedstat);
    watch->schedstat = -1;
}

void cpu_watch_note_poll(struct cpu_watch *watch, int64_t now_ns)
{
    if (now_ns - watch->polled_ns > method_timeout_ns(0) / 2)
        watch->stall_ended_ns = now_ns;
    watch->polled_ns = now_ns;
}

/* The file holds the time on a processor, the time on a run queue and the number of time slices.
 * Unlike CPU time against wall time, the second leaves out sleep that the thread chose. */
int64_t cpu_watch_waited_ns(const struct cpu_watch *watch)
{
    char text[80] = "";
    const char *second =
        pread(watch->schedstat, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    return second ? strtoll(second, NULL, 10) : 0;
}
