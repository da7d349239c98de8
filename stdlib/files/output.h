// Writing values: a program's result, `emit` and `save`.
#ifndef STDLIB_FILES_OUTPUT_H
#define STDLIB_FILES_OUTPUT_H

#include "interpreter/values/value.h"
#include "interpreter/vm/host.h"

// A format for a session's output. Fails with a message that lists them.
bool output_format_named(const char *name, OutputFormat *format);

// The tensor of a value, contiguous and with its data, as the writers of tensor/formats/ need it.
Tensor *writable_tensor(Value value);

// Writes to the session's output in its host's format, and flushes it. None writes nothing, and a dataset is passed
// over.
bool output_write(Vm *vm, Value value);

typedef struct {
    const char *format; // or NULL, for that of the path's extension
    bool raw;
    GapSpelling gap;
} SaveOptions;

// Replaces a file atomically, and compresses it if the path ends in `.gz` or the like. Leaves may be variables.
bool output_save(Vm *vm, const char *path, const SaveOptions *options, Value value);

#endif
