// Checks and messages for the functions that take any sequence.
#include "stdlib/datasets/sequence.h"

#include <inttypes.h>

#include "interpreter/values/describe.h"
#include "interpreter/values/sequence.h"

bool arg_sequence_length(const Invocation *call, int i, int64_t *length) {
    Value value = call->args[i];
    if (value.kind == VALUE_TUPLE || (value.kind == VALUE_TENSOR && ts_rank(value.as.tensor) > 0))
        return sequence_length(value, length);
    if (value.kind == VALUE_RECORD)
        return ts_fail("`%s` must be a tuple, a tensor or a dataset, got %s" HINT
                       "`dataset.slices` gives the rows of a table, and `tree_map` maps the leaves of a tree",
                       arg_name(call, i), VALUE_DESCRIBE(value));
    return arg_fail(call, i, "a tuple, a tensor with at least one axis or a dataset");
}

Value sequence_item_or_interrupt(Value sequence, int64_t position) {
    if (!ts_keep_going())
        return FAILED;
    return sequence_item(sequence, position);
}

// The VM names the builtin in an error, unless that came from a script's own code.
Value sequence_fail_at(Invocation *call, int64_t element) {
    if (vm_is_in_library(call->vm))
        return FAILED;
    if (vm_error_has_place(call->vm))
        dataset_locate_error(call->builtin->info.name, element);
    else if (ts_error_status() != TS_INTERRUPTED)
        ts_error_prefix("at element %" PRId64 ": ", element);
    return FAILED;
}
