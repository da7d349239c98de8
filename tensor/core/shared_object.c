#include "tensor/core/shared_object.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

#include "tensor/core/error.h"

bool ts_shared_load(SharedObject *object) {
    if (!object->handle)
        object->handle = dlopen(object->file, RTLD_LAZY | RTLD_LOCAL);
    return object->handle || ts_fail_as(TS_IO, "cannot load %s", dlerror());
}

SharedFunction ts_shared_function(SharedObject *object, const char *name) {
    if (!ts_shared_load(object))
        return NULL;
    void *address = dlsym(object->handle, name);
    if (!address)
        ts_error_set(TS_IO, "%s has no function %s", object->file, name);
    SharedFunction function;
    memcpy(&function, &address, sizeof function);
    return function;
}

bool ts_can_map(size_t bytes) {
    void *probe = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return probe != MAP_FAILED && munmap(probe, bytes) == 0;
}
