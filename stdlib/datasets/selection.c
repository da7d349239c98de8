// Stages that choose elements by their position alone, and those that only change how the elements arrive.
#include <inttypes.h>

#include "interpreter/values/native.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/sequence.h"
#include "stdlib/tables/verbs.h"
#include "tensor/ops/shape/view.h"

// Drops elements until `count` have been taken in all, and gives the next.
static Value pull_after(Vm *vm, Pass *pass, int64_t count) {
    for (;;) {
        Value element = pass_pull(vm, pass);
        if (!is_element(element) || pass->taken > count)
            return element;
        value_release(element);
    }
}

// The front or the back of a tuple or tensor, cut after the number of items in the second argument.
static Value cut_sequence(Invocation *call, bool front) {
    if (call->args[0].kind == VALUE_RECORD)
        return table_cut(call, front);
    int64_t length, count;
    if (!arg_sequence_length(call, 0, &length) || !arg_int_from(call, 1, 0, &count))
        return FAILED;
    Value xs = call->args[0];
    int64_t first = 0;
    int64_t kept = ts_min(count, length);
    if (!front) {
        first = kept;
        kept = length - first;
    }
    if (xs.kind == VALUE_TENSOR)
        return value_tensor(ts_slice(xs.as.tensor, 0, first, kept, 1));
    return tuple_copy(xs.as.tuple->items + first, (size_t)kept);
}

static Value take_next(Vm *vm, Pass *pass) {
    if (pass->given == pass->dataset->count)
        return ABSENT;
    Value element = pass_pull(vm, pass);
    if (pass->taken == pass->dataset->count)
        pass_drop_input(pass);
    return element;
}

static const DatasetClass take_class = {DATASET_CLASS("take"), .in_chain = CHAIN_PLAIN, .role = ROLE_SELECTS,
                                        .next = take_next};

static Value builtin_take(Invocation *call) {
    if (!value_is_dataset(call->args[0]))
        return cut_sequence(call, true);
    Dataset *stage = dataset_counted_stage(&take_class, sizeof *stage, call, 0);
    if (!stage)
        return FAILED;
    int64_t length = dataset_input_length(stage);
    if (length == LENGTH_ENDLESS)
        stage->length = stage->count;
    else if (length != LENGTH_UNKNOWN)
        stage->length = ts_min(length, stage->count);
    return value_native(stage);
}

static Value skip_next(Vm *vm, Pass *pass) {
    return pull_after(vm, pass, pass->dataset->count);
}

static const DatasetClass skip_class = {DATASET_CLASS("skip"), .in_chain = CHAIN_PLAIN, .role = ROLE_SELECTS,
                                        .next = skip_next};

static Value builtin_skip(Invocation *call) {
    if (!value_is_dataset(call->args[0]))
        return cut_sequence(call, false);
    Dataset *stage = dataset_counted_stage(&skip_class, sizeof *stage, call, 0);
    if (!stage)
        return FAILED;
    stage->length = dataset_input_length(stage);
    if (stage->length >= 0)
        stage->length = ts_max(stage->length - stage->count, 0);
    return value_native(stage);
}

typedef struct {
    Dataset dataset;
    int64_t index;
    bool drop_last;
} ShardStage;

static Value shard_next(Vm *vm, Pass *pass) {
    const ShardStage *shard = (const ShardStage *)pass->dataset;
    int64_t count = shard->dataset.count;
    int64_t position; // of this shard's next element
    // After its last element it still reads to the end, so that every shard makes a complete pass.
    if (pass->given == shard->dataset.length || __builtin_add_overflow(pass->given * count, shard->index, &position))
        position = INT64_MAX;
    Value element = pull_after(vm, pass, position);
    bool must_read_on = shard->drop_last && shard->dataset.length == LENGTH_UNKNOWN && shard->index < count - 1;
    if (!is_element(element) || !must_read_on)
        return element;
    // Only reading on can show whether every other shard gets an element too.
    Value last = pull_after(vm, pass, position - shard->index + count - 1);
    if (!is_element(last)) {
        value_release(element);
        return last;
    }
    value_release(last);
    return element;
}

static const DatasetClass shard_class = {DATASET_CLASS("shard"), .role = ROLE_SELECTS, .next = shard_next};

static int64_t shard_length(int64_t length, int64_t count, int64_t index, bool drop_last) {
    if (length < 0)
        return length;
    bool gets_a_leftover = !drop_last && index < length % count;
    return length / count + gets_a_leftover;
}

static Value builtin_shard(Invocation *call) {
    int64_t count, index;
    bool drop_last;
    if (!arg_int_from(call, 1, 1, &count) || !arg_int_from(call, 2, 0, &index) || !arg_bool(call, 3, &drop_last))
        return FAILED;
    if (index >= count)
        return value_fail("`index` must be less than `count`, but they are %" PRId64 " and %" PRId64, index, count);
    ShardStage *shard = dataset_counted_stage(&shard_class, sizeof *shard, call, 1);
    if (!shard)
        return FAILED;
    shard->dataset.length = shard_length(dataset_input_length(&shard->dataset), count, index, drop_last);
    shard->index = index;
    shard->drop_last = drop_last;
    return value_native(shard);
}

typedef struct {
    Pass pass;
    int64_t repetitions;  // that have ended
    int64_t taken_before; // the current one
} RepeatPass;

// One step of SplitMix64, which keeps the repetitions of nested stages apart.
static uint64_t scramble(uint64_t x) {
    x += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

static bool repeat_open(Vm *vm, Pass *pass) {
    (void)vm;
    pass->context.repeats++;
    return true;
}

static Value repeat_next(Vm *vm, Pass *pass) {
    RepeatPass *repeat = (RepeatPass *)pass;
    while (repeat->repetitions != pass->dataset->count) {
        Value element = pass_pull(vm, pass);
        // An empty repetition ends them all, or an endless `repeat` of nothing would never return.
        if (element.kind != VALUE_ABSENT || pass->taken == repeat->taken_before)
            return element;
        pass_drop_input(pass);
        repeat->repetitions++;
        repeat->taken_before = pass->taken;
        pass->context.repetition = scramble(pass->context.repetition + (uint64_t)pass->context.repeats);
    }
    return ABSENT;
}

static const DatasetClass repeat_class = {DATASET_CLASS("repeat"), .role = ROLE_SELECTS,
                                          .pass_bytes = sizeof(RepeatPass), .open = repeat_open, .next = repeat_next};

static int64_t repeated_length(int64_t length, int64_t times) {
    if (length == 0 || times == 0)
        return 0;
    if (length < 0)
        return length;
    if (times == LENGTH_ENDLESS)
        return LENGTH_ENDLESS;
    int64_t product;
    if (__builtin_mul_overflow(length, times, &product))
        return LENGTH_UNKNOWN;
    return product;
}

static Value builtin_repeat(Invocation *call) {
    int64_t times = LENGTH_ENDLESS;
    if (!arg_dataset(call, 0) || (!arg_is_none(call, 1) && !arg_int_from(call, 1, 0, &times)))
        return FAILED;
    Dataset *stage = dataset_new(&repeat_class, sizeof *stage, call->args, 1);
    if (stage) {
        stage->count = times;
        stage->length = repeated_length(dataset_input_length(stage), times);
    }
    return value_native(stage);
}

// The stage holds the elements of the first complete pass. A pass that began before there was one records its own.
enum { CACHE_INPUT, CACHE_ELEMENTS, CACHE_HELD };

typedef struct {
    Pass pass;
    bool replays;
} CachePass;

static bool cache_open(Vm *vm, Pass *pass) {
    (void)vm;
    Value cached = pass_argument(pass, CACHE_ELEMENTS);
    bool replays = cached.kind == VALUE_TUPLE;
    ((CachePass *)pass)->replays = replays;
    *pass_state(pass) = replays ? value_retain(cached) : tuple_new(0);
    return !value_failed(*pass_state(pass));
}

static Value cache_record(Vm *vm, Pass *pass) {
    Value *elements = pass_state(pass);
    Value element = pass_pull(vm, pass);
    if (value_failed(element))
        return FAILED;
    if (is_element(element) && !trimmer_push(&pass->trimmer, elements, value_retain(element)))
        return value_abandon(element);
    // Stages such as `zip` never ask for the end, so the last element of a known length also completes a pass.
    bool complete = element.kind == VALUE_ABSENT || pass->taken == pass->dataset->length;
    Value *cached = &pass->dataset->native.held[CACHE_ELEMENTS];
    if (complete && cached->kind == VALUE_NONE)
        *cached = value_retain(*elements);
    return element;
}

static Value cache_next(Vm *vm, Pass *pass) {
    if (!((CachePass *)pass)->replays)
        return cache_record(vm, pass);
    Value elements = *pass_state(pass);
    if ((size_t)pass->given >= elements.as.tuple->count)
        return ABSENT;
    return sequence_item(elements, pass->given);
}

static const DatasetClass cache_class = {DATASET_CLASS("cache"), .role = ROLE_SELECTS, .pass_bytes = sizeof(CachePass),
                                         .open = cache_open, .next = cache_next};

static Value builtin_cache(Invocation *call) {
    if (!arg_dataset(call, 0))
        return FAILED;
    Value held[CACHE_HELD] = {[CACHE_INPUT] = call->args[0]};
    return dataset_with_input_length(dataset_new(&cache_class, sizeof(Dataset), held, CACHE_HELD));
}

static bool prefetch_open(Vm *vm, Pass *pass) {
    (void)vm;
    pass->context.read_ahead |= pass->dataset->count > 0;
    return true;
}

static const DatasetClass prefetch_class = {DATASET_CLASS("prefetch"), .role = ROLE_SELECTS, .open = prefetch_open,
                                            .next = pass_pull};

static Value builtin_prefetch(Invocation *call) {
    return dataset_with_input_length(dataset_counted_stage(&prefetch_class, sizeof(Dataset), call, 0));
}

static const LibraryRow rows[] = {
    {.signature = "take(xs, n)",
     .function = builtin_take,
     .doc = "The first `n` items of a tuple, tensor, table or dataset, or all if there are fewer. A dataset is never "
            "asked "
            "for more, and is closed as soon as it has given them.",
     .example = "take([5, 6, 7], 2)",
     .result = "[5, 6]"},
    {.signature = "skip(xs, n)",
     .function = builtin_skip,
     .doc = "What follows the first `n` items of a tuple, tensor, table or dataset.",
     .example = "skip([5, 6, 7], 2)",
     .result = "[7]"},
    {.signature = "shard(ds, count, index, drop_last=false)",
     .function = builtin_shard,
     .doc = "The elements at positions `index`, `index + count` and so on, for sharing a dataset among `count` "
            "workers. With `drop_last`, a last round that is too short for all of them is left out, so every shard has "
            "one length.",
     .example = "dataset.range(7) |> shard(3, 0, drop_last=true) |> collect!",
     .result = "[0, 3]"},
    {.signature = "repeat(ds, times=none)",
     .function = builtin_repeat,
     .doc = "The dataset `times` times, or without end. Each repetition is a new pass, so a `shuffle` has a new order "
            "in it. A repetition with no elements ends the dataset.",
     .example = "dataset.range(2) |> repeat(3) |> collect!",
     .result = "[0, 1, 0, 1, 0, 1]"},
    {.signature = "cache(ds)",
     .function = builtin_cache,
     .doc = "Keeps the elements of the first complete pass in memory, and replays them on later passes without running "
            "any action. A pass that stops early keeps nothing.",
     .example = "ds = dataset.generate(randn([])) |> take(3) |> cache\nequal(collect(ds)!, collect(ds)!)",
     .result = "true"},
    {.signature = "prefetch(ds, n=2)",
     .function = builtin_prefetch,
     .doc = "Lets the files before it in the pipeline be read and parsed ahead, on another thread, unless `n` is 0. "
            "Functions and actions still run only when an element is asked for.",
     .example = "dataset.range(3) |> prefetch |> collect!",
     .result = "[0, 1, 2]"},
};

const LibraryTopic dataset_selection_topic = LIBRARY_TOPIC(DATASETS_TITLE, rows);
