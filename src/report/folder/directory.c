/* Where the outputs go. */
#include "../output.h"

#include <errno.h>
#include <sys/stat.h>
#include <time.h>

static char *make_dated_folder(struct error *error)
{
    char name[32];
    time_t now = time(NULL);
    strftime(name, sizeof name, "ibmatrix-%Y%m%d-%H%M", localtime_r(&now, &(struct tm){0}));
    for (unsigned attempt = 1;; attempt++) {
        char *path = text_format(attempt == 1 ? "%s" : "%s-%u", name, attempt);
        if (mkdir(path, 0777) == 0)
            return path;
        free(path);
        if (errno != EEXIST) {
            error_set(error, "cannot make a run folder here: %s. Choose another place with --out",
                      strerror(errno));
            return NULL;
        }
    }
}

static char *make_named_folder(const char *wanted, struct error *error)
{
    char *path = text_format("%s", wanted);
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, 0777); /* a failure shows at the last step */
        *slash = '/';
    }
    if (mkdir(path, 0777) == 0 || errno == EEXIST)
        return path;
    error_set(error, "cannot make the run folder %s: %s", path, strerror(errno));
    free(path);
    return NULL;
}

char *output_make_folder(const char *wanted, struct error *error)
{
    return wanted ? make_named_folder(wanted, error) : make_dated_folder(error);
}

bool output_check_file(const char *path, struct error *error)
{
    struct stat status;
    struct output output;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, "cannot write %s: it is not a regular file", path);
    if (!output_open(&output, NULL, path, error))
        return false;
    output_discard(&output);
    return true;
}
