// What the functions of the `time` namespace do, once they have their arguments.
#ifndef STDLIB_TIME_FUNCTIONS_H
#define STDLIB_TIME_FUNCTIONS_H

#include "interpreter/values/value.h"
#include "stdlib/time/zone.h"

// Tasks take this many elements each.
enum { TIME_TASK_ELEMENTS = 1 << 14 };

// These leave temporaries. `text` is of str, or of numbers that a file's reader made of digits. `pattern` may be NULL.
Tensor *time_parse(Tensor *text, const char *pattern, const Zone *zone);

// The rest take a contiguous datetime tensor on the host.
Tensor *time_format(const Tensor *times, const char *pattern, const Zone *zone);
Value time_parts(const Tensor *times, const Zone *zone);

// A span of the calendar or the clock. Its periods follow each other from January of the year 0 if it is in months, and
// otherwise from the local time `origin`.
typedef struct {
    int months;
    int64_t length, origin;
} TimeUnit;

Tensor *time_floor(const Tensor *times, TimeUnit unit, const Zone *zone);

#endif
