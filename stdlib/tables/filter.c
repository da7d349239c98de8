// `filter` on a table. Its function is of one row, but is lifted to whole columns (lifting.h).
//
// A condition, as in `and` or `if`, parts the rows. The function is lifted once for each *path* through its conditions
// that some row takes, and each path decides on its own rows.
#include "interpreter/library/arguments.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/tree.h"
#include "stdlib/tables/kernels.h"
#include "stdlib/tables/lifting.h"
#include "stdlib/tables/records.h"
#include "stdlib/tables/verbs.h"
#include "stdlib/transforms/vmap.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/formula.h"

// Beyond these, `vmap` is the better way.
enum { MAX_PATHS = 32, MAX_CONDITIONS = 32 };

// ---- Functions of whole columns

// The mean of one cell is that cell, so whoever writes `r.x > mean(r.x)` means the column.
typedef enum { OF_ROW, SUMMARY_OF_COLUMN, WINDOW_ON_COLUMN } Meaning;

static Meaning meaning_of(const Invocation *call) {
    static const char *const summaries[] = {"sum", "mean", "var", "std", "min", "max", "median", "quantile", NULL};
    static const char *const windows[] = {"lag", "ranks", "rolling", "fill_forward", "cumsum", "cumprod", NULL};
    if (call->builtin->info.signature.count == 0 || !value_is_tensor(call->args[0]) || vm_is_in_library(call->vm))
        return OF_ROW;
    if (call->args[0].kind == VALUE_TENSOR && ts_rank(call->args[0].as.tensor) > 0)
        return OF_ROW;
    if (is_call_of(call, summaries))
        return SUMMARY_OF_COLUMN;
    return is_call_of(call, windows) ? WINDOW_ON_COLUMN : OF_ROW;
}

static Value intercept_lifted(Interceptor *self, Invocation *call) {
    Lifting *lifting = (Lifting *)self;
    Meaning meaning = meaning_of(call);
    if (meaning == OF_ROW || call->args[0].kind != VALUE_TENSOR || !call->args[0].as.tensor->symbolic)
        return lifting_call(lifting, call);
    Value result = call_with_first(call, value_tensor(lifting_realise(lifting, call->args[0].as.tensor)));
    return meaning == SUMMARY_OF_COLUMN ? result : lifting_stand_ins(lifting, result, PER_EXAMPLE);
}

static Value intercept_mapped(Interceptor *self, Invocation *call) {
    (void)self;
    if (meaning_of(call) == OF_ROW)
        return call->builtin->row->function(call);
    return value_fail("it is given one cell, and this function cannot run on whole columns" HINT
                      "take it of the table's column, before the `filter`");
}

// ---- Paths

typedef struct {
    uint32_t choices; // bit i is the answer to condition i
    int length;
    Tensor *rows; // the mask of those that take it
} Path;

typedef struct {
    Lifting lifting;
    Path paths[MAX_PATHS];
    int count, current;
    int asked; // how many conditions the current run has met
} PathSearch;

// Sends the current path's rows one way, and starts another path for any that go the other.
static bool part_rows(PathSearch *search, Tensor *condition, bool *truth) {
    Path *path = &search->paths[search->current];
    Tensor *holds = ts_tmp(lifting_realise(&search->lifting, condition));
    Tensor *yes = ts_tmp(ts_computed(ts_tmp(ts_and(path->rows, holds))));
    Tensor *no = ts_tmp(ts_computed(ts_tmp(ts_not_equal(path->rows, yes))));
    bool some_no;
    if (!no || !ts_holds_anywhere(yes, truth) || !ts_holds_anywhere(no, &some_no))
        return false;
    path->length++;
    if (!*truth)
        return true;
    if (some_no)
        search->paths[search->count++] = (Path){path->choices, path->length, ts_retain(no)};
    path->choices |= 1U << (path->length - 1);
    ts_release(path->rows);
    path->rows = ts_retain(yes);
    return true;
}

static bool decide(void *context, Tensor *condition, bool *truth) {
    PathSearch *search = context;
    const Path *path = &search->paths[search->current];
    int position = search->asked++;
    if (position < path->length) {
        *truth = path->choices >> position & 1;
        return true;
    }
    if (position == MAX_CONDITIONS || search->count == MAX_PATHS) {
        lifting_decline(&search->lifting, "a function with so many branches");
        return false;
    }
    TmpMark mark = ts_tmp_mark();
    bool ok = part_rows(search, condition, truth);
    ts_tmp_end(mark, NULL);
    return ok;
}

static bool check_mask(Value verdicts, int64_t length) {
    if (verdicts.kind != VALUE_TENSOR)
        return ts_fail("the function must give one boolean for a row, but gives %s", VALUE_DESCRIBE(verdicts));
    const Tensor *mask = verdicts.as.tensor;
    if (ts_shape_equal(&mask->shape, TS_SHAPE(length)) && (mask->dtype == TS_BOOL || length == 0))
        return true;
    Shape shape = mask->shape;
    ts_shape_remove(&shape, 0);
    return ts_fail("the function must give one boolean for a row, but gives %s%s", ts_dtype_name(mask->dtype),
                   TS_SHOW(&shape));
}

// Takes the verdicts over, which may be FAILED.
static Tensor *tmp_mask(Value verdicts, int64_t length) {
    Tensor *mask = NULL;
    if (!value_failed(verdicts) && check_mask(verdicts, length))
        mask = tmp_cast(verdicts.as.tensor, TS_BOOL);
    value_release(verdicts);
    return mask;
}

static Tensor *tmp_test_lifted(Vm *vm, Value function, Value table, int64_t length) {
    PathSearch search = {.paths = {{.rows = ts_bool(true)}}, .count = 1};
    Tensor *kept = ts_tmp(ts_bool(false));
    for (; kept && search.current < search.count; search.current++) {
        search.asked = 0;
        search.lifting = (Lifting){{intercept_lifted}, vm, .examples = length, .decides = decide};
        Tensor *passes = tmp_mask(lifting_run(&search.lifting, function, table, NULL), length);
        kept = ts_tmp(ts_or(kept, ts_tmp(ts_and(search.paths[search.current].rows, passes))));
    }
    for (int i = 0; i < search.count; i++)
        ts_release(search.paths[i].rows);
    return kept;
}

// `vmap` also takes loops, and if all else fails calls the function for each row.
static Tensor *tmp_test_mapped(Vm *vm, Value function, Value table, int64_t length) {
    LibraryState *state = vm_library_state(vm);
    Interceptor *outer = state->interceptor;
    state->interceptor = &(Interceptor){intercept_mapped};
    Value verdicts =
        vmap_call(vm, function, value_int(0), &(Arguments){.values = &table, .count = 1, .named = NONE}, false);
    state->interceptor = outer;
    if (verdicts.kind == VALUE_ABSENT)
        return ts_fail_null("the function must give one boolean for a row, but gives an action");
    return tmp_mask(verdicts, length);
}

static Tensor *tmp_test_rows(Vm *vm, Value function, Value table, int64_t length) {
    if (!ts_in_trace()) {
        Tensor *mask = tmp_test_lifted(vm, function, table, length);
        if (mask || ts_error_status() == TS_INTERRUPTED)
            return mask;
        vm_profile_note(vm, "filter ran under vmap");
        vm_clear_error(vm);
    }
    return tmp_test_mapped(vm, function, table, length);
}

Value table_filter(Invocation *call) {
    Value table = to_table(call->args[0]);
    if (!invocation_keep(call, table) || !arg_function(call, 1))
        return FAILED;
    int64_t length;
    if (!table_length(table, &length))
        return value_retain(table);
    Tensor *mask = tmp_test_rows(call->vm, call->args[1], table, length);
    Tensor *places = mask ? ts_tmp(ts_nonzero(mask)) : NULL;
    return table_rows(table, ts_tmp(ts_select(places, 1, 0)));
}
