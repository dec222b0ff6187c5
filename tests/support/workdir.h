/* A temporary working directory, for tests of folders. */
#ifndef TESTS_WORKDIR_H
#define TESTS_WORKDIR_H

/* Both have the form of CMocka's fixtures, and return 0 when they succeed. */
int workdir_enter(void **unused);
int workdir_leave(void **unused);
void workdir_remove(const char *path);
/* These abort when they fail. The caller frees the text. */
char *workdir_read(const char *path);
void workdir_write(const char *path, const char *text);

#endif
