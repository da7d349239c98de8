// Putting sequences side by side, or one after another.
#include "interpreter/values/describe.h"
#include "interpreter/values/native.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/sequence.h"

// A stage whose inputs are all of a tuple's items. Those that are tuples or tensors become datasets.
static Dataset *stage_of_all(const DatasetClass *class, const Tuple *items) {
    Value inputs = tuple_new(0);
    bool ok = !value_failed(inputs);
    for (size_t i = 0; ok && i < items->count; i++)
        ok = tuple_push(&inputs, dataset_from(items->items[i]));
    Dataset *stage =
        ok ? dataset_stage(class, sizeof *stage, inputs.as.tuple->items, items->count, items->count) : NULL;
    value_release(inputs);
    return stage;
}

// The state is a tuple with a pass over each input.
static bool zip_open(Vm *vm, Pass *pass) {
    (void)vm;
    bool ok = !value_failed(*pass_state(pass) = tuple_new(0));
    for (size_t i = 0; ok && i < pass->dataset->native.count; i++)
        ok = tuple_push(pass_state(pass), pass_start(pass_argument(pass, i), &pass->scope, false));
    return ok;
}

// Once an input of known length is used up, the others are not asked for an element that nobody would get.
static Value zip_next(Vm *vm, Pass *pass) {
    if (pass->given == pass->dataset->count)
        return ABSENT;
    const Tuple *inputs = pass_state(pass)->as.tuple;
    Value result = tuple_new(inputs->count);
    for (size_t i = 0; i < inputs->count && is_element(result); i++) {
        Value element = pass_next(vm, pass_of(inputs->items[i]));
        if (is_element(element))
            result.as.tuple->items[i] = element;
        else
            value_replace(&result, element);
    }
    return result;
}

static const DatasetClass zip_class = {DATASET_CLASS("zip"), .open = zip_open, .next = zip_next};

static Value zip_datasets(const Tuple *inputs) {
    Dataset *stage = stage_of_all(&zip_class, inputs);
    if (!stage)
        return FAILED;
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
    Value result = ts_keep_going() ? tuple_new(inputs->count) : FAILED;
    for (size_t i = 0; i < inputs->count && !value_failed(result); i++)
        if (value_failed(result.as.tuple->items[i] = sequence_item(inputs->items[i], position)))
            value_replace(&result, FAILED);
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
    for (int64_t i = 0; i < shortest && !value_failed(result); i++)
        if (value_failed(result.as.tuple->items[i] = zip_position(inputs, i)))
            value_replace(&result, FAILED);
    return result;
}

static Value enumerate_next(Vm *vm, Pass *pass) {
    Value element = pass_pull(vm, pass);
    return is_element(element) ? TUPLE_OF(value_int(pass->given), element) : element;
}

static const DatasetClass enumerate_class = {DATASET_CLASS("enumerate"), .role = ROLE_READS, .next = enumerate_next};

static Value builtin_enumerate(Invocation *call) {
    if (value_is_dataset(call->args[0])) {
        Dataset *stage = dataset_new(&enumerate_class, sizeof *stage, call->args, 1);
        if (stage)
            stage->length = dataset_input_length(stage);
        return value_native(stage);
    }
    int64_t length;
    Value result = arg_sequence_length(call, 0, &length) ? tuple_new((size_t)length) : FAILED;
    for (int64_t i = 0; !value_failed(result) && i < length; i++) {
        Value item = ts_keep_going() ? sequence_item(call->args[0], i) : FAILED;
        if (value_failed(result.as.tuple->items[i] = TUPLE_OF(value_int(i), item)))
            value_replace(&result, FAILED);
    }
    return result;
}

// The state is the pass over the current input.
typedef struct {
    Pass pass;
    size_t started;
} ChainPass;

static Value chain_next(Vm *vm, Pass *pass) {
    Value *current = pass_state(pass);
    size_t *started = &((ChainPass *)pass)->started;
    for (;;) {
        Value element = *started ? pass_next(vm, pass_of(*current)) : ABSENT;
        if (element.kind != VALUE_ABSENT || *started == pass->dataset->native.count)
            return element;
        value_replace(current, pass_start(pass_argument(pass, (*started)++), &pass->scope, false));
        if (value_failed(*current))
            return FAILED;
    }
}

static const DatasetClass chain_class = {DATASET_CLASS("chain"), .pass_bytes = sizeof(ChainPass), .next = chain_next};

static int64_t chained_length(int64_t a, int64_t b) {
    int64_t sum;
    if (a == LENGTH_ENDLESS || b == LENGTH_ENDLESS)
        return LENGTH_ENDLESS;
    return a < 0 || b < 0 || __builtin_add_overflow(a, b, &sum) ? LENGTH_UNKNOWN : sum;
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
     .doc =
         "A tuple of the first items of the sequences, one of the second items, and so on until the shortest ends. If "
         "any of them is a dataset, so is the result; otherwise it is a tuple.",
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
