// A session whose input, output and messages are all in memory.
#ifndef TESTS_UNIT_INTERPRETER_MEMORY_HOST_H
#define TESTS_UNIT_INTERPRETER_MEMORY_HOST_H

#include "interpreter/vm/session.h"

typedef struct {
    Sink output, messages;
    Console console;
    SessionHost host;
    const char *input; // it may be set until the session reads it
    Vm *vm;
} MemoryHost;

// The session has the whole library, and its input is empty.
MemoryHost *memory_host_new(void);
void memory_host_free(MemoryHost *memory);

// What a sink has been given since the last call, valid until its next write.
const char *memory_host_take(Sink *sink);

#endif
