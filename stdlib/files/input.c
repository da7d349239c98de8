#include "stdlib/files/input.h"

#include "stdlib/files/host.h"
#include "stdlib/files/join.h"
#include "tensor/formats/tables/known.h"

size_t input_file_count(Vm *vm) {
    return (size_t)ts_max((int64_t)vm_input_count(vm), 1);
}

const char *input_file_path(Vm *vm, size_t index) {
    const SessionHost *host = vm_host(vm);
    return index < host->input_count ? host->input_paths[index] : "-";
}

static Input *open_host_input(const SessionHost *host) {
    if (!host->open_input)
        return ts_input_of_memory(NULL, 0, "standard input");
    return host->open_input(host->context);
}

Input *input_open(Vm *vm, const char *path, const char *reader) {
    const SessionHost *host = vm_host(vm);
    if (strcmp(path, "-") != 0)
        return read_open(host->console, path);
    LibraryState *session = vm_library_state(vm);
    if (session->input_reader)
        return ts_fail_null("standard input was already read by `%s`", session->input_reader);
    session->input_reader = reader;
    return reader_attach(open_host_input(host), host->console);
}

// A later file can change how a table is to be read, so each must be able to start again.
typedef struct {
    Blob *copy;       // of what cannot be opened twice
    int64_t revision; // of the known columns, when it was read
} Rereading;

static Input *open_part(Vm *vm, const char *path, Rereading *again) {
    if (!again->copy) {
        Input *input = input_open(vm, path, "input");
        if (!input || (strcmp(path, "-") != 0 && !ts_input_may_pause(input)))
            return input;
        again->copy = ts_blob_of_input(input);
        if (!again->copy)
            read_blame(input);
        ts_input_close(input);
        if (!again->copy)
            return NULL;
    }
    return reader_attach(ts_input_of_blob(again->copy), vm_console(vm));
}

static bool read_part(Vm *vm, const char *path, KnownColumns *known, InputPart *part, Rereading *again) {
    ReadOptions options = vm_host(vm)->reading;
    options.table.known = known;
    part->name = strcmp(path, "-") == 0 ? "standard input" : path;
    value_replace(&part->value, NONE);
    part->value = read_and_close(open_part(vm, path, again), &options);
    part->format = options.format;
    again->revision = known->revision;
    return !value_failed(part->value);
}

// What is known of the columns only grows, so the rounds end.
static bool read_parts(Vm *vm, InputPart *parts, Rereading *again, size_t count) {
    KnownColumns known = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = read_part(vm, input_file_path(vm, i), &known, &parts[i], &again[i]);
    for (int64_t settled = 0; ok && settled != known.revision;) {
        settled = known.revision;
        for (size_t i = 0; ok && i < count; i++)
            if (ts_format_is_delimited(parts[i].format) && again[i].revision != known.revision)
                ok = read_part(vm, input_file_path(vm, i), &known, &parts[i], &again[i]);
    }
    ts_known_free(&known);
    return ok;
}

static Value read_several(Vm *vm, size_t count) {
    InputPart *parts = ts_alloc_zeroed(count, sizeof *parts);
    Rereading *again = ts_alloc_zeroed(count, sizeof *again);
    bool allocated = parts && again;
    Value whole = FAILED;
    if (allocated && read_parts(vm, parts, again, count))
        whole = join_parts(vm_console(vm), parts, count);
    for (size_t i = 0; allocated && i < count; i++) {
        value_release(parts[i].value);
        ts_blob_release(again[i].copy);
    }
    ts_free(parts);
    ts_free(again);
    return whole;
}

Value input_read(Vm *vm) {
    size_t count = input_file_count(vm);
    if (count > 1)
        return read_several(vm, count);
    ReadOptions options = vm_host(vm)->reading;
    return read_and_close(input_open(vm, input_file_path(vm, 0), "input"), &options);
}
