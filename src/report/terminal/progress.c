#include "ibmatrix/report.h"
#include "terminal.h"

enum {
    BAR_WIDTH = 24
};

void progress_start(struct progress *progress, const struct report_options *options,
                    const char *activity, size_t total)
{
    int64_t now_ns = clock_now_ns();
    *progress = (struct progress){options, activity, total, now_ns, now_ns};
}

void progress_update(struct progress *progress, size_t done)
{
    int64_t now_ns = clock_now_ns(), elapsed_ns = now_ns - progress->started_ns;
    bool as_bar = progress->options->color;
    /* Plain lines thin out, so that a night's soak does not fill a log. */
    int64_t pause_ns =
        as_bar ? 100 * NS_PER_MS : LESSER(2 * NS_PER_S + elapsed_ns / 4, 300 * NS_PER_S);
    if (progress->options->quiet || !done || done >= progress->total ||
        now_ns - progress->shown_ns < pause_ns)
        return;
    progress->shown_ns = now_ns;
    double share = (double)done / (double)progress->total;
    struct words left =
        words_time(GREATER((double)elapsed_ns / NS_PER_US * (1 - share) / share, 1e6));
    if (as_bar) {
        char bar[BAR_WIDTH + 1] = {0};
        memset(bar, '#', (size_t)(share * BAR_WIDTH));
        fprintf(stderr, "\r\033[K%s [\033[32m%-*s\033[0m] %d%%, %s left", progress->activity,
                BAR_WIDTH, bar, (int)(100 * share), left.text);
    } else {
        fprintf(stderr, "%s: %s of %s, about %s left\n", progress->activity, words_count(done).text,
                words_count(progress->total).text, left.text);
    }
}

void progress_finish(struct progress *progress)
{
    if (progress->shown_ns != progress->started_ns && progress->options->color)
        fputs("\r\033[K", stderr);
}
