#include "tensor/formats/io/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>

#include "tensor/core/shape.h"
#include "tensor/core/text/utf8.h"

#define UTF8_MARK "\xef\xbb\xbf"
#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

enum {
    MAX_MARK_BYTES = 4,
    MAX_GROWTH = 3, // the bytes of UTF-8 for one of Windows-1252
    // With this much room for its output, each step of decoding can take a whole character.
    MIN_ROOM = MAX_GROWTH * TS_UTF8_MAX,
};

typedef enum {
    DECODE_NAMED,
    DECODE_MARKED_UTF16,
    // The default. The first of these turns into one of the other two.
    DECODE_ASCII_SO_FAR,
    DECODE_UTF8,
    DECODE_WINDOWS_1252,
} DecoderMode;

typedef struct {
    Input input;
    DecoderMode mode;
    Encoding encoding; // for messages
    iconv_t converter; // NULL until it is needed
    bool warned;
    int64_t line_ends; // in the lines skipped before it, and the output that has been counted
    bool after_cr;     // that output ends in a CR
} TextDecoder;

// Where one pull stores its bytes.
typedef struct {
    char *start, *at;
    size_t room;
    const char *counted; // the line ends before this are in the decoder's count
} DecoderOutput;

typedef enum { STEP_MADE_PROGRESS, STEP_STOPPED, STEP_FAILED } DecoderStep;

static bool fail_unknown(const char *name) {
    return ts_fail("there is no encoding %s; `iconv -l` lists the names, such as utf-8, utf-16le, latin1 and cp1251",
                   TS_QUOTE(name, strlen(name)));
}

static bool open_converter(const char *name, iconv_t *converter) {
    iconv_t opened = iconv_open("UTF-8", name);
    if ((intptr_t)opened == -1)
        return errno == ENOMEM ? ts_fail_as(TS_NO_MEMORY, "out of memory") : fail_unknown(name);
    *converter = opened;
    return true;
}

bool ts_encoding_named(const char *name, Encoding *encoding) {
    // iconv would take what follows a slash as flags, and a name with no letter or digit as the user's locale.
    size_t length = strlen(name);
    bool is_plain = ts_is_one_of(name[0], LETTERS_AND_DIGITS) && strspn(name, LETTERS_AND_DIGITS "-_.:") == length;
    if (!is_plain || length > TS_MAX_ENCODING_NAME)
        return fail_unknown(name);
    iconv_t converter = NULL;
    if (!open_converter(name, &converter))
        return false;
    iconv_close(converter);
    memcpy(encoding->name, name, length + 1);
    return true;
}

// The number of the line that the output has reached.
static int64_t count_lines(TextDecoder *decoder, DecoderOutput *out) {
    if (out->at > out->counted) {
        decoder->line_ends += ts_count_line_ends(out->counted, (size_t)(out->at - out->counted));
        if (decoder->after_cr && *out->counted == '\n')
            decoder->line_ends--;
        decoder->after_cr = out->at[-1] == '\r';
        out->counted = out->at;
    }
    return decoder->line_ends + 1;
}

// Converts up to `length` bytes of the inner window. Gives 0, or the errno with which iconv stopped.
static int convert(TextDecoder *decoder, DecoderOutput *out, size_t length) {
    Input *inner = decoder->input.inner;
    char *from = (char *)inner->data;
    size_t left = length;
    size_t result = iconv(decoder->converter, &from, &left, &out->at, &out->room);
    ts_input_consume(inner, length - left);
    return result == (size_t)-1 ? errno : 0;
}

// Stores a character in place of bytes of the inner window that iconv refused.
static DecoderStep substitute(TextDecoder *decoder, DecoderOutput *out, size_t refused, int32_t codepoint) {
    if (out->room < TS_UTF8_MAX)
        return STEP_STOPPED;
    size_t length = ts_utf8_encode(codepoint, out->at);
    out->at += length;
    out->room -= length;
    ts_input_consume(decoder->input.inner, refused);
    return STEP_MADE_PROGRESS;
}

static DecoderStep step_declared(TextDecoder *decoder, DecoderOutput *out) {
    const Input *inner = decoder->input.inner;
    int error = convert(decoder, out, inner->length);
    bool cut_short = error == EINVAL && inner->ended;
    if (error != EILSEQ && !cut_short)
        return STEP_STOPPED;
    // Windows lets a text have half of a surrogate pair.
    if (decoder->mode == DECODE_MARKED_UTF16 && inner->length >= 2)
        return substitute(decoder, out, 2, TS_UTF8_REPLACEMENT);
    // The text before the fault is given out first. The next pull meets the fault again.
    if (out->at > out->start)
        return STEP_STOPPED;
    const char *name = decoder->encoding.name;
    if (cut_short)
        ts_error_set(TS_INVALID, "its %s text is cut short at offset %" PRId64, name, inner->offset);
    else
        ts_error_set(TS_INVALID, "line %" PRId64 " is not valid %s, from the byte 0x%02x at offset %" PRId64,
                     count_lines(decoder, out), name, (uint8_t)inner->data[0], inner->offset);
    return STEP_FAILED;
}

static DecoderStep convert_windows_1252(TextDecoder *decoder, DecoderOutput *out, size_t length) {
    if (!decoder->converter && !open_converter("CP1252", &decoder->converter))
        return STEP_FAILED;
    int error = convert(decoder, out, length);
    // iconv refuses the five bytes that Windows-1252 leaves undefined. Windows reads each as the control of its number.
    if (error == EILSEQ)
        return substitute(decoder, out, 1, (uint8_t)decoder->input.inner->data[0]);
    return error ? STEP_STOPPED : STEP_MADE_PROGRESS;
}

static DecoderStep copy(TextDecoder *decoder, DecoderOutput *out, size_t length) {
    Input *inner = decoder->input.inner;
    memcpy(out->at, inner->data, length);
    out->at += length;
    out->room -= length;
    ts_input_consume(inner, length);
    return STEP_MADE_PROGRESS;
}

// Whether the window from `at` on, which is no whole character, may yet become one as more arrives.
static bool may_be_cut_character(const Input *input, size_t at) {
    if (input->ended || input->length - at >= TS_UTF8_MAX)
        return false;
    for (; at < input->length; at++)
        if ((uint8_t)input->data[at] < 0x80)
            return false;
    return true;
}

static bool is_utf8_so_far(const Input *input) {
    size_t valid = ts_utf8_valid_prefix(input->data, input->length);
    return valid == input->length || may_be_cut_character(input, valid);
}

static DecoderStep step_ascii(TextDecoder *decoder, DecoderOutput *out) {
    const Input *inner = decoder->input.inner;
    size_t ascii = ts_ascii_prefix(inner->data, (size_t)ts_min(inner->length, out->room));
    if (ascii > 0)
        return copy(decoder, out, ascii);
    if (may_be_cut_character(inner, 0))
        return STEP_STOPPED;
    decoder->mode = is_utf8_so_far(inner) ? DECODE_UTF8 : DECODE_WINDOWS_1252;
    return STEP_MADE_PROGRESS;
}

static void warn_of_guess(TextDecoder *decoder, DecoderOutput *out) {
    const char *treatment = "so all the text was read as Windows-1252";
    if (decoder->mode == DECODE_UTF8)
        treatment = "though the text began as that, so each stray byte was read as in Windows-1252";
    ts_input_warn(&decoder->input, "line %" PRId64 " is not UTF-8, %s; to name the encoding, use %s",
                  count_lines(decoder, out), treatment, decoder->input.host->encoding);
    decoder->warned = true;
}

// Windows-1252 also goes by stretches of valid UTF-8 at first, so that the warning can say where those end.
static DecoderStep step_guessed(TextDecoder *decoder, DecoderOutput *out) {
    const Input *inner = decoder->input.inner;
    bool is_windows = decoder->mode == DECODE_WINDOWS_1252;
    if (is_windows && decoder->warned)
        return convert_windows_1252(decoder, out, inner->length);
    size_t fitting = is_windows ? out->room / MAX_GROWTH : out->room;
    size_t valid = ts_utf8_valid_prefix(inner->data, (size_t)ts_min(inner->length, fitting));
    if (valid > 0)
        return is_windows ? convert_windows_1252(decoder, out, valid) : copy(decoder, out, valid);
    if (may_be_cut_character(inner, 0))
        return STEP_STOPPED;
    if (!decoder->warned)
        warn_of_guess(decoder, out);
    return convert_windows_1252(decoder, out, 1);
}

// Decodes as much of the inner window as is whole and fits.
static bool decode_window(TextDecoder *decoder, DecoderOutput *out) {
    DecoderStep step = STEP_MADE_PROGRESS;
    while (step == STEP_MADE_PROGRESS && decoder->input.inner->length > 0 && out->room >= MIN_ROOM) {
        switch (decoder->mode) {
        case DECODE_NAMED:
        case DECODE_MARKED_UTF16: step = step_declared(decoder, out); break;
        case DECODE_ASCII_SO_FAR: step = step_ascii(decoder, out); break;
        default: step = step_guessed(decoder, out); break;
        }
    }
    return step != STEP_FAILED;
}

static int64_t pull_text(Input *input, char *to, size_t capacity, int wait_ms) {
    assert(capacity >= MIN_ROOM);
    TextDecoder *decoder = (TextDecoder *)input;
    Input *inner = input->inner;
    DecoderOutput out = {.start = to, .at = to, .room = capacity, .counted = to};
    if (!decode_window(decoder, &out))
        return TS_PULL_FAILED;
    if (out.at == to) {
        if (!ts_input_more(inner, wait_ms))
            return TS_PULL_FAILED;
        if (!decode_window(decoder, &out))
            return TS_PULL_FAILED;
    }
    // Some encodings hold a letter back, in case an accent follows it.
    if (out.at == to && inner->ended && decoder->converter)
        iconv(decoder->converter, NULL, NULL, &out.at, &out.room);
    count_lines(decoder, &out);
    if (out.at > to)
        return out.at - to;
    assert(!inner->ended || inner->length == 0);
    return inner->ended ? TS_PULL_END : TS_PULL_NOT_YET;
}

static void close_decoder(Input *input) {
    TextDecoder *decoder = (TextDecoder *)input;
    if (decoder->converter)
        iconv_close(decoder->converter);
}

static TextDecoder *add_decoder(Input **input, DecoderMode mode) {
    static const InputKind kind = {pull_text, close_decoder};
    assert((*input)->encoding != TS_ENCODING_DECODED);
    TextDecoder *decoder = ts_input_wrap(input, &kind, sizeof *decoder);
    if (!decoder)
        return NULL;
    decoder->mode = mode;
    decoder->line_ends = decoder->input.skipped;
    decoder->input.encoding = TS_ENCODING_DECODED;
    return decoder;
}

static bool take_mark(Input *input, const char *mark) {
    if (!ts_input_starts_with(input, mark, strlen(mark)))
        return false;
    ts_input_consume(input, strlen(mark));
    return true;
}

static bool decode_named(Input **input, const Encoding *encoding) {
    TextDecoder *decoder = add_decoder(input, DECODE_NAMED);
    if (!decoder)
        return false;
    decoder->encoding = *encoding;
    if (!open_converter(encoding->name, &decoder->converter))
        return false;
    // Whatever encoding a byte-order mark was in, it is UTF-8 by now.
    if (!ts_input_peek(*input, MAX_MARK_BYTES))
        return false;
    take_mark(*input, UTF8_MARK);
    return true;
}

static bool decode_marked_utf16(Input **input, const char *iconv_name) {
    TextDecoder *decoder = add_decoder(input, DECODE_MARKED_UTF16);
    if (!decoder)
        return false;
    decoder->encoding = (Encoding){"UTF-16"};
    return open_converter(iconv_name, &decoder->converter);
}

bool ts_decode_declared(Input **input, const Encoding *encoding) {
    if (encoding->name[0])
        return decode_named(input, encoding);
    Input *raw = *input;
    if (!ts_input_peek(raw, MAX_MARK_BYTES))
        return false;
    if (ts_input_starts_with(raw, "\xff\xfe\0\0", 4) || ts_input_starts_with(raw, "\0\0\xfe\xff", 4))
        return ts_fail("it is UTF-32 text, which is not detected; save it as UTF-8, or use %s", raw->host->encoding);
    if (take_mark(raw, "\xff\xfe"))
        return decode_marked_utf16(input, "UTF-16LE");
    if (take_mark(raw, "\xfe\xff"))
        return decode_marked_utf16(input, "UTF-16BE");
    if (take_mark(raw, UTF8_MARK))
        raw->encoding = TS_ENCODING_MARKED_UTF8;
    return true;
}

bool ts_decode_stream(Input **input) {
    Input *raw = *input;
    if (raw->encoding == TS_ENCODING_DECODED)
        return true;
    if (!add_decoder(input, raw->encoding == TS_ENCODING_MARKED_UTF8 ? DECODE_UTF8 : DECODE_ASCII_SO_FAR))
        return false;
    // What has arrived is decoded at once, so that a table is detected from no less text than without a decoder.
    while (raw->length >= TS_UTF8_MAX)
        if (!ts_input_more(*input, 0))
            return false;
    return true;
}

bool ts_window_needs_decoding(const Input *input) {
    return input->encoding != TS_ENCODING_DECODED && !is_utf8_so_far(input);
}

// Consumes the input for as long as it is UTF-8.
static bool skip_utf8(Input *input) {
    for (;;) {
        ts_input_consume(input, ts_utf8_valid_prefix(input->data, input->length));
        if (!may_be_cut_character(input, 0))
            return true;
        if (!ts_input_more(input, 0))
            return false;
    }
}

bool ts_blob_needs_decoding(const Input *input, Blob *blob, bool *needs) {
    *needs = false;
    if (input->encoding == TS_ENCODING_DECODED)
        return true;
    Input *bytes = ts_input_of_blob(blob);
    if (!bytes)
        return false;
    bool ok = skip_utf8(bytes);
    *needs = bytes->length > 0;
    ts_input_close(bytes);
    return ok;
}

Input *ts_decode_again(Input *input, Blob *blob) {
    assert(input->encoding != TS_ENCODING_DECODED);
    blob = blob ? ts_blob_retain(blob) : ts_blob_of_input(input);
    if (!blob)
        return NULL;
    Input *again = ts_input_of_blob(blob);
    ts_blob_release(blob);
    if (!again)
        return NULL;
    again->host = input->host;
    again->listener = input->listener;
    again->skipped = input->skipped;
    if (add_decoder(&again, input->encoding == TS_ENCODING_MARKED_UTF8 ? DECODE_UTF8 : DECODE_WINDOWS_1252))
        return again;
    ts_input_close(again);
    return NULL;
}

String *ts_decode_windows_1252(const char *text, size_t length) {
    Input *input = ts_input_of_memory(text, length, "");
    if (!input)
        return NULL;
    String *string = NULL;
    TextDecoder *decoder = add_decoder(&input, DECODE_WINDOWS_1252);
    if (decoder) {
        decoder->warned = true;
        if (ts_input_fill(input, SIZE_MAX))
            string = ts_string_new(input->data, input->length);
    }
    ts_input_close(input);
    return string;
}
