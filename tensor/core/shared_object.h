// Libraries that are loaded on first need, so that a program which does not use them does not wait for them to start.
#ifndef TENSOR_CORE_SHARED_OBJECT_H
#define TENSOR_CORE_SHARED_OBJECT_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *file;
    void *handle; // NULL until it is loaded
} SharedObject;

// Cast it to the function's real type.
typedef void (*SharedFunction)(void);

bool ts_shared_load(SharedObject *object);

// Loads the library if need be.
SharedFunction ts_shared_function(SharedObject *object, const char *name);

// Whether the system would give that much memory now. For libraries that hang or abort when it does not.
bool ts_can_map(size_t bytes);

#endif
