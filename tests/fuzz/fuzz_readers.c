/* A libFuzzer target for the readers. An input is a topology and, after a form feed, its tables.
 * What is accepted must survive the checks and read back the same once saved. */
#include "diagnose/checks.h"
#include "ibmatrix/formats.h"
#include "ibmatrix/keys.h"
#include "ibmatrix/lists.h"
#include "scratch.h"
#include "tree.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_as_lists(const char *path)
{
    struct record record = {0};
    struct error error;
    pair_list pairs = {0};
    tree_build(&record.fabric, 2, 1, 2);
    roster_from_fabric(&record.roster, &record.fabric);
    lists_read_pairs(path, &record, &pairs, &error);
    formats_read_hosts(path, &record.roster, &error);
    formats_read_known(path, &record.known, &error);
    struct management_keys keys = {0};
    keys_read(path, path, &keys, &error);
    keys_free(&keys);
    formats_read_sm_log(path, &record, &error);
    formats_apply_node_names(path, &record.fabric, &error);
    ARRAY_FREE(pairs);
    record_free(&record);
}

static void read_as_plan(const char *path)
{
    struct record record = {0};
    struct diagnosis diagnosis = {0};
    tree_build(&record.fabric, 2, 1, 2);
    if (formats_read_cabling(path, &record.cabling, &(struct error){""}))
        diagnose_fabric(&record, &diagnosis);
    diagnosis_free(&diagnosis);
    record_free(&record);
}

static void check_and_save(const struct record *record)
{
    struct diagnosis diagnosis = {0};
    struct fabric loaded = {0};
    struct error error;
    diagnose_fabric(record, &diagnosis);
    diagnosis_free(&diagnosis);
    const char *trouble = scratch_save_and_load(&record->fabric, &loaded, &error)
                              ? fabrics_differ(&record->fabric, &loaded)
                              : error.text;
    if (trouble) {
        fprintf(stderr, "the saved fabric does not read back: %s\n", trouble);
        abort();
    }
    fabric_free(&loaded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *tables = memchr(data, '\f', size);
    size_t topology_size = tables ? (size_t)(tables - data) : size;
    struct record record = {0};
    struct error error;
    const char *path = scratch_bytes(data, topology_size);
    read_as_plan(path);
    if (!formats_read_topology(path, &record.fabric, &error))
        read_as_lists(path);
    else if (!tables || formats_read_routes(scratch_bytes(tables + 1, size - topology_size - 1),
                                            &record.fabric, &error))
        check_and_save(&record);
    record_free(&record);
    return 0;
}
