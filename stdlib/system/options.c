// `options`: a script's own command line.
#include <assert.h>
#include <strings.h>

#include "interpreter/display/show.h"
#include "interpreter/library/arguments.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/vm/session.h"
#include "interpreter/vm/vm.h"
#include "lang/hints/suggest.h"
#include "tensor/core/text/utf8.h"
#include "tensor/core/time/datetime.h"
#include "tensor/formats/text/number.h"

typedef struct {
    const char *bytes;
    size_t length;
} ArgumentWord;

static ArgumentWord word_of(const String *string) {
    return (ArgumentWord){ts_string_bytes(string), ts_string_length(string)};
}

static ArgumentWord word_after(ArgumentWord word, size_t skipped) {
    assert(skipped <= word.length);
    return (ArgumentWord){word.bytes + skipped, word.length - skipped};
}

// The part of a word before a separator, or all of it if it has none.
static ArgumentWord word_before(ArgumentWord word, char separator) {
    const char *found = memchr(word.bytes, separator, word.length);
    if (found)
        word.length = (size_t)(found - word.bytes);
    return word;
}

// Case does not matter.
static bool word_is(ArgumentWord word, const char *text) {
    return word.length == strlen(text) && strncasecmp(word.bytes, text, word.length) == 0;
}

static bool is_dash(char c) {
    return c == '-' || c == '_';
}

// A dash in an option stands for an underscore in a key, and the reverse.
static bool same_name(ArgumentWord a, ArgumentWord b) {
    if (a.length != b.length)
        return false;
    for (size_t i = 0; i < a.length; i++)
        if (a.bytes[i] != b.bytes[i] && !(is_dash(a.bytes[i]) && is_dash(b.bytes[i])))
            return false;
    return true;
}

static int64_t find_option(const Record *defaults, ArgumentWord name) {
    for (size_t i = 0; i < defaults->count; i++)
        if (same_name(word_of(record_key(defaults, i)), name))
            return (int64_t)i;
    return -1;
}

static bool fail_unknown(const Record *defaults, ArgumentWord name) {
    Suggestion nearest = suggest_begin(name.bytes, name.length);
    for (size_t i = 0; i < defaults->count; i++)
        suggest_offer(&nearest, ts_string_bytes(record_key(defaults, i)), ts_string_length(record_key(defaults, i)));
    if (nearest.best)
        return ts_fail("unknown option `--%s`; did you mean `--%s`?", TS_ESCAPE(name.bytes, name.length),
                       TS_ESCAPE(nearest.best, nearest.best_length));
    return ts_fail("unknown option `--%s`; `--help` lists them", TS_ESCAPE(name.bytes, name.length));
}

static bool is_flag(Value value) {
    return value.kind == VALUE_BOOL ||
           (value.kind == VALUE_TENSOR && value.as.tensor->dtype == TS_BOOL && ts_rank(value.as.tensor) == 0);
}

static bool is_truth(ArgumentWord word) {
    return word_is(word, "true") || word_is(word, "false");
}

static bool parse_boolean(ArgumentWord word, bool *result) {
    if (!is_truth(word) && !word_is(word, "1") && !word_is(word, "0"))
        return ts_fail("expected true or false, got %s", TS_QUOTE(word.bytes, word.length));
    *result = word_is(word, "true") || word_is(word, "1");
    return true;
}

static bool parse_number(ArgumentWord word, DType dtype, void *element) {
    ParsedNumber number;
    if (!ts_parse_number(word.bytes, word.length, &number))
        return ts_fail("expected %s, got %s", ts_is_integer(dtype) ? "an integer" : "a number",
                       TS_QUOTE(word.bytes, word.length));
    if (!ts_is_integer(dtype)) {
        ts_store_f64(dtype, element, number.real);
        return true;
    }
    if (number.kind == TS_NUMBER_FLOAT)
        return ts_fail("expected an integer, as its default is one, got %s", TS_QUOTE(word.bytes, word.length));
    if (number.kind == TS_NUMBER_HUGE || !ts_integer_fits(dtype, number.integer))
        return ts_fail("%s does not fit %s", TS_QUOTE(word.bytes, word.length), ts_dtype_name(dtype));
    ts_store_i64(dtype, element, number.integer);
    return true;
}

static bool parse_element(ArgumentWord word, DType dtype, void *element) {
    if (dtype == TS_BOOL)
        return parse_boolean(word, element);
    if (dtype == TS_DATETIME) {
        if (!ts_parse_time(word.bytes, word.length, element))
            return ts_fail("expected a datetime such as 2024-03-01T09:30Z, got %s", TS_QUOTE(word.bytes, word.length));
        return true;
    }
    if (dtype != TS_STR)
        return parse_number(word, dtype, element);
    String **string = element;
    *string = ts_string_new(word.bytes, word.length);
    return *string != NULL;
}

// A vector is written with commas, in brackets or not.
static Tensor *parse_vector(ArgumentWord word, ElementType type) {
    if (word.length >= 2 && word.bytes[0] == '[' && word.bytes[word.length - 1] == ']')
        word = (ArgumentWord){word.bytes + 1, word.length - 2};
    int64_t count = word.length > 0;
    for (size_t i = 0; i < word.length; i++)
        count += word.bytes[i] == ',';
    Tensor *vector = ts_tmp(ts_new(type, TS_SHAPE(count)));
    if (!vector)
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        while (word.length > 0 && word.bytes[0] == ' ')
            word = word_after(word, 1);
        ArgumentWord item = word_before(word, ',');
        if (!parse_element(item, type.dtype, ts_element(vector, i)))
            return NULL;
        if (item.length < word.length)
            word = word_after(word, item.length + 1);
    }
    return ts_retain(vector);
}

// Reads an option's value as one of the same kind as its default.
static Value parse_like(ArgumentWord word, Value like) {
    if (like.kind == VALUE_NONE)
        return value_text(word.bytes, word.length);
    if (like.kind == VALUE_DTYPE) {
        for (DType dtype = 0; dtype < TS_DTYPE_COUNT; dtype++)
            if (word_is(word, ts_dtype_name(dtype)))
                return value_dtype(dtype);
        return value_fail("expected a dtype such as f32, got %s", TS_QUOTE(word.bytes, word.length));
    }
    const Tensor *model = ts_tmp(value_to_tensor(like));
    if (!model)
        return FAILED;
    if (ts_rank(model) == 1)
        return value_tensor(parse_vector(word, ts_type(model)));
    Tensor *scalar = ts_tmp(ts_new(ts_type(model), &ts_scalar_shape));
    if (!scalar || !parse_element(word, scalar->dtype, scalar->data))
        return FAILED;
    return value_tensor(ts_retain(scalar));
}

// What stands for an option's value in the help, or NULL if no option can have such a default.
static const char *metavariable(Value value) {
    switch (value.kind) {
    case VALUE_NONE: return " TEXT";
    case VALUE_DTYPE: return " DTYPE";
    case VALUE_BOOL: return "";
    case VALUE_INT: return " INTEGER";
    case VALUE_FLOAT: return " NUMBER";
    case VALUE_TENSOR: break;
    default: return NULL;
    }
    DType dtype = value.as.tensor->dtype;
    if (ts_rank(value.as.tensor) > 1)
        return NULL;
    if (ts_rank(value.as.tensor) == 1)
        return " A,B,...";
    if (dtype == TS_STR)
        return " TEXT";
    if (dtype == TS_DATETIME)
        return " DATETIME";
    if (dtype == TS_BOOL)
        return "";
    return ts_is_integer(dtype) ? " INTEGER" : " NUMBER";
}

static Value answer_help(Vm *vm, const Record *defaults) {
    Sink *out = vm_output(vm);
    int widest = (int)strlen("help");
    for (size_t i = 0; i < defaults->count; i++) {
        size_t width = ts_string_length(record_key(defaults, i)) + strlen(metavariable(defaults->values[i]));
        widest = (int)ts_max(widest, (int64_t)width);
    }
    ts_sink_text(out, "options:\n");
    for (size_t i = 0; i < defaults->count; i++) {
        ArgumentWord key = word_of(record_key(defaults, i));
        ts_sink_printf(out, "  --%s%-*s  default: ", TS_ESCAPE(key.bytes, key.length), widest - (int)key.length,
                       metavariable(defaults->values[i]));
        if (!show_literal(out, defaults->values[i], SHOW_ELIDED))
            return FAILED;
        ts_sink_byte(out, '\n');
    }
    ts_sink_printf(out, "  --%-*s  shows this list\n", widest, "help");
    return vm_exit(vm, 0);
}

typedef struct {
    const Record *defaults;
    Record *chosen;
    String *const *first, *const *next, *const *end;
    bool script_reads_args;
    bool first_names_input; // as after `-e`
} CommandLine;

// Whether a word is one of the options, after so many dashes.
static bool names_option(const Record *defaults, ArgumentWord word, size_t dashes) {
    ArgumentWord name = word_before(word, '=');
    if (name.length <= dashes || memcmp(name.bytes, "--", dashes) != 0)
        return false;
    return find_option(defaults, word_after(name, dashes)) >= 0;
}

// The position of the flag that `no-NAME` turns off, or -1.
static int64_t find_negated_flag(const Record *defaults, ArgumentWord name) {
    const size_t prefix = strlen("no-");
    if (name.length <= prefix || memcmp(name.bytes, "no-", prefix) != 0)
        return -1;
    int64_t i = find_option(defaults, word_after(name, prefix));
    if (i < 0 || !is_flag(defaults->values[i]))
        return -1;
    return i;
}

// Whether the next word is an option's value. A flag takes only `true` or `false`.
static bool value_follows(const CommandLine *line, bool flag) {
    if (line->next == line->end)
        return false;
    ArgumentWord next = word_of(*line->next);
    if (names_option(line->defaults, next, 2))
        return false;
    return !flag || is_truth(next);
}

static bool set_option(CommandLine *line, int64_t i, ArgumentWord name, ArgumentWord text) {
    Value value = parse_like(text, line->defaults->values[i]);
    if (value_failed(value)) {
        ts_error_prefix("`--%s`: ", TS_ESCAPE(name.bytes, name.length));
        return false;
    }
    assert(line->chosen->object.refs == 1);
    value_replace(&line->chosen->values[i], value);
    return true;
}

// Takes the option whose text follows `--`, and its value if that is the next word.
static bool take_option(CommandLine *line, ArgumentWord option) {
    ArgumentWord name = word_before(option, '=');
    bool has_equals = name.length < option.length;
    int64_t i = find_option(line->defaults, name);
    if (i < 0) {
        int64_t negated = find_negated_flag(line->defaults, name);
        if (has_equals || negated < 0)
            return fail_unknown(line->defaults, name);
        return set_option(line, negated, name, (ArgumentWord){"0", 1});
    }
    if (has_equals)
        return set_option(line, i, name, word_after(option, name.length + 1));
    bool flag = is_flag(line->defaults->values[i]);
    if (value_follows(line, flag))
        return set_option(line, i, name, word_of(*line->next++));
    if (flag)
        return set_option(line, i, name, (ArgumentWord){"1", 1});
    return ts_fail("`--%s` needs a value", TS_ESCAPE(name.bytes, name.length));
}

// The word just taken is no option. It would be lost, unless the script reads `args` or it names the input of `-e`.
static bool accept_plain_word(const CommandLine *line) {
    if (line->script_reads_args || (line->next - 1 == line->first && line->first_names_input))
        return true;
    ArgumentWord word = word_of(line->next[-1]);
    return ts_fail("unexpected argument %s" HINT "this script takes only the options that `--help` lists; "
                   "put a value with spaces in quotes",
                   TS_QUOTE(word.bytes, word.length));
}

// A script may have its own option `help`, but not its own `-h`.
static bool asks_for_help(const Record *defaults, ArgumentWord word) {
    if (word_is(word, "--help"))
        return find_option(defaults, (ArgumentWord){"help", 4}) < 0;
    return word_is(word, "-h");
}

// `--help` ends the program, which is a failure to its callers.
static bool read_options(Vm *vm, CommandLine *line) {
    bool ended = false; // After `--` no word is an option.
    while (line->next < line->end) {
        ArgumentWord word = word_of(*line->next++);
        bool ok = true;
        if (ended)
            ok = accept_plain_word(line);
        else if (word_is(word, "--"))
            ended = true;
        else if (asks_for_help(line->defaults, word))
            ok = !value_failed(answer_help(vm, line->defaults));
        else if (names_option(line->defaults, word, 1))
            ok = ts_fail("an option starts with two dashes: `-%s`", TS_ESCAPE(word.bytes, word.length));
        else if (word.length > 2 && memcmp(word.bytes, "--", 2) == 0)
            ok = take_option(line, word_after(word, 2));
        else
            ok = accept_plain_word(line);
        if (!ok)
            return false;
    }
    return true;
}

static bool check_defaults(const Record *defaults) {
    for (size_t i = 0; i < defaults->count; i++) {
        ArgumentWord key = word_of(record_key(defaults, i));
        if (!metavariable(defaults->values[i]))
            return ts_fail(
                "the default of `%s` must be a number, a boolean, a string, a vector, a dtype or none, got %s",
                TS_ESCAPE(key.bytes, key.length), VALUE_DESCRIBE(defaults->values[i]));
    }
    return true;
}

static Value builtin_options(Invocation *call) {
    const Record *defaults = arg_record(call, 0);
    if (!defaults || !check_defaults(defaults))
        return FAILED;
    Value chosen = value_retain(call->args[0]);
    const Value *args = record_find(session_globals(call->vm), "args");
    if (!args || args->kind != VALUE_TENSOR || args->as.tensor->dtype != TS_STR)
        return chosen;
    const Tensor *words = ts_tmp(ts_values(args->as.tensor));
    if (!words || !record_own(&chosen))
        return value_abandon(chosen);
    String *const *first = (String *const *)words->data;
    CommandLine line = {.defaults = defaults,
                        .chosen = chosen.as.record,
                        .first = first,
                        .next = first,
                        .end = first + words->size,
                        .script_reads_args = vm_reads_global(call->vm, "args"),
                        .first_names_input = vm_host(call->vm)->input_count > 0};
    if (read_options(call->vm, &line))
        return chosen;
    if (ts_error_status() == TS_INVALID)
        vm_blame_usage(call->vm);
    return value_abandon(chosen);
}

static const LibraryRow rows[] = {
    {.signature = "options(defaults)",
     .effect = EFFECT_ACTION,
     .function = builtin_options,
     .doc = "Reads `--name value` and `--name=value` from `args` into a record like `defaults`, each typed as its "
            "default is; a default of `none` takes a string. A boolean is also set by `--name` and `--no-name`, a "
            "vector is written with commas, and a dash may stand for an underscore. Other words, and all after `--`, "
            "are left for a script that reads `args`, and are otherwise an error. That error, an unknown option and a "
            "bad value have exit status 2. `--help` lists the options and ends the program.",
     .example = "options({epochs: 5, lr: 0.1})",
     .result = "{epochs: 5, lr: 0.1}"},
};
const LibraryTopic options_topic = LIBRARY_TOPIC("Variables, files and the world", rows);
