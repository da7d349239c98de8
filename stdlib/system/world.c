// Printing, the clock, the environment and ending the program.
#include <inttypes.h>
#include <stdlib.h>

#include "interpreter/display/console.h"
#include "interpreter/display/show.h"
#include "interpreter/library/arguments.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/vm.h"
#include "stdlib/topics.h"
#include "tensor/core/system/machine.h"

enum { MAX_EXIT_STATUS = 255 };

static bool write_values(Sink *line, const Tuple *values, ShowLength length) {
    for (size_t i = 0; i < values->count; i++) {
        if (i > 0)
            ts_sink_byte(line, ' ');
        if (!show_text(line, values->items[i], length))
            return false;
    }
    return true;
}

// The line is made first, so that a value which cannot be shown leaves no part of it behind.
static Value print_to(Invocation *call, const Outlet *outlet) {
    String *end;
    if (!arg_string(call, 1, &end))
        return FAILED;
    Sink line = {0};
    bool ok = write_values(&line, call->args[0].as.tuple, show_length_for(outlet));
    if (ok) {
        ts_sink_element(&line, TS_STR, &end);
        ok = console_write(vm_console(call->vm), outlet, &line);
    }
    ts_sink_free(&line);
    return value_none_if(ok);
}

static Value builtin_print(Invocation *call) {
    return print_to(call, &vm_console(call->vm)->output);
}

static Value builtin_eprint(Invocation *call) {
    return print_to(call, &vm_console(call->vm)->messages);
}

static Value builtin_clock(Invocation *call) {
    (void)call;
    return value_float(ts_now());
}

static Value builtin_env(Invocation *call) {
    const char *name = arg_text(call, 0);
    if (!name)
        return FAILED;
    const char *value = getenv(name);
    if (!value)
        return NONE;
    return value_c_text(value);
}

static Value builtin_exit(Invocation *call) {
    int64_t status;
    if (!arg_int(call, 0, &status))
        return FAILED;
    if (status < 0 || status > MAX_EXIT_STATUS)
        return value_fail("`status` must be from 0 to %d, got %" PRId64, MAX_EXIT_STATUS, status);
    return vm_exit(call->vm, (int)status);
}

static int compare_times(const void *a, const void *b) {
    double x = *(const double *)a;
    double y = *(const double *)b;
    return (x > y) - (x < y);
}

// Calls the function, runs what it gives if that is an action, and computes any deferred tensors, so that the time
// covers all the work.
static Value timed_call(Vm *vm, Value function, double *seconds) {
    double start = ts_now();
    if (!ts_keep_going())
        return FAILED;
    Value value = vm_resolve(vm, vm_call(vm, function, NULL, 0));
    if (!tree_force(value))
        return value_abandon(value);
    *seconds = ts_now() - start;
    return value;
}

// Makes one call to warm up, whose time is times[0], and then `repeat` more. Gives the last one's value.
static Value time_calls(Vm *vm, Value function, int64_t repeat, double *times) {
    Value value = timed_call(vm, function, &times[0]);
    for (int64_t i = 1; i <= repeat && !value_failed(value); i++) {
        value_release(value);
        value = timed_call(vm, function, &times[i]);
    }
    return value;
}

static double median(double *times, int64_t count) {
    qsort(times, (size_t)count, sizeof *times, compare_times);
    return (times[(count - 1) / 2] + times[count / 2]) / 2;
}

static Value builtin_timeit(Invocation *call) {
    int64_t repeat;
    if (!arg_function(call, 0) || !arg_int_from(call, 1, 1, &repeat))
        return FAILED;
    double *times = ts_alloc_array((size_t)repeat + 1, sizeof *times);
    if (!times)
        return FAILED;
    Value value = time_calls(call->vm, call->args[0], repeat, times);
    Value result = FAILED;
    if (!value_failed(value))
        result = RECORD_OF({"seconds", value_float(median(times + 1, repeat))}, {"value", value});
    ts_free(times);
    return result;
}

static const LibraryRow rows[] = {
    {.signature = "print(...values, end=\"\\n\")",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_OUTPUT,
     .function = builtin_print,
     .doc = "Writes the values to standard output, separated by spaces and followed by `end`: strings as they are, and "
            "other values as literals. Long ones are elided only on a terminal.",
     .example = "print(\"loss\", 0.25)",
     .result = "none"},
    {.signature = "eprint(...values, end=\"\\n\")",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_OUTPUT,
     .function = builtin_eprint,
     .doc = "As `print`, to standard error, which keeps notes out of a pipe's data.",
     .example = "eprint(\"epoch\", 3)",
     .result = "none"},
    {.signature = "clock()",
     .effect = EFFECT_ACTION,
     .function = builtin_clock,
     .doc = "Seconds on a clock that never goes back. Only the difference of two readings means anything.",
     .example = "start <- clock(); clock()! - start >= 0",
     .result = "true"},
    {.signature = "timeit(f, repeat=5)",
     .effect = EFFECT_ACTION,
     .function = builtin_timeit,
     .doc = "Calls `f()` once to warm up and then `repeat` times, each time running its action, if any, and computing "
            "the result in full. It gives `{seconds, value}`: the median time and the last result.",
     .example = "timeit(() => sum(range(100)), repeat=3)!.value",
     .result = "4950"},
    {.signature = "env(name)",
     .effect = EFFECT_ACTION,
     .function = builtin_env,
     .doc = "The value of an environment variable as a string, or none if it is not set.",
     .example = "env(\"NO_SUCH_VARIABLE\")",
     .result = "none"},
    {.signature = "exit(status)",
     .effect = EFFECT_ACTION,
     .function = builtin_exit,
     .doc = "Ends the program with a status from 0 to 255. `attempt` does not catch that.",
     .example = "loss = 0.5; if is_nan(loss) { exit(1) }; loss",
     .result = "0.5"},
};

const LibraryTopic world_topic = LIBRARY_TOPIC("Variables, files and the world", rows);
