#include "tests/fuzz/targets.h"

#include <stdlib.h>

#include "stdlib/files/host.h"
#include "stdlib/files/stream.h"
#include "stdlib/topics.h"
#include "tests/faults/bounded.h"
#include "tests/fuzz/workbook.h"

enum { MAX_ROWS = 1024, OPTIONS_MARK = 0xc0 };

static const FuzzTarget targets[] = {
    {"source", TS_FORMAT_DETECT}, {"npy", TS_FORMAT_NPY},          {"npz", TS_FORMAT_NPZ},
    {"idx", TS_FORMAT_IDX},       {"text", TS_FORMAT_TEXT},        {"safetensors", TS_FORMAT_SAFETENSORS},
    {"json", TS_FORMAT_JSON},     {"time", TS_FORMAT_DETECT},      {"parquet", TS_FORMAT_PARQUET},
    {"xlsx", TS_FORMAT_XLSX},     {"compressed", TS_FORMAT_LINES}, {"pattern", TS_FORMAT_DETECT},
};

const FuzzTarget *fuzz_target_named(const char *name) {
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++)
        if (strcmp(targets[i].name, name) == 0)
            return &targets[i];
    return NULL;
}

static bool reaches_outside(const LibraryRow *row) {
    static const char *const signs[] = {"(path", "file=", "glob(", "env(", "exit(", "mpi."};
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (strstr(row->signature, signs[i]))
            return true;
    return false;
}

// The library, without whatever touches files or ends the process.
static const LibraryTopic *const *confined_library(void) {
    static LibraryRow rows[MAX_ROWS];
    static LibraryTopic all = {"", rows, 0};
    static const LibraryTopic *const topics[] = {&all, NULL};
    if (all.count)
        return topics;
    for (const LibraryTopic *const *topic = stdlib_topics; *topic; topic++)
        for (size_t i = 0; i < (*topic)->count && all.count < MAX_ROWS; i++)
            if (!reaches_outside(&(*topic)->rows[i]))
                rows[all.count++] = (*topic)->rows[i];
    return topics;
}

// Only a slash, written as it is or as an escape, can lead an import out of the folder.
static bool may_import_from_outside(const char *text, size_t length) {
    const char *import = memmem(text, length, "import", strlen("import"));
    size_t rest = import ? length - (size_t)(import - text) : 0;
    return import && (memchr(import, '/', rest) || memchr(import, '\\', rest));
}

static void run_source(const char *text, size_t length) {
    Vm *vm = bounded_session(confined_library());
    SessionInput input = {.path = "fuzz", .text = text, .length = length, .interactive = length % 2};
    input.dump_ast = input.dump_bytecode = length % 16 == 0;
    Value result;
    bounded_start();
    SessionOutcome outcome = session_run(vm, &input, &result);
    if (outcome != SESSION_REJECTED)
        bounded_use(vm, outcome == SESSION_DONE ? result : FAILED, (unsigned)length);
    session_free(vm);
}

// Runs a program in which `given` is the text.
static void run_on_text(const char *program, const char *text, size_t length) {
    Vm *vm = bounded_session(confined_library());
    SessionInput input = {.path = "fuzz", .text = program, .length = strlen(program)};
    Value result;
    bounded_start();
    if (!session_bind(vm, "given", value_text(text, length)))
        abort();
    SessionOutcome outcome = session_run(vm, &input, &result);
    if (outcome == SESSION_REJECTED)
        abort();
    bounded_use(vm, outcome == SESSION_DONE ? result : FAILED, 0);
    session_free(vm);
}

// The first line is a format, which is tried in both directions. The others are a column of times.
static void read_times(const char *text, size_t length) {
    static const char program[] = "lines = text.split(given, \"\\n\"); zone = \"Australia/Lord_Howe\"\n"
                                  "use(t) = (time.parts(t, zone), time.floor(t, \"week\", zone), to_text(t))\n"
                                  "(attempt(() => use(time.parse(lines[1:], zone=zone)))!,\n"
                                  " attempt(() => use(time.parse(lines[1:], lines[0])))!,\n"
                                  " attempt(() => time.format(lines[1:], lines[0], zone))!)";
    run_on_text(program, text, length);
}

// The first line is a regular expression, and the second a replacement. All are also what is searched.
static void substitute(const char *text, size_t length) {
    static const char program[] = "lines = text.split(given, \"\\n\")\n"
                                  "(attempt(() => text.substitute(lines, lines[0], lines[1]))!,\n"
                                  " attempt(() => text.extract(lines, lines[0]))!)";
    run_on_text(program, text, length);
}

// A last byte that could not end UTF-8 text is taken off, and its bits override detection.
static void take_options(const char *bytes, size_t *length, ReadOptions *options) {
    if (*length == 0 || (uint8_t)bytes[*length - 1] < OPTIONS_MARK)
        return;
    --*length;
    int bits = (uint8_t)bytes[*length] - OPTIONS_MARK;
    static const Encoding encodings[] = {{"utf-8"}, {"utf-16"}, {"cp1258"}, {"iso-2022-jp"}, {"gb18030"}};
    size_t encoding = (size_t)bits % 13;
    if (encoding < sizeof encodings / sizeof *encodings)
        options->encoding = encodings[encoding];
    options->skip = bits % 7 == 1;
    options->table = (TableOptions){
        .header = bits % 3, .decimal = bits / 3 % 3, .delimiter = "\0,; "[bits % 4], .no_quote = bits % 5 == 1};
    if (bits % 11 == 1)
        ts_gap_spelled("1", &options->table.gap);
}

static Input *open_bytes(Vm *vm, const char *bytes, size_t length) {
    return reader_attach(ts_input_of_memory(bytes, length, "fuzz"), vm_console(vm));
}

static Value read_whole(Vm *vm, const char *bytes, size_t length, ReadOptions options) {
    Input *input = open_bytes(vm, bytes, length);
    Value value = input && read_prepare(&input, &options) ? read_prepared(input, &options) : FAILED;
    ts_input_close(input);
    return value;
}

static void read_rows(Vm *vm, const char *bytes, size_t length, ReadOptions options) {
    RowStream stream;
    Value row = value_none_if(row_stream_open(&stream, open_bytes(vm, bytes, length), &options, false));
    while (!value_failed(row) && row.kind != VALUE_ABSENT && ts_keep_going())
        value_replace(&row, row_stream_next(&stream));
    value_release(row);
    row_stream_close(&stream);
}

static void read_file(FileFormat format, const char *bytes, size_t length) {
    ReadOptions options = {.format = format};
    if (!ts_format_is_binary(format))
        take_options(bytes, &length, &options);
    if (length % 4 == 0)
        options.format = TS_FORMAT_DETECT;
    Vm *vm = bounded_session((const LibraryTopic *const[]){NULL});
    bounded_start();
    bounded_use(vm, read_whole(vm, bytes, length, options), (unsigned)length);
    if (!ts_format_is_binary(format) || format == TS_FORMAT_PARQUET || format == TS_FORMAT_XLSX)
        read_rows(vm, bytes, length, options);
    if (format == TS_FORMAT_TEXT)
        read_rows(vm, bytes, length, (ReadOptions){.format = TS_FORMAT_LINES, .encoding = options.encoding});
    session_free(vm);
}

static void read_workbook(const char *bytes, size_t length) {
    Sink archive = {0};
    fuzz_write_workbook(&archive, bytes, length);
    if (ts_sink_ok(&archive))
        read_file(TS_FORMAT_XLSX, archive.data, archive.length);
    ts_sink_free(&archive);
}

bool fuzz_try(const FuzzTarget *target, const char *bytes, size_t length) {
    ts_error_clear();
    if (strcmp(target->name, "time") == 0)
        read_times(bytes, length);
    else if (strcmp(target->name, "pattern") == 0)
        substitute(bytes, length);
    else if (target->format == TS_FORMAT_XLSX)
        read_workbook(bytes, length);
    else if (target->format != TS_FORMAT_DETECT)
        read_file(target->format, bytes, length);
    else if (may_import_from_outside(bytes, length))
        return false;
    else
        run_source(bytes, length);
    bounded_stop();
    if (ts_memory_live() != 0) {
        fprintf(stderr, "%zu bytes were left allocated\n", ts_memory_live());
        abort();
    }
    return true;
}
