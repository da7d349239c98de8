// What all datasets share: making a stage, and running a pass.
#include "stdlib/datasets/dataset.h"

#include <assert.h>
#include <inttypes.h>

#include "interpreter/values/describe.h"
#include "interpreter/values/native.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/rows.h"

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

Value dataset_with_input_length(Dataset *stage) {
    if (!stage)
        return FAILED;
    stage->length = dataset_input_length(stage);
    return value_native(stage);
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

void *dataset_counted_stage(const DatasetClass *class, size_t bytes, const Invocation *call, int64_t minimum) {
    int64_t count;
    if (!arg_dataset(call, 0) || !arg_int_from(call, 1, minimum, &count))
        return NULL;
    Dataset *dataset = dataset_new(class, bytes, call->args, 1);
    if (dataset)
        dataset->count = count;
    return dataset;
}

// The draw that a random stage has taken for this whole pass.
typedef struct {
    Value stage;
    Random draw;
} StageDraw;

// What the stages of one whole pass share.
typedef struct PassShared {
    Native native;
    StageDraw *draws;
    size_t count, capacity;
    bool error_located; // the error says already where it happened
} PassShared;

static void shared_destroy(Native *self) {
    PassShared *shared = (PassShared *)self;
    for (size_t i = 0; i < shared->count; i++)
        value_release(shared->draws[i].stage);
    ts_free(shared->draws);
}

static const NativeClass shared_class = {.name = "shared state of a pass", .destroy = shared_destroy};

// Stages that only this list still holds are forgotten on the way, so a `flat_map` that makes a shuffle for each
// element takes constant memory.
static const StageDraw *find_draw(PassShared *shared, const Dataset *stage) {
    for (size_t i = 0; i < shared->count;) {
        StageDraw *entry = &shared->draws[i];
        if (dataset_of(entry->stage) == stage)
            return entry;
        if (value_is_unique(entry->stage)) {
            value_release(entry->stage);
            shared->count--;
            *entry = shared->draws[shared->count];
        } else {
            i++;
        }
    }
    return NULL;
}

bool pass_order(Pass *pass, Random *source, Random *draw) {
    PassShared *shared = pass->context.shared;
    const StageDraw *entry = find_draw(shared, pass->dataset);
    if (!entry) {
        if (!ts_reserve(&shared->draws, &shared->capacity, shared->count + 1, sizeof *shared->draws))
            return false;
        shared->draws[shared->count] = (StageDraw){value_retain(pass->native.held[PASS_DATASET]), ts_next_draw(source)};
        entry = &shared->draws[shared->count++];
    }
    *draw = ts_random_seeded(entry->draw.key ^ pass->context.repetition, entry->draw.sequence);
    return true;
}

static void close_stage(Native *self) {
    Pass *pass = (Pass *)self;
    if (pass->status == PASS_OPEN && dataset_class(pass->dataset)->close)
        dataset_class(pass->dataset)->close(pass);
    pass->status = PASS_CLOSED;
}

static Value next_hook(Vm *vm, Native *self) {
    return pass_next(vm, (Pass *)self);
}

static const NativeClass pass_class = {.name = "pass", .destroy = close_stage, .next = next_hook};

static Value start_within(Value dataset, const PassContext *context, bool numbers) {
    size_t bytes = dataset_class(dataset_of(dataset))->pass_bytes;
    Value held[PASS_HELD] = {[PASS_DATASET] = dataset, [PASS_SHARED] = value_native(context->shared)};
    Pass *pass = native_new(&pass_class, bytes ? bytes : sizeof *pass, held, PASS_HELD);
    if (!pass)
        return FAILED;
    pass->dataset = dataset_of(dataset);
    pass->context = *context;
    pass->failed_element = -1;
    if (pass->dataset->numbered && !numbers)
        pass->rows = rows_behind(pass->dataset);
    return value_native(pass);
}

Value pass_start(Value dataset, const PassContext *context, bool numbers) {
    if (context)
        return start_within(dataset, context, numbers);
    PassShared *shared = native_new(&shared_class, sizeof *shared, NULL, 0);
    if (!shared)
        return FAILED;
    Value pass = start_within(dataset, &(PassContext){.shared = shared}, numbers);
    value_release(value_native(shared));
    return pass;
}

Value dataset_iterate(Vm *vm, Native *self) {
    (void)vm;
    return pass_start(value_native(self), NULL, false);
}

void dataset_locate_error(const char *stage, int64_t element) {
    if (ts_error_status() != TS_INTERRUPTED)
        ts_error_prefix("in `%s`, at element %" PRId64 ": ", stage, element);
}

// The element that a stage's error is about: the one that it names, or the latest that it took, or for a source the one
// that it was about to give.
static int64_t element_of_error(const Pass *pass) {
    if (pass->failed_element >= 0)
        return pass->failed_element;
    if (pass->taken > 0)
        return pass->taken - 1;
    return pass->given;
}

// Closes everything at once, rather than whenever the pass is released, and gives `outcome`, which is ABSENT or FAILED.
// Only the stage that failed first is named in the error.
static __attribute__((noinline)) Value end_pass(Pass *pass, Value outcome) {
    assert(!is_element(outcome));
    const DatasetClass *class = dataset_class(pass->dataset);
    PassShared *shared = pass->context.shared;
    if (value_failed(outcome) && !shared->error_located) {
        shared->error_located = true;
        if (!class->places_errors)
            dataset_locate_error(class->native.name, element_of_error(pass));
    }
    close_stage(&pass->native);
    pass_drop_input(pass);
    value_replace(pass_state(pass), NONE);
    return outcome;
}

// Not inlined, so that pass_next has fewer registers to save at each element.
static __attribute__((noinline)) bool open_stage(Vm *vm, Pass *pass) {
    const DatasetClass *class = dataset_class(pass->dataset);
    pass->status = PASS_OPEN;
    return !class->open || class->open(vm, pass);
}

Value pass_next(Vm *vm, Pass *pass) {
    LibraryState *session = vm_library_state(vm);
    if (pass->status == PASS_CLOSED)
        return ABSENT;
    if (session->running_stages >= PASS_MAX_NESTING)
        return end_pass(pass, value_fail("at most %d stages can be running inside one another", PASS_MAX_NESTING));
    if (!ts_keep_going())
        return end_pass(pass, FAILED);
    if (pass->status == PASS_NEW && !open_stage(vm, pass))
        return end_pass(pass, FAILED);
    session->running_stages++;
    Value element = dataset_class(pass->dataset)->next(vm, pass);
    session->running_stages--;
    if (pass->rows.kind != VALUE_NONE && is_element(element)) {
        assert(element.kind == VALUE_INT);
        element = rows_at(pass->rows, element.as.integer);
    }
    if (!is_element(element))
        return end_pass(pass, element);
    pass->given++;
    return element;
}

Value pass_pull(Vm *vm, Pass *pass) {
    Value *input = &pass->native.held[PASS_INPUT];
    if (input->kind == VALUE_NONE) {
        bool numbers = dataset_class(pass->dataset)->role != ROLE_READS;
        Value started = pass_start(pass_argument(pass, 0), &pass->context, numbers);
        if (value_failed(started))
            return FAILED;
        *input = started;
    }
    Value element = pass_next(vm, pass_of(*input));
    if (is_element(element))
        pass->taken++;
    return element;
}

bool pass_fill(Vm *vm, Pass *pass, int64_t count) {
    Value *items = pass_state(pass);
    if (items->kind == VALUE_NONE)
        *items = tuple_new(0);
    if (value_failed(*items))
        return false;
    while ((int64_t)items->as.tuple->count < count) {
        Value element = pass_pull(vm, pass);
        if (element.kind == VALUE_ABSENT)
            break;
        if (!trimmer_push(&pass->trimmer, items, element))
            return false;
    }
    return true;
}
