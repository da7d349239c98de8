// Files and standard input as values.
#ifndef STDLIB_FILES_READ_H
#define STDLIB_FILES_READ_H

#include "stdlib/files/read_options.h"

// Makes an input ready to parse, and completes the options with its format and all that follows from that.
bool read_prepare(Input **input, ReadOptions *options);

// The value of an input that is ready.
Value read_prepared(Input *input, const ReadOptions *options);

// Puts the input's name before the current error.
void read_blame(const Input *input);

Value read_path(const char *path, const ReadOptions *options);

// A file's bytes as they are or, if an encoding is named, its text as UTF-8.
Value read_path_as_text(const char *path, const Encoding *encoding);

// A record of the tensors of a safetensors or npz file, by the names that they are stored under.
Value read_named_tensors(const char *path);

// Says what `input` and `rows` read, and how. With no path, or "-", that is standard input. Both are borrowed.
void read_set_standard_input(const char *path, const ReadOptions *options);

// The path that was given there, or NULL.
const char *read_standard_input_path(void);

// Opens that for `reader`, which is "input" or "rows", and gives its options.
Input *read_open_standard_input(const char *reader, ReadOptions *options);
Value read_standard_input(void);

#endif
