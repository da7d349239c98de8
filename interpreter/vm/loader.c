// Compiles sources, and answers the compiler's questions about globals and imports.
#include "interpreter/vm/loader.h"

#include <assert.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interpreter/library/library.h"
#include "interpreter/values/closure.h"
#include "interpreter/values/record.h"
#include "interpreter/vm/search.h"
#include "interpreter/vm/state.h"
#include "lang/emit/listing.h"

enum { MAX_IMPORT_DEPTH = 200, MAX_PROBLEM_BYTES = 1024 };

static const Allocator allocator = {ts_realloc, ts_free};

// One program with its imports.
typedef struct {
    Vm *vm;
    const SessionInput *input;
    size_t first_unit; // earlier units are not reused, since their files may have changed
    int depth;
    char problem[MAX_PROBLEM_BYTES];
} Loader;

static void report(void *context, const Diagnostic *diagnostic) {
    const Loader *loader = context;
    if (!loader->input->quiet)
        console_report(vm_console(loader->vm), diagnostic);
}

static bool is_global(void *context, const char *name, size_t length) {
    return layout_find(session_globals(((const Loader *)context)->vm)->layout, name, length) >= 0;
}

static const char *global_name(void *context, size_t index) {
    const Record *globals = session_globals(((const Loader *)context)->vm);
    if (index >= globals->count)
        return NULL;
    return ts_string_bytes(record_key(globals, index));
}

// A function is reported only the first time that an entry which is to run uses it.
static const char *stale_capture(void *context, const char *name, size_t length) {
    const Loader *loader = context;
    Record *globals = session_globals(loader->vm);
    int64_t position = layout_find(globals->layout, name, length);
    assert(position >= 0); // The compiler asks only about names for which is_global held.
    Value function = globals->values[position];
    if (function.kind != VALUE_CLOSURE)
        return NULL;
    Routine *routine = closure_routine(function);
    if (routine->warned_stale || !routine->prototype->captured_globals)
        return NULL;
    for (int i = 0; i < routine->prototype->capture_count; i++) {
        const char *captured = routine->prototype->captured_globals[i];
        if (!captured)
            continue;
        const Value *now = record_find(globals, captured);
        if (now && !value_is_identical(*now, function.as.closure->captures[i])) {
            routine->warned_stale = !loader->input->check_only;
            return captured;
        }
    }
    return NULL;
}

static Import import(void *context, const Source *importer, const char *name);

static const char *library_name(void *context, int id) {
    const LibraryTable *table = library_table(context);
    return table->name(table->context, id);
}

static CompileStatus compile(Loader *loader, Unit *unit, SourceKind kind) {
    CompileOptions options = {.kind = kind,
                              .allocator = &allocator,
                              .library = library_table(loader->vm),
                              .context = loader,
                              .report = report,
                              .import = import};
    // A module means the same whoever imports it, so it sees no globals.
    bool is_module = kind == SOURCE_MODULE || kind == SOURCE_LIBRARY_MODULE;
    if (!is_module) {
        options.is_global = is_global;
        options.global_name = global_name;
        options.stale_capture = stale_capture;
    }
    FILE *listing = vm_console(loader->vm)->message_stream;
    CompileStatus status = COMPILE_OK;
    if (loader->input->dump_ast && !is_module)
        status = compile_dump_ast(&unit->source, &options, listing);
    if (status == COMPILE_OK)
        status = compile_source(&unit->source, &options, &unit->program);
    if (status == COMPILE_OK && !unit_prepare(loader->vm, unit))
        status = COMPILE_NO_MEMORY;
    if (status == COMPILE_OK && loader->input->dump_bytecode)
        bytecode_dump(unit->program, listing, library_name, loader->vm);
    unit->status = status;
    return status;
}

TS_PRINTF(2) static Import reject_import(Loader *loader, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(loader->problem, sizeof loader->problem, format, arguments);
    va_end(arguments);
    return (Import){.status = COMPILE_REJECTED, .problem = loader->problem};
}

// A file that has shrunk since it was measured is read as far as it goes.
static bool read_source(int descriptor, Unit *unit) {
    size_t done = 0;
    while (done < unit->source.length) {
        ssize_t count = read(descriptor, unit_text(unit) + done, unit->source.length - done);
        if (count < 0)
            return false;
        if (count == 0)
            break;
        done += (size_t)count;
    }
    unit->source.length = done;
    return true;
}

// The number of the unit that this program has already loaded from a file, by whatever path, or -1.
static int find_loaded(const Loader *loader, const struct stat *file) {
    const Vm *vm = loader->vm;
    for (size_t i = loader->first_unit; i < vm->unit_count; i++)
        if (vm->units[i]->device == file->st_dev && vm->units[i]->inode == file->st_ino)
            return (int)i;
    return -1;
}

static Import import_new_file(Loader *loader, const ModuleFile *file) {
    if (loader->depth >= MAX_IMPORT_DEPTH)
        return reject_import(loader, "imports are nested more than %d deep", MAX_IMPORT_DEPTH);
    int number = (int)loader->vm->unit_count;
    Unit *unit = unit_new(loader->vm, file->path, (size_t)file->status.st_size);
    if (!unit)
        return (Import){.status = COMPILE_NO_MEMORY};
    if (!read_source(file->descriptor, unit))
        return reject_import(loader, "cannot import \"%s\": %s", file->path, strerror(errno));
    unit->device = file->status.st_dev;
    unit->inode = file->status.st_ino;
    loader->depth++;
    CompileStatus status = compile(loader, unit, SOURCE_MODULE);
    loader->depth--;
    return (Import){.status = status, .module = number, .program = unit->program};
}

static Import import_file(Loader *loader, const ModuleFile *file) {
    if (file->status.st_size > SOURCE_MAX_LENGTH)
        return reject_import(loader, "cannot import \"%s\": it is too long", file->path);
    int number = find_loaded(loader, &file->status);
    if (number < 0)
        return import_new_file(loader, file);
    const Unit *known = loader->vm->units[number];
    if (known->status == COMPILE_UNFINISHED)
        return reject_import(loader, "import cycle: \"%s\" imports this file, directly or through others", file->path);
    return (Import){.status = known->status, .module = number, .program = known->program};
}

static Import reject_missing(Loader *loader, const char *name, const ModuleFile *file) {
    if (file->problem)
        return reject_import(loader, "cannot import \"%s\": %s", file->path, file->problem);
    Import import = reject_import(loader, "cannot import \"%s\": %s", name, strerror(ENOENT));
    if (*name != '/')
        import.hint = "a module is looked for beside this file, in the folders of TSL_PATH, and among those of tsl";
    return import;
}

static Import import(void *context, const Source *importer, const char *name) {
    // It is too large for the stack, where imports nest.
    ModuleFile *file = ts_alloc(sizeof *file);
    if (!file)
        return (Import){.status = COMPILE_NO_MEMORY};
    Import result;
    if (search_module(importer->name, name, file)) {
        result = import_file(context, file);
        close(file->descriptor);
    } else {
        result = reject_missing(context, name, file);
    }
    ts_free(file);
    return result;
}

static Unit *load(Vm *vm, const SessionInput *input, SourceKind kind, const LibraryScript *script, bool *rejected) {
    Loader loader = {.vm = vm, .input = input, .first_unit = vm->unit_count};
    *rejected = false;
    Unit *unit = unit_new(vm, input->path, input->length);
    if (!unit)
        return NULL;
    memcpy(unit_text(unit), input->text, input->length);
    unit->script = script;
    // Knowing the program's own file lets a module that imports it be reported as a cycle.
    struct stat file;
    if (!script && stat(input->path, &file) == 0) {
        unit->device = file.st_dev;
        unit->inode = file.st_ino;
    }
    CompileStatus status = compile(&loader, unit, kind);
    if (status == COMPILE_UNFINISHED)
        report(&loader, &(Diagnostic){.source = &unit->source,
                                      .span = {(uint32_t)input->length, 0},
                                      .cause = "the entry ends too soon"});
    if (status == COMPILE_OK)
        return unit;
    *rejected = status != COMPILE_NO_MEMORY;
    unit_unload_from(vm, loader.first_unit, true);
    return NULL;
}

Unit *loader_compile(Vm *vm, const SessionInput *input, bool *rejected) {
    return load(vm, input, input->interactive ? SOURCE_ENTRY : SOURCE_PROGRAM, NULL, rejected);
}

Unit *loader_script(Vm *vm, const LibraryScript *script) {
    for (size_t i = vm->unit_count; i-- > 0;)
        if (vm->units[i]->script == script)
            return vm->units[i];
    SessionInput input = {.path = script->path, .text = script->text, .length = strlen(script->text)};
    bool rejected;
    Unit *unit = load(vm, &input, SOURCE_LIBRARY_MODULE, script, &rejected);
    if (rejected)
        return ts_fail_null("the library's %s does not compile", script->path);
    return unit;
}
