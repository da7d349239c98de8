#include "tensor/core/system/shared_object.h"

#include <assert.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tensor/core/error.h"

// A binary may have been copied to a machine that keeps the library elsewhere. dlopen searches for a bare file name.
static const char *locate(const SharedObject *object, char path[PATH_MAX]) {
    if (!object->folder || !object->folder[0])
        return object->file;
    snprintf(path, PATH_MAX, "%s/%s", object->folder, object->file);
    return access(path, F_OK) == 0 ? path : object->file;
}

bool ts_shared_load(SharedObject *object) {
    if (object->handle)
        return true;
    char path[PATH_MAX];
    object->handle = dlopen(locate(object, path), RTLD_LAZY | RTLD_LOCAL);
    if (!object->handle)
        return ts_fail_as(TS_IO, "cannot load %s (it needs the Debian package %s): %s", object->file, object->package,
                          dlerror());
    return true;
}

static void *find_symbol(SharedObject *object, const char *name) {
    if (!ts_shared_load(object))
        return NULL;
    void *address = dlsym(object->handle, name);
    if (!address)
        ts_error_set(TS_IO, "%s has no symbol %s", object->file, name);
    return address;
}

// ISO C has no cast from a pointer to data to a pointer to a function, so addresses are copied.
static_assert(sizeof(SharedFunction) == sizeof(void *), "dlsym gives the addresses of functions too");

SharedFunction ts_shared_function(SharedObject *object, const char *name) {
    void *address = find_symbol(object, name);
    SharedFunction function;
    memcpy(&function, &address, sizeof function);
    return function;
}

bool ts_shared_bind(SharedObject *object, const char *const *names, void *table) {
    for (size_t i = 0; names[i]; i++) {
        void *address = find_symbol(object, names[i]);
        if (!address)
            return false;
        memcpy((char *)table + i * sizeof address, &address, sizeof address);
    }
    return true;
}

bool ts_can_map(size_t bytes) {
    void *probe = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (probe == MAP_FAILED)
        return false;
    munmap(probe, bytes);
    return true;
}
