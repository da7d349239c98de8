// Reads programs, and turns failures into messages and exit statuses.
#include "interpreter/cli/run.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "interpreter/display/status_line.h"
#include "interpreter/display/terminal.h"
#include "lang/source.h"
#include "tensor/core/utf8.h"
#include "tensor/formats/io/replace.h"

static bool read_all(int descriptor, Sink *text) {
    char buffer[BUFSIZ];
    while (!ts_interrupt_requested() && !text->error) {
        ssize_t count = read(descriptor, buffer, sizeof buffer);
        if (count == 0 || (count < 0 && errno != EINTR))
            return count == 0;
        ts_sink_write(text, buffer, count > 0 ? (size_t)count : 0);
        if (text->length > SOURCE_MAX_LENGTH) {
            errno = EFBIG;
            return false;
        }
    }
    return true;
}

bool run_read_source(const char *path, Sink *text) {
    bool standard = strcmp(path, "-") == 0;
    int descriptor = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    bool ok = descriptor >= 0 && read_all(descriptor, text);
    if (!ok)
        ts_error_set(TS_IO, "cannot read %s: %s", standard ? "standard input" : TS_ESCAPE(path, strlen(path)),
                     strerror(errno));
    if (!standard && descriptor >= 0)
        close(descriptor);
    return ts_keep_going() && ok && ts_sink_cstring(text);
}

static bool copy_text(Sink *file, void *context) {
    const Sink *text = context;
    ts_sink_write(file, text->data, text->length);
    return ts_sink_ok(file);
}

bool run_save_text(const char *path, Sink *text) {
    return ts_sink_ok(text) && ts_replace_file(path, copy_text, text);
}

SessionInput run_input(const char *path, const char *text, size_t length) {
    return (SessionInput){
        .path = path, .text = text, .length = length, .messages = stderr, .color = terminal_of(STDERR_FILENO).colour};
}

// What the program wrote goes out before a message about it. This leaves the current error as it is.
static void flush_output(void) {
    Status status = ts_error_status();
    char message[TS_MESSAGE_MAX];
    snprintf(message, sizeof message, "%s", ts_error_message());
    status_line_finish();
    status_line_hide();
    if (!ts_sink_flush(ts_stdout()))
        ts_error_set(status, "%s", message);
}

int run_report(Vm *vm) {
    int status;
    if (session_exited(vm, &status))
        return status;
    if (ts_sink_pipe_closed(ts_stdout()))
        return STATUS_DONE;
    status = ts_error_status() == TS_INTERRUPTED ? STATUS_INTERRUPTED
             : session_misused(vm)               ? STATUS_USAGE
                                                 : STATUS_ERROR;
    Terminal terminal = terminal_of(STDERR_FILENO);
    if (status == STATUS_INTERRUPTED && terminal.interactive) {
        status_line_hide();
        status_line_note_unfinished(STDERR_FILENO); // The terminal has echoed `^C`.
    }
    flush_output();
    session_report(vm, stderr, terminal.colour);
    return status;
}

int run_complain(int status) {
    if (ts_error_status() == TS_INTERRUPTED)
        return STATUS_INTERRUPTED;
    flush_output();
    session_report_plain(stderr, terminal_of(STDERR_FILENO).colour);
    return status;
}

int run_finish(int status) {
    // A program that failed has had its message, which may well be about this very write.
    if (ts_sink_flush(ts_stdout()) || ts_sink_pipe_closed(ts_stdout()) || status == STATUS_ERROR)
        return status;
    return run_complain(STATUS_ERROR);
}

bool run_bind_all(Vm *vm, const Record *bindings) {
    for (size_t i = 0; i < bindings->count; i++)
        if (!session_bind(vm, ts_string_bytes(record_key(bindings, i)), value_retain(bindings->values[i])))
            return false;
    return true;
}
