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

static Value all_elements(Invocation *call, bool numbers) {
    Value pass = start_keeping(call, numbers);
    Value elements = value_failed(pass) ? FAILED : tuple_new(0);
    while (!value_failed(elements)) {
        Value element = pass_next(call->vm, pass_of(pass));
        if (element.kind == VALUE_ABSENT)
            break;
        if (!tuple_push(&elements, element))
            value_replace(&elements, FAILED);
    }
    value_release(pass);
    return elements;
}

static Value builtin_to_tuple(Invocation *call) {
    int64_t length;
    if (value_is_dataset(call->args[0]))
        return call->running ? all_elements(call, false) : library_defer(call);
    return arg_sequence_length(call, 0, &length) ? sequence_to_tuple(call->args[0]) : FAILED;
}

static Value collect_numbered(Invocation *call) {
    Value numbers = all_elements(call, true);
    if (!value_failed(numbers))
        value_replace(&numbers, rows_gather(rows_behind(dataset_of(call->args[0])), numbers.as.tuple->items,
                                            numbers.as.tuple->count));
    return numbers;
}

static Value builtin_collect(Invocation *call) {
    if (!arg_dataset(call, 0))
        return FAILED;
    if (dataset_of(call->args[0])->numbered)
        return collect_numbered(call);
    Stacker stacker;
    bool ok = stacker_init(&stacker, "`to_tuple` takes elements that are not alike");
    Value pass = ok ? start_keeping(call, false) : FAILED, element;
    ok = !value_failed(pass);
    while (ok && (element = pass_next(call->vm, pass_of(pass))).kind != VALUE_ABSENT)
        ok = stacker_add(&stacker, element);
    value_release(pass);
    Value result = stacker_finish(&stacker, ok);
    return stacker.culprit < 0 ? result : sequence_blame(call, stacker.culprit);
}

static Value builtin_count(Invocation *call) {
    Value pass = arg_dataset(call, 0) ? pass_start(call->args[0], NULL, true) : FAILED, element;
    if (value_failed(pass))
        return FAILED;
    while (is_element(element = pass_next(call->vm, pass_of(pass))))
        value_release(element);
    Value result = value_failed(element) ? FAILED : value_int(pass_of(pass)->given);
    value_release(pass);
    return result;
}

static Value builtin_first(Invocation *call) {
    Value pass = arg_dataset(call, 0) ? pass_start(call->args[0], NULL, false) : FAILED;
    Value element = value_failed(pass) ? FAILED : pass_next(call->vm, pass_of(pass));
    value_release(pass);
    return element.kind == VALUE_ABSENT ? value_fail("the dataset is empty") : element;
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
     .doc = "Makes one pass, and stacks all the elements, leaf by leaf.",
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
