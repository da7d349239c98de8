// Tests of UTF-8 coding, widths and escapes.
#include "tensor/core/text/utf8.h"
#include "tests/unit/test.h"

#define BYTES(literal) literal, sizeof literal - 1

TEST(every_scalar_value_survives_encoding) {
    for (int32_t codepoint = 0; codepoint <= 0x10ffff; codepoint++) {
        if (!ts_is_codepoint(codepoint))
            continue;
        char bytes[TS_UTF8_MAX];
        int32_t decoded;
        size_t length = ts_utf8_encode(codepoint, bytes);
        size_t taken = ts_utf8_decode(bytes, length, &decoded);
        if (decoded != codepoint || taken != length)
            ck_abort_msg("U+%X came back as %X", codepoint, decoded);
    }
}
END_TEST

TEST(validation_stops_at_the_first_bad_byte) {
    ck_assert_uint_eq(ts_utf8_valid_prefix(BYTES("0123456789 é 語")), 17);
    ck_assert_uint_eq(ts_utf8_valid_prefix(BYTES("0123456789\xc0\x80")), 10);
    ck_assert_uint_eq(ts_utf8_valid_prefix(BYTES("a\xe0\x80\x80")), 1);
    ck_assert_uint_eq(ts_utf8_valid_prefix(BYTES("é\xe8\xaa")), 2);
    ck_assert_uint_eq(ts_utf8_valid_prefix(BYTES("\xf4\x90\x80\x80")), 0);
    ck_assert_uint_eq(ts_utf8_valid_prefix(BYTES("a surrogate \xed\xa0\x80")), 12);
}
END_TEST

TEST(a_bad_byte_is_found_at_any_offset) {
    char text[100];
    for (size_t at = 0; at < sizeof text; at++) {
        memset(text, 'a', sizeof text);
        text[at] = '\xe9';
        ck_assert_uint_eq(ts_ascii_prefix(text, sizeof text), at);
        ck_assert_uint_eq(ts_utf8_valid_prefix(text, sizeof text), at);
    }
}
END_TEST

TEST(case_follows_the_simple_mappings) {
    ck_assert_int_eq(ts_codepoint_upper(U'é'), U'É');
    ck_assert_int_eq(ts_codepoint_lower(U'Ж'), U'ж');
    ck_assert_int_eq(ts_codepoint_upper(U'ß'), U'ß');
    ck_assert_int_eq(ts_codepoint_upper(TS_UTF8_INVALID), TS_UTF8_INVALID);
}
END_TEST

TEST(width_counts_columns) {
    ck_assert_uint_eq(ts_utf8_width(BYTES("日本語")), 6);
    ck_assert_uint_eq(ts_utf8_width(BYTES("e\xcc\x81θ")), 2);
    ck_assert_uint_eq(ts_utf8_width(BYTES("भाषा")), 4);
    ck_assert_uint_eq(ts_utf8_width(BYTES("\xff\n")), 1);
    ck_assert_uint_eq(ts_utf8_count(BYTES("e\xcc\x81θ\xff")), 4);
}
END_TEST

TEST(controls_are_escaped) {
    ck_assert_str_eq(TS_QUOTE("a\x1b[2J\n\"\\\xff\xc2\x9bé", 13), "\"a\\x1b[2J\\n\\\"\\\\\\xff\\u{9b}é\"");
    ck_assert_str_eq(TS_ESCAPE("a\\b\"\t", 5), "a\\b\"\\t");
}
END_TEST

TEST(long_text_is_cut) {
    char text[1000];
    memset(text, 1, sizeof text);
    ck_assert(strstr(TS_QUOTE(text, sizeof text), "\\x01...\""));
    ck_assert(strstr(TS_ESCAPE(text, sizeof text), "\\x01..."));
}
END_TEST
