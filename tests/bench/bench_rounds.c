/* bench_rounds [LEAVES SPINES HOSTS_PER_LEAF ROUNDS]: what the rounds of a full scan cost rank 0,
 * in bytes and processor time. Rank 0's threads are the real ones. This file takes the place of the
 * messaging module, and answers for all other ranks at once with made-up figures. */
#include "job/runs.h"
#include "job/silent_paths.h"
#include "scan.h"
#include "workdir.h"

#include <time.h>

enum {
    PORTS_A_RANK = 8
};

static struct error error;
static struct record record;
static struct rank rank;
static atomic_bool has_ended;
static double relay_seconds, saving_seconds;

/* Only rank 0's main thread uses this. */
static struct {
    struct wire wire;
    ARRAY(struct rank_message) replies;
    uint64_t seed, bytes, connecting_bytes;
    double seconds;
} others;

static double cpu_seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void require(bool done)
{
    if (!done) {
        fprintf(stderr, "bench_rounds: %s\n", error.text);
        exit(EXIT_FAILURE);
    }
}

static double about(double value, double spread)
{
    return value * (1 + spread * random_fraction(&others.seed));
}

static struct sample_reply made_up_sample(const struct probe_step *step,
                                          const struct probe_task *task)
{
    struct sample_reply reply = {.tag = task->tag};
    struct sample *sample = &reply.sample;
    if (test_kinds[step->test].is_stream) {
        sample->gbps = (float)about(0.97 * task->goal_gbps, 0.03);
        sample->spread = (float)about(0.001, 20);
        sample->bytes = (uint64_t)about(1800, 0.5) * step->size_bytes;
        sample->checked_bytes = 1 << 20;
    } else {
        sample->usec_min = (float)about(1.5, 0.5);
        sample->usec = (float)about(sample->usec_min, 0.2);
        sample->usec_max = (float)about(sample->usec, 3);
        sample->sent = sample->answered = step->ping_count;
    }
    if (step->test == TEST_LATENCY)
        sample->bytes = sample->checked_bytes =
            (2 + 100 * (uint64_t)about(2, 1)) * step->size_bytes;
    if (step->test != TEST_PING)
        reply.wait = (struct cpu_wait){(int64_t)about(1e6, 2), (int64_t)about(1, 1e4)};
    return reply;
}

/* Each port has its buffer and key at places of its own. */
static struct probe_address made_up_address(struct address port)
{
    uint64_t seed = (uint64_t)port.member << 32 | port.worker;
    uint64_t buffer = UINT64_C(0x7f) << 40 | (random_next(&seed) & UINT64_C(0xfffffff000));
    return (struct probe_address){
        .targets[MEMORY_HOST] = {buffer, buffer + (1 << 17), random_next(&seed) & 0xffffff},
        .check_bytes = 1 << 20,
        .qp_number = (uint32_t)random_below(&others.seed, 1 << 16)};
}

static void answer(const struct message *order, struct message **reply)
{
    if (order->action == ACTION_MEASURE || order->action == ACTION_PING_MAD) {
        MESSAGE_EACH (const struct task_item, item, order)
            if (!item->only_answers)
                *MESSAGE_ADD(*reply, struct sample_reply) =
                    made_up_sample(&order->step, &item->task);
    } else if (order->action == ACTION_OFFER) {
        MESSAGE_EACH (struct connection_item, item, order) {
            item->connection.address = made_up_address(item->address);
            *MESSAGE_ADD(*reply, struct connection_item) = *item;
        }
    } else if (order->action == ACTION_RESENDS) {
        MESSAGE_EACH (const struct port_item, item, order)
            *MESSAGE_ADD(*reply, struct resends_reply) =
                (struct resends_reply){item->index, {.known = true, .lag_ns = 12 * NS_PER_MS}};
    } else if (order->action == ACTION_CPU_WAIT) {
        MESSAGE_EACH (const struct port_item, item, order)
            MESSAGE_ADD(*reply, struct cpu_reply)->index = item->index;
    }
}

void messaging_send(struct messaging *messaging, int to, void *bytes, size_t size)
{
    (void)messaging;
    others.seconds -= cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
    struct message *order = wire_unpack(&others.wire, (uint32_t)to, bytes);
    struct message *reply = message_reply_to(order);
    answer(order, &reply);
    struct rank_message *packed = ARRAY_ADD(others.replies);
    packed->rank = to;
    packed->bytes = wire_pack(&others.wire, (uint32_t)to, reply, &packed->size);
    others.bytes += size + packed->size;
    others.connecting_bytes += order->role == ROLE_CONNECT ? size + packed->size : 0;
    free(reply);
    free(order);
    free(bytes);
    others.seconds += cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
}

/* For heartbeats, which need no answer. */
void messaging_send_copy(struct messaging *messaging, int to, const void *bytes, size_t size)
{
    (void)messaging, (void)to, (void)bytes;
    others.bytes += size;
}

bool messaging_receive(struct messaging *messaging, struct rank_message *message)
{
    (void)messaging;
    if (!others.replies.count)
        return false;
    *message = others.replies.items[--others.replies.count];
    return true;
}

bool messaging_is_busy(const struct messaging *messaging)
{
    (void)messaging;
    return others.replies.count;
}

void messaging_free(struct messaging *messaging)
{
    (void)messaging;
    ARRAY_FREE(others.replies);
}

static void *relay(void *context)
{
    while (!has_ended)
        rank_relay(&rank, 10 * NS_PER_MS);
    relay_seconds = cpu_seconds(CLOCK_THREAD_CPUTIME_ID) - others.seconds;
    return context;
}

static bool save(void *folder, const struct sample *samples, size_t count)
{
    bool saved = run_folder_append(folder, &record, samples, count, &error);
    saving_seconds = cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
    return saved;
}

static void ignore_progress(void *context, size_t rounds_done)
{
    (void)context, (void)rounds_done;
}

/* Rank 0 gets no port, so that every item crosses the network. GUIDs share only their vendor. */
static struct port_worker *place_ports(void)
{
    uint32_t count = (uint32_t)record.roster.ports.count;
    struct port_worker *workers = memory_new(count, sizeof *workers);
    for (uint32_t i = 0; i < count; i++) {
        struct roster_port *port = &record.roster.ports.items[i];
        workers[i] = (struct port_worker){{1 + i / PORTS_A_RANK, i % PORTS_A_RANK}, true};
        port->rank = workers[i].address.member;
        port->has_mad = port->has_verbs = true;
        port->max_queue_pairs = 1 << 16;
        port->guid = UINT64_C(0xb83fd203) << 32 | (uint32_t)random_next(&others.seed);
        memcpy(port->gid + 8, &port->guid, sizeof port->guid);
    }
    for (uint32_t member = 0; member <= workers[count - 1].address.member; member++)
        *ARRAY_ADD(rank.members) = member;
    return workers;
}

/* Each shift is followed by its reverse, which uses the same connections, as in a real plan. */
static struct plan first_rounds(unsigned rounds)
{
    uint32_t count = (uint32_t)record.roster.ports.count;
    struct plan plan = {0};
    for (unsigned round = 0; round < rounds; round++) {
        uint32_t shift = 1 + round / 2 * (count / (rounds + 1));
        for (uint32_t src = 0; src < count; src++)
            *ARRAY_ADD(plan.pairs) = (struct pair){
                (uint16_t)src, (uint16_t)((src + (round % 2 ? count - shift : shift)) % count)};
        *ARRAY_ADD(plan.round_ends) = plan.pairs.count;
    }
    return plan;
}

int main(int argc, char **argv)
{
    unsigned given[] = {100, 100, 100, 204};
    for (size_t i = 0; argc == 5 && i < COUNT_OF(given); i++)
        given[i] = (unsigned)strtoul(argv[i + 1], NULL, 10);
    error_set(&error, "cannot make a temporary folder");
    require(workdir_enter(NULL) == 0);
    scan_prepare(&record, given[0], given[1], given[2]);
    struct run_folder *folder = run_folder_create("run", &(struct report_options){0}, &error);
    require(folder && run_folder_begin(folder, &record, &error));
    hops_build(&record.fabric, &record.hops);
    struct plan plan = first_rounds(given[3]);

    struct job_config config = {record.settings, .rank_timeout_seconds = 1e6};
    rank.config = &config;
    mailbox_init(&rank.inbox);
    for (unsigned role = 0; role < ROLE_COUNT; role++)
        mailbox_init(&rank.leader[role]);
    struct job_listener listener = {.save = save, .progress = ignore_progress, .context = folder};
    struct job job = {.rank = &rank,
                      .record = &record,
                      .started_ns = clock_now_ns(),
                      .workers = place_ports(),
                      .listener = &listener,
                      .silent_paths = silent_paths_new(&record.fabric, &record.roster)};

    double all = -cpu_seconds(CLOCK_PROCESS_CPUTIME_ID);
    double leader = -cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
    pthread_t thread;
    error_set(&error, "the scan did not finish");
    require(!pthread_create(&thread, NULL, relay, NULL) && run_scan(&job, &plan));
    has_ended = true;
    pthread_join(thread, NULL);
    leader += cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
    all += cpu_seconds(CLOCK_PROCESS_CPUTIME_ID) - others.seconds;

    double each = (double)plan.pairs.count;
    printf("%zu ports, %u rounds, %zu measurements. For each port and round:\n",
           record.roster.ports.count, given[3], record.results.all.count);
    printf("  %-28s %6.0f\n", "bytes through rank 0", (double)others.bytes / each);
    printf("  %-28s %6.0f\n", "  of those, for connecting", (double)others.connecting_bytes / each);
    printf("  %-28s %6.2f us\n", "leader thread", leader * 1e6 / each);
    printf("  %-28s %6.2f us\n", "saving thread", saving_seconds * 1e6 / each);
    printf("  %-28s %6.2f us\n", "main thread", relay_seconds * 1e6 / each);
    printf("  %-28s %6.2f us\n", "connecting thread",
           (all - leader - relay_seconds - saving_seconds) * 1e6 / each);
    run_folder_close(folder);
    workdir_remove("run");
    return workdir_leave(NULL);
}
