// Stand-ins for the result writers and readers, until those are linked.
#ifndef INTERPRETER_CLI_INTERIM_H
#define INTERPRETER_CLI_INTERIM_H
#include "interpreter/pretty.h"
#include "interpreter/show.h"
#include "interpreter/tree.h"
#include "interpreter/vm.h"
#include <math.h>
typedef int OutputFormat;
typedef struct {
    int64_t skip;
    int header, decimal;
    bool no_quote;
} ReadOptions;
enum { HEADER_YES, HEADER_NO };
extern OutputFormat interim_format;
static inline bool output_format_named(const char *text, OutputFormat *format) {
    *format = text[0];
    return true;
}
static inline bool ts_file_replace(const char *path, const char *data, size_t length) {
    return ts_fail("%s %p %zu", path, data, length);
}
static inline bool interim_json(Sink *out, Value v) {
    int64_t n = 0;
    double x;
    bool record = v.kind == VALUE_RECORD, ok = true;
    if (v.kind == VALUE_NONE)
        return ts_sink_text(out, "null"), true;
    if (v.kind == VALUE_DTYPE)
        return ts_sink_printf(out, "\"%s\"", ts_dtype_name(v.as.dtype)), true;
    if (v.kind == VALUE_TENSOR && !ts_rank(v.as.tensor) && ts_is_complex(v.as.tensor->dtype)) {
        DType part = ts_real_dtype(v.as.tensor->dtype);
        ok = ts_force(v.as.tensor);
        for (int i = 0; ok && i < 2; i++)
            ts_sink_byte(out, "[,"[i]), ts_sink_element(out, part, v.as.tensor->data + i * ts_dtype_size(part));
        return ts_sink_byte(out, ']'), ok;
    }
    if (tree_is_leaf(v) && (v.kind != VALUE_TENSOR || !ts_rank(v.as.tensor))) {
        if (value_is_real(v) && value_to_float(v, &x) && !isfinite(x))
            return ts_sink_text(out, isnan(x) ? "null" : x > 0 ? "1e999" : "-1e999"), true;
        return show_literal(out, v, SHOW_WHOLE);
    }
    if (record)
        n = (int64_t)v.as.record->count;
    else
        ok = sequence_length(v, &n);
    ts_sink_byte(out, "[{"[record]);
    for (int64_t i = 0; ok && i < n; i++) {
        Value item = record ? value_retain(v.as.record->values[i]) : sequence_item(v, i);
        ts_sink_text(out, i ? "," : "");
        if (record)
            ts_sink_printf(out, "\"%s\":", ts_string_bytes(record_key(v.as.record, (size_t)i)));
        ok = !value_failed(item) && interim_json(out, item);
        value_release(item);
    }
    return ts_sink_byte(out, "]}"[record]), ok;
}
static inline bool output_write(Vm *vm, Value v) {
    Terminal terminal = terminal_of(1);
    if (value_is_dataset(v)) {
        Value pass = v.as.native->class->iterate(vm, v.as.native), item = pass;
        while (!value_failed(item) && (item = pass.as.native->class->next(vm, pass.as.native)).kind != VALUE_ABSENT &&
               !value_failed(item))
            value_replace(&item, value_none_if(output_write(vm, item)));
        return value_release(pass), !value_failed(item);
    }
    if (interim_format == 'p' || (!interim_format && terminal.interactive))
        return pretty_write(ts_stdout(), v, &terminal);
    if (!(interim_format == 'j' ? interim_json(ts_stdout(), v) : show_text(ts_stdout(), v, SHOW_WHOLE)))
        return false;
    return ts_sink_byte(ts_stdout(), '\n'), ts_sink_ok(ts_stdout());
}
#endif
