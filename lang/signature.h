// What the compiler is told about the library's names.
#ifndef LANG_SIGNATURE_H
#define LANG_SIGNATURE_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef enum {
    EFFECT_PURE,
    EFFECT_ACTION,  // it returns a Build action
    EFFECT_DEPENDS, // it returns an action for some arguments, as `fold` does for a dataset
} Effect;

enum { SIGNATURE_MAX_PARAMETERS = 16 };

// The parameters are, in order: the required ones, which are positional; optional ones that may be positional or named;
// perhaps one that takes the remaining positional arguments; and optional ones that can only be named.
typedef struct {
    int count;
    int required;
    int positional; // the required ones, and the optional ones that may be positional
    bool has_rest;  // if so, it is parameter number `positional`
    const char *names[SIGNATURE_MAX_PARAMETERS];
} Signature;

// The position of the parameter of that name, or -1.
static inline int signature_find(const Signature *signature, const char *name) {
    for (int i = 0; i < signature->count; i++)
        if (strcmp(signature->names[i], name) == 0)
            return i;
    return -1;
}

typedef enum { LIBRARY_FUNCTION, LIBRARY_CONSTANT, LIBRARY_NAMESPACE } LibraryNameKind;

typedef struct {
    LibraryNameKind kind;
    const char *name; // in full, as "linalg.solve"; only the library's own scripts may use one that starts with `_`
    const char *text; // a function's signature, as help shows it
    Effect effect;
    Signature signature;
} LibraryName;

// The names have the ids from 0 to count - 1.
typedef struct {
    void *context;
    int count;
    int (*find)(void *context, const char *name, size_t length); // -1 if there is none
    const char *(*name)(void *context, int id);
    const LibraryName *(*describe)(void *context, int id); // NULL if memory ran out; it lasts as long as the table
} LibraryTable;

#endif
