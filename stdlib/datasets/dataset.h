// Datasets, and passes over them.
//
// A dataset is a description: a chain of stages that ends in a source. A pass is a chain of the same length, in which
// each stage asks the one before for elements only when it is asked itself. Releasing a pass closes all of it.
//
//     typedef struct { Pass pass; FILE *file; } Reading;
//     static const DatasetClass lines_class = {
//         DATASET_CLASS("dataset.lines"), .pass_bytes = sizeof(Reading), .open = …, .next = …, .close = …};
//
//     return value_native(dataset_new(&lines_class, sizeof(Dataset), &paths, 1));
#ifndef STDLIB_DATASETS_DATASET_H
#define STDLIB_DATASETS_DATASET_H

#include <assert.h>

#include "interpreter/library/arguments.h"
#include "interpreter/vm/vm.h"
#include "stdlib/datasets/trimmer.h"
#include "tensor/ops/random/stream.h"

#define DATASETS_TITLE "Sequences and datasets"

// How many stages may be built on one another, and how many may be running inside one another, which counts those
// that functions start.
enum { DATASET_MAX_DEPTH = 1000, PASS_MAX_NESTING = 4000 };

// Lengths that are not counts.
enum { LENGTH_UNKNOWN = -1, LENGTH_ENDLESS = -2 };

typedef struct Dataset Dataset;
typedef struct Pass Pass;

// What a stage does with its input, which is its first held value.
//
// Stages that only select never look at an element. On top of `dataset.slices` they work on row numbers, and the rows
// are fetched by whoever needs them: one at a time as views, or a batch at a time in one gather.
typedef enum {
    ROLE_SOURCE,  // it has no input, or opens its inputs itself
    ROLE_READS,   // it uses the elements
    ROLE_SELECTS, // it hands some of them on untouched, in some order
    ROLE_GATHERS, // it hands groups of them to pass_stack
} StageRole;

// What a compiled `fold` knows of a stage: see chain.h.
typedef enum { CHAIN_OUTSIDE, CHAIN_PLAIN, CHAIN_MAP, CHAIN_SCAN } ChainPart;

typedef struct {
    NativeClass native;
    StageRole role;
    ChainPart in_chain;
    size_t pass_bytes;  // if the pass is a larger structure that starts with a Pass; it starts zeroed
    bool places_errors; // its errors say where they are, so the stage and the element are not added

    // `open` comes just before the first `next`, which gives each element and then ABSENT. If `open` was reached,
    // `close` comes once: after the end, after any failure, or when the pass is released. Only `next` is required.
    bool (*open)(Vm *vm, Pass *pass);
    Value (*next)(Vm *vm, Pass *pass);
    void (*close)(Pass *pass);
} DatasetClass;

Value dataset_iterate(Vm *vm, Native *self);

#define DATASET_CLASS(stage_name) .native = {.type = "dataset", .name = (stage_name), .iterate = dataset_iterate}

struct Dataset {
    Native native;
    int64_t length;
    int64_t count; // the stage's own number, if it has one, such as the size of a batch
    int depth;
    bool reshuffles; // it or an input has a new order on each pass
    bool numbered;   // its elements are rows of the tree that its source holds, and its `next` gives their numbers
};

// As native_new. The length starts as LENGTH_UNKNOWN. The first `inputs` held values of a stage are datasets.
void *dataset_new(const DatasetClass *class, size_t bytes, const Value *held, size_t count);
void *dataset_stage(const DatasetClass *class, size_t bytes, const Value *held, size_t count, size_t inputs);

static inline Dataset *dataset_of(Value value) {
    assert(value_is_dataset(value));
    return (Dataset *)value.as.native;
}

static inline const DatasetClass *dataset_class(const Dataset *dataset) {
    return (const DatasetClass *)dataset->native.class;
}

static inline int64_t dataset_input_length(const Dataset *stage) {
    return dataset_of(stage->native.held[0])->length;
}

// Takes over a new stage, which may be NULL, that gives one element for each of its input's.
Value dataset_with_input_length(Dataset *stage);

// Checks that an argument is a dataset.
bool arg_dataset(const Invocation *call, int i);

// A stage with one input, which is the first argument, and a count, which is the second. It holds only the input.
void *dataset_counted_stage(const DatasetClass *class, size_t bytes, const Invocation *call, int64_t minimum);

// A dataset as it is, or one of the items of a tuple or the slices of a tensor.
Value dataset_from(Value sequence);

// What a stage of a pass tells the stages before it.
typedef struct {
    struct PassShared *shared; // what the whole pass shares
    uint64_t repetition;       // tells apart the repetitions of every `repeat` on the way
    int repeats;               // how many of those there are
    bool read_ahead;           // `prefetch` asks files to be read on a thread
    bool fixed_order;          // `holdout` needs the same order on every pass
} PassContext;

// The values that a pass holds: its dataset, its PassShared, the pass over its input, and the stage's own state.
enum { PASS_DATASET, PASS_SHARED, PASS_INPUT, PASS_STATE, PASS_HELD };

struct Pass {
    Native native; // holds PASS_HELD values; the stage may keep what it likes in PASS_STATE
    Dataset *dataset;
    PassContext context;    // the stage may change it for its input
    int64_t taken, given;   // how many elements came in and went out
    int64_t failed_element; // the element that an error is about, if it is not the latest; otherwise -1
    Value rows;             // borrowed: the tree whose rows it fetches, or none
    Trimmer trimmer;        // for the elements that it keeps
    enum { PASS_NEW, PASS_OPEN, PASS_CLOSED } status;
};

static inline Pass *pass_of(Value value) {
    assert(value.kind == VALUE_NATIVE && value.as.native->class->next);
    return (Pass *)value.as.native;
}

static inline Value *pass_state(Pass *pass) {
    return &pass->native.held[PASS_STATE];
}

// One of the values that the pass's stage holds, borrowed.
static inline Value pass_argument(const Pass *pass, size_t i) {
    assert(i < pass->dataset->native.count);
    return pass->dataset->native.held[i];
}

// Starts a pass within another one, or a whole new one if `context` is NULL. With `numbers`, a numbered dataset gives
// row numbers in place of rows.
Value pass_start(Value dataset, const PassContext *context, bool numbers);

// Each element, and then ABSENT.
Value pass_next(Vm *vm, Pass *pass);

// The next element of the stage's input, over which it starts a pass if there is none.
Value pass_pull(Vm *vm, Pass *pass);

// Ends the pass over the input. The next pass_pull starts another.
static inline void pass_drop_input(Pass *pass) {
    value_replace(&pass->native.held[PASS_INPUT], NONE);
}

// False for the end and for a failure, either of which a stage hands on.
static inline bool is_element(Value value) {
    return value.kind != VALUE_ABSENT && value.kind != VALUE_FAILED;
}

// Appends elements of the input to the tuple in PASS_STATE, until that has `count` or the input ends.
bool pass_fill(Vm *vm, Pass *pass, int64_t count);

// That tuple. Only the pass holds it, so the stage may change it in place.
static inline Tuple *pass_buffer(Pass *pass) {
    assert(pass_state(pass)->kind == VALUE_TUPLE && value_is_unique(*pass_state(pass)));
    return pass_state(pass)->as.tuple;
}

// The draw that decides this pass's order for a random stage. It is the same wherever the stage is used in the whole
// pass, and is taken from `source` at the first use.
bool pass_order(Pass *pass, Random *source, Random *draw);

// Says in the current error which element it is about, unless the error is an interrupt.
void dataset_locate_error(const char *stage, int64_t element);

#endif
