// Finds and explains the names of the library.
#include "interpreter/cli/help.h"

#include "interpreter/cli/catalogue.h"
#include "interpreter/cli/syntax_help.h"
#include "lang/hints/habits.h"
#include "lang/hints/suggest.h"
#include "tensor/core/text/utf8.h"

enum { MAX_COLUMNS = 100, INDENT = 2 };

void help_write_wrapped(Sink *out, const char *text, int indent, const Terminal *terminal) {
    int64_t room = ts_min(terminal->columns - 1, MAX_COLUMNS) - indent;
    int64_t used = 0;
    for (;;) {
        text += strspn(text, " \n");
        if (!*text)
            break;
        size_t length = strcspn(text, " \n");
        int64_t width = (int64_t)ts_utf8_width(text, length);
        if (used > 0 && used + 1 + width > room) {
            ts_sink_printf(out, "\n%*s", indent, "");
            used = 0;
        } else if (used > 0) {
            ts_sink_byte(out, ' ');
            used++;
        }
        ts_sink_write(out, text, length);
        used += width;
        text += length;
    }
    ts_sink_byte(out, '\n');
}

static void write_lines(Sink *out, const char *text, const char *first_prefix, const char *prefix) {
    for (const char *line = text; *line;) {
        size_t length = strcspn(line, "\n");
        ts_sink_printf(out, "%s%.*s\n", line == text ? first_prefix : prefix, (int)length, line);
        line += length;
        if (*line == '\n')
            line++;
    }
}

static void explain(Sink *out, const LibraryRow *row, const Terminal *terminal) {
    terminal_ink(terminal, out, INK_BOLD);
    catalogue_write_signature(out, row);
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

static bool list_section(Sink *out, const LibraryTopic *const *topics, const char *title, const Terminal *terminal) {
    Sink names = {0};
    for (RowCursor at = {.topics = topics, .title = title}; catalogue_next_row(&at);)
        ts_sink_printf(&names, "%.*s ", (int)library_name_length(at.row), at.row->signature);
    bool ok = ts_sink_cstring(&names) != NULL;
    if (ok) {
        terminal_paint(terminal, out, INK_BOLD, title);
        ts_sink_printf(out, "\n%*s", INDENT, "");
        help_write_wrapped(out, names.data, INDENT, terminal);
    }
    ts_sink_free(&names);
    return ok;
}

static bool list_library(Sink *out, const LibraryTopic *const *topics, const Terminal *terminal) {
    for (TitleCursor at = {.topics = topics}; catalogue_next_title(&at);)
        if (!list_section(out, topics, at.title, terminal))
            return false;
    return true;
}

static bool same_text(const char *text, size_t length, const char *name) {
    return strlen(name) == length && memcmp(text, name, length) == 0;
}

// This and the two `explain` functions below write what they find of a name, and say whether there was anything.
static bool list_namespace(Sink *out, const LibraryTopic *const *topics, const char *name) {
    bool found = false;
    for (RowCursor at = {.topics = topics}; catalogue_next_row(&at);) {
        size_t length = catalogue_namespace_length(at.row);
        if (length > 0 && same_text(at.row->signature, length - 1, name)) {
            catalogue_write_signature(out, at.row);
            ts_sink_byte(out, '\n');
            found = true;
        }
    }
    return found;
}

// With `in_any_namespace`, `solve` finds `linalg.solve`.
static bool explain_named(Sink *out, const LibraryTopic *const *topics, const char *name, bool in_any_namespace,
                          const Terminal *terminal) {
    bool found = false;
    for (RowCursor at = {.topics = topics}; catalogue_next_row(&at);) {
        size_t skipped = in_any_namespace ? catalogue_namespace_length(at.row) : 0;
        if (!same_text(at.row->signature + skipped, library_name_length(at.row) - skipped, name))
            continue;
        if (found)
            ts_sink_byte(out, '\n');
        explain(out, at.row, terminal);
        found = true;
    }
    return found;
}

static bool is_about(const SyntaxHelp *form, const char *name) {
    for (const char *word = form->words; *word;) {
        size_t length = strcspn(word, " ");
        if (same_text(word, length, name))
            return true;
        word += length + 1;
    }
    return strcmp(name, "language") == 0;
}

static bool explain_syntax(Sink *out, const char *name, const Terminal *terminal) {
    bool found = false;
    for (const SyntaxHelp *form = syntax_help; form->words; form++) {
        if (!is_about(form, name))
            continue;
        if (found)
            ts_sink_byte(out, '\n');
        explain(out, &form->row, terminal);
        found = true;
    }
    return found;
}

// The row whose name, with or without its namespace, is nearest. NULL if none is near. A namespace that was given does
// not count towards the likeness, or it would make `fft.hfft` look like a slip for `fft.ifft`.
static const LibraryRow *nearest_row(const LibraryTopic *const *topics, const char *name) {
    const char *dot = strchr(name, '.');
    const char *word = dot ? dot + 1 : name;
    Suggestion nearest = suggest_begin(word, strlen(word));
    const LibraryRow *best = NULL;
    for (RowCursor at = {.topics = topics}; catalogue_next_row(&at);) {
        const char *before = nearest.best;
        const char *full = at.row->signature;
        size_t length = library_name_length(at.row);
        size_t skipped = catalogue_namespace_length(at.row);
        if (length - skipped == strlen(word) && strncmp(full + skipped, word, strlen(word)) == 0)
            return at.row;
        if (!dot)
            suggest_offer_if_slip(&nearest, full, length);
        if (strncmp(full, name, (size_t)(word - name)) == 0)
            suggest_offer_if_slip(&nearest, full + skipped, length - skipped);
        if (nearest.best != before)
            best = at.row;
    }
    return best;
}

static bool fail_unknown(const LibraryTopic *const *topics, const char *name) {
    if (habit_of_name(name))
        return ts_fail("the library has no `%s`" HINT "in tsl, write `%s`", name, habit_of_name(name));
    if (habit_of_keyword(name))
        return ts_fail("the library has no `%s`" HINT "%s", name, habit_of_keyword(name));
    const LibraryRow *nearest = nearest_row(topics, name);
    if (!nearest)
        return ts_fail("the library has no `%s`; the help on `library` lists every name",
                       TS_ESCAPE(name, strlen(name)));
    return ts_fail("the library has no `%s`; did you mean `%.*s`?", TS_ESCAPE(name, strlen(name)),
                   (int)library_name_length(nearest), nearest->signature);
}

bool help_write(Sink *out, const LibraryTopic *const *topics, const char *name, const Terminal *terminal) {
    if (strcmp(name, "library") == 0)
        return list_library(out, topics, terminal);
    if (explain_named(out, topics, name, false, terminal))
        return true;
    if (list_namespace(out, topics, name))
        return true;
    if (explain_named(out, topics, name, true, terminal))
        return true;
    if (explain_syntax(out, name, terminal))
        return true;
    return fail_unknown(topics, name);
}
