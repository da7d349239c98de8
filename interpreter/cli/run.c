// Reads programs, and turns failures into messages and exit statuses.
#include "interpreter/cli/run.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "interpreter/cli/streams.h"
#include "interpreter/values/record.h"
#include "lang/source.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/io/replace.h"

// A failure leaves its cause in errno. An interrupt or a lack of memory only stops it, and is for the caller to notice.
static bool read_all(int descriptor, Sink *text) {
    char buffer[BUFSIZ];
    while (!ts_interrupt_requested() && !text->error) {
        ssize_t count = read(descriptor, buffer, sizeof buffer);
        if (count == 0)
            break;
        if (count < 0 && errno == EAGAIN) // Another process left the descriptor non-blocking.
            poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, -1);
        else if (count < 0 && errno != EINTR)
            return false;
        if (count > 0)
            ts_sink_write(text, buffer, (size_t)count);
        if (text->length > SOURCE_MAX_LENGTH) {
            errno = EFBIG;
            return false;
        }
    }
    return true;
}

static bool fail_to_read(const char *name) {
    return ts_fail_as(TS_IO, "cannot read %s: %s", TS_ESCAPE(name, strlen(name)), strerror(errno));
}

static bool read_source(int descriptor, const char *name, Sink *text) {
    if (!read_all(descriptor, text))
        return fail_to_read(name);
    if (!ts_keep_going())
        return false;
    return ts_sink_cstring(text) != NULL;
}

bool run_read_source(const char *path, Sink *text) {
    if (strcmp(path, "-") == 0)
        return read_source(STDIN_FILENO, "standard input", text);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    // Opening a named pipe waits for its writer, and an interrupt ends that wait.
    if (descriptor < 0 && !ts_keep_going())
        return false;
    if (descriptor < 0)
        return fail_to_read(path);
    bool ok = read_source(descriptor, path, text);
    close(descriptor);
    return ok;
}

static bool copy_text(Sink *file, void *context) {
    const Sink *text = context;
    ts_sink_write(file, text->data, text->length);
    return ts_sink_ok(file);
}

bool run_save_text(const char *path, Sink *text) {
    if (!ts_sink_ok(text))
        return false;
    return ts_replace_file(path, streams_output(), copy_text, text);
}

// What the program wrote goes out before a message about it. This leaves the current error as it is.
static void flush_output(void) {
    Status status = ts_error_status();
    char message[TS_MESSAGE_MAX];
    snprintf(message, sizeof message, "%s", ts_error_message());
    console_finish_line(streams_console());
    console_hide_status(streams_console());
    if (!ts_sink_flush(streams_output()))
        ts_error_set(status, "%s", message);
}

static int status_of_error(Vm *vm) {
    if (ts_error_status() == TS_INTERRUPTED)
        return STATUS_INTERRUPTED;
    return session_misused(vm) ? STATUS_USAGE : STATUS_ERROR;
}

int run_report(Vm *vm) {
    int status;
    if (session_exited(vm, &status))
        return status;
    if (ts_sink_pipe_closed(streams_output()))
        return STATUS_DONE;
    status = status_of_error(vm);
    Console *console = streams_console();
    if (status == STATUS_INTERRUPTED && outlet_is_terminal(&console->messages)) {
        console_hide_status(console);
        console_note_unfinished(console, &console->messages); // The terminal has echoed `^C`.
    }
    flush_output();
    session_report(vm);
    return status;
}

int run_complain(int status) {
    if (ts_error_status() == TS_INTERRUPTED)
        return STATUS_INTERRUPTED;
    flush_output();
    session_report_plain(streams_console());
    return status;
}

int run_finish(int status) {
    bool flushed = ts_sink_flush(streams_output());
    // A program that failed has had its message, which may well be about this very write.
    if (flushed || ts_sink_pipe_closed(streams_output()) || status == STATUS_ERROR)
        return status;
    return run_complain(STATUS_ERROR);
}

bool run_bind_all(Vm *vm, const Record *bindings) {
    for (size_t i = 0; i < bindings->count; i++)
        if (!session_bind(vm, ts_string_bytes(record_key(bindings, i)), value_retain(bindings->values[i])))
            return false;
    return true;
}
