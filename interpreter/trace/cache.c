#include "interpreter/trace/cache.h"

enum {
    // So many are kept, and up to the larger number while together they are small.
    MIN_KEPT = 16,
    MAX_KEPT = 128,
    MAX_KEPT_BYTES = 2 << 20,
    // Plans hold their constants, which may be large. Beside the newest, they get one part in so many of the memory.
    MEMORY_SHARE = 4,
    // A compilation takes about as long as so many hits save. It is a debt, which hits repay.
    COMPILE_COST = 16,
    MAX_DEBT = 32 * COMPILE_COST,
    MAX_CREDIT = 1024 * COMPILE_COST,
    // Past that debt, one miss in about so many is compiled all the same.
    SAMPLED_MISSES = 64,
};

static void free_from(Compiled *compiled) {
    while (compiled) {
        Compiled *next = compiled->next;
        compiled_free(compiled);
        compiled = next;
    }
}

void jit_cache_clear(JitCache *cache) {
    free_from(cache->first);
    cache->first = NULL;
}

static void cache_free(void *cache) {
    jit_cache_clear(cache);
    ts_free(cache);
}

JitCache *jit_cache_of(Vm *vm, Value function) {
    CodeCache *code = vm_code_cache(vm, function);
    if (!code->contents)
        *code = (CodeCache){ts_alloc_zeroed(1, sizeof(JitCache)), cache_free};
    return code->contents;
}

static void put_first(JitCache *cache, Compiled *compiled) {
    compiled->next = cache->first;
    cache->first = compiled;
}

Compiled *jit_cache_find(JitCache *cache, const Inputs *inputs) {
    for (Compiled **link = &cache->first; *link; link = &(*link)->next) {
        Compiled *compiled = *link;
        if (!compiled_matches(compiled, inputs))
            continue;
        *link = compiled->next;
        put_first(cache, compiled);
        cache->debt = ts_max(cache->debt - 1, -MAX_CREDIT);
        return compiled;
    }
    cache->misses++;
    return NULL;
}

bool jit_cache_admits(const JitCache *cache) {
    return cache->debt < MAX_DEBT || cache->misses >= cache->next_sample;
}

// The gap between samples is varied by a hash, so that it cannot fall into step with a program's loop.
static void charge_compilation(JitCache *cache) {
    cache->debt = ts_min(cache->debt + COMPILE_COST, MAX_DEBT + COMPILE_COST);
    uint64_t scatter = ts_hash_bytes(&cache->misses, sizeof cache->misses) % SAMPLED_MISSES;
    cache->next_sample = cache->misses + SAMPLED_MISSES / 2 + scatter;
}

static bool has_room_for(size_t count, size_t bytes) {
    if (count > MAX_KEPT || bytes > ts_memory_limit() / MEMORY_SHARE)
        return false;
    return count <= MIN_KEPT || bytes <= MAX_KEPT_BYTES;
}

void jit_cache_add(JitCache *cache, Compiled *compiled) {
    charge_compilation(cache);
    put_first(cache, compiled);
    size_t count = 1;
    size_t bytes = compiled->bytes;
    Compiled *last = compiled;
    while (last->next) {
        count++;
        bytes += last->next->bytes;
        if (!has_room_for(count, bytes))
            break;
        last = last->next;
    }
    free_from(last->next);
    last->next = NULL;
}

Compiled *jit_cache_compile(JitCache *cache, const Inputs *inputs, Setback *setback, Compiled **failed) {
    size_t live = ts_memory_live();
    Compiled *compiled = compiled_new(inputs);
    *setback = SETBACK_DECLINED;
    *failed = NULL;
    if (!compiled || !compiled_build(compiled, inputs, setback)) {
        *failed = compiled;
        return NULL;
    }
    compiled->bytes = ts_memory_live() > live ? ts_memory_live() - live : 0;
    jit_cache_add(cache, compiled);
    return compiled;
}
