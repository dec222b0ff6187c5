#include "internal.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct sysfs_path sysfs_join(const char *folder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *name = text_vformat(format, arguments);
    va_end(arguments);
    struct sysfs_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    free(name);
    return path;
}

struct sysfs_value sysfs_text(const char *folder, const char *name)
{
    struct sysfs_value value = {{0}};
    int file = open(sysfs_join(folder, "%s", name).text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return value;
    if (read(file, value.text, sizeof value.text - 1) > 0)
        value.text[strcspn(value.text, "\n")] = '\0';
    close(file);
    return value;
}

long sysfs_number(const char *folder, const char *name, long missing)
{
    struct sysfs_value value = sysfs_text(folder, name);
    char *end;
    long number = strtol(value.text, &end, 0);
    return end == value.text ? missing : number;
}

void sysfs_bytes(const char *folder, const char *name, uint8_t *bytes, size_t count)
{
    struct sysfs_value value = sysfs_text(folder, name);
    char *next = value.text;
    for (size_t i = 0; i + 1 < count; i += 2) {
        unsigned long group = strtoul(next, &next, 16);
        bytes[i] = (uint8_t)(group >> 8);
        bytes[i + 1] = (uint8_t)group;
        next += *next == ':';
    }
}
