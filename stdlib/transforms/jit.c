// jit: a function is traced once for each kind of call, and its plan is kept on its code.
//
// The tensors among the arguments and captures are the plan's inputs. If tracing needs the value of a small weak one,
// as it does for a shape or a loop's count, that one is pinned: its value joins the key, and tracing starts again.
#include <string.h>

#include "interpreter/values/closure.h"
#include "stdlib/transforms/flat.h"
#include "stdlib/transforms/inputs.h"
#include "stdlib/transforms/transformed.h"
#include "tensor/compile/plan.h"
#include "tensor/ops/index/sparse.h"

enum {
    MOST_ENTRIES = 16,
    // Once traces outnumber replays by this much, kinds of call do not repeat, and new ones run plainly.
    MOST_WASTED_TRACES = 32,
    MOST_PINNED_SIZE = TS_MAX_RANK,
    MOST_RETRIES = 32,
};

// How a leaf of the result comes about. Any other number is the height of a sparse tensor, made from two outputs.
enum { LEAF_CONSTANT = -2, LEAF_OUTPUT = -1 };

typedef struct {
    uint64_t *words;
    size_t word_count;
    Value opaque; // a tuple that keeps the addresses among the words from being reused
    size_t input_count;
    Tensor **pinned; // for each input, its value or NULL

    Plan *plan;   // NULL if the function cannot be traced
    Value result; // the result's tree, with its constant leaves
    int64_t *leaves;
    size_t leaf_count, output_count;
    Tensor **scratch; // room for the inputs and the outputs of a run
} Entry;

typedef struct {
    Entry *entries[MOST_ENTRIES]; // the last used first
    size_t count;
    int64_t wasted_traces;
} Cache;

static void entry_free(Entry *entry) {
    if (!entry)
        return;
    ts_release_all(entry->pinned, entry->pinned ? entry->input_count : 0);
    ts_plan_free(entry->plan);
    value_release(entry->opaque);
    value_release(entry->result);
    ts_free(entry->words);
    ts_free(entry->pinned);
    ts_free(entry->leaves);
    ts_free(entry->scratch);
    ts_free(entry);
}

static void cache_free(void *context) {
    Cache *cache = context;
    for (size_t i = 0; i < cache->count; i++)
        entry_free(cache->entries[i]);
    ts_free(cache);
}

// Computed and contiguous.
static Tensor *elements_of(Value value) {
    if (value.kind == VALUE_TENSOR)
        return value.as.tensor->data && value.as.tensor->contiguous ? ts_retain(value.as.tensor)
                                                                    : ts_values(value.as.tensor);
    return value_to_tensor(value);
}

static bool has_value(Value input, const Tensor *pinned) {
    Tensor *x = elements_of(input);
    bool same = x && memcmp(x->data, pinned->data, ts_bytes(x)) == 0;
    ts_release(x);
    return same;
}

static bool matches(const Entry *entry, const Inputs *inputs) {
    if (entry->word_count != inputs->word_count ||
        memcmp(entry->words, inputs->words, entry->word_count * sizeof(uint64_t)) != 0)
        return false;
    for (size_t i = 0; i < entry->input_count; i++)
        if (entry->pinned[i] && !has_value(inputs->tensors.items[i], entry->pinned[i]))
            return false;
    return true;
}

// Puts an entry first, in place of the one at `position`.
static Entry *put_first(Cache *cache, size_t position, Entry *entry) {
    for (; position > 0; position--)
        cache->entries[position] = cache->entries[position - 1];
    return cache->entries[0] = entry;
}

static Entry *cache_find(Cache *cache, const Inputs *inputs) {
    for (size_t i = 0; i < cache->count; i++)
        if (matches(cache->entries[i], inputs))
            return put_first(cache, i, cache->entries[i]);
    return NULL;
}

static void cache_add(Cache *cache, Entry *entry) {
    if (cache->count == MOST_ENTRIES)
        entry_free(cache->entries[--cache->count]);
    put_first(cache, cache->count++, entry);
}

// Splits the result into the outputs of the graph and what is constant. `outputs` has room for two for each leaf.
static bool split_result(Entry *entry, Value result, Leaves *leaves, Tensor **outputs) {
    entry->leaf_count = leaves->count;
    if (!(entry->leaves = ts_alloc_array(leaves->count, sizeof(int64_t))))
        return false;
    for (size_t i = 0; i < leaves->count; i++) {
        Value leaf = leaves->items[i];
        Tensor *x = leaf.kind == VALUE_TENSOR ? leaf.as.tensor : NULL;
        if (x ? !x->symbolic && ts_is_traced(x) : value_is_counted(leaf))
            return ts_fail_as(TS_NO_VALUE, "the function gives %s", VALUE_DESCRIBE(leaf));
        entry->leaves[i] = x && x->symbolic ? LEAF_OUTPUT : LEAF_CONSTANT;
        if (entry->leaves[i] == LEAF_CONSTANT)
            continue;
        leaves->items[i] = NONE;
        if (!ts_is_sparse(x)) {
            outputs[entry->output_count++] = x;
            continue;
        }
        entry->leaves[i] = ts_dim(x, 0);
        outputs[entry->output_count++] = ts_sparse_ids(x);
        outputs[entry->output_count++] = ts_sparse_values(x);
    }
    return !value_failed(entry->result = tree_unflatten(result, leaves->items));
}

static bool compile(Entry *entry, Value result, Tensor **placeholders, const Trace *trace) {
    Leaves leaves;
    leaves_init(&leaves);
    Tensor **outputs = tree_flatten(result, &leaves) ? ts_alloc_array(2 * leaves.count, sizeof(Tensor *)) : NULL;
    bool ok =
        outputs && split_result(entry, result, &leaves, outputs) &&
        (entry->scratch = ts_alloc_array(entry->input_count + entry->output_count, sizeof(Tensor *))) &&
        (entry->plan = ts_plan_new(&(Graph){placeholders, outputs, entry->input_count, entry->output_count, trace}));
    ts_free(outputs);
    leaves_free(&leaves);
    return ok;
}

// A flag, a weak number or a shape. Anything else is data.
static bool can_be_pinned(const Tensor *input) {
    if (ts_rank(input) == 0)
        return input->weak || input->dtype == TS_BOOL;
    return input->weak && input->dtype == TS_I64 && input->size <= MOST_PINNED_SIZE;
}

// Pins the inputs that a value depends on, if they all can be.
static bool pin(Entry *entry, const Inputs *inputs, Tensor **placeholders, Tensor *needed) {
    Tape tape;
    bool ok = ts_tape_record(&tape, TAPE_VALUE, placeholders, entry->input_count, &needed, 1) && tape.count > 0;
    for (size_t i = 0; ok && i < entry->input_count; i++)
        ok = tape.sources[i] == OFF_TAPE || can_be_pinned(placeholders[i]);
    for (size_t i = 0; ok && i < entry->input_count; i++)
        ok = tape.sources[i] == OFF_TAPE || (entry->pinned[i] = elements_of(inputs->tensors.items[i]));
    ts_tape_free(&tape);
    return ok;
}

static Tensor *placeholder_for(Value input) {
    Tensor *x = value_to_tensor(input), *placeholder = x ? ts_placeholder(ts_type(x), &x->shape, NULL) : NULL;
    ts_release(x);
    return placeholder;
}

// Sets `again` if it failed, but has pinned more inputs.
static bool trace_once(Entry *entry, const TransformedCall *call, const Inputs *inputs, bool *again) {
    Tensor **placeholders = ts_alloc_zeroed(entry->input_count, sizeof(Tensor *));
    bool ok = placeholders;
    for (size_t i = 0; ok && i < entry->input_count; i++)
        ok = entry->pinned[i] || (placeholders[i] = placeholder_for(inputs->tensors.items[i]));
    Trace trace;
    ts_trace_begin(&trace);
    Value result = ok ? inputs_call(call->vm, call->self->held[0], call->arguments, placeholders) : FAILED;
    ts_trace_end(&trace);
    *again = value_failed(result) && ts_error_status() == TS_NO_VALUE && trace.needed &&
             pin(entry, inputs, placeholders, trace.needed);
    ok = !value_failed(result) && compile(entry, result, placeholders, &trace);
    value_release(result);
    ts_trace_free(&trace);
    ts_release_all(placeholders, placeholders ? entry->input_count : 0);
    ts_free(placeholders);
    return ok;
}

static bool trace(Entry *entry, const TransformedCall *call, const Inputs *inputs) {
    bool again;
    int notes = vm_profile_note_count(call->vm);
    for (int tries = 1; !trace_once(entry, call, inputs, &again); tries++) {
        vm_profile_withdraw_notes(call->vm, notes);
        if (!again || tries == MOST_RETRIES)
            return transformed_fall_back(call->vm, "jit ran plainly");
        vm_clear_error(call->vm);
    }
    return true;
}

static Entry *entry_new(const TransformedCall *call, const Inputs *inputs) {
    Entry *entry = ts_alloc_zeroed(1, sizeof *entry);
    if (!entry)
        return NULL;
    entry->word_count = inputs->word_count;
    entry->input_count = inputs->tensors.count;
    if ((entry->words = ts_alloc_array(entry->word_count, sizeof(uint64_t))) &&
        (entry->pinned = ts_alloc_zeroed(entry->input_count, sizeof(Tensor *))) &&
        !value_failed(entry->opaque = tuple_copy(inputs->opaque.items, inputs->opaque.count)) &&
        trace(entry, call, inputs)) {
        memcpy(entry->words, inputs->words, entry->word_count * sizeof(uint64_t));
        return entry;
    }
    entry_free(entry);
    return NULL;
}

typedef struct {
    const int64_t *leaf;
    Tensor *const *output;
} ResultCursor;

static Value result_leaf(void *context, Value constant) {
    ResultCursor *next = context;
    int64_t leaf = *next->leaf++;
    if (leaf == LEAF_CONSTANT)
        return value_retain(constant);
    if (leaf == LEAF_OUTPUT)
        return value_tensor(ts_retain(*next->output++));
    next->output += 2;
    return value_tensor(ts_sparse(next->output[-2], next->output[-1], leaf));
}

// A plan reads contiguous inputs, so it needs a copy of any other view.
static size_t bytes_to_copy(const Inputs *inputs) {
    size_t bytes = 0;
    for (size_t i = 0; i < inputs->tensors.count; i++) {
        const Tensor *x = inputs->tensors.items[i].kind == VALUE_TENSOR ? inputs->tensors.items[i].as.tensor : NULL;
        if (x && x->data && !x->contiguous && __builtin_add_overflow(bytes, ts_bytes(x), &bytes))
            return SIZE_MAX;
    }
    return bytes;
}

static Value replay(const Entry *entry, const Inputs *inputs) {
    if (!ts_plan_repays(entry->plan, bytes_to_copy(inputs))) {
        ts_error_set(TS_NO_VALUE, "it is given a large strided view, which a plan would have to copy");
        return FAILED;
    }
    Tensor **in = entry->scratch, **out = in + entry->input_count;
    size_t ready = 0;
    while (ready < entry->input_count && (in[ready] = elements_of(inputs->tensors.items[ready])))
        ready++;
    Value result = FAILED;
    if (ready == entry->input_count && ts_plan_run(entry->plan, in, out)) {
        result = tree_map(entry->result, result_leaf, &(ResultCursor){entry->leaves, out});
        ts_release_all(out, entry->output_count);
    }
    ts_release_all(in, ready);
    return result;
}

// The code that the cache hangs on: the function's own, or that of the function which it was made from.
static Routine *routine_of(Value function) {
    while (function.kind == VALUE_NATIVE && function.as.native->count > 0)
        function = function.as.native->held[0];
    return function.kind == VALUE_CLOSURE ? closure_routine(function) : NULL;
}

// An outer transform needs to see the operations, and a sparse tensor would have to be made dense. On placeholders the
// function becomes a part of the outer graph, which is no fall-back.
static bool are_plain(Vm *vm, const Inputs *inputs) {
    for (size_t i = 0; i < inputs->tensors.count; i++) {
        const Tensor *x = inputs->tensors.items[i].kind == VALUE_TENSOR ? inputs->tensors.items[i].as.tensor : NULL;
        if (!x || !x->origin || !(ts_is_traced(x) || ts_is_sparse(x)))
            continue;
        if (!x->symbolic && !ts_in_trace())
            transformed_note(vm, "jit ran plainly",
                             ts_is_traced(x) ? "a gradient is being taken through it" : "it is given a sparse tensor");
        return false;
    }
    return true;
}

// Gives ABSENT if the function is to run plainly.
static Value run_compiled(const TransformedCall *call, Routine *routine, const Inputs *inputs) {
    if (!routine->cache && !(routine->cache = ts_alloc_zeroed(1, sizeof(Cache))))
        return FAILED;
    routine->free_cache = cache_free;
    Cache *cache = routine->cache;
    Entry *entry = cache_find(cache, inputs);
    if (!entry && cache->wasted_traces >= MOST_WASTED_TRACES) {
        ts_error_set(TS_NO_VALUE, "the shapes, or the numbers that tracing needs, keep changing");
        return FAILED;
    }
    cache->wasted_traces += entry ? -1 : 1;
    if (!entry) {
        if (!(entry = entry_new(call, inputs)))
            return FAILED;
        cache_add(cache, entry);
    }
    return entry->plan ? replay(entry, inputs) : ABSENT;
}

static Value apply_jit(const TransformedCall *call) {
    Routine *routine = routine_of(call->self->held[0]);
    if (!routine)
        return transformed_call_plainly(call);
    Inputs inputs;
    Value result = FAILED;
    if (inputs_gather(&inputs, call->self->held[0], call->arguments))
        result = are_plain(call->vm, &inputs) ? run_compiled(call, routine, &inputs) : ABSENT;
    inputs_free(&inputs);
    bool plainly =
        result.kind == VALUE_ABSENT || (value_failed(result) && transformed_fall_back(call->vm, "jit ran plainly"));
    return plainly ? transformed_call_plainly(call) : result;
}

static const Transform jit_transform = TRANSFORM("jit", apply_jit);

static Value builtin_jit(Invocation *call) {
    return transformed_new(call, &jit_transform, 1);
}

static const LibraryRow rows[] = {
    {.signature = "jit(f)",
     .function = builtin_jit,
     .doc = "A faster `f` with the same results, up to rounding. It is traced once for each combination of shapes and "
            "dtypes "
            "of its arguments and captures; common and unused work is removed, the rest is fused, and later calls "
            "replay that with "
            "no allocation but the results. Where `f` cannot be traced, as when it branches on its data or returns an "
            "action, it runs "
            "plainly, and `--profile` says where and why.",
     .example = "step = jit(w => w - 0.1 * grad(w => sum(w * w))(w)); step(step([1.0, 2]))",
     .result = "[0.64, 1.28]"},
};

const LibraryTopic jit_topic = LIBRARY_TOPIC("Gradients", rows);
