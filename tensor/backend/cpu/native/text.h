// Writing a module of LLVM's IR as text.
//
// Start with `NativeText text = {0}`. Writing cannot fail: if memory runs out, the finished text is NULL.
#ifndef TENSOR_BACKEND_CPU_NATIVE_TEXT_H
#define TENSOR_BACKEND_CPU_NATIVE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#include "tensor/core/error.h"

typedef struct {
    char *bytes;
    size_t length, capacity;
} TextPart;

typedef struct {
    TextPart body, declarations;
    int names; // how many have been given out
    bool failed;
} NativeText;

TS_PRINTF(2) void ts_text_printf(NativeText *text, const char *format, ...);

// A number that no value or label has yet. The value with the number 7 is written `%v7`.
int ts_text_name(NativeText *text);

// Writes the line `%vN = ...` for a fresh N, and gives N.
TS_PRINTF(2) int ts_text_value(NativeText *text, const char *format, ...);

// Adds a declaration or a definition outside the function that is being written, unless the module has it already.
TS_PRINTF(2) void ts_text_declare(NativeText *text, const char *format, ...);

// The whole module, which lasts until ts_text_free. Nothing more may be written.
const char *ts_text_finish(NativeText *text, size_t *length);
void ts_text_free(NativeText *text);

#endif
