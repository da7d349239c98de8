#include "stdlib/files/host.h"

#include <inttypes.h>
#include <stdio.h>

#include "tensor/core/text/utf8.h"

#define SHELL_SPECIALS " !\"#$&()*;<=>?[\\]^`{|}~"

enum { MAX_TYPED_NAME_BYTES = 64 };

// A file that is read in every epoch would otherwise say the same each time.
static void warn(void *context, const String *name, const char *message) {
    Console *console = context;
    uint64_t parts[] = {ts_hash_bytes(name->bytes, name->length), ts_hash_bytes(message, strlen(message))};
    if (!console_claim_warning(console, ts_hash_bytes(parts, sizeof parts)))
        return;
    fprintf(console->message_stream, "warning: %s: %s\n", TS_ESCAPE(name->bytes, name->length), message);
}

static void warn_between_redraws(void *console, const String *name, const char *message) {
    console_hide_status(console);
    warn(console, name, message);
}

Input *reader_attach(Input *input, Console *console) {
    if (input)
        input->listener = (InputListener){warn_between_redraws, console};
    return input;
}

void reader_move_to_thread(Input *input) {
    if (input->listener.context)
        input->listener.warn = warn;
}

void reader_note_pause(const Input *input) {
    const Console *console = input->listener.context;
    if (console)
        ts_sink_drain(console->output.sink);
}

// Whether a name can be shown, and then typed in a shell, as it is or between apostrophes.
static bool can_be_typed(const String *name) {
    if (!name || name->length > MAX_TYPED_NAME_BYTES || strchr(name->bytes, '\''))
        return false;
    const VisibleText shown = ts_visible_text(name->bytes, name->length, 0);
    return strlen(shown.text) == name->length;
}

// A name is better than a number, since the columns of several files may be in different orders.
static OptionPhrase text_column(const String *name, size_t number, bool row_by_row) {
    const char *call = row_by_row ? "dataset.rows" : "load";
    OptionPhrase phrase;
    if (!can_be_typed(name)) {
        snprintf(phrase.text, sizeof phrase.text, "--text %zu (text= in %s)", number, call);
        return phrase;
    }
    const char *quote = strpbrk(name->bytes, SHELL_SPECIALS) ? "'" : "";
    snprintf(phrase.text, sizeof phrase.text, "--text %s%s%s (text= in %s)", quote, name->bytes, quote, call);
    return phrase;
}

static OptionPhrase delimiter(char byte) {
    char text[] = {byte, '\0'};
    OptionPhrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "--delimiter '%s' (delimiter= in load)", byte == '\t' ? "\\t" : text);
    return phrase;
}

static OptionPhrase skip(int64_t lines) {
    OptionPhrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "--skip %" PRId64 " (skip= in load)", lines);
    return phrase;
}

// A message names the option of the command, and then the argument that does the same in a program.
const ReaderHost reader_host = {
    .encoding = "--encoding NAME (encoding= in a call that reads)",
    .header = "--header (header=true in load)",
    .no_header = "--no-header (header=false in load)",
    .no_comments = "--no-comments (comments=false in load)",
    .no_quote = "--no-quote (quote=false in load)",
    .decimal_comma = "--decimal-comma (decimal=\",\" in load)",
    .either_decimal = "--decimal-comma or --decimal-point (decimal=\",\" or \".\" in load)",
    .delimiter_and_skip = "--delimiter and --skip",
    .several_files = "the files themselves as arguments",
    .sheet = "--sheet NAME (sheet= in load)",
    .delimiter = delimiter,
    .text_column = text_column,
    .skip = skip,
};
