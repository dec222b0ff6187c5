/* The JSON values that run.json, report.json and a comparison share. Keys are not copied. */
#ifndef IBMATRIX_REPORT_JSON_H
#define IBMATRIX_REPORT_JSON_H

#include "ibmatrix/findings.h"

#include <cjson/cJSON.h>
#include <stdio.h>

/* Returns value. */
cJSON *json_add(cJSON *object, const char *key, cJSON *value);
cJSON *json_append(cJSON *array, cJSON *value);
cJSON *json_integer(uint64_t value);
/* Each is null for 0 or NULL, which stand for unknown. */
cJSON *json_figure(double value);
cJSON *json_guid(uint64_t guid);
cJSON *json_text(const char *text);
/* Replaces a value with its compact text on a line of its own, which keeps long lists lean. */
cJSON *json_line(cJSON *value);
/* Both free the value. */
char *json_to_text(cJSON *value);
void json_write(FILE *stream, cJSON *value);

cJSON *json_load(const char *path, struct error *error);
const cJSON *json_member(const cJSON *object, const char *key);
/* 0x and up to 16 hexadecimal digits; NULL or empty gives 0. */
bool json_parse_guid(const char *text, uint64_t *guid);

cJSON *json_places(const place_list *places);
cJSON *json_finding(const struct finding *finding);
cJSON *json_findings(const struct findings *findings);
bool json_read_findings(const cJSON *list, struct findings *findings, struct error *error);

#endif
