// Hints for words that people bring from other languages.
#include "lang/habits.h"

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
    {"return", "a function gives the value of its last statement; for an action that only gives `x`, write `pure(x)`"},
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
    {"identity", "eye"},
    {"cat concatenate hstack vstack", "concat"},
    {"unsqueeze", "expand_dims"},
    {"permute swapaxes", "transpose"},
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
    {"mm bmm", "matmul"},
    {"mse_loss", "mse"},
    {"array_equal", "equal"},
    {"read_csv loadtxt genfromtxt open", "load"},
    {"println printf putStrLn puts echo", "print"},
    {"show repr string", "to_text"},
    {"quit", "exit(0)"},
    {"time", "clock"},
    {"float32", "f32"},
    {"float64 double", "f64"},
    {"float16 half", "f16"},
    {"bfloat16", "bf16"},
    {"int64 long", "i64"},
    {"int32", "i32"},
    {"int16", "i16"},
    {"int8", "i8"},
    {"uint8", "u8"},
    {"complex64", "c64"},
    {"complex128", "c128"},
    {"int", "cast(x, i64)"},
    {"float", "cast(x, f64)"},
    {"list tuple", "to_tuple"},
    {"dict", "record"},
};

static const char *look_up(const Habit *habits, size_t count, const char *word) {
    size_t length = strlen(word);
    for (size_t i = 0; i < count; i++) {
        for (const char *known = habits[i].words; *known; known += *known == ' ') {
            size_t known_length = strcspn(known, " ");
            if (known_length == length && memcmp(known, word, length) == 0)
                return habits[i].answer;
            known += known_length;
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
