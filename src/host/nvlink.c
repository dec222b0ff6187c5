/* Recognises the card through which an HGX B200 or B300 manages its own NVLink switches. It has
 * four InfiniBand functions in one slot, on a network that does not leave the host. */
#include "internal.h"

#include <glob.h>
#include <stdio.h>
#include <unistd.h>

enum {
    FUNCTION_COUNT = 4
};

enum mark {
    MARK_ABSENT,
    MARK_UNREADABLE,
    MARK_PRESENT
};

/* Some of the functions are marked in their product data, which only root may read. */
static enum mark read_mark(const char *function_folder)
{
    static const char mark[] = "SMDL=SW_MNG";
    char data[1024];
    FILE *file = fopen(sysfs_join(function_folder, "vpd").text, "re");
    if (!file)
        return MARK_UNREADABLE;
    size_t size = fread(data, 1, sizeof data, file);
    fclose(file);
    return memmem(data, size, mark, strlen(mark)) ? MARK_PRESENT : MARK_ABSENT;
}

/* Adapters for a fabric have one or two InfiniBand functions. A host with nothing but this card
 * has it tested all the same. slot is the path of a function, less its last digit. */
static bool has_the_shape(const char *slot)
{
    glob_t devices;
    if (glob(sysfs_join(host_sysfs_root().text, "class/infiniband/*").text, 0, NULL, &devices))
        return false;
    size_t in_slot = 0, elsewhere = 0;
    for (size_t i = 0; i < devices.gl_pathc; i++) {
        char path[PATH_MAX];
        const char *device = devices.gl_pathv[i];
        if (!realpath(sysfs_join(device, "device").text, path) ||
            strncmp(path, slot, strlen(slot)) != 0)
            elsewhere++;
        else if (strcmp(sysfs_text(device, "ports/1/link_layer").text, "InfiniBand") == 0 &&
                 access(sysfs_join(path, "physfn").text, F_OK))
            in_slot++;
    }
    globfree(&devices);
    return in_slot == FUNCTION_COUNT && elsewhere;
}

bool host_is_nvlink_bridge(const char *folder)
{
    char path[PATH_MAX];
    if (!realpath(sysfs_join(folder, "device").text, path))
        return false;
    /* Product data is slow to read, so cards without four physical functions are ruled out first.
     */
    char *function = path + strlen(path) - 1;
    *function = '0' + FUNCTION_COUNT - 1;
    if (access(path, F_OK) || !access(sysfs_join(path, "physfn").text, F_OK))
        return false;
    enum mark mark = MARK_ABSENT;
    for (*function = '0'; *function < '0' + FUNCTION_COUNT && mark != MARK_PRESENT; ++*function) {
        enum mark each = read_mark(path);
        mark = GREATER(mark, each);
    }
    *function = '\0';
    return mark == MARK_PRESENT || (mark == MARK_UNREADABLE && has_the_shape(path));
}
