// The line that is redrawn in place. Failing to draw it is no reason to stop a program, so errors are ignored.
#include "interpreter/display/status_line.h"

#include <sys/uio.h>
#include <unistd.h>

static bool shown;
static int unfinished = -1; // the terminal on which the program has left a line without its end

// The cursor waits at the start of the line, so that other output at worst overwrites it.
void status_line_show(const char *text, size_t length, bool keep) {
    status_line_finish();
    // The escape sequence erases what is left of a longer line.
    char ending[] = {'\033', '[', 'K', keep ? '\n' : '\r'};
    struct iovec parts[] = {{(char *)text, length}, {ending, sizeof ending}};
    ssize_t written = writev(STDERR_FILENO, parts, 2);
    shown = written > 0 && !keep && length > 0;
}

void status_line_hide(void) {
    unfinished = -1;
    if (shown)
        status_line_show("", 0, false);
}

void status_line_note_unfinished(int descriptor) {
    unfinished = descriptor;
}

void status_line_finish(void) {
    if (unfinished >= 0 && write(unfinished, "\n", 1) > 0)
        unfinished = -1;
}
