// Errors and interruption.
//
// A function that fails returns false or NULL, after recording why for the calling thread. A message is one lower-case
// sentence without a final stop that shows the offending values. It does not name the function: the caller, who knows
// what the user wrote, does that.
#ifndef TENSOR_CORE_ERROR_H
#define TENSOR_CORE_ERROR_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef enum {
    TS_OK,
    TS_INVALID,     // a wrong argument or malformed input
    TS_IO,          // the system refused to read or write
    TS_NO_MEMORY,   // the memory limit was reached, or the system has no more
    TS_INTERRUPTED, // ts_interrupt was called
    TS_NO_VALUE,    // the value of a symbolic tensor was needed
    TS_DECLINED,    // nothing is wrong, but this cannot be compiled or batched, or would not gain by it
} Status;

// The message has a fixed place so that running out of memory can be reported too.
enum { TS_MESSAGE_MAX = 2048 };

#define TS_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

// The message may be formatted from ts_error_message() itself.
__attribute__((cold)) TS_PRINTF(2) void ts_error_set(Status status, const char *format, ...);

// These record an error and yield false or NULL, as in `return ts_fail("…")`.
#define ts_fail_as(status, ...) (ts_error_set(status, __VA_ARGS__), false)
#define ts_fail(...) ts_fail_as(TS_INVALID, __VA_ARGS__)
#define ts_fail_null(...) (ts_error_set(TS_INVALID, __VA_ARGS__), NULL)
#define ts_decline(...) ts_fail_as(TS_DECLINED, __VA_ARGS__)

// Puts context before the current message, and keeps its status. After a few layers the rest are elided, so that
// those of a deep recursion do not bury the cause.
TS_PRINTF(1) void ts_error_prefix(const char *format, ...);

Status ts_error_status(void);
const char *ts_error_message(void);
void ts_error_clear(void);

extern atomic_bool ts_interrupt_flag;

// Asks running work to stop at its next safe point, or withdraws the request. Safe in a signal handler.
static inline void ts_interrupt(bool requested) {
    atomic_store_explicit(&ts_interrupt_flag, requested, memory_order_relaxed);
}

static inline bool ts_interrupt_requested(void) {
    return atomic_load_explicit(&ts_interrupt_flag, memory_order_relaxed);
}

// A safe point: fails with TS_INTERRUPTED if a stop was asked for.
static inline bool ts_keep_going(void) {
    return !ts_interrupt_requested() || ts_fail_as(TS_INTERRUPTED, "interrupted");
}

#endif
