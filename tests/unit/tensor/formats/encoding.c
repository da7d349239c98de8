// Decoding a stream, however its bytes arrive.
#include "tensor/formats/io/encoding.h"
#include "tests/unit/tensor/formats/tables.h"

enum { MAX_PIECE_BYTES = 5 };

// Gives its bytes a few at a time, as a pipe may.
typedef struct {
    Input input;
    const char *next, *end;
    int64_t piece;
} Trickle;

static int64_t pull_piece(Input *input, char *to, size_t capacity, int wait_ms) {
    (void)capacity, (void)wait_ms;
    Trickle *trickle = (Trickle *)input;
    int64_t count = ts_min(trickle->piece, trickle->end - trickle->next);
    memcpy(to, trickle->next, (size_t)count);
    trickle->next += count;
    return count;
}

static void assert_decoded(const char *bytes, size_t length, Encoding encoding, const char *text, const char *warning) {
    static const InputKind kind = {pull_piece, NULL};
    for (int64_t piece = 1; piece <= MAX_PIECE_BYTES; piece++) {
        Trickle *trickle = ts_input_new(&kind, sizeof *trickle, "a test");
        trickle->next = bytes;
        trickle->end = bytes + length;
        trickle->piece = piece;
        Input *input = &trickle->input;
        use_test_host(input);
        warning_count = 0;
        ASSERT_OK(ts_decode_declared(&input, &encoding));
        ASSERT_OK(ts_decode_stream(&input));
        ASSERT_OK(ts_input_fill(input, SIZE_MAX));
        ck_assert_uint_eq(input->length, strlen(text));
        ck_assert_mem_eq(input->data, text, input->length);
        ck_assert_int_eq(warning_count, warning != NULL);
        ck_assert_msg(!warning || strstr(last_warning, warning), "%s", last_warning);
        ts_input_close(input);
    }
}

#define ASSERT_DECODED(bytes, name, text, warning) \
    assert_decoded(bytes, sizeof(bytes) - 1, (Encoding){name}, text, warning)

TEST(a_character_may_be_cut_anywhere) {
    ASSERT_DECODED("text é語😀", "", "text é語😀", NULL);
    ASSERT_DECODED("\xef\xbb\xbfé語😀", "", "é語😀", NULL);
    ASSERT_DECODED("\xff\xfe\xe9\0\x3d\xd8\0\xde", "", "é😀", NULL);
    ASSERT_DECODED("text \x8c\xea", "shift_jis", "text 語", NULL);
}
END_TEST

TEST(the_warning_counts_lines_of_any_end) {
    ASSERT_DECODED("a\r\nb\rc\n\r\n\x81\x80\xe9", "", "a\r\nb\rc\n\r\n\xc2\x81€é",
                   "line 5 is not UTF-8, so all the text");
    ASSERT_DECODED("éé\n\n\n\xe9é\xe8\xaa", "", "éé\n\n\nééèª", "line 4 is not UTF-8, though the text began as that");
    ASSERT_DECODED("caf\xe9", "", "café", "use <encoding>");
}
END_TEST

TEST(a_letter_that_iconv_holds_back_is_not_lost) {
    ASSERT_DECODED("viet", "cp1258", "viet", NULL);
}
END_TEST

// Each byte takes three in UTF-8, so the output of a pull is full long before its input is used up.
TEST(text_may_grow_past_any_buffer) {
    enum { LENGTH = 200000 };
    static char euros[LENGTH];
    memset(euros, 0x80, sizeof euros);
    String *text = ts_decode_windows_1252(euros, sizeof euros);
    ASSERT_OK(text);
    ck_assert_uint_eq(text->length, 3 * LENGTH);
    for (size_t at = 0; at < text->length; at += 3)
        if (memcmp(text->bytes + at, "€", 3) != 0)
            ck_abort_msg("byte %zu is wrong", at);
    ts_string_release(text);
}
END_TEST
