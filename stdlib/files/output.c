#include "stdlib/files/output.h"

#include <unistd.h>

#include "interpreter/display/pretty.h"
#include "interpreter/display/status_line.h"
#include "interpreter/values/ref.h"
#include "interpreter/values/tree.h"
#include "stdlib/datasets/dataset.h"
#include "stdlib/files/checkpoint.h"
#include "stdlib/files/json.h"
#include "stdlib/files/tabular.h"
#include "tensor/core/machine.h"
#include "tensor/core/utf8.h"
#include "tensor/formats/io/replace.h"

// A dataset's elements are flushed one by one, until they come so fast that doing so would be most of the work.
enum { FLUSH_BURST = 1000, FLUSHES_PER_SECOND = 2000 };

typedef struct {
    Vm *vm;
    OutputFormat format;
    bool raw;
    bool watched; // a person or a program may be waiting for each element
    Terminal terminal;
    Value value;
} Job;

static const char *const names[] = {"", "text", "pretty", "csv", "tsv", "json", "npy", "safetensors", "npz", "png"};

static OutputFormat find_format(const char *name, OutputFormat first, OutputFormat last) {
    for (OutputFormat format = first; format <= last; format++)
        if (strcasecmp(name, names[format]) == 0)
            return format;
    return OUTPUT_DEFAULT;
}

bool output_format_named(const char *name, OutputFormat *format) {
    *format = find_format(name, OUTPUT_TEXT, OUTPUT_SAFETENSORS);
    return *format != OUTPUT_DEFAULT ||
           ts_fail("there is no output format %s; the formats are text, pretty, csv, tsv, json, npy and safetensors",
                   TS_QUOTE(name, strlen(name)));
}

static bool is_binary(OutputFormat format) {
    return format >= OUTPUT_NPY;
}

static CellStyle cell_style(const Job *job) {
    return (CellStyle){.delimiter = job->format == OUTPUT_CSV ? ',' : '\t',
                       .quote = job->format != OUTPUT_TEXT,
                       .guard_formulas = job->format == OUTPUT_CSV && !job->raw,
                       .visible = job->terminal.interactive};
}

// For what is not rows and columns.
static bool write_as_json(const Job *job, Sink *sink, Value value) {
    if (job->format == OUTPUT_CSV || job->format == OUTPUT_TSV)
        return ts_fail("%s holds rows and columns, and %s is not that" HINT "json holds any tree", names[job->format],
                       VALUE_DESCRIBE(value));
    if (!json_write(sink, value))
        return false;
    ts_sink_byte(sink, '\n');
    return true;
}

static bool write_element(const Job *job, Sink *sink, Value element, Value *header) {
    if (element.kind == VALUE_NONE && job->format != OUTPUT_JSON)
        return true;
    if (job->format == OUTPUT_PRETTY)
        return pretty_write_line(sink, element, &job->terminal);
    if (job->format != OUTPUT_JSON && tabular_is_row(element))
        return tabular_write_row(sink, cell_style(job), element, header);
    return write_as_json(job, sink, element);
}

// Each flush moves `*busy_until` on by its share of a second, and none is made while that is far ahead of the clock.
static bool flush_if_affordable(Sink *sink, double *busy_until) {
    double now = ts_now(), share = 1.0 / FLUSHES_PER_SECOND;
    if (*busy_until > now + FLUSH_BURST * share)
        return true;
    *busy_until = (*busy_until > now ? *busy_until : now) + share;
    return ts_sink_flush(sink);
}

static bool write_dataset(const Job *job, Sink *sink) {
    Value pass = pass_start(job->value, NULL, false), header = NONE, element = pass;
    double busy_until = 0;
    while (!value_failed(element) && is_element(element = pass_next(job->vm, pass_of(pass)))) {
        if (job->terminal.interactive)
            status_line_hide();
        bool ok =
            write_element(job, sink, element, &header) &&
            (job->terminal.interactive ? ts_sink_flush(sink) : !job->watched || flush_if_affordable(sink, &busy_until));
        value_replace(&element, value_none_if(ok));
    }
    value_release(header);
    value_release(pass);
    return !value_failed(element);
}

static bool write_tensor(const Job *job, Sink *sink, Value value) {
    if (!value_is_tensor(value))
        return ts_fail("%s holds one tensor, got %s%s", names[job->format], VALUE_DESCRIBE(value),
                       tree_is_leaf(value) ? value_hint(value)
                                           : HINT "safetensors holds a tree, and `matrix` joins a table's columns");
    Tensor *tensor = value_to_tensor(value), *values = tensor ? ts_values(tensor) : NULL;
    bool ok = values && (job->format == OUTPUT_NPY ? ts_write_npy(sink, values) : ts_write_png(sink, values));
    ts_release(values);
    ts_release(tensor);
    return ok;
}

static bool write_bundle(const Job *job, Sink *sink, Value value) {
    Bundle bundle = {0};
    bool zip = job->format == OUTPUT_NPZ;
    bool ok = checkpoint_pack(value, zip ? TS_FORMAT_NPZ : TS_FORMAT_SAFETENSORS, &bundle) &&
              (zip ? ts_write_npz(sink->descriptor, sink->name, &bundle) : ts_write_safetensors(sink, &bundle));
    ts_bundle_free(&bundle);
    return ok;
}

static bool write_value(const Job *job, Sink *sink, Value value) {
    switch (job->format) {
    case OUTPUT_PRETTY: return pretty_write(sink, value, &job->terminal);
    case OUTPUT_NPY:
    case OUTPUT_PNG: return write_tensor(job, sink, value);
    case OUTPUT_NPZ:
    case OUTPUT_SAFETENSORS: return write_bundle(job, sink, value);
    case OUTPUT_JSON: return write_as_json(job, sink, value);
    default:
        return tabular_is_table(value) ? tabular_write_table(sink, cell_style(job), value)
                                       : write_as_json(job, sink, value);
    }
}

static bool write_job(Sink *sink, void *context) {
    const Job *job = context;
    if (!value_is_dataset(job->value))
        return write_value(job, sink, job->value);
    if (!is_binary(job->format))
        return write_dataset(job, sink);
    // A binary header gives the length first, so the elements are stacked.
    Value collect = library_get(job->vm, "collect");
    Value stacked = value_failed(collect) ? FAILED : vm_resolve(job->vm, vm_call(job->vm, collect, &job->value, 1));
    bool ok = !value_failed(stacked) && write_value(job, sink, stacked);
    value_release(stacked);
    value_release(collect);
    return ok;
}

static struct {
    OutputFormat format;
    bool raw;
} configured;

void output_configure(OutputFormat format, bool raw) {
    configured.format = format;
    configured.raw = raw;
}

bool output_write(Vm *vm, Value value) {
    if (value.kind == VALUE_NONE)
        return true;
    Job job = {vm, configured.format, configured.raw, .watched = true, terminal_of(STDOUT_FILENO), value};
    if (job.format == OUTPUT_DEFAULT)
        job.format = job.terminal.interactive ? OUTPUT_PRETTY : OUTPUT_TEXT;
    if (is_binary(job.format) && job.terminal.interactive)
        return ts_fail("%s is binary, and is not written to a terminal" HINT "send it to a file or a pipe",
                       names[job.format]);
    status_line_hide();
    return write_job(ts_stdout(), &job) && ts_sink_flush(ts_stdout());
}

static bool file_format(const char *path, const char *name, OutputFormat *format) {
    const char *dot = strrchr(path, '.'), *given = name ? name : dot ? dot + 1 : "";
    *format = strcasecmp(given, "ckpt") == 0      ? OUTPUT_SAFETENSORS
              : name && strcmp(name, "text") == 0 ? OUTPUT_TEXT
                                                  : find_format(given, OUTPUT_CSV, OUTPUT_PNG);
    if (*format != OUTPUT_DEFAULT)
        return true;
    if (name)
        return ts_fail("there is no format %s; the formats are safetensors, npy, npz, csv, tsv, text, json and png",
                       TS_QUOTE(name, strlen(name)));
    return ts_fail("%s has none of the extensions .safetensors, .ckpt, .npy, .npz, .csv, .tsv, .json and .png" HINT
                   "use one of them, or name a format with format=",
                   TS_ESCAPE(path, strlen(path)));
}

bool output_save(Vm *vm, const char *path, const char *format, bool raw, Value value) {
    Job job = {.vm = vm, .raw = raw};
    if (!file_format(path, format, &job.format))
        return false;
    // A checkpoint needs the variables themselves, for their names.
    bool named = job.format == OUTPUT_SAFETENSORS || job.format == OUTPUT_NPZ;
    job.value = named ? value_retain(value) : ref_read_tree(value);
    bool ok = !value_failed(job.value) && ts_replace_file(path, write_job, &job);
    value_release(job.value);
    return ok;
}
