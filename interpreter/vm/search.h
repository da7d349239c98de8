// Finding the file of a module.
#ifndef INTERPRETER_VM_SEARCH_H
#define INTERPRETER_VM_SEARCH_H

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

typedef struct {
    char path[PATH_MAX];
    int descriptor; // open for reading, for the caller to close
    struct stat status;
    const char *problem; // after a failure, what is wrong with `path`; NULL if there is no file of that name at all
} ModuleFile;

// Looks for `name` and then `name.tsl`: beside the importer, in each folder of TSL_PATH, and among the modules that
// come with tsl. A name that starts with `/` is looked for only there.
bool search_module(const char *importer, const char *name, ModuleFile *file);

#endif
