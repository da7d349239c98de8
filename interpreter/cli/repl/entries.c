// A script must mean the same when it is pasted, so an entry takes in the lines that would change its meaning.
#include "interpreter/cli/repl/entries.h"

#include <string.h>

#include "lang/compile.h"
#include "tensor/core/memory.h"

static const char line_breaks[] = "\r\n";

const char *entry_skip_blanks(const char *text) {
    for (;;) {
        text += strspn(text, " \t\r\n");
        if (*text != '#')
            return text;
        text += strcspn(text, line_breaks);
    }
}

static size_t name_length(const char *text) {
    return strcspn(text, " \t\r\n\"'`!#$%&()*+,-./:;<=>?@[\\]^{|}~");
}

// The place after the bracket that closes the one at `text`, or NULL.
static const char *skip_parentheses(const char *text) {
    int depth = 0;
    for (; *text; text++) {
        if (*text == '(')
            depth++;
        if (*text == ')')
            depth--;
        if (depth == 0)
            return text + 1;
    }
    return NULL;
}

// As in `f(x, (a, b)) =`.
static bool starts_definition(const char *text) {
    size_t name = name_length(text);
    if (name == 0 || text[name] != '(')
        return false;
    text = skip_parentheses(text + name);
    if (!text)
        return false;
    text += strspn(text, " \t");
    return text[0] == '=' && text[1] != '=' && text[1] != '>';
}

static bool continues_expression(const char *text) {
    return strncmp(text, "|>", 2) == 0 || (name_length(text) == 4 && strncmp(text, "else", 4) == 0);
}

// `:type` and `:time`, which may be shortened.
static bool is_command_with_code(const char *text) {
    return strncmp(text, ":ty", 3) == 0 || strncmp(text, ":ti", 3) == 0;
}

bool entry_goes_on(const char *entry, size_t length, const char *following) {
    static const Allocator allocator = {ts_realloc, ts_free};
    const char *end = entry + length;
    const char *first = entry_skip_blanks(entry);
    if (first >= end)
        return false;
    const char *code = entry;
    if (*first == ':') {
        if (!is_command_with_code(first))
            return false;
        code = first + strcspn(first, " \t\r\n");
    }
    const char *next = entry_skip_blanks(following);
    if (continues_expression(next))
        return true;
    // Adjacent definitions may call each other.
    if (starts_definition(first) && starts_definition(next))
        return true;
    return compile_is_unfinished(&(Source){"", code, (size_t)(end - code)}, &allocator);
}

size_t entry_length(const char *text) {
    size_t length = 0;
    do {
        length += strcspn(text + length, line_breaks);
        if (text[length])
            length++;
    } while (text[length] && entry_goes_on(text, length, text + length));
    return length;
}
