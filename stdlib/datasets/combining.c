// Putting sequences side by side, or one after another.
#include "interpreter/values/describe.h"
#include "interpreter/values/native.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/sequence.h"

// A stage whose inputs are all of a tuple's items. Those that are tuples or tensors become datasets.
static Dataset *stage_of_all(const DatasetClass *class, const Tuple *items) {
    Value inputs = tuple_new(items->count);
    if (value_failed(inputs))
        return NULL;
    for (size_t i = 0; i < items->count; i++)
        if (!tuple_fill(inputs, i, dataset_from(items->items[i])))
            return NULL;
    Dataset *stage = dataset_stage(class, sizeof *stage, inputs.as.tuple->items, items->count, items->count);
    value_release(inputs);
    return stage;
}

// The state is a tuple with a pass over each input.
static bool zip_open(Vm *vm, Pass *pass) {
    (void)vm;
    size_t count = pass->dataset->native.count;
    Value inputs = tuple_new(count);
    if (value_failed(inputs))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!tuple_fill(inputs, i, pass_start(pass_argument(pass, i), &pass->context, false)))
            return false;
    *pass_state(pass) = inputs;
    return true;
}

// Once an input of known length is used up, the others are not asked for an element that nobody would get.
static Value zip_next(Vm *vm, Pass *pass) {
    if (pass->given == pass->dataset->count)
        return ABSENT;
    const Tuple *inputs = pass_state(pass)->as.tuple;
    Value result = tuple_new(inputs->count);
    if (value_failed(result))
        return FAILED;
    for (size_t i = 0; i < inputs->count; i++) {
        Value element = pass_next(vm, pass_of(inputs->items[i]));
        if (!is_element(element)) {
            value_release(result);
            return element;
        }
        result.as.tuple->items[i] = element;
    }
    return result;
}

static const DatasetClass zip_class = {DATASET_CLASS("zip"), .open = zip_open, .next = zip_next};

static Value zip_datasets(const Tuple *inputs) {
    Dataset *stage = stage_of_all(&zip_class, inputs);
    if (!stage)
        return FAILED;
    // The stage's count is the shortest length that is known.
    bool unknown = false;
    stage->count = LENGTH_ENDLESS;
    for (size_t i = 0; i < inputs->count; i++) {
        int64_t length = dataset_of(stage->native.held[i])->length;
        unknown |= length == LENGTH_UNKNOWN;
        if (length >= 0 && (stage->count < 0 || length < stage->count))
            stage->count = length;
    }
    stage->length = unknown ? LENGTH_UNKNOWN : stage->count;
    return value_native(stage);
}

static Value zip_position(const Tuple *inputs, int64_t position) {
    if (!ts_keep_going())
        return FAILED;
    Value result = tuple_new(inputs->count);
    if (value_failed(result))
        return FAILED;
    for (size_t i = 0; i < inputs->count; i++)
        if (!tuple_fill(result, i, sequence_item(inputs->items[i], position)))
            return FAILED;
    return result;
}

static Value builtin_zip(Invocation *call) {
    const Tuple *inputs = call->args[0].as.tuple;
    for (size_t i = 0; i < inputs->count; i++)
        if (value_is_dataset(inputs->items[i]))
            return zip_datasets(inputs);
    int64_t shortest = inputs->count ? INT64_MAX : 0;
    for (size_t i = 0; i < inputs->count; i++) {
        int64_t length;
        if (!sequence_length(inputs->items[i], &length))
            return FAILED;
        shortest = ts_min(shortest, length);
    }
    Value result = tuple_new((size_t)shortest);
    if (value_failed(result))
        return FAILED;
    for (int64_t i = 0; i < shortest; i++)
        if (!tuple_fill(result, (size_t)i, zip_position(inputs, i)))
            return FAILED;
    return result;
}

static Value enumerate_next(Vm *vm, Pass *pass) {
    Value element = pass_pull(vm, pass);
    if (!is_element(element))
        return element;
    return TUPLE_OF(value_int(pass->given), element);
}

static const DatasetClass enumerate_class = {DATASET_CLASS("enumerate"), .role = ROLE_READS, .next = enumerate_next};

static Value builtin_enumerate(Invocation *call) {
    if (value_is_dataset(call->args[0]))
        return dataset_with_input_length(dataset_new(&enumerate_class, sizeof(Dataset), call->args, 1));
    int64_t length;
    if (!arg_sequence_length(call, 0, &length))
        return FAILED;
    Value result = tuple_new((size_t)length);
    if (value_failed(result))
        return FAILED;
    for (int64_t i = 0; i < length; i++) {
        Value item = sequence_item_or_interrupt(call->args[0], i);
        if (!tuple_fill(result, (size_t)i, TUPLE_OF(value_int(i), item)))
            return FAILED;
    }
    return result;
}

// The state is the pass over the current input.
typedef struct {
    Pass pass;
    size_t started;
} ChainPass;

static Value chain_next(Vm *vm, Pass *pass) {
    ChainPass *chain = (ChainPass *)pass;
    Value *current = pass_state(pass);
    for (;;) {
        if (chain->started > 0) {
            Value element = pass_next(vm, pass_of(*current));
            if (element.kind != VALUE_ABSENT)
                return element;
        }
        if (chain->started == pass->dataset->native.count)
            return ABSENT;
        value_replace(current, pass_start(pass_argument(pass, chain->started), &pass->context, false));
        if (value_failed(*current))
            return FAILED;
        chain->started++;
    }
}

static const DatasetClass chain_class = {DATASET_CLASS("chain"), .pass_bytes = sizeof(ChainPass), .next = chain_next};

static int64_t chained_length(int64_t a, int64_t b) {
    int64_t sum;
    if (a == LENGTH_ENDLESS || b == LENGTH_ENDLESS)
        return LENGTH_ENDLESS;
    if (a < 0 || b < 0 || __builtin_add_overflow(a, b, &sum))
        return LENGTH_UNKNOWN;
    return sum;
}

static Value builtin_chain(Invocation *call) {
    const Tuple *inputs = call->args[0].as.tuple;
    int64_t length = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        if (!value_is_dataset(inputs->items[i]))
            return value_fail("argument %zu must be a dataset, got %s", i + 1, VALUE_DESCRIBE(inputs->items[i]));
        length = chained_length(length, dataset_of(inputs->items[i])->length);
    }
    Dataset *stage = dataset_stage(&chain_class, sizeof *stage, inputs->items, inputs->count, inputs->count);
    if (stage)
        stage->length = length;
    return value_native(stage);
}

static const LibraryRow rows[] = {
    {.signature = "zip(...xs)",
     .function = builtin_zip,
     .doc = "A tuple of the first items of the sequences, one of the second items, and so on until the shortest ends. "
            "If any of them is a dataset, so is the result; otherwise it is a tuple.",
     .example = "zip([1, 2, 3], (\"a\", \"b\"))",
     .result = "((1, \"a\"), (2, \"b\"))"},
    {.signature = "enumerate(xs)",
     .function = builtin_enumerate,
     .doc = "`(position, item)` for each item, counting from 0: a dataset for a dataset, and otherwise a tuple.",
     .example = "enumerate([7, 8])",
     .result = "((0, 7), (1, 8))"},
    {.signature = "chain(...dss)",
     .function = builtin_chain,
     .doc = "The elements of each dataset in turn. One is not opened until those before it have ended.",
     .example = "chain(dataset.range(2), dataset.range(3)) |> collect!",
     .result = "[0, 1, 0, 1, 2]"},
};

const LibraryTopic dataset_combining_topic = LIBRARY_TOPIC(DATASETS_TITLE, rows);
