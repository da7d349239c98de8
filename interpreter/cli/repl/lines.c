// Feeds readline from a queue of our own, so that the REPL can look ahead, and so that Ctrl-C ends a read.
#include "interpreter/cli/repl/lines.h"

#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "interpreter/cli/repl/complete.h"
#include "interpreter/cli/repl/editor.h"
#include "interpreter/cli/repl/history.h"

enum { QUEUE_BYTES = 1 << 14, MAX_KEY_SEQUENCE_MS = 100 };

// Readline keeps one state for the process, and calls back without a context.
static struct {
    bool edited;
    bool abandoning; // the line was interrupted, and readline has been told
    Vm *vm;
    char queue[QUEUE_BYTES + 1];
    size_t first, end; // of what has been read and not yet given out
} input;

static bool arrives_within(int milliseconds) {
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, milliseconds) > 0;
}

// Gives false at the end of input.
static bool read_more(void) {
    input.end -= input.first;
    memmove(input.queue, input.queue + input.first, input.end);
    input.first = 0;
    ssize_t count = read(STDIN_FILENO, input.queue + input.end, QUEUE_BYTES - input.end);
    if (count < 0)
        return errno == EINTR || errno == EAGAIN;
    input.end += (size_t)count;
    return count > 0;
}

// Sleeps until there is input or a signal. Signals are held back until the sleep starts, so that none is missed.
static bool wait_for_input(void) {
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    bool editor_has_signal = input.edited && editor.rl_pending_signal();
    bool ready = false;
    if (!ts_interrupt_requested() && !editor_has_signal)
        ready = ppoll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, NULL, &usual) > 0;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (input.edited)
        editor.rl_check_signals();
    return ready;
}

// An interrupt looks like the end of the line. If that does not make readline give up, the end of input does.
static int next_byte(FILE *stream) {
    (void)stream;
    while (input.first == input.end && !ts_interrupt_requested()) {
        bool ready = wait_for_input();
        if (ready && !read_more())
            return EOF;
    }
    if (!ts_interrupt_requested())
        return (unsigned char)input.queue[input.first++];
    bool again = input.abandoning;
    input.abandoning = true;
    return again ? EOF : '\n';
}

static int byte_is_available(void) {
    return input.first < input.end || arrives_within(MAX_KEY_SEQUENCE_MS);
}

// At the start of a line, Tab indents.
static int on_tab(int count, int key) {
    const char *line = *editor.rl_line_buffer;
    int start = *editor.rl_point;
    while (start > 0 && line[start - 1] == ' ')
        start--;
    if (start > 0 && line[start - 1] != '\n') {
        // Readline lists the choices on a second Tab only if it knows that the first one completed.
        if (*editor.rl_last_func == on_tab)
            *editor.rl_last_func = editor.rl_complete;
        return editor.rl_complete(count, key);
    }
    editor.rl_insert_text("  ");
    return 0;
}

static char **on_completion(const char *word, int start, int end) {
    (void)word;
    (void)start;
    return complete_line(input.vm, *editor.rl_line_buffer, (size_t)end);
}

static char *choose_word_breaks(void) {
    return complete_word_breaks(*editor.rl_line_buffer, (size_t)*editor.rl_point);
}

static void start_editor(void) {
    // Source is UTF-8 whatever the user's locale says, and readline must know that to move over a character.
    if (!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
        setenv("LC_ALL", "C.UTF-8", 1);
    *editor.rl_readline_name = "tsl";
    *editor.rl_outstream = isatty(STDOUT_FILENO) ? stdout : stderr;
    *editor.rl_change_environment = 0;
    *editor.rl_getc_function = next_byte;
    *editor.rl_input_available_hook = byte_is_available;
    *editor.rl_attempted_completion_function = on_completion;
    *editor.rl_completion_word_break_hook = choose_word_breaks;
    *editor.rl_basic_quote_characters = "";        // or it would close a string after completing a path
    editor.rl_variable_bind("expand-tilde", "on"); // A path in a program has no `~`.
    editor.rl_initialize();
    // That has read the user's .inputrc, which may have given Tab another job.
    if (editor.rl_function_of_keyseq("\t", NULL, NULL) == editor.rl_complete)
        editor.rl_bind_key('\t', on_tab);
    history_file_load();
}

bool lines_begin(Vm *vm) {
    input.vm = vm;
    if (!isatty(STDIN_FILENO))
        return true;
    if (!editor_load())
        return false;
    input.edited = true;
    start_editor();
    return true;
}

bool lines_are_edited(void) {
    return input.edited;
}

void lines_end(void) {
    if (input.edited)
        history_file_close();
}

static bool read_edited(const char *prompt, Sink *text) {
    char *line = editor.readline(prompt);
    if (!line)
        return false;
    // A terminal pastes a line break as a carriage return.
    for (char *at = line; *at; at++)
        if (*at == '\r')
            *at = '\n';
    ts_sink_text(text, line);
    free(line);
    return true;
}

static bool read_plain(Sink *text) {
    size_t start = text->length;
    for (;;) {
        int byte = next_byte(stdin);
        if (byte == '\n')
            return true;
        if (byte == EOF)
            return text->length > start;
        ts_sink_byte(text, (char)byte);
    }
}

LineOutcome lines_read(const char *prompt, Sink *text) {
    bool got = input.edited ? read_edited(prompt, text) : read_plain(text);
    if (ts_interrupt_requested()) {
        ts_interrupt(false);
        input.abandoning = false;
        lines_discard();
        return LINE_DROPPED;
    }
    ts_sink_byte(text, '\n');
    return got ? LINE_READ : LINE_END;
}

const char *lines_waiting(void) {
    if (input.end - input.first < QUEUE_BYTES / 2 && arrives_within(0))
        read_more();
    input.queue[input.end] = '\0';
    return input.queue + input.first;
}

void lines_discard(void) {
    if (input.edited)
        input.first = input.end = 0;
}

void lines_remember(const char *entry) {
    if (input.edited)
        history_file_add(entry);
}
