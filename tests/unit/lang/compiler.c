// The code that is generated, and how the compiler meets long, deep and damaged sources and a lack of memory.
#include <stdlib.h>

#include "tensor/core/memory.h"
#include "tests/unit/lang/compiling.h"
#include "tests/unit/test.h"

static void assert_code(SourceKind kind, const char *text, const char *code) {
    Compiled compiled = test_compile(kind, text);
    ck_assert_str_eq(compiled.messages, "");
    ck_assert_str_eq(compiled.code, code);
}

TEST(a_value_is_moved_at_its_last_use) {
    assert_code(SOURCE_PROGRAM, "f(x) = x * x", "MUL 1 0 0'; RETURN 1'");
    assert_code(SOURCE_PROGRAM, "f(x) = x - sum(x)", "MOVE 1 0; CALL_LIBRARY 1 1 sum; SUB 1 0' 1'; RETURN 1'");
    assert_code(SOURCE_PROGRAM, "f(x, i) = { x = x with [i] = x[i] + 1; x }",
                "INDEX 2 0 1; ADD_INT 2 2' 1; WITH_ITEM 0 1' 2'; RETURN 0'");
}
END_TEST

TEST(returning_a_call_is_a_tail_call) {
    assert_code(SOURCE_PROGRAM, "f(g, c) = { if c { return g() }; return }",
                "BRANCH 1' 4; MOVE 2 0'; TAIL_CALL 2 0; RETURN 2'; CLEAR 0 1; LOAD_NONE 2; RETURN 2'");
}
END_TEST

TEST(a_value_that_a_loop_needs_again_is_not_moved) {
    assert_code(SOURCE_PROGRAM, "f(n, k) = { while n > 0 { n = n - k }; n }",
                "BRANCH_GT_INT 0 0 3; SUB 0 0' 1; JUMP -2; RETURN 0'");
}
END_TEST

TEST(a_value_that_dies_on_one_branch_is_cleared_there) {
    assert_code(SOURCE_PROGRAM, "f(x, c) = if c { x } else { 1 }",
                "BRANCH 1' 2; RETURN 0'; CLEAR 0 1; LOAD_INT 2 1; RETURN 2'");
    assert_code(SOURCE_PROGRAM, "f(x, unused) = -x", "CLEAR 1 1; NEGATE 2 0'; RETURN 2'");
}
END_TEST

TEST(a_call_in_tail_position_is_a_tail_call) {
    assert_code(SOURCE_PROGRAM, "f(n) = if n < 2 { n } else { f(n - 1) }",
                "BRANCH_LT_INT 0 2 2; RETURN 0'; SUB_INT 2 0' 1; TAIL_CALL_SIBLING 1 1 1; RETURN 1'");
}
END_TEST

TEST(library_arguments_are_put_in_order) {
    assert_code(SOURCE_PROGRAM, "f(x) = sum(x, keepdims=true)",
                "MOVE 1 0'; LOAD_ABSENT 2; LOAD_BOOL 3 1; CALL_LIBRARY 1 3 sum; RETURN 1'");
    assert_code(SOURCE_PROGRAM, "x <- randn([2]); x", "LOAD_CONSTANT 0 0; RUN_LIBRARY 0 1 randn; RETURN_RUN 0'");
}
END_TEST

TEST(an_entry_keeps_its_names_in_globals) {
    assert_code(SOURCE_ENTRY, "x = 1; x", "LOAD_INT 0 1; STORE_GLOBAL 0' 0; LOAD_GLOBAL 0 0; RETURN_RUN 0'");
}
END_TEST

TEST(only_a_library_module_sees_private_library_names) {
    ck_assert_int_eq(test_compile(SOURCE_LIBRARY_MODULE, "x = _secret").status, COMPILE_OK);
    ck_assert_int_eq(test_compile(SOURCE_MODULE, "x = _secret").status, COMPILE_REJECTED);
}
END_TEST

static void write_repeated(FILE *out, const char *text, int times) {
    for (int i = 0; i < times; i++) {
        for (const char *c = text; *c; c++) {
            if (*c == '#')
                fprintf(out, "%d", i);
            else
                fputc(*c, out);
        }
    }
}

// Each `#` in the repeated parts stands for the number of the repetition.
static Compiled compile_repeated(const char *start, const char *before, const char *middle, const char *after,
                                 int times) {
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    write_repeated(out, start, 1);
    write_repeated(out, before, times);
    write_repeated(out, middle, 1);
    write_repeated(out, after, times);
    fclose(out);
    Compiled compiled = test_compile(SOURCE_PROGRAM, text);
    free(text);
    return compiled;
}

TEST(a_literal_of_plain_numbers_is_one_constant) {
    Compiled compiled = compile_repeated("[", "[#, -#.5], ", "]", "", 50000);
    ck_assert_str_eq(compiled.code, "LOAD_CONSTANT 0 0; RETURN_RUN 0'");
}
END_TEST

TEST(long_lists_need_few_registers) {
    static const char *const lists[][3] = {
        {"[", "pi, ", "]"}, {"(", "#, ", ")"}, {"{", "k#: 1, ", "}"}, {"f\"", "{#} ", "\""}};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        Compiled compiled = compile_repeated(lists[i][0], lists[i][1], lists[i][2], "", 20000);
        ck_assert_int_eq(compiled.status, COMPILE_OK);
        ck_assert_int_lt(compiled.registers, 500);
    }
}
END_TEST

TEST(length_is_not_depth) {
    static const char *const sources[][3] = {
        {"0", " + #", ""},
        {"true", " and pi > #", ""},
        {"if false { 0 }", " else if pi < # { # }", ""},
        {"", "x# = #; if x# > 1 { x# = x0 }\n", "x0"},
        {"for i in [1] {", "x# = #; if x# > i { continue }\n", "}"},
        {"", "f#(x) = f0(x)\n", ""},
    };
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++)
        ck_assert_int_eq(compile_repeated(sources[i][0], sources[i][1], sources[i][2], "", 20000).status, COMPILE_OK);
}
END_TEST

TEST(nesting_has_a_limit) {
    static const char *const nests[][2] = {
        {"[", "]"},
        {"(", ",)"},
        {"{", "}"},
        {"{a: ", "}"},
        {"sum(", ")"},
        {"x => ", ""},
        {"~", ""},
        {"2 ** ", ""},
        {"", "[0]"},
        {"", " |> sum"},
        {"f\"{", "}\""},
        {"do { ", " }"},
        {"if true { ", " }"},
        {"while true { _ = 0; x = {", " } }"},
    };
    for (size_t i = 0; i < sizeof nests / sizeof *nests; i++) {
        ck_assert_int_eq(compile_repeated("", nests[i][0], "pi", nests[i][1], 200).status, COMPILE_OK);
        const char *message =
            "this is nested more than 1000 levels deep (give the inner parts names, in statements of their own)";
        Compiled deep = compile_repeated("", nests[i][0], "pi", nests[i][1], 20000);
        ck_assert_ptr_nonnull(strstr(deep.messages, message));
    }
}
END_TEST

TEST(only_the_first_errors_are_shown) {
    Compiled compiled = compile_repeated("", "_ = qqq#\n", "", "", 1000);
    ck_assert_ptr_nonnull(strstr(compiled.messages, "10:5 unknown name `qqq9`"));
    ck_assert_ptr_null(strstr(compiled.messages, "qqq10"));
}
END_TEST

static const char sample[] =
    "k = 2.5e3; (a, {b, c: _}) = (0xff, {b: 1j, c: 'x\\u{e9}'})\n"
    "even(n) = n == 0 or not odd(n - 1)\n"
    "odd(n, m=k, ...rest) = if n < m { false } else if ~n { true } else { even(...rest, n=n) }\n"
    "step(w) = do { for (i, j) in range(3) { w = w with [i, 1:, ...] = randn([2])!; continue }; w }\n"
    "while a > 0 { a = [a, ...args] |> sum(axis=0) |> (x => x * k); break }\n"
    "put(s, i) = { s.a[i, 1:] += 1; s.l = (...s.l, if i { s.l[0] } else { return s }); {...s, n: s.n with .m = 1} }\n"
    "r <- step({...b, \"k\": [[1, 2], [3, 4.5]]}.k)\n"
    "print(f\"{r:>5} {{ {linalg.solve(a, r)[0]}\", end=\"\")\n";

TEST(any_allocation_may_fail) {
    uint64_t nth = 1;
    for (;; nth++) {
        ts_memory_fail_at(nth);
        Compiled compiled = compile_repeated("", sample, "", "", 20);
        ts_memory_fail_at(0);
        ck_assert_uint_eq(ts_memory_live(), 0);
        if (compiled.status == COMPILE_OK)
            break;
        ck_assert_int_eq(compiled.status, COMPILE_NO_MEMORY);
    }
    ck_assert_uint_gt(nth, 10);
}
END_TEST

TEST(a_damaged_source_compiles_or_is_explained) {
    for (int round = 0; round < 5000; round++) {
        char text[sizeof sample];
        memcpy(text, sample, sizeof sample);
        for (int64_t edits = 1 + test_below(3); edits > 0; edits--) {
            size_t length = strlen(text), at = (size_t)test_below((int64_t)length);
            size_t removed = (size_t)test_below(12);
            if (removed > 5 || at + removed > length)
                text[at] = sample[test_below(sizeof sample - 1)];
            else
                memmove(text + at, text + at + removed, length - at - removed + 1);
        }
        Compiled compiled = test_compile(SOURCE_PROGRAM, text);
        ck_assert_msg(compiled.status == COMPILE_OK || (compiled.status == COMPILE_REJECTED && *compiled.messages),
                      "%s", text);
    }
}
END_TEST
