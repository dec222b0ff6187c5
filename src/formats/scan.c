/* By hand rather than sscanf, which is ten times slower on tables of millions of lines and
 * accepts signs and overflow. */
#include "lines.h"

static char *skip_blanks(char *at)
{
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

bool scan_text(char **cursor, const char *text)
{
    char *at = *cursor;
    /* A space in text stands for any blanks, since terminals and editors change them. */
    for (at = skip_blanks(at); *text; text++) {
        if (*text == ' ')
            at = skip_blanks(at);
        else if (*at++ != *text)
            return false;
    }
    *cursor = at;
    return true;
}

bool scan_decimal(char **cursor, unsigned most, unsigned *value)
{
    char *start = skip_blanks(*cursor), *at = start;
    uint64_t sum = 0;
    for (; *at >= '0' && *at <= '9' && sum <= most; at++)
        sum = sum * 10 + (unsigned)(*at - '0');
    if (at == start || sum > most)
        return false;
    *value = (unsigned)sum;
    *cursor = at;
    return true;
}

bool scan_hex(char **cursor, uint64_t *value)
{
    /* One more than each digit's value. */
    static const uint8_t digits[256] = {
        ['0'] = 1,  2,  3,  4,  5,  6,  7, 8, 9, 10, //
        ['A'] = 11, 12, 13, 14, 15, 16,              //
        ['a'] = 11, 12, 13, 14, 15, 16,
    };
    char *start = skip_blanks(*cursor);
    if (start[0] == '0' && (start[1] == 'x' || start[1] == 'X'))
        start += 2;
    uint64_t sum = 0;
    char *at = start;
    for (; digits[(uint8_t)*at]; at++)
        sum = sum << 4 | (digits[(uint8_t)*at] - 1U);
    if (at == start || at - start > 16)
        return false;
    *value = sum;
    *cursor = at;
    return true;
}

bool scan_past(char **cursor, const char *text)
{
    char *found = strstr(*cursor, text);
    if (found)
        *cursor = found + strlen(text);
    return found;
}

char *scan_field(char **cursor, const char *separators)
{
    return strtok_r(NULL, separators, cursor);
}
