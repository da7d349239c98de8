// Readline's own files would split an entry of several lines, so here each is one line, with `\n` and `\\` escaped.
#include "interpreter/cli/repl/history.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interpreter/cli/repl/editor.h"
#include "interpreter/cli/run.h"
#include "tensor/formats/io/sink.h"

// When the file has twice as many entries as this, it is cut back to the latest.
enum { MAX_ENTRIES = 2000 };

static char path[PATH_MAX];

static void find_path(void) {
    const char *chosen = getenv("TSL_HISTORY");
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    int length = 0;
    if (chosen)
        length = snprintf(path, sizeof path, "%s", chosen);
    else if (state && *state == '/') // The XDG specification says to ignore a relative path.
        length = snprintf(path, sizeof path, "%s/tsl/history", state);
    else if (home && *home)
        length = snprintf(path, sizeof path, "%s/.local/state/tsl/history", home);
    if (length >= (int)sizeof path)
        path[0] = '\0';
}

static void make_folders(void) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

static void encode(Sink *out, const char *entry) {
    for (; *entry; entry++) {
        if (*entry == '\n')
            ts_sink_text(out, "\\n");
        else if (*entry == '\\')
            ts_sink_text(out, "\\\\");
        else
            ts_sink_byte(out, *entry);
    }
    ts_sink_byte(out, '\n');
}

static void decode(char *line) {
    char *to = line;
    for (const char *from = line; *from && *from != '\n'; from++) {
        bool escaped = from[0] == '\\' && (from[1] == 'n' || from[1] == '\\');
        if (escaped) {
            from++;
            *to++ = *from == 'n' ? '\n' : '\\';
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
}

static void rewrite(void) {
    Sink text = {0};
    for (HIST_ENTRY **entry = editor.history_list(); entry && *entry; entry++)
        encode(&text, (*entry)->line);
    run_save_text(path, &text);
    ts_sink_free(&text);
}

void history_file_load(void) {
    editor.using_history();
    editor.stifle_history(MAX_ENTRIES);
    find_path();
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char *line = NULL;
    size_t capacity = 0;
    size_t count = 0;
    for (; getline(&line, &capacity, file) > 0; count++) {
        decode(line);
        editor.add_history(line);
    }
    free(line);
    fclose(file);
    if (count > 2 * MAX_ENTRIES)
        rewrite();
}

void history_file_add(const char *entry) {
    const HIST_ENTRY *last = editor.history_get(*editor.history_base + *editor.history_length - 1);
    if (last && strcmp(last->line, entry) == 0)
        return;
    editor.add_history(entry);
    if (!path[0])
        return;
    make_folders();
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return;
    char buffer[BUFSIZ];
    Sink file = ts_sink_to(descriptor, path, buffer, sizeof buffer);
    encode(&file, entry);
    ts_sink_flush(&file);
    close(descriptor);
}

void history_file_close(void) {
    editor.clear_history();
}
