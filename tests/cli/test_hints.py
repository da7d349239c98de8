"""The full text of hints, and that what they advise works. tests/unit has most of those on syntax and names."""
import re

from support import ROOT
from terminal import TerminalTest

# The tables of lang/hints/habits.c: foreign words, separated by spaces, and what is advised for them.
KEYWORDS = {
    "def fn fun func function": "a function is defined as `f(x) = x + 1`, or as `f(x) = { … }` with several statements",
    "lambda": "a function is written `x => x + 1`, or `(a, b) => a + b`",
    "let var val const auto": "a name is bound with `x = 1`, and no keyword",
    "return": "`return` starts a statement in braces, as in `if c { return x }`, unless the program binds that name",
    "elif elsif elseif": "write `else if`", "then": "write `if c { a } else { b }`",
    "case switch match": "choose with `if a { … } else if b { … } else { … }`",
    "is": "compare with `==`, as in `x == none`", "pass": "write `none`, or leave the braces empty",
    "class struct": "keep data in a record, as in `{w: 1, b: 2}`, and pass it to functions",
    "from": 'the library needs no import; a file of your own is imported with `import "lib.tsl" as lib`',
    "try except catch finally": "`attempt(() => …)!` gives `{ok: true, value}` or `{ok: false, error}`",
    "raise throw": 'fail with `error("message")`',
    "global nonlocal": "a function cannot change an outer name; use `scan` or `fold`, or a `ref` and `modify`",
    "yield": "make a lazy sequence with `dataset.generate`, `map` or `scan`",
    "help": "`:help NAME` in the REPL, or `tsl --help NAME`, explains a function; `library` as the NAME lists them",
    "del": "a value is freed after its last use; `omit(r, keys)` gives a record without some keys",
}

PACKAGES = "np numpy torch tf jnp jax F nn math scipy pd pandas plt random rng"

NAMES = {
    "True TRUE": "true", "False FALSE": "false", "None null nil NULL Nothing newaxis": "none", "Infinity": "inf",
    "e": "exp(1)", "array asarray as_tensor ndarray": "tensor", "arange": "range", "full": "fill",
    "full_like": "fill(shape(x), value, dtype(x))", "empty": "zeros", "empty_like": "zeros_like",
    "randn_like": "randn(shape(x))!", "rand_like": "rand(shape(x))!", "standard_normal": "randn(shape)!",
    "random": "rand(shape)!",
    "choice": "x[randint(0, len(x), [n])!]", "identity": "eye", "cat concatenate": "concat",
    "append": "concat((x, [value]))", "hstack": "concat((a, b), axis=-1)", "vstack": "concat((a, b))",
    "column_stack": "stack((a, b), axis=1)", "array_split chunk": "split", "unbind unstack": "unpack",
    "take_along_axis": "take_along", "index_select": "gather", "argwhere": "nonzero", "diagonal": "diag",
    "trace": "sum(diag(a))", "diff": "x[1:] - x[:-1]", "count_nonzero": "sum(x != 0)",
    "percentile": "quantile(x, q / 100)", "nanmean": "mean(x, skip_nan=true)", "nansum": "sum(x, skip_nan=true)",
    "nanmax": "max(x, skip_nan=true)", "nanmin": "min(x, skip_nan=true)", "nanmedian": "median(x, skip_nan=true)",
    "nanstd": "std(x, skip_nan=true)", "nanvar": "var(x, skip_nan=true)", "nanargmax": "argmax(x, skip_nan=true)",
    "nanargmin": "argmin(x, skip_nan=true)", "nan_to_num": "fill_missing(x, 0)",
    "groupby group_by": "group", "value_counts": "count_by", "drop_duplicates": "distinct",
    "sort_values order_by": "sort_by", "merge": "join", "merge_asof": "join_asof", "pivot_table": "pivot", "unpivot": "melt",
    "fillna fill_null coalesce": "fill_missing", "dropna drop_nulls": "drop_missing", "ffill": "fill_forward",
    "bfill": "flip(fill_forward(flip(x)))", "shift": "lag", "lead": "lag(x, -1)", "rankdata": "ranks",
    "json_normalize": "to_table", "isin in1d": "is_in",
    "isclose": "abs(a - b) <= 1e-8 + 1e-5 * abs(b)", "logical_and": "a & b", "logical_or": "a | b",
    "logical_not": "~a", "logical_xor": "a != b", "corrcoef": "corr(transpose(x))", "cor": "corr", "stdev": "std(x, ddof=1)", "variance": "var(x, ddof=1)",
    "absolute fabs": "abs", "inner": "a @ transpose(b)",
    "vdot": "sum(conj(a) * b)", "tensordot": "einsum", "unsqueeze": "expand_dims",
    "permute swapaxes moveaxis": "transpose(x, perm)", "view": "reshape", "ravel": "flatten", "clamp": "clip", "numel": "size",
    "ndim": "rank", "length": "len", "astype": "cast", "detach": "stop_gradient", "backward": "grad",
    "manual_seed": "seed", "randperm": "permutation", "sorted": "sort", "reversed reverse": "flip",
    "reduce foldl": "fold", "average avg reduce_mean": "mean", "reduce_sum": "sum", "reduce_max amax": "max",
    "reduce_min amin": "min", "power": "pow", "multiply": "mul", "subtract": "sub", "divide": "div", "ln": "log",
    "arcsin": "asin", "arccos": "acos", "arctan": "atan", "arctan2": "atan2",
    "expit": "sigmoid", "swish": "silu", "gammaln": "lgamma", "psi": "digamma",
    "exp2": "2.0 ** x", "around rint": "round", "ceiling": "ceil", "negative": "neg",
    "remainder": "mod", "floor_divide": "floor_div", "conjugate": "conj", "isna isnull is_null": "is_missing",
    "matrix_transpose": "mat_transpose", "flipud": "flip(x, axis=0)", "fliplr": "flip(x, axis=1)", "embedding": "table[ids]",
    "mm bmm": "matmul", "mse_loss": "mse",
    "array_equal": "equal", "read_csv read_json loadtxt genfromtxt imread open": "load",
    "savez savetxt to_csv imsave": "save(path, x)", "imshow matshow": "plot.image",
    "println printf putStrLn puts echo": "print", "show repr string": "to_text", "format": 'f"{x}"',
    "strip": "text.trim", "isinstance": 'type(x) == "tensor"', "quit": "exit(0)",
    "strptime to_datetime": "time.parse", "strftime": "time.format", "datetime64": "datetime", "float32": "f32",
    "float64 double": "f64", "float16 half": "f16", "bfloat16": "bf16", "int64 long": "i64", "int32": "i32",
    "int16": "i16", "int8": "i8", "uint64": "u64", "uint32": "u32", "uint16": "u16", "uint8": "u8", "complex64": "c64",
    "complex128": "c128", "int": "cast(x, i64)", "float": "cast(x, f64)", "list tuple": "to_tuple", "dict": "record",
}

MEMBERS = {
    "take": "gather", "repeat": "x[range(len(x) * n) // n]", "normal": "loc + scale * randn(shape)!",
    "uniform": "low + (high - low) * rand(shape)!", "random": "rand(shape)!", "shuffle": "x[permutation(len(x))!]",
    "default_rng": "seed(n)", "DataFrame": "{a: [1, 2], b: [3, 4]}", "plot figure show": "plot.line(y)",
    "savefig": 'plot.line(y, file="plot.svg")', "title": 'plot.line(y, title="Loss")',
}

FULL_NAMES = {
    "torch.gather": "take_along", "np.matrix": "tensor", "random.sample": "x[permutation(len(x))![:n]]",
    "plt.scatter": "plot.scatter", "plot.histogram": "plot.hist",
}

AMBIGUOUS_NAMES = {
    "gamma": "the gamma function of a positive number is `exp(lgamma(x))`, and the distribution is `dist.gamma`",
    "beta": "the beta function is `exp(lgamma(a) + lgamma(b) - lgamma(a + b))`, and the distribution is `dist.beta`",
    "scatter": "`x[ids] = values` writes at indices, `scatter_add` adds there, and `plot.scatter` draws points",
    "broadcast": "`broadcast_to` stretches a tensor, and `mpi.broadcast` sends one to other processes",
    "slice": "a tensor is cut with `x[start:stop]`, and a string with `text.slice`",
}

METHODS = {
    "T t": "transpose(x)", "mT": "mat_transpose(x)", "dim": "rank(x)", "to type": "cast(x, dtype)",
    "float": "cast(x, f32)", "double": "cast(x, f64)", "long": "cast(x, i64)", "half": "cast(x, f16)",
    "grad backward": "grad(f)(x)", "item copy clone contiguous numpy cpu tolist": "x",
    "join": "text.join(xs, separator)", "format": 'f"{x}"', "startswith": "text.starts_with(x, part)",
    "endswith": "text.ends_with(x, part)",
}

RECORD_METHODS = {
    "keys columns": "keys(r)", "values": "values(r)", "items": "items(r)",
    "get": "if has(r, key) { r[key] } else { default }", "shape": "(len(r), len(keys(r)))", "head": "r[:5]",
    "tail": "r[-5:]", "iloc": "r[ids]", "describe": "describe(r)", "sort_values": "sort_by(r, key)",
    "groupby group_by": "group(r, key, g => {n: len(g)})", "value_counts": "count_by(r, key)",
    "drop_duplicates": "distinct(r, key)", "merge": "join(r, other, key)", "dropna": "drop_missing(r)",
    "to_numpy": "matrix(r)", "to_csv": "save(path, r)",
}

SETTING = """x = [1.0, 4, 9]; a = [true, false]; b = [true, true]; y = x; r = {u: [2, 1], v: [3, 4]}; f = sum
n = 2; q = 50; value = 7; key = "u"; default = 0; ids = [1]; path = "out.csv"; part = "a"
xs = ["a", "b"]; separator = "-"; loc = 5; scale = 0; low = 2; high = 2
"""
WITH_NAN, OF_TEXT, OF_SHAPE = "x = [1, nan, 3]; ", 'x = "ab"; ', "shape = [2]; "
# For advice that is more than a name: a program around it, and the result that the foreign word would give.
RESULTS = {
    "exp(1)": ("floor(%s * 1000)", 2718),
    "fill(shape(x), value, dtype(x))": ("%s", [7, 7, 7]),
    "randn(shape(x))!": ("shape(%s)", [3]),
    "rand(shape(x))!": ("shape(%s)", [3]),
    "randn(shape)!": (OF_SHAPE + "len(%s)", 2),
    "rand(shape)!": (OF_SHAPE + "len(%s)", 2),
    "x[randint(0, len(x), [n])!]": ("index_of(x, %s) >= 0", [True, True]),
    "concat((x, [value]))": ("%s", [1, 4, 9, 7]),
    "concat((a, b), axis=-1)": ("a = [[1], [2]]; b = [[3], [4]]; %s", [[1, 3], [2, 4]]),
    "concat((a, b))": ("a = [[1, 2]]; b = [[3, 4]]; %s", [[1, 2], [3, 4]]),
    "stack((a, b), axis=1)": ("a = [1, 2]; b = [3, 4]; %s", [[1, 3], [2, 4]]),
    "sum(diag(a))": ("a = [[1, 2], [3, 4]]; %s", 5),
    "x[1:] - x[:-1]": ("%s", [3, 5]),
    "sum(x != 0)": ("x = [0, 3, 5]; %s", 2),
    "quantile(x, q / 100)": ("%s", 4),
    "mean(x, skip_nan=true)": (WITH_NAN + "%s", 2),
    "sum(x, skip_nan=true)": (WITH_NAN + "%s", 4),
    "max(x, skip_nan=true)": (WITH_NAN + "%s", 3),
    "min(x, skip_nan=true)": (WITH_NAN + "%s", 1),
    "median(x, skip_nan=true)": (WITH_NAN + "%s", 2),
    "std(x, skip_nan=true)": (WITH_NAN + "%s", 1),
    "var(x, skip_nan=true)": (WITH_NAN + "%s", 1),
    "argmax(x, skip_nan=true)": (WITH_NAN + "%s", 2),
    "argmin(x, skip_nan=true)": (WITH_NAN + "%s", 0),
    "fill_missing(x, 0)": (WITH_NAN + "%s", [1, 0, 3]),
    "flip(fill_forward(flip(x)))": (WITH_NAN + "%s", [1, 3, 3]),
    "lag(x, -1)": ("%s", [4, 9, None]),
    "abs(a - b) <= 1e-8 + 1e-5 * abs(b)": ("a = [1, 2]; b = [1.000001, 2.1]; %s", [True, False]),
    "a @ transpose(b)": ("a = [[1, 2]]; b = [[3, 4], [5, 6]]; %s", [[11, 17]]),
    "sum(conj(a) * b)": ("a = [1j, 2]; b = a; real(%s)", 5),
    "transpose(x, perm)": ("x = zeros([1, 2, 3]); perm = [0, 2, 1]; shape(%s)", [1, 3, 2]),
    "corr(transpose(x))": ("x = [[1, 2, 3], [3, 2, 1]]; round(%s)", [[1, -1], [-1, 1]]),
    "std(x, ddof=1)": ("x = [1, 3, 5]; %s", 2),
    "var(x, ddof=1)": ("x = [1, 3, 5]; %s", 4),
    "2.0 ** x": ("%s", [2, 16, 512]),
    "flip(x, axis=0)": ("x = [[1, 2], [3, 4]]; %s", [[3, 4], [1, 2]]),
    "flip(x, axis=1)": ("x = [[1, 2], [3, 4]]; %s", [[2, 1], [4, 3]]),
    "table[ids]": ("table = [[1, 2], [3, 4]]; %s", [[3, 4]]),
    "x[permutation(len(x))![:n]]": ("len(unique(%s))", 2),
    "a & b": ("%s", [True, False]),
    "a | b": ("%s", [True, True]),
    "~a": ("%s", [False, True]),
    "a != b": ("%s", [False, True]),
    "save(path, x)": ("%s; load(path)", [1, 4, 9]),
    'f"{x}"': ("x = 1.5; %s", "1.5"),
    'type(x) == "tensor"': ("%s", True),
    "exit(0)": ("print(1); %s; 2", 1),
    "cast(x, i64)": ("dtype(%s)", "i64"),
    "cast(x, f64)": ("dtype(%s)", "f64"),
    "cast(x, f32)": ("dtype(%s)", "f32"),
    "cast(x, f16)": ("dtype(%s)", "f16"),
    "cast(x, dtype)": ("dtype = u8; %s * 100", [100, 144, 132]),
    "x[range(len(x) * n) // n]": ("%s", [1, 1, 4, 4, 9, 9]),
    "loc + scale * randn(shape)!": (OF_SHAPE + "%s", [5, 5]),
    "low + (high - low) * rand(shape)!": (OF_SHAPE + "%s", [2, 2]),
    "x[permutation(len(x))!]": ("sort(%s)", [1, 4, 9]),
    "seed(n)": ("%s; drawn <- rand([]); seed(2); drawn == rand([])!", True),
    "{a: [1, 2], b: [3, 4]}": ("len(%s)", 2),
    "plot.line(y)": ("type(%s)", "Build"),
    'plot.line(y, file="plot.svg")': ('%s; exists("plot.svg")', True),
    'plot.line(y, title="Loss")': ("type(%s)", "Build"),
    "transpose(x)": ("x = [[1, 2]]; %s", [[1], [2]]),
    "mat_transpose(x)": ("x = [[[1, 2]]]; %s", [[[1], [2]]]),
    "rank(x)": ("%s", 1),
    "grad(f)(x)": ("%s", [1, 1, 1]),
    "text.join(xs, separator)": ("%s", "a-b"),
    "text.starts_with(x, part)": (OF_TEXT + "%s", True),
    "text.ends_with(x, part)": (OF_TEXT + "%s", False),
    "keys(r)": ("%s", ["u", "v"]),
    "values(r)": ("%s", [[2, 1], [3, 4]]),
    "items(r)": ("%s[0]", ["u", [2, 1]]),
    "if has(r, key) { r[key] } else { default }": ("%s", [2, 1]),
    "(len(r), len(keys(r)))": ("r = r[:1]; %s", [1, 2]),
    "r[:5]": ("r = {u: range(9)}; %s.u", [0, 1, 2, 3, 4]),
    "r[-5:]": ("r = {u: range(9)}; %s.u", [4, 5, 6, 7, 8]),
    "r[ids]": ("%s", {"u": [1], "v": [4]}),
    "describe(r)": ("%s.mean", [1.5, 3.5]),
    "sort_by(r, key)": ("%s", {"u": [1, 2], "v": [4, 3]}),
    "group(r, key, g => {n: len(g)})": ("%s", {"u": [1, 2], "n": [1, 1]}),
    "count_by(r, key)": ("%s", {"u": [2, 1], "count": [1, 1]}),
    "distinct(r, key)": ("%s", {"u": [2, 1], "v": [3, 4]}),
    "join(r, other, key)": ("other = {u: [1], w: [5]}; %s", {"u": [1], "v": [4], "w": [5]}),
    "drop_missing(r)": ("%s", {"u": [2, 1], "v": [3, 4]}),
    "matrix(r)": ("%s", [[2, 3], [1, 4]]),
    "save(path, r)": ("%s; load(path)", {"u": [2, 1], "v": [3, 4]}),
}

MISTAKES = [
    ("map(x => x, [1])", "the function comes last, as in `map(xs, f)` or `xs |> map(f)`"),
    ("concat([1], [2])", "the tensors go in one tuple, as in `concat((a, b))`"),
    ("grad(sum, 1.0)", "it takes a function and gives one, which is then called: `grad(f)(x)`"),
    ("grad(sum([1.0]))", "it takes a function and gives one, which is then called: `grad(f)(x)`"),
    ('zeros([2], dtype="float32")',
     "a dtype is a name with no quotation marks, such as `f32`, `f64`, `i64`, `u8` or `bool`"),
    ("f = sum; f()", "it is `sum(x, axis=none, keepdims=false, skip_nan=false)`"),
    ("f = sum; f([1], dim=0)", "it is `sum(x, axis=none, keepdims=false, skip_nan=false)`"),
    ("f = sum; f([1], x=0)", "it is `sum(x, axis=none, keepdims=false, skip_nan=false)`"),
    ("f(n) = 1 + f(n); f(0)", "check that the recursion ends; a loop or a tail call takes no stack"),
    ("f64(3)", "convert with `cast(x, f64)`"),
    ("str(3)", 'make a string with `to_text(x)` or `f"{x}"`'),
    ("plot([1])", "call one of its functions, such as `.line(…)`"),
    ("x = [1]; x(0)", "index with square brackets, and multiply with `*`"),
    ("g() = print(1); f() = { g(); 1 }; f()",
     "actions run only at the top level or in a `do` block: make the function's body `do { … }`"),
    ("f() = 1; f(); 2", "bind it to a name, or drop it on purpose with `_ = …`"),
    ("f() = { for x in dataset.range(2) { }; 1 }; f()", "make the function's body `do { … }`, or use `fold`"),
    ("(1,) + (2,)", "join tuples with `(...a, ...b)`, or add their leaves with `tree_map(a, b, add)`"),
    ("{a: 1} * 2", "use `tree_map` to apply it to each leaf"),
    ("sum + 1", "call the function, as in `f(x)`"),
    ("if none { 1 }", "compare it, as in `x != none`"),
    ("if 1 { 1 }", "compare it, as in `x != 0`"),
    ('"a" + 1', 'put a number in a string with `f"{x}"`, or read one from it with `text.number(s)`'),
    ('"%d" % 3', 'put a number in a string with `f"{x}"`, or read one from it with `text.number(s)`'),
    ('"-" * 10', "repeat a string with `text.join(fill([n], s))`, or read a number from it with `text.number(s)`"),
    ("v <- variable([1]); v!",
     "`assign` it first, or make it with `initialized_variable` or `zero_initialized_variable`"),
    ("v <- ref(1); v + 1", "read the variable with `!`, as in `v! + 1`"),
    ("x = randn([1]); x + 1", "run the action with `!` or `<-` to get its result"),
    ("for k in {a: 1} { }",
     "a record's parts are `keys(r)`, `values(r)` and `items(r)`; a table's rows are `dataset.slices(r)`"),
    ('"abc"[0]', "use `text.slice(s, start, stop)` or `text.chars(s)`"),
    ("sum[0]", "call a function with round brackets, `f(x)`"),
    ("[1][0.5]", "`//` divides integers"),
    ("[[1], 2]", "`[…]` makes one tensor; for unlike things use a tuple, `(a, b)`"),
    ("zeros(2, 3)", "write a shape as one vector, as in `[2, 3]`"),
    ("[1].sum()", "`sum` is a function: write `sum(x)` or `x |> sum`"),
    ("[1].reshape(1)", "`reshape` is a function: write `reshape(x, shape)` or `x |> reshape(shape)`"),
    ("[1].astype(f32)", "write `cast(x, dtype)`"),
    ("[1].ravel()", "write `flatten(x)`"),
    ("[1].item()", "leave it out: a tensor never changes, and serves as a number or a list as it is"),
    ("[1].append(2)", "write `concat((x, [value]))`"),
    ("(1,).append(2)", "write `(...xs, item)`"),
    ('"a b".split()', "`text.split` is a function: write `text.split(s)` or `s |> text.split`"),
    ('"a".replace("a", "b")',
     "`text.replace` is a function: write `text.replace(s, old, new)` or `s |> text.replace(old, new)`"),
    ("{a: [1]}.keys()", "write `keys(r)`"),
    ("{a: [1]}.shape", "write `(len(r), len(keys(r)))`"),
    ("{alpha: 1}.alhpa", "did you mean `alpha`?"),
    ("batch((1, 2), 1)", "`dataset.of` gives a tuple's items, and `dataset.slices` the rows of its tensors"),
    ("batch([1, 2], 1)", "`dataset.slices` makes a dataset of its rows"),
    ("map([1], x => pure(x))", "over a tensor the results are stacked; to keep them apart, go over `to_tuple(xs)`"),
    ("collect(dataset.random())", "`take` some of it first"),
    ("map({a: 1}, sum)", "`dataset.slices` gives the rows of a table, and `tree_map` maps the leaves of a tree"),
    ("shuffle(dataset.random())", "give a `buffer`, or shuffle before `repeat`"),
    ("holdout(shuffle(dataset.range(5)), 0.5)", "`shuffle` after `holdout`, or with `reshuffle=false`"),
    ("rsample(dist.bernoulli(probs=0.5))", "use `sample`, or a straight-through or relaxed family"),
    ("embedding_lookup(eye(2), [0])", "for one table, write `(table,)` or `table[ids]`"),
    ("_ <- count(rows); count(rows)",
     "`cache(rows)` keeps the rows for later passes, and `input` reads them as one value"),
    ('save("a.csv", ([1], 2))', "json holds any tree"),
    ('save("a.npy", {a: 1})', "safetensors holds a tree, and `matrix` joins a table's columns"),
    ('save("a.txt", 1)', "use one of them, or name a format with format="),
    ('save("a.ckpt", 1); restore("a.ckpt", 1)', "`load` gives the file as a value"),
    ('save("a.csv", dataset.of(({a: 1}, {b: 1})))',
     "`to_table` finds the keys of all the records first, and JSON can hold records that differ"),
    ("checkpoint(x => pure(x))(1.0)", "run the action first, and pass its result in"),
    ("grad(x => x)([1.0, 2])", "reduce it with `sum` or `mean`, or use `jacobian`"),
    ("grad(x => (x, 1))(1.0)", "to give (number, extra), pass aux=true"),
    ("gradients(1.0, 1.0)", "write `x <- render(…)` before computing from x, or use `grad` on a function"),
    ("x <- render(3); gradients(x, x)", "render a float, as in `render(3.0)`"),
    ("placeholder([-1])", "write a function and use `jit`, which compiles it for each shape that it meets"),
    ("vmap(add)([1], 1)", "an argument that is not mapped has `none` in `axes`"),
    ("tree_map(sum, (1,))", "the trees come first: `tree_map(tree, f)`"),
    ("len(unique([1, 1]))", "`len(unique(x).values)` counts the distinct elements"),
    ("len({a: 1, b: [1]})", "`len(keys(r))` counts its keys"),
    ('len("abc")', "`text.length(s)` counts its bytes"),
    ("len(dataset.range(2))", "write `count(ds)!`"),
    ("attempt(pure(1))", "write `attempt(() => …)`"),
    ("x = [1]; x[0] //= 2 * 3", "write `x[0] = x[0] // (2 * 3)`"),
    ("return 1", "end the program early with `exit()`"),
    ("1:10", "a slice is `x[start:stop:step]`; a range is `range(start, stop)`"),
    ("else { 1 }", "an `else` goes after the `}` of an `if`; in the REPL, on the same line"),
    ("[1, 2; 3, 4]", "a matrix is written row by row, as in `[[1, 2], [3, 4]]`"),
    ("for (i = 0; i < 3; i = i + 1) { }", "count with `for i in range(n) { … }`"),
    ("sum?", "`:help NAME` in the REPL, or `tsl --help NAME`, explains a function; `library` as the NAME lists them"),
    ("np.linalg.eig(1)",
     "the library's names need no prefix and no import, but it has no `eig`; `tsl --help library` lists them"),
    ("np.meshgrid(1)",
     "the library's names need no prefix and no import, but it has no `meshgrid`; `tsl --help library` lists them"),
    ("plot.histogram([1])", "did you mean `plot.hist`?"),
    ("plot.plot([1])", "`tsl --help plot` lists its names"),
    ("plt.plot([1])", "the library's names need no prefix and no import: write `plot.line(y)`"),
    ("if [true, false] { 1 }",
     "use `all` or `any` to make one, or `where`, `&`, `|` and `~` to work element by element"),
    ("for i in 3 { }", "count with `range(n)`"),
    ('for c in "ab" { }', "`text.chars(s)` gives a string's characters"),
    ("scan([1], 0, (s, x) => pure((s, x)))", "only on a dataset can the function return an action"),
    ("collect(holdout(flat_map(dataset.range(2), x => shuffle(dataset.range(5))), 0.5)[0])",
     "give `shuffle` `reshuffle=false`"),
    ("np.Softmx([1])",
     "the library's names need no prefix and no import, but it has no `Softmx`; did you mean `softmax`?"),
    ("np.matMul(1, 2)", "the library's names need no prefix and no import: write `matmul`"),
    ("sum = 0; sum([1])", "multiply with `*`; or is this a name of yours that hides a function?"),
    ("dist.normal(0, 1).log_prob(1)", "`log_prob` is a function: write `log_prob(d, x)` or `d |> log_prob(x)`"),
    ('{a: [1], b: [2]}[["a", "b"]]', "keep some with `{a: r.a, b: r.b}`, or leave some out with `omit(r, keys)`"),
    ("zeros([4 / 2])", "`//` divides integers"),
    ("mean({a: [1]})",
     "take one column, as in `t.name`, join a table's with `matrix(t)`, or go over all with `tree_map(t, f)`"),
    ("f(x): x", "a function is defined with `=`, as in `f(x) = x + 1`, and there are no type annotations"),
    ("{a: 1, b 2}", "a field is written `key: value`"),
    ("({a: 1},).a", "its items have; `collect(dataset.of(x))!` makes a table of a tuple of records"),
    ("{a: (1, 2)}[0]", '"a" is a tuple, and a column must be a tensor; `omit` leaves keys out'),
    ("mean((1, 2))", "`stack(t)` makes one tensor of a tuple's items, and `tree_map(t, f)` goes over them"),
    ("%timeit 1", "the REPL's commands start with `:`, as in `:time EXPR`; a comment starts with `#`"),
    ("1 + \\", "a statement goes on after an operator, or inside `( )` or `[ ]`"),
    ("linalg.zzz", "`tsl --help linalg` lists its names"),
]

# Functions that tsl lacks, each spelt nearly as one that it has.
LOOKALIKES = """
erfc erfi erfcinv head last sinc asinh acosh atanh exp1 expm logm logit logspace logaddexp logcumsumexp cummax fmax fmod
modf gmean hsplit dstack isqrt elu celu selu rrelu glu softmin conv conv1d max_pool3d max_unpool2d renorm rnorm pgamma
gradient cdist dct cond mode mad sem nunique pmap foldr linalg.eig linalg.pinv linalg.logdet linalg.svds
linalg.cholesky_solve linalg.solve_banded fft.fft2 fft.rfftn fft.irfftn fft.ifftshift fft.rfftfreq fft.hfft optim.nadam
optim.Adamax dist.betainc dist.lognormal text.rsplit plot.hist2d mpi.broadcast_object_list
""".split()

SLIPS = {
    "pirnt": "print", "prnt": "print", "rpint": "print", "orint": "print", "printt": "print", "summ": "sum", "smu": "sum",
    "meen": "mean", "wxp": "exp", "sqt": "sqrt", "zeroes": "zeros", "oftmax": "softmax", "softmaxe": "softmax",
    "tranpsoe": "transpose", "logp1": "log1p", "conv2": "conv2d", "dtypes": "dtype", "isnan": "is_nan", "topk": "top_k",
    "linalg.cholseky": "linalg.cholesky", "linalg.egih": "linalg.eigh", "dist.Normal": "dist.normal",
}


def by_word(table):
    return [(word, advice) for words, advice in table.items() for word in words.split()]


class Hints(TerminalTest):
    def assert_hint(self, program, hint):
        with self.subTest(program):
            result = self.tsl("-e", program)
            self.assertIn(result.status, (1, 3))
            self.assertEqual(re.findall(r"(?m)^hint: (.*)", result.err), [hint], result.err)

    def test_the_advice_for_a_cast_to_str_keeps_the_shape(self):
        for x, expected in [("1.5", "1.5"), ("[1, 2]", ["1", "2"]), ("[[1], [2]]", [["1"], ["2"]])]:
            advice = re.search(r"hint: .*`(.*)`", self.tsl("-e", f"cast({x}, str)").err)[1]
            self.assertEqual(self.value(f"x = {x}; {advice}"), expected)

    def test_keywords(self):
        for word, advice in by_word(KEYWORDS):
            self.assert_hint(f"f(x) = {word} x" if word == "return" else f"{word} x", advice)

    def test_names(self):
        for word, advice in by_word(NAMES):
            self.assert_hint(word, f"in tsl, write `{advice}`")

    def test_names_in_packages(self):
        for word, advice in by_word(MEMBERS):
            self.assert_hint(f"np.{word}", f"the library's names need no prefix and no import: write `{advice}`")

    def test_names_that_depend_on_their_package(self):
        for word, advice in FULL_NAMES.items():
            self.assertRegex(self.tsl("-e", word).err, rf"hint: .*(write|mean) `{re.escape(advice)}`")
        for word, advice in AMBIGUOUS_NAMES.items():
            self.assert_hint(word, advice)
            self.assert_hint(f"scipy.{word}", f"the library's names need no prefix and no import; {advice}")

    def test_another_function_is_not_taken_for_a_slip(self):
        for word in LOOKALIKES:
            for args in [("-e", word), ("-e", f"np.{word}"), ("--help", word)]:
                with self.subTest(args):
                    result = self.tsl(*args)
                    self.assertIn(result.status, (2, 3))
                    self.assertNotRegex(result.err, "did you mean|write `")

    def test_slips(self):
        for word, meant in SLIPS.items():
            self.assert_hint(word, f"did you mean `{meant}`?")
            self.assert_fails(self.tsl("--help", word), 2, f"did you mean `{meant}`?")

    def test_a_name_of_the_program_is_offered_more_freely(self):
        self.assert_hint("loss1 = 0; loss2", "did you mean `loss1`?")

    def test_methods(self):
        needless = "leave it out: a tensor never changes, and serves as a number or a list as it is"
        for word, advice in by_word(METHODS):
            self.assert_hint(f"[1].{word}()", needless if advice == "x" else f"write `{advice}`")
        for word, advice in by_word(RECORD_METHODS):
            self.assert_hint(f"{{u: [1]}}.{word}()", f"write `{advice}`")

    def test_imports(self):
        for package in PACKAGES.split():
            self.assert_hint(f"import {package}", KEYWORDS["from"])

    def test_no_word_is_left_out(self):
        listed = re.findall(r'\{"([^"]*)",\s+"', (ROOT / "lang/hints/habits.c").read_text())
        tables = (KEYWORDS, NAMES, MEMBERS, FULL_NAMES, AMBIGUOUS_NAMES, METHODS, RECORD_METHODS, [PACKAGES])
        self.assertEqual(listed, [words for table in tables for words in table])

    def test_the_advice_works(self):
        for advice in {*NAMES.values(), *MEMBERS.values(), *FULL_NAMES.values(), *METHODS.values(),
                       *RECORD_METHODS.values()}:
            with self.subTest(advice):
                if re.fullmatch(r"[\w.]+", advice):
                    self.assertEqual(self.output("--check", "-e", SETTING + advice), "")
                else:
                    around, expected = RESULTS[advice]
                    self.assertEqual(self.value(SETTING + around % advice), expected)

    def test_other_mistakes(self):
        for program, hint in MISTAKES:
            self.assert_hint(program, hint)

    def test_a_binary_result_on_a_terminal(self):
        terminal = self.terminal("-o", "npy", "-e", "1")
        self.assertEqual(terminal.finish(), 1)
        self.assertIn("\nhint: send it to a file or a pipe\n", terminal.unseen())

    def test_shapes_of_different_ranks_say_how_they_are_lined_up(self):
        self.assert_fails(self.tsl("-e", "ones([5]) * ones([5, 3])"), 1, "the shapes [5] and [5, 3] do not broadcast "
                          "together; their last axes are lined up, not their first\n")

    def test_data_or_a_program_in_place_of_a_script(self):
        self.write("a.csv", "x,y\n1,2\n")
        self.assert_fails(self.tsl("a.csv"), 3,
                          "\nnote: this file was read as a program; to look at its data, run `tsl -e input a.csv`\n")
        self.assertEqual(self.output("-e", "input", "a.csv"), "x\ty\n1\t2\n")
        self.assert_fails(self.tsl("sum([1])"), 2, "\nhint: a program on the command line goes after -e\n")
