// Reads a row's signature: the names of its parameters, how each may be passed, and their defaults.
#include "interpreter/library/signature.h"

#include <string.h>

#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "tensor/formats/text/number.h"

// Cuts the next parameter off a list, and gives it; or NULL at the end.
static char *next_parameter(char **list) {
    char *start = *list + strspn(*list, " ");
    char *end = start;
    bool quoted = false; // A default string may have a comma or a bracket in it.
    for (; *end; end++) {
        if (*end == '"')
            quoted = !quoted;
        else if (!quoted && (*end == ',' || *end == ')'))
            break;
    }
    *list = *end ? end + 1 : end;
    *end = '\0';
    return *start ? start : NULL;
}

static char unescape(char letter) {
    switch (letter) {
    case 'n': return '\n';
    case 't': return '\t';
    default: return letter;
    }
}

// The string's bytes are written over its literal.
static Value parse_string(char *text) {
    size_t length = 0;
    for (const char *at = text + 1; *at && *at != '"'; at++) {
        char byte = *at;
        if (byte == '\\') {
            at++;
            byte = unescape(*at);
        }
        text[length++] = byte;
    }
    return value_text(text, length);
}

static Value parse_default(const Signature *signature, char *text) {
    if (*text == '"')
        return parse_string(text);
    if (!strcmp(text, "none"))
        return NONE;
    if (!strcmp(text, "true") || !strcmp(text, "false"))
        return value_bool(*text == 't');
    if (!strcmp(text, "[]"))
        return sequence_stack(NULL, 0);
    ParsedNumber number;
    if (ts_parse_number(text, strlen(text), &number))
        return number.kind == TS_NUMBER_INTEGER ? value_int(number.integer) : value_float(number.real);
    int earlier = signature_find(signature, text);
    if (earlier >= 0)
        return (Value){.kind = VALUE_ABSENT, .as.integer = earlier};
    for (DType dtype = 0; dtype < TS_DTYPE_COUNT; dtype++)
        if (!strcmp(text, ts_dtype_name(dtype)))
            return value_dtype(dtype);
    return value_fail("the library has a signature with the unknown default `%s`", text);
}

static bool fail_malformed(const Builtin *builtin) {
    return ts_fail("the library has a malformed signature, `%s`", builtin->info.text);
}

// Adds `name`, `name=default` or `...name`. `*only_named` says that no more positional parameters can come.
static bool add_parameter(Builtin *builtin, char *name, bool *only_named) {
    Signature *signature = &builtin->info.signature;
    if (signature->count == SIGNATURE_MAX_PARAMETERS)
        return fail_malformed(builtin);
    char *equals = strchr(name, '=');
    Value default_value = NONE;
    if (*name == '.') {
        if (*only_named)
            return fail_malformed(builtin);
        name += strspn(name, ".");
        default_value = tuple_new(0);
        signature->has_rest = true;
        *only_named = true;
    } else if (equals) {
        *equals = '\0';
        default_value = parse_default(signature, equals + 1);
        // A bare `true` at a call would not say what it is for.
        if (default_value.kind == VALUE_BOOL)
            *only_named = true;
    } else {
        if (*only_named || signature->count > signature->required)
            return fail_malformed(builtin);
        signature->required++;
    }
    if (value_failed(default_value))
        return false;
    if (!*only_named)
        signature->positional++;
    builtin->defaults[signature->count] = default_value;
    signature->names[signature->count++] = name;
    return true;
}

static bool parse_parameters(Builtin *builtin, char *list) {
    bool only_named = false;
    for (char *name = next_parameter(&list); name; name = next_parameter(&list)) {
        if (*name == '*')
            only_named = true;
        else if (!add_parameter(builtin, name, &only_named))
            return false;
    }
    return true;
}

Builtin *builtin_new(const LibraryRow *row, const char *name) {
    const char *text = row ? row->signature : name;
    Builtin *builtin = ts_alloc_zeroed(1, sizeof *builtin + strlen(text) + 1);
    if (!builtin)
        return NULL;
    strcpy(builtin->names, text);
    builtin->row = row;
    builtin->value = ABSENT;
    builtin->info = (LibraryName){.kind = LIBRARY_NAMESPACE, .name = builtin->names, .text = text};
    if (!row)
        return builtin;
    builtin->info.effect = row->effect;
    char *bracket = strchr(builtin->names, '(');
    if (!bracket) {
        builtin->info.kind = LIBRARY_CONSTANT;
        return builtin;
    }
    builtin->info.kind = LIBRARY_FUNCTION;
    *bracket = '\0';
    if (!parse_parameters(builtin, bracket + 1)) {
        builtin_free(builtin);
        return NULL;
    }
    return builtin;
}

void builtin_free(Builtin *builtin) {
    if (!builtin)
        return;
    value_release_all(builtin->defaults, (size_t)builtin->info.signature.count);
    value_release(builtin->value);
    ts_free(builtin);
}
