/* Chooses which of many findings get a place on the screen. */
#include "terminal.h"

enum {
    KINDS_LISTED_MAX = 6
};

static struct kind_count *count_of(struct selection *selection, const struct finding *finding)
{
    ARRAY_EACH (kind, selection->kinds)
        if (kind->first->severity == finding->severity && !strcmp(kind->first->kind, finding->kind))
            return kind;
    struct kind_count *added = ARRAY_ADD(selection->kinds);
    added->first = finding;
    return added;
}

/* In turns, so that a thousand findings of one kind do not hide the only one of another. */
static size_t share_room(struct selection *selection, enum severity gravest, enum severity mildest,
                         size_t room)
{
    for (size_t before = 0; room != before;) {
        before = room;
        for (enum severity severity = gravest; severity <= mildest; severity++) {
            ARRAY_EACH (kind, selection->kinds) {
                if (room && kind->first->severity == severity && kind->to_show < kind->total) {
                    kind->to_show++;
                    room--;
                }
            }
        }
    }
    return room;
}

struct selection selection_make(const struct findings *findings, enum severity mildest, size_t room,
                                size_t note_room)
{
    struct selection selection = {0};
    ARRAY_EACH (finding, findings->all)
        if (finding->severity <= mildest)
            count_of(&selection, finding)->total++;
    share_room(&selection, SEVERITY_FAULT, note_room ? SEVERITY_WARNING : SEVERITY_NOTE, room);
    share_room(&selection, SEVERITY_NOTE, SEVERITY_NOTE, note_room);
    ARRAY_EACH (finding, findings->all) {
        struct kind_count *kind =
            finding->severity <= mildest ? count_of(&selection, finding) : NULL;
        if (kind && kind->shown < kind->to_show) {
            kind->shown++;
            *ARRAY_ADD(selection.shown) = finding;
        }
    }
    return selection;
}

void selection_finish(FILE *stream, struct selection *selection, const char *where_the_rest_is)
{
    size_t listed = 0;
    ARRAY_EACH (kind, selection->kinds) {
        if (kind->shown == kind->total || listed++ > KINDS_LISTED_MAX)
            continue;
        if (listed == 1)
            fprintf(stream, "...    and %s: ", where_the_rest_is);
        if (listed > KINDS_LISTED_MAX)
            fputs(", others", stream);
        else
            fprintf(stream, "%s%s %s%s", listed == 1 ? "" : ", ",
                    words_count(kind->total - kind->shown).text, kind->shown ? "more " : "",
                    kind->first->kind);
    }
    if (listed)
        fputc('\n', stream);
    ARRAY_FREE(selection->kinds);
    ARRAY_FREE(selection->shown);
}
