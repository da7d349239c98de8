#include "stdlib/files/read.h"

#include <inttypes.h>

#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"
#include "stdlib/files/checkpoint.h"
#include "stdlib/files/host.h"
#include "stdlib/files/json/json.h"
#include "stdlib/files/lines.h"
#include "stdlib/files/parquet.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/io/compression.h"
#include "tensor/formats/text/json.h"
#include "tensor/formats/xlsx/xlsx.h"

// How far down JSON Lines is looked for.
enum { MAX_BANNER_LINES = 64 };

// Whether the input's name ends so, with or without `.gz` or the like after that.
static bool has_extension(const Input *input, const char *extension) {
    const char *name = input->name->bytes;
    size_t length;
    ts_compression_of_name(name, &length);
    size_t wanted = strlen(extension);
    return length >= wanted && strncasecmp(name + length - wanted, extension, wanted) == 0;
}

// Logs are rotated to names such as `a.jsonl.1`.
static bool is_named_as_json_lines(const Input *input) {
    const char *slash = strrchr(input->name->bytes, '/');
    const char *file = slash ? slash : input->name->bytes;
    return strcasestr(file, ".jsonl") || strcasestr(file, ".ndjson");
}

// In `{""a"": 1}`, the quotes are those of a CSV cell.
static bool is_object_line(const char *line, const char *end) {
    if (end > line && end[-1] == '\r')
        end--;
    return end - line > 2 && memcmp(line, "{\"", 2) == 0 && line[2] != '"' && end[-1] == '}';
}

// A log can have other lines above its JSON objects, which as a table would be nonsense.
static bool refuse_late_json(const Input *input) {
    int64_t above = 0;
    int64_t objects = 0;
    const char *line = input->data;
    const char *limit = line + input->length;
    while (above <= MAX_BANNER_LINES) {
        const char *end = memchr(line, '\n', (size_t)(limit - line));
        if (!end)
            break;
        if (is_object_line(line, end))
            objects++;
        else if (objects == 0)
            above++;
        line = end + 1;
    }
    if (objects < 2)
        return true;
    above += input->skipped;
    return ts_fail("it is JSON Lines only from line %" PRId64 " on; "
                   "use --skip %" PRId64 " (skip= in load), or -f text to read it as a table",
                   above + 1, above);
}

// Whether the text starts with an array of objects, or one of several lines, as only a whole document does.
static bool starts_as_document(const Input *input) {
    JsonReader reader = ts_json_reader(input->data, input->length);
    if (!ts_json_take(&reader, "["))
        return false;
    const char *start = reader.at;
    if (ts_json_peek(&reader) == '{')
        return true;
    const char *end = memchr(start, '\n', (size_t)(reader.end - start));
    if (!end)
        return false;
    while (ts_is_one_of(end[-1], " \t\r"))
        end--;
    return end[-1] != ']';
}

static bool may_start_value(const Input *input) {
    JsonReader reader = ts_json_reader(input->data, input->length);
    ParsedNumber number;
    if (ts_is_one_of((char)ts_json_peek(&reader), "{[\""))
        return true;
    return ts_json_take(&reader, "null") || ts_json_take(&reader, "true") || ts_json_take(&reader, "false") ||
           ts_json_number(&reader, &number);
}

// A lone string or number is JSON only by the name of its file.
static FileFormat format_by_name(const Input *input) {
    if (has_extension(input, ".jsonl") || has_extension(input, ".ndjson"))
        return starts_as_document(input) ? TS_FORMAT_JSON : TS_FORMAT_JSONL;
    return has_extension(input, ".json") ? TS_FORMAT_JSON : TS_FORMAT_DETECT;
}

// Chooses between JSON and delimited text, now that any skipped lines are gone.
static bool choose_text_format(Input *input, ReadOptions *options) {
    FileFormat named = format_by_name(input);
    if (named != TS_FORMAT_DETECT && !options->table.delimiter) {
        options->format = named;
        return may_start_value(input) || refuse_late_json(input);
    }
    // Options for delimited text say that it is that, though it starts with a bracket.
    if (options->table.delimiter || options->table.header != TS_HEADER_DETECT) {
        options->format = TS_FORMAT_TEXT;
        return true;
    }
    if (options->skip > 0) {
        if (!ts_input_peek(input, 2))
            return false;
        options->format = ts_input_starts_with(input, "{\"", 2) ? TS_FORMAT_JSON : TS_FORMAT_TEXT;
    }
    if (options->format == TS_FORMAT_TEXT)
        return refuse_late_json(input);
    // Only a name can tell that a single object is JSON Lines.
    if (ts_input_starts_with(input, "{", 1) && is_named_as_json_lines(input))
        options->format = TS_FORMAT_JSONL;
    return true;
}

Input *read_open(Console *console, const char *path) {
    return reader_attach(ts_input_open(path), console);
}

bool read_prepare(Input **input, ReadOptions *options) {
    bool detecting = options->format == TS_FORMAT_DETECT;
    if (!ts_prepare_input(input, &reader_host, &options->encoding, &options->format))
        return false;
    if (options->format == TS_FORMAT_XLSX)
        return ts_open_sheet(input, options) && ts_input_skip_lines(*input, options->skip);
    if (ts_format_is_binary(options->format))
        return true;
    if (!ts_input_skip_lines(*input, options->skip))
        return false;
    if (detecting && !choose_text_format(*input, options))
        return false;
    if (options->format == TS_FORMAT_TSV && !options->table.delimiter)
        options->table.delimiter = '\t';
    options->table.blanks_are_text = options->format == TS_FORMAT_CSV;
    return true;
}

static Value table_value(const Table *table) {
    if (!table->names && table->count == 1)
        return value_tensor(ts_retain(table->columns[0]));
    Value value = table->names ? record_new() : tuple_new(0);
    for (size_t i = 0; !value_failed(value) && i < table->count; i++) {
        Value column = value_tensor(ts_retain(table->columns[i]));
        bool added = table->names ? record_set_string(&value, table->names[i], column) : tuple_push(&value, column);
        if (!added)
            value_replace(&value, FAILED);
    }
    return value;
}

static Value read_table(Input *input, const TableOptions *options) {
    Table table = {0};
    Value value = FAILED;
    if (ts_read_table(input, options, &table))
        value = table_value(&table);
    ts_table_free(&table);
    return value;
}

static Value read_bundle(Input *input, FileFormat format, bool flat) {
    Bundle bundle = {0};
    bool ok = format == TS_FORMAT_NPZ ? ts_read_npz(input, &bundle) : ts_read_safetensors(input, &bundle);
    Value value = FAILED;
    if (ok)
        value = checkpoint_unpack(&bundle, flat);
    ts_bundle_free(&bundle);
    return value;
}

Value read_prepared(Input *input, const ReadOptions *options) {
    switch (options->format) {
    case TS_FORMAT_IDX: return value_tensor(ts_read_idx(input));
    case TS_FORMAT_NPY: return value_tensor(ts_read_npy(input));
    case TS_FORMAT_PNG: return value_tensor(ts_read_png(input));
    case TS_FORMAT_PARQUET: return parquet_read(input);
    case TS_FORMAT_NPZ:
    case TS_FORMAT_SAFETENSORS: return read_bundle(input, options->format, false);
    case TS_FORMAT_LINES: return value_tensor(read_as_lines(input));
    case TS_FORMAT_JSON:
    case TS_FORMAT_JSONL: return json_read_document(input, options);
    default: return read_table(input, &options->table);
    }
}

void read_blame(const Input *input) {
    if (ts_error_status() != TS_INTERRUPTED)
        ts_error_prefix("%s: ", TS_ESCAPE(input->name->bytes, input->name->length));
}

// Closes an input, and passes on what was read from it.
static Value finish(Input *input, Value value) {
    if (value_failed(value))
        read_blame(input);
    ts_input_close(input);
    return value;
}

Value read_and_close(Input *input, ReadOptions *options) {
    if (!input)
        return FAILED;
    if (!read_prepare(&input, options))
        return finish(input, FAILED);
    return finish(input, read_prepared(input, options));
}

Value read_path(Console *console, const char *path, const ReadOptions *options) {
    ReadOptions completed = *options;
    return read_and_close(read_open(console, path), &completed);
}

Value read_path_as_text(Console *console, const char *path, const Encoding *encoding) {
    Input *input = read_open(console, path);
    if (!input)
        return FAILED;
    if (encoding->name[0] && !ts_decode_declared(&input, encoding))
        return finish(input, FAILED);
    if (!ts_input_fill(input, SIZE_MAX))
        return finish(input, FAILED);
    return finish(input, value_text(input->data, input->length));
}

Value read_named_tensors(Console *console, const char *path) {
    Input *input = read_open(console, path);
    if (!input)
        return FAILED;
    FileFormat format = TS_FORMAT_DETECT;
    if (!ts_prepare_input(&input, &reader_host, &(Encoding){0}, &format))
        return finish(input, FAILED);
    if (format == TS_FORMAT_SAFETENSORS || format == TS_FORMAT_NPZ)
        return finish(input, read_bundle(input, format, true));
    ts_error_set(TS_INVALID, "it is %s, and only safetensors and npz files hold tensors by name",
                 ts_format_name(format));
    return finish(input, FAILED);
}
