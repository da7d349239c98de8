// The compiled forms of one function's code, and whether another is worth making.
#ifndef INTERPRETER_TRACE_CACHE_H
#define INTERPRETER_TRACE_CACHE_H

#include "interpreter/trace/compiled.h"

typedef struct {
    Compiled *first; // the last used first
    int64_t debt;    // what compiling has cost, less what hits have saved, within limits
    uint64_t misses;
    uint64_t next_sample; // the miss that is compiled whatever the debt
    uint64_t heat;        // of the sweeps that the function has made over tensors: see hot.h
    bool warned;          // that the function runs plainly
} JitCache;

// NULL if memory ran out.
JitCache *jit_cache_of(Vm *vm, Value function);

void jit_cache_clear(JitCache *cache);

// NULL for a miss.
Compiled *jit_cache_find(JitCache *cache, const Inputs *inputs);

// After a miss: whether to compile. Where kinds of call hardly repeat, that would cost more than it saves, and only a
// sample of them is compiled. So one that does come often is compiled soon.
bool jit_cache_admits(const JitCache *cache);

// Takes it over, and drops those that were used longest ago if there are too many.
void jit_cache_add(JitCache *cache, Compiled *compiled);

// Compiles a kind of call, and adds it. On failure it sets `setback`, and `*failed` to the key or NULL: the caller adds
// that, if the failure is to be remembered, or else frees it.
Compiled *jit_cache_compile(JitCache *cache, const Inputs *inputs, Setback *setback, Compiled **failed);

#endif
