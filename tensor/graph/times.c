#include "tensor/graph/times.h"

#include <inttypes.h>

#include "tensor/core/text/utf8.h"
#include "tensor/core/time/datetime.h"

static bool ticks_infer(const Call *call, TensorType *out) {
    out->type = ts_strong(call->in[0]->dtype == TS_I64 ? TS_DATETIME : TS_I64);
    return true;
}

// Between datetime and i64, in either direction.
TS_OP(ticks_op) = {.name = "ticks", .label = "cast", .infer = ticks_infer, .opcode = IR_CAST};

Tensor *ts_ticks(Tensor *times) {
    assert(!times || times->dtype == TS_DATETIME);
    return TS_APPLY(&ticks_op, NULL, times);
}

Tensor *ts_from_ticks(Tensor *ticks) {
    assert(!ticks || ticks->dtype == TS_I64);
    return TS_APPLY(&ticks_op, NULL, ticks);
}

static bool fail_not_iso(const Tensor *text, int64_t position, const String *string) {
    const char *hint = "hint: `time.parse(s)` reads other forms";
    if (ts_rank(text) == 0)
        return ts_fail("expected a datetime such as \"2024-03-01T09:30:00Z\", but got %s\n%s",
                       TS_QUOTE(string->bytes, string->length), hint);
    return ts_fail("expected datetimes such as \"2024-03-01T09:30:00Z\", but element %" PRId64 " is %s\n%s", position,
                   TS_QUOTE(string->bytes, string->length), hint);
}

static bool parse_each(const Tensor *text, Tensor *out) {
    String *const *strings = (void *)text->data;
    int64_t *times = (void *)out->data;
    for (int64_t i = 0; i < text->size; i++) {
        if (!ts_keep_going())
            return false;
        if (!ts_parse_time(ts_string_bytes(strings[i]), ts_string_length(strings[i]), &times[i]))
            return fail_not_iso(text, i, strings[i]);
    }
    return true;
}

static bool format_each(const Tensor *source, Tensor *out) {
    const int64_t *times = (void *)source->data;
    String **strings = (void *)out->data;
    bool as_dates = ts_holds_only_dates(source);
    for (int64_t i = 0; i < source->size; i++) {
        if (times[i] == TS_MISSING_TIME)
            continue;
        char text[TS_TIME_TEXT_MAX];
        strings[i] = ts_string_new(text, ts_format_time(text, times[i], as_dates));
        if (!strings[i] || !ts_keep_going())
            return false;
    }
    return true;
}

static Tensor *convert_on_host(Tensor *x, DType dtype, bool (*convert)(const Tensor *values, Tensor *out)) {
    TmpMark mark = ts_tmp_mark();
    Tensor *values = ts_tmp(ts_values(x));
    Tensor *out = values ? ts_tmp(ts_new(ts_strong(dtype), &x->shape)) : NULL;
    if (!out || !convert(values, out))
        return ts_tmp_end(mark, NULL);
    return ts_tmp_end(mark, ts_retain(out));
}

Tensor *ts_times_from_text(Tensor *text) {
    assert(!text || text->dtype == TS_STR);
    return convert_on_host(text, TS_DATETIME, parse_each);
}

Tensor *ts_text_from_times(Tensor *times) {
    assert(!times || times->dtype == TS_DATETIME);
    return convert_on_host(times, TS_STR, format_each);
}

bool ts_fail_times_as_numbers(const Tensor *times) {
    return ts_fail("expected numbers, but got datetime%s\n"
                   "hint: `time.seconds(t)` gives seconds since 1970, and `time.from_seconds(x)` takes them",
                   ts_rank(times) ? TS_SHOW(&times->shape) : "");
}

bool ts_check_times_only_move(const Call *call) {
    switch (call->op->primitive) {
    case PRIM_COPY:
    case PRIM_CONCAT:
    case PRIM_GATHER:
    case PRIM_PUT:
    case PRIM_COMPRESS: return true;
    default: break;
    }
    for (int i = 0; i < call->count; i++)
        if (ts_is_time(call->in[i]))
            return ts_fail_times_as_numbers(call->in[i]);
    return true;
}
