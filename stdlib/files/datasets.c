// The datasets that read files and standard input.
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/dataset.h"
#include "stdlib/files/stream.h"
#include "stdlib/topics.h"

// Its arguments are a str tensor of paths, and what the options borrow from.
typedef struct {
    Dataset dataset;
    ReadOptions options;
    bool passed; // for `rows`, which goes by only once
} FileDataset;

typedef struct {
    Pass pass;
    RowStream stream;
    int64_t opened; // how many of the paths
} FilePass;

static bool open_next_file(Vm *vm, FilePass *reading, const Tensor *paths) {
    const FileDataset *files = (const FileDataset *)reading->pass.dataset;
    const String *path = ((String *const *)paths->data)[reading->opened];
    reading->opened++;
    Input *input = read_open(vm_console(vm), ts_string_bytes(path));
    return row_stream_open(&reading->stream, input, &files->options, reading->pass.context.read_ahead);
}

static Value next_of_files(Vm *vm, Pass *pass) {
    FilePass *reading = (FilePass *)pass;
    const Tensor *paths = pass_argument(pass, 0).as.tensor;
    for (;;) {
        if (reading->stream.input) {
            Value row = row_stream_next(&reading->stream);
            if (row.kind != VALUE_ABSENT)
                return row;
        }
        if (reading->opened == paths->size)
            return ABSENT;
        row_stream_close(&reading->stream);
        if (!open_next_file(vm, reading, paths))
            return FAILED;
    }
}

static void close_reading(Pass *pass) {
    row_stream_close(&((FilePass *)pass)->stream);
}

static bool is_path_list(Value paths) {
    if (paths.kind != VALUE_TENSOR || ts_rank(paths.as.tensor) > 1)
        return false;
    return paths.as.tensor->dtype == TS_STR || paths.as.tensor->size == 0;
}

static bool has_nul(const Tensor *paths) {
    for (int64_t i = 0; i < paths->size; i++) {
        const String *path = ((String *const *)paths->data)[i];
        if (strlen(ts_string_bytes(path)) != ts_string_length(path))
            return true;
    }
    return false;
}

// A contiguous tensor that has its data.
static Value arg_paths(Invocation *call, int i) {
    Value paths = value_retain(call->args[i]);
    if (paths.kind == VALUE_TUPLE)
        value_replace(&paths, sequence_stack(paths.as.tuple->items, paths.as.tuple->count));
    if (value_failed(paths) && ts_error_status() != TS_INVALID)
        return FAILED;
    if (!is_path_list(paths)) {
        value_release(paths);
        arg_fail(call, i, "a path, or a vector of paths");
        return FAILED;
    }
    value_replace(&paths, value_tensor(ts_values(paths.as.tensor)));
    if (!value_failed(paths) && has_nul(paths.as.tensor))
        value_replace(&paths, value_fail("a path cannot have a NUL in it"));
    return paths;
}

static Value new_file_dataset(const DatasetClass *class, Value paths, const ReadOptions *options, Value keep) {
    FileDataset *files = dataset_new(class, sizeof *files, (Value[]){paths, keep}, 2);
    if (files)
        files->options = *options;
    return value_native(files);
}

static Value builtin_dataset_rows(Invocation *call) {
    static const DatasetClass class = {DATASET_CLASS("dataset.rows"), .pass_bytes = sizeof(FilePass),
                                       .places_errors = true, .next = next_of_files, .close = close_reading};
    Value paths = arg_paths(call, 0);
    if (value_failed(paths))
        return FAILED;
    ReadOptions options;
    Value keep;
    Value dataset = FAILED;
    if (read_options_of(call->args + 1, &options, &keep))
        dataset = new_file_dataset(&class, paths, &options, keep);
    value_release(keep);
    value_release(paths);
    return dataset;
}

static Value builtin_dataset_lines(Invocation *call) {
    static const DatasetClass class = {DATASET_CLASS("dataset.lines"), .pass_bytes = sizeof(FilePass),
                                       .places_errors = true, .next = next_of_files, .close = close_reading};
    Value paths = arg_paths(call, 0);
    if (value_failed(paths))
        return FAILED;
    ReadOptions options = {.format = TS_FORMAT_TEXT, .lines = true};
    Value dataset = FAILED;
    if (read_encoding_of(call->args[1], &options.encoding))
        dataset = new_file_dataset(&class, paths, &options, NONE);
    value_release(paths);
    return dataset;
}

static bool open_standard_input(Vm *vm, Pass *pass) {
    FileDataset *files = (FileDataset *)pass->dataset;
    if (files->passed)
        return ts_fail("`rows` goes by only once" HINT
                       "`cache(rows)` keeps the rows for later passes, and `input` reads them as one value");
    files->passed = true;
    Input *input = read_open_standard_input(vm, "rows", &files->options);
    return row_stream_open(&((FilePass *)pass)->stream, input, &files->options, pass->context.read_ahead);
}

static Value next_of_standard_input(Vm *vm, Pass *pass) {
    (void)vm;
    return row_stream_next(&((FilePass *)pass)->stream);
}

static Value builtin_rows(Invocation *call) {
    (void)call;
    static const DatasetClass class = {DATASET_CLASS("rows"),          .pass_bytes = sizeof(FilePass),
                                       .places_errors = true,          .open = open_standard_input,
                                       .next = next_of_standard_input, .close = close_reading};
    return value_native(dataset_new(&class, sizeof(FileDataset), NULL, 0));
}

static const LibraryRow rows[] = {
    {.signature = "rows",
     .function = builtin_rows,
     .doc = "Standard input as a dataset of its rows, read as they arrive, in constant memory, and only once. A row is "
            "what indexing `input` would give: a record, a number, a vector or a tuple. Which columns are numeric is "
            "decided from the first rows, and each number is an integer or a float as it is written.",
     .example = "type(rows |> window(50) |> map(mean))",
     .result = "\"dataset\""},
    {.signature = "dataset.rows(paths, " READ_PARAMETERS ")",
     .function = builtin_dataset_rows,
     .doc = "The rows of a file, or of several in turn, as `rows` gives those of standard input. The options are those "
            "of `load`, and each file has its own header. Under `prefetch`, delimited text is read and parsed on a "
            "thread.",
     .example = "write_text(\"t.csv\", \"x,y\\n1,2\\n3,4\\n\"); "
                "dataset.rows(\"t.csv\") |> map(r => r.x * r.y) |> collect!",
     .result = "[2, 12]"},
    {.signature = "dataset.lines(paths, encoding=none)",
     .function = builtin_dataset_lines,
     .doc = "The lines of a file, or of several in turn, as UTF-8 strings without their line ends. It reads through "
            "gzip, and `encoding` is as in `load`.",
     .example = "write_text(\"a.txt\", \"one\\n\\nthree\"); dataset.lines(\"a.txt\") |> collect!",
     .result = "[\"one\", \"\", \"three\"]"},
};

const LibraryTopic dataset_files_topic = LIBRARY_TOPIC(DATASETS_TITLE, rows);
