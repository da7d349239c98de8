#include "tensor/formats/text/log.h"

#include <ctype.h>

#include "tensor/core/text/utf8.h"
#include "tensor/formats/text/json.h"

enum { MAX_EXAMINED_BYTES = 1024 };

typedef enum {
    NO_TAG,
    TAG,
    TAG_OR_JSON, // `[7] done` could also be a JSON text with something left after it
} Verdict;

// The `]` that closes the bracket at the start of a line, or NULL if a string or a nested value of JSON starts first.
static const char *find_tag_end(const char *line, const char *end) {
    for (const char *p = line + 1; p < end; p++) {
        if (*p == ']')
            return p;
        if (ts_is_one_of(*p, "[{\"'") && !isalnum((uint8_t)p[-1]))
            return NULL;
    }
    return NULL;
}

static bool is_json_value(const char *text, size_t length) {
    JsonReader reader = ts_json_reader(text, length);
    bool valid = ts_json_skip_value(&reader);
    ts_json_reader_free(&reader);
    return valid;
}

// Whether more follows a tag than a comma or a comment.
static bool is_message(const char *rest, const char *end) {
    if (end - rest < 2)
        return rest < end && *rest != ',';
    return rest[0] != '/' || !ts_is_one_of(rest[1], "/*");
}

static Verdict judge_line(const char *line, const char *end) {
    const char *rest = find_tag_end(line, end);
    if (!rest)
        return NO_TAG;
    rest++;
    size_t length = (size_t)(rest - line);
    while (rest < end && ts_is_one_of(*rest, " \t"))
        rest++;
    bool has_message = is_message(rest, end);
    if (!is_json_value(line, length)) {
        bool is_word_or_time = isalpha((uint8_t)line[1]) || memchr(line, ':', length);
        return has_message || (is_word_or_time && !memchr(line, ',', length)) ? TAG : NO_TAG;
    }
    if (!has_message || ts_is_one_of(*rest, ",{]"))
        return NO_TAG;
    return *rest == '[' ? judge_line(rest, end) : TAG_OR_JSON;
}

// Moves `*at` on while the bytes are line ends, or while they are not, but not past `limit` or the end of the input.
static bool pass_while(Input *input, bool line_ends, size_t limit, size_t *at) {
    for (; *at < limit; (*at)++) {
        if (!ts_input_fill(input, *at + 1))
            return false;
        if (*at == input->length || ts_is_line_end(input->data[*at]) != line_ends)
            break;
    }
    return true;
}

bool ts_starts_as_log(Input *input, size_t at, bool *is_log) {
    assert(input->data[at] == '[');
    size_t end = at;
    if (!pass_while(input, false, at + MAX_EXAMINED_BYTES, &end))
        return false;
    Verdict verdict = judge_line(input->data + at, input->data + end);
    *is_log = verdict == TAG;
    if (verdict != TAG_OR_JSON)
        return true;
    // A log goes on.
    if (!pass_while(input, true, end + MAX_EXAMINED_BYTES, &end))
        return false;
    *is_log = end < input->length;
    return true;
}
