#include "ibmatrix/library.h"

#include <dlfcn.h>

bool library_load(const char *file, const struct library_function *functions, size_t count,
                  struct error *error)
{
    void *library = dlopen(file, RTLD_NOW);
    if (!library)
        return error_set(error, "%s", dlerror());
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, functions[i].name);
        if (!address && !functions[i].is_optional)
            return error_set(error, "%s has no %s", file, functions[i].name);
        memcpy(functions[i].pointer, &address, sizeof address);
    }
    return true;
}
