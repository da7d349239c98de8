// Several files as one input, without memory. Reading must give the usual result or that error, and leak nothing.
#include <stdio.h>

#include "interpreter/display/show.h"
#include "tests/unit/interpreter/memory_host.h"
#include "tests/unit/test.h"

// The first text is standard input, and the second a file.
typedef struct {
    const char *first, *second, *program, *expected;
} Inputs;

static const Inputs cases[] = {
    {"id,n\n007,1\n#3,4\n", "n,id\n2,A1\n", "input", "{id: [\"007\", \"A1\"], n: [1, 2]}"},
    {"x\n", "x\n1\n", "input", "{x: [1]}"},
    {"x\n", "x\n1\n", "to_tuple(rows)", "({x: 1},)"},
    {"x\n", "y\nz\n", "to_tuple(rows)", "(\"x\", \"y\", \"z\")"},
    {"{\"a\": 1}", "{\"s\": \"x\"}\n{\"a\": 2}", "input", "{a: [1.0, nan, 2.0], s: [\"\", \"x\", \"\"]}"},
    {"[9007199254740993]", "[null]", "len(input)", "2"},
    {"{\"a\": 9007199254740993}\n{\"a\": null}", "", "count(rows)", "2"},
};

// Whether the program got as far as that allocation.
static bool run_failing(const Inputs *inputs, const char *path, uint64_t failing) {
    MemoryHost *memory = memory_host_new();
    const char *const paths[] = {"-", path};
    memory->input = inputs->first;
    memory->host.input_paths = paths;
    memory->host.input_count = 2;
    SessionInput source = {.path = "a test", .text = inputs->program, .length = strlen(inputs->program)};
    Value result;
    uint64_t before = ts_allocations().calls;
    ts_memory_fail_at(failing);
    SessionOutcome outcome = session_run(memory->vm, &source, &result);
    ts_memory_fail_at(0);
    bool reached = ts_allocations().calls - before >= failing;
    if (outcome == SESSION_DONE) {
        ASSERT_OK(show_literal(&memory->output, result, SHOW_WHOLE));
        ck_assert_str_eq(memory_host_take(&memory->output), inputs->expected);
    } else {
        ck_assert_msg(reached && ts_error_status() == TS_NO_MEMORY, "%s", ts_error_message());
    }
    value_release(result);
    memory_host_free(memory);
    return reached;
}

TEST(every_allocation_of_several_inputs_may_fail) {
    for (const Inputs *inputs = cases; inputs < cases + sizeof cases / sizeof *cases; inputs++) {
        FILE *file = tmpfile();
        ck_assert(file && fputs(inputs->second, file) >= 0 && fflush(file) == 0);
        char path[64];
        snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
        uint64_t failing = 1;
        while (run_failing(inputs, path, failing))
            failing++;
        fclose(file);
    }
}
END_TEST
