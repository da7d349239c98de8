#include "interpreter/cli/reference.h"

#include <errno.h>
#include <sys/stat.h>

#include "interpreter/cli/catalogue.h"
#include "interpreter/cli/run.h"
#include "tensor/core/text/utf8.h"

static const char generated_notice[] = "<!-- Written by `make reference` from the rows in stdlib/. Edit those. -->\n";

static const char index_introduction[] =
    "# The library\n\n"
    "A `!` after a signature marks a function that gives an action. Parameters with a default can be passed by name; "
    "booleans, and those after a `*` or a `...`, only so. `tsl --help NAME` and the REPL's `:help NAME` show the same "
    "text.\n";

// A title in lower case, with a dash for each run of other characters.
static void write_page_name(Sink *out, const char *title) {
    bool after_letter = false;
    for (; *title; title++) {
        char c = (char)ts_codepoint_lower(*title);
        bool letter = c >= 'a' && c <= 'z';
        if (letter)
            ts_sink_byte(out, c);
        else if (after_letter)
            ts_sink_byte(out, '-');
        after_letter = letter;
    }
    ts_sink_text(out, ".md");
}

// Markdown makes the anchor of a heading from its text, without the dot.
static void write_link(Sink *index, const char *title, const LibraryRow *row) {
    size_t length = library_name_length(row);
    ts_sink_printf(index, "[`%.*s`](", (int)length, row->signature);
    write_page_name(index, title);
    ts_sink_byte(index, '#');
    for (size_t i = 0; i < length; i++)
        if (row->signature[i] != '.')
            ts_sink_byte(index, row->signature[i]);
    ts_sink_text(index, ")\n");
}

static void write_entry(Sink *page, const LibraryRow *row) {
    ts_sink_printf(page, "\n## %.*s\n\n`", (int)library_name_length(row), row->signature);
    catalogue_write_signature(page, row);
    ts_sink_printf(page, "`\n\n%s\n", row->doc ? row->doc : "");
    if (row->example && row->result)
        ts_sink_printf(page, "\n```\n%s\n# %s\n```\n", row->example, row->result);
}

static void write_page(Sink *page, Sink *index, const LibraryTopic *const *topics, const char *title) {
    ts_sink_printf(page, "%s# %s\n\n[All topics](README.md)\n", generated_notice, title);
    ts_sink_printf(index, "\n## [%s](", title);
    write_page_name(index, title);
    ts_sink_text(index, ")\n\n");
    for (RowCursor at = {.topics = topics, .title = title}; catalogue_next_row(&at);) {
        write_link(index, title, at.row);
        write_entry(page, at.row);
    }
}

// The index has no title.
static bool save_page(const char *folder, const char *title, Sink *page) {
    Sink path = {0};
    ts_sink_printf(&path, "%s/", folder);
    if (title)
        write_page_name(&path, title);
    else
        ts_sink_text(&path, "README.md");
    bool ok = ts_sink_cstring(&path) != NULL;
    if (ok)
        ok = run_save_text(path.data, page);
    ts_sink_free(&path);
    return ok;
}

static bool save_pages(const LibraryTopic *const *topics, const char *folder, Sink *index) {
    for (TitleCursor at = {.topics = topics}; catalogue_next_title(&at);) {
        Sink page = {0};
        write_page(&page, index, topics, at.title);
        bool saved = save_page(folder, at.title, &page);
        ts_sink_free(&page);
        if (!saved)
            return false;
    }
    return save_page(folder, NULL, index);
}

bool reference_write(const LibraryTopic *const *topics, const char *folder) {
    if (mkdir(folder, ACCESSPERMS) != 0 && errno != EEXIST)
        return ts_fail_as(TS_IO, "cannot make the folder %s: %s", TS_ESCAPE(folder, strlen(folder)), strerror(errno));
    Sink index = {0};
    ts_sink_text(&index, generated_notice);
    ts_sink_text(&index, index_introduction);
    bool ok = save_pages(topics, folder, &index);
    ts_sink_free(&index);
    return ok;
}
