// What the sweeps share. $TSL_EFFORT multiplies the number of seeded cases, and $TSL_ONLY keeps only the parts whose
// titles contain its text.
#ifndef TESTS_FAULTS_SWEEP_H
#define TESTS_FAULTS_SWEEP_H

#include "interpreter/vm/session.h"
#include "tests/unit/test.h"

int sweep_effort(void);

// Does one part of a sweep in a process and an empty folder of its own, so that a crash does not hide the other parts.
// The part fails if it crashes, leaks or calls sweep_require in vain.
void sweep_part(const char *title, void (*part)(const void *context), const void *context);

// A part for each public row of the library, which is the context.
void sweep_rows(void (*part)(const void *row));

// A part for each program of a file in tests/faults, where `# ---` lines separate them. The context is its text.
void sweep_programs(const char *name, void (*part)(const void *text));

void sweep_empty_folder(void);

// Counts a case, and describes it in case the part fails.
TS_PRINTF(1) void sweep_case(const char *format, ...);

// Ends the part as failed, unless the condition holds.
#define sweep_require(condition, ...) ((condition) ? (void)0 : sweep_fail(__VA_ARGS__))
TS_PRINTF(1) _Noreturn void sweep_fail(const char *format, ...);

// Prints the number of cases, and fails the test if there was none or if any part failed.
void sweep_finish(const char *cases);

// A path below tests/, valid until the next call, and the contents of a file, which the caller passes to free.
const char *sweep_path(const char *name);
char *sweep_read(const char *path, size_t *length);

// A session with the whole library, and a program in it. Messages go to standard error.
Vm *sweep_session(void);
SessionOutcome sweep_run(Vm *vm, const char *text, bool interactive, Value *result);

// The result of a REPL entry that must succeed.
Value sweep_value(Vm *vm, const char *text);

#endif
