#include "interpreter/trace/strings.h"

#include "interpreter/trace/output.h"
#include "interpreter/trace/parts.h"
#include "interpreter/values/convert.h"
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/reduce/search.h"
#include "tensor/ops/shape/view.h"

Value strings_pick(Value vector, Value position) {
    if (vector.kind != VALUE_TENSOR || vector.as.tensor->dtype != TS_STR || value_is_symbolic(vector))
        return ABSENT;
    if (ts_rank(vector.as.tensor) != 1 || !value_is_symbolic(position) || !value_is_integer(position))
        return ABSENT;
    // This is only for its check of the position, which the trace keeps.
    TmpMark mark = ts_tmp_mark();
    Tensor *blank = ts_tmp(ts_full(ts_strong(TS_BOOL), &vector.as.tensor->shape, 0));
    bool ok = ts_tmp(ts_gather(blank, position.as.tensor, 0));
    ts_tmp_end(mark, NULL);
    return ok ? output_pick(vector, position) : FAILED;
}

// For a picked string, its first position in `known`, or -1.
static Tensor *tmp_code(Tensor *known, const Pick *pick) {
    return ts_tmp(ts_gather(ts_tmp(ts_index_of(known, pick->vector, -1)), pick->position, 0));
}

static Tensor *tmp_are_equal(Value picked, Value other) {
    Pick pick, other_pick;
    output_is_pick(picked, &pick);
    if (output_is_pick(other, &other_pick))
        return ts_tmp(ts_equal(tmp_code(pick.vector, &pick), tmp_code(pick.vector, &other_pick)));
    return ts_tmp(ts_gather(ts_tmp(ts_equal(pick.vector, other.as.tensor)), pick.position, 0));
}

Value strings_compare(VmOpcode opcode, Value a, Value b) {
    Pick pick;
    bool is_first_picked = output_is_pick(a, &pick);
    Value picked = is_first_picked ? a : b;
    Value other = is_first_picked ? b : a;
    if ((opcode != OP_EQ && opcode != OP_NE) || !output_is_pick(picked, &pick))
        return ABSENT;
    if (!output_is_pick(other, &pick) && (!value_is_string(other) || value_is_symbolic(other)))
        return ABSENT;
    TmpMark mark = ts_tmp_mark();
    Tensor *equal = tmp_are_equal(picked, other);
    Tensor *holds = opcode == OP_EQ ? equal : ts_tmp(ts_not(equal));
    return value_tensor(ts_tmp_end(mark, ts_convert(holds, ts_weak(TS_BOOL))));
}
