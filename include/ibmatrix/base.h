/* What every module needs: errors, memory, growing arrays, a map, time, chance and text. */
#ifndef IBMATRIX_BASE_H
#define IBMATRIX_BASE_H

#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define GUID_FORMAT "0x%016" PRIx64
/* The index that stands for "no such element". */
#define NONE UINT32_MAX

extern const char ibmatrix_version[];

/* A function that can fail returns false or NULL and says why here, in words for the user. */
struct error {
    char text[512];
};

/* Always returns false, so that a failure is one statement. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* These end the process with exit status 2 when memory runs out. memory_new zeroes. */
void *memory_new(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *memory_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
/* So many indices, each NONE. */
uint32_t *indices_new(size_t count) __attribute__((returns_nonnull));

/* A growing array, empty when zeroed. Growth moves the items. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count, capacity;                                                                    \
    }
/* Appends n zeroed items and yields the first. */
#define ARRAY_EXTEND(array, n)                                                                     \
    ((__typeof__((array).items))array_extend(&(array).items, &(array).count, &(array).capacity,    \
                                             sizeof *(array).items, (n)))
#define ARRAY_ADD(array) ARRAY_EXTEND(array, 1)
#define ARRAY_FREE(array)                                                                          \
    (free((array).items), (array).items = NULL, (array).count = (array).capacity = 0)
#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__((array).items[0]) *(item) = (array).items;                                     \
         (item) && (item) < (array).items + (array).count; (item)++)
#define ARRAY_SORT(array, compare)                                                                 \
    ((array).count ? qsort((array).items, (array).count, sizeof *(array).items, compare) : (void)0)
void *array_extend(void *items_address, size_t *count, size_t *capacity, size_t size, size_t n)
    __attribute__((returns_nonnull));

/* Maps 64-bit keys to indices; empty when zeroed. NONE cannot be stored. */
struct map {
    struct map_slot *slots;
    size_t count, capacity;
};
uint32_t map_get(const struct map *map, uint64_t key);
void map_put(struct map *map, uint64_t key, uint32_t value);
void map_free(struct map *map);

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)
int64_t clock_now_ns(void);
void clock_sleep_ns(int64_t duration_ns);

/* The same sequence from the same seed on every machine. */
uint64_t random_next(uint64_t *state);
uint64_t random_below(uint64_t *state, uint64_t limit);
double random_fraction(uint64_t *state);

/* The caller frees the result. */
char *text_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
char *text_vformat(const char *format, va_list arguments) PRINTF_LIKE(1, 0)
    __attribute__((returns_nonnull));
/* Copies as much as fits and always terminates. */
void text_copy(char *target, size_t size, const char *source);
#define TEXT_COPY(target, source) text_copy(target, sizeof(target), source)
/* In place: control characters and bytes that are not UTF-8 become '?'. Others' text passes
 * through this as it enters a model, so that it is safe on a terminal and valid in JSON. */
void text_make_printable(char *text);
uint64_t text_hash(const char *text);
/* Compares host names, ignoring case and any domain that only one of them has. */
bool text_same_host(const char *a, const char *b);
/* Equal for any two names that text_same_host accepts. */
uint64_t text_host_hash(const char *host);

#endif
