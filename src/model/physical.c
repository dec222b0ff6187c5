#include "ibmatrix/physical.h"

const char *const phy_source_names[] = {"unread", "ppcnt", "fec-counters", NULL};

const char *const module_kind_names[] = {"unknown", "active cable", "transceiver",
                                         "copper",  "unplugged",    NULL};

void physical_free(struct physical *physical)
{
    ARRAY_FREE(physical->readings);
    ARRAY_FREE(physical->modules);
}

const struct module_reading *physical_module_of(const struct physical *physical, uint32_t port)
{
    ARRAY_EACH (module, physical->modules)
        if (module->fabric_port == port)
            return module;
    return NULL;
}

static bool was_cleared(const struct phy_reading *first, const struct phy_reading *last)
{
    for (unsigned count = 0; count < PHY_COUNT; count++)
        if ((first->valid & last->valid) >> count & 1 && last->counts[count] < first->counts[count])
            return true;
    return false;
}

static struct bit_errors errors_between(const struct fabric *fabric,
                                        const struct phy_reading *first,
                                        const struct phy_reading *last)
{
    static const struct phy_reading zero = {.valid = UINT8_MAX};
    struct bit_errors errors = {0};
    if (last->source == PHY_PPCNT) {
        /* Without a difference to take, the totals since the last clear are the best there is. */
        if (first->source != PHY_PPCNT || was_cleared(first, last) ||
            first->counts[PHY_BITS] == last->counts[PHY_BITS])
            first = &zero;
        errors.bits = (double)(last->counts[PHY_BITS] - first->counts[PHY_BITS]);
    } else if (first->source == last->source && !was_cleared(first, last) &&
               first->valid & last->valid) {
        /* A link that is up sends symbols all the time, with or without traffic. */
        errors.bits = fabric_link_gbps(fabric, last->fabric_port) * 1e9 *
                      GREATER(last->seconds - first->seconds, 0);
    }
    for (unsigned count = 0; count < PHY_BITS; count++)
        errors.errors[count] = (first->valid & last->valid) >> count & 1
                                   ? (double)(last->counts[count] - first->counts[count])
                                   : -1;
    return errors;
}

struct bit_errors *physical_bit_errors(const struct physical *physical, const struct fabric *fabric)
{
    struct bit_errors *errors = memory_new(fabric->ports.count, sizeof *errors);
    const struct phy_reading **first = memory_new(fabric->ports.count, sizeof(void *));
    ARRAY_EACH (reading, physical->readings) {
        uint32_t port = reading->fabric_port;
        first[port] = first[port] ? first[port] : reading;
        errors[port] = errors_between(fabric, first[port], reading);
    }
    free(first);
    return errors;
}

/* PPCNT, which alone has symbol errors, counts what FEC leaves in bits. The standard counters count
 * it in codewords. */
double bit_errors_believed(const struct bit_errors *seen, enum phy_count count)
{
    /* Where three errors are expected, the chance of none is 5%. */
    const double errors = 3;
    /* RS(544,514) repairs 15 symbols, so a codeword that it loses has at least this many bad bits.
     */
    const double bits_of_a_lost_codeword = 16;
    bool comes_in_bursts = count != PHY_RAW_ERRORS && seen->errors[PHY_SYMBOL_ERRORS] >= 0;
    return errors * (comes_in_bursts ? bits_of_a_lost_codeword : 1);
}

struct ber_bound physical_ber_bound(const struct physical *physical, const struct fabric *fabric)
{
    struct bit_errors *errors = physical_bit_errors(physical, fabric);
    struct ber_bound bound = {0};
    for (size_t port = 0; port < fabric->ports.count; port++) {
        if (errors[port].bits > 0) {
            bound.links++;
            bound.ber =
                GREATER(bound.ber, bit_errors_believed(&errors[port], PHY_EFFECTIVE_ERRORS) /
                                       errors[port].bits);
        }
    }
    free(errors);
    return bound;
}
