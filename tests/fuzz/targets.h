// What is fuzzed. A target aborts, or trips a sanitizer, if an input makes tsl crash, hang or leak.
#ifndef TESTS_FUZZ_TARGETS_H
#define TESTS_FUZZ_TARGETS_H

#include "tensor/formats/format.h"

typedef struct {
    const char *name;
    FileFormat format; // TS_FORMAT_DETECT stands for source text, or for times
} FuzzTarget;

// NULL if there is none of that name.
const FuzzTarget *fuzz_target_named(const char *name);

// Call bounded_setup first, and work in an empty folder. It gives false if the input is not safe to try.
bool fuzz_try(const FuzzTarget *target, const char *bytes, size_t length);

#endif
