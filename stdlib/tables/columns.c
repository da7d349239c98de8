// The library's functions for records, gaps and ranks.
#include "interpreter/library/arguments.h"
#include "interpreter/vm/vm.h"
#include "stdlib/datasets/dataset.h"
#include "stdlib/tables/records.h"
#include "stdlib/topics.h"

static Value builtin_to_table(Invocation *call) {
    if (!value_is_dataset(call->args[0]))
        return to_table(call->args[0]);
    if (!call->running)
        return library_defer(call);
    Value to_tuple = library_get(call->vm, "to_tuple");
    if (value_failed(to_tuple))
        return FAILED;
    Value records = vm_resolve(call->vm, vm_call(call->vm, to_tuple, call->args, 1));
    value_release(to_tuple);
    Value table = to_table(records);
    value_release(records);
    return table;
}

static const LibraryRow rows[] = {
    {.signature = "to_table(records)",
     .effect = EFFECT_DEPENDS,
     .function = builtin_to_table,
     .doc = "A table with a row for each record of a tuple, and a column for each key that any has. An absent key or "
            "none is a gap, so integers and booleans become floats there. A nested record gives columns `a.b`, and "
            "arrays of one shape give a matrix. Other arrays, as JSON, values of mixed kinds, and integers too long "
            "for the floats that they would become, give text. Given a record of columns, it repeats any single "
            "values. On a dataset it returns an action.",
     .example = "to_table(({a: 1, h: {s: 200}}, {a: 2, b: \"x\"}))",
     .result = "{a: [1, 2], \"h.s\": [200.0, nan], b: [\"\", \"x\"]}"},
};

const LibraryTopic columns_topic = LIBRARY_TOPIC("Tables", rows);
