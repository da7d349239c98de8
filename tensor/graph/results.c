// Taking the results of an operation out of its tuple.
//
// Each result has a node of its own, whose input is the tuple. The tuple holds only their elements, and not they
// themselves, so a rule that needs one with its history takes it out again, and no cycle of references arises.
#include "tensor/graph/scope.h"
#include "tensor/graph/trace.h"

int ts_two_results(const Call *call) {
    (void)call;
    return 2;
}

int ts_three_results(const Call *call) {
    (void)call;
    return 3;
}

bool ts_has_inexact_part(const Tensor *tuple) {
    for (int i = 0; i < tuple->size; i++)
        if (ts_is_inexact(ts_part(tuple, i)->dtype))
            return true;
    return false;
}

// It has no rules: the sweeps of transforms/gradient.h keep a tuple of derivatives for a tuple, and use its parts.
const Op ts_op_result = {.name = "result", .attrs_size = sizeof(int)};
TS_REGISTER_OP(ts_op_result);

static bool attach_history(Tensor *result, Tensor *tuple, int index) {
    Call call = {&ts_op_result, &tuple, 1, &index};
    result->symbolic = tuple->symbolic;
    if (result->symbolic)
        return ts_trace_record(&call, result);
    uint64_t scope = ts_is_inexact(result->dtype) ? ts_scope_of(tuple) : 0;
    return !scope || ts_node_attach(result, &call, scope);
}

Tensor *ts_result(Tensor *tuple, int index) {
    if (!tuple)
        return NULL;
    Tensor *part = ts_part(tuple, index);
    if (!tuple->origin)
        return ts_retain(part);
    Tensor *result = tuple->symbolic ? ts_header(ts_type(part), &part->shape) : ts_alias(part);
    if (result && !attach_history(result, tuple, index)) {
        ts_release(result);
        return NULL;
    }
    return result;
}

bool ts_unpack(Tensor *tuple, Tensor **results, int count) {
    assert(!tuple || tuple->size == count);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        results[i] = ok ? ts_result(tuple, i) : NULL;
        ok = results[i] != NULL;
    }
    ts_release(tuple);
    for (int i = 0; !ok && i < count; i++) {
        ts_release(results[i]);
        results[i] = NULL;
    }
    return ok;
}
