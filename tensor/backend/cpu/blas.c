#include "tensor/backend/cpu/blas.h"

#include <assert.h>
#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/core/error.h"
#include "tensor/core/shape.h"
#include "tensor/core/system/shared_object.h"

// Each call in progress holds one work buffer of 128 MB and a few pages.
enum { BUFFER_MEGABYTES = 129 };

// What openblas_get_parallel tells of how the library was built.
enum { BUILT_SERIAL, BUILT_WITH_PTHREADS, BUILT_WITH_OPENMP };

#define BLAS_SYMBOLS(X) X(openblas_get_config) X(openblas_get_parallel) X(openblas_get_num_threads)

static SharedObject library = TS_SHARED_OBJECT(OPENBLAS);
static TS_SYMBOL_TABLE(BLAS_SYMBOLS) blas;
static int max_callers; // 0 until the library is ready
static int buffers_mapped;

// NULL unless the library is built with OpenMP.
static struct {
    int (*get_max_threads)(void);
    void (*set_num_threads)(int count);
} openmp;

// An environment variable as the user had it.
typedef struct {
    const char *name;
    bool was_set;
    char value[64];
} SavedVariable;

static SavedVariable save_variable(const char *name) {
    const char *value = getenv(name);
    SavedVariable saved = {.name = name, .was_set = value != NULL};
    if (value)
        snprintf(saved.value, sizeof saved.value, "%s", value);
    return saved;
}

static void restore_variable(const SavedVariable *saved) {
    if (saved->was_set)
        setenv(saved->name, saved->value, true);
    else
        unsetenv(saved->name);
}

// While it loads, the library starts its threads and maps a buffer for each. Only the environment can tell it not to,
// and each kind of build reads its own variable.
static bool load_without_threads(void) {
    SavedVariable for_pthreads = save_variable("OPENBLAS_NUM_THREADS");
    SavedVariable for_openmp = save_variable("OMP_NUM_THREADS");
    bool ok;
    if (setenv(for_pthreads.name, "1", true) == 0 && setenv(for_openmp.name, "1", true) == 0)
        ok = TS_SHARED_BIND(&library, BLAS_SYMBOLS, &blas);
    else
        ok = ts_fail_as(TS_NO_MEMORY, "out of memory while loading OpenBLAS");
    restore_variable(&for_pthreads);
    restore_variable(&for_openmp);
    return ok;
}

// The library has two buffers for each thread that it was built for, and its own threads hold one each. A caller that
// finds none left prints a complaint to standard output. The serial build hands its buffers out without a lock, so two
// callers may get the same one.
static int count_callers(void) {
    static const char key[] = "MAX_THREADS=";
    const char *setting = strstr(blas.openblas_get_config(), key);
    if (!setting || blas.openblas_get_parallel() == BUILT_SERIAL)
        return 1;
    int64_t buffers = 2 * strtol(setting + strlen(key), NULL, 10);
    return (int)ts_clamp(buffers - blas.openblas_get_num_threads(), 1, TS_MAX_THREADS);
}

static bool load(void) {
    if (max_callers > 0)
        return true;
    if (!load_without_threads())
        return false;
    bool has_openmp = blas.openblas_get_parallel() == BUILT_WITH_OPENMP;
    const char *const names[] = {"omp_get_max_threads", "omp_set_num_threads", NULL};
    if (has_openmp && !ts_shared_bind(&library, names, &openmp))
        return false;
    max_callers = count_callers();
    return true;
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

BlasFunction ts_blas_function(const char *name, int64_t tasks) {
    BlasFunction function = look_up(name);
    if (!function)
        return NULL;
    int64_t callers = ts_min(tasks, ts_min(ts_threads(), max_callers));
    if (!map_buffers((int)callers))
        return NULL;
    return function;
}

typedef struct {
    Task task;
    void *context;
} BlasJob;

// The OpenMP build asks at each call how many threads the calling thread wants. The environment has not settled that if
// OpenMP was in use before, as it may be in a program that links the C library. That program gets its setting back.
static void run_without_openmp(void *context, int64_t index, int worker) {
    const BlasJob *job = context;
    int usual = openmp.get_max_threads();
    openmp.set_num_threads(1);
    job->task(job->context, index, worker);
    openmp.set_num_threads(usual);
}

bool ts_blas_parallel(int64_t count, Task task, void *context) {
    assert(max_callers > 0);
    if (openmp.set_num_threads)
        return ts_parallel_among(max_callers, count, run_without_openmp, &(BlasJob){task, context});
    return ts_parallel_among(max_callers, count, task, context);
}

const char *ts_blas_core(void) {
    const char *(*core_name)(void) = (const char *(*)(void))look_up("openblas_get_corename");
    return core_name ? core_name() : NULL;
}
