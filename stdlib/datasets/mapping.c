// What calls a function on each element: `map`, `filter` and their relatives, and `scan` and `fold`, which also carry a
// state.
#include <assert.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/native.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/chain.h"
#include "stdlib/datasets/rows.h"
#include "stdlib/datasets/sequence.h"
#include "stdlib/datasets/stacker.h"
#include "stdlib/datasets/steps.h"
#include "stdlib/datasets/sweep.h"
#include "stdlib/tables/verbs.h"

// Takes over what a predicate gave.
static bool predicate_result(Value result, bool *keep) {
    if (value_failed(result))
        return false;
    bool ok = value_to_bool(result, keep);
    if (!ok && ts_error_status() == TS_INVALID)
        ts_error_set(TS_INVALID, "the function must give one boolean, but it gave %s", VALUE_DESCRIBE(result));
    value_release(result);
    return ok;
}

// A stage that holds the builtin's arguments, the last of which is its function.
static Dataset *function_stage(const DatasetClass *class, Invocation *call, int count) {
    if (!arg_dataset(call, 0) || !arg_function(call, count - 1))
        return NULL;
    return dataset_new(class, sizeof(Dataset), call->args, (size_t)count);
}

static Value map_next(Vm *vm, Pass *pass) {
    Value element = pass_pull(vm, pass);
    if (!is_element(element))
        return element;
    return vm_resolve(vm, step_call_on(vm, pass_argument(pass, 1), element));
}

static const DatasetClass map_class = {DATASET_CLASS("map"), .in_chain = CHAIN_MAP, .role = ROLE_READS,
                                       .next = map_next};

static Value map_step(Vm *vm, Value function, Value *state, Value item) {
    (void)state;
    return step_call_on(vm, function, item);
}

static Value scan_step(Vm *vm, Value function, Value *state, Value item) {
    return step_split(step_call_with_state(vm, function, state, item), state);
}

static const SweepKind map_kind = {.step = map_step}, scan_kind = {.step = scan_step};

// The output for one item of a tuple or a tensor.
static Value map_item(Invocation *call, const Sweep *sweep, Value *state, int64_t i) {
    Value result = sweep->kind->step(call->vm, sweep->function, state, sequence_item_or_interrupt(sweep->items, i));
    if (value_failed(result))
        return sequence_fail_at(call, i);
    return result;
}

static Value map_tensor(Invocation *call, const Sweep *sweep, Value *state, int64_t length) {
    Stacker stacker;
    bool ok =
        stacker_init(&stacker, "over a tensor the results are stacked; to keep them apart, go over `to_tuple(xs)`");
    Value rest = ABSENT;
    for (int64_t i = 0; ok && i < length && rest.kind == VALUE_ABSENT; i++) {
        rest = sweep_rest(sweep, state, i);
        if (rest.kind == VALUE_ABSENT)
            ok = stacker_add(&stacker, map_item(call, sweep, state, i));
    }
    Value stacked = rest.kind == VALUE_ABSENT ? stacker_finish(&stacker, ok) : stacker_finish_with(&stacker, rest);
    if (stacker.misfit >= 0)
        return sequence_fail_at(call, stacker.misfit);
    return stacked;
}

static Value map_sequence(Invocation *call, const SweepKind *kind, int function, Value *state) {
    int64_t length;
    if (!arg_sequence_length(call, 0, &length) || !arg_function(call, function))
        return FAILED;
    Sweep sweep = sweep_begin(call->vm, kind, call->args[function], call->args[0]);
    if (call->args[0].kind != VALUE_TUPLE)
        return map_tensor(call, &sweep, state, length);
    Value results = tuple_new((size_t)length);
    if (value_failed(results))
        return FAILED;
    Trimmer trimmer = {0};
    for (int64_t i = 0; i < length; i++) {
        if (!tuple_fill(results, (size_t)i, map_item(call, &sweep, state, i)))
            return FAILED;
        if (!trimmer_check(&trimmer, results.as.tuple->items, (size_t)i + 1))
            return value_abandon(results);
    }
    return results;
}

static Value builtin_map(Invocation *call) {
    if (value_is_dataset(call->args[0]))
        return dataset_with_input_length(function_stage(&map_class, call, 2));
    return map_sequence(call, &map_kind, 1, &(Value){.kind = VALUE_NONE});
}

static bool scan_open(Vm *vm, Pass *pass) {
    (void)vm;
    *pass_state(pass) = value_retain(pass_argument(pass, 1));
    return true;
}

static Value scan_next(Vm *vm, Pass *pass) {
    Value element = pass_pull(vm, pass);
    if (!is_element(element))
        return element;
    Value *state = pass_state(pass);
    Value pair = vm_resolve(vm, step_call_with_state(vm, pass_argument(pass, 2), state, element));
    return step_split(pair, state);
}

static const DatasetClass scan_class = {DATASET_CLASS("scan"), .in_chain = CHAIN_SCAN, .role = ROLE_READS,
                                        .open = scan_open, .next = scan_next};

static Value builtin_scan(Invocation *call) {
    if (value_is_dataset(call->args[0]))
        return dataset_with_input_length(function_stage(&scan_class, call, 3));
    Value outputs = map_sequence(call, &scan_kind, 2, &call->args[1]);
    return TUPLE_OF(value_take(&call->args[1]), outputs);
}

// The next element of the input, and what the stage's predicate says of it.
static Value pull_tested(Vm *vm, Pass *pass, bool *keep) {
    Value element = pass_pull(vm, pass);
    if (!is_element(element))
        return element;
    Value result = vm_resolve(vm, step_call_on(vm, pass_argument(pass, 1), value_retain(element)));
    if (!predicate_result(result, keep))
        return value_abandon(element);
    return element;
}

static Value filter_next(Vm *vm, Pass *pass) {
    for (;;) {
        bool keep = true;
        Value element = pull_tested(vm, pass, &keep);
        if (keep || !is_element(element))
            return element;
        value_release(element);
    }
}

static const DatasetClass filter_class = {DATASET_CLASS("filter"), .role = ROLE_READS, .next = filter_next};

// Adds item i to `kept` if the predicate accepts it. For a tensor it adds the position, to gather them all at the end.
static bool filter_item(Invocation *call, int64_t i, Value *kept) {
    Value xs = call->args[0];
    Value result = step_call_on(call->vm, call->args[1], sequence_item_or_interrupt(xs, i));
    bool keep;
    if (!predicate_result(result, &keep))
        return false;
    if (!keep)
        return true;
    return tuple_push(kept, xs.kind == VALUE_TUPLE ? sequence_item(xs, i) : value_int(i));
}

static Value filter_sequence(Invocation *call, int64_t length) {
    Value kept = tuple_new(0);
    if (value_failed(kept))
        return FAILED;
    for (int64_t i = 0; i < length; i++) {
        if (!filter_item(call, i, &kept)) {
            value_release(kept);
            return sequence_fail_at(call, i);
        }
    }
    if (call->args[0].kind == VALUE_TENSOR)
        value_replace(&kept, rows_gather(call->args[0], kept.as.tuple->items, kept.as.tuple->count));
    return kept;
}

static Value builtin_filter(Invocation *call) {
    if (value_is_dataset(call->args[0]))
        return value_native(function_stage(&filter_class, call, 2));
    if (call->args[0].kind == VALUE_RECORD)
        return table_filter(call);
    int64_t length;
    if (!arg_sequence_length(call, 0, &length) || !arg_function(call, 1))
        return FAILED;
    return filter_sequence(call, length);
}

static Value take_while_next(Vm *vm, Pass *pass) {
    bool keep = true;
    Value element = pull_tested(vm, pass, &keep);
    if (!keep && is_element(element))
        value_replace(&element, ABSENT);
    return element;
}

static const DatasetClass take_while_class = {DATASET_CLASS("take_while"), .role = ROLE_READS, .next = take_while_next};

static Value builtin_take_while(Invocation *call) {
    return value_native(function_stage(&take_while_class, call, 2));
}

// Takes over what the function of `flat_map` gave, and starts a pass over it.
static Value start_inner_pass(Pass *pass, Value sequence) {
    Value dataset = dataset_from(sequence);
    value_release(sequence);
    if (value_failed(dataset))
        return FAILED;
    Value inner = pass_start(dataset, &pass->context, false);
    value_release(dataset);
    return inner;
}

// The state is the pass over the function's latest result.
static Value flat_map_next(Vm *vm, Pass *pass) {
    Value *inner = pass_state(pass);
    for (;;) {
        if (inner->kind != VALUE_NONE) {
            Value element = pass_next(vm, pass_of(*inner));
            if (element.kind != VALUE_ABSENT)
                return element;
        }
        Value part = map_next(vm, pass);
        if (!is_element(part))
            return part;
        value_replace(inner, start_inner_pass(pass, part));
        if (value_failed(*inner))
            return FAILED;
    }
}

static const DatasetClass flat_map_class = {DATASET_CLASS("flat_map"), .role = ROLE_READS, .next = flat_map_next};

static Value builtin_flat_map(Invocation *call) {
    return value_native(function_stage(&flat_map_class, call, 2));
}

static Value fold_pass(Invocation *call, Pass *pass) {
    Vm *vm = call->vm;
    ChainFold fold = {vm, pass, call->args[2], value_take(&call->args[1]), hot_work_so_far(vm)};
    for (;;) {
        Value element = pass_next(vm, pass);
        if (element.kind == VALUE_ABSENT)
            return fold.state;
        if (value_failed(element))
            return value_abandon(fold.state);
        fold.state = vm_resolve(vm, step_call_with_state(vm, fold.function, &fold.state, element));
        if (value_failed(fold.state))
            return sequence_fail_at(call, pass->given - 1);
        if (!chain_fold_ahead(&fold))
            return value_abandon(fold.state);
    }
}

static Value fold_dataset(Invocation *call) {
    Value pass = pass_start(call->args[0], NULL, false);
    if (value_failed(pass))
        return FAILED;
    Value state = fold_pass(call, pass_of(pass));
    value_release(pass);
    return state;
}

static Value fold_step(Vm *vm, Value function, Value *state, Value item) {
    value_replace(state, step_call_with_state(vm, function, state, item));
    return value_failed(*state) ? FAILED : NONE;
}

static Value running_fold_step(Vm *vm, Value function, Value *state, Value item) {
    value_replace(state, vm_resolve(vm, step_call_with_state(vm, function, state, item)));
    return value_failed(*state) ? FAILED : NONE;
}

static const SweepKind fold_kind = {.step = fold_step};
static const SweepKind running_fold_kind = {.step = running_fold_step, .runs_actions = true};

// This is pure until the function gives an action. Then the whole fold becomes one, which starts from the beginning.
static Value fold_sequence(Invocation *call, int64_t length) {
    Sweep sweep = sweep_begin(call->vm, call->running ? &running_fold_kind : &fold_kind, call->args[2], call->args[0]);
    Value state = value_retain(call->args[1]);
    for (int64_t i = 0; i < length; i++) {
        Value rest = sweep_rest(&sweep, &state, i);
        if (rest.kind != VALUE_ABSENT)
            return value_failed(rest) ? value_abandon(state) : state;
        if (value_failed(map_item(call, &sweep, &state, i)))
            return value_abandon(state);
        if (!call->running && value_is_action(state)) {
            value_release(state);
            return library_defer(call);
        }
    }
    return state;
}

static Value builtin_fold(Invocation *call) {
    int64_t length = 0;
    bool is_dataset = value_is_dataset(call->args[0]);
    if ((!is_dataset && !arg_sequence_length(call, 0, &length)) || !arg_function(call, 2))
        return FAILED;
    if (!is_dataset)
        return fold_sequence(call, length);
    if (!call->running)
        return library_defer(call);
    return fold_dataset(call);
}

static const LibraryRow rows[] = {
    {.signature = "map(xs, f)",
     .function = builtin_map,
     .doc = "What `f` gives for each item of a tuple, slice of a tensor or element of a dataset, as the same kind. "
            "Over a tensor the results are stacked, leaf by leaf. If `f` has several required parameters, it gets a "
            "tuple's items. On a dataset, an action that `f` returns runs once for each element that is asked for, in "
            "order, and never ahead.",
     .example = "map(((1, 2), (3, 4)), (a, b) => a * b)",
     .result = "(2, 12)"},
    {.signature = "filter(xs, f)",
     .function = builtin_filter,
     .doc = "The items of a tuple, tensor or dataset, or the rows of a table, for which `f` gives true. `f` is called "
            "as by `map`. It gets a row as a record, but runs on whole columns where it can.",
     .example = "filter([1, 2, 3, 4], x => x % 2 == 0)",
     .result = "[2, 4]"},
    {.signature = "scan(xs, state, f)",
     .function = builtin_scan,
     .doc = "Like `map`, but carries a state: `f(state, x)` gives `(next state, output)`. Over a tuple or tensor the "
            "result is `(last state, outputs)`. Over a dataset it is the dataset of outputs, each pass starts from "
            "`state` again, and `f` may return an action.",
     .example = "scan([1, 2, 3], 0, (total, x) => (total + x, total))",
     .result = "(6, [0, 1, 3])"},
    {.signature = "fold(xs, init, f)",
     .effect = EFFECT_DEPENDS,
     .tracing = TRACING_RUNS,
     .function = builtin_fold,
     .doc = "Combines the items from first to last: `f(state, x)` gives the next state, starting from `init`, and the "
            "result is the last. On a dataset, or if `f` returns actions, it returns an action that runs them in "
            "order.",
     .example = "dataset.range(5) |> fold(0, add)!",
     .result = "10"},
    {.signature = "flat_map(ds, f)",
     .function = builtin_flat_map,
     .doc = "The elements of each dataset that `f` gives, one dataset after another. A tuple or a tensor also serves.",
     .example = "dataset.range(4) |> flat_map(n => dataset.range(n)) |> collect!",
     .result = "[0, 0, 1, 0, 1, 2]"},
    {.signature = "take_while(ds, f)",
     .function = builtin_take_while,
     .doc = "The elements before the first for which `f` gives false.",
     .example = "dataset.range(100) |> take_while(x => x * x < 10) |> collect!",
     .result = "[0, 1, 2, 3]"},
};

const LibraryTopic dataset_mapping_topic = LIBRARY_TOPIC(DATASETS_TITLE, rows);
