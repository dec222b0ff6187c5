/* ports.csv, links.csv, switch-pairs.csv and OpenSM's GUID lists. */
#include "../output.h"
#include "../writers.h"
#include "physical.h"
#include "record_fields.h"

static void put_count(FILE *stream, uint64_t count, bool known, char after)
{
    if (known)
        fprintf(stream, "%" PRIu64, count);
    fputc(after, stream);
}

static void put_speed(FILE *stream, enum link_speed speed, unsigned lanes)
{
    fprintf(stream, "%s,", speed ? link_speed_name(speed) : "");
    put_count(stream, lanes, lanes, ',');
}

/* An outline's port numbers are made up. */
static void put_port_number(FILE *stream, const struct fabric *fabric, uint32_t port)
{
    const struct place place =
        port == NONE ? (struct place){.port = -1} : place_of_port(fabric, NULL, port);
    put_count(stream, (uint64_t)place.port, place.port >= 0, ',');
}

static uint64_t guid_of(const struct fabric *fabric, uint32_t node)
{
    return node == NONE ? 0 : fabric->nodes.items[node].guid;
}

void write_ports_csv(FILE *stream, const struct report *report)
{
    const struct fabric *fabric = &report->record->fabric;
    fputs("host,device,port,lid,guid,state,rate,mtu,firmware,switch,switch_port,switch_guid,name,"
          "node_guid,layer,speed,lanes,pcie_gbps,rail,trouble,gpu,gpu_path,gpu_access\n",
          stream);
    ARRAY_EACH (port, report->record->roster.ports) {
        uint32_t leaf = fabric_switch_of(fabric, port->fabric_port);
        put_text(stream, port->host, ',');
        put_text(stream, port->device, ',');
        put_count(stream, port->number, port->number, ',');
        put_count(stream, port->lid, port->lid, ',');
        put_guid(stream, port->guid, ',');
        put_text(stream, port->state ? port_state_name(port->state) : "", ',');
        put_figure(stream, port->link_gbps, ',');
        put_count(stream, port->mtu_bytes, port->mtu_bytes, ',');
        put_text(stream, port->firmware, ',');
        put_text(stream, tally_switch_name(fabric, leaf), ',');
        put_port_number(stream, fabric,
                        leaf == NONE ? NONE : fabric->ports.items[port->fabric_port].peer);
        put_guid(stream, guid_of(fabric, leaf), ',');
        put_text(stream, port->name, ',');
        put_guid(stream, port->node_guid, ',');
        put_text(stream, layer_names[port->layer], ',');
        put_speed(stream, port->speed, port->lanes);
        put_figure(stream, port->pcie_gbps, ',');
        put_count(stream, port->rail, port->rail != NONE, ',');
        put_text(stream, trouble_names[port->trouble], ',');
        put_text(stream, port->gpu, ',');
        put_text(stream, gpu_path_names[port->gpu_path], ',');
        put_text(stream, gpu_access_names[port->gpu_access], '\n');
    }
}

void write_links_csv(FILE *stream, const struct report *report)
{
    const struct fabric *fabric = &report->record->fabric;
    const struct coverage *coverage = &report->diagnosis->coverage;
    const uint64_t *load = report->diagnosis->fabric.link_load;
    bool measured = report->record->settings.tests && coverage->link;
    fputs("src,src_port,src_guid,dst,dst_port,dst_guid,state,speed,lanes,rate,routes,coverage,"
          "tested_gbps,src_address,dst_address,raw_ber,effective_ber,symbol_ber\n",
          stream);
    struct bit_errors *errors = physical_bit_errors(&report->record->physical, fabric);
    for (uint32_t index = 0; index < fabric->ports.count; index++) {
        const struct fabric_port *port = &fabric->ports.items[index];
        if (port->peer == NONE)
            continue;
        const uint32_t ends[] = {index, port->peer};
        for (size_t end = 0; end < COUNT_OF(ends); end++) {
            put_text(stream, fabric_node_of(fabric, ends[end])->name, ',');
            put_port_number(stream, fabric, ends[end]);
            put_guid(stream, fabric_node_of(fabric, ends[end])->guid, ',');
        }
        put_text(stream, port->state ? port_state_name(port->state) : "", ',');
        put_speed(stream, port->speed, port->lanes);
        put_figure(stream, fabric_link_gbps(fabric, index), ',');
        put_count(stream, load ? load[index] : 0, load, ',');
        put_text(stream, measured ? link_coverage_names[coverage->link[index]] : "", ',');
        put_figure(stream, measured && coverage->link_gbps ? coverage->link_gbps[index] : 0, ',');
        put_text(stream, ip_text(port->address).text, ',');
        put_text(stream, ip_text(fabric->ports.items[port->peer].address).text, ',');
        put_bit_error_rates(stream, &errors[port->peer]);
    }
    free(errors);
}

void write_switch_pairs_csv(FILE *stream, const struct report *report)
{
    const struct fabric *fabric = &report->record->fabric;
    fputs("src_switch,dst_switch,pairs,failed,slow,min_gbps,mean_gbps,max_gbps,load_gbps,"
          "load_expected_gbps,unjudged,src_guid,dst_guid\n",
          stream);
    ARRAY_EACH (pair, report->tally.switch_pairs) {
        put_text(stream, tally_switch_name(fabric, pair->src), ',');
        put_text(stream, tally_switch_name(fabric, pair->dst), ',');
        fprintf(stream, "%u,%u,%u,", pair->pairs, pair->failed, pair->slow);
        put_figure(stream, pair->least_gbps, ',');
        put_figure(stream, pair->total_gbps / GREATER(pair->rated, 1), ',');
        put_figure(stream, pair->most_gbps, ',');
        put_figure(stream, pair->load_gbps, ',');
        put_figure(stream, pair->load_expected_gbps, ',');
        put_count(stream, pair->skipped, true, ',');
        put_guid(stream, guid_of(fabric, pair->src), ',');
        put_guid(stream, guid_of(fabric, pair->dst), '\n');
    }
}

void write_root_guids(FILE *stream, const struct report *report)
{
    ARRAY_EACH (guid, report->diagnosis->fabric.root_guids)
        put_guid(stream, *guid, '\n');
}

void write_compute_guids(FILE *stream, const struct report *report)
{
    ARRAY_EACH (guid, report->diagnosis->fabric.compute_guids)
        put_guid(stream, *guid, '\n');
}
