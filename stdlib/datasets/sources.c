// The datasets that pipelines start from, other than files.
#include <math.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/native.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/rows.h"
#include "tensor/backend/cpu/drivers/random/reader.h"

static Value slices_next(Vm *vm, Pass *pass) {
    (void)vm;
    if (pass->given == pass->dataset->length)
        return ABSENT;
    return value_int(pass->given);
}

static const DatasetClass slices_class = {DATASET_CLASS("dataset.slices"), .in_chain = CHAIN_PLAIN,
                                          .next = slices_next};

static Value slices_of(Value tree) {
    int64_t length;
    if (!rows_count(tree, &length))
        return FAILED;
    Dataset *dataset = dataset_new(&slices_class, sizeof *dataset, &tree, 1);
    if (!dataset)
        return FAILED;
    dataset->length = length;
    dataset->numbered = true;
    return value_native(dataset);
}

static Value builtin_slices(Invocation *call) {
    return slices_of(call->args[0]);
}

static Value items_next(Vm *vm, Pass *pass) {
    (void)vm;
    if (pass->given == pass->dataset->length)
        return ABSENT;
    return value_retain(pass_argument(pass, 0).as.tuple->items[pass->given]);
}

static const DatasetClass items_class = {DATASET_CLASS("dataset.of"), .next = items_next};

Value dataset_from(Value sequence) {
    if (value_is_dataset(sequence))
        return value_retain(sequence);
    if (sequence.kind == VALUE_TENSOR && ts_rank(sequence.as.tensor) > 0)
        return slices_of(sequence);
    if (sequence.kind != VALUE_TUPLE)
        return value_fail("expected a tuple, a tensor with at least one axis or a dataset, got %s",
                          VALUE_DESCRIBE(sequence));
    Dataset *dataset = dataset_new(&items_class, sizeof *dataset, &sequence, 1);
    if (dataset)
        dataset->length = (int64_t)sequence.as.tuple->count;
    return value_native(dataset);
}

static Value builtin_of(Invocation *call) {
    return dataset_from(call->args[0]);
}

// A range holds its start and its step, both as integers or both as floats.
static Value range_next(Vm *vm, Pass *pass) {
    (void)vm;
    Value start = pass_argument(pass, 0);
    Value step = pass_argument(pass, 1);
    if (pass->given == pass->dataset->length)
        return ABSENT;
    if (start.kind == VALUE_FLOAT)
        return value_float(start.as.number + (double)pass->given * step.as.number);
    return value_int((int64_t)((uint64_t)start.as.integer + (uint64_t)pass->given * (uint64_t)step.as.integer));
}

static const DatasetClass range_class = {DATASET_CLASS("dataset.range"), .in_chain = CHAIN_PLAIN, .next = range_next};

static Value range_of(Value start, Value step, uint64_t length) {
    if (length > INT64_MAX)
        return value_fail("the range has too many elements");
    Dataset *dataset = dataset_new(&range_class, sizeof *dataset, (Value[]){start, step}, 2);
    if (dataset)
        dataset->length = (int64_t)length;
    return value_native(dataset);
}

// In unsigned arithmetic, which holds the distance between any two integers.
static uint64_t integer_range_length(int64_t start, int64_t limit, int64_t step) {
    if (step > 0 && start < limit)
        return ((uint64_t)limit - (uint64_t)start - 1) / (uint64_t)step + 1;
    if (step < 0 && start > limit)
        return ((uint64_t)start - (uint64_t)limit - 1) / -(uint64_t)step + 1;
    return 0;
}

static Value integer_range(Invocation *call) {
    int64_t start, limit, step;
    if (!arg_int(call, 0, &start) || !arg_int(call, 1, &limit) || !arg_int(call, 2, &step))
        return FAILED;
    if (step == 0)
        return value_fail("`delta` must not be 0");
    return range_of(value_int(start), value_int(step), integer_range_length(start, limit, step));
}

static Value float_range(Invocation *call) {
    double start, limit, step;
    if (!arg_float(call, 0, &start) || !arg_float(call, 1, &limit) || !arg_float(call, 2, &step))
        return FAILED;
    if (step == 0)
        return value_fail("`delta` must not be 0");
    if (!isfinite(start) || !isfinite(limit) || !isfinite(step))
        return value_fail("the arguments must be finite, but they are %g, %g and %g", start, limit, step);
    double length = fmin(fmax(ceil((limit - start) / step), 0), 0x1p63);
    return range_of(value_float(start), value_float(step), (uint64_t)length);
}

static Value builtin_range(Invocation *call) {
    Value *args = call->args;
    if (arg_is_none(call, 1)) {
        args[1] = args[0];
        args[0] = value_int(0);
    }
    if (value_has_floats(args[0]) || value_has_floats(args[1]) || value_has_floats(args[2]))
        return float_range(call);
    return integer_range(call);
}

static Value generate_next(Vm *vm, Pass *pass) {
    return vm_run(vm, pass_argument(pass, 0));
}

static const DatasetClass generate_class = {DATASET_CLASS("dataset.generate"), .next = generate_next};

static Value builtin_generate(Invocation *call) {
    if (!value_is_action(call->args[0]) && call->args[0].kind != VALUE_REF)
        return arg_reject(call, 0, "a Build action that has not been run");
    Dataset *dataset = dataset_new(&generate_class, sizeof *dataset, call->args, 1);
    if (dataset)
        dataset->length = LENGTH_ENDLESS;
    return value_native(dataset);
}

// TensorFlow makes its default graph seed Philox's key, and puts the given seed, modulo a prime, in the counter.
enum { TENSORFLOW_KEY = 87654321, TENSORFLOW_MODULUS = INT32_MAX };

typedef struct {
    Pass pass;
    RandomReader reader;
} RandomPass;

static bool random_open(Vm *vm, Pass *pass) {
    Value seed = pass_argument(pass, 0);
    Random draw = ts_random_seeded(TENSORFLOW_KEY, (uint64_t)seed.as.integer);
    if (seed.kind == VALUE_NONE && !pass_order(pass, vm_random(vm), &draw))
        return false;
    ts_reader_open(&((RandomPass *)pass)->reader, draw, 0);
    return true;
}

static Value random_next(Vm *vm, Pass *pass) {
    (void)vm;
    return value_int(ts_reader_word(&((RandomPass *)pass)->reader));
}

static const DatasetClass random_class = {DATASET_CLASS("dataset.random"), .in_chain = CHAIN_PLAIN,
                                          .pass_bytes = sizeof(RandomPass), .open = random_open, .next = random_next};

static Value builtin_random(Invocation *call) {
    Value seed = NONE;
    if (!arg_is_none(call, 0)) {
        int64_t given;
        if (!arg_int(call, 0, &given))
            return FAILED;
        seed = value_int((given % TENSORFLOW_MODULUS + TENSORFLOW_MODULUS) % TENSORFLOW_MODULUS);
    }
    Dataset *dataset = dataset_new(&random_class, sizeof *dataset, &seed, 1);
    if (dataset)
        dataset->length = LENGTH_ENDLESS;
    return value_native(dataset);
}

static const LibraryRow rows[] = {
    {.signature = "dataset.slices(tree)",
     .function = builtin_slices,
     .doc = "A dataset of the slices of every leaf along its first axis; the leaves must have one length. Nothing is "
            "copied until it is needed: after stages that only select or reorder, such as `shuffle`, `batch` gathers "
            "its rows in one step, and consecutive rows are a view.",
     .example = "dataset.slices({x: [1, 2], y: [3, 4]}) |> to_tuple!",
     .result = "({x: 1, y: 3}, {x: 2, y: 4})"},
    {.signature = "dataset.of(xs)",
     .function = builtin_of,
     .doc = "A dataset of a tuple's items, which need not be alike.",
     .example = "dataset.of(([1], [2, 3])) |> map(sum) |> collect!",
     .result = "[1, 5]"},
    {.signature = "dataset.range(start, limit=none, delta=1)",
     .function = builtin_range,
     .doc = "A dataset of the numbers that `range` gives, made one at a time. With one argument it counts from 0.",
     .example = "dataset.range(2, 9, 3) |> collect!",
     .result = "[2, 5, 8]"},
    {.signature = "dataset.generate(action)",
     .function = builtin_generate,
     .doc = "An endless dataset of the results of an action, which runs once for each element that is asked for.",
     .example = "n <- ref(1)\ndataset.generate(modify(n, x => 2 * x)) |> take(3) |> collect!",
     .result = "[2, 4, 8]"},
    {.signature = "dataset.random(seed=none)",
     .function = builtin_random,
     .doc = "An endless dataset of random integers from 0 to 2^32 - 1. With a seed, every pass has the very values of "
            "TensorFlow's `Dataset.random`. Without one, each pass has new values from the program's random stream.",
     .example = "dataset.random(seed=4) |> take(2) |> collect!",
     .result = "[3128586565, 2023892699]"},
};

const LibraryTopic dataset_sources_topic = LIBRARY_TOPIC(DATASETS_TITLE, rows);
