// Replacing a file atomically: at every moment, even after a crash, its path holds all the old bytes or all the new.
//
// A path such as /dev/stdout can name the descriptor of a sink that the caller already has. That sink is `output`,
// which may be NULL. The bytes then go through it, and so come after those in its buffer.
#ifndef TENSOR_FORMATS_IO_REPLACE_H
#define TENSOR_FORMATS_IO_REPLACE_H

#include "tensor/formats/io/sink.h"

typedef bool (*FileWriter)(Sink *sink, void *context);

// Calls `write` on a temporary file, syncs that and renames it. A symbolic link is followed, and an old file's
// permissions are kept. What is not a regular file, such as a pipe or a device, is simply written to.
bool ts_replace_file(const char *path, Sink *output, FileWriter write, void *context);

// Writes to the file itself, from its start or at its end, as a shell's redirection does. Unlike that, it leaves the
// file as it was if there is no room for all the new bytes.
bool ts_write_in_place(const char *path, Sink *output, bool append, const char *bytes, size_t length);

#endif
