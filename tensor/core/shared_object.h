// Libraries that are loaded on first need, so that a program which does not use them does not wait for them to start.
#ifndef TENSOR_CORE_SHARED_OBJECT_H
#define TENSOR_CORE_SHARED_OBJECT_H

#include <stdbool.h>
#include <stddef.h>

#include "config.h"

typedef struct {
    const char *file;
    const char *folder;  // where to look before the system's own folders; it may be NULL or empty
    const char *package; // the Debian package to install if it cannot be loaded
    void *handle;        // NULL until it is loaded
} SharedObject;

// The initialiser for a library that configure.ac names in TSL_REQUIRE_LOADED.
#define TS_SHARED_OBJECT(prefix) \
    { .file = prefix##_FILE, .folder = prefix##_FOLDER, .package = prefix##_PACKAGE }

// Cast it to the function's real type.
typedef void (*SharedFunction)(void);

bool ts_shared_load(SharedObject *object);

// Loads the library if need be.
SharedFunction ts_shared_function(SharedObject *object, const char *name);

// Likewise, for a function that the library's header declares. The result has that function's type.
#define TS_SHARED_FUNCTION(object, name) ((__typeof__(name) *)ts_shared_function(object, #name))

// Whether the system would give that much memory now. For libraries that hang or abort when it does not.
bool ts_can_map(size_t bytes);

#endif
