// The language on one page.
#include "interpreter/cli/syntax_help.h"

const SyntaxHelp syntax_help[] = {
    {"[ [] ",
     {.signature = "[a, b]   x[i, a:b]",
      .doc = "Brackets always make a tensor, by stacking elements of one shape. Numbers, booleans and strings are "
             "tensors of rank 0. Indexing and broadcasting are NumPy's. Use functions, not methods: `shape(x)`, "
             "`sum(x)`.",
      .example = "x = [[1, 2], [3, 4]]\nx[:, -1] * 10",
      .result = "[20, 40]"}},
    {"( () { {} tuple ",
     {.signature = "(a, b)   {key: a}",
      .doc = "A tuple holds unlike things in order, and a record holds them by name. `...` spreads one into another, "
             "and a pattern takes one apart. A record of columns of one length is a table.",
      .example = "r = {w: 1, b: (2, 3)}\n(p, q) = r.b\n{...r, w: p + q}",
      .result = "{w: 5, b: (2, 3)}"}},
    {"= => function ",
     {.signature = "f(x, k=1) = e   x => e",
      .doc = "Defines a function, or makes one with no name. It captures values when it is made. Braces hold several "
             "statements, of which the last is the result.",
      .example = "scale(x, k=2) = x * k\nmap([1, 2], x => scale(x, k=10))",
      .result = "[10, 20]"}},
    {"|> ",
     {.signature = "x |> f(a)",
      .doc = "Is `f(x, a)`, and `x |> f` is `f(x)`. A line may start with `|>`.",
      .example = "range(6) |> reshape([2, 3]) |> sum(axis=1)",
      .result = "[3, 12]"}},
    {"with += -= *= /= ",
     {.signature = "x[i] = v   s.a[i] += v   s with .a[i] = v",
      .doc = "Values never change, so these give a value with a part replaced, and the first two bind the name to it. "
             "That happens in place when nothing else "
             "holds the value. A path goes through tensors, tuples and records.",
      .example = "s = {x: range(4), n: 0}\ns.x[1:3] = 9\ns.n += 1\ns with .x[0] = 5",
      .result = "{x: [5, 9, 9, 3], n: 1}"}},
    {"return ",
     {.signature = "return e",
      .doc = "Leaves the innermost function or `do` block, with `e` as its last statement. Alone it gives `none`.",
      .example = "sign_of(x) = { if x < 0 { return -1 }; 1 }\nsign_of(-5)",
      .result = "-1"}},
    {"if else and or not true false ",
     {.signature = "if c { a } else { b }",
      .doc = "An expression. The condition is one boolean, as are the operands of `and`, `or` and `not`. For each "
             "element of a tensor, use `where`, `&`, `|` and `~`.",
      .example = "if 1 < 2 and not false { \"yes\" } else { \"no\" }",
      .result = "\"yes\""}},
    {"for in while break continue ",
     {.signature = "for pattern in xs { … }   while c { … }",
      .doc = "`for` goes over a tuple, a tensor's slices or a dataset. A loop carries values by binding outer names "
             "again. `break` and `continue` work as usual.",
      .example = "total = 0\nfor i in range(5) { total += i }\ntotal",
      .result = "10"}},
    {"do ! <- Build action ",
     {.signature = "x <- action   action!   do { … }",
      .doc = "Whatever has state or touches the world gives an action, which does nothing until it is run: by `<-`, by "
             "`!`, or as a statement. That is allowed at the top level and in `do { … }`, which is itself an action. "
             "So a function has an effect only by giving one.",
      .example = "bump(v) = do { assign(v, v! + 1) }\nv <- ref(1)\nbump(v)\nv!",
      .result = "2"}},
    {"f string ",
     {.signature = "\"text\"   r\"raw\"   f\"{x:spec}\"",
      .doc = "Strings are bytes, and `+` joins them. A raw string has no escapes. An f-string has Python's format "
             "specs, which apply to each element of a tensor.",
      .example = "f\"loss {2 / 3:.2f}\"",
      .result = "\"loss 0.67\""}},
    {"import as module ",
     {.signature = "import \"lib\" as lib",
      .doc = "Binds a module: the file `lib` or `lib.tsl`, beside the importing file, in a folder of TSL_PATH, or "
             "among those "
             "that come with tsl. A module only binds names, and those that start with `_` are private. The comment "
             "lines above a definition are what `:help lib.name` shows."}},
    {"default ",
     {.signature = "default f64",
      .doc =
          "As a file's first statement, or in the REPL, it makes `zeros`, `ones`, `eye`, `tensor`, random floats and "
          "whatever else would be `f32` into `f64`."}},
    {0},
};
