// Stages that choose at random: `shuffle` and `holdout`.
#include <math.h>

#include "interpreter/values/native.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/dataset.h"
#include "tensor/backend/cpu/drivers/random/reader.h"

// The first sequences of a stage with its own seed. They keep it apart from the program's stream under the same seed.
static const uint64_t SHUFFLE_SEQUENCE = 1ULL << 63;
static const uint64_t HOLDOUT_SEQUENCE = 3ULL << 62;

typedef struct {
    Dataset dataset; // its count is the size of the buffer
    Random own;      // from its `seed`, or without `reshuffle` from its first pass
    bool has_own, reshuffle;
} ShuffleStage;

typedef struct {
    Pass pass;
    RandomReader reader;
} ShufflePass;

static bool shuffle_open(Vm *vm, Pass *pass) {
    ShuffleStage *stage = (ShuffleStage *)pass->dataset;
    if (stage->reshuffle && pass->context.fixed_order)
        return ts_fail("under `holdout` every pass must have the same order" HINT "give `shuffle` `reshuffle=false`");
    if (!stage->reshuffle && !stage->has_own) {
        stage->own = ts_next_draw(vm_random(vm));
        stage->has_own = true;
    }
    Random draw = stage->own;
    if (stage->reshuffle) {
        Random *source = stage->has_own ? &stage->own : vm_random(vm);
        if (!pass_order(pass, source, &draw))
            return false;
    }
    ts_reader_open(&((ShufflePass *)pass)->reader, draw, 0);
    return true;
}

// The buffer is topped up when an element is asked for, not when one leaves, so the input never runs further ahead than
// it must.
static Value shuffle_next(Vm *vm, Pass *pass) {
    if (!pass_fill(vm, pass, pass->dataset->count))
        return FAILED;
    Tuple *buffer = pass_buffer(pass);
    if (buffer->count == 0)
        return ABSENT;
    // The last element fills the place of the one that leaves.
    size_t chosen = ts_reader_below(&((ShufflePass *)pass)->reader, buffer->count);
    Value element = buffer->items[chosen];
    buffer->count--;
    buffer->items[chosen] = buffer->items[buffer->count];
    return element;
}

static const DatasetClass shuffle_class = {DATASET_CLASS("shuffle"), .role = ROLE_SELECTS,
                                           .pass_bytes = sizeof(ShufflePass), .open = shuffle_open,
                                           .next = shuffle_next};

static Value builtin_shuffle(Invocation *call) {
    int64_t buffer = INT64_MAX;
    int64_t seed = 0;
    bool reshuffle;
    if (!arg_dataset(call, 0) || (!arg_is_none(call, 1) && !arg_int_from(call, 1, 1, &buffer)) ||
        (!arg_is_none(call, 2) && !arg_int(call, 2, &seed)) || !arg_bool(call, 3, &reshuffle))
        return FAILED;
    int64_t length = dataset_of(call->args[0])->length;
    if (length == LENGTH_ENDLESS && arg_is_none(call, 1))
        return value_fail("an endless dataset does not fit in memory" HINT
                          "give a `buffer`, or shuffle before `repeat`");
    ShuffleStage *stage = dataset_new(&shuffle_class, sizeof *stage, call->args, 1);
    if (!stage)
        return FAILED;
    stage->dataset.length = length;
    stage->dataset.count = buffer;
    stage->dataset.reshuffles |= reshuffle;
    stage->own = ts_random_seeded((uint64_t)seed, SHUFFLE_SEQUENCE);
    stage->has_own = !arg_is_none(call, 2);
    stage->reshuffle = reshuffle;
    return value_native(stage);
}

// Both parts make the same decisions, and each keeps what the other drops.
typedef struct {
    Dataset dataset; // its count is how many are held out, if the input's length is known
    double fraction;
    uint64_t seed;
    bool is_held;
} HoldoutStage;

typedef struct {
    Pass pass;
    RandomReader reader;
    int64_t held;
} HoldoutPass;

static bool holdout_open(Vm *vm, Pass *pass) {
    (void)vm;
    Random draw = ts_random_seeded(((const HoldoutStage *)pass->dataset)->seed, HOLDOUT_SEQUENCE);
    ts_reader_open(&((HoldoutPass *)pass)->reader, draw, 0);
    pass->context.fixed_order = true;
    return true;
}

// Of a known length, each element is held with the chance (still to hold) / (still to come), which makes every subset
// of the right size equally likely.
static bool holds_latest(HoldoutPass *state) {
    const HoldoutStage *stage = (const HoldoutStage *)state->pass.dataset;
    int64_t length = dataset_input_length(&stage->dataset);
    if (length < 0)
        return ts_reader_unit(&state->reader) < stage->fraction;
    uint64_t to_come = (uint64_t)(length - state->pass.taken + 1);
    bool holds = (int64_t)ts_reader_below(&state->reader, to_come) < stage->dataset.count - state->held;
    state->held += holds;
    return holds;
}

static Value holdout_next(Vm *vm, Pass *pass) {
    for (;;) {
        Value element = pass_pull(vm, pass);
        if (!is_element(element) || holds_latest((HoldoutPass *)pass) == ((const HoldoutStage *)pass->dataset)->is_held)
            return element;
        value_release(element);
    }
}

static const DatasetClass holdout_class = {DATASET_CLASS("holdout"), .role = ROLE_SELECTS,
                                           .pass_bytes = sizeof(HoldoutPass), .open = holdout_open,
                                           .next = holdout_next};

static Value holdout_part(Value input, double fraction, int64_t seed, bool is_held) {
    HoldoutStage *stage = dataset_new(&holdout_class, sizeof *stage, &input, 1);
    if (!stage)
        return FAILED;
    int64_t length = dataset_of(input)->length;
    if (length >= 0) {
        double share = floor(fraction * (double)length);
        stage->dataset.count = share < (double)length ? (int64_t)share : length;
        stage->dataset.length = is_held ? stage->dataset.count : length - stage->dataset.count;
    }
    stage->fraction = fraction;
    stage->seed = (uint64_t)seed;
    stage->is_held = is_held;
    return value_native(stage);
}

static Value builtin_holdout(Invocation *call) {
    double fraction;
    int64_t seed;
    if (!arg_dataset(call, 0) || !arg_float(call, 1, &fraction) || !arg_int(call, 2, &seed))
        return FAILED;
    if (!(fraction >= 0 && fraction <= 1))
        return arg_reject(call, 1, "between 0 and 1");
    Value input = call->args[0];
    if (dataset_of(input)->reshuffles)
        return value_fail("the input has a new order on each pass, so the two parts would overlap" HINT
                          "`shuffle` after `holdout`, or with `reshuffle=false`");
    return TUPLE_OF(holdout_part(input, fraction, seed, false), holdout_part(input, fraction, seed, true));
}

static const LibraryRow rows[] = {
    {.signature = "shuffle(ds, buffer=none, seed=none, reshuffle=true)",
     .function = builtin_shuffle,
     .doc = "The elements in a random order: any order, or with `buffer`, each drawn from among that many waiting "
            "ones. Each pass has a new order unless `reshuffle` is false, and with a seed the orders are the same on "
            "every run and every MPI rank. Within one pass a stage that is used twice gives one order, so "
            "`zip(a, map(a, f))` stays paired.",
     .example = "sort(dataset.range(4) |> shuffle |> collect!)",
     .result = "[0, 1, 2, 3]"},
    {.signature = "holdout(ds, fraction, seed=0)",
     .function = builtin_holdout,
     .doc = "Splits a dataset at random into `(rest, held)`, which never overlap and keep their order. Of a known "
            "length `n` it holds `floor(fraction * n)` elements, and otherwise about that many. An input that is "
            "shuffled anew on each pass is an error.",
     .example = "(rest, held) = holdout(dataset.range(10), 0.3)\n(count(rest)!, count(held)!)",
     .result = "(7, 3)"},
};

const LibraryTopic dataset_shuffle_topic = LIBRARY_TOPIC(DATASETS_TITLE, rows);
