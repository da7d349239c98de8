#include "interpreter/cli/repl/commands.h"

#include <stdlib.h>

#include "interpreter/cli/help.h"
#include "interpreter/cli/repl/bindings.h"
#include "interpreter/cli/run.h"
#include "interpreter/cli/streams.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tree.h"
#include "lang/hints/suggest.h"
#include "tensor/core/system/machine.h"
#include "tensor/core/text/utf8.h"

static void list_commands(Sink *out, const Terminal *terminal) {
    enum { SUMMARY_COLUMN = 16 };
    for (const ReplCommand *command = repl_commands; command->name; command++) {
        int argument_width = SUMMARY_COLUMN - (int)strlen("  : ") - (int)strlen(command->name);
        ts_sink_printf(out, "  :%s %-*s", command->name, argument_width, command->argument);
        help_write_wrapped(out, command->summary, SUMMARY_COLUMN, terminal);
    }
    ts_sink_byte(out, '\n');
    help_write_wrapped(out,
                       "`_` is the last result. Tab completes names, fields, argument names and paths, and Ctrl-R "
                       "searches the history. Ctrl-C drops the line or stops the computation, and keeps every binding.",
                       0, terminal);
}

static void command_help(Repl *repl, const char *name) {
    Terminal terminal = outlet_terminal(&streams_console()->output);
    if (!*name) {
        list_commands(streams_output(), &terminal);
        return;
    }
    bool own = bindings_explain(streams_output(), repl->vm, name, &terminal);
    bool explained = help_write(streams_output(), session_topics(repl->vm), name, &terminal);
    if (!explained && !own)
        repl_complain(repl);
}

static void command_type(Repl *repl, const char *expression) {
    SessionInput input = repl_input(NULL, expression, strlen(expression));
    input.keep_action = true;
    Value value = repl_evaluate(repl, input);
    if (!value_failed(value))
        bindings_write_type(streams_output(), value);
    value_release(value);
}

static void command_time(Repl *repl, const char *expression) {
    double start = ts_now();
    Value value = repl_evaluate(repl, repl_input(NULL, expression, strlen(expression)));
    if (value_failed(value))
        return;
    bool computed = tree_force(value);
    double seconds = ts_now() - start;
    if (computed)
        repl_present(repl, value_retain(value));
    else
        repl_report(repl);
    // A dataset does its work while it is written.
    if (value_is_dataset(value))
        seconds = ts_now() - start;
    value_release(value);
    if (repl->failed)
        return;
    if (seconds < 1)
        ts_sink_printf(streams_output(), "time: %.3f ms\n", seconds * 1e3);
    else
        ts_sink_printf(streams_output(), "time: %.3f s\n", seconds);
}

static void command_vars(Repl *repl, const char *nothing) {
    (void)nothing;
    const Record *globals = session_globals(repl->vm);
    int64_t widest = 0;
    for (size_t i = 0; i < globals->count; i++)
        widest = ts_max(widest, (int64_t)ts_string_length(record_key(globals, i)));
    for (size_t i = 0; i < globals->count; i++) {
        const String *name = record_key(globals, i);
        int width =
            terminal_write_visible(streams_output(), ts_string_bytes(name), ts_string_length(name), 0, INT16_MAX);
        terminal_repeat(streams_output(), " ", (int)widest - width + 2);
        bindings_write_type(streams_output(), globals->values[i]);
    }
}

// No shell reads the argument, so this takes off its quotes or expands its `~`.
static void write_path(Sink *path, const char *argument) {
    size_t length = strlen(argument);
    const char *home = getenv("HOME");
    if (length > 2 && ts_is_one_of(argument[0], "\"'") && argument[length - 1] == argument[0])
        ts_sink_write(path, argument + 1, length - 2);
    else if (home && strncmp(argument, "~/", 2) == 0)
        ts_sink_printf(path, "%s%s", home, argument + 1);
    else
        ts_sink_text(path, argument);
}

static void command_load(Repl *repl, const char *argument) {
    Sink path = {0};
    Sink text = {0};
    write_path(&path, argument);
    if (ts_sink_cstring(&path) && run_read_source(path.data, &text))
        repl_present(repl, repl_evaluate(repl, repl_input(path.data, text.data, text.length)));
    else
        repl_complain(repl);
    ts_sink_free(&path);
    ts_sink_free(&text);
}

static void command_reset(Repl *repl, const char *nothing) {
    (void)nothing;
    session_reset(repl->vm);
    ts_memory_trim();
    if (!run_bind_all(repl->vm, repl->bindings))
        repl_complain(repl);
}

static void command_quit(Repl *repl, const char *nothing) {
    (void)nothing;
    repl->over = true;
}

const ReplCommand repl_commands[] = {
    {"help", "[NAME]",
     "Explains a function, a module, a namespace or a keyword. "
     "`:help library` lists the names, and `:help language` is a quick tour.",
     command_help},
    {"type", "EXPR", "Shows the kind, dtype, shape and effect. An action is not run.", command_type},
    {"time", "EXPR", "Computes the result in full, and shows how long that took.", command_time},
    {"vars", "", "Lists the names that are bound.", command_vars},
    {"load", "FILE", "Runs a script, and keeps its names.", command_load},
    {"reset", "", "Forgets every name but those from the command line.", command_reset},
    {"quit", "", "Leaves, as Ctrl-D does.", command_quit},
    {0},
};

static const ReplCommand *fail_unknown(const char *name, size_t length) {
    Suggestion nearest = suggest_begin(name, length);
    for (const ReplCommand *command = repl_commands; command->name; command++)
        suggest_offer(&nearest, command->name, strlen(command->name));
    if (nearest.best)
        return ts_fail_null("there is no command `:%s`; did you mean `:%s`?", TS_ESCAPE(name, length), nearest.best);
    return ts_fail_null("there is no command `:%s`; `:help` lists them", TS_ESCAPE(name, length));
}

// A command may be shortened to any start that no other has.
static const ReplCommand *find_command(const char *name, size_t length) {
    const ReplCommand *found = NULL;
    for (const ReplCommand *command = repl_commands; command->name; command++) {
        if (length == 0 || strncmp(command->name, name, length) != 0)
            continue;
        if (found)
            return ts_fail_null("`:%.*s` could be `:%s` or `:%s`", (int)length, name, found->name, command->name);
        found = command;
    }
    return found ? found : fail_unknown(name, length);
}

static bool check_argument(const ReplCommand *command, const char *argument) {
    bool takes_one = command->argument[0] != '\0';
    bool needs_one = takes_one && command->argument[0] != '[';
    if (needs_one && !*argument)
        return ts_fail("`:%s` needs an argument: `:%s %s`", command->name, command->name, command->argument);
    if (!takes_one && *argument)
        return ts_fail("`:%s` takes no argument", command->name);
    return true;
}

// Gives false if the command could not be started. One that was reports its own errors.
static bool run_line(Repl *repl, const char *line) {
    size_t name_length = strcspn(line, " \t\r\n");
    const ReplCommand *command = find_command(line, name_length);
    if (!command)
        return false;
    const char *argument = line + name_length;
    argument += strspn(argument, " \t");
    if (!check_argument(command, argument))
        return false;
    command->run(repl, argument);
    return true;
}

void command_run(Repl *repl, const char *text, size_t length) {
    String *line = ts_string_new(text, length);
    if (!line || !run_line(repl, line->bytes))
        repl_complain(repl);
    ts_string_release(line);
}
