// The names of the library, and the values that they stand for.
#include "interpreter/library/table.h"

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

static const Builtin *library_builtin(Vm *vm, int id) {
    Library *library = &vm->library;
    if (!library->builtins[id])
        library->builtins[id] = builtin_new(id < library->row_count ? library->rows[id] : NULL, name_of(vm, id));
    return library->builtins[id];
}

static const LibraryName *describe(void *context, int id) {
    const Builtin *builtin = library_builtin(context, id);
    return builtin ? &builtin->info : NULL;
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

static bool add_namespaces(Library *library) {
    for (int id = 0; id < library->row_count; id++) {
        const char *name = library->rows[id]->signature;
        size_t length = strcspn(name, ".(");
        if (name[length] == '.' && layout_find(library->ids.as.record->layout, name, length) < 0 &&
            !record_set_bytes(&library->ids, name, length, NONE))
            return false;
    }
    return true;
}

bool library_open(Vm *vm, const LibraryTopic *const *topics) {
    Library *library = &vm->library;
    size_t rows = 0;
    for (int t = 0; topics[t]; t++)
        rows += topics[t]->count;
    library->ids = record_new();
    bool ok = !value_failed(library->ids) && (library->rows = ts_alloc_array(rows, sizeof *library->rows));
    for (int t = 0; ok && topics[t]; t++)
        ok = add_rows(library, topics[t]);
    if (!ok || !add_namespaces(library))
        return false;
    size_t count = library->ids.as.record->count;
    if (!(library->builtins = ts_alloc_zeroed(count, sizeof *library->builtins)))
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
    return builtin ? builtin_invoke(vm, builtin, given, count, running) : FAILED;
}

static Value make_namespace(Vm *vm, const char *name) {
    Value members = record_new();
    size_t length = strlen(name);
    for (int id = 0; !value_failed(members) && id < vm->library.row_count; id++) {
        const char *member = name_of(vm, id);
        if (!strncmp(member, name, length) && member[length] == '.' && member[length + 1] != '_' &&
            !record_set(&members, member + length + 1, library_value(vm, id)))
            value_replace(&members, FAILED);
    }
    return value_failed(members) ? FAILED : (Value){.kind = VALUE_MODULE, .as = members.as};
}

// Stores a value that is worked out only once, and lends it back.
static Value remember(Builtin *builtin, Value value) {
    if (!value_failed(value))
        value_replace(&builtin->value, value);
    return value;
}

Value library_value(Vm *vm, int id) {
    if (!library_builtin(vm, id))
        return FAILED;
    Builtin *builtin = vm->library.builtins[id];
    if (builtin->info.kind == LIBRARY_FUNCTION)
        return (Value){.kind = VALUE_BUILTIN, .as.builtin = builtin};
    if (builtin->value.kind != VALUE_ABSENT)
        return value_retain(builtin->value);
    return value_retain(remember(builtin, builtin->row ? builtin_invoke(vm, builtin, NULL, 0, true)
                                                       : make_namespace(vm, builtin->info.name)));
}
