// The `tsl` command. Only this file of interpreter/ names stdlib/, and it hands the others what they need from there.
#include <stdlib.h>
#include <unistd.h>

#include "config.h"
#include "interpreter/cli/help.h"
#include "interpreter/cli/options.h"
#include "interpreter/cli/reference.h"
#include "interpreter/cli/repl/repl.h"
#include "interpreter/cli/run.h"
#include "interpreter/cli/signals.h"
#include "interpreter/cli/streams.h"
#include "interpreter/values/record.h"
#include "stdlib/files/json/json.h"
#include "stdlib/files/output.h"
#include "stdlib/files/read.h"
#include "stdlib/mpi/job.h"
#include "stdlib/text/text.h"
#include "stdlib/topics.h"
#include "tensor/backend/cpu/blas.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/native/llvm.h"
#include "tensor/backend/cpu/native/units.h"
#include "tensor/core/compiling.h"
#include "tensor/core/pool.h"
#include "tensor/core/system/machine.h"
#include "tensor/core/text/utf8.h"
#include "tensor/ops/random/stream.h"

static bool configure(const Options *options) {
    const char *isa = getenv("TSL_ISA");
    if (isa && *isa && !ts_select_isa(isa)) {
        ts_error_prefix("TSL_ISA: ");
        return false;
    }
    signals_allow_forced_exit(true);
    job_prepare();
    ts_set_compiling(!options->no_compile);
    if (options->threads)
        ts_set_threads(options->threads);
    return true;
}

static Value binding_value(const Binding *binding, const Options *options) {
    switch (binding->kind) {
    case BIND_JSON: return json_parse(streams_console(), "--set", binding->text, strlen(binding->text));
    case BIND_FILE: return options->check ? NONE : read_path(streams_console(), binding->text, &options->reading);
    default: return value_c_text(binding->text);
    }
}

static bool add_binding(Value *bindings, const Binding *binding, const Options *options) {
    size_t length = (size_t)(binding->text - 1 - binding->name);
    if (record_set_bytes(bindings, binding->name, length, binding_value(binding, options)))
        return true;
    ts_error_prefix("the value of `%s`: ", TS_ESCAPE(binding->name, length));
    return false;
}

// Makes the record of the names that the command line binds, or gives the status to exit with.
static int make_bindings(const Options *options, Value *bindings) {
    *bindings = RECORD_OF({"args", value_tensor(text_vector(options->args, options->arg_count))});
    if (value_failed(*bindings))
        return run_complain(STATUS_ERROR);
    for (const Binding *binding = options->bindings; binding < options->bindings + options->binding_count; binding++)
        if (!add_binding(bindings, binding, options))
            return run_complain(binding->kind == BIND_JSON ? STATUS_USAGE : STATUS_ERROR);
    return STATUS_DONE;
}

// `*exited` says whether the program called `exit`.
static int run_program(Vm *vm, const Options *options, SessionInput input, bool *exited) {
    input.interactive = options->interactive;
    input.check_only = options->check;
    input.dump_ast = options->dump_ast;
    input.dump_bytecode = options->dump_bytecode;
    input.dump_plans = options->dump_plans;
    Value result;
    SessionOutcome outcome = session_run(vm, &input, &result);
    int status = outcome == SESSION_REJECTED ? STATUS_REJECTED : STATUS_DONE;
    if (outcome == SESSION_FAILED || !output_write(vm, result)) {
        *exited = session_exited(vm, &status);
        status = run_report(vm);
    }
    value_release(result);
    return status;
}

static int run_session(Vm *vm, const Options *options, const SessionInput *input, const Record *bindings) {
    if (!run_bind_all(vm, bindings))
        return run_complain(STATUS_ERROR);
    if (options->profile && !session_profile_start(vm))
        return run_complain(STATUS_ERROR);
    bool repl = !options->check && (options->interactive || !input);
    signals_allow_forced_exit(!repl);
    bool exited = false;
    int status = STATUS_DONE;
    if (input)
        status = run_program(vm, options, *input, &exited);
    if (repl && !exited && ts_sink_flush(streams_output()))
        status = repl_run(vm, output_write, bindings, !input, options->dump_plans);
    if (options->profile && status != STATUS_REJECTED)
        session_profile_report(vm);
    return status;
}

static SessionHost host_of(const Options *options) {
    return (SessionHost){.console = streams_console(),
                         .output_format = options->output,
                         .raw_output = options->raw,
                         .output_gap = options->reading.table.gap,
                         .input_paths = options->args,
                         .input_count = options->program ? options->arg_count : 0,
                         .argument_count = options->arg_count,
                         .open_input = streams_open_input,
                         .reading = options->reading,
                         .default_f64 = options->default_f64};
}

static int run_in_new_session(const Options *options, const SessionInput *input, const Record *bindings) {
    SessionHost host = host_of(options);
    Vm *vm = session_new(stdlib_topics, &host);
    if (!vm)
        return run_complain(STATUS_ERROR);
    ts_stream_set_rank(vm_random_stream(vm), job_rank());
    if (options->seeded)
        ts_stream_seed(vm_random_stream(vm), options->seed);
    int status = run_session(vm, options, input, bindings);
    if (status == STATUS_DONE && !options->check && !job_leave(vm, options->interactive || !input))
        status = run_complain(STATUS_ERROR);
    session_free(vm);
    return status;
}

// `input` is NULL for the REPL alone.
static int run_input_with(const Options *options, const SessionInput *input) {
    if (options->max_memory)
        ts_memory_set_limit(options->max_memory);
    Value bindings;
    int status = make_bindings(options, &bindings);
    if (status == STATUS_DONE)
        status = run_in_new_session(options, input, bindings.as.record);
    value_release(bindings);
    return status;
}

static bool is_named_as_data(const char *path) {
    static const char *const extensions[] = {".csv", ".tsv",         ".json", ".jsonl", ".npy",
                                             ".npz", ".safetensors", ".ckpt", ".gz",    ".png",
                                             ".zst", ".xz",          ".bz2",  ".xlsx",  ".parquet"};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < sizeof extensions / sizeof *extensions; i++)
        if (strcmp(dot, extensions[i]) == 0)
            return true;
    return false;
}

static int complain_of_script(const char *path) {
    bool looks_like_code = strpbrk(path, "([") != NULL;
    if (ts_error_status() == TS_IO && looks_like_code)
        ts_error_set(TS_IO, "%s" HINT "a program on the command line goes after -e", ts_error_message());
    return run_complain(STATUS_USAGE);
}

// `text` is where the script is read to.
static int run_script(const Options *options, const char *path, Sink *text) {
    bool piped = strcmp(path, "-") == 0;
    if (!run_read_source(path, text))
        return complain_of_script(path);
    if (piped && !job_check_piped_program(text->length))
        return run_complain(STATUS_USAGE);
    SessionInput input = {.path = piped ? "<stdin>" : path, .text = text->data, .length = text->length};
    int status = run_input_with(options, &input);
    if (status == STATUS_REJECTED && is_named_as_data(path))
        fprintf(stderr, "note: this file was read as a program; to look at its data, run `tsl -e input %s`\n",
                TS_ESCAPE(path, strlen(path)));
    return status;
}

static int run(const Options *options) {
    if (options->program) {
        SessionInput input = {.path = "-e", .text = options->program, .length = strlen(options->program)};
        return run_input_with(options, &input);
    }
    if (!options->script && !options->check && (options->interactive || isatty(STDIN_FILENO)))
        return run_input_with(options, NULL);
    Sink text = {0};
    int status = run_script(options, options->script ? options->script : "-", &text);
    ts_sink_free(&text);
    return status;
}

static int show_help(const char *name) {
    Terminal terminal = outlet_terminal(&streams_console()->output);
    if (!name)
        options_write_usage(streams_output(), &terminal);
    else if (!help_write(streams_output(), stdlib_topics, name, &terminal))
        return run_complain(STATUS_USAGE);
    return STATUS_DONE;
}

static int write_reference(const char *folder) {
    if (!reference_write(stdlib_topics, folder))
        return run_complain(STATUS_ERROR);
    return STATUS_DONE;
}

static int show_version(void) {
    Sink *out = streams_output();
    const char *core = ts_blas_core();
    ts_sink_printf(out, "tsl %s\nBLAS core: %s\ninstruction set: %s\n", PACKAGE_VERSION,
                   core ? core : "none, as OpenBLAS cannot be loaded", ts_kernels->isa);
    if (ts_native_load())
        ts_sink_printf(out, "native code: LLVM %d\n", ts_native_version());
    else if (ts_compiling_enabled())
        ts_sink_text(out, "native code: none, as LLVM 15 or later cannot be loaded (Debian package: libllvm15)\n");
    else
        ts_sink_text(out, "native code: none, because of --no-compile\n");
    ts_sink_printf(out, "threads: %d\n", ts_threads());
    return STATUS_DONE;
}

static int perform(const Options *options) {
    if (!configure(options))
        return run_complain(STATUS_USAGE);
    switch (options->task) {
    case TASK_HELP: return show_help(options->subject);
    case TASK_VERSION: return show_version();
    case TASK_REFERENCE: return write_reference(options->subject);
    default: return run(options);
    }
}

int main(int argc, char **argv) {
    signals_prepare();
    ts_memory_use_cache();
    if (!streams_open()) {
        fprintf(stderr, "error: %s\n", ts_error_message());
        return STATUS_ERROR;
    }
    Options options;
    bool parsed = options_parse(&options, output_format_named, argc, argv);
    int status = parsed ? perform(&options) : run_complain(STATUS_USAGE);
    options_free(&options);
    ts_pool_stop();
    ts_memory_trim();
    status = run_finish(status);
    streams_close();
    status = signals_finish(status);
    ts_native_finish();
    return status;
}
