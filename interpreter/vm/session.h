// Embedding the interpreter: making a VM, running source text in it, and reporting what went wrong.
#ifndef INTERPRETER_VM_SESSION_H
#define INTERPRETER_VM_SESSION_H

#include "interpreter/library/library.h"
#include "interpreter/vm/host.h"
#include "interpreter/vm/vm.h"
#include "lang/documentation.h"

// `topics` ends with NULL: see stdlib/topics.h. It and the host are borrowed until the session is freed. It gives NULL
// if memory ran out.
Vm *session_new(const LibraryTopic *const *topics, const SessionHost *host);

// Release every value from the VM before either of these. A reset forgets all names, programs and variables, but keeps
// the library's constants, so `input` is not lost.
void session_free(Vm *vm);
void session_reset(Vm *vm);

// Those that it was made with.
const LibraryTopic *const *session_topics(const Vm *vm);

// Binds a name for later programs, and takes the value over.
bool session_bind(Vm *vm, const char *name, Value value);

// The names that session_bind and REPL entries have bound, borrowed until the next of those.
Record *session_globals(Vm *vm);

// The comment above the definition of a module's public name, or of a function. Without one it has no lines.
Documentation session_export_documentation(const Vm *vm, Value module, size_t position);
Documentation session_function_documentation(Value function);

typedef struct {
    const char *path; // for messages, and as the place that imports are relative to
    const char *text;
    size_t length;
    bool interactive; // its top-level names stay bound, and variables survive an error: for the REPL and -i
    bool check_only;  // nothing runs
    bool keep_action; // a last statement that is an action is the result, and is not run
    bool quiet;       // the messages are not told why it is rejected, nor of warnings about its code
    // What to list among the messages.
    bool dump_ast, dump_bytecode, dump_plans;
} SessionInput;

typedef enum {
    SESSION_DONE,
    SESSION_REJECTED, // the program was wrong, and the messages have been told why
    SESSION_FAILED,   // call session_report
} SessionOutcome;

// Compiles and runs a program. `*result` is owned, and none unless the outcome is SESSION_DONE.
SessionOutcome session_run(Vm *vm, const SessionInput *input, Value *result);

// After any failure, also of vm_run or of a pass over the result: whether it was a call of `exit`, and with what
// status. If not, ts_error_status() is TS_INTERRUPTED for an interrupt.
bool session_exited(const Vm *vm, int *status);

// Whether the failure was a fault of the command line.
bool session_misused(const Vm *vm);

// Writes the current error to the messages, with its place, source line and call stack, and clears it. An error is the
// thread's, so do this before running another session.
void session_report(Vm *vm);

// Writes the current error, where no program caused it.
void session_report_plain(Console *console);

// Starts counting time and memory for each source line, and writes what was counted to the messages. Operations are
// charged to the session that ran last, so use a result before running another.
bool session_profile_start(Vm *vm);
void session_profile_report(Vm *vm);

#endif
