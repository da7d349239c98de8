#include "interpreter/cli/repl/repl.h"

#include <assert.h>

#include "config.h"
#include "interpreter/cli/repl/commands.h"
#include "interpreter/cli/repl/entries.h"
#include "interpreter/cli/repl/lines.h"
#include "interpreter/cli/run.h"
#include "interpreter/cli/streams.h"
#include "interpreter/values/record.h"

void repl_complain(Repl *repl) {
    run_complain(STATUS_ERROR);
    repl->failed = true;
}

void repl_report(Repl *repl) {
    int status;
    repl->over = session_exited(repl->vm, &status);
    repl->failed = true;
    ts_interrupt(false);
    status = run_report(repl->vm);
    // Only what ends the REPL sets its status.
    if (repl->over || streams_output()->error)
        repl->status = status;
}

Value repl_evaluate(Repl *repl, SessionInput input) {
    input.dump_plans = repl->dump_plans;
    Value result;
    SessionOutcome outcome = session_run(repl->vm, &input, &result);
    if (outcome == SESSION_FAILED)
        repl_report(repl);
    repl->failed = outcome != SESSION_DONE;
    return repl->failed ? FAILED : result;
}

SessionInput repl_input(const char *path, const char *text, size_t length) {
    return (SessionInput){.path = path ? path : "<repl>", .text = text, .length = length, .interactive = true};
}

static bool has_result(Value result) {
    return !value_failed(result) && result.kind != VALUE_NONE;
}

void repl_present(Repl *repl, Value result) {
    if (lines_are_edited())
        console_finish_line(streams_console());
    if (!has_result(result))
        return;
    bool ok = session_bind(repl->vm, "_", value_retain(result));
    if (ok)
        ok = repl->write_result(repl->vm, result);
    if (!ok)
        repl_report(repl);
    value_release(result);
}

static size_t trimmed_length(const char *start, const char *end) {
    while (end > start && strchr(" \t\r\n", end[-1]))
        end--;
    return (size_t)(end - start);
}

// As in `exit` or `exit()`.
static bool is_name_or_call(const char *text, size_t length, const char *name) {
    size_t name_length = strlen(name);
    if (strncmp(text, name, name_length) != 0)
        return false;
    return length == name_length || (length == name_length + 2 && strncmp(text + name_length, "()", 2) == 0);
}

// Whether an entry is one of Python's ways to leave, none of which would do anything else here.
static bool asks_to_leave(const Repl *repl, const char *text, size_t length) {
    static const char *const names[] = {"exit", "quit"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (is_name_or_call(text, length, names[i]))
            return !record_find(session_globals(repl->vm), names[i]);
    return false;
}

// After `x = randn([3])`, the entry `x` shows numbers, which would make `x` look like a tensor.
static void explain_named_action(const Repl *repl, const char *text, size_t length) {
    const Record *globals = session_globals(repl->vm);
    int64_t position = layout_find(globals->layout, text, length);
    if (position >= 0 && value_is_action(globals->values[position]))
        fprintf(streams_console()->message_stream,
                "note: `%.*s` is an action, and this entry ran it; to keep a result, bind it with `<-`\n", (int)length,
                text);
}

// `first` is where the code starts, after blanks and comments.
static void run_code(Repl *repl, const char *text, size_t length, const char *first) {
    size_t code_length = trimmed_length(first, text + length);
    if (asks_to_leave(repl, first, code_length)) {
        repl->over = true;
        return;
    }
    Value result = repl_evaluate(repl, repl_input(NULL, text, length));
    bool shown = has_result(result);
    repl_present(repl, result);
    if (shown && lines_are_edited() && !repl->failed)
        explain_named_action(repl, first, code_length);
}

static void run_entry(Repl *repl, const char *text, size_t length) {
    const char *first = entry_skip_blanks(text);
    repl->failed = false;
    if (first >= text + length)
        return;
    console_forget_warnings(streams_console());
    if (*first == ':')
        command_run(repl, first + 1, trimmed_length(first + 1, text + length));
    else
        run_code(repl, text, length, first);
    if (!streams_output()->error)
        ts_sink_flush(streams_output());
}

static bool is_valid_program(Repl *repl, const char *text, size_t length) {
    SessionInput input = repl_input(NULL, text, length);
    input.check_only = true;
    input.quiet = true;
    Value nothing;
    bool valid = session_run(repl->vm, &input, &nothing) == SESSION_DONE;
    vm_clear_error(repl->vm);
    return valid;
}

// A pasted script runs as one program. Any other paste, such as several expressions, runs as if it had been typed, up
// to its first error.
static void run_text(Repl *repl, const char *text, size_t length) {
    bool has_nul = strlen(text) < length;
    if (entry_length(text) == length || has_nul || is_valid_program(repl, text, length)) {
        run_entry(repl, text, length);
        return;
    }
    do {
        length = entry_length(text);
        run_entry(repl, text, length);
        text += length;
    } while (*text && !repl->failed && !repl->over);
}

// The input may end inside an entry. That entry is run all the same, so that the user learns what it lacks.
static LineOutcome read_entry(Sink *entry) {
    LineOutcome outcome = lines_read("tsl> ", entry);
    while (outcome == LINE_READ && ts_sink_cstring(entry)) {
        if (!entry_goes_on(entry->data, entry->length, lines_waiting()))
            break;
        outcome = lines_read("...> ", entry);
        if (outcome == LINE_END)
            return LINE_READ;
    }
    return outcome;
}

static void run_typed(Repl *repl, Sink *entry) {
    if (!ts_sink_cstring(entry)) {
        repl_complain(repl);
        return;
    }
    // Take off the newline that lines_read added.
    assert(entry->length > 0);
    entry->length--;
    entry->data[entry->length] = '\0';
    bool is_blank = entry->data[strspn(entry->data, " \t\n")] == '\0';
    if (!is_blank)
        lines_remember(entry->data);
    run_text(repl, entry->data, entry->length);
}

int repl_run(Vm *vm, ResultWriter *write_result, const Record *bindings, bool greet, bool dump_plans) {
    if (!lines_begin(vm))
        return run_complain(STATUS_ERROR);
    Repl repl = {.vm = vm, .write_result = write_result, .bindings = bindings, .dump_plans = dump_plans};
    if (greet && lines_are_edited())
        fputs("tsl " PACKAGE_VERSION ". Type :help for help, and Ctrl-D to leave.\n",
              streams_console()->message_stream);
    while (!repl.over && !streams_output()->error) {
        ts_interrupt(false);
        console_finish_line(streams_console());
        Sink entry = {0};
        LineOutcome outcome = read_entry(&entry);
        if (outcome == LINE_READ)
            run_typed(&repl, &entry);
        else if (outcome == LINE_END)
            repl.over = true;
        ts_sink_free(&entry);
    }
    lines_end();
    return repl.status;
}
