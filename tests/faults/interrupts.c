// A REPL entry is interrupted, or runs out of memory, at each of its allocations in turn. No binding may be lost.
#include <stdlib.h>

#include "interpreter/display/show.h"
#include "tests/faults/sweep.h"

// A program has three paragraphs: an entry that binds names, the entry to be stopped, and a check that gives true.
static void sweep_entry(const char *text, void (*stop_at)(uint64_t n), Status status) {
    char *setup = strdup(text), *entry = strstr(setup, "\n\n"), *check = strstr(entry + 1, "\n\n");
    *entry++ = *check++ = '\0';
    Vm *vm = sweep_session();
    bool reached = true;
    for (uint64_t n = 1; reached; n++) {
        sweep_case("allocation %llu", (unsigned long long)n);
        session_reset(vm);
        value_release(sweep_value(vm, setup));
        Value result;
        uint64_t before = ts_allocations().calls;
        stop_at(n);
        SessionOutcome outcome = sweep_run(vm, entry, true, &result);
        stop_at(0);
        ts_interrupt(false);
        reached = ts_allocations().calls - before >= n;
        sweep_require(outcome == SESSION_DONE || (reached && ts_error_status() == status), "it failed with: %s",
                      ts_error_message());
        value_replace(&result, sweep_value(vm, check));
        sweep_require(result.kind == VALUE_BOOL && result.as.integer, "the check gave %s", SHOW(result));
    }
    session_free(vm);
    free(setup);
}

static void interrupt_entry(const void *text) {
    sweep_entry(text, ts_memory_interrupt_at, TS_INTERRUPTED);
}

static void starve_entry(const void *text) {
    sweep_entry(text, ts_memory_fail_at, TS_NO_MEMORY);
}

TEST(an_interrupt_loses_no_binding) {
    sweep_programs("faults/entries.tsl", interrupt_entry);
    sweep_finish("interrupts in the REPL");
}
END_TEST

TEST(running_out_of_memory_loses_no_binding) {
    sweep_programs("faults/entries.tsl", starve_entry);
    sweep_finish("failed allocations in the REPL");
}
END_TEST
