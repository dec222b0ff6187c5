/* One heatmap, in a bounded size. Every pair has its grade, as runs of like pairs. A pair has its
 * own value while there are few, and otherwise the range of its pair of switches. */
#include "page.h"

#include <math.h>

enum {
    GOOD_VALUES_MAX = 500000,
    POOR_VALUES_MAX = 200000,
    /* Beyond this the pairs are left out, and only the switch pairs are shown. */
    RUN_DIGITS_MAX = 2000000,
    GRADE_COUNT = GRADE_UNJUDGED + 1
};

struct group_pair {
    uint32_t graded[GRADE_COUNT], valued;
    float least, most;
    double sum;
};

struct cell {
    uint32_t kind;
    float value;   /* negative when it is not kept */
    float fastest; /* of latency */
};

struct matrix {
    const struct results *results;
    const struct diagnosis *diagnosis;
    const struct html_axis *axis;
    struct group_pair *group_pairs;
    cJSON *kinds; /* what like pairs have in common; the first stands for untested */
    struct map kind_by_key;
    bool keeps_good_values;
    size_t poor_values;
    html_digits runs, values, fastest;
    bool is_latency;
    struct cell *row;
    uint64_t *measured; /* a bit for each cell of the row */
};

static uint32_t kind_of(struct matrix *matrix, const struct measurement *measurement,
                        enum grade grade, bool valued)
{
    bool is_ping = measurement->test == TEST_PING;
    double expected = valued && !is_ping ? diagnosis_expected(matrix->diagnosis, measurement) : 0;
    uint64_t detail = is_ping ? (uint32_t)measurement->ping.sent << 8 | measurement->ping.answered
                      : expected > 0 ? (uint32_t)lround(log2(expected) * 4096)
                                     : UINT32_MAX;
    uint64_t key = detail << 16 | measurement->failure << 8 | measurement->unfair << 6 |
                   measurement->status << 4 | grade << 2 | measurement->retest << 1 | valued;
    uint32_t kind = map_get(&matrix->kind_by_key, key);
    if (kind != NONE)
        return kind;
    kind = (uint32_t)matrix->kind_by_key.count + 1;
    map_put(&matrix->kind_by_key, key, kind);
    cJSON *object = json_append(matrix->kinds, cJSON_CreateObject());
    cJSON_AddNumberToObject(object, "grade", grade);
    cJSON_AddBoolToObject(object, "valued", valued);
    cJSON_AddBoolToObject(object, "retest", measurement->retest);
    cJSON_AddBoolToObject(object, "unfair", measurement->unfair);
    cJSON_AddBoolToObject(object, "skipped", measurement->status == STATUS_SKIPPED);
    cJSON_AddStringToObject(object, "failure",
                            measurement->failure ? failure_names[measurement->failure] : "");
    cJSON_AddNumberToObject(object, "expected", expected);
    cJSON_AddNumberToObject(object, "sent", is_ping ? measurement->ping.sent : 0);
    cJSON_AddNumberToObject(object, "answered", is_ping ? measurement->ping.answered : 0);
    return kind;
}

static void add_cell(struct matrix *matrix, const struct measurement *measurement)
{
    const struct html_axis *axis = matrix->axis;
    uint32_t row = axis->position[measurement->src], column = axis->position[measurement->dst];
    if (column >= axis->count || standing_is_sprayed(matrix->results, measurement))
        return;
    enum grade grade = standing_grade(matrix->diagnosis, measurement);
    float value = measurement->status == STATUS_OK ? measurement->value : 0;
    struct group_pair *tally =
        &matrix->group_pairs[axis->group[row] * axis->group_count + axis->group[column]];
    tally->graded[grade]++;
    if (value > 0 && !standing_is_void(matrix->diagnosis, measurement)) {
        tally->least = tally->valued++ ? LESSER(tally->least, value) : value;
        tally->most = GREATER(tally->most, value);
        tally->sum += value;
    }
    bool valued = value > 0 && (matrix->keeps_good_values ||
                                (grade != GRADE_GOOD && matrix->poor_values++ < POOR_VALUES_MAX));
    matrix->row[column] =
        (struct cell){kind_of(matrix, measurement, grade, valued), valued ? value : -1,
                      valued && matrix->is_latency ? (float)measurement_min_usec(measurement) : 0};
    matrix->measured[column / 64] |= UINT64_C(1) << column % 64;
}

static void put_run(struct matrix *matrix, uint32_t kind, uint32_t start, uint32_t end)
{
    if (start == end || matrix->runs.count > RUN_DIGITS_MAX)
        return;
    html_put_count(&matrix->runs, kind);
    html_put_count(&matrix->runs, end - start);
}

/* Also clears the row. */
static void put_row(struct matrix *matrix)
{
    uint32_t kind = 0, start = 0, end = 0;
    for (uint32_t word = 0; word * 64 < matrix->axis->count; word++) {
        for (uint64_t *bits = &matrix->measured[word]; *bits; *bits &= *bits - 1) {
            uint32_t column = word * 64 + (uint32_t)__builtin_ctzll(*bits);
            struct cell cell = matrix->row[column];
            if (column != end || cell.kind != kind) {
                put_run(matrix, kind, start, end);
                put_run(matrix, 0, end, column);
                kind = cell.kind;
                start = column;
            }
            end = column + 1;
            if (cell.value >= 0)
                html_put_value(&matrix->values, cell.value);
            if (cell.value >= 0 && matrix->is_latency)
                html_put_value(&matrix->fastest, cell.fastest);
        }
    }
    put_run(matrix, kind, start, end);
    put_run(matrix, 0, end, matrix->axis->count);
}

static void put_rows(struct matrix *matrix, struct measurement_span span)
{
    const struct html_axis *axis = matrix->axis;
    struct measurement_span *of_source = memory_new(axis->roster->ports.count, sizeof *of_source);
    for (size_t i = span.count; i--;) {
        of_source[span.items[i].src].items = &span.items[i];
        of_source[span.items[i].src].count++;
    }
    for (uint32_t row = 0; row < axis->count; row++) {
        struct measurement_span rest = of_source[axis->port_at[row]];
        while (rest.count)
            add_cell(matrix,
                     standing_of(matrix->diagnosis, matrix->results, results_next_pair(&rest)));
        put_row(matrix);
    }
    free(of_source);
}

static void add_group_pairs(cJSON *object, const struct group_pair *tallies, size_t count)
{
    html_digits digits = {0};
    for (size_t i = 0, next = 0; i < count; i++) {
        const struct group_pair *tally = &tallies[i];
        if (memcmp(tally->graded, (uint32_t[GRADE_COUNT]){0}, sizeof tally->graded) == 0)
            continue;
        html_put_count(&digits, i - next);
        next = i + 1;
        for (unsigned grade = 0; grade < GRADE_COUNT; grade++)
            html_put_count(&digits, tally->graded[grade]);
        html_put_value(&digits, tally->least);
        html_put_value(&digits, tally->valued ? tally->sum / tally->valued : 0);
        html_put_value(&digits, tally->most);
    }
    html_add_digits(object, "groupPairs", &digits);
}

cJSON *html_matrix(const struct results *results, struct measurement_span span,
                   const struct diagnosis *diagnosis, const struct html_axis *axis)
{
    cJSON *object = cJSON_CreateObject();
    size_t group_pairs = (size_t)axis->group_count * axis->group_count;
    struct matrix matrix = {.results = results,
                            .diagnosis = diagnosis,
                            .axis = axis,
                            .group_pairs = memory_new(group_pairs, sizeof *matrix.group_pairs),
                            .kinds = cJSON_AddArrayToObject(object, "kinds"),
                            .is_latency = span.count && span.items->test == TEST_LATENCY,
                            .keeps_good_values = span.count <= GOOD_VALUES_MAX,
                            .row = memory_new(axis->count, sizeof *matrix.row),
                            .measured = memory_new(axis->count / 64 + 1, sizeof *matrix.measured)};
    cJSON_AddItemToArray(matrix.kinds, cJSON_CreateNull());
    put_rows(&matrix, span);
    add_group_pairs(object, matrix.group_pairs, group_pairs);
    if (matrix.runs.count <= RUN_DIGITS_MAX) {
        html_add_digits(object, "runs", &matrix.runs);
        html_add_digits(object, "values", &matrix.values);
        if (matrix.is_latency)
            html_add_digits(object, "fastest", &matrix.fastest);
    }
    ARRAY_FREE(matrix.runs);
    ARRAY_FREE(matrix.values);
    ARRAY_FREE(matrix.fastest);
    map_free(&matrix.kind_by_key);
    free(matrix.group_pairs);
    free(matrix.row);
    free(matrix.measured);
    return object;
}
