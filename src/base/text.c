#include "ibmatrix/base.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <strings.h>
#include <wchar.h>
#include <wctype.h>

bool error_set(struct error *error, const char *format, ...)
{
    /* The arguments may quote the error's own text. */
    struct error made;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    text_make_printable(made.text);
    *error = made;
    return false;
}

char *text_vformat(const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = memory_new(size, 1);
    vsnprintf(text, size, format, arguments);
    return text;
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void text_copy(char *target, size_t size, const char *source)
{
    size_t length = strnlen(source, size - 1);
    memmove(target, source, length);
    target[length] = '\0';
}

static locale_t utf8_locale;

static void load_utf8_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

void text_make_printable(char *text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_utf8_locale);
    locale_t previous = uselocale(utf8_locale);
    for (size_t left = strlen(text), length; left; left -= length, text += length) {
        wchar_t character;
        length = mbrtowc(&character, text, left, &(mbstate_t){0});
        if (length > left || !iswprint((wint_t)character)) {
            *text = '?';
            length = 1;
        }
    }
    uselocale(previous);
}

uint64_t text_hash(const char *text)
{
    uint64_t hash = 0;
    for (; *text; text++) {
        uint64_t seed = hash + (unsigned char)*text;
        hash = random_next(&seed);
    }
    return hash;
}

bool text_same_host(const char *a, const char *b)
{
    if (strchr(a, '.') && strchr(b, '.'))
        return strcasecmp(a, b) == 0;
    size_t length = strcspn(a, ".");
    return length == strcspn(b, ".") && strncasecmp(a, b, length) == 0;
}

uint64_t text_host_hash(const char *host)
{
    char name[256] = {0};
    for (size_t i = 0; i + 1 < sizeof name && host[i] && host[i] != '.'; i++)
        name[i] = (char)tolower((unsigned char)host[i]);
    return text_hash(name);
}
