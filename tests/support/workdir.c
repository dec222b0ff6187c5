#include "workdir.h"

#include "ibmatrix/base.h"

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

static char *workdir;

int workdir_enter(void **unused __attribute__((unused)))
{
    const char *parent = getenv("TMPDIR");
    workdir = text_format("%s/ibmatrix-test.XXXXXX", parent ? parent : "/tmp");
    return mkdtemp(workdir) ? chdir(workdir) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void workdir_remove(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int workdir_leave(void **unused __attribute__((unused)))
{
    workdir_remove(workdir);
    free(workdir);
    return 0;
}

char *workdir_read(const char *path)
{
    char *text = NULL;
    FILE *file = fopen(path, "re");
    if (!file || getdelim(&text, &(size_t){0}, '\0', file) < 0 || fclose(file))
        abort();
    return text;
}

void workdir_write(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    if (!file || fputs(text, file) < 0 || fclose(file))
        abort();
}
