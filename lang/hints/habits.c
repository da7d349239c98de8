// Hints for words that people bring from other languages.
#include "lang/hints/habits.h"

#include <string.h>

typedef struct {
    const char *words; // separated by spaces
    const char *answer;
} Habit;

static const Habit keywords[] = {
    {"def fn fun func function",
     "a function is defined as `f(x) = x + 1`, or as `f(x) = { … }` with several statements"},
    {"lambda", "a function is written `x => x + 1`, or `(a, b) => a + b`"},
    {"let var val const auto", "a name is bound with `x = 1`, and no keyword"},
    {"return", "`return` starts a statement in braces, as in `if c { return x }`, unless the program binds that name"},
    {"elif elsif elseif", "write `else if`"},
    {"then", "write `if c { a } else { b }`"},
    {"case switch match", "choose with `if a { … } else if b { … } else { … }`"},
    {"is", "compare with `==`, as in `x == none`"},
    {"pass", "write `none`, or leave the braces empty"},
    {"class struct", "keep data in a record, as in `{w: 1, b: 2}`, and pass it to functions"},
    {"from", "the library needs no import; a file of your own is imported with `import \"lib.tsl\" as lib`"},
    {"try except catch finally", "`attempt(() => …)!` gives `{ok: true, value}` or `{ok: false, error}`"},
    {"raise throw", "fail with `error(\"message\")`"},
    {"global nonlocal", "a function cannot change an outer name; use `scan` or `fold`, or a `ref` and `modify`"},
    {"yield", "make a lazy sequence with `dataset.generate`, `map` or `scan`"},
    {"help", "`:help NAME` in the REPL, or `tsl --help NAME`, explains a function; `library` as the NAME lists them"},
    {"del", "a value is freed after its last use; `omit(r, keys)` gives a record without some keys"},
};

static const Habit names[] = {
    {"True TRUE", "true"},
    {"False FALSE", "false"},
    {"None null nil NULL Nothing newaxis", "none"},
    {"Infinity", "inf"},
    {"e", "exp(1)"},
    {"array asarray as_tensor ndarray", "tensor"},
    {"arange", "range"},
    {"full", "fill"},
    {"full_like", "fill(shape(x), value, dtype(x))"},
    {"empty", "zeros"},
    {"empty_like", "zeros_like"},
    {"randn_like", "randn(shape(x))!"},
    {"rand_like", "rand(shape(x))!"},
    {"standard_normal", "randn(shape)!"},
    {"random", "rand(shape)!"},
    {"choice", "x[randint(0, len(x), [n])!]"},
    {"identity", "eye"},
    {"cat concatenate", "concat"},
    {"append", "concat((x, [value]))"},
    {"hstack", "concat((a, b), axis=-1)"},
    {"vstack", "concat((a, b))"},
    {"column_stack", "stack((a, b), axis=1)"},
    {"array_split chunk", "split"},
    {"unbind unstack", "unpack"},
    {"take_along_axis", "take_along"},
    {"index_select", "gather"},
    {"argwhere", "nonzero"},
    {"diagonal", "diag"},
    {"trace", "sum(diag(a))"},
    {"diff", "x[1:] - x[:-1]"},
    {"count_nonzero", "sum(x != 0)"},
    {"percentile", "quantile(x, q / 100)"},
    {"nanmean", "mean(x, skip_nan=true)"},
    {"nansum", "sum(x, skip_nan=true)"},
    {"nanmax", "max(x, skip_nan=true)"},
    {"nanmin", "min(x, skip_nan=true)"},
    {"nanmedian", "median(x, skip_nan=true)"},
    {"nanstd", "std(x, skip_nan=true)"},
    {"nanvar", "var(x, skip_nan=true)"},
    {"nanargmax", "argmax(x, skip_nan=true)"},
    {"nanargmin", "argmin(x, skip_nan=true)"},
    {"nan_to_num", "fill_missing(x, 0)"},
    {"groupby group_by", "group"},
    {"value_counts", "count_by"},
    {"drop_duplicates", "distinct"},
    {"sort_values order_by", "sort_by"},
    {"merge", "join"},
    {"merge_asof", "join_asof"},
    {"pivot_table", "pivot"},
    {"unpivot", "melt"},
    {"fillna fill_null coalesce", "fill_missing"},
    {"dropna drop_nulls", "drop_missing"},
    {"ffill", "fill_forward"},
    {"bfill", "flip(fill_forward(flip(x)))"},
    {"shift", "lag"},
    {"lead", "lag(x, -1)"},
    {"rankdata", "ranks"},
    {"json_normalize", "to_table"},
    {"isin in1d", "is_in"},
    {"isclose", "abs(a - b) <= 1e-8 + 1e-5 * abs(b)"},
    {"logical_and", "a & b"},
    {"logical_or", "a | b"},
    {"logical_not", "~a"},
    {"logical_xor", "a != b"},
    {"corrcoef", "corr(transpose(x))"},
    {"cor", "corr"},
    {"stdev", "std(x, ddof=1)"},
    {"variance", "var(x, ddof=1)"},
    {"absolute fabs", "abs"},
    {"inner", "a @ transpose(b)"},
    {"vdot", "sum(conj(a) * b)"},
    {"tensordot", "einsum"},
    {"unsqueeze", "expand_dims"},
    {"permute swapaxes moveaxis", "transpose(x, perm)"},
    {"view", "reshape"},
    {"ravel", "flatten"},
    {"clamp", "clip"},
    {"numel", "size"},
    {"ndim", "rank"},
    {"length", "len"},
    {"astype", "cast"},
    {"detach", "stop_gradient"},
    {"backward", "grad"},
    {"manual_seed", "seed"},
    {"randperm", "permutation"},
    {"sorted", "sort"},
    {"reversed reverse", "flip"},
    {"reduce foldl", "fold"},
    {"average avg reduce_mean", "mean"},
    {"reduce_sum", "sum"},
    {"reduce_max amax", "max"},
    {"reduce_min amin", "min"},
    {"power", "pow"},
    {"multiply", "mul"},
    {"subtract", "sub"},
    {"divide", "div"},
    {"ln", "log"},
    {"arcsin", "asin"},
    {"arccos", "acos"},
    {"arctan", "atan"},
    {"arctan2", "atan2"},
    {"expit", "sigmoid"},
    {"swish", "silu"},
    {"gammaln", "lgamma"},
    {"psi", "digamma"},
    {"exp2", "2.0 ** x"},
    {"around rint", "round"},
    {"ceiling", "ceil"},
    {"negative", "neg"},
    {"remainder", "mod"},
    {"floor_divide", "floor_div"},
    {"conjugate", "conj"},
    {"isna isnull is_null", "is_missing"},
    {"matrix_transpose", "mat_transpose"},
    {"flipud", "flip(x, axis=0)"},
    {"fliplr", "flip(x, axis=1)"},
    {"embedding", "table[ids]"},
    {"mm bmm", "matmul"},
    {"mse_loss", "mse"},
    {"array_equal", "equal"},
    {"read_csv read_json loadtxt genfromtxt imread open", "load"},
    {"savez savetxt to_csv imsave", "save(path, x)"},
    {"imshow matshow", "plot.image"},
    {"println printf putStrLn puts echo", "print"},
    {"show repr string", "to_text"},
    {"format", "f\"{x}\""},
    {"strip", "text.trim"},
    {"isinstance", "type(x) == \"tensor\""},
    {"quit", "exit(0)"},
    {"strptime to_datetime", "time.parse"},
    {"strftime", "time.format"},
    {"datetime64", "datetime"},
    {"float32", "f32"},
    {"float64 double", "f64"},
    {"float16 half", "f16"},
    {"bfloat16", "bf16"},
    {"int64 long", "i64"},
    {"int32", "i32"},
    {"int16", "i16"},
    {"int8", "i8"},
    {"uint64", "u64"},
    {"uint32", "u32"},
    {"uint16", "u16"},
    {"uint8", "u8"},
    {"complex64", "c64"},
    {"complex128", "c128"},
    {"int", "cast(x, i64)"},
    {"float", "cast(x, f64)"},
    {"list tuple", "to_tuple"},
    {"dict", "record"},
};

// After a package's name, as in `np.take`. Most are words that mean something else in tsl.
static const Habit members[] = {
    {"take", "gather"},
    {"repeat", "x[range(len(x) * n) // n]"},
    {"normal", "loc + scale * randn(shape)!"},
    {"uniform", "low + (high - low) * rand(shape)!"},
    {"random", "rand(shape)!"},
    {"shuffle", "x[permutation(len(x))!]"},
    {"default_rng", "seed(n)"},
    {"DataFrame", "{a: [1, 2], b: [3, 4]}"},
    {"plot figure show", "plot.line(y)"},
    {"savefig", "plot.line(y, file=\"plot.svg\")"},
    {"title", "plot.line(y, title=\"Loss\")"},
};

static const Habit full_names[] = {
    {"torch.gather", "take_along"},  {"np.matrix", "tensor"},         {"random.sample", "x[permutation(len(x))![:n]]"},
    {"plt.scatter", "plot.scatter"}, {"plot.histogram", "plot.hist"},
};

static const Habit ambiguous_names[] = {
    {"gamma", "the gamma function of a positive number is `exp(lgamma(x))`, and the distribution is `dist.gamma`"},
    {"beta", "the beta function is `exp(lgamma(a) + lgamma(b) - lgamma(a + b))`, and the distribution is `dist.beta`"},
    {"scatter", "`x[ids] = values` writes at indices, `scatter_add` adds there, and `plot.scatter` draws points"},
    {"broadcast", "`broadcast_to` stretches a tensor, and `mpi.broadcast` sends one to other processes"},
    {"slice", "a tensor is cut with `x[start:stop]`, and a string with `text.slice`"},
};

// After a value and a dot, as in `x.T`.
static const Habit methods[] = {
    {"T t", "transpose(x)"},
    {"mT", "mat_transpose(x)"},
    {"dim", "rank(x)"},
    {"to type", "cast(x, dtype)"},
    {"float", "cast(x, f32)"},
    {"double", "cast(x, f64)"},
    {"long", "cast(x, i64)"},
    {"half", "cast(x, f16)"},
    {"grad backward", "grad(f)(x)"},
    {"item copy clone contiguous numpy cpu tolist", "x"},
    {"join", "text.join(xs, separator)"},
    {"format", "f\"{x}\""},
    {"startswith", "text.starts_with(x, part)"},
    {"endswith", "text.ends_with(x, part)"},
};

// The same for a dictionary or a data frame. A record may lack any other key by an ordinary mistake.
static const Habit record_methods[] = {
    {"keys columns", "keys(r)"},
    {"values", "values(r)"},
    {"items", "items(r)"},
    {"get", "if has(r, key) { r[key] } else { default }"},
    {"shape", "(len(r), len(keys(r)))"},
    {"head", "r[:5]"},
    {"tail", "r[-5:]"},
    {"iloc", "r[ids]"},
    {"describe", "describe(r)"},
    {"sort_values", "sort_by(r, key)"},
    {"groupby group_by", "group(r, key, g => {n: len(g)})"},
    {"value_counts", "count_by(r, key)"},
    {"drop_duplicates", "distinct(r, key)"},
    {"merge", "join(r, other, key)"},
    {"dropna", "drop_missing(r)"},
    {"to_numpy", "matrix(r)"},
    {"to_csv", "save(path, r)"},
};

static const char *look_up(const Habit *habits, size_t count, const char *word) {
    size_t length = strlen(word);
    for (size_t i = 0; i < count; i++) {
        const char *known = habits[i].words;
        while (*known) {
            size_t known_length = strcspn(known, " ");
            if (known_length == length && memcmp(known, word, length) == 0)
                return habits[i].answer;
            known += known_length;
            if (*known == ' ')
                known++;
        }
    }
    return NULL;
}

const char *habit_of_keyword(const char *word) {
    return look_up(keywords, sizeof keywords / sizeof *keywords, word);
}

const char *habit_of_name(const char *word) {
    return look_up(names, sizeof names / sizeof *names, word);
}

const char *habit_of_member(const char *word) {
    return look_up(members, sizeof members / sizeof *members, word);
}

const char *habit_of_full_name(const char *word) {
    return look_up(full_names, sizeof full_names / sizeof *full_names, word);
}

const char *habit_of_ambiguous_name(const char *word) {
    return look_up(ambiguous_names, sizeof ambiguous_names / sizeof *ambiguous_names, word);
}

const char *habit_of_method(const char *word) {
    return look_up(methods, sizeof methods / sizeof *methods, word);
}

const char *habit_of_record_method(const char *word) {
    return look_up(record_methods, sizeof record_methods / sizeof *record_methods, word);
}

bool habit_is_package(const char *word) {
    static const Habit packages = {"np numpy torch tf jnp jax F nn math scipy pd pandas plt random rng", ""};
    return look_up(&packages, 1, word) != NULL;
}
