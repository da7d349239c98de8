#include "stdlib/files/output.h"

#include <inttypes.h>
#include <math.h>

#include "interpreter/display/console.h"
#include "interpreter/display/pretty.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/ref.h"
#include "interpreter/values/tree.h"
#include "interpreter/vm/vm.h"
#include "stdlib/datasets/dataset.h"
#include "stdlib/files/checkpoint.h"
#include "stdlib/files/json/json.h"
#include "stdlib/files/parquet.h"
#include "stdlib/files/tabular.h"
#include "stdlib/tables/records.h"
#include "tensor/core/system/machine.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/io/compression.h"

// A dataset's elements are flushed one by one, until they come so fast that doing so would be most of the work.
enum { MAX_FLUSHES_AT_ONCE = 1000, MAX_FLUSHES_PER_SECOND = 2000 };

typedef struct {
    Vm *vm;
    OutputFormat format;
    Compression compression;
    bool raw;
    const GapSpelling *gap;
    bool watched; // a person or a program may be waiting for each element
    Terminal terminal;
    Value value;
} OutputJob;

static const char *const names[] = {"",         "text", "pretty",  "csv",         "tsv", "json", "jsonl",
                                    "markdown", "npy",  "parquet", "safetensors", "npz", "png"};

static OutputFormat find_format(const char *name, OutputFormat first, OutputFormat last) {
    for (OutputFormat format = first; format <= last; format++)
        if (strcasecmp(name, names[format]) == 0)
            return format;
    return OUTPUT_DEFAULT;
}

bool output_format_named(const char *name, OutputFormat *format) {
    *format = find_format(name, OUTPUT_TEXT, OUTPUT_SAFETENSORS);
    if (*format == OUTPUT_DEFAULT)
        return ts_fail("there is no output format %s; "
                       "the formats are text, pretty, csv, tsv, json, jsonl, markdown, npy, parquet and safetensors",
                       TS_QUOTE(name, strlen(name)));
    return true;
}

Tensor *writable_tensor(Value value) {
    Tensor *tensor = value_to_tensor(value);
    Tensor *values = ts_values(tensor);
    ts_release(tensor);
    return values;
}

static bool is_binary(OutputFormat format) {
    return format >= OUTPUT_NPY;
}

static bool is_json(OutputFormat format) {
    return format == OUTPUT_JSON || format == OUTPUT_JSONL;
}

static CellStyle cell_style(const OutputJob *job) {
    const char *gap = job->gap->given ? job->gap->text : NULL;
    if (job->format == OUTPUT_MARKDOWN)
        return (CellStyle){.delimiter = '|', .markdown = true, .gap = gap};
    return (CellStyle){.delimiter = job->format == OUTPUT_CSV ? ',' : '\t',
                       .quote = job->format != OUTPUT_TEXT,
                       .guard_formulas = job->format == OUTPUT_CSV && !job->raw,
                       .visible = job->terminal.interactive,
                       .gap = gap};
}

static bool has_only_cells(OutputFormat format) {
    return format == OUTPUT_CSV || format == OUTPUT_TSV || format == OUTPUT_MARKDOWN;
}

// For what is not rows and columns: a whole value, or with `as_row` an element of a dataset.
static bool write_as_json(const OutputJob *job, Sink *sink, Value value, bool as_row) {
    if (has_only_cells(job->format))
        return tabular_refuse(names[job->format], value, as_row);
    if (!json_write(sink, value))
        return false;
    ts_sink_byte(sink, '\n');
    return true;
}

static bool write_element(const OutputJob *job, Sink *sink, Value element, Value *header) {
    if (element.kind == VALUE_NONE && !is_json(job->format))
        return true;
    if (job->format == OUTPUT_PRETTY)
        return pretty_write_line(sink, element, &job->terminal);
    if (!is_json(job->format) && tabular_is_row(element))
        return tabular_write_row(sink, cell_style(job), element, header);
    return write_as_json(job, sink, element, true);
}

// Each flush moves `*busy_until` on by its share of a second, and none is made while that is far ahead of the clock.
static bool flush_unless_too_often(Sink *sink, double *busy_until) {
    double now = ts_now();
    double share = 1.0 / MAX_FLUSHES_PER_SECOND;
    if (*busy_until > now + MAX_FLUSHES_AT_ONCE * share)
        return true;
    *busy_until = fmax(*busy_until, now) + share;
    return ts_sink_flush(sink);
}

static bool flush_element(const OutputJob *job, Sink *sink, double *busy_until) {
    if (job->terminal.interactive)
        return ts_sink_flush(sink);
    if (job->watched)
        return flush_unless_too_often(sink, busy_until);
    return true;
}

static bool needs_flattening(Value element, Value header) {
    if (element.kind != VALUE_RECORD)
        return false;
    bool has_other_keys = header.kind == VALUE_RECORD && header.as.record->layout != element.as.record->layout;
    return has_other_keys || !tabular_is_row(element);
}

static bool write_elements(const OutputJob *job, Sink *sink, Pass *pass, Value *header) {
    double busy_until = 0;
    for (;;) {
        Value element = pass_next(job->vm, pass);
        if (!is_element(element))
            return !value_failed(element);
        if (job->terminal.interactive)
            console_hide_status(vm_console(job->vm));
        if (has_only_cells(job->format) && needs_flattening(element, *header))
            value_replace(&element, to_flat_row(element, *header));
        bool written = !value_failed(element) && write_element(job, sink, element, header);
        value_release(element);
        if (!written && ts_error_status() == TS_INVALID)
            ts_error_prefix("at element %" PRId64 " of the dataset: ", pass->given - 1);
        if (!written || !flush_element(job, sink, &busy_until))
            return false;
    }
}

static bool write_dataset(const OutputJob *job, Sink *sink) {
    Value pass = pass_start(job->value, NULL, false);
    if (value_failed(pass))
        return false;
    Value header = NONE;
    bool ok = write_elements(job, sink, pass_of(pass), &header);
    value_release(header);
    value_release(pass);
    return ok;
}

static bool write_tensor(const OutputJob *job, Sink *sink, Value value) {
    if (!value_is_tensor(value)) {
        const char *hint = HINT "safetensors holds a tree, and `matrix` joins a table's columns";
        if (tree_is_leaf(value))
            hint = value_hint(value);
        return ts_fail("%s holds one tensor, got %s%s", names[job->format], VALUE_DESCRIBE(value), hint);
    }
    Tensor *values = writable_tensor(value);
    if (!values)
        return false;
    bool ok = job->format == OUTPUT_NPY ? ts_write_npy(sink, values) : ts_write_png(sink, values);
    ts_release(values);
    return ok;
}

static bool write_checkpoint(Sink *sink, Value value, FileFormat format) {
    Bundle bundle = {0};
    bool ok = checkpoint_pack(value, format, &bundle);
    if (ok && format == TS_FORMAT_NPZ)
        ok = ts_write_npz(sink, &bundle);
    else if (ok)
        ok = ts_write_safetensors(sink, &bundle);
    ts_bundle_free(&bundle);
    return ok;
}

static bool write_cells(const OutputJob *job, Sink *sink, Value value) {
    if (tabular_is_table(value))
        return tabular_write_table(sink, cell_style(job), value);
    return write_as_json(job, sink, value, false);
}

static bool write_records(const OutputJob *job, Sink *sink, Value records) {
    Value table = to_flat_table(records);
    bool ok = !value_failed(table) && write_cells(job, sink, table);
    value_release(table);
    return ok;
}

static bool write_value(const OutputJob *job, Sink *sink, Value value) {
    switch (job->format) {
    case OUTPUT_PRETTY: return pretty_write(sink, value, &job->terminal);
    case OUTPUT_NPY:
    case OUTPUT_PNG: return write_tensor(job, sink, value);
    case OUTPUT_PARQUET: return parquet_write(sink, value);
    case OUTPUT_NPZ: return write_checkpoint(sink, value, TS_FORMAT_NPZ);
    case OUTPUT_SAFETENSORS: return write_checkpoint(sink, value, TS_FORMAT_SAFETENSORS);
    case OUTPUT_JSON: return write_as_json(job, sink, value, false);
    case OUTPUT_JSONL: return json_write_lines(sink, value);
    default: break;
    }
    if (has_only_cells(job->format) && is_made_of_records(value) && !tabular_is_table(value))
        return write_records(job, sink, value);
    return write_cells(job, sink, value);
}

static Value collect_dataset(Vm *vm, Value dataset) {
    Value collect = library_get(vm, "collect");
    if (value_failed(collect))
        return FAILED;
    Value stacked = vm_resolve(vm, vm_call(vm, collect, &dataset, 1));
    value_release(collect);
    return stacked;
}

static bool write_job(Sink *sink, void *context) {
    const OutputJob *job = context;
    if (!value_is_dataset(job->value))
        return write_value(job, sink, job->value);
    if (!is_binary(job->format))
        return write_dataset(job, sink);
    // A binary header gives the length first, so the elements are stacked.
    Value stacked = collect_dataset(job->vm, job->value);
    if (value_failed(stacked))
        return false;
    bool ok = write_value(job, sink, stacked);
    value_release(stacked);
    return ok;
}

bool output_write(Vm *vm, Value value) {
    if (value.kind == VALUE_NONE)
        return true;
    const SessionHost *host = vm_host(vm);
    OutputJob job = {.vm = vm,
                     .format = host->output_format,
                     .raw = host->raw_output,
                     .gap = &host->output_gap,
                     .watched = true,
                     .terminal = outlet_terminal(&host->console->output),
                     .value = value};
    if (job.format == OUTPUT_DEFAULT)
        job.format = job.terminal.interactive ? OUTPUT_PRETTY : OUTPUT_TEXT;
    if (is_binary(job.format) && job.terminal.interactive)
        return ts_fail("%s is binary, and is not written to a terminal" HINT "send it to a file or a pipe",
                       names[job.format]);
    console_hide_status(host->console);
    if (!write_job(vm_output(vm), &job))
        return false;
    return ts_sink_flush(vm_output(vm));
}

// OUTPUT_DEFAULT if there is none.
static OutputFormat format_of_extension(const char *extension) {
    if (strcasecmp(extension, "ckpt") == 0)
        return OUTPUT_SAFETENSORS;
    if (strcasecmp(extension, "ndjson") == 0)
        return OUTPUT_JSONL;
    if (strcasecmp(extension, "md") == 0)
        return OUTPUT_MARKDOWN;
    return find_format(extension, OUTPUT_CSV, OUTPUT_PNG);
}

static bool file_format_named(const char *name, OutputFormat *format) {
    *format = strcmp(name, "text") == 0 ? OUTPUT_TEXT : format_of_extension(name);
    if (*format == OUTPUT_DEFAULT)
        return ts_fail(
            "there is no format %s; the formats are safetensors, npy, npz, parquet, csv, tsv, text, json, jsonl, "
            "markdown and png",
            TS_QUOTE(name, strlen(name)));
    return true;
}

// The extension ends at `stem`, before any that stands for compression.
static bool file_format_of_path(const char *path, size_t stem, OutputFormat *format) {
    char extension[sizeof "safetensors"] = "";
    const char *dot = memrchr(path, '.', stem);
    if (dot && (size_t)(path + stem - dot) <= sizeof extension)
        memcpy(extension, dot + 1, (size_t)(path + stem - dot) - 1);
    *format = format_of_extension(extension);
    if (*format == OUTPUT_DEFAULT)
        return ts_fail(
            "%s has none of the extensions .safetensors, .ckpt, .npy, .npz, .parquet, .csv, .tsv, .json, .jsonl, .md "
            "and .png" HINT "use one of them, or name a format with format=",
            TS_ESCAPE(path, strlen(path)));
    return true;
}

static bool write_file(Sink *sink, void *context) {
    const OutputJob *job = context;
    if (job->compression == TS_UNCOMPRESSED)
        return write_job(sink, context);
    return ts_write_compressed(sink, job->compression, write_job, context);
}

bool output_save(Vm *vm, const char *path, const SaveOptions *options, Value value) {
    size_t stem;
    OutputJob job = {.vm = vm, .raw = options->raw, .gap = &options->gap};
    job.compression = ts_compression_of_name(path, &stem);
    const char *format = options->format;
    bool known = format ? file_format_named(format, &job.format) : file_format_of_path(path, stem, &job.format);
    if (!known)
        return false;
    // A checkpoint needs the variables themselves, for their names.
    bool is_checkpoint = job.format == OUTPUT_SAFETENSORS || job.format == OUTPUT_NPZ;
    job.value = is_checkpoint ? value_retain(value) : ref_read_tree(value);
    if (value_failed(job.value))
        return false;
    bool ok = ts_replace_file(path, vm_output(vm), write_file, &job);
    value_release(job.value);
    return ok;
}
