#include "tensor/ops/elementwise/coded.h"

#include "tensor/core/text/coded_text.h"
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/reduce/sort.h"

enum { NO_COLUMN = -1 };

// Which of two operands is a computed vector of text, if the other is one known string.
static int column_operand(const Call *call) {
    if (call->count != 2 || call->op->infer != ts_infer_bool || !call->in[0] || !call->in[1])
        return NO_COLUMN;
    int column = ts_rank(call->in[1]) > 0;
    const Tensor *vector = call->in[column];
    const Tensor *single = call->in[1 - column];
    if (vector->dtype != TS_STR || single->dtype != TS_STR || ts_rank(single) > 0)
        return NO_COLUMN;
    return ts_is_computed(vector) && vector->size > 0 && !single->symbolic ? column : NO_COLUMN;
}

// At most one code is that of the string, so a test of equality is one of integers, which fuses with its neighbours.
static Tensor *compare_codes(IrOpcode opcode, Tensor *verdicts, Tensor *codes) {
    bool wants_equal = opcode == IR_EQUAL;
    Tensor *matches = wants_equal ? verdicts : ts_tmp(ts_not(verdicts));
    bool is_present;
    if (!ts_holds_anywhere(matches, &is_present))
        return NULL;
    Tensor *code = tmp_cast(is_present ? ts_tmp(ts_argmax(matches, 0)) : tmp_int(-1), TS_I32);
    Tensor *result = ts_tmp(wants_equal ? ts_equal(codes, code) : ts_not_equal(codes, code));
    return ts_convert(result, ts_type(verdicts));
}

static Tensor *compare_coded(const Call *call, int column, const TextCoding *coding) {
    TmpMark mark = ts_tmp_mark();
    Tensor *in[] = {call->in[0], call->in[1]};
    in[column] = coding->dictionary;
    Tensor *verdicts = ts_tmp(ts_apply(call->op, in, 2, call->attrs));
    IrOpcode opcode = call->op->opcode;
    if (verdicts && (opcode == IR_EQUAL || opcode == IR_NOT_EQUAL))
        return ts_tmp_end(mark, compare_codes(opcode, verdicts, coding->codes));
    return ts_tmp_end(mark, ts_gather(verdicts, coding->codes, 0));
}

Tensor *ts_apply_to_codes(const Call *call) {
    int column = column_operand(call);
    TextCoding coding = {0};
    if (column != NO_COLUMN && !ts_find_coding(call->in[column], &coding))
        return NULL;
    if (!coding.codes)
        return ts_apply(call->op, call->in, call->count, call->attrs);
    Tensor *result = compare_coded(call, column, &coding);
    ts_coding_release(&coding);
    return result;
}
