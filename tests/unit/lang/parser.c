// Syntax errors with their full text, unfinished entries, and the listing of the tree.
#include "tests/unit/lang/compiling.h"
#include "tests/unit/test.h"

TEST(an_error_says_what_was_expected) {
    static const Expected cases[] = {
        {"x = 1\ny = (2 +* 3)", "2:9 expected an expression after `+`, but found `*`"},
        {"x =", "1:4 expected an expression after `=`, but found the end of the program"},
        {"x = 1 +\n", "1:8 expected an expression after `+`, but found the end of the program"},
        {"f(1, , 2)", "1:6 expected an expression after `,`, but found `,`"},
        {"[1 2]", "1:4 expected `,` or `]`, but found `2` (separate the items with `,`)"},
        {"pi.", "1:4 expected a name after `.`, but found the end of the program"},
        {"pi.(1)", "1:4 expected a name after `.`, but found `(`"},
        {"x = 1 2", "1:7 expected the end of the statement, but found `2` (is an operator missing, or a `;`?)"},
        {"x = [1] with 0", "1:14 expected `[` or `.` after `with`, but found `0`"},
        {"x = [1] with [0]", "1:17 expected `=` and the new part, but found the end of the line"},
        {"if true", "1:8 expected `{` to start the block of this `if`, but found the end of the line"},
        {"if true { 1 } else 2", "1:20 expected `{` or `if` after `else`, but found `2` (a block goes in braces, with "
                                 "the `{` on the line of the `else`)"},
        {"if true { 1 }\nelse\n{ 2 }", "2:5 expected `{` or `if` after `else`, but found the end of the line (a block "
                                       "goes in braces, with the `{` on the line of the `else`)"},
        {"if true\n{ 1 }", "1:8 expected `{` to start the block of this `if`, but found the end of the line (put the "
                           "`{` at the end of this line)"},
        {"for x { }", "1:7 expected `in`, but found `{`"},
        {"for 1 + 2 in x { }", "1:7 expected `in`, but found `+`"},
        {"do 1",
         "1:4 expected `{` after `do`, but found `1` (a block goes in braces, with the `{` on the line of the `do`)"},
        {"import \"a.tsl\"", "1:15 expected `as` and a name for the module, but found the end of the line"},
        {"import \"a.tsl\" as 1", "1:19 expected a name after `as`, but found `1`"},
        {"while true { break 1 }", "1:20 expected the end of the statement, but found `1`"},
        {"{a: 1, 2}", "1:8 expected a key or `}`, but found `2`"},
        {"{a: 1\n b: 2}",
         "1:6 expected `,` or `}`, but found the end of the line (separate a record's fields with `,`)"},
        {"{a: 1, b 2}", "1:10 expected `:` after the key, but found `2` (a field is written `key: value`)"},
        {"{a: 1, b = 2}", "1:10 expected `:` after the key, but found `=` (a field is written `key: value`)"},
        {"pi[]", "1:4 expected an expression after `[`, but found `]`"},
        {"else { 1 }", "1:1 expected a statement, but found the keyword `else` (an `else` goes after the `}` of an "
                       "`if`; in the REPL, on the same line)"},
        {"1 |> -pi", "1:6 expected a function after `|>`, but found `-`"},
    };
    ASSERT_MESSAGES(SOURCE_PROGRAM, cases);
}
END_TEST

TEST(an_error_points_at_the_unclosed_bracket) {
    static const Expected cases[] = {
        {"x = (1 + 2", "1:5 this `(` is never closed [1:11 expected `)`, but the program ends here]"},
        {"x = [1, [2, 3]\n\n# done\n", "1:5 this `[` is never closed [1:15 expected `]`, but the program ends here]"},
        {"f(x) = {\n  x + 1\n", "1:8 this `{` is never closed [2:8 expected `}`, but the program ends here]"},
        {"x = sum([1, 2]\ny = 3", "2:1 expected `,` or `)`, but found `y` [1:8 this `(` is not closed]"},
        {"x = [1, 2)", "1:10 expected `,` or `]`, but found `)` [1:5 this `[` is not closed]"},
        {"x = [1, var)", "1:12 expected `,` or `]`, but found `)` [1:5 this `[` is not closed]"},
        {"x = (1 + 2))", "1:12 this `)` has no opening bracket"},
        {"}", "1:1 this `}` has no opening bracket"},
        {"[[1, 2]\n [3, 4]]", "2:2 expected `,` or `]`, but found `[` (separate the items with `,`; the bracket of a "
                              "call or an index cannot start a line)"},
        {"sum(pi\n(1))", "2:1 expected `,` or `)`, but found `(` (separate the items with `,`; the bracket of a call "
                         "or an index cannot start a line)"},
    };
    ASSERT_MESSAGES(SOURCE_PROGRAM, cases);
}
END_TEST

TEST(habits_from_other_languages_get_hints) {
    static const Expected cases[] = {
        {"1 < 2 < 3", "1:7 expected the end of the statement, but found `<` (comparisons do not chain; write `a < b "
                      "and b < c`, or `a < b & b < c` for tensors)"},
        {"[1, 2] |> sum / 2", "1:15 expected the end of the statement, but found `/` (`|>` takes only a function or a "
                              "call on its right; write `(x |> f) / …`)"},
        {"def f(x): return x", "1:1 `def` is not a keyword in tsl (a function is defined as `f(x) = x + 1`, or as "
                               "`f(x) = { … }` with several statements)"},
        {"fn f(x) { x }", "1:1 `fn` is not a keyword in tsl (a function is defined as `f(x) = x + 1`, or as `f(x) = { "
                          "… }` with several statements)"},
        {"f = lambda x: x",
         "1:5 `lambda` is not a keyword in tsl (a function is written `x => x + 1`, or `(a, b) => a + b`)"},
        {"f = lambda: 1",
         "1:5 `lambda` is not a keyword in tsl (a function is written `x => x + 1`, or `(a, b) => a + b`)"},
        {"let x = 1", "1:1 `let` is not a keyword in tsl (a name is bound with `x = 1`, and no keyword)"},
        {"f(x) = return x", "1:8 `return` is not a keyword here (`return` starts a statement in braces, as in `if c { "
                            "return x }`, unless the program binds that name)"},
        {"x = 1; x %= 2", "1:10 there is no operator `%=` (write `x = x % 2`)"},
        {"w **= lr * g(a, b); w", "1:3 there is no operator `**=` (write `w = w ** (lr * g(a, b))`)"},
        {"for i in xs { r.n[0] //= f(i) }", "1:22 there is no operator `//=` (write `r.n[0] = r.n[0] // f(i)`)"},
        {"f(x) /= 2", "1:1 `/=` takes a name or a part of one, but found `f(x)` (\"not equal\" is written `!=`)"},
        {"f(x += 1)",
         "1:5 expected `,` or `)`, but found `+=` (this rebinds a name, so it must be a statement of its own)"},
        {"x = 1; x++", "1:9 there is no operator `++` (write `x += 1`, or join with `+` or `concat`)"},
        {"if x { 1 } elif y { 2 }", "1:12 `elif` is not a keyword in tsl (write `else if`)"},
        {"if x { 1 }\nelif y { 2 }", "2:1 `elif` is not a keyword in tsl (write `else if`)"},
        {"if x then 1 else 2", "1:6 `then` is not a keyword in tsl (write `if c { a } else { b }`)"},
        {"for x in xs: print(x)", "1:12 expected `{` to start the block of this `for`, but found `:` (a block goes in "
                                  "braces, not after a colon: `for x in xs { … }`)"},
        {"if x > 1: print(x)", "1:9 expected `{` to start the block of this `if`, but found `:` (a block goes in "
                               "braces, not after a colon: `if c { … }`)"},
        {"while x: 1", "1:8 expected `{` to start the block of this `while`, but found `:` (a block goes in braces, "
                       "not after a colon: `while c { … }`)"},
        {"if x { 1 } else: 2", "1:16 expected `{` or `if` after `else`, but found `:` (a block goes in braces, with "
                               "the `{` on the line of the `else`)"},
        {"for i, x in xs { }",
         "1:6 expected `in`, but found `,` (put the names in parentheses: `for (a, b) in pairs { … }`)"},
        {"if x = 1 { }", "1:6 expected `{` to start the block of this `if`, but found `=` (compare with `==`)"},
        {"if x<-1 { }", "1:5 expected `{` to start the block of this `if`, but found `<-` (`<-` runs an action, in a "
                        "statement of its own; to compare with a negative number, write `x < -1`)"},
        {"f(x) = x<-1", "1:9 expected the end of the statement, but found `<-` (`<-` runs an action, in a statement of "
                        "its own; to compare with a negative number, write `x < -1`)"},
        {"a && b", "1:3 there is no operator `&&` (write `and`, or `&` to go element by element)"},
        {"a || b", "1:3 there is no operator `||` (write `or`, or `|` to go element by element)"},
        {"!a", "1:1 expected a statement, but found `!` (negate with `not x`, or with `~x` element by element; `!` "
               "goes after an action, to run it)"},
        {"a === b", "1:3 there is no operator `===` (compare with `==`)"},
        {"v!==1",
         "1:2 there is no operator `!==` (`!=` means \"not equal\"; to run an action and compare, write `a! == b`)"},
        {"a <> b", "1:3 there is no operator `<>` (\"not equal\" is written `!=`)"},
        {"a =< b", "1:3 there is no operator `=<` (\"at most\" is written `<=`)"},
        {"a << 2", "1:3 there is no operator `<<` (to shift left, multiply by `2 ** n`)"},
        {"a >> 2", "1:3 there is no operator `>>` (to shift right, divide with `// 2 ** n`)"},
        {"a >>= f", "1:3 there is no operator `>>=` (chain actions in a block: `do { x <- a; f(x) }`)"},
        {"map(xs, x -> x)",
         "1:11 there is no operator `->` (a function is written `x => x + 1`, and has no type annotation)"},
        {"import numpy as np", "1:8 expected a path in quotation marks after `import`, but found `numpy` (the library "
                               "needs no import; a file of your own is imported with `import \"lib.tsl\" as lib`)"},
        {"from math import pi", "1:1 `from` is not a keyword in tsl (the library needs no import; a file of your own "
                                "is imported with `import \"lib.tsl\" as lib`)"},
        {"import net", "1:8 expected a path in quotation marks after `import`, but found `net` (a module is imported "
                       "with `import \"net\" as net`; the library needs no import)"},
        {"import models.small as m",
         "1:8 expected a path in quotation marks after `import`, but found `models` (a module is imported with `import "
         "\"models/small\" as m`; the library needs no import)"},
        {"from net import layer", "1:1 `from` is not a keyword in tsl (a module is imported with `import \"net\" as "
                                  "net`; the library needs no import)"},
        {"1 if c else 2", "1:3 expected the end of the statement, but found the keyword `if` (write `if c { a } else { "
                          "b }`, or `where(c, a, b)` element by element)"},
        {"[x for x in xs]",
         "1:4 expected `,` or `]`, but found the keyword `for` (there are no comprehensions; write `map(xs, x => …)`)"},
        {"x in xs", "1:3 expected the end of the statement, but found the keyword `in` (test with `is_in(x, xs)`, or "
                    "with `has(r, key)` for a record)"},
        {"x not in xs",
         "1:3 expected the end of the statement, but found the keyword `not` (test with `~is_in(x, xs)`, "
         "or with `not has(r, key)` for a record)"},
        {"x is none", "1:3 `is` is not a keyword in tsl (compare with `==`, as in `x == none`)"},
        {"f(*xs)", "1:3 expected an expression after `(`, but found `*` (spread a tuple with `...`, as in `f(...xs)`)"},
        {"f(**options)",
         "1:3 expected an expression after `(`, but found `**` (spread a tuple with `...`, as in `f(...xs)`)"},
        {"a, b = 1, 2", "1:2 expected the end of the statement, but found `,` (a tuple needs its parentheses, as in "
                        "`(a, b) = (1, 2)`)"},
        {"a = b = 1",
         "1:7 expected the end of the statement, but found `=` (bind one name in each statement; compare with `==`)"},
        {"x: f32 = 1", "1:2 expected the end of the statement, but found `:` (there are no type annotations)"},
        {"x := 1", "1:3 expected the end of the statement, but found `:` (a name is bound with `=`)"},
        {"f(axis: 0)", "1:7 expected `,` or `)`, but found `:` (an argument is named with `=`, as in `axis=0`, and "
                       "there are no type annotations)"},
        {"[1:5]",
         "1:3 expected `,` or `]`, but found `:` (a slice is `x[start:stop:step]`; a range is `range(start, stop)`)"},
        {"{1: 2}",
         "1:3 expected the end of the statement or `}`, but found `:` (a record's keys are names or strings)"},
        {"if c { a: 1 }", "1:9 expected the end of the statement or `}`, but found `:` (these braces are a block, so a "
                          "record needs its own: `{ {key: value} }`)"},
        {"{a = 1, b = 2}", "1:7 expected the end of the statement or `}`, but found `,` (a record is written `{a: 1, "
                           "b: 2}`, and statements are separated by `;`)"},
        {"f(x) { x }",
         "1:6 expected the end of the statement, but found `{` (a function is defined with `=`, as in `f(x) = { … }`)"},
        {"print \"hello\"",
         "1:7 expected the end of the statement, but found `\"hello\"` (a call needs parentheses: `print(…)`)"},
        {"t.0", "1:2 expected the end of the statement, but found `.0` (a tuple's item is written `t[0]`)"},
        {"// comment", "1:1 expected a statement, but found `//` (a comment starts with `#`)"},
        {"@jit\nf(x) = x", "1:1 expected a statement, but found `@` (there are no decorators; write `fast = jit(f)`)"},
        {"with open(p) as f { }", "1:1 expected a statement, but found the keyword `with` (`with` replaces part of a "
                                  "value, as in `x with [0] = 1`; read a file with `load` or `read_text`)"},
        {"x\n  .sum()", "2:3 expected a statement, but found `.` (there are no methods; chain calls with `|>`, which "
                        "may start a line)"},
        {"x = 1\n  + 2",
         "2:3 expected a statement, but found `+` (to continue the line above, put the `+` at its end)"},
        {"x = +1", "1:5 expected an expression after `=`, but found `+` (there is no unary `+`)"},
        {"1 + not c", "1:5 expected an expression after `+`, but found the keyword `not` (put `not …` in parentheses)"},
        {"1 + x => x", "1:7 expected the end of the statement, but found `=>` (put the function in parentheses, as in "
                       "`(x => …)`, and its parameters too if there are several)"},
        {"xs |> x => x", "1:9 expected the end of the statement, but found `=>` (put the function in parentheses, as "
                         "in `(x => …)`, and its parameters too if there are several)"},
        {"in = 1", "1:1 expected a statement, but found the keyword `in` (`in` is a keyword, so it cannot be a name)"},
        {"do = 1", "1:4 expected `{` after `do`, but found `=` (`do` is a keyword, so it cannot be a name)"},
        {"a + b = 1",
         "1:1 expected a name or a pattern, but found `a + b` (a pattern is a name, `_`, `(p, q)` or `{a, b: p}`)"},
        {"class A { }",
         "1:1 `class` is not a keyword in tsl (keep data in a record, as in `{w: 1, b: 2}`, and pass it to functions)"},
        {"try { 1 }",
         "1:1 `try` is not a keyword in tsl (`attempt(() => …)!` gives `{ok: true, value}` or `{ok: false, error}`)"},
        {"raise error", "1:1 `raise` is not a keyword in tsl (fail with `error(\"message\")`)"},
        {"global x", "1:1 `global` is not a keyword in tsl (a function cannot change an outer name; use `scan` or "
                     "`fold`, or a `ref` and `modify`)"},
        {"yield x",
         "1:1 `yield` is not a keyword in tsl (make a lazy sequence with `dataset.generate`, `map` or `scan`)"},
        {"del x", "1:1 `del` is not a keyword in tsl (a value is freed after its last use; `omit(r, keys)` gives a "
                  "record without some keys)"},
        {"case x of", "1:1 `case` is not a keyword in tsl (choose with `if a { … } else if b { … } else { … }`)"},
    };
    ASSERT_MESSAGES(SOURCE_PROGRAM, cases);
}
END_TEST

static bool is_unfinished(const char *text) {
    return compile_is_unfinished(&(Source){"entry", text, strlen(text)}, &test_allocator);
}

TEST(an_entry_that_ends_too_soon_is_unfinished) {
    static const char *const unfinished[] = {"(1",      "[1,\n", "x =",  "1 +\n# more\n", "f(x) = {\n1\n",
                                             "{a: 1\n", "x |>",  "x =>", "a and"};
    static const char *const finished[] = {"",    "1",      "f(x)!",   "if c { 1 }",  "if c",
                                           "(1]", "\"open", "1 + * (", "for x in xs:"};
    for (size_t i = 0; i < sizeof unfinished / sizeof *unfinished; i++) {
        Compiled compiled = test_compile(SOURCE_ENTRY, unfinished[i]);
        ck_assert_msg(is_unfinished(unfinished[i]), "%s", unfinished[i]);
        ck_assert_int_eq(compiled.status, COMPILE_UNFINISHED);
        ck_assert_str_eq(compiled.messages, "");
    }
    for (size_t i = 0; i < sizeof finished / sizeof *finished; i++)
        ck_assert_msg(!is_unfinished(finished[i]), "%s", finished[i]);
}
END_TEST

TEST(the_listing_shows_each_node_with_its_place) {
    const char *text = "f(x, k=2) = -x ** 2 + k\n[1.5] |> f(k=\"\\n\")!";
    char listing[COMPILED_TEXT_MAX] = "";
    FILE *out = fmemopen(listing, sizeof listing, "w");
    CompileOptions options = {.allocator = &test_allocator};
    ck_assert_int_eq(compile_dump_ast(&(Source){"test.tsl", text, strlen(text)}, &options, out), COMPILE_OK);
    fclose(out);
    ck_assert_str_eq(listing, "define @1:1\n"
                              "  name f @1:1\n"
                              "  function @1:1\n"
                              "    name x @1:3\n"
                              "    named @1:6\n"
                              "      name k @1:6\n"
                              "      integer 2 @1:8\n"
                              "    chain @1:13\n"
                              "      negate @1:13\n"
                              "        chain @1:14\n"
                              "          name x @1:14\n"
                              "          operation ** @1:16\n"
                              "            integer 2 @1:19\n"
                              "      operation + @1:21\n"
                              "        name k @1:23\n"
                              "run @2:1\n"
                              "  call @2:1\n"
                              "    name f @2:10\n"
                              "    tensor @2:1\n"
                              "      float 1.5 @2:2\n"
                              "    named @2:12\n"
                              "      name k @2:12\n"
                              "      string \"\\n\" @2:14\n");
}
END_TEST
