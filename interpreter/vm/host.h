// What a host gives a session: where it writes, what it reads, and in which formats.
//
//     Sink output = {0}, messages = {0};
//     Console console;
//     console_open(&console, (Outlet){.sink = &output}, (Outlet){.sink = &messages});
//     SessionHost host = {.console = &console, .output_format = OUTPUT_JSON};
//     Vm *vm = session_new(stdlib_topics, &host);
//
// A session uses none of the process's standard streams, except by a path that its program names, such as /dev/stdout.
// So a process can hold several, and run them in turn on one thread. They still share what is the process's:
//   - The allocator and the thread pool, with the memory limit and the peak, since memory and processors are the
//     machine's, however many sessions use them.
//   - The request to stop (ts_interrupt), since a signal is sent to a process. It stops the session that is running.
//   - The MPI job, since mpirun makes each process one rank, and MPI starts only once.
//   - The current folder and the environment, since the system keeps one of each.
#ifndef INTERPRETER_VM_HOST_H
#define INTERPRETER_VM_HOST_H

#include "interpreter/display/console.h"
#include "tensor/formats/read_options.h"

// The default is pretty on a terminal, and otherwise text. The last two are only for files.
typedef enum {
    OUTPUT_DEFAULT,
    OUTPUT_TEXT,
    OUTPUT_PRETTY,
    OUTPUT_CSV,
    OUTPUT_TSV,
    OUTPUT_JSON,
    OUTPUT_JSONL,
    OUTPUT_MARKDOWN,
    OUTPUT_NPY,
    OUTPUT_PARQUET,
    OUTPUT_SAFETENSORS,
    OUTPUT_NPZ,
    OUTPUT_PNG,
} OutputFormat;

// The session borrows it and all that it points to, and sees changes that are made between runs. Only `console` is
// required.
typedef struct {
    Console *console;

    // For results and `emit`.
    OutputFormat output_format;
    bool raw_output; // CSV text is not guarded against being run as a formula
    GapSpelling output_gap;

    // What `input` and `rows` read: the files at `input_paths`, as many of them as vm_input_count says. With none, or
    // for "-", it is what `open_input` gives. That is called at most once, and may fail. Without it the input is empty.
    const char *const *input_paths;
    size_t input_count;
    size_t argument_count; // of all the words at `input_paths`, which may be more than the input reads
    Input *(*open_input)(void *context);
    void *context;
    ReadOptions reading;

    bool default_f64; // programs and entries, but not modules, are as if they began with `default f64`
} SessionHost;

#endif
