// The actions that make one pass over a dataset and give what they found.
#include "interpreter/values/native.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/rows.h"
#include "stdlib/datasets/sequence.h"
#include "stdlib/datasets/stacker.h"

// A pass over the first argument, all of which is to be kept; `numbers` is as for pass_start.
static Value start_keeping(Invocation *call, bool numbers) {
    if (dataset_of(call->args[0])->length == LENGTH_ENDLESS)
        return value_fail("an endless dataset does not fit in memory" HINT "`take` some of it first");
    return pass_start(call->args[0], NULL, numbers);
}

static Value drain_to_tuple(Vm *vm, Pass *pass) {
    Value elements = tuple_new(0);
    if (value_failed(elements))
        return FAILED;
    Trimmer trimmer = {0};
    for (;;) {
        Value element = pass_next(vm, pass);
        if (element.kind == VALUE_ABSENT)
            return elements;
        if (!trimmer_push(&trimmer, &elements, element))
            return value_abandon(elements);
    }
}

static Value all_elements(Invocation *call, bool numbers) {
    Value pass = start_keeping(call, numbers);
    if (value_failed(pass))
        return FAILED;
    Value elements = drain_to_tuple(call->vm, pass_of(pass));
    value_release(pass);
    return elements;
}

static Value builtin_to_tuple(Invocation *call) {
    if (value_is_dataset(call->args[0])) {
        if (!call->running)
            return library_defer(call);
        return all_elements(call, false);
    }
    int64_t length;
    if (!arg_sequence_length(call, 0, &length))
        return FAILED;
    return sequence_to_tuple(call->args[0]);
}

// The rows of a numbered dataset are gathered at once, and never made one by one.
static Value collect_numbered(Invocation *call) {
    Value numbers = all_elements(call, true);
    if (value_failed(numbers))
        return FAILED;
    Value tree = rows_behind(dataset_of(call->args[0]));
    Value rows = rows_gather(tree, numbers.as.tuple->items, numbers.as.tuple->count);
    value_release(numbers);
    return rows;
}

static bool stack_elements(Invocation *call, Stacker *stacker) {
    Value pass = start_keeping(call, false);
    if (value_failed(pass))
        return false;
    bool ok = true;
    while (ok) {
        Value element = pass_next(call->vm, pass_of(pass));
        if (element.kind == VALUE_ABSENT)
            break;
        ok = stacker_add(stacker, element);
    }
    value_release(pass);
    return ok;
}

static Value builtin_collect(Invocation *call) {
    if (!arg_dataset(call, 0))
        return FAILED;
    if (dataset_of(call->args[0])->numbered)
        return collect_numbered(call);
    Stacker stacker;
    bool ok = stacker_init(&stacker, "`to_tuple` takes elements that are not alike, and `to_table` such records");
    stacker.allows_gaps = true;
    if (ok)
        ok = stack_elements(call, &stacker);
    Value result = stacker_finish(&stacker, ok);
    if (stacker.misfit >= 0)
        return sequence_fail_at(call, stacker.misfit);
    return result;
}

static Value count_elements(Vm *vm, Pass *pass) {
    for (;;) {
        Value element = pass_next(vm, pass);
        if (element.kind == VALUE_ABSENT)
            return value_int(pass->given);
        if (value_failed(element))
            return FAILED;
        value_release(element);
    }
}

static Value builtin_count(Invocation *call) {
    if (!arg_dataset(call, 0))
        return FAILED;
    Value pass = pass_start(call->args[0], NULL, true);
    if (value_failed(pass))
        return FAILED;
    Value count = count_elements(call->vm, pass_of(pass));
    value_release(pass);
    return count;
}

static Value builtin_first(Invocation *call) {
    if (!arg_dataset(call, 0))
        return FAILED;
    Value pass = pass_start(call->args[0], NULL, false);
    if (value_failed(pass))
        return FAILED;
    Value element = pass_next(call->vm, pass_of(pass));
    value_release(pass);
    if (element.kind == VALUE_ABSENT)
        return value_fail("the dataset is empty");
    return element;
}

static const LibraryRow rows[] = {
    {.signature = "to_tuple(xs)",
     .effect = EFFECT_DEPENDS,
     .function = builtin_to_tuple,
     .doc = "The items of a tuple, the slices of a tensor or the elements of a dataset, as a tuple. On a dataset it "
            "returns an action.",
     .example = "to_tuple([[1, 2], [3, 4]])",
     .result = "([1, 2], [3, 4])"},
    {.signature = "collect(ds)",
     .effect = EFFECT_ACTION,
     .function = builtin_collect,
     .doc = "Makes one pass, and stacks all the elements, leaf by leaf. Where some lack a key, or have none, "
            "there is a gap, as in `to_table`.",
     .example = "dataset.range(3) |> map(x => {x, square: x * x}) |> collect!",
     .result = "{x: [0, 1, 2], square: [0, 1, 4]}"},
    {.signature = "count(ds)",
     .effect = EFFECT_ACTION,
     .function = builtin_count,
     .doc = "Makes one pass, running whatever actions it has, and gives the number of elements.",
     .example = "dataset.range(10) |> filter(x => x % 3 == 0) |> count!",
     .result = "4"},
    {.signature = "first(ds)",
     .effect = EFFECT_ACTION,
     .function = builtin_first,
     .doc = "The first element. No more are asked for, and an empty dataset is an error.",
     .example = "dataset.range(5, 10) |> first!",
     .result = "5"},
};

const LibraryTopic dataset_results_topic = LIBRARY_TOPIC(DATASETS_TITLE, rows);
