/* The rates that the links and PCIe allow, checked against what was measured. */
#ifndef DIAGNOSE_RATES_H
#define DIAGNOSE_RATES_H

#include "series.h"

/* Ports of one adapter model behind the same PCIe ceiling, all of which fall short of it. */
struct pcie_shortfall {
    uint32_t port, port_count;
    float share;
};

struct rates {
    const struct paths *paths;
    const struct results *results;
    double threshold; /* as a fraction */
    float *pcie_gbps; /* by roster port; 0 where there is no ceiling, or it was exceeded */
    ARRAY(struct pcie_shortfall) pcie_shortfalls;
    double usual_share; /* of the expected rate, in the largest streams */
    bool disproved;     /* most streams beat the link rates, so those say nothing */
};

/* streams is the series to check against, or NULL. */
void rates_build(const struct paths *paths, const struct results *results,
                 const struct series *streams, struct rates *rates);
void rates_free(struct rates *rates);
/* 0 when unknown. */
double rates_of_path(const struct rates *rates, const struct path *path);
/* The same as if the links between switches were no limit. */
double rates_of_ports(const struct rates *rates, struct pair pair);
/* The share of its expected rate that a fast pair of the series reaches; 0 when unknown. */
double rates_usual_share(const struct rates *rates, const struct series *series);

#endif
