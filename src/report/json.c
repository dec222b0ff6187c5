#include "json.h"

#include "output.h"

#include <errno.h>

/* So that running out of memory is the usual error, and never a report with parts missing. */
static void *allocate(size_t size)
{
    return memory_resize(NULL, size, 1);
}

__attribute__((constructor)) static void install_allocator(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){allocate, free});
}

cJSON *json_add(cJSON *object, const char *key, cJSON *value)
{
    cJSON_AddItemToObjectCS(object, key, value);
    return value;
}

cJSON *json_append(cJSON *array, cJSON *value)
{
    cJSON_AddItemToArray(array, value);
    return value;
}

cJSON *json_integer(uint64_t value)
{
    char text[CELL_NUMBER_SIZE];
    *cell_integer(text, value) = '\0';
    return cJSON_CreateRaw(text);
}

cJSON *json_figure(double value)
{
    char text[CELL_NUMBER_SIZE];
    *cell_figure(text, value) = '\0';
    return *text && value < 1e300 ? cJSON_CreateRaw(text) : cJSON_CreateNull();
}

cJSON *json_guid(uint64_t guid)
{
    char text[CELL_NUMBER_SIZE];
    snprintf(text, sizeof text, GUID_FORMAT, guid);
    return json_text(guid ? text : NULL);
}

cJSON *json_text(const char *text)
{
    if (!text)
        return cJSON_CreateNull();
    cJSON *value = cJSON_CreateString(text);
    /* A name that was cut to fit may end in half a character. */
    for (; *text; text++) {
        if (*text & 0x80) {
            text_make_printable(value->valuestring);
            break;
        }
    }
    return value;
}

cJSON *json_line(cJSON *value)
{
    char *compact = cJSON_PrintBuffered(value, 1024, false);
    char *text = text_format("\n\t\t%s", compact);
    cJSON *line = cJSON_CreateRaw(text);
    free(text);
    free(compact);
    cJSON_Delete(value);
    return line;
}

char *json_to_text(cJSON *value)
{
    char *text = cJSON_Print(value);
    cJSON_Delete(value);
    return text;
}

void json_write(FILE *stream, cJSON *value)
{
    char *text = json_to_text(value);
    fputs(text, stream);
    fputc('\n', stream);
    free(text);
}

cJSON *json_load(const char *path, struct error *error)
{
    FILE *stream = fopen(path, "re");
    if (!stream) {
        error_set(error, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    char *text = NULL;
    size_t capacity = 0;
    cJSON *value = getdelim(&text, &capacity, '\0', stream) > 0 ? cJSON_Parse(text) : NULL;
    if (!value)
        error_set(error, "%s is damaged or cut off: it is not valid JSON", path);
    free(text);
    fclose(stream);
    return value;
}

const cJSON *json_member(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

bool json_parse_guid(const char *text, uint64_t *guid)
{
    *guid = 0;
    if (!text || !*text)
        return true;
    char *end;
    *guid = strtoull(text, &end, 16);
    return strncmp(text, "0x", 2) == 0 && !*end && end - text <= 18;
}
