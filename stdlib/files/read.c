#include "stdlib/files/read.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "interpreter/display/show.h"
#include "interpreter/values/tree.h"
#include "stdlib/files/checkpoint.h"
#include "stdlib/files/host.h"
#include "stdlib/files/json.h"
#include "tensor/core/utf8.h"

enum { MAX_BANNER_LINES = 64 };

bool read_delimiter_named(const char *text, char *delimiter) {
    bool tab = strcmp(text, "\\t") == 0 || strcmp(text, "tab") == 0;
    *delimiter = tab ? '\t' : text[0];
    return tab || (strlen(text) == 1 && ts_is_delimiter(text[0])) ||
           ts_fail("a delimiter is one ASCII character that cannot be in a number or a word, got %s",
                   TS_QUOTE(text, strlen(text)));
}

static bool fail_option(const char *name, const char *wanted, Value value) {
    return ts_fail("`%s` must be %s, got %s", name, wanted, SHOW(value));
}

// NULL for none.
static bool option_text(const char *name, Value value, const char **text) {
    String *string = NULL;
    if (value.kind != VALUE_NONE &&
        !(value_is_string(value) ? value_to_string(value, &string) : fail_option(name, "a string", value)))
        return false;
    *text = value.kind == VALUE_NONE ? NULL : ts_string_bytes(string);
    return true;
}

static bool option_flag(const char *name, Value value, bool *flag) {
    return value_is_boolean(value) ? value_to_bool(value, flag) : fail_option(name, "true or false", value);
}

static bool option_decimal(Value value, DecimalOption *decimal) {
    const char *text;
    if (!option_text("decimal", value, &text))
        return false;
    *decimal = !text ? TS_DECIMAL_DETECT : text[0] == ',' ? TS_DECIMAL_COMMA : TS_DECIMAL_POINT;
    return !text || strcmp(text, ",") == 0 || strcmp(text, ".") == 0 || fail_option("decimal", "\".\" or \",\"", value);
}

// A column's number is written out, as it is on the command line.
static Value column_name(Value value) {
    char digits[TS_NUMBER_MAX];
    return value.kind == VALUE_INT ? value_text(digits, ts_format_int(digits, value.as.integer)) : value_retain(value);
}

static Value column_names(Value value) {
    int64_t count;
    if (value.kind != VALUE_TUPLE && (value.kind != VALUE_TENSOR || ts_rank(value.as.tensor) == 0))
        return column_name(value);
    Value names = sequence_length(value, &count) ? tuple_new(0) : FAILED;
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

static bool option_text_columns(Value value, TableOptions *table, Value *keep) {
    if (value.kind == VALUE_NONE)
        return true;
    Value names = column_names(value);
    bool fits = names.kind == VALUE_TENSOR && (names.as.tensor->dtype == TS_STR || names.as.tensor->size == 0);
    *keep = fits ? value_tensor(ts_values(names.as.tensor)) : FAILED;
    if (!fits && (!value_failed(names) || ts_error_status() == TS_INVALID))
        fail_option("text", "the name or number of a column, or several", value);
    value_release(names);
    if (value_failed(*keep))
        return false;
    table->text = (String *const *)keep->as.tensor->data;
    table->text_count = (size_t)keep->as.tensor->size;
    return true;
}

bool read_options_of(const Value *args, ReadOptions *options, Value *keep) {
    enum { FORMAT, HEADER, DELIMITER, DECIMAL, SKIP, QUOTE, TEXT };
    TableOptions *table = &options->table;
    const char *format, *delimiter;
    bool header = false, quote;
    *options = (ReadOptions){0};
    *keep = NONE;
    if (!option_text("format", args[FORMAT], &format) || (format && !ts_format_named(format, &options->format)) ||
        (args[HEADER].kind != VALUE_NONE && !option_flag("header", args[HEADER], &header)) ||
        !option_text("delimiter", args[DELIMITER], &delimiter) ||
        (delimiter && !read_delimiter_named(delimiter, &table->delimiter)) ||
        !option_decimal(args[DECIMAL], &table->decimal) || !option_flag("quote", args[QUOTE], &quote))
        return false;
    if (!value_is_integer(args[SKIP]) || !value_to_int(args[SKIP], &options->skip) || options->skip < 0)
        return fail_option("skip", "a number of lines", args[SKIP]);
    table->header = args[HEADER].kind == VALUE_NONE ? TS_HEADER_DETECT : header ? TS_HEADER_PRESENT : TS_HEADER_ABSENT;
    table->no_quote = !quote;
    return option_text_columns(args[TEXT], table, keep);
}

static bool is_named_as_lines(const Input *input) {
    const char *slash = strrchr(input->name->bytes, '/'), *file = slash ? slash : input->name->bytes;
    return ts_input_starts_with(input, "{", 1) && (strcasestr(file, ".jsonl") || strcasestr(file, ".ndjson"));
}

static bool is_object_line(const char *line, const char *end) {
    end -= end > line && end[-1] == '\r';
    return end - line > 2 && memcmp(line, "{\"", 2) == 0 && line[2] != '"' && end[-1] == '}';
}

// A log can have other lines above its JSON objects, which as a table would be nonsense.
static bool refuse_late_json(const Input *input) {
    int64_t above = 0, objects = 0;
    const char *line = input->data, *limit = line + input->length;
    for (const char *end; above <= MAX_BANNER_LINES && (end = memchr(line, '\n', (size_t)(limit - line)));
         line = end + 1) {
        bool object = is_object_line(line, end);
        objects += object;
        above += objects == 0;
    }
    above += input->skipped;
    return objects < 2 || ts_fail("it is JSON Lines only from line %" PRId64 " on; use --skip %" PRId64
                                  " (skip= in load), or -f text to read it as a table",
                                  above + 1, above);
}

// Chooses between JSON and delimited text, now that any skipped lines are gone.
static bool settle_text_format(Input *input, ReadOptions *options) {
    const TableOptions *table = &options->table;
    // Options for delimited text say that it is that, though it starts with a bracket.
    if (table->delimiter || table->header) {
        options->format = TS_FORMAT_TEXT;
        return true;
    }
    if (options->skip) {
        if (!ts_input_peek(input, 2))
            return false;
        options->format = ts_input_starts_with(input, "{\"", 2) ? TS_FORMAT_JSON : TS_FORMAT_TEXT;
    }
    // Only a name can tell that a single object is JSON Lines.
    if (options->format == TS_FORMAT_JSON && is_named_as_lines(input))
        options->format = TS_FORMAT_JSONL;
    return options->format != TS_FORMAT_TEXT || refuse_late_json(input);
}

bool read_prepare(Input **input, ReadOptions *options) {
    TableOptions *table = &options->table;
    bool detected = options->format == TS_FORMAT_DETECT;
    if (!ts_prepare_input(input, &main_thread_host, &options->format))
        return false;
    if (!ts_format_is_binary(options->format) &&
        (!ts_input_skip_lines(*input, options->skip) || (detected && !settle_text_format(*input, options))))
        return false;
    if (options->format == TS_FORMAT_TSV && !table->delimiter)
        table->delimiter = '\t';
    table->blanks_are_text = options->format == TS_FORMAT_CSV;
    return true;
}

static Value read_table(Input *input, const TableOptions *options) {
    Table table = {0};
    Value value = FAILED;
    if (ts_read_table(input, options, &table))
        value = table.names ? record_new() : table.count > 1 ? tuple_new(0) : value_tensor(ts_retain(table.columns[0]));
    for (size_t i = 0; !tree_is_leaf(value) && i < table.count; i++) {
        Value column = value_tensor(ts_retain(table.columns[i]));
        if (!(table.names ? record_set_string(&value, table.names[i], column) : tuple_push(&value, column)))
            value_replace(&value, FAILED);
    }
    ts_table_free(&table);
    return value;
}

static Value read_bundle(Input *input, FileFormat format, bool flat) {
    Bundle bundle = {0};
    bool ok = format == TS_FORMAT_NPZ ? ts_read_npz(input, &bundle) : ts_read_safetensors(input, &bundle);
    Value value = ok ? checkpoint_unpack(&bundle, flat) : FAILED;
    ts_bundle_free(&bundle);
    return value;
}

Value read_prepared(Input *input, const ReadOptions *options) {
    switch (options->format) {
    case TS_FORMAT_IDX: return value_tensor(ts_read_idx(input));
    case TS_FORMAT_NPY: return value_tensor(ts_read_npy(input));
    case TS_FORMAT_PNG: return value_tensor(ts_read_png(input));
    case TS_FORMAT_NPZ:
    case TS_FORMAT_SAFETENSORS: return read_bundle(input, options->format, false);
    case TS_FORMAT_JSON:
    case TS_FORMAT_JSONL: return json_read_document(input, options->format == TS_FORMAT_JSONL);
    default: return read_table(input, &options->table);
    }
}

void read_blame(const Input *input) {
    if (ts_error_status() != TS_INTERRUPTED)
        ts_error_prefix("%s: ", TS_ESCAPE(input->name->bytes, input->name->length));
}

// Closes an input, which may be NULL, and passes on what was read from it.
static Value finish(Input *input, Value value) {
    if (input && value_failed(value))
        read_blame(input);
    ts_input_close(input);
    return value;
}

static Value read_and_close(Input *input, ReadOptions options) {
    Value value = input && read_prepare(&input, &options) ? read_prepared(input, &options) : FAILED;
    return finish(input, value);
}

Value read_path(const char *path, const ReadOptions *options) {
    return read_and_close(ts_input_open(path), *options);
}

Value read_named_tensors(const char *path) {
    Input *input = ts_input_open(path);
    FileFormat format = TS_FORMAT_DETECT;
    bool ok = input && ts_prepare_input(&input, &main_thread_host, &format) &&
              (format == TS_FORMAT_SAFETENSORS || format == TS_FORMAT_NPZ ||
               ts_fail("it is %s, and only safetensors and npz files hold tensors by name", ts_format_name(format)));
    return finish(input, ok ? read_bundle(input, format, true) : FAILED);
}

static struct {
    const char *path;
    ReadOptions options;
    const char *reader; // the name that has had standard input itself
} standard;

void read_set_standard_input(const char *path, const ReadOptions *options) {
    standard.path = path;
    standard.options = *options;
    standard.reader = NULL;
}

const char *read_standard_input_path(void) {
    return standard.path;
}

Input *read_open_standard_input(const char *reader, ReadOptions *options) {
    *options = standard.options;
    if (standard.path && strcmp(standard.path, "-") != 0)
        return ts_input_open(standard.path);
    if (standard.reader)
        return ts_fail_null("standard input was already read by `%s`", standard.reader);
    standard.reader = reader;
    return ts_input_of_descriptor(STDIN_FILENO, "standard input");
}

Value read_standard_input(void) {
    ReadOptions options;
    Input *input = read_open_standard_input("input", &options);
    return read_and_close(input, options);
}
