#include "tests/faults/bounded.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "interpreter/values/tree.h"
#include "stdlib/files/output.h"
#include "tensor/formats/io/sink.h"

enum {
    MEMORY_LIMIT = 32 << 20,
    TICK_MICROSECONDS = 5000,
    PATIENCE_TICKS = 600,
    ELEMENTS_PULLED = 5,
    LEAVES_USED = 4,
    USE_DEPTH = 3,
};

static atomic_int ticks;
static Console console;
static SessionHost host = {.console = &console};

static void on_tick(int number) {
    static const char complaint[] = "an interrupt was not answered\n";
    (void)number;
    ts_interrupt(true);
    if (++ticks == PATIENCE_TICKS && write(STDERR_FILENO, complaint, sizeof complaint - 1))
        abort();
}

static bool open_console(bool log_messages) {
    static char buffer[BUFSIZ];
    static Sink output, messages;
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere < 0)
        return false;
    output = ts_sink_to(nowhere, "the output", buffer, sizeof buffer);
    messages = ts_sink_to(log_messages ? STDERR_FILENO : nowhere, "the messages", NULL, 0);
    return console_open(&console, (Outlet){.sink = &output}, (Outlet){.sink = &messages});
}

bool bounded_setup(bool log_messages) {
    ts_memory_set_limit(MEMORY_LIMIT);
    if (sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, NULL) != 0)
        return false;
    return open_console(log_messages);
}

Vm *bounded_session(const LibraryTopic *const *topics) {
    return session_new(topics, &host);
}

static void tick_every(long microseconds) {
    struct timeval period = {.tv_usec = microseconds};
    setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL);
}

void bounded_start(void) {
    ticks = 0;
    tick_every(TICK_MICROSECONDS);
}

void bounded_stop(void) {
    tick_every(0);
    ts_interrupt(false);
    ts_sink_flush(console.output.sink);
}

static void drop_error(Vm *vm) {
    if (ts_error_status() == TS_OK) {
        fputs("something failed without a message\n", stderr);
        abort();
    }
    session_report(vm);
}

static void use(Vm *vm, Value value, unsigned choice, int depth);

static void pull(Vm *vm, Native *dataset, unsigned choice, int depth) {
    Value pass = dataset->class->iterate(vm, dataset);
    if (value_failed(pass))
        drop_error(vm);
    for (int i = 0; !value_failed(pass) && i < ELEMENTS_PULLED; i++) {
        Value element = pass.as.native->class->next(vm, pass.as.native);
        if (element.kind == VALUE_ABSENT)
            break;
        use(vm, element, choice, depth);
        if (value_failed(element))
            break;
    }
    value_release(pass);
}

static void call(Vm *vm, Value function, unsigned choice, int depth) {
    Value x = choice % 2 ? value_float(0.5) : value_tensor(ts_new_zeroed(ts_strong(TS_F32), TS_SHAPE(2)));
    size_t count = vm_required_parameters(function) == 2 ? 2 : 1;
    use(vm, value_failed(x) ? FAILED : vm_call(vm, function, (Value[]){x, x}, count), choice, depth);
    value_release(x);
}

static void use_parts(Vm *vm, Value value, unsigned choice, int depth) {
    if (value_is_action(value) || value.kind == VALUE_REF) {
        use(vm, vm_run(vm, value), choice, depth);
    } else if (value_is_dataset(value)) {
        pull(vm, value.as.native, choice, depth);
    } else if (value_is_function(value)) {
        call(vm, value, choice, depth);
    } else if (value.kind == VALUE_NATIVE) {
        for (const char *const *field = value.as.native->class->fields; field && *field; field++)
            use(vm, vm_field(vm, value, *field), choice, depth);
    } else if (!tree_is_leaf(value)) {
        size_t count;
        const Value *children = tree_children(value, &count);
        for (size_t i = 0; i < count && i < LEAVES_USED; i++)
            if (!value_is_tensor(children[i]))
                use(vm, value_retain(children[i]), choice, depth);
    }
}

static void use(Vm *vm, Value value, unsigned choice, int depth) {
    if (!value_failed(value) && depth > 0)
        use_parts(vm, value, choice, depth - 1);
    host.output_format = OUTPUT_TEXT + choice % (OUTPUT_SAFETENSORS - OUTPUT_TEXT + 1);
    if (value_failed(value) || !(value_is_dataset(value) || output_write(vm, value)))
        drop_error(vm);
    value_release(value);
}

void bounded_use(Vm *vm, Value value, unsigned choice) {
    use(vm, value, choice, USE_DEPTH);
}
