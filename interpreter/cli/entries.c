// A script must mean the same when it is pasted, so an entry takes in the lines that would change its meaning.
#include "interpreter/cli/entries.h"

#include <string.h>

#include "lang/compile.h"
#include "tensor/core/memory.h"

static const char line_breaks[] = "\r\n";

const char *entry_skip_blanks(const char *text) {
    while (*(text += strspn(text, " \t\r\n")) == '#')
        text += strcspn(text, line_breaks);
    return text;
}

static size_t name_length(const char *text) {
    return strcspn(text, " \t\r\n\"'`!#$%&()*+,-./:;<=>?@[\\]^{|}~");
}

// As in `f(x, (a, b)) =`.
static bool starts_definition(const char *text) {
    size_t name = name_length(text);
    if (name == 0 || text[name] != '(')
        return false;
    text += name;
    for (int depth = 1; depth > 0; depth += (*text == '(') - (*text == ')'))
        if (!*++text)
            return false;
    text += 1 + strspn(text + 1, " \t");
    return text[0] == '=' && text[1] != '=' && text[1] != '>';
}

bool entry_goes_on(const char *entry, size_t length, const char *following) {
    static const Allocator allocator = {ts_realloc, ts_free};
    const char *first = entry_skip_blanks(entry), *next = entry_skip_blanks(following);
    if (first >= entry + length)
        return false;
    if (*first == ':') {
        size_t command = strcspn(first, " \t\r\n");
        if (strncmp(first, ":ty", 3) != 0 && strncmp(first, ":ti", 3) != 0)
            return false;
        length -= (size_t)(first + command - entry);
        entry = first + command;
    }
    // Adjacent definitions may call each other.
    return strncmp(next, "|>", 2) == 0 || (name_length(next) == 4 && strncmp(next, "else", 4) == 0) ||
           (starts_definition(first) && starts_definition(next)) ||
           compile_is_unfinished(&(Source){"", entry, length}, &allocator);
}

size_t entry_length(const char *text) {
    size_t length = 0;
    do {
        length += strcspn(text + length, line_breaks);
        length += text[length] != '\0';
    } while (text[length] && entry_goes_on(text, length, text + length));
    return length;
}
