// Each allocation of a program fails in its turn. The program must end with that error or with its usual result.
#include <stdlib.h>

#include "interpreter/display/show.h"
#include "interpreter/vm/vm.h"
#include "stdlib/topics.h"
#include "tests/faults/bounded.h"
#include "tests/faults/sweep.h"

// A program's result as a literal, or NULL if it failed.
static String *result_of(Vm *vm, const char *text) {
    Value result;
    Sink shown = {0};
    SessionOutcome outcome = sweep_run(vm, text, false, &result);
    sweep_require(outcome != SESSION_REJECTED, "the program was rejected");
    String *literal =
        outcome == SESSION_DONE && show_literal(&shown, result, SHOW_WHOLE) ? ts_sink_finish(&shown) : NULL;
    ts_sink_free(&shown);
    value_release(result);
    return literal;
}

// Whether the program got as far as that allocation.
static bool fail_one(Vm *vm, const char *text, const String *usual, uint64_t failing) {
    sweep_case("allocation %llu", (unsigned long long)failing);
    uint64_t before = ts_allocations().calls;
    ts_memory_fail_at(failing);
    String *literal = result_of(vm, text);
    bool reached = ts_allocations().calls - before >= failing;
    ts_memory_fail_at(0);
    if (literal)
        sweep_require(!strcmp(literal->bytes, usual->bytes) || strstr(text, "attempt("), "it gave %s", literal->bytes);
    else
        sweep_require(reached && ts_error_status() == TS_NO_MEMORY, "it failed with: %s", ts_error_message());
    ts_string_release(literal);
    return reached;
}

static String *usual_result(Vm *vm, const char *text) {
    String *usual = result_of(vm, text);
    sweep_require(usual, "it fails by itself: %s", ts_error_message());
    return usual;
}

// A new session each time also covers what is set up on first use, and shows which failure leaks.
static void sweep_program(const void *text) {
    Vm *vm = sweep_session();
    String *usual = usual_result(vm, text);
    session_free(vm);
    size_t live = ts_memory_live();
    bool reached = true;
    for (uint64_t failing = 1; reached; failing++) {
        vm = sweep_session();
        reached = fail_one(vm, text, usual, failing);
        session_free(vm);
        sweep_require(ts_memory_live() == live, "%zu bytes were left allocated", ts_memory_live() - live);
    }
    ts_string_release(usual);
}

// One session shows that it is still sound after each failure. Its folder is emptied for examples that append to files.
static void sweep_example(const void *context) {
    const LibraryRow *row = context;
    Sink text = {0};
    ts_sink_printf(&text, "args = fill([0], \"\"); seed(1)\n%s", row->example);
    Vm *vm = sweep_session();
    String *usual = usual_result(vm, ts_sink_cstring(&text));
    bool reached = true;
    for (uint64_t failing = 1; reached; failing++) {
        session_reset(vm);
        sweep_empty_folder();
        reached = fail_one(vm, ts_sink_cstring(&text), usual, failing);
    }
    ts_string_release(usual);
    ts_sink_free(&text);
    session_free(vm);
}

static void sweep_start(const void *context) {
    (void)context;
    Vm *vm = NULL;
    for (uint64_t failing = 1; !vm; failing++) {
        sweep_case("allocation %llu", (unsigned long long)failing);
        ts_memory_fail_at(failing);
        vm = bounded_session(stdlib_topics);
        sweep_require(vm || ts_error_status() == TS_NO_MEMORY, "it failed with: %s", ts_error_message());
    }
    ts_memory_fail_at(0);
    session_free(vm);
}

TEST(any_allocation_of_a_program_may_fail) {
    sweep_part("a new session", sweep_start, NULL);
    sweep_programs("faults/programs.tsl", sweep_program);
    sweep_finish("failed allocations in programs");
}
END_TEST

TEST(any_allocation_of_an_example_may_fail) {
    sweep_rows(sweep_example);
    sweep_finish("failed allocations in examples");
}
END_TEST
