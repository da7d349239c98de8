// Binding arguments to parameters, and saying why they do not fit.
#include "interpreter/vm/bind.h"

#include <stdio.h>
#include <string.h>

#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/frames.h"
#include "lang/hints/suggest.h"

static ValuePhrase title(const Prototype *function) {
    ValuePhrase phrase = {"the function"};
    if (function->name)
        snprintf(phrase.text, sizeof phrase.text, "`%.200s`", function->name);
    return phrase;
}

static size_t fixed_parameters(const Prototype *function) {
    return (size_t)(function->parameter_count - function->has_rest);
}

size_t bind_required_count(const Prototype *function) {
    size_t count = 0;
    for (size_t i = 0; i < fixed_parameters(function); i++)
        count += !function->parameters[i].has_default;
    return count;
}

__attribute__((cold)) static bool fail_count(const Prototype *function, size_t count, const char *missing) {
    size_t least = bind_required_count(function), most = fixed_parameters(function),
           shown = count > most ? most : least;
    const char *bound = count > most                         ? (least < most ? "at most " : "")
                        : least < most || function->has_rest ? "at least "
                                                             : "";
    return ts_fail("%s takes %s%zu argument%s, but got %zu%s%s%s", title(function).text, bound, shown,
                   plural((int64_t)shown), count, missing ? ", and none for `" : "", missing ? missing : "",
                   missing ? "`" : "");
}

__attribute__((cold)) static bool fail_name(const Prototype *function, const String *name) {
    Suggestion suggestion = suggest_begin(name->bytes, name->length);
    for (size_t i = 0; i < fixed_parameters(function); i++)
        if (function->parameters[i].name)
            suggest_offer(&suggestion, function->parameters[i].name, strlen(function->parameters[i].name));
    if (suggestion.best)
        return ts_fail("%s has no parameter `%s`" HINT "did you mean `%s`?", title(function).text, name->bytes,
                       suggestion.best);
    return ts_fail("%s has no parameter `%s`", title(function).text, name->bytes);
}

static bool bind_named(const Prototype *function, Value *parameters, const Record *named) {
    size_t fixed = fixed_parameters(function);
    for (size_t k = 0; k < named->count; k++) {
        const String *name = record_key(named, k);
        size_t i = 0;
        while (i < fixed && (!function->parameters[i].name || strcmp(function->parameters[i].name, name->bytes) != 0))
            i++;
        if (i == fixed)
            return fail_name(function, name);
        if (parameters[i].kind != VALUE_ABSENT)
            return ts_fail("%s got `%s` both by position and by name", title(function).text, name->bytes);
        parameters[i] = value_retain(named->values[k]);
    }
    return true;
}

bool bind_arguments(const Prototype *function, Value *parameters, const Arguments *arguments) {
    size_t fixed = fixed_parameters(function), count = arguments->count;
    if (count > fixed && !function->has_rest)
        return fail_count(function, count, NULL);
    Value rest = function->has_rest
                     ? tuple_take(arguments->values + (count > fixed ? fixed : 0), count > fixed ? count - fixed : 0)
                     : NONE;
    if (value_failed(rest))
        return false;
    for (size_t i = 0; i < fixed; i++)
        value_replace(&parameters[i], i < count ? value_take(&arguments->values[i]) : ABSENT);
    if (function->has_rest)
        value_replace(&parameters[fixed], rest);

    bool named = arguments->named.kind == VALUE_RECORD;
    bool ok = !named || bind_named(function, parameters, arguments->named.as.record);
    for (size_t i = count; ok && i < fixed; i++)
        if (parameters[i].kind == VALUE_ABSENT && !function->parameters[i].has_default)
            ok = fail_count(function, count + (named ? arguments->named.as.record->count : 0),
                            function->parameters[i].name);
    if (!ok)
        registers_clear(parameters, (size_t)function->parameter_count);
    return ok;
}
