// Every library function, with wrong and extreme arguments. Each call must give a result or an error.
//
// The arguments start as those of the row's example, so that a call gets past the checks of the ones left alone.
#include <ctype.h>
#include <stdlib.h>

#include "interpreter/values/record.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/vm.h"
#include "tensor/formats/io/sink.h"
#include "tests/faults/bounded.h"
#include "tests/faults/sweep.h"

enum { CASES_PER_PARAMETER = 24, MAX_CHANGES = 3, MAX_SLOTS = 2 * SIGNATURE_MAX_PARAMETERS };

// A prime, so that steps of this size visit every change once.
enum { STRIDE = 1009 };

// The arguments of a call: the positional ones, and then every other parameter, which is ABSENT if it is left out.
typedef struct {
    Value function;
    size_t positional, count;
    const char *names[MAX_SLOTS];
    Value values[MAX_SLOTS];
} Trial;

static Value make_call(Vm *vm, const Trial *call) {
    Value named = record_new();
    for (size_t i = call->positional; i < call->count; i++)
        if (call->values[i].kind != VALUE_ABSENT && !record_set(&named, call->names[i], value_retain(call->values[i])))
            value_replace(&named, FAILED);
    Value result =
        value_failed(named) ? FAILED : vm_call_named(vm, call->function, call->values, call->positional, named);
    value_release(named);
    return result;
}

static Trial example;

// Stands in for the function in its example, and keeps the first arguments that it gets.
static Value watch(Vm *vm, Native *self, Arguments *arguments) {
    const Signature *signature = &example.function.as.builtin->info.signature;
    bool first = example.count == 0;
    (void)self;
    for (size_t i = 0; first && i < arguments->count; i++)
        example.values[example.count++] = value_retain(arguments->values[i]);
    if (first)
        example.positional = example.count;
    for (int i = 0; first && i < signature->count; i++) {
        if (i < signature->positional ? (size_t)i < arguments->count
                                      : signature->has_rest && i == signature->positional)
            continue;
        const char *name = example.names[example.count] = signature->names[i];
        const Value *given = arguments->named.kind == VALUE_NONE ? NULL : record_find(arguments->named.as.record, name);
        example.values[example.count++] = given ? value_retain(*given) : ABSENT;
    }
    return vm_call_named(vm, example.function, arguments->values, arguments->count, arguments->named);
}

static bool is_name_part(char letter) {
    return isalnum((unsigned char)letter) || letter == '_' || letter == '.';
}

// Runs a row's example with `watched` in place of the function's name.
static void watch_example(Vm *vm, const LibraryRow *row) {
    static const NativeClass watcher = {.type = "function", .name = "watched", .call = watch};
    size_t length = library_name_length(row);
    Sink text = {0};
    for (const char *at = row->example; *at;) {
        bool named = !strncmp(at, row->signature, length) && (at == row->example || !is_name_part(at[-1])) &&
                     !is_name_part(at[length]) && !ts_is_one_of(at[length], "=:\"");
        ts_sink_write(&text, named ? "watched" : at, named ? strlen("watched") : 1);
        at += named ? length : 1;
    }
    char *name = strndup(row->signature, length);
    example = (Trial){.function = library_get(vm, name)};
    sweep_require(session_bind(vm, "watched", value_native(native_new(&watcher, sizeof(Native), NULL, 0))),
                  "no memory");
    Value result;
    sweep_run(vm, ts_sink_cstring(&text), true, &result);
    vm_clear_error(vm);
    value_release(result);
    ts_sink_free(&text);
    free(name);
}

// A call as a function of one of its arguments. It holds the others.
typedef struct {
    Native native;
    size_t slot;
} Partial;

static Value call_partial(Vm *vm, Native *self, Arguments *arguments) {
    Trial call = example;
    memcpy(call.values, self->held, call.count * sizeof(Value));
    call.values[((Partial *)self)->slot] = arguments->values[0];
    return make_call(vm, &call);
}

static Value call_transformed(Vm *vm, const Trial *call, Value transform, size_t slot) {
    static const NativeClass class = {.type = "function", .name = "partial", .call = call_partial};
    Partial *partial = native_new(&class, sizeof *partial, call->values, call->count);
    if (!partial)
        return FAILED;
    partial->slot = slot;
    Value result = vm_call(vm, transform, (Value[]){value_native(partial), call->values[slot]}, 2);
    value_release(value_native(partial));
    return result;
}

// A change that does not apply to the argument leaves it as it is.
static void change(Vm *vm, Trial *call, size_t slot, const Record *changes, size_t which, Sink *story) {
    Value old = call->values[slot].kind == VALUE_ABSENT ? NONE : call->values[slot];
    Value changed = vm_resolve(vm, vm_call(vm, changes->values[which], &old, 1));
    if (!value_failed(changed)) {
        value_replace(&call->values[slot], changed);
        ts_sink_printf(story, "argument %zu: %s; ", slot, record_key(changes, which)->bytes);
    }
    vm_clear_error(vm);
}

// The first cases take each argument through the changes in turn, from a seeded start. The later ones change several,
// or make the same change to all.
static void change_some(Vm *vm, Trial *call, const Record *changes, size_t start, size_t number, Sink *story) {
    size_t round = number / 2 / call->count, which = (size_t)test_below((int64_t)changes->count);
    if (number % 2 == 0 && round < changes->count) {
        change(vm, call, number / 2 % call->count, changes, (start + round * STRIDE) % changes->count, story);
    } else if (test_below(4) == 0) {
        for (size_t slot = 0; slot < call->positional; slot++)
            change(vm, call, slot, changes, which, story);
    } else {
        for (int64_t left = test_below(MAX_CHANGES); left >= 0; left--)
            change(vm, call, (size_t)test_below((int64_t)call->count), changes,
                   (size_t)test_below((int64_t)changes->count), story);
    }
}

static void try_case(Vm *vm, const Value *wild, size_t start, size_t number) {
    const Record *changes = wild[0].as.record, *transforms = wild[1].as.record;
    Trial call = example;
    Sink story = {0};
    for (size_t i = 0; i < call.count; i++)
        value_retain(call.values[i]);
    bounded_start();
    change_some(vm, &call, changes, start, number, &story);
    size_t which = (size_t)test_below((int64_t)transforms->count), slot = (size_t)test_below((int64_t)call.count);
    bool transformed = number % 2 && test_below(2) && call.values[slot].kind != VALUE_ABSENT;
    if (transformed)
        ts_sink_printf(&story, "under %s of argument %zu", record_key(transforms, which)->bytes, slot);
    sweep_case("case %zu: %s", number, ts_sink_cstring(&story));
    ts_sink_free(&story);
    Value result = transformed ? call_transformed(vm, &call, transforms->values[which], slot) : make_call(vm, &call);
    bounded_use(vm, result, (unsigned)(number / 2));
    bounded_stop();
    value_release_all(call.values, call.count);
}

static void try_row(const void *context) {
    const LibraryRow *row = context;
    char *text = sweep_read(sweep_path("faults/wild.tsl"), &(size_t){0});
    Vm *vm = sweep_session();
    Value wild = sweep_value(vm, text);
    watch_example(vm, row);
    // This example leaves before it gets to the call.
    if (strcmp(row->signature, "exit(status)") == 0)
        example = (Trial){.function = example.function, .positional = 1, .count = 1, .values = {value_int(0)}};
    sweep_require(example.count > 0 || strstr(row->signature, "()"), "the example does not call the function");
    // Each row gets its own stretch of the seeded numbers.
    for (const char *letter = row->signature; *letter; letter++)
        for (int i = 0; i < *letter; i++)
            test_random();
    size_t start = (size_t)test_below(INT16_MAX);
    for (size_t number = 0; number < example.count * CASES_PER_PARAMETER * (size_t)sweep_effort(); number++)
        try_case(vm, wild.as.tuple->items, start, number);
    value_release_all(example.values, example.count);
    value_release(wild);
    session_free(vm);
    free(text);
}

TEST(every_function_gives_a_result_or_an_error) {
    sweep_rows(try_row);
    sweep_finish("calls with wrong arguments");
}
END_TEST
