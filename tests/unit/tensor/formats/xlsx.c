// What number formats mean, serial dates, and the escapes in a workbook's text.
#include "tensor/core/time/datetime.h"
#include "tensor/formats/xlsx/strings.h"
#include "tensor/formats/xlsx/styles.h"
#include "tests/unit/test.h"

static void assert_meanings(NumberMeaning meaning, const char *const *codes) {
    for (; *codes; codes++)
        ck_assert_msg(ts_meaning_of_format(*codes) == meaning, "%s", *codes);
}

#define ASSERT_MEANINGS(meaning, ...) assert_meanings(meaning, (const char *const[]){__VA_ARGS__, NULL})

TEST(only_the_letters_outside_literals_make_a_date) {
    ASSERT_MEANINGS(SHOWN_AS_NUMBER, "General", "@", "", "0.00E+00", "#,##0 \"days\"", "[Red]0;\"d\"", "0\\d", "0.0 m",
                    "_(* #,##0_)", "[$-409]General", "[Magenta]General", "\"d", "\\", "[");
    ASSERT_MEANINGS(SHOWN_AS_DATE, "yyyy\\-mm\\-dd", "DD.MM.YY", "mmmm", "[$-F800]dddd", "d/m/yy h:mm:ss.000;@");
    ASSERT_MEANINGS(SHOWN_AS_CLOCK, "h:mm AM/PM", "[$-F400]hh:mm:ss", "hh:mm:ss.00");
    ASSERT_MEANINGS(SHOWN_AS_DURATION, "[h]:mm:ss", "[MM]", "[ss].00", "mm:ss.0");
}
END_TEST

TEST(built_in_formats_are_known_by_number) {
    ck_assert_int_eq(ts_meaning_of_built_in(13), SHOWN_AS_NUMBER);
    ck_assert_int_eq(ts_meaning_of_built_in(14), SHOWN_AS_DATE);
    ck_assert_int_eq(ts_meaning_of_built_in(21), SHOWN_AS_CLOCK);
    ck_assert_int_eq(ts_meaning_of_built_in(22), SHOWN_AS_DATE);
    ck_assert_int_eq(ts_meaning_of_built_in(46), SHOWN_AS_DURATION);
    ck_assert_int_eq(ts_meaning_of_built_in(49), SHOWN_AS_NUMBER);
}
END_TEST

static const char *serial_text(double serial, bool from_1904) {
    static char text[TS_TIME_TEXT_MAX];
    int64_t time;
    if (!ts_serial_as_time(serial, from_1904, &time))
        return "no date";
    ts_format_time(text, time, false);
    return text;
}

TEST(serials_count_days_as_excel_does) {
    ck_assert_str_eq(serial_text(1, false), "1900-01-01T00:00:00Z");
    ck_assert_str_eq(serial_text(59, false), "1900-02-28T00:00:00Z");
    ck_assert_str_eq(serial_text(61, false), "1900-03-01T00:00:00Z");
    ck_assert_str_eq(serial_text(-1, false), "1899-12-29T00:00:00Z");
    ck_assert_str_eq(serial_text(45352.3958333333, false), "2024-03-01T09:30:00Z");
    ck_assert_str_eq(serial_text(1, true), "1904-01-02T00:00:00Z");
    ck_assert_str_eq(serial_text(2958465, false), "9999-12-31T00:00:00Z");
    ck_assert_str_eq(serial_text(2958466, false), "no date");
    ck_assert_str_eq(serial_text(1e300, false), "no date");
}
END_TEST

static const char *unescaped(const char *escaped) {
    static char text[64];
    memcpy(text, escaped, strlen(escaped) + 1);
    text[ts_unescape_cell_text(text, strlen(text))] = '\0';
    return text;
}

TEST(escapes_stand_for_units_of_utf16) {
    ck_assert_str_eq(unescaped("a_x000D__x00e9_"), "a\ré");
    ck_assert_str_eq(unescaped("_x005F_x000D_"), "_x000D_");
    ck_assert_str_eq(unescaped("_xD83D__xDE00_"), "😀");
    ck_assert_str_eq(unescaped("_xD83D_!"), "\xef\xbf\xbd!");
    ck_assert_str_eq(unescaped("_x00G0_ _x000D"), "_x00G0_ _x000D");
}
END_TEST
