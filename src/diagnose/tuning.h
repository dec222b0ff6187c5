/* Every tuning constant of the traffic diagnosis, with its reason. Costs, gains and scores are
 * natural logarithms of odds: 2.3 is ten to one, and 7 is a thousand to one. */
#ifndef DIAGNOSE_TUNING_H
#define DIAGNOSE_TUNING_H

/* ---- What is expected ---- */

/* From this size up, a stream fills its links on any host. */
static const unsigned streaming_bytes = 64 * 1024;
/* Smaller messages are bound by the links too, if most pairs reach this share of the link rate. */
static const double link_bound_share = 0.95;
/* No sound measurement beats a true ceiling by this much, so the ceiling was misread. */
static const double disproving_factor = 1.15;
/* --expect is a floor that people set with some room, but seldom with this much. */
static const double low_expectation_factor = 1.5;
/* A PCIe ceiling is an estimate. Like hosts that all reach this share of it may be sound. */
static const double least_pcie_share = 0.75;
/* Hosts are alike when hardly any flow beats their median by more than this. */
static const double alike_factor = 1.12;
/* A median this close above the threshold leaves part of a sound population below it. */
static const double threshold_margin = 0.05;
/* Where no rate is known, the fastest 2% of pairs and this many more show what is possible, and
 * those within this share of them are the norm. */
enum {
    AGREEING_PAIRS = 2
};
static const double sound_peer_share = 0.7;
/* Small messages are bound by the hosts' processors, which differ more than links do. */
static const double small_message_share = 0.5;
/* Shared memory is at the mercy of caches and the scheduler. */
static const double same_host_share = 0.2;
/* High latency is this many times that of like pairs, and this much more. */
static const double late_factor = 3, late_margin_usec = 3;
/* Up to this size, a round trip's time is delay and not the time that its bytes take. */
static const unsigned largest_delay_bytes = 1024;
/* Under load on unknown paths, oversubscription may explain much, but not less than this. */
static const double unpredicted_load_share = 0.4;
/* Adaptive routing balances well on average, but not for each flow. */
static const double adaptive_load_share = 0.75;
/* Switches share a link by input port, not by flow, so a flow may fall to this share unfairly. */
static const double least_load_share = 0.5;

/* ---- Counters ---- */

/* Headers only add to the bytes, so a static route never shows much less than its payload. */
static const double least_carried_share = 0.9;
/* Acknowledgements and management datagrams add up to this much to the packets that were sent. */
static const double most_carried_share = 1.03;
/* That holds for messages from this size up. */
static const unsigned full_packets_bytes = 8192;
/* Less traffic than this drowns in management datagrams. */
static const double least_routed_bytes = 64 * 1024;
/* Others' traffic below this share of a link cannot push a flow under the threshold. */
static const double busy_share = 0.01;
/* Traffic is sampled briefly and comes in bursts, so it may have taken this many times more. */
static const double others_traffic_slack = 2.5;
/* And this many, where the slowness too came and went. */
static const double passing_traffic_slack = 8;
/* Sound links damage a packet now and then. So many in one run are a fault by themselves. */
static const unsigned damaged_packets_believed = 5;

/* InfiniBand allows one bit error in 10^12. */
static const double most_bit_error_rate = 1e-12;

/* ---- The likelihood ---- */

/* The chance that a sound path gives a bad result, before the run's own results adjust it. Hosts
 * disturb rates and latency often, and drop a datagram sometimes. */
static const double noise_of_rates = 0.005, noise_under_load = 0.02;
static const double noise_of_loss = 0.002, noise_of_no_pongs = 2e-4;
/* These are not adjusted, since no number of failed or corrupt transfers is normal. */
static const double noise_of_failures = 3e-5, noise_of_corruption = 1e-5;
/* Those chances count as this many measurements. */
static const double noise_prior_count = 200;
/* Bad results beyond these shares of all are a fault of the whole network, not noise. */
static const double most_rate_noise = 0.25, most_loss_noise = 0.03;
/* A sound link may lie a few percent above the threshold, and then often dips just below it. The
 * chance of such a dip falls by e for each marginal_width of the limit. */
static const double marginal_chance = 0.2, marginal_width = 0.045;
/* A host that was seen short of processors also has slow results that escaped the check. */
static const double starved_host_chance = 0.05;
/* Even a permanent fault lets a result through now and then, as when a path was misread. */
static const double permanent_presence = 0.99;
/* Rates within this of each other, as a logarithm, can have one cause. */
static const double same_rate_width = 0.12;
/* A slow component holds flows to one rate, but this share of them to any lower or higher one. */
static const double stray_rate_share = 0.1;
/* Rates with no common cause fall mostly just below the limit: P(below x) is x to this power. */
static const double any_rate_exponent = 0.7;

/* ---- Priors ---- */

/* A given link costs the logarithm of the number of links, and this: most fabrics are sound. */
static const double fault_cost = 1;
/* Added to that. Cables fail most, and a set of links is the answer only if no one link is. */
static const double cable_cost = 0.5, device_cost = 1.5, link_set_cost = 2.5, network_cost = 3;
static const double table_entry_cost = 3, single_path_cost = 4;
/* Where paths are unknown, a set of links is how one bad link shows. */
static const double unknown_link_cost = 1;
/* Each symptom of a component costs this, so that it does not collect chance results. */
static const double symptom_cost = 1;
/* A fault that spares some traffic, by its size or kind, is rarer than one that spares none. */
static const double selective_cost = 2;
/* A fault that lasts for a span of the run could have had any of some fifty spans. */
static const double time_span_cost = 4;
/* Fitting a presence or a rate to the results must not be a free gain. */
static const double presence_cost = 1, rate_cost = 2.4;
/* What counters say for a link: each damaged packet, others' traffic, and a link that went down. */
static const double damaged_packet_support = 2.5, busy_support = 3, certain_support = 60;
/* A link whose error counters stood still is seldom the one that loses packets. */
static const double clean_counters_cost = 2.5;

/* ---- Decisions ---- */

/* A hypothesis with this score is a fault. */
static const double fault_score = 7;
/* One with this score keeps a run from passing, if retests cannot settle it. */
static const double doubt_score = 3;
/* A rival this close is a tie, and is named too. */
static const double tie_margin = 4;
/* A symptom with this gain decides what the fault is called, even if another gained more. */
static const double naming_gain = 2;
/* A component that is slow by less than this share of the limit is sound, unless it is so in
 * this share of its results. */
static const double marginal_share = 0.9, marginal_presence = 0.7;
/* A fault that acts on fewer retests than this cannot be told from noise there. */
static const double least_presence = 0.06;
/* Sound hosts make up to this share of the streams slow even when those run alone. */
static const double most_retest_noise = 0.03;
/* Within a slow whole, a component must fall this far below it to be a finding of its own. */
static const double slower_still = 0.8;
/* Beside a stronger fault, a component needs this share of its bad results to itself. */
static const double least_own_share = 0.12;
/* Results count as having one cause when this share of them fits it. */
static const double most_results = 0.75;

/* ---- Retests ---- */

/* Retests go on until a hypothesis has this much to spare, and leads its rivals by this much. */
static const double spare_score = 3, lead_margin = 8;
enum {
    /* Probes run in parallel, so a larger fabric gets more of them in the same time. */
    PASSES_MAX = 20,
    PROBES_A_PASS = 256,
    PORTS_FOR_EACH_FURTHER_PROBE = 2,
    /* Results that can pass as noise get their first retests in these passes only. */
    NOISE_PASSES = 3,
    /* A fault that is there half the time survives this many good retests once in 32 runs. */
    RETESTS_OF_A_PAIR = 5,
    /* Each bad retest earns a pair this many more, enough to meet a fault of 10% again. */
    RETESTS_FOR_EACH_BAD = 14,
    /* A pair is bad by itself after this many bad retests, if most were bad. */
    BAD_RETESTS_BELIEVED = 3,
    /* A link with this many good results is not the cause of one bad one. */
    GOOD_RESULTS_CLEARING = 24,
    /* These keep one component from using up the budget. */
    RETESTS_OF_A_COMPONENT = 160,
    PROBES_OF_A_COMPONENT_A_PASS = 12,
    RETESTS_OF_AN_UNTESTED_LINK = 4,
    RIVALS_MAX = 16,
    /* A shared limit holds every time, so one slow round may be noise and one fast one disproves
     * it. Hosts that are short of processors get a few tries. */
    SLOW_RETESTS_OF_SIBLINGS = 2,
    UNFAIR_RETESTS_OF_SIBLINGS = 6,
    /* With 3 pings each, these show a loss of 10% nearly always. */
    PING_RETESTS_OF_A_SLOW_LINK = 32,
    /* Without a topology, a port's neighbours are sought among this many peers. */
    NEIGHBOURS_TRIED = 32,
    /* One queue pair can fall short of a sound link's rate where four do not. */
    MORE_QUEUE_PAIRS = 4,
    SUSPECT_PAIRS_MAX = 256
};

/* ---- Effort ---- */

enum {
    /* Beyond these, a sample tells as much. */
    BAD_RESULTS_MAX = 1 << 16,
    GOOD_RESULTS_MAX = 1 << 19,
    BASELINE_SAMPLES_MAX = 1 << 14,
    /* Searches settle within these on every fabric tried. */
    SWEEPS_MAX = 5,
    SPLIT_PARTS_MAX = 8,
    PAIR_SEARCH_TRIES = 96
};

#endif
