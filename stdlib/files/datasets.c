// The datasets that read files and standard input.
#include "interpreter/library/library.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/dataset.h"
#include "stdlib/files/input.h"
#include "stdlib/files/stream.h"
#include "stdlib/topics.h"
#include "tensor/formats/tables/known.h"

// Its arguments are a str tensor of paths, and what the two sets of options borrow from.
typedef struct {
    Dataset dataset;
    ReadOptions options;
    ReadOptions argument_options; // for a path from the command line: its options, under those of the call
} FileDataset;

typedef struct {
    Pass pass;
    RowStream stream;
    size_t opened; // how many of the files
} FilePass;

// Whether the command line has the path. The search starts where it is in `dataset.rows(args)`.
static bool is_argument(const SessionHost *host, const char *path, size_t position) {
    for (size_t step = 0; step < host->argument_count; step++)
        if (strcmp(host->input_paths[(position + step) % host->argument_count], path) == 0)
            return true;
    return false;
}

// The reading options describe the input, if the program has one, and its other arguments may be of other kinds.
static bool has_reading_options(Vm *vm, const char *argument) {
    if (!library_was_used(vm, "input") && !library_was_used(vm, "rows"))
        return true;
    size_t count = input_file_count(vm);
    for (size_t i = 0; i < count; i++)
        if (strcmp(input_file_path(vm, i), argument) == 0)
            return true;
    return false;
}

static bool open_listed_file(Vm *vm, FilePass *reading) {
    const FileDataset *files = (const FileDataset *)reading->pass.dataset;
    const Tensor *paths = pass_argument(&reading->pass, 0).as.tensor;
    const char *path = ts_string_bytes(((String *const *)paths->data)[reading->opened]);
    bool read_ahead = reading->pass.context.read_ahead;
    if (strcmp(path, "-") != 0 && !is_argument(vm_host(vm), path, reading->opened))
        return row_stream_open(&reading->stream, read_open(vm_console(vm), path), &files->options, read_ahead);
    Input *input = input_open(vm, path, files->dataset.native.class->name);
    const ReadOptions *options = has_reading_options(vm, path) ? &files->argument_options : &files->options;
    return row_stream_open(&reading->stream, input, options, read_ahead);
}

// The rows of `count` files in turn, each of which `open` makes the pass's stream.
static Value next_of_files(Vm *vm, FilePass *reading, size_t count, bool (*open)(Vm *vm, FilePass *reading)) {
    for (;;) {
        if (reading->stream.input) {
            Value row = row_stream_next(&reading->stream);
            if (row.kind != VALUE_ABSENT)
                return row;
        }
        row_stream_close(&reading->stream);
        if (reading->opened == count)
            return ABSENT;
        if (!open(vm, reading))
            return FAILED;
        reading->opened++;
    }
}

static Value next_of_list(Vm *vm, Pass *pass) {
    size_t count = (size_t)pass_argument(pass, 0).as.tensor->size;
    return next_of_files(vm, (FilePass *)pass, count, open_listed_file);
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

// The options start as they are without the call's arguments, which `set` then applies.
static Value new_file_dataset(Invocation *call, const DatasetClass *class, ReadOptions options,
                              ReadOptions argument_options,
                              bool (*set)(const Value *args, ReadOptions *options, Value *keep)) {
    enum { PATHS, KEPT, KEPT_FOR_ARGUMENTS, HELD };
    Value held[HELD] = {[PATHS] = arg_paths(call, 0)};
    bool ok = !value_failed(held[PATHS]);
    if (ok)
        ok = set(call->args + 1, &options, &held[KEPT]);
    if (ok)
        ok = set(call->args + 1, &argument_options, &held[KEPT_FOR_ARGUMENTS]);
    FileDataset *files = ok ? dataset_new(class, sizeof *files, held, HELD) : NULL;
    if (files) {
        files->options = options;
        files->argument_options = argument_options;
    }
    value_release_all(held, HELD);
    return value_native(files);
}

static Value builtin_dataset_rows(Invocation *call) {
    static const DatasetClass class = {DATASET_CLASS("dataset.rows"), .pass_bytes = sizeof(FilePass),
                                       .places_errors = true, .next = next_of_list, .close = close_reading};
    return new_file_dataset(call, &class, (ReadOptions){0}, vm_host(call->vm)->reading, read_options_of);
}

static bool set_line_options(const Value *args, ReadOptions *options, Value *keep) {
    *keep = NONE;
    options->format = TS_FORMAT_LINES;
    return read_encoding_of(args[0], &options->encoding);
}

static Value builtin_dataset_lines(Invocation *call) {
    static const DatasetClass class = {DATASET_CLASS("dataset.lines"), .pass_bytes = sizeof(FilePass),
                                       .places_errors = true, .next = next_of_list, .close = close_reading};
    return new_file_dataset(call, &class, (ReadOptions){0}, vm_host(call->vm)->reading, set_line_options);
}

typedef struct {
    Dataset dataset;
    bool passed; // it goes by only once
} InputDataset;

// A file that is one word is a row, unless a later file shows it to be a header. Until then it is held back, and the
// pass's state is the row that ended the wait.
typedef struct {
    FilePass files;
    size_t count; // of the files
    KnownColumns known;
    int64_t held_back; // how many such words, which are all `known.top`
} InputPass;

static bool open_input_pass(Vm *vm, Pass *pass) {
    InputDataset *dataset = (InputDataset *)pass->dataset;
    if (dataset->passed)
        return ts_fail("`rows` goes by only once" HINT
                       "`cache(rows)` keeps the rows for later passes, and `input` reads them as one value");
    dataset->passed = true;
    ((InputPass *)pass)->count = input_file_count(vm);
    return true;
}

static bool open_input_file(Vm *vm, FilePass *reading) {
    InputPass *state = (InputPass *)reading;
    ReadOptions options = vm_host(vm)->reading;
    if (state->count > 1)
        options.table.known = &state->known;
    Input *input = input_open(vm, input_file_path(vm, reading->opened), "rows");
    return row_stream_open(&reading->stream, input, &options, reading->pass.context.read_ahead);
}

static Value give_held_back(InputPass *state) {
    state->held_back--;
    return value_string(state->known.top);
}

static Value next_of_input(Vm *vm, Pass *pass) {
    InputPass *state = (InputPass *)pass;
    if (state->held_back > 0)
        return give_held_back(state);
    if (pass_state(pass)->kind == VALUE_TUPLE) {
        Value waiting = value_retain(pass_state(pass)->as.tuple->items[0]);
        value_replace(pass_state(pass), NONE);
        return waiting;
    }
    Value row = next_of_files(vm, &state->files, state->count, open_input_file);
    while (is_element(row) && state->files.stream.feed && state->known.may_gain_header) {
        value_release(row);
        state->held_back++;
        row = next_of_files(vm, &state->files, state->count, open_input_file);
    }
    if (state->held_back == 0 || value_failed(row) || state->known.names) {
        state->held_back = 0;
        return row;
    }
    state->known.may_gain_header = false;
    if (is_element(row))
        *pass_state(pass) = TUPLE_OF(row);
    return value_failed(*pass_state(pass)) ? FAILED : give_held_back(state);
}

static void close_input_pass(Pass *pass) {
    close_reading(pass);
    ts_known_free(&((InputPass *)pass)->known);
}

static Value builtin_rows(Invocation *call) {
    (void)call;
    static const DatasetClass class = {DATASET_CLASS("rows"), .pass_bytes = sizeof(InputPass),
                                       .places_errors = true, .open = open_input_pass,
                                       .next = next_of_input, .close = close_input_pass};
    return value_native(dataset_new(&class, sizeof(InputDataset), NULL, 0));
}

static const LibraryRow rows[] = {
    {.signature = "rows",
     .function = builtin_rows,
     .doc = "Standard input, or the files that `input` would read, as a dataset of rows, read as they "
            "arrive, in constant memory, and only once. A row is "
            "what indexing `input` would give: a record, a number, a vector or a tuple. Which columns are numeric is "
            "decided from the first rows, and each number is an integer or a float as it is written.",
     .example = "type(rows |> window(50) |> map(mean))",
     .result = "\"dataset\""},
    {.signature = "dataset.rows(paths, " READ_PARAMETERS ")",
     .function = builtin_dataset_rows,
     .doc = "The rows of a file, or of several in turn, as `rows` gives those of standard input. The options are those "
            "of `load`, and each file has its own header. The path \"-\" is standard input. That and a path from "
            "`args` also have the reading options of the "
            "command line, unless the program uses `input` or `rows` and they read another. Under `prefetch`, "
            "delimited text is read and parsed on a thread.",
     .example = "write_text(\"t.csv\", \"x,y\\n1,2\\n3,4\\n\"); "
                "dataset.rows(\"t.csv\") |> map(r => r.x * r.y) |> collect!",
     .result = "[2, 12]"},
    {.signature = "dataset.lines(paths, encoding=none)",
     .function = builtin_dataset_lines,
     .doc = "The lines of a file, or of several in turn, as UTF-8 strings without their line ends. The path \"-\" is "
            "standard input. It decompresses as `load` does, and `encoding` is as there. Standard input and a path "
            "from `args` have the `--encoding` and `--skip` of the command line, as in `dataset.rows`.",
     .example = "write_text(\"a.txt\", \"one\\n\\nthree\"); dataset.lines(\"a.txt\") |> collect!",
     .result = "[\"one\", \"\", \"three\"]"},
};

const LibraryTopic dataset_files_topic = LIBRARY_TOPIC(DATASETS_TITLE, rows);
