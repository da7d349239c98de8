// What the function of a loop asks of its context, and the ways in which it ends.
#ifndef TENSOR_COMPILE_NATIVE_CALLS_H
#define TENSOR_COMPILE_NATIVE_CALLS_H

#include "tensor/compile/native/views.h"

// These have the plan run the present step, or a whole inner loop.
void ts_write_call(LoopWriter *writer);
void ts_write_call_of_loop(LoopWriter *writer, size_t start);

// Where the condition holds, the backend does the present step again. It has the slow ways for extreme values.
void ts_write_fallback(LoopWriter *writer, NativeValue condition);

// Where the condition holds, the loop ends and the backend makes the present check, which reads only those slots.
void ts_write_failure(LoopWriter *writer, NativeValue condition, Tensor *const *slots, int count);

// Ends the function if it has been interrupted.
void ts_write_poll(LoopWriter *writer);

void ts_write_return(LoopWriter *writer, NativeValue rounds);

// ---- Frames

// The name of the address of a new frame.
int ts_write_new_frame(LoopWriter *writer, size_t bytes);

enum { MARK_WORDS = sizeof(FrameMark) / sizeof(int64_t) };

typedef struct {
    NativeValue words[MARK_WORDS];
} SavedMark;

// Restoring the mark drops the frames that have been pushed since it was saved.
SavedMark ts_write_save_mark(LoopWriter *writer);
void ts_write_restore_mark(LoopWriter *writer, const SavedMark *mark);

#endif
