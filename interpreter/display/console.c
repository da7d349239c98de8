#include "interpreter/display/console.h"

#include <assert.h>
#include <string.h>

#include "tensor/core/shape.h"

#define ERASE_TO_END_OF_LINE "\033[K"

Terminal outlet_terminal(const Outlet *outlet) {
    if (!outlet_is_terminal(outlet))
        return TERMINAL_NONE;
    return outlet->terminal(outlet->sink);
}

// Says whether all was written. Failing to show a message is no reason to stop a program, so no error is recorded.
static bool send_message(Console *console, const char *bytes, size_t length) {
    pthread_mutex_lock(&console->lock);
    bool sent = ts_sink_send(console->messages.sink, bytes, length);
    pthread_mutex_unlock(&console->lock);
    return sent;
}

static ssize_t write_from_stream(void *console, const char *bytes, size_t length) {
    send_message(console, bytes, length);
    return (ssize_t)length;
}

bool console_open(Console *console, Outlet output, Outlet messages) {
    assert(output.sink && messages.sink && output.sink != messages.sink);
    console->message_stream = fopencookie(console, "w", (cookie_io_functions_t){.write = write_from_stream});
    if (!console->message_stream)
        return ts_fail_as(TS_NO_MEMORY, "out of memory");
    // Whole lines keep apart the messages of processes that share a descriptor, such as the ranks of an MPI job.
    setvbuf(console->message_stream, console->line_buffer, _IOLBF, sizeof console->line_buffer);
    console->output = output;
    console->messages = messages;
    console->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    console->status_shown = false;
    console->unfinished = NULL;
    console_forget_warnings(console);
    return true;
}

void console_close(Console *console) {
    fclose(console->message_stream);
}

// A program's own message fails if it is lost. Unlike output, the next one is tried afresh, unless the pipe is closed.
static bool write_message(Console *console, const Sink *text) {
    Sink *sink = console->messages.sink;
    pthread_mutex_lock(&console->lock);
    ts_sink_write(sink, text->data, text->length);
    bool written = ts_sink_flush(sink);
    if (!ts_sink_pipe_closed(sink))
        sink->error = 0;
    pthread_mutex_unlock(&console->lock);
    return written;
}

bool console_write(Console *console, const Outlet *outlet, Sink *text) {
    assert(outlet == &console->output || outlet == &console->messages);
    if (!ts_sink_ok(text))
        return false;
    if (text->length > 0) {
        console_hide_status(console);
        if (outlet_is_terminal(outlet) && text->data[text->length - 1] != '\n')
            console_note_unfinished(console, outlet);
    }
    if (outlet == &console->messages)
        return write_message(console, text);
    ts_sink_write(outlet->sink, text->data, text->length);
    return ts_sink_flush(outlet->sink);
}

void console_report(Console *console, const Diagnostic *diagnostic) {
    diagnostic_print(diagnostic, console->message_stream, outlet_terminal(&console->messages).colour);
}

bool console_claim_warning(Console *console, uint64_t hash) {
    pthread_mutex_lock(&console->lock);
    uint64_t *slot = &console->warned[hash % CONSOLE_REMEMBERED_WARNINGS];
    bool is_new = *slot != hash;
    *slot = hash;
    pthread_mutex_unlock(&console->lock);
    return is_new;
}

void console_forget_warnings(Console *console) {
    pthread_mutex_lock(&console->lock);
    memset(console->warned, 0, sizeof console->warned);
    pthread_mutex_unlock(&console->lock);
}

// A terminal that takes no control sequences can only overwrite. The last column is left out, lest the line wrap.
static void blank_line(Console *console, int columns) {
    char buffer[BUFSIZ];
    int length = snprintf(buffer, sizeof buffer, "\r%*s\r", (int)ts_min(columns - 1, BUFSIZ - 3), "");
    send_message(console, buffer, (size_t)length);
}

// The cursor waits at the start of the line, so that other output at worst overwrites it.
void console_show_status(Console *console, Sink *line, bool keep) {
    Terminal terminal = outlet_terminal(&console->messages);
    bool needs_erasing = !keep && line->length > 0;
    if (!terminal.dumb)
        ts_sink_text(line, ERASE_TO_END_OF_LINE); // for what is left of a longer line
    ts_sink_byte(line, keep ? '\n' : '\r');
    if (line->error)
        return;
    console_finish_line(console);
    if (terminal.dumb && console->status_shown)
        blank_line(console, terminal.columns);
    bool sent = send_message(console, line->data, line->length);
    console->status_shown = sent && needs_erasing;
}

void console_hide_status(Console *console) {
    static const char erase[] = ERASE_TO_END_OF_LINE "\r";
    console->unfinished = NULL;
    if (!console->status_shown)
        return;
    console->status_shown = false;
    Terminal terminal = outlet_terminal(&console->messages);
    if (terminal.dumb)
        blank_line(console, terminal.columns);
    else
        send_message(console, erase, strlen(erase));
}

void console_note_unfinished(Console *console, const Outlet *outlet) {
    console->unfinished = outlet;
}

void console_finish_line(Console *console) {
    bool finished = true;
    if (console->unfinished == &console->messages)
        finished = send_message(console, "\n", 1);
    else if (console->unfinished)
        finished = ts_sink_send(console->output.sink, "\n", 1);
    if (finished)
        console->unfinished = NULL;
}
