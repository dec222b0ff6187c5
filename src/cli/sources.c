#include "sources.h"

#include "ibmatrix/formats.h"

bool sources_name_nodes(const struct options *options, struct fabric *fabric, struct error *error)
{
    return !options->node_name_map ||
           formats_apply_node_names(options->node_name_map, fabric, error);
}

bool sources_read_files(const struct options *options, struct record *record, struct error *error)
{
    struct fabric *fabric = &record->fabric;
    return (!options->topology || formats_read_topology(options->topology, fabric, error)) &&
           sources_name_nodes(options, fabric, error) &&
           (!options->routes || formats_read_routes(options->routes, fabric, error)) &&
           (!options->cabling || formats_read_cabling(options->cabling, &record->cabling, error)) &&
           (!options->known || formats_read_known(options->known, &record->known, error)) &&
           (!options->sm_log || formats_read_sm_log(options->sm_log, record, error));
}
