#include "ibmatrix/events.h"
#include "ibmatrix/words.h"

#include <math.h>
#include <time.h>

enum {
    /* Beyond so many components at fault, further ones tell nothing new. */
    EVENTS_MAX = 4096,
    SPANS_KEPT = 10
};

struct event {
    size_t remark;
    char *message, *detail;             /* of the first finding, without times */
    struct time_span spans[SPANS_KEPT]; /* a ring of the latest */
    unsigned count;
    double first_seconds;
    struct sighting latest;
    bool is_open, outlasted_watch;
};

static struct words time_text(const struct event_log *log, double seconds)
{
    struct words text;
    time_t time = (time_t)round(log->zero_unix_seconds + seconds);
    strftime(text.text, sizeof text.text, "%FT%TZ", gmtime_r(&time, &(struct tm){0}));
    return text;
}

/* Probes come a second apart, so a fault is on average a second longer than its losses. */
static double length_of(struct time_span span)
{
    return round(span.last - span.first + 1);
}

static struct words length_text(struct time_span span)
{
    double seconds = length_of(span);
    return seconds < 120 ? words_format("%.0f s", seconds) : words_time(1e6 * seconds);
}

static struct time_span *latest_span(struct event *event)
{
    return &event->spans[(event->count - 1) % SPANS_KEPT];
}

static void print(struct event_log *log, double seconds, const char *label, const char *text)
{
    char *line = text_format("%s  %-5s  %s", time_text(log, seconds).text, label, text);
    text_make_printable(line);
    char *lines = text_format("%s%s%s", log->unprinted ? log->unprinted : "",
                              log->unprinted ? "\n" : "", line);
    free(line);
    free(log->unprinted);
    log->unprinted = lines;
}

static void drop_evidence(struct finding *finding, const char *const *keys)
{
    size_t kept = 0;
    ARRAY_EACH (evidence, finding->evidence) {
        if (settings_find_name(keys, evidence->key) == NONE)
            finding->evidence.items[kept++] = *evidence;
        else
            free(evidence->text);
    }
    finding->evidence.count = kept;
}

static void state_times(struct event_log *log, struct event *event)
{
    static const char *const keys[] = {"events",     "first_seconds", "last_seconds",
                                       "first_time", "last_time",     NULL};
    struct finding *finding = &log->remarks->all.items[event->remark];
    struct time_span span = *latest_span(event);
    struct words first = time_text(log, event->first_seconds);
    struct words when =
        event->count > 1         ? words_format("%u times, first at %s", event->count, first.text)
        : event->outlasted_watch ? words_format("from %s on", first.text)
        : event->latest.lasts && !event->is_open
            ? words_format("at %s, for about %s", first.text, length_text(span).text)
            : words_format("at %s", first.text);
    free(finding->message);
    finding->message = text_format("%s (%s)", event->message, when.text);
    finding_detail(finding, "%s", event->detail);
    for (unsigned i = event->count - LESSER(event->count, SPANS_KEPT), from = i;
         event->count > 1 && i < event->count; i++)
        finding_append(finding, "%s%s%s%s%s", i == from ? "The latest: " : "",
                       time_text(log, event->spans[i % SPANS_KEPT].first).text,
                       event->latest.lasts ? " for " : "",
                       event->latest.lasts ? length_text(event->spans[i % SPANS_KEPT]).text : "",
                       i + 1 < event->count ? "," : ".");
    drop_evidence(finding, keys);
    finding_number(finding, "events", event->count);
    finding_number(finding, "first_seconds", round(event->first_seconds * 10) / 10);
    finding_number(finding, "last_seconds", round(span.last * 10) / 10);
    finding_text(finding, "first_time", "%s", first.text);
    finding_text(finding, "last_time", "%s", time_text(log, span.last).text);
}

/* The same for both directions of a cable, and for whatever is wrong with it. */
static uint64_t key_of(const struct finding *finding)
{
    uint64_t key = finding->where.count ? 0 : text_hash(finding->kind);
    ARRAY_EACH (place, finding->where)
        key += text_hash(place_label(*place).text);
    return key;
}

/* Puts a copy of the finding into the event's place among the remarks. */
static void adopt(struct event_log *log, struct event *event, const struct finding *finding)
{
    struct findings copy = {0};
    findings_append_copies(&copy, &(struct findings){{(struct finding *)finding, 1, 1}});
    struct finding *remark = &log->remarks->all.items[event->remark], replaced = *remark;
    *remark = copy.all.items[0];
    copy.all.items[0] = replaced;
    findings_free(&copy);
    free(event->message);
    free(event->detail);
    event->message = text_format("%s", finding->message);
    event->detail = text_format("%s", finding->detail ? finding->detail : "");
}

uint32_t events_note(struct event_log *log, const struct finding *finding, struct sighting sighting)
{
    uint32_t index = map_get(&log->by_places, key_of(finding));
    bool is_new = index == NONE;
    if (is_new && log->events.count == EVENTS_MAX)
        return NONE;
    if (is_new) {
        index = (uint32_t)log->events.count;
        map_put(&log->by_places, key_of(finding), index);
        *ARRAY_ADD(log->events) =
            (struct event){.remark = log->remarks->all.count, .first_seconds = sighting.when.first};
        ARRAY_ADD(log->remarks->all);
    }
    struct event *event = &log->events.items[index];
    bool is_worse = is_new || finding->severity < log->remarks->all.items[event->remark].severity;
    if (is_worse)
        adopt(log, event, finding);
    /* Counters and tallies look back, and may only confirm what probes have shown. */
    bool is_known = !is_new && !sighting.lasts && sighting.when.first <= latest_span(event)->last;
    bool goes_on = event->is_open && event->latest.lasts == sighting.lasts;
    if (!is_known && !goes_on) {
        event->spans[event->count++ % SPANS_KEPT] = sighting.when;
        event->latest = sighting;
        event->is_open = true;
    }
    if (is_worse || (!is_known && !goes_on))
        print(log, sighting.when.first, finding->severity == SEVERITY_FAULT ? "FAULT" : "WARN",
              finding->message);
    if (event->latest.lasts == sighting.lasts)
        events_extend(log, index, sighting.when.last);
    state_times(log, event);
    return index;
}

void events_extend(struct event_log *log, uint32_t index, double last_seconds)
{
    struct time_span *span = latest_span(&log->events.items[index]);
    span->last = GREATER(span->last, last_seconds);
}

static void end(struct event_log *log, struct event *event)
{
    event->is_open = false;
    state_times(log, event);
    if (!event->latest.lasts || event->outlasted_watch)
        return;
    struct time_span span = *latest_span(event);
    char *text = text_format("after about %s: %s", length_text(span).text, event->message);
    print(log, span.last + 1, "OVER", text);
    free(text);
}

void events_advance(struct event_log *log, double now_seconds)
{
    ARRAY_EACH (event, log->events)
        if (event->is_open && now_seconds > latest_span(event)->last + event->latest.quiet_seconds)
            end(log, event);
}

void events_finish(struct event_log *log, double last_probe_seconds)
{
    ARRAY_EACH (event, log->events) {
        if (!event->is_open)
            continue;
        event->outlasted_watch =
            event->latest.lasts && latest_span(event)->last >= last_probe_seconds;
        end(log, event);
    }
}

void events_free(struct event_log *log)
{
    ARRAY_EACH (event, log->events) {
        free(event->message);
        free(event->detail);
    }
    ARRAY_FREE(log->events);
    map_free(&log->by_places);
    free(log->unprinted);
}
