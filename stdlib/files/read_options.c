#include "stdlib/files/read_options.h"

#include "interpreter/display/show.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "tensor/formats/text/number.h"

static bool fail_option(const char *name, const char *wanted, Value value) {
    return ts_fail("`%s` must be %s, got %s", name, wanted, SHOW(value));
}

// NULL on failure.
static const char *text_of(const char *name, Value value) {
    if (!value_is_string(value)) {
        fail_option(name, "a string", value);
        return NULL;
    }
    String *string;
    if (!value_to_string(value, &string))
        return NULL;
    return ts_string_bytes(string);
}

static bool flag_of(const char *name, Value value, bool *flag) {
    if (!value_is_boolean(value))
        return fail_option(name, "true or false", value);
    return value_to_bool(value, flag);
}

// Each of these sets one option from its argument.

static bool set_format(ReadOptions *options, Value value) {
    const char *name = text_of("format", value);
    if (!name)
        return false;
    return ts_format_named(name, &options->format);
}

static bool set_header(ReadOptions *options, Value value) {
    bool header;
    if (!flag_of("header", value, &header))
        return false;
    options->table.header = header ? TS_HEADER_PRESENT : TS_HEADER_ABSENT;
    return true;
}

static bool set_delimiter(ReadOptions *options, Value value) {
    const char *text = text_of("delimiter", value);
    if (!text)
        return false;
    return ts_delimiter_named(text, &options->table.delimiter);
}

static bool set_decimal(ReadOptions *options, Value value) {
    const char *mark = text_of("decimal", value);
    if (!mark)
        return false;
    if (strcmp(mark, ",") != 0 && strcmp(mark, ".") != 0)
        return fail_option("decimal", "\".\" or \",\"", value);
    options->table.decimal = mark[0] == ',' ? TS_DECIMAL_COMMA : TS_DECIMAL_POINT;
    return true;
}

static bool set_skip(ReadOptions *options, Value value) {
    if (!value_is_integer(value) || !value_to_int(value, &options->skip) || options->skip < 0)
        return fail_option("skip", "a number of lines", value);
    return true;
}

static bool set_quote(ReadOptions *options, Value value) {
    bool quote;
    if (!flag_of("quote", value, &quote))
        return false;
    options->table.no_quote = !quote;
    return true;
}

static bool set_comments(ReadOptions *options, Value value) {
    bool comments;
    if (!flag_of("comments", value, &comments))
        return false;
    options->table.no_comments = !comments;
    return true;
}

bool read_gap_of(Value value, GapSpelling *gap) {
    if (value.kind == VALUE_NONE)
        return true;
    const char *text = text_of("na", value);
    if (!text)
        return false;
    return ts_gap_spelled(text, gap);
}

static bool set_gap(ReadOptions *options, Value value) {
    return read_gap_of(value, &options->table.gap);
}

bool read_encoding_of(Value value, Encoding *encoding) {
    if (value.kind == VALUE_NONE)
        return true;
    const char *name = text_of("encoding", value);
    if (!name)
        return false;
    return ts_encoding_named(name, encoding);
}

// A column's number is written out, as it is on the command line.
static Value column_name(Value value) {
    if (value.kind != VALUE_INT)
        return value_retain(value);
    char digits[TS_NUMBER_MAX];
    size_t length = ts_format_int(digits, value.as.integer);
    return value_text(digits, length);
}

// A sheet's number is written out too.
static bool set_sheet(ReadOptions *options, Value value) {
    Value given = column_name(value);
    if (value_failed(given))
        return false;
    const char *name = text_of("sheet", given);
    bool ok = name && ts_sheet_named(name, options);
    value_release(given);
    return ok;
}

static Value column_names(Value value) {
    bool several = value.kind == VALUE_TUPLE || (value.kind == VALUE_TENSOR && ts_rank(value.as.tensor) > 0);
    if (!several)
        return column_name(value);
    int64_t count;
    if (!sequence_length(value, &count))
        return FAILED;
    Value names = tuple_new(0);
    for (int64_t i = 0; !value_failed(names) && i < count; i++) {
        Value item = sequence_item(value, i);
        if (!tuple_push(&names, column_name(item)))
            value_replace(&names, FAILED);
        value_release(item);
    }
    if (!value_failed(names))
        value_replace(&names, sequence_stack(names.as.tuple->items, names.as.tuple->count));
    return names;
}

static bool set_text_columns(TableOptions *table, Value value, Value *keep) {
    if (value.kind == VALUE_NONE)
        return true;
    Value names = column_names(value);
    if (value_failed(names) && ts_error_status() != TS_INVALID)
        return false;
    if (names.kind != VALUE_TENSOR || (names.as.tensor->dtype != TS_STR && names.as.tensor->size > 0)) {
        value_release(names);
        return fail_option("text", "the name or number of a column, or several", value);
    }
    *keep = value_tensor(ts_values(names.as.tensor));
    value_release(names);
    if (value_failed(*keep))
        return false;
    table->text = (String *const *)keep->as.tensor->data;
    table->text_count = (size_t)keep->as.tensor->size;
    return true;
}

bool read_options_of(const Value *args, ReadOptions *options, Value *keep) {
    enum { FORMAT, HEADER, DELIMITER, DECIMAL, SKIP, QUOTE, TEXT, ENCODING, COMMENTS, NA, SHEET, COUNT };
    static bool (*const setters[COUNT])(ReadOptions *, Value) = {
        [FORMAT] = set_format,     [HEADER] = set_header, [DELIMITER] = set_delimiter,
        [DECIMAL] = set_decimal,   [SKIP] = set_skip,     [QUOTE] = set_quote,
        [COMMENTS] = set_comments, [NA] = set_gap,        [SHEET] = set_sheet,
    };
    *keep = NONE;
    for (int i = FORMAT; i < COUNT; i++)
        if (setters[i] && args[i].kind != VALUE_NONE && !setters[i](options, args[i]))
            return false;
    if (!set_text_columns(&options->table, args[TEXT], keep))
        return false;
    return read_encoding_of(args[ENCODING], &options->encoding);
}
