/* Reads NCCL's topology file: <system> holds <cpu> elements, which hold nested <pci> elements. */
#include "ibmatrix/library.h"
#include "pci_tree.h"

#include <errno.h>
#include <stdio.h>

/* Expat is loaded at run time, since only virtual machines with GPUs need it. */
typedef struct XML_ParserStruct *xml_parser;
struct expat {
    xml_parser (*XML_ParserCreate)(const char *encoding);
    void (*XML_SetUserData)(xml_parser parser, void *data);
    void (*XML_SetElementHandler)(xml_parser parser,
                                  void (*start)(void *, const char *, const char **),
                                  void (*end)(void *, const char *));
    unsigned (*XML_Parse)(xml_parser parser, const char *bytes, int size, int is_final);
    unsigned (*XML_GetErrorCode)(xml_parser parser);
    const char *(*XML_ErrorString)(unsigned code);
    unsigned long (*XML_GetCurrentLineNumber)(xml_parser parser);
    void (*XML_ParserFree)(xml_parser parser);
};

struct reader {
    struct expat expat;
    xml_parser parser;
    pci_tree *tree;
    uint32_t open_node;
    size_t device_count;
    unsigned long bad_line; /* of the first <pci> without an address */
};

#define FUNCTION(function) .name = #function, .pointer = &expat->function

static bool load_expat(struct expat *expat, struct error *error)
{
    const struct library_function functions[] = {
        {FUNCTION(XML_ParserCreate)},         {FUNCTION(XML_SetUserData)},
        {FUNCTION(XML_SetElementHandler)},    {FUNCTION(XML_Parse)},
        {FUNCTION(XML_GetErrorCode)},         {FUNCTION(XML_ErrorString)},
        {FUNCTION(XML_GetCurrentLineNumber)}, {FUNCTION(XML_ParserFree)},
    };
    return library_load("libexpat.so.1", functions, COUNT_OF(functions), error);
}

/* nvidia-smi writes 00000000:1B:00.0 for sysfs's 0000:1b:00.0. */
static bool read_address(const char *text, struct pci_address *address)
{
    static const char ends[] = "::.";
    static const unsigned long limits[] = {0xfffff, 0xff, 0xff, 0xf};
    unsigned long parts[COUNT_OF(limits)];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char *end;
        parts[i] = strtoul(text, &end, 16);
        if (end == text || end[strspn(end, " ")] != ends[i] || parts[i] > limits[i])
            return false;
        text = end + 1;
    }
    snprintf(address->text, sizeof address->text, "%04lx:%02lx:%02lx.%lx", parts[0], parts[1],
             parts[2], parts[3]);
    return true;
}

static void start_element(void *context, const char *name, const char **attributes)
{
    struct reader *reader = context;
    struct pci_node *node = ARRAY_ADD(*reader->tree);
    node->parent = reader->open_node;
    reader->open_node = (uint32_t)reader->tree->count - 1;
    if (strcmp(name, "pci") != 0) {
        node->joins = strcmp(name, "cpu") == 0 ? GPU_PATH_CPU : GPU_PATH_SOCKETS;
        return;
    }
    node->joins = GPU_PATH_SWITCH;
    while (*attributes && strcmp(*attributes, "busid") != 0)
        attributes += 2;
    if (*attributes && read_address(attributes[1], &node->address))
        reader->device_count++;
    else if (!reader->bad_line)
        reader->bad_line = reader->expat.XML_GetCurrentLineNumber(reader->parser);
}

static void end_element(void *context, const char *name)
{
    (void)name;
    struct reader *reader = context;
    reader->open_node = reader->tree->items[reader->open_node].parent;
}

static bool parse(struct reader *reader, FILE *file, const char *path, struct error *error)
{
    const struct expat *expat = &reader->expat;
    expat->XML_SetUserData(reader->parser, reader);
    expat->XML_SetElementHandler(reader->parser, start_element, end_element);
    while (!feof(file)) {
        char bytes[4096];
        size_t size = fread(bytes, 1, sizeof bytes, file);
        if (ferror(file))
            return error_set(error, "%s: %s", path, strerror(errno));
        if (!expat->XML_Parse(reader->parser, bytes, (int)size, feof(file)))
            return error_set(error, "%s:%lu: %s", path,
                             expat->XML_GetCurrentLineNumber(reader->parser),
                             expat->XML_ErrorString(expat->XML_GetErrorCode(reader->parser)));
    }
    if (reader->bad_line)
        return error_set(error, "%s:%lu: <pci> needs a busid such as 0000:1b:00.0", path,
                         reader->bad_line);
    return reader->device_count || error_set(error, "%s has no <pci> element", path);
}

bool pci_tree_from_nccl(const char *path, pci_tree *tree, struct error *error)
{
    struct reader reader = {.tree = tree, .open_node = NONE};
    if (!load_expat(&reader.expat, error))
        return false;
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set(error, "%s: %s", path, strerror(errno));
    reader.parser = reader.expat.XML_ParserCreate(NULL);
    bool is_read =
        reader.parser ? parse(&reader, file, path, error) : error_set(error, "out of memory");
    reader.expat.XML_ParserFree(reader.parser);
    fclose(file);
    return is_read;
}
