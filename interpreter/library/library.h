// The library table. A function is one row, from which its checks, help, manual entry and example test all come.
//
//     static Value builtin_flip(Invocation *call) {
//         Tensor *x = arg_tensor(call, 0);
//         Axes axes;
//         if (!x || !arg_axes(call, 1, ts_rank(x), &axes))
//             return FAILED;
//         return value_tensor(ts_flip(x, axes));
//     }
//
//     static const LibraryRow rows[] = {
//         {.signature = "flip(x, axis=none)", .function = builtin_flip, .doc = "Reverses …",
//          .example = "flip([1, 2])", .result = "[2, 1]"},
//     };
//     const LibraryTopic shape_topic = LIBRARY_TOPIC("Shape", rows);
//
// and `TOPIC(shape)` in stdlib/topics.inc.
#ifndef INTERPRETER_LIBRARY_LIBRARY_H
#define INTERPRETER_LIBRARY_LIBRARY_H

#include "interpreter/values/closure.h"
#include "interpreter/values/value.h"
#include "lang/signature.h"

typedef struct LibraryRow LibraryRow;

// One call of a builtin. The VM puts the function's name before an error's message, and releases the arguments and any
// temporaries (ts_tmp) afterwards.
typedef struct {
    Vm *vm;
    const Builtin *builtin;
    const void *data; // the row's
    bool running;     // it is being run as an action, and not just called
    // One for each parameter, with the defaults filled in. A rest parameter is a tuple. The builtin may value_take one,
    // and change one that value_is_unique.
    Value *args;
    Value kept; // a tuple of what invocation_keep was given, or none
} Invocation;

// Takes a value over, which may be FAILED, and holds it until the builtin returns.
bool invocation_keep(Invocation *call, Value value);

// While the session's LibraryState has one, it makes every call of a builtin that is not run as an action. Embed it as
// the first member of a larger structure.
typedef struct Interceptor {
    Value (*call)(struct Interceptor *self, Invocation *call);
} Interceptor;

// A module written in tsl. Listing stdlib/NAME.tsl in STDLIB_MODULES (stdlib/local.am) defines
// `const LibraryScript NAME_script`. It is compiled when library_script_get first asks for it.
typedef struct {
    const char *path, *text;
} LibraryScript;

// What becomes of an action in code that is being compiled.
typedef enum {
    TRACING_DECLINED, // such code runs plainly
    TRACING_RUNS,     // it runs, since it changes nothing but variables and the random stream
    TRACING_OUTPUT,   // it is left to the compiled code; it only writes, and gives none
} Tracing;

struct LibraryRow {
    // As "linalg.solve(a, b)" or "print(...values, end=\"\\n\")". A default is none, true, false, a number, a string,
    // `[]`, a dtype or an earlier parameter's name; `f32` stands for the default float.
    // A parameter can only be named if it is a boolean, or comes after one, after the rest parameter, or after a lone
    // `*`: "max(x, *, axis=none, keepdims=false)".
    // Without brackets, the row is a constant such as "pi" or "input": its function runs once, when it is first used.
    // A name that starts with `_` is a helper that only library scripts can see, and needs no doc or example.
    const char *signature;

    // With EFFECT_ACTION, `function` is what the action does: a call only stores the arguments. With EFFECT_DEPENDS it
    // is called at once, and may `return library_defer(call)` unless call->running.
    Effect effect;
    Tracing tracing;

    Value (*function)(Invocation *call);
    // Optional: a short cut for a call that gives every argument. It borrows them, and gives ABSENT to decline.
    Value (*on_scalars)(const Value *args);
    const void *data; // lets one function serve many rows
    // It is best given the values of its first argument, and gives a tensor or a tree of them with a result for each
    // element. So `filter` and `group` call it once, on a whole column.
    bool each_element;
    bool bare_errors; // its messages are the script's own, so its name is not put before them

    const char *doc;     // one paragraph
    const char *example; // a program; the tests run it in an empty folder
    const char *result;  // its result as a literal, where strings are quoted; floats need agree to only 4 digits
};

typedef struct {
    const char *title; // topics may share one
    const LibraryRow *rows;
    size_t count;
} LibraryTopic;

#define LIBRARY_TOPIC(title, rows) \
    { title, rows, sizeof(rows) / sizeof((rows)[0]) }

// A name of the library with its signature parsed, which happens when it is first needed.
struct Builtin {
    LibraryName info;
    const LibraryRow *row; // NULL for a namespace
    // A default that is an earlier parameter is ABSENT, with that parameter's position in `as.integer`.
    Value defaults[SIGNATURE_MAX_PARAMETERS];
    CodeCache cache;
    Value value;  // of a constant or a namespace; ABSENT until it is needed
    char names[]; // a copy of the signature, cut into the names that `info` points to
};

// An action that calls the same builtin with the same arguments, and `running` set.
Value library_defer(Invocation *call);

// The length of the name at the start of a row's signature.
size_t library_name_length(const LibraryRow *row);

// The function, constant or namespace of that name.
Value library_get(Vm *vm, const char *name);

// Whether any program so far has named that function or namespace, even where it has not run.
bool library_was_used(Vm *vm, const char *name);

// The public value of that name in a script, such as a formula that a native class needs. For repeated use, keep it.
Value library_script_get(Vm *vm, const LibraryScript *script, const char *name);

// Calls the function of that name in a script.
Value library_script_call(Vm *vm, const LibraryScript *script, const char *name, const Value *args, size_t count);

// The function of a row that is written in tsl. The script defines it under the row's name, less any leading `_`, and
// gets every argument by position:
//     {.signature = "melt(t, keep)", .function = builtin_scripted, .data = &verbs_script, …}
Value builtin_scripted(Invocation *call);

// The table that the compiler is given, which also serves to look a name up and list its parameters.
const LibraryTable *library_table(Vm *vm);

#endif
