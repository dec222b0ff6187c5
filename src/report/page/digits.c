#include "page.h"

#include <math.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

enum {
    MORE_FOLLOWS = 32,
    STEPS_PER_OCTAVE = 8192,
    OCTAVES_BELOW_ONE = 10,
    VALUE_CODE_MAX = (1 << 18) - 1
};

void html_put_count(html_digits *digits, uint64_t count)
{
    for (; count >= MORE_FOLLOWS; count /= MORE_FOLLOWS)
        *ARRAY_ADD(*digits) = alphabet[MORE_FOLLOWS + count % MORE_FOLLOWS];
    *ARRAY_ADD(*digits) = alphabet[count];
}

void html_put_value(html_digits *digits, double value)
{
    double steps = value > 0 ? round((log2(value) + OCTAVES_BELOW_ONE) * STEPS_PER_OCTAVE) : 0;
    unsigned code = (unsigned)fmin(fmax(steps, value > 0), VALUE_CODE_MAX);
    char *added = ARRAY_EXTEND(*digits, 3);
    for (unsigned i = 0; i < 3; i++)
        added[i] = alphabet[code >> 6 * i & 63];
}

void html_add_digits(cJSON *object, const char *key, html_digits *digits)
{
    ARRAY_ADD(*digits);
    cJSON_AddStringToObject(object, key, digits->items);
    ARRAY_FREE(*digits);
}
