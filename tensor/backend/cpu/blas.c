#include "tensor/backend/cpu/blas.h"

#include <stdio.h>
#include <stdlib.h>

#include "tensor/core/error.h"
#include "tensor/core/pool.h"
#include "tensor/core/shape.h"
#include "tensor/core/shared_object.h"

#define THREADS_VARIABLE "OPENBLAS_NUM_THREADS"

// Each call in progress holds one work buffer of 128 MB and a few pages.
enum { BUFFER_MEGABYTES = 129 };

static SharedObject library = TS_SHARED_OBJECT(OPENBLAS);
static int buffers_mapped;

// The library starts its threads while it loads, and only the environment can tell it not to.
static bool load(void) {
    if (library.handle)
        return true;
    const char *setting = getenv(THREADS_VARIABLE);
    char saved[32];
    if (setting)
        snprintf(saved, sizeof saved, "%s", setting);
    if (setenv(THREADS_VARIABLE, "1", true) != 0)
        return ts_fail_as(TS_NO_MEMORY, "out of memory while loading OpenBLAS");
    bool ok = ts_shared_load(&library);
    if (setting)
        setenv(THREADS_VARIABLE, saved, true);
    else
        unsetenv(THREADS_VARIABLE);
    return ok;
}

static BlasFunction look_up(const char *name) {
    if (!load())
        return NULL;
    return ts_shared_function(&library, name);
}

// When the library cannot map a work buffer it tries again for ever. It keeps the buffers that it has had, so they are
// mapped here, each just after a check that there is room.
static bool map_buffers(int count) {
    if (count <= buffers_mapped)
        return true;
    void *(*take)(int) = (void *(*)(int))look_up("blas_memory_alloc");
    void (*give_back)(void *) = (void (*)(void *))look_up("blas_memory_free");
    if (!take || !give_back)
        return false;
    void *held[TS_MAX_THREADS];
    int taken = 0;
    while (taken < count) {
        bool is_new = taken >= buffers_mapped;
        if (is_new && !ts_can_map((size_t)BUFFER_MEGABYTES << 20))
            break;
        held[taken++] = take(0);
    }
    buffers_mapped = taken;
    while (taken > 0)
        give_back(held[--taken]);
    if (buffers_mapped < count)
        return ts_fail_as(TS_NO_MEMORY, "out of memory: OpenBLAS needs %d MB of address space for %d thread%s",
                          count * BUFFER_MEGABYTES, count, count == 1 ? "" : "s");
    return true;
}

BlasFunction ts_blas_function(const char *name, int callers) {
    BlasFunction function = look_up(name);
    if (!function || !map_buffers((int)ts_min(callers, ts_threads())))
        return NULL;
    return function;
}

const char *ts_blas_core(void) {
    const char *(*core_name)(void) = (const char *(*)(void))look_up("openblas_get_corename");
    return core_name ? core_name() : NULL;
}
