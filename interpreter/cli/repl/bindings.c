#include "interpreter/cli/repl/bindings.h"

#include <stdio.h>

#include "interpreter/display/pretty.h"
#include "interpreter/display/show.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tree.h"
#include "interpreter/vm/session.h"
#include "interpreter/vm/unit.h"

enum { MAX_NAME = 256, INDENT = 2, GAP = 2 };

// A field of `owner`, or without one a name of the user's.
static Value look_up(Vm *vm, Value owner, const char *text, size_t length) {
    char name[MAX_NAME];
    snprintf(name, sizeof name, "%.*s", (int)length, text);
    if (owner.kind != VALUE_ABSENT)
        return vm_field(vm, owner, name);
    const Value *global = record_find(session_globals(vm), name);
    return global ? value_retain(*global) : FAILED;
}

Value bindings_find(Vm *vm, const char *start, const char *end) {
    Value value = ABSENT;
    for (const char *at = start; at < end;) {
        const char *dot = memchr(at, '.', (size_t)(end - at));
        const char *name_end = dot ? dot : end;
        value_replace(&value, look_up(vm, value, at, (size_t)(name_end - at)));
        if (value_failed(value)) {
            vm_clear_error(vm);
            return ABSENT;
        }
        at = name_end + 1;
    }
    return value;
}

static const char *describe_effect(const LibraryName *info) {
    if (info->effect == EFFECT_PURE)
        return "pure";
    return info->effect == EFFECT_ACTION ? "which gives a Build action" : "which may give a Build action";
}

// For a tensor, a tuple or a record.
static void write_data_type(Sink *out, Value value) {
    int64_t rows;
    ts_sink_text(out, value_type(value));
    ts_sink_text(out, table_length(value, &rows) ? " (table) " : " ");
    pretty_write_type(out, value);
    bool is_boxed = value.kind == VALUE_TENSOR;
    if (value.kind == VALUE_INT || value.kind == VALUE_FLOAT || (is_boxed && value.as.tensor->weak))
        ts_sink_text(out, ", weak");
    if (is_boxed && value.as.tensor->symbolic)
        ts_sink_text(out, ", with no value yet");
}

void bindings_write_type(Sink *out, Value value) {
    if (value.kind == VALUE_BUILTIN) {
        const LibraryName *info = &value.as.builtin->info;
        ts_sink_printf(out, "function %s, %s", info->text, describe_effect(info));
    } else if (value_is_tensor(value) || !tree_is_leaf(value)) {
        write_data_type(out, value);
    } else if (value_is_action(value)) {
        ts_sink_text(out, "Build, an action whose effect happens each time it is run with `!` or `<-`");
    } else if (value.kind == VALUE_CLOSURE || value.kind == VALUE_NATIVE || value.kind == VALUE_REF) {
        BriefText shown = show_brief(value);
        ts_sink_printf(out, "%.*s", (int)strlen(shown.text) - 2, shown.text + 1); // without its angle brackets
    } else {
        ts_sink_text(out, value_type(value));
    }
    ts_sink_byte(out, '\n');
}

// A source may hold control characters, which must not reach the terminal.
static void write_source(Sink *out, const Source *source, SourceSpan span, int room) {
    terminal_write_visible(out, source->text + span.offset, span.length, 0, room);
}

static void write_signature(Sink *out, const char *name, Value function, const Terminal *terminal) {
    const Routine *routine = closure_routine(function);
    terminal_ink(terminal, out, INK_BOLD);
    ts_sink_printf(out, "%s(", name);
    for (int i = 0; i < routine->prototype->parameter_count; i++) {
        if (i > 0)
            ts_sink_text(out, ", ");
        write_source(out, routine_source(routine), routine->prototype->parameters[i].span, INT16_MAX);
    }
    ts_sink_byte(out, ')');
    terminal_ink(terminal, out, INK_PLAIN);
    ts_sink_byte(out, '\n');
}

static void write_documentation(Sink *out, Documentation documentation) {
    ts_sink_byte(out, '\n');
    for (SourceSpan line; documentation_next_line(&documentation, &line);) {
        if (line.length > 0)
            ts_sink_repeat(out, ' ', INDENT);
        write_source(out, documentation.source, line, INT16_MAX);
        ts_sink_byte(out, '\n');
    }
}

static Documentation documentation_of(Vm *vm, const char *name, Value value) {
    const char *dot = strrchr(name, '.');
    Value owner = dot ? bindings_find(vm, name, dot) : ABSENT;
    Documentation documentation = session_function_documentation(value);
    if (owner.kind == VALUE_MODULE) {
        int64_t position = layout_find(owner.as.record->layout, dot + 1, strlen(dot + 1));
        if (position >= 0)
            documentation = session_export_documentation(vm, owner, (size_t)position);
    }
    value_release(owner);
    return documentation;
}

bool bindings_explain(Sink *out, Vm *vm, const char *name, const Terminal *terminal) {
    Value value = bindings_find(vm, name, name + strlen(name));
    if (value.kind == VALUE_ABSENT)
        return false;
    Documentation documentation = documentation_of(vm, name, value);
    bool is_documented = documentation.lines.length > 0;
    if (value.kind == VALUE_CLOSURE && (is_documented || strchr(name, '.'))) {
        write_signature(out, name, value, terminal);
    } else {
        ts_sink_printf(out, "`%s` is bound here: ", name);
        bindings_write_type(out, value);
    }
    if (is_documented)
        write_documentation(out, documentation);
    if (value.kind == VALUE_MODULE) {
        ts_sink_byte(out, '\n');
        bindings_list_module(out, vm, value, "", terminal);
    }
    value_release(value);
    return true;
}

bool bindings_has_documentation(const Vm *vm, Value module) {
    for (size_t i = 0; module.kind == VALUE_MODULE && i < module.as.record->count; i++)
        if (session_export_documentation(vm, module, i).lines.length > 0)
            return true;
    return false;
}

static bool has_prefix(const String *name, const char *prefix) {
    return strncmp(ts_string_bytes(name), prefix, strlen(prefix)) == 0;
}

void bindings_list_module(Sink *out, const Vm *vm, Value module, const char *prefix, const Terminal *terminal) {
    const Record *names = module.as.record;
    int widest = 0;
    for (size_t i = 0; i < names->count; i++)
        if (has_prefix(record_key(names, i), prefix))
            widest = (int)ts_max(widest, (int64_t)ts_string_length(record_key(names, i)));
    int room = terminal->columns - 1 - INDENT - widest - GAP;
    for (size_t i = 0; i < names->count; i++) {
        const String *name = record_key(names, i);
        if (!has_prefix(name, prefix))
            continue;
        ts_sink_repeat(out, ' ', INDENT);
        int width = terminal_write_visible(out, ts_string_bytes(name), ts_string_length(name), 0, INT16_MAX);
        Documentation documentation = session_export_documentation(vm, module, i);
        SourceSpan summary;
        if (room > 0 && documentation_next_line(&documentation, &summary)) {
            terminal_repeat(out, " ", widest - width + GAP);
            write_source(out, documentation.source, summary, room);
        }
        ts_sink_byte(out, '\n');
    }
}
