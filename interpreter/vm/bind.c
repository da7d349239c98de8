// Binding arguments to parameters, and saying why they do not fit.
#include "interpreter/vm/bind.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/frames.h"
#include "lang/hints/suggest.h"

static ValuePhrase function_title(const Prototype *function) {
    ValuePhrase phrase = {"the function"};
    if (function->name)
        snprintf(phrase.text, sizeof phrase.text, "`%.200s`", function->name);
    return phrase;
}

// The number of parameters, not counting a rest parameter.
static size_t fixed_count(const Prototype *function) {
    return (size_t)(function->parameter_count - function->has_rest);
}

size_t bind_required_count(const Prototype *function) {
    size_t count = 0;
    for (size_t i = 0; i < fixed_count(function); i++)
        count += !function->parameters[i].has_default;
    return count;
}

// `missing` is the first parameter that got no argument, or NULL if there is none or it is a pattern.
__attribute__((cold)) static bool fail_count(const Prototype *function, size_t count, const char *missing) {
    size_t required = bind_required_count(function);
    size_t fixed = fixed_count(function);
    size_t wanted = required;
    const char *bound = "";
    if (count > fixed) {
        wanted = fixed;
        if (required < fixed)
            bound = "at most ";
    } else if (required < fixed || function->has_rest) {
        bound = "at least ";
    }
    if (missing)
        return ts_fail("%s takes %s%zu argument%s, but got %zu, and none for `%s`", function_title(function).text,
                       bound, wanted, plural((int64_t)wanted), count, missing);
    return ts_fail("%s takes %s%zu argument%s, but got %zu", function_title(function).text, bound, wanted,
                   plural((int64_t)wanted), count);
}

__attribute__((cold)) static bool fail_name(const Prototype *function, const String *name) {
    Suggestion suggestion = suggest_begin(name->bytes, name->length);
    for (size_t i = 0; i < fixed_count(function); i++)
        if (function->parameters[i].name)
            suggest_offer(&suggestion, function->parameters[i].name, strlen(function->parameters[i].name));
    if (suggestion.best)
        return ts_fail("%s has no parameter `%s`" HINT "did you mean `%s`?", function_title(function).text, name->bytes,
                       suggestion.best);
    return ts_fail("%s has no parameter `%s`", function_title(function).text, name->bytes);
}

// The position of the parameter of that name, or -1. A rest parameter cannot be named.
static int find_parameter(const Prototype *function, const char *name) {
    for (size_t i = 0; i < fixed_count(function); i++)
        if (function->parameters[i].name && strcmp(function->parameters[i].name, name) == 0)
            return (int)i;
    return -1;
}

static bool bind_positional(const Prototype *function, Value *parameters, Value *given, size_t count) {
    size_t fixed = fixed_count(function);
    // The rest are taken first, since the first of them may lie in the rest parameter's register.
    Value rest = NONE;
    if (function->has_rest && count > fixed)
        rest = tuple_take(given + fixed, count - fixed);
    else if (function->has_rest)
        rest = tuple_new(0);
    if (value_failed(rest))
        return false;
    for (size_t i = 0; i < fixed; i++)
        value_replace(&parameters[i], i < count ? value_take(&given[i]) : ABSENT);
    if (function->has_rest)
        value_replace(&parameters[fixed], rest);
    return true;
}

static bool bind_named(const Prototype *function, Value *parameters, const Record *named) {
    for (size_t k = 0; k < named->count; k++) {
        const String *name = record_key(named, k);
        int i = find_parameter(function, name->bytes);
        if (i < 0)
            return fail_name(function, name);
        if (parameters[i].kind != VALUE_ABSENT)
            return ts_fail("%s got `%s` both by position and by name", function_title(function).text, name->bytes);
        parameters[i] = value_retain(named->values[k]);
    }
    return true;
}

// Binds the named arguments, and checks that each parameter then has an argument or a default.
static bool bind_remaining(const Prototype *function, Value *parameters, const Arguments *arguments) {
    size_t total = arguments->count;
    if (arguments->named.kind == VALUE_RECORD) {
        if (!bind_named(function, parameters, arguments->named.as.record))
            return false;
        total += arguments->named.as.record->count;
    }
    for (size_t i = arguments->count; i < fixed_count(function); i++)
        if (parameters[i].kind == VALUE_ABSENT && !function->parameters[i].has_default)
            return fail_count(function, total, function->parameters[i].name);
    return true;
}

bool bind_arguments(const Prototype *function, Value *parameters, const Arguments *arguments) {
    assert(arguments->named.kind == VALUE_NONE || arguments->named.kind == VALUE_RECORD);
    if (arguments->count > fixed_count(function) && !function->has_rest)
        return fail_count(function, arguments->count, NULL);
    if (!bind_positional(function, parameters, arguments->values, arguments->count))
        return false;
    if (!bind_remaining(function, parameters, arguments)) {
        // The registers may be beyond the caller's frame, where unwinding would not find them.
        registers_clear(parameters, (size_t)function->parameter_count);
        return false;
    }
    return true;
}
