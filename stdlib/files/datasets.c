// The datasets that read files and standard input.
#include "interpreter/values/tree.h"
#include "stdlib/datasets/dataset.h"
#include "stdlib/files/stream.h"
#include "stdlib/topics.h"

// It holds a str tensor of paths, and what the options borrow from.
typedef struct {
    Dataset dataset;
    ReadOptions options;
    bool lines;
    bool passed; // for `rows`
} Files;

typedef struct {
    Pass pass;
    RowStream stream;
    int64_t opened; // how many of the paths
} Reading;

static bool open_next_file(Reading *reading, const Tensor *paths) {
    const Files *files = (const Files *)reading->pass.dataset;
    const char *path = ts_string_bytes(((String *const *)paths->data)[reading->opened++]);
    return row_stream_open(&reading->stream, ts_input_open(path), files->lines ? NULL : &files->options,
                           reading->pass.scope.read_ahead);
}

static Value next_of_files(Vm *vm, Pass *pass) {
    (void)vm;
    Reading *reading = (Reading *)pass;
    const Tensor *paths = pass_argument(pass, 0).as.tensor;
    for (;;) {
        Value row = reading->stream.input ? row_stream_next(&reading->stream) : ABSENT;
        if (row.kind != VALUE_ABSENT || reading->opened == paths->size)
            return row;
        row_stream_close(&reading->stream);
        if (!open_next_file(reading, paths))
            return FAILED;
    }
}

static void close_reading(Pass *pass) {
    row_stream_close(&((Reading *)pass)->stream);
}

static const DatasetClass rows_class = {DATASET_CLASS("dataset.rows"), .pass_bytes = sizeof(Reading),
                                        .places_errors = true, .next = next_of_files, .close = close_reading};
static const DatasetClass lines_class = {DATASET_CLASS("dataset.lines"), .pass_bytes = sizeof(Reading),
                                         .places_errors = true, .next = next_of_files, .close = close_reading};

static Value arg_paths(Invocation *call, int i) {
    Value given = call->args[i];
    Value paths =
        given.kind == VALUE_TUPLE ? sequence_stack(given.as.tuple->items, given.as.tuple->count) : value_retain(given);
    bool fits = paths.kind == VALUE_TENSOR && ts_rank(paths.as.tensor) <= 1 &&
                (paths.as.tensor->dtype == TS_STR || paths.as.tensor->size == 0);
    if (!fits && (!value_failed(paths) || ts_error_status() == TS_INVALID))
        arg_fail(call, i, "a path, or a vector of paths");
    value_replace(&paths, fits ? value_tensor(ts_values(paths.as.tensor)) : FAILED);
    for (int64_t k = 0; !value_failed(paths) && k < paths.as.tensor->size; k++) {
        const String *path = ((String *const *)paths.as.tensor->data)[k];
        if (strlen(ts_string_bytes(path)) != ts_string_length(path))
            value_replace(&paths, value_fail("a path cannot have a NUL in it"));
    }
    return paths;
}

static Value builtin_files(Invocation *call) {
    const DatasetClass *class = call->data;
    ReadOptions options = {0};
    Value held[2] = {arg_paths(call, 0), NONE};
    bool ok = !value_failed(held[0]) && (class == &lines_class || read_options_of(call->args + 1, &options, &held[1]));
    Files *files = ok ? dataset_new(class, sizeof *files, held, 2) : NULL;
    if (files) {
        files->options = options;
        files->lines = class == &lines_class;
    }
    value_release_all(held, 2);
    return value_native(files);
}

static bool open_standard_input(Vm *vm, Pass *pass) {
    (void)vm;
    Files *files = (Files *)pass->dataset;
    if (files->passed)
        return ts_fail("`rows` goes by only once" HINT
                       "`cache(rows)` keeps the rows for later passes, and `input` reads them as one value");
    files->passed = true;
    Input *input = read_open_standard_input("rows", &files->options);
    return row_stream_open(&((Reading *)pass)->stream, input, &files->options, pass->scope.read_ahead);
}

static Value next_of_standard_input(Vm *vm, Pass *pass) {
    (void)vm;
    return row_stream_next(&((Reading *)pass)->stream);
}

static Value builtin_rows(Invocation *call) {
    (void)call;
    static const DatasetClass class = {DATASET_CLASS("rows"),          .pass_bytes = sizeof(Reading),
                                       .places_errors = true,          .open = open_standard_input,
                                       .next = next_of_standard_input, .close = close_reading};
    return value_native(dataset_new(&class, sizeof(Files), NULL, 0));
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
     .function = builtin_files,
     .data = &rows_class,
     .doc = "The rows of a file, or of several in turn, as `rows` gives those of standard input. The options are those "
            "of `load`, and each file has its own header. Under `prefetch`, delimited text is read and parsed on a "
            "thread.",
     .example =
         "write_text(\"t.csv\", \"x,y\\n1,2\\n3,4\\n\"); dataset.rows(\"t.csv\") |> map(r => r.x * r.y) |> collect!",
     .result = "[2, 12]"},
    {.signature = "dataset.lines(paths)",
     .function = builtin_files,
     .data = &lines_class,
     .doc = "The lines of a file, or of several in turn, as UTF-8 strings without their line ends. It reads through "
            "gzip, and knows the same encodings as `load`.",
     .example = "write_text(\"a.txt\", \"one\\n\\nthree\"); dataset.lines(\"a.txt\") |> collect!",
     .result = "[\"one\", \"\", \"three\"]"},
};

const LibraryTopic dataset_files_topic = LIBRARY_TOPIC(DATASETS_TITLE, rows);
