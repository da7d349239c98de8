// Reads format specs, and lays out numbers and text by them.
#include "interpreter/display/format_spec.h"

#include <math.h>
#include <stdlib.h>

#include "tensor/core/shape.h"
#include "tensor/core/text/string.h"
#include "tensor/formats/text/number.h"

enum { DEFAULT_PRECISION = 6 };

// Takes the next character if it is in the set, and otherwise gives 0.
static char take(const char **at, const char *end, const char *set) {
    if (*at == end || !ts_is_one_of(**at, set))
        return '\0';
    char taken = **at;
    ++*at;
    return taken;
}

// Gives -1 if there is no digit, and stops counting above `limit`.
static int take_count(const char **at, const char *end, int limit) {
    int count = -1;
    for (;;) {
        char digit = take(at, end, "0123456789");
        if (!digit)
            return count;
        count = (int)ts_min(ts_max(count, 0) * 10 + digit - '0', limit + 1);
    }
}

// A first character is the fill only if an alignment follows it. Gives the bytes that it takes.
static size_t parse_fill(const char *text, size_t length, FormatSpec *spec) {
    if (length == 0)
        return 0;
    int32_t codepoint;
    size_t size = ts_utf8_decode(text, length, &codepoint);
    if (size >= length || !ts_is_one_of(text[size], "<>=^"))
        return 0;
    memcpy(spec->fill, text, size);
    spec->fill_length = size;
    return size;
}

bool format_spec_parse(const char *text, size_t length, FormatSpec *spec) {
    *spec = (FormatSpec){.precision = -1};
    const char *at = text + parse_fill(text, length, spec);
    const char *end = text + length;
    spec->align = take(&at, end, "<>=^");
    spec->sign = take(&at, end, "+- ");
    spec->positive_zero = take(&at, end, "z");
    spec->alternate = take(&at, end, "#");
    spec->zero_padded = take(&at, end, "0");
    spec->width = (int)ts_max(take_count(&at, end, FORMAT_MAX_WIDTH), 0);
    spec->grouping = take(&at, end, ",_");
    bool point = take(&at, end, ".");
    if (point)
        spec->precision = take_count(&at, end, FORMAT_MAX_PRECISION);
    spec->type = take(&at, end, "bcdeEfFgGnosxX%");
    if (spec->fill_length == 0)
        spec->fill[spec->fill_length++] = spec->zero_padded ? '0' : ' ';
    if (at < end || (point && spec->precision < 0))
        return ts_fail("%s is not a format spec; these are: `.3f`, `>8`, `05d`, `,`, `.1%%`", TS_QUOTE(text, length));
    if (spec->width > FORMAT_MAX_WIDTH || spec->precision > FORMAT_MAX_PRECISION)
        return ts_fail("the format spec %s asks for more than %d characters", TS_QUOTE(text, length), FORMAT_MAX_WIDTH);
    if (spec->grouping && ts_is_one_of(spec->type, spec->grouping == ',' ? "bcnosxX" : "cns"))
        return ts_fail("the format spec %s cannot have both `%c` and `%c`", TS_QUOTE(text, length), spec->grouping,
                       spec->type);
    return true;
}

static void write_fill(Sink *out, const FormatSpec *spec, size_t count) {
    for (size_t i = 0; i < count; i++)
        ts_sink_write(out, spec->fill, spec->fill_length);
}

// With the alignment `=`, the padding goes after the first `sign_length` bytes.
static void write_padded(Sink *out, const FormatSpec *spec, char align, const char *text, size_t length,
                         size_t sign_length) {
    size_t padding = (size_t)ts_max(spec->width - (int64_t)ts_utf8_count(text, length), 0);
    size_t before = padding;
    if (align == '<')
        before = 0;
    else if (align == '^')
        before = padding / 2;
    size_t split = align == '=' ? sign_length : 0;
    ts_sink_write(out, text, split);
    write_fill(out, spec, before);
    ts_sink_write(out, text + split, length - split);
    write_fill(out, spec, padding - before);
}

bool format_spec_text(Sink *out, const FormatSpec *spec, const char *text, size_t length) {
    if (spec->type && spec->type != 's')
        return ts_fail("the format `%c` is for numbers, not for %s", spec->type, TS_QUOTE(text, length));
    if (spec->sign || spec->alternate || spec->positive_zero || spec->grouping || spec->align == '=')
        return ts_fail("this format spec is for numbers, not for %s", TS_QUOTE(text, length));
    // A precision keeps only so many characters.
    size_t kept = spec->precision < 0 ? length : 0;
    int32_t codepoint;
    for (int i = 0; i < spec->precision && kept < length; i++)
        kept += ts_utf8_decode(text + kept, length - kept, &codepoint);
    write_padded(out, spec, spec->align ? spec->align : '<', text, kept, 0);
    return ts_sink_ok(out);
}

static char number_alignment(const FormatSpec *spec) {
    if (spec->align)
        return spec->align;
    return spec->zero_padded ? '=' : '>';
}

// A number being put together: a sign and a base's prefix, then the rest.
typedef struct {
    Sink text;
    size_t sign_length;
} Numeral;

static void write_sign(Numeral *numeral, char sign, bool negative, const char *prefix) {
    if (negative)
        ts_sink_byte(&numeral->text, '-');
    else if (ts_is_one_of(sign, "+ "))
        ts_sink_byte(&numeral->text, sign);
    ts_sink_text(&numeral->text, prefix);
    numeral->sign_length = numeral->text.length;
}

// Writes a magnitude that starts with `digits` digits in groups. Zeros that pad it are grouped too.
static void write_grouped(Numeral *numeral, const FormatSpec *spec, const char *magnitude, int64_t digits) {
    int64_t group = ts_is_one_of(spec->type, "boxX") ? 4 : 3;
    int64_t total = digits;
    if (spec->grouping && digits > 0 && number_alignment(spec) == '=' && spec->fill[0] == '0') {
        int64_t room = spec->width - (int64_t)(numeral->text.length + strlen(magnitude + digits));
        while (total + (total - 1) / group < room)
            total++;
    }
    for (int64_t left = total; left > 0; left--) {
        ts_sink_byte(&numeral->text, left > digits ? '0' : magnitude[digits - left]);
        if (spec->grouping && left > 1 && (left - 1) % group == 0)
            ts_sink_byte(&numeral->text, spec->grouping);
    }
    ts_sink_text(&numeral->text, magnitude + digits);
}

static bool write_character(Numeral *numeral, bool negative, uint64_t magnitude) {
    if (negative || !ts_is_codepoint((int64_t)magnitude))
        return ts_fail("%s%llu is not the number of a character", negative ? "-" : "", (unsigned long long)magnitude);
    char bytes[TS_UTF8_MAX];
    ts_sink_write(&numeral->text, bytes, ts_utf8_encode((int32_t)magnitude, bytes));
    return true;
}

static unsigned base_of(char type) {
    switch (type) {
    case 'b': return 2;
    case 'o': return 8;
    case 'x':
    case 'X': return 16;
    default: return 10;
    }
}

static bool write_integer(Numeral *numeral, const FormatSpec *spec, bool negative, uint64_t magnitude) {
    if (spec->precision >= 0)
        return ts_fail("an integer has no precision; `.%df` writes it with decimals", spec->precision);
    if (spec->type == 'c')
        return write_character(numeral, negative, magnitude);
    unsigned base = base_of(spec->type);
    const char *alphabet = spec->type == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
    char digits[sizeof magnitude * 8 + 1] = "";
    char *end = digits + sizeof digits - 1;
    char *first = end;
    do {
        *--first = alphabet[magnitude % base];
        magnitude /= base;
    } while (magnitude > 0);
    char prefix[] = {'0', spec->type, '\0'};
    write_sign(numeral, spec->sign, negative, spec->alternate && base != 10 ? prefix : "");
    write_grouped(numeral, spec, first, end - first);
    return true;
}

// Writes with printf's conversion `e`, `f` or `g`. The spec's `#` keeps the point and the last zeros, as printf's does.
static void write_converted(Sink *out, const FormatSpec *spec, char conversion, int precision, double magnitude) {
    if (conversion == 'e')
        ts_sink_printf(out, spec->alternate ? "%#.*e" : "%.*e", precision, magnitude);
    else if (conversion == 'f')
        ts_sink_printf(out, spec->alternate ? "%#.*f" : "%.*f", precision, magnitude);
    else
        ts_sink_printf(out, spec->alternate ? "%#.*g" : "%.*g", precision, magnitude);
}

// A precision without a type is as `g`, but keeps a digit after the point, and so turns to an exponent one digit
// sooner.
static void write_significant(Sink *out, const FormatSpec *spec, double magnitude) {
    int precision = (int)ts_max(spec->precision, 1);
    write_converted(out, spec, 'g', precision, magnitude);
    const char *text = ts_sink_cstring(out);
    if (!text || !isfinite(magnitude) || strchr(text, 'e'))
        return;
    int whole_digits = (int)strcspn(text, ".");
    if (magnitude != 0 && text[0] == '0') // The 0 of `0.5` is not significant.
        whole_digits = 0;
    if (whole_digits < precision) {
        if (!strchr(text, '.'))
            ts_sink_text(out, ".0");
        return;
    }
    while (!spec->alternate && precision > 1 && text[precision - 1] == '0')
        precision--;
    out->length = 0;
    write_converted(out, spec, 'e', precision - 1, magnitude);
}

static void write_magnitude(Sink *out, const FormatSpec *spec, DType dtype, double magnitude) {
    int precision = spec->precision < 0 ? DEFAULT_PRECISION : spec->precision;
    char shortest[TS_NUMBER_MAX];
    switch (spec->type) {
    case 'e':
    case 'E': write_converted(out, spec, 'e', precision, magnitude); break;
    case 'f':
    case 'F': write_converted(out, spec, 'f', precision, magnitude); break;
    case '%':
        write_converted(out, spec, 'f', precision, magnitude * 100);
        ts_sink_byte(out, '%');
        break;
    case '\0':
        if (spec->precision >= 0)
            write_significant(out, spec, magnitude);
        else
            ts_sink_write(out, shortest, ts_format_float(shortest, magnitude, dtype));
        break;
    default: write_converted(out, spec, 'g', precision, magnitude);
    }
    if (ts_is_one_of(spec->type, "EFG"))
        for (size_t i = 0; i < out->length; i++)
            out->data[i] = (char)ts_codepoint_upper(out->data[i]);
}

static bool write_float(Numeral *numeral, const FormatSpec *spec, DType dtype, double value) {
    if (ts_is_one_of(spec->type, "bcdoxX"))
        return ts_fail("the format `%c` is for integers, not for the float %g; `.0f` rounds it", spec->type, value);
    Sink digits = {0};
    write_magnitude(&digits, spec, dtype, fabs(value));
    const char *text = ts_sink_cstring(&digits);
    if (text) {
        bool rounds_to_zero = isfinite(value) && strspn(text, "0.") == strcspn(text, "eE%");
        bool negative = signbit(value) && !isnan(value) && !(rounds_to_zero && spec->positive_zero);
        write_sign(numeral, spec->sign, negative, "");
        write_grouped(numeral, spec, text, (int64_t)strspn(text, "0123456789"));
    }
    ts_sink_free(&digits);
    return text != NULL;
}

static bool write_complex(Numeral *numeral, const FormatSpec *spec, DType dtype, const char *element) {
    if (number_alignment(spec) == '=')
        return ts_fail("a complex number cannot be padded after its sign");
    DType part = ts_real_dtype(dtype);
    FormatSpec imaginary = *spec;
    imaginary.sign = '+';
    if (!write_float(numeral, spec, part, ts_load_f64(part, element)))
        return false;
    if (!write_float(numeral, &imaginary, part, ts_load_f64(part, element + ts_dtype_size(part))))
        return false;
    ts_sink_byte(&numeral->text, 'j');
    return true;
}

static bool write_number(Numeral *numeral, const FormatSpec *spec, DType dtype, const void *element) {
    if (spec->type == 's')
        return ts_fail("the format `s` is for strings, not for a number of dtype %s", ts_dtype_name(dtype));
    if (ts_is_complex(dtype))
        return write_complex(numeral, spec, dtype, element);
    if (ts_is_float(dtype) || ts_is_one_of(spec->type, "eEfFgG%"))
        return write_float(numeral, spec, dtype, ts_load_f64(dtype, element));
    if (dtype == TS_U64)
        return write_integer(numeral, spec, false, *(const uint64_t *)element);
    int64_t value = ts_load_i64(dtype, element);
    if (value < 0)
        return write_integer(numeral, spec, true, -(uint64_t)value);
    return write_integer(numeral, spec, false, (uint64_t)value);
}

bool format_spec_time(Sink *out, const FormatSpec *spec, const char *text, size_t length) {
    if (spec->type && spec->type != 's')
        return ts_fail("the format `%c` is for numbers, not for a datetime\nhint: use `time.format(t, format)`",
                       spec->type);
    return format_spec_text(out, spec, text, length);
}

bool format_spec_element(Sink *out, const FormatSpec *spec, DType dtype, const void *element) {
    if (dtype == TS_DATETIME) {
        char text[TS_NUMBER_MAX];
        return format_spec_time(out, spec, text, ts_format_element(text, dtype, element));
    }
    if (dtype == TS_STR) {
        const String *string = *(String *const *)element;
        return format_spec_text(out, spec, ts_string_bytes(string), ts_string_length(string));
    }
    if (dtype == TS_BOOL && (!spec->type || spec->type == 's')) {
        const char *word = *(const char *)element ? "true" : "false";
        return format_spec_text(out, spec, word, strlen(word));
    }
    Numeral numeral = {0};
    bool ok = false;
    if (write_number(&numeral, spec, dtype, element) && ts_sink_ok(&numeral.text)) {
        write_padded(out, spec, number_alignment(spec), numeral.text.data, numeral.text.length, numeral.sign_length);
        ok = ts_sink_ok(out);
    }
    ts_sink_free(&numeral.text);
    return ok;
}
