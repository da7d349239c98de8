// Works out from the text before the cursor what may come next.
#include "interpreter/cli/complete.h"

#include <stdio.h>
#include <stdlib.h>

#include <readline/readline.h>

#include "interpreter/cli/help.h"
#include "interpreter/cli/repl.h"
#include "interpreter/display/show.h"
#include "interpreter/values/closure.h"
#include "interpreter/vm/session.h"
#include "tensor/core/utf8.h"

enum { MAX_OPEN_BRACKETS = 64, MAX_NAME = 256 };

static const char *const keywords[] = {"and",    "as", "break", "continue", "do", "else", "false", "for", "if",
                                       "import", "in", "none",  "not",      "or", "true", "while", "with"};

// The choices so far, each ended by a NUL, for a word that starts with `prefix`.
typedef struct {
    Sink text;
    size_t given; // how much of it readline has taken
    const char *prefix;
    size_t prefix_length;
} Choices;

// Readline asks for choices through a function that has no context.
static Choices choices;

typedef struct {
    const char *quote; // that opens the string that the text ends in, or NULL
    const char *call;  // the innermost bracket that is open, if it is round
} Surroundings;

// A hole of an f-string counts as a bracket, after which that string goes on.
static Surroundings look_around(const char *line, size_t point) {
    struct {
        const char *bracket, *quote;
    } open[MAX_OPEN_BRACKETS];
    const char *end = line + point, *quote = NULL;
    int depth = 0;
    for (const char *at = line; at < end; at++) {
        bool may_open_hole = quote && quote > line && quote[-1] == 'f' && *at == '{';
        if (quote && (!may_open_hole || at[1] == '{')) {
            quote = *at == *quote || *at == '\n' ? NULL : quote;
            at += *at == '\\' || may_open_hole;
        } else if (*at == '#') {
            at += strcspn(at, "\n");
        } else if (*at == '"' || *at == '\'') {
            quote = at;
        } else if (strchr("([{", *at) && depth < MAX_OPEN_BRACKETS) {
            open[depth].bracket = at;
            open[depth++].quote = quote;
            quote = NULL;
        } else if (strchr(")]}", *at) && depth > 0) {
            quote = open[--depth].quote;
        }
    }
    return (Surroundings){quote, depth > 0 && *open[depth - 1].bracket == '(' ? open[depth - 1].bracket : NULL};
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

char *complete_word_breaks(const char *line, size_t point) {
    static char in_code[] = " \t\n\"'`!#$%&()*+,-./:;<=>?@[\\]^{|}~", in_string[] = "\"'", in_command[] = " ";
    if (starts_with(line, ":load "))
        return in_command;
    return look_around(line, point).quote ? in_string : in_code;
}

static bool is_name_byte(char c) {
    return c == '_' || (unsigned char)c >= 0x80 || (c >= '0' && c <= '9') || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
}

// The start of the name that ends at `end`, or with `dotted` of the names joined by dots.
static const char *name_start(const char *line, const char *end, bool dotted) {
    while (end > line && (is_name_byte(end[-1]) || (dotted && end[-1] == '.' && end - 1 > line && end[-2] != '.')))
        end--;
    return end;
}

// A key that is not a name cannot follow a dot, and may not be safe to show.
static void offer(const char *name, size_t length, const char *suffix) {
    if (length >= choices.prefix_length && memcmp(name, choices.prefix, choices.prefix_length) == 0 &&
        show_is_name(name, length))
        ts_sink_printf(&choices.text, "%.*s%s%c", (int)length, name, suffix, '\0');
}

static void offer_keys(const Record *record) {
    for (size_t i = 0; i < record->count; i++)
        offer(ts_string_bytes(record_key(record, i)), ts_string_length(record_key(record, i)), "");
}

// Offers what follows `start`, which is empty or a namespace with its dot, in the library's names.
static void offer_library(const char *start, size_t length) {
    RowCursor cursor = {0};
    for (const LibraryRow *row; (row = help_next_row(&cursor));) {
        if (library_name_length(row) <= length || memcmp(row->signature, start, length) != 0)
            continue;
        const char *rest = row->signature + length, *dot = memchr(rest, '.', library_name_length(row) - length);
        offer(rest, dot ? (size_t)(dot - rest) : library_name_length(row) - length, dot ? "." : "");
    }
}

// The value of names joined by dots that start with one of the user's, or ABSENT.
static Value find_value(Vm *vm, const char *start, const char *end) {
    Value value = ABSENT;
    for (const char *at = start; at < end;) {
        const char *dot = memchr(at, '.', (size_t)(end - at)), *stop = dot ? dot : end;
        char name[MAX_NAME];
        snprintf(name, sizeof name, "%.*s", (int)(stop - at), at);
        const Value *global = at == start ? record_find(session_globals(vm), name) : NULL;
        value_replace(&value, global ? value_retain(*global) : at == start ? FAILED : vm_field(vm, value, name));
        if (value_failed(value)) {
            vm_clear_error(vm);
            return ABSENT;
        }
        at = stop + 1;
    }
    return value;
}

static void offer_fields(Vm *vm, const char *start, const char *dot) {
    Value value = find_value(vm, start, dot);
    if (value.kind == VALUE_ABSENT && dot > start)
        offer_library(start, (size_t)(dot + 1 - start));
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

// In `r["…`, where any key fits that needs no escape. Gives false if the string is no record's index.
static bool offer_quoted_keys(Vm *vm, const char *line, const char *quote) {
    Value value =
        quote > line && quote[-1] == '[' ? find_value(vm, name_start(line, quote - 1, true), quote - 1) : ABSENT;
    bool is_record = value.kind == VALUE_RECORD;
    for (size_t i = 0; is_record && i < value.as.record->count; i++) {
        const char *key = ts_string_bytes(record_key(value.as.record, i));
        size_t length = ts_string_length(record_key(value.as.record, i));
        if (strncmp(key, choices.prefix, choices.prefix_length) == 0 && strcspn(key, "\"'\\") == length &&
            is_visible(key, length))
            ts_sink_printf(&choices.text, "%s%c]%c", key, *quote, '\0');
    }
    value_release(value);
    return is_record;
}

static const Signature *find_signature(Vm *vm, const char *name, size_t length) {
    const LibraryTable *table = library_table(vm);
    int id = table->find(table->context, name, length);
    const LibraryName *found = id < 0 ? NULL : table->describe(table->context, id);
    return found && found->kind == LIBRARY_FUNCTION ? &found->signature : NULL;
}

static void offer_parameters(Vm *vm, const char *start, const char *bracket) {
    Value callee = find_value(vm, start, bracket);
    const Prototype *prototype = callee.kind == VALUE_CLOSURE ? closure_routine(callee)->prototype : NULL;
    for (int i = 0; prototype && i < prototype->parameter_count; i++)
        if (prototype->parameters[i].name && prototype->parameters[i].has_default)
            offer(prototype->parameters[i].name, strlen(prototype->parameters[i].name), "=");
    const Signature *signature = callee.kind == VALUE_BUILTIN  ? &callee.as.builtin->info.signature
                                 : callee.kind == VALUE_ABSENT ? find_signature(vm, start, (size_t)(bracket - start))
                                                               : NULL;
    for (int i = signature ? signature->required : 0; signature && i < signature->count; i++)
        if (!signature->has_rest || i != signature->positional)
            offer(signature->names[i], strlen(signature->names[i]), "=");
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
    if (word > line && word[-1] == '.' && !(word - 1 > line && word[-2] == '.')) {
        offer_fields(vm, name_start(line, word - 1, true), word - 1);
        return;
    }
    // Where an argument's name fits, it is far more likely to be meant than one of the library's many names.
    if (call && starts_argument(line, word))
        offer_parameters(vm, name_start(line, call, true), call);
    bool named = choices.text.length > 0;
    offer_keys(session_globals(vm));
    if (named)
        return;
    offer_library("", 0);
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
    rl_completion_suppress_append = 1;
    const char *word = around.quote ? around.quote + 1 : name_start(line, line + point, false);
    choices = (Choices){.prefix = word, .prefix_length = (size_t)(line + point - word)};
    if (starts_with(line, ":load ") || (around.quote && !offer_quoted_keys(vm, line, around.quote)))
        return NULL; // Readline then completes a path.
    rl_attempted_completion_over = 1;
    if (!around.quote)
        gather(vm, line, word, around.call);
    char **matches = rl_completion_matches("", next_choice);
    ts_sink_free(&choices.text);
    return matches;
}
