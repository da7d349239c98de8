// Finds and explains the names of the library.
#include "interpreter/cli/help.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "interpreter/cli/run.h"
#include "interpreter/cli/syntax_help.h"
#include "lang/hints/habits.h"
#include "lang/hints/suggest.h"
#include "stdlib/topics.h"
#include "tensor/core/utf8.h"

enum { MAX_COLUMNS = 100, INDENT = 2 };

const LibraryRow *help_next_row(RowCursor *cursor) {
    for (const LibraryTopic *topic; (topic = stdlib_topics[cursor->topic]); cursor->topic++, cursor->next = 0) {
        while (cursor->next < topic->count) {
            const LibraryRow *row = &topic->rows[cursor->next++];
            if (row->signature[0] != '_')
                return row;
        }
    }
    return NULL;
}

// Topics may share a title, and then make one section.
static const LibraryRow *next_row_titled(RowCursor *cursor, const char *title) {
    const LibraryRow *row;
    while ((row = help_next_row(cursor)) && strcmp(stdlib_topics[cursor->topic]->title, title) != 0) {
    }
    return row;
}

// Gives each title once, and then NULL.
static const char *next_title(size_t *topic) {
    while (stdlib_topics[*topic]) {
        const char *title = stdlib_topics[*topic]->title;
        RowCursor first = {0};
        bool is_first = next_row_titled(&first, title) && first.topic == *topic;
        ++*topic;
        if (is_first)
            return title;
    }
    return NULL;
}

void help_write_wrapped(Sink *out, const char *text, int indent, const Terminal *terminal) {
    int64_t room = ts_min(terminal->columns - 1, MAX_COLUMNS) - indent, used = 0;
    while (*(text += strspn(text, " \n"))) {
        size_t length = strcspn(text, " \n");
        int64_t width = (int64_t)ts_utf8_width(text, length);
        if (used > 0 && used + 1 + width > room) {
            ts_sink_printf(out, "\n%*s", indent, "");
            used = 0;
        }
        ts_sink_printf(out, "%s%.*s", used > 0 ? " " : "", (int)length, text);
        used += width + (used > 0);
        text += length;
    }
    ts_sink_byte(out, '\n');
}

static void write_signature(Sink *out, const LibraryRow *row) {
    ts_sink_printf(out, "%s%s", row->signature, row->effect == EFFECT_ACTION ? "!" : "");
}

static void write_lines(Sink *out, const char *text, const char *first_prefix, const char *prefix) {
    for (const char *line = text; *line;) {
        size_t length = strcspn(line, "\n");
        ts_sink_printf(out, "%s%.*s\n", line == text ? first_prefix : prefix, (int)length, line);
        line += length + (line[length] != '\0');
    }
}

static void explain(Sink *out, const LibraryRow *row, const Terminal *terminal) {
    terminal_ink(terminal, out, INK_BOLD);
    write_signature(out, row);
    terminal_ink(terminal, out, INK_PLAIN);
    ts_sink_printf(out, "\n\n%*s", INDENT, "");
    help_write_wrapped(out, row->doc ? row->doc : "", INDENT, terminal);
    if (row->effect == EFFECT_ACTION) {
        ts_sink_repeat(out, ' ', INDENT);
        help_write_wrapped(out, "It gives an action: run that with `!` or `<-`, or as a statement.", INDENT, terminal);
    }
    if (!row->example || !row->result)
        return;
    ts_sink_byte(out, '\n');
    write_lines(out, row->example, "  > ", "    ");
    write_lines(out, row->result, "  ", "  ");
}

static bool list_library(Sink *out, const Terminal *terminal) {
    size_t topic = 0;
    for (const char *title; (title = next_title(&topic));) {
        Sink names = {0};
        RowCursor cursor = {0};
        for (const LibraryRow *row; (row = next_row_titled(&cursor, title));)
            ts_sink_printf(&names, "%.*s ", (int)library_name_length(row), row->signature);
        const char *text = ts_sink_cstring(&names);
        if (text) {
            terminal_paint(terminal, out, INK_BOLD, title);
            ts_sink_printf(out, "\n%*s", INDENT, "");
            help_write_wrapped(out, text, INDENT, terminal);
        }
        ts_sink_free(&names);
        if (!text)
            return false;
    }
    return true;
}

// The length of a row's namespace with its dot, or 0.
static size_t namespace_length(const LibraryRow *row) {
    const char *dot = memchr(row->signature, '.', library_name_length(row));
    return dot ? (size_t)(dot + 1 - row->signature) : 0;
}

static bool same_text(const char *text, size_t length, const char *name) {
    return strlen(name) == length && memcmp(text, name, length) == 0;
}

static bool list_namespace(Sink *out, const char *name) {
    bool found = false;
    RowCursor cursor = {0};
    for (const LibraryRow *row; (row = help_next_row(&cursor));) {
        if (namespace_length(row) > 0 && same_text(row->signature, namespace_length(row) - 1, name)) {
            write_signature(out, row);
            ts_sink_byte(out, '\n');
            found = true;
        }
    }
    return found;
}

// With `bare`, a namespace may be left out, so that `solve` finds `linalg.solve`.
static bool explain_named(Sink *out, const char *name, bool bare, const Terminal *terminal) {
    bool found = false;
    RowCursor cursor = {0};
    for (const LibraryRow *row; (row = help_next_row(&cursor));) {
        size_t skipped = bare ? namespace_length(row) : 0;
        if (same_text(row->signature + skipped, library_name_length(row) - skipped, name)) {
            ts_sink_text(out, found ? "\n" : "");
            explain(out, row, terminal);
            found = true;
        }
    }
    return found;
}

static bool has_word(const char *words, const char *name) {
    for (size_t length; *words; words += length + 1)
        if (same_text(words, length = strcspn(words, " "), name))
            return true;
    return false;
}

static bool explain_syntax(Sink *out, const char *name, const Terminal *terminal) {
    bool found = false;
    for (const SyntaxHelp *form = syntax_help; form->words; form++) {
        if (strcmp(name, "language") == 0 || has_word(form->words, name)) {
            ts_sink_text(out, found ? "\n" : "");
            explain(out, &form->row, terminal);
            found = true;
        }
    }
    return found;
}

static bool fail_unknown(const char *name) {
    if (habit_of_name(name))
        return ts_fail("the library has no `%s`" HINT "in tsl, write `%s`", name, habit_of_name(name));
    if (habit_of_keyword(name))
        return ts_fail("the library has no `%s`" HINT "%s", name, habit_of_keyword(name));
    Suggestion nearest = suggest_begin(name, strlen(name));
    const LibraryRow *owner = NULL;
    RowCursor cursor = {0};
    for (const LibraryRow *row; (row = help_next_row(&cursor));) {
        const char *before = nearest.best;
        size_t length = library_name_length(row), skipped = namespace_length(row);
        suggest_offer(&nearest, row->signature, length);
        suggest_offer(&nearest, row->signature + skipped, length - skipped);
        owner = nearest.best != before ? row : owner;
    }
    if (!owner)
        return ts_fail("the library has no `%s`; the help on `library` lists every name",
                       TS_ESCAPE(name, strlen(name)));
    return ts_fail("the library has no `%s`; did you mean `%.*s`?", TS_ESCAPE(name, strlen(name)),
                   (int)library_name_length(owner), owner->signature);
}

bool help_write(Sink *out, const char *name, const Terminal *terminal) {
    if (strcmp(name, "library") == 0)
        return list_library(out, terminal);
    return explain_named(out, name, false, terminal) || list_namespace(out, name) ||
           explain_named(out, name, true, terminal) || explain_syntax(out, name, terminal) || fail_unknown(name);
}

static const char generated_notice[] = "<!-- Written by `make reference` from the rows in stdlib/. Edit those. -->\n";

// A title in lower case, with a dash for each run of other characters.
static void write_page_name(Sink *out, const char *title) {
    bool after_letter = false;
    for (; *title; title++) {
        char c = (char)ts_codepoint_lower(*title);
        bool letter = c >= 'a' && c <= 'z';
        if (letter || after_letter)
            ts_sink_byte(out, letter ? c : '-');
        after_letter = letter;
    }
    ts_sink_text(out, ".md");
}

static void write_page(Sink *page, Sink *index, const char *title) {
    ts_sink_printf(page, "%s# %s\n\n[All topics](README.md)\n", generated_notice, title);
    ts_sink_printf(index, "\n## [%s](", title);
    write_page_name(index, title);
    ts_sink_text(index, ")\n\n");
    RowCursor cursor = {0};
    for (const LibraryRow *row; (row = next_row_titled(&cursor, title));) {
        int length = (int)library_name_length(row), skipped = (int)namespace_length(row);
        ts_sink_printf(index, "[`%.*s`](", length, row->signature);
        write_page_name(index, title);
        ts_sink_printf(index, "#%.*s%.*s)\n", skipped - (skipped > 0), row->signature, length - skipped,
                       row->signature + skipped);
        ts_sink_printf(page, "\n## %.*s\n\n`", length, row->signature);
        write_signature(page, row);
        ts_sink_printf(page, "`\n\n%s\n", row->doc ? row->doc : "");
        if (row->example && row->result)
            ts_sink_printf(page, "\n```\n%s\n# %s\n```\n", row->example, row->result);
    }
}

// Frees the page.
static bool save_page(const char *folder, const char *title, Sink *page) {
    Sink path = {0};
    ts_sink_printf(&path, "%s/", folder);
    if (title)
        write_page_name(&path, title);
    else
        ts_sink_text(&path, "README.md");
    bool ok = ts_sink_cstring(&path) && run_save_text(path.data, page);
    ts_sink_free(&path);
    ts_sink_free(page);
    return ok;
}

bool help_write_reference(const char *folder) {
    if (mkdir(folder, ACCESSPERMS) != 0 && errno != EEXIST)
        return ts_fail_as(TS_IO, "cannot make the folder %s: %s", TS_ESCAPE(folder, strlen(folder)), strerror(errno));
    Sink index = {0};
    ts_sink_printf(
        &index,
        "%s# The library\n\nA `!` after a signature marks a function that gives an action. Parameters with a "
        "default can be passed by name; booleans, and those after a `*` or a `...`, only so. `tsl --help "
        "NAME` and the REPL's `:help NAME` show the same text.\n",
        generated_notice);
    size_t topic = 0;
    for (const char *title; (title = next_title(&topic));) {
        Sink page = {0};
        write_page(&page, &index, title);
        if (!save_page(folder, title, &page)) {
            ts_sink_free(&index);
            return false;
        }
    }
    return save_page(folder, NULL, &index);
}
