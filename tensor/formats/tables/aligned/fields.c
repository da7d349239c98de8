#include "tensor/formats/tables/aligned/fields.h"

#include "tensor/formats/tables/sample.h"

// What the lines have at each place.
enum { IN_HEADER = 1, IN_ROWS = 2 };

// The places past the header's limit all belong to the last field, and share the last but one entry.
typedef struct {
    uint8_t used[MAX_ALIGNED_HEADER_WIDTH + 2];
    bool continues[MAX_ALIGNED_HEADER_WIDTH + 2]; // a word starts here that may continue a name
} Places;

static bool is_lower(char byte) {
    return byte >= 'a' && byte <= 'z';
}

bool ts_continues_name(const Word *before, const Word *word) {
    bool is_capitalised =
        before->length > 1 && before->text[0] >= 'A' && before->text[0] <= 'Z' && is_lower(before->text[1]);
    if (!is_capitalised || word->start != before->end + 1)
        return false;
    for (size_t i = 0; i < word->length; i++)
        if (!is_lower(word->text[i]))
            return false;
    return true;
}

static const char *find_line_end(const char *p, const char *end) {
    while (p < end && !ts_is_line_end(*p))
        p++;
    return p;
}

// Says whether the line has any words.
static bool mark_line(Places *places, const char *line, const char *end, uint8_t mark) {
    Word before = ts_before_words(line);
    for (Word word = before; ts_next_word(&word, end) && word.start <= MAX_ALIGNED_HEADER_WIDTH; before = word) {
        for (size_t place = word.start; place < word.end && place <= MAX_ALIGNED_HEADER_WIDTH; place++)
            places->used[place] |= mark;
        if (mark == IN_HEADER)
            places->continues[word.start] = ts_continues_name(&before, &word);
    }
    return before.length > 0;
}

static void mark_lines(Places *places, const char *line, const char *end, bool final) {
    size_t rows = 0;
    while (line < end && rows < MAX_SAMPLE_ROWS) {
        const char *line_end = find_line_end(line, end);
        if (line_end == end && !final)
            break;
        rows += mark_line(places, line, line_end, rows == 0 ? IN_HEADER : IN_ROWS);
        line = line_end < end ? line_end + 1 : end;
    }
}

// `marks` are those of all the places of a run that starts at `start`, after the last field so far.
static bool starts_field(const Places *places, const Alignment *alignment, size_t start, uint8_t marks) {
    if (alignment->count == 0)
        return true;
    if (!(marks & IN_HEADER))
        return false;
    bool follows_name = start >= 2 && (places->used[start - 2] & IN_HEADER) && (places->used[start] & IN_HEADER);
    return !follows_name || ((marks & IN_ROWS) && !places->continues[start]);
}

// Its name ends where the field does, and starts later.
static bool is_right_aligned(const Places *places, const AlignedField *field) {
    return (places->used[field->end - 1] & IN_HEADER) && !(places->used[field->start] & IN_HEADER);
}

Alignment ts_find_fields(const char *text, const char *end, bool final) {
    Places places = {0};
    mark_lines(&places, text, end, final);
    Alignment alignment = {.kind = ALIGNED_BY_PLACE};
    uint32_t waiting = 0; // the start of values that belong to the next field, or 0
    for (uint32_t place = 0; place <= MAX_ALIGNED_HEADER_WIDTH; place++) {
        uint32_t start = place;
        uint8_t marks = 0;
        for (; places.used[place]; place++)
            marks |= places.used[place];
        if (marks == 0)
            continue;
        if (waiting && !(marks & IN_HEADER))
            continue;
        if (waiting || starts_field(&places, &alignment, start, marks)) {
            if (alignment.count == MAX_ALIGNED_COLUMNS)
                return (Alignment){0};
            alignment.fields[alignment.count++] = (AlignedField){waiting ? waiting : start, place};
            waiting = 0;
        } else if (!(marks & IN_HEADER) && is_right_aligned(&places, &alignment.fields[alignment.count - 1])) {
            waiting = start;
        } else {
            alignment.fields[alignment.count - 1].end = place;
        }
    }
    return alignment;
}
