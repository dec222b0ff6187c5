#include "option_table.h"

#define FIELD(member) offsetof(struct options, member)

enum {
    FOR_REPORTS = FOR_RUN | FOR_FABRIC | FOR_ANALYZE,
    FOR_LIVE = FOR_RUN | FOR_FABRIC | FOR_PLAN,
    FOR_SCHEDULES = FOR_RUN | FOR_PLAN,
    FOR_JUDGING = FOR_RUN | FOR_ANALYZE,
};

static const char *const routing_choices[] = {"auto", "static", "adaptive", NULL};

const struct option_row option_rows[] = {
    {"tests", "LIST", FOR_RUN, FIELD(settings.tests), option_name_set,
     .help = "Of ping, latency, bandwidth and load. Default: the first three.",
     .names = test_names},
    {"quick", NULL, FOR_SCHEDULES, FIELD(settings.quick), option_flag,
     .help = "Cover every link instead of every pair."},
    {"pairs", "FILE", FOR_SCHEDULES, FIELD(pairs), option_text,
     .help = "Test only these pairs: two ports, hosts or host ranges a line."},
    {"link", "PLACES", FOR_RUN, FIELD(settings.links), option_links,
     .help = "Test only these cables, both ways, as in 'leaf1[3],node01:mlx5_0:1'. One that is "
             "down is a fault."},
    {"device", "LIST", FOR_LIVE | FOR_NODE, FIELD(settings.devices), option_devices,
     .help = "Use only these ports, as in mlx5_0,mlx5_1:2, which every host must have. ^LIST "
             "leaves ports out. Default: all but front-end and NVLink management ports."},
    {"rails", "WHICH", FOR_SCHEDULES, FIELD(settings.same_rail_only), option_rails,
     .help = "'same' pairs only ports of the same rail. Default: all."},
    {"size", "LIST", FOR_JUDGING, FIELD(settings.sizes), option_sizes,
     .help = "Message sizes, as in 64K, 8,1M or 8:4M for a doubling sweep. Default: 8 for latency "
             "and 64K for bandwidth."},
    {"bidirectional", NULL, FOR_SCHEDULES, FIELD(settings.bidirectional), option_flag,
     .help = "Stream both ways at once. Each direction is reported by itself."},
    {"duration", "TIME", FOR_RUN, FIELD(settings.load_seconds), option_seconds,
     .help = "How long the load test lasts, as in 30, 10m or 2h. Default: 5 seconds. With "
             "--link, it soaks those cables."},
    {"watch", "TIME", FOR_RUN, FIELD(settings.watch_seconds), option_seconds,
     .help = "For this long, ping over every link each second and read the counters, at under "
             "1 Mb/s a port. Prints each fault when it happens."},
    {"pings", "COUNT", FOR_RUN, FIELD(settings.ping_count), option_count,
     .help = "Pings for each pair. Default: 3.", .least = 1, .most = 255},
    {"transport", "NAME", FOR_RUN, FIELD(settings.transport), option_name,
     .help = "verbs (the default), or mpi to test whatever network MPI uses.",
     .names = transport_names},
    {"memory", "WHERE", FOR_RUN | FOR_NODE, FIELD(settings.memory), option_name,
     .help = "host (the default), or gpu to stream between the memories of the GPUs nearest to "
             "the adapters.",
     .names = memory_names},
    {"qps", "COUNT", FOR_RUN, FIELD(settings.queue_pairs), option_count,
     .help = "Queue pairs for each peer. Default: one for each 400 Gb/s of the fastest port.",
     .least = 1, .most = QUEUE_PAIRS_MAX},
    {"sl", "LEVEL", FOR_RUN, FIELD(settings.service_level), option_count,
     .help = "The service level. Default: 0.", .most = 15},
    {"pkey", "KEY", FOR_RUN | FOR_NODE, FIELD(settings.pkey), option_count,
     .help = "The partition, as in 0x8001. Default: one that each pair shares.", .least = 1,
     .most = 0xffff},
    {"gid-index", "INDEX", FOR_RUN | FOR_NODE, FIELD(settings.gid_index), option_count,
     .help = "The GID to send from. Default: each port picks its own.", .most = 255},
    {"mtu", "BYTES", FOR_RUN, FIELD(settings.mtu_bytes), option_mtu,
     .help = "The largest packet, 256 to 4096. Default: the smaller of each pair's."},
    {"tclass", "CLASS", FOR_RUN, FIELD(settings.traffic_class), option_count,
     .help = "The traffic class (RoCE's DSCP times four). Default: NCCL_IB_TC, "
             "UCX_IB_TRAFFIC_CLASS or 0.",
     .most = 255},
    {"time-limit", "TIME", FOR_RUN, FIELD(time_limit_seconds), option_seconds,
     .help = "Start no round after this long, and report what was measured."},
    {"rank-timeout", "TIME", FOR_RUN, FIELD(rank_timeout_seconds), option_seconds,
     .help = "End the job when a rank is silent for this long. Default: 15 seconds."},
    {"hosts", "FILE", FOR_RUN, FIELD(hosts), option_text,
     .help = "A machinefile of the hosts that should be there. An absent one is a fault."},

    {"topology", "FILE", FOR_LIVE | FOR_ANALYZE, FIELD(topology), option_text,
     .help = "Read ibnetdiscover or iblinkinfo output, opensm-subnet.lst or Slurm's topology.conf "
             "instead of "
             "the live subnet."},
    {"routes", "PATH", FOR_LIVE | FOR_ANALYZE, FIELD(routes), option_text,
     .help = "Forwarding tables to go with --topology: a file or a folder of them, from ibroute, "
             "dump_fts or OpenSM."},
    {"node-name-map", "FILE", FOR_LIVE | FOR_ANALYZE, FIELD(node_name_map), option_text,
     .help = "Names for nodes, by GUID, as the stock diagnostics take them."},
    {"cabling", "FILE", FOR_REPORTS, FIELD(cabling), option_text,
     .help = "The cabling plan: a CSV file, ibdiagnet's .topo or a topology. A missing, misplaced "
             "or slower cable is a fault."},
    {"m-key", "KEY", FOR_LIVE, FIELD(m_key), option_text,
     .help = "The subnet's management key, or the subnet manager's guid2mkey file."},
    {"vs-key", "KEY", FOR_RUN | FOR_FABRIC, FIELD(vs_key), option_text,
     .help = "The vendor key, or the guid2vskey file, for bit errors and cables' serials."},
    {"sm-log", "FILE", FOR_REPORTS, FIELD(sm_log), option_text,
     .help = "OpenSM's log, to learn which routing engine it really used."},
    {"from", "PORT", FOR_FABRIC, FIELD(from), option_text,
     .help = "With --to, print the path each way. A port is a name, a GUID or a LID."},
    {"to", "PORT", FOR_FABRIC, FIELD(to), option_text, .help = "The other end for --from."},

    {"expect", "RATE", FOR_JUDGING | FOR_NODE, FIELD(settings.expect_gbps), option_rate,
     .help = "The healthy rate, as in 50Mb/s or 12.5GB/s. Default: worked out from the links."},
    {"threshold", "PERCENT", FOR_JUDGING | FOR_NODE, FIELD(settings.threshold_percent),
     option_percent, .help = "Below this share of the expected rate, a pair is slow. Default: 90."},
    {"routing", "KIND", FOR_JUDGING | FOR_PLAN, FIELD(settings.routing), option_name,
     .help = "static or adaptive. Default: auto, which infers it from port counters.",
     .names = routing_choices},
    {"fat-tree", NULL, FOR_REPORTS, FIELD(settings.must_be_fat_tree), option_flag,
     .help = "Make any departure from a fat tree a fault."},
    {"known", "FILE", FOR_REPORTS | FOR_NODE, FIELD(known), option_text,
     .help = "Accepted oddities, which become notes: kind, place and reason, one a line."},

    {"out", "DIR", FOR_REPORTS | FOR_NODE, FIELD(out), option_text,
     .help = "The run folder. Default: a new dated one, but none for node. An earlier run is never "
             "overwritten."},
    {"json", NULL, FOR_REPORTS | FOR_DIFF, FIELD(report.json), option_flag,
     .help = "Print JSON instead of text."},
    {"quiet", NULL, FOR_REPORTS | FOR_NODE, FIELD(report.quiet), option_flag,
     .help = "Print only faults and warnings."},
    {"color", NULL, FOR_REPORTS | FOR_DIFF, FIELD(report.color), option_flag,
     .help = "Use colour and a progress bar, even under mpiexec."},
    {"metrics", "FILE", FOR_REPORTS, FIELD(report.metrics_path), option_text,
     .help = "Also write metrics for node_exporter's textfile collector."},
    {"matrices", NULL, FOR_JUDGING, FIELD(report.large_matrices), option_flag,
     .help = "Write the square matrices even above 4,096 ports."},
};

const size_t option_row_count = COUNT_OF(option_rows);
_Static_assert(COUNT_OF(option_rows) <= 64, "struct options has one bit for each");
