// The REPL's loop and its commands.
#include "interpreter/cli/repl.h"

#include <stdlib.h>
#include <unistd.h>

#include "config.h"
#include "interpreter/cli/entries.h"
#include "interpreter/cli/help.h"
#include "interpreter/cli/lines.h"
#include "interpreter/cli/run.h"
#include "interpreter/display/pretty.h"
#include "interpreter/display/show.h"
#include "interpreter/display/status_line.h"
#include "interpreter/values/tree.h"
#include "lang/hints/suggest.h"
#include "stdlib/files/output.h"
#include "tensor/core/machine.h"
#include "tensor/core/utf8.h"

static const char entry_name[] = "<repl>";

struct Repl {
    Vm *vm;
    const Record *bindings;
    bool edited;
    bool failed; // the latest entry did
    bool over;
    int status;
};

static void complain(Repl *repl) {
    run_complain(STATUS_ERROR);
    repl->failed = true;
}

static void report(Repl *repl) {
    int status;
    repl->over = session_exited(repl->vm, &status);
    repl->failed = true;
    ts_interrupt(false);
    status = run_report(repl->vm);
    if (repl->over || ts_stdout()->error)
        repl->status = status;
}

// Gives FAILED once the user has been told why.
static Value evaluate(Repl *repl, SessionInput input) {
    Value result;
    SessionOutcome outcome = session_run(repl->vm, &input, &result);
    if (outcome == SESSION_FAILED)
        report(repl);
    repl->failed = outcome != SESSION_DONE;
    return repl->failed ? FAILED : result;
}

static SessionInput entry_input(const char *path, const char *text, size_t length) {
    SessionInput input = run_input(path, text, length);
    input.interactive = true;
    return input;
}

// Takes the result over.
static void present(Repl *repl, Value result) {
    if (repl->edited)
        status_line_finish();
    if (!value_failed(result) && result.kind != VALUE_NONE &&
        !(session_bind(repl->vm, "_", value_retain(result)) && output_write(repl->vm, result)))
        report(repl);
    value_release(result);
}

static void list_commands(Sink *out, const Terminal *terminal) {
    enum { SUMMARY_COLUMN = 16 };
    for (const ReplCommand *command = repl_commands; command->name; command++) {
        ts_sink_printf(out, "  :%s %-*s", command->name, SUMMARY_COLUMN - 4 - (int)strlen(command->name),
                       command->argument);
        help_write_wrapped(out, command->summary, SUMMARY_COLUMN, terminal);
    }
    ts_sink_byte(out, '\n');
    help_write_wrapped(out,
                       "`_` is the last result. Tab completes names, fields, argument names and paths, and Ctrl-R "
                       "searches the history. Ctrl-C drops the line or stops the computation, and keeps every binding.",
                       0, terminal);
}

// Writes what is known of a value without reading its data or running it.
static void write_type(Sink *out, Value value) {
    int64_t rows;
    if (value.kind == VALUE_BUILTIN) {
        const LibraryName *info = &value.as.builtin->info;
        ts_sink_printf(out, "function %s, %s", info->text,
                       info->effect == EFFECT_PURE     ? "pure"
                       : info->effect == EFFECT_ACTION ? "which gives a Build action"
                                                       : "which may give a Build action");
    } else if (value_is_tensor(value) || !tree_is_leaf(value)) {
        ts_sink_printf(out, "%s%s ", value_type(value), table_length(value, &rows) ? " (table)" : "");
        pretty_write_type(out, value);
        if (value.kind == VALUE_INT || value.kind == VALUE_FLOAT ||
            (value.kind == VALUE_TENSOR && value.as.tensor->weak))
            ts_sink_text(out, ", weak");
        if (value.kind == VALUE_TENSOR && value.as.tensor->symbolic)
            ts_sink_text(out, ", with no value yet");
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

static void command_help(Repl *repl, const char *name) {
    Terminal terminal = terminal_of(STDOUT_FILENO);
    const Value *own = record_find(session_globals(repl->vm), name);
    if (!*name) {
        list_commands(ts_stdout(), &terminal);
        return;
    }
    if (own) {
        ts_sink_printf(ts_stdout(), "`%s` is bound here: ", name);
        write_type(ts_stdout(), *own);
    }
    if (!help_write(ts_stdout(), name, &terminal) && !own)
        complain(repl);
}

static void command_type(Repl *repl, const char *expression) {
    SessionInput input = entry_input(entry_name, expression, strlen(expression));
    input.keep_action = true;
    Value value = evaluate(repl, input);
    if (!value_failed(value))
        write_type(ts_stdout(), value);
    value_release(value);
}

static void command_time(Repl *repl, const char *expression) {
    double start = ts_now();
    Value value = evaluate(repl, entry_input(entry_name, expression, strlen(expression)));
    if (value_failed(value))
        return;
    bool computed = tree_force(value);
    // A dataset does its work while it is written.
    double seconds = ts_now() - start;
    if (computed)
        present(repl, value_retain(value));
    else
        report(repl);
    seconds = value_is_dataset(value) ? ts_now() - start : seconds;
    value_release(value);
    if (!repl->failed)
        ts_sink_printf(ts_stdout(), seconds < 1 ? "time: %.3f ms\n" : "time: %.3f s\n",
                       seconds < 1 ? seconds * 1e3 : seconds);
}

static void command_vars(Repl *repl, const char *nothing) {
    (void)nothing;
    const Record *globals = session_globals(repl->vm);
    int64_t widest = 0;
    for (size_t i = 0; i < globals->count; i++)
        widest = ts_max(widest, (int64_t)ts_string_length(record_key(globals, i)));
    for (size_t i = 0; i < globals->count; i++) {
        const String *name = record_key(globals, i);
        int width = terminal_write_visible(ts_stdout(), ts_string_bytes(name), ts_string_length(name), 0, INT16_MAX);
        terminal_repeat(ts_stdout(), " ", (int)widest - width + 2);
        write_type(ts_stdout(), globals->values[i]);
    }
}

static void command_load(Repl *repl, const char *argument) {
    size_t length = strlen(argument),
           quoted = length > 2 && strchr("\"'", argument[0]) && argument[length - 1] == argument[0];
    Sink path = {0}, text = {0};
    const char *home = strncmp(argument, "~/", 2) == 0 ? getenv("HOME") : NULL;
    size_t skipped = quoted || home;
    ts_sink_text(&path, home ? home : "");
    ts_sink_write(&path, argument + skipped, length - skipped - quoted);
    if (ts_sink_cstring(&path) && run_read_source(path.data, &text))
        present(repl, evaluate(repl, entry_input(path.data, text.data, text.length)));
    else
        complain(repl);
    ts_sink_free(&path);
    ts_sink_free(&text);
}

static void command_reset(Repl *repl, const char *nothing) {
    (void)nothing;
    session_reset(repl->vm);
    ts_memory_trim();
    if (!run_bind_all(repl->vm, repl->bindings))
        complain(repl);
}

static void command_quit(Repl *repl, const char *nothing) {
    (void)nothing;
    repl->over = true;
}

const ReplCommand repl_commands[] = {
    {"help", "[NAME]",
     "Explains a function, a namespace or a keyword. `:help library` lists the names, and `:help language` is a quick "
     "tour.",
     command_help},
    {"type", "EXPR", "Shows the kind, dtype, shape and effect. An action is not run.", command_type},
    {"time", "EXPR", "Computes the result in full, and shows how long that took.", command_time},
    {"vars", "", "Lists the names that are bound.", command_vars},
    {"load", "FILE", "Runs a script, and keeps its names.", command_load},
    {"reset", "", "Forgets every name but those from the command line.", command_reset},
    {"quit", "", "Leaves, as Ctrl-D does.", command_quit},
    {0},
};

// A command may be shortened to any start that no other has.
static const ReplCommand *find_command(const char *name, size_t length) {
    const ReplCommand *found = NULL;
    Suggestion nearest = suggest_begin(name, length);
    for (const ReplCommand *command = repl_commands; command->name; command++) {
        suggest_offer(&nearest, command->name, strlen(command->name));
        if (length == 0 || strncmp(command->name, name, length) != 0)
            continue;
        if (found)
            return ts_fail_null("`:%.*s` could be `:%s` or `:%s`", (int)length, name, found->name, command->name);
        found = command;
    }
    if (!found && nearest.best)
        return ts_fail_null("there is no command `:%s`; did you mean `:%s`?", TS_ESCAPE(name, length), nearest.best);
    return found ? found : ts_fail_null("there is no command `:%s`; `:help` lists them", TS_ESCAPE(name, length));
}

static bool check_argument(const ReplCommand *command, const char *argument) {
    if (!*argument && command->argument[0] && command->argument[0] != '[')
        return ts_fail("`:%s` needs an argument: `:%s %s`", command->name, command->name, command->argument);
    return !*argument || command->argument[0] || ts_fail("`:%s` takes no argument", command->name);
}

static size_t trimmed_length(const char *start, const char *end) {
    while (end > start && strchr(" \t\r\n", end[-1]))
        end--;
    return (size_t)(end - start);
}

static void run_command(Repl *repl, const char *name, const char *end) {
    size_t length = strcspn(name, " \t\r\n");
    const char *start = name + length + strspn(name + length, " \t");
    Sink argument = {0};
    ts_sink_write(&argument, start, trimmed_length(start, end));
    const ReplCommand *command = find_command(name, length);
    if (command && ts_sink_cstring(&argument) && check_argument(command, argument.data))
        command->run(repl, argument.data);
    else
        complain(repl);
    ts_sink_free(&argument);
}

// Whether an entry is one of Python's ways to leave, none of which would do anything else here.
static bool asks_to_leave(const Repl *repl, const char *text, size_t length) {
    enum { WORD = 4 };
    bool is_exit = strncmp(text, "exit", WORD) == 0;
    return (is_exit || strncmp(text, "quit", WORD) == 0) &&
           (length == WORD || (length == WORD + 2 && strncmp(text + WORD, "()", 2) == 0)) &&
           !record_find(session_globals(repl->vm), is_exit ? "exit" : "quit");
}

// After `x = randn([3])`, the entry `x` shows numbers, which would make `x` look like a tensor.
static void explain_named_action(const Repl *repl, const char *text, size_t length) {
    const Record *globals = session_globals(repl->vm);
    int64_t position = layout_find(globals->layout, text, length);
    if (position >= 0 && value_is_action(globals->values[position]))
        fprintf(stderr, "note: `%.*s` is an action, and this entry ran it; to keep a result, bind it with `<-`\n",
                (int)length, text);
}

static void run_code(Repl *repl, const char *text, size_t length, const char *first) {
    size_t core = trimmed_length(first, text + length);
    if (asks_to_leave(repl, first, core)) {
        repl->over = true;
        return;
    }
    Value result = evaluate(repl, entry_input(entry_name, text, length));
    bool has_result = !value_failed(result) && result.kind != VALUE_NONE;
    present(repl, result);
    if (has_result && repl->edited && !repl->failed)
        explain_named_action(repl, first, core);
}

static void run_entry(Repl *repl, const char *text, size_t length) {
    const char *first = entry_skip_blanks(text);
    repl->failed = false;
    if (first >= text + length)
        return;
    if (*first == ':')
        run_command(repl, first + 1, text + length);
    else
        run_code(repl, text, length, first);
    if (!ts_stdout()->error)
        ts_sink_flush(ts_stdout());
}

static bool is_valid_program(Repl *repl, const char *text, size_t length) {
    SessionInput input = entry_input(entry_name, text, length);
    input.check_only = true;
    input.messages = fopen("/dev/null", "we");
    Value nothing;
    bool valid = !input.messages || session_run(repl->vm, &input, &nothing) == SESSION_DONE;
    if (input.messages)
        fclose(input.messages);
    vm_clear_error(repl->vm);
    return valid;
}

// A pasted script runs as one program. Any other paste, such as several expressions, runs as if it had been typed, up
// to its first error.
static void run_text(Repl *repl, const char *text, size_t length) {
    if (entry_length(text) == length || strlen(text) < length || is_valid_program(repl, text, length)) {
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
    while (outcome == LINE_READ && ts_sink_cstring(entry) && entry_goes_on(entry->data, entry->length, lines_waiting()))
        if ((outcome = lines_read("...> ", entry)) == LINE_END)
            return LINE_READ;
    return outcome;
}

int repl_run(Vm *vm, const Record *bindings, bool greet) {
    Repl repl = {.vm = vm, .bindings = bindings, .edited = lines_begin(vm)};
    if (greet && repl.edited)
        fputs("tsl " PACKAGE_VERSION ". Type :help for help, and Ctrl-D to leave.\n", stderr);
    while (!repl.over && !ts_stdout()->error) {
        Sink entry = {0};
        ts_interrupt(false);
        status_line_finish();
        LineOutcome outcome = read_entry(&entry);
        repl.over = outcome == LINE_END;
        if (outcome == LINE_READ && !ts_sink_cstring(&entry)) {
            complain(&repl);
        } else if (outcome == LINE_READ) {
            entry.data[--entry.length] = '\0';
            if (entry.data[strspn(entry.data, " \t\n")])
                lines_remember(entry.data);
            run_text(&repl, entry.data, entry.length);
        }
        ts_sink_free(&entry);
    }
    lines_end();
    return repl.status;
}
