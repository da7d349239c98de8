// Reads a row's signature: the names of its parameters, how each may be passed, and their defaults.
#include "interpreter/library/signature.h"

#include <string.h>

#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "tensor/formats/text/number.h"

size_t library_name_length(const LibraryRow *row) {
    return strcspn(row->signature, "(");
}

// Cuts the next parameter off a list, and gives it; or NULL at the end.
static char *next_parameter(char **list) {
    char *start = *list + strspn(*list, " "), *end = start;
    for (bool quoted = false; *end && (quoted || (*end != ',' && *end != ')')); end++)
        quoted ^= *end == '"';
    *list = end + (*end != '\0');
    *end = '\0';
    return *start ? start : NULL;
}

static Value parse_string(char *text) {
    size_t length = 0;
    for (const char *at = text + 1; *at && *at != '"'; at++)
        text[length++] = *at != '\\' ? *at : *++at == 'n' ? '\n' : *at == 't' ? '\t' : *at;
    return value_text(text, length);
}

// The default that is an earlier parameter is ABSENT, with that parameter's position.
static Value parse_default(const Signature *signature, char *text) {
    ParsedNumber number;
    if (*text == '"')
        return parse_string(text);
    if (!strcmp(text, "none"))
        return NONE;
    if (!strcmp(text, "true") || !strcmp(text, "false"))
        return value_bool(*text == 't');
    if (!strcmp(text, "[]"))
        return sequence_stack(NULL, 0);
    if (ts_parse_number(text, strlen(text), &number))
        return number.kind == TS_NUMBER_INTEGER ? value_int(number.integer) : value_float(number.real);
    for (int i = 0; i < signature->count; i++)
        if (!strcmp(text, signature->names[i]))
            return (Value){.kind = VALUE_ABSENT, .as.integer = i};
    for (DType dtype = 0; dtype < TS_DTYPE_COUNT; dtype++)
        if (!strcmp(text, ts_dtype_name(dtype)))
            return value_dtype(dtype);
    return value_fail("the library has a signature with the unknown default `%s`", text);
}

static bool parse_parameters(Builtin *builtin, char *list) {
    Signature *signature = &builtin->info.signature;
    bool only_named = false;
    for (char *name; (name = next_parameter(&list));) {
        if (*name == '*') {
            only_named = true;
            continue;
        }
        char *equals = strchr(name, '=');
        bool rest = *name == '.';
        if (signature->count == SIGNATURE_MAX_PARAMETERS ||
            (rest ? only_named : !equals && (only_named || signature->count > signature->required)))
            return ts_fail("the library has a malformed signature, `%s`", builtin->info.text);
        if (equals)
            *equals = '\0';
        Value fallback = rest ? tuple_new(0) : equals ? parse_default(signature, equals + 1) : NONE;
        if (value_failed(fallback))
            return false;
        only_named |= rest || fallback.kind == VALUE_BOOL;
        signature->has_rest |= rest;
        signature->required += !rest && !equals;
        signature->positional += !only_named;
        builtin->defaults[signature->count] = fallback;
        signature->names[signature->count++] = name + strspn(name, ".");
    }
    return true;
}

Builtin *builtin_new(const LibraryRow *row, const char *name) {
    const char *text = row ? row->signature : name;
    Builtin *builtin = ts_alloc_zeroed(1, sizeof *builtin + strlen(text) + 1);
    if (!builtin)
        return NULL;
    char *list = strchr(strcpy(builtin->names, text), '(');
    builtin->row = row;
    builtin->value = ABSENT;
    builtin->info.kind = list ? LIBRARY_FUNCTION : row ? LIBRARY_CONSTANT : LIBRARY_NAMESPACE;
    builtin->info.name = builtin->names;
    builtin->info.text = text;
    builtin->info.effect = row ? row->effect : EFFECT_PURE;
    if (!list)
        return builtin;
    *list = '\0';
    if (parse_parameters(builtin, list + 1))
        return builtin;
    builtin_free(builtin);
    return NULL;
}

void builtin_free(Builtin *builtin) {
    if (!builtin)
        return;
    value_release_all(builtin->defaults, (size_t)builtin->info.signature.count);
    value_release(builtin->value);
    ts_free(builtin);
}
