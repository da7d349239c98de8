#include "interpreter/cli/streams.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tensor/core/shape.h"

enum { OUTPUT_BUFFER_BYTES = 1 << 16, MIN_COLUMNS = 20, MIN_ROWS = 10 };

// A process has only one of each stream, and the command needs them before and after its session.
static char output_buffer[OUTPUT_BUFFER_BYTES];
static Sink output;
static Sink messages;
static Console console;

static Terminal measure_terminal(const Sink *sink) {
    Terminal terminal = TERMINAL_NONE;
    terminal.interactive = true;
    const char *no_color = getenv("NO_COLOR");
    const char *term = getenv("TERM");
    terminal.dumb = term && strcmp(term, "dumb") == 0;
    terminal.colour = !terminal.dumb && !(no_color && *no_color);
    struct winsize size;
    if (ioctl(sink->descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0) {
        terminal.columns = (int)ts_max(size.ws_col, MIN_COLUMNS);
        terminal.rows = (int)ts_max(size.ws_row, MIN_ROWS);
    }
    return terminal;
}

static Outlet outlet_of(Sink *sink) {
    return (Outlet){.sink = sink, .terminal = isatty(sink->descriptor) ? measure_terminal : NULL};
}

bool streams_open(void) {
    // If a standard stream is closed, a file that we open must not take its place. The stand-in fails every use.
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    output = ts_sink_to(STDOUT_FILENO, "standard output", output_buffer, sizeof output_buffer);
    messages = ts_sink_to(STDERR_FILENO, "standard error", NULL, 0);
    return console_open(&console, outlet_of(&output), outlet_of(&messages));
}

void streams_close(void) {
    console_close(&console);
}

Console *streams_console(void) {
    return &console;
}

Sink *streams_output(void) {
    return &output;
}

Input *streams_open_input(void *context) {
    (void)context;
    return ts_input_of_descriptor(STDIN_FILENO, "standard input");
}
