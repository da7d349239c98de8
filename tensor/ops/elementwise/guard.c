// Turning a condition into an error, at once or when a graph runs.
#include <stdio.h>

#include "tensor/backend/primitives/shape.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/formula.h"

bool ts_holds_anywhere(Tensor *condition, bool *holds) {
    Tensor *any;
    if (condition && condition->size == 1 && condition->dtype == TS_BOOL)
        any = ts_retain(condition);
    else
        any = ts_any(condition, TS_EVERY_AXIS, false);
    int64_t truth = 0;
    bool ok = ts_read_int(any, &truth);
    *holds = truth != 0;
    ts_release(any);
    return ok;
}

static Tensor *guard_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)y;
    const GuardAttrs *attrs = call->attrs;
    return ts_unless(tmp_batched_input(call, batched, 0, 0), call->in[1], attrs->message);
}

TS_OP(guard_op) = {.name = "check",
                   .attrs_size = sizeof(GuardAttrs),
                   .check = CHECK_GUARD,
                   .identity = true,
                   .reverse = ts_rule_unchanged,
                   .forward = ts_rule_unchanged,
                   .batch = guard_batch};

Tensor *ts_unless(Tensor *x, Tensor *wrong, const char *message) {
    if (!x || !wrong)
        return NULL;
    if (!wrong->symbolic) {
        bool holds;
        if (!ts_holds_anywhere(wrong, &holds))
            return NULL;
        if (holds)
            return ts_fail_null("%s", message);
        return ts_retain(x);
    }
    GuardAttrs attrs = {{0}};
    snprintf(attrs.message, sizeof attrs.message, "%s", message);
    TmpMark mark = ts_tmp_mark();
    Tensor *anywhere = ts_tmp(ts_any(wrong, TS_EVERY_AXIS, false));
    return ts_tmp_end(mark, TS_APPLY(&guard_op, &attrs, x, anywhere));
}

// A result that wrapped is off by a multiple of 2^64, which even an estimate cannot miss.
Tensor *ts_unless_wrapped(Tensor *result, Tensor *estimate) {
    TmpMark mark = ts_tmp_mark();
    Tensor *error = tmp_abs(tmp_sub(estimate, result));
    Tensor *wrapped = ts_tmp(ts_greater(error, tmp_number(estimate, 0x1p63)));
    return ts_tmp_end(mark, ts_unless(result, wrapped, TS_OVERFLOW_MESSAGE));
}
