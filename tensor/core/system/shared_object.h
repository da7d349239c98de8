// Libraries that are loaded on first need, so that a program which does not use them does not wait for them to start.
#ifndef TENSOR_CORE_SYSTEM_SHARED_OBJECT_H
#define TENSOR_CORE_SYSTEM_SHARED_OBJECT_H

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

// A *symbol table* is a structure of pointers to functions and variables that a library's header declares. Each pointer
// has the name and the type of its symbol:
//
//     #define SYMBOLS(X) X(sin) X(signgam)
//     static TS_SYMBOL_TABLE(SYMBOLS) libm;
//     if (TS_SHARED_BIND(&object, SYMBOLS, &libm))
//         y = libm.sin(x);
#define TS_SYMBOL_POINTER(name) __typeof__(name) *name;
#define TS_SYMBOL_NAME(name) #name,
#define TS_SYMBOL_TABLE(SYMBOLS)   \
    struct {                       \
        SYMBOLS(TS_SYMBOL_POINTER) \
    }
#define TS_SHARED_BIND(object, SYMBOLS, table) \
    ts_shared_bind(object, (const char *const[]){SYMBOLS(TS_SYMBOL_NAME) NULL}, table)

// Loads the library if need be, and fills a symbol table. NULL ends `names`.
bool ts_shared_bind(SharedObject *object, const char *const *names, void *table);

// Whether the system would give that much memory now. For libraries that hang or abort when it does not.
bool ts_can_map(size_t bytes);

#endif
