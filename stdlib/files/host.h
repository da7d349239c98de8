// What the readers of tensor/formats/ need from tsl: where warnings go, and how its users write their options.
#ifndef STDLIB_FILES_HOST_H
#define STDLIB_FILES_HOST_H

#include "interpreter/display/console.h"
#include "tensor/formats/io/input.h"

extern const ReaderHost reader_host;

// Sends the warnings about a new input to a console, and gives the input, which may be NULL.
Input *reader_attach(Input *input, Console *console);

// Says that another thread will read the input. Its warnings then leave the status line alone.
void reader_move_to_thread(Input *input);

// Hands on the output of the input's console, which must not be held back while the input pauses. The next write
// reports any failure.
void reader_note_pause(const Input *input);

#endif
