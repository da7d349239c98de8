// Files and standard input as values.
#ifndef STDLIB_FILES_READ_H
#define STDLIB_FILES_READ_H

#include "interpreter/display/console.h"
#include "stdlib/files/read_options.h"

// Opens a file. Here and below, warnings about it go to the console's messages.
Input *read_open(Console *console, const char *path);

// Makes an input ready to parse, and completes the options with its format and all that follows from that.
bool read_prepare(Input **input, ReadOptions *options);

// The value of an input that is ready.
Value read_prepared(Input *input, const ReadOptions *options);

// Puts the input's name before the current error.
void read_blame(const Input *input);

// Prepares, reads and closes an input, which may be NULL after a failure to open it.
Value read_and_close(Input *input, ReadOptions *options);

Value read_path(Console *console, const char *path, const ReadOptions *options);

// A file's bytes as they are or, if an encoding is named, its text as UTF-8.
Value read_path_as_text(Console *console, const char *path, const Encoding *encoding);

// A record of the tensors of a safetensors or npz file, by the names that they are stored under.
Value read_named_tensors(Console *console, const char *path);

#endif
