// How messages are shown, and which names are suggested.
#include "lang/diagnostic.h"
#include "lang/hints/suggest.h"
#include "tests/unit/test.h"

static const char *shown(const char *name, const char *text, Diagnostic diagnostic, bool colour) {
    static char output[2048];
    Source source = {name, text, strlen(text)};
    diagnostic.source = &source;
    FILE *out = fmemopen(output, sizeof output, "w");
    diagnostic_print(&diagnostic, out, colour);
    fclose(out);
    return output;
}

TEST(a_message_has_its_place_line_note_and_hint) {
    Diagnostic diagnostic = {
        .span = {15, 6}, .cause = "the cause", .hint = "the fix", .note = "opened", .note_span = {4, 1}};
    ck_assert_str_eq(shown("a.tsl", "x = (\r\n\n\n\n\n\n\n\n\nsofmax\r\n", diagnostic, false), "error: the cause\n"
                                                                                               "  --> a.tsl:10:1\n"
                                                                                               "   |\n"
                                                                                               "10 | sofmax\n"
                                                                                               "   | ^^^^^^\n"
                                                                                               "  --> a.tsl:1:5\n"
                                                                                               "   |\n"
                                                                                               " 1 | x = (\n"
                                                                                               "   |     - opened\n"
                                                                                               "hint: the fix\n");
}
END_TEST

TEST(the_marker_allows_for_tabs_and_wide_characters) {
    Diagnostic diagnostic = {.severity = SEVERITY_WARNING, .span = {10, 20}, .cause = "odd"};
    ck_assert_str_eq(shown("-e", "\xef\xbb\xbf\tθ語 ab\ncd", diagnostic, false), "warning: odd\n"
                                                                                 " --> -e:1:5\n"
                                                                                 "  |\n"
                                                                                 "1 |     θ語 ab\n"
                                                                                 "  |         ^^\n");
}
END_TEST

// The vowel of "कि" is a spacing mark, and that of "कु" is drawn under its letter.
TEST(the_marker_gives_a_column_only_to_marks_that_take_one) {
    Diagnostic diagnostic = {.span = {13, 1}, .cause = "odd"};
    ck_assert_ptr_nonnull(strstr(shown("-e", "किकु x", diagnostic, false), "\n  |     ^\n"));
}
END_TEST

TEST(text_cannot_command_the_terminal) {
    Diagnostic diagnostic = {.span = {11, 0}, .cause = "a\033[2J\nb", .hint = "\xc2\x9b\xff"};
    ck_assert_str_eq(shown("\033]0;\a", "\"\033c\xe2\x80\xae\xe2\x80\xac\" x", diagnostic, false),
                     "error: a\\x1b[2J\\nb\n"
                     " --> \\x1b]0;\\x07:1:8\n"
                     "  |\n"
                     "1 | \"\\x1bc\\u{202e}\\u{202c}\" x\n"
                     "  |                         ^\n"
                     "hint: \\u{9b}\\xff\n");
}
END_TEST

TEST(a_long_line_is_cut_around_the_place) {
    char text[10001] = "";
    memset(text, 'a', sizeof text - 1);
    text[5000] = '?';
    const char *output = shown("-e", text, (Diagnostic){.span = {5000, 1}, .cause = "odd"}, false);
    const char *line = strstr(output, "1 | ...aaa"), *marker = strstr(output, "aaa...\n") + strlen("aaa...\n");
    ck_assert_uint_lt(strlen(output), 400);
    ck_assert_int_eq(strchr(line, '?') - line, strchr(marker, '^') - marker);
}
END_TEST

TEST(colour_is_only_used_when_asked_for) {
    Diagnostic diagnostic = {.cause = "odd"};
    ck_assert_ptr_nonnull(strstr(shown("-e", "", diagnostic, true), "\033[1;31merror\033[0m"));
    ck_assert_ptr_null(strchr(shown("-e", "", diagnostic, false), '\033'));
}
END_TEST

static const char *suggested(const char *wrong) {
    static const char *const names[] = {"x", "min", "sum", "mean", "softmax", "top_k", "log_softmax"};
    Suggestion suggestion = suggest_begin(wrong, strlen(wrong));
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        suggest_offer(&suggestion, names[i], strlen(names[i]));
    return suggestion.best;
}

TEST(near_names_are_suggested_and_far_ones_are_not) {
    static const char *const near[][2] = {{"sofmax", "softmax"},         {"smu", "sum"},   {"topK", "top_k"},
                                          {"LogSoftmax", "log_softmax"}, {"meen", "mean"}, {"X", "x"}};
    for (size_t i = 0; i < sizeof near / sizeof *near; i++)
        ck_assert_pstr_eq(suggested(near[i][0]), near[i][1]);
    ck_assert_ptr_null(suggested("y"));
    ck_assert_ptr_null(suggested("weights"));
    ck_assert_ptr_null(suggested("top_k"));
}
END_TEST
