// Element-wise functions of coded text work on its dictionary, and give what they would for each element.
#include <stdio.h>

#include "interpreter/values/tuple.h"
#include "tensor/core/text/coded_text.h"
#include "tensor/graph/value.h"
#include "tests/unit/interpreter/memory_host.h"
#include "tests/unit/test.h"

// `plain` and `coded` are equal. The dictionary of `coded` starts with "oops", which no element has.
#define COLUMNS                                                    \
    "plain = ['2E1', '2e1', ' 0.125', '2e1'][range(40) % 4]\n"     \
    "coded = text.extract(['oops', ...plain], '(?<s>.*)').s[1:]\n" \
    "whole = text.extract(plain + '!', '(?<s>.*)').s\n"

static Value run(MemoryHost *memory, const char *text) {
    Value result;
    SessionInput input = {.path = "test", .text = text, .length = strlen(text), .interactive = true};
    if (session_run(memory->vm, &input, &result) != SESSION_DONE) {
        session_report(memory->vm);
        ck_abort_msg("%s", memory_host_take(&memory->messages));
    }
    return result;
}

TEST(coded_text_is_never_decoded) {
    static const char *const calls[] = {
        "length(s)",         "slice(s, 0, -1)",    "trim(s)",
        "lower(s)",          "upper(s)",           "normalize(s)",
        "contains(s, 'e')",  "contains('2e1', s)", "starts_with(s, '2')",
        "ends_with(s, '5')", "format(s, '>9')",    "replace(s, '2', '')",
        "matches(s, 'E')",   "number(s, 0)",       "substitute(s, '(.)1', '$1')",
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        char text[512];
        snprintf(text, sizeof text, "%sf(s) = text.%s\n_ = f(whole)\n(equal(f(coded), f(plain)), whole)", COLUMNS,
                 calls[i]);
        MemoryHost *memory = memory_host_new();
        Value result = run(memory, text);
        ck_assert_msg(result.as.tuple->items[0].as.integer, "%s differs", calls[i]);
        ck_assert_msg(!ts_is_on_host(result.as.tuple->items[1].as.tensor), "%s decodes", calls[i]);
        value_release(result);
        memory_host_free(memory);
    }
}
END_TEST

TEST(equal_results_share_an_entry) {
    MemoryHost *memory = memory_host_new();
    Value lower = run(memory, COLUMNS "text.lower(coded)");
    TextCoding coding;
    ASSERT_OK(ts_find_coding(lower.as.tensor, &coding));
    ck_assert_ptr_nonnull(coding.codes);
    ck_assert_int_eq(coding.dictionary->size, 2);
    ts_coding_release(&coding);
    value_release(lower);
    memory_host_free(memory);
}
END_TEST

TEST(an_unused_entry_cannot_fail) {
    MemoryHost *memory = memory_host_new();
    Value result = run(memory, COLUMNS "(coded, text.number(coded))");
    TextCoding coding;
    ASSERT_OK(ts_find_coding(result.as.tuple->items[0].as.tensor, &coding));
    ck_assert_int_eq(coding.dictionary->size, 4);
    const Tensor *numbers = result.as.tuple->items[1].as.tensor;
    ck_assert(numbers->weak && numbers->text_digits >= 3);
    ck_assert_double_eq(*(const double *)ts_element(numbers, 38), 0.125);
    ts_coding_release(&coding);
    value_release(result);
    memory_host_free(memory);
}
END_TEST
