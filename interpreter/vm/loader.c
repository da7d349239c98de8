// Compiles sources, and answers the compiler's questions about globals and imports.
#include "interpreter/vm/loader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interpreter/library/library.h"
#include "interpreter/values/closure.h"
#include "interpreter/values/record.h"
#include "interpreter/vm/state.h"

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
    const SessionInput *input = ((const Loader *)context)->input;
    if (input->messages)
        diagnostic_print(diagnostic, input->messages, input->color);
}

static bool is_global(void *context, const char *name, size_t length) {
    return layout_find(session_globals(((const Loader *)context)->vm)->layout, name, length) >= 0;
}

static const char *global_name(void *context, size_t index) {
    const Record *globals = session_globals(((const Loader *)context)->vm);
    return index < globals->count ? ts_string_bytes(record_key(globals, index)) : NULL;
}

static bool is_same_value(Value a, Value b) {
    return a.kind == b.kind && a.prototype == b.prototype &&
           (a.kind == VALUE_NONE || (a.kind == VALUE_DTYPE ? a.as.dtype == b.as.dtype : a.as.integer == b.as.integer));
}

// It tells of each function once.
static const char *stale_capture(void *context, const char *name, size_t length) {
    const Loader *loader = context;
    Record *globals = session_globals(loader->vm);
    Value function = globals->values[layout_find(globals->layout, name, length)];
    Routine *routine = function.kind == VALUE_CLOSURE ? closure_routine(function) : NULL;
    if (!routine || routine->warned_stale || !routine->prototype->captured_globals)
        return NULL;
    for (int i = 0; i < routine->prototype->capture_count; i++) {
        const char *captured = routine->prototype->captured_globals[i];
        const Value *now = captured ? record_find(globals, captured) : NULL;
        if (now && !is_same_value(*now, function.as.closure->captures[i])) {
            routine->warned_stale = !loader->input->check_only;
            return captured;
        }
    }
    return NULL;
}

static Import import(void *context, const Source *importer, const char *path);

static const char *library_name(void *context, int id) {
    const LibraryTable *table = library_table(context);
    return table->name(table->context, id);
}

static CompileStatus compile(Loader *loader, Unit *unit, SourceKind kind) {
    // A module means the same whoever imports it, so it sees no globals.
    bool module = kind == SOURCE_MODULE || kind == SOURCE_LIBRARY_MODULE;
    CompileOptions options = {.kind = kind,
                              .allocator = &allocator,
                              .library = library_table(loader->vm),
                              .context = loader,
                              .is_global = module ? NULL : is_global,
                              .global_name = module ? NULL : global_name,
                              .stale_capture = module ? NULL : stale_capture,
                              .report = report,
                              .import = import};
    CompileStatus status = COMPILE_OK;
    if (loader->input->dump_ast && !module)
        status = compile_dump_ast(&unit->source, &options, loader->input->dump_ast);
    if (status == COMPILE_OK)
        status = compile_source(&unit->source, &options, &unit->program);
    if (status == COMPILE_OK && !unit_prepare(loader->vm, unit))
        status = COMPILE_NO_MEMORY;
    if (status == COMPILE_OK && loader->input->dump_bytecode)
        bytecode_dump(unit->program, loader->input->dump_bytecode, library_name, loader->vm);
    return unit->status = status;
}

TS_PRINTF(2) static Import refuse(Loader *loader, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(loader->problem, sizeof loader->problem, format, arguments);
    va_end(arguments);
    return (Import){.status = COMPILE_REJECTED, .problem = loader->problem};
}

static bool read_source(int descriptor, Unit *unit) {
    size_t done = 0;
    for (ssize_t count = 1; count && done < unit->source.length; done += (size_t)count)
        if ((count = read(descriptor, unit_text(unit) + done, unit->source.length - done)) < 0)
            return false;
    unit->source.length = done;
    return true;
}

static Import import_file(Loader *loader, const char *name, int descriptor) {
    Vm *vm = loader->vm;
    struct stat file;
    if (descriptor < 0 || fstat(descriptor, &file) != 0)
        return refuse(loader, "cannot import \"%s\": %s", name, strerror(errno));
    if (!S_ISREG(file.st_mode) || file.st_size > SOURCE_MAX_LENGTH)
        return refuse(loader, "cannot import \"%s\": it is %s", name,
                      S_ISREG(file.st_mode) ? "too long" : "not a regular file");
    for (size_t i = loader->first_unit; i < vm->unit_count; i++) {
        const Unit *known = vm->units[i];
        if (known->device == file.st_dev && known->inode == file.st_ino)
            return known->status == COMPILE_UNFINISHED
                       ? refuse(loader, "import cycle: \"%s\" imports this file, directly or through others", name)
                       : (Import){.status = known->status, .module = (int)i, .program = known->program};
    }
    if (loader->depth >= MAX_IMPORT_DEPTH)
        return refuse(loader, "imports are nested more than %d deep", MAX_IMPORT_DEPTH);

    int number = (int)vm->unit_count;
    Unit *unit = unit_new(vm, name, (size_t)file.st_size);
    if (!unit)
        return (Import){.status = COMPILE_NO_MEMORY};
    if (!read_source(descriptor, unit))
        return refuse(loader, "cannot import \"%s\": %s", name, strerror(errno));
    unit->device = file.st_dev;
    unit->inode = file.st_ino;
    loader->depth++;
    CompileStatus status = compile(loader, unit, SOURCE_MODULE);
    loader->depth--;
    return (Import){.status = status, .module = number, .program = unit->program};
}

static Import import(void *context, const Source *importer, const char *path) {
    const char *slash = *path == '/' ? NULL : strrchr(importer->name, '/');
    size_t folder = slash ? (size_t)(slash - importer->name) + 1 : 0;
    String *name = ts_string_new(NULL, folder + strlen(path));
    if (!name)
        return (Import){.status = COMPILE_NO_MEMORY};
    memcpy(name->bytes, importer->name, folder);
    strcpy(name->bytes + folder, path);
    int descriptor = open(name->bytes, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    Import result = import_file(context, name->bytes, descriptor);
    if (descriptor >= 0)
        close(descriptor);
    ts_string_release(name);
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
    SessionInput input = {
        .path = script->path, .text = script->text, .length = strlen(script->text), .messages = stderr};
    bool rejected;
    Unit *unit = load(vm, &input, SOURCE_LIBRARY_MODULE, script, &rejected);
    return rejected ? ts_fail_null("the library's %s does not compile", script->path) : unit;
}
