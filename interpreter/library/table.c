// The names of the library, and the values that they stand for.
#include "interpreter/library/table.h"

#include <assert.h>
#include <string.h>

#include "interpreter/library/builtin.h"
#include "interpreter/library/signature.h"
#include "interpreter/values/record.h"
#include "interpreter/vm/state.h"

static int find(void *context, const char *name, size_t length) {
    const Vm *vm = context;
    return (int)layout_find(vm->library.ids.as.record->layout, name, length);
}

static const char *name_of(void *context, int id) {
    const Vm *vm = context;
    return record_key(vm->library.ids.as.record, (size_t)id)->bytes;
}

// A signature is parsed only when it is first needed, which keeps start-up short. NULL on failure.
static Builtin *library_builtin(Vm *vm, int id) {
    Library *library = &vm->library;
    assert(id >= 0 && id < library->table.count);
    if (!library->builtins[id]) {
        const LibraryRow *row = id < library->row_count ? library->rows[id] : NULL;
        library->builtins[id] = builtin_new(row, name_of(vm, id));
    }
    return library->builtins[id];
}

static const LibraryName *describe(void *context, int id) {
    const Builtin *builtin = library_builtin(context, id);
    if (!builtin)
        return NULL;
    return &builtin->info;
}

static bool add_rows(Library *library, const LibraryTopic *topic) {
    for (const LibraryRow *row = topic->rows; row < topic->rows + topic->count; row++) {
        library->rows[library->row_count++] = row;
        if (!record_set_bytes(&library->ids, row->signature, library_name_length(row), NONE))
            return false;
        if (library->ids.as.record->count < (size_t)library->row_count)
            return ts_fail("the library has a second row for `%s`", row->signature);
    }
    return true;
}

// A namespace has no row: `linalg` exists because `linalg.solve` does.
static bool add_namespaces(Library *library) {
    for (int id = 0; id < library->row_count; id++) {
        const Record *ids = library->ids.as.record;
        const char *name = record_key(ids, (size_t)id)->bytes;
        const char *dot = strchr(name, '.');
        if (!dot || layout_find(ids->layout, name, (size_t)(dot - name)) >= 0)
            continue;
        if (!record_set_bytes(&library->ids, name, (size_t)(dot - name), NONE))
            return false;
    }
    return true;
}

bool library_open(Vm *vm, const LibraryTopic *const *topics) {
    Library *library = &vm->library;
    library->topics = topics;
    library->ids = record_new();
    if (value_failed(library->ids))
        return false;
    size_t row_count = 0;
    for (int t = 0; topics[t]; t++)
        row_count += topics[t]->count;
    library->rows = ts_alloc_array(row_count, sizeof *library->rows);
    if (!library->rows)
        return false;
    for (int t = 0; topics[t]; t++)
        if (!add_rows(library, topics[t]))
            return false;
    if (!add_namespaces(library))
        return false;
    size_t count = library->ids.as.record->count;
    library->builtins = ts_alloc_zeroed(count, sizeof *library->builtins);
    if (!library->builtins)
        return false;
    library->table = (LibraryTable){vm, (int)count, find, name_of, describe};
    return true;
}

void library_close(Library *library) {
    for (int id = 0; id < library->table.count; id++)
        builtin_free(library->builtins[id]);
    ts_free(library->builtins);
    ts_free(library->rows);
    value_release(library->ids);
}

Value library_invoke(Vm *vm, int id, Value *given, size_t count, bool running) {
    const Builtin *builtin = library_builtin(vm, id);
    if (!builtin)
        return FAILED;
    return builtin_invoke(vm, builtin, given, count, running);
}

// A namespace is a module of the public names that start with its own.
static Value make_namespace(Vm *vm, const char *name) {
    Value members = record_new();
    if (value_failed(members))
        return FAILED;
    size_t length = strlen(name);
    for (int id = 0; id < vm->library.row_count; id++) {
        const char *full = name_of(vm, id);
        if (strncmp(full, name, length) != 0 || full[length] != '.')
            continue;
        const char *member = full + length + 1;
        if (*member != '_' && !record_set(&members, member, library_value(vm, id)))
            return value_abandon(members);
    }
    return (Value){.kind = VALUE_MODULE, .as = members.as};
}

Value library_value(Vm *vm, int id) {
    Builtin *builtin = library_builtin(vm, id);
    if (!builtin)
        return FAILED;
    if (builtin->info.kind == LIBRARY_FUNCTION)
        return (Value){.kind = VALUE_BUILTIN, .as.builtin = builtin};
    // A constant or a namespace is worked out once, when it is first used.
    if (builtin->value.kind == VALUE_ABSENT) {
        Value value =
            builtin->row ? builtin_invoke(vm, builtin, NULL, 0, true) : make_namespace(vm, builtin->info.name);
        if (value_failed(value))
            return FAILED;
        value_replace(&builtin->value, value);
    }
    return value_retain(builtin->value);
}
