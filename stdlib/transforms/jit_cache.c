#include "stdlib/transforms/jit_cache.h"

enum {
    // So many are always kept, and up to the larger number while together they are small.
    MIN_KEPT = 16,
    MAX_KEPT = 128,
    MAX_KEPT_BYTES = 2 << 20,
    // Once misses outnumber hits by this much, about one miss in SAMPLED_MISSES is compiled.
    MAX_UNREPAID = 32,
    SAMPLED_MISSES = 16,
    // Earlier hits pay for at most so many later misses.
    MAX_CREDIT = 1024,
};

static void free_from(Compiled *compiled) {
    while (compiled) {
        Compiled *next = compiled->next;
        compiled_free(compiled);
        compiled = next;
    }
}

static void cache_free(void *contents) {
    JitCache *cache = contents;
    free_from(cache->first);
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
        cache->unrepaid = ts_max(cache->unrepaid - 1, -MAX_CREDIT);
        return compiled;
    }
    cache->misses++;
    cache->unrepaid = ts_min(cache->unrepaid + 1, MAX_UNREPAID + 1);
    return NULL;
}

// The sample is scattered by a hash, so that it cannot fall into step with a program's loop.
bool jit_cache_admits(const JitCache *cache) {
    return cache->unrepaid <= MAX_UNREPAID || ts_hash_bytes(&cache->misses, sizeof cache->misses) % SAMPLED_MISSES == 0;
}

void jit_cache_add(JitCache *cache, Compiled *compiled) {
    put_first(cache, compiled);
    size_t count = 1;
    size_t bytes = compiled->bytes;
    Compiled *last = compiled;
    while (last->next) {
        count++;
        bytes += last->next->bytes;
        if (count > MAX_KEPT || (count > MIN_KEPT && bytes > MAX_KEPT_BYTES))
            break;
        last = last->next;
    }
    free_from(last->next);
    last->next = NULL;
}
