// What the readers of tensor/formats/ need from tsl: where warnings go, and how its users write their options.
#ifndef STDLIB_FILES_HOST_H
#define STDLIB_FILES_HOST_H

#include "tensor/formats/io/host.h"

// For the main thread, which takes the status line off the terminal before a warning.
extern const ReaderHost main_thread_host;

// For a thread that reads ahead, which must leave the status line alone.
extern const ReaderHost read_ahead_host;

#endif
