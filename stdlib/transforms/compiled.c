#include "stdlib/transforms/compiled.h"

#include <string.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/tuple.h"
#include "stdlib/transforms/flat.h"
#include "tensor/ops/index/sparse.h"

enum { MAX_PINNED_SIZE = TS_MAX_RANK, MAX_TRACES = 32 };

// How a leaf of the result comes about. Any other number is the height of a sparse tensor, made from two outputs.
enum { LEAF_CONSTANT = -2, LEAF_OUTPUT = -1 };

// ---- The key

Compiled *compiled_new(const Inputs *inputs) {
    Compiled *compiled = ts_alloc_zeroed(1, sizeof *compiled);
    if (!compiled)
        return NULL;
    compiled->word_count = inputs->word_count;
    compiled->input_count = inputs->tensors.count;
    compiled->words = ts_alloc_array(compiled->word_count, sizeof(uint64_t));
    compiled->pinned = ts_alloc_zeroed(compiled->input_count, sizeof(Tensor *));
    compiled->opaque = tuple_copy(inputs->opaque.items, inputs->opaque.count);
    if (!compiled->words || !compiled->pinned || value_failed(compiled->opaque)) {
        compiled_free(compiled);
        return NULL;
    }
    memcpy(compiled->words, inputs->words, compiled->word_count * sizeof(uint64_t));
    return compiled;
}

void compiled_free(Compiled *compiled) {
    if (!compiled)
        return;
    if (compiled->pinned)
        ts_release_all(compiled->pinned, compiled->input_count);
    ts_plan_free(compiled->plan);
    value_release(compiled->opaque);
    value_release(compiled->result);
    ts_free(compiled->words);
    ts_free(compiled->pinned);
    ts_free(compiled->leaves);
    ts_free(compiled->scratch);
    ts_free(compiled);
}

// On the host, and contiguous.
static Tensor *elements_of(Value input) {
    return input.kind == VALUE_TENSOR ? ts_values(input.as.tensor) : value_to_tensor(input);
}

// Each plan in the cache may be asked, so a number is compared without making a tensor of it.
static bool has_value(Value input, const Tensor *pinned) {
    if (input.kind == VALUE_INT || input.kind == VALUE_FLOAT) {
        assert(ts_bytes(pinned) == sizeof input.as.integer);
        return memcmp(&input.as.integer, pinned->data, sizeof input.as.integer) == 0;
    }
    Tensor *x = elements_of(input);
    bool same = x && memcmp(x->data, pinned->data, ts_bytes(x)) == 0;
    ts_release(x);
    return same;
}

bool compiled_matches(const Compiled *compiled, const Inputs *inputs) {
    if (compiled->word_count != inputs->word_count)
        return false;
    if (memcmp(compiled->words, inputs->words, compiled->word_count * sizeof(uint64_t)) != 0)
        return false;
    for (size_t i = 0; i < compiled->input_count; i++)
        if (compiled->pinned[i] && !has_value(inputs->tensors.items[i], compiled->pinned[i]))
            return false;
    return true;
}

// A flag, a weak number or a shape. Anything else is data.
static bool can_be_pinned(const Tensor *input) {
    if (ts_rank(input) == 0)
        return input->weak || input->dtype == TS_BOOL;
    return input->weak && input->dtype == TS_I64 && input->size <= MAX_PINNED_SIZE;
}

static bool pin_sources(Compiled *compiled, const Inputs *inputs, Tensor *const *placeholders, const Tape *tape) {
    if (tape->count == 0)
        return false;
    for (size_t i = 0; i < compiled->input_count; i++)
        if (tape->sources[i] != OFF_TAPE && !can_be_pinned(placeholders[i]))
            return false;
    for (size_t i = 0; i < compiled->input_count; i++) {
        if (tape->sources[i] == OFF_TAPE)
            continue;
        compiled->pinned[i] = elements_of(inputs->tensors.items[i]);
        if (!compiled->pinned[i])
            return false;
    }
    return true;
}

// Pins the inputs that a value depends on, if they all can be.
static bool pin(Compiled *compiled, const Inputs *inputs, Tensor *const *placeholders, Tensor *needed) {
    Tape tape;
    bool ok = ts_tape_record(&tape, TAPE_VALUE, placeholders, compiled->input_count, &needed, 1);
    if (ok)
        ok = pin_sources(compiled, inputs, placeholders, &tape);
    ts_tape_free(&tape);
    return ok;
}

// ---- Building

// A constant leaf is handed out again by every run, so it must be a plain value.
static bool can_be_constant(Value leaf) {
    return leaf.kind == VALUE_TENSOR ? !ts_is_traced(leaf.as.tensor) : !value_is_counted(leaf);
}

// Splits the result into the outputs of the graph and what is constant. `outputs` has room for two for each leaf.
static bool split_result(Compiled *compiled, Value result, Leaves *leaves, Tensor **outputs) {
    compiled->leaves = ts_alloc_array(leaves->count, sizeof(int64_t));
    if (!compiled->leaves)
        return false;
    for (size_t i = 0; i < leaves->count; i++) {
        Value leaf = leaves->items[i];
        if (leaf.kind != VALUE_TENSOR || !leaf.as.tensor->symbolic) {
            if (!can_be_constant(leaf))
                return ts_decline("the function gives %s", VALUE_DESCRIBE(leaf));
            compiled->leaves[i] = LEAF_CONSTANT;
            continue;
        }
        Tensor *x = leaf.as.tensor;
        leaves->items[i] = NONE;
        if (ts_is_sparse(x)) {
            compiled->leaves[i] = ts_dim(x, 0);
            outputs[compiled->output_count++] = ts_sparse_ids(x);
            outputs[compiled->output_count++] = ts_sparse_values(x);
        } else {
            compiled->leaves[i] = LEAF_OUTPUT;
            outputs[compiled->output_count++] = x;
        }
    }
    compiled->result = tree_unflatten(result, leaves->items);
    return !value_failed(compiled->result);
}

static bool plan_graph(Compiled *compiled, Tensor **placeholders, Tensor **outputs, const Trace *trace) {
    compiled->scratch = ts_alloc_array(compiled->input_count + compiled->output_count, sizeof(Tensor *));
    if (!compiled->scratch)
        return false;
    compiled->plan = ts_plan_new(&(Graph){placeholders, outputs, compiled->input_count, compiled->output_count, trace});
    return compiled->plan != NULL;
}

static bool plan_result(Compiled *compiled, Value result, Tensor **placeholders, const Trace *trace) {
    Leaves leaves;
    leaves_init(&leaves);
    Tensor **outputs = NULL;
    if (tree_flatten(result, &leaves))
        outputs = ts_alloc_array(2 * leaves.count, sizeof(Tensor *));
    bool ok = outputs && split_result(compiled, result, &leaves, outputs);
    if (ok)
        ok = plan_graph(compiled, placeholders, outputs, trace);
    ts_free(outputs);
    leaves_free(&leaves);
    return ok;
}

static bool make_placeholders(const Compiled *compiled, const Inputs *inputs, Tensor **placeholders) {
    for (size_t i = 0; i < compiled->input_count; i++) {
        if (compiled->pinned[i])
            continue;
        Tensor *x = value_to_tensor(inputs->tensors.items[i]);
        if (!x)
            return false;
        placeholders[i] = ts_placeholder_for(x);
        ts_release(x);
        if (!placeholders[i])
            return false;
    }
    return true;
}

typedef enum { ATTEMPT_DONE, ATTEMPT_FAILED, ATTEMPT_PINNED_MORE } Attempt;

static Attempt trace_on(Compiled *compiled, const TransformedCall *call, const Inputs *inputs, Tensor **placeholders,
                        Setback *setback) {
    Trace trace;
    ts_trace_begin(&trace);
    Value result = inputs_call(call->vm, call->self->held[0], call->arguments, placeholders);
    ts_trace_end(&trace);

    Attempt attempt = ATTEMPT_FAILED;
    if (value_failed(result)) {
        bool lacks_value = ts_error_status() == TS_NO_VALUE && trace.needed;
        if (lacks_value && pin(compiled, inputs, placeholders, trace.needed))
            attempt = ATTEMPT_PINNED_MORE;
        *setback = setback_judge(&trace);
    } else if (plan_result(compiled, result, placeholders, &trace)) {
        attempt = ATTEMPT_DONE;
    } else {
        *setback = setback_judge(NULL);
    }
    value_release(result);
    ts_trace_free(&trace);
    return attempt;
}

static Attempt trace_once(Compiled *compiled, const TransformedCall *call, const Inputs *inputs, Setback *setback) {
    *setback = SETBACK_DECLINED; // for lack of memory
    Tensor **placeholders = ts_alloc_zeroed(compiled->input_count, sizeof(Tensor *));
    if (!placeholders)
        return ATTEMPT_FAILED;
    Attempt attempt = ATTEMPT_FAILED;
    if (make_placeholders(compiled, inputs, placeholders))
        attempt = trace_on(compiled, call, inputs, placeholders, setback);
    ts_release_all(placeholders, compiled->input_count);
    ts_free(placeholders);
    return attempt;
}

bool compiled_build(Compiled *compiled, const TransformedCall *call, const Inputs *inputs, Setback *setback) {
    int notes = vm_profile_note_count(call->vm);
    for (int traces = 1;; traces++) {
        Attempt attempt = trace_once(compiled, call, inputs, setback);
        if (attempt == ATTEMPT_DONE)
            return true;
        vm_profile_withdraw_notes(call->vm, notes);
        if (attempt == ATTEMPT_FAILED || traces == MAX_TRACES)
            return false;
        vm_clear_error(call->vm);
    }
}

// ---- Running

typedef struct {
    const int64_t *leaf;
    Tensor *const *output;
} ResultCursor;

static Value result_leaf(void *context, Value constant) {
    ResultCursor *next = context;
    int64_t leaf = *next->leaf++;
    if (leaf == LEAF_CONSTANT)
        return value_retain(constant);
    Tensor *output = *next->output++;
    if (leaf == LEAF_OUTPUT)
        return value_tensor(ts_retain(output));
    Tensor *rows = *next->output++;
    return value_tensor(ts_sparse(output, rows, leaf));
}

// A plan reads contiguous inputs, so it needs a copy of any other view.
static size_t bytes_to_copy(const Inputs *inputs) {
    size_t bytes = 0;
    for (size_t i = 0; i < inputs->tensors.count; i++) {
        Value input = inputs->tensors.items[i];
        if (input.kind != VALUE_TENSOR || input.as.tensor->contiguous)
            continue;
        if (__builtin_add_overflow(bytes, ts_bytes(input.as.tensor), &bytes))
            return SIZE_MAX;
    }
    return bytes;
}

// Computed and contiguous, wherever it lies.
static Tensor *plan_input(Value input) {
    if (input.kind != VALUE_TENSOR)
        return value_to_tensor(input);
    Tensor *x = input.as.tensor;
    if (!ts_compute(x))
        return NULL;
    return x->contiguous ? ts_computed(x) : ts_contiguous_copy(x);
}

bool compiled_repays(const Compiled *compiled, const Inputs *inputs) {
    return ts_plan_repays(compiled->plan, bytes_to_copy(inputs));
}

Value compiled_run(const Compiled *compiled, const Inputs *inputs) {
    Tensor **in = compiled->scratch;
    Tensor **out = in + compiled->input_count;
    size_t ready = 0;
    for (; ready < compiled->input_count; ready++) {
        in[ready] = plan_input(inputs->tensors.items[ready]);
        if (!in[ready])
            break;
    }
    Value result = FAILED;
    if (ready == compiled->input_count && ts_plan_run(compiled->plan, in, out)) {
        result = tree_map(compiled->result, result_leaf, &(ResultCursor){compiled->leaves, out});
        ts_release_all(out, compiled->output_count);
    }
    ts_release_all(in, ready);
    return result;
}
