#include "../tally.h"
#include "page.h"

enum {
    /* With more measurements in all, a test has a heatmap at its main size only. */
    EVERY_SIZE_MEASUREMENTS_MAX = 1000000
};

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const float *)a, *(const float *)b);
}

static void add_sweep_point(cJSON *points, const struct results *results,
                            const struct diagnosis *diagnosis, uint32_t size_bytes,
                            struct measurement_span rest)
{
    ARRAY(float) values = {0};
    size_t failed = 0;
    while (rest.count) {
        const struct measurement *m = standing_of(diagnosis, results, results_next_pair(&rest));
        if (standing_is_void(diagnosis, m) || standing_is_sprayed(results, m))
            continue;
        failed += m->status == STATUS_FAILED;
        if (m->status == STATUS_OK && m->value > 0)
            *ARRAY_ADD(values) = m->value;
    }
    ARRAY_SORT(values, compare_values);
    cJSON *point = json_append(points, cJSON_CreateObject());
    cJSON_AddNumberToObject(point, "size", size_bytes);
    cJSON_AddNumberToObject(point, "failed", (double)failed);
    cJSON_AddNumberToObject(point, "least", values.count ? values.items[0] : 0);
    cJSON_AddNumberToObject(point, "median", values.count ? values.items[values.count / 2] : 0);
    cJSON_AddNumberToObject(point, "most", values.count ? values.items[values.count - 1] : 0);
    ARRAY_FREE(values);
}

void html_add_results(cJSON *data, const struct results *results, const struct diagnosis *diagnosis,
                      const struct html_axis *axis)
{
    cJSON *matrices = cJSON_AddArrayToObject(data, "matrices");
    cJSON *sweeps = cJSON_AddObjectToObject(data, "sweeps");
    for (enum test test = 0; test < TEST_COUNT; test++) {
        struct size_list sizes = tally_sizes(results, test);
        cJSON *points = sizes.count > 1 ? cJSON_AddArrayToObject(sweeps, test_names[test]) : NULL;
        for (unsigned i = 0; i < sizes.count; i++) {
            struct measurement_span span = results_of_test(results, test, sizes.bytes[i]);
            if (points)
                add_sweep_point(points, results, diagnosis, sizes.bytes[i], span);
            bool is_main = sizes.bytes[i] == tally_main_size(results, test);
            if (!is_main && results->all.count > EVERY_SIZE_MEASUREMENTS_MAX)
                continue;
            cJSON *matrix = html_matrix(results, span, diagnosis, axis);
            cJSON_AddStringToObject(matrix, "test", test_names[test]);
            cJSON_AddNumberToObject(matrix, "size", sizes.bytes[i]);
            cJSON_AddBoolToObject(matrix, "isMain", is_main);
            cJSON_AddItemToArray(matrices, matrix);
        }
    }
}
