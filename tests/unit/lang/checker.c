// What is rejected or warned of before a program runs, with the full text of each message.
#include "tests/unit/lang/compiling.h"
#include "tests/unit/test.h"

TEST(only_patterns_can_be_bound) {
    static const Expected cases[] = {
        {"x = [1]; (x[0], y) <- x", "1:11 expected a name or a pattern, but found `x[0]` (a part is assigned only "
                                    "with `=`: `x[i] = v`, or `x[i] = action!`)"},
        {"sum([1])[0] = 1", "1:1 expected a name or a pattern, but found `sum([1])[0]` (only a part of a name can be "
                            "assigned to; `with` gives a changed copy of any value)"},
        {"[a, b] = [1, 2]",
         "1:1 expected a name or a pattern, but found `[a, b]` (`(a, b)` takes apart a tensor as well as a tuple)"},
        {"(a, ...b) = (1, 2)", "1:5 expected a name or a pattern, but found `...b` (only a function's last parameter "
                               "can take the rest, as in `f(a, ...rest)`)"},
        {"f(...a, b) = 1", "1:3 expected a name or a pattern, but found `...a` (only a function's last parameter can "
                           "take the rest, as in `f(a, ...rest)`)"},
        {"fact(0) = 1", "1:6 expected a name or a pattern, but found `0` (a function has one definition; tell its "
                        "cases apart with `if`)"},
        {"1 = 1",
         "1:1 expected a name or a pattern, but found `1` (compare with `==`; a record is written `{\"key\": value}`)"},
        {"(a, a) = (1, 2)", "1:5 the name `a` appears twice"},
        {"f(a, b=(x => x), a=1) = 1", "1:18 the name `a` appears twice"},
        {"{a: 1, a: 2}", "1:8 the key `a` appears twice"},
        {"(a = 1,)", "1:4 `=` can only be here in a call or among parameters (compare with `==`; a record is written "
                     "`{key: value}`)"},
        {"[a = 1]", "1:4 `=` can only be here in a call or among parameters (compare with `==`; a record is written "
                    "`{key: value}`)"},
        {"break", "1:1 `break` is not inside a loop"},
        {"for i in [1] { f() = { continue }; f() }",
         "1:24 `continue` is not inside a loop (it cannot leave a function or a `do` block for the loop around that)"},
    };
    ASSERT_MESSAGES(SOURCE_PROGRAM, cases);
}
END_TEST

TEST(an_unknown_name_gets_the_likeliest_reason) {
    static const Expected cases[] = {
        {"True", "1:1 unknown name `True` (in tsl, write `true`)"},
        {"None", "1:1 unknown name `None` (in tsl, write `none`)"},
        {"sum(pi)[newaxis]", "1:9 unknown name `newaxis` (in tsl, write `none`)"},
        {"f(x) = return(x)", "1:8 unknown name `return` (`return` starts a statement in braces, as in `if c { return x "
                             "}`, unless the program binds that name)"},
        {"pass", "1:1 unknown name `pass` (write `none`, or leave the braces empty)"},
        {"np.sum([1])", "1:1 unknown name `np` (the library's names need no prefix and no import: write `sum`)"},
        {"np.linalg.solve(1, 2)",
         "1:1 unknown name `np` (the library's names need no prefix and no import: write `linalg.solve`)"},
        {"torch.cat([1])",
         "1:1 unknown name `torch` (the library's names need no prefix and no import: write `concat`)"},
        {"np.matMul(1, 2)", "1:1 unknown name `np` (the library's names need no prefix and no import: write `matmul`)"},
        {"np.zzzz", "1:1 unknown name `np` (the library's names need no prefix and no import, but it has no `zzzz`; "
                    "`tsl --help library` lists them)"},
        {"matMul(1, 2)", "1:1 unknown name `matMul` (did you mean `matmul`?)"},
        {"argMax(1)", "1:1 unknown name `argMax` (did you mean `argmax`?)"},
        {"expandDims(1, 0)", "1:1 unknown name `expandDims` (did you mean `expand_dims`?)"},
        {"solve(1, 2)", "1:1 unknown name `solve` (in tsl, write `linalg.solve`)"},
        {"linalg.slove(1, 2)", "1:8 `linalg` has no name `slove` (did you mean `linalg.solve`?)"},
        {"linalg.matmul(1, 2)", "1:8 `linalg` has no name `matmul` (did you mean `matmul`?)"},
        {"linalg.zzz", "1:8 `linalg` has no name `zzz` (`tsl --help linalg` lists its names)"},
        {"total = 1; totl", "1:12 unknown name `totl` (did you mean `total`?)"},
        {"arg", "1:1 unknown name `arg` (did you mean `args`?)"},
        {"batmux", "1:1 unknown name `batmux`"},
        {"zzz; zzz + 1", "1:1 unknown name `zzz`"},
        {"_", "1:1 unknown name `_` (`_` drops a value; to use the value, give it a name)"},
        {"_secret", "1:1 unknown name `_secret`"},
        {"if true { y = 1 }; y", "1:20 unknown name `y` [1:11 this binding ended with its block] (bind the name before "
                                 "the block, or use the block's value, as in `y = if c { 1 } else { 2 }`)"},
        {"for i in [1] { }; i", "1:19 unknown name `i` [1:5 this binding ended with its block] (bind the name before "
                                "the block, or use the block's value, as in `y = if c { 1 } else { 2 }`)"},
        {"x = y; y = 1",
         "1:5 unknown name `y` [1:8 it is not bound until here] (bind a name before the statement that uses it)"},
        {"f(x) = g(x); k = 1; g(x) = x", "1:8 unknown name `g` [1:21 it is not bound until here] (move that definition "
                                         "up; only adjacent definitions can call each other)"},
        {"f = n => f(n)", "1:10 unknown name `f` [1:1 it is not bound until here] (a function can call itself if it is "
                          "defined as `f(…) = …`)"},
        {"f(x) = { y = x; y }; y", "1:22 unknown name `y`"},
    };
    ASSERT_MESSAGES(SOURCE_PROGRAM, cases);
}
END_TEST

TEST(library_calls_must_fit_their_signatures) {
    static const Expected cases[] = {
        {"sum([1], axes=0)", "1:10 `sum` has no parameter `axes` (did you mean `axis`? it is called as `sum(x, "
                             "axis=none, keepdims=false)`)"},
        {"sum([1], dim=0)", "1:10 `sum` has no parameter `dim` (did you mean `axis`? it is called as `sum(x, "
                            "axis=none, keepdims=false)`)"},
        {"sum([1], keepdim=true)", "1:10 `sum` has no parameter `keepdim` (did you mean `keepdims`? it is called as "
                                   "`sum(x, axis=none, keepdims=false)`)"},
        {"sum([1], zzz=1)", "1:10 `sum` has no parameter `zzz` (it is called as `sum(x, axis=none, keepdims=false)`)"},
        {"sum(x=[1])", "1:5 `sum` takes `x` by position, not by name (leave out `x=`; it is called as `sum(x, "
                       "axis=none, keepdims=false)`)"},
        {"sum([1], 0, axis=0)", "1:13 `sum` is given `axis` both by position and by name (it is called as `sum(x, "
                                "axis=none, keepdims=false)`)"},
        {"sum([1], axis=0, axis=1)", "1:18 the argument `axis` appears twice"},
        {"sum(axis=0, [1])",
         "1:13 a positional argument cannot follow a named one (move it before the named arguments, or name it too)"},
        {"sum([1], 1 = 0)", "1:10 expected the name of a parameter before `=` (compare with `==`)"},
        {"sum([1], 0, true)", "1:1 `sum` takes at most 2 positional arguments, but is given 3 (pass `keepdims` by "
                              "name; it is called as `sum(x, axis=none, keepdims=false)`)"},
        {"sum()", "1:1 `sum` takes at least 1 positional argument, but is given 0; `x` is missing (it is called as "
                  "`sum(x, axis=none, keepdims=false)`)"},
        {"matmul(1)",
         "1:1 `matmul` takes 2 positional arguments, but is given 1; `b` is missing (it is called as `matmul(a, b)`)"},
        {"1 |> matmul(2, 3)", "1:6 `matmul` takes 2 positional arguments, but is given 3, counting the one from `|>` "
                              "(it is called as `matmul(a, b)`)"},
        {"max(1, 2)", "1:1 `max` takes 1 positional argument, but is given 2 (for two values use `maximum(a, b)`, and "
                      "pass an axis by name; it is called as `max(x, *, axis=none)`)"},
        {"randn(2, 3, 4)", "1:1 `randn` takes at most 2 positional arguments, but is given 3 (write a shape as one "
                           "vector, as in `[2, 3]`; it is called as `randn(shape, dtype=f32)`)"},
        {"print(values=1)", "1:7 `print` takes `values` by position, not by name (leave out `values=`; it is called as "
                            "`print(...values, end=\"\\n\")`)"},
    };
    ASSERT_MESSAGES(SOURCE_PROGRAM, cases);
}
END_TEST

TEST(actions_and_values_are_never_lost) {
    static const Expected cases[] = {
        {"f(x) = x + randn([1])!", "1:22 `!` cannot run an action here, because a function is pure (make it give an "
                                   "action, as in `f(…) = do { … }`, and run that with `f(…)!`)"},
        {"x => { y <- x; y }", "1:10 `<-` cannot run an action here, because a function is pure (make the function "
                               "give an action, as in `x => do { … }`)"},
        {"do { f() = randn([1])!; f }", "1:22 `!` cannot run an action here, because a function is pure (make it give "
                                        "an action, as in `f(…) = do { … }`, and run that with `f(…)!`)"},
        {"randn([3]) + 1", "1:1 `randn` gives an action (a Build), which must be run to get its result (run it with "
                           "`!`, as in `randn([3])!`, or bind its result with `<-`)"},
        {"f() = -randn([3])", "1:8 `randn` gives an action (a Build), which must be run to get its result (run it with "
                              "`!`, as in `randn([3])!`, or bind its result with `<-`, inside `do { … }`)"},
        {"randn([3])[0]", "1:1 `randn` gives an action (a Build), which must be run to get its result (run it with "
                          "`!`, as in `randn([3])!`, or bind its result with `<-`)"},
        {"if randn([]) { 1 }", "1:4 `randn` gives an action (a Build), which must be run to get its result (run it "
                               "with `!`, as in `randn([])!`, or bind its result with `<-`)"},
        {"f(x) = { print(x); x }",
         "1:10 `print` gives an action, which would never run here, because a function is pure (make it give an "
         "action, as in `f(…) = do { … }`, and run that with `f(…)!`; to look at a value, use `debug(x)`)"},
        {"f(x) = { if x { randn([1]) }; x }",
         "1:17 `randn` gives an action, which would never run here, because a function is pure (make it give an "
         "action, as in `f(…) = do { … }`, and run that with `f(…)!`)"},
        {"1; 2", "1:1 this value is dropped without being used (bind it to a name, show it with `print`, or drop it on "
                 "purpose with `_ = …`)"},
        {"x = 1; x + 1; x", "1:8 this value is dropped without being used (bind it to a name, show it with `print`, or "
                            "drop it on purpose with `_ = …`)"},
        {"x = 1; x == 2; x", "1:8 this value is dropped without being used (`==` compares; to bind a name, write `=`)"},
        {"x = [1]\nx with [0] = 5\nx",
         "2:1 this value is dropped without being used (`with` gives a new value; to keep it, write `x[0] = …`)"},
        {"x = 1\n  - 2\nx",
         "2:3 this value is dropped without being used (to continue the line above, put the `-` at its end)"},
        {"for i in [1] { i * 2 }", "1:16 this value is dropped without being used (bind it to a name, show it with "
                                   "`print`, or drop it on purpose with `_ = …`)"},
        {"if true { \"a\" }; 1", "1:11 this value is dropped without being used (bind it to a name, show it with "
                                 "`print`, or drop it on purpose with `_ = …`)"},
    };
    ASSERT_MESSAGES(SOURCE_PROGRAM, cases);
}
END_TEST

TEST(a_module_runs_no_action) {
    static const Expected cases[] = {
        {"x <- randn([1])", "1:3 `<-` cannot run an action here, because a module only binds names (bind the action "
                            "with `=`, and let the program that imports the module run it)"},
        {"print(1)", "1:1 this action would never run, because a module only binds names (bind the action with `=`, "
                     "and let the program that imports the module run it)"},
        {"do { 1 }", "1:1 this action would never run, because a module only binds names (bind the action with `=`, "
                     "and let the program that imports the module run it)"},
    };
    ASSERT_MESSAGES(SOURCE_MODULE, cases);
}
END_TEST

TEST(updates_that_nothing_could_see_are_rejected) {
    static const Expected cases[] = {
        {"t = 0; f(x) = { t = t + x; t }",
         "1:17 this function reads the outer `t` and also binds it, but it cannot change a name outside it [1:21 the "
         "outer value is read here] (carry the state with `scan` or `fold`, or keep it in a `ref` and change it with "
         "`modify`; for a local value, choose another name)"},
        {"t = 0; do { for i in [1] { t = t + i }; t }",
         "1:28 this `do` block reads the outer `t` and also binds it, but it cannot change a name outside it [1:32 the "
         "outer value is read here] (carry the state with `scan` or `fold`, or keep it in a `ref` and change it with "
         "`modify`; for a local value, choose another name)"},
        {"t = 0; f(x) = { if x { t = 1; _ = t }; t }",
         "1:24 this function reads the outer `t` and also binds it, but it cannot change a name outside it [1:40 the "
         "outer value is read here] (carry the state with `scan` or `fold`, or keep it in a `ref` and change it with "
         "`modify`; for a local value, choose another name)"},
        {"t = 0; f(x) = { g() = t; t = g(); t }",
         "1:26 this function reads the outer `t` and also binds it, but it cannot change a name outside it [1:23 the "
         "outer value is read here] (carry the state with `scan` or `fold`, or keep it in a `ref` and change it with "
         "`modify`; for a local value, choose another name)"},
        {"f(n) = { a = do { n = n + 1; n }; a }",
         "1:19 this `do` block reads the outer `n` and also binds it, but it cannot change a name outside it [1:23 the "
         "outer value is read here] (carry the state with `scan` or `fold`, or keep it in a `ref` and change it with "
         "`modify`; for a local value, choose another name)"},
        {"best = 0; f(x) = { best = x; x }",
         "1:20 this new value of `best` is never read, and nothing outside the function can see it (give it "
         "back in the result and carry it with `scan` or `fold`, or keep it in a `ref` and change it with `modify`)"},
        {"f(h, x) = { h = h + x; x }",
         "1:13 this new value of `h` is never read, and nothing outside the function can see it (a call leaves its "
         "arguments as they were; end with `h`, and write `a = f(…)`, or carry it with `scan` or `fold`)"},
        {"f(x) = { y = 1; if x { y = 2 }; y = 3; y }",
         "1:24 this new value of `y` is never read, and nothing outside the function can see it (give it back in the "
         "result and carry it with `scan` or `fold`, or keep it in a `ref` and change it with `modify`)"},
        {"f(h) = do { h = h + 1; print(1) }",
         "1:13 this new value of `h` is never read, and nothing outside the `do` block can see it (a call leaves its "
         "arguments as they were; end with `h`, and write `a <- f(a)`)"},
        {"f(n) = { while true { if n > 1 { n = 0; break } }; 1 }",
         "1:34 this new value of `n` is never read, and nothing outside the function can see it (a call leaves its "
         "arguments as they were; end with `n`, and write `a = f(a)`)"},
    };
    ASSERT_MESSAGES(SOURCE_PROGRAM, cases);
}
END_TEST

TEST(likely_mistakes_are_warned_of) {
    static const Expected cases[] = {
        {"x = 3; x<-1", "warning 1:9 `<-` runs an action, and a number is not one (to compare, write `x < -1`; to "
                        "bind, write `x = 1`)"},
        {"k = 1; f(x) = x * k; k = 5; f(2)",
         "warning 1:29 `f` still uses the value that `k` had when it was defined [1:22 `k` is rebound here] (a "
         "function captures values; pass `k` as an argument, or define the function again)"},
        {"k = 1; f = x => x * k; for i in [1] { k = f(k) }",
         "warning 1:43 `f` still uses the value that `k` had when it was defined [1:39 `k` is rebound here] (a "
         "function captures values; pass `k` as an argument, or define the function again)"},
        {"f(x) = sum(x); k = 1; sum(x) = k; f(1)",
         "warning 1:8 this is the library's `sum`, not the one that is defined later [1:23 defined here] (move that "
         "definition above the function if you meant it, or else give it another name)"},
        {"a = randn([1]); 1", "warning 1:1 `a` is bound to an action that is never used, so it does not run (to run it "
                              "and bind its result, write `a <- …`)"},
        {"f() = { a = do { 1 }; 1 }", "warning 1:9 `a` is bound to an action that is never used, so it does not run "
                                      "(to run it and bind its result, write `a <- …`, inside `do { … }`)"},
        {"g() = do { 1 }; a = g(); a = 1; a", "warning 1:17 `a` is bound to an action that is never used, so it does "
                                              "not run (to run it and bind its result, write `a <- …`)"},
    };
    ASSERT_MESSAGES(SOURCE_PROGRAM, cases);
}
END_TEST

TEST(sound_programs_get_no_message) {
    static const Expected cases[] = {
        {"f(x) = { sum = sum(x); x - sum }", ""},
        {"k = 1; f(x) = x * k; k = 5; f(x) = x * k; f(2)", ""},
        {"k = 1; f(x) = x * k; y = f(1); k = 2; y + k", ""},
        {"for k in [1] { f(x) = x * k; k = f(k) }", ""},
        {"f = x => x; f = x => f(x) + 1; f(1)", ""},
        {"f(n) = do { for i in range(3) { n = n + i }; n }", ""},
        {"f((a, b)) = do { a = a + b; a }", ""},
        {"x = 1; f() = { x = 2; x }; f()", ""},
        {"xs = [1]; f() = { for xs in xs { _ = xs }; 1 }", ""},
        {"k = 1; f(k=k) = k", ""},
        {"f(t) = { for i in [1] { t = t + i }; 0 }", ""},
        {"f(a, b) = { (a, b) = (b, a); a }", ""},
        {"f(x) = { unused = x; x }", ""},
        {"x = 1; x = 2; 3", ""},
        {"a = randn([1]); a!", ""},
        {"a = do { 1 }; for i in [1] { a; a = randn([1]) }", ""},
        {"_ = randn([1]); _a = randn([1]); 1", ""},
        {"f(x) = { debug(x); none; x }", ""},
        {"f(x) = if x { print(1) }", ""},
        {"sum = (x => sum(x))([1]); sum", ""},
        {"f(x) = sum(x); g() = { sum = 1; sum }; f(1)", ""},
        {"sum(...([1], 0), keepdims=true)", ""},
        {"f(args) = args; args = args[1:]; args", ""},
    };
    ASSERT_MESSAGES(SOURCE_PROGRAM, cases);
}
END_TEST
