#include "interpreter/vm/search.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tensor/core/system/machine.h"

// A file that is there but cannot be read ends the search, or another module would silently take its place.
typedef enum { SEARCH_GOES_ON, SEARCH_FOUND, SEARCH_FAILED } SearchStatus;

static SearchStatus note_problem(ModuleFile *file, const char *path, const char *problem, SearchStatus status) {
    if (status == SEARCH_FAILED || !file->problem) {
        strcpy(file->path, path);
        file->problem = problem;
    }
    return status;
}

static SearchStatus try_path(const char *path, ModuleFile *file) {
    if (stat(path, &file->status) != 0) {
        if (errno == ENOENT || errno == ENOTDIR)
            return SEARCH_GOES_ON;
        // It may only be a folder on the way that is closed.
        return note_problem(file, path, strerror(errno), SEARCH_GOES_ON);
    }
    // A folder `models` may well lie beside `models.tsl`.
    if (!S_ISREG(file->status.st_mode))
        return note_problem(file, path, "it is not a regular file", SEARCH_GOES_ON);
    // Without O_NONBLOCK, a FIFO that has just taken the file's place would wait for a writer.
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0)
        return note_problem(file, path, strerror(errno), SEARCH_FAILED);
    strcpy(file->path, path);
    return SEARCH_FOUND;
}

// A folder of no length is the current one.
static SearchStatus try_folder(const char *folder, size_t length, const char *name, ModuleFile *file) {
    static const char *const endings[] = {"", ".tsl"};
    const char *slash = length > 0 && folder[length - 1] != '/' ? "/" : "";
    SearchStatus status = SEARCH_GOES_ON;
    for (size_t i = 0; i < sizeof endings / sizeof *endings && status == SEARCH_GOES_ON; i++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%.*s%s%s%s", (int)length, folder, slash, name, endings[i]) >= PATH_MAX)
            return note_problem(file, path, strerror(ENAMETOOLONG), SEARCH_GOES_ON);
        status = try_path(path, file);
    }
    return status;
}

static SearchStatus try_beside(const char *importer, const char *name, ModuleFile *file) {
    const char *slash = strrchr(importer, '/');
    size_t length = slash ? (size_t)(slash - importer) + 1 : 0;
    return try_folder(importer, length, name, file);
}

// An empty entry is skipped, so that `TSL_PATH=$TSL_PATH:lib` does not bring in the current folder.
static SearchStatus try_listed_folders(const char *list, const char *name, ModuleFile *file) {
    SearchStatus status = SEARCH_GOES_ON;
    while (list && *list && status == SEARCH_GOES_ON) {
        size_t length = strcspn(list, ":");
        if (length > 0)
            status = try_folder(list, length, name, file);
        list += length;
        list += strspn(list, ":");
    }
    return status;
}

static SearchStatus try_own_modules(const char *name, ModuleFile *file) {
    char beside[PATH_MAX];
    const char *folder = ts_find_beside_program("modules", beside, sizeof beside) ? beside : PKGDATADIR "/modules";
    return try_folder(folder, strlen(folder), name, file);
}

bool search_module(const char *importer, const char *name, ModuleFile *file) {
    file->problem = NULL;
    if (*name == '/')
        return try_folder("", 0, name, file) == SEARCH_FOUND;
    SearchStatus status = try_beside(importer, name, file);
    if (status == SEARCH_GOES_ON)
        status = try_listed_folders(getenv("TSL_PATH"), name, file);
    if (status == SEARCH_GOES_ON)
        status = try_own_modules(name, file);
    return status == SEARCH_FOUND;
}
