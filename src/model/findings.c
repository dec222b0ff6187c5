#include "ibmatrix/findings.h"

const char *const severity_names[] = {"fault", "warning", "note", NULL};

#define REPLACE_FORMATTED(field, format)                                                           \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        char *formatted = text_vformat(format, arguments);                                         \
        va_end(arguments);                                                                         \
        free(field);                                                                               \
        (field) = formatted;                                                                       \
    } while (0)

struct finding *findings_add(struct findings *findings, const char *kind, enum severity severity,
                             const char *format, ...)
{
    struct finding *finding = ARRAY_ADD(findings->all);
    TEXT_COPY(finding->kind, kind);
    finding->severity = severity;
    REPLACE_FORMATTED(finding->message, format);
    return finding;
}

void finding_detail(struct finding *finding, const char *format, ...)
{
    REPLACE_FORMATTED(finding->detail, format);
}

void finding_append(struct finding *finding, const char *format, ...)
{
    char *sentence = NULL;
    REPLACE_FORMATTED(sentence, format);
    const char *before = finding->detail ? finding->detail : "";
    finding_detail(finding, "%s%s%s", before, *before ? " " : "", sentence);
    free(sentence);
}

void finding_advise(struct finding *finding, const char *format, ...)
{
    REPLACE_FORMATTED(finding->advice, format);
}

void finding_number(struct finding *finding, const char *key, double number)
{
    struct evidence *evidence = ARRAY_ADD(finding->evidence);
    TEXT_COPY(evidence->key, key);
    evidence->number = number;
}

void finding_text(struct finding *finding, const char *key, const char *format, ...)
{
    struct evidence *evidence = ARRAY_ADD(finding->evidence);
    TEXT_COPY(evidence->key, key);
    REPLACE_FORMATTED(evidence->text, format);
}

double finding_evidence_number(const struct finding *finding, const char *key)
{
    ARRAY_EACH (evidence, finding->evidence)
        if (!evidence->text && strcmp(evidence->key, key) == 0)
            return evidence->number;
    return 0;
}

const char *finding_evidence_text(const struct finding *finding, const char *key)
{
    ARRAY_EACH (evidence, finding->evidence)
        if (evidence->text && strcmp(evidence->key, key) == 0)
            return evidence->text;
    return "";
}

static void copy_places(place_list *target, const place_list *source)
{
    ARRAY_EACH (place, *source)
        places_add(target, *place);
}

void findings_append_copies(struct findings *findings, const struct findings *source)
{
    ARRAY_EACH (original, source->all) {
        struct finding *copy =
            findings_add(findings, original->kind, original->severity, "%s", original->message);
        if (original->detail)
            finding_detail(copy, "%s", original->detail);
        if (original->advice)
            finding_advise(copy, "%s", original->advice);
        ARRAY_EACH (evidence, original->evidence) {
            if (evidence->text)
                finding_text(copy, evidence->key, "%s", evidence->text);
            else
                finding_number(copy, evidence->key, evidence->number);
        }
        copy->spares_hosts = original->spares_hosts;
        copy_places(&copy->where, &original->where);
        ARRAY_EACH (alternative, original->alternatives)
            copy_places(ARRAY_ADD(copy->alternatives), alternative);
    }
}

size_t findings_count(const struct findings *findings, enum severity severity)
{
    size_t count = 0;
    ARRAY_EACH (finding, findings->all)
        count += finding->severity == severity;
    return count;
}

void findings_free(struct findings *findings)
{
    ARRAY_EACH (finding, findings->all) {
        free(finding->message);
        free(finding->detail);
        free(finding->advice);
        ARRAY_EACH (evidence, finding->evidence)
            free(evidence->text);
        ARRAY_EACH (alternative, finding->alternatives)
            ARRAY_FREE(*alternative);
        ARRAY_FREE(finding->evidence);
        ARRAY_FREE(finding->where);
        ARRAY_FREE(finding->alternatives);
    }
    ARRAY_FREE(findings->all);
}
