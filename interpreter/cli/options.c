// One table describes the options, for parsing and for help.
#include "interpreter/cli/options.h"

#include <ctype.h>
#include <math.h>

#include "interpreter/cli/help.h"
#include "interpreter/display/show.h"
#include "lang/hints/suggest.h"
#include "tensor/core/pool.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/text/number.h"

#define QUOTED(text) TS_QUOTE(text, strlen(text))

typedef struct {
    const char *name;
    char letter;
    const char *argument; // as help shows it, or NULL; one in brackets may be left out
    bool (*set)(Options *options, const char *text);
    const char *summary;
} Option;

static bool fail_integer(const char *text, int64_t min, int64_t max) {
    if (max < INT64_MAX)
        return ts_fail("expected an integer from %lld to %lld, got %s", (long long)min, (long long)max, QUOTED(text));
    if (min == 0)
        return ts_fail("expected an integer that is not negative, got %s", QUOTED(text));
    return ts_fail("expected an integer, got %s", QUOTED(text));
}

static bool parse_integer(const char *text, int64_t min, int64_t max, int64_t *result) {
    ParsedNumber number;
    if (!ts_parse_number(text, strlen(text), &number) || number.kind != TS_NUMBER_INTEGER)
        return fail_integer(text, min, max);
    if (number.integer < min || number.integer > max)
        return fail_integer(text, min, max);
    *result = number.integer;
    return true;
}

static bool set_program(Options *options, const char *text) {
    if (options->program)
        return ts_fail("there can be only one program; `;` separates statements");
    options->program = text;
    return true;
}

static bool set_output(Options *options, const char *text) {
    return options->find_format(text, &options->output);
}

static bool set_format(Options *options, const char *text) {
    return ts_format_named(text, &options->reading.format);
}

static bool set_encoding(Options *options, const char *text) {
    return ts_encoding_named(text, &options->reading.encoding);
}

static bool set_delimiter(Options *options, const char *text) {
    return ts_delimiter_named(text, &options->reading.table.delimiter);
}

static bool set_gap(Options *options, const char *text) {
    return ts_gap_spelled(text, &options->reading.table.gap);
}

static bool set_sheet(Options *options, const char *text) {
    return ts_sheet_named(text, &options->reading);
}

static bool set_skip(Options *options, const char *text) {
    return parse_integer(text, 0, INT64_MAX, &options->reading.skip);
}

static bool add_text_column(Options *options, const char *text) {
    String *name = ts_string_new(text, strlen(text));
    options->text_columns[options->reading.table.text_count++] = name;
    return name != NULL;
}

static bool add_binding(Options *options, BindingKind kind, const char *text) {
    const char *equals = strchr(text, '=');
    if (!equals)
        return ts_fail("expected a name, `=` and a value, got %s", QUOTED(text));
    if (!show_is_name(text, (size_t)(equals - text)))
        return ts_fail("%s is not a name", TS_QUOTE(text, (size_t)(equals - text)));
    options->bindings[options->binding_count++] = (Binding){kind, text, equals + 1};
    return true;
}

static bool bind_text(Options *options, const char *text) {
    return add_binding(options, BIND_TEXT, text);
}

static bool bind_json(Options *options, const char *text) {
    return add_binding(options, BIND_JSON, text);
}

static bool bind_file(Options *options, const char *text) {
    return add_binding(options, BIND_FILE, text);
}

static bool set_seed(Options *options, const char *text) {
    int64_t seed = 0;
    if (!parse_integer(text, INT64_MIN, INT64_MAX, &seed))
        return false;
    options->seeded = true;
    options->seed = (uint64_t)seed;
    return true;
}

static bool set_threads(Options *options, const char *text) {
    int64_t count = 0;
    if (!parse_integer(text, 1, TS_MAX_THREADS, &count))
        return false;
    options->threads = (int)count;
    return true;
}

// The bytes of a number that may have a unit, or 0 if the text is not that.
static double parse_size(const char *text) {
    ParsedNumber number;
    const char *unit = ts_scan_number(text, text + strlen(text), &number);
    if (!unit)
        return 0;
    if (!*unit)
        return number.real;
    double bytes = number.real;
    for (const char *letter = "KMGT"; *letter; letter++) {
        bytes *= 1024;
        if (toupper((unsigned char)unit[0]) == *letter && !unit[1])
            return bytes;
    }
    return 0;
}

static bool set_max_memory(Options *options, const char *text) {
    double bytes = parse_size(text);
    if (isnan(bytes) || bytes < 1 || bytes >= (double)INT64_MAX)
        return ts_fail("expected a size such as 500M or 2G, got %s", QUOTED(text));
    options->max_memory = (size_t)bytes;
    return true;
}

static bool set_default(Options *options, const char *text) {
    options->default_f64 = strcmp(text, "f64") == 0;
    if (!options->default_f64 && strcmp(text, "f32") != 0)
        return ts_fail("expected f32 or f64, got %s", QUOTED(text));
    return true;
}

static bool set_dump(Options *options, const char *text) {
    if (strcmp(text, "ast") == 0)
        options->dump_ast = true;
    else if (strcmp(text, "bytecode") == 0)
        options->dump_bytecode = true;
    else if (strcmp(text, "plan") == 0)
        options->dump_plans = true;
    else
        return ts_fail("expected ast, bytecode or plan, got %s", QUOTED(text));
    return true;
}

static bool set_help(Options *options, const char *text) {
    options->task = TASK_HELP;
    options->subject = text;
    return true;
}

static bool set_reference(Options *options, const char *text) {
    options->task = TASK_REFERENCE;
    options->subject = text;
    return true;
}

// Defines the setter of an option that takes no argument.
#define SWITCH(setter, member, value)                        \
    static bool setter(Options *options, const char *text) { \
        (void)text;                                          \
        options->member = (value);                           \
        return true;                                         \
    }

SWITCH(set_raw, raw, true)
SWITCH(set_header, reading.table.header, TS_HEADER_PRESENT)
SWITCH(set_no_header, reading.table.header, TS_HEADER_ABSENT)
SWITCH(set_decimal_comma, reading.table.decimal, TS_DECIMAL_COMMA)
SWITCH(set_decimal_point, reading.table.decimal, TS_DECIMAL_POINT)
SWITCH(set_no_quote, reading.table.no_quote, true)
SWITCH(set_no_comments, reading.table.no_comments, true)
SWITCH(set_no_compile, no_compile, true)
SWITCH(set_check, check, true)
SWITCH(set_profile, profile, true)
SWITCH(set_interactive, interactive, true)
SWITCH(set_version, task, TASK_VERSION)

// A row with only a summary is a heading.
static const Option table[] = {
    {.summary = "The program"},
    {"eval", 'e', "PROGRAM", set_program, "run PROGRAM in place of a script"},
    {"interactive", 'i', NULL, set_interactive, "start the REPL after the program"},
    {"arg", 0, "NAME=TEXT", bind_text, "bind NAME to a string"},
    {"set", 0, "NAME=JSON", bind_json, "bind NAME to a parsed value"},
    {"load", 0, "NAME=FILE", bind_file, "bind NAME to a file's contents"},
    {.summary = "The result"},
    {"output", 'o', "FORMAT", set_output,
     "text (the default in a pipe), pretty (on a terminal), csv, tsv, json, jsonl, markdown, parquet, npy or "
     "safetensors"},
    {"raw", 0, NULL, set_raw, "in csv, put no ' before text that looks like a formula"},
    {.summary = "The input, where it should not be detected"},
    {"format", 'f', "FORMAT", set_format,
     "text, csv, tsv, json, jsonl, lines, xlsx, parquet, npy, npz, safetensors, idx or png"},
    {"encoding", 0, "NAME", set_encoding, "the encoding of text, as `iconv -l` lists them"},
    {"header", 0, NULL, set_header, "the first row names the columns"},
    {"no-header", 0, NULL, set_no_header, "the first row is data"},
    {"delimiter", 'd', "C", set_delimiter, "the character between cells; \\t is a tab"},
    {"decimal-comma", 0, NULL, set_decimal_comma, "read 1,234 as a fraction"},
    {"decimal-point", 0, NULL, set_decimal_point, "read 1,234 as a whole number"},
    {"skip", 0, "N", set_skip, "leave out the first N lines"},
    {"no-quote", 0, NULL, set_no_quote, "a \" is an ordinary character"},
    {"no-comments", 0, NULL, set_no_comments, "a line that starts with # is a row"},
    {"text", 0, "COLUMN", add_text_column, "keep a column as text; may be repeated"},
    {"na", 0, "TEXT", set_gap, "one more spelling of a gap, and how the result's gaps are written"},
    {"sheet", 0, "NAME", set_sheet, "the sheet of an xlsx workbook, in place of its first"},
    {.summary = "Running"},
    {"default", 0, "DTYPE", set_default, "f64 makes it the default float, in place of f32"},
    {"seed", 0, "N", set_seed, "make the random numbers repeatable"},
    {"threads", 0, "N", set_threads, "by default, the CPUs that affinity and cgroup allow"},
    {"max-memory", 0, "SIZE", set_max_memory, "the most that values may take, as 500M or 2G"},
    {"no-compile", 0, NULL, set_no_compile, "make no native code, and leave hot loops to the interpreter"},
    {"check", 0, NULL, set_check, "check the program without running it"},
    {"dump", 0, "WHAT", set_dump, "list the ast, the bytecode or each plan of jit on standard error"},
    {"profile", 0, NULL, set_profile, "report time and memory by line and by operation"},
    {.summary = "Help"},
    {"help", 'h', "[NAME]", set_help,
     "this page, or help on a function or a namespace; `library` lists every name, and `language` is a quick tour"},
    {"reference", 0, "FOLDER", set_reference, "write the library's reference as Markdown"},
    {"version", 0, NULL, set_version, "show the version, BLAS core, instruction set, LLVM and threads"},
};
enum { OPTION_COUNT = sizeof table / sizeof *table };

static void write_option(Sink *out, const Option *option, const Terminal *terminal) {
    enum { SUMMARY_COLUMN = 27 };
    if (option->letter)
        ts_sink_printf(out, "  -%c,", option->letter);
    else
        ts_sink_text(out, "     ");
    int argument_width = SUMMARY_COLUMN - (int)strlen("  -x, -- ") - (int)strlen(option->name);
    ts_sink_printf(out, " --%s %-*s", option->name, argument_width, option->argument ? option->argument : "");
    help_write_wrapped(out, option->summary, SUMMARY_COLUMN, terminal);
}

void options_write_usage(Sink *out, const Terminal *terminal) {
    ts_sink_text(out, "tsl runs programs in a small functional language for tensors.\n\n"
                      "usage: tsl [OPTION...]                       REPL, or a piped program\n"
                      "       tsl [OPTION...] SCRIPT [ARG...]       the ARGs are `args`\n"
                      "       tsl [OPTION...] -e PROGRAM [FILE...]  the FILEs are `input`\n\n"
                      "  seq 100 | tsl -e 'mean(input)'\n"
                      "  tsl -e 'input[input.petal_length > 6]' iris.csv\n"
                      "  tsl -o json -e 'tree_map(input, shape)' model.safetensors\n");
    for (const Option *option = table; option < table + OPTION_COUNT; option++) {
        if (option->name) {
            write_option(out, option, terminal);
        } else {
            ts_sink_byte(out, '\n');
            terminal_paint(terminal, out, INK_BOLD, option->summary);
            ts_sink_byte(out, '\n');
        }
    }
    ts_sink_text(out, "\nTSL_ISA=baseline|avx2|avx512 forces a kernel set, and NO_COLOR turns colour off.\n"
                      "Exit status: 0; 1 error while running; 2 wrong usage; 3 program rejected;\n"
                      "130 interrupted; or the value of exit(n).\n");
}

typedef struct {
    Options *options;
    char **next;        // the words that are left, up to a NULL
    bool options_ended; // by `--`
} CommandLine;

static bool needs_argument(const Option *option) {
    return option->argument && option->argument[0] != '[';
}

// An argument that is needed may start with a dash, as a program or a number can.
static bool takes_next_word(const CommandLine *line, const Option *option) {
    const char *word = *line->next;
    if (!option->argument || !word)
        return false;
    return needs_argument(option) || word[0] != '-';
}

// `argument` is one that came in the option's own word, or NULL.
static bool apply(CommandLine *line, const Option *option, const char *argument) {
    if (!argument && takes_next_word(line, option))
        argument = *line->next++;
    if (argument && !option->argument)
        return ts_fail("--%s takes no argument", option->name);
    if (!argument && needs_argument(option))
        return ts_fail("--%s needs an argument: --%s %s", option->name, option->name, option->argument);
    if (option->set(line->options, argument))
        return true;
    ts_error_prefix("--%s: ", option->name);
    return false;
}

static bool fail_unknown(const char *name, size_t length) {
    Suggestion nearest = suggest_begin(name, length);
    for (const Option *option = table; option < table + OPTION_COUNT; option++)
        if (option->name)
            suggest_offer(&nearest, option->name, strlen(option->name));
    if (nearest.best)
        return ts_fail("unknown option --%s; did you mean --%s?", TS_ESCAPE(name, length), nearest.best);
    return ts_fail("unknown option --%s; `tsl --help` lists the options", TS_ESCAPE(name, length));
}

// Names are never abbreviated, so that adding an option cannot break a command that works.
static bool take_long(CommandLine *line, const char *word) {
    size_t length = strcspn(word, "=");
    const char *argument = word[length] ? word + length + 1 : NULL;
    for (const Option *option = table; option < table + OPTION_COUNT; option++)
        if (option->name && strlen(option->name) == length && memcmp(option->name, word, length) == 0)
            return apply(line, option, argument);
    return fail_unknown(word, length);
}

static const Option *option_of_letter(char letter) {
    for (const Option *option = table; option < table + OPTION_COUNT; option++)
        if (option->letter == letter)
            return option;
    return NULL;
}

// The first letter that takes an argument takes the rest of the word, as in `-iojson`.
static bool take_letters(CommandLine *line, const char *word) {
    for (const char *letter = word; *letter; letter++) {
        const Option *option = option_of_letter(*letter);
        if (!option)
            return ts_fail("unknown option -%s; `tsl --help` lists the options", TS_ESCAPE(letter, strlen(letter)));
        if (option->argument)
            return apply(line, option, letter[1] ? letter + 1 : NULL);
        if (!apply(line, option, NULL))
            return false;
    }
    return true;
}

static bool is_option(const CommandLine *line, const char *word) {
    if (line->options_ended || line->options->script)
        return false;
    // No option starts with a digit, so a negative number is an argument.
    return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]);
}

static bool take_word(CommandLine *line) {
    Options *options = line->options;
    const char *word = *line->next++;
    if (!is_option(line, word)) {
        if (options->program || options->script)
            options->args[options->arg_count++] = word;
        else
            options->script = word;
        return true;
    }
    if (strcmp(word, "--") == 0) {
        line->options_ended = true;
        return true;
    }
    return word[1] == '-' ? take_long(line, word + 2) : take_letters(line, word + 1);
}

bool options_parse(Options *options, FormatFinder *find_format, int argc, char **argv) {
    // No list can have more items than there are words.
    *options = (Options){.find_format = find_format,
                         .args = ts_alloc_array((size_t)argc, sizeof *options->args),
                         .bindings = ts_alloc_array((size_t)argc, sizeof *options->bindings),
                         .text_columns = ts_alloc_array((size_t)argc, sizeof *options->text_columns)};
    if (!options->args || !options->bindings || !options->text_columns)
        return false;
    options->reading.table.text = options->text_columns;
    CommandLine line = {.options = options, .next = argc > 0 ? argv + 1 : argv};
    while (*line.next)
        if (!take_word(&line))
            return false;
    return true;
}

void options_free(Options *options) {
    for (size_t i = 0; i < options->reading.table.text_count; i++)
        ts_string_release(options->text_columns[i]);
    ts_free(options->args);
    ts_free(options->bindings);
    ts_free(options->text_columns);
}
