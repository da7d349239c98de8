// Measures text, and fits users' labels into their room.
#include "stdlib/plot/drawing.h"
#include "tensor/core/text/utf8.h"

enum { MIN_FONT_SIZE = 6, MAX_NAME_LETTERS = 32, MAX_NAME_WIDTH = 240 };

#define ELLIPSIS "…"

// As a part of the font's size.
static double character_width(const char *text, size_t length) {
    if (length > 1)
        return ts_utf8_width(text, length) == 2 ? 1 : 0.72 * (double)ts_utf8_width(text, length);
    if (ts_is_one_of(*text, " ',.:;/\\|IJijl"))
        return 0.32;
    if (ts_is_one_of(*text, "!()-[]frt"))
        return 0.4;
    if (ts_is_one_of(*text, "%@MWm"))
        return 0.98;
    if (ts_is_one_of(*text, "#&+<=>^~w"))
        return 0.84;
    return *text >= 'A' && *text <= 'Z' ? 0.74 : 0.635;
}

double text_width(const char *text, double size) {
    double width = 0;
    for (size_t length = strlen(text); length > 0;) {
        int32_t codepoint;
        size_t taken = ts_utf8_decode(text, length, &codepoint);
        width += character_width(text, taken);
        text += taken;
        length -= taken;
    }
    return width * size;
}

// XML forbids some of these, and Cairo refuses them all.
static bool is_noncharacter(const char *text, size_t length) {
    int32_t codepoint;
    ts_utf8_decode(text, length, &codepoint);
    return codepoint >= 0xfdd0 && (codepoint <= 0xfdef || (codepoint & 0xfffe) == 0xfffe);
}

// Writes as much of a string as is no wider than `room` at a size of 1, and gives whether that was all.
static bool write_visible(FittedLabel *label, const String *string, double room) {
    const char *bytes = ts_string_bytes(string);
    size_t length = ts_string_length(string);
    size_t used = 0;
    label->text[0] = '\0';
    for (size_t at = 0; at < length;) {
        VisibleChar next = ts_visible_char(bytes + at, length - at, 0);
        const char *shown = is_noncharacter(bytes + at, length - at) ? "\xef\xbf\xbd" : next.text;
        size_t size = strlen(shown);
        room -= text_width(shown, 1);
        if (room < 0 || used + size + sizeof ELLIPSIS > sizeof label->text)
            return false;
        memcpy(label->text + used, shown, size + 1);
        used += size;
        at += next.taken;
    }
    return true;
}

FittedLabel label_fitted(const String *string, double size, double room) {
    FittedLabel label;
    if (!write_visible(&label, string, room / MIN_FONT_SIZE)) {
        // Since some of it is lost anyway, the rest may as well be easy to read.
        write_visible(&label, string, room / size - 1);
        memcpy(label.text + strlen(label.text), ELLIPSIS, sizeof ELLIPSIS);
    }
    double width = text_width(label.text, 1);
    label.size = width * size > room ? room / width : size;
    label.width = width * label.size;
    return label;
}

FittedLabel label_of_name(const String *name) {
    FittedLabel label = label_fitted(name, FONT_SIZE, MAX_NAME_WIDTH);
    double letters = fmax((double)ts_utf8_width(label.text, strlen(label.text)), MAX_NAME_LETTERS);
    label.size = fmin(label.size, fmax(FONT_SIZE * MAX_NAME_LETTERS / letters, MIN_FONT_SIZE));
    label.width = text_width(label.text, label.size);
    return label;
}
