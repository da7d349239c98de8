// The command line of `tsl`.
#ifndef INTERPRETER_CLI_OPTIONS_H
#define INTERPRETER_CLI_OPTIONS_H

#include "interpreter/display/terminal.h"
#include "interpreter/vm/host.h"

typedef enum { TASK_RUN, TASK_HELP, TASK_VERSION, TASK_REFERENCE } CommandTask;
typedef enum { BIND_TEXT, BIND_JSON, BIND_FILE } BindingKind;

typedef struct {
    BindingKind kind;
    const char *name; // up to the `=`
    const char *text; // after it
} Binding;

// Finds the output format of a name, or fails with a message that lists them.
typedef bool FormatFinder(const char *name, OutputFormat *format);

// Its strings are those of argv.
typedef struct {
    CommandTask task;
    const char *subject; // the name to give help on, or the folder for the reference
    const char *program; // of -e
    const char *script;  // "-" for standard input
    const char **args;
    size_t arg_count;
    Binding *bindings;
    size_t binding_count;

    FormatFinder *find_format;
    OutputFormat output;
    bool raw;
    ReadOptions reading;
    String **text_columns; // which `reading` points to

    bool default_f64;
    bool seeded;
    uint64_t seed;
    int threads;       // 0 if not given
    size_t max_memory; // likewise
    bool check, dump_ast, dump_bytecode, dump_plans, profile, interactive, no_compile;
} Options;

// The options must be freed even if this fails.
bool options_parse(Options *options, FormatFinder *find_format, int argc, char **argv);
void options_free(Options *options);

void options_write_usage(Sink *out, const Terminal *terminal);

#endif
