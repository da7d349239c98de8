// Readline's own files would split an entry of several lines, so here each is one line, with `\n` and `\\` escaped.
#include "interpreter/cli/history.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <readline/history.h>

#include "interpreter/cli/run.h"
#include "tensor/formats/io/sink.h"

// The file is cut back to the entries that are kept when it has twice as many.
enum { KEPT_ENTRIES = 2000 };

static char path[PATH_MAX];

static void find_path(void) {
    const char *chosen = getenv("TSL_HISTORY"), *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    int length = 0;
    if (chosen)
        length = snprintf(path, sizeof path, "%s", chosen);
    else if (state && *state)
        length = snprintf(path, sizeof path, "%s/tsl/history", state);
    else if (home && *home)
        length = snprintf(path, sizeof path, "%s/.local/state/tsl/history", home);
    if (length >= (int)sizeof path)
        path[0] = '\0';
}

static void make_folders(void) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

static void encode(Sink *out, const char *entry) {
    for (; *entry; entry++) {
        if (*entry == '\n' || *entry == '\\')
            ts_sink_byte(out, '\\');
        ts_sink_byte(out, *entry == '\n' ? 'n' : *entry);
    }
    ts_sink_byte(out, '\n');
}

static void decode(char *line) {
    char *to = line;
    for (const char *from = line; *from && *from != '\n'; from++) {
        bool escaped = from[0] == '\\' && (from[1] == 'n' || from[1] == '\\');
        from += escaped;
        *to++ = escaped && *from == 'n' ? '\n' : *from;
    }
    *to = '\0';
}

static void rewrite(void) {
    Sink text = {0};
    for (HIST_ENTRY **entry = history_list(); entry && *entry; entry++)
        encode(&text, (*entry)->line);
    run_save_text(path, &text);
    ts_sink_free(&text);
}

void history_file_load(void) {
    using_history();
    stifle_history(KEPT_ENTRIES);
    find_path();
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char *line = NULL;
    size_t capacity = 0, count = 0;
    for (; getline(&line, &capacity, file) > 0; count++) {
        decode(line);
        add_history(line);
    }
    free(line);
    fclose(file);
    if (count > 2 * KEPT_ENTRIES)
        rewrite();
}

void history_file_add(const char *entry) {
    const HIST_ENTRY *last = history_get(history_base + history_length - 1);
    if (last && strcmp(last->line, entry) == 0)
        return;
    add_history(entry);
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
    clear_history();
}
