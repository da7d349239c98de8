#include "tensor/backend/cpu/native/units.h"

#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/error.h"
#include "tensor/core/text/string.h"

enum { MAX_UNITS = 1024, MAX_TEXT_BYTES = 32 << 20 };
enum { LLVM_STACK_BYTES = 8 << 20, POLL_NANOSECONDS = 500000 };

struct NativeUnit {
    uint64_t hash, last_use;
    const Kernels *kernels;
    int holders;
    _Atomic bool tried;
    const char *_Atomic pipeline;
    _Atomic uint64_t heat;
    _Atomic(SharedFunction) entry;
    MachineCode code;
    size_t length;
    char text[];
};

static struct {
    pthread_mutex_t lock;
    NativeUnit *units[MAX_UNITS];
    int count;
    size_t text_bytes;
    uint64_t uses;
    _Atomic uint64_t compiled;
} cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

// It is held while LLVM works. Whoever holds both took the cache's first.
static pthread_mutex_t llvm_lock = PTHREAD_MUTEX_INITIALIZER;

static NativeUnit *find(uint64_t hash, const char *text, size_t length) {
    for (int i = 0; i < cache.count; i++) {
        NativeUnit *unit = cache.units[i];
        if (unit->hash == hash && unit->kernels == ts_kernels && unit->length == length &&
            memcmp(unit->text, text, length) == 0)
            return unit;
    }
    return NULL;
}

// Drops the unit that has gone unused for longest, of those that nobody holds.
static bool evict(void) {
    NativeUnit **oldest = NULL;
    for (NativeUnit **place = cache.units; place < cache.units + cache.count; place++)
        if ((*place)->holders == 0 && (!oldest || (*place)->last_use < (*oldest)->last_use))
            oldest = place;
    if (!oldest)
        return false;
    NativeUnit *unit = *oldest;
    *oldest = cache.units[--cache.count];
    cache.text_bytes -= unit->length;
    pthread_mutex_lock(&llvm_lock);
    ts_llvm_discard(&unit->code);
    pthread_mutex_unlock(&llvm_lock);
    free(unit);
    return true;
}

static NativeUnit *add(uint64_t hash, const char *text, size_t length) {
    if (length > MAX_TEXT_BYTES)
        return NULL;
    while (cache.count == MAX_UNITS || cache.text_bytes + length > MAX_TEXT_BYTES)
        if (!evict())
            return NULL;
    NativeUnit *unit = calloc(1, sizeof *unit + length + 1);
    if (!unit)
        return NULL;
    unit->hash = hash;
    unit->kernels = ts_kernels;
    unit->length = length;
    memcpy(unit->text, text, length);
    cache.units[cache.count++] = unit;
    cache.text_bytes += length;
    return unit;
}

NativeUnit *ts_native_unit(const char *text, size_t length) {
    if (!text || !ts_native_enabled())
        return NULL;
    uint64_t hash = ts_hash_bytes(text, length);
    pthread_mutex_lock(&cache.lock);
    NativeUnit *unit = find(hash, text, length);
    if (!unit)
        unit = add(hash, text, length);
    if (unit) {
        unit->holders++;
        unit->last_use = ++cache.uses;
    }
    pthread_mutex_unlock(&cache.lock);
    return unit;
}

NativeUnit *ts_native_retain(NativeUnit *unit) {
    pthread_mutex_lock(&cache.lock);
    assert(unit->holders > 0);
    unit->holders++;
    pthread_mutex_unlock(&cache.lock);
    return unit;
}

void ts_native_release(NativeUnit *unit) {
    if (!unit)
        return;
    pthread_mutex_lock(&cache.lock);
    assert(unit->holders > 0);
    unit->holders--;
    pthread_mutex_unlock(&cache.lock);
}

uint64_t ts_native_heat(NativeUnit *unit, uint64_t work) {
    return atomic_fetch_add(&unit->heat, work) + work;
}

static void compile(NativeUnit *unit, const char *pipeline) {
    pthread_mutex_lock(&llvm_lock);
    if (!unit->tried && unit->kernels == ts_kernels) {
        cache.compiled += ts_llvm_compile(unit->text, pipeline, &unit->code);
        unit->entry = unit->code.entry;
        unit->tried = true;
    }
    pthread_mutex_unlock(&llvm_lock);
}

SharedFunction ts_native_entry(NativeUnit *unit, const char *pipeline) {
    if (!unit->entry)
        compile(unit, pipeline);
    return unit->entry;
}

// ---- LLVM cannot be interrupted, so it works on a thread of its own, which may be left to finish alone

static atomic_int compiling_threads;

static void *compile_and_release(void *context) {
    NativeUnit *unit = context;
    compile(unit, unit->pipeline);
    unit->tried = true;
    ts_native_release(unit);
    compiling_threads--;
    return NULL;
}

void ts_native_finish(void) {
    while (compiling_threads > 0)
        nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
}

static bool start_compiling(NativeUnit *unit, pthread_t *thread) {
    compiling_threads++;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, LLVM_STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, &attributes, compile_and_release, ts_native_retain(unit)) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (!started) {
        ts_native_release(unit);
        compiling_threads--;
    }
    return started;
}

SharedFunction ts_native_entry_unless_interrupted(NativeUnit *unit, const char *pipeline) {
    if (unit->tried || !ts_native_load())
        return unit->entry;
    unit->pipeline = pipeline;
    pthread_t thread;
    if (!start_compiling(unit, &thread))
        return ts_native_entry(unit, pipeline);
    while (!unit->tried && !ts_interrupt_requested())
        nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
    if (unit->tried)
        pthread_join(thread, NULL);
    else
        pthread_detach(thread);
    return unit->entry;
}

SharedFunction ts_native_ready(const NativeUnit *unit) {
    return unit->entry;
}

uint64_t ts_native_compiled_count(void) {
    return cache.compiled;
}
