// Works out from the text before the cursor what may come next.
#include "interpreter/cli/repl/complete.h"

#include <stdio.h>
#include <stdlib.h>

#include "interpreter/cli/catalogue.h"
#include "interpreter/cli/repl/bindings.h"
#include "interpreter/cli/repl/commands.h"
#include "interpreter/cli/repl/editor.h"
#include "interpreter/cli/streams.h"
#include "interpreter/display/show.h"
#include "interpreter/values/closure.h"
#include "interpreter/values/record.h"
#include "interpreter/vm/session.h"
#include "tensor/core/text/utf8.h"

enum { MAX_OPEN_BRACKETS = 64 };

static const char *const keywords[] = {"and",    "as", "break", "continue", "do", "else",   "false", "for",   "if",
                                       "import", "in", "none",  "not",      "or", "return", "true",  "while", "with"};

// The choices so far, each ended by a NUL, for a word that starts with `prefix`.
typedef struct {
    Sink text;
    size_t given; // how much of it readline has taken
    const char *prefix;
    size_t prefix_length;
} Completions;

// Readline asks for choices, and has them listed, through functions that have no context.
static Completions choices;
static Vm *listing_vm;

typedef struct {
    const char *quote; // that opens the string that the text ends in, or NULL
    const char *call;  // the innermost bracket that is open, if it is round
} Surroundings;

// The brackets that are open. A hole of an f-string counts as one, and its string goes on when it closes.
typedef struct {
    struct {
        const char *bracket;
        const char *quote; // of the string that it is a hole in, or NULL
    } open[MAX_OPEN_BRACKETS];
    int depth;
    const char *quote; // that opened the string that the place is in, or NULL
} Nesting;

static void open_bracket(Nesting *nesting, const char *bracket) {
    if (nesting->depth == MAX_OPEN_BRACKETS)
        return;
    nesting->open[nesting->depth].bracket = bracket;
    nesting->open[nesting->depth].quote = nesting->quote;
    nesting->depth++;
    nesting->quote = NULL;
}

// These two take what is at `at`, and give the place after it.
static const char *step_in_string(Nesting *nesting, const char *line, const char *at) {
    bool in_f_string = nesting->quote > line && nesting->quote[-1] == 'f';
    if (*at == '\\' || (in_f_string && at[0] == '{' && at[1] == '{'))
        return at + 2;
    if (in_f_string && *at == '{')
        open_bracket(nesting, at);
    else if (*at == *nesting->quote || *at == '\n')
        nesting->quote = NULL;
    return at + 1;
}

static const char *step_in_code(Nesting *nesting, const char *at) {
    if (*at == '#')
        return at + strcspn(at, "\n");
    if (*at == '"' || *at == '\'') {
        nesting->quote = at;
    } else if (ts_is_one_of(*at, "([{")) {
        open_bracket(nesting, at);
    } else if (ts_is_one_of(*at, ")]}") && nesting->depth > 0) {
        nesting->depth--;
        nesting->quote = nesting->open[nesting->depth].quote;
    }
    return at + 1;
}

static Surroundings look_around(const char *line, size_t point) {
    Nesting nesting = {0};
    for (const char *at = line; at < line + point;)
        at = nesting.quote ? step_in_string(&nesting, line, at) : step_in_code(&nesting, at);
    Surroundings around = {.quote = nesting.quote};
    if (nesting.depth > 0 && *nesting.open[nesting.depth - 1].bracket == '(')
        around.call = nesting.open[nesting.depth - 1].bracket;
    return around;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

char *complete_word_breaks(const char *line, size_t point) {
    static char in_code[] = " \t\n\"'`!#$%&()*+,-./:;<=>?@[\\]^{|}~";
    static char in_string[] = "\"'";
    static char in_command[] = " ";
    if (starts_with(line, ":load "))
        return in_command;
    return look_around(line, point).quote ? in_string : in_code;
}

static bool is_name_byte(char c) {
    bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (unsigned char)c >= 0x80;
    return is_letter || c == '_' || (c >= '0' && c <= '9');
}

// Whether a dot comes just before `at`, and is not part of a `...`.
static bool follows_field_dot(const char *line, const char *at) {
    if (at == line || at[-1] != '.')
        return false;
    return at - 1 == line || at[-2] != '.';
}

// The start of the name that ends at `end`.
static const char *name_start(const char *line, const char *end) {
    while (end > line && is_name_byte(end[-1]))
        end--;
    return end;
}

// The start of the names, joined by dots, that end at `end`.
static const char *path_start(const char *line, const char *end) {
    const char *start = name_start(line, end);
    while (start - line > 1 && follows_field_dot(line, start))
        start = name_start(line, start - 1);
    return start;
}

// A key that is not a name cannot follow a dot, and may not be safe to show.
static void offer(const char *name, size_t length, const char *suffix) {
    bool has_prefix = length >= choices.prefix_length && memcmp(name, choices.prefix, choices.prefix_length) == 0;
    if (has_prefix && show_is_name(name, length))
        ts_sink_printf(&choices.text, "%.*s%s%c", (int)length, name, suffix, '\0');
}

static void offer_keys(const Record *record) {
    for (size_t i = 0; i < record->count; i++)
        offer(ts_string_bytes(record_key(record, i)), ts_string_length(record_key(record, i)), "");
}

// Offers what follows `start`, which is empty or a namespace with its dot, in the library's names.
static void offer_library(Vm *vm, const char *start, size_t length) {
    for (RowCursor at = {.topics = session_topics(vm)}; catalogue_next_row(&at);) {
        size_t name_length = library_name_length(at.row);
        if (name_length <= length || memcmp(at.row->signature, start, length) != 0)
            continue;
        const char *rest = at.row->signature + length;
        const char *dot = memchr(rest, '.', name_length - length);
        if (dot)
            offer(rest, (size_t)(dot - rest), ".");
        else
            offer(rest, name_length - length, "");
    }
}

// Takes the place of readline's own list, for the names of a module: each comes with the start of its documentation.
static void list_documented(char **matches, int count, int widest) {
    (void)count;
    (void)widest;
    const char *line = *editor.rl_line_buffer;
    const char *dot = name_start(line, line + *editor.rl_point) - 1;
    Value module = bindings_find(listing_vm, path_start(line, dot), dot);
    FILE *screen = *editor.rl_outstream;
    Terminal terminal = outlet_terminal(&streams_console()->output);
    Sink list = {0};
    ts_sink_byte(&list, '\n');
    if (module.kind == VALUE_MODULE)
        bindings_list_module(&list, listing_vm, module, matches[0], &terminal);
    if (!list.error)
        fwrite(list.data, 1, list.length, screen);
    ts_sink_free(&list);
    value_release(module);
    editor.rl_forced_update_display();
}

static void offer_fields(Vm *vm, const char *start, const char *dot) {
    Value value = bindings_find(vm, start, dot);
    if (bindings_has_documentation(vm, value)) {
        listing_vm = vm;
        *editor.rl_completion_display_matches_hook = list_documented;
    }
    if (value.kind == VALUE_ABSENT && dot > start)
        offer_library(vm, start, (size_t)(dot + 1 - start));
    else if (value.kind == VALUE_RECORD || value.kind == VALUE_MODULE)
        offer_keys(value.as.record);
    else if (value.kind == VALUE_NATIVE)
        for (const char *const *field = value.as.native->class->fields; field && *field; field++)
            offer(*field, strlen(*field), "");
    value_release(value);
}

static bool is_visible(const char *text, size_t length) {
    for (size_t at = 0; at < length;) {
        VisibleChar next = ts_visible_char(text + at, length - at, 0);
        if (next.length != next.taken || memcmp(next.text, text + at, next.taken) != 0)
            return false;
        at += next.taken;
    }
    return true;
}

// Any key fits that needs no escape.
static void offer_quoted_key(const String *name, char quote) {
    const char *key = ts_string_bytes(name);
    size_t length = ts_string_length(name);
    bool needs_escape = strcspn(key, "\"'\\") != length || !is_visible(key, length);
    if (strncmp(key, choices.prefix, choices.prefix_length) == 0 && !needs_escape)
        ts_sink_printf(&choices.text, "%s%c]%c", key, quote, '\0');
}

// In `r["…`. Gives false if the string is no record's index.
static bool offer_quoted_keys(Vm *vm, const char *line, const char *quote) {
    if (quote == line || quote[-1] != '[')
        return false;
    const char *bracket = quote - 1;
    Value value = bindings_find(vm, path_start(line, bracket), bracket);
    bool is_record = value.kind == VALUE_RECORD;
    for (size_t i = 0; is_record && i < value.as.record->count; i++)
        offer_quoted_key(record_key(value.as.record, i), *quote);
    value_release(value);
    return is_record;
}

static void offer_optional_parameters(const Signature *signature) {
    for (int i = signature->required; i < signature->count; i++) {
        bool is_rest = signature->has_rest && i == signature->positional;
        if (!is_rest)
            offer(signature->names[i], strlen(signature->names[i]), "=");
    }
}

static void offer_parameters_in_library(Vm *vm, const char *name, size_t length) {
    const LibraryTable *table = library_table(vm);
    int id = table->find(table->context, name, length);
    if (id < 0)
        return;
    const LibraryName *found = table->describe(table->context, id);
    if (found && found->kind == LIBRARY_FUNCTION)
        offer_optional_parameters(&found->signature);
}

static void offer_parameters_of_closure(Value closure) {
    const Prototype *prototype = closure_routine(closure)->prototype;
    for (int i = 0; i < prototype->parameter_count; i++) {
        const char *name = prototype->parameters[i].name;
        if (name && prototype->parameters[i].has_default)
            offer(name, strlen(name), "=");
    }
}

static void offer_parameters(Vm *vm, const char *start, const char *bracket) {
    Value callee = bindings_find(vm, start, bracket);
    if (callee.kind == VALUE_CLOSURE)
        offer_parameters_of_closure(callee);
    else if (callee.kind == VALUE_BUILTIN)
        offer_optional_parameters(&callee.as.builtin->info.signature);
    else if (callee.kind == VALUE_ABSENT)
        offer_parameters_in_library(vm, start, (size_t)(bracket - start));
    value_release(callee);
}

static bool starts_argument(const char *line, const char *word) {
    while (word > line && strchr(" \n", word[-1]))
        word--;
    return word > line && strchr("(,", word[-1]);
}

static void gather(Vm *vm, const char *line, const char *word, const char *call) {
    if (line[0] == ':' && word == line + 1) {
        for (const ReplCommand *command = repl_commands; command->name; command++)
            offer(command->name, strlen(command->name), command->argument[0] ? " " : "");
        return;
    }
    if (follows_field_dot(line, word)) {
        offer_fields(vm, path_start(line, word - 1), word - 1);
        return;
    }
    // Where an argument's name fits, it is far more likely to be meant than one of the library's many names.
    if (call && starts_argument(line, word))
        offer_parameters(vm, path_start(line, call), call);
    bool offered_parameters = choices.text.length > 0;
    offer_keys(session_globals(vm));
    if (offered_parameters)
        return;
    offer_library(vm, "", 0);
    for (size_t i = 0; i < sizeof keywords / sizeof *keywords; i++)
        offer(keywords[i], strlen(keywords[i]), "");
}

// Readline frees what this gives.
static char *next_choice(const char *word, int state) {
    (void)word;
    (void)state;
    if (choices.given == choices.text.length || choices.text.error)
        return NULL;
    const char *choice = choices.text.data + choices.given;
    choices.given += strlen(choice) + 1;
    return strdup(choice);
}

char **complete_line(Vm *vm, const char *line, size_t point) {
    Surroundings around = look_around(line, point);
    *editor.rl_completion_suppress_append = 1;
    *editor.rl_completion_display_matches_hook = NULL;
    const char *word = around.quote ? around.quote + 1 : name_start(line, line + point);
    choices = (Completions){.prefix = word, .prefix_length = (size_t)(line + point - word)};
    // Given no choices, readline completes a path.
    if (starts_with(line, ":load "))
        return NULL;
    if (!around.quote)
        gather(vm, line, word, around.call);
    else if (!offer_quoted_keys(vm, line, around.quote))
        return NULL;
    *editor.rl_attempted_completion_over = 1;
    char **matches = editor.rl_completion_matches("", next_choice);
    ts_sink_free(&choices.text);
    return matches;
}
