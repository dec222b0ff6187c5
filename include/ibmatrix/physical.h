/* The physical layer as it was read: bit errors before and after FEC, and the cables' modules. */
#ifndef IBMATRIX_PHYSICAL_H
#define IBMATRIX_PHYSICAL_H

#include "ibmatrix/fabric.h"

enum phy_source {
    PHY_UNREAD,
    PHY_PPCNT,       /* Mellanox's register */
    PHY_FEC_COUNTERS /* PortExtendedSpeedsCounters, which has no bits and no symbol errors */
};
enum phy_count {
    PHY_RAW_ERRORS,       /* before FEC */
    PHY_EFFECTIVE_ERRORS, /* left after FEC */
    PHY_SYMBOL_ERRORS,    /* left after link-level retry too */
    PHY_BITS,
    PHY_COUNT
};
/* Indexed by the enumerations, and ended by NULL. */
extern const char *const phy_source_names[], *const module_kind_names[];

/* What a port has received since its counters were last cleared. */
struct phy_reading {
    uint32_t fabric_port;
    uint8_t source; /* enum phy_source */
    uint8_t valid;  /* a mask of 1 << enum phy_count: read, and not stuck at its maximum */
    double seconds; /* on the reading host's clock; only differences mean anything */
    uint64_t counts[PHY_COUNT];
};

/* Numbered as in the PDDR register. */
enum module_kind {
    MODULE_UNKNOWN,
    MODULE_ACTIVE_CABLE,
    MODULE_TRANSCEIVER,
    MODULE_COPPER,
    MODULE_UNPLUGGED,
    MODULE_KIND_COUNT
};
enum module_figure {
    MODULE_METRES,
    MODULE_CELSIUS,
    MODULE_RX_DBM, /* of the weakest lane, as is the next */
    MODULE_TX_DBM,
    MODULE_FIGURE_COUNT
};

/* What is plugged into a port. The text is printable. */
struct module_reading {
    uint32_t fabric_port;
    uint8_t kind; /* enum module_kind */
    char vendor[17], part[17], serial[17];
    double figures[MODULE_FIGURE_COUNT]; /* NAN where the module gives none */
};

/* Empty when zeroed. The readings of a port are in order of time. */
struct physical {
    ARRAY(struct phy_reading) readings;
    ARRAY(struct module_reading) modules;
};
void physical_free(struct physical *physical);
/* NULL for a port whose module was not read. */
const struct module_reading *physical_module_of(const struct physical *physical, uint32_t port);

/* What a port received between its first and last readings. bits is 0 where that is not known. */
struct bit_errors {
    double bits;
    double errors[PHY_BITS]; /* by enum phy_count; negative where unknown */
};
/* The least count that shows a rate. Fewer errors may be chance. */
double bit_errors_believed(const struct bit_errors *seen, enum phy_count count);
/* By fabric port. The caller frees the array. */
struct bit_errors *physical_bit_errors(const struct physical *physical,
                                       const struct fabric *fabric);

/* A link whose rate of errors after FEC is below `ber` may have shown none, at 95% confidence. */
struct ber_bound {
    size_t links; /* directions that were read */
    double ber;
};
struct ber_bound physical_ber_bound(const struct physical *physical, const struct fabric *fabric);

#endif
