/* Restores a record from its run folder. */
#include "ibmatrix/formats.h"
#include "ibmatrix/trace.h"
#include "physical.h"
#include "saved.h"

#include <errno.h>
#include <unistd.h>

typedef bool record_reader(const char *path, struct record *record, struct error *error);

static bool read_topology(const char *path, struct record *record, struct error *error)
{
    return formats_read_topology(path, &record->fabric, error);
}

static bool read_traces(const char *path, struct record *record, struct error *error)
{
    return formats_read_traces(path, &record->fabric, error);
}

static bool read_routes(const char *path, struct record *record, struct error *error)
{
    return formats_read_routes(path, &record->fabric, error);
}

static bool read_cabling(const char *path, struct record *record, struct error *error)
{
    return formats_read_cabling(path, &record->cabling, error);
}

static bool read_file(const char *folder, const char *name, record_reader *reader,
                      struct record *record, struct error *error)
{
    char *path = text_format("%s/%s", folder, name);
    bool read = reader(path, record, error);
    free(path);
    return read;
}

static bool check_count(const char *folder, const char *name, uint64_t found, uint64_t written,
                        struct error *error)
{
    return found >= written || error_set(error,
                                         "%s/%s is cut off: it has %" PRIu64 " of the %" PRIu64
                                         " rows that the run wrote",
                                         folder, name, found, written);
}

/* A fabric given in place of the saved one may lack some of the ports. */
static void drop_unplaced_counters(struct record *record)
{
    size_t kept = 0;
    ARRAY_EACH (reading, record->counters)
        if (reading->fabric_port != NONE)
            record->counters.items[kept++] = *reading;
    record->counters.count = kept;
}

static bool load(const char *folder, const cJSON *run, struct record *record, struct error *error)
{
    struct folder_contents contents = {0};
    if (!run_json_read_contents(run, &contents, error))
        return error_set(error, "%s/run.json: %s", folder, error->text);
    bool wants_fabric = contents.has_topology && !record->fabric.nodes.count;
    if (wants_fabric &&
        !(read_file(folder, "fabric.topo", read_topology, record, error) &&
          (!contents.has_traces || read_file(folder, "traces.csv", read_traces, record, error)) &&
          (!contents.has_routes || read_file(folder, "fabric.routes", read_routes, record, error))))
        return false;
    if (contents.has_cabling && !read_file(folder, "cabling.csv", read_cabling, record, error))
        return false;
    if (!run_json_read(run, record, error))
        return error_set(error, "%s/run.json is damaged: %s", folder, error->text);
    if (record->settings.tests && !(read_file(folder, "pairs.csv", pairs_csv_read, record, error) &&
                                    check_count(folder, "pairs.csv", record->results.all.count,
                                                contents.measurements, error)))
        return false;
    if ((record->settings.tests || contents.counter_readings) &&
        !(read_file(folder, "counters.csv", counters_csv_read, record, error) &&
          check_count(folder, "counters.csv", record->counters.count, contents.counter_readings,
                      error)))
        return false;
    if (contents.has_physical &&
        !(read_file(folder, "phy.csv", phy_csv_read, record, error) &&
          read_file(folder, "modules.csv", modules_csv_read, record, error)))
        return false;
    drop_unplaced_counters(record);
    results_sort(&record->results);
    return true;
}

bool run_folder_load(const char *path, struct record *record, struct error *error)
{
    char *run_path = text_format("%s/run.json", path);
    cJSON *run = NULL;
    if (access(path, F_OK) != 0)
        error_set(error, "cannot read %s: %s", path, strerror(errno));
    else if (access(run_path, F_OK) != 0 && errno != EACCES)
        error_set(error,
                  "%s has no run.json: it is not a run folder, or its run ended before "
                  "the first round",
                  path);
    else
        run = json_load(run_path, error);
    bool loaded = run && load(path, run, record, error);
    cJSON_Delete(run);
    free(run_path);
    return loaded;
}
