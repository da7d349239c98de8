// What all datasets share: making a stage, and running a pass.
#include "stdlib/datasets/dataset.h"

#include <inttypes.h>

#include "interpreter/values/describe.h"
#include "interpreter/values/native.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/rows.h"

static const DatasetClass *class_of(const Dataset *dataset) {
    return (const DatasetClass *)dataset->native.class;
}

void *dataset_stage(const DatasetClass *class, size_t bytes, const Value *held, size_t count, size_t inputs) {
    int depth = 0;
    bool reshuffles = false;
    for (size_t i = 0; i < inputs; i++) {
        depth = (int)ts_max(depth, dataset_of(held[i])->depth);
        reshuffles |= dataset_of(held[i])->reshuffles;
    }
    if (depth >= DATASET_MAX_DEPTH)
        return ts_fail_null("a pipeline can be at most %d stages deep", DATASET_MAX_DEPTH);
    Dataset *dataset = native_new(&class->native, bytes, held, count);
    if (!dataset)
        return NULL;
    dataset->length = LENGTH_UNKNOWN;
    dataset->depth = depth + 1;
    dataset->reshuffles = reshuffles;
    dataset->numbered = class->role == ROLE_SELECTS && dataset_of(held[0])->numbered;
    return dataset;
}

void *dataset_new(const DatasetClass *class, size_t bytes, const Value *held, size_t count) {
    return dataset_stage(class, bytes, held, count, class->role != ROLE_SOURCE);
}

bool arg_dataset(const Invocation *call, int i) {
    Value value = call->args[i];
    if (value_is_dataset(value))
        return true;
    const char *hint = value_hint(value);
    if (value.kind == VALUE_TUPLE)
        hint = HINT "`dataset.of` gives a tuple's items, and `dataset.slices` the rows of its tensors";
    else if (value.kind == VALUE_TENSOR || value.kind == VALUE_RECORD)
        hint = HINT "`dataset.slices` makes a dataset of its rows";
    return ts_fail("`%s` must be a dataset, got %s%s", arg_name(call, i), VALUE_KIND(value), hint);
}

void *dataset_counted_stage(const DatasetClass *class, size_t bytes, const Invocation *call, int64_t least) {
    int64_t count;
    if (!arg_dataset(call, 0) || !arg_int_from(call, 1, least, &count))
        return NULL;
    Dataset *dataset = dataset_new(class, bytes, call->args, 1);
    if (dataset)
        dataset->count = count;
    return dataset;
}

// A round is what the links of one whole pass share.

typedef struct {
    Value stage;
    Random draw;
} StageDraw;

typedef struct PassShared {
    Native native;
    StageDraw *orders;
    size_t count, capacity;
    bool blamed; // the error says already where it happened
} PassShared;

static void round_destroy(Native *self) {
    PassShared *round = (PassShared *)self;
    for (size_t i = 0; i < round->count; i++)
        value_release(round->orders[i].stage);
    ts_free(round->orders);
}

static const NativeClass round_class = {.name = "round", .destroy = round_destroy};

// Stages that only the round still holds are forgotten on the way, so a `flat_map` that makes a shuffle for each
// element takes constant memory.
static const StageDraw *find_order(PassShared *round, const Dataset *stage) {
    for (size_t i = 0; i < round->count;) {
        StageDraw *order = &round->orders[i];
        if (dataset_of(order->stage) == stage)
            return order;
        if (value_is_unique(order->stage)) {
            value_release(order->stage);
            *order = round->orders[--round->count];
        } else {
            i++;
        }
    }
    return NULL;
}

bool pass_order(Pass *pass, Random *source, Random *draw) {
    PassShared *round = pass->scope.round;
    const StageDraw *order = find_order(round, pass->dataset);
    if (!order) {
        if (!ts_reserve(&round->orders, &round->capacity, round->count + 1, sizeof *round->orders))
            return false;
        round->orders[round->count] = (StageDraw){value_retain(pass->native.held[PASS_DATASET]), ts_next_draw(source)};
        order = &round->orders[round->count++];
    }
    *draw = ts_random_seeded(order->draw.key ^ pass->scope.repetition, order->draw.sequence);
    return true;
}

static void close_stage(Native *self) {
    Pass *pass = (Pass *)self;
    if (pass->status == PASS_OPEN && class_of(pass->dataset)->close)
        class_of(pass->dataset)->close(pass);
    pass->status = PASS_CLOSED;
}

static Value next_hook(Vm *vm, Native *self) {
    return pass_next(vm, (Pass *)self);
}

static const NativeClass pass_class = {.name = "pass", .destroy = close_stage, .next = next_hook};

Value pass_start(Value dataset, const PassContext *scope, bool numbers) {
    PassShared *round = scope ? scope->round : native_new(&round_class, sizeof *round, NULL, 0);
    if (!round)
        return FAILED;
    size_t bytes = class_of(dataset_of(dataset))->pass_bytes;
    Value held[PASS_HELD] = {[PASS_DATASET] = dataset, [PASS_ROUND] = value_native(round)};
    Pass *pass = native_new(&pass_class, bytes ? bytes : sizeof *pass, held, PASS_HELD);
    if (!scope)
        value_release(held[PASS_ROUND]);
    if (!pass)
        return FAILED;
    pass->dataset = dataset_of(dataset);
    pass->scope = scope ? *scope : (PassContext){.round = round};
    pass->culprit = -1;
    pass->rows = pass->dataset->numbered && !numbers ? rows_behind(pass->dataset) : NONE;
    return value_native(pass);
}

Value dataset_iterate(Vm *vm, Native *self) {
    (void)vm;
    return pass_start(value_native(self), NULL, false);
}

void dataset_blame(const char *stage, int64_t element) {
    if (ts_error_status() != TS_INTERRUPTED)
        ts_error_prefix("in `%s`, at element %" PRId64 ": ", stage, element);
}

// Closes everything at once, rather than whenever the pass is released. Only the link that failed first takes the
// blame.
static __attribute__((noinline)) Value finish(Pass *pass, Value outcome) {
    const DatasetClass *class = class_of(pass->dataset);
    PassShared *round = pass->scope.round;
    if (value_failed(outcome) && !round->blamed) {
        round->blamed = true;
        int64_t latest = pass->taken ? pass->taken - 1 : pass->given;
        if (!class->places_errors)
            dataset_blame(class->native.name, pass->culprit >= 0 ? pass->culprit : latest);
    }
    close_stage(&pass->native);
    pass_drop_input(pass);
    value_replace(pass_state(pass), NONE);
    return outcome;
}

Value pass_next(Vm *vm, Pass *pass) {
    static int nesting;
    const DatasetClass *class = class_of(pass->dataset);
    if (pass->status == PASS_CLOSED)
        return ABSENT;
    if (nesting >= PASS_MAX_NESTING)
        return finish(pass, value_fail("at most %d stages can be running inside one another", PASS_MAX_NESTING));
    if (!ts_keep_going())
        return finish(pass, FAILED);
    if (pass->status == PASS_NEW) {
        pass->status = PASS_OPEN;
        if (class->open && !class->open(vm, pass))
            return finish(pass, FAILED);
    }
    nesting++;
    Value element = class->next(vm, pass);
    nesting--;
    if (pass->rows.kind != VALUE_NONE && is_element(element))
        element = rows_at(pass->rows, element.as.integer);
    if (!is_element(element))
        return finish(pass, element);
    pass->given++;
    return element;
}

Value pass_pull(Vm *vm, Pass *pass) {
    Value *input = &pass->native.held[PASS_INPUT];
    if (input->kind == VALUE_NONE) {
        Value started = pass_start(pass_argument(pass, 0), &pass->scope, class_of(pass->dataset)->role != ROLE_READS);
        if (value_failed(started))
            return FAILED;
        *input = started;
    }
    Value element = pass_next(vm, pass_of(*input));
    pass->taken += is_element(element);
    return element;
}

bool pass_fill(Vm *vm, Pass *pass, int64_t count) {
    Value *items = pass_state(pass);
    if (items->kind == VALUE_NONE && value_failed(*items = tuple_new(0)))
        return false;
    while ((int64_t)items->as.tuple->count < count) {
        Value element = pass_pull(vm, pass);
        if (element.kind == VALUE_ABSENT)
            break;
        if (!tuple_push(items, element))
            return false;
    }
    return true;
}
