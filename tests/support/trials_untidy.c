/* The untidy menus: faults that come and go, on fabrics that are shared, uneven or hard to see. */
#include "trials.h"

#include <math.h>

const struct trial_menu trial_menus[] = {
    {"intermittent", INTERMITTENT, 0, 0},
    {"span", FOR_A_SPAN, 0, 0},
    {"light-loss", LIGHT_LOSS, NO_RESENDS | NO_COUNTERS, 0},
    {"no-resends", NO_RESENDS, 0, 0},
    {"no-counters", NO_COUNTERS, 0, 0},
    {"busy", BUSY, NO_COUNTERS, 0},
    {"odd-counters", ODD_COUNTERS, LIGHT_LOSS, 0},
    {"starved", STARVED, 0, 0},
    {"uneven", UNEVEN, 0, 0},
    {"spread", SPREAD, 0, 0},
    {"no-tables", NO_TABLES, NO_COUNTERS, 0},
    {"no-topology", NO_TOPOLOGY, 0, 0},
    {"pinned", PINNED, 0, 0},
    {"pin-assumed", PINNED | NO_COUNTERS, 0, 0},
    {"spread-unseen", SPREAD | NO_COUNTERS, 0, 0},
    {"mixed", UNEVEN, (1U << CONDITION_COUNT) - 1, 0},
    {"quarter", UNEVEN, NO_RESENDS | NO_COUNTERS, 0.25},
    {"half", UNEVEN, NO_RESENDS | NO_COUNTERS, 0.5},
    {NULL, 0, 0, 0},
};

const struct trial_menu *trial_menu_named(const char *name)
{
    for (const struct trial_menu *menu = trial_menus; menu->name; menu++)
        if (strcmp(menu->name, name) == 0)
            return menu;
    return NULL;
}

unsigned trials_draw_conditions(const struct trial_menu *menu, uint64_t *random)
{
    uint64_t half = random_next(random);
    return menu->always | (menu->sometimes & (unsigned)(half & random_next(random)));
}

static unsigned below(struct trials *trials, size_t limit)
{
    return (unsigned)random_below(&trials->simulation.random, limit);
}

static double between(struct trials *trials, double least, double most)
{
    return least + (most - least) * random_fraction(&trials->simulation.random);
}

static uint32_t any_link(struct trials *trials)
{
    return trials->used_links.items[below(trials, trials->used_links.count)];
}

/* Half the time a link that has a fault, if there is one, since those are the hard cases. */
static uint32_t telling_link(struct trials *trials)
{
    const struct fault *fault = trials->simulation.faults.items;
    return trials->simulation.faults.count && fault->site <= SITE_CABLE && below(trials, 2)
               ? fault->at
               : any_link(trials);
}

static void plant_bad_link(struct trials *trials, double presence)
{
    struct fault fault = {.at = any_link(trials), .presence = presence};
    fault.site = below(trials, 3) ? SITE_LINK : SITE_CABLE;
    fault.spell_rounds = below(trials, 2);
    unsigned roll = below(trials, 10);
    fault.harm = roll < 5 ? HARM_SLOW : roll < 8 ? HARM_DEAD : HARM_LOSSY;
    fault.amount =
        fault.harm == HARM_SLOW
            ? between(trials, 0.1, 0.8) * fabric_link_gbps(trials->simulation.wiring, fault.at)
            : between(trials, 0.1, 0.5);
    *ARRAY_ADD(trials->simulation.faults) = fault;
}

static void soften(struct trials *trials, struct fault *fault, unsigned conditions, size_t rounds)
{
    if (conditions & LIGHT_LOSS && fault->site <= SITE_CABLE) {
        fault->harm = HARM_LOSSY;
        fault->amount = 0.001 * pow(50, between(trials, 0, 1));
    }
    if (conditions & INTERMITTENT) {
        fault->presence = between(trials, 0.1, 1);
        fault->spell_rounds = below(trials, 2);
    }
    if (conditions & FOR_A_SPAN) {
        fault->from_round = 1 + below(trials, rounds);
        if (below(trials, 4))
            fault->until_round =
                fault->from_round + (uint32_t)(between(trials, 0.1, 0.6) * (double)rounds);
    }
}

static void add_quirk(struct trials *trials, enum quirk quirk, uint32_t port, enum counter counter,
                      double amount)
{
    *ARRAY_ADD(trials->simulation.quirks) = (struct counter_quirk){quirk, port, counter, amount};
}

static void stick_byte_counters(struct trials *trials, uint32_t link)
{
    uint32_t ends[] = {link, trials->simulation.wiring->ports.items[link].peer};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        for (enum counter counter = COUNTER_XMIT_BYTES; counter <= COUNTER_RCV_PACKETS; counter++)
            add_quirk(trials, QUIRK_STUCK, ends[i], counter, 0);
}

static void add_others_traffic(struct trials *trials)
{
    for (unsigned left = 1 + below(trials, 3); left--;) {
        struct fault busy = {.harm = HARM_BUSY};
        busy.at = below(trials, 2) ? any_link(trials) : telling_link(trials);
        busy.site = below(trials, 2) ? SITE_LINK : SITE_CABLE;
        busy.amount =
            between(trials, 0.03, 0.8) * fabric_link_gbps(trials->simulation.wiring, busy.at);
        /* Others get no more through a slow link than it carries. */
        ARRAY_EACH (fault, trials->simulation.faults) {
            struct way cable = {
                {busy.at, trials->simulation.wiring->ports.items[busy.at].peer}, 2, 0};
            if (fault->harm == HARM_SLOW && fault_is_on(trials->simulation.wiring, fault, &cable))
                busy.amount = fmin(busy.amount, 0.6 * fault->amount);
        }
        if (below(trials, 2)) {
            busy.presence = between(trials, 0.2, 0.8);
            busy.spell_rounds = 1 + below(trials, 20);
        }
        if (!below(trials, 8))
            stick_byte_counters(trials, busy.at);
        *ARRAY_ADD(trials->simulation.faults) = busy;
    }
}

static void add_odd_counters(struct trials *trials)
{
    static const enum counter errors[] = {COUNTER_SYMBOL_ERRORS, COUNTER_RCV_ERRORS,
                                          COUNTER_XMIT_DISCARDS, COUNTER_RCV_RELAY_ERRORS};
    trials->simulation.stray_resend_rate = 1.0 / 500;
    for (unsigned left = 1 + below(trials, 3); left--;) {
        unsigned roll = below(trials, 7);
        uint32_t link = roll < 3 ? any_link(trials) : telling_link(trials);
        uint32_t peer = trials->simulation.wiring->ports.items[link].peer;
        if (roll < 3) {
            enum counter counter = errors[below(trials, COUNT_OF(errors))];
            add_quirk(trials, QUIRK_STRAY, link, counter, 1 + below(trials, 2));
        } else if (roll < 5) {
            add_quirk(trials, QUIRK_SHORT, link, COUNTER_XMIT_BYTES, between(trials, 0.05, 0.5));
        } else if (roll < 6) {
            add_quirk(trials, QUIRK_STUCK, peer, COUNTER_SYMBOL_ERRORS, 0);
            add_quirk(trials, QUIRK_STUCK, peer, COUNTER_RCV_ERRORS, 0);
        } else {
            stick_byte_counters(trials, link);
        }
    }
}

static void starve_hosts(struct trials *trials)
{
    const struct roster *roster = trials->simulation.placed;
    trials->simulation.unflagged_share = between(trials, 0.01, 0.05);
    bool all = !below(trials, 3);
    for (unsigned left = all ? 1 : 1 + below(trials, 4); left--;) {
        struct starved_host *host = ARRAY_ADD(trials->simulation.starved);
        host->name = all ? NULL : roster->hosts.items[below(trials, roster->hosts.count)].name;
        host->chance = between(trials, 0.2, 1);
    }
}

void trials_plant_untidy(struct trials *trials, const struct plan *plan,
                         const struct trial_menu *menu, unsigned conditions)
{
    static const unsigned fault_counts[] = {0, 0, 1, 1, 1, 1, 2, 3};
    struct simulation *simulation = &trials->simulation;
    if (menu->presence)
        plant_bad_link(trials, menu->presence);
    else
        trials_plant(trials, plan, fault_counts[below(trials, COUNT_OF(fault_counts))]);
    ARRAY_EACH (fault, simulation->faults)
        soften(trials, fault, conditions, plan->round_ends.count);
    if (conditions & ODD_COUNTERS)
        add_odd_counters(trials);
    if (conditions & BUSY)
        add_others_traffic(trials);
    if (conditions & STARVED)
        starve_hosts(trials);
    simulation->seed = random_next(&simulation->random);
    simulation->noise = between(trials, 0.005, 0.03);
    simulation->most_shortfall = conditions & UNEVEN ? 0.07 : 0;
    simulation->counts_resends = !(conditions & NO_RESENDS);
    simulation->reads_counters = !(conditions & NO_COUNTERS);
    simulation->spreads = simulation->finds_pin = conditions & (SPREAD | PINNED);
    simulation->pins = conditions & PINNED;
    simulation->shares_links = true;
    /* Some users know that their fabric routes adaptively, and say so. */
    if (simulation->spreads && !below(trials, 3))
        simulation->record->settings.routing = ROUTING_ADAPTIVE;
}
